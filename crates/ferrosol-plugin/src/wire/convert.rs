//! From the protocol's messages to the provider interface's types, and back.

use std::time::{Duration, SystemTime};

use ferrosol_provider::{Deferred, Diagnostic, Diagnostics, Object, RawState, Schema, Severity};
use ferrosol_value::{Error, Path, PathStep, Type, Value, json, msgpack};

use crate::wire;

pub const SEVERITY_WARNING: i32 = 2;
pub const DEFERRAL_REASONS: [Deferred; 4] = [
    Deferred::Unspecified,
    Deferred::ResourceConfigUnknown,
    Deferred::ProviderConfigUnknown,
    Deferred::AbsentPrerequisite,
];

pub fn encode(value: &Value, ty: &Type) -> Result<Option<wire::DynamicValue>, Error> {
    Ok(Some(wire::DynamicValue { msgpack: msgpack::encode(value, ty)?.into(), ..Default::default() }))
}

pub fn decode(value: Option<wire::DynamicValue>, ty: &Type) -> Result<Value, Error> {
    match value {
        Some(value) if !value.msgpack.is_empty() => msgpack::decode(&value.msgpack, ty),
        Some(value) if !value.json.is_empty() => json::decode(&value.json, ty),
        _ => Ok(Value::null(ty.clone())),
    }
}

pub fn encode_identity(identity: Option<&Value>, schema: &Schema) -> Result<Option<wire::Identity>, Error> {
    let (Some(identity), Some(schema)) = (identity, &schema.identity) else { return Ok(None) };
    Ok(Some(wire::Identity { data: encode(identity, schema.implied_type())? }))
}

pub fn decode_identity(identity: Option<wire::Identity>, schema: &Schema) -> Result<Option<Value>, Error> {
    let (Some(identity), Some(schema)) = (identity, &schema.identity) else { return Ok(None) };
    Ok(Some(decode(identity.data, schema.implied_type())?).filter(|identity| !identity.is_null()))
}

pub fn decode_object(
    state: Option<wire::DynamicValue>,
    private: Vec<u8>,
    identity: Option<wire::Identity>,
    schema: &Schema,
) -> Result<Object, Error> {
    Ok(Object::with(decode(state, schema.implied_type())?, private, decode_identity(identity, schema)?))
}

pub fn encode_raw(raw: RawState) -> Option<wire::RawState> {
    match raw {
        RawState::Json(json) => Some(wire::RawState { json, ..Default::default() }),
        RawState::Flat(flat) => Some(wire::RawState { flat, ..Default::default() }),
        _ => None,
    }
}

pub fn diagnostics(messages: Vec<wire::Diagnostic>) -> Diagnostics {
    let diagnostic = |message: wire::Diagnostic| {
        let mut diagnostic = Diagnostic::error(message.summary, message.detail);
        if message.severity == SEVERITY_WARNING {
            diagnostic.severity = Severity::Warning;
        }
        diagnostic.path = message.path.map(path).filter(|path| !path.is_root());
        diagnostic
    };
    messages.into_iter().map(diagnostic).collect()
}

pub fn path(path: wire::Path) -> Path {
    let step = |step: wire::Step| match step {
        wire::Step { attribute: Some(name), .. } => Some(PathStep::Attr(name.into())),
        wire::Step { key: Some(key), .. } => Some(PathStep::Key(key.into())),
        wire::Step { index, .. } => usize::try_from(index?).ok().map(PathStep::Index),
    };
    path.steps.into_iter().map_while(step).collect()
}

pub fn deferred(deferred: Option<wire::Deferred>) -> Option<Deferred> {
    let reason = usize::try_from(deferred?.reason).ok().and_then(|number| DEFERRAL_REASONS.get(number));
    Some(reason.copied().unwrap_or(Deferred::Unspecified))
}

pub fn time(timestamp: Option<wire::Timestamp>) -> Option<SystemTime> {
    let timestamp = timestamp?;
    // Go writes a time that is not set as one in the year 1.
    let seconds = Duration::from_secs(u64::try_from(timestamp.seconds).ok()?);
    SystemTime::UNIX_EPOCH.checked_add(seconds)?.checked_add(Duration::from_nanos(u64::try_from(timestamp.nanos).ok()?))
}

pub fn version(version: u64) -> i64 {
    i64::try_from(version).unwrap_or(i64::MAX)
}
