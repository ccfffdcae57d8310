//! The file that `plan -out` writes. It has these parts:
//!
//! 1. the line `Ferrosol plan 2`;
//! 2. the prior state's file, as one line;
//! 3. likewise the previous state, without the instances that are the same in the prior one;
//! 4. MessagePack with named fields: a pair of a [`StoredFile`] and its [`Repeats`];
//! 5. the CRC-32 of parts 2 to 4, big-endian.
//!
//! Only the `Stored` types of this folder decide what part 4 holds. Format 2 only adds to format 1, so one reader serves
//! both. "Changing a format" in `docs/state.md` has the rules.

/// Declares the stored form of an enum that has no fields. The variants' names are what the file holds.
macro_rules! stored_enum {
    ($(#[$attribute:meta])* $stored:ident for $model:ident { $($variant:ident),* $(,)? }) => {
        #[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        pub(super) enum $stored { $($variant),* }

        impl From<$model> for $stored {
            fn from(model: $model) -> Self {
                match model { $($model::$variant => Self::$variant),* }
            }
        }

        impl From<$stored> for $model {
            fn from(stored: $stored) -> Self {
                match stored { $($stored::$variant => Self::$variant),* }
            }
        }
    };
}

mod change;
pub mod estate;
mod invocation;
mod plan;
mod repeats;
mod schema;

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use self::plan::StoredFile;
use self::repeats::Repeats;
use crate::addr::ProviderSource;
use crate::plan::Plan;
use crate::state::State;

const MAGIC: &str = "Ferrosol plan ";
const VERSION: u32 = 2;
/// Terraform's and OpenTofu's plans are zip archives.
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

/// A plan, with all that is needed to show it or to apply it later.
#[derive(Clone, Debug, Default)]
pub struct SavedPlan<P = Plan> {
    /// The release that wrote the file.
    pub writer: String,
    /// Its prior state has the lineage and serial of the state that was planned.
    pub plan: P,
    /// The [`State::content_digest`] of the stored state that was planned. A plan of format 1 has none.
    pub state_digest: Option<String>,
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
    #[error("it has format {found}, from a later release of Ferrosol; this one reads up to format {known}")]
    NewerEstate { found: u32, known: u32 },
    #[error("it is a plan of several roots")]
    OfEstate,
    #[error("it is damaged or incomplete")]
    Damaged,
}

impl<P: Borrow<Plan>> SavedPlan<P> {
    /// Writes the file. `P` may be a reference, so that a large plan need not be copied.
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        let plan = self.plan.borrow();
        writeln!(out, "{MAGIC}{VERSION}")?;
        let mut body = BufWriter::with_capacity(32 << 10, Summed { out, checksum: crc32fast::Hasher::new() });
        plan.prior_state.write_line(&mut body)?;
        repeats::differing(plan).write_line(&mut body)?;
        rmp_serde::encode::write_named(&mut body, &(StoredFile::of(self), Repeats::of(plan)))
            .map_err(encoding_error)?;
        let Summed { mut out, checksum } = body.into_inner()?;
        out.write_all(&checksum.finalize().to_be_bytes())
    }

    pub fn to_bytes(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).map(|()| bytes)
    }
}

impl SavedPlan {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SavedPlanError> {
        if estate::is_estate_plan(bytes) {
            return Err(SavedPlanError::OfEstate);
        }
        let Some(mut rest) = bytes.strip_prefix(MAGIC.as_bytes()) else {
            return Err(if bytes.starts_with(ZIP_MAGIC) { SavedPlanError::Foreign } else { SavedPlanError::NotAPlan });
        };
        match take_line(&mut rest).and_then(|line| str::from_utf8(line).ok()?.parse().ok()) {
            Some(version) if version > VERSION => Err(SavedPlanError::Newer(version)),
            Some(1..) => Self::read(rest).ok_or(SavedPlanError::Damaged),
            _ => Err(SavedPlanError::Damaged),
        }
    }

    /// The decoders' own messages are dropped, as they may quote a value.
    fn read(bytes: &[u8]) -> Option<Self> {
        let (mut body, checksum) = bytes.split_last_chunk()?;
        if crc32fast::hash(body) != u32::from_be_bytes(*checksum) {
            return None;
        }
        let mut take_state = || State::from_bytes(take_line(&mut body)?.into()).ok()?;
        let (prior_state, differing) = (take_state()?, take_state()?);
        let (file, repeats): (StoredFile<'_>, Repeats<'_>) = rmp_serde::from_slice(body).ok()?;
        let mut saved = Self::from(file);
        saved.plan.prior_state = prior_state;
        repeats.restore(&mut saved.plan, differing)?;
        Some(saved)
    }
}

/// Whether a file that starts so is meant to be an unencrypted plan: of one root or many, and of any engine.
pub fn is_any_plan(start: &[u8]) -> bool {
    start.starts_with(MAGIC.as_bytes()) || start.starts_with(ZIP_MAGIC) || estate::is_estate_plan(start)
}

fn take_line<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (line, after) = rest.split_at(memchr::memchr(b'\n', rest)?);
    *rest = &after[1..];
    Some(line)
}

/// The encoder's message for a failed write leaves out the cause, such as a full disk.
fn encoding_error(error: rmp_serde::encode::Error) -> io::Error {
    match error {
        rmp_serde::encode::Error::InvalidValueWrite(error) => error.into(),
        error => io::Error::other(error),
    }
}

/// Keeps the checksum of what passes through.
struct Summed<W> {
    out: W,
    checksum: crc32fast::Hasher,
}

impl<W: Write> Write for Summed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|&written| self.checksum.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
