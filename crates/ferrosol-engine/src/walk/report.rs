//! Collecting a walk's diagnostics.

use ferrosol_hcl::{Diagnostic, Diagnostics};

use super::{Walk, lock};
use crate::graph::NodeId;
use crate::schedule::{Failed, Outcome};

impl Walk {
    pub fn report(&self, diagnostics: impl Into<Diagnostics>) {
        let diagnostics = diagnostics.into();
        if is_past_limit(&diagnostics) {
            self.halt();
        }
        lock(&self.diagnostics).extend(diagnostics);
    }

    pub fn fail(&self, diagnostics: impl Into<Diagnostics>) -> Failed {
        self.report(diagnostics);
        Failed
    }

    /// Reports the diagnostics of a failure.
    pub fn ok<T>(&self, result: Result<T, impl Into<Diagnostics>>) -> Outcome<T> {
        result.map_err(|diagnostics| self.fail(diagnostics))
    }

    /// Like [`Walk::ok`], but if the node's failure is tolerated, `fallback` stands in.
    pub fn ok_or<T>(&self, node: NodeId, result: Result<T, Diagnostics>, fallback: impl FnOnce() -> T) -> Outcome<T> {
        match result {
            Err(errors) if self.tolerates(node) && !is_past_limit(&errors) => Ok(fallback()),
            result => self.ok(result),
        }
    }

    /// What has been reported, in an order that does not depend on timing, and with nothing twice.
    pub fn take_diagnostics(&self) -> Diagnostics {
        let mut diagnostics = std::mem::take(&mut *lock(&self.diagnostics));
        tidy(&mut diagnostics);
        diagnostics
    }
}

fn is_past_limit(diagnostics: &Diagnostics) -> bool {
    diagnostics.iter().any(|diagnostic| diagnostic.is_limit)
}

pub fn tidy(diagnostics: &mut Diagnostics) {
    let key = |it: &Diagnostic| {
        let place = it.span.as_ref().map(|span| (span.file().to_owned(), span.range().start));
        (it.is_error(), place, it.summary.clone(), it.detail.clone(), it.address.clone())
    };
    diagnostics.sort_by_cached_key(key);
    diagnostics.dedup_by(|one, other| key(one) == key(other));
}

/// Goes through all outcomes, so that each has reported its errors, and fails if any did.
pub fn all<T>(outcomes: impl IntoIterator<Item = Outcome<T>>) -> Outcome<Vec<T>> {
    let mut failed = false;
    let values = outcomes.into_iter().filter_map(|outcome| outcome.inspect_err(|_| failed = true).ok()).collect();
    if failed { Err(Failed) } else { Ok(values) }
}
