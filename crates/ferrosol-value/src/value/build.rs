//! Constructors.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Container, Repr, Value, set_order};
use crate::{Error, Keys, Marks, Number, ObjectType, Refinements, Str, Type, keys::normalized};

impl Value {
    /// The `null` of the language, whose type is not decided.
    pub const NULL: Value = Value::new(Repr::Null(Type::Dynamic));

    /// An unknown value of unknown type.
    pub const DYNAMIC: Value = Value::new(Repr::Unknown(Type::Dynamic, None));

    const fn new(repr: Repr) -> Value {
        Value { repr, marks: Marks::none() }
    }

    /// A null of the type.
    pub fn null(ty: Type) -> Value {
        Value::new(Repr::Null(required(ty)))
    }

    /// An unknown value of the type, which may turn out to be null.
    pub fn unknown(ty: Type) -> Value {
        Value::new(Repr::Unknown(required(ty), None))
    }

    /// An unknown value within limits. Where they leave one choice the result is known: a list of a certain length,
    /// say, is a known list of unknowns.
    pub fn refined(ty: Type, refinements: Refinements) -> Value {
        let (refinements, ty) = (refinements.for_type(&ty), required(ty));
        refinements
            .only_value(&ty)
            .unwrap_or_else(|| Value::new(Repr::Unknown(ty, (!refinements.is_empty()).then(|| Arc::new(refinements)))))
    }

    /// The same value; if it is unknown, with the refinement that it is not null.
    #[must_use]
    pub fn not_null(self) -> Value {
        match self.refinements() {
            Some(known) if !known.not_null => {
                let mut refinements = known.clone();
                refinements.not_null = true;
                Value::refined(self.ty().clone(), refinements).with_marks(&self.marks)
            }
            _ => self,
        }
    }

    /// A bool.
    pub const fn bool(value: bool) -> Value {
        Value::new(Repr::Bool(value))
    }

    /// A number.
    pub fn number(number: impl Into<Number>) -> Value {
        Value::new(Repr::Number(number.into()))
    }

    /// A string, normalised to NFC.
    pub fn string(text: impl Into<Str>) -> Value {
        Value::new(Repr::String(normalized(text.into())))
    }

    /// A list. `element` is its element type unless the items say otherwise. If they differ in type, the result is
    /// a tuple; to make that an error, [convert](Value::convert) a tuple instead.
    pub fn list(element: Type, items: impl IntoIterator<Item = Value>) -> Value {
        Value::collection(&Type::list(element), None, items.into_iter().collect())
    }

    /// A set, typed as by [`Value::list`]. The items are put in canonical order, wholly known duplicates
    /// are dropped, and their marks move to the set itself.
    pub fn set(element: Type, items: impl IntoIterator<Item = Value>) -> Value {
        Value::collection(&Type::set(element), None, items.into_iter().collect())
    }

    /// A map, or an object if the items differ in type. Of two entries with one key, the later wins.
    pub fn map<K: Into<Str>>(element: Type, entries: impl IntoIterator<Item = (K, Value)>) -> Value {
        let (keys, items) = Keys::split(entries);
        Value::collection(&Type::map(element), Some(keys), items)
    }

    /// A tuple.
    pub fn tuple(items: impl IntoIterator<Item = Value>) -> Value {
        let items: Vec<Value> = items.into_iter().collect();
        Value::assemble(Type::tuple(types_of(&items)), None, items)
    }

    /// An object, from attributes in any order. Of two with one name, the later wins.
    pub fn object<K: Into<Str>>(attributes: impl IntoIterator<Item = (K, Value)>) -> Value {
        let (keys, items) = Keys::split(attributes);
        Value::object_from_keys(&keys, items)
    }

    /// An object from a ready key table and one item for each key. Missing items are null and extra ones dropped.
    #[doc(hidden)]
    pub fn object_from_keys(keys: &Keys, mut items: Vec<Value>) -> Value {
        items.resize(keys.len(), Value::NULL);
        Value::assemble(object_type(keys, &items), None, items)
    }

    /// An object with the attributes of `ty`, from their values in the type's order. This is the fast way to build
    /// many objects of one type: they share it wherever their attributes' types agree with it.
    pub fn object_of(ty: &Type, items: Vec<Value>) -> Value {
        match ty.as_object() {
            Some(object) if !ty.has_optional() && have_types(&items, object.types()) => {
                Value::assemble(ty.clone(), None, items)
            }
            Some(object) => Value::object_from_keys(object.keys(), items),
            None => Value::object_from_keys(&Keys::default(), items),
        }
    }

    /// A container of the same kind, keys and marks that holds `items` in place of [`Value::members`]. Any other
    /// value is returned as it is.
    #[must_use]
    pub fn with_members(&self, items: Vec<Value>) -> Value {
        let Some(container) = self.container() else { return self.clone() };
        let rebuilt = match &container.ty {
            Type::Object(_) => Value::object_of(&container.ty, items),
            Type::Tuple(types) if have_types(&items, types) => Value::assemble(container.ty.clone(), None, items),
            Type::Tuple(_) => Value::tuple(items),
            ty => Value::collection(ty, container.map_keys.clone(), items),
        };
        rebuilt.with_marks(&self.marks)
    }

