//! Which of a provider's reasons for a replacement hold.

use ferrosol_value::{Path, PathStep, Value};

use crate::Block;
use crate::member::ABSENT;

/// The paths of `requires_replace` at which the object changes or may change, or that name a write-only
/// attribute. None is kept for an object that is being created.
///
/// The error is a path that exists in neither object.
pub fn filter_requires_replace(
    block: &Block,
    prior: &Value,
    planned: &Value,
    requires_replace: &[Path],
) -> Result<Vec<Path>, Path> {
    let mut kept: Vec<Path> = Vec::new();
    if prior.is_null() {
        return Ok(kept);
    }
    for path in requires_replace {
        let (before, after) = match (follow(prior, path.steps()), follow(planned, path.steps())) {
            (None, None) => return Err(path.clone()),
            (before, after) => (before.unwrap_or(&ABSENT), after.unwrap_or(&ABSENT)),
        };
        let write_only = block.attribute_at(path).is_some_and(|attribute| attribute.write_only);
        if (write_only || before.known_equal(after) != Some(true)) && !kept.contains(path) {
            kept.push(path.clone());
        }
    }
    Ok(kept)
}

/// Any part of an unknown value may exist, and is unknown.
fn follow<'a>(value: &'a Value, steps: &[PathStep]) -> Option<&'a Value> {
    static UNKNOWN: Value = Value::DYNAMIC;
    steps.iter().try_fold(value, |value, step| if value.is_unknown() { Some(&UNKNOWN) } else { value.step(step) })
}
