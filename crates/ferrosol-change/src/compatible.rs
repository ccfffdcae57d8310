//! Whether a later value keeps the promises of an earlier one.

use std::mem::discriminant;

use ferrosol_value::{PathStep, Type, Value};

use crate::BreachKind::{Changed, OutsideRefinements, UnmatchedElement, WrongType};
use crate::breach::Breaches;
use crate::matching::{Buckets, choose};
use crate::member::part;
use crate::{Block, Breach, Member, Nesting};

/// Every place where `later` is not something that `earlier` could have become.
///
/// This judges the final plan against the saved one, and the result against the final plan. What was
/// known must stay; what was unknown may become any value within its type and refinements. A set may
/// shrink as unknown elements turn out equal, but each element needs a counterpart on the other side.
pub fn check_compatible(block: &Block, earlier: &Value, later: &Value) -> Vec<Breach> {
    let mut breaches = Breaches::default();
    compare(&mut breaches, Shape::Block(block), earlier, later);
    breaches.found
}

/// What the schema says of a value.
#[derive(Clone, Copy)]
enum Shape<'a> {
    Block(&'a Block),
    Blocks(Nesting, &'a Block),
    /// An attribute, or a part of one.
    Plain,
}

impl Shape<'_> {
    fn holds_secret(self) -> bool {
        match self {
            Self::Block(block) | Self::Blocks(_, block) => block.holds_secret(),
            Self::Plain => false,
        }
    }

    fn of_element(self) -> Self {
        match self {
            Self::Blocks(_, block) => Self::Block(block),
            other => other,
        }
    }
}

fn compare(breaches: &mut Breaches, shape: Shape<'_>, earlier: &Value, later: &Value) {
    if earlier == later || earlier.is_null() && later.is_null() || is_exempt(shape, earlier, later) {
        return;
    }
    let mut report = |kind| breaches.add(kind, shape.holds_secret(), earlier, later);
    if let Some(refinements) = earlier.refinements() {
        if !later.ty().conforms_to(earlier.ty()) && !later.ty().is_dynamic() {
            report(WrongType);
        } else if refinements.excludes(later) {
            report(OutsideRefinements);
        }
    } else if earlier.is_null() || later.is_null() || later.is_unknown() {
        report(Changed);
    } else if discriminant(earlier.ty()) != discriminant(later.ty()) {
        report(WrongType);
    } else if let Type::Set(_) = earlier.ty() {
        if !sets_correspond(shape.of_element(), earlier.members(), later.members()) {
            report(UnmatchedElement);
        }
    } else if earlier.ty().is_primitive() || !same_keys(earlier, later) {
        report(Changed);
    } else if let Shape::Block(block) = shape {
        for (name, member, earlier) in block.zip(earlier) {
            let later = part(later, name);
            breaches.within(PathStep::Attr(name.clone()), |breaches| compare_member(breaches, member, earlier, later));
        }
    } else {
        for ((step, earlier), later) in earlier.children().zip(later.members()) {
            breaches.within(step, |breaches| compare(breaches, shape.of_element(), earlier, later));
        }
    }
}

fn compare_member(breaches: &mut Breaches, member: Member<'_>, earlier: &Value, later: &Value) {
    match member {
        Member::Block(nested) if nested.nesting.is_one() => {
            compare(breaches, Shape::Block(&nested.block), earlier, later)
        }
        Member::Block(nested) => compare(breaches, Shape::Blocks(nested.nesting, &nested.block), earlier, later),
        Member::Attribute(_) if member.holds_secret() => {
            breaches.opaque(|breaches| compare(breaches, Shape::Plain, earlier, later));
        }
        Member::Attribute(_) => compare(breaches, Shape::Plain, earlier, later),
    }
}

fn is_exempt(shape: Shape<'_>, earlier: &Value, later: &Value) -> bool {
    match shape {
        Shape::Blocks(nesting, _) => {
            earlier.is_null()
                || later.is_null()
                || earlier.is_unknown()
                || later.is_unknown() && nesting != Nesting::Map
        }
        Shape::Block(_) => earlier.is_unknown() && later.is_null(),
        Shape::Plain => earlier.ty().is_dynamic(),
    }
}

fn same_keys(a: &Value, b: &Value) -> bool {
    a.members().len() == b.members().len()
        && a.as_entries().map(|entries| entries.keys()) == b.as_entries().map(|entries| entries.keys())
}

fn sets_correspond(shape: Shape<'_>, earlier: &[Value], later: &[Value]) -> bool {
    let fits = |earlier: &Value, later: &Value| {
        let mut breaches = Breaches::default();
        compare(&mut breaches, shape, earlier, later);
        breaches.found.is_empty()
    };
    if later.len() > earlier.len() {
        return false;
    }
    let mut buckets = Buckets::new(later);
    let mut matched = vec![false; later.len()];
    for element in earlier {
        let likely = buckets.like(element, choose(element, |_, member| member.is_wholly_known()));
        // The buckets miss what only the exemptions allow, so a miss there is not yet a breach.
        let mut candidates = likely.iter().copied().chain(0..later.len());
        let Some(position) = candidates.find(|position| fits(element, &later[*position])) else { return false };
        matched[position] = true;
    }
    // Unknown elements come last in a set, and fit the most.
    later
        .iter()
        .zip(matched)
        .all(|(later, matched)| matched || earlier.iter().rev().any(|earlier| fits(earlier, later)))
}
