//! From values to YAML, byte for byte as the peers write it: the result often ends up in a resource's arguments.

use ferrosol_value::{Value, View};

use crate::{error::Result, limits};

/// The column after which a quoted string is folded at the next space.
const WIDTH: usize = 80;
/// The longest key that needs no `?`.
const LONGEST_SIMPLE_KEY: usize = 128;

pub(super) fn document(value: &Value) -> Result<String> {
    let mut emitter = Emitter { out: String::new(), column: 0, after_space: true, in_indent: true };
    emitter.node(value, None, false)?;
    emitter.indent(0);
    if matches!(value.view(), View::Null | View::Bool(_) | View::Number(_)) {
        emitter.out.push_str("...\n");
    }
    Ok(emitter.out)
}

fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && character != '\u{feff}'
}

struct Emitter {
    out: String,
    column: usize,
    after_space: bool,
    /// The line holds nothing yet but spaces and indicators such as `-`.
    in_indent: bool,
}

impl Emitter {
    fn put(&mut self, character: char) {
        self.out.push(character);
        self.column = if is_break(character) { 0 } else { self.column + 1 };
    }

    fn text(&mut self, text: &str) {
        text.chars().for_each(|character| self.put(character));
        (self.after_space, self.in_indent) = (false, false);
    }

    fn word(&mut self, text: &str) {
        if !self.after_space {
            self.put(' ');
        }
        self.text(text);
    }

    /// Moves to the column, on a new line unless this one can still reach it.
    fn indent(&mut self, column: usize) {
        if !self.in_indent || self.column > column || self.column == column && !self.after_space {
            self.put('\n');
        }
        (self.column..column).for_each(|_| self.put(' '));
        (self.after_space, self.in_indent) = (true, true);
    }

    fn indicator(&mut self, column: usize, indicator: &str) {
        self.indent(column);
        self.text(indicator);
        self.in_indent = true;
    }

    /// Writes a node inside the container that is indented to `outer`.
    fn node(&mut self, value: &Value, outer: Option<usize>, in_mapping: bool) -> Result<()> {
        limits::check_bytes(self.out.len())?;
        let inner = outer.map_or(0, |outer| outer + 2);
        match value.view() {
            View::Null | View::Unknown => self.word("null"),
            View::Bool(value) => self.word(if value { "true" } else { "false" }),
            View::Number(number) => self.word(&number.to_string()),
            View::String(text) => self.string(text, inner.max(2)),
            _ if value.members().is_empty() => self.word(if value.ty().is_mapping() { "{}" } else { "[]" }),
            View::List(items) | View::Set(items) | View::Tuple(items) => {
                let column = outer.filter(|_| in_mapping && !self.in_indent).unwrap_or(inner);
                for item in items {
                    self.indicator(column, "-");
                    self.node(item, Some(column), false)?;
                }
            }
            View::Map(entries) | View::Object(entries) => {
                for (key, item) in entries {
                    self.key(key, inner);
                    self.node(item, Some(inner), true)?;
                }
            }
        }
        Ok(())
    }

    fn key(&mut self, key: &str, column: usize) {
        if key.len() <= LONGEST_SIMPLE_KEY && !key.contains(is_break) {
            self.indent(column);
            self.quoted(key, None);
            self.text(":");
        } else {
            self.indicator(column, "?");
            self.string(key, column + 2);
            self.indicator(column, ":");
        }
    }

    fn string(&mut self, text: &str, column: usize) {
        let space_ends_a_line = text.split(is_break).any(|line| line.ends_with(' '));
        if text.contains('\n') && !space_ends_a_line && text.chars().all(is_printable) {
            self.literal(text, column);
        } else {
            self.quoted(text, Some(column));
        }
    }

    fn literal(&mut self, text: &str, column: usize) {
        let indent_hint = if text.starts_with(' ') || text.starts_with(is_break) { "2" } else { "" };
        let chomping = match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        };
        self.word(&["|", indent_hint, chomping, "\n"].concat());
        (self.after_space, self.in_indent) = (true, true);
        for character in text.chars() {
            if self.column == 0 && !is_break(character) {
                self.indent(column);
            }
            self.put(character);
            self.in_indent = is_break(character);
        }
    }

    /// Writes a double-quoted string, folding long lines to `fold_to` if there is one.
    fn quoted(&mut self, text: &str, fold_to: Option<usize>) {
        // After a leading byte order mark, the peers escape every character.
        let escape_all = text.starts_with('\u{feff}');
        self.word("\"");
        for (position, character) in text.char_indices() {
            let (before, after) = (&text[..position], &text[position + character.len_utf8()..]);
            let may_fold = character == ' ' && !before.is_empty() && !before.ends_with(' ') && !after.is_empty();
            if escape_all || !is_printable(character) || is_break(character) || matches!(character, '"' | '\\') {
                self.escape(character);
            } else if let Some(column) = fold_to.filter(|_| may_fold && self.column > WIDTH) {
                self.indent(column);
                self.text(if after.starts_with(' ') { "\\" } else { "" });
            } else {
                self.put(character);
            }
        }
        self.text("\"");
    }

    fn escape(&mut self, character: char) {
        let short =
            "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}".chars().zip("0abtnvfre\"\\N_LP".chars());
        self.text(&match (short.into_iter().find(|(own, _)| *own == character), u32::from(character)) {
            (Some((_, letter)), _) => format!("\\{letter}"),
            (None, code @ ..=0xff) => format!("\\x{code:02X}"),
            (None, code @ ..=0xffff) => format!("\\u{code:04X}"),
            (None, code) => format!("\\U{code:08X}"),
        });
    }
}
