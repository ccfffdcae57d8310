//! Seeded properties of all functions, and of the parsers inside some.

use ferrosol_functions::{lookup, names};
use ferrosol_value::Value;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{call, value};

fn text(rng: &mut StdRng, pieces: &[&str], most: usize) -> Value {
    (0..rng.random_range(0..=most)).map(|_| *pieces.choose(rng).unwrap()).collect::<String>().into()
}

#[test]
fn no_arguments_cause_a_panic_or_leak_a_secret() {
    let pool = value(
        r#"[null, "", "a", "%d", "10.0.0.0/8", "::/0", "2030-01-01T00:00:00Z", 0, 1, -1, 0.5, 128, 1e30, 1 / 0, true,
        -9223372036854775808, [], [null], ["a", 1], [[]], {}, { a = null }, tolist(["a"]), toset([1, 2]), tolist(null),
        tomap({ a = ["b"] }), local.any, local.string, local.list, local.tuple, local.map, [local.any],
        toset(["a", local.string]), sensitive("hunter2"), sensitive("(hunter2"), [sensitive("hunter2")],
        sensitive({ hunter2 = [] }), { a = sensitive({ hunter2 = [] }) }, sensitive("*hunter2")]"#,
    );
    let mut rng = StdRng::seed_from_u64(1);
    let mut names: Vec<&str> = names().collect();
    names.sort_unstable();
    for name in names {
        let function = lookup(name).unwrap();
        for _ in 0..400 {
            let count = function.required_arguments() + if function.is_variadic() { rng.random_range(0..3) } else { 0 };
            let args: Vec<Value> = (0..count).map(|_| pool.members().choose(&mut rng).unwrap().clone()).collect();
            let shown = format!("{:?}", call(name, args.clone()));
            assert!(name == "nonsensitive" || !shown.contains("hunter2"), "{name}({args:?}) gave {shown}");
        }
    }
}

#[test]
fn no_text_makes_a_parser_panic() {
    let pieces: Vec<&str> =
        "a é 0 12 1.5 % . , : - + * ? ! !!str < > | & # $ \\ \" ' [ ] { } ( ) ^ / s Q p h T \n \r \t"
            .split(' ')
            .chain([" ", ": ", "\n  "])
            .collect();
    let mut rng = StdRng::seed_from_u64(2);
    let mut accepted = 0;
    for _ in 0..3000 {
        let (text, time) = (text(&mut rng, &pieces, 7), Value::from("2030-01-01T00:00:00Z"));
        let alone = ["yamldecode", "jsondecode", "csvdecode", "urldecode", "cidrnetmask"]
            .map(|name| call(name, [text.clone()]));
        let first =
            ["format", "formatdate", "regexall", "timecmp"].map(|name| call(name, [text.clone(), time.clone()]));
        let others = [call("timeadd", [time.clone(), text.clone()]), call("replace", [time, "/(0)/".into(), text])];
        accepted += alone.iter().chain(&first).chain(&others).flatten().count();
    }
    assert!(accepted > 6000, "only {accepted} texts got past the first check");
}

#[test]
fn what_is_encoded_decodes_to_the_same() {
    let mut rng = StdRng::seed_from_u64(3);
    let round_trip = |encode, decode, value: Value| {
        assert_eq!(call(decode, [call(encode, [value.clone()]).unwrap()]).unwrap(), value, "{encode}");
    };
    for _ in 0..200 {
        let mut text = || text(&mut rng, &["some words ", "x", " ", "\n", "\"", "\\", "é", "😀", "\t", "%", "+"], 30);
        let nested = Value::object([(text().as_str().unwrap(), Value::tuple([text(), Value::NULL, 1.into()]))]);
        round_trip("yamlencode", "yamldecode", nested.clone());
        round_trip("jsonencode", "jsondecode", nested);
        round_trip("urlencode", "urldecode", text());
    }
    for most in [0, 10, 1000, 80_000] {
        round_trip("base64gzip", "base64gunzip", text(&mut rng, &["a", "b", "cd", "efg", "0123456789", "\n"], most));
    }
}
