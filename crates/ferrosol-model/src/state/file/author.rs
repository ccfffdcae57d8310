//! The dialect that a state file shows. It lies in `terraform_version`, as no key may be added to the file.

use crate::addr::ProviderSource;
use crate::dialect::Dialect;
use crate::state::{ResourceState, State};

/// A release of Terraform's whose number OpenTofu never used. It does not rise with the version that Ferrosol reports.
const TERRAFORM_VERSION: &str = "1.15.5";
/// A release of OpenTofu's whose number Terraform never used.
const OPENTOFU_VERSION: &str = "1.11.5";
const NEITHER: &str = "1.15.5+ferrosol";
/// The minor versions of 1.x that both have released.
const SHARED_MINORS: std::ops::RangeInclusive<u64> = 6..=13;

/// The `terraform_version` that [`dialect`] reads as the same dialect again.
pub(super) fn version(dialect: Option<Dialect>) -> &'static str {
    match dialect {
        Some(Dialect::Terraform) => TERRAFORM_VERSION,
        Some(Dialect::OpenTofu) => OPENTOFU_VERSION,
        None => NEITHER,
    }
}

/// `text` is the file that `state` was read from.
pub(super) fn dialect(state: &State, version: &str, text: &str) -> Option<Dialect> {
    let mut instances = state.resources.values().flat_map(|resource| resource.instances.values());
    // Ferrosol also marks objects with `skip_destroy` while the dialect is in doubt.
    let is_marked = version != NEITHER && instances.any(|it| it.objects().any(|(_, object)| object.skip_destroy));
    if is_marked || state.resources.values().any(is_from_opentofu) {
        return Some(Dialect::OpenTofu);
    }
    match version {
        TERRAFORM_VERSION => Some(Dialect::Terraform),
        OPENTOFU_VERSION => Some(Dialect::OpenTofu),
        NEITHER => None,
        _ => {
            let mut numbers = version.trim_start_matches('v').split('.').map(|part| part.parse::<u64>().ok());
            let release = (numbers.next()??, numbers.next()??);
            // Terraform has always indented the file, and OpenTofu writes one line.
            if release >= (1, *SHARED_MINORS.start()) && text.starts_with("{\"version\":") {
                return Some(Dialect::OpenTofu);
            }
            (release.0 != 1 || !SHARED_MINORS.contains(&release.1)).then_some(Dialect::Terraform)
        }
    }
}

fn is_from_opentofu(resource: &ResourceState) -> bool {
    &*resource.provider.source.host == ProviderSource::OPENTOFU_HOST
        || resource.instances.values().any(|instance| !instance.provider_key.is_none())
}
