//! Telling whether two values are the same, and finding the elements of a set that might be.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::discriminant;

use ferrosol_value::{Type, Value};

/// Whether two values have the same structure, taking all nulls as alike, and all unknowns of one type.
pub fn identical(a: &Value, b: &Value) -> bool {
    if a == b || a.is_null() && b.is_null() {
        return true;
    }
    if a.is_unknown() || b.is_unknown() {
        return a.is_unknown() && b.is_unknown() && a.ty() == b.ty();
    }
    let same_shape = a.size() == b.size()
        && !a.members().is_empty()
        && a.members().len() == b.members().len()
        && discriminant(a.ty()) == discriminant(b.ty())
        && a.as_entries().map(|entries| entries.keys()) == b.as_entries().map(|entries| entries.keys());
    // Elements with equal sort keys stand in the order in which they were written.
    let same_set = || matches!(a.ty(), Type::Set(_)) && a.known_equal(b) == Some(true);
    same_shape && (a.members().iter().zip(b.members()).all(|(a, b)| identical(a, b)) || same_set())
}

/// Buckets the elements of a set, so that pairing two sets does not compare each element with all others.
pub(crate) struct Buckets<'a> {
    elements: &'a [Value],
    by_choice: HashMap<Vec<usize>, HashMap<u64, VecDeque<usize>>>,
}

impl<'a> Buckets<'a> {
    pub fn new(elements: &'a [Value]) -> Self {
        Self { elements, by_choice: HashMap::new() }
    }

    /// The positions, in order, of the elements that may equal `probe` in its `chosen` members, or as a
    /// whole if it has no members. The caller may remove those that it has used up.
    pub fn like(&mut self, probe: &Value, chosen: Vec<usize>) -> &mut VecDeque<usize> {
        let key = fingerprint(probe, &chosen);
        let buckets = self.by_choice.entry(chosen).or_insert_with_key(|chosen| {
            let mut buckets: HashMap<u64, VecDeque<usize>> = HashMap::new();
            for (position, element) in self.elements.iter().enumerate() {
                buckets.entry(fingerprint(element, chosen)).or_default().push_back(position);
            }
            buckets
        });
        buckets.entry(key).or_default()
    }
}

fn fingerprint(element: &Value, chosen: &[usize]) -> u64 {
    let mut hasher = DefaultHasher::new();
    if element.members().is_empty() {
        element.hash(&mut hasher);
    }
    for member in chosen.iter().filter_map(|position| element.members().get(*position)) {
        hash_unordered(member, &mut hasher);
    }
    hasher.finish()
}

/// Agrees with [`identical`], for which the order within a set does not count.
fn hash_unordered(value: &Value, hasher: &mut DefaultHasher) {
    match (value.members(), value.ty()) {
        ([], _) => value.hash(hasher),
        (members, Type::Set(_)) => {
            let alone = |member| {
                let mut hasher = DefaultHasher::new();
                hash_unordered(member, &mut hasher);
                hasher.finish()
            };
            members.iter().map(alone).fold(0, u64::wrapping_add).hash(hasher);
        }
        (members, _) => members.iter().for_each(|member| hash_unordered(member, hasher)),
    }
}

/// The positions of the attributes of an object that pass a test; none for any other value.
pub(crate) fn choose(object: &Value, test: impl Fn(&str, &Value) -> bool) -> Vec<usize> {
    let attributes = object.as_entries().filter(|_| object.ty().as_object().is_some()).into_iter().flatten();
    attributes.enumerate().filter(|(_, (name, value))| test(name, value)).map(|(position, _)| position).collect()
}
