//! What is known of an unknown value.

use unicode_segmentation::UnicodeSegmentation;

use crate::{Number, Type, Value, View, nfc};

/// One end of a range of numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Bound {
    /// The limit.
    pub value: Number,
    /// Whether the limit itself is in the range.
    pub inclusive: bool,
}

/// Limits on what an unknown value may turn out to be. All but `not_null` hold only if it is not null.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refinements {
    /// The value is certainly not null.
    pub not_null: bool,
    /// A string starts with this.
    pub prefix: String,
    /// The least that a number may be.
    pub lower: Option<Bound>,
    /// The most that a number may be.
    pub upper: Option<Bound>,
    /// The least length of a list, set or map.
    pub min_length: usize,
    /// The greatest length of a list, set or map.
    pub max_length: Option<usize>,
}

impl Refinements {
    /// Nothing is known.
    pub const NONE: Refinements = Refinements {
        not_null: false,
        prefix: String::new(),
        lower: None,
        upper: None,
        min_length: 0,
        max_length: None,
    };

    /// Only that the value is not null.
    pub fn not_null() -> Refinements {
        Refinements { not_null: true, ..Refinements::NONE }
    }

    /// Whether nothing is known.
    pub fn is_empty(&self) -> bool {
        *self == Refinements::NONE
    }

    /// Adds that a string is `text` followed by anything. What follows might combine with the last character, so
    /// that one is dropped unless it is a delimiter.
    #[must_use]
    pub fn with_prefix(self, text: &str) -> Refinements {
        const DELIMITERS: &str = "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'";
        let text = nfc(text);
        let last = text.graphemes(true).next_back().unwrap_or_default();
        let keep = last.len() == 1 && DELIMITERS.contains(last);
        self.with_exact_prefix(if keep { &text } else { &text[..text.len() - last.len()] })
    }

    /// Adds that a string starts with exactly `prefix`.
    #[must_use]
    pub fn with_exact_prefix(self, prefix: &str) -> Refinements {
        Refinements { prefix: nfc(prefix).into_owned(), ..self }
    }

    /// Adds the least that a number may be.
    #[must_use]
    pub fn with_lower(self, value: Number, inclusive: bool) -> Refinements {
        Refinements { lower: Some(Bound { value, inclusive }), ..self }
    }

    /// Adds the most that a number may be.
    #[must_use]
    pub fn with_upper(self, value: Number, inclusive: bool) -> Refinements {
        Refinements { upper: Some(Bound { value, inclusive }), ..self }
    }

    /// Adds the inclusive range of a collection's length.
    #[must_use]
    pub fn with_length(self, min_length: usize, max_length: Option<usize>) -> Refinements {
        Refinements { min_length, max_length, ..self }
    }

    /// Whether the refinements rule out that the unknown value turns out to be `value`.
    pub fn excludes(&self, value: &Value) -> bool {
        match value.view() {
            View::Null => self.not_null,
            View::String(text) => !text.starts_with(&self.prefix),
            View::Number(number) => {
                let beyond = |bound: &Option<Bound>, side| {
                    bound.as_ref().is_some_and(|bound| {
                        if *number == bound.value { !bound.inclusive } else { number.compare(&bound.value) == side }
                    })
                };
                beyond(&self.lower, std::cmp::Ordering::Less) || beyond(&self.upper, std::cmp::Ordering::Greater)
            }
            View::List(_) | View::Set(_) | View::Map(_) => {
                let (least, most) = value.length_range();
                most.is_some_and(|most| most < self.min_length) || self.max_length.is_some_and(|max| least > max)
            }
            _ => false,
        }
    }

    /// Only the refinements that mean something for the type.
    pub(crate) fn for_type(self, ty: &Type) -> Refinements {
        let base = Refinements { not_null: self.not_null, ..Refinements::NONE };
        let finite = |bound: Option<Bound>| bound.filter(|bound| !bound.value.is_infinite());
        match ty {
            Type::Dynamic => Refinements::NONE,
            Type::String => Refinements { prefix: self.prefix, ..base },
            Type::Number => Refinements { lower: finite(self.lower), upper: finite(self.upper), ..base },
            _ if ty.is_collection() => base.with_length(self.min_length, self.max_length),
            _ => base,
        }
    }

    /// The known value, if only one fits.
    pub(crate) fn only_value(&self, ty: &Type) -> Option<Value> {
        /// A length can come from a provider, so it must not decide how much memory is taken.
        const LONGEST_LIST: usize = 1 << 20;
        if !self.not_null {
            return None;
        }
        if let (Some(lower), Some(upper)) = (&self.lower, &self.upper) {
            return (lower.inclusive && lower == upper).then(|| Value::from(lower.value.clone()));
        }
        let length = self.max_length.filter(|max| *max == self.min_length)?;
        let unknowns = |element: &Type| vec![Value::unknown(element.clone()); length];
        match (ty, length) {
            (Type::Map(element), 0) => Some(Value::map((**element).clone(), Vec::<(&str, Value)>::new())),
            (Type::List(element), 0..=LONGEST_LIST) | (Type::Set(element), 0 | 1) => {
                Some(Value::collection(ty, None, unknowns(element)))
            }
            _ => None,
        }
    }
}
