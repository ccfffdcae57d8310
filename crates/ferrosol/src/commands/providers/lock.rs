//! `ferrosol providers lock`

use std::path::PathBuf;

use ferrosol_hcl::Diagnostic;
use ferrosol_install::{LOCK_FILE, LockOptions, LockReport, Origin, Requirements};
use ferrosol_model::addr::ProviderSource;

use super::PackageFlags;
use crate::progress::InstallProgress;
use crate::{Context, Outcome, Status};

/// Add the hashes of providers to the lock file, for any platforms, without installing them.
///
/// The packages come from their registries, whatever the CLI configuration says, unless a flag names a mirror.
#[derive(clap::Args)]
pub struct Args {
    /// Lock only these providers.
    providers: Vec<String>,
    /// Take the packages from this mirror folder.
    #[arg(long, value_name = "FOLDER", conflicts_with = "net_mirror")]
    fs_mirror: Option<PathBuf>,
    /// Take the packages from this network mirror.
    #[arg(long, value_name = "URL", value_parser = Origin::network_mirror)]
    net_mirror: Option<Origin>,
    /// Trust the plugin cache's copies instead of downloading them.
    #[arg(long)]
    enable_plugin_cache: bool,
    #[command(flatten)]
    packages: PackageFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    let (project, required) = args.packages.open(context, args.fs_mirror.as_slice())?;
    let progress = InstallProgress::new(&context.ui);
    let options = LockOptions {
        origin: args.fs_mirror.map(Origin::Folder).or(args.net_mirror).unwrap_or_default(),
        platforms: args.packages.platform,
        only: args.providers.iter().map(|text| named(text, &required)).collect::<Result<_, _>>()?,
        use_plugin_cache: args.enable_plugin_cache,
    };
    context.ui.note(&match project.installer()?.lock_providers(&required, &options, &progress)? {
        LockReport::Unchanged => format!("{LOCK_FILE} already has all these hashes."),
        LockReport::Created | LockReport::Updated => {
            format!("Wrote {LOCK_FILE}. Review the difference, and commit it.")
        }
    });
    Ok(Status::Success)
}

/// The provider that an argument names, under the default host that the project uses for it.
fn named(text: &str, required: &Requirements) -> Result<ProviderSource, Diagnostic> {
    let parse = |host| {
        ProviderSource::parse(text, host).map_err(|error| Diagnostic::error("Invalid provider", error.to_string()))
    };
    let provider = parse(ProviderSource::OPENTOFU_HOST)?;
    if required.contains_key(&provider) { Ok(provider) } else { parse(ProviderSource::TERRAFORM_HOST) }
}
