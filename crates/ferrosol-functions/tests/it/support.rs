use ferrosol_eval::{Expr, Reference, Scope, Symbols};
use ferrosol_functions::{Environment, Error, lookup};
use ferrosol_hcl::{Diagnostic, Diagnostics, Source, parse_expression};
use ferrosol_value::{Type, Value};

/// `var.ephemeral`, and a local for an unknown of each kind of type.
struct Unknowns<'a>(&'a Environment);

impl Scope for Unknowns<'_> {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        Ok(Value::unknown(match reference.subject.to_string().as_str() {
            "var.ephemeral" => return Ok(Value::string("brief").ephemeral()),
            "local.string" => Type::String,
            "local.number" => Type::Number,
            "local.bool" => Type::Bool,
            "local.list" => Type::list(Type::String),
            "local.map" => Type::map(Type::String),
            "local.tuple" => Type::tuple([Type::String, Type::Number]),
            "local.object" => Type::object([("a", Type::String), ("b", Type::Number)]),
            _ => Type::Dynamic,
        }))
    }

    fn environment(&self) -> &Environment {
        self.0
    }
}

pub fn evaluate(text: &str, environment: &Environment) -> Result<Value, Diagnostics> {
    let syntax = parse_expression(&Source::new("a.tf", text)).unwrap();
    Expr::compile(&syntax, &mut Symbols::new(), &mut Diagnostics::new()).evaluate(&Unknowns(environment))
}

pub fn value(text: &str) -> Value {
    evaluate(text, &Environment::default()).unwrap()
}

pub fn call(name: &str, args: impl Into<Vec<Value>>) -> Result<Value, Error> {
    lookup(name).unwrap().call(args.into(), &Environment::default())
}

/// Checks a table in which each expression is followed by a line with its value in debug form, or with `error`.
#[track_caller]
pub fn check(table: &str, environment: &Environment) {
    let lines: Vec<&str> = table.trim().lines().map(str::trim).collect();
    let wrong = lines.chunks(2).filter_map(|row| {
        let actual = evaluate(row[0], environment).map_or("error".into(), |value| format!("{value:?}"));
        (actual != row[1]).then(|| format!("{}\n  expected {}\n  got      {actual}\n", row[0], row[1]))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}
