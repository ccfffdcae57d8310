use std::fmt;

use crate::{NumberError, Path, PathStep};

/// Why a value could not be converted, encoded or decoded. It never quotes the value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// Where inside the value the fault is.
    pub path: Path,
    /// The fault, as a lower-case phrase.
    pub message: String,
    limit: bool,
}

impl Error {
    /// A fault of the value as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Path::root(), message: message.into(), limit: false }
    }

    /// A value that is past one of Ferrosol's limits.
    #[doc(hidden)]
    pub fn limit(message: impl Into<String>) -> Self {
        Self { limit: true, ..Self::new(message) }
    }

    /// Whether the value is sound, but too large or too deeply nested.
    pub fn is_limit(&self) -> bool {
        self.limit
    }

    /// The same fault, with no word of where it is.
    pub(crate) fn without_path(self) -> Self {
        Self { path: Path::root(), ..self }
    }

    /// The same fault, seen from the value that holds the faulty one at `step`.
    #[must_use]
    pub fn within(mut self, step: PathStep) -> Self {
        self.path.push_front(step);
        self
    }
}

impl From<NumberError> for Error {
    fn from(error: NumberError) -> Self {
        Self { limit: error == NumberError::Range, ..Self::new(error.to_string()) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for step in self.path.steps() {
            match step {
                PathStep::Attr(name) => write!(f, "attribute {name:?}: ")?,
                PathStep::Index(index) => write!(f, "element {index}: ")?,
                PathStep::Key(key) => write!(f, "element {key:?}: ")?,
                PathStep::Element(_) => f.write_str("set element: ")?,
            }
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
