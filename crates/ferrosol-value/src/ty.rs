//! Types and type constraints.

use std::{fmt, sync::Arc};

use crate::{Keys, Str};

/// The type of a value, or a constraint on it. Cloning is cheap, and so is comparing a type with its clone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Type {
    /// `any` in a constraint; for a value, a type that is not decided yet.
    Dynamic,
    /// `bool`.
    Bool,
    /// `number`.
    Number,
    /// `string`.
    String,
    /// `list(T)`.
    List(Arc<Type>),
    /// `set(T)`.
    Set(Arc<Type>),
    /// `map(T)`.
    Map(Arc<Type>),
    /// `tuple([...])`.
    Tuple(Arc<TupleType>),
    /// `object({...})`.
    Object(Arc<ObjectType>),
}

/// What a type holds at any depth. Tuple and object types keep theirs.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Summary {
    dynamic: bool,
    optional: bool,
    depth: u16,
    parts: u32,
}

impl Summary {
    /// The summary of a type with these members.
    fn of(types: &[Type]) -> Self {
        types.iter().map(Type::summary).fold(Self { depth: 1, ..Self::default() }, |all, one| Self {
            dynamic: all.dynamic || one.dynamic,
            optional: all.optional || one.optional,
            depth: all.depth.max(one.depth.saturating_add(1)),
            parts: all.parts.saturating_add(one.parts).saturating_add(1),
        })
    }
}

/// The element types of a tuple. It dereferences to a slice of them.
#[derive(PartialEq, Eq, Hash)]
pub struct TupleType {
    summary: Summary,
    types: Box<[Type]>,
}

impl std::ops::Deref for TupleType {
    type Target = [Type];

    fn deref(&self) -> &[Type] {
        &self.types
    }
}

/// The attributes of an object type, in byte order of their names.
#[derive(PartialEq, Eq, Hash)]
pub struct ObjectType {
    summary: Summary,
    keys: Keys,
    types: Box<[Type]>,
    /// One flag for each attribute, or none if no attribute is optional.
    optional: Box<[bool]>,
}

impl ObjectType {
    /// The attribute names.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// The attribute types, in the order of their names.
    pub fn types(&self) -> &[Type] {
        &self.types
    }

    /// The type of an attribute.
    pub fn get(&self, name: &str) -> Option<&Type> {
        self.types.get(self.keys.position(name)?)
    }

    /// Whether a conversion to this type may leave the attribute out.
    pub fn is_optional(&self, name: &str) -> bool {
        self.keys.position(name).is_some_and(|index| self.is_optional_at(index))
    }

    pub(crate) fn is_optional_at(&self, index: usize) -> bool {
        self.optional.get(index) == Some(&true)
    }

    pub(crate) fn optional_names(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().zip(&self.optional).filter(|(_, optional)| **optional).map(|(name, _)| &**name)
    }

    /// Each name with its type.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Str, &Type)> + Clone {
        self.keys.iter().zip(self.types.iter())
    }

    /// The number of attributes.
    pub fn len(&self) -> usize {
        self.types.len()
    }

    /// Whether there are no attributes.
    pub fn is_empty(&self) -> bool {
        self.types.is_empty()
    }
}

