//! All that depends on the operating system, and what Ferrosol's libraries are given in place of the process's own
//! environment and current folder.
//!
//! `unix` and `windows` offer the same items, and the documentation of each item is in `unix`.
//!
//! This crate is internal to Ferrosol: its API may change in any release.

mod environment;
mod huge_pages;
mod pause;
mod stamp;
mod tied_child;
#[cfg(unix)]
mod unix;
#[cfg(not(target_os = "linux"))]
mod unknown_processes;
mod user_path;
#[cfg(windows)]
mod windows;

pub use environment::Environment;
pub use huge_pages::{allow_huge_pages, read_large};
pub use pause::pause;
pub use stamp::Stamp;
pub use system::{files::*, lock::*, places::*, process::*, socket::*, terminal::*};
pub use tied_child::TiedChild;
#[cfg(unix)]
use unix as system;
pub use user_path::UserPath;
#[cfg(windows)]
use windows as system;

/// The system and processor, named as in the names of providers' packages.
pub fn platform() -> (&'static str, &'static str) {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "x86" => "386",
        "aarch64" => "arm64",
        other => other,
    };
    (system, processor)
}
