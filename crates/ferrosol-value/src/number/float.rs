//! Finite binary floats: exact arithmetic, rounded once to nearest, ties to even.

use std::cmp::Ordering;

use dashu_int::{
    UBig,
    ops::{BitTest, DivRem},
};

use super::{Number, NumberError};

/// The greatest binary exponent of a number, a little over 1e10000. It bounds the cost of every operation.
pub(super) const MAX_EXPONENT: i64 = 33_230;

/// `mantissa * 2^exponent`, where the mantissa is odd, or both are zero.
#[derive(Clone)]
pub(super) struct Float {
    pub negative: bool,
    pub mantissa: UBig,
    pub exponent: i64,
    pub precision: u32,
}

impl Float {
    pub fn new(negative: bool, mantissa: UBig, exponent: i64, precision: u32) -> Float {
        let excess = mantissa.bit_len().saturating_sub(precision as usize);
        let mantissa = shift_right_rounding(mantissa, excess);
        match mantissa.trailing_zeros() {
            Some(zeros) => {
                Float { negative, mantissa: mantissa >> zeros, exponent: exponent + (excess + zeros) as i64, precision }
            }
            None => Float { negative, mantissa, exponent: 0, precision },
        }
    }

    /// `numerator / denominator * 2^exponent`, for a denominator other than zero.
    pub fn ratio(negative: bool, numerator: &UBig, denominator: &UBig, exponent: i64, precision: u32) -> Float {
        // Two spare bits, and a last one that says whether anything remains, make the rounding exact.
        let shift = (precision as usize + 2 + denominator.bit_len()).saturating_sub(numerator.bit_len());
        let (quotient, remainder) = (numerator << shift).div_rem(denominator);
        let mantissa = (quotient << 1) + u8::from(!remainder.is_zero());
        Float::new(negative, mantissa, exponent - shift as i64 - 1, precision)
    }

    pub fn into_number(self) -> Result<Number, NumberError> {
        if self.magnitude().abs() > MAX_EXPONENT { Err(NumberError::Range) } else { Ok(Number::from_float(self)) }
    }

    pub fn from_f64(value: f64) -> Float {
        let (biased, fraction) = ((value.to_bits() >> 52 & 0x7ff) as i64, value.to_bits() & ((1 << 52) - 1));
        let mantissa = if biased == 0 { fraction } else { fraction | 1 << 52 };
        Float::new(value.is_sign_negative(), mantissa.into(), biased.max(1) - 1075, f64::MANTISSA_DIGITS)
    }

    pub fn to_f64(&self) -> f64 {
        let unit = (self.magnitude() - 53).max(-1074).max(self.exponent);
        let mantissa = shift_right_rounding(self.mantissa.clone(), (unit - self.exponent) as usize);
        // In two steps, as the power alone may be out of range when the product is not.
        let power = |exponent: i64| f64::from_bits(((exponent.clamp(-1000, 1000) + 1023) as u64) << 52);
        let magnitude = mantissa.to_f64().value() * power(unit / 2) * power(unit - unit / 2);
        if self.negative { -magnitude } else { magnitude }
    }

    pub fn to_i64(&self) -> Option<i64> {
        if !self.is_integer() || self.magnitude() > 64 {
            return None;
        }
        let magnitude = i128::try_from(self.whole_part()).ok()?;
        i64::try_from(if self.negative { -magnitude } else { magnitude }).ok()
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    /// The number of bits before the binary point.
    pub fn magnitude(&self) -> i64 {
        self.mantissa.bit_len() as i64 + self.exponent
    }

    pub fn whole_part(&self) -> UBig {
        let shift = self.exponent.unsigned_abs() as usize;
        if self.is_integer() { &self.mantissa << shift } else { &self.mantissa >> shift }
    }

    /// Both mantissas at a common exponent.
    fn aligned(&self, other: &Float) -> (UBig, UBig, i64) {
        let exponent = self.exponent.min(other.exponent);
        let scaled = |float: &Float| &float.mantissa << (float.exponent - exponent) as usize;
        (scaled(self), scaled(other), exponent)
    }

    pub fn compare(&self, other: &Float) -> Ordering {
        let below_zero = |float: &Float| float.negative && !float.mantissa.is_zero();
        let (a, b, _) = self.aligned(other);
        below_zero(other).cmp(&below_zero(self)).then_with(|| if below_zero(self) { b.cmp(&a) } else { a.cmp(&b) })
    }

    pub fn add(&self, other: &Float, precision: u32) -> Float {
        let (a, b, exponent) = self.aligned(other);
        let (negative, mantissa) = match a.cmp(&b) {
            _ if self.negative == other.negative => (self.negative, a + b),
            Ordering::Equal => (false, UBig::ZERO),
            Ordering::Greater => (self.negative, a - b),
            Ordering::Less => (other.negative, b - a),
        };
        Float::new(negative, mantissa, exponent, precision)
    }

    pub fn mul(&self, other: &Float, precision: u32) -> Float {
        let mantissa = &self.mantissa * &other.mantissa;
        Float::new(self.negative != other.negative, mantissa, self.exponent + other.exponent, precision)
    }

    pub fn div(&self, other: &Float, precision: u32) -> Float {
        let negative = self.negative != other.negative;
        Float::ratio(negative, &self.mantissa, &other.mantissa, self.exponent - other.exponent, precision)
    }
}

fn shift_right_rounding(value: UBig, bits: usize) -> UBig {
    if bits == 0 {
        return value;
    }
    let above_half = value.trailing_zeros().is_some_and(|zeros| zeros < bits - 1);
    let up = value.bit(bits - 1) && (above_half || value.bit(bits));
    (value >> bits) + u8::from(up)
}
