//! `ferrosol console`

use std::io::IsTerminal;

use ferrosol_engine::PlanOptions;
use ferrosol_eval::{Expr, Scope, Symbols};
use ferrosol_hcl::{Call, Diagnostic, Diagnostics, ExprKind, Source};
use ferrosol_render::source;

use crate::operation::flags::RunFlags;
use crate::operation::{Operation, Purpose};
use crate::project::Project;
use crate::signals::Supervisor;
use crate::{Context, Outcome, Status};

const HELP: &str = "\
Type an expression to see its value, such as var.name, aws_vpc.main.id or max(1, 2).
type(EXPRESSION) shows its type instead. An open bracket continues on the next line.
To leave, type exit or press Ctrl-D.";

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
        let (engine, supervisor) = (&operation.engine, &operation.supervisor);
        let (scope, diagnostics) = if args.plan {
            let planned =
                supervisor.run(engine.plan(operation.state(), PlanOptions { variables, ..PlanOptions::default() }))?;
            (planned.scope, planned.diagnostics)
        } else {
            supervisor.run(engine.inspect(operation.state(), variables))?
        };
        let Some(scope) = scope else { return Err(diagnostics) };
        context.ui.report(&diagnostics);
        converse(&scope, supervisor, context)
    })
}

/// At a terminal each answer is printed. From a pipe only the last is, and the first error ends the run.
fn converse(scope: &dyn Scope, supervisor: &Supervisor, context: &'static Context) -> Outcome {
    let (ui, interactive) = (&context.ui, std::io::stdin().is_terminal());
    let (mut entry, mut last_answer) = (String::new(), String::new());
    loop {
        if interactive {
            ui.print(if entry.is_empty() { "> " } else { "  " });
        }
        let line = supervisor.wait_for(|| context.ui.terminal.read_line())?;
        if let Some(line) = &line {
            entry.extend([line.as_str(), "\n"]);
            if ferrosol_hcl::is_unfinished(&entry) {
                continue;
            }
        }
        let answer = match std::mem::take(&mut entry).trim() {
            "" if line.is_some() => continue,
            "" | "exit" => break,
            "help" => Ok(HELP.to_owned()),
            text => answer(text, scope),
        };
        match answer {
            Ok(text) if interactive => ui.println(&text),
            Err(errors) if interactive => ui.report(&errors),
            piped => last_answer = piped?,
        }
    }
    ui.println(&last_answer);
    Ok(Status::Success)
}

fn answer(text: &str, scope: &dyn Scope) -> Result<String, Diagnostics> {
    let evaluate = |syntax| {
        let mut mistakes = Diagnostics::new();
        let expr = Expr::compile(syntax, &mut Symbols::new(), &mut mistakes);
        mistakes.into_result(expr)?.evaluate(scope)
    };
    let syntax = ferrosol_hcl::parse_expression(&Source::new("<console-input>", text))?;
    match syntax.kind() {
        ExprKind::Call(Call { name, arguments, .. }) if name.name == "type" => match arguments.as_slice() {
            [argument] => Ok(source::type_of(evaluate(argument)?.ty())),
            _ => Err(Diagnostic::error("Wrong number of arguments", "type takes exactly one.").at(&syntax.span).into()),
        },
        _ => Ok(source::value(&evaluate(&syntax)?)),
    }
}
