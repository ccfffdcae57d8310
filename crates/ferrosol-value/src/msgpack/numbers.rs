//! How numbers travel, which is without their precision.

use crate::{Number, Value};

/// The first form that holds a number exactly.
pub(super) enum Wire {
    Integer(i64),
    Float(f64),
    Text(String),
}

impl Wire {
    pub fn of(number: &Number) -> Wire {
        let is_exact = |float: &f64| Number::from_f64(*float).is_some_and(|rounded| rounded.compare(number).is_eq());
        let float = || (!number.is_integer()).then(|| number.to_f64()).filter(is_exact).map(Wire::Float);
        number.to_i64().map(Wire::Integer).or_else(float).unwrap_or_else(|| Wire::Text(number.to_string()))
    }
}

/// The value with each number reading as it would after a trip to a provider: `-0` becomes `0`, for one. Such a value
/// equals what is read back from a state.
#[doc(hidden)]
pub fn as_transmitted(value: &Value) -> Value {
    changed(value).unwrap_or_else(|| value.clone())
}

fn changed(value: &Value) -> Option<Value> {
    if let Some(number) = value.as_number() {
        let received = match Wire::of(number) {
            Wire::Integer(0) if !number.is_sign_negative() => return None,
            Wire::Integer(integer) if integer != 0 && integer.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => {
                return None;
            }
            Wire::Integer(integer) => integer.into(),
            Wire::Float(float) => Number::from_f64(float)?,
            Wire::Text(text) => Number::parse(&text).ok()?,
        };
        let differs = received != *number || received.to_string() != number.to_string();
        return differs.then(|| Value::from(received).with_marks(value.marks()));
    }
    let mut items: Option<Vec<Value>> = None;
    for (position, member) in value.members().iter().enumerate() {
        if let Some(member) = changed(member) {
            items.get_or_insert_with(|| value.members().to_vec())[position] = member;
        }
    }
    items.map(|items| value.with_members(items))
}
