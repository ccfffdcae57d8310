//! From the RE2 syntax that the language uses to that of the `regex` crate.
//!
//! They look alike, but in RE2 `\d`, `\w`, `\s` and `\b` are ASCII, classes do not nest or intersect, and a brace
//! that starts no repetition is literal.

type Result<T> = std::result::Result<T, &'static str>;

/// The translated pattern, in which no group is named, and the name of each capture group.
pub(super) fn translate(pattern: &str) -> Result<(String, Vec<Option<String>>)> {
    let mut translator = Translator { rest: pattern, out: String::new(), names: Vec::new(), open_groups: 0 };
    let mut repeatable = false;
    while let Some(character) = translator.next() {
        repeatable = translator.item(character, repeatable)?;
    }
    if translator.open_groups > 0 { Err("a parenthesis is not closed") } else { Ok((translator.out, translator.names)) }
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    names: Vec<Option<String>>,
    open_groups: usize,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn literal(&mut self, character: char) {
        if character.is_ascii_punctuation() && !matches!(character, '<' | '>') {
            self.out.push('\\');
        }
        self.out.push(character);
    }

    /// Translates the item that starts with `character`, and returns whether a repetition may follow it.
    fn item(&mut self, character: char, repeatable: bool) -> Result<bool> {
        if let Some(repetition) = self.repetition(character)? {
            if !repeatable {
                return Err("a repetition has nothing to repeat");
            }
            self.out.push_str(&repetition);
            if self.eat("?") {
                self.out.push('?');
            }
            return Ok(false);
        }
        match character {
            '(' => self.group()?,
            ')' => {
                self.open_groups = self.open_groups.checked_sub(1).ok_or("a parenthesis is not opened")?;
                self.out.push(')');
            }
            '|' | '^' | '$' | '.' => self.out.push(character),
            '[' => self.class()?,
            '\\' => self.escape()?,
            _ => self.literal(character),
        }
        Ok(!matches!(character, '(' | '|'))
    }

    fn repetition(&mut self, character: char) -> Result<Option<String>> {
        if character != '{' {
            return Ok(matches!(character, '*' | '+' | '?').then(|| character.to_string()));
        }
        let (counts, after) =
            self.rest.split_at(self.rest.bytes().take_while(|b| b.is_ascii_digit() || *b == b',').count());
        let (least, most) = counts.split_once(',').unwrap_or((counts, counts));
        let count = |text: &str| text.parse::<u128>().ok().filter(|_| text == "0" || !text.starts_with('0'));
        match (count(least), count(if most.is_empty() { least } else { most }), after.strip_prefix('}')) {
            (Some(least), Some(most), Some(_)) if least > most || most > 1000 => Err("a repeat count is out of range"),
            (Some(_), Some(_), Some(rest)) => {
                self.rest = rest;
                Ok(Some(format!("{{{counts}}}")))
            }
            _ => Ok(None),
        }
    }

    fn group(&mut self) -> Result<()> {
        let name = if self.eat("?P<") || self.eat("?<") {
            let valid = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            Some(self.until(">").filter(valid).ok_or("a group's name is not valid; there is no lookbehind")?.to_owned())
        } else if self.eat("?") {
            return self.flags();
        } else {
            None
        };
        self.names.push(name);
        self.open_groups += 1;
        self.out.push('(');
        Ok(())
    }

    fn flags(&mut self) -> Result<()> {
        const UNSUPPORTED: &str = "unknown flag; there is no lookahead";
        let (flags, rest) = self.rest.split_at(self.rest.find([':', ')']).ok_or(UNSUPPORTED)?);
        let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
        if flags.ends_with('-') || !on.chars().chain(off.chars()).all(|flag| "imsU".contains(flag)) {
            return Err(UNSUPPORTED);
        }
        let (opens, dash) = (rest.starts_with(':'), if off.is_empty() { "" } else { "-" });
        let on: String = "imsU".chars().filter(|flag| on.contains(*flag) && !off.contains(*flag)).collect();
        let off: String = "imsU".chars().filter(|flag| off.contains(*flag)).collect();
        if opens || !flags.is_empty() {
            self.out.extend(["(?", &on, dash, &off, &rest[..1]]);
        }
        self.open_groups += usize::from(opens);
        self.rest = &rest[1..];
        Ok(())
    }

    fn escape(&mut self) -> Result<()> {
        let assertions = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, assertion)) = assertions.iter().find(|(letter, _)| self.eat(letter)) {
            self.out.push_str(assertion);
        } else if self.eat("Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|character| self.literal(character));
        } else if !self.escaped_class()? {
            let character = self.escaped_character()?;
            self.literal(character);
        }
        Ok(())
    }

    /// After a backslash, translates a class such as `\d` or `\p{Greek}`, if one follows.
    fn escaped_class(&mut self) -> Result<bool> {
        let Some(letter) = self.rest.chars().next().filter(|letter| "dDsSwWpP".contains(*letter)) else {
            return Ok(false);
        };
        self.next();
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".to_owned(),
            's' => r"\t\n\f\r ".to_owned(),
            'w' => "0-9A-Za-z_".to_owned(),
            _ => {
                let name =
                    if self.eat("{") { self.until("}").map(str::to_owned) } else { self.next().map(String::from) };
                let name = name.filter(|name| !name.contains(['=', ':'])).ok_or("a Unicode class is not valid")?;
                negated ^= name.starts_with('^');
                format!(r"\p{{{}}}", name.strip_prefix('^').unwrap_or(&name))
            }
        };
        self.out.extend([if negated { "[^" } else { "[" }, &members, "]"]);
        Ok(true)
    }

    fn escaped_character(&mut self) -> Result<char> {
        let octal_digits = self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let (digits, base) = if octal_digits > 1 || self.rest.starts_with('0') {
            (self.rest.get(..octal_digits).filter(|digits| self.eat(digits)), 8)
        } else if self.eat("x{") {
            (self.until("}"), 16)
        } else if self.eat("x") {
            (self.rest.get(..2).filter(|digits| self.eat(digits)), 16)
        } else {
            return match self.next().ok_or("it ends in a backslash")? {
                character if character.is_ascii() && !character.is_ascii_alphanumeric() => Ok(character),
                letter => {
                    "atnvfr".find(letter).map(|index| char::from(b"\x07\t\n\x0b\x0c\r"[index])).ok_or("unknown escape")
                }
            };
        };
        let code =
            digits.filter(|digits| !digits.starts_with('+')).and_then(|digits| u32::from_str_radix(digits, base).ok());
        code.and_then(char::from_u32).ok_or("a character code is not valid")
    }

    fn class(&mut self) -> Result<()> {
        let open = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(open);
        loop {
            self.class_item()?;
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_item(&mut self) -> Result<()> {
        const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let named = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(':'));
        if let Some((name, rest)) = named.and_then(|(name, rest)| Some((name, rest.strip_prefix(']')?))) {
            if !NAMES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                return Err("unknown character class");
            }
            self.out.extend(["[:", name, ":]"]);
            self.rest = rest;
            return Ok(());
        }
        let start = self.rest;
        if self.eat("\\") && self.escaped_class()? {
            return Ok(());
        }
        self.rest = start;
        let first = self.class_character()?;
        self.literal(first);
        if !self.rest.starts_with("-]") && self.eat("-") {
            let last = Some(self.class_character()?).filter(|last| first <= *last).ok_or("a range runs backwards")?;
            self.out.push('-');
            self.literal(last);
        }
        Ok(())
    }

    fn class_character(&mut self) -> Result<char> {
        if self.eat("\\") { self.escaped_character() } else { self.next().ok_or("a bracket is not closed") }
    }
}
