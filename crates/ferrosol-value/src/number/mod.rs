//! Binary floating-point numbers, each with its own precision.

mod decimal;
mod float;

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    str::FromStr,
    sync::Arc,
};

use dashu_int::{IBig, Sign, UBig, ops::BitTest};
pub use decimal::Digits;
use float::Float;

/// The precision in bits of a number read from text.
const TEXT_PRECISION: u32 = 512;
/// The precision of a number made from a machine integer.
const INTEGER_PRECISION: u32 = 64;

/// Why there is no such number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum NumberError {
    /// The text is not a number.
    #[error("a number is required")]
    Syntax,
    /// The magnitude is beyond the limit.
    #[error("the number is out of range: its magnitude must be between 1e-10000 and 1e10000")]
    Range,
    /// The operation has no answer, like `0 / 0`.
    #[error("the result is not a number")]
    Undefined,
}

/// A number of the language: a binary float of 512 bits if read from text, 64 if made from an integer and 53 if
/// made from an `f64`. It may be infinite, but is never NaN.
///
/// An operation is computed exactly and rounded once, to the greater precision of its operands. A number displays
/// as the shortest plain decimal that identifies it at its precision. Two are equal if they are the same integer or
/// display alike.
#[derive(Clone)]
pub struct Number(Repr);

#[derive(Clone)]
enum Repr {
    /// Every integer that fits, except negative zero.
    Small {
        value: i64,
        precision: u32,
    },
    Big(Arc<Float>),
    Infinite {
        negative: bool,
    },
}

impl Number {
    /// Positive infinity.
    pub const INFINITY: Number = Number(Repr::Infinite { negative: false });

    /// Reads a decimal such as `-1.5e3`, or `Inf`.
    pub fn parse(text: &str) -> Result<Number, NumberError> {
        Number::parse_at(text, TEXT_PRECISION)
    }

    pub(crate) fn parse_at(text: &str, precision: u32) -> Result<Number, NumberError> {
        let (negative, unsigned) = split_sign(text);
        match text.parse::<i64>() {
            Ok(value) if (value != 0 || !negative) && is_exact(value, precision) => {
                Ok(Number(Repr::Small { value, precision }))
            }
            _ if matches!(unsigned, "Inf" | "inf") => Ok(Number(Repr::Infinite { negative })),
            _ => decimal::parse(negative, unsigned, precision)?.into_number(),
        }
    }

    /// Reads a whole number in a base from 2 to 62. Above base 36, capital letters follow the small ones.
    #[doc(hidden)]
    pub fn parse_integer(text: &str, base: u32) -> Result<Number, NumberError> {
        let (negative, digits) = split_sign(text);
        if digits.is_empty() || !(2..=62).contains(&base) {
            return Err(NumberError::Syntax);
        }
        let mut magnitude = UBig::ZERO;
        for digit in digits.chars() {
            let extra = if base > 36 && digit.is_ascii_uppercase() { 26 } else { 0 };
            let value = digit.to_digit(36).map(|value| value + extra).filter(|value| *value < base);
            magnitude = magnitude * base + value.ok_or(NumberError::Syntax)?;
            if magnitude.bit_len() as i64 > float::MAX_EXPONENT {
                return Err(NumberError::Range);
            }
        }
        let precision = INTEGER_PRECISION.max(magnitude.bit_len() as u32);
        Float::new(negative && !magnitude.is_zero(), magnitude, 0, precision).into_number()
    }

    /// The number with the same value, or `None` for NaN.
    pub fn from_f64(value: f64) -> Option<Number> {
        match value {
            _ if value.is_nan() => None,
            _ if value.is_infinite() => Some(Number(Repr::Infinite { negative: value < 0.0 })),
            _ => Some(Number::from_float(Float::from_f64(value))),
        }
    }

    fn from_float(float: Float) -> Number {
        Number(match float.to_i64() {
            Some(value) if value != 0 || !float.negative => Repr::Small { value, precision: float.precision },
            _ => Repr::Big(Arc::new(float)),
        })
    }

    /// The exact value of a finite number.
    fn float(&self) -> Option<Float> {
        match &self.0 {
            Repr::Small { value, precision } => {
                Some(Float::new(*value < 0, value.unsigned_abs().into(), 0, *precision))
            }
            Repr::Big(float) => Some((**float).clone()),
            Repr::Infinite { .. } => None,
        }
    }

