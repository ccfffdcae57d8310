//! Planning, and importing without a plan.

use std::path::Path;
use std::sync::Arc;

use ferrosol_engine::PlanOptions;
use ferrosol_hcl::Diagnostic;
use ferrosol_model::addr::AbsInstance;
use ferrosol_model::plan::{PlanMode, Refresh};
use ferrosol_model::query::Listing;

use super::Session;
use crate::plan::{Basis, PlannedState, context, digest};
use crate::root::Wiring;
use crate::threads::{enter, side_by_side};
use crate::{Applied, Console, Error, Plan, Result, Root, files, overwriting};

impl Session {
    /// Validates the configuration, reads the real objects, and plans. Nothing is changed or stored.
    pub fn plan(&mut self, options: PlanOptions) -> Result<Plan> {
        enter(|| {
            let (root, mut variables) = (self.root.clone(), self.root.variables()?);
            variables.extend(options.variables);
            self.plan_in(&root, PlanOptions { variables, ..options })
        })
    }

    /// Makes the state match the real objects, whatever mode `options` has.
    #[doc(hidden)]
    pub fn refresh(&mut self, options: PlanOptions) -> Result<Applied> {
        if !self.stored().is_some_and(|state| state.has_managed_objects()) {
            let warning = Diagnostic::warning("Empty or non-existent state", "The state has no object to refresh.");
            self.root.host.pass(warning.into())?;
        }
        let options = PlanOptions {
            mode: PlanMode::RefreshOnly,
            refresh: Refresh::All,
            replace: Vec::new(),
            invoke: None,
            ..options
        };
        let plan = self.plan(options)?;
        self.apply(plan)
    }

    /// Adds an object that already exists to the state. The configuration must have its resource block.
    pub fn import(&mut self, address: &AbsInstance, id: &str) -> Result<()> {
        enter(|| {
            let root = self.root.clone();
            let wiring = self.wiring(&root, self.intent.cache_use())?;
            let import =
                wiring.engine.import(wiring.adopt(self.stored()), root.variables()?, address.clone(), id.into());
            let (state, diagnostics) = root.host.block_on(import)?;
            let Some(state) = state else { return Err(diagnostics.into()) };
            root.host.pass(diagnostics)?;
            self.save(state)
        })
    }

    /// What the `list` blocks find. The root must have been opened with its query files.
    #[doc(hidden)]
    pub fn query(&mut self, generates_config: bool) -> Result<Vec<Listing>> {
        enter(|| {
            let root = self.root.clone();
            if root.module()?.lists.is_empty() {
                let error =
                    Diagnostic::error("No resources to query", "No .tfquery.hcl file in this folder has a list block.");
                return Err(error.with_hint("Write one that names a resource type and its provider.").into());
            }
            let wiring = self.wiring(&root, self.intent.cache_use())?;
            let query = wiring.engine.query(wiring.adopt(self.stored()), root.variables()?, generates_config);
            let (listings, diagnostics) = root.host.block_on(query)?;
            root.host.pass(diagnostics).map(|()| listings)
        })
    }

    /// The configuration's values on the stored objects, or with `planned` on those of a new plan. What fails is
    /// unknown, and is told to the observer at once.
    #[doc(hidden)]
    pub fn console(&mut self, planned: bool) -> Result<Console> {
        enter(|| {
            let root = self.root.clone();
            let wiring = self.wiring(&root, self.intent.cache_use())?;
            let (state, variables) = (wiring.adopt(self.stored()), root.variables()?);
            let (scope, diagnostics) = if planned {
                let planned =
                    root.host.block_on(wiring.engine.plan(state, PlanOptions { variables, ..Default::default() }))?;
                (planned.scope, planned.diagnostics)
            } else {
                let mut engine = wiring.engine.clone();
                engine.remote_states = Some(root.optional_remote_states());
                root.host.block_on(engine.inspect(state, variables))?
            };
            let Some(scope) = scope else { return Err(diagnostics.into()) };
            Ok(Console { scope, module: Default::default(), diagnostics })
        })
    }

    /// Gets ready to save the next plan. It fails if a file at `path` is a state or an input, so that the user need not
    /// wait for a plan to hear it.
    #[doc(hidden)]
    pub fn prepare_to_save(&mut self, path: &Path) -> Result<()> {
        self.saves_plans = true;
        self.root.check_may_overwrite(path, self.is_in(path))
    }

    /// `options` has all the variables.
    pub(super) fn plan_in(&mut self, root: &Root, options: PlanOptions) -> Result<Plan> {
        if options.mode == PlanMode::Normal {
            root.check_has_configuration()?;
        }
        let (host, wiring) = (&root.host, self.wiring(root, self.intent.cache_use())?);
        let baseline = options.baseline.clone().or_else(|| self.baseline.clone());
        let completed = PlanOptions { baseline, has_notes: self.baseline.is_some(), ..options.clone() };
        let plan = wiring.engine.plan(wiring.adopt(self.stored()), completed);
        // A saved plan has the state's digest, and a plan seldom keeps all cores busy.
        let (planned, digest) = match self.stored().filter(|_| self.saves_plans) {
            Some(stored) => side_by_side(|| host.block_on(plan), || digest(stored).ok())?,
            None => (host.block_on(plan), None),
        };
        let planned = planned?;
        let warnings: Vec<_> = planned.diagnostics.iter().filter(|each| !each.is_error()).cloned().collect();
        let outcome = host.pass(planned.diagnostics);
        if let Err(interrupted) = host.check_interrupt() {
            return outcome.and(Err(interrupted.into()));
        }
        let state = self.locked.as_ref().map(|locked| locked.location()).unwrap_or_default();
        let subject = Some(context::subject(root, state));
        let kept_warnings = context::warnings(root.loading_warnings().iter().chain(&warnings));
        let plan = planned.plan.map(|plan| Plan {
            model: Arc::new(ferrosol_model::plan::Plan { subject, warnings: kept_warnings, ..plan }),
            root: root.clone(),
            options: Some(options),
            basis: self.basis(&wiring, digest),
            warnings,
            _values: planned.scope,
        });
        match (plan, outcome) {
            (Some(plan), Ok(())) => Ok(plan),
            (Some(plan), Err(error)) => Err(error.with_plan(plan)),
            (None, outcome) => Err(outcome.err().unwrap_or_else(|| Error::from(ferrosol_hcl::Diagnostics::new()))),
        }
    }

    fn basis(&self, wiring: &Wiring, digest: Option<String>) -> Basis {
        let in_memory = || PlannedState::InMemory(self.stored().cloned().unwrap_or_default());
        Basis {
            workspace: self.root.workspace().to_owned(),
            backend: self.backend.clone(),
            location: self.locked.as_ref().map(|locked| self.root.locate(locked.location().as_ref())),
            providers: wiring.providers.selections(),
            state: digest.map_or_else(in_memory, PlannedState::Digest),
        }
    }
}

impl Root {
    pub(crate) fn check_may_overwrite(&self, path: &Path, is_state: bool) -> Result<()> {
        let is_source = |name: &str| files::is_same(&self.locate(name.as_ref()), &self.locate(path));
        if is_state || self.module()?.sources.iter().any(|source| is_source(source.name())) {
            return Err(overwriting::refusal(path, "-out").into());
        }
        Ok(overwriting::check(self.folder(), path, "-out")?)
    }
}
