//! Preparing stored JSON for a provider whose schema has lost attributes.

use std::borrow::Cow;
use std::collections::BTreeMap;

use ferrosol_value::Type;
use serde_json::value::{RawValue, to_raw_value};

/// The stored attributes without those, at any depth, that `ty` does not have.
///
/// Engines do this before an upgrade when the schema's version has not changed. Numbers and strings
/// keep their spelling. If nothing has to go, or the text is not JSON, it is returned as it is.
pub fn strip_removed_attributes<'a>(ty: &Type, json: &'a [u8]) -> Cow<'a, [u8]> {
    if ferrosol_value::json::fits(json, ty) {
        return Cow::Borrowed(json);
    }
    let stripped = serde_json::from_slice(json).ok().and_then(|raw| strip(ty, raw));
    stripped.map_or(Cow::Borrowed(json), |stripped| Cow::Owned(stripped.get().as_bytes().to_vec()))
}

/// `None` if the value does not have the shape of the type, which is for the provider to deal with.
fn strip(ty: &Type, raw: &RawValue) -> Option<Box<RawValue>> {
    let inner = |ty: &Type, raw: &RawValue| strip(ty, raw).unwrap_or_else(|| raw.to_owned());
    if ty.is_mapping() {
        let members: BTreeMap<String, &RawValue> = serde_json::from_str(raw.get()).ok()?;
        let kept = members.iter().filter_map(|(name, raw)| Some((name, inner(member_type(ty, name)?, raw))));
        to_raw_value(&kept.collect::<BTreeMap<_, _>>()).ok()
    } else {
        let element = ty.element()?;
        let elements: Vec<&RawValue> = serde_json::from_str(raw.get()).ok()?;
        to_raw_value(&elements.into_iter().map(|raw| inner(element, raw)).collect::<Vec<_>>()).ok()
    }
}

fn member_type<'a>(ty: &'a Type, name: &str) -> Option<&'a Type> {
    ty.element().or_else(|| ty.attr(name))
}
