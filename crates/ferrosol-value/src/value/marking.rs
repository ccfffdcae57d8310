//! Putting marks on values and taking them off. Everything here is constant time on an unmarked value.

use super::{UNKNOWN, Value};
use crate::{
    Marks, Path, PathStep, Type,
    marks::{CONCEALED, EPHEMERAL, SECRET, SENSITIVE, TRACED},
};

impl Value {
    /// The marks of the value as a whole.
    pub fn marks(&self) -> &Marks {
        &self.marks
    }

    /// Whether the value as a whole is sensitive.
    pub fn is_sensitive(&self) -> bool {
        self.marks.is_sensitive()
    }

    /// Whether the value as a whole is ephemeral.
    pub fn is_ephemeral(&self) -> bool {
        self.marks.is_ephemeral()
    }

    /// Whether any part carries any mark, be it only an origin.
    #[doc(hidden)]
    pub fn has_marks(&self) -> bool {
        self.flags() & !UNKNOWN != 0
    }

    /// Whether any part is sensitive.
    pub fn has_sensitive(&self) -> bool {
        self.flags() & SENSITIVE != 0
    }

    /// Whether any part is ephemeral.
    pub fn has_ephemeral(&self) -> bool {
        self.flags() & EPHEMERAL != 0
    }

    /// Whether any part is concealed.
    pub fn has_concealed(&self) -> bool {
        self.flags() & CONCEALED != 0
    }

    /// Whether a message must not quote some part: it is sensitive, ephemeral or concealed.
    pub fn has_secret(&self) -> bool {
        self.flags() & SECRET != 0
    }

    /// The value with these marks added.
    #[must_use]
    #[inline]
    pub fn with_marks(mut self, marks: &Marks) -> Value {
        self.marks.add(marks);
        self
    }

    /// The value, marked sensitive.
    #[must_use]
    pub fn sensitive(self) -> Value {
        self.with_marks(&Marks::sensitive())
    }

    /// The value, marked ephemeral.
    #[must_use]
    pub fn ephemeral(self) -> Value {
        self.with_marks(&Marks::ephemeral())
    }

    /// The value, marked concealed.
    #[must_use]
    pub fn concealed(self) -> Value {
        self.with_marks(&Marks::concealed())
    }

    /// Splits off the marks of the value as a whole. Its members keep theirs.
    pub fn unmark(mut self) -> (Value, Marks) {
        let marks = std::mem::take(&mut self.marks);
        (self, marks)
    }

    /// Splits off the marks of all parts.
    pub fn unmark_deep(&self) -> (Value, Marks) {
        (self.unmarked_deep(), self.deep_marks())
    }

    /// The value with no marks on any part.
    #[must_use]
    pub fn unmarked_deep(&self) -> Value {
        self.map_marks(&|_| Marks::none())
    }

    /// The union of the marks of all parts.
    pub fn deep_marks(&self) -> Marks {
        let inner = self.content_flags() & !UNKNOWN;
        if inner & TRACED == 0 {
            return self.marks.union(&Marks::from_flags(inner));
        }
        self.members().iter().fold(self.marks.clone(), |all, member| all.union(&member.deep_marks()))
    }

    /// The value with the marks of each marked part replaced.
    pub(crate) fn map_marks(&self, replace: &impl Fn(&Marks) -> Marks) -> Value {
        let repr = match self.container() {
            Some(container) if container.flags & !UNKNOWN != 0 => {
                let items = container.items.iter().map(|item| item.map_marks(replace)).collect();
                Value::assemble(container.ty.clone(), container.map_keys.clone(), items).repr
            }
            _ => self.repr.clone(),
        };
        Value { repr, marks: if self.marks.is_empty() { Marks::none() } else { replace(&self.marks) } }
    }

    /// The path of each part with this mark, outermost first.
    fn paths_with(&self, flag: u8) -> Vec<Path> {
        let mut found = Vec::new();
        self.walk(&mut |path, part| {
            if part.marks.flags() & flag != 0 {
                found.push(path.clone());
            }
            part.content_flags() & flag != 0
        });
        found
    }

    /// The path of each sensitive part, outermost first.
    pub fn sensitive_paths(&self) -> Vec<Path> {
        self.paths_with(SENSITIVE)
    }

    /// The path of each ephemeral part, outermost first.
    pub fn ephemeral_paths(&self) -> Vec<Path> {
        self.paths_with(EPHEMERAL)
    }

    /// The path of each concealed part, outermost first.
    pub fn concealed_paths(&self) -> Vec<Path> {
        self.paths_with(CONCEALED)
    }

    /// The value with the parts at these paths marked sensitive. A path that leads nowhere is skipped, and one that
    /// leads into a set marks the whole set.
    #[must_use]
    pub fn with_sensitive_paths(&self, paths: &[Path]) -> Value {
        self.marked_below(SENSITIVE, paths.iter().map(Path::steps))
    }

    /// As [`Value::with_sensitive_paths`], for the concealed mark.
    #[must_use]
    pub fn with_concealed_paths(&self, paths: &[Path]) -> Value {
        self.marked_below(CONCEALED, paths.iter().map(Path::steps))
    }

    fn marked_below<'a>(&self, flag: u8, paths: impl Iterator<Item = &'a [PathStep]>) -> Value {
        let (mut own, mut below) = (Marks::none(), Vec::new());
        for steps in paths {
            match steps.split_first() {
                Some((step, rest)) if !matches!(self.ty(), Type::Set(_)) => {
                    below.extend(self.position(step).map(|position| (position, rest)));
                }
                Some(_) if self.members().is_empty() => {}
                _ => own = Marks::from_flags(flag),
            }
        }
        if below.is_empty() {
            return self.clone().with_marks(&own);
        }
        below.sort_by_key(|(position, _)| *position);
        let mut items = self.members().to_vec();
        for group in below.chunk_by(|a, b| a.0 == b.0) {
            let rests: Vec<&[PathStep]> = group.iter().map(|(_, rest)| *rest).collect();
            let item = &mut items[group[0].0];
            *item = item.marked_below(flag, rests.into_iter());
        }
        self.with_members(items).with_marks(&own)
    }
}
