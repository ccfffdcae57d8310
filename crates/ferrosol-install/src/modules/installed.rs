//! Finding installed modules for the commands that install nothing.

use std::sync::OnceLock;

use ferrosol_hcl::Diagnostic;
use ferrosol_lang::{Located, ModuleRequest, ModuleResolver, Unresolved};

use super::manifest::Manifest;
use super::source_of;
use crate::{Installer, Result};

/// Resolves calls to what `init` installed, and refuses those that have changed since.
pub struct InstalledModules<'a> {
    installer: &'a Installer,
    manifest: OnceLock<Result<Manifest>>,
}

impl Installer {
    pub fn installed_modules(&self) -> InstalledModules<'_> {
        InstalledModules { installer: self, manifest: OnceLock::new() }
    }
}

impl ModuleResolver for InstalledModules<'_> {
    fn resolve(&self, request: &ModuleRequest<'_>) -> Result<Located, Unresolved> {
        let source = source_of(request)?;
        let manifest = self.manifest.get_or_init(|| self.installer.read_manifest()).as_ref().map_err(Clone::clone)?;
        let record = manifest.get(&request.key()).ok_or(Unresolved::NotInstalled)?;
        let changed = |summary: &'static str, detail: String| {
            Diagnostic::error(summary, detail).at(&request.source.span).with_hint("Run \"ferrosol init\".").into()
        };
        if !source.is_recorded_as(&record.source) {
            return Err(changed("Module source has changed", "This module was installed from another source.".into()));
        }
        if !record.has_version_for(request) {
            let version = record.version.as_deref().unwrap_or("unknown");
            let detail = format!("The installed version, {version}, is not one that this call allows.");
            return Err(changed("Module version has changed", detail));
        }
        let dir = self.installer.local_module(request).unwrap_or_else(|| record.dir.clone());
        if !self.installer.folder.join(&dir).is_dir() {
            return Err(Unresolved::NotInstalled);
        }
        Ok(Located { dir, version: record.version() })
    }
}
