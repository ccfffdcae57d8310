//! Giving computed attributes the values that a test names, or invented ones.

use std::hash::{DefaultHasher, Hash, Hasher};

use ferrosol_change::{Block, Nesting};
use ferrosol_value::{Error, PathStep, Type, Value};

const INVENTED_LENGTH: usize = 8;

/// Decides the invented values of one object.
#[derive(Clone, Copy)]
pub(crate) struct Seed(pub u64);

impl Seed {
    pub fn random() -> Self {
        Self(rand::random())
    }

    fn with(self, part: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        (self.0, part).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// Replaces each computed attribute that is null. `given` is an object of values to prefer.
///
/// What is invented depends only on `seed` and the attribute's name, so a plan can be repeated.
pub(crate) fn fill(schema: &Block, object: &Value, given: Option<&Value>, seed: Seed) -> Result<Value, Error> {
    let Some(entries) = object.as_entries() else { return Ok(object.clone()) };
    let mut filled = Vec::new();
    for (name, value) in entries.iter() {
        let (given, seed) = (given.and_then(|given| given.get(name)), seed.with(name));
        let result = match (schema.attributes().get(&**name), schema.blocks().get(&**name)) {
            (Some(attribute), _) if attribute.computed && value.is_null() => {
                given.map_or_else(|| Ok(invent(value.ty(), seed)), |given| complete(given, value.ty(), seed))
            }
            (Some(attribute), _) => match attribute.nested() {
                Some(nested) => fill_nested(&nested.block, nested.nesting, value, given, seed),
                None => Ok(value.clone()),
            },
            (None, Some(nested)) => fill_nested(&nested.block, nested.nesting, value, given, seed),
            (None, None) => Ok(value.clone()),
        };
        filled.push(result.map_err(|error| error.within(PathStep::Attr(name.clone())))?);
    }
    Ok(object.with_members(filled))
}

/// One given object serves every element, as the configuration decides how many there are.
fn fill_nested(
    schema: &Block,
    nesting: Nesting,
    value: &Value,
    given: Option<&Value>,
    seed: Seed,
) -> Result<Value, Error> {
    let given = given.filter(|given| !given.is_null());
    if value.members().is_empty() {
        return Ok(value.clone());
    }
    if given.is_some_and(|given| given.as_entries().is_none()) {
        return Err(Error::new("one object is required, which applies to every nested block or element"));
    }
    if matches!(nesting, Nesting::Single | Nesting::Group) {
        return fill(schema, value, given, seed);
    }
    let elements = value.members().iter().enumerate().map(|(at, element)| fill(schema, element, given, seed.with(at)));
    Ok(value.with_members(elements.collect::<Result<_, _>>()?))
}

/// Converts a given value, inventing the attributes that its objects leave out.
fn complete(given: &Value, ty: &Type, seed: Seed) -> Result<Value, Error> {
    let completed = match (ty.as_object(), ty.element(), given.as_entries(), given.as_slice()) {
        (Some(object), _, Some(_), _) => {
            let attributes = object.iter().map(|(name, ty)| {
                let seed = seed.with(name);
                let value = given.get(name).map_or_else(|| Ok(invent(ty, seed)), |given| complete(given, ty, seed));
                Ok((name.clone(), value.map_err(|error| error.within(PathStep::Attr(name.clone())))?))
            });
            Value::object(attributes.collect::<Result<Vec<_>, Error>>()?)
        }
        (_, Some(element), Some(entries), _) => {
            let entries =
                entries.iter().map(|(key, given)| Ok((key.clone(), complete(given, element, seed.with(key))?)));
            Value::object(entries.collect::<Result<Vec<_>, Error>>()?)
        }
        (_, Some(element), _, Some(items)) => {
            let items = items.iter().enumerate().map(|(at, given)| complete(given, element, seed.with(at)));
            Value::tuple(items.collect::<Result<Vec<_>, _>>()?)
        }
        _ => given.clone(),
    };
    completed.convert(ty)
}

/// A random string, zero, false, an empty collection, or an object of those.
fn invent(ty: &Type, seed: Seed) -> Value {
    const ALPHABET: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
    let random = |at| char::from(ALPHABET[seed.with(at).0 as usize % ALPHABET.len()]);
    match ty {
        Type::String => Value::string((0..INVENTED_LENGTH).map(random).collect::<String>()),
        Type::Number => Value::from(0),
        Type::Bool => Value::bool(false),
        Type::Object(object) => {
            Value::object(object.iter().map(|(name, ty)| (name.clone(), invent(ty, seed.with(name)))))
        }
        Type::Tuple(types) => Value::tuple(types.iter().enumerate().map(|(at, ty)| invent(ty, seed.with(at)))),
        Type::Map(_) => Value::object::<&str>([]).convert(ty).unwrap_or_else(|_| Value::null(ty.clone())),
        _ => Value::tuple([]).convert(ty).unwrap_or_else(|_| Value::null(ty.clone())),
    }
}
