//! `log` and `pow` with the rounding of Go on x86-64. The C library's differ in the last digit, which shows in plans.

use std::f64::consts::{FRAC_1_SQRT_2, LOG2_E};

/// The high and low parts of ln 2, as in fdlibm.
const LN2: [f64; 2] = [f64::from_bits(0x3fe6_2e42_fee0_0000), f64::from_bits(0x3dea_39ef_3579_3c76)];

/// A fraction from 0.5 to 1, and the power of two that scales it to the finite, nonzero `x`.
fn split(x: f64) -> (f64, i64) {
    if x.abs() < f64::MIN_POSITIVE {
        let (fraction, exponent) = split(x * 2_f64.powi(52));
        return (fraction, exponent - 52);
    }
    (f64::from_bits(x.to_bits() & !(0x7ff << 52) | 1022 << 52), (x.to_bits() >> 52 & 0x7ff) as i64 - 1022)
}

fn scale(x: f64, exponent: i64) -> f64 {
    let power = |exponent: i64| 2_f64.powi(exponent.clamp(-1000, 1000) as i32);
    x * power(exponent / 2) * power(exponent - exponent / 2)
}

/// The natural logarithm by fdlibm's polynomial.
pub(crate) fn log(x: f64) -> f64 {
    const ODD: [u64; 4] = [0x3fc2_f112_df3e_5244, 0x3fc7_4664_96cb_03de, 0x3fd2_4924_9422_9359, 0x3fe5_5555_5555_5593];
    const EVEN: [u64; 3] = [0x3fc3_9a09_d078_c69f, 0x3fcc_71c5_1d8e_78af, 0x3fd9_9999_9997_fa04];
    if x <= 0.0 || !x.is_finite() {
        return x.ln();
    }
    let (f, k) = match split(x) {
        (fraction, exponent) if fraction < FRAC_1_SQRT_2 => (fraction * 2.0 - 1.0, (exponent - 1) as f64),
        (fraction, exponent) => (fraction - 1.0, exponent as f64),
    };
    let s = f / (2.0 + f);
    let (s2, half_square) = (s * s, 0.5 * f * f);
    let series = |terms: &[u64]| terms.iter().fold(0.0, |sum, term| f64::from_bits(*term) + s2 * s2 * sum);
    let rest = s2 * series(&ODD) + s2 * s2 * series(&EVEN);
    k * LN2[0] - ((half_square - (s * (half_square + rest) + k * LN2[1])) - f)
}

/// Reduces the argument, sums a short Taylor series at a sixteenth of it, and squares four times.
fn exp(x: f64) -> f64 {
    const LN2_HIGH: f64 = f64::from_bits(0x3fe6_2e42_fefa_3000);
    const LN2_LOW: f64 = 2.823_529_056_303_157_7e-13;
    let k = (x * LOG2_E).round_ties_even();
    let r = (-k).mul_add(LN2_LOW, (-k).mul_add(LN2_HIGH, x)) * 0.0625;
    let factorials = [40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0];
    let less_one = r * factorials.iter().fold(0.0, |sum: f64, factorial| sum.mul_add(r, 1.0 / factorial));
    let less_one = (0..3).fold(less_one, |y, _| y * (y + 2.0));
    scale(less_one.mul_add(less_one + 2.0, 1.0), k as i64)
}

/// The fractional power by [`exp`] and [`log`], times the whole power by repeated squaring.
pub(crate) fn pow(x: f64, y: f64) -> f64 {
    let (mut whole, mut fraction) = (y.abs().trunc(), y.abs().fract());
    if x == 0.0 || !x.is_finite() || whole >= 2_f64.powi(63) || x < 0.0 && fraction != 0.0 {
        return x.powf(y);
    }
    if y.abs() == 0.5 {
        return if y > 0.0 { x.sqrt() } else { 1.0 / x.sqrt() };
    }
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1.0, fraction - 1.0);
    }
    let (mut result, mut exponent) = (if fraction == 0.0 { 1.0 } else { exp(fraction * log(x)) }, 0);
    let ((mut square, mut square_exponent), mut bits) = (split(x), whole as u64);
    while bits != 0 {
        if square_exponent.abs() > 1 << 12 {
            // The result is certain to overflow or underflow.
            return x.powf(y);
        }
        if bits & 1 == 1 {
            (result, exponent) = (result * square, exponent + square_exponent);
        }
        let (next, shift) = split(square * square);
        (square, square_exponent, bits) = (next, square_exponent * 2 + shift, bits >> 1);
    }
    if y < 0.0 { scale(1.0 / result, -exponent) } else { scale(result, exponent) }
}
