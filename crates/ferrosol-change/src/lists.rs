//! For hosts that have lists but no sets.
//!
//! The rules keep a set in one canonical order:
//!
//! | elements | order |
//! | --- | --- |
//! | strings | by UTF-8 bytes |
//! | numbers | by size |
//! | bools | false, true |
//! | others | by the bytes of [`Value::sort_key`], and as written where those are equal |
//!
//! Known elements come first, then unknown ones, then null. That order is part of this crate's contract,
//! but it is not the user's, and an element moves when its computed values become known. A host that
//! names things by position should keep the user's order instead: hand its values to the rules through
//! [`to_sets`], and take results back through [`arrange`].

use std::collections::{HashMap, VecDeque};

use ferrosol_value::{Error, Path, PathStep, Type, Value};

use crate::matching::{Buckets, choose};
use crate::member::{ABSENT, part};
use crate::proposed::pair_set;
use crate::{Block, Member, identical, proposed_new};

/// The type with a list in place of each set.
pub fn list_type(ty: &Type) -> Type {
    match ty {
        Type::Set(element) => Type::list(list_type(element)),
        Type::List(element) | Type::Map(element) => ty.with_element(list_type(element)),
        Type::Tuple(elements) => Type::tuple(elements.iter().map(list_type)),
        Type::Object(attributes) => Type::object(attributes.iter().map(|(name, ty)| (name.clone(), list_type(ty)))),
        _ => ty.clone(),
    }
}

/// A host's object as the rules need it: with sets where the schema has them, and absent blocks empty.
pub fn to_sets(block: &Block, object: &Value) -> Result<Value, Error> {
    Ok(with_empty_blocks(block, &object.convert(block.implied_type())?))
}

fn with_empty_blocks(block: &Block, object: &Value) -> Value {
    block.map_members(object, |_, member, value| match member {
        Member::Block(nested) if value.is_null() => nested.empty_value(),
        Member::Block(_) => member.map_objects(value, with_empty_blocks),
        Member::Attribute(_) => value.clone(),
    })
}

/// An object for a host that has only lists.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Arranged {
    /// The object, with each set as a list in the configuration's order.
    pub value: Value,
    /// One entry for each element of those lists, outermost first.
    pub origins: Vec<Origin>,
}

/// Where one element of a set came from. All paths are into the host's own values.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Origin {
    /// The element in the arranged object.
    pub path: Path,
    /// The configured element that it stands for; `None` if the provider added it.
    pub config: Option<Path>,
    /// The prior element that it continues; `None` if it is new.
    pub prior: Option<Path>,
}

/// Turns the sets of `result` (a proposed, planned or applied object) into lists in the order of `config`.
///
/// `prior` and `config` are the host's values, with lists. Elements that stand for no configured one
/// come last, in canonical order. Prior elements are paired exactly as [`proposed_new`] pairs them.
pub fn arrange(block: &Block, prior: &Value, config: &Value, result: &Value) -> Arranged {
    let mut origins = Vec::new();
    let place = |value| Place { value, path: Some(Path::root()) };
    let value = arranged(Level::Object(block), result, &Path::root(), &place(prior), &place(config), &mut origins);
    Arranged { value, origins }
}

/// What the schema says of a value.
#[derive(Clone, Copy)]
enum Level<'a> {
    Object(&'a Block),
    Objects(&'a Block),
    Plain,
}

impl Level<'_> {
    fn inside(self, step: &PathStep) -> Self {
        match self {
            Self::Objects(block) => Self::Object(block),
            Self::Object(block) => match step.name().and_then(|name| block.member(name)).and_then(Member::nested) {
                Some((nesting, block)) if nesting.is_one() => Self::Object(block),
                Some((_, block)) => Self::Objects(block),
                None => Self::Plain,
            },
            Self::Plain => Self::Plain,
        }
    }
}

/// A part of one of the host's values; it has no path if the value has no such part.
struct Place<'a> {
    value: &'a Value,
    path: Option<Path>,
}

impl Place<'_> {
    fn step(&self, step: Option<PathStep>) -> Self {
        let found = step.and_then(|step| Some((self.value.step(&step)?, self.path.as_ref()?.join(step))));
        found.map_or(Self { value: &ABSENT, path: None }, |(value, path)| Self { value, path: Some(path) })
    }
}

fn arranged(
    level: Level<'_>,
    result: &Value,
    path: &Path,
    prior: &Place<'_>,
    config: &Place<'_>,
    origins: &mut Vec<Origin>,
) -> Value {
    let ty = list_type(result.ty());
    match result.ty() {
        same if *same == ty => result.clone(),
        _ if result.is_null() => Value::null(ty),
        _ if result.is_unknown() => Value::unknown(ty),
        Type::Set(element) => {
            let order = order(level, element, result.members(), prior.value.members(), config.value.members());
            let elements = order.into_iter().enumerate().map(|(index, source)| {
                let (path, step) = (path.index(index), PathStep::Index);
                let (prior, config) = (prior.step(source.prior.map(step)), config.step(source.config.map(step)));
                origins.push(Origin { path: path.clone(), config: config.path.clone(), prior: prior.path.clone() });
                arranged(level.inside(&step(index)), &result.members()[source.result], &path, &prior, &config, origins)
            });
            Value::list(list_type(element), elements)
        }
        Type::List(element) if result.members().is_empty() => Value::list(list_type(element), []),
        Type::Map(element) if result.members().is_empty() => Value::map::<&str>(list_type(element), []),
        _ => {
            let members = result.children().map(|(step, member)| {
                let (prior, config) = (prior.step(Some(step.clone())), config.step(Some(step.clone())));
                arranged(level.inside(&step), member, &path.join(step), &prior, &config, origins)
            });
            result.with_members(members.collect())
        }
    }
}

