//! The files of `-target-file` and `-exclude-file`.

use std::path::Path;

use ferrosol_hcl::{Diagnostic, Diagnostics, Source, Span};

use crate::{Target, files};

/// Reads a file that has one address on each line, among blank lines and comments.
pub fn targets_in(path: &Path) -> Result<Vec<Target>, Diagnostics> {
    let bytes = ferrosol_hcl::read_source(path).map_err(|error| files::failure("Cannot read file", path, &error))?;
    let source = Source::from_bytes(path.display().to_string(), bytes)?;
    let (mut addresses, mut diagnostics) = (Vec::new(), Diagnostics::new());
    let lines = source.text().trim_start_matches('\u{feff}').lines().map(|line| without_comment(line).trim());
    for (index, line) in lines.enumerate().filter(|(_, line)| !line.is_empty()) {
        let place = source.line_range(index + 1);
        let span = Span::new(&source, place.start, place.end);
        let address = line.parse().map_err(|error| Diagnostic::error("Invalid address", format!("{error}")).at(&span));
        addresses.extend(diagnostics.ok(address));
    }
    diagnostics.into_result(addresses)
}

/// A comment begins with `#` or `//`, but not within an instance's key.
fn without_comment(line: &str) -> &str {
    let (mut characters, mut is_in_key) = (line.char_indices(), false);
    while let Some((at, character)) = characters.next() {
        match character {
            '"' => is_in_key = !is_in_key,
            '\\' if is_in_key => _ = characters.next(),
            _ if !is_in_key && (character == '#' || line[at..].starts_with("//")) => return &line[..at],
            _ => {}
        }
    }
    line
}
