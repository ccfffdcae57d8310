//! From JSON to values.

use super::reader::{Reader, Token};
use crate::{Error, Keys, MAX_DEPTH, Number, ObjectType, PathStep, Str, Type, Value, nfc};

/// Reads a value of the type. A missing attribute is null and an extra one an error; primitives are converted.
pub fn decode(bytes: &[u8], ty: &Type) -> Result<Value, Error> {
    Reader::text_document(bytes, |reader| {
        Decoder { lenient: false, plain: false }.value(reader, &ty.without_optional())
    })
}

/// Like [`decode`], but drops the attributes that the type lacks.
pub fn decode_lenient(bytes: &[u8], ty: &Type) -> Result<Value, Error> {
    Reader::text_document(bytes, |reader| Decoder { lenient: true, plain: false }.value(reader, &ty.without_optional()))
}

/// Like [`decode`], but where the type is dynamic it takes any JSON, as [`decode_implied`] does, and no wrapper.
pub fn decode_plain(bytes: &[u8], ty: &Type) -> Result<Value, Error> {
    Reader::text_document(bytes, |reader| Decoder { lenient: false, plain: true }.value(reader, &ty.without_optional()))
}

/// Reads any JSON: arrays become tuples, and objects objects. A key may repeat only with values of one type.
pub fn decode_implied(bytes: &[u8]) -> Result<Value, Error> {
    Reader::text_document(bytes, |reader| implied(reader, 0))
}

/// Like [`decode_implied`], but reads only the first value, and also returns the bytes that follow it.
#[doc(hidden)]
pub fn decode_implied_prefix(bytes: &[u8]) -> Result<(Value, &[u8]), Error> {
    Reader::document(bytes, |reader| Ok((implied(reader, 0)?, reader.take_rest())))
}

/// The length of the value that `bytes` start with, which is only checked to be JSON.
#[doc(hidden)]
pub fn prefix_length(bytes: &[u8]) -> Result<usize, Error> {
    Reader::document(bytes, |reader| reader.skip().map(|()| bytes.len() - reader.take_rest().len()))
}

/// Whether this is JSON whose objects have only the attributes that the type gives them. It builds nothing.
#[doc(hidden)]
pub fn fits(bytes: &[u8], ty: &Type) -> bool {
    Reader::document(bytes, |reader| check_attributes(reader, ty)).is_ok()
}

fn check_attributes(reader: &mut Reader<'_>, ty: &Type) -> Result<(), Error> {
    if !matches!(std::iter::successors(Some(ty), |ty| ty.element()).last(), Some(Type::Object(_))) {
        return reader.skip();
    }
    let misfit = || Error::new("the value does not fit the type");
    match (reader.token()?, ty.element()) {
        (Token::Null, _) => Ok(()),
        (Token::Array, Some(element)) => reader.elements(|reader| check_attributes(reader, element)),
        (Token::Object, element) => reader
            .entries(|reader, name| check_attributes(reader, element.or_else(|| ty.attr(&name)).ok_or_else(misfit)?)),
        _ => Err(misfit()),
    }
}

fn number(text: &str) -> Result<Value, Error> {
    Ok(Number::parse(text)?.into())
}

fn implied(reader: &mut Reader<'_>, depth: usize) -> Result<Value, Error> {
    Ok(match reader.token()? {
        Token::Null => Value::NULL,
        Token::Bool(value) => Value::bool(value),
        Token::Number(text) => number(text)?,
        Token::String(text) => Value::string(text),
        _ if depth >= MAX_DEPTH => return Err(crate::too_deep()),
        Token::Array => {
            let mut items = Vec::new();
            reader.elements(|reader| implied(reader, depth + 1).map(|item| items.push(item)))?;
            Value::tuple(items)
        }
        Token::Object => {
            let mut entries: Vec<(Str, Value)> = Vec::new();
            reader.entries(|reader, key| implied(reader, depth + 1).map(|item| entries.push((key.into(), item))))?;
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            if entries.windows(2).any(|pair| pair[0].0 == pair[1].0 && pair[0].1.ty() != pair[1].1.ty()) {
                return Err(Error::new("an object has the same key twice, with values of different types"));
            }
            Value::object(entries)
        }
    })
}

