//! Every change to a file that holds state goes through here, so that tests can make each one fail.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use ferrosol_os::{self as os, UserPath};

use crate::error::StoreError;
#[cfg(test)]
use crate::tests::faults;

/// How much of a large file is in memory at a time: a whole number of sectors.
const PIECE: u64 = if cfg!(test) { 1 << 10 } else { 128 << 10 };

/// An open file that, if it is new, only its owner can read.
#[derive(Debug)]
pub struct PrivateFile {
    pub file: File,
    pub path: UserPath,
}

impl PrivateFile {
    /// Opens the file as it is, creating it and its folders if needed.
    pub fn open(path: &UserPath) -> Result<Self, StoreError> {
        let open = || {
            fs::create_dir_all(folder_of(path))?;
            private().create(true).open(path)
        };
        Ok(Self { file: change("open", path, open)?, path: path.clone() })
    }

    /// Never opens what someone else has put at `path`, as they could in a shared folder.
    fn create_new(path: &UserPath) -> Result<Self, StoreError> {
        let create = || fs::create_dir_all(folder_of(path)).and_then(|()| private().create_new(true).open(path));
        Ok(Self { file: change("create", path, create)?, path: path.clone() })
    }

    pub fn len(&self) -> Result<u64, StoreError> {
        self.file.metadata().map(|metadata| metadata.len()).map_err(|error| StoreError::file("read", &self.path, error))
    }

    pub fn is_empty(&self) -> bool {
        self.len().is_ok_and(|len| len == 0)
    }

    pub fn read(&self) -> Result<Vec<u8>, StoreError> {
        os::read_large(self.reader()?).map_err(|error| StoreError::file("read", &self.path, error))
    }

    /// Reads it from the start.
    pub fn reader(&self) -> Result<&File, StoreError> {
        (&self.file).rewind().map(|()| &self.file).map_err(|error| StoreError::file("read", &self.path, error))
    }

    /// Hands its content to `take` in whole sectors, but for the last piece.
    pub fn read_pieces(&self, mut take: impl FnMut(&[u8])) -> Result<(), StoreError> {
        let failed = |error| StoreError::file("read", &self.path, error);
        each_piece(self.reader()?, failed, |piece| {
            take(piece);
            Ok(())
        })
    }

    pub fn write_from(&self, source: impl Read, mut offset: u64) -> Result<(), StoreError> {
        let failed = |error| StoreError::file("write", &self.path, error);
        each_piece(source, failed, |piece| self.write_at(piece, offset).map(|()| offset += piece.len() as u64))
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<(), StoreError> {
        #[cfg(test)]
        faults::tear(self, bytes, offset);
        change("write", &self.path, || os::write_at(&self.file, bytes, offset))
    }

    pub fn truncate(&self, len: u64) -> Result<(), StoreError> {
        change("write", &self.path, || self.file.set_len(len))
    }

    pub fn sync(&self) -> Result<(), StoreError> {
        change("sync", &self.path, || self.file.sync_data())?;
        #[cfg(test)]
        faults::synced(self);
        Ok(())
    }

    /// Makes the file's name durable.
    pub fn sync_name(&self) -> Result<(), StoreError> {
        change("sync the folder of", &self.path, || os::sync_folder(folder_of(&self.path)))
    }
}

/// Options that read and write, and create a file that only its owner can read.
pub fn private() -> OpenOptions {
    let mut options = os::private_file();
    options.read(true).write(true);
    options
}

fn each_piece(
    mut source: impl Read,
    failed: impl Fn(io::Error) -> StoreError,
    mut take: impl FnMut(&[u8]) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let mut piece = Vec::with_capacity(PIECE as usize);
    while source.by_ref().take(PIECE).read_to_end(&mut piece).map_err(&failed)? > 0 {
        take(&piece)?;
        piece.clear();
    }
    Ok(())
}

/// A missing file reads as empty.
pub fn read(path: &UserPath) -> Result<Vec<u8>, StoreError> {
    match File::open(path).and_then(|file| os::read_large(&file)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        result => result.map_err(|error| StoreError::file("read", path, error)),
    }
}

/// What a write must survive.
#[derive(Clone, Copy, PartialEq)]
pub enum Survives {
    Kill,
    PowerCut,
}

/// Gives the file new content, all or nothing.
pub fn replace(path: &UserPath, bytes: &[u8], survives: Survives) -> Result<(), StoreError> {
    replace_from(path, bytes, survives)
}

pub fn replace_from(path: &UserPath, mut source: impl Read, survives: Survives) -> Result<(), StoreError> {
    // A device or a link, such as `-backup=/dev/null`, must stay what it is.
    if fs::symlink_metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return change("write", path, || {
            // The link may lead to the source.
            let mut bytes = Vec::new();
            source.read_to_end(&mut bytes)?;
            os::private_file().write(true).create(true).truncate(true).open(path)?.write_all(&bytes)
        });
    }
    // Two threads, or two containers, can have one process id.
    let draft = PrivateFile::create_new(&hidden_beside(path, &format!("{:08x}.tmp", fastrand::u32(..))))?;
    let is_durable = survives == Survives::PowerCut;
    let result = (draft.write_from(source, 0))
        .and_then(|()| if is_durable { draft.sync() } else { Ok(()) })
        .and_then(|()| rename(&draft.path, path))
        .and_then(|()| if is_durable { draft.sync_name() } else { Ok(()) });
    if result.is_err() {
        let _ = remove(&draft.path);
    }
    result
}

pub fn rename(from: &UserPath, to: &UserPath) -> Result<(), StoreError> {
    change("write", to, || fs::rename(from, to))
}

/// A missing file is already removed.
pub fn remove(path: &UserPath) -> Result<(), StoreError> {
    change("remove", path, || match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    })
}

/// `dir/.name.suffix` for `dir/name`.
pub fn hidden_beside(path: &UserPath, suffix: &str) -> UserPath {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.map(|path| path.with_file_name(format!(".{}.{suffix}", name.strip_prefix('.').unwrap_or(&name))))
}

/// `dir/name.suffix` for `dir/name`.
pub fn with_suffix(path: &UserPath, suffix: &str) -> UserPath {
    path.map(|path| path.with_added_extension(suffix))
}

/// `dir/name.SECONDS.suffix` for `dir/name`, which no file has yet.
pub fn stamped(path: &UserPath, suffix: &str) -> UserPath {
    let mut seconds = jiff::Timestamp::now().as_second();
    loop {
        let candidate = with_suffix(path, &format!("{seconds}.{suffix}"));
        if !is_taken(&candidate) {
            return candidate;
        }
        seconds += 1;
    }
}

/// Whether anything is at `path`, even a link that leads nowhere.
pub fn is_taken(path: &UserPath) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn change<T>(verb: &'static str, path: &UserPath, act: impl FnOnce() -> io::Result<T>) -> Result<T, StoreError> {
    #[cfg(test)]
    faults::step(path).map_err(|error| StoreError::file(verb, path, error))?;
    act().map_err(|error| StoreError::file(verb, path, error))
}
