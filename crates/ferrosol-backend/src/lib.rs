//! Where state lives: local files, S3, PostgreSQL and HTTP servers, with locks, the journal and encryption.
//!
//! Internal to Ferrosol: this API may change in any release. Everything here blocks, so async code must not call it,
//! except for [`RecorderHandle`].

mod backend;
mod disk;
mod encryption;
mod http;
mod init;
mod journal;
mod local;
mod lock;
mod migrate;
mod os;
mod pg;
mod recorder;
mod s3;
mod session;
mod settings;
mod store;
#[cfg(test)]
mod tests;
mod web;
mod workspace;

use std::path::PathBuf;

use ferrosol_hcl::{Diagnostics, Expression};
use ferrosol_value::Value;

pub use self::backend::{Backend, check_remote_state, read_remote_state};
pub use self::encryption::Encryption;
pub use self::init::{InitOptions, initialise};
pub use self::local::StatePaths;
pub use self::lock::Locking;
pub use self::migrate::Dialogue;
pub use self::recorder::{Recorder, RecorderHandle};
pub use self::session::{Reading, Session};
pub use self::settings::BackendConfig;
pub use self::workspace::{
    DEFAULT_WORKSPACE, check_workspace_name, select_workspace, selected_workspace, workspace_override,
};

/// Evaluates an argument of a `backend` or `encryption` block, before anything is planned.
pub type Evaluate<'a> = &'a dyn Fn(&Expression) -> Result<Value, Diagnostics>;

/// What a working folder contributes to its backend.
#[derive(Clone, Default)]
pub struct Folder {
    /// `.terraform`, or `TF_DATA_DIR`.
    pub data_dir: PathBuf,
    pub encryption: Encryption,
}

/// An environment variable that is set and not empty.
fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
