//! Seeded round trips and mutations. `FERROSOL_MUTATIONS=1000000` makes a long run, and `FERROSOL_SEED=N` another one.

use ferrosol_value::{Number, Refinements, Type, Value, json, msgpack};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

struct Generator {
    rng: StdRng,
    unknowns: bool,
}

impl Generator {
    fn text(&mut self) -> String {
        let pieces = ["a", "b", "é", "\"", "\\", "\n", "\0", "<", "😀", "\u{2029}"];
        (0..self.rng.random_range(0..3)).map(|_| *pieces.choose(&mut self.rng).unwrap()).collect()
    }

    fn ty(&mut self, depth: u32) -> Type {
        let count = self.rng.random_range(0..3);
        match self.rng.random_range(0..if depth == 0 { 3 } else { 8 }) {
            0 => Type::Bool,
            1 => Type::Number,
            2 => Type::String,
            3 => Type::list(self.ty(depth - 1)),
            4 => Type::set(self.ty(depth - 1)),
            5 => Type::map(self.ty(depth - 1)),
            6 => Type::tuple((0..count).map(|_| self.ty(depth - 1))),
            _ => Type::object((0..count).map(|_| (self.text(), self.ty(depth - 1)))),
        }
    }

    fn number(&mut self) -> Number {
        let digits = self.rng.random::<i64>() >> self.rng.random_range(0..64);
        Number::parse(&format!("{digits}e{}", [0, 0, -1, -20, 30].choose(&mut self.rng).unwrap())).unwrap()
    }

    fn value(&mut self, ty: &Type) -> Value {
        let count = self.rng.random_range(0..4);
        match (self.rng.random_range(0..10), ty) {
            (0, _) => Value::null(ty.clone()),
            (1, _) if self.unknowns => {
                let known = Refinements::not_null().with_exact_prefix(&self.text()).with_lower(self.number(), true);
                Value::refined(
                    ty.clone(),
                    if count == 0 { Refinements::NONE } else { known.with_length(count, Some(9)) },
                )
            }
            (_, Type::Number) => self.number().into(),
            (_, Type::String) => self.text().into(),
            (_, Type::List(element)) => Value::list((**element).clone(), (0..count).map(|_| self.value(element))),
            (_, Type::Set(element)) => Value::set((**element).clone(), (0..count).map(|_| self.value(element))),
            (_, Type::Map(element)) => {
                Value::map((**element).clone(), (0..count).map(|_| (self.text(), self.value(element))))
            }
            (_, Type::Tuple(types)) => Value::tuple(types.iter().map(|ty| self.value(ty))),
            (_, Type::Object(object)) => Value::object_of(ty, object.types().iter().map(|ty| self.value(ty)).collect()),
            _ => (count > 1).into(),
        }
    }

    fn mutated(&mut self, mut bytes: Vec<u8>) -> Vec<u8> {
        let (at, other) = (self.rng.random_range(0..bytes.len()), *bytes.choose(&mut self.rng).unwrap());
        match self.rng.random_range(0..4) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, other),
            2 => bytes[at] = other,
            _ => bytes[at] = self.rng.random(),
        }
        bytes
    }
}

/// A number from the environment, for a long run.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn each_value(unknowns: bool, check: impl Fn(&mut Generator, Value)) {
    let mut generator = Generator { rng: StdRng::seed_from_u64(setting("FERROSOL_SEED", 1)), unknowns };
    for _ in 0..setting("FERROSOL_MUTATIONS", 1500) {
        let ty = generator.ty(3);
        let value = generator.value(&ty);
        check(&mut generator, value);
    }
}

type Decode = fn(&[u8], &Type) -> Result<Value, ferrosol_value::Error>;

fn round_trip_and_mutate(
    generator: &mut Generator,
    value: &Value,
    encode: fn(&Value, &Type) -> Vec<u8>,
    decode: Decode,
) {
    for ty in [value.ty(), &Type::Dynamic] {
        assert_eq!(decode(&encode(value, ty), ty).as_ref(), Ok(value));
        if let Ok(other) = decode(&generator.mutated(encode(value, ty)), ty) {
            assert!(other.ty().conforms_to(ty), "{other:?} is no {ty}");
        }
    }
}

#[test]
fn json_round_trips_and_survives_damage() {
    each_value(false, |generator, value| {
        round_trip_and_mutate(generator, &value, |value, ty| json::encode(value, ty).unwrap().into(), json::decode);
        assert_eq!(serde_json::from_str::<Type>(&serde_json::to_string(value.ty()).unwrap()).unwrap(), *value.ty());
    });
}

#[test]
fn passing_over_json_accepts_just_what_serde_does() {
    let by_hand = br#"{"a" : [-0.5e+10, 1E-2, 0, 10, true, false, null, {}, [ ]],"\u00e9\/\b":  ""}"#;
    each_value(false, |generator, value| {
        let compact = json::encode(&value, &Type::Dynamic).unwrap();
        let indented = serde_json::to_vec_pretty(&serde_json::from_str::<serde_json::Value>(&compact).unwrap());
        for whole in [compact.into_bytes(), indented.unwrap(), by_hand.into()] {
            for text in [generator.mutated(whole.clone()), whole] {
                let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&text).is_ok();
                let is_passed =
                    json::prefix_length(&text).is_ok_and(|end| text[end..].iter().all(|it| b" \t\r\n".contains(it)));
                assert_eq!(is_passed, is_json, "{}", text.escape_ascii());
            }
        }
    });
}

#[test]
fn msgpack_round_trips_and_survives_damage() {
    each_value(true, |generator, value| {
        round_trip_and_mutate(generator, &value, |value, ty| msgpack::encode(value, ty).unwrap(), msgpack::decode);
    });
}

#[test]
fn serde_keeps_marks_and_survives_damage() {
    each_value(true, |generator, value| {
        let value =
            value.transform(&mut |_, part| if generator.rng.random_ratio(1, 6) { part.sensitive() } else { part });
        let bytes = serde_json::to_vec(&value).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&bytes).unwrap(), value);
        let _damaged = serde_json::from_slice::<Value>(&generator.mutated(bytes));
    });
}

#[test]
fn a_number_prints_as_its_exact_digits_round_and_reads_back() {
    each_value(false, |generator, _| {
        let reach = if generator.rng.random_ratio(1, 50) { 9900 } else { 300 };
        let power = generator.rng.random_range(-reach..reach);
        let written = format!("{}e{power}", generator.rng.random::<u64>());
        let short = Number::parse(&written).unwrap();
        assert!(short.to_string().replace('.', "").trim_matches('0').len() <= 20, "{written}");
        for number in [short.div(&7.into()).unwrap(), short] {
            assert!(Number::parse(&number.to_string()).unwrap().compare(&number).is_eq(), "{written}");
            assert_eq!(number.to_general(Some(10)), number.exact_digits().unwrap().general(Some(10)), "{written}");
        }
    });
}

#[test]
fn a_conversion_gives_the_type_asked_for() {
    each_value(true, |generator, value| {
        let other = generator.ty(2);
        for target in Type::unify(&[value.ty().clone(), other.clone()]).into_iter().chain([other]) {
            if let Ok(converted) = value.convert(&target) {
                assert!(
                    converted.ty().conforms_to(&target) && value.ty().converts_to(&target),
                    "{value:?} to {target}"
                );
            }
        }
    });
}
