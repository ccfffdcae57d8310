//! `ferrosol import`

use std::path::PathBuf;

use ferrosol_hcl::Diagnostics;
use ferrosol_model::addr::AbsInstance;

use crate::operation::flags::{RunFlags, parse_managed_instance};
use crate::operation::{Operation, Purpose};
use crate::project::Project;
use crate::ui::GOOD;
use crate::{Context, Outcome, Status};

/// Add an object that already exists to the state.
#[derive(clap::Args)]
pub struct Args {
    /// The instance that will manage the object. Its resource block must exist.
    #[arg(value_parser = parse_managed_instance)]
    address: AbsInstance,
    /// The provider's name for the object; see the documentation of the resource type.
    id: String,
    /// Read the configuration from this folder.
    #[arg(long, value_name = "DIR", default_value = ".")]
    config: PathBuf,
    /// Accepted for scripts' sake. It concerns only the remote backend, which Ferrosol refuses.
    #[arg(long, hide = true)]
    ignore_remote_version: bool,
    #[command(flatten)]
    run: RunFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    context.ui.narrate(false);
    let project = Project::open(context, &args.run.variables)?.in_folder(args.config);
    project.check_has_configuration()?;
    let variables = project.variables(args.run.input)?;
    Operation::run(project, &args.run, Purpose::Import, |operation| {
        let import = operation.engine.import(operation.state(), variables, args.address.clone(), args.id);
        let (state, diagnostics) = operation.supervisor.run(import)?;
        context.ui.hold(diagnostics)?;
        let Some(state) = state else { return Ok(Status::Failure) };
        operation.save(state)?;
        context.ui.report(&Diagnostics::new());
        let heading = context.ui.paint(GOOD, "Import successful!");
        context
            .ui
            .say(&format!("\n{heading}\n\n{} is now in the state. Plan to see how it fits its block.", args.address));
        Ok(Status::Success)
    })
}
