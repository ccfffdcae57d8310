//! Drains what a provider prints: logs go to `tracing`, and the last words are kept for a crash report.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Map, Value};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tracing::Level;
use tracing::level_filters::LevelFilter;

const LONGEST_LINE: u64 = 64 * 1024;
const KEPT_LINES: usize = 10;
const KEPT_CRASH_LINES: usize = 40;
const KEPT_LINE_CHARS: usize = 240;

/// The output of one process.
#[derive(Clone)]
pub struct Output {
    provider: Arc<str>,
    tail: Arc<Mutex<Tail>>,
}

#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    phase: Phase,
}

/// Which plain lines are worth showing.
#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    /// The last few, which say why it did not start. It has been sent no secret yet.
    #[default]
    Starting,
    /// None: they may be the later lines of a logged request.
    Serving,
    /// The first ones of a crash report, until a log line shows that the provider lives on.
    Crashing,
}

impl Output {
    pub fn new(provider: &str) -> Self {
        Self { provider: provider.into(), tail: Arc::default() }
    }

    pub async fn drain(self, mut reader: impl AsyncBufRead + Unpin) {
        while let Some(line) = read_line(&mut reader).await {
            self.record(&line);
        }
    }

    /// Log lines are left out of the tail: providers write requests to them, secrets included.
    fn record(&self, line: &str) {
        if line.starts_with('{') {
            self.tail().end_crash();
            if LevelFilter::current() != LevelFilter::OFF {
                self.log_json(line);
            }
        } else if let Some(level) = tagged_level(line) {
            self.tail().end_crash();
            self.log(level, line);
        } else if !line.is_empty() {
            self.log(Level::DEBUG, line);
            self.tail().keep(line);
        }
    }

    /// From now on the provider is sent secrets.
    pub fn start_serving(&self) {
        let mut tail = self.tail();
        if tail.phase == Phase::Starting {
            *tail = Tail { lines: VecDeque::new(), phase: Phase::Serving };
        }
    }

    /// The crash report, or the last plain lines of a provider that did not start.
    pub fn last_words(&self) -> String {
        self.tail().lines.iter().map(|line| format!("\n  {line}")).collect()
    }

    fn tail(&self) -> MutexGuard<'_, Tail> {
        self.tail.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn log_json(&self, line: &str) {
        let Ok(mut members) = serde_json::from_str::<Map<String, Value>>(line) else {
            return self.log(Level::DEBUG, line);
        };
        let mut take = |name| members.remove(name).and_then(|value| value.as_str().map(str::to_owned));
        let level = take("@level").and_then(|level| level.parse().ok()).unwrap_or(Level::DEBUG);
        let mut message = take("@message").unwrap_or_default();
        message.extend(members.iter().filter(|(name, _)| *name != "@timestamp").map(|(k, v)| format!(" {k}={v}")));
        self.log(level, &message);
    }

    pub fn log(&self, level: Level, message: &str) {
        let provider = &self.provider;
        match level {
            Level::TRACE => tracing::trace!(target: "provider", "{provider}: {message}"),
            Level::DEBUG => tracing::debug!(target: "provider", "{provider}: {message}"),
            Level::INFO => tracing::info!(target: "provider", "{provider}: {message}"),
            Level::WARN => tracing::warn!(target: "provider", "{provider}: {message}"),
            Level::ERROR => tracing::error!(target: "provider", "{provider}: {message}"),
        }
    }
}

impl Tail {
    fn keep(&mut self, line: &str) {
        if self.phase != Phase::Crashing && opens_crash_report(line) {
            *self = Self { lines: VecDeque::new(), phase: Phase::Crashing };
        }
        let line = excerpt(line);
        match self.phase {
            _ if self.lines.back() == Some(&line) => return,
            Phase::Starting if self.lines.len() == KEPT_LINES => drop(self.lines.pop_front()),
            Phase::Crashing if self.lines.len() == KEPT_CRASH_LINES => return,
            Phase::Serving => return,
            Phase::Starting | Phase::Crashing => {}
        }
        self.lines.push_back(line);
    }

    fn end_crash(&mut self) {
        if self.phase == Phase::Crashing {
            self.phase = Phase::Serving;
        }
    }
}

/// Whether a program written in Go or Rust starts its last message so.
fn opens_crash_report(line: &str) -> bool {
    const OPENINGS: [&str; 7] =
        ["panic: ", "fatal error: ", "SIGSEGV: ", "SIGILL: ", "SIGABRT: ", "thread '", "memory allocation of "];
    OPENINGS.iter().any(|opening| line.starts_with(opening))
}

/// The start of a line, safe to show on a terminal.
pub fn excerpt(line: &str) -> String {
    if line.contains(['\0', char::REPLACEMENT_CHARACTER]) {
        return "(not text)".to_owned();
    }
    line.chars().take(KEPT_LINE_CHARS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

/// The level in a line such as `2026/01/02 03:04:05 [WARN] text`.
fn tagged_level(line: &str) -> Option<Level> {
    let (before, rest) = line.split_once('[')?;
    let (tag, _) = rest.split_once(']')?;
    let is_time = before.bytes().all(|byte| !byte.is_ascii_lowercase());
    (is_time && tag.len() > 1).then(|| tag.parse().ok())?
}

/// The next line without its ending; a very long one is cut short.
async fn read_line(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<String> {
    let line = read_part(reader).await?;
    // The rest of a log line must not pass for plain output.
    let mut has_ended = line.ends_with('\n');
    while !has_ended {
        has_ended = read_part(reader).await.is_none_or(|rest| rest.ends_with('\n'));
    }
    Some(line.trim_end().to_owned())
}

/// The text up to the next line ending, or as much of it as a line may hold.
pub async fn read_part(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<String> {
    let mut part = Vec::new();
    let length = reader.take(LONGEST_LINE).read_until(b'\n', &mut part).await.ok()?;
    (length > 0).then(|| String::from_utf8_lossy(&part).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn last_words_hold_the_crash_and_no_logs() {
        let long = format!("{{\"@message\":\"{}hunter2\"}}\nlibrary missing\n", "x".repeat(200_000));
        for (text, expected) in [
            ("{\"@message\":\"hunter2\"}\n2026/01/02 03:04:05 [DEBUG] hunter2\nno such flag\n", "\n  no such flag"),
            ("chatter\npanic: nil map\n\ngoroutine 1 [running]:", "\n  panic: nil map\n  goroutine 1 [running]:"),
            ("\0a\n\0b\n", "\n  (not text)"),
            (&long, "\n  library missing"),
        ] {
            let output = Output::new("p");
            output.clone().drain(text.as_bytes()).await;
            assert_eq!(output.last_words(), expected);
        }
    }

    #[tokio::test]
    async fn once_a_provider_serves_only_a_crash_report_is_kept() {
        let request = "2026/01/02 03:04:05 [DEBUG] Request:\nAuthorization: hunter2\n";
        for (text, expected) in [
            (request.to_owned(), ""),
            (format!("{request}panic: \x1b[2Jnil\n{request}"), "\n  panic:  [2Jnil"),
            (format!("thread 'a' panicked\n{request}fatal error: no memory"), "\n  fatal error: no memory"),
        ] {
            let output = Output::new("p");
            output.start_serving();
            output.clone().drain(text.as_bytes()).await;
            assert_eq!(output.last_words(), expected);
        }
    }
}
