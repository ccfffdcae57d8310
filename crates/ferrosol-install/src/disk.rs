//! Changing files and folders so that nothing is ever seen half made.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ferrosol_hcl::Diagnostic;
use ferrosol_lang::clean;
use ferrosol_os::{self as os, UserPath};
use tempfile::TempDir;

use crate::Result;

const STAGING_PREFIX: &str = ".ferrosol-staging-";
const GIT_RECORDS: &str = ".git";
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// Turns an I/O error into a diagnostic that names the action and the path.
pub fn cannot<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Diagnostic + 'a {
    move |error| Diagnostic::error("Cannot use the disk", format!("Failed to {action} {}: {error}.", path.display()))
}

/// A path for messages: from the working folder, if it lies there.
pub fn shown<'a>(folder: &Path, path: &'a Path) -> std::path::Display<'a> {
    path.strip_prefix(folder).ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path).display()
}

/// A text file's bytes; `None` if it does not exist.
pub fn read_optional(path: impl Into<UserPath>) -> Result<Option<Vec<u8>>> {
    let path: UserPath = path.into();
    match ferrosol_hcl::read_source(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(cannot("read", path.given())),
    }
}

/// Replaces a file in one step. A link is followed, as teams share one lock file that way.
pub fn write(path: impl Into<UserPath>, bytes: &[u8]) -> Result<()> {
    let path: UserPath = path.into();
    let attempt = || -> io::Result<()> {
        let path = path.canonicalize().unwrap_or_else(|_| path.to_path_buf());
        let parent = path.parent().unwrap_or(&path);
        fs::create_dir_all(parent)?;
        let mut file = os::draft_of(&path, parent)?;
        file.write_all(bytes)?;
        Ok(file.persist(&path).map(drop)?)
    };
    attempt().map_err(cannot("write", path.given()))
}

/// The names in a folder, sorted; none if it cannot be read.
pub fn names(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// A scratch folder in which a package is put together and checked. It is removed when dropped.
pub struct Staging(TempDir);

impl Staging {
    /// `parent` must be on the same file system as the package's final place.
    pub fn new(parent: &Path) -> Result<Self> {
        remove_abandoned(parent);
        let made = fs::create_dir_all(parent).and_then(|()| TempDir::with_prefix_in(STAGING_PREFIX, parent));
        made.map(Self).map_err(cannot("create a folder in", parent))
    }

    /// Where the package is to be put together. Nothing is there at first.
    pub fn package(&self) -> PathBuf {
        self.scratch("package")
    }

    pub fn scratch(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Moves the package to `target`, in place of whatever is there.
    pub fn commit(self, target: &Path) -> Result<()> {
        let (previous, failed) = (self.scratch("previous"), cannot("install into", target));
        fs::create_dir_all(target.parent().unwrap_or(target)).map_err(&failed)?;
        if target.symlink_metadata().is_ok() {
            fs::rename(target, &previous).map_err(&failed)?;
        }
        fs::rename(self.package(), target).map_err(|error| {
            let _ = fs::rename(&previous, target);
            failed(error)
        })
    }
}

/// Removes the scratch folders of runs that were killed.
fn remove_abandoned(parent: &Path) {
    for dir in names(parent).iter().filter(|name| name.starts_with(STAGING_PREFIX)).map(|name| parent.join(name)) {
        let age = dir.symlink_metadata().and_then(|dir| dir.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = fs::remove_dir_all(dir);
        }
    }
}

/// Makes `link` a link to the folder `dir`, whose path is absolute.
pub fn link(dir: &Path, link: &Path) -> Result<()> {
    os::alias(dir, link).map_err(cannot("link to", dir))
}

/// As [`link`], but copies the folder where no link can be made, as on FAT and many network shares.
pub fn link_or_copy(dir: &Path, link: &Path) -> Result<()> {
    // Wine says that it made the link, and makes none.
    if os::alias(dir, link).is_ok() && link.exists() { Ok(()) } else { copy_tree(dir, link) }
}

/// Where `path`, taken from `base`, leads once its links are followed. It stays relative unless a link is absolute.
pub fn without_links(base: &Path, path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 255;
    let mut resolved = PathBuf::new();
    let (mut rest, mut links) = (path.to_owned(), 0);
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else { return clean(&resolved) };
        let next = clean(&resolved.join(part));
        rest = match fs::read_link(base.join(&next)) {
            // A loop of links names no folder, which the caller will find.
            Ok(_) if links == MOST_LINKS => return path.to_owned(),
            Ok(target) => {
                links += 1;
                target.join(parts)
            }
            Err(_) => {
                resolved = next;
                parts.as_path().to_owned()
            }
        };
    }
}

/// Copies a folder's content, but for Git's own records, into a folder that may exist. Links stay links.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    let mut pending = vec![(from.to_owned(), to.to_owned())];
    let mut copy_all = || -> io::Result<()> {
        fs::create_dir_all(to)?;
        let destination = to.canonicalize()?;
        while let Some((from, to)) = pending.pop() {
            fs::create_dir_all(&to)?;
            for entry in fs::read_dir(from)? {
                let entry = entry?;
                let (kind, source, copy) = (entry.file_type()?, entry.path(), to.join(entry.file_name()));
                if entry.file_name() == GIT_RECORDS {
                    continue;
                } else if kind.is_symlink() {
                    os::symlink(fs::read_link(source)?, copy)?;
                } else if kind.is_file() {
                    fs::copy(source, copy)?;
                } else if kind.is_dir() && source.canonicalize()? != destination {
                    pending.push((source, copy));
                }
            }
        }
        Ok(())
    };
    copy_all().map_err(cannot("copy", from))
}

/// As [`copy_tree`], but copies nothing if that would replace or mix with anything in `to`.
pub fn copy_beside(from: &Path, to: &Path) -> Result<()> {
    let is_taken = |name: &String| name != GIT_RECORDS && to.join(name).symlink_metadata().is_ok();
    let Some(name) = names(from).into_iter().find(is_taken) else { return copy_tree(from, to) };
    Err(Diagnostic::error("The folder is not empty", format!("The module would replace {name}, so it was not copied."))
        .with_hint("Run the command in a new folder."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_cannot_be_linked_to_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        let [package, place] = ["package", "place"].map(|name| folder.path().join(name));
        write(&package.join("provider"), b"program").unwrap();
        // No system makes a link where a folder is.
        fs::create_dir(&place).unwrap();
        link_or_copy(&package, &place).unwrap();
        assert_eq!(fs::read(place.join("provider")).unwrap(), b"program");
    }
}
