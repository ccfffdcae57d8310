//! The journal: what an apply has done since the state was last stored.
//!
//! It is text. The first line names the format; each other is a CRC-32, a letter for the kind of record, and the
//! record. Every update sets whole objects, so replaying all of them, in order, onto the state that the apply began
//! with or onto any snapshot that it wrote, gives the same result.

mod recovery;

use std::fs::TryLockError;
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrosol_model::state::StateUpdate;
use serde::{Deserialize, Serialize};

pub use self::recovery::{Abandoned, Verdict};
use crate::disk::{self, PrivateFile};
use crate::encryption::{Meta, Sealer};
use crate::os;
use crate::store::Failure;

const FORMAT_PREFIX: &str = "ferrosol journal ";
const FORMAT: &str = "1";

/// The [`Meta`] from which the key of the sealed updates is derived.
const KEYS: u8 = b'K';
const MARK: u8 = b'M';
const UPDATE: u8 = b'U';
/// An update, encrypted and in base64.
const SEALED_UPDATE: u8 = b'S';

/// A stored state that the journal's updates apply to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub lineage: String,
    /// None if no state is stored yet.
    pub serial: Option<u64>,
    /// Set for a snapshot that is about to be written. Another engine could take its serial, but not its checksum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<u32>,
}

/// A journal being written. Its file stays locked meanwhile, which tells it from an abandoned one.
pub struct Journal {
    file: Arc<PrivateFile>,
    len: u64,
    name_is_durable: bool,
}

impl Journal {
    pub fn create(path: &Path, mark: &Mark, keys: Option<&Meta>) -> Result<Self, Failure> {
        let file = claim(PrivateFile::open(path)?)?.filter(|file| file.len() == Ok(0));
        let file = file.ok_or_else(|| format!("another run is using the journal {}", path.display()))?;
        let mut journal = Self { file: Arc::new(file), len: 0, name_is_durable: false };
        let keys = keys.map(|keys| json_line(KEYS, keys)).unwrap_or_default();
        let start = [format!("{FORMAT_PREFIX}{FORMAT}\n").into_bytes(), keys, mark.line()].concat();
        match journal.append(&start) {
            Ok(()) => Ok(journal),
            Err(failure) => journal.remove().and(Err(failure)),
        }
    }

    pub fn append(&mut self, line: &[u8]) -> Result<(), Failure> {
        self.file.write_at(line, self.len)?;
        self.len += line.len() as u64;
        Ok(())
    }

    /// Gives the work of making all so far durable, to be done while others append.
    pub fn syncer(&mut self) -> impl FnOnce() -> Result<(), Failure> + use<> {
        let (file, name_is_durable) = (self.file.clone(), std::mem::replace(&mut self.name_is_durable, true));
        move || file.sync().and_then(|()| if name_is_durable { Ok(()) } else { file.sync_name() })
    }

    pub fn remove(self) -> Result<(), Failure> {
        disk::remove(&self.file.path)
    }
}

/// Gives the file back if no other run has it.
fn claim(file: PrivateFile) -> Result<Option<PrivateFile>, Failure> {
    match file.file.try_lock() {
        Err(TryLockError::WouldBlock) => Ok(None),
        // Where files cannot be locked, the state's own lock has to do.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(os::is_at(&file.file, &file.path).then_some(file)),
    }
}

impl Mark {
    pub fn line(&self) -> Vec<u8> {
        json_line(MARK, self)
    }
}

pub fn update_line(update: &StateUpdate, sealer: Option<&Sealer>) -> Result<Vec<u8>, Failure> {
    let json = update.to_json().map_err(|error| error.to_string())?;
    Ok(match sealer {
        Some(sealer) => line(SEALED_UPDATE, BASE64_STANDARD.encode(sealer.seal(&json)?).as_bytes()),
        None => line(UPDATE, &json),
    })
}

fn json_line(kind: u8, record: &impl Serialize) -> Vec<u8> {
    line(kind, &serde_json::to_vec(record).unwrap_or_default())
}

fn line(kind: u8, record: &[u8]) -> Vec<u8> {
    [format!("{:08x} ", checksum(kind, record)).as_bytes(), &[kind, b' '], record, b"\n"].concat()
}

/// The kind and record of a line, without its end, whose checksum is right.
fn parse_line(line: &[u8]) -> Option<(u8, &[u8])> {
    let (digits, [b' ', kind, b' ', record @ ..]) = line.split_at_checked(8)? else { return None };
    (digits == format!("{:08x}", checksum(*kind, record)).as_bytes()).then_some((*kind, record))
}

fn checksum(kind: u8, record: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&[kind]);
    hasher.update(record);
    hasher.finalize()
}
