//! `ferrosol providers` and its subcommands.

mod lock;
mod mirror;
mod schema;
mod tree;

use ferrosol_hcl::Diagnostics;
use ferrosol_install::Requirements;

use crate::progress::InstallProgress;
use crate::project::{HostClues, Modules, Project};
use crate::{Context, Outcome};

/// Show which module needs which provider; or lock, mirror or describe providers.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    tree: tree::Flags,
}

#[derive(clap::Subcommand)]
enum Command {
    Lock(lock::Args),
    Mirror(mirror::Args),
    Schema(schema::Args),
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    match args.command {
        None => tree::run(args.tree, context),
        Some(Command::Lock(args)) => lock::run(args, context),
        Some(Command::Mirror(args)) => mirror::run(args, context),
        Some(Command::Schema(args)) => schema::run(args, context),
    }
}

/// What the configuration and its tests need, once their modules are installed.
fn requirements(
    project: &Project,
    test_directory: &std::path::Path,
    clues: &HostClues<'_>,
    progress: &InstallProgress,
) -> Result<Requirements, Diagnostics> {
    Ok(project.dependants(Modules::MustBeInstalled, test_directory, clues, progress)?.requirements())
}
