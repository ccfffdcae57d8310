//! The state file, format 4, as Terraform reads and writes it.

mod json;
mod read;
mod record;
mod split;
mod text;
mod values;
mod write;

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

pub use self::text::decode_text;
use super::State;

/// The Terraform release whose language and formats Ferrosol follows.
pub const TERRAFORM_VERSION: &str = "1.15.5";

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
}

impl State {
    /// Reads a state file. An empty one holds no state.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Option<Self>, StateError> {
        let text = decode_text(bytes)?;
        if text.trim_ascii_start().is_empty() { Ok(None) } else { read::state(&Arc::new(text)).map(Some) }
    }

    /// Writes the state file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StateError> {
        write::state(self, json::Writer::indented(0))
    }

    /// Whether both would be written alike, apart from lineage, serial and the writer's version.
    pub fn same_content(&self, other: &Self) -> bool {
        write::same_content(self, other)
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = write::state(self, json::Writer::hasty()).map_err(ser::Error::custom)?;
        serializer.serialize_str(std::str::from_utf8(&bytes).map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for State {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read::state(&Arc::new(String::deserialize(deserializer)?)).map_err(de::Error::custom)
    }
}
