//! The limit on the memory that the values built by all expressions hold together.
//!
//! Only large values are counted, so the rest cost nothing here. Small ones count once they are parts of a large one.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ferrosol_value::{Charge, Error, Value};

const MAX_BYTES: usize = 512 << 20;
/// The [`Value::size`] from which a collection is counted: about 500 numbers.
pub(crate) const LARGE: u64 = 2 << 10;
const LONG_STRING: usize = 64 << 10;

/// Counts the new parts of a value for as long as it lives, and returns their bytes.
pub(crate) fn admit(value: &mut Value) -> Result<usize, Error> {
    let bytes = match value.as_shared_str() {
        _ if value.size() < LARGE => return Ok(0),
        Some(text) if text.len() < LONG_STRING => return Ok(value.uncharged_bytes()),
        Some(text) => {
            let (bytes, mut charge) = (value.uncharged_bytes(), Charge::default());
            if bytes > 0 {
                charge.add(bytes);
                long_strings().push((Arc::downgrade(text), charge));
            }
            bytes
        }
        None => value.charge(),
    };
    if bytes > 0 { check_room(0).map(|()| bytes) } else { Ok(0) }
}

/// Fails unless so many more bytes fit.
pub(crate) fn check_room(bytes: usize) -> Result<(), Error> {
    let fits = || Charge::total() + bytes <= MAX_BYTES;
    if !fits() {
        drop(long_strings());
    }
    if fits() {
        return Ok(());
    }
    Err(Error::limit(format!("the large values that expressions build may take {} MiB together", MAX_BYTES >> 20)))
}

/// The charges for long strings, once those that are no longer in use have been released.
fn long_strings() -> MutexGuard<'static, Vec<(Weak<str>, Charge)>> {
    static STRINGS: Mutex<Vec<(Weak<str>, Charge)>> = Mutex::new(Vec::new());
    let mut strings = STRINGS.lock().unwrap_or_else(PoisonError::into_inner);
    strings.retain(|(text, _)| text.strong_count() > 0);
    strings
}