/// The positions of one element in the result's set and in the host's two lists.
struct Source {
    result: usize,
    config: Option<usize>,
    prior: Option<usize>,
}

fn order(level: Level<'_>, element: &Type, result: &[Value], prior: &[Value], config: &[Value]) -> Vec<Source> {
    let (prior, config) = (HostSet::new(level, element, prior), HostSet::new(level, element, config));
    let prior_like = |element: &Value| prior.position_of.get(element).copied();
    let (partners, proposed): (Vec<_>, Vec<_>) = match level {
        Level::Objects(block) => pair_set(block, &prior.elements, &config.elements)
            .into_iter()
            .zip(&config.elements)
            .map(|(partner, config)| {
                (partner, proposed_new(block, partner.map_or(&ABSENT, |at| &prior.elements[at]), config))
            })
            .unzip(),
        _ => config.elements.iter().map(|config| (prior_like(config), config.clone())).unzip(),
    };

    let owners = match_elements(result, &config.elements, &proposed);
    let source = |(position, owner): (usize, Option<usize>)| Source {
        result: position,
        config: owner.map(|owner| config.written_at[owner]),
        prior: owner
            .map_or_else(|| prior_like(&result[position]), |owner| partners[owner])
            .map(|at| prior.written_at[at]),
    };
    let mut sources: Vec<Source> = owners.into_iter().enumerate().map(source).collect();
    sources.sort_by_key(|source| source.config.unwrap_or(usize::MAX));
    sources
}

/// A host's list as a set.
struct HostSet {
    /// In canonical order.
    elements: Vec<Value>,
    /// For each element, its index in the list.
    written_at: Vec<usize>,
    position_of: HashMap<Value, usize>,
}

impl HostSet {
    fn new(level: Level<'_>, element: &Type, list: &[Value]) -> Self {
        let convert = |value: &Value| match level {
            Level::Objects(block) => to_sets(block, value).ok(),
            _ => value.convert(element).ok(),
        };
        let converted: Vec<(usize, Value)> =
            list.iter().enumerate().filter_map(|(at, value)| Some((at, convert(value)?))).collect();
        let elements = Value::set(element.clone(), converted.iter().map(|(_, value)| value.clone())).members().to_vec();
        let mut indexes: HashMap<Value, VecDeque<usize>> = HashMap::new();
        for (index, value) in converted {
            indexes.entry(value).or_default().push_back(index);
        }
        let written_at = elements.iter().map(|value| indexes.get_mut(value).and_then(VecDeque::pop_front).unwrap_or(0));
        let position_of = elements.iter().cloned().zip(0..).collect();
        Self { written_at: written_at.collect(), position_of, elements }
    }
}

/// For each element of the result, the configured element that it stands for.
///
/// One that is just as proposed is settled first. For the rest a greedy choice would not do, as an
/// element that sets little fits several results, so an earlier choice gives way where it has another.
fn match_elements(result: &[Value], config: &[Value], proposed: &[Value]) -> Vec<Option<usize>> {
    let mut buckets = Buckets::new(result);
    let mut candidates: Vec<Vec<usize>> = Vec::new();
    for config in config {
        let likely = buckets
            .like(config, choose(config, |_, value| value.ty().is_primitive() && value.is_known() && !value.is_null()));
        let likely: Vec<usize> =
            if config.is_unknown() { (0..result.len()).collect() } else { likely.iter().copied().collect() };
        candidates.push(likely.into_iter().filter(|position| carries(&result[*position], config)).collect());
    }

    let mut owners = vec![None; result.len()];
    let mut open = Vec::new();
    for (owner, candidates) in candidates.iter().enumerate() {
        match candidates.iter().find(|at| owners[**at].is_none() && identical(&result[**at], &proposed[owner])) {
            Some(position) => owners[*position] = Some(owner),
            None => open.push(owner),
        }
    }
    for owner in open {
        claim(owner, &candidates, &mut owners);
    }
    owners
}

/// Finds the shortest chain of owners that can each move to another candidate, and moves them.
fn claim(claimant: usize, candidates: &[Vec<usize>], owners: &mut [Option<usize>]) {
    // For each position reached: who would take it, and the position that they would give up.
    let mut takers: HashMap<usize, (usize, Option<usize>)> = HashMap::new();
    let mut queue = VecDeque::from([(claimant, None)]);
    while let Some(taker) = queue.pop_front() {
        for &position in &candidates[taker.0] {
            if takers.contains_key(&position) {
                continue;
            }
            takers.insert(position, taker);
            if let Some(owner) = owners[position] {
                queue.push_back((owner, Some(position)));
                continue;
            }
            let mut free = Some(position);
            while let Some(position) = free {
                let (owner, given_up) = takers[&position];
                owners[position] = Some(owner);
                free = given_up;
            }
            return;
        }
    }
}

/// Whether `result` has everything that `config` sets.
fn carries(result: &Value, config: &Value) -> bool {
    match (config.ty(), config.as_entries()) {
        _ if config.is_null() || config.is_unknown() || identical(result, config) => true,
        (Type::Object(_), Some(attributes)) => {
            attributes.iter().all(|(name, config)| carries(part(result, name), config))
        }
        (Type::Set(_), _) if result.members().len() <= config.members().len() => {
            config.members().iter().all(|config| result.members().iter().any(|result| carries(result, config)))
        }
        (ty, _) if ty.is_primitive() || result.members().len() != config.members().len() => false,
        _ => config.children().all(|(step, config)| result.step(&step).is_some_and(|result| carries(result, config))),
    }
}
