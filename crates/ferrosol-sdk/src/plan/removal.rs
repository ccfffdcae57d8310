//! Notices that the user removed an optional and computed attribute, which the state alone does not show.

use std::collections::BTreeMap;

use ferrosol_value::Value;

use crate::schema::{Shape, Spec, Unset};
use crate::{Private, Result};

/// The private key of how often the last apply saw each `reset_when_removed` attribute configured.
const CONFIGURED: &str = ".configured";
type Counts = BTreeMap<String, u64>;

pub(crate) fn remember_configured(shape: &Shape, config: &Value, private: &mut Private) -> Result {
    private.remove(CONFIGURED);
    let counts = counts(shape, config);
    if counts.is_empty() { Ok(()) } else { private.store(CONFIGURED, &counts) }
}

pub(super) fn any_removed(shape: &Shape, config: &Value, private: &Private) -> Result<bool> {
    let Some(before) = private.get::<Counts>(CONFIGURED)? else { return Ok(false) };
    let now = counts(shape, config);
    // A name that the schema has lost since must not cause an update.
    let is_watched = |name: &str| {
        let spec = name.split('.').try_fold((Some(shape), None), |(shape, _), name| {
            let spec = shape?.field(name)?;
            Some((spec.nested.as_ref().map(|nested| &nested.shape), Some(spec)))
        });
        spec.and_then(|(_, spec)| spec).is_some_and(|spec| matches!(spec.unset, Unset::Reset))
    };
    Ok(before.iter().any(|(name, before)| now.get(name).unwrap_or(&0) < before && is_watched(name)))
}

fn counts(shape: &Shape, config: &Value) -> Counts {
    fn add(shape: &Shape, config: &Value, prefix: &str, counts: &mut Counts) {
        for spec in &shape.fields {
            let value = spec.of(config);
            if matches!(spec.unset, Unset::Reset) && !value.is_null() {
                *counts.entry(format!("{prefix}{}", spec.name)).or_default() += 1;
            }
            if let Some(nested) = spec.nested.as_ref().filter(|_| !value.is_null()) {
                let prefix = format!("{prefix}{}.", spec.name);
                nested.objects(&value).iter().for_each(|object| add(&nested.shape, object, &prefix, counts));
            }
        }
    }
    let mut counts = Counts::new();
    add(shape, config, "", &mut counts);
    counts
}

/// Whether an optional nested attribute holds a value that can only have come from configuration.
pub(super) fn was_configured(spec: &Spec, state: &Value) -> bool {
    let Some(nested) = spec.nested.as_ref().filter(|_| spec.flags.optional) else { return false };
    let is_users = |object: &Value, spec: &Spec| {
        let value = spec.of(object);
        !value.is_null() && (!spec.flags.computed || was_configured(spec, &value))
    };
    nested.objects(state).iter().any(|object| nested.shape.fields.iter().any(|spec| is_users(object, spec)))
}
