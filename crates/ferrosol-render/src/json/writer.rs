//! Writes JSON straight into a buffer.

use std::fmt::{Display, Write};

use ferrosol_model::addr::InstanceKey;
use ferrosol_value::{Path, PathStep, Type, Value, View, json};

/// Compact JSON under construction. It places the commas itself.
#[derive(Default)]
pub(crate) struct Json(String);

impl Json {
    /// The text that `write` produces.
    pub fn build(write: impl FnOnce(&mut Self)) -> String {
        let mut json = Self::default();
        write(&mut json);
        json.0
    }

    /// A document of one line.
    pub fn document(write: impl FnOnce(&mut Self)) -> Vec<u8> {
        (Self::build(|json| json.object(write)) + "\n").into_bytes()
    }

    fn next(&mut self) -> &mut String {
        if !matches!(self.0.as_bytes().last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(',');
        }
        &mut self.0
    }

    pub fn key(&mut self, name: &str) -> &mut Self {
        self.string(name);
        self.0.push(':');
        self
    }

    pub fn raw(&mut self, json: &str) {
        self.next().push_str(json);
    }

    /// A number or a bool.
    pub fn literal(&mut self, item: impl Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.next(), "{item}");
    }

    pub fn flag(&mut self, flag: bool) {
        self.raw(if flag { "true" } else { "false" });
    }

    pub fn string(&mut self, text: &str) {
        json::write_string(self.next(), text);
    }

    pub fn text(&mut self, item: impl Display) {
        self.string(&item.to_string());
    }

    pub fn object(&mut self, members: impl FnOnce(&mut Self)) {
        self.next().push('{');
        members(self);
        self.0.push('}');
    }

    pub fn array<T>(&mut self, items: impl IntoIterator<Item = T>, mut each: impl FnMut(&mut Self, T)) {
        self.next().push('[');
        items.into_iter().for_each(|item| each(self, item));
        self.0.push(']');
    }

    /// A member that is an array, and is left out if there are no items.
    pub fn list<'t, T>(&mut self, name: &str, items: &'t [T], each: impl FnMut(&mut Self, &'t T)) {
        if !items.is_empty() {
            self.key(name).array(items, each);
        }
    }

    /// A member that is a string, and is left out if there is none.
    pub fn optional(&mut self, name: &str, item: Option<impl Display>) {
        if let Some(item) = item {
            self.key(name).text(item);
        }
    }

    pub fn instance_key(&mut self, name: &str, key: &InstanceKey) {
        match key {
            InstanceKey::None => {}
            InstanceKey::Int(index) => self.key(name).literal(index),
            InstanceKey::Str(key) => self.key(name).string(key),
        }
    }

    pub fn ty(&mut self, ty: &Type) {
        ty.write_json(self.next());
    }

    pub fn path(&mut self, path: &Path) {
        self.array(path.steps(), |json, step| match step {
            PathStep::Attr(name) | PathStep::Key(name) => json.string(name),
            PathStep::Index(index) => json.literal(index),
            PathStep::Element(value) => json.value(value),
        });
    }

    /// A value without its type or marks. An unknown is left out of an object, and is null anywhere else.
    pub fn value(&mut self, value: &Value) {
        match value.view() {
            View::Null | View::Unknown => self.raw("null"),
            View::Bool(flag) => self.flag(flag),
            View::Number(number) if number.is_infinite() => self.text(number),
            View::Number(number) => self.literal(number),
            View::String(text) => self.string(text),
            View::List(items) | View::Set(items) | View::Tuple(items) => self.array(items, Self::value),
            View::Map(entries) | View::Object(entries) => self.object(|json| {
                entries.iter().filter(|(_, item)| item.is_known()).for_each(|(key, item)| json.key(key).value(item));
            }),
        }
    }

    /// The value's shape, with `true` for each unknown part.
    pub fn unknowns(&mut self, value: &Value) {
        self.mask(value, Value::is_unknown);
    }

    /// The value's shape, with `true` for each sensitive part.
    pub fn sensitives(&mut self, value: &Value) {
        self.mask(value, Value::is_sensitive);
    }

    /// Objects leave out members that would be `false`.
    fn mask(&mut self, value: &Value, applies: fn(&Value) -> bool) {
        let is_false = |value: &Value| {
            !applies(value) && (value.is_null() || value.ty().is_primitive() || value.ty().is_dynamic())
        };
        if applies(value) || is_false(value) {
            self.flag(applies(value));
        } else if value.ty().is_sequence() {
            self.array(value.members(), |json, item| json.mask(item, applies));
        } else {
            self.object(|json| {
                let members = value.as_entries().into_iter().flatten().filter(|(_, item)| !is_false(item));
                members.for_each(|(key, item)| json.key(key).mask(item, applies));
            });
        }
    }
}

/// Spreads compact JSON over lines, two spaces to a level.
pub(crate) fn indented(compact: &str) -> Vec<u8> {
    let mut out = Vec::with_capacity(compact.len() * 2);
    let new_line = |out: &mut Vec<u8>, depth: usize| {
        out.push(b'\n');
        out.resize(out.len() + 2 * depth, b' ');
    };
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = compact.bytes().peekable();
    while let Some(byte) = bytes.next() {
        if !in_string && matches!(byte, b'}' | b']') {
            depth = depth.saturating_sub(1);
            new_line(&mut out, depth);
        }
        out.push(byte);
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => out.extend(bytes.next()),
            _ if in_string => {}
            b'{' | b'[' => match bytes.next_if(|next| matches!(next, b'}' | b']')) {
                Some(close) => out.push(close),
                None => {
                    depth += 1;
                    new_line(&mut out, depth);
                }
            },
            b',' => new_line(&mut out, depth),
            b':' => out.push(b' '),
            _ => {}
        }
    }
    out.push(b'\n');
    out
}
