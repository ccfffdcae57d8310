//! Strings, and the sorted key tables of maps and objects.

use std::hash::{Hash, Hasher};
use std::{borrow::Cow, ops::Deref, sync::Arc};

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::Value;

/// A shared string.
pub type Str = Arc<str>;

/// The text in Unicode normal form C, which every string and key of a value is in.
#[doc(hidden)]
pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

pub(crate) fn normalized(text: Str) -> Str {
    if text.is_ascii() {
        return text;
    }
    match nfc(&text) {
        Cow::Borrowed(_) => text,
        Cow::Owned(normal) => normal.into(),
    }
}

/// Distinct names in byte order, shared by all objects of one type.
#[derive(Clone, Debug, Default, Eq)]
pub struct Keys(Arc<[Str]>);

impl Keys {
    /// Sorts entries by name and splits them into keys and items. Of two entries with one name, the later wins.
    #[doc(hidden)]
    pub fn split<K: Into<Str>, T>(entries: impl IntoIterator<Item = (K, T)>) -> (Keys, Vec<T>) {
        let mut entries: Vec<(Str, T)> = entries.into_iter().map(|(k, item)| (normalized(k.into()), item)).collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        let mut items = Vec::with_capacity(entries.len());
        let keys = entries.into_iter().map(|(key, item)| {
            items.push(item);
            key
        });
        (Keys(keys.collect()), items)
    }

    /// The position of a name.
    pub fn position(&self, name: &str) -> Option<usize> {
        // Among a few names, the lengths alone rule out most.
        if self.len() <= 12 {
            return self.iter().position(|key| **key == *name);
        }
        self.binary_search_by(|key| (**key).cmp(name)).ok()
    }
}

/// A derived one would compare even a table with itself name by name.
impl PartialEq for Keys {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}

impl Hash for Keys {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Deref for Keys {
    type Target = [Str];

    fn deref(&self) -> &[Str] {
        &self.0
    }
}

/// The entries of a map or the attributes of an object, in byte order of their keys.
#[derive(Clone, Copy, Debug)]
pub struct Entries<'a> {
    pub(crate) keys: &'a Keys,
    pub(crate) values: &'a [Value],
}

impl<'a> Entries<'a> {
    /// The keys.
    pub fn keys(self) -> &'a Keys {
        self.keys
    }

    /// The values, in the order of their keys.
    pub fn values(self) -> &'a [Value] {
        self.values
    }

    /// The value with this key.
    pub fn get(self, key: &str) -> Option<&'a Value> {
        self.values.get(self.keys.position(key)?)
    }

    /// The number of entries.
    pub fn len(self) -> usize {
        self.values.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(self) -> bool {
        self.values.is_empty()
    }

    /// Each key with its value.
    pub fn iter(self) -> <Self as IntoIterator>::IntoIter {
        self.into_iter()
    }
}

impl<'a> IntoIterator for Entries<'a> {
    type Item = (&'a Str, &'a Value);
    type IntoIter = std::iter::Zip<std::slice::Iter<'a, Str>, std::slice::Iter<'a, Value>>;

    fn into_iter(self) -> Self::IntoIter {
        self.keys.0.iter().zip(self.values)
    }
}
