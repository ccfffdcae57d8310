//! The flags of the commands that plan.

use std::path::PathBuf;

use ferrosol_core::{PlanOptions, Root};
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_model::addr::{AbsInstance, ActionAddress, Mode, Target};
use ferrosol_model::plan::{PlanMode, Refresh};

use crate::flags::{InputFlag, JsonIntoFlag, LockFlags, StatePathFlags, VariableFlags};
use crate::ui::Ui;

/// How a command that runs providers goes about it.
#[derive(clap::Args)]
pub struct RunFlags {
    #[command(flatten)]
    pub variables: VariableFlags,
    #[command(flatten)]
    pub input: InputFlag,
    #[command(flatten)]
    pub lock: LockFlags,
    /// Work on at most this many objects at once. The default is 10.
    #[arg(long, value_name = "N", default_value = "0")]
    pub parallelism: usize,
    /// Work on at most N of one provider's objects at once, as in aws=2. May be repeated.
    #[arg(long, value_name = "PROVIDER=N")]
    pub provider_parallelism: Vec<ferrosol_core::ProviderLimit>,
    /// Print no line for each step.
    #[arg(long)]
    pub concise: bool,
    /// Report where the time went.
    #[arg(long)]
    pub timings: bool,
    #[command(flatten)]
    pub paths: StatePathFlags,
}

/// Which part of the configuration is planned.
#[derive(clap::Args)]
struct ScopeFlags {
    /// Plan only this module, resource or instance, and what it depends on. May be repeated.
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<Target>,
    /// As -target, for each line of a file.
    #[arg(long, value_name = "FILE")]
    target_file: Vec<PathBuf>,
    /// Leave out this module, resource or instance, and what depends on it. May be repeated.
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<Target>,
    /// As -exclude, for each line of a file.
    #[arg(long, value_name = "FILE")]
    exclude_file: Vec<PathBuf>,
}

/// What a plan sets out to do.
#[derive(clap::Args)]
pub struct PlanningFlags {
    /// Plan to destroy every object.
    #[arg(long)]
    pub destroy: bool,
    /// Plan to make the state match the real objects, and change none of them.
    #[arg(long)]
    pub refresh_only: bool,
    /// Read no object before planning; or with -refresh=changed, only those that the plan would change and what
    /// they depend on.
    #[arg(long, num_args = 0..=1, default_value = "true", value_parser = parse_refresh)]
    refresh: Refresh,
    /// Read only the objects that the plan would change. Others may have drifted unseen.
    #[arg(long)]
    minimal_refresh: bool,
    /// Run this action, and change no object.
    #[arg(long, value_name = "ADDRESS")]
    invoke: Vec<ActionAddress>,
    /// OpenTofu needs this for a destroy that forgets objects to succeed. Here it does anyway.
    #[arg(long = "suppress-forget-errors", hide = true)]
    _suppress_forget_errors: bool,
    /// Replace this instance even if it has not changed. May be repeated.
    #[arg(long, value_name = "ADDRESS", value_parser = parse_managed_instance)]
    replace: Vec<AbsInstance>,
    #[command(flatten)]
    scope: ScopeFlags,
    #[command(flatten)]
    pub json_into: JsonIntoFlag,
    /// Print the sensitive values in the plan and the outputs.
    #[arg(long)]
    pub show_sensitive: bool,
    /// Plan what can be known now, and leave the rest for a later round.
    #[arg(long)]
    allow_deferral: bool,
}

/// What edits are counted from.
#[derive(clap::Args)]
pub struct BaseFlag {
    /// Name the edits since this git commit, with their text, and not those since the last apply.
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
}

impl BaseFlag {
    pub fn add_to(&self, options: PlanOptions, root: &Root) -> ferrosol_core::Result<PlanOptions> {
        self.base.iter().try_fold(options, |options, reference| root.compared_with(reference, options))
    }
}

