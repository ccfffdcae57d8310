//! `ferrosol get`

use crate::flags::{TestDirectoryFlag, VariableFlags};
use crate::progress::InstallProgress;
use crate::project::{HostClues, Modules, Project};
use crate::{Context, Outcome, Status};

/// Install the modules that the configuration calls.
///
/// `init` does this too, so it is rarely needed on its own.
#[derive(clap::Args)]
pub struct Args {
    /// Fetch installed modules again, at the newest versions allowed.
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    context.ui.narrate(false);
    let project = Project::open(context, &args.variables)?.for_modules()?;
    let modules = if args.update { Modules::Upgrade } else { Modules::Install };
    project.dependants(
        modules,
        &args.tests.test_directory,
        &HostClues::default(),
        &InstallProgress::new(&context.ui),
    )?;
    Ok(Status::Success)
}
