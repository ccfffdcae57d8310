//! Starting and ending other programs, and who runs this one.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::sync::{LazyLock, mpsc};

use nix::libc;
use rustix::process;
use tokio::io::AsyncRead;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

pub(crate) use super::kernel::Tie;
pub use super::kernel::{is_running, process_start, process_table};
use crate::Environment;

/// The program, with its arguments, that runs a `local-exec` command by default.
pub const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// What a user types before `NAME='VALUE'` to set a variable.
pub const SET_VARIABLE: &str = "export ";

impl Environment {
    /// A command that gives a line to the system's shell, as it is.
    pub fn shell(&self, line: &str, folder: &Path) -> std::process::Command {
        let mut command = self.command(SHELL[0], folder);
        command.args([SHELL[1], line]);
        command
    }

    /// The name under which a program is found from `folder` with these variables.
    pub(crate) fn locate<'a>(&self, program: &'a OsStr, _folder: &Path) -> Cow<'a, OsStr> {
        program.into()
    }
}

/// The reading end of a pipe, for use inside the async runtime.
pub fn async_pipe(reader: io::PipeReader) -> io::Result<impl AsyncRead + Send + Unpin> {
    tokio::net::unix::pipe::Receiver::from_owned_fd(reader.into())
}

/// Asks a child process to end.
pub fn terminate(child: &mut Child) {
    if let Some(id) = child.id().and_then(|id| id.try_into().ok()).and_then(process::Pid::from_raw) {
        // It may have ended already.
        let _ = process::kill_process(id, process::Signal::TERM);
    }
}

/// Raises the process's limit on open files, if it is below this number and may be raised.
pub fn allow_open_files(count: u64) {
    let limit = process::getrlimit(process::Resource::Nofile);
    let current = limit.current.map(|current| current.max(limit.maximum.map_or(count, |maximum| maximum.min(count))));
    // If the limit stays, the lock that meets it says so.
    let _ = process::setrlimit(process::Resource::Nofile, process::Rlimit { current, ..limit });
}

/// The name of the user's account, or nothing.
pub fn user() -> String {
    nix::unistd::User::from_uid(nix::unistd::getuid()).ok().flatten().map(|user| user.name).unwrap_or_default()
}

/// `user@host`.
pub fn who() -> String {
    let host = nix::unistd::gethostname().unwrap_or_default();
    format!("{}@{}", user(), host.to_string_lossy())
}

type Job = (Command, Handle, oneshot::Sender<io::Result<(Child, Tie)>>);

/// Linux sends the parent-death signal when the *thread* that started a child ends, so every child is
/// started by this one, which lasts as long as the process.
static SPAWNER: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel::<Job>();
    // If the thread cannot start, the receiver is dropped and `spawn_tied` reports it.
    let _ = std::thread::Builder::new().name("plugin-spawner".into()).spawn(move || {
        #[cfg(target_os = "linux")]
        super::kernel::schedule_as_batch();
        for (mut command, runtime, reply) in jobs {
            let _context = runtime.enter();
            let _ = reply.send(Tie::prepare(command.as_std_mut()).and_then(|tie| Ok((command.spawn()?, tie))));
        }
    });
    sender
});

/// Starts a child that ignores Ctrl-C and a hang-up from its first instruction, and dies with this process.
pub(crate) async fn spawn_tied(mut command: Command) -> io::Result<(Child, Tie)> {
    ignore_the_terminal(&mut command);
    // `timeout` and CI runners send SIGTERM to a whole process group, which would end a provider in the middle of a
    // create. But only in the terminal's group can a credential helper prompt.
    if std::fs::File::open("/dev/tty").is_err() {
        command.process_group(0);
    }
    let (reply, child) = oneshot::channel();
    let _ = SPAWNER.send((command, Handle::current(), reply));
    child.await.unwrap_or_else(|_| Err(io::Error::other("no thread could be started")))
}

#[expect(unsafe_code, reason = "these settings can only be made in the child, between fork and exec")]
fn ignore_the_terminal(command: &mut Command) {
    // SAFETY: the closure allocates nothing and makes only async-signal-safe system calls.
    unsafe {
        command.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_IGN);
            libc::signal(libc::SIGHUP, libc::SIG_IGN);
            Ok(())
        });
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use super::*;

    #[test]
    fn a_child_gets_these_variables_and_no_others() {
        let environment = Environment::default().with("BYTES", OsStr::from_bytes(b"\xff")).with("EMPTY", "");
        let output = environment.command("/usr/bin/env", Path::new("/")).output().unwrap();
        assert_eq!(output.stdout, b"BYTES=\xff\nEMPTY=\n");
    }
}
