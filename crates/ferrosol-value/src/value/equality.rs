//! Structural identity, and the language's three-valued equality.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use super::{Repr, Value};
use crate::{Refinements, Type};

impl Value {
    /// Like `==`, but blind to marks. Unknowns of one type and the same refinements are alike.
    pub fn eq_unmarked(&self, other: &Value) -> bool {
        self.same_content(other, Value::eq_unmarked)
    }

    /// Whether either can stand for the other, as far as that shows in constant time: their members are not compared.
    #[doc(hidden)]
    pub fn is_clone_of(&self, other: &Value) -> bool {
        /// A path, say, is made anew for each reference to it.
        const SHORT: usize = 1 << 10;
        let is_same = match (&self.repr, &other.repr) {
            (Repr::Null(a), Repr::Null(b)) => a == b,
            (Repr::Bool(a), Repr::Bool(b)) => a == b,
            (Repr::Number(a), Repr::Number(b)) => a.is_clone_of(b),
            (Repr::String(a), Repr::String(b)) => Arc::ptr_eq(a, b) || a.len() <= SHORT && a == b,
            (Repr::Container(a), Repr::Container(b)) => Arc::ptr_eq(a, b),
            _ => false,
        };
        is_same && self.marks == other.marks
    }

    fn same_content(&self, other: &Value, same: fn(&Value, &Value) -> bool) -> bool {
        match (&self.repr, &other.repr) {
            (Repr::Null(a), Repr::Null(b)) => a == b,
            (Repr::Unknown(a, a_limits), Repr::Unknown(b, b_limits)) => a == b && a_limits == b_limits,
            (Repr::Bool(a), Repr::Bool(b)) => a == b,
            (Repr::Number(a), Repr::Number(b)) => a == b,
            (Repr::String(a), Repr::String(b)) => a == b,
            (Repr::Container(a), Repr::Container(b)) => {
                // The types of members are compared with the members, so only an empty container needs more.
                let same_kind = || std::mem::discriminant(&a.ty) == std::mem::discriminant(&b.ty);
                Arc::ptr_eq(a, b)
                    || a.size == b.size
                        && a.items.len() == b.items.len()
                        && if a.items.is_empty() { a.ty == b.ty } else { same_kind() }
                        && a.keys() == b.keys()
                        && a.items.iter().zip(&b.items).all(|(a, b)| same(a, b))
            }
            _ => false,
        }
    }

    /// The language's `==`: a bool, unknown if the answer depends on an unknown, with all marks of both operands.
    #[must_use]
    pub fn equals(&self, other: &Value) -> Value {
        let answer = match self.known_equal(other) {
            Some(equal) => Value::bool(equal),
            None => Value::refined(Type::Bool, Refinements::not_null()),
        };
        answer.with_marks(&self.deep_marks()).with_marks(&other.deep_marks())
    }

    /// The language's `==` without marks; `None` if the answer depends on an unknown. Nulls of any types are equal.
    pub fn known_equal(&self, other: &Value) -> Option<bool> {
        match (self.refinements(), other.refinements()) {
            (Some(_), Some(_)) => None,
            (Some(refinements), None) => cannot_become(self.ty(), refinements, other).then_some(false),
            (None, Some(_)) => other.known_equal(self),
            (None, None) if self.is_null() || other.is_null() => Some(self.is_null() && other.is_null()),
            (None, None) if !self.has_known_type() || !other.has_known_type() => {
                (!self.ty().conforms_to(other.ty()) && !other.ty().conforms_to(self.ty())).then_some(false)
            }
            (None, None) if self.ty() != other.ty() => Some(false),
            (None, None) => self.equal_members(other),
        }
    }

    /// Compares known values of one type.
    fn equal_members(&self, other: &Value) -> Option<bool> {
        if let (Repr::Container(a), Repr::Container(b)) = (&self.repr, &other.repr) {
            if Arc::ptr_eq(a, b) && self.is_wholly_known() {
                return Some(true);
            }
            if let Type::Set(_) = a.ty {
                let same = || {
                    a.items.len() == b.items.len()
                        && a.items
                            .iter()
                            .enumerate()
                            .all(|(index, item)| item.eq_unmarked(&b.items[index]) || other.position_of(item).is_some())
                };
                if a.items.iter().chain(&b.items).any(Value::is_unknown) {
                    return None;
                }
                // An element that holds an unknown is found in no set.
                return Some(self.is_wholly_known() && other.is_wholly_known() && same());
            }
            if a.items.len() != b.items.len() || a.keys() != b.keys() {
                return Some(false);
            }
            let mut answers = a.items.iter().zip(&b.items).map(|(a, b)| a.known_equal(b));
            return answers.find(|answer| *answer != Some(true)).unwrap_or(Some(true));
        }
        Some(self.eq_unmarked(other))
    }

    /// Whether no part is an unknown whose type is undecided.
    fn has_known_type(&self) -> bool {
        if self.is_unknown() {
            return !self.ty().has_dynamic();
        }
        self.is_wholly_known() || !self.ty().has_dynamic() || self.members().iter().all(Value::has_known_type)
    }
}

fn cannot_become(ty: &Type, refinements: &Refinements, known: &Value) -> bool {
    refinements.excludes(known) || !known.is_null() && !known.ty().conforms_to(ty) && known.has_known_type()
}

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        self.marks == other.marks && self.same_content(other, Value::eq)
    }
}

impl Eq for Value {}

/// Marks are left out, so the hash also agrees with [`Value::eq_unmarked`].
impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(&self.repr).hash(state);
        match &self.repr {
            Repr::Null(_) | Repr::Unknown(..) => {}
            Repr::Bool(value) => value.hash(state),
            Repr::Number(number) => number.hash(state),
            Repr::String(text) => text.hash(state),
            Repr::Container(container) => {
                container.keys().hash(state);
                container.items.hash(state);
            }
        }
    }
}
