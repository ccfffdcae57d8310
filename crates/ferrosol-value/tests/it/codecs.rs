use ferrosol_value::{Number, Refinements, Type, Value, json, msgpack};

use crate::{ty, value};

#[test]
fn msgpack_has_the_protocols_bytes() {
    let prefixed = Value::refined(Type::String, Refinements::not_null().with_prefix("pre-"));
    let cases: [(Value, &str, &[u8]); 9] = [
        (value("-200"), "'number'", b"\xd1\xff\x38"),
        (value("1.5"), "'number'", b"\xcb\x3f\xf8\0\0\0\0\0\0"),
        (value("0.1"), "'number'", b"\xa30.1"),
        (u64::MAX.into(), "'number'", b"\xb418446744073709551615"),
        (Value::DYNAMIC, "'dynamic'", b"\xd4\0\0"),
        (prefixed, "'string'", b"\xc7\x09\x0c\x82\x01\xc2\x02\xa4pre-"),
        (Value::NULL, "'dynamic'", b"\xc0"),
        (Value::null(Type::Bool), "'dynamic'", b"\x92\xc4\x06\"bool\"\xc0"),
        (value("{'b': [], 'a': true}"), "['object',{'a':'bool','b':['tuple',[]]}]", b"\x82\xa1a\xc3\xa1b\x90"),
    ];
    for (value, against, bytes) in cases {
        assert_eq!(msgpack::encode(&value, &ty(against)).unwrap(), bytes, "{value:?}");
        assert_eq!(msgpack::decode(bytes, &ty(against)).unwrap(), value);
    }
}

#[test]
fn transmitted_numbers_equal_what_a_state_gives_back() {
    let float = |exponent| Value::from(Number::from_f64(2_f64.powi(exponent)).unwrap());
    let sent = msgpack::as_transmitted(&Value::tuple([value("-0"), float(62), float(64), value("[0.1]")]));
    let text = json::encode_plain(&sent).unwrap();
    assert_eq!(text, "[0,4611686018427387904,18446744073709550000,[0.1]]");
    assert_eq!(value(&text), sent);
}

#[test]
fn bad_msgpack_is_an_error() {
    let cases: [(&[u8], &str, &str); 4] = [
        (b"\x80", "['object',{'a':'bool'}]", "attribute \"a\" is missing"),
        (b"\x81\xa1z\xc0", "['object',{}]", "unsupported attribute \"z\""),
        (b"\xdd\xff\xff\xff\xff", "['list','bool']", "invalid or truncated MessagePack"),
        (&b"\x92\xc4\x09\"dynamic\"".repeat(9999), "'dynamic'", "the value is nested more than 256 levels deep"),
    ];
    for (bytes, against, message) in cases {
        assert_eq!(msgpack::decode(bytes, &ty(against)).unwrap_err().to_string(), message);
    }
}

