//! Compares values, led by their type or, where that is dynamic, by their content.

use std::borrow::Cow;

use ferrosol_value::{Type, Value, View};

use super::align::{self, Link};
use super::guard::{Subject, guarded};
use super::pair::Side;
use super::{Diff, Edit, Member, Pair, Scalar, Shape, embedded};
use crate::json::plain_text;

#[derive(Clone, Copy)]
pub(crate) struct Differ {
    pub(super) compact: bool,
}

/// What a value is, as far as JSON could tell.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Null,
    Bool,
    Number,
    String,
    Sequence,
    Mapping,
}

impl Kind {
    fn of(side: Side<'_>) -> Self {
        match side.value.map(Value::view) {
            None | Some(View::Null | View::Unknown) => Self::Null,
            Some(View::Bool(_)) => Self::Bool,
            Some(View::Number(_)) => Self::Number,
            Some(View::String(_)) if side.value.is_some_and(embedded::is_number) => Self::Number,
            Some(View::String(_)) => Self::String,
            Some(View::List(_) | View::Set(_) | View::Tuple(_)) => Self::Sequence,
            Some(View::Map(_) | View::Object(_)) => Self::Mapping,
        }
    }
}

impl Differ {
    pub fn new(compact: bool) -> Self {
        Self { compact }
    }

    pub fn typed<'a>(self, pair: Pair<'a>, ty: &Type) -> Diff<'a> {
        guarded(pair, Subject::Typed, |pair| match ty {
            Type::Dynamic => self.untyped(pair.without_forcing()),
            Type::Bool | Type::Number | Type::String => scalar(pair),
            Type::Object(attributes) => {
                let members = pair.keys().into_iter().filter_map(|name| {
                    let member = pair.member(name).implicit();
                    let diff = self.typed(member, attributes.get(name)?);
                    (diff.edit != Edit::Keep || !member.is_void()).then_some((name, diff))
                });
                object(pair, members.collect(), false)
            }
            Type::Map(element) => map(pair, false, |member| self.typed(member, element)),
            Type::List(element) => {
                let is_object = element.as_object().is_some();
                let links = self.list_links(pair, |_, _| is_object);
                list(pair.all_relevant(), links, false, |each| self.typed(each, element))
            }
            Type::Set(element) => self.set(pair, false, |each| self.typed(each, element)),
            Type::Tuple(types) => {
                let elements =
                    types.iter().enumerate().map(|(at, ty)| self.typed(pair.element((Some(at), Some(at))), ty));
                sequence(pair, elements.collect(), |elements| Shape::List { elements, nested: false })
            }
        })
    }

    /// A root output, whose type is not considered.
    pub fn output(self, pair: Pair<'_>) -> Diff<'_> {
        self.typed(pair.with_exact_blanks(true), &Type::Dynamic)
    }

    pub(super) fn untyped<'a>(self, pair: Pair<'a>) -> Diff<'a> {
        guarded(pair, Subject::Untyped, |pair| {
            let (before, after) = (Kind::of(pair.before), Kind::of(pair.after));
            if before == after || after == Kind::Null && !pair.after.present {
                return self.of_kind(pair, before);
            }
            if before == Kind::Null && !pair.before.present {
                return self.of_kind(pair, after);
            }
            let sides = [self.of_kind(pair.removal(), before), self.of_kind(pair.addition(), after)];
            pair.without_forcing().diff(Edit::Change, Shape::Retyped(Box::new(sides)))
        })
    }

    fn of_kind<'a>(self, pair: Pair<'a>, kind: Kind) -> Diff<'a> {
        match kind {
            Kind::Sequence => {
                let (before, after) = (pair.before.elements(), pair.after.elements());
                let links = self.list_links(pair, |b, a| before[b].as_entries().and(after[a].as_entries()).is_some());
                list(pair.all_relevant(), links, false, |each| self.untyped(each))
            }
            Kind::Mapping => {
                let members = pair.keys().into_iter().map(|name| (name, self.untyped(pair.member(name))));
                object(pair, members.collect(), false)
            }
            _ => scalar(pair),
        }
    }

    pub(super) fn set<'a>(self, pair: Pair<'a>, nested: bool, each: impl Fn(Pair<'a>) -> Diff<'a>) -> Diff<'a> {
        let elements = self.set_links(pair).into_iter().map(|link| each(pair.all_relevant().element(link)));
        sequence(pair, elements.collect(), |elements| Shape::Set { elements, nested })
    }

    fn list_links(self, pair: Pair<'_>, joinable: impl Fn(usize, usize) -> bool) -> Vec<Link> {
        match self.compact {
            true => self.positional_links(pair),
            false => links(pair, |before, after| align::as_list(before, after, joinable)),
        }
    }

    /// For a list that Terraform compares position by position.
    pub(super) fn positional_links(self, pair: Pair<'_>) -> Vec<Link> {
        let (before, after) = (pair.before.elements().len(), pair.after.elements().len());
        if !self.compact || (before, after) == (1, 1) {
            return align::by_position(before, after);
        }
        links(pair, |before, after| {
            align::join_alike(&align::around_common(before, after, |_, _| false), true, &features(pair))
        })
    }

    pub(super) fn set_links(self, pair: Pair<'_>) -> Vec<Link> {
        links(pair, |before, after| {
            // An element that holds an unknown equals no other.
            let distinct = pair.after.elements().iter().zip(after);
            let after: Vec<_> =
                distinct.map(|(value, &class)| if value.has_unknown() { usize::MAX } else { class }).collect();
            let exact = align::as_set(before, &after);
            if self.compact { align::join_alike(&exact, false, &features(pair)) } else { exact }
        })
    }
}

