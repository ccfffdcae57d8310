//! Planning: from a configuration and the previous run's state to a [`Plan`].

mod actions;
mod assemble;
mod data;
mod deferral;
mod destroy;
mod dialect;
mod drift;
mod imports;
mod load;
mod managed;
mod moves;
mod outputs;
mod planner;
mod refresh;
mod relevant;
mod removal;
mod replay;
mod trace;
mod triggers;
mod twins;
mod unmatched;

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::InputValue;
use ferrosol_lang::edits::Baseline;
use ferrosol_model::addr::{AbsInstance, ActionAddress, Target};
use ferrosol_model::plan::{Plan, PlanMode, Refresh};
use ferrosol_model::state::State;

use self::moves::MovedInstances;
use self::planner::{PlanInputs, Planner};
use crate::engine::Engine;
use crate::failure::{FailOr, Fallible, only_warnings};
use crate::graph::Graph;
use crate::lifecycle::ProviderPool;
use crate::permits::idle_limits;
use crate::report::tidy;
use crate::validate::validate;
use crate::values::RootScope;

#[derive(Clone, Debug, Default)]
pub struct PlanOptions {
    pub mode: PlanMode,
    pub refresh: Refresh,
    pub variables: BTreeMap<String, InputValue>,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    /// Instances to replace, whether or not they have changed.
    pub replace: Vec<AbsInstance>,
    /// Plan to run this action, and change no object. The mode must be refresh-only.
    pub invoke: Option<ActionAddress>,
    /// Plan what can be known and defer the rest, rather than fail.
    pub allow_deferral: bool,
    /// Let `import` blocks name resources that are not declared.
    pub generate_config: bool,
    /// What edits are counted from. A session fills in the record of the last apply.
    #[doc(hidden)]
    pub baseline: Option<Arc<Baseline>>,
    /// Ferrosol was the last to apply, so the state has all its notes of concealed values. A session fills this in.
    #[doc(hidden)]
    pub has_notes: bool,
}

pub struct PlanResult {
    /// With errors there may still be a part of a plan, marked as errored.
    pub plan: Option<Plan>,
    pub diagnostics: Diagnostics,
    pub scope: Option<RootScope>,
}

impl Engine {
    /// Validates, then plans.
    pub async fn plan(&self, state: State, options: PlanOptions) -> PlanResult {
        let planned = self.plan_once(state.clone(), options.clone()).await;
        if !planned.diagnostics.has_errors() || !self.renew_schemas().await {
            return planned;
        }
        drop(planned);
        self.plan_once(state, options).await
    }

    async fn plan_once(&self, state: State, options: PlanOptions) -> PlanResult {
        let mut diagnostics = Diagnostics::new();
        let planned = self.try_plan(state, options, &mut diagnostics).await;
        let (plan, scope) = diagnostics.ok(planned).unzip();
        tidy(&mut diagnostics);
        PlanResult { plan, diagnostics, scope }
    }

    async fn try_plan(
        &self,
        mut state: State,
        options: PlanOptions,
        diagnostics: &mut Diagnostics,
    ) -> Fallible<(Plan, RootScope)> {
        self.check_request(&options).fail_or(())?;
        self.check_variables(&options).fail_or(())?;
        state.resources.retain(|_, resource| !resource.instances.is_empty());
        let moves = MovedInstances::apply(&self.config, self.signs.dialect(), &mut state, diagnostics);
        let preparation = self.prepare(&state)?;
        let work = |graph: Arc<Graph>, providers: Arc<ProviderPool>| async move {
            diagnostics.extend(only_warnings(validate(self, &graph, &providers).await)?);
            diagnostics.extend(idle_limits(self, &graph));
            let mut refusals = self.config.missing_root_providers(|address: &_| self.overriding(address).is_some());
            refusals.extend(moves.check_selected(&options));
            refusals.extend(actions::check_invoked(&graph, &options));
            refusals.fail_or(())?;

            let inputs = Arc::new(PlanInputs::new(graph, state, moves, options));
            let planner = Planner::settle(self, &inputs, &providers).await;
            if planner.walk.effects.reporter.is_halted() {
                return Err(planner.walk.effects.reporter.take().into());
            }
            let planned = (planner.finish(diagnostics).await, RootScope(Arc::clone(&planner.walk.values)));
            // Nobody need wait until its memory is free.
            tokio::spawn(async move { drop(planner) });
            Fallible::Ok(planned)
        };
        preparation.run(work).await
    }

    fn check_request(&self, options: &PlanOptions) -> Diagnostics {
        let conflicts = [
            (
                options.mode == PlanMode::RefreshOnly && options.refresh != Refresh::All && options.invoke.is_none(),
                "A refresh-only plan must refresh everything.",
            ),
            (
                options.mode != PlanMode::Normal && !options.replace.is_empty(),
                "Only a normal plan can replace objects.",
            ),
            (
                options.invoke.is_some() && (options.mode != PlanMode::RefreshOnly || !options.excludes.is_empty()),
                "-invoke makes a refresh-only plan, and takes no -exclude.",
            ),
            (!options.targets.is_empty() && !options.excludes.is_empty(), "-target and -exclude cannot be combined."),
        ];
        let conflicts = conflicts.into_iter().filter(|(conflicts, _)| *conflicts);
        conflicts.map(|(_, detail)| Diagnostic::error("Incompatible plan options", detail)).collect()
    }

    fn check_variables(&self, options: &PlanOptions) -> Diagnostics {
        let variables = self.config.root().variables.iter();
        let unset = variables.filter(|it| !options.variables.contains_key(&*it.name));
        unset.filter_map(|variable| variable.finalize(None, None).err()).collect()
    }
}
