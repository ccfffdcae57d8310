//! The parts of a value that the schema flags as sensitive or write-only.

use ferrosol_value::{Path, PathStep, Value};

use crate::{Attribute, Block, Nesting};

/// The paths of the value's sensitive attributes, null ones too. A set that holds any counts as a whole.
pub fn sensitive_paths(block: &Block, value: &Value) -> Vec<Path> {
    Search { within: Block::has_sensitive, here: |attribute, _| attribute.sensitive }.run(block, value)
}

/// The paths of the value's write-only attributes that are not null. A set that holds any counts as a whole.
///
/// Every object that a provider returns must have none.
pub fn write_only_paths(block: &Block, value: &Value) -> Vec<Path> {
    Search { within: Block::has_write_only, here: |attribute, value| attribute.write_only && !value.is_null() }
        .run(block, value)
}

/// The value with its write-only attributes null.
pub fn null_write_only(block: &Block, value: &Value) -> Value {
    if !block.has_write_only() {
        return value.clone();
    }
    block.map_members(value, |_, member, value| match member.attribute() {
        Some(attribute) if attribute.write_only => Value::null(attribute.implied_type()),
        _ => member.map_objects(value, null_write_only),
    })
}

struct Search {
    within: fn(&Block) -> bool,
    here: fn(&Attribute, &Value) -> bool,
}

impl Search {
    fn run(&self, block: &Block, object: &Value) -> Vec<Path> {
        let mut found = Vec::new();
        self.collect(block, object, &Path::root(), &mut found);
        found
    }

    fn collect(&self, block: &Block, object: &Value, path: &Path, found: &mut Vec<Path>) {
        if !(self.within)(block) {
            return;
        }
        for (name, member, value) in block.zip(object) {
            let path = || path.join(PathStep::Attr(name.clone()));
            match member.nested() {
                _ if member.attribute().is_some_and(|attribute| (self.here)(attribute, value)) => found.push(path()),
                Some((_, block)) if !(self.within)(block) => {}
                Some((nesting, block)) if nesting.is_one() => self.collect(block, value, &path(), found),
                Some((Nesting::Set, block)) => {
                    found.extend(value.members().iter().any(|object| !self.run(block, object).is_empty()).then(path));
                }
                Some((_, block)) => {
                    value.children().for_each(|(step, object)| self.collect(block, object, &path().join(step), found));
                }
                None => {}
            }
        }
    }
}
