//! The environment variables that installing reads, and the folders that they name.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// A copy of a process's variables. Nothing else in this crate reads the real ones.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
    }

    /// Ferrosol's folder for what can be computed again, if the user has a home.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        Some(self.xdg("XDG_CACHE_HOME", ".cache")?.join("ferrosol"))
    }

    /// An empty variable counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(crate) fn in_home(&self, path: &str) -> Option<PathBuf> {
        self.get("HOME").map(|home| PathBuf::from(home).join(path))
    }

    pub(crate) fn xdg(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        self.get(variable).map(PathBuf::from).filter(|path| path.is_absolute()).or_else(|| self.in_home(in_home))
    }

    /// Replaces `$NAME` and `${NAME}`; an unset variable gives nothing.
    pub(crate) fn expand(&self, text: &str) -> String {
        let mut pieces = text.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let bare = || piece.split_at(piece.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(piece.len()));
            let (name, rest) = piece.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or_else(bare);
            expanded.push_str(if name.is_empty() { "$" } else { self.get(name).unwrap_or_default() });
            expanded.push_str(rest);
        }
        expanded
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
