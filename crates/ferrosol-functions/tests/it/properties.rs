//! Seeded properties of all functions, and of the parsers inside some. `FERROSOL_MUTATIONS=1000000` makes a long
//! run, and `FERROSOL_SEED=N` another one.

use ferrosol_functions::{lookup, names};
use ferrosol_value::Value;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{call, value};

/// A number from the environment, for a long run.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn seeded() -> (StdRng, u64) {
    (StdRng::seed_from_u64(setting("FERROSOL_SEED", 1)), setting("FERROSOL_MUTATIONS", 3000))
}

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
    let (mut rng, rounds) = seeded();
    let mut names: Vec<&str> = names().collect();
    names.sort_unstable();
    for name in names {
        let function = lookup(name).unwrap();
        for _ in 0..rounds / 8 {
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
    let (mut rng, rounds) = seeded();
    let mut accepted = 0;
    for _ in 0..rounds {
        let most = *[7, 7, 7, 20].choose(&mut rng).unwrap();
        let (text, time) = (text(&mut rng, &pieces, most), Value::from("2030-01-01T00:00:00Z"));
        let alone = ["yamldecode", "jsondecode", "csvdecode", "urldecode", "cidrnetmask"]
            .map(|name| call(name, [text.clone()]));
        let first =
            ["format", "formatdate", "regexall", "timecmp"].map(|name| call(name, [text.clone(), time.clone()]));
        let others = [call("timeadd", [time.clone(), text.clone()]), call("replace", [time, "/(0)/".into(), text])];
        accepted += alone.iter().chain(&first).chain(&others).flatten().count();
    }
    assert!(accepted as u64 > 2 * rounds, "only {accepted} texts got past the first check");
}

#[test]
fn what_is_encoded_decodes_to_the_same() {
    let (mut rng, rounds) = seeded();
    let pieces = ["some words ", "x", " ", "\n", "\r", "\"", "\\", "é", "😀", "\t", "%", "+", "{", "${"];
    let round_trip = |encode, decode, value: Value| {
        assert_eq!(call(decode, [call(encode, [value.clone()]).unwrap()]).unwrap(), value, "{encode}");
    };
    for _ in 0..rounds / 15 {
        let mut text = || text(&mut rng, &pieces, 30);
        let nested = Value::object([(text().as_str().unwrap(), Value::tuple([text(), Value::NULL, 1.into()]))]);
        round_trip("yamlencode", "yamldecode", nested.clone());
        let source_text = "provider::terraform::encode_expr(jsondecode(base64decode(\"@\")))";
        let json = call("base64encode", [call("jsonencode", [nested.clone()]).unwrap()]).unwrap();
        assert_eq!(value(value(&source_text.replace('@', json.as_str().unwrap())).as_str().unwrap()), nested);
        round_trip("jsonencode", "jsondecode", nested);
        round_trip("urlencode", "urldecode", text());
    }
    for most in [0, 10, 1000, 80_000] {
        round_trip("base64gzip", "base64gunzip", text(&mut rng, &["a", "b", "cd", "efg", "0123456789", "\n"], most));
    }
}
