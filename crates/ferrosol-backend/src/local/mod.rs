//! The `local` backend: a file for each workspace, locked as the peers lock it.

pub(crate) mod overwrite;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::disk::{self, PrivateFile, Survives};
use crate::lock::{LockError, LockInfo};
use crate::settings::Settings;
use crate::store::{Failure, Service, Store};
use crate::{DEFAULT_WORKSPACE, os};

const STATE_FILE: &str = "terraform.tfstate";

/// `-state`, `-state-out` and `-backup`. Only the local backend heeds them.
#[derive(Clone, Debug, Default)]
pub struct StatePaths {
    pub state: Option<PathBuf>,
    pub state_out: Option<PathBuf>,
    /// `-` turns backups off.
    pub backup: Option<PathBuf>,
}

#[derive(Clone)]
pub(crate) struct Local {
    default_path: PathBuf,
    workspace_dir: PathBuf,
    pub paths: StatePaths,
    /// Whether each backup gets a name of its own, with the time in it.
    pub stamped_backups: bool,
}

impl Local {
    pub fn new(settings: &Settings) -> Self {
        Self {
            default_path: settings.text("path").unwrap_or(STATE_FILE).into(),
            workspace_dir: settings.text("workspace_dir").unwrap_or("terraform.tfstate.d").into(),
            paths: StatePaths::default(),
            stamped_backups: false,
        }
    }

    pub fn path_of(&self, workspace: &str) -> PathBuf {
        match workspace {
            DEFAULT_WORKSPACE => self.default_path.clone(),
            _ => self.workspace_dir.join(workspace).join(STATE_FILE),
        }
    }

    /// A local workspace exists as soon as its folder does.
    pub fn create_workspace(&self, workspace: &str) -> Result<(), Failure> {
        let folder = self.workspace_dir.join(workspace);
        fs::create_dir_all(&folder).map_err(|error| disk::failure("create", &folder, &error))
    }
}

impl Service for Local {
    fn workspaces(&self) -> Result<Vec<String>, Failure> {
        match fs::read_dir(&self.workspace_dir) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(disk::failure("list", &self.workspace_dir, &error)),
            Ok(entries) => Ok((entries.flatten())
                .filter(|entry| entry.path().is_dir())
                .filter_map(|entry| entry.file_name().into_string().ok())
                .collect()),
        }
    }

    fn store(&self, workspace: &str) -> Result<Box<dyn Store>, Failure> {
        let source = self.paths.state.clone().unwrap_or_else(|| self.path_of(workspace));
        let path = self.paths.state_out.clone().unwrap_or_else(|| source.clone());
        let backup = match &self.paths.backup {
            Some(backup) => Some(backup.clone()).filter(|backup| backup != Path::new("-")),
            None if self.stamped_backups => Some(disk::stamped(&path, "backup")),
            None => Some(disk::with_suffix(&path, "backup")),
        };
        Ok(Box::new(StateFile { source: Some(source).filter(|source| *source != path), path, backup, locked: None }))
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), Failure> {
        let folder = self.workspace_dir.join(workspace);
        fs::remove_dir_all(&folder).map_err(|error| disk::failure("remove", &folder, &error))
    }
}

struct StateFile {
    path: PathBuf,
    /// The file to read until the first write, if it is another.
    source: Option<PathBuf>,
    backup: Option<PathBuf>,
    locked: Option<PrivateFile>,
}

impl StateFile {
    fn info_path(&self) -> PathBuf {
        disk::hidden_beside(&self.path, "lock.info")
    }

    fn with_file<T>(&self, act: impl FnOnce(&PrivateFile) -> Result<T, Failure>) -> Result<T, Failure> {
        match &self.locked {
            Some(file) => act(file),
            None => act(&PrivateFile::open(&self.path)?),
        }
    }

    fn stored(&self) -> Result<Vec<u8>, Failure> {
        self.locked.as_ref().map_or_else(|| disk::read(&self.path), PrivateFile::read)
    }
}

impl Store for StateFile {
    fn location(&self) -> String {
        let path: PathBuf = self.path.components().filter(|part| *part != std::path::Component::CurDir).collect();
        path.display().to_string()
    }

    fn read(&mut self) -> Result<Vec<u8>, Failure> {
        match &self.source {
            Some(source) => overwrite::mended(source, disk::read(source)?),
            None => overwrite::mended(&self.path, self.stored()?),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.with_file(|file| overwrite::write(file, bytes))?;
        self.source = None;
        Ok(())
    }

    fn lock(&mut self, info: &LockInfo) -> Result<(), LockError> {
        let file = loop {
            let file = PrivateFile::open(&self.path)?;
            if !os::try_record_lock(&file.file).map_err(|error| disk::failure("lock", &self.path, &error))? {
                let record = disk::read(&self.info_path()).unwrap_or_default();
                return Err(LockError::held_by_process(LockInfo::parse(&record)));
            }
            // The last holder removes a file that it leaves empty.
            if os::is_at(&file.file, &self.path) {
                break file;
            }
        };
        self.locked = Some(file);
        // The record only informs, and a full disk must not keep the state from being read.
        let _ = disk::replace(&self.info_path(), info.to_json(&self.location()).as_bytes(), Survives::Kill);
        Ok(())
    }

    fn unlock(&mut self, _: &LockInfo) -> Result<(), Failure> {
        let Some(file) = self.locked.take() else { return Ok(()) };
        let _ = disk::remove(&self.info_path());
        if file.len() == Ok(0) && fs::symlink_metadata(&self.path).is_ok_and(|metadata| metadata.is_file()) {
            let _ = disk::remove(&self.path);
        }
        os::record_unlock(&file.file).map_err(|error| disk::failure("unlock", &self.path, &error))
    }

    fn force_unlock(&mut self, _: &str) -> Result<(), Failure> {
        Err("a local state's lock ends with the process that holds it, so no other can release it".into())
    }

    fn back_up(&mut self, instead: Option<&[u8]>, survives: Survives) -> Result<(), Failure> {
        let Some(backup) = &self.backup else { return Ok(()) };
        let stored = self.stored()?;
        if stored.is_empty() { Ok(()) } else { disk::replace(backup, instead.unwrap_or(&stored), survives) }
    }

    fn is_local(&self) -> bool {
        true
    }

    fn writes_elsewhere(&self) -> bool {
        self.source.is_some()
    }

    fn repair(&mut self) -> Result<Option<String>, Failure> {
        if self.needs_repair() { self.with_file(overwrite::repair) } else { Ok(None) }
    }

    fn needs_repair(&self) -> bool {
        overwrite::copy_path(&self.path).exists()
    }

    fn journal_path(&self) -> Option<PathBuf> {
        Some(disk::hidden_beside(&self.path, "journal"))
    }
}
