//! A count of the memory that chosen values hold. The evaluator enters the large ones that it builds, and limits it.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{Repr, Value};
use crate::{Str, Type};

static TOTAL: AtomicUsize = AtomicUsize::new(0);

/// Bytes that count towards [`Charge::total`] until this is dropped.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Charge(u32);

impl Charge {
    /// The bytes of all charges in the process.
    pub fn total() -> usize {
        TOTAL.load(Relaxed)
    }

    /// Counts more bytes.
    pub fn add(&mut self, bytes: usize) {
        let before = self.0;
        self.0 = before.saturating_add(bytes.try_into().unwrap_or(u32::MAX));
        TOTAL.fetch_add((self.0 - before) as usize, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if self.0 > 0 {
            TOTAL.fetch_sub(self.0 as usize, Relaxed);
        }
    }
}

impl Value {
    /// Makes a container carry the charge for its [`Value::uncharged_bytes`] as long as it lives, and returns them.
    #[doc(hidden)]
    pub fn charge(&mut self) -> usize {
        let bytes = self.uncharged_bytes();
        let Repr::Container(container) = &mut self.repr else { return 0 };
        Arc::get_mut(container).into_iter().for_each(|container| container.charge.add(bytes));
        bytes
    }

    /// Roughly the memory of the parts that no other value shares and that carry no charge yet.
    #[doc(hidden)]
    pub fn uncharged_bytes(&self) -> usize {
        const CONTAINER: usize = 176;
        const BIG_NUMBER: usize = 128;
        match &self.repr {
            Repr::String(text) => unshared_bytes(text),
            Repr::Number(number) if number.to_i64().is_none() => BIG_NUMBER,
            Repr::Container(container) if Arc::strong_count(container) == 1 && container.charge.0 == 0 => {
                let slot = size_of::<Value>() + if container.ty.is_collection() { 0 } else { size_of::<Type>() };
                let keys = container.keys.as_deref().unwrap_or_default().iter();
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
