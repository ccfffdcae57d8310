//! Where `login` keeps a host's token: in `credentials.tfrc.json`, or with the credentials helper.

use std::io::Write;
use std::path::PathBuf;

use ferrosol_hcl::{Diagnostic, Source};
use serde_json::{Value, json};

use super::Network;
use crate::settings::{configuration_folders, host_key};
use crate::{Result, disk};

pub struct Vault<'a> {
    network: &'a Network,
    host: String,
    path: PathBuf,
    /// The file's content, without this host.
    others: Value,
    is_in_file: bool,
}

impl<'a> Vault<'a> {
    pub fn open(network: &'a Network, host: &str) -> Result<Self> {
        let folders = configuration_folders(&network.environment, &network.folder);
        let folder = folders.iter().find(|folder| folder.is_dir()).or(folders.first());
        let folder = folder.ok_or_else(|| Diagnostic::error("No place for a token", "HOME is not set."))?;
        let path = folder.join("credentials.tfrc.json");
        let bytes = disk::read_optional(&path)?.unwrap_or_default();
        let source = Source::from_bytes(path.display().to_string(), bytes).map_err(|error| error.at(None))?;
        let text =
            Some(source.text().trim_start_matches('\u{feff}')).filter(|text| !text.trim().is_empty()).unwrap_or("{}");
        let mut others: Value = serde_json::from_str(text).unwrap_or_default();
        let tokens =
            others.as_object_mut().and_then(|all| all.entry("credentials").or_insert(json!({})).as_object_mut());
        let tokens = tokens.ok_or_else(|| {
            let detail = format!("{} is not a JSON object of credentials, and is left as it is.", path.display());
            Diagnostic::error("Invalid credentials file", detail).with_hint("Mend it or remove it.")
        })?;
        let count = tokens.len();
        tokens.retain(|name, _| host_key(name) != host);
        let is_in_file = tokens.len() < count;
        if !is_in_file && network.hosts.tokens.contains_key(host) {
            let detail = format!("The token for {host} is in a credentials block of the CLI configuration.");
            return Err(Diagnostic::error("The token is set by hand", detail).with_hint("Remove that block first."));
        }
        Ok(Self { network, host: host.into(), path, others, is_in_file })
    }

    /// Ends a sentence on where the token is kept.
    pub fn place(&self) -> String {
        match self.helper() {
            Some(name) => format!("by the credentials helper {name:?}"),
            None => format!("in plain text in {}", self.path.display()),
        }
    }

    pub fn store(mut self, token: &str) -> Result<()> {
        let entry = json!({"token": token});
        if self.helper().is_some() {
            return self.network.run_helper("store", &self.host, &entry.to_string()).map(drop);
        }
        self.others["credentials"][&self.host] = entry;
        self.save()
    }

    /// Tells whether there may have been a token.
    pub fn forget(self) -> Result<bool> {
        match self.helper() {
            Some(_) => self.network.run_helper("forget", &self.host, "").map(|_| true),
            None if self.is_in_file => self.save().map(|()| true),
            None => Ok(false),
        }
    }

    fn helper(&self) -> Option<&String> {
        self.network.hosts.credentials_helper.as_ref().map(|(name, _)| name).filter(|_| !self.is_in_file)
    }

    /// A temporary file is its owner's alone.
    fn save(&self) -> Result<()> {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let write = || -> std::io::Result<()> {
            let folder = path.parent().unwrap_or(&path);
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(file, "{:#}", self.others)?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(disk::cannot("write", &path))
    }
}
