//! Everything in the command line that depends on the operating system. It is written for Unix.

use std::fs::{File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};

use rustix::process;
use rustix::termios::{self, LocalModes, OptionalActions};
use tokio::net::unix::pipe;
use tokio::signal::unix::{Signal, SignalKind, signal};

/// The program, with its arguments, that runs a `local-exec` command by default.
pub const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// Options under which a new file is readable by its owner alone.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Takes away others' access, where the file system allows it.
pub fn make_private(file: &File) {
    let _ = file.set_permissions(Permissions::from_mode(0o600));
}

/// The width of the terminal on standard output, if there is one.
pub fn terminal_width() -> Option<usize> {
    termios::tcgetwinsize(io::stdout()).ok().map(|size| usize::from(size.ws_col)).filter(|width| *width > 0)
}

/// Shows or hides what the user types. Does nothing unless standard input is a terminal.
pub fn set_echo(shown: bool) {
    if let Ok(mut settings) = termios::tcgetattr(io::stdin()) {
        settings.local_modes.set(LocalModes::ECHO, shown);
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &settings);
    }
}

/// The reading end of a pipe, for use inside the async runtime.
pub fn async_pipe(reader: io::PipeReader) -> io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd(reader.into())
}

/// Asks a child process to end.
pub fn terminate(id: u32) {
    if let Some(id) = i32::try_from(id).ok().and_then(process::Pid::from_raw) {
        // It may have ended already.
        let _ = process::kill_process(id, process::Signal::TERM);
    }
}

/// Requests to stop: Ctrl-C and SIGTERM.
pub struct StopSignals {
    interrupt: Signal,
    terminate: Signal,
}

impl StopSignals {
    /// From now on these signals no longer end the process. Must be called inside the async runtime.
    pub fn listen() -> io::Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.interrupt.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }
}
