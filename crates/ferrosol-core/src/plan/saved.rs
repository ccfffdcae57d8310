//! Saving a plan, loading it, and the checks on it that need no state.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferrosol_engine::Event;
use ferrosol_engine::PlanOptions;
use ferrosol_hcl::Diagnostic;
use ferrosol_model::addr::{AbsInstance, ActionAddress, Target};
use ferrosol_model::plan::{Action, PlanMode};
use ferrosol_model::saved_plan::{SavedPlan, SavedPlanError};
use ferrosol_model::state::State;

use super::{Basis, Plan, PlannedState};
use crate::threads::enter;
use crate::{Result, Root, files};

impl Plan {
    /// Writes the file that `plan -out` does: readable by its owner alone, and encrypted if the root says so. It never
    /// replaces a state, or an input such as a file of the configuration.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let (path, root) = (path.as_ref(), &self.root);
        enter(|| {
            self.check_may_save(path)?;
            if root.encryption()?.encrypts_plans() {
                return Ok(files::write_private(root.folder(), path, &self.to_bytes()?)?);
            }
            let content = self.to_saved()?;
            let written = files::create_private(&root.locate(path)).and_then(|file| content.write(file));
            Ok(written.map_err(|error| files::failure("Cannot save the plan", path, &error))?)
        })
    }

    pub(crate) fn check_may_save(&self, path: &Path) -> Result<()> {
        let is_state = |state: &PathBuf| files::is_same(state, &self.root.locate(path));
        self.root.check_may_overwrite(path, self.basis.location.as_ref().is_some_and(is_state))
    }

    /// The content of its file.
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let (encryption, plain) = (self.root.encryption()?, self.to_saved()?.to_bytes());
        let plain = plain.map_err(|error| Diagnostic::error("Cannot save the plan", format!("{error}.")))?;
        Ok(if encryption.encrypts_plans() { encryption.seal_plan(plain)? } else { plain })
    }

    fn to_saved(&self) -> Result<SavedPlan<&ferrosol_model::plan::Plan>> {
        let (snapshot, basis) = (self.root.config()?.snapshot(), &self.basis);
        Ok(SavedPlan {
            writer: env!("CARGO_PKG_VERSION").to_owned(),
            plan: &*self.model,
            state_digest: match &basis.state {
                PlannedState::InMemory(state) => Some(digest(state)?),
                PlannedState::Digest(digest) => Some(digest.clone()),
                PlannedState::Unrecorded => None,
            },
            folders: snapshot.folders,
            modules: snapshot.modules,
            workspace: basis.workspace.clone(),
            backend: basis.backend.clone(),
            providers: basis.providers.clone(),
        })
    }

    /// What can be checked of a loaded plan before the state is locked. `typed` is what the command's flags ask for.
    #[doc(hidden)]
    pub fn check_before_locking(&self, typed: &PlanOptions) -> Result<()> {
        self.check_applicable_in(&self.root)?;
        self.check_not_narrowed(typed)?;
        self.warn_of_unused(typed);
        enter(|| self.options().map(drop))
    }

    /// Warns if flags ask for something that a saved plan does not do.
    #[doc(hidden)]
    pub fn warn_of_unused(&self, typed: &PlanOptions) {
        let saved = &self.model;
        let differs = typed.mode != PlanMode::Normal && typed.mode != saved.mode
            || !typed.targets.is_empty() && typed.targets != saved.targets
            || !typed.excludes.is_empty() && typed.excludes != saved.excludes
            || !typed.replace.is_empty();
        if differs {
            let detail =
                "A saved plan is used as it is, whatever -destroy, -refresh-only, -replace, -target or -exclude say.";
            self.root.host.observer.notice(&Diagnostic::warning("Planning flags have no effect", detail));
        }
    }

    pub(crate) fn check_applicable_in(&self, root: &Root) -> Result<(), Diagnostic> {
        let workspace = &self.basis.workspace;
        let (summary, detail, hint) = if self.model.errored {
            let detail = "Planning failed, so this plan can only be shown.".to_owned();
            ("Cannot apply an incomplete plan", detail, "Correct the errors, and plan again.".to_owned())
        } else if root.folder() != self.root.folder() {
            let detail = format!("It was made or loaded in {}.", self.root.folder().display());
            ("The plan is for another root", detail, "Apply it in a session of that root.".to_owned())
        } else if root.workspace() != workspace {
            let detail = format!("The plan is for {workspace:?}, but {:?} is selected.", root.workspace());
            (
                "Saved plan is for another workspace",
                detail,
                format!("Run \"ferrosol workspace select {workspace}\" first."),
            )
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(summary, detail).with_hint(hint))
    }

    /// Refuses a plan that would change or destroy objects, if flags ask for a narrower run than it is.
    fn check_not_narrowed(&self, typed: &PlanOptions) -> Result<(), Diagnostic> {
        let saved = &self.model;
        let is_other = |invoked: &ActionAddress| {
            saved.direct_invocations().is_empty() || !saved.invocations.iter().all(|it| invoked.covers(&it.action))
        };
        if let Some(invoked) = typed.invoke.as_ref().filter(|invoked| is_other(invoked)) {
            let error = Diagnostic::error(
                "The saved plan does not fit the flags",
                format!("It was not made with -invoke={invoked}."),
            );
            return Err(error.with_hint("Give the flag to \"ferrosol plan\", or leave the plan out."));
        }
        // A plan that was made with the same targets also has what they depend on.
        let is_within_targets = !saved.targets.is_empty() && saved.targets.iter().all(|it| typed.targets.contains(it));
        let narrows_targets = !typed.targets.is_empty() && !is_within_targets;
        let is_spared = |address: &AbsInstance| {
            let names = |targets: &[Target]| targets.iter().any(|target| target.contains_instance(address));
            typed.mode == PlanMode::RefreshOnly || names(&typed.excludes) || narrows_targets && !names(&typed.targets)
        };
        let mut altering =
            saved.changes.iter().filter(|change| change.action == Action::Update || change.action.destroys());
        let Some(change) = altering.find(|change| is_spared(&change.address)) else { return Ok(()) };
        let detail = format!(
            "-refresh-only, -target and -exclude cannot narrow a saved plan, and this one would change or destroy {}.",
            change.address
        );
        let error = Diagnostic::error("The saved plan does more than the flags ask for", detail);
        Err(error.with_hint("Give the flags to \"ferrosol plan\", or leave them out to apply all of this plan."))
    }
}

