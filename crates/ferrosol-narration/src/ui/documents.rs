//! The one JSON document that some commands print with `-json`, or write to the file of `-json-into`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use ferrosol_core::{files, overwriting};
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_render::diagnostics::DiagnosticJson;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Ui;

impl Ui {
    /// Prints the document or writes it to `file`, if either is asked for. Gives whether text is still to be printed.
    pub fn document(
        &self,
        (as_json, file): (bool, Option<&Path>),
        make: impl FnOnce() -> Result<Vec<u8>, Diagnostics>,
    ) -> Result<bool, Diagnostics> {
        match json_file(as_json, file)? {
            Some(path) => save(path, &make()?)?,
            None if as_json => self.terminal.print_bytes(&make()?),
            None => {}
        }
        Ok(!as_json)
    }

    /// With `as_json`, prints a document that has the errors in the place of `member`. Gives those left to report.
    pub fn fail_in_document(&self, as_json: bool, member: &str, errors: Diagnostics) -> Diagnostics {
        if !as_json {
            return errors;
        }
        let errors = self.gather(&errors);
        let diagnostics: Vec<_> = errors.iter().map(DiagnosticJson::new).collect();
        self.println(&json!({"format_version": "1.0", member: null, "diagnostics": diagnostics}).to_string());
        Diagnostics::new()
    }
}

pub(super) fn json_file(as_json: bool, file: Option<&Path>) -> Result<Option<&Path>, Diagnostic> {
    if as_json && file.is_some() {
        let error = Diagnostic::error("Incompatible flags", "-json and -json-into exclude each other.");
        return Err(error.with_hint("Leave one out."));
    }
    if let Some(path) = file.filter(|path| overwriting::has_reserved_name(path)) {
        let detail = format!("{} is named like a state or an input, which is never overwritten.", path.display());
        return Err(Diagnostic::error("Invalid file name", detail).with_hint("Give -json-into another name."));
    }
    Ok(file)
}

pub(super) fn occupied(path: &Path, expected: &str) -> Diagnostic {
    let detail = format!("{} holds something other than {expected}, and is never overwritten.", path.display());
    Diagnostic::error("File already exists", detail).with_hint("Give -json-into another name.")
}

fn save(path: &Path, document: &[u8]) -> Result<(), Diagnostic> {
    if path.is_file() && !std::fs::read(path).is_ok_and(|old| may_be_earlier_output(&old)) {
        return Err(occupied(path, "a command's JSON"));
    }
    files::create_private(path)
        .and_then(|mut file| file.write_all(document))
        .map_err(|error| files::failure("Cannot write file", path, &error))
}

/// Of a plan, only an encrypted one is JSON.
fn may_be_earlier_output(content: &[u8]) -> bool {
    let members: BTreeMap<String, IgnoredAny> = serde_json::from_slice(content).unwrap_or_default();
    let is_encrypted = members.contains_key("encrypted_data");
    serde_json::Deserializer::from_slice(content).into_iter::<IgnoredAny>().all(|it| it.is_ok()) && !is_encrypted
}