    /// A list, set or map of the kind of `ty`, checked: it fails unless the items share one type. A map takes one
    /// item for each of its `keys`.
    #[doc(hidden)]
    pub fn try_collection(ty: &Type, keys: Option<Keys>, items: Vec<Value>) -> Result<Value, Error> {
        if !ty.is_collection() || matches!(ty, Type::Map(_)) != keys.is_some() {
            return Err(Error::new(format!("{} cannot be built from these elements", ty.friendly_name())));
        }
        let built = Value::collection(ty, keys, items);
        if built.ty().is_collection() { Ok(built) } else { Err(Error::new("all elements must have the same type")) }
    }

    /// A collection of the kind of `ty`. The items decide the element type if they can.
    pub(crate) fn collection(ty: &Type, keys: Option<Keys>, mut items: Vec<Value>) -> Value {
        if let Some(keys) = &keys {
            items.resize(keys.len(), Value::NULL);
        }
        let mut types = items.iter().map(Value::ty).filter(|ty| !ty.is_dynamic());
        let ty = match (types.next(), &keys) {
            (None, _) => ty.without_optional(),
            (Some(element), _) if types.all(|ty| ty == element) => ty.with_element(element.clone()),
            (_, Some(keys)) => return Value::object_from_keys(keys, items),
            (_, None) => return Value::tuple(items),
        };
        for item in &mut items {
            if let (Repr::Null(own @ Type::Dynamic) | Repr::Unknown(own @ Type::Dynamic, _), Some(element)) =
                (&mut item.repr, ty.element())
            {
                *own = element.clone();
            }
        }
        if !matches!(ty, Type::Set(_)) {
            return Value::assemble(ty, keys, items);
        }
        let mut marks = Marks::none();
        for item in items.iter_mut().filter(|item| item.has_marks()) {
            marks.add(&item.deep_marks());
            *item = item.unmarked_deep();
        }
        Value { marks, ..Value::assemble(ty, None, set_order::canonical(items)) }
    }

    pub(super) fn assemble(ty: Type, map_keys: Option<Keys>, items: Vec<Value>) -> Value {
        let (mut flags, mut depth, mut element_count) = (0, 0, items.len());
        let keys = ty.as_object().map(ObjectType::keys).or(map_keys.as_ref());
        let mut size = keys.map_or(0, |keys| keys.iter().map(|key| key.len() as u64).sum()) + 4;
        for item in &items {
            flags |= item.flags();
            size = size.saturating_add(item.size());
            if let Some(inner) = item.container() {
                depth = inner.depth.max(depth);
                element_count = element_count.saturating_add(inner.element_count as usize);
            }
        }
        Value::new(Repr::Container(Arc::new(Container {
            ty,
            map_keys,
            items: items.into(),
            flags,
            depth: depth.saturating_add(1),
            size: size.try_into().unwrap_or(u32::MAX),
            element_count: element_count.try_into().unwrap_or(u32::MAX),
            charge: None,
            index: Default::default(),
        })))
    }
}

/// Objects are mostly built in runs of one type, as by a loop or a decoder. Sharing that type halves their memory.
fn object_type(keys: &Keys, items: &[Value]) -> Type {
    /// The type of a larger object is not kept, as the thread may last for long.
    const LARGEST: usize = 1 << 10;
    thread_local! {
        /// By their number of attributes, since the runs of nested objects alternate.
        static RECENT: RefCell<[Type; 8]> = const { RefCell::new([const { Type::Dynamic }; 8]) };
    }
    RECENT.with_borrow_mut(|recent| {
        let recent = &mut recent[items.len() % 8];
        if recent.as_object().is_some_and(|known| known.keys() == keys && have_types(items, known.types())) {
            return recent.clone();
        }
        let ty = Type::from_keys(keys.clone(), types_of(items).collect(), Box::default());
        let size = || keys.iter().map(|key| key.len() as u64).chain(items.iter().map(Value::size)).sum::<u64>();
        if ty.part_count() <= LARGEST && size() <= LARGEST as u64 {
            *recent = ty.clone();
        }
        ty
    })
}

fn required(ty: Type) -> Type {
    if ty.has_optional() { ty.without_optional() } else { ty }
}

fn types_of(items: &[Value]) -> impl Iterator<Item = Type> {
    items.iter().map(|item| item.ty().clone())
}

fn have_types(items: &[Value], types: &[Type]) -> bool {
    items.iter().map(Value::ty).eq(types)
}

macro_rules! convert_with {
    ($constructor:ident: $($source:ty),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Value {
                Value::$constructor(source)
            }
        }
    )*};
}

convert_with!(bool: bool);
convert_with!(number: Number, i32, i64, u32, u64, usize);
convert_with!(string: &str, String, Str, std::borrow::Cow<'_, str>);
