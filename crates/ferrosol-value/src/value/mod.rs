//! The value type, and how to look inside one.

mod budget;
mod build;
mod equality;
mod marking;
mod search;
mod set_order;
mod sharing;
mod walk;

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

pub use self::budget::{Budget, Charge};
use crate::{Entries, Keys, Marks, Number, ObjectType, Refinements, Str, Type};

/// The flag for an unknown, beside those for marks.
const UNKNOWN: u8 = 8;

/// A null, unknown or known value with its type and marks.
///
/// Accessors see through marks, and a member that they return carries only its own marks: whoever derives one
/// value from another passes the marks on. `==` is structural identity, marks and refinements included; the
/// language's `==` is [`Value::equals`]. `Debug` hides sensitive and ephemeral parts.
#[derive(Clone)]
pub struct Value {
    repr: Repr,
    marks: Marks,
}

#[derive(Clone)]
enum Repr {
    Null(Type),
    Unknown(Type, Option<Arc<Refinements>>),
    Bool(bool),
    Number(Number),
    String(Str),
    Container(Arc<Container>),
}

/// A list, set, tuple, map or object.
struct Container {
    ty: Type,
    /// Present for a map. The keys of an object are in its type.
    map_keys: Option<Keys>,
    items: Box<[Value]>,
    /// The marks and unknowns among the items, at any depth.
    flags: u8,
    depth: u16,
    size: u32,
    element_count: u32,
    charge: Option<Box<Charge>>,
    /// Built by the first search, so that searching a list once for each instance stays linear.
    index: OnceLock<Box<search::Index>>,
}

impl Container {
    /// Those of a map or an object.
    #[inline]
    fn keys(&self) -> Option<&Keys> {
        self.ty.as_object().map(ObjectType::keys).or(self.map_keys.as_ref())
    }
}

