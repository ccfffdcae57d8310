//! The file that `plan -out` writes.
//!
//! It is a line of text that names the format, the format's version and the body's CRC-32 (both big-endian `u32`),
//! and then the body: MessagePack with named fields, a pair of a [`SavedPlan`] and of those parts of the plan that are
//! stored by how they differ from its prior state. A field that is added later gets `#[serde(default)]`; any other
//! change raises the version and keeps a reader for the old one.

mod repeats;

use std::borrow::Borrow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::repeats::Repeats;
use crate::addr::ProviderSource;
use crate::plan::Plan;

const MAGIC: &[u8] = b"Ferrosol plan\n";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = MAGIC.len() + 8;
/// Terraform's and OpenTofu's plans are zip archives.
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// A plan, with all that is needed to show it or to apply it later.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SavedPlan<P = Plan> {
    /// The release that wrote the file.
    pub writer: String,
    /// Its prior state has the lineage and serial of the state that was planned.
    pub plan: P,
    /// The text of each configuration file by name, for each folder.
    pub folders: BTreeMap<String, BTreeMap<String, String>>,
    /// The folder of each module call.
    pub modules: BTreeMap<String, String>,
    pub workspace: String,
    /// Identifies where the state lives, without any secret.
    pub backend: String,
    /// The version of each provider, or none for one that is overridden or reattached.
    pub providers: BTreeMap<ProviderSource, Option<String>>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SavedPlanError {
    #[error("it is not a plan file")]
    NotAPlan,
    #[error("it was saved by Terraform or OpenTofu, whose plan files Ferrosol does not read")]
    Foreign,
    #[error("it has format {0}, from a later release of Ferrosol; this one reads up to format {VERSION}")]
    Newer(u32),
    #[error("it is damaged or incomplete")]
    Damaged,
}

impl<P: Serialize + Borrow<Plan>> SavedPlan<P> {
    /// The file's content. `P` may be a reference, so that a large plan need not be copied.
    pub fn to_bytes(&self) -> Result<Vec<u8>, rmp_serde::encode::Error> {
        let mut bytes = [MAGIC, &VERSION.to_be_bytes(), &[0; 4]].concat();
        rmp_serde::encode::write_named(&mut bytes, &(self, Repeats::of(self.plan.borrow())))?;
        let checksum = crc32fast::hash(&bytes[HEADER_BYTES..]);
        bytes[HEADER_BYTES - 4..HEADER_BYTES].copy_from_slice(&checksum.to_be_bytes());
        Ok(bytes)
    }
}

impl SavedPlan {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SavedPlanError> {
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            return Err(if bytes.starts_with(ZIP_MAGIC) { SavedPlanError::Foreign } else { SavedPlanError::NotAPlan });
        };
        let (version, rest) = rest.split_first_chunk().ok_or(SavedPlanError::Damaged)?;
        let (checksum, body) = rest.split_first_chunk().ok_or(SavedPlanError::Damaged)?;
        match u32::from_be_bytes(*version) {
            version if version > VERSION => Err(SavedPlanError::Newer(version)),
            // The decoder's own message is dropped, as it may quote a value.
            VERSION if crc32fast::hash(body) == u32::from_be_bytes(*checksum) => {
                let (mut saved, repeats): (Self, Repeats<'_>) =
                    rmp_serde::from_slice(body).map_err(|_| SavedPlanError::Damaged)?;
                repeats.restore(&mut saved.plan).ok_or(SavedPlanError::Damaged)?;
                Ok(saved)
            }
            _ => Err(SavedPlanError::Damaged),
        }
    }
}
