//! `serde` for values and types, in any self-describing format.
//!
//! A value is one flat sequence, so that no format's nesting limit applies: its type as JSON text, then its parts in
//! order, led by the type. Saved plans hold this form, so it must stay readable.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::value::RawValue;

use crate::{Bound, Keys, Marks, Number, Refinements, Type, Value, View};

/// Stands before a sensitive part.
const SENSITIVE: i64 = -1;
/// An unknown with no refinements.
const UNKNOWN: i64 = -2;
/// An unknown, followed by its refinements.
const REFINED: i64 = -3;
/// Stands before a concealed part, and after any `SENSITIVE`.
const CONCEALED: i64 = -4;

/// A null, a bool, a string, key or number, or else a length or one of the codes above.
#[derive(Serialize)]
#[serde(untagged)]
enum Token<'a> {
    Null,
    Bool(bool),
    Text(Cow<'a, str>),
    Code(i64),
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.has_ephemeral() {
            return Err(ser::Error::custom("an ephemeral value must not be stored"));
        }
        let mut tokens = Vec::with_capacity(self.element_count() + 2);
        tokens.push(Token::Text(self.ty().to_json().into()));
        flatten(self, &mut tokens);
        tokens.serialize(serializer)
    }
}

fn number_token(number: &Number) -> Token<'static> {
    Token::Text(format!("{}@{}", number.to_exact_text(), number.precision()).into())
}

fn flatten<'a>(value: &'a Value, tokens: &mut Vec<Token<'a>>) {
    let length = |length: usize| Token::Code(i64::try_from(length).unwrap_or(i64::MAX));
    if value.is_sensitive() {
        tokens.push(Token::Code(SENSITIVE));
    }
    if value.marks().is_concealed() {
        tokens.push(Token::Code(CONCEALED));
    }
    match (value.view(), value.refinements()) {
        (_, Some(known)) if known.is_empty() => tokens.push(Token::Code(UNKNOWN)),
        (_, Some(known)) => {
            tokens.extend([Token::Code(REFINED), Token::Bool(known.not_null), Token::Text((*known.prefix).into())]);
            for bound in [&known.lower, &known.upper] {
                match bound {
                    Some(bound) => tokens.extend([Token::Bool(bound.inclusive), number_token(&bound.value)]),
                    None => tokens.push(Token::Null),
                }
            }
            tokens.extend([length(known.min_length), known.max_length.map_or(Token::Null, length)]);
        }
        (View::Null, _) => tokens.push(Token::Null),
        (View::Bool(value), _) => tokens.push(Token::Bool(value)),
        (View::Number(number), _) => tokens.push(number_token(number)),
        (View::String(text), _) => tokens.push(Token::Text(text.into())),
        (view, _) => {
            tokens.push(length(value.members().len()));
            if let View::Map(entries) = view {
                tokens.extend(entries.keys.iter().map(|key| Token::Text((**key).into())));
            }
            value.members().iter().for_each(|member| flatten(member, tokens));
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
        let mut tokens = Tokens(Vec::deserialize(deserializer)?.into_iter());
        let ty = tokens.text().and_then(|text| Type::from_json(text.as_bytes()).ok());
        let value = ty.and_then(|ty| tokens.value(&ty)).filter(|_| tokens.0.len() == 0);
        value.ok_or_else(|| de::Error::custom("a stored value is damaged"))
    }
}

struct Tokens<'a>(std::vec::IntoIter<Token<'a>>);

