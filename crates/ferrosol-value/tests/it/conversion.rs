use ferrosol_value::{Refinements, Type, Value, json};

use crate::{ty, value};

#[test]
fn known_values() {
    let optional = "['object',{'a':'number','b':'string'},['b']]";
    for (from, to, expected) in [
        ("1.50", "'string'", r#""1.5""#),
        ("'0'", "'bool'", "false"),
        ("1", "'bool'", "bool required, but have number"),
        ("['10', 9, 9]", "['set','number']", "set(number)[9, 10]"),
        ("[null, 1, 'a']", "['list','dynamic']", r#"list(string)[null(string), "1", "a"]"#),
        ("[[1], []]", "['list','dynamic']", "list(list(number))[list(number)[1], list(number)[]]"),
        ("[{'a': 1}, null]", "['list','dynamic']", "all list elements must have the same type"),
        ("{'a': null, 'b': [1]}", "['map','dynamic']", r#"map(tuple([number])){"a": null(tuple([number])), "b": [1]}"#),
        ("{'a': '1', 'z': 0}", optional, r#"{"a": 1, "b": null(string)}"#),
        ("{}", optional, r#"attribute "a" is required"#),
        ("null", optional, "null(object({a=number,b=string}))"),
        ("[{'a': 'x'}]", &format!("['list',{optional}]"), r#"element 0: attribute "a": a number is required"#),
        ("[1]", "['tuple',[]]", "tuple of 0 elements required, but have 1"),
    ] {
        let result = value(from).convert(&ty(to)).map_or_else(|error| error.to_string(), |value| format!("{value:?}"));
        assert_eq!(result, expected, "{from} to {to}");
    }
}

#[test]
fn unknowns_keep_what_still_holds() {
    let pair = Value::refined(ty("['tuple',['string','number']]"), Refinements::not_null());
    let strings = Value::list(Type::String, vec![Value::unknown(Type::String); 2]);
    assert_eq!(pair.convert(&Type::list(Type::Dynamic)), Ok(strings.clone()));
    assert_eq!(pair.convert(&Type::set(Type::String)).unwrap().length_range(), (1, Some(2)));
    assert!(pair.convert(&Type::String).is_err());
    // The two elements may turn out to be one.
    assert!(strings.convert(&Type::set(Type::String)).unwrap().convert(strings.ty()).unwrap().is_unknown());
}

#[test]
fn marks_stay_in_place_and_secret_keys_out_of_errors() {
    let mixed = Value::tuple([Value::from(1).sensitive(), Value::from("a")]);
    assert_eq!(mixed.convert(&Type::list(Type::String)).unwrap().sensitive_paths()[0].to_string(), "[0]");
    assert!(mixed.convert(&Type::set(Type::String)).unwrap().is_sensitive());
    let error = value("{'hunter2': []}").sensitive().convert(&Type::map(Type::String)).unwrap_err();
    assert_eq!(error.to_string(), "string required, but have tuple");
}

#[test]
fn converting_to_the_same_type_shares_the_value() {
    let object = value("{'a': [1]}");
    assert!(std::ptr::eq(object.convert(&ty(&object.ty().to_json())).unwrap().members(), object.members()));
}

#[test]
fn unification() {
    for (types, expected) in [
        ("'number','string','bool'", Some("string")),
        ("'number','bool'", None),
        ("'dynamic','number'", Some("number")),
        ("'dynamic',['list','number']", Some("any")),
        ("['tuple',[]],['tuple',['number','string']]", Some("list(string)")),
        ("['tuple',['string']],['list','number']", Some("list(string)")),
        ("['tuple',['number']],['set','number']", Some("set(number)")),
        ("['set','number'],['list','number']", Some("list(number)")),
        ("['object',{'a':'number'}],['object',{'a':'string'}]", Some("object({a=string})")),
        ("['object',{'a':'number'}],['object',{}]", Some("map(number)")),
        ("['object',{}],['tuple',[]]", None),
    ] {
        let unified = Type::unify(ty(&format!("['tuple',[{types}]]")).as_tuple().unwrap());
        assert_eq!(unified.map(|ty| ty.to_string()).as_deref(), expected, "{types}");
    }
}

#[test]
fn the_example_in_the_manual() {
    let rule = Value::object([("port", Value::from("443")), ("id", Value::unknown(Type::String))]);
    let rule = rule.convert(&Type::object([("port", Type::Number), ("id", Type::String)])).unwrap();
    assert_eq!(json::encode_plain(&rule.unknown_as_null()).unwrap(), r#"{"id":null,"port":443}"#);
}
