//! Values as JSON, in the form that state files and providers use.
//!
//! JSON does not say whether an array is a list, set or tuple, so a value is written and read against a type. Where
//! that type is dynamic, the value is wrapped as `{"value":…,"type":…}`. Marks are ignored.

mod decode;
mod encode;
mod reader;
mod runs;
mod skip;
mod types;

pub use decode::{decode, decode_implied, decode_implied_prefix, decode_lenient, decode_plain, fits, prefix_length};
pub use encode::{NEEDS_CARE, encode, encode_plain, write, write_string};
