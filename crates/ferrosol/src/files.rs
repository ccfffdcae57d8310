//! Reading and writing the files that users name on the command line.

use std::io::{self, Write};
use std::path::Path;

use ferrosol_hcl::Diagnostic;

use crate::os;

pub fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    std::fs::read(path).map_err(|error| failure("Cannot read file", path, &error))
}

/// Writes a file that may hold secrets.
pub fn write_private(path: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    let write = || {
        let mut file = os::private_file().write(true).create(true).truncate(true).open(path)?;
        // An older file keeps its permissions, and a device such as /dev/null must.
        if file.metadata()?.is_file() {
            os::make_private(&file);
        }
        file.write_all(content)
    };
    write().map_err(|error| failure("Cannot write file", path, &error))
}

/// Fails if something is at `path`, so that the user need not wait for a plan to hear it.
pub fn check_absent(path: &Path) -> Result<(), Diagnostic> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    Err(Diagnostic::error("File already exists", format!("{} exists, and is never overwritten.", path.display()))
        .with_hint("Name a new file, or remove this one."))
}

pub fn write_new(path: &Path, content: &str) -> Result<(), Diagnostic> {
    std::fs::File::create_new(path)
        .and_then(|mut file| file.write_all(content.as_bytes()))
        .map_err(|error| failure("Cannot write file", path, &error))
}

pub fn failure(summary: &'static str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(summary, format!("{}: {error}.", path.display()))
}
