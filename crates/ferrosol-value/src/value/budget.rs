//! The limit on the memory that the values built by one run's expressions hold together.
//!
//! Only large values are counted, so the rest cost nothing here. Small ones count once they are parts of a large one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::{Repr, Value};
use crate::{Error, Str, Type};

const LONG_STRING: usize = 64 << 10;

type LongStrings = Vec<(Weak<str>, Charge)>;

/// Room for large values. Clones share it, and a value gives its part back when it is dropped.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Budget {
    max_bytes: usize,
    used: Arc<AtomicUsize>,
    long_strings: Arc<Mutex<LongStrings>>,
}

/// Bytes that count against a [`Budget`] until this is dropped.
#[derive(Debug)]
#[doc(hidden)]
pub struct Charge {
    bytes: usize,
    used: Arc<AtomicUsize>,
}

impl Default for Budget {
    fn default() -> Self {
        Self::of(512 << 20)
    }
}

impl Budget {
    /// The [`Value::size`] from which a collection is counted: about 500 numbers.
    pub const LARGE: u64 = 2 << 10;

    /// Room for so many bytes.
    pub fn of(max_bytes: usize) -> Self {
        Self { max_bytes, used: Arc::default(), long_strings: Arc::default() }
    }

    /// Counts some bytes, whether or not they fit.
    pub fn charge(&self, bytes: usize) -> Charge {
        let mut charge = Charge { bytes: 0, used: Arc::clone(&self.used) };
        charge.add(bytes);
        charge
    }

    /// Counts the new parts of a value for as long as it lives, and returns their bytes.
    pub fn admit(&self, value: &mut Value) -> Result<usize, Error> {
        let bytes = if value.size() < Self::LARGE { 0 } else { value.uncharged_bytes() };
        match &mut value.repr {
            _ if bytes == 0 => return Ok(0),
            Repr::String(text) if text.len() >= LONG_STRING => {
                self.long_strings().push((Arc::downgrade(text), self.charge(bytes)));
            }
            Repr::Container(container) => {
                Arc::get_mut(container).into_iter().for_each(|it| it.charge = Some(Box::new(self.charge(bytes))));
            }
            _ => return Ok(bytes),
        }
        self.check_room(0).map(|()| bytes)
    }

    /// Fails unless so many more bytes fit.
    pub fn check_room(&self, bytes: usize) -> Result<(), Error> {
        let fits = || self.used.load(Relaxed) + bytes <= self.max_bytes;
        if !fits() {
            drop(self.long_strings());
        }
        if fits() {
            return Ok(());
        }
        let mebibytes = self.max_bytes >> 20;
        Err(Error::limit(format!("the large values that expressions build may take {mebibytes} MiB together")))
    }

    /// The charges for long strings, once those that are no longer in use have been released.
    fn long_strings(&self) -> MutexGuard<'_, LongStrings> {
        let mut strings = self.long_strings.lock().unwrap_or_else(PoisonError::into_inner);
        strings.retain(|(text, _)| text.strong_count() > 0);
        strings
    }
}

impl Charge {
    /// Counts more bytes.
    pub fn add(&mut self, bytes: usize) {
        self.bytes += bytes;
        self.used.fetch_add(bytes, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, Relaxed);
    }
}

impl Value {
    /// Roughly the memory of the parts that no other value shares and that carry no charge yet.
    #[doc(hidden)]
    pub fn uncharged_bytes(&self) -> usize {
        const CONTAINER: usize = 176;
        const BIG_NUMBER: usize = 128;
        match &self.repr {
            Repr::String(text) => unshared_bytes(text),
            Repr::Number(number) if number.to_i64().is_none() => BIG_NUMBER,
            Repr::Container(container) if Arc::strong_count(container) == 1 && container.charge.is_none() => {
                let slot = size_of::<Value>() + if container.ty.is_collection() { 0 } else { size_of::<Type>() };
                let keys = container.keys().map_or(&[][..], |keys| keys).iter();
                let keys: usize = keys.map(|key| size_of::<Str>() + unshared_bytes(key)).sum();
                CONTAINER + keys + container.items.iter().map(|item| slot + item.uncharged_bytes()).sum::<usize>()
            }
            _ => 0,
        }
    }
}

/// A string has no room for a charge, so whoever counts one keeps a weak pointer to it.
fn unshared_bytes(text: &Str) -> usize {
    const HEADER: usize = 24;
    if Arc::strong_count(text) == 1 && Arc::weak_count(text) == 0 { HEADER + text.len() } else { 0 }
}
