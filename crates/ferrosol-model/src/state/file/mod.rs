//! The state file, format 4, as Terraform reads and writes it.

mod author;
mod compare;
mod json;
mod layout;
mod read;
mod record;
mod split;
mod text;
mod values;
mod waves;
mod write;

use std::io;
use std::sync::Arc;

pub use self::text::decode_text;
use super::State;

/// The Terraform release whose language and formats Ferrosol follows.
pub const TERRAFORM_VERSION: &str = "1.17.2";

/// Why a state cannot be read or written. No message holds an attribute's or output's value.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StateError {
    #[error("it is not UTF-8 or UTF-16 text")]
    NotText,
    #[error("it is not valid JSON: {0}")]
    Syntax(String),
    #[error("it has no \"version\" member, so it is not a state")]
    NoVersion,
    #[error("it is encrypted, and no encryption is configured for it")]
    Encrypted,
    #[error("it has format {0}, from before Terraform 0.12; apply it once with Terraform 0.13 to upgrade it")]
    OlderFormat(u64),
    #[error("it has format {format}, written by version {writer}, and Ferrosol reads only format 4")]
    NewerFormat { format: u64, writer: String },
    #[error("{0}")]
    Invalid(String),
}

impl StateError {
    fn at(place: impl std::fmt::Display, problem: impl std::fmt::Display) -> Self {
        Self::Invalid(format!("{place}: {problem}"))
    }

    /// Leaves out the value that serde's message quotes, which may be a secret.
    fn of_json(error: &serde_json::Error) -> Self {
        let message = error.to_string();
        match message.rsplit_once(", expected ") {
            Some((_, expected)) if error.is_data() => Self::Invalid(format!("expected {expected}")),
            _ if error.is_data() => Self::Invalid(message),
            _ => Self::Syntax(message),
        }
    }
}

impl From<StateError> for io::Error {
    fn from(error: StateError) -> Self {
        Self::other(error)
    }
}

impl State {
    /// Reads a state file. An empty one holds no state.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Option<Self>, StateError> {
        let text = text::into_text(bytes)?;
        if text.trim_ascii_start().is_empty() { Ok(None) } else { read::state(&Arc::new(text)).map(Some) }
    }

    /// Writes the state file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StateError> {
        let mut bytes = Vec::with_capacity(self.estimated_len());
        self.write_pieces(|piece| {
            bytes.extend_from_slice(piece);
            Ok::<_, StateError>(())
        })?;
        Ok(bytes)
    }

    /// Hands the state file to `sink` piece by piece, and never holds all of it.
    pub fn write_pieces<E: From<StateError>>(&self, mut sink: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        write::state(self, json::Writer::indented(0), &mut sink)
    }

    /// Roughly how long the state file will be.
    pub fn estimated_len(&self) -> usize {
        write::estimated_len(self)
    }

    /// Writes the state file as one line, and never holds all of it.
    pub(crate) fn write_line(&self, out: &mut impl io::Write) -> io::Result<()> {
        write::state(self, json::Writer::hasty(), &mut |piece| out.write_all(piece))
    }

    /// Whether both would be written alike, apart from lineage and serial.
    pub fn same_content(&self, other: &Self) -> bool {
        compare::same_content(self, other)
    }

    /// A digest of what [`Self::same_content`] compares, in base64. Saved plans hold it, so it must never change.
    pub fn content_digest(&self) -> Result<String, StateError> {
        compare::digest(self)
    }
}
