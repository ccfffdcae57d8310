//! Writes JSON byte for byte as Terraform does: two-space indentation, and `<`, `>` and `&` escaped.

use std::fmt::Display;
use std::io::Write;

use ferrosol_value::json::NEEDS_CARE;
use sha2::{Digest, Sha256};

/// The depth of an object's members in a state file.
const MEMBER_DEPTH: usize = 5;

pub(super) struct Writer {
    pub out: Vec<u8>,
    /// The depth of indentation, or none for one line.
    depth: Option<usize>,
    /// Whether the innermost open list or object has no member yet.
    empty: bool,
    passed: Passed,
}

/// What becomes of JSON that is passed in.
#[derive(Clone, Copy, PartialEq)]
enum Passed {
    LaidOut,
    /// Only its lines are joined.
    Joined,
    /// It is replaced by the SHA-256 of its indented form, which attributes that were read from a file have already.
    Summed,
}

impl Writer {
    pub fn indented(depth: usize) -> Self {
        Self { out: Vec::new(), depth: Some(depth), empty: true, passed: Passed::LaidOut }
    }

    pub fn compact() -> Self {
        Self { out: Vec::new(), depth: None, empty: true, passed: Passed::LaidOut }
    }

    /// The quickest layout on one line, for text that nobody reads.
    pub fn hasty() -> Self {
        Self { passed: Passed::Joined, ..Self::compact() }
    }

    /// For text that is only hashed.
    pub fn summing() -> Self {
        Self { passed: Passed::Summed, ..Self::compact() }
    }

    /// A writer like this one, for a value that will stand at another depth.
    pub fn nested(&self, depth: usize) -> Self {
        Self { depth: self.depth.map(|_| depth), ..self.fork() }
    }

    /// A writer for a value that is to be passed to this one's [`Self::verbatim`].
    pub fn fork(&self) -> Self {
        Self { out: Vec::new(), depth: self.depth, empty: true, passed: self.passed }
    }

    fn new_line(&mut self) {
        if let Some(depth) = self.depth {
            // Copying a fixed length and cutting it back is quicker than filling a varying one.
            const LINE: &[u8; 32] = b"\n                               ";
            let end = self.out.len() + 1 + 2 * depth;
            self.out.extend_from_slice(LINE);
            self.out.resize(end, b' ');
        }
    }

    pub fn open(&mut self, bracket: u8) {
        self.out.push(bracket);
        self.depth = self.depth.map(|depth| depth + 1);
        self.empty = true;
    }

    pub fn close(&mut self, bracket: u8) {
        self.depth = self.depth.map(|depth| depth.saturating_sub(1));
        if !self.empty {
            self.new_line();
        }
        self.out.push(bracket);
        self.empty = false;
    }

    /// Starts a list's next element.
    pub fn item(&mut self) -> &mut Self {
        if !std::mem::take(&mut self.empty) {
            self.out.push(b',');
        }
        self.new_line();
        self
    }

    /// Starts an object's next member.
    pub fn key(&mut self, name: &str) -> &mut Self {
        self.item().string(name);
        self.colon();
        self
    }

    fn colon(&mut self) {
        self.out.extend_from_slice(if self.depth.is_some() { b": " } else { b":" });
    }

    /// A number, `true`, `false` or `null`.
    pub fn literal(&mut self, value: impl Display) {
        // Writing to a vector cannot fail.
        let _ = write!(self.out, "{value}");
    }

