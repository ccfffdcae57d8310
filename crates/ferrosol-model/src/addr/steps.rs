//! The calls that lead from the root to a module.

use std::cmp::Ordering;
use std::ops::Deref;
use std::sync::Arc;

/// A shared slice. The root's is no pointer, so that cloning it counts no reference.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Steps<T>(Option<Arc<[T]>>);

impl<T> Default for Steps<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Deref for Steps<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl<T> FromIterator<T> for Steps<T> {
    fn from_iter<I: IntoIterator<Item = T>>(steps: I) -> Self {
        let mut steps = steps.into_iter().peekable();
        Self(steps.peek().is_some().then(|| steps.collect()))
    }
}

/// Terraform lists shallow modules before deep ones.
impl<T: Ord> Ord for Steps<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        let (own, other): (&[T], &[T]) = (self, other);
        if std::ptr::eq(own, other) {
            Ordering::Equal
        } else {
            own.len().cmp(&other.len()).then_with(|| own.cmp(other))
        }
    }
}

impl<T: Ord> PartialOrd for Steps<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
