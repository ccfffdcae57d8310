//! Tells the user what an installation is doing: in lines, and on a terminal with a bar for the downloads.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};

use ferrosol_hcl::Diagnostic;
use ferrosol_install::{Event, Observer};
use indicatif::{ProgressBar, ProgressStyle};

use crate::ui::{Ui, printable};

pub struct InstallProgress {
    ui: &'static Ui,
    has_terminal: bool,
    downloads: Mutex<Option<Downloads>>,
}

/// One bar for all that is being downloaded.
struct Downloads {
    bar: ProgressBar,
    /// The bytes received and expected by each running download.
    running: BTreeMap<String, (u64, u64)>,
    finished_bytes: u64,
}

impl InstallProgress {
    pub fn new(ui: &'static Ui) -> Self {
        let has_terminal = !ui.is_json() && std::io::stdout().is_terminal() && std::io::stderr().is_terminal();
        Self { ui, has_terminal, downloads: Mutex::new(None) }
    }

    /// Prints a line, or its event.
    pub fn line(&self, text: &str) {
        self.ui.say(&printable(text));
        self.ui.event("log", text, &serde_json::Map::new());
    }

    fn show_bar(&self) -> Downloads {
        let template = "[{bar:16}] {bytes}/{total_bytes} {wide_msg}";
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(0).with_style(style.progress_chars("=> "));
        self.ui.terminal.set_bar(Some(bar.clone()));
        Downloads { bar, running: BTreeMap::new(), finished_bytes: 0 }
    }
}

impl Observer for InstallProgress {
    fn event(&self, event: Event<'_>) {
        self.line(&event.to_string());
    }

    fn warning(&self, warning: Diagnostic) {
        // Only errors are handed back.
        let _ = self.ui.hold(warning.into());
    }

    fn progress(&self, name: &str, done: u64, total: Option<u64>) {
        if !self.has_terminal {
            return;
        }
        let mut downloads = self.downloads.lock().unwrap_or_else(PoisonError::into_inner);
        let Downloads { bar, running, finished_bytes } = downloads.get_or_insert_with(|| self.show_bar());
        running.insert(name.to_owned(), (done, total.unwrap_or(done)));
        bar.set_length(*finished_bytes + running.values().map(|(_, total)| total).sum::<u64>());
        bar.set_position(*finished_bytes + running.values().map(|(done, _)| done).sum::<u64>());
        bar.set_message(running.keys().map(|name| printable(name)).collect::<Vec<_>>().join(", "));
    }

    fn progress_ended(&self, name: &str) {
        let mut downloads = self.downloads.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(Downloads { running, finished_bytes, .. }) = downloads.as_mut() {
            *finished_bytes += running.remove(name).map_or(0, |(done, _)| done);
        }
        if downloads.take_if(|downloads| downloads.running.is_empty()).is_some() {
            self.ui.terminal.set_bar(None);
        }
    }
}
