//! Signals, and a reader that goes away.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{BINARY, Folder};

/// Three objects in a chain. The middle one's provisioner runs `script`.
fn chain(script: &str) -> Folder {
    let folder = Folder::of(
        r#"
resource "terraform_data" "first" {}
resource "terraform_data" "slow" {
  input = terraform_data.first.id
  provisioner "local-exec" { command = ". ./script" }
}
resource "terraform_data" "last" { input = terraform_data.slow.id }
"#,
    );
    folder.write("script", script);
    folder
}

/// Waits until the test is over, which removes its folder.
const WAIT: &str = "echo waiting; while [ -e script ]; do sleep 0.02; done";

struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
}

impl Running {
    fn start(folder: &Folder, line: &str) -> Self {
        Self::of(folder.command(line))
    }

    fn of(mut command: Command) -> Self {
        let mut child = command.spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child }
    }

    fn read_until(&mut self, expected: &str) {
        assert!((&mut self.stdout).lines().any(|line| line.unwrap().contains(expected)), "no {expected:?}");
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// The standard error of a command that must fail.
    fn failure(mut self) -> String {
        let mut stderr = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(1), "{stderr}");
        stderr
    }
}

/// The name of each stored object, with `!` after a tainted one.
fn stored(folder: &Folder) -> String {
    let state: serde_json::Value = serde_json::from_str(&folder.read("terraform.tfstate")).unwrap();
    let describe = |resource: &serde_json::Value| {
        let mark = if resource["instances"][0]["status"] == "tainted" { "!" } else { "" };
        format!("{}{mark}", resource["name"].as_str().unwrap())
    };
    state["resources"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(" ")
}

#[test]
fn one_signal_stops_gracefully() {
    // A child inherits the ignored hangups of tests that run under `nohup`.
    let hears_hangups = !Command::new("sh").args(["-c", "kill -HUP $$"]).status().unwrap().success();
    for signal in [Signal::INT, Signal::TERM].into_iter().chain(hears_hangups.then_some(Signal::HUP)) {
        let folder = chain(&format!("trap 'touch cleaned; exit 1' TERM; {WAIT}"));
        let mut apply = Running::start(&folder, "apply -auto-approve");
        apply.read_until("waiting");
        folder.fails("plan", "Error acquiring the state lock");
        apply.signal(signal);
        apply.failure();
        assert_eq!(stored(&folder), "first slow!");
        assert!(folder.path("cleaned").exists() && !folder.path(".terraform.tfstate.lock.info").exists());
    }
}

#[test]
fn a_second_signal_stops_waiting_and_loses_nothing() {
    let folder = chain(&format!("trap '' TERM; {WAIT}"));
    let mut apply = Running::start(&folder, "apply -auto-approve");
    apply.read_until("waiting");
    apply.signal(Signal::INT);
    apply.read_until("Interrupt received");
    apply.signal(Signal::INT);
    assert!(apply.failure().contains("Stopped without waiting"));
    assert_eq!(stored(&folder), "first slow!");
    assert!(!folder.path(".terraform.tfstate.lock.info").exists());
}

#[test]
fn nohup_is_respected() {
    let folder = chain("kill -HUP $PPID; sleep 0.1");
    let mut command = folder.command_of("nohup".as_ref(), "");
    command.args([BINARY, "apply", "-auto-approve"]);
    assert_eq!(Running::of(command).child.wait().unwrap().code(), Some(0));
    assert_eq!(stored(&folder), "first last slow");
}

#[test]
fn a_signal_at_the_question_changes_nothing() {
    let folder = chain("true");
    let mut apply = Running::start(&folder, "apply");
    apply.read_until("Only 'yes'");
    apply.signal(Signal::INT);
    assert!(apply.failure().contains("Interrupted"));
    assert_eq!(folder.ok("show"), "No state.\n");
}

#[test]
fn a_signal_at_the_question_for_a_secret_ends_the_command_in_order() {
    let folder = Folder::of("variable \"password\" { sensitive = true }");
    let mut plan = Running::start(&folder, "plan");
    plan.read_until("var.password");
    plan.signal(Signal::INT);
    assert!(plan.failure().contains("Interrupted"));
}

#[test]
fn a_closed_standard_output_does_not_stop_an_apply() {
    let folder = chain("echo waiting; while [ ! -e closed ] && [ -e script ]; do sleep 0.02; done; seq 50000");
    let mut apply = Running::start(&folder, "apply -auto-approve");
    apply.read_until("waiting");
    drop(apply.stdout);
    folder.write("closed", "");
    assert_eq!(apply.child.wait().unwrap().code(), Some(0));
    assert_eq!(stored(&folder), "first last slow");
}

#[test]
#[cfg(target_os = "linux")]
fn output_lost_to_a_full_disk_is_an_error() {
    let full = std::fs::OpenOptions::new().write(true).open("/dev/full").unwrap();
    let output = Folder::new(&[]).command("output -json").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("incomplete"));
}
