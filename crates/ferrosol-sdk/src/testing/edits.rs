//! Makes up configurations from a schema, edits them, and finds smaller ones.
//!
//! A configuration here has lists in place of sets, so that its elements keep their places. A part that is
//! unknown in the first plan holds its final value and a mark, which stays with it through further edits.

use std::collections::BTreeMap;

use ferrosol_change::{Block, Member, lists};
use ferrosol_value::{Path, PathStep, Type, Value};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// The configuration as the first plan sees it.
pub(super) fn with_unknowns(config: &Value) -> Value {
    config.transform(&mut |_, part| if part.is_sensitive() { Value::unknown(part.ty().clone()) } else { part })
}

/// An attribute or block type of one object in a configuration.
struct Site<'a> {
    path: Path,
    member: Member<'a>,
    value: Value,
}

impl Site<'_> {
    fn can_be_null(&self) -> bool {
        match self.member {
            Member::Attribute(attribute) => attribute.optional,
            Member::Block(nested) => nested.nesting == ferrosol_change::Nesting::Single && nested.min_items == 0,
        }
    }

    fn counts(&self) -> (usize, usize) {
        counts(self.member)
    }

    fn without(&self, index: usize) -> Value {
        let mut elements = self.value.members().to_vec();
        elements.remove(index);
        collection(
            self.value.ty(),
            keys(&self.value).enumerate().filter(|(at, _)| *at != index).map(|(_, key)| key),
            elements,
        )
    }
}

/// The fewest and most elements that the schema allows.
fn counts(member: Member<'_>) -> (usize, usize) {
    let count = |items| usize::try_from(items).unwrap_or(usize::MAX);
    match member {
        Member::Block(nested) if nested.max_items > 0 => (count(nested.min_items), count(nested.max_items)),
        Member::Block(nested) => (count(nested.min_items), usize::MAX),
        Member::Attribute(_) => (0, usize::MAX),
    }
}

fn keys(map: &Value) -> impl Iterator<Item = String> {
    map.as_entries().into_iter().flatten().map(|(key, _)| key.to_string())
}

fn collection(ty: &Type, keys: impl Iterator<Item = String>, elements: Vec<Value>) -> Value {
    let element = ty.element().cloned().unwrap_or(Type::Dynamic);
    if matches!(ty, Type::Map(_)) { Value::map(element, keys.zip(elements)) } else { Value::list(element, elements) }
}

fn sites<'a>(block: &'a Block, object: &Value, path: &Path, found: &mut Vec<Site<'a>>) {
    for (step, value) in object.children() {
        let member = step.name().and_then(|name| block.member(name));
        let Some(member) = member.filter(|member| member.attribute().is_none_or(|it| !it.is_computed_only())) else {
            continue;
        };
        let path = path.join(step);
        found.push(Site { path: path.clone(), member, value: value.clone() });
        match member.nested() {
            Some((nesting, block)) if nesting.is_one() => sites(block, value, &path, found),
            Some((_, block)) => {
                value.children().for_each(|(step, object)| sites(block, object, &path.join(step), found))
            }
            None => {}
        }
    }
}

fn all_sites<'a>(block: &'a Block, config: &Value) -> Vec<Site<'a>> {
    let mut found = Vec::new();
    sites(block, config, &Path::root(), &mut found);
    found
}

/// Each way to take one thing from a configuration, under a name that is the same for the same place in another.
pub(super) fn reductions(block: &Block, config: &Value) -> Vec<(String, Value)> {
    let mut found = Vec::new();
    for site in all_sites(block, config) {
        let mut add = |how: &str, value| {
            found.extend(config.replace_at(&site.path, value).map(|it| (format!("{} {how}", site.path), it)))
        };
        if site.can_be_null() && !site.value.is_null() {
            add("unset", Value::null(site.value.ty().clone()));
        }
        if site.value.is_sensitive() {
            add("known", site.value.clone().unmark().0);
        }
        if site.value.ty().is_collection() && site.value.members().len() > site.counts().0 {
            for (index, element) in site.value.members().iter().enumerate() {
                add(&format!("without {element:?}"), site.without(index).with_marks(site.value.marks()));
            }
        }
    }
    found
}

pub(super) struct Editor<'a> {
    random: Xoshiro256PlusPlus,
    /// Makes each string and number a new one.
    serial: u32,
    choices: &'a BTreeMap<String, Vec<Value>>,
}

impl<'a> Editor<'a> {
    pub fn new(seed: u64, choices: &'a BTreeMap<String, Vec<Value>>) -> Self {
        Self { random: Xoshiro256PlusPlus::seed_from_u64(seed), serial: 0, choices }
    }

