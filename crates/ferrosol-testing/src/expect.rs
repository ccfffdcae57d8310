//! `expect_failures`: failed conditions that a run asks for.

use ferrosol_hcl::{Diagnostic, Diagnostics, Severity};
use ferrosol_model::plan::Plan;
use ferrosol_model::state::{CheckKind, CheckStatus};

use crate::file::Run;

/// Sorts a run's diagnostics into the failures that it expects and the rest.
pub(crate) struct Expectations<'a> {
    run: &'a Run,
    met: Vec<bool>,
}

impl<'a> Expectations<'a> {
    pub fn new(run: &'a Run) -> Self {
        Self { run, met: vec![false; run.expect_failures.len()] }
    }

    /// Drops the expected failures. A failed `check` block, elsewhere a warning, becomes an error.
    pub fn sift(&mut self, diagnostics: Diagnostics) -> Diagnostics {
        let mut rest = Diagnostics::new();
        for mut diagnostic in diagnostics {
            if is_failed_condition(&diagnostic) {
                if self.expects(&diagnostic) {
                    continue;
                }
                diagnostic.severity = Severity::Error;
            }
            rest.push(diagnostic);
        }
        rest
    }

    /// Whether the failure is expected, which it then counts as.
    pub fn expects(&mut self, failure: &Diagnostic) -> bool {
        let Some(address) = failure.address.as_deref().filter(|_| is_failed_condition(failure)) else { return false };
        let mut is_expected = false;
        for (expected, met) in self.run.expect_failures.iter().zip(&mut self.met) {
            if address.strip_prefix(expected.as_str()).is_some_and(|key| key.is_empty() || key.starts_with('[')) {
                (*met, is_expected) = (true, true);
            }
        }
        is_expected
    }

    /// An error for each expected failure that did not happen.
    pub fn unmet(&self) -> Diagnostics {
        let unmet = self.run.expect_failures.iter().zip(&self.met).filter(|(_, met)| !**met);
        let error = |(expected, _): (&ferrosol_lang::Spanned<String>, _)| {
            let detail = format!("{} was expected to fail a condition, but did not.", expected.value);
            Diagnostic::error("Missing expected failure", detail).at(&expected.span)
        };
        unmet.map(error).collect()
    }
}

/// A plan run cannot vouch for a `check` block whose assertions only an apply can decide.
pub(crate) fn undecided_checks(plan: &Plan) -> impl Iterator<Item = Diagnostic> {
    let objects = plan.checks.iter().filter(|check| check.kind == CheckKind::Check).flat_map(|check| &check.objects);
    objects.filter(|object| object.status == CheckStatus::Unknown).map(|object| {
        let detail = format!("{} depends on a value that only an apply gives.", object.object_addr);
        Diagnostic::error("Check block assertion known after apply", detail)
            .with_address(&object.object_addr)
            .with_hint("Use command = apply, or mock the value with override_during = plan.")
    })
}

/// Whether a `check` block's assertion or data source failed, which a plan and its apply both warn of.
pub(crate) fn is_from_check(diagnostic: &Diagnostic) -> bool {
    let kind = diagnostic.address.as_deref().and_then(|address| address.rsplit('.').nth(1));
    diagnostic.summary.starts_with("Check block assertion") || kind == Some("check") && !diagnostic.is_error()
}

/// Only a condition can be expected to fail: a provider's error about the same object stays an error.
fn is_failed_condition(diagnostic: &Diagnostic) -> bool {
    let summary = &diagnostic.summary;
    is_from_check(diagnostic) || summary.ends_with("condition failed") || summary == "Invalid value for variable"
}
