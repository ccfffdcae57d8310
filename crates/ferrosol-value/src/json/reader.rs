//! The tokens of JSON, read straight from bytes.
//!
//! Terraform keeps every digit of a number and turns broken Unicode into U+FFFD. `serde_json` refuses the latter, and
//! does the former only with a feature that would change it for every crate in a program.

use std::borrow::Cow;

use super::{runs, skip};
use crate::{Error, MAX_DEPTH};

/// A type takes two levels of JSON for each of its own.
const MOST_LEVELS: usize = 2 * MAX_DEPTH + 1;

#[derive(Clone)]
pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    /// The same bytes, if they are known to be UTF-8. Otherwise it is empty, and each string is checked by itself.
    text: &'a str,
    position: usize,
    depth: usize,
}

/// The start of a value. The members of an array or object follow it.
pub(super) enum Token<'a> {
    Null,
    Bool(bool),
    Number(&'a str),
    String(Cow<'a, str>),
    Array,
    Object,
}

impl<'a> Reader<'a> {
    /// Reads a whole document with `read`.
    pub fn document<T>(bytes: &'a [u8], read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        Reader { bytes, text: "", position: 0, depth: 0 }.read_all(read)
    }

    /// The same, for a document whose every string is needed.
    pub fn text_document<T>(bytes: &'a [u8], read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        Reader { bytes, text: str::from_utf8(bytes).unwrap_or_default(), position: 0, depth: 0 }.read_all(read)
    }

    fn read_all<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let result = read(&mut self)?;
        if self.peek().is_some() { Err(self.expected("the end of the text")) } else { Ok(result) }
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        Error::new(format!("invalid JSON at byte {}: expected {what}", self.position))
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        let rest = skip::white_space(self.rest());
        self.position = self.bytes.len() - rest.len();
        rest.first().copied()
    }

    /// What has not been read yet.
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    pub fn take_rest(&mut self) -> &'a [u8] {
        self.take_run(|rest| rest.len())
    }

    #[inline(always)]
    pub fn take_run(&mut self, length: impl FnOnce(&[u8]) -> usize) -> &'a [u8] {
        let run = &self.rest()[..length(self.rest())];
        self.position += run.len();
        run
    }

    #[inline(always)]
    fn take(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        self.position += if found { text.len() } else { 0 };
        found
    }

    #[inline(always)]
    fn punctuation(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.position += usize::from(found);
        found
    }

    pub fn token(&mut self) -> Result<Token<'a>, Error> {
        Ok(match self.peek() {
            Some(b'"') => Token::String(self.string()?),
            Some(b'-' | b'0'..=b'9') => Token::Number(self.number()?),
            _ if self.take("null") => Token::Null,
            _ if self.take("{") => Token::Object,
            _ if self.take("[") => Token::Array,
            _ if self.take("true") => Token::Bool(true),
            _ if self.take("false") => Token::Bool(false),
            _ => return Err(self.expected("a value")),
        })
    }

    /// After [`Token::Array`], lets `read` take each element.
    pub fn elements(&mut self, read: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        self.members(b']', read)
    }

    /// After [`Token::Object`], lets `read` take the value of each key.
    pub fn entries(&mut self, mut read: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), Error>) -> Result<(), Error> {
        self.members(b'}', |reader| {
            let key = reader.string()?;
            if reader.punctuation(b':') { read(reader, key) } else { Err(reader.expected("a colon")) }
        })
    }

    #[inline(always)]
    fn members(&mut self, close: u8, mut read: impl FnMut(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        if self.depth >= MOST_LEVELS {
            return Err(crate::too_deep());
        }
        self.depth += 1;
        if !self.punctuation(close) {
            loop {
                read(self)?;
                if !self.punctuation(b',') {
                    break;
                }
            }
            if !self.punctuation(close) {
                return Err(self.expected(&format!("a comma or {:?}", char::from(close))));
            }
        }
        self.depth -= 1;
        Ok(())
    }

    /// Passes over a value, and only checks that it is JSON.
    pub fn skip(&mut self) -> Result<(), Error> {
        self.peek();
        let Some(rest) = skip::value(self.rest(), MOST_LEVELS - self.depth) else { return self.find_fault() };
        self.position = self.bytes.len() - rest.len();
        Ok(())
    }

    /// Passes over a value token by token, which tells what is wrong with it.
    #[cold]
    fn find_fault(&mut self) -> Result<(), Error> {
        match self.token()? {
            Token::Array => self.elements(Self::find_fault),
            Token::Object => self.entries(|reader, _| reader.find_fault()),
            _ => Ok(()),
        }
    }

    fn digits(&mut self) -> Result<(), Error> {
        let digits = self.take_run(|rest| rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if digits.is_empty() { Err(self.expected("a digit")) } else { Ok(()) }
    }

    fn number(&mut self) -> Result<&'a str, Error> {
        let start = self.position;
        self.take("-");
        if !self.take("0") {
            self.digits()?;
        }
        if self.take(".") {
            self.digits()?;
        }
        if self.take("e") || self.take("E") {
            let _signed = self.take("+") || self.take("-");
            self.digits()?;
        }
        str::from_utf8(&self.bytes[start..self.position]).map_err(|_| self.expected("a number"))
    }

    pub fn string(&mut self) -> Result<Cow<'a, str>, Error> {
        if !self.punctuation(b'"') {
            return Err(self.expected("a string"));
        }
        let mut text = self.plain_text();
        while !self.take("\"") {
            if !self.take("\\") {
                return Err(self.expected("a closing quote"));
            }
            text.to_mut().push(self.escape()?);
            text.to_mut().push_str(&self.plain_text());
        }
        Ok(text)
    }

    /// The part of a string before its next escape, or its end.
    #[inline(always)]
    fn plain_text(&mut self) -> Cow<'a, str> {
        let start = self.position;
        let plain = self.take_run(runs::plain_text);
        self.text.get(start..self.position).map_or_else(|| crate::text::from_bytes(plain), Cow::Borrowed)
    }

    fn escape(&mut self) -> Result<char, Error> {
        if self.take("u") {
            let first = self.code_unit()?;
            let mut ahead = self.clone();
            if (0xd800..0xdc00).contains(&first)
                && ahead.take("\\u")
                && let Some(Ok(pair)) = char::decode_utf16([first, ahead.code_unit()?]).next()
            {
                *self = ahead;
                return Ok(pair);
            }
            return Ok(char::from_u32(first.into()).unwrap_or(char::REPLACEMENT_CHARACTER));
        }
        let character = match self.bytes.get(self.position) {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(*byte),
            Some(b'b') => '\x08',
            Some(b'f') => '\x0c',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return Err(self.expected("an escape sequence")),
        };
        self.position += 1;
        Ok(character)
    }

    fn code_unit(&mut self) -> Result<u16, Error> {
        let digits = self.bytes.get(self.position..self.position + 4);
        let add = |unit: u16, digit: &u8| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16);
        let unit = digits.and_then(|digits| digits.iter().try_fold(0, add));
        let unit = unit.ok_or_else(|| self.expected("four hexadecimal digits"))?;
        self.position += 4;
        Ok(unit)
    }
}