impl<'a> Tokens<'a> {
    fn text(&mut self) -> Option<Cow<'a, str>> {
        if let Token::Text(text) = self.0.next()? { Some(text) } else { None }
    }

    fn value(&mut self, ty: &Type) -> Option<Value> {
        let (mut token, mut marks) = (self.0.next()?, Marks::none());
        for (code, mark) in [(SENSITIVE, Marks::sensitive as fn() -> Marks), (CONCEALED, Marks::concealed)] {
            if matches!(token, Token::Code(found) if found == code) {
                marks.add(&mark());
                token = self.0.next()?;
            }
        }
        Some(self.content(token, ty)?.with_marks(&marks))
    }

    fn content(&mut self, token: Token<'a>, ty: &Type) -> Option<Value> {
        Some(match (token, ty) {
            (Token::Null, _) => Value::null(ty.clone()),
            (Token::Code(UNKNOWN), _) => Value::unknown(ty.clone()),
            (Token::Code(REFINED), _) => Value::refined(ty.clone(), self.refinements()?),
            (Token::Bool(value), Type::Bool) => Value::bool(value),
            (Token::Text(text), Type::String) => Value::string(text),
            (Token::Text(text), Type::Number) => Value::from(read_number(&text)?),
            (Token::Code(0..), Type::Tuple(types)) => Value::tuple(self.values(types.iter())?),
            (Token::Code(0..), Type::Object(object)) => Value::object_of(ty, self.values(object.types().iter())?),
            (Token::Code(length), Type::List(element) | Type::Set(element)) => {
                Value::collection(ty, None, self.values(std::iter::repeat_n(&**element, length.try_into().ok()?))?)
            }
            (Token::Code(length @ 0..), Type::Map(element)) => {
                let keys: Vec<_> = (0..length).map(|_| self.text()).collect::<Option<_>>()?;
                let items = self.values(std::iter::repeat_n(&**element, keys.len()))?;
                let (keys, items) = Keys::split(keys.into_iter().zip(items));
                Value::collection(ty, Some(keys), items)
            }
            _ => return None,
        })
    }

    fn values<'t>(&mut self, types: impl Iterator<Item = &'t Type>) -> Option<Vec<Value>> {
        types.map(|ty| self.value(ty)).collect()
    }

    fn refinements(&mut self) -> Option<Refinements> {
        let Token::Bool(not_null) = self.0.next()? else { return None };
        let (prefix, lower, upper) = (self.text()?.into_owned(), self.bound()?, self.bound()?);
        let mut length =
            || if let Some(Token::Code(length)) = self.0.next() { usize::try_from(length).ok() } else { None };
        Some(Refinements { not_null, prefix, lower, upper, min_length: length()?, max_length: length() })
    }

    fn bound(&mut self) -> Option<Option<Bound>> {
        let Token::Bool(inclusive) = self.0.next()? else { return Some(None) };
        Some(Some(Bound { value: read_number(&self.text()?)?, inclusive }))
    }
}

fn read_number(text: &str) -> Option<Number> {
    let (digits, precision) = text.split_once('@')?;
    Number::parse_at(digits, precision.parse::<std::num::NonZeroU16>().ok()?.get().into()).ok()
}

impl<'de> Deserialize<'de> for Token<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TokenVisitor)
    }
}

struct TokenVisitor;

impl<'de> de::Visitor<'de> for TokenVisitor {
    type Value = Token<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a part of a stored value")
    }

    fn visit_unit<E>(self) -> Result<Token<'de>, E> {
        Ok(Token::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Token<'de>, E> {
        Ok(Token::Bool(value))
    }

    fn visit_i64<E>(self, code: i64) -> Result<Token<'de>, E> {
        Ok(Token::Code(code))
    }

    fn visit_u64<E: de::Error>(self, code: u64) -> Result<Token<'de>, E> {
        i64::try_from(code).map(Token::Code).map_err(E::custom)
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Token<'de>, E> {
        Ok(Token::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Token<'de>, E> {
        Ok(Token::Text(text.to_owned().into()))
    }
}

/// A JSON number with all its digits. It is for `serde_json` alone, as serde has no such numbers of its own.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = crate::json::encode_plain(&self.clone().into()).map_err(ser::Error::custom)?;
        RawValue::from_string(text).map_err(ser::Error::custom)?.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Number, D::Error> {
        Number::parse(Box::<RawValue>::deserialize(deserializer)?.get())
            .map_err(|_| de::Error::custom("expected a number"))
    }
}

/// The shape of [`Type::to_json`].
impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                (self.kind(), element).serialize(serializer)
            }
            Type::Tuple(types) => (self.kind(), &types[..]).serialize(serializer),
            Type::Object(object) => {
                let attributes: std::collections::BTreeMap<_, _> = object.iter().collect();
                match object.optional_names().collect::<Vec<_>>() {
                    optional if optional.is_empty() => (self.kind(), attributes).serialize(serializer),
                    optional => (self.kind(), attributes, optional).serialize(serializer),
                }
            }
            _ => serializer.serialize_str(self.kind()),
        }
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Type, D::Error> {
        Type::from_json(serde_json::Value::deserialize(deserializer)?.to_string().as_bytes()).map_err(de::Error::custom)
    }
}
