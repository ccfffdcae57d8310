//! Reading and writing numbers in decimal.

use dashu_int::{
    UBig,
    ops::{BitTest, DivRem},
};

use super::{
    NumberError,
    float::{Float, MAX_EXPONENT},
};

/// Reads `digits[.digits][(e|p)[sign]digits]`, where `p` scales by a power of two.
pub(super) fn parse(negative: bool, text: &str, precision: u32) -> Result<Float, NumberError> {
    let (significand, suffix) = text.split_at(text.find(['e', 'E', 'p', 'P']).unwrap_or(text.len()));
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let digits = [whole, fraction].concat();
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let power = suffix.get(1..).unwrap_or("0");
    if !is_digits(&digits) || !is_digits(super::split_sign(power).1) {
        return Err(NumberError::Syntax);
    }
    let significant = digits.trim_matches('0');
    if significant.is_empty() {
        return Ok(Float::new(negative, UBig::ZERO, 0, precision));
    }
    let power = i64::from(power.parse::<i32>().map_err(|_| NumberError::Range)?);
    let (twos, tens) = if suffix.starts_with(['p', 'P']) { (power, 0) } else { (0, power) };
    let tens = tens + (digits.len() - digits.trim_end_matches('0').len()) as i64 - fraction.len() as i64;
    if tens.abs() > MAX_EXPONENT || significant.len() as i64 > MAX_EXPONENT {
        return Err(NumberError::Range);
    }
    let mantissa = UBig::from_str_radix(significant, 10).map_err(|_| NumberError::Syntax)?;
    let fives = UBig::from(5_u8).pow(tens.unsigned_abs() as usize);
    Ok(match tens {
        0.. => Float::new(negative, mantissa * fives, twos + tens, precision),
        _ => Float::ratio(negative, &mantissa, &fives, twos + tens, precision),
    })
}

/// A magnitude in decimal, ready to be laid out. Rounding is to nearest, ties to even.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Digits {
    /// ASCII digits with no zero at either end; none for zero.
    digits: Vec<u8>,
    /// How many digits stand before the decimal point.
    point: i64,
}

impl Digits {
    pub(super) fn exact(mantissa: &UBig, exponent: i64) -> Digits {
        let shift = exponent.unsigned_abs() as usize;
        let scaled = if exponent >= 0 { mantissa << shift } else { mantissa * UBig::from(5_u8).pow(shift) };
        Digits::scaled(&scaled, exponent.min(0))
    }

    /// At least `count` digits, and then a 1 for any that are left out, which compares and rounds as they do. A number
    /// near the limits has tens of thousands.
    pub(super) fn leading(mantissa: &UBig, exponent: i64, count: usize) -> Digits {
        let magnitude = (mantissa.bit_len() as i64 + exponent) as f64 * std::f64::consts::LOG10_2;
        let last_place = magnitude as i64 - count as i64 - 3;
        if last_place <= exponent.min(0) {
            return Digits::exact(mantissa, exponent);
        }
        let (fives, twos) = (UBig::from(5_u8).pow(last_place.unsigned_abs() as usize), exponent - last_place);
        let (numerator, denominator) =
            if last_place < 0 { (mantissa * fives, UBig::ONE) } else { (mantissa.clone(), fives) };
        let (kept, rest) = (numerator << twos.max(0) as usize).div_rem(denominator << (-twos).max(0) as usize);
        Digits::scaled(&(kept * 10_u8 + u8::from(!rest.is_zero())), last_place - 1)
    }

    /// `whole * 10^power`.
    fn scaled(whole: &UBig, power: i64) -> Digits {
        let digits = whole.to_string().into_bytes();
        let mut scaled = Digits { point: digits.len() as i64 + power, digits };
        scaled.cut(usize::MAX, false);
        scaled
    }