    /// The bits of precision.
    pub fn precision(&self) -> u32 {
        match &self.0 {
            Repr::Small { precision, .. } => *precision,
            Repr::Big(float) => float.precision,
            Repr::Infinite { .. } => f64::MANTISSA_DIGITS,
        }
    }

    /// The value, if it is a whole number that fits.
    pub fn to_i64(&self) -> Option<i64> {
        match &self.0 {
            Repr::Small { value, .. } => Some(*value),
            _ => self.is_zero().then_some(0),
        }
    }

    /// The value, if it is a whole number that fits.
    pub fn to_u64(&self) -> Option<u64> {
        u64::try_from(self.to_integer()?).ok()
    }

    /// The value, if it is a whole number that fits.
    pub fn to_u128(&self) -> Option<u128> {
        u128::try_from(self.to_integer()?).ok()
    }

    /// The value, if it is a whole number that fits.
    pub fn to_usize(&self) -> Option<usize> {
        usize::try_from(self.to_i64()?).ok()
    }

    fn to_integer(&self) -> Option<IBig> {
        let float = self.float().filter(Float::is_integer)?;
        Some(IBig::from_parts(Sign::from(float.negative), float.whole_part()))
    }

    /// The digits of a whole number in a base from 2 to 36, after a `-` if it is negative.
    #[doc(hidden)]
    pub fn to_radix(&self, base: u8) -> Option<String> {
        let integer = self.to_integer().filter(|_| (2..=36).contains(&base))?;
        Some(integer.in_radix(base).to_string())
    }

    /// The nearest `f64`, which is infinite if the number is too large.
    pub fn to_f64(&self) -> f64 {
        match &self.0 {
            Repr::Small { value, .. } => *value as f64,
            Repr::Big(float) => float.to_f64(),
            Repr::Infinite { negative: true } => f64::NEG_INFINITY,
            Repr::Infinite { negative: false } => f64::INFINITY,
        }
    }

    /// Whether the number is whole, and so finite.
    pub fn is_integer(&self) -> bool {
        match &self.0 {
            Repr::Small { .. } => true,
            Repr::Big(float) => float.is_integer(),
            Repr::Infinite { .. } => false,
        }
    }

    /// Whether the number is infinite.
    pub fn is_infinite(&self) -> bool {
        matches!(self.0, Repr::Infinite { .. })
    }

