//! `modules.json`: the record of installed modules, in the form that Terraform and OpenTofu share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ferrosol_hcl::Diagnostic;
use ferrosol_lang::{ModuleRequest, Version};
use ferrosol_os::UserPath;
use path_slash::PathExt;
use serde::ser::Error as _;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Installer, Result, disk};

const PATH: &str = "modules/modules.json";

/// The records by their keys: the names of the calls that lead to a module, joined by dots.
pub type Manifest = BTreeMap<String, Record>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Record {
    pub key: String,
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// From the working folder.
    #[serde(serialize_with = "with_slashes")]
    pub dir: PathBuf,
}

/// So that a folder that was initialized on Windows also works from WSL or a container.
fn with_slashes<S: Serializer>(dir: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    dir.to_slash().ok_or_else(|| S::Error::custom("a module's path is not UTF-8"))?.serialize(serializer)
}

impl Record {
    pub fn version(&self) -> Option<Version> {
        self.version.as_ref()?.parse().ok()
    }

    pub fn has_version_for(&self, request: &ModuleRequest<'_>) -> bool {
        request
            .version
            .as_ref()
            .is_none_or(|wanted| self.version().is_some_and(|version| wanted.value.allows(&version)))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct File {
    modules: Option<Vec<Record>>,
}

impl Installer {
    fn manifest_path(&self) -> UserPath {
        UserPath::new(&self.folder, self.data_dir.join(PATH))
    }

    pub(super) fn read_manifest(&self) -> Result<Manifest> {
        let Some(bytes) = disk::read_optional(self.manifest_path())?.filter(|bytes| !bytes.is_empty()) else {
            return Ok(Manifest::new());
        };
        let file: File = serde_json::from_slice(&bytes).map_err(|error| {
            Diagnostic::error(
                "The record of installed modules is damaged",
                format!("{}: {error}.", self.manifest_path()),
            )
            .with_hint("Run \"ferrosol init\" to install them again.")
        })?;
        let records = file.modules.into_iter().flatten().filter(|record| !record.key.is_empty());
        Ok(records.map(|record| (record.key.clone(), record)).collect())
    }

    pub(super) fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        let root = Record { key: String::new(), source: String::new(), version: None, dir: ".".into() };
        let file = File { modules: Some([root].into_iter().chain(manifest.values().cloned()).collect()) };
        let path = self.manifest_path();
        let bytes = serde_json::to_vec(&file).map_err(|error| disk::cannot("write", path.given())(error.into()))?;
        disk::write(path, &bytes)
    }
}
