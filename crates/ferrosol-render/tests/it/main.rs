#![allow(clippy::unwrap_used)]

mod causes;
mod diffs;
mod plans;
mod recorded;
mod support;
mod values;
