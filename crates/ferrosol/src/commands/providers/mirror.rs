//! `ferrosol providers mirror`

use std::path::PathBuf;

use ferrosol_install::Platform;

use crate::flags::{TestDirectoryFlag, VariableFlags};
use crate::progress::InstallProgress;
use crate::project::{HostClues, Project};
use crate::{Context, Outcome, Status};

/// Copy the providers that the configuration needs from their registries into a folder.
///
/// The folder then serves as a filesystem mirror or, behind a web server, as a network mirror.
#[derive(clap::Args)]
pub struct Args {
    /// The mirror's folder. What it already holds is kept.
    folder: PathBuf,
    /// Copy the packages for this platform, such as darwin_arm64, instead of this machine's. May be repeated.
    #[arg(long, value_name = "OS_ARCH")]
    platform: Vec<Platform>,
    /// Copy the newest versions that are allowed, and not the locked ones.
    #[arg(long, default_value_t = true)]
    lock_file: bool,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    context.ui.narrate(false);
    let (project, progress) = (Project::open(context, &args.variables)?, InstallProgress::new(&context.ui));
    project.check_has_configuration()?;
    let required = super::requirements(&project, &args.tests.test_directory, &HostClues::default(), &progress)?;
    project.installer()?.mirror_providers(&required, &args.folder, &args.platform, args.lock_file, &progress)?;
    Ok(Status::Success)
}
