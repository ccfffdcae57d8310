//! A folder in which to run the binary as a user would.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_ferrosol");

/// Where the binary looks for the user's CLI configuration.
pub const CLI_CONFIG: &str = if cfg!(windows) { "home/terraform.rc" } else { "home/.terraformrc" };

pub struct Folder {
    root: TempDir,
    environment: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new(files: &[(&str, &str)]) -> Self {
        // Spaces and accents, as in people's folders.
        let folder = Self { root: TempDir::with_prefix("café à deux ").unwrap(), environment: Vec::new() };
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// A folder that holds only `main.tf`.
    pub fn of(configuration: &str) -> Self {
        Self::new(&[("main.tf", configuration)])
    }

    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.environment.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.path(name)).unwrap()).into_owned()
    }

    /// The binary with these arguments, split as a shell would, and none of the developer's own settings.
    pub fn command(&self, line: &str) -> Command {
        self.command_of(Path::new(BINARY), line)
    }

    pub fn command_of(&self, program: &Path, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shlex::split(line).unwrap()).current_dir(self.root.path()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("HOME", self.path("home"));
        command.env("APPDATA", self.path("home"));
        // Windows opens no socket without it.
        command.envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
        command.envs(self.environment.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.answer(line, "")
    }

    /// Runs a command with this text on its standard input.
    pub fn answer(&self, line: &str, input: &str) -> Run {
        let mut child = self.command(line).spawn().unwrap();
        // The command may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        child.wait_with_output().unwrap().into()
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let run = self.run(line);
        assert_eq!(run.status, Some(0), "{line}\n{}{}", run.stdout, run.stderr);
        run.stdout
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(line)).unwrap()
    }

    /// Runs a command that must fail with a message that holds `expected`.
    #[track_caller]
    pub fn fails(&self, line: &str, expected: &str) -> Run {
        let run = self.run(line);
        assert_eq!(run.status, Some(1), "{line}\n{}{}", run.stdout, run.stderr);
        assert!(run.stderr.contains(expected), "{line}: no {expected:?} in\n{}", run.stderr);
        run
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
