//! What a YAML scalar means.

use ferrosol_value::{Number, Value};

use crate::{encoding::decode_base64, time::Time};

/// The one fault that is a limit of Ferrosol's own.
pub(super) const TOO_LARGE: &str = "a number is beyond the limit";

type Result<T> = std::result::Result<T, &'static str>;

/// The value of a scalar, given the name of its standard tag or else an empty one.
pub(super) fn resolve(text: &str, tag: &str, quoted: bool) -> Result<Value> {
    let could_be_typed = text.bytes().next().is_none_or(|first| b"+-.0123456789yYnNtTfFoO~".contains(&first));
    match tag {
        "binary" if decode_base64(text).is_none() => Err("a !!binary value is not Base64"),
        "str" | "binary" => Ok(text.into()),
        "" | "bool" | "int" | "float" | "null" | "timestamp" => match (could_be_typed, quoted) {
            (true, true) => Ok(text.into()),
            _ => match (plain(text, tag)?, tag) {
                (Some(value), _) => Ok(value),
                (None, "") => Ok(text.into()),
                (None, "null") => Ok(Value::NULL),
                (None, _) => Err("a value does not suit its tag"),
            },
        },
        _ => Err("a tag is not supported"),
    }
}

fn plain(text: &str, tag: &str) -> Result<Option<Value>> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::NULL),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(false.into()),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(Number::INFINITY.into()),
        "-.inf" | "-.Inf" | "-.INF" => Some(Number::INFINITY.neg().into()),
        ".nan" | ".NaN" | ".NAN" => return Err("NaN is not a number"),
        _ => match Time::parse_yaml(text).filter(|_| matches!(tag, "" | "timestamp")) {
            Some(time) => Some(time.to_string().into()),
            None => number(text)?.map(Value::from),
        },
    })
}

fn number(text: &str) -> Result<Option<Number>> {
    for (prefix, base) in [("0x", 16), ("0o", 8)] {
        let is_digits = |digits: &&str| !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(base));
        if let Some(digits) = text.strip_prefix(prefix).filter(is_digits) {
            return u64::from_str_radix(digits, base)
                .map(|number| Some(number.into()))
                .map_err(|_| "a number is out of range");
        }
    }
    if !text.starts_with('.') && !text.bytes().all(|byte| b"+-.0123456789eE".contains(&byte)) {
        return Ok(None);
    }
    match Number::parse(text) {
        Err(ferrosol_value::NumberError::Range) => Err(TOO_LARGE),
        parsed => Ok(parsed.ok()),
    }
}
