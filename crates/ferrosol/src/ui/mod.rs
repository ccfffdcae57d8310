//! What the user sees: text for people, or with `-json` a stream of events.

mod diagnostic_json;
mod diagnostic_text;
mod excerpt;
mod product;
mod terminal;
mod text;

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use anstyle::Style;
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_model::state::TERRAFORM_VERSION;
use serde::Serialize;

pub use self::diagnostic_json::DiagnosticJson;
use self::diagnostic_text::Printer;
pub use self::product::Product;
pub use self::terminal::Terminal;
pub use self::text::{BOLD, GOOD, printable, wrap};
use crate::context::variable;
use crate::flags::UiFlags;
use crate::{Outcome, Status, os};

/// The version of Terraform's event stream that ours follows.
const EVENT_FORMAT: &str = "1.3";

pub struct Ui {
    pub terminal: Terminal,
    pub product: Product,
    color: bool,
    error_color: bool,
    flags: UiFlags,
    json: AtomicBool,
    warnings_on_stdout: AtomicBool,
    /// Warnings that wait for the next report.
    held: Mutex<Diagnostics>,
}

impl Ui {
    pub fn new(flags: UiFlags) -> Self {
        let allowed = !flags.no_color && variable("NO_COLOR").is_none();
        let forced = variable("CLICOLOR_FORCE").is_some_and(|value| value != "0");
        let capable = variable("TERM").is_none_or(|name| name != "dumb");
        Self {
            terminal: Terminal::default(),
            product: Product::from_program_name(),
            color: allowed && (forced || capable && std::io::stdout().is_terminal()),
            error_color: allowed && (forced || capable && std::io::stderr().is_terminal()),
            flags,
            json: AtomicBool::new(false),
            warnings_on_stdout: AtomicBool::new(false),
            held: Mutex::default(),
        }
    }

    /// Whether standard output gets colour.
    pub fn color(&self) -> bool {
        self.color && !self.is_json()
    }

    /// The text in a style, if standard output gets colour.
    pub fn paint(&self, style: Style, text: &str) -> String {
        text::paint(self.color(), style, text)
    }

    /// How plans and states are to be printed.
    pub fn render_options(&self) -> ferrosol_render::Options {
        let defaults = ferrosol_render::Options::default();
        let width = os::terminal_width().unwrap_or(defaults.width);
        ferrosol_render::Options { color: self.color(), width, product: self.product.name(), ..defaults }
    }

    pub fn print(&self, text: &str) {
        self.terminal.print(text);
    }

    pub fn println(&self, text: &str) {
        self.terminal.queue(text);
        self.terminal.queue("\n");
        self.terminal.flush();
    }

    pub fn eprintln(&self, text: &str) {
        self.terminal.eprint(&format!("{text}\n"));
    }

    /// Prints a line for people: nothing in an event stream.
    pub fn say(&self, text: &str) {
        if !self.is_json() {
            self.println(text);
        }
    }

    /// Prints a remark: after a blank line, or as an event.
    pub fn note(&self, text: &str) {
        self.say(&format!("\n{text}"));
        self.event("log", text, &serde_json::Map::new());
    }

    /// Makes standard output an event stream, which from now on carries the diagnostics too.
    pub fn use_json(&self) {
        self.json.store(true, Ordering::Relaxed);
        let (language, own) = (TERRAFORM_VERSION, env!("CARGO_PKG_VERSION"));
        let fields = serde_json::json!({"terraform": language, "ferrosol_version": own, "ui": EVENT_FORMAT});
        self.event("version", &format!("Ferrosol {own}"), &fields);
    }

    pub fn is_json(&self) -> bool {
        self.json.load(Ordering::Relaxed)
    }

    /// Prints an event, if there is an event stream. `fields` must serialise as an object.
    pub fn event(&self, kind: &str, message: &str, fields: &impl Serialize) {
        self.queue_event("info", kind, message, fields);
        self.terminal.flush();
    }

    /// As [`Self::event`], but with a level, and written only with the next flush.
    pub fn queue_event(&self, level: &str, kind: &str, message: &str, fields: &impl Serialize) {
        #[derive(Serialize)]
        struct Event<'a, T> {
            #[serde(rename = "@level")]
            level: &'a str,
            #[serde(rename = "@message")]
            message: &'a str,
            #[serde(rename = "@module")]
            module: &'a str,
            #[serde(rename = "@timestamp")]
            timestamp: String,
            #[serde(flatten)]
            fields: T,
            r#type: &'a str,
        }
        if !self.is_json() {
            return;
        }
        let timestamp = format!("{:.6}", jiff::Timestamp::now());
        let event = Event { level, message, module: "terraform.ui", timestamp, fields, r#type: kind };
        if let Ok(line) = serde_json::to_string(&event) {
            self.terminal.queue(&(line + "\n"));
        }
    }

