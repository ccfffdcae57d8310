//! Values to and from source text: the functions of the built-in provider.

use ferrosol_hcl::{Diagnostics, Source, is_identifier, layout, parse_native};
use ferrosol_value::text::is_printable;
use ferrosol_value::{Entries, Value, View};

/// A wholly known value as a formatted expression.
pub(super) fn encode_expr(value: &Value) -> String {
    layout(&expression(value))
}

pub(super) fn encode_tfvars(value: &Value) -> Result<String, &'static str> {
    let entries = value.as_entries().ok_or("An object or a map is required.")?;
    if !entries.keys().iter().all(|name| is_identifier(name)) {
        return Err("Each key must be a valid name for a variable.");
    }
    Ok(layout(&items(entries)))
}

pub(super) fn decode_tfvars(text: &str) -> Result<Value, Diagnostics> {
    let mut mistakes = Diagnostics::new();
    let attributes = parse_native(&Source::new("<tfvars>", text), &mut mistakes).attributes(&mut mistakes);
    let values = attributes.iter().filter_map(|it| Some((it.name.as_str(), mistakes.ok(crate::literal(&it.expr))?)));
    let object = Value::object(values);
    mistakes.into_result(object)
}

fn expression(value: &Value) -> String {
    match value.view() {
        View::Null | View::Unknown => "null".to_owned(),
        View::Bool(value) => value.to_string(),
        View::Number(number) => number.to_string(),
        View::String(string) => quote(string),
        View::List(elements) | View::Set(elements) | View::Tuple(elements) => {
            format!("[{}]", elements.iter().map(expression).collect::<Vec<_>>().join(","))
        }
        View::Map(entries) | View::Object(entries) if entries.is_empty() => "{}".to_owned(),
        View::Map(entries) | View::Object(entries) => format!("{{\n{}}}", items(entries)),
    }
}

fn items(entries: Entries<'_>) -> String {
    let key = |name: &str| if is_identifier(name) { name.to_owned() } else { quote(name) };
    entries.iter().map(|(name, value)| format!("{}={}\n", key(name), expression(value))).collect()
}

fn quote(string: &str) -> String {
    let mut text = String::from('"');
    for (at, character) in string.char_indices() {
        match character {
            '\n' => text += "\\n",
            '\r' => text += "\\r",
            '\t' => text += "\\t",
            '"' | '\\' => text.extend(['\\', character]),
            '$' | '%' if string[at + 1..].starts_with('{') => text.extend([character; 2]),
            _ if is_printable(character) => text.push(character),
            '\0'..='\u{ffff}' => text += &format!("\\u{:04x}", u32::from(character)),
            _ => text += &format!("\\U{:08x}", u32::from(character)),
        }
    }
    text + "\""
}