impl ScopeFlags {
    /// Options with nothing but the targets and exclusions.
    fn options(&self) -> Result<PlanOptions, Diagnostics> {
        let targets = with_files(&self.target, &self.target_file)?;
        let excludes = with_files(&self.exclude, &self.exclude_file)?;
        if !targets.is_empty() && !excludes.is_empty() {
            return Err(conflict("-target", "-exclude"));
        }
        if targets.is_empty() && !self.target_file.is_empty() {
            let error = Diagnostic::error("Nothing is targeted", "-target-file names no address.");
            return Err(error.with_hint("Name one in the file, or leave the flag out to cover everything.").into());
        }
        Ok(PlanOptions { targets, excludes, ..PlanOptions::default() })
    }
}

impl PlanningFlags {
    /// Begins to tell of the work: in text, in events, or in both.
    pub fn narrate(&self, ui: &Ui, as_events: bool) -> Result<(), Diagnostics> {
        ui.show_sensitive(self.show_sensitive);
        Ok(self.json_into.narrate(ui, as_events)?)
    }

    /// Options with everything but the variables.
    pub fn options(&self) -> Result<PlanOptions, Diagnostics> {
        let (mode, flag) = match (self.destroy, self.refresh_only) {
            (true, true) => return Err(conflict("-destroy", "-refresh-only")),
            (true, false) => (PlanMode::Destroy, "-destroy"),
            (false, true) => (PlanMode::RefreshOnly, "-refresh-only"),
            (false, false) => (PlanMode::Normal, ""),
        };
        if mode == PlanMode::RefreshOnly && self.refresh != Refresh::All {
            return Err(conflict(
                flag,
                if self.refresh == Refresh::None { "-refresh=false" } else { "-refresh=changed" },
            ));
        }
        if mode != PlanMode::Normal && !self.replace.is_empty() {
            return Err(conflict(flag, "-replace"));
        }
        let conflicts = [
            (
                self.minimal_refresh && (self.refresh != Refresh::All || self.refresh_only),
                "-minimal-refresh",
                "-refresh or -refresh-only",
            ),
            (!self.invoke.is_empty() && (self.destroy || !self.replace.is_empty()), "-invoke", "-destroy or -replace"),
            (self.invoke.len() > 1, "-invoke", "a second -invoke"),
        ];
        conflicts.iter().find(|it| it.0).map_or(Ok(()), |(_, one, other)| Err(conflict(one, other)))?;
        Ok(PlanOptions {
            mode: if self.invoke.is_empty() { mode } else { PlanMode::RefreshOnly },
            invoke: self.invoke.first().cloned(),
            refresh: if self.minimal_refresh { Refresh::Minimal } else { self.refresh },
            replace: self.replace.clone(),
            allow_deferral: self.allow_deferral,
            ..self.scope.options()?
        })
    }
}

pub fn conflict(one: &str, other: &str) -> Diagnostics {
    Diagnostic::error("Incompatible flags", format!("{one} and {other} exclude each other."))
        .with_hint("Leave one out.")
        .into()
}

pub fn parse_managed_instance(text: &str) -> Result<AbsInstance, String> {
    let address: AbsInstance = ferrosol_value::nfc(text).parse().map_err(|error| format!("{error}"))?;
    if address.resource.mode == Mode::Managed {
        Ok(address)
    } else {
        Err("only a managed resource can be named here".into())
    }
}

fn parse_refresh(text: &str) -> Result<Refresh, &'static str> {
    match text {
        "true" => Ok(Refresh::All),
        "false" => Ok(Refresh::None),
        "changed" => Ok(Refresh::Changed),
        _ => Err("write true, false or changed"),
    }
}

/// The addresses in `typed`, and those in the files.
fn with_files(typed: &[Target], files: &[PathBuf]) -> Result<Vec<Target>, Diagnostics> {
    let (mut addresses, mut diagnostics) = (typed.to_vec(), Diagnostics::new());
    addresses.extend(files.iter().filter_map(|path| diagnostics.ok(ferrosol_core::targets_in(path))).flatten());
    diagnostics.into_result(addresses)
}
