//! The remote system: one JSON file for each object. A real provider has an API client here.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use ferrosol_sdk::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Remote {
    folder: PathBuf,
}

impl Remote {
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    pub fn get<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<Option<T>> {
        let file = self.file(kind, name)?;
        match fs::read(&file) {
            Ok(json) => serde_json::from_slice(&json).map_err(|error| failure(&file, &error.into())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(failure(&file, &error)),
        }
    }

    pub fn put(&self, kind: &str, name: &str, object: &impl Serialize) -> Result {
        let (file, json) = (self.file(kind, name)?, serde_json::to_vec_pretty(object)?);
        fs::create_dir_all(&self.folder).and_then(|()| fs::write(&file, json)).map_err(|error| failure(&file, &error))
    }

    pub fn delete(&self, kind: &str, name: &str) -> Result {
        let file = self.file(kind, name)?;
        match fs::remove_file(&file) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(failure(&file, &error)),
            _ => Ok(()),
        }
    }

    fn file(&self, kind: &str, name: &str) -> Result<PathBuf> {
        valid_name(name).map_err(|problem| Error::new("Invalid name").detail(problem))?;
        Ok(self.folder.join(format!("{kind}-{name}.json")))
    }
}

pub fn valid_name(name: &(impl AsRef<str> + ?Sized)) -> Result<(), String> {
    match name.as_ref() {
        name if name.is_empty() || name.contains(['/', '\\']) => {
            Err("A name must not be empty or hold a slash.".into())
        }
        _ => Ok(()),
    }
}

fn failure(file: &Path, error: &io::Error) -> Error {
    Error::new("The remote system failed").detail(format!("{}: {error}.", file.display()))
}
