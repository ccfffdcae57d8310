//! A moment with its offset from UTC, as RFC 3339 and YAML write it. `jiff` parses more forms than Terraform does.

use std::fmt;

use jiff::{SignedDuration, civil::DateTime};

/// The calendar repeats every 400 years, so holding years shifted by this lets a sum pass the year 9999.
const YEAR_SHIFT: i16 = 2000;

#[derive(Clone, Copy)]
pub(crate) struct Time {
    /// The wall clock, but for its year: use [`Time::year`].
    pub clock: DateTime,
    /// Minutes east of UTC.
    pub offset: i16,
}

struct Cursor<'a>(&'a str);

impl Cursor<'_> {
    fn eat(&mut self, any_of: &[char]) -> Option<()> {
        self.0.strip_prefix(any_of).map(|rest| self.0 = rest)
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<&str> {
        let (digits, rest) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        self.0 = rest;
        Some(digits).filter(|digits| digits.len() >= least)
    }

    /// A separator and then two digits, of which `least` are required.
    fn field(&mut self, separators: &[char], least: usize) -> Option<i8> {
        self.eat(separators)?;
        self.digits(least, 2)?.parse().ok()
    }

    fn date(&mut self, least: usize) -> Option<jiff::civil::Date> {
        let year: i16 = self.digits(4, 4)?.parse().ok()?;
        jiff::civil::Date::new(year - YEAR_SHIFT, self.field(&['-'], least)?, self.field(&['-'], least)?).ok()
    }

    /// The time of day that follows the hour.
    fn after_hour(&mut self, hour: i8, least: usize, points: &[char]) -> Option<jiff::civil::Time> {
        let (minute, second) = (self.field(&[':'], least)?, self.field(&[':'], least)?);
        let fraction = if self.eat(points).is_some() { self.digits(1, usize::MAX)? } else { "" };
        jiff::civil::Time::new(hour, minute, second, format!("{fraction:0<9.9}").parse().ok()?).ok()
    }

    /// The offset that ends the text. A lenient one may reach 24:60.
    fn offset(mut self, lenient: bool) -> Option<i16> {
        if self.0 == "Z" {
            return Some(0);
        }
        let sign = if self.0.starts_with('-') { -1 } else { 1 };
        let (hours, minutes) = (self.field(&['+', '-'], 2)?, self.field(&[':'], 2)?);
        let valid = self.0.is_empty() && hours < 24 + i8::from(lenient) && minutes < 60 + i8::from(lenient);
        valid.then_some(sign * (i16::from(hours) * 60 + i16::from(minutes)))
    }
}

impl Time {
    /// Reads RFC 3339. If `lenient`, the hour may have one digit, and a comma may start the fraction.
    pub fn parse(text: &str, lenient: bool) -> Option<Time> {
        let mut cursor = Cursor(text);
        let (date, hour) = (cursor.date(2)?, cursor.field(&['T'], if lenient { 1 } else { 2 })?);
        let time = cursor.after_hour(hour, 2, if lenient { &['.', ','] } else { &['.'] })?;
        Some(Time { clock: date.to_datetime(time), offset: cursor.offset(lenient)? })
    }

    /// Reads a date, alone or with a time: after a `T` with an offset, or after spaces without one.
    pub fn parse_yaml(text: &str) -> Option<Time> {
        let mut cursor = Cursor(text);
        let date = cursor.date(1)?;
        if cursor.0.is_empty() {
            return Some(Time { clock: date.into(), offset: 0 });
        }
        let zoned = cursor.eat(&['T', 't']).is_some();
        if !zoned {
            cursor.0 = cursor.0.strip_prefix(' ')?.trim_start_matches(' ');
        }
        let hour = cursor.digits(1, 2)?.parse().ok()?;
        let clock = date.to_datetime(cursor.after_hour(hour, 1, &['.', ','])?);
        Some(Time { clock, offset: if zoned { cursor.offset(true)? } else { cursor.0.is_empty().then_some(0)? } })
    }

    pub fn year(self) -> i16 {
        self.clock.year() + YEAR_SHIFT
    }

    pub fn plus(self, duration: SignedDuration) -> Time {
        Time { clock: self.clock.saturating_add(duration), ..self }
    }

    /// A value that orders moments.
    pub fn instant(self) -> DateTime {
        self.plus(SignedDuration::from_mins((-self.offset).into())).clock
    }

    /// The offset as `+hh`, the separator and `mm`.
    pub fn zone(self, separator: &str) -> String {
        format!(
            "{}{:02}{separator}{:02}",
            if self.offset < 0 { '-' } else { '+' },
            self.offset.abs() / 60,
            self.offset.abs() % 60
        )
    }
}

/// RFC 3339, in whole seconds.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, zone) =
            (if self.year() < 0 { "-" } else { "" }, if self.offset == 0 { "Z".into() } else { self.zone(":") });
        write!(f, "{sign}{:04}-{}{zone}", self.year().abs(), self.clock.strftime("%m-%dT%H:%M:%S"))
    }
}
