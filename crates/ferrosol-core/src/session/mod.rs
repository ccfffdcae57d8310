//! A root's state while it is locked, and all that may be done to it then.

mod applying;
mod edits;
mod handover;
mod outcome;
mod planning;
mod record;
pub(crate) mod rounds;
mod staleness;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferrosol_backend::{Backend, LockedState, Locking, StatePaths};
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::edits::Baseline;
use ferrosol_model::state as model;
use ferrosol_plugin::CacheUse;

pub use self::applying::Applied;
pub(crate) use self::applying::left_for_later;
pub use self::outcome::Unfinished;
use crate::providers::Providers;
use crate::root::Wiring;
use crate::threads::{enter, side_by_side};
use crate::{Result, Root, State};

/// Why the state is locked, as others who want the lock are told.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum Intent {
    Plan,
    /// Nothing is stored, and no error is confirmed against a fresh schema.
    Inspect,
    Apply,
    Refresh,
    Import,
    /// No provider is needed. The text names the command.
    Edit(&'static str),
}

/// A root's locked state. Dropping it releases the lock, but only [`Session::close`] reports a failure to.
pub struct Session {
    root: Root,
    intent: Intent,
    /// Identifies the backend, without any secret.
    backend: String,
    /// Absent only while an apply's recorder has it.
    locked: Option<LockedState>,
    /// The record of the last apply, if the stored state has one.
    baseline: Option<Arc<Baseline>>,
    /// The engine that was last used, and the root whose configuration it runs.
    wired: Option<(Root, Wiring)>,
    /// Whether its plans are known to be saved.
    saves_plans: bool,
    /// The state once the lock is released. Freeing it takes time, which a caller that is about to exit can save.
    _released: Option<model::State>,
}

impl Root {
    /// Locks and reads the workspace's state, and recovers what a crash left. Providers get ready meanwhile.
    pub fn lock(&self, locking: Locking) -> Result<Session> {
        self.lock_for(Intent::Apply, locking, StatePaths::default())
    }

    #[doc(hidden)]
    pub fn lock_for(&self, intent: Intent, locking: Locking, paths: StatePaths) -> Result<Session> {
        enter(|| {
            let backend = self.backend()?;
            Session::open(self, backend.fingerprint(), self.redirect(backend, paths)?, intent, &locking)
        })
    }

    /// Locks the state for an apply that may have a long wait, so no provider starts yet.
    pub(crate) fn lock_at_rest(&self, locking: &Locking) -> Result<Session> {
        let mut session = self.lock_for(Intent::Edit(Intent::Apply.name()), *locking, StatePaths::default())?;
        session.intent = Intent::Apply;
        session.locked()?.make_room();
        Ok(session)
    }

    /// Locks the state, or a local `file` whatever the backend is, for a command that always leaves a backup.
    #[doc(hidden)]
    pub fn lock_to_edit(
        &self,
        command: &'static str,
        locking: Locking,
        file: Option<&Path>,
        backup: Option<&Path>,
    ) -> Result<Session> {
        enter(|| {
            let backend = if file.is_some() { Backend::local(&self.storage()?.1) } else { self.backend()? };
            let backup = backup.filter(|path| path.as_os_str() != "-").map(PathBuf::from);
            if backup.is_some() && !backend.is_local() {
                let detail =
                    format!("-backup applies only to local state, and the backend is {:?}.", backend.type_name());
                let hint = "Keep a copy with \"ferrosol state pull > FILE\" instead.";
                return Err(Diagnostic::error("Invalid command line option", detail).with_hint(hint).into());
            }
            let paths = StatePaths { state: file.map(PathBuf::from), state_out: None, backup };
            let (name, backend) = (backend.fingerprint(), backend.with_paths(paths).with_stamped_backups());
            Session::open(self, name, backend, Intent::Edit(command), &locking)
        })
    }
}