impl Root {
    /// Reads a saved plan, with the keys that the root's configuration and `TF_ENCRYPTION` give. The ephemeral
    /// variables that it was made with must be set on this root for it to be applied.
    pub fn load_plan(&self, path: impl AsRef<Path>) -> Result<Plan> {
        let path = path.as_ref();
        if self.locate(path).is_dir() {
            let error = Diagnostic::error("Cannot read the plan", format!("{} is a folder.", path.display()));
            return Err(error.with_hint("To work in another folder, put -chdir=DIR before the command.").into());
        }
        enter(|| Ok(self.decode_plan(files::read(self.folder(), path)?)?.map_err(|error| unreadable(path, &error))?))
    }

    /// The outer error is about keys, and the inner one about the content.
    pub(crate) fn decode_plan(&self, bytes: Vec<u8>) -> Result<Result<Plan, SavedPlanError>> {
        let parse = |bytes: Vec<u8>| self.host.compute(|| SavedPlan::from_bytes(&bytes));
        let saved = match self.module() {
            Ok(_) => parse(self.encryption()?.open_plan(bytes)?)?,
            // A plan in the clear carries its own configuration, so the files may be halfway through an edit.
            Err(error) => Ok(parse(bytes)?.map_err(|_| error)?),
        };
        Ok(saved.map(|saved| {
            let root = self.for_saved_plan(&saved);
            self.host.observer.progress(Event::HiddenKeys(&saved.plan.hidden_keys));
            let SavedPlan { plan, workspace, backend, providers, state_digest, .. } = saved;
            let state = state_digest.map_or(PlannedState::Unrecorded, PlannedState::Digest);
            let basis = Basis { workspace, backend, location: None, providers, state };
            Plan { model: Arc::new(plan), root, options: None, basis, warnings: Vec::new(), _values: None }
        }))
    }
}

pub(crate) fn unreadable(path: &Path, error: &SavedPlanError) -> Diagnostic {
    Diagnostic::error("Cannot read the plan", format!("{} cannot be used: {error}.", path.display()))
        .with_hint("Make a new plan with \"ferrosol plan -out=FILE\".")
}

pub(crate) fn digest(state: &State) -> Result<String, Diagnostic> {
    state.content_digest().map_err(|error| Diagnostic::error("Cannot read the state", format!("{error}.")))
}
