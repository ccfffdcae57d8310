//! `ferrosol force-unlock`.

use ferrosol_hcl::Diagnostic;

use crate::flags::VariableFlags;
use crate::project::Project;
use crate::{Context, Outcome, Status};

/// Release the state lock of a run that has died.
#[derive(clap::Args)]
pub struct Args {
    /// The ID that the lock error showed.
    lock_id: String,
    /// Do not ask for approval.
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    let project = Project::open_for_state(context, &args.variables)?;
    let backend = project.backend()?;
    let warning = "If the holder is still running, two runs could then write the state at once.\n\
                   Only 'yes' will be accepted to confirm.";
    // A local lock cannot be forced, so there is nothing to ask.
    if !args.force && !backend.is_local() && !context.ui.confirm("Do you really want to force-unlock?", warning) {
        return Err(Diagnostic::error("force-unlock cancelled", "The lock stays as it is.").into());
    }
    backend.force_unlock(&project.workspace, &args.lock_id)?;
    context.ui.println(&format!("{} state has been successfully unlocked!", context.ui.product.name()));
    Ok(Status::Success)
}
