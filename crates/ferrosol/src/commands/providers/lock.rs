//! `ferrosol providers lock`

use std::path::PathBuf;

use ferrosol_hcl::Diagnostic;
use ferrosol_install::{LOCK_FILE, LockOptions, LockReport, Origin, Platform, Requirements};
use ferrosol_model::addr::ProviderSource;

use crate::flags::{TestDirectoryFlag, VariableFlags};
use crate::progress::InstallProgress;
use crate::project::{HostClues, Project};
use crate::{Context, Outcome, Status};

/// Add the hashes of providers to the lock file, for any platforms, without installing them.
///
/// The packages come from their registries, whatever the CLI configuration says, unless a flag names a mirror.
#[derive(clap::Args)]
pub struct Args {
    /// Lock only these providers.
    providers: Vec<String>,
    /// Lock for this platform, such as darwin_arm64, instead of this machine's. May be repeated.
    #[arg(long, value_name = "OS_ARCH")]
    platform: Vec<Platform>,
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
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    context.ui.narrate(false);
    let (project, progress) = (Project::open(context, &args.variables)?, InstallProgress::new(&context.ui));
    let clues = HostClues { in_state: &[], plugin_dirs: args.fs_mirror.as_slice() };
    let required = super::requirements(&project, &args.tests.test_directory, &clues, &progress)?;
    let options = LockOptions {
        origin: args.fs_mirror.map(Origin::Folder).or(args.net_mirror).unwrap_or_default(),
        platforms: args.platform,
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
