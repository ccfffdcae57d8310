//! The parts of a state that are typed values. Errors say where a value is wrong, never what it is.

use std::borrow::Cow;

use ferrosol_value::{Path, PathStep, Type, Value, json};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::json::Writer;
use crate::state::Attributes;

impl Attributes {
    /// The JSON that a state file holds: for a legacy flat map, an object of strings.
    pub fn to_json(&self) -> Result<Cow<'_, str>, String> {
        match self {
            Self::Json(text) => Ok(text.as_str().into()),
            Self::Flat(flat) => serde_json::to_string(flat).map(Cow::from).map_err(|error| error.to_string()),
            Self::Value { value, ty } => encode(value, ty).map(Cow::from),
        }
    }

    /// The unmarked value, given the type that the object's own schema version implies. Attributes that the type
    /// lacks are dropped.
    pub fn decode(&self, ty: &Type) -> Result<Value, String> {
        match self {
            Self::Json(text) => json::decode_lenient(text.as_str().as_bytes(), ty).map_err(|error| error.to_string()),
            Self::Flat(_) => Err("it is stored as a legacy flat map, which only its provider can upgrade".into()),
            Self::Value { value, .. } => Ok(value.clone()),
        }
    }

    /// The `id` attribute, if it is a string.
    pub fn id(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct WithId {
            id: String,
        }
        serde_json::from_str(&self.to_json().ok()?).ok().map(|WithId { id }| id)
    }
}

/// A state cannot hold an unknown, and a null is better than losing the object.
fn encode(value: &Value, ty: &Type) -> Result<String, String> {
    let known = if value.has_unknown() { &value.unknown_as_null() } else { value };
    json::encode(known, ty).map_err(|error| error.to_string())
}

pub(super) fn read_typed(value: &str, ty: &str) -> Result<Value, String> {
    let ty = Type::from_json(ty.as_bytes()).map_err(|error| format!("its type is not valid: {error}"))?;
    json::decode(value.as_bytes(), &ty).map_err(|_| format!("its value is not of its type, {}", ty.friendly_name()))
}

/// Writes the members `value` and `type`.
pub(super) fn write_typed(json: &mut Writer, value: &Value) -> Result<(), String> {
    json.key("value").json(&encode(value, value.ty())?);
    json.key("type").json(&value.ty().to_json());
    Ok(())
}

#[derive(Deserialize)]
struct Tagged<'a, T> {
    #[serde(rename = "type")]
    tag: T,
    #[serde(borrow)]
    value: &'a RawValue,
}

pub(super) fn read_paths(json: &str) -> Result<Vec<Path>, String> {
    let paths = serde_json::from_str::<Vec<Vec<Tagged<'_, String>>>>(json).ok();
    let paths = paths.and_then(|paths| paths.iter().map(|path| path.iter().map(read_step).collect()).collect());
    paths.ok_or_else(|| "\"sensitive_attributes\" is not a list of paths".into())
}

fn read_step(step: &Tagged<'_, String>) -> Option<PathStep> {
    match step.tag.as_str() {
        "get_attr" => serde_json::from_str::<String>(step.value.get()).ok().map(|name| PathStep::Attr(name.into())),
        "index" => {
            let typed: Tagged<'_, &RawValue> = serde_json::from_str(step.value.get()).ok()?;
            let key = read_typed(typed.value.get(), typed.tag.get()).ok()?;
            Some(match (key.as_shared_str(), key.as_number().and_then(|number| number.to_usize())) {
                (Some(key), _) => PathStep::Key(key.clone()),
                (_, Some(index)) => PathStep::Index(index),
                _ => PathStep::Element(key),
            })
        }
        _ => None,
    }
}

pub(super) fn write_paths(json: &mut Writer, paths: &[Path]) -> Result<(), String> {
    let mut paths: Vec<_> = paths.iter().collect();
    paths.sort_by_cached_key(|path| format!("{path:#}"));
    paths.dedup();
    json.open(b'[');
    for path in paths {
        json.item().open(b'[');
        path.steps().iter().try_for_each(|step| write_step(json.item(), step))?;
        json.close(b']');
    }
    json.close(b']');
    Ok(())
}

fn write_step(json: &mut Writer, step: &PathStep) -> Result<(), String> {
    json.open(b'{');
    let key = match step {
        PathStep::Attr(name) => {
            json.key("type").string("get_attr");
            json.key("value").string(name);
            None
        }
        PathStep::Index(index) => Some(Value::number(*index)),
        PathStep::Key(key) => Some(Value::string(key.clone())),
        PathStep::Element(element) => Some(element.clone()),
    };
    if let Some(key) = key {
        json.key("type").string("index");
        json.key("value").open(b'{');
        write_typed(json, &key)?;
        json.close(b'}');
    }
    json.close(b'}');
    Ok(())
}
