//! The events of the libyaml parser, shielded from the two kinds of text on which it panics.

use std::sync::LazyLock;

use ferrosol_value::MAX_DEPTH;
use libyaml_safer::{EventData, Parser, ScalarStyle};
use regex::Regex;

use crate::{Error, error::Result};

/// The parser needs a line break at the end. Unlike a newline, this one can be told from a block scalar's own.
const END: &str = "\u{2028}";

pub(super) struct Events<'a> {
    parser: Parser<std::io::Chain<&'a [u8], &'static [u8]>>,
    length: u64,
    line: u64,
    depth: usize,
}

pub(super) fn too_deep() -> Error {
    Error::limit(format!("the YAML is nested more than {MAX_DEPTH} levels deep"))
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str) -> Result<Events<'a>> {
        static TAG_AND_COMMA: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"!((<[^> \n]*>|[^ \t\r\n<,]*),)").ok());
        // A comma straight after a tag is not valid. A caret spoils such a tag, and changes nothing inside a scalar.
        if let Some(suspect) =
            text.contains('!').then(|| TAG_AND_COMMA.as_ref()).flatten().filter(|suspect| suspect.is_match(text))
        {
            let spoiled = suspect.replace_all(text, "!^$1");
            let mut events = Events::unchecked(&spoiled);
            while events.next()? != EventData::StreamEnd {}
        }
        Ok(Events::unchecked(text))
    }

    fn unchecked(text: &'a str) -> Events<'a> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut parser = Parser::new();
        parser.set_encoding(libyaml_safer::Encoding::Utf8);
        parser.set_input(std::io::Read::chain(text.as_bytes(), if text.ends_with('\n') { "" } else { END }.as_bytes()));
        Events { parser, length: text.len() as u64, line: 0, depth: 0 }
    }

    /// An error at the last event.
    pub fn fault(&self, reason: &str) -> Error {
        Error::at(0, format!("invalid YAML at line {}: {reason}", self.line + 1))
    }

    pub fn next(&mut self) -> Result<EventData> {
        let mut event = self.parser.parse().map_err(|error| {
            self.line = error.problem_mark().map_or(self.line, |mark| mark.line);
            self.fault(error.problem())
        })?;
        self.line = event.start_mark.line;
        match event.data {
            EventData::SequenceStart { .. } | EventData::MappingStart { .. } if self.depth == MAX_DEPTH => {
                return Err(too_deep());
            }
            EventData::SequenceStart { .. } | EventData::MappingStart { .. } => self.depth += 1,
            EventData::SequenceEnd | EventData::MappingEnd => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        if let EventData::Scalar { value, style: ScalarStyle::Literal | ScalarStyle::Folded, .. } = &mut event.data
            && event.end_mark.index > self.length
            && value.ends_with(END)
        {
            value.pop();
        }
        Ok(event.data)
    }
}