    /// For commands that tell of their work, in prose or events. Elsewhere warnings go to standard error, clear of the data.
    pub fn narrate(&self, as_events: bool) {
        self.warnings_on_stdout.store(true, Ordering::Relaxed);
        if as_events {
            self.use_json();
        }
    }

    /// Keeps warnings for the next report, or the end of the command, where they will not scroll away.
    /// If there is an error, hands everything back instead.
    pub fn hold(&self, diagnostics: Diagnostics) -> Result<(), Diagnostics> {
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        self.held.lock().unwrap_or_else(PoisonError::into_inner).extend(diagnostics);
        Ok(())
    }

    /// The held warnings and then `diagnostics`, without repeats.
    pub fn gather(&self, diagnostics: &Diagnostics) -> Diagnostics {
        let held = std::mem::take(&mut *self.held.lock().unwrap_or_else(PoisonError::into_inner));
        let mut seen = std::collections::HashSet::new();
        held.iter().chain(diagnostics).filter(|each| seen.insert(*each)).cloned().collect()
    }

    /// Prints diagnostics now, with any that were held.
    pub fn report(&self, diagnostics: &Diagnostics) {
        self.report_now(&self.gather(diagnostics));
    }

    /// Prints these diagnostics alone.
    pub fn report_now(&self, all: &Diagnostics) {
        if all.is_empty() {
            return self.terminal.flush();
        }
        if self.is_json() {
            all.iter().for_each(|each| self.diagnostic_event(each));
            return self.terminal.flush();
        }
        let (errors, warnings): (Vec<_>, Vec<_>) = all.iter().partition(|each| each.is_error());
        let width = os::terminal_width();
        let compact = self.flags.compact_warnings && errors.is_empty();
        let printer = |color| Printer { color, width, consolidate: self.flags.consolidate_warnings };
        if self.warnings_on_stdout.load(Ordering::Relaxed) {
            self.print(&printer(self.color).warnings(&warnings, compact));
        } else {
            self.terminal.eprint(&printer(self.error_color).warnings(&warnings, compact));
        }
        let consolidate = self.flags.consolidate_errors;
        self.terminal.eprint(&Printer { color: self.error_color, width, consolidate }.errors(&errors));
    }

    fn diagnostic_event(&self, diagnostic: &Diagnostic) {
        #[derive(Serialize)]
        struct Fields<'a> {
            diagnostic: DiagnosticJson<'a>,
        }
        let (level, label) = if diagnostic.is_error() { ("error", "Error") } else { ("warn", "Warning") };
        let message = format!("{label}: {}", diagnostic.summary);
        self.queue_event(level, "diagnostic", &message, &Fields { diagnostic: DiagnosticJson::new(diagnostic) });
    }

    /// Asks a question. `None` means that the input has ended.
    pub fn ask(&self, question: &str, explanation: &str) -> Option<String> {
        let mut prompt = format!("{}\n", self.paint(BOLD, question));
        explanation.lines().for_each(|line| prompt.push_str(&format!("  {}\n", printable(line))));
        let gap = if explanation.is_empty() { "" } else { "\n" };
        self.print(&format!("{prompt}{gap}  {} ", self.paint(BOLD, "Enter a value:")));
        let answer = self.terminal.read_line();
        self.print("\n");
        answer
    }

    /// Asks a question without showing the answer.
    pub fn ask_secret(&self, question: &str, explanation: &str) -> Option<String> {
        os::set_echo(false);
        let answer = self.ask(question, explanation);
        os::set_echo(true);
        answer
    }

    /// Whether the user answers exactly "yes".
    pub fn confirm(&self, question: &str, explanation: &str) -> bool {
        self.ask(question, explanation).is_some_and(|answer| answer.trim_end() == "yes")
    }

    /// Prints what is left to say at the end of a command, and gives its exit status.
    pub fn finish(&self, outcome: Outcome) -> Status {
        self.terminal.set_bar(None);
        let (status, diagnostics) =
            outcome.map_or_else(|errors| (Status::Failure, errors), |ok| (ok, Diagnostics::new()));
        self.report(&diagnostics);
        let Some(failure) = self.terminal.failure() else { return status };
        self.eprintln(&format!("Error: Standard output is incomplete: {failure}."));
        Status::Failure
    }
}
