//! Functions on dates and times.

use ferrosol_value::{Type, Value};
use jiff::{SignedDuration, Timestamp};

use crate::{
    Error, Function,
    call::Call,
    error::Result,
    function::{function, string},
    time::Time,
};

pub(crate) fn functions() -> Vec<Function> {
    vec![
        function("formatdate", [string("format"), string("time")], Type::String, formatdate),
        function("plantimestamp", [], Type::String, |call| {
            Ok(call.environment.plan_timestamp.as_deref().map_or(Value::unknown(Type::String), Value::from))
        }),
        function("timeadd", [string("timestamp"), string("duration")], Type::String, timeadd).nullable(),
        function("timecmp", [string("timestamp_a"), string("timestamp_b")], Type::Number, |call| {
            Ok((time(call, 0, true)?.instant().cmp(&time(call, 1, true)?.instant()) as i32).into())
        }),
        function("timestamp", [], Type::String, |_| Ok(format!("{:.0}", Timestamp::now()).into())).unpredictable(),
    ]
}

fn time(call: &Call<'_>, position: usize, lenient: bool) -> Result<Time> {
    Time::parse(call.str(position), lenient).ok_or_else(|| {
        Error::at(position, "is not an RFC 3339 timestamp such as 2006-01-02T15:04:05Z").quoting(call.str(position))
    })
}

fn timeadd(call: &Call<'_>) -> Result {
    let invalid = || Error::at(1, "is not a duration such as 1h30m, in ns, us, ms, s, m and h, below 292 years");
    Ok(time(call, 0, false)?
        .plus(duration(call.str(1)).ok_or_else(|| invalid().quoting(call.str(1)))?)
        .to_string()
        .into())
}

fn duration(text: &str) -> Option<SignedDuration> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let in_number = |character: char| character.is_ascii_digit() || character == '.';
    let mut total = 0_i64;
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !in_number(character))?);
        let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
        let nanoseconds: i64 = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        let (whole, fraction) = number.parse::<f64>().ok().map(|_| number.split_once('.').unwrap_or((number, "")))?;
        let fraction = fraction.get(..18).unwrap_or(fraction);
        let integer = |digits: &str| if digits.is_empty() { Some(0) } else { digits.parse::<i64>().ok() };
        let part = integer(fraction)? as f64 * (nanoseconds as f64 / 10_f64.powi(fraction.len() as i32));
        total = integer(whole)?.checked_mul(nanoseconds)?.checked_add(part as i64)?.checked_add(total)?;
        if after.is_empty() {
            return Some(SignedDuration::from_nanos(sign * total));
        }
        rest = after;
    }
}

fn formatdate(call: &Call<'_>) -> Result {
    let (mut rest, time, mut out) = (call.str(0), time(call, 1, false)?, String::new());
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' => quoted(rest, &mut out).ok_or_else(|| Error::at(0, "a quote is not closed"))?,
            _ if first.is_ascii_alphabetic() => {
                let verb = &rest[..rest.len() - rest.trim_start_matches(first).len()];
                let unknown =
                    || Error::at(0, "has an unknown verb (put literal letters in single quotes)").quoting(verb);
                out.push_str(&field(time, verb).ok_or_else(unknown)?);
                verb.len()
            }
            _ => {
                out.push(first);
                first.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    Ok(out.into())
}

/// Appends the quoted text at the start of `text`, in which two quotes stand for one, and returns its length.
fn quoted(text: &str, out: &mut String) -> Option<usize> {
    if text.starts_with("''") {
        out.push('\'');
        return Some(2);
    }
    let mut rest = &text[1..];
    loop {
        let (literal, after) = rest.split_once('\'')?;
        out.push_str(literal);
        let Some(after) = after.strip_prefix('\'') else { return Some(text.len() - after.len()) };
        out.push('\'');
        if after.is_empty() {
            return Some(text.len());
        }
        rest = after;
    }
}

fn field(time: Time, verb: &str) -> Option<String> {
    let (clock, width) = (time.clock, verb.len());
    let number = |value: i8| format!("{value:0width$}");
    let named = |format: &str| clock.strftime(format).to_string();
    Some(match verb {
        "YYYY" => format!("{:04}", time.year()),
        "YY" => format!("{:02}", time.year() % 100),
        "MMMM" => named("%B"),
        "MMM" => named("%b"),
        "MM" | "M" => number(clock.month()),
        "DD" | "D" => number(clock.day()),
        "EEEE" => named("%A"),
        "EEE" => named("%a"),
        "hh" | "h" => number(clock.hour()),
        "HH" | "H" => number((clock.hour() + 11) % 12 + 1),
        "AA" => named("%p"),
        "aa" => named("%P"),
        "mm" | "m" => number(clock.minute()),
        "ss" | "s" => number(clock.second()),
        "Z" if time.offset == 0 => "Z".into(),
        "ZZZ" if time.offset == 0 => "UTC".into(),
        "Z" | "ZZZZZ" => time.zone(":"),
        "ZZZ" | "ZZZZ" => time.zone(""),
        _ => return None,
    })
}
