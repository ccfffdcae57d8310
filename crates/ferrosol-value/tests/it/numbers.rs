use ferrosol_value::{Number, NumberError};

fn number(text: &str) -> Number {
    text.parse().unwrap()
}

#[test]
fn arithmetic_is_rounded_once() {
    for (a, operator, b, expected) in [
        ("0.1", '+', "0.7", Ok("0.8")),
        ("9223372036854775807", '+', "1", Ok("9223372036854775808")),
        ("1e200", '+', "1", Ok(&*format!("1{}", "0".repeat(200)))),
        ("-3", '-', "-3", Ok("0")),
        ("-3", '*', "0", Ok("-0")),
        ("4294967296", '*', "4294967296", Ok("18446744073709551616")),
        ("-9223372036854775808", '/', "-1", Ok("9223372036854775808")),
        ("1", '/', "8", Ok("0.125")),
        ("-1", '/', "0", Ok("-Inf")),
        ("0", '/', "0", Err(NumberError::Undefined)),
        ("Inf", '-', "Inf", Err(NumberError::Undefined)),
        ("-9", '%', "4", Ok("-1")),
        ("9.5", '%', "-4", Ok("1.5")),
        ("9", '%', "0", Ok("9")),
        ("1e9000", '*', "1e9000", Err(NumberError::Range)),
    ] {
        let operation =
            [Number::add, Number::sub, Number::mul, Number::div, Number::rem]["+-*/%".find(operator).unwrap()];
        let result = operation(&number(a), &number(b)).map(|result| result.to_string());
        assert_eq!(result, expected.map(str::to_owned), "{a} {operator} {b}");
    }
}

#[test]
fn each_number_prints_at_its_own_precision() {
    let third = |one: Number, three: Number| one.div(&three).unwrap().to_string();
    let float = |value| Number::from_f64(value).unwrap();
    assert_eq!(third(number("1"), number("3")), format!("0.{}5", "3".repeat(154)));
    assert_eq!(third(1.into(), 3.into()), "0.33333333333333333334");
    assert_eq!(third(float(1.0), float(3.0)), "0.3333333333333333");
    assert_eq!(float(2_f64.powi(62)).to_string(), "4611686018427388000");
    assert_eq!(float(0.1), number("0.1"));
    assert!(float(0.1).compare(&number("0.1")).is_gt());
}

#[test]
fn text_is_checked() {
    for text in ["", ".", "e1", "1e", "1e+", "--1", "0x1", "1_0", " 1", "NaN", "1.2.3"] {
        assert_eq!(Number::parse(text), Err(NumberError::Syntax), "{text}");
    }
    for text in ["1e10010", "1e-10010", "1e99999999999999999999", "1p99999999"] {
        assert_eq!(Number::parse(text), Err(NumberError::Range), "{text}");
    }
    assert_eq!(["+.5e1", "5.", "0005", "10p-1"].map(|text| number(text).to_i64()), [Some(5); 4]);
}

#[test]
fn machine_numbers() {
    for value in [0.1, -2.5, 5e-324, f64::MAX, f64::MIN_POSITIVE, 1e23] {
        assert_eq!(number(&format!("{value:e}")).to_f64(), value);
        assert_eq!(Number::from_f64(value).unwrap().to_f64(), value);
    }
    assert_eq!([number("1e999").to_f64(), number("1e-999").to_f64()], [f64::INFINITY, 0.0]);
    assert_eq!((Number::from(u64::MAX).to_u64(), Number::from(u64::MAX).to_i64()), (Some(u64::MAX), None));
    assert_eq!(number("1.5").to_i64(), None);
}
