//! Schemas as the plugin protocol carries them.

mod decode;
mod encode;
mod messages;

use crate::Nesting;

/// A major version of the plugin protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// Version 5, which has no nested attributes.
    V5,
    /// Version 6.
    V6,
}

const NESTING_NUMBERS: [(Nesting, i32); 5] =
    [(Nesting::Single, 1), (Nesting::List, 2), (Nesting::Set, 3), (Nesting::Map, 4), (Nesting::Group, 5)];
