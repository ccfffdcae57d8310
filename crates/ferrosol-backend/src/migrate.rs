//! Copies states from one backend to another.

use std::path::Path;

use ferrosol_hcl::Diagnostic;
use ferrosol_model::state::State;

use crate::{Backend, DEFAULT_WORKSPACE, InitOptions, Session, select_workspace, selected_workspace};

/// The user, as `init` reaches them.
pub trait Dialogue {
    fn say(&self, text: &str);

    /// The answer, or none if input is off.
    fn ask(&self, question: &str) -> Option<String>;
}

pub(crate) struct Migration<'a> {
    pub from: Backend,
    pub to: &'a Backend,
    pub options: &'a InitOptions,
    pub data_dir: &'a Path,
    pub dialogue: &'a dyn Dialogue,
}

impl Migration<'_> {
    /// Moves the states of a folder that had no backend. Each one that is copied is left only as a backup, so that
    /// it cannot be offered again once it is out of date.
    pub fn adopt_local_states(&self) -> Result<(), Diagnostic> {
        for workspace in self.run()? {
            let mut session = self.open(&self.from, &workspace)?;
            session.clear()?;
            session.close()?;
        }
        Ok(())
    }

    /// Gives the workspaces whose states were copied.
    pub fn run(&self) -> Result<Vec<String>, Diagnostic> {
        let mut names = self.from.workspaces()?;
        if self.to.has_workspaces() || names.len() == 1 {
            let mut copied = Vec::new();
            for name in names {
                if self.copy(&name, &name)? {
                    copied.push(name);
                }
            }
            return Ok(copied);
        }
        let selected = selected_workspace(self.data_dir)?;
        names.retain(|name| *name != selected);
        let question = format!(
            "The {:?} backend has no workspaces, so only the selected one, {selected:?}, can be copied. These stay \
             behind: {}. Do you want to go on?",
            self.to.type_name(),
            names.join(", ")
        );
        if !self.confirm(&question)? {
            return Err(Diagnostic::error("Migration cancelled", "No state has been copied."));
        }
        let copied = self.copy(&selected, DEFAULT_WORKSPACE)?;
        select_workspace(self.data_dir, DEFAULT_WORKSPACE)?;
        Ok(copied.then_some(selected).into_iter().collect())
    }

    /// Tells whether it copied.
    fn copy(&self, source: &str, destination: &str) -> Result<bool, Diagnostic> {
        if self.from.shares_state(source, self.to, destination)? {
            return Ok(false);
        }
        let offered = self.read(&self.from, source)?;
        if offered.is_empty() {
            if destination != DEFAULT_WORKSPACE && !self.to.workspaces()?.iter().any(|name| name == destination) {
                self.to.create_workspace(destination, &self.options.locking)?;
            }
            return Ok(false);
        }
        // Two sets of arguments can name one place, which could not be locked twice. So look first.
        let present = self.read(self.to, destination)?;
        if offered.lineage == present.lineage && offered.same_content(&present) {
            return Ok(false);
        }
        // No lock is held while the user thinks, so that an interrupt leaves none behind.
        let (old_place, new_place) = (self.from.location(source)?, self.to.location(destination)?);
        let effect = match present.is_empty() {
            true => format!("There is none at {new_place}"),
            false => format!("Copying it to {new_place} would replace the one there, {}", summary(&present)),
        };
        let question = format!(
            "Do you want to copy existing state to the new backend?\n\
             Workspace {source:?} has a state at {old_place}, {}.\n{effect}.",
            summary(&offered),
        );
        if !self.confirm(&question)? {
            return Ok(false);
        }
        let (from, mut to) = (self.open(&self.from, source)?, self.open(self.to, destination)?);
        if !to.state().is_none_or(|now| now.same_content(&present)) {
            let detail = format!("Another run has just written the state at {new_place}, so it was not replaced.");
            return Err(Diagnostic::error("The state has changed", detail).with_hint("Run `ferrosol init` again."));
        }
        to.replace(from.state().cloned().unwrap_or(offered))?;
        self.dialogue.say(&format!("Copied the state of workspace {source:?} to {new_place}."));
        to.close().and(from.close()).map(|()| true)
    }

    fn read(&self, backend: &Backend, workspace: &str) -> Result<State, Diagnostic> {
        let reading = backend.read(workspace)?;
        reading.notices.iter().for_each(|notice| self.dialogue.say(&notice.to_string()));
        Ok(reading.state.unwrap_or_default())
    }

    fn open(&self, backend: &Backend, workspace: &str) -> Result<Session, Diagnostic> {
        let mut session = backend.open(workspace, "migration", &self.options.locking)?;
        session.take_notices().iter().for_each(|notice| self.dialogue.say(&notice.to_string()));
        Ok(session)
    }

    fn confirm(&self, question: &str) -> Result<bool, Diagnostic> {
        if self.options.force_copy {
            return Ok(true);
        }
        match self.dialogue.ask(&format!("{question}\nEnter \"yes\" or \"no\".")).map(|text| text.trim().to_lowercase())
        {
            Some(answer) if answer == "yes" || answer == "no" => Ok(answer == "yes"),
            _ => Err(Diagnostic::error("Migration needs approval", format!("This needs a yes or no: {question}"))
                .with_hint("Answer the question, or pass -force-copy to answer yes.")),
        }
    }
}

fn summary(state: &State) -> String {
    format!(
        "with {} resource instances (serial {}, lineage {})",
        state.instances().count(),
        state.serial,
        state.lineage
    )
}
