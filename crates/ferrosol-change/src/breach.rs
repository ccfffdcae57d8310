//! A broken rule, as data.

use std::fmt;

use ferrosol_value::{Path, PathStep, Value};

/// Which rule was broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BreachKind {
    /// The value does not have the type that the schema, or the earlier value, gives it.
    WrongType,
    /// A plan has a value where the configuration has none and the provider may not supply one.
    NotConfigured,
    /// A plan does not have what was configured.
    NotAsConfigured,
    /// A plan has other elements, keys or blocks than the configuration.
    OtherElements,
    /// A value that was known became another.
    Changed,
    /// A value lies outside what was promised of it while it was unknown.
    OutsideRefinements,
    /// An element of a set has no counterpart in the other set, or the set grew.
    UnmatchedElement,
}

/// One place where a provider broke a rule. It displays as one line.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Breach {
    /// Where in the object. It never leads into a set or a sensitive attribute.
    pub path: Path,
    /// Which rule.
    pub kind: BreachKind,
    /// What was expected and what was found, unless the schema says that either may hold a secret.
    pub values: Option<(Value, Value)>,
}

impl Breach {
    /// The breach with no values and no map keys, for an object that is sensitive by its configuration.
    #[must_use]
    pub fn redacted(&self) -> Self {
        let path = self.path.steps().iter().take_while(|step| !matches!(step, PathStep::Key(_)));
        Self { path: path.cloned().collect(), kind: self.kind, values: None }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.is_root() { f.write_str("the object") } else { self.path.fmt(f) }?;
        f.write_str(match self.kind {
            BreachKind::WrongType => ": the value has the wrong type",
            BreachKind::NotConfigured => ": the plan has a value, but none is configured and it is not computed",
            BreachKind::NotAsConfigured => ": the plan differs from the configuration",
            BreachKind::OtherElements => ": the plan has other elements than the configuration",
            BreachKind::Changed => ": the value is not the one that was planned",
            BreachKind::OutsideRefinements => ": the value is outside the limits that were planned",
            BreachKind::UnmatchedElement => ": the set does not have the elements that were planned",
        })?;
        match &self.values {
            Some((expected, found)) if self.kind == BreachKind::WrongType => {
                write!(f, " (expected {}, got {})", short(expected.ty()), short(found.ty()))
            }
            Some((expected, found)) => write!(f, " (expected {}, got {})", short(expected), short(found)),
            None => f.write_str(" (the values are sensitive)"),
        }
    }
}

fn short(value: &impl fmt::Debug) -> String {
    const LONGEST: usize = 300;
    let text = format!("{value:?}");
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// Collects breaches during a walk.
#[derive(Default)]
pub(crate) struct Breaches {
    pub found: Vec<Breach>,
    path: Path,
}

impl Breaches {
    pub fn add(&mut self, kind: BreachKind, secret: bool, expected: &Value, found: &Value) {
        let values = (!secret).then(|| (expected.clone(), found.clone()));
        self.found.push(Breach { path: self.path.clone(), kind, values });
    }

    pub fn within(&mut self, step: PathStep, walk: impl FnOnce(&mut Self)) {
        self.path.push(step);
        walk(self);
        self.path.pop();
    }

    /// Walks a value that is secret as a whole, reporting no more than that something in it is wrong.
    pub fn opaque(&mut self, walk: impl FnOnce(&mut Self)) {
        let mut inner = Self::default();
        walk(&mut inner);
        if let Some(first) = inner.found.first() {
            self.found.push(Breach { path: self.path.clone(), kind: first.kind, values: None });
        }
    }
}
