//! Places inside a value.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Str, Value};

/// One step from a value to a value that it holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PathStep {
    /// An attribute of an object.
    Attr(Str),
    /// An element of a list or tuple.
    Index(usize),
    /// An element of a map.
    Key(Str),
    /// An element of a set, which only its own value identifies.
    Element(Value),
}

impl PathStep {
    /// The attribute name or map key.
    pub fn name(&self) -> Option<&str> {
        match self {
            PathStep::Attr(name) | PathStep::Key(name) => Some(name),
            _ => None,
        }
    }

    /// Whether both lead to the same place, taking an attribute and a map key of one name as alike.
    pub fn matches(&self, other: &PathStep) -> bool {
        self.name().map_or_else(|| self == other, |name| other.name() == Some(name))
    }
}

/// A place inside a value. It displays as `tags["Name"]` or `rule[0].port`, and with `{:#}` with a leading dot.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Path(Vec<PathStep>);

impl Path {
    /// The value itself.
    pub const fn root() -> Path {
        Path(Vec::new())
    }

    /// The steps, outermost first.
    pub fn steps(&self) -> &[PathStep] {
        &self.0
    }

    /// Whether this is the value itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Appends a step.
    pub fn push(&mut self, step: PathStep) {
        self.0.push(step);
    }

    /// Removes the last step.
    pub fn pop(&mut self) -> Option<PathStep> {
        self.0.pop()
    }

    /// Inserts a step before all others.
    pub fn push_front(&mut self, step: PathStep) {
        self.0.insert(0, step);
    }

    /// This path and then `step`.
    #[must_use]
    pub fn join(&self, step: PathStep) -> Path {
        self.0.iter().cloned().chain([step]).collect()
    }

    /// This path and then an attribute.
    #[must_use]
    pub fn attr(&self, name: impl Into<Str>) -> Path {
        self.join(PathStep::Attr(name.into()))
    }

    /// This path and then an element of a list or tuple.
    #[must_use]
    pub fn index(&self, index: usize) -> Path {
        self.join(PathStep::Index(index))
    }

    /// This path and then an element of a map.
    #[must_use]
    pub fn key(&self, key: impl Into<Str>) -> Path {
        self.join(PathStep::Key(key.into()))
    }

    /// Whether this path is `prefix` or lies inside it, by [`PathStep::matches`].
    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.len() >= prefix.0.len() && self.0.iter().zip(&prefix.0).all(|(a, b)| a.matches(b))
    }
}

impl FromIterator<PathStep> for Path {
    fn from_iter<I: IntoIterator<Item = PathStep>>(steps: I) -> Path {
        Path(steps.into_iter().collect())
    }
}

impl From<Vec<PathStep>> for Path {
    fn from(steps: Vec<PathStep>) -> Path {
        Path(steps)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                PathStep::Attr(name) if position == 0 && !f.alternate() => f.write_str(name)?,
                PathStep::Attr(name) => write!(f, ".{name}")?,
                PathStep::Index(index) => write!(f, "[{index}]")?,
                PathStep::Key(key) => write!(f, "[{key:?}]")?,
                // The element may be a secret, and nothing here says so.
                PathStep::Element(_) => f.write_str("[...]")?,
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Path({self})")
    }
}
