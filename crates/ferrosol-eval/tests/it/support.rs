use std::cell::Cell;

use ferrosol_eval::{CallError, Expr, Memo, Reference, Scope, Symbols};
use ferrosol_functions::Environment;
use ferrosol_hcl::{Diagnostic, Diagnostics, Source, parse_expression};
use ferrosol_value::{Marks, Type, Value};

pub const SECRET: &str = "hunter2";

/// A few variables, and a provider function that counts its calls and returns its argument.
#[derive(Default)]
pub struct World {
    pub environment: Environment,
    pub memo: Option<Memo>,
    pub index: Cell<usize>,
    pub calls: Cell<usize>,
}

impl Scope for World {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        Ok(match reference.subject.to_string().as_str() {
            "count.index" => self.index.get().into(),
            "var.secret" => Value::string(SECRET).sensitive(),
            "var.string" => Value::unknown(Type::String),
            "var.bool" => Value::unknown(Type::Bool),
            "var.list" => Value::unknown(Type::list(Type::object([("a", Type::Number)]))),
            "var.any" => Value::DYNAMIC,
            "var.one" => Value::from(1).with_marks(&Marks::origin(1)),
            "var.two" => Value::from(2).with_marks(&Marks::origin(2)),
            _ => return Err(Diagnostic::error("Undeclared", "")),
        })
    }

    fn environment(&self) -> &Environment {
        &self.environment
    }

    fn call_provider_function(&self, _: &Reference, arguments: &[Value]) -> Result<Value, CallError> {
        self.calls.set(self.calls.get() + 1);
        arguments.first().cloned().ok_or(CallError { argument: None, message: "nothing to return".to_owned() })
    }

    fn memo(&self) -> Option<&Memo> {
        self.memo.as_ref()
    }
}

pub fn compile(text: &str) -> Result<Expr, Diagnostics> {
    let mut mistakes = Diagnostics::new();
    let expr = Expr::compile(&parse_expression(&Source::new("a.tf", text))?, &mut Symbols::new(), &mut mistakes);
    mistakes.into_result(expr)
}

pub fn evaluate(text: &str) -> Result<Value, Diagnostics> {
    compile(text)?.evaluate(&World::default())
}

/// A value in its debug form, or the summaries of the errors.
pub fn outcome(result: Result<Value, Diagnostics>) -> String {
    match result {
        Ok(value) => format!("{value:?}"),
        Err(errors) => errors.iter().map(|error| error.summary.as_ref()).collect::<Vec<_>>().join("; "),
    }
}

/// Checks each line of a table, which has the form `EXPRESSION  ==>  OUTCOME`.
#[track_caller]
pub fn check(table: &str) {
    let rows = table.lines().filter(|line| !line.trim().is_empty()).map(|line| line.split_once("==>").unwrap());
    let wrong: Vec<String> = rows
        .map(|(text, expected)| (text.trim(), expected.trim(), outcome(evaluate(text))))
        .filter(|(_, expected, actual)| expected != actual)
        .map(|(text, expected, actual)| format!("{text}\n  expected {expected}\n  got      {actual}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// Runs on a stack such as the command gives every thread.
pub fn on_large_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(64 << 20).spawn(test).unwrap().join().unwrap();
}
