//! Which workspace a working folder has selected.

use std::path::Path;

use ferrosol_hcl::Diagnostic;
use ferrosol_model::state::decode_text;

use crate::{disk, env};

pub const DEFAULT_WORKSPACE: &str = "default";

const SELECTION_FILE: &str = "environment";

/// `TF_WORKSPACE`, which overrides the selection.
pub fn workspace_override() -> Option<String> {
    env("TF_WORKSPACE")
}

pub fn selected_workspace(data_dir: &Path) -> Result<String, Diagnostic> {
    if let Some(name) = workspace_override() {
        return check_workspace_name(&name).map(|()| name).map_err(|error| error.with_hint("Correct TF_WORKSPACE."));
    }
    let path = data_dir.join(SELECTION_FILE);
    let text = disk::read(&path).and_then(|bytes| decode_text(bytes).map_err(|error| error.to_string()));
    let text =
        text.map_err(|failure| Diagnostic::error("Failed to read the selected workspace", format!("{failure}.")))?;
    let name = Some(text.trim()).filter(|name| !name.is_empty()).unwrap_or(DEFAULT_WORKSPACE);
    check_workspace_name(name).map_err(|error| error.with_hint(format!("Correct or remove {}.", path.display())))?;
    Ok(name.into())
}

pub fn select_workspace(data_dir: &Path, name: &str) -> Result<(), Diagnostic> {
    let path = data_dir.join(SELECTION_FILE);
    std::fs::create_dir_all(data_dir).and_then(|()| std::fs::write(&path, name)).map_err(|error| {
        Diagnostic::error("Failed to select the workspace", format!("{}.", disk::failure("write", &path, &error)))
    })
}

/// A name must be usable as it is as one segment of a path or URL.
pub fn check_workspace_name(name: &str) -> Result<(), Diagnostic> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.~$&+:=@".contains(c);
    if name.chars().all(is_allowed) && !matches!(name, "" | "." | "..") {
        return Ok(());
    }
    let detail = format!("{name:?} cannot name a workspace: use letters, digits and the characters -_.~$&+:=@");
    Err(Diagnostic::error("Invalid workspace name", detail))
}
