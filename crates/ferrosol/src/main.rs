//! The `ferrosol` command: flags, wiring and the terminal.

mod arguments;
mod commands;
mod context;
mod estate;
mod flags;
mod log;
mod planning_flags;
mod signals;
mod terminal;
mod ui;

use std::convert::Infallible;
use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics};

use arguments::{Invocation, Refusal};
pub use context::Context;
use flags::UiFlags;
use ui::Ui;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How a command that has said all it has to say ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Success,
    Failure,
    /// There are changes to make, and the user asked to learn that from the exit status.
    Changes,
    Other(u8),
}

/// A command's result. Its errors are printed for it, and give exit status 1.
pub type Outcome = Result<Status, Diagnostics>;

fn main() {
    // The allocator is built not to ask for them, and goes on to forbid them to all.
    ferrosol_os::allow_huge_pages();
    ferrosol_core::take_global_pool();
    // One thread with room for deep nesting runs the whole command, so that no call needs one of its own.
    let Err(error) = ferrosol_core::enter::<Infallible>(|| exit(start()));
    exit(ui::finish(&ui::open(UiFlags::default()), Err(error.into())))
}

fn exit(status: Status) -> ! {
    std::process::exit(match status {
        Status::Success => 0,
        Status::Failure => 1,
        Status::Changes => 2,
        Status::Other(code) => code.into(),
    })
}

fn start() -> Status {
    let parsed = typed_words().and_then(|words| arguments::parse(words, context::variable));
    let flags = parsed.as_ref().map_or(UiFlags { no_color: true, ..UiFlags::default() }, |ok| ok.ui);
    let ui = Arc::new(ui::open(flags));
    let outcome = match parsed {
        Ok(invocation) => run(invocation, &ui),
        Err(Refusal::Help(page)) => {
            ui.print(&page);
            Ok(Status::Success)
        }
        Err(Refusal::Incomplete(page, status)) => {
            ui.eprintln(page.trim_end());
            Ok(Status::Other(status))
        }
        Err(Refusal::Invalid(cause, remedy)) => {
            let errors = Diagnostic::error("Invalid arguments", cause).with_hint(remedy).into();
            match arguments::asked_for_json(&typed_words().unwrap_or_default()) {
                Some("validate") => commands::report_validation(&ui, &errors, (true, None)),
                command => {
                    ui.narrate(matches!(command, Some("init" | "plan" | "apply" | "destroy" | "refresh" | "query")));
                    Err(errors)
                }
            }
        }
    };
    ui::finish(&ui, outcome)
}

fn typed_words() -> Result<Vec<String>, Refusal> {
    let words: Result<_, _> = std::env::args_os().skip(1).map(std::ffi::OsString::into_string).collect();
    words.map_err(|_| Refusal::Invalid("An argument is not valid UTF-8.".into(), "Pass all arguments as UTF-8.".into()))
}

fn run(invocation: Invocation, ui: &Arc<Ui>) -> Outcome {
    log::start().map_err(|error| {
        Diagnostic::error("Cannot open the log file", format!("{error}.")).with_hint("Correct or unset TF_LOG_PATH.")
    })?;
    let typed_in = std::env::current_dir().unwrap_or_default();
    if let Some(folder) = &invocation.chdir {
        std::env::set_current_dir(folder).map_err(|error| {
            Diagnostic::error("Cannot change folder", format!("{}: {error}.", folder.display()))
                .with_hint("Give -chdir a folder that exists.")
        })?;
    }
    let as_events = || matches!(arguments::asked_for_json(&typed_words().unwrap_or_default()), Some("plan" | "test"));
    invocation.files.check().inspect_err(|_| ui.narrate(as_events()))?;
    tracing::info!("Ferrosol {}", env!("CARGO_PKG_VERSION"));
    invocation.command.run(&Context::new(Arc::clone(ui), typed_in))
}

/// Freeing a large configuration, plan or state takes time, and the process is about to end.
pub fn leave_to_exit<T>(value: T) {
    std::mem::forget(value);
}
