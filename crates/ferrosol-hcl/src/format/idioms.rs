//! Replaces old idioms: `"${x}"` as a whole argument, quoted type names and bare block labels.

use std::ops::Range;

use super::Word;
use crate::lexer::{Kind, Token};
use crate::{Body, ExprKind, Expression, Item, Source, TemplatePart};

struct Rewriter<'a> {
    text: &'a str,
    tokens: std::iter::Peekable<std::vec::IntoIter<Token>>,
    words: Vec<Word<'a>>,
}

/// The file's tokens, with each old idiom replaced.
pub(super) fn modern_words<'a>(source: &'a Source, tokens: Vec<Token>, body: &Body) -> Vec<Word<'a>> {
    let tokens = tokens.into_iter().peekable();
    let mut rewriter = Rewriter { text: source.text(), tokens, words: Vec::new() };
    rewriter.body(body, true, false);
    rewriter.copy_before(source.text().len());
    rewriter.words
}

impl<'a> Rewriter<'a> {
    fn take_before(&mut self, offset: usize) -> Vec<Word<'a>> {
        std::iter::from_fn(|| self.tokens.next_if(|token| token.start < offset))
            .map(|token| Word { kind: token.kind, text: &self.text[token.start..token.end] })
            .collect()
    }

    fn copy_before(&mut self, offset: usize) {
        let words = self.take_before(offset);
        self.words.extend(words);
    }

    fn take(&mut self, range: Range<usize>) -> Vec<Word<'a>> {
        self.copy_before(range.start);
        self.take_before(range.end)
    }

    fn body(&mut self, body: &Body, top_level: bool, in_variable: bool) {
        for item in body.items() {
            match item {
                Item::Attribute(attribute) | Item::Property(attribute) => {
                    let words = self.take(attribute.expr.span.range());
                    self.words.extend(if in_variable && attribute.name == "type" {
                        modern_type(words)
                    } else {
                        unwrapped(&attribute.expr, words)
                    });
                }
                Item::Block(block) => {
                    for label in &block.labels {
                        let words = self.take(label.span.range());
                        self.words.extend(match words[..] {
                            [bare] => wrapped(Kind::OpenQuote, &[Word { kind: Kind::Text, ..bare }]),
                            _ => words,
                        });
                    }
                    self.body(&block.body, false, top_level && block.kind == "variable");
                }
            }
        }
    }
}

fn wrapped<'a>(open: Kind, words: &[Word<'a>]) -> Vec<Word<'a>> {
    let (left, close, right) =
        if open == Kind::OpenQuote { ("\"", Kind::CloseQuote, "\"") } else { ("(", Kind::CloseParen, ")") };
    [&[Word { kind: open, text: left }], words, &[Word { kind: close, text: right }]].concat()
}

fn modern_type(words: Vec<Word<'_>>) -> Vec<Word<'_>> {
    let name = |text| Word { kind: Kind::Ident, text };
    let of = |collection, element| [vec![name(collection)], wrapped(Kind::OpenParen, &[name(element)])].concat();
    match words[..] {
        [Word { text: collection @ ("list" | "map" | "set"), .. }] => of(collection, "any"),
        [_, Word { kind: Kind::Text, text: "string" }, _] => vec![name("string")],
        [_, Word { kind: Kind::Text, text: collection @ ("list" | "map") }, _] => of(collection, "string"),
        _ => words,
    }
}

fn unwrapped<'a>(expression: &Expression, words: Vec<Word<'a>>) -> Vec<Word<'a>> {
    let ExprKind::Template(parts) = expression.kind() else { return words };
    let ([TemplatePart::Interpolation(inner)], [Word { kind: Kind::OpenQuote, .. }, _, inside @ .., _, _]) =
        (&parts[..], &words[..])
    else {
        return words;
    };
    let code = |word: &Word<'_>| word.kind != Kind::Newline;
    let (Some(first), Some(last)) = (inside.iter().position(code), inside.iter().rposition(code)) else { return words };
    let inside = &inside[first..=last];
    // A closing parenthesis cannot follow these on their line.
    if matches!(inside[last - first].kind, Kind::CloseHeredoc | Kind::LineComment) {
        return words;
    }
    let has_comment = inside.iter().any(|word| matches!(word.kind, Kind::LineComment | Kind::BlockComment));
    let parenthesized = matches!(inner.kind(), ExprKind::Parenthesized(_)) && inside[0].kind == Kind::OpenParen;
    if inside.iter().any(|word| word.kind.ends_line()) && !parenthesized {
        wrapped(Kind::OpenParen, inside)
    } else if has_comment {
        inside.to_vec()
    } else {
        unwrapped(inner, inside.to_vec())
    }
}
