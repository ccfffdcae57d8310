//! Functions on numbers.

use std::cmp::Ordering;

use ferrosol_value::{Number, NumberError, Type, Value};

use crate::{
    Error, Function,
    call::Call,
    error::Result,
    float_math,
    function::{Body, Returns::Computed, any, function, number},
};

pub(crate) fn functions() -> Vec<Function> {
    let unary = |name, body: Body| function(name, [number("num")], Type::Number, body);
    let parseint_type = Computed(|call| text_to_parse(call).map(|_| Type::Number));
    vec![
        function("abs", [number("num").marked()], Type::Number, |call| {
            Ok(Value::from(call.number(0)?.abs()).with_marks(&call.marks()))
        }),
        unary("ceil", |call| Ok(call.number(0)?.ceil().into())),
        unary("floor", |call| Ok(call.number(0)?.floor().into())),
        unary("signum", |call| Ok(call.int(0)?.signum().into())),
        function("log", [number("num"), number("base")], Type::Number, |call| {
            in_floats(call, |number, base| float_math::log(number) / float_math::log(base))
        }),
        function("pow", [number("num"), number("power")], Type::Number, |call| in_floats(call, float_math::pow)),
        function("max", [], Type::Number, |call| extreme(call, Ordering::Greater)).variadic(number("numbers")),
        function("min", [], Type::Number, |call| extreme(call, Ordering::Less)).variadic(number("numbers")),
        function("parseint", [any("number"), number("base")], parseint_type, parseint),
        function("range", [], Type::list(Type::Number), range).variadic(number("params")),
        function("sum", [any("list")], Type::Number, sum),
    ]
}

impl From<NumberError> for Error {
    fn from(error: NumberError) -> Error {
        let message = error.to_string();
        if error == NumberError::Range { Error::limit(message) } else { Error::new(message) }
    }
}

fn in_floats(call: &Call<'_>, compute: fn(f64, f64) -> f64) -> Result {
    let float = |position: usize| match call.number(position)? {
        number if number.to_f64().is_infinite() && !number.is_infinite() => Err(Error::at(position, "is too large")),
        number => Ok(number.to_f64()),
    };
    Ok(Number::from_f64(compute(float(0)?, float(1)?)).ok_or(NumberError::Undefined)?.into())
}

fn extreme(call: &Call<'_>, side: Ordering) -> Result {
    let numbers = call.args.iter().filter_map(Value::as_number);
    let best = numbers.reduce(|best, next| if next.compare(best) == side { next } else { best });
    best.cloned().map(Value::from).ok_or_else(|| Error::new("at least one number is required"))
}

fn text_to_parse<'a>(call: &Call<'a>) -> Result<&'a str> {
    if *call.args[0].ty() == Type::String { Ok(call.str(0)) } else { Err(call.wrong_type(0, "a string")) }
}

fn parseint(call: &Call<'_>) -> Result {
    let (text, base @ 2..=62) = (text_to_parse(call)?, call.int(1)?) else {
        return Err(Error::at(1, "must be from 2 to 62"));
    };
    Number::parse_integer(text, base as u32).map(Value::from).map_err(|error| match error {
        NumberError::Syntax => Error::at(0, "is not a whole number in that base").quoting(text),
        _ => error.into(),
    })
}

fn range(call: &Call<'_>) -> Result {
    const LONGEST: usize = 1024;
    let (mut next, end) = match call.args.len() {
        1 => (Number::from(0), call.number(0)?),
        2 | 3 => (call.number(0)?.clone(), call.number(1)?),
        _ => return Err(Error::new("it takes one, two or three arguments")),
    };
    let step = match call.args.len() {
        3 => call.number(2)?.clone(),
        _ => Number::from(if end.compare(&next).is_lt() { -1 } else { 1 }),
    };
    let before_end = if step.compare(&Number::from(0)).is_lt() { Ordering::Greater } else { Ordering::Less };
    if end.compare(&next) == before_end {
        return Err(Error::at(1, "the step leads away from the end"));
    }
    let mut items = Vec::new();
    while next.compare(end) == before_end && next != *end {
        if items.len() == LONGEST {
            return Err(Error::new(format!(
                "the range has more than {LONGEST} values; narrow it or take a longer step"
            )));
        }
        items.push(Value::from(next.clone()));
        next = next.add(&step)?;
    }
    Ok(Value::list(Type::Number, items))
}

fn sum(call: &Call<'_>) -> Result {
    let list = &call.args[0];
    if !list.ty().is_sequence() {
        return Err(call.wrong_type(0, "a list, set or tuple"));
    }
    if list.has_unknown() {
        return Ok(Value::unknown(Type::Number));
    }
    let mut total: Option<Number> = None;
    for item in list.members() {
        let no_number = || Error::at(0, "must hold only numbers");
        let item = item.convert(&Type::Number).map_err(|error| Error::of_value(0, &error).or_say(no_number()))?;
        let number = item.as_number().ok_or_else(no_number)?;
        total = Some(total.map_or_else(|| Ok(number.clone()), |total| total.add(number))?);
    }
    total.map(Value::from).ok_or_else(|| Error::at(0, "must not be empty"))
}
