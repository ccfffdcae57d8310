//! The standard streams.
//!
//! Writing never fails here: a reader that goes away must not stop an apply halfway.

use std::io::{self, BufRead, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::ProgressBar;

/// Queued text is written once there is this much.
const BUFFER: usize = 64 * 1024;

#[derive(Default)]
pub struct Terminal(Mutex<Output>);

#[derive(Default)]
struct Output {
    queued: String,
    /// The first failure to write standard output, after which nothing more is written to it.
    failure: Option<io::Error>,
    /// Taken off the screen while text is written.
    bar: Option<ProgressBar>,
}

impl Terminal {
    /// Writes to standard output at once.
    pub fn print(&self, text: &str) {
        self.print_bytes(text.as_bytes());
    }

    pub fn print_bytes(&self, bytes: &[u8]) {
        let mut output = self.output();
        output.flush();
        output.write(bytes);
    }

    /// Writes to standard output with the next flush, which saves a system call for each line of progress.
    pub fn queue(&self, text: &str) {
        let mut output = self.output();
        output.queued.push_str(text);
        if output.queued.len() >= BUFFER {
            output.flush();
        }
    }

    pub fn flush(&self) {
        self.output().flush();
    }

    /// Writes to standard error, after whatever is queued for standard output.
    pub fn eprint(&self, text: &str) {
        let mut output = self.output();
        output.flush();
        let _ = output.above_bar(|| io::stderr().write_all(text.as_bytes()));
    }

    /// A line of standard input without its ending, or `None` at the end of the input.
    pub fn read_line(&self) -> Option<String> {
        let mut line = Vec::new();
        io::stdin().lock().read_until(b'\n', &mut line).ok().filter(|length| *length > 0)?;
        Some(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned())
    }

    /// Replaces the progress bar that output must stay clear of.
    pub fn set_bar(&self, bar: Option<ProgressBar>) {
        if let Some(old) = std::mem::replace(&mut self.output().bar, bar) {
            old.finish_and_clear();
        }
    }

    /// Why output was lost, unless its reader merely stopped reading.
    pub fn failure(&self) -> Option<String> {
        self.output()
            .failure
            .as_ref()
            .filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
            .map(ToString::to_string)
    }

    fn output(&self) -> MutexGuard<'_, Output> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Output {
    fn flush(&mut self) {
        let mut queued = std::mem::take(&mut self.queued);
        self.write(queued.as_bytes());
        queued.clear();
        self.queued = queued;
    }

    fn write(&mut self, bytes: &[u8]) {
        if self.failure.is_none() && !bytes.is_empty() {
            let mut stdout = io::stdout().lock();
            self.failure = self.above_bar(|| stdout.write_all(bytes).and_then(|()| stdout.flush())).err();
        }
    }

    fn above_bar<T>(&self, write: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}
