//! Collecting a walk's diagnostics, and knowing when it has to stop.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use ferrosol_hcl::{Diagnostic, Diagnostics};
use tokio_util::sync::CancellationToken;

use crate::failure::{Fallible, WalkError};
use crate::sync::lock;

pub struct Reporter {
    diagnostics: Mutex<Diagnostics>,
    interrupt: CancellationToken,
    is_halted: AtomicBool,
}

impl Reporter {
    pub fn new(interrupt: &CancellationToken) -> Self {
        Self { diagnostics: Mutex::default(), interrupt: interrupt.clone(), is_halted: AtomicBool::new(false) }
    }

    pub fn report(&self, diagnostics: impl Into<Diagnostics>) {
        let diagnostics = diagnostics.into();
        if !diagnostics.is_empty() {
            lock(&self.diagnostics).extend(diagnostics);
        }
    }

    pub fn report_failure(&self, failure: WalkError) {
        self.halt_at_limit(&failure);
        self.report(failure.into_errors().unwrap_or_default());
    }

    /// Halts at once, as the failure may take a while to reach the scheduler.
    pub fn halt_at_limit(&self, failure: &WalkError) {
        if failure.is_limit() {
            self.halt();
        }
    }

    /// Lets nothing more start, because of an error that would only repeat.
    pub fn halt(&self) {
        self.is_halted.store(true, Ordering::Release);
    }

    pub fn is_halted(&self) -> bool {
        self.is_halted.load(Ordering::Acquire)
    }

    /// Fails once the run is halted.
    pub fn check_not_halted(&self) -> Fallible {
        if self.is_halted() { Err(WalkError::STOPPED) } else { Ok(()) }
    }

    /// Whether the run is interrupted or halted.
    pub fn is_stopped(&self) -> bool {
        self.interrupt.is_cancelled() || self.is_halted()
    }

    pub fn has_errors(&self) -> bool {
        lock(&self.diagnostics).has_errors()
    }

    /// What has been reported, tidied.
    pub fn take(&self) -> Diagnostics {
        let mut diagnostics = std::mem::take(&mut *lock(&self.diagnostics));
        tidy(&mut diagnostics);
        diagnostics
    }
}

/// Puts diagnostics in an order that does not depend on timing, with nothing twice.
pub fn tidy(diagnostics: &mut Diagnostics) {
    let key = |it: &Diagnostic| {
        let position = it.span.as_ref().map(|span| (span.file().to_owned(), span.range().start));
        (it.is_error(), position, it.summary.clone(), it.detail.clone(), it.address.clone())
    };
    diagnostics.sort_by_cached_key(key);
    diagnostics.dedup_by(|one, other| key(one) == key(other));
}
