//! How a provider's code fails.

use std::fmt;

use ferrosol_provider::Diagnostic;
use ferrosol_value::Path;

/// A result whose error is shown to the user.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A failure to show to the user. Any standard error converts to it with `?`.
#[derive(Clone, PartialEq)]
pub struct Error(Diagnostic);

impl Error {
    /// An error with a one-line summary.
    pub fn new(summary: impl Into<String>) -> Self {
        Self(Diagnostic::error(summary, ""))
    }

    /// Adds the cause and the remedy.
    #[must_use]
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = detail.into();
        self
    }

    /// Points at a top-level attribute, whose line the engine then shows.
    #[must_use]
    pub fn at(self, attribute: &str) -> Self {
        self.at_path(Path::root().attr(attribute))
    }

    /// Points at an attribute at any depth.
    #[must_use]
    pub fn at_path(mut self, path: Path) -> Self {
        self.0.path = (!path.is_root()).then_some(path);
        self
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let causes = std::iter::successors(error.source(), |cause| cause.source());
        Self::new(error.to_string()).detail(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl From<Error> for Diagnostic {
    fn from(error: Error) -> Self {
        error.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A test that returns an error prints this, so it reads as the message does.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
