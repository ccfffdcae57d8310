//! Splits an argument into the parts that have changed, each as the marks that say what it read.

use ferrosol_change::identical;
use ferrosol_value::{Marks, Value};

use super::origins::paired;

/// For each part in which `proposed` differs from `prior`, the marks that `traced` has on it and around it.
pub fn differing(prior: &Value, proposed: &Value, traced: &Value) -> Vec<Marks> {
    let mut parts = Vec::new();
    add_differing(prior, proposed, traced, &Marks::none(), &mut parts);
    parts
}

/// For each unknown part, the marks on it and around it.
pub fn unknown(traced: &Value) -> Vec<Marks> {
    let mut parts = Vec::new();
    add_unknown(traced, &Marks::none(), &mut parts);
    parts
}

fn add_differing(prior: &Value, proposed: &Value, traced: &Value, around: &Marks, parts: &mut Vec<Marks>) {
    if identical(prior, proposed) {
        return;
    }
    let around = around.union(traced.marks());
    if let Some(pairs) = paired(prior, proposed).filter(|_| paired(proposed, traced).is_some()) {
        for ((prior, proposed), traced) in pairs.zip(traced.members()) {
            add_differing(prior, proposed, traced, &around, parts);
        }
    } else if let (Some(before), Some(now)) = (prior.as_entries(), proposed.as_entries()) {
        for (key, proposed) in now {
            let traced = traced.get(key).unwrap_or(proposed);
            add_differing(before.get(key).unwrap_or(&Value::NULL), proposed, traced, &around, parts);
        }
        parts.extend(before.keys().iter().any(|key| now.get(key).is_none()).then_some(around));
    } else {
        parts.push(around.union(&traced.deep_marks()));
    }
}

fn add_unknown(traced: &Value, around: &Marks, parts: &mut Vec<Marks>) {
    let around = around.union(traced.marks());
    if traced.is_unknown() {
        return parts.push(around);
    }
    for member in traced.members().iter().filter(|member| member.has_unknown()) {
        add_unknown(member, &around, parts);
    }
}
