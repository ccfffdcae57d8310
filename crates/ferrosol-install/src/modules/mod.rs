//! Module packages: their source addresses, fetching them, and the record of what is installed.

mod fetch;
mod git;
mod install;
mod installed;
mod manifest;
mod registry;
mod source;

use ferrosol_hcl::Diagnostic;
use ferrosol_lang::ModuleRequest;

pub use install::ModuleInstaller;
pub use installed::InstalledModules;

use crate::Result;
use source::Source;

/// Reads a call's source, and checks that it goes with the call's version.
fn source_of(request: &ModuleRequest<'_>) -> Result<Source> {
    let source = Source::parse(request.source.value).map_err(|error| error.at(&request.source.span))?;
    if request.version.is_some() && !matches!(source, Source::Registry { .. }) {
        return Err(Diagnostic::error(
            "Invalid module source",
            "This call has a version, so it needs a registry address.",
        )
        .at(&request.source.span)
        .with_hint("Remove the version. For a Git source, end the address with ?ref=TAG."));
    }
    Ok(source)
}
