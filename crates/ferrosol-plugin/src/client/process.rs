//! A provider's process, from its start to its reaping.

use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::BufReader;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::address::Address;
use super::environment::tuning;
use super::output::{Output, read_part};
use crate::{os, wire};

/// How long a provider may take to exit by itself.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// How long to wait for the end of a dead provider's output, which its own children may hold open.
const OUTPUT_GRACE: Duration = Duration::from_millis(250);

pub struct Process {
    child: Mutex<Child>,
    stderr: Mutex<Option<JoinHandle<()>>>,
    output: Output,
}

impl Process {
    pub async fn spawn(executable: &Path, socket_folder: &Path, output: Output) -> Result<Self, String> {
        // A bare file name would be looked up in PATH.
        let mut command = Command::new(Path::new(".").join(executable));
        command
            .envs(tuning(executable, |name| std::env::var_os(name).is_some_and(|value| !value.is_empty())))
            .env(wire::COOKIE.0, wire::COOKIE.1)
            .env(wire::VERSIONS_VARIABLE, "5,6")
            .env(wire::SOCKET_FOLDER_VARIABLE, socket_folder)
            .envs([("PLUGIN_MIN_PORT", "10000"), ("PLUGIN_MAX_PORT", "25000")])
            .env_remove(wire::CLIENT_CERTIFICATE_VARIABLE)
            .env_remove("PLUGIN_MULTIPLEX_GRPC")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = os::spawn(command).await.map_err(|error| format!("it cannot be run: {error}"))?;
        let stderr = child.stderr.take().map(|stderr| tokio::spawn(output.clone().drain(BufReader::new(stderr))));
        Ok(Self { child: Mutex::new(child), stderr: Mutex::new(stderr), output })
    }

    /// Waits for the line that says where the provider listens.
    pub async fn handshake(&self, patience: Duration) -> Result<Address, String> {
        let mut stdout = BufReader::new(self.child.lock().await.stdout.take().ok_or("it has no standard output")?);
        let line = timeout(patience, read_part(&mut stdout)).await;
        tokio::spawn(self.output.clone().drain(stdout));
        match line {
            Ok(Some(line)) => Address::from_handshake(&line),
            Ok(None) => Err(match self.exit_status().await {
                Some(status) => format!("it ended before it was ready ({status})"),
                None => "it closed its standard output before it was ready".into(),
            }),
            Err(_) => Err(format!("it was not ready after {patience:?}")),
        }
    }

    /// How the process ended, unless it goes on running.
    pub async fn exit_status(&self) -> Option<ExitStatus> {
        timeout(EXIT_GRACE, async { self.child.lock().await.wait().await }).await.ok()?.ok()
    }

    /// Ends the process at once, and reaps it.
    pub async fn kill(&self) {
        let _ = self.child.lock().await.kill().await;
    }

    /// A paragraph with what the ended process printed last; empty if it printed nothing.
    pub async fn last_words(&self) -> String {
        let mut stderr = self.stderr.lock().await;
        if let Some(draining) = stderr.take() {
            let _ = timeout(OUTPUT_GRACE, draining).await;
        }
        let words = self.output.last_words();
        if words.is_empty() { words } else { format!("\n\nIts last output was:{words}") }
    }
}
