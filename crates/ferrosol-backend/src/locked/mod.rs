//! One workspace's state while a command has it: locked, read, recovered, and written.

mod record;
mod recover;
mod rescue;
mod write;

use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_model::state::{State, StateError};
use ferrosol_os::UserPath;

pub(crate) use self::write::Purpose;
use crate::Folder;
use crate::encryption::Protection;
use crate::history::Scribe;
use crate::journal::{Journal, Mark};
use crate::lock::{Lease, Locking};
use crate::store::{Digest, Shelf, Store, Version};

/// The size of a state from which memory counts for more than the time that copying its objects takes.
const LARGE: usize = 32 << 20;

/// A state that is open for writing. Dropping it releases the lock, but only [`LockedState::close`] reports a failure.
pub struct LockedState {
    pub(crate) store: Arc<dyn Store>,
    /// None if the store has none, or this role may not look there.
    pub(crate) shelf: Option<Arc<dyn Shelf>>,
    pub(crate) folder: Folder,
    pub(crate) protection: Protection,
    pub(crate) lease: Option<Lease>,
    stored: Option<State>,
    version: Version,
    /// Writes that failed in a way that leaves open whether they were stored.
    doubtful: Vec<(Digest, State)>,
    /// Whether the state must be compared before the lock means anything again.
    lock_had_gap: bool,
    /// The stored state with the work of journals that could not be recovered for good, and those journals. The next
    /// write stores the one and removes the others.
    unstored: Option<(State, Vec<Box<dyn Journal>>)>,
    /// Whether the state was read with a fallback method, so that it must be written even if unchanged.
    needs_new_key: bool,
    backed_up: bool,
    scribe: Scribe,
    /// Whether a stored state that is not JSON is taken for none.
    pub(crate) replaces_damage: bool,
    notices: Diagnostics,
}

/// A state as it was read without the lock.
#[derive(Debug, Default)]
pub struct Reading {
    pub state: Option<State>,
    /// Warnings about what was recovered, or still has to be.
    pub notices: Diagnostics,
}

impl LockedState {
    pub(crate) fn new(store: Arc<dyn Store>, protection: Protection, folder: Folder) -> Self {
        Self {
            shelf: store.clone().shelf(),
            scribe: Scribe::new(&store, &protection, &folder, recover::RECOVERY),
            replaces_damage: false,
            store,
            folder,
            protection,
            lease: None,
            stored: None,
            version: Version::default(),
            doubtful: Vec::new(),
            lock_had_gap: false,
            unstored: None,
            needs_new_key: false,
            backed_up: false,
            notices: Diagnostics::new(),
        }
    }

    pub(crate) fn open(mut self, operation: &str, locking: &Locking) -> Result<Self, Diagnostic> {
        Scribe::limit(&self.folder)?;
        self.store.admit(operation).map_err(|error| {
            Diagnostic::error("The state cannot be used", format!("The state at {}: {error}.", self.location()))
        })?;
        if locking.enabled && self.store.is_lockable() {
            let (lease, broken) = Lease::acquire(&self.store, operation, locking, &self.folder.cancellation)?;
            self.lease = Some(lease);
            self.notices.extend(broken);
            self.recover()?;
        } else {
            self.load_without_lock(true)?;
        }
        // What was recovered is a version of its own.
        self.scribe = Scribe::new(&self.store, &self.protection, &self.folder, operation);
        Ok(self)
    }

    /// Reads without the lock, unless a crash left something to recover.
    pub(crate) fn read(mut self) -> Result<Reading, Diagnostic> {
        self.load_without_lock(false)?;
        let state = self.unstored.take().map(|(state, _)| state).or(self.stored.take());
        Ok(Reading { state, notices: self.take_notices() })
    }

    /// Reads only what is stored.
    pub(crate) fn peek(mut self) -> Result<Option<State>, Diagnostic> {
        self.load().map(|()| self.stored.take())
    }

    /// The state, if there is one.
    pub fn state(&self) -> Option<&State> {
        self.unstored.as_ref().map(|(state, _)| state).or(self.stored.as_ref())
    }

