//! The tokens of JSON, read straight from bytes.
//!
//! Terraform keeps every digit of a number and turns broken Unicode into U+FFFD. `serde_json` refuses the latter, and
//! does the former only with a feature that would change it for every crate in a program.

use std::borrow::Cow;

use super::runs;
use crate::{Error, MAX_DEPTH};

#[derive(Clone)]
pub(super) struct Reader<'a> {
    bytes: &'a [u8],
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
        let mut reader = Reader { bytes, position: 0, depth: 0 };
        let result = read(&mut reader)?;
        if reader.peek().is_some() { Err(reader.expected("the end of the text")) } else { Ok(result) }
    }

    #[cold]
    fn expected(&self, what: &str) -> Error {
        Error::new(format!("invalid JSON at byte {}: expected {what}", self.position))
    }

    /// The next byte that is not white space.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.bytes.get(self.position).copied() {
                next @ Some(b'!'..) => return next,
                Some(b'\n') => self.position += 1 + runs::spaces(&self.bytes[self.position + 1..]),
                Some(b' ' | b'\t' | b'\r') => self.position += 1,
                next => return next,
            }
        }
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
        // A type takes two levels of JSON for each of its own.
        if self.depth > 2 * MAX_DEPTH {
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
    #[inline(always)]
    pub fn skip(&mut self) -> Result<(), Error> {
        if self.peek() == Some(b'"') { self.skip_string() } else { self.skip_other() }
    }

    fn skip_other(&mut self) -> Result<(), Error> {
        if self.punctuation(b'{') {
            self.members(b'}', |reader| {
                reader.skip_string()?;
                if reader.punctuation(b':') { reader.skip() } else { Err(reader.expected("a colon")) }
            })
        } else if self.punctuation(b'[') {
            self.members(b']', Self::skip)
        } else {
            self.token().map(drop)
        }
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Result<(), Error> {
        self.pieces_of_string(|_, _| ())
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
        let mut text = Cow::Borrowed("");
        self.pieces_of_string(|plain, escaped| {
            match crate::text::from_bytes(plain) {
                first if text.is_empty() => text = first,
                later => text += later,
            }
            escaped.into_iter().for_each(|character| text.to_mut().push(character));
        })?;
        Ok(text)
    }

    /// Gives `take` each run of plain bytes, with the character of the escape that ends it.
    #[inline(always)]
    fn pieces_of_string(&mut self, mut take: impl FnMut(&'a [u8], Option<char>)) -> Result<(), Error> {
        if !self.punctuation(b'"') {
            return Err(self.expected("a string"));
        }
        loop {
            let plain = self.take_run(runs::plain_text);
            if self.take("\"") {
                take(plain, None);
                return Ok(());
            }
            if !self.take("\\") {
                return Err(self.expected("a closing quote"));
            }
            take(plain, Some(self.escape()?));
        }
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
