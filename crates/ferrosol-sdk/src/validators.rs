//! Common checks for `#[field(validate = ...)]`.
//!
//! A validator is any `Fn(&T) -> Result<(), String>`. It runs only on a value that is set and known.
//! Its message is shown as it is, so it should not quote a value that may be secret.

use std::fmt::Debug;
use std::ops::RangeBounds;

use crate::Typed;

/// The value lies in `range`, such as `1..=65535`.
pub fn between<T: PartialOrd>(range: impl RangeBounds<T> + Debug) -> impl Fn(&T) -> Result<(), String> {
    move |value| ensure(range.contains(value), || format!("The value must be in the range {range:?}."))
}

/// The number of a string's characters, or of a collection's elements, lies in `range`, such as `1..`.
pub fn length<T: Typed>(range: impl RangeBounds<usize> + Debug) -> impl Fn(&T) -> Result<(), String> {
    move |value| {
        let value = value.to_value();
        let length = value.as_str().map_or(value.members().len(), |text| text.chars().count());
        // Unknown elements of a set may yet turn out equal.
        let undecided = value.as_str().is_none() && value.length_range().0 != length;
        ensure(undecided || range.contains(&length), || format!("The length must be in the range {range:?}."))
    }
}

/// The value is one of `choices`.
pub fn one_of<T: PartialEq<C>, C: Debug, const N: usize>(choices: [C; N]) -> impl Fn(&T) -> Result<(), String> {
    move |value| {
        ensure(choices.iter().any(|choice| value == choice), || format!("The value must be one of {choices:?}."))
    }
}

/// Each element of a list or set passes `validator`.
pub fn each<C, T>(validator: impl Fn(&T) -> Result<(), String>) -> impl Fn(&C) -> Result<(), String>
where
    for<'a> &'a C: IntoIterator<Item = &'a T>,
{
    move |elements| elements.into_iter().try_for_each(&validator).map_err(|problem| format!("In an element: {problem}"))
}

fn ensure(holds: bool, problem: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem()) }
}
