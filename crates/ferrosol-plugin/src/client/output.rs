//! Drains what a provider prints: logs go to `tracing`, and the last words are kept for a crash report.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Map, Value};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tracing::Level;
use tracing::level_filters::LevelFilter;

const LONGEST_LINE: u64 = 64 * 1024;
const KEPT_LINES: usize = 20;
const KEPT_CRASH_LINES: usize = 80;
const KEPT_LINE_CHARS: usize = 500;

/// The output of one process.
#[derive(Clone)]
pub struct Output {
    provider: Arc<str>,
    tail: Arc<Mutex<Tail>>,
}

#[derive(Default)]
struct Tail {
    lines: VecDeque<String>,
    crashed: bool,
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
    pub fn record(&self, line: &str) {
        if line.starts_with('{') {
            if LevelFilter::current() != LevelFilter::OFF {
                self.log_json(line);
            }
        } else if let Some(level) = tagged_level(line) {
            self.log(level, line);
        } else if !line.is_empty() {
            self.log(Level::DEBUG, line);
            self.keep(line);
        }
    }

    /// The crash report, or else the last lines that were not logs.
    pub fn last_words(&self) -> String {
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        tail.lines.iter().map(|line| format!("\n  {line}")).collect()
    }

    fn keep(&self, line: &str) {
        let mut tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        if !tail.crashed && (line.starts_with("panic: ") || line.starts_with("fatal error: ")) {
            *tail = Tail { lines: VecDeque::new(), crashed: true };
        }
        if !tail.crashed && tail.lines.len() == KEPT_LINES {
            tail.lines.pop_front();
        }
        if tail.lines.len() < KEPT_CRASH_LINES {
            tail.lines.push_back(line.chars().take(KEPT_LINE_CHARS).collect());
        }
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

/// The level in a line such as `2026/01/02 03:04:05 [WARN] text`.
fn tagged_level(line: &str) -> Option<Level> {
    let (before, rest) = line.split_once('[')?;
    let (tag, _) = rest.split_once(']')?;
    let is_time = before.bytes().all(|byte| !byte.is_ascii_lowercase());
    (is_time && tag.len() > 1).then(|| tag.parse().ok())?
}

/// The next line without its ending; a very long one is cut short.
pub async fn read_line(reader: &mut (impl AsyncBufRead + Unpin)) -> Option<String> {
    let mut line = Vec::new();
    let length = reader.take(LONGEST_LINE).read_until(b'\n', &mut line).await.ok()?;
    if length as u64 == LONGEST_LINE && line.last() != Some(&b'\n') {
        // The rest of a log line must not pass for plain output.
        let mut rest = Vec::new();
        while reader.take(LONGEST_LINE).read_until(b'\n', &mut rest).await.ok()? > 0 && rest.last() != Some(&b'\n') {
            rest.clear();
        }
    }
    (length > 0).then(|| String::from_utf8_lossy(&line).trim_end().to_owned())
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
            (&long, "\n  library missing"),
        ] {
            let output = Output::new("p");
            output.clone().drain(text.as_bytes()).await;
            assert_eq!(output.last_words(), expected);
        }
    }
}