    /// Halves the memory of a large state. Call it before the state is cloned, if its objects are to be decoded.
    pub fn make_room(&mut self) {
        if self.version.digest.length >= LARGE && self.unstored.is_none() {
            self.stored.iter_mut().for_each(State::drop_indentation);
        }
    }

    /// Where the state is stored, for messages.
    pub fn location(&self) -> String {
        self.store.location()
    }

    /// Gives the command another name in the history than its lock has. Call it before any write.
    pub fn name_command(&mut self, command: &str) {
        self.scribe.name_command(command);
    }

    /// Warnings about what was recovered on opening, and about the history since.
    pub fn take_notices(&mut self) -> Diagnostics {
        std::mem::take(&mut self.notices)
    }

    pub fn close(mut self) -> Result<(), Diagnostic> {
        self.release()
    }

    /// Closes it, and leaves the state to the caller, since freeing that takes time.
    pub fn close_keeping_state(mut self) -> (Result<(), Diagnostic>, Option<State>) {
        (self.release(), self.stored.take())
    }

    /// Names the stored state in a journal.
    pub(crate) fn mark(&self) -> Mark {
        let lineage = self.stored.as_ref().map(|state| state.lineage.clone()).unwrap_or_default();
        Mark { lineage, serial: self.stored.as_ref().map(|state| state.serial), checksum: None }
    }

    /// Where the journal is if it is on this machine.
    pub(crate) fn journal_path(&self) -> UserPath {
        if let Some(local) = self.store.local() {
            return crate::disk::hidden_beside(local.path(), "journal");
        }
        let digest = ring::digest::digest(&ring::digest::SHA256, self.location().as_bytes());
        self.folder.in_data_dir("journals").join(format!("{}.journal", hex::encode(&digest.as_ref()[..8])))
    }

    fn load(&mut self) -> Result<(), Diagnostic> {
        let (bytes, version) = self.store.read().map_err(|error| self.unreadable(&error))?;
        (self.stored, self.needs_new_key) = self.decode(bytes)?;
        (self.version, self.unstored) = (version, None);
        Ok(())
    }

    /// Also tells whether it took a fallback method.
    fn decode(&self, bytes: Vec<u8>) -> Result<(Option<State>, bool), Diagnostic> {
        let (plain, needs_new_key) = self.protection.open(bytes).map_err(|error| {
            self.unreadable(&error).with_hint("Check the \"encryption\" block, TF_ENCRYPTION and the passphrase.")
        })?;
        let state = match State::from_bytes(plain) {
            Err(StateError::NotText | StateError::Syntax(_)) if self.replaces_damage => Ok(None),
            state => state,
        };
        let state = state.map_err(|error| {
            self.unreadable(&error).with_hint(match error {
                StateError::Encrypted => {
                    "Add the \"encryption\" block, or set the TF_ENCRYPTION, that it was written with."
                }
                StateError::OlderFormat(_) | StateError::NewerFormat { .. } => "It has been left as it is.",
                _ => "It has been left as it is. Mend it, or restore a backup or a version from \"ferrosol state history\".",
            })
        })?;
        Ok((state, needs_new_key))
    }

    fn release(&mut self) -> Result<(), Diagnostic> {
        let Some(lease) = self.lease.take() else { return Ok(()) };
        let hint = format!("If it is, release the lock with \"ferrosol force-unlock {}\".", lease.id());
        lease.release().map_err(|error| {
            let summary = "Error releasing the state lock";
            match error {
                crate::error::StoreError::LockLost(cause) => Diagnostic::error(
                    summary,
                    format!("This run no longer held the lock on the state at {}: {cause}.", self.location()),
                ),
                error => {
                    let detail = format!("The state at {} may still be locked: {error}.", self.location());
                    Diagnostic::error(summary, detail).with_hint(hint)
                }
            }
        })
    }

    fn unreadable(&self, cause: &dyn std::fmt::Display) -> Diagnostic {
        let detail = format!("The state at {} cannot be read: {cause}.", self.location());
        Diagnostic::error("Failed to load state", detail)
    }
}

impl Drop for LockedState {
    fn drop(&mut self) {
        let _ = self.release();
    }
}