    /// A configuration, and the same after a few edits.
    pub fn pair(&mut self, block: &Block) -> (Value, Value) {
        self.serial = 0;
        let first = self.object(block, &Path::root());
        let second = (0..=self.below(3)).fold(first.clone(), |config, _| self.edit(block, config));
        (first, second)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound.max(1))
    }

    /// Not every edit fits every place, so it tries a few.
    fn edit(&mut self, block: &Block, config: Value) -> Value {
        let sites = all_sites(block, &config);
        let mut attempt = |_| {
            let site = sites.get(self.below(sites.len()))?;
            config.replace_at(&site.path, self.edited(site)?)
        };
        (0..32).find_map(&mut attempt).unwrap_or(config)
    }

    fn edited(&mut self, site: &Site<'_>) -> Option<Value> {
        let (ty, count) = (site.value.ty(), site.value.members().len());
        let is_collection = ty.is_collection() && !site.value.is_null();
        let mut elements = site.value.members().to_vec();
        match self.below(10) {
            0 => Some(self.member(site.member, &site.path)),
            1 if site.can_be_null() => Some(Value::null(ty.clone())),
            2 if !matches!(site.member, Member::Block(nested) if nested.nesting.is_one()) => {
                Some(site.value.clone().sensitive())
            }
            3 | 4 if is_collection && count < site.counts().1 => {
                elements.insert(self.below(count + 1), self.element(site.member, ty.element()?, &site.path));
                Some(collection(ty, keys(&site.value).chain([self.text()]), elements))
            }
            5 | 6 if is_collection && count > site.counts().0 => Some(site.without(self.below(count))),
            7 | 8 if is_collection && count > 1 => {
                elements.rotate_left(1 + self.below(count - 1));
                Some(site.value.with_members(elements))
            }
            _ => None,
        }
    }

    fn object(&mut self, block: &Block, path: &Path) -> Value {
        let members = block.implied_type().as_object().into_iter().flat_map(|object| object.iter());
        let members = members.filter_map(|(name, ty)| {
            let site = Site {
                path: path.attr(name.clone()),
                member: block.member(name)?,
                value: Value::null(lists::list_type(ty)),
            };
            // Deeper objects set less, which keeps a large schema's configurations small.
            let is_unset = site.member.attribute().is_some_and(|attribute| attribute.is_computed_only())
                || site.can_be_null() && self.below(path.steps().len() + 4) > 2;
            Some((name.clone(), if is_unset { site.value } else { self.member(site.member, &site.path) }))
        });
        Value::object(members.collect::<Vec<_>>())
    }

    fn member(&mut self, member: Member<'_>, path: &Path) -> Value {
        let names: Vec<&str> =
            path.steps().iter().filter(|step| matches!(step, PathStep::Attr(_))).filter_map(PathStep::name).collect();
        let ty = lists::list_type(&match member {
            Member::Attribute(attribute) => attribute.implied_type(),
            Member::Block(nested) => nested.implied_type(),
        });
        if let Some(choices) = self.choices.get(&names.join("."))
            && let Some(choice) = choices.get(self.below(choices.len()))
        {
            return choice.convert(&ty).unwrap_or_else(|_| choice.clone());
        }
        match (member.nested(), ty.element()) {
            (Some((nesting, block)), _) if nesting.is_one() => self.object(block, path),
            (Some((_, block)), element) => {
                let (least, most) = counts(member);
                let count = self.below(if path.steps().len() < 4 { 4 } else { 2 }).max(least).min(most);
                let elements: Vec<_> = (0..count).map(|index| self.object(block, &path.index(index))).collect();
                let ty =
                    if element.is_some() { ty.clone() } else { Type::list(lists::list_type(block.implied_type())) };
                collection(&ty, std::iter::repeat_with(|| self.text()), elements)
            }
            (None, _) => {
                let is_zero = member.attribute().is_some_and(|attribute| attribute.optional) && self.below(6) == 0;
                self.plain(&ty, is_zero)
            }
        }
    }

    fn element(&mut self, member: Member<'_>, ty: &Type, path: &Path) -> Value {
        match member.nested() {
            Some((_, block)) => self.object(block, &path.index(0)),
            None => self.plain(ty, false),
        }
    }

    fn plain(&mut self, ty: &Type, is_zero: bool) -> Value {
        match ty {
            Type::Bool => Value::bool(self.below(2) == 0),
            Type::Number if is_zero => 0.into(),
            Type::Number => self.next().into(),
            Type::String | Type::Dynamic if is_zero => "".into(),
            Type::String | Type::Dynamic => self.text().into(),
            Type::Tuple(types) => Value::tuple(types.iter().map(|ty| self.plain(ty, false))),
            Type::Object(types) => Value::object(types.iter().map(|(name, ty)| (name.clone(), self.plain(ty, false)))),
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                let elements: Vec<_> = (0..self.below(3)).map(|_| self.plain(element, false)).collect();
                collection(ty, std::iter::repeat_with(|| self.text()), elements)
            }
        }
    }

    fn next(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn text(&mut self) -> String {
        format!("s{}", self.next())
    }
}
