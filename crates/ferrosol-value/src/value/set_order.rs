//! The canonical order of a set, which shows in state, output and `for` expressions.

use std::cmp::Ordering;

use super::{Value, View};
use crate::text::push_quoted;

impl Value {
    /// The text by whose bytes the elements of a set are ordered, unless they are primitives.
    pub fn sort_key(&self) -> String {
        let mut key = String::new();
        self.push_sort_key(&mut key);
        key
    }

    fn push_sort_key(&self, key: &mut String) {
        let (open, close) = match self.view() {
            View::Null => return key.push('~'),
            View::Unknown => return key.push('?'),
            View::Bool(value) => return key.push(if value { 'T' } else { 'F' }),
            View::Number(number) => return key.push_str(&number.to_general(Some(10))),
            View::String(text) => return push_quoted(key, text),
            View::List(_) | View::Set(_) => ('[', ']'),
            View::Map(_) => ('{', '}'),
            View::Tuple(_) | View::Object(_) => ('<', '>'),
        };
        key.push(open);
        for (position, member) in self.members().iter().enumerate() {
            if let View::Map(entries) = self.view() {
                push_quoted(key, &entries.keys[position]);
                key.push(':');
            }
            member.push_sort_key(key);
            key.push(';');
        }
        key.push(close);
    }
}

/// Orders two elements as far as that can be done without their sort keys.
fn compare_directly(a: &Value, b: &Value) -> Ordering {
    let rank = |value: &Value| match value.view() {
        View::Bool(_) => 0,
        View::Number(_) => 1,
        View::String(_) => 2,
        View::Unknown => 4,
        View::Null => 5,
        _ => 3,
    };
    match (a.view(), b.view()) {
        (View::String(a), View::String(b)) => a.cmp(b),
        (View::Number(a), View::Number(b)) => a.compare(b),
        (View::Bool(a), View::Bool(b)) => a.cmp(&b),
        _ => rank(a).cmp(&rank(b)),
    }
}

/// Sorts unmarked elements and drops the wholly known duplicates.
pub(super) fn canonical(mut items: Vec<Value>) -> Vec<Value> {
    if items.len() < 2 {
        return items;
    }
    if items.iter().all(|item| item.container().is_none()) {
        items.sort_by(compare_directly);
        items.dedup_by(|a, b| a.is_known() && a == b);
        return items;
    }
    let mut keyed: Vec<(String, Value)> = items.into_iter().map(|item| (item.sort_key(), item)).collect();
    keyed.sort_by(|a, b| compare_directly(&a.1, &b.1).then_with(|| a.0.cmp(&b.0)));
    let mut distinct = Vec::with_capacity(keyed.len());
    for run in keyed.chunk_by(|a, b| a.0 == b.0) {
        let mut seen = foldhash::HashSet::default();
        let is_new = |item: &&Value| run.len() == 1 || item.has_unknown() || seen.insert((*item).clone());
        distinct.extend(run.iter().map(|(_, item)| item).filter(is_new).cloned());
    }
    distinct
}
