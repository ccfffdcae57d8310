//! `ferrosol refresh`

use ferrosol_engine::PlanOptions;
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_model::plan::PlanMode;

use crate::operation::flags::{RunFlags, ScopeFlags};
use crate::operation::{Operation, Purpose, show_outputs};
use crate::project::Project;
use crate::{Context, Outcome, Status};

/// Make the state match the real objects, without asking. "apply -refresh-only" asks first.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: ScopeFlags,
    /// Print one JSON event on each line instead of text.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    context.ui.narrate(args.json);
    let options = args.scope.options()?;
    let project = Project::open(context, &args.run.variables)?;
    let variables = project.variables(args.run.input)?;
    let options = PlanOptions { mode: PlanMode::RefreshOnly, variables: variables.clone(), ..options };
    Operation::run(project, &args.run, Purpose::Refresh, |operation| {
        if !operation.stored().is_some_and(|state| state.has_managed_objects()) {
            context.ui.hold(
                Diagnostic::warning("Empty or non-existent state", "The state has no object to refresh.").into(),
            )?;
        }
        let (plan, errors) = operation.plan(options)?;
        operation.apply(&errors.into_result(plan)?, &variables)?;
        context.ui.report(&Diagnostics::new());
        operation.stored().into_iter().for_each(|state| show_outputs(&context.ui, state));
        Ok(Status::Success)
    })
}
