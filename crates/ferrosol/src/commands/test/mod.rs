//! `ferrosol test`

mod events;
mod text;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferrosol_engine::Engine;
use ferrosol_functions::Environment;
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::{Config, Disk};
use ferrosol_model::state::State;
use ferrosol_testing::{Event, Host, Leftover, Report, Runner, Status as Verdict, Suite, junit_xml};

use crate::flags::{TestDirectoryFlag, VariableFlags};
use crate::project::Project;
use crate::signals::Supervisor;
use crate::{Context, Outcome, Status, files};

/// Run the module's .tftest.hcl files. Without mock providers, this creates real objects and then destroys them.
#[derive(clap::Args)]
pub struct Args {
    /// Run only this test file. May be repeated.
    #[arg(long, value_name = "FILE")]
    filter: Vec<PathBuf>,
    /// Print a stream of JSON events instead of text.
    #[arg(long)]
    json: bool,
    /// Also write the results to this file, as JUnit XML.
    #[arg(long, value_name = "FILE")]
    junit_xml: Option<PathBuf>,
    /// Work on at most this many objects at once.
    #[arg(long, value_name = "N", default_value = "10")]
    parallelism: NonZeroUsize,
    /// Print the plan or the state of each run.
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    tests: TestDirectoryFlag,
    #[command(flatten)]
    variables: VariableFlags,
}

struct Session<'a> {
    args: &'a Args,
    project: &'a Project,
    supervisor: &'a Supervisor,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    let ui = &context.ui;
    if args.json {
        ui.use_json();
    }
    let project = Project::open(context, &args.variables)?;
    let config = project.config()?;
    let suite = suite(&project, &args.tests.test_directory, &args.filter)?;
    ui.report(&Diagnostics::new());
    events::contents(ui, &suite);

    let supervisor = Supervisor::start(context)?;
    let runner = Runner {
        host: &Session { args: &args, project: &project, supervisor },
        files: &Disk::new("."),
        config,
        inputs: &project.inputs,
        environment: Environment { home_dir: std::env::home_dir(), ..Environment::default() },
        interrupt: supervisor.interrupt.clone(),
    };
    let report = runner.run(&suite)?;
    if args.json {
        events::summary(ui, &report)
    } else {
        text::summary(ui, &report)
    }
    if let Some(path) = &args.junit_xml {
        let xml =
            junit_xml(&report).map_err(|error| Diagnostic::error("Cannot write the report", error.to_string()))?;
        files::write_private(path, &xml)?;
    }
    Ok(if report.status() > Verdict::Pass { Status::Failure } else { Status::Success })
}

/// The project's test files, with the modules that they run.
fn suite(project: &Project, test_directory: &Path, filter: &[PathBuf]) -> Result<Suite, Diagnostics> {
    let mut diagnostics = Diagnostics::new();
    let Some(mut suite) = Suite::read(&Disk::new("."), test_directory, &mut diagnostics) else {
        return Err(diagnostics);
    };
    suite.filter(filter, &mut diagnostics);
    suite.check_runnable(&mut diagnostics);
    project.loader(|loader| suite.load_modules(loader, &mut diagnostics))?;
    project.context.ui.hold(diagnostics).map(|()| suite)
}

impl Host for Session<'_> {
    fn engine(&self, config: Arc<Config>) -> Result<Engine, Diagnostics> {
        Ok(Engine { parallelism: self.args.parallelism.get(), ..self.project.engine(config, &State::default())? })
    }

    fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T, Diagnostic> {
        self.supervisor.run(work)
    }

    fn notify(&self, event: Event<'_>) {
        let ui = &self.project.context.ui;
        if self.args.json {
            events::show(ui, &event, self.args.verbose)
        } else {
            text::show(ui, &event, self.args.verbose)
        }
        if let Event::LeftBehind(_, leftover) = event {
            ui.report(&keep(leftover).unwrap_or_else(|error| error).into());
        }
    }
}

/// Saves the state of objects that were not destroyed, so that they are not lost.
fn keep(leftover: &Leftover) -> Result<Diagnostic, Diagnostic> {
    let names = (1..).map(|number| match number {
        1 => "errored_test.tfstate".to_owned(),
        _ => format!("errored_test.{number}.tfstate"),
    });
    let name = names.into_iter().find(|name| files::check_absent(Path::new(name)).is_ok()).unwrap_or_default();
    let bytes = leftover
        .state
        .to_bytes()
        .map_err(|error| Diagnostic::error("Cannot save the test's state", error.to_string()))?;
    files::write_private(Path::new(&name), &bytes)?;
    let warning = Diagnostic::warning("Test state saved", format!("The objects that are left are recorded in {name}."));
    Ok(warning.with_hint(format!(
        "Fix the cause, then run \"ferrosol destroy -state={name}\" with the same module and variables."
    )))
}

/// The word for a status in prose, where an error is a failure too.
fn word(status: Verdict) -> &'static str {
    status.min(Verdict::Fail).as_str()
}

/// The last line: its first word, and the counts.
fn verdict(report: &Report) -> (&'static str, String) {
    let failed = report.count(Verdict::Fail) + report.count(Verdict::Error);
    let skipped = match report.count(Verdict::Skip) {
        0 => String::new(),
        count => format!(", {count} skipped"),
    };
    let counts = format!("{} passed, {failed} failed{skipped}.", report.count(Verdict::Pass));
    (if report.status() > Verdict::Pass { "Failure!" } else { "Success!" }, counts)
}

/// The addresses of the objects that are left, each with its deposed key if it has one.
fn left_behind(leftover: &Leftover) -> Vec<(String, Option<String>)> {
    let mut all = Vec::new();
    for (address, _, instance) in leftover.state.instances() {
        if address.resource.mode == ferrosol_model::addr::Mode::Managed {
            all.extend(instance.objects().map(|(deposed, _)| (address.to_string(), deposed.map(ToString::to_string))));
        }
    }
    all
}
