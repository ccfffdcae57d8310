//! From values to JSON.

use std::fmt::Write;

use crate::{Error, Type, Value, View, codec};

/// The value as compact JSON, against the type. Unknown values and infinite numbers are errors.
pub fn encode(value: &Value, ty: &Type) -> Result<String, Error> {
    // Punctuation and types take about as much as the content. The cap is for values that fail early.
    let mut out = String::with_capacity((2 * value.size()).min(1 << 20) as usize);
    write(&mut out, value, ty).map(|()| out)
}

/// The value as compact JSON against its own type, and so with no wrappers.
pub fn encode_plain(value: &Value) -> Result<String, Error> {
    encode(value, value.ty())
}

/// Appends what [`encode`] returns.
#[doc(hidden)]
pub fn write(out: &mut String, value: &Value, ty: &Type) -> Result<(), Error> {
    if ty.is_dynamic() && !value.ty().is_dynamic() {
        out.push_str("{\"value\":");
        write(out, value, value.ty())?;
        out.push_str(",\"type\":");
        super::types::write_often_repeated(out, value.ty());
        out.push('}');
        return Ok(());
    }
    let value = codec::shaped(value, ty)?;
    match value.view() {
        View::Null => out.push_str("null"),
        View::Unknown => return Err(Error::new("a value that is not known yet cannot be written as JSON")),
        View::Bool(value) => out.push_str(if value { "true" } else { "false" }),
        View::Number(number) if number.is_infinite() => return Err(Error::new("infinity cannot be written as JSON")),
        View::Number(number) => write!(out, "{number}").map_err(|error| Error::new(error.to_string()))?,
        View::String(text) => write_string(out, text),
        _ => {
            let entries = value.as_entries();
            out.push(if entries.is_some() { '{' } else { '[' });
            codec::each_member(&value, ty, |position, member, ty| {
                if position > 0 {
                    out.push(',');
                }
                if let Some(entries) = entries {
                    write_string(out, &entries.keys[position]);
                    out.push(':');
                }
                write(out, member, ty)
            })?;
            out.push(if entries.is_some() { '}' } else { ']' });
        }
    }
    Ok(())
}

/// The bytes that are escaped, and 0xe2, which starts the line and paragraph separators.
#[doc(hidden)]
pub static NEEDS_CARE: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, ..b' ' | b'"' | b'\\' | b'<' | b'>' | b'&' | 0xe2);
        byte += 1;
    }
    table
};

/// Appends a JSON string, escaped as Go does: `<`, `>`, `&`, U+2028 and U+2029 too.
#[doc(hidden)]
pub fn write_string(out: &mut String, text: &str) {
    out.reserve(text.len() + 2);
    out.push('"');
    if text.bytes().any(|byte| NEEDS_CARE[usize::from(byte)]) {
        write_escaped(out, text);
    } else {
        out.push_str(text);
    }
    out.push('"');
}

#[inline(never)]
fn write_escaped(out: &mut String, text: &str) {
    let mut written = 0;
    for (position, byte) in text.bytes().enumerate().filter(|(_, byte)| NEEDS_CARE[usize::from(*byte)]) {
        let character = match byte {
            ..b' ' | b'"' | b'\\' | b'<' | b'>' | b'&' => char::from(byte),
            0xe2 if text[position..].starts_with('\u{2028}') => '\u{2028}',
            0xe2 if text[position..].starts_with('\u{2029}') => '\u{2029}',
            _ => continue,
        };
        out.push_str(&text[written..position]);
        written = position + character.len_utf8();
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ => {
                out.push_str("\\u");
                out.extend(
                    [12, 8, 4, 0].iter().filter_map(|shift| char::from_digit(u32::from(character) >> shift & 15, 16)),
                );
            }
        }
    }
    out.push_str(&text[written..]);
}
