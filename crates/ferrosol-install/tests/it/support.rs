//! A working folder with a home of its own.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_install::*;
use ferrosol_lang::{Config, Disk, Inputs, Loader, ModuleResolver};

/// What OpenTofu computes for `release/here.zip` and `release/elsewhere.zip`.
pub const HERE: &str = "h1:NoqIeScwvpPe5QokUj+LFhB8amjWrGEvle1Uxxf2chQ=";
pub const ELSEWHERE: &str = "h1:gELTpgnKMhwMoyw0PvGpdQyAO9HtzCLTDq9fSe6R/4Q=";

/// Where the user's tokens and providers are.
pub const USER_FOLDER: &str = if cfg!(windows) { "home/terraform.d" } else { "home/.terraform.d" };
pub const SETTINGS_FILE: &str = if cfg!(windows) { "home/terraform.rc" } else { "home/.terraformrc" };

pub fn fixture(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

pub fn needs(providers: &[(&str, &str)]) -> Requirements {
    providers.iter().map(|(source, wanted)| (source.parse().unwrap(), wanted.parse().unwrap_or_default())).collect()
}

pub fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Asserts a failure that mentions `cause`, and gives its whole text.
#[track_caller]
pub fn fails<T>(result: Result<T, impl Into<Diagnostics> + Debug>, cause: &str) -> String {
    let text = result.err().unwrap_or_else(|| panic!("expected a failure with {cause:?}")).into().to_string();
    assert!(text.contains(cause), "expected {cause:?} in: {text}");
    text
}

#[derive(Default)]
pub struct Log(Mutex<String>);

impl Log {
    pub fn take(&self) -> String {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

impl InstallObserver for Log {
    fn event(&self, event: InstallEvent<'_>) {
        *self.0.lock().unwrap() += &format!("{event}\n");
    }

    fn warning(&self, warning: Diagnostic) {
        *self.0.lock().unwrap() += &format!("{warning}\n");
    }
}

pub struct Folder {
    root: tempfile::TempDir,
    pub variables: BTreeMap<String, String>,
    pub log: Log,
}

impl Folder {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let mut folder = Self { root, variables: BTreeMap::new(), log: Log::default() };
        folder.write("home/ca.pem", &crate::server::TLS.0);
        folder.set("AWS_EC2_METADATA_DISABLED", "true");
        folder.set("PATH", std::env::var("PATH").unwrap());
        // Only Windows reads these.
        for (name, path) in [("APPDATA", "home"), ("LOCALAPPDATA", "home/.cache"), ("TMP", "home")] {
            folder.set(name, folder.path(path).display());
        }
        for (name, path) in [("HOME", "home"), ("XDG_DATA_DIRS", "home/shared"), ("SSL_CERT_FILE", "home/ca.pem")] {
            folder.set(name, folder.path(path).display());
        }
        folder
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.variables.insert(name.to_owned(), value.to_string());
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join("café folder").join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn remove(&self, path: &str) {
        fs::remove_dir_all(self.path(path)).or_else(|_| fs::remove_file(self.path(path))).unwrap();
    }

    /// The names in a folder, sorted; none if it is missing.
    pub fn list(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(path)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn configure(&self, settings: &str) {
        self.write(SETTINGS_FILE, settings);
    }

    /// Adds an unpacked package to a mirror folder, and gives the path of its program.
    pub fn stock(&self, mirror: &str, provider: &str, version: &str) -> String {
        let name = provider.rsplit('/').next().unwrap();
        let program = format!("{mirror}/{provider}/{version}/{}/terraform-provider-{name}", Platform::current());
        self.write(&program, version);
        program
    }

    pub fn try_installer(&self) -> Result<Installer, Diagnostics> {
        Installer::new(self.path(""), ".terraform", self.variables.clone().into_iter().collect())
    }

    pub fn installer(&self) -> Installer {
        self.try_installer().unwrap()
    }

    pub fn init(&self, required: &Requirements) -> Result<LockReport, Diagnostics> {
        self.init_with(required, InstallOptions::default())
    }

    pub fn init_with(&self, required: &Requirements, options: InstallOptions) -> Result<LockReport, Diagnostics> {
        self.installer().install_providers(required, &[], &options, &self.log)
    }

    /// The lock file's only entry.
    pub fn lock(&self) -> LockedProvider {
        let locks: Vec<LockedProvider> = self.installer().lock_file().providers.values().cloned().collect();
        assert_eq!(locks.len(), 1);
        locks[0].clone()
    }

    /// Installs the modules that the root calls.
    pub fn get(&self, upgrade: bool) -> Result<Config, Diagnostics> {
        let installer = self.installer();
        let resolver = installer.module_installer(upgrade, &self.log);
        let loaded = self.load_with(&resolver);
        resolver.finish().unwrap();
        loaded
    }

    /// Makes the root a single call, and installs it. Gives the `main.tf` of the module.
    pub fn get_one(&self, source: &str) -> Result<String, Diagnostics> {
        // A backslash in a Windows path would start an escape.
        let source = source.replace(std::path::MAIN_SEPARATOR, "/");
        self.write("main.tf", format!("module \"m\" {{\n  source = \"{source}\"\n}}\n"));
        Ok(self.get(true)?.modules.raw[1].module.sources[0].text().to_owned())
    }

    pub fn load(&self) -> Result<Config, Diagnostics> {
        self.load_with(&self.installer().installed_modules())
    }

    fn load_with(&self, resolver: &dyn ModuleResolver) -> Result<Config, Diagnostics> {
        let mut diagnostics = Diagnostics::new();
        let config = Loader::new(&Disk::new(self.path("")), resolver, &Inputs::default())
            .load(Path::new("."))
            .sound(&mut diagnostics);
        config.ok_or(diagnostics)
    }
}