impl Type {
    /// `list(element)`.
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    /// `set(element)`.
    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    /// `map(element)`.
    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    /// `tuple([elements...])`.
    pub fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        let types: Box<[Type]> = elements.into_iter().collect();
        Type::Tuple(Arc::new(TupleType { summary: Summary::of(&types), types }))
    }

    /// `object({attributes...})`, from attributes in any order.
    pub fn object<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Type {
        let (keys, types) = Keys::split(attributes);
        Type::from_keys(keys, types.into(), Box::default())
    }

    /// An object constraint, from each attribute's name, type and whether it is optional.
    pub fn object_with_optional<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Type, bool)>) -> Type {
        let (keys, members) = Keys::split(attributes.into_iter().map(|(name, ty, optional)| (name, (ty, optional))));
        let (types, mut optional): (Vec<Type>, Vec<bool>) = members.into_iter().unzip();
        if !optional.contains(&true) {
            optional.clear();
        }
        Type::from_keys(keys, types.into(), optional.into())
    }

    pub(crate) fn from_keys(keys: Keys, types: Box<[Type]>, optional: Box<[bool]>) -> Type {
        let mut summary = Summary::of(&types);
        summary.optional |= !optional.is_empty();
        Type::Object(Arc::new(ObjectType { summary, keys, types, optional }))
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The attributes of an object type.
    pub fn as_object(&self) -> Option<&ObjectType> {
        if let Type::Object(object) = self { Some(object) } else { None }
    }

    /// The element types of a tuple type.
    pub fn as_tuple(&self) -> Option<&[Type]> {
        if let Type::Tuple(tuple) = self { Some(tuple) } else { None }
    }

    /// The type of an object type's attribute.
    pub fn attr(&self, name: &str) -> Option<&Type> {
        self.as_object()?.get(name)
    }

    /// Whether this is [`Type::Dynamic`].
    pub fn is_dynamic(&self) -> bool {
        matches!(self, Type::Dynamic)
    }

    /// Whether this is `bool`, `number` or `string`.
    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    /// Whether this is a list, set or map type.
    pub fn is_collection(&self) -> bool {
        self.element().is_some()
    }

    /// Whether this is a list, set or tuple type.
    pub fn is_sequence(&self) -> bool {
        matches!(self, Type::List(_) | Type::Set(_) | Type::Tuple(_))
    }

    /// Whether this is a map or object type.
    pub fn is_mapping(&self) -> bool {
        matches!(self, Type::Map(_) | Type::Object(_))
    }

    /// Whether [`Type::Dynamic`] occurs at any depth.
    pub fn has_dynamic(&self) -> bool {
        self.summary().dynamic
    }

    /// Whether an optional attribute occurs at any depth.
    pub(crate) fn has_optional(&self) -> bool {
        self.summary().optional
    }

    /// How many collection, tuple and object types nest at the deepest point. A null or an empty list can have a type
    /// that is far deeper than itself.
    pub fn depth(&self) -> usize {
        self.summary().depth.into()
    }

    /// How many types it holds at all levels, each time that they occur, up to `u32::MAX`.
    #[doc(hidden)]
    pub fn part_count(&self) -> usize {
        self.summary().parts as usize
    }

    fn summary(&self) -> Summary {
        match self {
            Type::Dynamic => Summary { dynamic: true, ..Summary::default() },
            Type::Bool | Type::Number | Type::String => Summary::default(),
            Type::List(element) | Type::Set(element) | Type::Map(element) => Summary::of(std::slice::from_ref(element)),
            Type::Tuple(tuple) => tuple.summary,
            Type::Object(object) => object.summary,
        }
    }

    /// The type with every attribute required, as the type of a value always is.
    #[must_use]
    pub fn without_optional(&self) -> Type {
        match self {
            _ if !self.has_optional() => self.clone(),
            Type::Tuple(tuple) => Type::tuple(tuple.iter().map(Type::without_optional)),
            Type::Object(object) => {
                let types = object.types.iter().map(Type::without_optional).collect();
                Type::from_keys(object.keys.clone(), types, Box::default())
            }
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                self.with_element(element.without_optional())
            }
            _ => self.clone(),
        }
    }

    /// The same kind of collection with another element type. Any other type is returned as it is.
    #[must_use]
    #[doc(hidden)]
    pub fn with_element(&self, element: Type) -> Type {
        match self {
            _ if self.element() == Some(&element) => self.clone(),
            Type::List(_) => Type::list(element),
            Type::Set(_) => Type::set(element),
            Type::Map(_) => Type::map(element),
            _ => self.clone(),
        }
    }

    /// Whether this type equals `constraint` wherever the constraint is not dynamic.
    pub fn conforms_to(&self, constraint: &Type) -> bool {
        let all = |a: &[Type], b: &[Type]| a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.conforms_to(b));
        match (self, constraint) {
            (_, Type::Dynamic) => true,
            _ if self == constraint => true,
            (Type::List(a), Type::List(b)) | (Type::Set(a), Type::Set(b)) | (Type::Map(a), Type::Map(b)) => {
                a.conforms_to(b)
            }
            (Type::Tuple(a), Type::Tuple(b)) => all(a, b),
            (Type::Object(a), Type::Object(b)) => a.keys == b.keys && all(&a.types, &b.types),
            _ => false,
        }
    }

    /// The kind of type as JSON names it, such as `string`, `list` or `dynamic`.
    pub fn kind(&self) -> &'static str {
        match self {
            Type::Dynamic => "dynamic",
            Type::Bool => "bool",
            Type::Number => "number",
            Type::String => "string",
            Type::List(_) => "list",
            Type::Set(_) => "set",
            Type::Map(_) => "map",
            Type::Tuple(_) => "tuple",
            Type::Object(_) => "object",
        }
    }

    /// A short name for messages, such as `list of string` or `object`.
    pub fn friendly_name(&self) -> String {
        match self.element() {
            Some(element) => format!("{} of {}", self.kind(), element.friendly_name()),
            None if self.is_dynamic() => "any type".into(),
            None => self.kind().into(),
        }
    }
}

/// The type as a constraint is written, such as `list(object({a=optional(string)}))`.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index: usize| if index == 0 { "" } else { "," };
        match self {
            Type::Dynamic => f.write_str("any"),
            Type::Bool | Type::Number | Type::String => f.write_str(self.kind()),
            Type::List(element) => write!(f, "list({element})"),
            Type::Set(element) => write!(f, "set({element})"),
            Type::Map(element) => write!(f, "map({element})"),
            Type::Tuple(tuple) => {
                f.write_str("tuple([")?;
                tuple.iter().enumerate().try_for_each(|(index, ty)| write!(f, "{}{ty}", comma(index)))?;
                f.write_str("])")
            }
            Type::Object(object) => {
                f.write_str("object({")?;
                for (index, (name, ty)) in object.iter().enumerate() {
                    if object.is_optional_at(index) {
                        write!(f, "{}{name}=optional({ty})", comma(index))?;
                    } else {
                        write!(f, "{}{name}={ty}", comma(index))?;
                    }
                }
                f.write_str("})")
            }
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
