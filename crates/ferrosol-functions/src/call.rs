//! The arguments as a function's body sees them.

use ferrosol_value::{Marks, Number, Value};

use crate::{Environment, Error, error::Result};

/// Arguments that are converted, and are null, unknown or marked only where the parameter allows it.
pub(crate) struct Call<'a> {
    pub name: &'static str,
    pub args: &'a [Value],
    pub environment: &'a Environment,
}

impl<'a> Call<'a> {
    pub fn str(&self, index: usize) -> &'a str {
        self.args[index].as_str().unwrap_or_default()
    }

    pub fn number(&self, index: usize) -> Result<&'a Number> {
        self.args[index].as_number().ok_or_else(|| Error::at(index, "a number is required"))
    }

    pub fn int(&self, index: usize) -> Result<i64> {
        self.args[index].as_i64().ok_or_else(|| Error::at(index, "must be a whole number that fits in 64 bits"))
    }

    pub fn count(&self, index: usize) -> Result<usize> {
        usize::try_from(self.int(index)?).map_err(|_| Error::at(index, "must not be negative"))
    }

    pub fn items(&self, index: usize) -> &'a [Value] {
        self.args[index].members()
    }

    /// How many members the arguments have together.
    pub fn member_count(&self) -> usize {
        self.args.iter().map(|arg| arg.length_range().0).fold(0, usize::saturating_add)
    }

    /// The marks on the arguments as wholes.
    pub fn marks(&self) -> Marks {
        self.args.iter().fold(Marks::none(), |all, arg| all.union(arg.marks()))
    }

    /// The error for an argument of the wrong type.
    pub fn wrong_type(&self, index: usize, wanted: &str) -> Error {
        Error::at(index, format!("must be {wanted}, not {}", self.args[index].ty().friendly_name()))
    }
}
