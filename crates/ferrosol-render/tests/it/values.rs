//! Values and types as `console` and `output` print them.

use ferrosol_model::state::{Output, State};
use ferrosol_render::{json, source};
use ferrosol_value::{Type, Value};

#[test]
fn values_are_printed_as_by_terraform() {
    for (value, expected) in [
        (Value::NULL, "null"),
        (Value::null(Type::String), "tostring(null)"),
        (Value::null(Type::set(Type::Number)), "toset(null) /* of number */"),
        (Value::null(Type::tuple([])), "null /* tuple */"),
        (Value::DYNAMIC, "(known after apply)"),
        (Value::map::<&str>(Type::Bool, []), "tomap({})"),
        (Value::list(Type::Number, [Value::from(1).sensitive()]), "tolist([\n  (sensitive value),\n])"),
        (Value::object([("a b", Value::from("x").ephemeral())]), "{\n  \"a b\" = (ephemeral value)\n}"),
        (Value::from("${a}\x1b"), "\"${a}\\x1b\""),
        (Value::from("a\n\x1bb"), "<<EOT\na\n\\x1bb\nEOT"),
        (Value::tuple([Value::from("EOT\n")]), "[\n  <<-EOT_\n  EOT\n  \n  EOT_,\n]"),
    ] {
        assert_eq!(source::value(&value), expected);
    }
}

#[test]
fn types_are_printed_as_by_terraform() {
    let rows = Type::list(Type::object([("x", Type::Number)]));
    let ty = Type::object([("a", Type::tuple([Type::Dynamic])), ("b", rows), ("c", Type::map(Type::set(Type::Bool)))]);
    insta::assert_snapshot!(source::type_of(&ty), @r"
    object({
        a: tuple([
            dynamic,
        ]),
        b: list(
            object({
                x: number,
            }),
        ),
        c: map(set(bool)),
    })
    ");
}

#[test]
fn outputs_are_indented_json() {
    let mut state = State::default();
    assert_eq!(json::outputs(&state), b"{}\n");
    state.outputs.insert("o".into(), Output::new(Value::list(Type::String, [Value::from("\\\"[,:")]), true));
    let expected = serde_json::json!({"o": {"sensitive": true, "type": ["list", "string"], "value": ["\\\"[,:"]}});
    assert_eq!(String::from_utf8(json::outputs(&state)).unwrap(), format!("{expected:#}\n"));
    assert_eq!(source::outputs(&state), "o = <sensitive>\n");
}
