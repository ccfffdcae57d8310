//! `ignore_changes`: putting prior values into the configuration.

use ferrosol_value::{Path, PathStep, Type, Value};

use crate::Block;

/// The configuration with the prior value at each path. With a null prior it is unchanged.
///
/// A path that is missing from either value does nothing, nor does one that takes an attribute of a
/// map (`tags.a`). A last step that is a map key (`tags["a"]`) may add or remove that key; on an
/// object it reverts the whole object.
pub fn ignore_changes(prior: &Value, config: &Value, paths: &[Path]) -> Value {
    if prior.is_null() {
        return config.clone();
    }
    paths.iter().fold(config.clone(), |config, path| ignore(prior, &config, path).unwrap_or(config))
}

/// The configuration under `ignore_changes = all`: the prior object, less what cannot be configured.
pub fn ignore_all_changes(block: &Block, prior: &Value) -> Value {
    if !block.has_computed() {
        return prior.clone();
    }
    block.map_members(prior, |_, member, value| match member.attribute() {
        Some(attribute) if attribute.is_computed_only() => Value::null(attribute.implied_type()),
        _ => member.map_objects(value, ignore_all_changes),
    })
}

fn ignore(prior: &Value, config: &Value, path: &Path) -> Option<Value> {
    let (steps, key) = match path.steps() {
        [steps @ .., PathStep::Key(key)] => (steps, Some(key)),
        steps => (steps, None),
    };
    let (old, new) = (follow(prior, steps)?, follow(config, steps)?);
    let replacement = match (key, new.ty()) {
        (Some(key), Type::Map(element)) => {
            let kept = old.get(key);
            if new.is_unknown() || kept == new.get(key) {
                return None;
            }
            let others = new.as_entries().into_iter().flatten().filter(|(name, _)| *name != key);
            let entries = others.chain(kept.map(|kept| (key, kept))).map(|(name, value)| (name.clone(), value.clone()));
            Value::map((**element).clone(), entries).with_marks(new.marks())
        }
        _ => old.clone(),
    };
    config.replace_at(&steps.iter().cloned().collect(), replacement)
}

/// Like [`Value::at`], but each step must be of the kind that its container takes.
fn follow<'a>(value: &'a Value, steps: &[PathStep]) -> Option<&'a Value> {
    steps.iter().try_fold(value, |value, step| match (step, value.ty()) {
        (PathStep::Attr(_), Type::Object(_)) | (PathStep::Key(_), Type::Map(_)) | (PathStep::Index(_), _) => {
            value.step(step)
        }
        _ => None,
    })
}
