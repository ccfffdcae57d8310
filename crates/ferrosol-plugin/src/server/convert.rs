//! The conversions that only the server needs.

use std::time::SystemTime;

use ferrosol_provider::{Deferred, Diagnostic, Diagnostics, RawState, Stored};
use ferrosol_value::{Path, PathStep};

use crate::wire;
use crate::wire::convert::{DEFERRAL_REASONS, SEVERITY_WARNING};

const SEVERITY_ERROR: i32 = 1;

pub fn diagnostics(diagnostics: Diagnostics) -> Vec<wire::Diagnostic> {
    let message = |diagnostic: Diagnostic| wire::Diagnostic {
        severity: if diagnostic.is_error() { SEVERITY_ERROR } else { SEVERITY_WARNING },
        path: diagnostic.path.as_ref().map(path),
        summary: diagnostic.summary,
        detail: diagnostic.detail,
    };
    diagnostics.into_iter().map(message).collect()
}

/// No step can address an element of a set, so the path stops there.
pub fn path(path: &Path) -> wire::Path {
    let step = |step: &PathStep| match step {
        PathStep::Attr(name) => Some(wire::Step { attribute: Some(name.to_string()), ..Default::default() }),
        PathStep::Key(key) => Some(wire::Step { key: Some(key.to_string()), ..Default::default() }),
        PathStep::Index(index) => Some(wire::Step { index: Some(i64::try_from(*index).ok()?), ..Default::default() }),
        PathStep::Element(_) => None,
    };
    wire::Path { steps: path.steps().iter().map_while(step).collect() }
}

pub fn stored(version: i64, raw: wire::RawState) -> Stored {
    let raw = if raw.json.is_empty() { RawState::Flat(raw.flat) } else { RawState::Json(raw.json) };
    Stored::new(u64::try_from(version).unwrap_or(0), raw)
}

pub fn deferred(deferred: Option<Deferred>) -> Option<wire::Deferred> {
    let deferred = deferred?;
    let number = (0..).zip(DEFERRAL_REASONS).find(|(_, reason)| *reason == deferred);
    Some(wire::Deferred { reason: number.map_or(0, |(number, _)| number) })
}

pub fn timestamp(time: Option<SystemTime>) -> Option<wire::Timestamp> {
    let since = time?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Some(wire::Timestamp {
        seconds: i64::try_from(since.as_secs()).ok()?,
        nanos: i32::try_from(since.subsec_nanos()).ok()?,
    })
}
