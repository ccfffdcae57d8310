use std::{borrow::Cow, fmt};

pub(crate) type Result<T = ferrosol_value::Value> = std::result::Result<T, Error>;

/// Why a call failed. It displays as a clause with no full stop, and never holds a sensitive or ephemeral value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// The position of the argument at fault; see [`crate::Function::parameter_name`].
    pub argument: Option<usize>,
    /// The fault is a limit or a changed file, not the arguments' meaning, so `try` and `can` must not hide it.
    pub fatal: bool,
    message: Cow<'static, str>,
    /// The only part that may quote an argument.
    detail: Option<String>,
}

impl Error {
    /// A fault of the call as a whole. The message must not quote an argument.
    pub(crate) fn new(message: impl Into<Cow<'static, str>>) -> Error {
        Error { argument: None, fatal: false, message: message.into(), detail: None }
    }

    /// A fault of one argument. The message must not quote it.
    pub(crate) fn at(argument: usize, message: impl Into<Cow<'static, str>>) -> Error {
        Error { argument: Some(argument), ..Error::new(message) }
    }

    pub(crate) fn limit(message: String) -> Error {
        Error { fatal: true, ..Error::new(message) }
    }

    /// An argument that could not be converted, encoded or decoded. The place within it may name secret keys.
    pub(crate) fn of_value(argument: usize, error: &ferrosol_value::Error) -> Error {
        let fault = Error { fatal: error.is_limit(), ..Error::at(argument, error.message.clone()) };
        if error.path.is_root() { fault } else { fault.detail(format_args!("at {:#}", error.path)) }
    }

    /// The same fault in other words, unless it is a limit.
    pub(crate) fn or_say(self, other: Error) -> Error {
        if self.fatal { self } else { other }
    }

    /// Adds text that may quote the arguments, and is dropped if any is a secret.
    pub(crate) fn detail(self, detail: impl fmt::Display) -> Error {
        const LONGEST: usize = 300;
        let mut detail = detail.to_string();
        if detail.len() > LONGEST {
            detail.replace_range(detail.floor_char_boundary(LONGEST).., "...");
        }
        Error { detail: Some(detail), ..self }
    }

    /// Adds the text at fault, in quotes, as a [`Error::detail`].
    pub(crate) fn quoting(self, text: &str) -> Error {
        self.detail(format_args!("{text:?}"))
    }

    /// The error without anything that came from an argument.
    #[must_use]
    pub fn redacted(self) -> Error {
        Error { detail: None, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.detail.iter().try_for_each(|detail| write!(f, ": {detail}"))
    }
}

impl std::error::Error for Error {}
