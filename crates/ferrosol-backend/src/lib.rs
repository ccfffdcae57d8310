//! Where state lives: local files and the services in `backends/`, with locks, the journal and encryption.
//!
//! A [`Backend`] opens a workspace's [`LockedState`], and a [`Recorder`] keeps what an apply does to it. Both hold the
//! rules, once. Each kind of backend gives only a `Store`: bytes with a version, a lock, and perhaps a shelf beside
//! them. To add one, give it a folder in `backends/` and a line in the registry there.
//!
//! Internal to Ferrosol: this API may change in any release. Everything here blocks, so async code must not call it,
//! except for [`RecorderHandle`].

#![cfg_attr(not(feature = "default"), allow(dead_code, unused_imports, unused_macros))]

#[cfg(any(feature = "aws-kms", feature = "s3"))]
mod aws;
#[cfg(any(feature = "azure-vault", feature = "azurerm"))]
mod azure;
mod backend;
mod backends;
mod content;
mod disk;
mod encryption;
mod error;
mod folder;
mod history;
mod init;
mod journal;
mod lock;
mod locked;
mod migrate;
mod recorder;
mod remote;
mod settings;
mod store;
#[cfg(test)]
mod tests;

use ferrosol_hcl::{Diagnostics, Expression};
use ferrosol_value::Value;

pub use self::backend::{Backend, check_backend_type, check_remote_state, read_remote_state};
pub use self::encryption::Encryption;
pub use self::error::{RevisionError, StoreError};
pub use self::folder::{DEFAULT_WORKSPACE, Folder, check_workspace_name};
pub use self::history::{History, Revision, Run};
pub use self::init::{InitOptions, initialise};
pub use self::lock::Locking;
pub use self::locked::{LockedState, Reading};
pub use self::migrate::Dialogue;
pub use self::recorder::{Recorder, RecorderHandle};
pub use self::settings::{BackendConfig, Place};
pub use self::store::StatePaths;

/// Evaluates an argument of a `backend` or `encryption` block, before anything is planned.
pub type Evaluate<'a> = &'a dyn Fn(&Expression) -> Result<Value, Diagnostics>;
