//! The steps that follow a resource's name in a reference.

use ferrosol_eval::Reference;
use ferrosol_hcl::{Key, TraversalStep};
use ferrosol_model::addr::InstanceKey;

/// The instance that a reference to a resource names with a literal.
pub fn literal_key(reference: &Reference) -> Option<InstanceKey> {
    key_of(&reference.steps.first()?.key)
}

/// The steps of a reference to a resource that go inside an instance.
pub fn inner_steps(reference: &Reference) -> &[TraversalStep] {
    let has_index = reference.steps.first().is_some_and(|step| !matches!(step.key, Key::Attribute(_)));
    &reference.steps[usize::from(has_index)..]
}

pub fn key_of(step: &Key) -> Option<InstanceKey> {
    match step {
        Key::String(key) => Some(key.as_str().into()),
        Key::Number(digits) => digits.parse().ok().map(InstanceKey::Int),
        Key::Attribute(_) => None,
    }
}
