//! Whether a schema makes sense.

use std::fmt::Display;

use crate::{Attribute, Block, NestedBlock, Nesting};

/// Why a schema cannot be read or used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{}{problem}", .place, if .place.is_empty() { "" } else { ": " })]
pub struct SchemaError {
    place: String,
    problem: String,
}

impl SchemaError {
    pub(crate) fn new(problem: impl Display) -> Self {
        Self { place: String::new(), problem: problem.to_string() }
    }

    pub(crate) fn within(self, name: &str) -> Self {
        let place = if self.place.is_empty() { name.to_owned() } else { format!("{name}.{}", self.place) };
        Self { place, ..self }
    }
}

impl Block {
    /// Checks, at every depth, that names, flags and counts are ones that engines accept for a type.
    /// They take the schema of a `provider` block as it comes.
    pub fn validate(&self) -> Result<(), SchemaError> {
        for (name, attribute) in self.attributes() {
            let inner = attribute.nested().map(|nested| &nested.block);
            member(name, attribute_problem(attribute), inner)?;
        }
        for (name, nested) in self.blocks() {
            member(name, block_problem(name, nested), Some(&nested.block))?;
        }
        Ok(())
    }
}

fn member(name: &str, problem: Option<&str>, inner: Option<&Block>) -> Result<(), SchemaError> {
    let result = match problem {
        Some(problem) => Err(SchemaError::new(problem)),
        None => inner.map_or(Ok(()), Block::validate),
    };
    result.map_err(|error| error.within(name))
}

const DYNAMIC_IN_SET: &str = "the objects of a set cannot hold a dynamic type";

fn attribute_problem(attribute: &Attribute) -> Option<&'static str> {
    if !(attribute.required || attribute.optional || attribute.computed) {
        return Some("an attribute must be required, optional or computed");
    }
    if attribute.required && (attribute.optional || attribute.computed) {
        return Some("a required attribute cannot also be optional or computed");
    }
    let nested = attribute.nested()?;
    match nested.nesting {
        _ if !nested.block.blocks().is_empty() => Some("a nested attribute cannot hold blocks"),
        Nesting::Group => Some("only blocks can have group nesting"),
        Nesting::Set if nested.block.has_dynamic() => Some(DYNAMIC_IN_SET),
        _ => None,
    }
}

/// Only the names of blocks are restricted: there are providers with capitals and dashes in those of attributes.
fn block_problem(name: &str, nested: &NestedBlock) -> Option<&'static str> {
    if name.is_empty() || !name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')) {
        return Some("the name of a block may hold only lower-case letters, digits and underscores");
    }
    if nested.max_items != 0 && nested.min_items > nested.max_items {
        return Some("the least number of blocks is above the greatest");
    }
    (nested.nesting == Nesting::Set && nested.block.has_dynamic()).then_some(DYNAMIC_IN_SET)
}
