//! How much one call may read or build. All are far above real use.

use ferrosol_value::{MAX_CONVERTED, Value};

use crate::{Error, error::Result};

/// The most bytes in a string that a function builds, a file that it reads, or a value that it walks.
pub const MAX_BYTES: usize = 128 << 20;
/// The most values that one call may build.
pub(crate) const MAX_VALUES: usize = 4_000_000;

/// Checks a value that is to be walked or copied, which visits its shared parts each time that they occur.
pub fn check_walk(value: &Value) -> Result<()> {
    if value.element_count() > MAX_CONVERTED {
        return Err(Error::limit(format!("an argument is too large: the limit is {MAX_CONVERTED} elements")));
    }
    check_bytes(value.size())
}

pub(crate) fn check_bytes(bytes: impl TryInto<usize>) -> Result<()> {
    match bytes.try_into() {
        Ok(..=MAX_BYTES) => Ok(()),
        _ => Err(Error::limit(format!("the value is too large: the limit is {} MiB", MAX_BYTES >> 20))),
    }
}

pub fn check_values(count: usize) -> Result<()> {
    if count > MAX_VALUES {
        return Err(Error::limit(format!("the result is too large: the limit is {MAX_VALUES} values")));
    }
    Ok(())
}
