//! Lets values that were decoded one by one hold what they have in common only once.

use std::sync::Arc;

use super::{Container, Repr, Value};

impl Value {
    /// Takes the parts, keys and types that it has at the same places as `other` from there, and tells whether that
    /// was all of it. Nothing changes but its memory. Parts that are marked, or shared already, stay as they are.
    #[doc(hidden)]
    pub fn share_with(&mut self, other: &Value) -> bool {
        if !self.marks.is_empty() || !other.marks.is_empty() {
            return false;
        }
        match (&mut self.repr, &other.repr) {
            (Repr::Null(own), Repr::Null(other)) => own == other,
            (Repr::Bool(own), Repr::Bool(other)) => own == other,
            (Repr::Number(own), Repr::Number(other)) => own.is_clone_of(other),
            (Repr::String(own), Repr::String(other)) => adopt(own, other),
            (Repr::Container(own), Repr::Container(other)) if Arc::ptr_eq(own, other) => true,
            (Repr::Container(own), Repr::Container(other)) => {
                let is_same = Arc::get_mut(own).is_some_and(|own| own.share_with(other));
                if is_same {
                    *own = Arc::clone(other);
                }
                is_same
            }
            _ => false,
        }
    }

    /// Has each collection among its members [share](Self::share_with) with the one before it, as `tags_all` may with
    /// `tags`.
    #[doc(hidden)]
    pub fn share_among_members(&mut self) {
        let Repr::Container(container) = &mut self.repr else { return };
        let Some(container) = Arc::get_mut(container) else { return };
        let mut collections = container.items.iter_mut().filter(|item| !item.members().is_empty());
        let Some(mut previous) = collections.next() else { return };
        for collection in collections {
            collection.share_with(previous);
            previous = collection;
        }
    }
}

impl Container {
    fn share_with(&mut self, other: &Container) -> bool {
        if self.keys() != other.keys() {
            return false;
        }
        if self.map_keys.is_some() {
            self.map_keys = other.keys().cloned();
        }
        let mut is_same = self.items.len() == other.items.len();
        for (own, other) in self.items.iter_mut().zip(&other.items) {
            is_same &= own.share_with(other);
        }
        adopt(&mut self.ty, &other.ty) && is_same
    }
}

/// Replaces `own` with a clone of `other` if they are equal, and says so.
fn adopt<T: Clone + PartialEq>(own: &mut T, other: &T) -> bool {
    let is_same = own == other;
    if is_same {
        own.clone_from(other);
    }
    is_same
}
