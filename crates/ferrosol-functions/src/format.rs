//! `format` and `formatlist`.

use ferrosol_value::{Error as ValueError, Number, Refinements, Type, Value, View, json};

use crate::{
    Error, Function,
    call::Call,
    error::Result,
    function::{any, function, string},
    limits,
    text::graphemes,
};

pub(crate) fn functions() -> Vec<Function> {
    let args = || any("args").null().unknown();
    vec![
        function("format", [string("format")], Type::String, format).variadic(args()),
        function("formatlist", [string("format")], Type::list(Type::String), formatlist).variadic(args()),
    ]
}

fn format(call: &Call<'_>) -> Result {
    let (template, args) = (call.str(0), &call.args[1..]);
    if args.iter().any(Value::has_unknown) {
        let prefix = template.split_once('%').map_or("", |(prefix, _)| prefix);
        return Ok(Value::refined(Type::String, Refinements::not_null().with_prefix(prefix)));
    }
    render(template, args).map(Value::from)
}

fn formatlist(call: &Call<'_>) -> Result {
    let (template, args) = (call.str(0), &call.args[1..]);
    let (mut length, mut unknown) = (None, false);
    for (position, arg) in call.args.iter().enumerate() {
        let is_list = !arg.is_null() && (arg.ty().is_sequence() || arg.ty().is_dynamic());
        let (least, most) = arg.length_range();
        unknown |= is_list && (arg.is_unknown() || most != Some(least));
        if is_list && most == Some(least) && *length.get_or_insert(least) != least {
            return Err(Error::at(position, "must have as many elements as the lists before it"));
        }
    }
    if unknown {
        return Ok(Value::unknown(Type::list(Type::String)));
    }
    let mut size = 0;
    let row = |index: usize| {
        let row: Vec<Value> =
            args.iter().map(|arg| arg.as_slice().map_or(arg, |items| &items[index]).clone()).collect();
        let text = if row.iter().any(Value::has_unknown) {
            Value::unknown(Type::String).not_null()
        } else {
            render(template, &row)?.into()
        };
        size += text.size();
        limits::check_bytes(size).map(|()| text)
    };
    Ok(Value::list(Type::String, (0..length.unwrap_or(1)).map(row).collect::<Result<Vec<_>>>()?))
}

fn render(template: &str, args: &[Value]) -> Result<String> {
    let (mut out, mut rest) = (String::with_capacity(template.len() + 16), template);
    let (mut next, mut used) = (0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        out.push_str(literal);
        rest = after;
        if let Some(after) = rest.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let offset = template.len() - rest.len() - 1;
        let verb =
            Verb::parse(&mut rest).ok_or_else(|| Error::at(0, format!("the verb at byte {offset} is not valid")))?;
        let index = verb.argument.unwrap_or(next);
        let arg =
            args.get(index).ok_or_else(|| Error::new(format!("there is no argument for the verb at byte {offset}")))?;
        limits::check_bytes(verb.width.max(verb.precision.unwrap_or(0)).saturating_add(out.len()))?;
        verb.write(&mut out, arg).map_err(|error| {
            let unsuited = format!("does not suit the verb at byte {offset}: {}", error.message);
            Error::of_value(index + 1, &error).or_say(Error::at(index + 1, unsuited))
        })?;
        next = index + 1;
        used = used.max(next);
    }
    if used < args.len() {
        return Err(Error::at(used + 1, "no verb of the format uses this argument"));
    }
    Ok(out + rest)
}

