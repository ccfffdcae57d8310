//! Types as JSON, such as `["list","string"]`.

use std::cell::RefCell;

use super::{
    reader::{Reader, Token},
    write_string,
};
use crate::{Error, MAX_DEPTH, Str, Type};

impl Type {
    /// The type as compact JSON.
    pub fn to_json(&self) -> String {
        let mut out = String::with_capacity(self.part_count().min(1 << 10) * 24);
        self.write_json(&mut out);
        out
    }

    /// Appends what [`Type::to_json`] returns.
    #[doc(hidden)]
    pub fn write_json(&self, out: &mut String) {
        if !self.is_primitive() && !self.is_dynamic() {
            out.push('[');
        }
        out.push('"');
        out.push_str(self.kind());
        out.push('"');
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                out.push(',');
                element.write_json(out);
            }
            Type::Tuple(types) => write_group(out, ['[', ']'], types.iter(), |out, ty| ty.write_json(out)),
            Type::Object(object) => {
                write_group(out, ['{', '}'], object.iter(), |out, (name, ty)| {
                    write_string(out, name);
                    out.push(':');
                    ty.write_json(out);
                });
                if object.optional_names().next().is_some() {
                    write_group(out, ['[', ']'], object.optional_names(), write_string);
                }
            }
            _ => return,
        }
        out.push(']');
    }

    /// Reads what [`Type::to_json`] writes.
    pub fn from_json(bytes: &[u8]) -> Result<Type, Error> {
        Reader::document(bytes, |reader| read(reader, 0))
    }
}

fn write_group<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    write: fn(&mut String, T),
) {
    out.extend([',', open]);
    for (position, item) in items.enumerate() {
        if position > 0 {
            out.push(',');
        }
        write(out, item);
    }
    out.push(close);
}

fn invalid() -> Error {
    Error::new("invalid type description")
}

/// The text of a type that is longer is not kept for the next value, as the thread may last for long.
const LONGEST: usize = 16 << 10;

/// Writes the type of a dynamic value. Those of one resource's objects are mostly the same.
pub(super) fn write_often_repeated(out: &mut String, ty: &Type) {
    thread_local! {
        static LATEST: RefCell<Option<(Box<str>, Type)>> = const { RefCell::new(None) };
    }
    LATEST.with_borrow_mut(|latest| {
        if let Some((text, _)) = latest.as_ref().filter(|(_, known)| known == ty) {
            return out.push_str(text);
        }
        let start = out.len();
        ty.write_json(out);
        if ty.part_count() > 1 && out.len() - start <= LONGEST {
            *latest = Some((out[start..].into(), ty.clone()));
        }
    });
}

/// Reads the type of a dynamic value. Those of one resource's objects are mostly the same, and so come to share one.
pub(super) fn read_often_repeated(reader: &mut Reader<'_>) -> Result<Type, Error> {
    thread_local! {
        static LATEST: RefCell<Option<(Box<[u8]>, Type)>> = const { RefCell::new(None) };
    }
    reader.peek();
    let rest = reader.rest();
    LATEST.with_borrow_mut(|latest| {
        if let Some((text, ty)) = latest.as_ref().filter(|(text, _)| rest.starts_with(text)) {
            reader.take_run(|_| text.len());
            return Ok(ty.clone());
        }
        let ty = read(reader, 0)?;
        let text = &rest[..rest.len() - reader.rest().len()];
        if ty.part_count() > 1 && text.len() <= LONGEST {
            *latest = Some((text.into(), ty.clone()));
        }
        Ok(ty)
    })
}

fn read(reader: &mut Reader<'_>, depth: usize) -> Result<Type, Error> {
    match reader.token()? {
        Token::String(name) => [Type::String, Type::Number, Type::Bool, Type::Dynamic]
            .into_iter()
            .find(|ty| ty.kind() == name)
            .ok_or_else(invalid),
        _ if depth >= MAX_DEPTH => Err(crate::too_deep()),
        Token::Array => {
            let (mut kind, mut ty) = (None, None);
            reader.elements(|reader| {
                match (kind.as_deref(), ty.take()) {
                    (None, _) => kind = Some(reader.string()?),
                    (Some(kind), None) => ty = Some(read_compound(reader, kind, depth + 1)?),
                    (_, Some(object)) => ty = Some(read_optional(reader, &object)?),
                }
                Ok(())
            })?;
            ty.ok_or_else(invalid)
        }
        _ => Err(invalid()),
    }
}

fn read_compound(reader: &mut Reader<'_>, kind: &str, depth: usize) -> Result<Type, Error> {
    match kind {
        "list" => read(reader, depth).map(Type::list),
        "set" => read(reader, depth).map(Type::set),
        "map" => read(reader, depth).map(Type::map),
        "tuple" if matches!(reader.token()?, Token::Array) => {
            let mut types = Vec::new();
            reader.elements(|reader| read(reader, depth).map(|ty| types.push(ty)))?;
            Ok(Type::tuple(types))
        }
        "object" if matches!(reader.token()?, Token::Object) => {
            let mut attributes: Vec<(Str, Type)> = Vec::new();
            reader.entries(|reader, name| read(reader, depth).map(|ty| attributes.push((name.into(), ty))))?;
            Ok(Type::object(attributes))
        }
        _ => Err(invalid()),
    }
}

fn read_optional(reader: &mut Reader<'_>, ty: &Type) -> Result<Type, Error> {
    let (Some(object), Token::Array) = (ty.as_object(), reader.token()?) else { return Err(invalid()) };
    let mut optional = vec![false; object.len()];
    reader.elements(|reader| {
        optional[object.keys().position(&reader.string()?).ok_or_else(invalid)?] = true;
        Ok(())
    })?;
    let attributes = object.iter().zip(optional).map(|((name, ty), optional)| (name.clone(), ty.clone(), optional));
    Ok(Type::object_with_optional(attributes))
}