#[derive(Clone, Copy)]
struct Decoder {
    lenient: bool,
    plain: bool,
}

impl Decoder {
    fn value(self, reader: &mut Reader<'_>, ty: &Type) -> Result<Value, Error> {
        if self.plain && *ty == Type::Dynamic {
            return implied(reader, 0);
        }
        match (reader.token()?, ty) {
            (Token::Null, _) => Ok(Value::null(ty.clone())),
            (Token::String(text), Type::String | Type::Number | Type::Bool) => match Value::string(text) {
                text if text.ty() == ty => Ok(text),
                text => text.convert(ty),
            },
            (Token::Bool(value), Type::Bool | Type::String) => Value::bool(value).convert(ty),
            (Token::Number(text), Type::Number) => number(text),
            (Token::Number(text), Type::String) => Ok(Value::string(text)),
            (Token::Array, Type::List(element) | Type::Set(element)) => {
                Value::try_collection(ty, None, self.elements(reader, std::iter::repeat(&**element))?)
            }
            (Token::Array, Type::Tuple(types)) => match self.elements(reader, types.iter())? {
                items if items.len() == types.len() => Ok(Value::tuple(items)),
                _ => Err(Error::new("the tuple has too few elements")),
            },
            (Token::Object, Type::Map(element)) => {
                let mut entries = Vec::new();
                reader.entries(|reader, key| {
                    let item = self.value(reader, element).map_err(|error| error.within(PathStep::Key((*key).into())));
                    item.map(|item| entries.push((key, item)))
                })?;
                let (keys, items) = Keys::split(entries);
                Value::try_collection(ty, Some(keys), items)
            }
            (Token::Object, Type::Object(object)) => Ok(Value::object_of(ty, self.attributes(reader, object)?)),
            (Token::Object, Type::Dynamic) => self.wrapped(reader),
            (_, Type::Dynamic) => Err(Error::new("an object with \"type\" and \"value\" is required")),
            _ => Err(Error::new(format!("{} required", ty.friendly_name()))),
        }
    }

    fn elements<'t>(
        self,
        reader: &mut Reader<'_>,
        mut types: impl Iterator<Item = &'t Type>,
    ) -> Result<Vec<Value>, Error> {
        let mut items = Vec::new();
        reader.elements(|reader| {
            let ty = types.next().ok_or_else(|| Error::new("the tuple has too many elements"))?;
            items.push(self.value(reader, ty).map_err(|error| error.within(PathStep::Index(items.len())))?);
            Ok(())
        })?;
        Ok(items)
    }

    fn attributes(self, reader: &mut Reader<'_>, object: &ObjectType) -> Result<Vec<Value>, Error> {
        let mut items: Vec<Option<Value>> = vec![None; object.len()];
        let mut next = 0;
        reader.entries(|reader, key| {
            let in_order = object.keys().get(next).is_some_and(|name| **name == *key);
            let index = match if in_order { Some(next) } else { object.keys().position(&nfc(&key)) } {
                Some(index) => index,
                None if self.lenient => return reader.skip(),
                None => return Err(Error::new(format!("unsupported attribute {key:?}"))),
            };
            let item = self.value(reader, &object.types()[index]);
            items[index] = Some(item.map_err(|error| error.within(PathStep::Attr(key.into())))?);
            next = index + 1;
            Ok(())
        })?;
        Ok(items
            .into_iter()
            .zip(object.types())
            .map(|(item, ty)| item.unwrap_or_else(|| Value::null(ty.clone())))
            .collect())
    }

    fn wrapped(self, reader: &mut Reader<'_>) -> Result<Value, Error> {
        let (mut ty, mut content) = (None, None);
        reader.entries(|reader, key| match &*key {
            "type" => super::types::read_often_repeated(reader).map(|read| ty = Some(read)),
            "value" => {
                content = Some(reader.clone());
                reader.skip()
            }
            _ => Err(Error::new("a value of dynamic type may have only the keys \"type\" and \"value\"")),
        })?;
        match (ty, content) {
            (Some(ty), Some(mut content)) => self.value(&mut content, &ty.without_optional()),
            _ => Err(Error::new("a value of dynamic type needs both \"type\" and \"value\"")),
        }
    }
}
