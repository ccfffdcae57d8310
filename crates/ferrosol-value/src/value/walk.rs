//! Visiting and rewriting the parts of a value.

use super::{Value, View};
use crate::{Error, Path, PathStep};

impl Value {
    /// The member that a step leads to. An attribute step also finds a map's element, and a key an attribute.
    pub fn step(&self, step: &PathStep) -> Option<&Value> {
        self.members().get(self.position(step)?)
    }

    /// The part at a path, with only its own marks.
    pub fn at(&self, path: &Path) -> Option<&Value> {
        path.steps().iter().try_fold(self, Value::step)
    }

    /// The value with the part at `path` replaced, or `None` if the path leads nowhere. An element of a collection
    /// must keep its type.
    pub fn replace_at(&self, path: &Path, replacement: Value) -> Option<Value> {
        self.replace_below(path.steps(), replacement)
    }

    fn replace_below(&self, steps: &[PathStep], replacement: Value) -> Option<Value> {
        let Some((step, rest)) = steps.split_first() else { return Some(replacement) };
        let position = self.position(step)?;
        let mut items = self.members().to_vec();
        items[position] = items[position].replace_below(rest, replacement)?;
        Some(self.with_members(items))
    }

    /// Each member with the step that leads to it.
    pub fn children(&self) -> impl Iterator<Item = (PathStep, &Value)> {
        self.members().iter().enumerate().map(|(position, member)| (self.step_to(position), member))
    }

    /// Visits the value and then its parts, going inside those for which `visit` returns true.
    pub fn walk(&self, visit: &mut impl FnMut(&Path, &Value) -> bool) {
        self.walk_from(&mut Path::root(), visit);
    }

    fn walk_from(&self, path: &mut Path, visit: &mut impl FnMut(&Path, &Value) -> bool) {
        if visit(path, self) {
            for (step, member) in self.children() {
                path.push(step);
                member.walk_from(path, visit);
                path.pop();
            }
        }
    }

    /// Rebuilds the value from the inside out, passing each part through `rewrite`. The elements of a collection
    /// must come out with one type.
    #[must_use]
    pub fn transform(&self, rewrite: &mut impl FnMut(&Path, Value) -> Value) -> Value {
        self.transform_from(&mut Path::root(), rewrite)
    }

    fn transform_from(&self, path: &mut Path, rewrite: &mut impl FnMut(&Path, Value) -> Value) -> Value {
        let mut items = Vec::with_capacity(self.members().len());
        for (step, member) in self.children() {
            path.push(step);
            items.push(member.transform_from(path, rewrite));
            path.pop();
        }
        rewrite(path, self.with_members(items))
    }

    /// The value with each unknown replaced by a null of its type and marks.
    #[must_use]
    pub fn unknown_as_null(&self) -> Value {
        if self.is_unknown() {
            Value::null(self.ty().clone()).with_marks(&self.marks)
        } else if self.has_unknown() {
            self.with_members(self.members().iter().map(Value::unknown_as_null).collect())
        } else {
            self.clone()
        }
    }

    /// An error of the member at `position`, as an error of this value. The keys of a secret are secret too.
    pub(crate) fn locate(&self, error: Error, position: usize) -> Error {
        if self.marks.is_secret() { error.without_path() } else { error.within(self.step_to(position)) }
    }

    /// The step that leads to one of [`Value::members`].
    fn step_to(&self, position: usize) -> PathStep {
        match self.view() {
            View::Object(entries) => PathStep::Attr(entries.keys[position].clone()),
            View::Map(entries) => PathStep::Key(entries.keys[position].clone()),
            View::Set(items) => PathStep::Element(items[position].clone()),
            _ => PathStep::Index(position),
        }
    }

    pub(super) fn position(&self, step: &PathStep) -> Option<usize> {
        match (self.view(), step) {
            (View::Map(entries) | View::Object(entries), _) => entries.keys.position(step.name()?),
            (View::List(items) | View::Tuple(items), PathStep::Index(index)) => {
                (*index < items.len()).then_some(*index)
            }
            (View::Set(_), PathStep::Element(element)) => self.position_of(element),
            _ => None,
        }
    }
}