/// The content of a [`Value`], to `match` on. It has no marks of its own, so its `Debug` shows even a sensitive string.
#[derive(Clone, Copy, Debug)]
pub enum View<'a> {
    /// A null of any type.
    Null,
    /// An unknown of any type; see [`Value::refinements`].
    Unknown,
    /// A bool.
    Bool(bool),
    /// A number.
    Number(&'a Number),
    /// A string.
    String(&'a str),
    /// A list.
    List(&'a [Value]),
    /// A set, in canonical order.
    Set(&'a [Value]),
    /// A tuple.
    Tuple(&'a [Value]),
    /// A map.
    Map(Entries<'a>),
    /// An object.
    Object(Entries<'a>),
}

impl Value {
    /// The content.
    #[inline]
    pub fn view(&self) -> View<'_> {
        match &self.repr {
            Repr::Null(_) => View::Null,
            Repr::Unknown(..) => View::Unknown,
            Repr::Bool(value) => View::Bool(*value),
            Repr::Number(number) => View::Number(number),
            Repr::String(text) => View::String(text),
            Repr::Container(container) => match (&container.ty, container.keys()) {
                (Type::Map(_), Some(keys)) => View::Map(Entries { keys, values: &container.items }),
                (_, Some(keys)) => View::Object(Entries { keys, values: &container.items }),
                (Type::List(_), None) => View::List(&container.items),
                (Type::Set(_), None) => View::Set(&container.items),
                (_, None) => View::Tuple(&container.items),
            },
        }
    }

    /// The type.
    #[inline]
    pub fn ty(&self) -> &Type {
        match &self.repr {
            Repr::Null(ty) | Repr::Unknown(ty, _) => ty,
            Repr::Bool(_) => &Type::Bool,
            Repr::Number(_) => &Type::Number,
            Repr::String(_) => &Type::String,
            Repr::Container(container) => &container.ty,
        }
    }

    /// Whether the value is known to be null.
    pub fn is_null(&self) -> bool {
        matches!(self.repr, Repr::Null(_))
    }

    /// Whether the value as a whole is unknown.
    pub fn is_unknown(&self) -> bool {
        matches!(self.repr, Repr::Unknown(..))
    }

    /// Whether the value is null or known. It may still hold unknowns.
    #[inline]
    pub fn is_known(&self) -> bool {
        !self.is_unknown()
    }

    /// Whether the value is unknown or holds an unknown at any depth. Constant time.
    #[inline]
    pub fn has_unknown(&self) -> bool {
        self.flags() & UNKNOWN != 0
    }

    /// Whether no part of the value is unknown. Constant time.
    #[inline]
    pub fn is_wholly_known(&self) -> bool {
        !self.has_unknown()
    }

    /// Whether the value is known, or refined, not to be null.
    pub fn is_never_null(&self) -> bool {
        self.refinements().map_or(!self.is_null(), |refinements| refinements.not_null)
    }

    /// What is known of an unknown value; `None` for any other value.
    pub fn refinements(&self) -> Option<&Refinements> {
        static NONE: Refinements = Refinements::NONE;
        if let Repr::Unknown(_, refinements) = &self.repr {
            Some(refinements.as_deref().unwrap_or(&NONE))
        } else {
            None
        }
    }

    /// A known bool.
    pub fn as_bool(&self) -> Option<bool> {
        if let Repr::Bool(value) = self.repr { Some(value) } else { None }
    }

    /// A known number.
    pub fn as_number(&self) -> Option<&Number> {
        if let Repr::Number(number) = &self.repr { Some(number) } else { None }
    }

    /// A known whole number that fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.to_i64()
    }

    /// A known string.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.as_shared_str().map(|text| &**text)
    }

    /// A known string, to keep without copying it.
    #[inline]
    pub fn as_shared_str(&self) -> Option<&Str> {
        if let Repr::String(text) = &self.repr { Some(text) } else { None }
    }

    /// The elements of a known list, set or tuple.
    #[inline]
    pub fn as_slice(&self) -> Option<&[Value]> {
        self.container().filter(|container| container.keys().is_none()).map(|container| &*container.items)
    }

    /// The entries of a known map or object.
    #[inline]
    pub fn as_entries(&self) -> Option<Entries<'_>> {
        let container = self.container()?;
        Some(Entries { keys: container.keys()?, values: &container.items })
    }

    /// An attribute of a known object, or an element of a known map.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_entries()?.get(name)
    }

    /// The values that a known list, set, tuple, map or object holds; empty for any other value.
    #[inline]
    pub fn members(&self) -> &[Value] {
        self.container().map_or(&[], |container| &container.items)
    }

    /// The least and greatest number of members that the value may end up with. Unknown elements of a set may turn
    /// out to be equal.
    pub fn length_range(&self) -> (usize, Option<usize>) {
        let count = self.members().len();
        match (self.ty(), self.refinements()) {
            (Type::Tuple(tuple), _) => (tuple.len(), Some(tuple.len())),
            (Type::Object(object), _) => (object.len(), Some(object.len())),
            (_, Some(refinements)) => (refinements.min_length, refinements.max_length),
            (Type::Set(_), None) if self.has_unknown() => (1, Some(count)),
            _ => (count, Some(count)),
        }
    }

    /// How many containers nest at the deepest point; 0 for a primitive. Constant time.
    #[inline]
    pub fn depth(&self) -> usize {
        self.container().map_or(0, |container| container.depth.into())
    }

    /// Roughly the bytes that the value takes when written out. Shared parts count each time that they occur, so
    /// this may far exceed its memory. Constant time, and at most 4 GiB.
    #[doc(hidden)]
    #[inline]
    pub fn size(&self) -> u64 {
        match &self.repr {
            Repr::String(text) => text.len() as u64 + 4,
            Repr::Container(container) => container.size.into(),
            Repr::Number(number) => number.excess_digits() + 4,
            _ => 4,
        }
    }

    /// How many values it holds at all levels, counted as by [`Value::size`].
    #[doc(hidden)]
    pub fn element_count(&self) -> usize {
        self.container().map_or(0, |container| container.element_count as usize)
    }

    #[inline]
    fn container(&self) -> Option<&Container> {
        if let Repr::Container(container) = &self.repr { Some(container) } else { None }
    }

    /// The marks and unknowns of the value, at any depth.
    #[inline]
    fn flags(&self) -> u8 {
        self.marks.flags() | self.content_flags()
    }

    #[inline]
    fn content_flags(&self) -> u8 {
        match &self.repr {
            Repr::Unknown(..) => UNKNOWN,
            Repr::Container(container) => container.flags,
            _ => 0,
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.marks.is_secret() {
            return write!(f, "{:?}({})", self.marks, self.ty().friendly_name());
        }
        if self.ty().is_collection() && self.container().is_some() {
            // The type would give away the attribute names of a secret.
            let hides = self.has_secret();
            f.write_str(&if hides { self.ty().kind().into() } else { self.ty().to_string() })?;
        }
        match self.view() {
            View::Null => write!(f, "null({})", self.ty()),
            View::Unknown => match self.refinements().filter(|refinements| !refinements.is_empty()) {
                Some(refinements) => write!(f, "unknown({}, {refinements:?})", self.ty()),
                None => write!(f, "unknown({})", self.ty()),
            },
            View::Bool(value) => write!(f, "{value}"),
            View::Number(number) => write!(f, "{number}"),
            View::String(text) => write!(f, "{text:?}"),
            View::List(items) | View::Set(items) | View::Tuple(items) => f.debug_list().entries(items).finish(),
            View::Map(entries) | View::Object(entries) => f.debug_map().entries(entries).finish(),
        }
    }
}