/// `%[flags][width][.precision][[argument]]letter`.
struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    argument: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn parse(rest: &mut &'a str) -> Option<Verb<'a>> {
        fn take<'a>(rest: &mut &'a str, most: usize, test: impl Fn(u8) -> bool) -> &'a str {
            let (taken, after) = rest.split_at(rest.bytes().take(most).take_while(|byte| test(*byte)).count());
            *rest = after;
            taken
        }
        let eat = |rest: &mut &str, wanted: u8| !take(rest, 1, |byte| byte == wanted).is_empty();
        let number = |rest: &mut &str| {
            let digits = take(rest, usize::MAX, |byte| byte.is_ascii_digit()).bytes();
            digits.fold(0_usize, |number, digit| number.saturating_mul(10).saturating_add(usize::from(digit - b'0')))
        };
        let flags = take(rest, usize::MAX, |byte| b"0#-+ ".contains(&byte));
        let (width, precision) = (number(rest), eat(rest, b'.').then(|| number(rest)));
        let argument = match eat(rest, b'[') {
            true if rest.starts_with('0') => return None,
            true => Some(number(rest).checked_sub(1).filter(|_| eat(rest, b']'))?),
            false => None,
        };
        let letter = take(rest, 1, |byte| b"vtbdoxXeEfgGsq".contains(&byte)).chars().next()?;
        Some(Verb { flags, width, precision, argument, letter })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn write(&self, out: &mut String, arg: &Value) -> std::result::Result<(), ValueError> {
        let wanted = match self.letter {
            'v' => Type::Dynamic,
            't' => Type::Bool,
            's' | 'q' => Type::String,
            _ => Type::Number,
        };
        let arg = arg.convert(&wanted)?;
        match (self.letter, arg.view()) {
            ('v', View::String(text)) if !self.has('#') => self.pad(out, text),
            ('v', View::Number(number)) if !self.has('#') => self.pad(out, &number.to_general(None)),
            ('v', _) => self.pad(out, &json::encode_plain(&arg)?),
            (_, View::Bool(value)) => out.push_str(if value { "true" } else { "false" }),
            (_, View::String(text)) => self.write_string(out, text),
            ('e' | 'E' | 'f' | 'g' | 'G', View::Number(number)) => self.write_float(out, number),
            (_, View::Number(number)) => {
                self.write_integer(out, number).ok_or_else(|| ValueError::new("a whole number is required"))?
            }
            _ => return Err(ValueError::new("it is null")),
        }
        Ok(())
    }

    fn pad(&self, out: &mut String, text: &str) {
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(graphemes(text).count()) };
        let padding = if self.has('0') { "0" } else { " " }.repeat(missing);
        out.extend(if self.has('-') { [text, &padding] } else { [&padding, text] });
    }

    fn write_string(&self, out: &mut String, text: &str) {
        let kept =
            self.precision.filter(|count| *count > 0).map(|count| graphemes(text).take(count).map(str::len).sum());
        let text = &text[..kept.unwrap_or(text.len())];
        if self.letter == 's' {
            return self.pad(out, text);
        }
        let mut quoted = String::new();
        json::write_string(&mut quoted, text);
        self.pad(out, &quoted);
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.has('+') => "+",
            false if self.has(' ') => " ",
            false => "",
        }
    }

    /// Pads with zeros between the lead and the digits, or else with spaces outside them.
    fn pad_number(&self, out: &mut String, lead: &str, digits: &str, zeros: bool) {
        let padding = if zeros { "0" } else { " " }.repeat(self.width.saturating_sub(lead.len() + digits.len()));
        let start = out.len();
        out.extend(match zeros {
            true => [lead, &padding, digits],
            false if self.has('-') => [lead, digits, &padding],
            false => [&padding, lead, digits],
        });
        if self.letter.is_ascii_uppercase() && digits != "Inf" {
            out[start..].make_ascii_uppercase();
        }
    }

    fn write_integer(&self, out: &mut String, number: &Number) -> Option<()> {
        let (base, prefix) = match self.letter {
            'b' => (2, "0b"),
            'o' => (8, "0"),
            'd' => (10, ""),
            _ => (16, "0x"),
        };
        let mut digits = number.abs().to_radix(base)?;
        if self.precision == Some(0) && number.is_zero() {
            return Some(());
        }
        digits.insert_str(0, &"0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())));
        let lead = [self.sign(number.is_sign_negative() && !number.is_zero()), if self.has('#') { prefix } else { "" }];
        self.pad_number(out, &lead.concat(), &digits, self.has('0') && !self.has('-') && self.precision.is_none());
        Some(())
    }

    fn write_float(&self, out: &mut String, number: &Number) {
        let shortest = matches!(self.letter, 'g' | 'G') && self.precision.is_none();
        let Some(digits) = (if shortest { number.shortest_digits() } else { number.exact_digits() }) else {
            let sign = if number.is_sign_negative() {
                "-"
            } else if self.has(' ') {
                " "
            } else {
                "+"
            };
            return self.pad_number(out, sign, "Inf", false);
        };
        let text = match self.letter {
            'e' | 'E' => digits.scientific(self.precision.or(Some(6))),
            'f' => digits.fixed(self.precision.or(Some(6))),
            _ => digits.general(self.precision),
        };
        self.pad_number(out, self.sign(number.is_sign_negative()), &text, self.has('0'));
    }
}
