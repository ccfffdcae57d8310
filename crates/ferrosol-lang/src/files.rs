//! Where configuration files come from: the disk, memory, or the copy in a saved plan.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Located, ModuleRequest, ModuleResolver, Unresolved};

/// Read access to configuration. Paths are relative to the working folder, or absolute.
pub trait Files: Sync {
    /// The names of the files (not folders) directly in `dir`, in any order.
    fn list(&self, dir: &Path) -> io::Result<Vec<String>>;

    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
}

/// The file system, with relative paths taken from `base`.
#[derive(Debug, Clone)]
pub struct Disk {
    pub base: PathBuf,
}

impl Disk {
    pub fn new(base: impl Into<PathBuf>) -> Self {
        Self { base: base.into() }
    }
}

impl Files for Disk {
    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(self.base.join(dir))? {
            let entry = entry?;
            let kind = entry.file_type()?;
            if !(kind.is_dir() || kind.is_symlink() && entry.path().is_dir()) {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        Ok(names)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        ferrosol_hcl::read_source(&self.base.join(path))
    }
}

/// A configuration held in memory: written by a test, or taken by [`crate::Config::snapshot`] for a saved plan.
///
/// It serves as both the [`Files`] and the [`ModuleResolver`] of a load.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The text of each file by name, for each folder by its cleaned path (`.` for the working folder).
    pub folders: BTreeMap<String, BTreeMap<String, String>>,
    /// The folder of each module call, by its names joined with dots. Other calls must have local sources.
    pub modules: BTreeMap<String, String>,
}

impl Snapshot {
    /// A snapshot of `(path, text)` pairs.
    pub fn of<P: AsRef<Path>, T: Into<String>>(files: impl IntoIterator<Item = (P, T)>) -> Self {
        let mut snapshot = Self::default();
        for (path, text) in files {
            snapshot.insert(path.as_ref(), text.into());
        }
        snapshot
    }

    pub fn insert(&mut self, path: &Path, text: String) {
        let (dir, name) = split(path);
        self.folders.entry(dir).or_default().insert(name, text);
    }
}

impl Files for Snapshot {
    fn list(&self, dir: &Path) -> io::Result<Vec<String>> {
        let key = display(&clean(dir));
        match self.folders.get(&key) {
            Some(folder) => Ok(folder.keys().cloned().collect()),
            None if key == "." => Ok(Vec::new()),
            None => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (dir, name) = split(path);
        let text = self.folders.get(&dir).and_then(|folder| folder.get(&name));
        text.map(|text| text.clone().into_bytes()).ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl ModuleResolver for Snapshot {
    fn resolve(&self, request: &ModuleRequest<'_>) -> Result<Located, Unresolved> {
        let dir = self.modules.get(&request.key()).map(PathBuf::from).or_else(|| request.local_dir());
        dir.map(|dir| Located { dir, version: None }).ok_or(Unresolved::NotInstalled)
    }
}

fn split(path: &Path) -> (String, String) {
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    (display(&clean(path.parent().unwrap_or(Path::new(".")))), name)
}

/// The shortest spelling of a path, found without looking at the disk. The empty path becomes `.`.
pub fn clean(path: &Path) -> PathBuf {
    path_clean::clean(path)
}

/// A path as the language shows it, with forward slashes.
pub(crate) fn display(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
