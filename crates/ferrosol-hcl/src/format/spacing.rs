//! Where a space goes between two tokens of a line.

use super::Word;
use crate::BinaryOp;
use crate::lexer::{self, Kind, Kind::*};

pub(super) fn join(words: &[Word<'_>]) -> String {
    let mut text = String::new();
    for (at, word) in words.iter().enumerate() {
        text += word.text;
        let earlier = at.checked_sub(1).map(|at| words[at].kind);
        if words.get(at + 1).is_some_and(|next| spaced(earlier, word, next)) {
            text.push(' ');
        }
    }
    text
}

fn spaced(earlier: Option<Kind>, word: &Word<'_>, next: &Word<'_>) -> bool {
    match (word.kind, next.kind) {
        // `a.0. 1` would otherwise hold the number 0.1.
        (Dot, _) if earlier == Some(Number) && lexer::number_length(next.text.as_bytes()) > 0 => true,
        (_, Newline | Dot | Comma | Ellipsis) | (Dot, _) => false,
        (Ident, OpenParen | DoubleColon) | (DoubleColon, Ident) => false,
        (Comma, _) => true,
        (Text | OpenQuote | OpenHeredoc, _) | (_, Text | CloseQuote | CloseHeredoc) => false,
        (Ident, _) if word.text == "in" && earlier == Some(Ident) => true,
        (Ident | Number | CloseBrace | CloseBracket | CloseParen | CloseSequence, OpenBracket) | (Bang, _) => false,
        // After one of these, a minus is a sign.
        (Operator(BinaryOp::Subtract), _) => !matches!(
            earlier,
            None | Some(OpenParen | OpenBrace | OpenBracket | Equal | Colon | Comma | Question | Operator(_) | Bang)
        ),
        (OpenBrace, CloseBrace) | (CloseSequence, OpenInterpolation | OpenDirective) => false,
        (OpenBrace, _) | (_, CloseBrace) => true,
        (OpenInterpolation | OpenDirective, OpenBrace) | (CloseBrace, CloseSequence) => true,
        (kind, next) => kind.nesting() <= 0 && next.nesting() >= 0,
    }
}
