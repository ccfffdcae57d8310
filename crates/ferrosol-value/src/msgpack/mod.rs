//! Values as MessagePack, the form in which they travel to and from providers.
//!
//! A value is written and read against a type. Where that type is dynamic, the value's own type goes before it.
//! Unknowns keep their refinements, and marks are ignored.

mod decode;
mod encode;
mod numbers;

pub use decode::decode;
pub use encode::encode;
pub use numbers::as_transmitted;

/// The extension type of a refined unknown, whose payload is a map with the keys below.
const REFINED: i8 = 12;
const NULLNESS: i64 = 1;
const PREFIX: i64 = 2;
const LOWER: i64 = 3;
const UPPER: i64 = 4;
const MIN_LENGTH: i64 = 5;
const MAX_LENGTH: i64 = 6;
/// The longest payload that readers accept.
const MAX_PAYLOAD: usize = 1024;
