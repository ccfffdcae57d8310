//! Reads the text of addresses: names joined by dots, each with an optional literal index.

use super::{InstanceKey, Mode, ModuleInstance, ModuleStep, Resource};

/// Why some text is not an address.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid address {text:?}: {reason}")]
pub struct AddrError {
    pub text: String,
    pub reason: String,
}

impl AddrError {
    pub(super) fn new(text: &str, reason: impl Into<String>) -> Self {
        Self { text: text.into(), reason: reason.into() }
    }
}

#[derive(Clone)]
pub(super) struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    /// Whether a name has been read, so that the next needs a dot before it.
    started: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text, started: false }
    }

    pub fn error(&self, reason: impl Into<String>) -> AddrError {
        AddrError::new(self.text, reason)
    }

    pub fn at_end(&self) -> bool {
        self.rest.trim_start().is_empty()
    }

    pub fn end(&self) -> Result<(), AddrError> {
        if self.at_end() { Ok(()) } else { Err(self.error(format!("unexpected {:?} at the end", self.rest))) }
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let (taken, rest) = rest.split_at(rest.find(|c| !accept(c)).unwrap_or(rest.len()));
        self.rest = rest;
        taken
    }

    fn next_name(&mut self) -> Option<&'a str> {
        if std::mem::replace(&mut self.started, true) && !self.eat('.') {
            return None;
        }
        let name = self.take_while(|c| unicode_ident::is_xid_continue(c) || c == '-');
        name.starts_with(|c| unicode_ident::is_xid_start(c) || c == '_').then_some(name)
    }

    pub fn name(&mut self, what: &str) -> Result<&'a str, AddrError> {
        self.next_name().ok_or_else(|| self.error(format!("expected {what}")))
    }

    /// Reads the next name only if it is `word`.
    pub fn keyword(&mut self, word: &str) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next_name() == Some(word);
        if found {
            *self = ahead;
        }
        found
    }

    pub fn module(&mut self) -> Result<ModuleInstance, AddrError> {
        let mut steps = Vec::new();
        while self.keyword("module") {
            steps.push(ModuleStep { name: self.name("a module's name after \"module.\"")?.into(), key: self.key()? });
        }
        Ok(steps.into_iter().collect())
    }

    pub fn resource(&mut self) -> Result<Resource, AddrError> {
        let mode = if self.keyword("data") {
            Mode::Data
        } else if self.keyword("ephemeral") {
            Mode::Ephemeral
        } else {
            // `resource.` is an optional prefix, unless it is the type itself.
            let mut ahead = self.clone();
            if ahead.keyword("resource") && ahead.next_name().and(ahead.next_name()).is_some() {
                self.keyword("resource");
            }
            Mode::Managed
        };
        let expected = "a resource's type and name, such as aws_instance.web";
        Ok(Resource::new(mode, self.name(expected)?, self.name(expected)?))
    }

    pub fn key(&mut self) -> Result<InstanceKey, AddrError> {
        if !self.eat('[') {
            return Ok(InstanceKey::None);
        }
        let key = if self.eat('"') {
            self.string().map(|key| InstanceKey::Str(key.into()))
        } else {
            self.take_while(|c| c.is_ascii_digit()).parse().ok().map(InstanceKey::Int)
        };
        key.filter(|_| self.eat(']')).ok_or_else(|| {
            self.error(
                "an instance key is a whole number or a quoted string in brackets; \
                 in a shell, put the whole address in single quotes",
            )
        })
    }

    /// Reads up to and over the closing quote of an HCL string without templates.
    fn string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            let mut chars = self.rest.chars();
            let c = chars.next()?;
            self.rest = chars.as_str();
            match c {
                '"' => return Some(text),
                '\\' => text.push(self.escape()?),
                '$' | '%' if self.rest.starts_with('{') => return None,
                '$' | '%' if self.rest.strip_prefix(c).is_some_and(|rest| rest.starts_with('{')) => {
                    text.extend([c, '{']);
                    self.rest = &self.rest[2..];
                }
                _ => text.push(c),
            }
        }
    }

    fn escape(&mut self) -> Option<char> {
        let (letter, rest) = self.rest.split_at_checked(1)?;
        self.rest = rest;
        let digits = match letter {
            "n" => return Some('\n'),
            "r" => return Some('\r'),
            "t" => return Some('\t'),
            "\"" => return Some('"'),
            "\\" => return Some('\\'),
            "u" => 4,
            "U" => 8,
            _ => return None,
        };
        let (hex, rest) = self.rest.split_at_checked(digits)?;
        self.rest = rest;
        char::from_u32(u32::from_str_radix(hex, 16).ok()?)
    }
}
