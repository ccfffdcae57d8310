//! The formatter. It works on tokens, so comments and line breaks stay where they are.

mod idioms;
mod spacing;

use std::sync::Arc;

use unicode_segmentation::UnicodeSegmentation;

use crate::lexer::{self, Kind};
use crate::{Diagnostics, Source};

/// A token to be written.
#[derive(Clone, Copy)]
struct Word<'a> {
    kind: Kind,
    text: &'a str,
}

/// One line, in the three cells that are aligned. A heredoc lies wholly within a line.
#[derive(Default)]
struct Line<'a> {
    lead: String,
    /// From the equals sign on, if the value ends on this line.
    assignment: Option<String>,
    comment: Option<&'a str>,
}

/// Rewrites a file of native syntax in the canonical style. A file that does not parse is refused.
pub fn format(source: &Arc<Source>) -> Result<String, Diagnostics> {
    let mut diagnostics = Diagnostics::new();
    let body = crate::parse_native(source, &mut diagnostics);
    let body = diagnostics.into_result(body)?;
    let tokens = lexer::tokens(source)?;
    // Terraform keeps blanks after the last token, and `fmt -check` must pass wherever its own does.
    let last_end = tokens.iter().rfind(|token| token.kind != Kind::End).map_or(source.content_start(), |last| last.end);
    Ok(arrange(&idioms::modern_words(source, tokens, &body)) + &" ".repeat(source.text().len() - last_end))
}

/// Indents, spaces and aligns generated text, without parsing it. A text of too many tokens is left as it is.
pub fn layout(text: &str) -> String {
    let Ok(tokens) = lexer::tokens(&Source::new("", text)) else { return text.to_owned() };
    let words = tokens.iter().filter(|token| token.kind != Kind::End);
    arrange(&words.map(|token| Word { kind: token.kind, text: &text[token.start..token.end] }).collect::<Vec<_>>())
}

fn arrange(words: &[Word<'_>]) -> String {
    let mut indents = Indents::default();
    let mut lines: Vec<Line<'_>> =
        words.split_inclusive(|word| word.kind.ends_line()).map(|words| Line::new(words, &mut indents)).collect();
    align(&mut lines, |line| line.assignment.take());
    align(&mut lines, |line| line.comment.take().map(str::to_owned));
    lines.into_iter().map(|line| line.lead).collect()
}

fn nesting(words: &[Word<'_>]) -> isize {
    words.iter().take_while(|word| word.kind != Kind::OpenHeredoc).map(|word| word.kind.nesting()).sum()
}

impl<'a> Line<'a> {
    fn new(mut words: &[Word<'a>], indents: &mut Indents) -> Self {
        let mut line = Line::default();
        if let [code @ .., last] = words
            && !code.is_empty()
            && matches!(last.kind, Kind::LineComment | Kind::BlockComment)
        {
            (words, line.comment) = (code, Some(last.text));
        }
        if words.first().is_some_and(|word| word.kind != Kind::Newline) {
            line.lead = "  ".repeat(indents.level_of_line(nesting(words)));
        }
        if let Some(at) = words.iter().position(|word| word.kind == Kind::Equal)
            && at > 0
            && nesting(&words[at..]) == 0
        {
            line.assignment = Some(spacing::join(&words[at..]));
            words = &words[..at];
        }
        line.lead += &spacing::join(words);
        line
    }
}

/// For each level of indentation, how many brackets its line left open.
#[derive(Default)]
struct Indents(Vec<isize>);

impl Indents {
    fn level_of_line(&mut self, mut opened: isize) -> usize {
        while opened < 0
            && let Some(open) = self.0.pop()
        {
            opened += open;
            if opened > 0 {
                self.0.push(opened);
                return self.0.len();
            }
        }
        let level = self.0.len();
        if opened > 0 {
            self.0.push(opened);
        }
        level
    }
}

/// Appends a cell to each line that has one, in the same column throughout each run of such lines.
fn align<'a>(lines: &mut [Line<'a>], take_cell: impl Fn(&mut Line<'a>) -> Option<String>) {
    let width = |line: &Line<'_>| line.lead.graphemes(true).count();
    let mut cells: Vec<_> = lines.iter_mut().map(|line| take_cell(line).map(|cell| (line, cell))).collect();
    for run in cells.split_mut(Option::is_none) {
        let widest = run.iter().flatten().map(|(line, _)| width(line)).max().unwrap_or(0);
        for (line, cell) in run.iter_mut().flatten() {
            line.lead += &" ".repeat(widest - width(line) + 1);
            line.lead += cell;
        }
    }
}
