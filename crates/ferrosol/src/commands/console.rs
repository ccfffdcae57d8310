//! `ferrosol console`

use ferrosol_engine::PlanOptions;
use ferrosol_eval::{Expr, Scope, Symbols};
use ferrosol_hcl::{Call, Diagnostic, Diagnostics, ExprKind, Source};
use ferrosol_render::source;
use ferrosol_value::{Type, Value};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::operation::flags::RunFlags;
use crate::operation::{Operation, Purpose};
use crate::os::SavedTerminal;
use crate::project::Project;
use crate::signals::Supervisor;
use crate::{Context, Outcome, Status};

/// A value shares its parts, so it may be far larger in print than in memory.
const MAX_ELEMENTS: usize = 2_000_000;
const MAX_BYTES: u64 = 128 << 20;

const HELP: &str = "\
Type an expression to see its value, such as var.name, aws_vpc.main.id or max(1, 2).
type(EXPRESSION) shows its type instead. An open bracket continues on the next line.
Ctrl-C drops what is typed. To leave, type exit or press Ctrl-D.";

/// Evaluate expressions against the configuration and its state.
#[derive(clap::Args)]
pub struct Args {
    /// Make a plan first, and use the planned values instead of the state's.
    #[arg(long)]
    plan: bool,
    #[command(flatten)]
    run: RunFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    let project = Project::open(context, &args.run.variables)?;
    let variables = project.given_variables()?;
    Operation::run(project, &args.run, Purpose::Explain, |operation| {
        let (engine, supervisor) = (&operation.engine, operation.supervisor);
        let (scope, diagnostics) = if args.plan {
            let planned =
                supervisor.run(engine.plan(operation.state(), PlanOptions { variables, ..PlanOptions::default() }))?;
            (planned.scope, planned.diagnostics)
        } else {
            supervisor.run(engine.inspect(operation.state(), variables))?
        };
        let Some(scope) = scope else { return Err(diagnostics) };
        context.ui.report(&diagnostics);
        // A signal may end the run while the editor has the terminal in raw mode.
        match SavedTerminal::take() {
            Some(_restored_on_drop) => converse(&scope, supervisor, context),
            None => answer_pipe(&scope, supervisor, context),
        }
    })
}

/// At a terminal each answer is printed, and an error ends nothing.
fn converse(scope: &dyn Scope, supervisor: &Supervisor, context: &'static Context) -> Outcome {
    let unusable = |error: ReadlineError| Diagnostic::error("Cannot read from the terminal", format!("{error}."));
    let mut editor = DefaultEditor::new().map_err(unusable)?;
    loop {
        let entry;
        (entry, editor) = supervisor.wait_for(move || (edit_entry(&mut editor), editor))?;
        match entry {
            Err(ReadlineError::Eof) => return Ok(Status::Success),
            Err(ReadlineError::Interrupted) => {}
            entry => match entry.map_err(unusable)?.trim() {
                "" => {}
                "exit" => return Ok(Status::Success),
                text => match answer(text, scope) {
                    Ok(answer) => context.ui.println(&answer),
                    Err(errors) => context.ui.report(&errors),
                },
            },
        }
    }
}

/// Reads lines until all brackets are closed. The history stays in memory, as entries may hold secrets.
fn edit_entry(editor: &mut DefaultEditor) -> Result<String, ReadlineError> {
    let mut entry = editor.readline("> ")? + "\n";
    while ferrosol_hcl::is_unfinished(&entry) {
        entry += &(editor.readline("  ")? + "\n");
    }
    editor.add_history_entry(entry.trim_end())?;
    Ok(entry)
}

/// From a pipe only the last answer is printed, and the first error ends the run.
fn answer_pipe(scope: &dyn Scope, supervisor: &Supervisor, context: &'static Context) -> Outcome {
    let mut last_answer = String::new();
    while let Some(entry) = supervisor.wait_for(|| read_entry(context))? {
        match entry.trim() {
            "" => {}
            "exit" => break,
            text => last_answer = answer(text, scope)?,
        }
    }
    context.ui.println(&last_answer);
    Ok(Status::Success)
}

fn read_entry(context: &Context) -> Option<String> {
    let read_line = || context.ui.terminal.read_line().map(|line| line + "\n");
    let mut entry = read_line()?;
    while ferrosol_hcl::is_unfinished(&entry)
        && let Some(line) = read_line()
    {
        entry += &line;
    }
    Some(entry)
}

fn answer(text: &str, scope: &dyn Scope) -> Result<String, Diagnostics> {
    if text == "help" {
        return Ok(HELP.to_owned());
    }
    let evaluate = |syntax| {
        let mut mistakes = Diagnostics::new();
        let expr = Expr::compile(syntax, &mut Symbols::new(), &mut mistakes);
        let value = mistakes.into_result(expr)?.evaluate(scope)?;
        if value.element_count() > MAX_ELEMENTS || value.size() > MAX_BYTES {
            let detail = format!("The console prints at most {MAX_ELEMENTS} elements and {} MiB.", MAX_BYTES >> 20);
            return Err(Diagnostic::limit("Value too large", detail).with_hint("Ask for a part of it.").into());
        }
        Ok::<_, Diagnostics>(value)
    };
    let syntax = ferrosol_hcl::parse_expression(&Source::new("<console-input>", text))?;
    match syntax.kind() {
        ExprKind::Call(Call { name, arguments, .. }) if name.name == "type" => match arguments.as_slice() {
            [argument] => evaluate(argument).map(|value| match has_secret_keys(&value) {
                true => source::value(&value.sensitive()),
                false => source::type_of(value.ty()),
            }),
            _ => Err(Diagnostic::error("Wrong number of arguments", "type takes exactly one.").at(&syntax.span).into()),
        },
        _ => Ok(source::value(&evaluate(&syntax)?)),
    }
}

/// An object's type lists its keys, which may be the secret.
fn has_secret_keys(value: &Value) -> bool {
    fn has_keys(ty: &Type) -> bool {
        match ty {
            Type::Tuple(elements) => elements.iter().any(has_keys),
            _ => ty.as_object().is_some() || ty.element().is_some_and(has_keys),
        }
    }
    if value.marks().is_secret() { has_keys(value.ty()) } else { value.members().iter().any(has_secret_keys) }
}