    /// The fewest digits that stay within half a unit in the last place of the float.
    pub(super) fn shortest(float: &Float) -> Digits {
        let digits = |mantissa: &UBig, exponent| Digits::leading(mantissa, exponent, float.precision as usize / 3 + 8);
        let mut exact = digits(&float.mantissa, float.exponent);
        // No shorter decimal can be that close to one of so few digits.
        if exact.digits.len() * 4 + 4 < float.precision as usize || float.mantissa.is_zero() {
            return exact;
        }
        let spare = (float.precision as usize + 1).saturating_sub(float.mantissa.bit_len());
        let (halves, exponent) = (&float.mantissa << spare, float.exponent - spare as i64);
        let inclusive = !halves.bit(1);
        let (lower, upper) = (digits(&(&halves - 1_u8), exponent), digits(&(&halves + 1_u8), exponent));
        for count in 1..=exact.digits.len() {
            let [low, own, high] = [&lower, &exact, &upper].map(|digits| digits.at(count as i64 - 1));
            let may_drop = low != own || inclusive && count == lower.digits.len();
            let may_raise = own != high && (inclusive || own + 1 < high || count < upper.digits.len());
            if may_drop || may_raise {
                exact.cut(count, may_raise && (!may_drop || exact.rounds_up(count)));
                break;
            }
        }
        exact
    }

    fn at(&self, position: i64) -> u8 {
        usize::try_from(position).ok().and_then(|position| self.digits.get(position).copied()).unwrap_or(b'0')
    }

    fn rounds_up(&self, count: usize) -> bool {
        match self.at(count as i64) {
            b'5' if count + 1 == self.digits.len() => self.at(count as i64 - 1) % 2 == 1,
            next => next >= b'5',
        }
    }

    /// Keeps `count` digits, adding one to the last if `up`.
    fn cut(&mut self, count: usize, up: bool) {
        let up = up && count < self.digits.len();
        self.digits.truncate(count);
        while self.digits.pop_if(|last| *last == if up { b'9' } else { b'0' }).is_some() {}
        match (self.digits.last_mut(), up) {
            (Some(last), true) => *last += 1,
            (None, true) => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            (None, false) => self.point = 0,
            (Some(_), false) => {}
        }
    }

    fn round(&mut self, count: i64) {
        if let Ok(count) = usize::try_from(count) {
            self.cut(count, self.rounds_up(count));
        }
    }

    fn push_range(&self, out: &mut String, positions: std::ops::Range<i64>) {
        out.extend(positions.map(|position| char::from(self.at(position))));
    }

    /// As `%f`: with so many decimals, or else with all.
    pub fn fixed(mut self, decimals: Option<usize>) -> String {
        let decimals = decimals.map_or(self.digits.len() as i64 - self.point, |decimals| decimals as i64);
        self.round(self.point + decimals);
        let mut out = String::new();
        self.push_range(&mut out, self.point.min(1) - 1..self.point);
        if decimals > 0 {
            out.push('.');
            self.push_range(&mut out, self.point..self.point + decimals);
        }
        out
    }

    /// As `%e`: with so many decimals, or else with all.
    pub fn scientific(mut self, decimals: Option<usize>) -> String {
        let decimals = decimals.unwrap_or(self.digits.len().saturating_sub(1)) as i64;
        self.round(decimals + 1);
        let mut out = String::from(char::from(self.at(0)));
        if decimals > 0 {
            out.push('.');
            self.push_range(&mut out, 1..decimals + 1);
        }
        format!("{out}e{:+03}", self.exponent())
    }

    /// As `%g`: with at most so many significant digits, or else with all.
    pub fn general(mut self, significant: Option<usize>) -> String {
        let significant = significant.map(|digits| digits.max(1) as i64);
        self.round(significant.unwrap_or(-1));
        if (-4..significant.unwrap_or(6)).contains(&self.exponent()) { self.fixed(None) } else { self.scientific(None) }
    }

    fn exponent(&self) -> i64 {
        if self.digits.is_empty() { 0 } else { self.point - 1 }
    }
}
