//! The one shape in which a step of the engine fails.
//!
//! A failure carries its errors up to the scheduler, which reports them. Only warnings are reported where they arise.

use ferrosol_hcl::{Diagnostic, Diagnostics};

pub type Fallible<T = ()> = Result<T, WalkError>;

/// At least one error, or else the run has been stopped.
#[derive(Debug)]
pub struct WalkError(Option<Diagnostics>);

impl WalkError {
    /// The step gave up, as the run is interrupted, or halted by another step's error.
    pub const STOPPED: Self = Self(None);

    /// `None` if the step was only stopped.
    pub fn into_errors(self) -> Option<Diagnostics> {
        self.0
    }

    /// Whether a limit was passed. Such an error is never passed over, and would only repeat in other steps.
    pub fn is_limit(&self) -> bool {
        self.0.iter().flatten().any(|error| error.is_limit)
    }

    /// Whether nothing more should be tried.
    pub fn is_final(&self) -> bool {
        self.0.is_none() || self.is_limit()
    }

    fn merge(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Some(mut errors), Some(more)) => {
                errors.extend(more);
                Self(Some(errors))
            }
            (one, other) => Self(one.or(other)),
        }
    }
}

impl From<Diagnostics> for WalkError {
    fn from(mut errors: Diagnostics) -> Self {
        if !errors.has_errors() {
            errors.push(internal_error());
        }
        Self(Some(errors))
    }
}

impl From<Diagnostic> for WalkError {
    fn from(error: Diagnostic) -> Self {
        Diagnostics::from(error).into()
    }
}

impl From<WalkError> for Diagnostics {
    fn from(failure: WalkError) -> Self {
        failure.0.unwrap_or_else(|| interrupted().into())
    }
}

pub trait FailOr {
    /// Fails if there is an error among these, and otherwise gives the value.
    fn fail_or<T>(self, value: T) -> Fallible<T>;
}

impl FailOr for Diagnostics {
    fn fail_or<T>(self, value: T) -> Fallible<T> {
        if self.has_errors() { Err(WalkError(Some(self))) } else { Ok(value) }
    }
}

/// The diagnostics, unless there is an error among them.
pub fn only_warnings(diagnostics: Diagnostics) -> Fallible<Diagnostics> {
    if diagnostics.has_errors() { Err(diagnostics.into()) } else { Ok(diagnostics) }
}

/// All values, or the errors of all that failed.
pub fn all<T>(results: impl IntoIterator<Item = Fallible<T>>) -> Fallible<Vec<T>> {
    let (values, failure) = partition(results);
    failure.map(|()| values)
}

/// The values that there are, and the errors of the rest.
pub fn partition<T>(results: impl IntoIterator<Item = Fallible<T>>) -> (Vec<T>, Fallible) {
    let mut outcome = Ok(());
    let mut note = |failure| outcome = both(std::mem::replace(&mut outcome, Ok(())), Err(failure));
    // A vector of results becomes that of the values, so that a large one is not copied.
    let values = results.into_iter().filter_map(|result| result.map_err(&mut note).ok()).collect();
    (values, outcome)
}

/// The second value, or the errors of either.
pub fn both<T>(first: Fallible, second: Fallible<T>) -> Fallible<T> {
    match (first, second) {
        (Err(first), Err(second)) => Err(first.merge(second)),
        (first, second) => first.and(second),
    }
}

pub fn interrupted() -> Diagnostic {
    Diagnostic::error("Interrupted", "The run was stopped before it had finished.")
}

pub fn internal_error() -> Diagnostic {
    Diagnostic::error("Internal error", "A step ended without saying why. What had finished is kept.")
        .with_hint("This is a bug in Ferrosol.")
}