#[test]
fn json_is_led_by_the_type() {
    let object = ty("['object',{'any':'dynamic','n':'number','s':'string','tags':['set','string']}]");
    let text = br#"{"s": 1.0, "n": "7", "any": {"value": ["<\u2028"], "type": ["list", "string"]}}"#;
    let written = r#"{"any":{"value":["\u003c\u2028"],"type":["list","string"]},"n":7,"s":"1.0","tags":null}"#;
    assert_eq!(json::encode(&json::decode(text, &object).unwrap(), &object).unwrap(), written);

    assert_eq!(json::decode(br#"{"tags": [[]]}"#, &object).unwrap_err().path.to_string(), "tags[0]");
    assert!(json::decode(br#"{"old": [{}]}"#, &object).is_err());
    assert!(json::decode_lenient(br#"{"old": [{}]}"#, &object).unwrap().members().iter().all(Value::is_null));
    assert!(json::encode_plain(&Value::DYNAMIC).is_err() && json::encode_plain(&Number::INFINITY.into()).is_err());
}

#[test]
fn each_dynamic_value_has_its_own_type_whatever_was_read_before() {
    let (required, optional) =
        (r#"["object",{"a":"string","b":"bool"}]"#, r#"["object",{"a":"string","b":"bool"},["a"]]"#);
    let (other, cut_short) = (r#"["object",{"a":"number","b":"bool"}]"#, &required[..required.len() - 1]);
    let read = |ty: &str| {
        let decoded =
            json::decode(format!(r#"{{"value":{{"a":1,"b":true}},"type": {ty}}}"#).as_bytes(), &Type::Dynamic);
        decoded.map(|value| json::encode_plain(&value).unwrap()).ok()
    };
    let (text, number) = (Some(r#"{"a":"1","b":true}"#), Some(r#"{"a":1,"b":true}"#));
    for (ty, expected) in
        [(required, text), (required, text), (cut_short, None), (other, number), (other, number), (optional, text)]
    {
        assert_eq!(read(ty).as_deref(), expected, "{ty}");
    }
}

#[test]
fn each_dynamic_value_is_written_with_its_own_type_whatever_was_written_before() {
    for (a, name) in [(Value::from(1), "number"), (Value::from(2), "number"), (Value::from("x"), "string")] {
        let written = json::encode(&Value::object([("a", a), ("b", true.into())]), &Type::Dynamic).unwrap();
        assert!(written.ends_with(&format!(r#""type":["object",{{"a":"{name}","b":"bool"}}]}}"#)), "{written}");
    }
}

#[test]
fn json_that_is_passed_over_has_the_same_limit_and_errors() {
    let nested = |levels| ["[".repeat(levels), "]".repeat(levels)].concat();
    assert_eq!(json::prefix_length(nested(513).as_bytes()), Ok(1026));
    assert!(json::prefix_length(nested(514).as_bytes()).unwrap_err().to_string().contains("nested"));
    let error = json::prefix_length(br#"{"a": [1, {"b" 2}]}"#).unwrap_err().to_string();
    assert!(error.contains("byte 15: expected a colon"), "{error}");
}

#[test]
fn bad_json_is_an_error() {
    for text in ["", "01", "1.", "[1,]", "{\"a\"}", "\"\\x\"", "\"\n\"", "nul", "1 1", "1e99999", &"[".repeat(9999)] {
        assert!(json::decode_implied(text.as_bytes()).is_err(), "{text}");
    }
    for text in
        ["\"list\"", "[\"list\"]", "[\"list\",\"bool\",[]]", "[\"object\",{},[\"a\"]]", &"[\"set\",".repeat(9999)]
    {
        assert!(Type::from_json(text.as_bytes()).is_err(), "{text}");
    }
}

/// Saved plans hold this form, so it must stay readable.
#[test]
fn the_stored_form_is_stable() {
    let stored = r#"["[\"tuple\",[[\"map\",\"number\"],\"string\",\"dynamic\",\"bool\"]]",4,2,"a","b","3@64","1p-1@512",-1,-3,true,"id-",null,null,0,null,-2,null]"#;
    let expected = Value::tuple([
        Value::map(Type::Number, [("a", 3.into()), ("b", value("0.5"))]),
        Value::refined(Type::String, Refinements::not_null().with_prefix("id-")).sensitive(),
        Value::DYNAMIC,
        Value::null(Type::Bool),
    ]);
    assert_eq!(serde_json::from_str::<Value>(stored).unwrap(), expected);
    assert_eq!(serde_json::to_string(&expected).unwrap(), stored);
    assert!(serde_json::to_string(&Value::tuple([Value::from(1).ephemeral()])).is_err());
}

#[test]
fn each_byte_that_is_not_utf_8_becomes_one_replacement_character() {
    // The first two bytes of a character of three, then a stray one, as in a gzip stream.
    let expected = Value::string("a\u{fffd}\u{fffd}b\u{fffd}é");
    assert_eq!(msgpack::decode(b"\xa7a\xe2\x82b\x8b\xc3\xa9", &Type::String).unwrap(), expected);
    assert_eq!(json::decode(b"\"a\xe2\x82b\x8b\xc3\xa9\"", &Type::String).unwrap(), expected);
}
