//! Quoted strings, heredocs and bare templates.
//!
//! A template is first read as a flat list of pieces, as whitespace is trimmed across directives, and then nested.

use super::{Parsed, Parser};
use crate::lexer::{Kind, Token};
use crate::{Diagnostic, ExprKind, Expression, Loop, MAX_NESTING, TemplatePart, too_deep};

enum Piece {
    Text(String),
    Interpolation(Expression),
    If(Expression),
    For(Loop),
    /// `else`, `endif` or `endfor`
    Closer(&'static str),
}

type Pieces = std::vec::IntoIter<(Piece, Token)>;
/// The word of a [`Piece::Closer`], and its place.
type Closer = (&'static str, Token);

impl Parser<'_> {
    /// Reads the template that `open` began, and its closing token.
    pub(super) fn template(&mut self, open: Token) -> Parsed<ExprKind> {
        let mut pieces = self.pieces(open)?;
        if self.text(open).starts_with("<<-") {
            remove_common_indent(&mut pieces);
        }
        let (mut parts, closer) = self.parts(&mut pieces.into_iter(), self.depth)?;
        if let Some((word, token)) = closer {
            return Err(self.unexpected_closer(word, token));
        }
        Ok(match parts.as_mut_slice() {
            [] => ExprKind::String(String::new()),
            [TemplatePart::Literal(text)] => ExprKind::String(std::mem::take(text)),
            _ => ExprKind::Template(parts),
        })
    }

    fn pieces(&mut self, open: Token) -> Parsed<Vec<(Piece, Token)>> {
        let mut pieces: Vec<(Piece, Token)> = Vec::new();
        let mut strip_next = false;
        loop {
            let token = self.peek();
            match token.kind {
                Kind::Text => {
                    let mut text = self.unescape(token, open.kind == Kind::OpenQuote)?;
                    if std::mem::take(&mut strip_next) {
                        text = text.trim_start().to_owned();
                    }
                    self.take();
                    pieces.push((Piece::Text(text), token));
                }
                Kind::OpenInterpolation | Kind::OpenDirective => {
                    if let (true, Some((Piece::Text(text), _))) = (self.text(token).ends_with('~'), pieces.last_mut()) {
                        text.truncate(text.trim_end().len());
                    }
                    self.take();
                    let (piece, close) = self.nested(false, |parser| parser.sequence(token))?;
                    strip_next = self.text(close).starts_with('~');
                    pieces.push((piece, Token { end: close.end, ..token }));
                }
                Kind::CloseQuote | Kind::CloseHeredoc => break,
                Kind::End if open.kind == Kind::End => break,
                _ => return Err(self.unexpected("Unterminated template string", "The file ends within a string.")),
            }
        }
        self.take();
        Ok(pieces)
    }

    /// The inside of `${ }` or `%{ }`, and its closing token.
    fn sequence(&mut self, open: Token) -> Parsed<(Piece, Token)> {
        let piece = if open.kind == Kind::OpenInterpolation {
            Piece::Interpolation(self.expression()?)
        } else if self.eat_keyword("if") {
            Piece::If(self.expression()?)
        } else if self.eat_keyword("for") {
            Piece::For(self.loop_head()?)
        } else if let Some(word) = ["else", "endif", "endfor"].into_iter().find(|word| self.eat_keyword(word)) {
            Piece::Closer(word)
        } else {
            let detail = "A directive is if, else, endif, for or endfor. For a literal %{, write %%{.";
            return Err(self.unexpected("Invalid template directive", detail));
        };
        match self.peek().kind {
            Kind::CloseSequence => Ok((piece, self.take())),
            Kind::End | Kind::OpenQuote => {
                Err(self.error(open, "Unclosed template interpolation sequence", "No } closes this sequence."))
            }
            _ => Err(self.unexpected(
                "Extra characters after interpolation expression",
                "A } must end the sequence here. For a literal ${, write $${.",
            )),
        }
    }

    /// Nests pieces up to the first closer that is not their own.
    fn parts(&self, pieces: &mut Pieces, depth: usize) -> Parsed<(Vec<TemplatePart>, Option<Closer>)> {
        let mut parts = Vec::new();
        while let Some((piece, token)) = pieces.next() {
            let part = match piece {
                Piece::Closer(word) => return Ok((parts, Some((word, token)))),
                Piece::Text(text) => {
                    if let Some(TemplatePart::Literal(earlier)) = parts.last_mut() {
                        earlier.push_str(&text);
                        continue;
                    }
                    TemplatePart::Literal(text)
                }
                Piece::Interpolation(expression) => TemplatePart::Interpolation(expression),
                _ if depth >= MAX_NESTING => return Err(too_deep(&self.span_of(token))),
                Piece::If(condition) => {
                    let (then, mut closer) = self.parts(pieces, depth + 1)?;
                    let mut otherwise = Vec::new();
                    if matches!(closer, Some(("else", _))) {
                        (otherwise, closer) = self.parts(pieces, depth + 1)?;
                    }
                    self.check_closer(closer, "endif", token)?;
                    TemplatePart::If { condition, then, otherwise }
                }
                Piece::For(head) => {
                    let (body, closer) = self.parts(pieces, depth + 1)?;
                    self.check_closer(closer, "endfor", token)?;
                    TemplatePart::For { head, body }
                }
            };
            parts.push(part);
        }
        Ok((parts, None))
    }

    fn check_closer(&self, found: Option<Closer>, wanted: &str, opener: Token) -> Parsed<()> {
        match found {
            Some((word, _)) if word == wanted => Ok(()),
            Some((word, token)) => Err(self.unexpected_closer(word, token)),
            None => {
                let detail = format!("The directive on line {} has no {wanted}.", self.span_of(opener).line());
                let end = self.span(self.taken_end.saturating_sub(1), self.taken_end);
                Err(Diagnostic::error("Unexpected end of template", detail).at(&end))
            }
        }
    }

    fn unexpected_closer(&self, word: &str, token: Token) -> Diagnostic {
        self.error(token, format!("Unexpected {word} directive"), "No open directive can be ended this way here.")
    }

    /// Resolves `$${` and `%%{`, and in quotes the backslash escapes.
    fn unescape(&self, token: Token, quoted: bool) -> Parsed<String> {
        let mut rest = self.text(token);
        let mut text = String::with_capacity(rest.len());
        while let Some(at) = memchr::memchr3(b'\\', b'$', b'%', rest.as_bytes()) {
            text.push_str(&rest[..at]);
            rest = &rest[at..];
            let (character, length) = match rest.as_bytes() {
                [b'$', b'$', b'{', ..] => ('$', 2),
                [b'%', b'%', b'{', ..] => ('%', 2),
                [b'\\', ..] if quoted => backslash_escape(rest).ok_or_else(|| {
                    let start = token.end - rest.len();
                    let detail = r#"The escapes are \n, \r, \t, \", \\, \uNNNN and \UNNNNNNNN."#;
                    self.error(Token { start, end: start + 2, ..token }, "Invalid escape sequence", detail)
                        .with_hint("For a backslash, write two.")
                })?,
                other => (char::from(other[0]), 1),
            };
            text.push(character);
            rest = &rest[length..];
        }
        text.push_str(rest);
        Ok(text)
    }
}

/// The character that a leading escape stands for, and the escape's length.
fn backslash_escape(text: &str) -> Option<(char, usize)> {
    let unicode = |length: usize| {
        let digits = text.get(2..length).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length))
    };
    match text.as_bytes().get(1)? {
        b'n' => Some(('\n', 2)),
        b'r' => Some(('\r', 2)),
        b't' => Some(('\t', 2)),
        b'"' => Some(('"', 2)),
        b'\\' => Some(('\\', 2)),
        b'u' => unicode(6),
        b'U' => unicode(10),
        _ => None,
    }
}

/// For `<<-`. Blank lines neither count nor change, and a line that starts with a sequence has no indent.
fn remove_common_indent(pieces: &mut [(Piece, Token)]) {
    let (mut common, mut at_line_start, mut lines) = (usize::MAX, true, Vec::new());
    for (piece, _) in pieces {
        let Piece::Text(text) = piece else {
            if std::mem::take(&mut at_line_start) {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if std::mem::replace(&mut at_line_start, ends_line) && !(ends_line && text.trim_start().is_empty()) {
            common = common.min(text.chars().take_while(|c| c.is_whitespace()).count());
            lines.push(text);
        }
    }
    for line in lines {
        line.drain(..line.chars().take(common).map(char::len_utf8).sum::<usize>());
    }
}