    pub fn verbatim(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    pub fn string(&mut self, text: &str) {
        if text.bytes().all(|byte| !needs_care(byte)) {
            self.out.push(b'"');
            self.verbatim(text.as_bytes());
            self.out.push(b'"');
        } else {
            self.json(&serde_json::Value::from(text).to_string());
        }
    }

    pub fn strings<T: AsRef<str>>(&mut self, texts: &[T]) {
        self.open(b'[');
        texts.iter().for_each(|text| self.item().string(text.as_ref()));
        self.close(b']');
    }

    /// Lays out valid JSON, keeping its order and the spelling of its numbers.
    pub fn json(&mut self, json: &str) {
        let json = json.as_bytes();
        match self.passed {
            Passed::Joined => self.join_lines(json),
            Passed::LaidOut if self.is_laid_out(json) => self.verbatim(json),
            Passed::LaidOut => self.lay_out(json),
            Passed::Summed => {
                let mut file = Self::indented(MEMBER_DEPTH);
                let is_as_written = file.is_laid_out(json) && memchr::memchr3(b'<', b'>', b'&', json).is_none();
                if !is_as_written {
                    file.lay_out(json);
                }
                self.verbatim(&Sha256::digest(if is_as_written { json } else { &file.out }));
            }
        }
    }

    /// As [`Self::json`], for what `ferrosol_value` has encoded: it has Terraform's escapes, and no layout.
    pub fn encoded(&mut self, json: &str) {
        match (self.depth, self.passed) {
            (None, Passed::LaidOut | Passed::Joined) => self.verbatim(json.as_bytes()),
            _ => self.json(json),
        }
    }

    fn lay_out(&mut self, mut rest: &[u8]) {
        self.out.reserve(if self.depth.is_some() { 3 * rest.len() } else { rest.len() });
        let mut just_opened = false;
        while let Some((&byte, after)) = rest.split_first() {
            rest = after;
            if byte.is_ascii_whitespace() {
                continue;
            }
            if std::mem::take(&mut just_opened) && !matches!(byte, b'}' | b']') {
                self.item();
            }
            match byte {
                b'{' | b'[' => {
                    self.open(byte);
                    just_opened = true;
                }
                b'}' | b']' => self.close(byte),
                b',' => drop(self.item()),
                b':' => self.colon(),
                b'"' => rest = self.copy_string(rest),
                _ => self.out.push(byte),
            }
        }
    }

    /// No JSON string holds a line break, so what surrounds one is only layout: most of a stored object's bytes.
    fn join_lines(&mut self, json: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', json).chain([json.len()]) {
            let mut line = &json[start..end];
            while let Some(rest) = line.strip_prefix(b"    ") {
                line = rest;
            }
            self.verbatim(line.trim_ascii());
            start = end + 1;
        }
    }

    /// Whether this object was read from a file that had it at the present depth.
    fn is_laid_out(&self, json: &[u8]) -> bool {
        let indentation = |line: &[u8]| line.iter().take_while(|&&byte| byte == b' ').count();
        json.strip_prefix(b"{\n").is_some_and(|rest| Some(indentation(rest)) == self.depth.map(|depth| 2 * depth + 2))
    }

    /// Copies a string, given what follows its opening quote, and returns what follows its closing one.
    fn copy_string<'a>(&mut self, mut rest: &'a [u8]) -> &'a [u8] {
        self.out.push(b'"');
        loop {
            let (plain, special) = rest.split_at(rest.iter().position(|&byte| needs_care(byte)).unwrap_or(rest.len()));
            self.verbatim(plain);
            let (written, read): (&[u8], usize) = match special {
                [] => return special,
                [b'"', after @ ..] => {
                    self.out.push(b'"');
                    return after;
                }
                [b'\\', _, ..] => (&special[..2], 2),
                [b'<', ..] => (br"\u003c", 1),
                [b'>', ..] => (br"\u003e", 1),
                [b'&', ..] => (br"\u0026", 1),
                [0xe2, 0x80, 0xa8, ..] => (br"\u2028", 3),
                [0xe2, 0x80, 0xa9, ..] => (br"\u2029", 3),
                _ => (&special[..1], 1),
            };
            self.verbatim(written);
            rest = &special[read..];
        }
    }
}

fn needs_care(byte: u8) -> bool {
    NEEDS_CARE[usize::from(byte)]
}
