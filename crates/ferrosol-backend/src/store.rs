//! What every kind of backend provides: workspaces, and for each one some bytes and a lock.

use std::path::PathBuf;

use crate::disk::Survives;
use crate::lock::{LockError, LockInfo};

/// What went wrong, as a clause for a diagnostic. It holds no credential and none of the state.
pub(crate) type Failure = String;

/// A configured backend. Making one contacts nothing.
pub(crate) trait Service: Send + Sync {
    /// The names besides `default`, in any order.
    fn workspaces(&self) -> Result<Vec<String>, Failure>;

    fn has_workspaces(&self) -> bool {
        true
    }

    fn store(&self, workspace: &str) -> Result<Box<dyn Store>, Failure>;

    fn delete_workspace(&self, workspace: &str) -> Result<(), Failure>;
}

/// The place of one workspace's state.
pub(crate) trait Store: Send {
    /// Tells this place from every other, for messages too.
    fn location(&self) -> String;

    /// The stored bytes, which are empty if there is no state.
    fn read(&mut self) -> Result<Vec<u8>, Failure>;

    /// Replaces the stored bytes, all or nothing.
    fn write(&mut self, bytes: &[u8]) -> Result<(), Failure>;

    /// Tries once. A store that is not configured for locking succeeds.
    fn lock(&mut self, info: &LockInfo) -> Result<(), LockError>;

    fn unlock(&mut self, info: &LockInfo) -> Result<(), Failure>;

    /// Removes another process's lock.
    fn force_unlock(&mut self, id: &str) -> Result<(), Failure>;

    /// Keeps the state that is about to be replaced, or `instead` in its place. Services keep their own history.
    fn back_up(&mut self, _instead: Option<&[u8]>, _: Survives) -> Result<(), Failure> {
        Ok(())
    }

    fn is_local(&self) -> bool {
        false
    }

    /// Whether writing would leave the place that was read as it is.
    fn writes_elsewhere(&self) -> bool {
        false
    }

    /// Finishes a write that a crash cut short, and says what it did. Call it before reading, under the lock.
    fn repair(&mut self) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    fn needs_repair(&self) -> bool {
        false
    }

    /// Where the journal belongs, if not in the data folder.
    fn journal_path(&self) -> Option<PathBuf> {
        None
    }
}

/// An error with its causes, which libraries often keep out of the first message.
pub(crate) fn explain(error: &dyn std::error::Error) -> Failure {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