/// Links the elements of a pair; `decide` gets their classes, unless the answer is plain.
fn links(pair: Pair<'_>, decide: impl FnOnce(&[usize], &[usize]) -> Vec<Link>) -> Vec<Link> {
    let (before, after) = (pair.before.elements(), pair.after.elements());
    if before.is_empty() || after.is_empty() || before == after {
        return align::by_position(before.len(), after.len());
    }
    let [before, after] = align::classes([before, after].map(|side| side.iter().map(plain_text)));
    decide(&before, &after)
}

/// For each element, the classes of its members that say something: known, and not null or empty.
fn features(pair: Pair<'_>) -> [Vec<Vec<usize>>; 2] {
    let of = |element: &Value| -> Vec<(String, String)> {
        let members = element.as_entries().into_iter().flatten().filter(|(_, value)| value.is_wholly_known());
        let texts = members.map(|(name, value)| (name.to_string(), plain_text(value)));
        texts.filter(|(_, text)| !matches!(text.as_str(), "null" | "[]" | "{}" | "\"\"")).collect()
    };
    let sides = [pair.before, pair.after].map(|side| side.elements().iter().map(of).collect::<Vec<_>>());
    let numbers = align::classes([sides[0].iter().flatten(), sides[1].iter().flatten()]);
    [0, 1].map(|side| {
        let mut numbers = numbers[side].iter().copied();
        sides[side].iter().map(|element| numbers.by_ref().take(element.len()).collect()).collect()
    })
}

fn scalar(pair: Pair<'_>) -> Diff<'_> {
    let [before, after] = [pair.before, pair.after].map(|side| match side.value.map(Value::view) {
        Some(View::String(text)) if side.value.is_some_and(embedded::is_number) => Scalar::Literal(Cow::Borrowed(text)),
        Some(View::String(text)) => Scalar::Text(text),
        Some(View::Number(number)) => Scalar::Literal(Cow::Owned(number.to_string())),
        Some(View::Bool(flag)) => Scalar::Literal(Cow::Borrowed(if flag { "true" } else { "false" })),
        _ => Scalar::Null,
    });
    let edit = match (pair.before.exists(), pair.after.exists()) {
        (false, true) => Edit::Add,
        (true, false) => Edit::Remove,
        _ if before == after => Edit::Keep,
        _ => Edit::Change,
    };
    pair.diff(edit, Shape::Scalar(before, after))
}

pub(super) fn object<'a>(pair: Pair<'a>, members: Vec<Member<'a>>, nested: bool) -> Diff<'a> {
    pair.diff(pair.edit_with(members.iter().map(|(_, diff)| diff.edit)), Shape::Object { members, nested })
}

pub(super) fn map<'a>(pair: Pair<'a>, nested: bool, each: impl Fn(Pair<'a>) -> Diff<'a>) -> Diff<'a> {
    let members: Vec<_> = pair.keys().into_iter().map(|key| (key, each(pair.member(key)))).collect();
    pair.diff(pair.edit_with(members.iter().map(|(_, diff)| diff.edit)), Shape::Map { members, nested })
}

pub(super) fn list<'a>(
    pair: Pair<'a>,
    links: Vec<Link>,
    nested: bool,
    each: impl Fn(Pair<'a>) -> Diff<'a>,
) -> Diff<'a> {
    let elements = links.into_iter().map(|link| each(pair.element(link)));
    sequence(pair, elements.collect(), |elements| Shape::List { elements, nested })
}

fn sequence<'a>(pair: Pair<'a>, elements: Vec<Diff<'a>>, shape: impl FnOnce(Vec<Diff<'a>>) -> Shape<'a>) -> Diff<'a> {
    pair.diff(pair.edit_with(elements.iter().map(|diff| diff.edit)), shape(elements))
}
