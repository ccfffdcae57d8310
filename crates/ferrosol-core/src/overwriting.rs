//! What a flag that names a file to write, such as `-out`, may replace. A slip must not cost a state or an input.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use ferrosol_hcl::Diagnostic;
use ferrosol_model::saved_plan;
use ferrosol_model::state::State;
use serde_json::value::RawValue;

use crate::estate::declared;

/// How the names of inputs end, before any `.hcl` or `.json`.
const INPUT_ENDINGS: [&str; 10] = [
    ".tf",
    ".tofu",
    ".tfvars",
    ".tfbackend",
    ".tftest",
    ".tofutest",
    ".tfmock",
    ".tfquery",
    ".tfrc",
    ".terraform.lock",
];

/// How the names of the hidden files beside a state end. The state itself may have any name.
const COMPANION_ENDINGS: [&str; 5] = [".journal", ".next", ".kept", ".record", ".lock.info"];

/// Fails if `flag` would write over a state or an input. `path` starts from `folder`.
pub fn check(folder: &Path, path: &Path, flag: &str) -> Result<(), Diagnostic> {
    let file = folder.join(path);
    // A pipe can be read only once. An earlier plan may have any name, such as `plan.tf`.
    if !file.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) || is_saved_plan(&file) {
        return Ok(());
    }
    if has_reserved_name(&file) || fs::read(&file).is_ok_and(is_state) { Err(refusal(path, flag)) } else { Ok(()) }
}

/// Fails if `flag` would write to a file that is also among `others`, whether or not it exists yet.
pub fn check_apart<'a>(path: &Path, flag: &str, mut others: impl Iterator<Item = &'a Path>) -> Result<(), Diagnostic> {
    let file = resolved(path);
    let is_device = path.metadata().is_ok_and(|it| !it.is_file());
    if is_device || !others.any(|other| resolved(other) == file) {
        return Ok(());
    }
    let detail = format!("{flag} would overwrite {}, which another argument names too.", path.display());
    Err(Diagnostic::error("One file for two purposes", detail).with_hint(format!("Give {flag} another name.")))
}

pub(crate) fn refusal(path: &Path, flag: &str) -> Diagnostic {
    let detail = format!("{} is a state or an input, which is never overwritten.", path.display());
    Diagnostic::error("Cannot write there", detail).with_hint(format!("Give {flag} another name."))
}

/// Whether the file, or the one that it links to, is named like an input, a state, or a state's backup or journal.
pub fn has_reserved_name(path: &Path) -> bool {
    [path, &resolved(path)].into_iter().filter_map(Path::file_name).any(|name| {
        let name = name.to_string_lossy().to_lowercase();
        let stem = name.trim_end_matches(".json").trim_end_matches(".hcl");
        let ends_like_state = [".tfstate", ".backup"].iter().any(|it| stem.ends_with(it));
        name == declared::FILE
            || name.contains(".tfstate") && ends_like_state
            || (name.starts_with('.') || name.contains(".tfstate"))
                && COMPANION_ENDINGS.iter().any(|it| stem.ends_with(it))
            || INPUT_ENDINGS.iter().any(|ending| stem.ends_with(ending))
    })
}

/// The path without links, as far as its file or folder exists.
fn resolved(path: &Path) -> PathBuf {
    let in_folder = || Some(Path::new(".").join(path.parent()?).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.to_owned())
}

fn is_saved_plan(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok() && saved_plan::is_any_plan(&start)
}

/// One that is encrypted, or of another format, is known by its lineage.
fn is_state(content: Vec<u8>) -> bool {
    let members: BTreeMap<String, &RawValue> = serde_json::from_slice(&content).unwrap_or_default();
    let has_lineage = members.get("lineage").is_some_and(|it| it.get().starts_with('"'));
    has_lineage || matches!(State::from_bytes(content), Ok(Some(_)))
}