impl Session {
    fn open(root: &Root, name: String, backend: Backend, intent: Intent, locking: &Locking) -> Result<Self> {
        let host = &root.host;
        // Cancelled to stop waiting for the lock when the configuration turns out to be wrong.
        let give_up = host.interrupt.child_token();
        let backend = backend.with_cancellation(give_up.clone());
        let start_providers = || Providers::locate(root, root.config()?, intent.cache_use())?.started(root);
        let (providers, mut locked) = side_by_side(
            || {
                let needs_providers = !matches!(intent, Intent::Edit(_));
                let providers = needs_providers.then(|| host.measure("load configuration", start_providers));
                providers.transpose().inspect_err(|_| give_up.cancel())
            },
            || {
                let locked =
                    host.measure("lock and read state", || backend.open(root.workspace(), intent.name(), locking));
                locked.map(|mut locked| {
                    if !matches!(intent, Intent::Edit(_)) {
                        locked.make_room();
                    }
                    (record::read(&locked), locked)
                })
            },
        )?;
        // What was recovered from a journal is told even if the call then fails.
        locked.iter_mut().for_each(|(_, locked)| host.notify(&locked.take_notices()));
        let (providers, (baseline, locked)) = (providers?, locked?);
        let wiring =
            providers.map(|providers| root.wire_with(root.config()?, locked.state(), providers)).transpose()?;
        let wired = wiring.map(|wiring| (root.clone(), wiring));
        let (root, locked) = (root.clone(), Some(locked));
        Ok(Self { root, intent, backend: name, locked, baseline, wired, saves_plans: false, _released: None })
    }

    /// The stored state. `None` means that nothing was ever stored.
    pub fn state(&self) -> Option<State> {
        self.stored().cloned().map(State::from)
    }

    /// Releases the lock.
    pub fn close(mut self) -> Result<()> {
        self.release()
    }

    /// As [`Self::close`], but leaves the memory to be freed later, or never. The session is then of no more use.
    #[doc(hidden)]
    pub fn release(&mut self) -> Result<()> {
        enter(|| {
            self.locked.iter_mut().for_each(|locked| self.root.host.notify(&locked.take_notices()));
            let (released, state) = self.locked.take().map_or((Ok(()), None), LockedState::close_keeping_state);
            self._released = state;
            if let Some((_, wiring)) = &self.wired {
                // A second interrupt cuts this short, which is no further error.
                let _ = self.root.host.block_on(wiring.providers.close_spares());
            }
            Ok(released?)
        })
    }

    pub(crate) fn stored(&self) -> Option<&model::State> {
        self.locked.as_ref()?.state()
    }

    fn locked(&mut self) -> Result<&mut LockedState, Diagnostic> {
        self.locked.as_mut().ok_or_else(closed)
    }

    /// Whether the state is the local file at this path.
    #[doc(hidden)]
    pub fn is_in(&self, path: &Path) -> bool {
        let location = self.locked.as_ref().map(|locked| self.root.locate(locked.location().as_ref()));
        location.is_some_and(|location| crate::files::is_same(&location, &self.root.locate(path)))
    }

    /// An engine for the configuration of `root`, which is the session's own or that of a saved plan.
    fn wiring(&mut self, root: &Root, cache: CacheUse) -> Result<Wiring> {
        let fits = |(known, wiring): &&(Root, Wiring)| {
            known.is(root) && (wiring.providers.cache == cache || cache == CacheUse::Read)
        };
        if let Some((_, wiring)) = self.wired.as_ref().filter(fits) {
            return Ok(wiring.clone());
        }
        let wiring = root.wire(root.config()?, self.stored(), cache)?;
        Ok(self.wired.insert((root.clone(), wiring)).1.clone())
    }
}

impl Drop for Session {
    /// A backend blocks as it releases its lock, which the caller's thread may not allow.
    fn drop(&mut self) {
        if self.locked.is_some() {
            let _ = self.release();
        }
    }
}

impl Intent {
    fn name(self) -> &'static str {
        match self {
            Self::Plan | Self::Inspect => "OperationTypePlan",
            Self::Apply => "OperationTypeApply",
            Self::Refresh => "OperationTypeRefresh",
            Self::Import => "import",
            Self::Edit(command) => command,
        }
    }

    /// What is to be stored never rests on a cached schema.
    fn cache_use(self) -> CacheUse {
        if self == Self::Plan { CacheUse::Read } else { CacheUse::Renew }
    }
}

fn closed() -> Diagnostic {
    Diagnostic::error(
        "The state is no longer open",
        "Its session has ended, or an earlier step failed to hand it back.",
    )
}

fn warning(summary: &'static str, detail: String, hint: impl Into<String>) -> Diagnostics {
    Diagnostic::warning(summary, detail).with_hint(hint.into()).into()
}
