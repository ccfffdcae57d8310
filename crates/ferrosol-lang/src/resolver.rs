//! Finding the folder of a called module.

use std::path::{Path, PathBuf};

use ferrosol_hcl::{Diagnostic, Span};

use crate::decl::{Name, Spanned};
use crate::files::clean;
use crate::{Constraints, Version};

/// Says where a call's module is, and may install it first. The calls of one depth are resolved side by side.
pub trait ModuleResolver: Sync {
    fn resolve(&self, request: &ModuleRequest<'_>) -> Result<Located, Unresolved>;
}

#[derive(Debug)]
pub struct ModuleRequest<'a> {
    /// The names of the calls from the root to this one, after the loader's `key_prefix`.
    pub path: &'a [Name],
    pub source: Spanned<&'a str>,
    pub version: Option<Spanned<Constraints>>,
    /// The folder of the calling module.
    pub parent_dir: &'a Path,
    /// The block's header.
    pub span: &'a Span,
}

impl ModuleRequest<'_> {
    /// Asks a resolver, and words its refusal.
    pub fn send(&self, resolver: &dyn ModuleResolver) -> Result<Located, Diagnostic> {
        match resolver.resolve(self) {
            Ok(located) => Ok(Located { dir: clean(&located.dir), ..located }),
            Err(Unresolved::Failed(error)) => Err(*error),
            Err(Unresolved::NotInstalled) => {
                let error = Diagnostic::error("Module not installed", "This module is not installed yet.");
                Err(error.at(self.span).with_hint("Run \"ferrosol init\" to install all modules."))
            }
        }
    }

    /// The call's key in `modules.json`.
    pub fn key(&self) -> String {
        self.path.join(".")
    }

    /// The folder that a local source names; `None` for any other source.
    pub fn local_dir(&self) -> Option<PathBuf> {
        let source = self.source.value;
        is_local(source).then(|| clean(&self.parent_dir.join(source.replace('\\', "/"))))
    }
}

pub(crate) fn is_local(source: &str) -> bool {
    ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start))
}

#[derive(Debug, Clone)]
pub struct Located {
    /// Relative to the working folder, or absolute.
    pub dir: PathBuf,
    pub version: Option<Version>,
}

#[derive(Debug)]
pub enum Unresolved {
    /// The loader reports it at the call, and says to run `init`.
    NotInstalled,
    Failed(Box<Diagnostic>),
}

impl From<Diagnostic> for Unresolved {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Failed(Box::new(diagnostic))
    }
}
