#![allow(clippy::unwrap_used)]

mod body;
mod format;
mod syntax;

use ferrosol_hcl::{Body, Diagnostics, Source, parse_file};

fn parse(name: &str, text: &str) -> (Body, Diagnostics) {
    let mut diagnostics = Diagnostics::new();
    (parse_file(&Source::new(name, text), &mut diagnostics), diagnostics)
}

/// Each diagnostic as `line: summary`.
fn brief(diagnostics: &Diagnostics) -> String {
    let lines = diagnostics.iter().map(|it| format!("{}: {}", it.span.as_ref().unwrap().line(), it.summary));
    lines.collect::<Vec<_>>().join("; ")
}