    /// Whether the number is zero of either sign.
    pub fn is_zero(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value == 0,
            Repr::Big(float) => float.mantissa.is_zero(),
            Repr::Infinite { .. } => false,
        }
    }

    /// Whether the sign is negative, as that of `-0` is.
    pub fn is_sign_negative(&self) -> bool {
        match &self.0 {
            Repr::Small { value, .. } => *value < 0,
            Repr::Big(float) => float.negative,
            Repr::Infinite { negative } => *negative,
        }
    }

    /// Compares exact values. Numbers of different precision may be unequal here and yet `==`.
    pub fn compare(&self, other: &Number) -> Ordering {
        if let (Repr::Small { value: a, .. }, Repr::Small { value: b, .. }) = (&self.0, &other.0) {
            return a.cmp(b);
        }
        let side = |n: &Number| i8::from(n.is_infinite()) * if n.is_sign_negative() { -1 } else { 1 };
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => a.compare(&b),
            _ => side(self).cmp(&side(other)),
        }
    }

    /// The result of an operation on two small integers, if it needs no rounding.
    fn small(&self, other: &Number, operation: fn(i64, i64) -> Option<i64>) -> Option<Number> {
        let (Repr::Small { value: a, .. }, Repr::Small { value: b, .. }) = (&self.0, &other.0) else { return None };
        let (value, precision) = (operation(*a, *b)?, self.precision().max(other.precision()));
        let negative_zero_possible = value == 0 && (*a < 0 || *b < 0);
        (is_exact(value, precision) && !negative_zero_possible).then_some(Number(Repr::Small { value, precision }))
    }

    /// `self + other`.
    pub fn add(&self, other: &Number) -> Result<Number, NumberError> {
        if let Some(sum) = self.small(other, i64::checked_add) {
            return Ok(sum);
        }
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => a.add(&b, a.precision.max(b.precision)).into_number(),
            (None, None) if self != other => Err(NumberError::Undefined),
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    /// `self - other`.
    pub fn sub(&self, other: &Number) -> Result<Number, NumberError> {
        self.small(other, i64::checked_sub).map_or_else(|| self.add(&other.neg()), Ok)
    }

    /// `self * other`. A product keeps up to 512 bits, however few its operands have.
    pub fn mul(&self, other: &Number) -> Result<Number, NumberError> {
        if let Some(product) = self.small(other, i64::checked_mul) {
            return Ok(product);
        }
        match (self.float(), other.float()) {
            (Some(a), Some(b)) => {
                let product = a.mul(&b, TEXT_PRECISION);
                let precision = a.precision.max(b.precision).max(product.mantissa.bit_len() as u32);
                Float { precision, ..product }.into_number()
            }
            _ if self.is_zero() || other.is_zero() => Err(NumberError::Undefined),
            _ => Ok(Number(Repr::Infinite { negative: self.is_sign_negative() != other.is_sign_negative() })),
        }
    }

    /// `self / other`. Anything but zero divided by zero is infinite.
    pub fn div(&self, other: &Number) -> Result<Number, NumberError> {
        if let Some(quotient) = self.small(other, |a, b| (a.checked_rem(b)? == 0).then(|| a / b)) {
            return Ok(quotient);
        }
        let (negative, precision) =
            (self.is_sign_negative() != other.is_sign_negative(), self.precision().max(other.precision()));
        match (self.float(), other.float()) {
            (None, None) => Err(NumberError::Undefined),
            _ if self.is_zero() && other.is_zero() => Err(NumberError::Undefined),
            (Some(a), Some(b)) if !other.is_zero() => a.div(&b, precision).into_number(),
            (_, None) => Float::new(negative, UBig::ZERO, 0, precision).into_number(),
            _ => Ok(Number(Repr::Infinite { negative })),
        }
    }

    /// `self % other`, with the sign of `self`. Modulo zero, a number is itself.
    pub fn rem(&self, other: &Number) -> Result<Number, NumberError> {
        if other.is_zero() {
            return Ok(self.clone());
        }
        if let (Repr::Small { value: a @ 0.., precision }, Repr::Small { value: b, .. }) = (&self.0, &other.0)
            && is_exact(*a, precision.saturating_sub(1))
        {
            return Ok(Number(Repr::Small { value: a % b, precision: *precision }));
        }
        let (Some(a), Some(b), Some(ratio)) = (self.float(), other.float(), self.div(other)?.float()) else {
            return Err(NumberError::Undefined);
        };
        let whole = ratio.whole_part();
        let times = Float::new(ratio.negative && !whole.is_zero(), whole, 0, a.precision);
        let taken = b.mul(&times, a.precision);
        a.add(&Float { negative: !taken.negative, ..taken }, a.precision).into_number()
    }

    /// `-self`.
    #[must_use]
    pub fn neg(&self) -> Number {
        if let Repr::Small { value, precision } = self.0
            && value != 0
            && value != i64::MIN
        {
            return Number(Repr::Small { value: -value, precision });
        }
        let negative = !self.is_sign_negative();
        self.float()
            .map_or(Number(Repr::Infinite { negative }), |float| Number::from_float(Float { negative, ..float }))
    }

    /// The magnitude.
    #[must_use]
    pub fn abs(&self) -> Number {
        if self.is_sign_negative() { self.neg() } else { self.clone() }
    }

    /// The greatest whole number that is not above this one.
    #[must_use]
    pub fn floor(&self) -> Number {
        self.to_whole(self.is_sign_negative())
    }

    /// The least whole number that is not below this one.
    #[must_use]
    pub fn ceil(&self) -> Number {
        self.to_whole(!self.is_sign_negative())
    }

    fn to_whole(&self, away_from_zero: bool) -> Number {
        let Repr::Big(float) = &self.0 else { return self.clone() };
        let whole = float.whole_part() + u8::from(away_from_zero && !float.is_integer());
        Number::from_float(Float::new(float.negative && !whole.is_zero(), whole, 0, float.precision))
    }

    /// The fewest decimal digits that identify the magnitude at its precision; `None` if it is infinite.
    #[doc(hidden)]
    pub fn shortest_digits(&self) -> Option<Digits> {
        self.float().map(|float| Digits::shortest(&float))
    }

    /// All decimal digits of the magnitude; `None` if it is infinite.
    #[doc(hidden)]
    pub fn exact_digits(&self) -> Option<Digits> {
        self.float().map(|float| Digits::exact(&float.mantissa, float.exponent))
    }

    /// The number as C's `%g` writes it, to so many significant digits or else as few as identify it.
    #[doc(hidden)]
    pub fn to_general(&self, significant: Option<usize>) -> String {
        let plain_below = 10_u64.saturating_pow(significant.map_or(6, |digits| digits.min(15) as u32));
        let digits = match self.0 {
            Repr::Small { value, .. } if value.unsigned_abs() < plain_below => return value.to_string(),
            _ => self.float().map(|float| match significant {
                Some(count) => Digits::leading(&float.mantissa, float.exponent, count + 1),
                None => Digits::shortest(&float),
            }),
        };
        let sign = if self.is_sign_negative() { "-" } else { "" };
        digits.map_or_else(|| self.to_string(), |digits| format!("{sign}{}", digits.general(significant)))
    }

    /// Roughly the digits that a huge or tiny number is written with; none within the range of an `f64`.
    pub(crate) fn excess_digits(&self) -> u64 {
        const BITS: u64 = 2048;
        const DIGITS: u64 = 616;
        if let Repr::Big(float) = &self.0 { float.magnitude().unsigned_abs() / BITS * DIGITS } else { 0 }
    }

    /// Text from which [`Number::parse_at`] reads exactly this value.
    pub(crate) fn to_exact_text(&self) -> String {
        match &self.0 {
            Repr::Small { value, .. } => value.to_string(),
            Repr::Big(f) => format!("{}{}p{}", if f.negative { "-" } else { "" }, f.mantissa, f.exponent),
            Repr::Infinite { .. } => self.to_string(),
        }
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

/// Whether every integer up to this one can be told apart at the precision.
fn is_exact(value: i64, precision: u32) -> bool {
    u64::BITS - value.unsigned_abs().leading_zeros() <= precision
}

macro_rules! from_integer {
    ($($source:ty),*) => {$(
        impl From<$source> for Number {
            fn from(value: $source) -> Number {
                let value = value as i128;
                match i64::try_from(value) {
                    Ok(value) => Number(Repr::Small { value, precision: INTEGER_PRECISION }),
                    Err(_) => Number::from_float(Float::new(false, value.unsigned_abs().into(), 0, INTEGER_PRECISION)),
                }
            }
        }
    )*};
}

from_integer!(i32, i64, u32, u64, usize);

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Number, NumberError> {
        Number::parse(text)
    }
}

impl Number {
    /// Equal numbers may still differ in precision, and so in what is computed from them. These do not.
    pub(crate) fn is_clone_of(&self, other: &Number) -> bool {
        match (&self.0, &other.0) {
            (Repr::Small { value: a, precision: p }, Repr::Small { value: b, precision: q }) => (a, p) == (b, q),
            (Repr::Big(a), Repr::Big(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        let display_may_differ = matches!((&self.0, &other.0), (Repr::Big(a), Repr::Big(b))
            if a.precision != b.precision && !a.is_integer() && !b.is_integer());
        if display_may_differ { self.to_string() == other.to_string() } else { self.compare(other).is_eq() }
    }
}

impl Eq for Number {}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match (self.to_i64(), &self.0) {
            (Some(value), _) => value.hash(state),
            (None, Repr::Big(float)) if float.is_integer() => (&float.mantissa, float.exponent).hash(state),
            (None, _) => self.to_string().hash(state),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Repr::Small { value, precision } = self.0
            && is_exact(value, precision)
        {
            return f.write_str(itoa::Buffer::new().format(value));
        }
        match (self.shortest_digits(), self.is_sign_negative()) {
            (Some(digits), negative) => write!(f, "{}{}", if negative { "-" } else { "" }, digits.fixed(None)),
            (None, negative) => f.write_str(if negative { "-Inf" } else { "+Inf" }),
        }
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
