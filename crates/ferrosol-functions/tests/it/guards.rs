//! Limits, and work that must not be done.

use ferrosol_value::{Marks, Value};

use crate::support::{call, value};

#[test]
fn what_would_be_too_large_is_refused_beyond_recovery() {
    let thousand = value("range(1000)");
    let wide = Value::from("x".repeat(20_000));
    let doubled = (0..60).fold(Value::tuple([]), |inner, _| Value::tuple([inner.clone(), inner]));
    let aliases = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect::<String>();
    let huge = || Value::from("1e99999");
    let calls = [
        ("merge", vec![value("{ for i in range(1000) : i => i }"); 5000]),
        ("setunion", vec![value("toset(range(1000))"); 5000]),
        ("regex", vec![format!("{}{}", "(".repeat(400), ")".repeat(400)).into(), "a".into()]),
        ("regex", vec!["a".repeat(2 << 20).into(), "a".into()]),
        ("jsondecode", vec!["[".repeat(100_000).into()]),
        ("yamldecode", vec![format!("#!a,\n{}", "[".repeat(100_000)).into()]),
        ("jsondecode", vec![huge()]),
        ("yamldecode", vec![huge()]),
        ("tonumber", vec![huge()]),
        ("abs", vec![huge()]),
        ("sum", vec![Value::tuple([huge()])]),
        ("format", vec!["%d".into(), huge()]),
        ("lookup", vec![value("tomap({ a = 1 })"), "b".into(), huge()]),
        ("parseint", vec![wide.clone(), 36.into()]),
        ("setproduct", vec![thousand; 9]),
        ("format", vec!["%999999999999999999999d".into(), 1.into()]),
        ("format", vec!["%.999999999f".into(), 1.into()]),
        ("indent", vec![1_000_000_000.into(), "\n".into()]),
        ("replace", vec![wide.clone(), "".into(), wide]),
        ("jsonencode", vec![doubled.clone()]),
        ("toset", vec![doubled]),
        ("yamldecode", vec![format!("a0: &a0 x\n{aliases}").into()]),
        ("yamldecode", vec!["- ".repeat(1000).into()]),
    ];
    let check =
        move || calls.into_iter().for_each(|(name, args)| assert!(call(name, args).unwrap_err().fatal, "{name}"));
    std::thread::Builder::new().stack_size(16 << 20).spawn(check).unwrap().join().unwrap();
}

/// Walking or copying this value would never end.
#[test]
fn picking_from_a_value_neither_walks_nor_copies_it() {
    let vast = (0..60).fold(Value::from(1).sensitive(), |inner, _| Value::tuple([inner.clone(), inner]));
    let (list, map) = (Value::tuple([vast.clone()]), Value::object([("k", vast.clone())]));
    let shares = |part: &Value| std::ptr::eq(part.members(), vast.members());
    assert!(shares(&call("element", [list.clone(), 0.into()]).unwrap()));
    assert!(shares(&call("lookup", [map.clone(), "k".into()]).unwrap()));
    for (name, arg) in [("merge", &map), ("values", &map), ("concat", &list), ("reverse", &list)] {
        assert!(shares(&call(name, [arg.clone()]).unwrap().members()[0]), "{name}");
    }
    assert_eq!(call("length", [list]), Ok(1.into()));
}

#[test]
fn origins_pass_through_without_changing_a_result() {
    for (name, text) in [("upper", "\"a\""), ("issensitive", "1"), ("nonsensitive", "1"), ("values", "local.map")] {
        let traced = call(name, [value(text).with_marks(&Marks::origin(7))]).unwrap();
        assert_eq!(traced.marks().origins(), [7], "{name}");
        assert_eq!(traced, call(name, [value(text)]).unwrap());
    }
}

#[test]
fn an_error_names_its_argument_and_quotes_it_unless_it_is_secret() {
    let error = call("timeadd", ["2030-01-01T00:00:00Z".into(), "soon".into()]).unwrap_err();
    assert!(error.argument == Some(1) && error.to_string().contains("\"soon\""));
    let error = call("timeadd", ["2030-01-01T00:00:00Z".into(), Value::from("soon").ephemeral()]).unwrap_err();
    assert!(!format!("{error:?}").contains("soon"));
}
