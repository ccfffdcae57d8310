//! `jsonencode` and `jsondecode`.

use ferrosol_value::{Refinements, Type, Value, json};

use crate::{
    Error, Function,
    call::Call,
    error::Result,
    function::{Returns::Computed, any, function, string},
    limits,
};

pub(crate) fn functions() -> Vec<Function> {
    vec![
        function("jsondecode", [string("str")], Computed(decoded_type), decode).nullable(),
        function("jsonencode", [any("val").null().unknown()], Type::String, encode),
    ]
}

fn encode(call: &Call<'_>) -> Result {
    let value = &call.args[0];
    if value.is_wholly_known() {
        let text = json::encode_plain(value).map_err(|error| Error::at(0, error.message))?;
        return limits::check_bytes(text.len()).map(|()| text.into());
    }
    let prefix = match value.ty() {
        _ if !value.is_never_null() => "",
        Type::String => "\"",
        ty if ty.is_mapping() => "{",
        ty if ty.is_sequence() => "[",
        _ => "",
    };
    Ok(Value::refined(Type::String, Refinements::not_null().with_exact_prefix(prefix)))
}

/// The first character of an unknown text may give its type away.
fn decoded_type(call: &Call<'_>) -> Result<Type> {
    match call.args[0].refinements().and_then(|known| known.prefix.trim_start().chars().next()) {
        None | Some('{' | '[' | 'n') => Ok(Type::Dynamic),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(_) => Err(Error::at(0, "no JSON text starts as this one does")),
    }
}

fn decode(call: &Call<'_>) -> Result {
    let text = call.str(0);
    if text.len() > limits::MAX_VALUES {
        limits::check_values(text.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count())?;
    }
    let (value, rest) = json::decode_implied_prefix(text.as_bytes()).map_err(|error| Error::of_value(0, &error))?;
    match rest.trim_ascii_start() {
        // The peers overlook a closing bracket too many, so files in use may have one.
        [] | [b']' | b'}', ..] => Ok(value),
        rest => Err(Error::at(0, format!("invalid JSON at byte {}: text follows the value", text.len() - rest.len()))),
    }
}
