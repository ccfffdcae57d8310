//! Reading and writing the files that users name on the command line.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use ferrosol_hcl::Diagnostic;

use crate::os;

pub fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    std::fs::read(path).map_err(|error| failure("Cannot read file", path, &error))
}

/// As [`read`], but stops at the size that a source file may have.
pub fn read_source(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    ferrosol_hcl::read_source(path).map_err(|error| failure("Cannot read file", path, &error))
}

/// Creates or empties a file that may hold secrets.
pub fn create_private(path: &Path) -> io::Result<File> {
    let file = os::private_file().write(true).create(true).truncate(true).open(path)?;
    // An older file keeps its permissions, and a device such as /dev/null must.
    if file.metadata()?.is_file() {
        os::make_private(&file);
    }
    Ok(file)
}

pub fn write_private(path: &Path, content: &[u8]) -> Result<(), Diagnostic> {
    create_private(path)
        .and_then(|mut file| file.write_all(content))
        .map_err(|error| failure("Cannot write file", path, &error))
}

/// Whether both paths lead to one file that exists.
pub fn is_same(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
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
    File::create_new(path)
        .and_then(|mut file| file.write_all(content.as_bytes()))
        .map_err(|error| failure("Cannot write file", path, &error))
}

pub fn failure(summary: &'static str, path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(summary, format!("{}: {error}.", path.display()))
}
