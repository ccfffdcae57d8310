//! Matches a body's entries with a schema.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use ferrosol_change::{Attribute, AttributeKind, Block, NestedBlock, Nesting};
use ferrosol_hcl::{Diagnostic, Diagnostics, Item, Schema, Span};
use ferrosol_value::Type;

use super::{Body, Entry, Form};
use crate::Expr;

/// A body's entries that its schema allows.
#[derive(Default)]
pub(super) struct Matched<'a> {
    pub arguments: Vec<(&'a Entry, &'a Expr, &'a Attribute)>,
    pub blocks: BTreeMap<&'a str, (Cow<'a, NestedBlock>, Vec<&'a Entry>)>,
}

pub(super) struct Matcher<'a> {
    root: &'a Block,
    root_is_legacy: OnceCell<bool>,
}

impl<'r> Matcher<'r> {
    pub fn new(root: &'r Block) -> Self {
        Self { root, root_is_legacy: OnceCell::new() }
    }

    /// Matches one level, and reports all but the number of its blocks, which `dynamic` ones leave open.
    pub fn level<'a>(&self, body: &'a Body, schema: &'a Block, mistakes: &mut Diagnostics) -> Matched<'a> {
        let mut matched = Matched::default();
        for entry in &body.0.entries {
            let name = entry.name.as_str();
            if let Some((attribute, expr)) = schema.attributes().get(name).zip(entry.argument()) {
                match matched.arguments.iter().find(|(earlier, ..)| earlier.name == name) {
                    Some((earlier, ..)) => mistakes.push(set_twice(earlier, entry)),
                    None => matched.arguments.push((entry, expr, attribute)),
                }
                continue;
            }
            let known = matched.blocks.remove(name).or_else(|| Some((self.block_type(schema, entry)?, Vec::new())));
            let Some((nested, mut entries)) = known else {
                mistakes.push(unexpected(schema, entry));
                continue;
            };
            match entry.form {
                Form::Argument(_) => mistakes.push(unexpected(schema, entry)),
                _ => entries.extend(mistakes.ok(check_labels(entry, nested.nesting == Nesting::Map)).map(|()| entry)),
            }
            matched.blocks.insert(name, (nested, entries));
        }
        for (entry, ..) in &matched.arguments {
            let as_blocks = matched.blocks.get(entry.name.as_str()).and_then(|(_, entries)| entries.first());
            mistakes.extend(as_blocks.map(|block| set_twice(block, entry)));
        }
        let missing = || body.syntax().missing_item_span();
        for (name, _) in schema.attributes().iter().filter(|(_, attribute)| attribute.required) {
            if body.argument(name).is_none() && !matched.blocks.contains_key(name.as_str()) {
                let detail = format!("The argument {name:?} is required, but it is not set.");
                mistakes.push(Diagnostic::error("Missing required argument", detail).at(&missing()));
            }
        }
        for (name, nested) in schema.blocks().iter().filter(|(name, _)| !matched.blocks.contains_key(name.as_str())) {
            mistakes.extend(check_count(name, nested, &[], body).err());
        }
        matched
    }

    /// The schema of an entry's blocks, which older providers may declare as a list or set of objects.
    fn block_type<'a>(&self, schema: &'a Block, entry: &Entry) -> Option<Cow<'a, NestedBlock>> {
        if let Some(nested) = schema.blocks().get(&entry.name) {
            return Some(Cow::Borrowed(nested));
        }
        let (nesting, element) = match &schema.attributes().get(&entry.name)?.kind {
            AttributeKind::Plain(Type::List(element)) => (Nesting::List, element.as_object()?),
            AttributeKind::Plain(Type::Set(element)) => (Nesting::Set, element.as_object()?),
            _ => return None,
        };
        let root_is_legacy = *self.root_is_legacy.get_or_init(|| self.root.allows_attributes_as_blocks());
        (root_is_legacy && schema.allows_attributes_as_blocks()).then(|| {
            let add = |block: Block, (name, ty): (&_, &Type)| {
                block.with_attribute(format!("{name}"), Attribute::optional(ty.clone()))
            };
            Cow::Owned(NestedBlock::new(nesting, element.iter().fold(Block::new(), add)))
        })
    }

    fn check(&self, body: &Body, schema: &Block, mistakes: &mut Diagnostics) {
        for (name, (nested, entries)) in self.level(body, schema, mistakes).blocks {
            let written: Vec<_> =
                entries.iter().flat_map(|entry| entry.written(nested.nesting == Nesting::Map)).collect();
            written.iter().for_each(|block| self.check(block.body, &nested.block, mistakes));
            if !entries.iter().any(|entry| matches!(entry.form, Form::Dynamic(_))) {
                let headers: Vec<&Span> = written.iter().map(|block| block.header).collect();
                mistakes.extend(check_count(name, &nested, &headers, body).err());
            }
        }
    }
}

pub(super) fn deeply(body: &Body, schema: &Block) -> Diagnostics {
    let mut mistakes = Diagnostics::new();
    Matcher::new(schema).check(body, schema, &mut mistakes);
    mistakes
}

fn unexpected(schema: &Block, entry: &Entry) -> Diagnostic {
    let optional: Vec<&str> = schema.attributes().keys().map(String::as_str).collect();
    let blocks: Vec<(&str, &[&str])> = schema.blocks().keys().map(|kind| (kind.as_str(), [].as_slice())).collect();
    Schema { required: &[], optional: &optional, blocks: &blocks }.unexpected(&entry.syntax)
}

fn set_twice(first: &Entry, second: &Entry) -> Diagnostic {
    let detail = format!("{:?} is also set at {}.", first.name, first.syntax.name_span());
    Diagnostic::error("Duplicate argument", detail).at(second.syntax.name_span()).with_hint("Set it in one place only.")
}

fn check_labels(entry: &Entry, labelled: bool) -> Result<(), Diagnostics> {
    let names: &[&str] = if labelled { &["key"] } else { &[] };
    match (&entry.form, &entry.syntax) {
        (Form::Dynamic(dynamic), syntax) if dynamic.labels.len() != names.len() => {
            let wanted = if labelled { "one label, so `labels` must list one" } else { "no labels" };
            let detail = format!("A {} block has {wanted}.", entry.name);
            Err(Diagnostic::error("Wrong number of dynamic block labels", detail).at(syntax.name_span()).into())
        }
        (Form::Block(_), Item::Block(block)) => Ok(block.check_labels(names)?),
        (Form::Json { blocks: Err(mistakes), .. }, _) => Err(mistakes.clone()),
        (Form::Json { blocks: Ok(bodies), .. }, _) if labelled => {
            bodies.iter().flat_map(|body| &body.0.entries).try_for_each(|labelled| check_labels(labelled, false))
        }
        _ => Ok(()),
    }
}

/// Checks the number of one kind's blocks, given their headers and the body that holds them.
pub(super) fn check_count(
    kind: &str,
    nested: &NestedBlock,
    headers: &[&Span],
    parent: &Body,
) -> Result<(), Diagnostic> {
    let (least, most) = match nested.nesting {
        Nesting::Single => (nested.min_items.min(1), 1),
        Nesting::Group => (0, 1),
        Nesting::List | Nesting::Set => (nested.min_items, nested.max_items),
        Nesting::Map => (0, 0),
    };
    if (headers.len() as u64) < least {
        let detail = format!("At least {least} {kind:?} block{} required.", if least == 1 { " is" } else { "s are" });
        return Err(
            Diagnostic::error(format!("Insufficient {kind} blocks"), detail).at(&parent.syntax().missing_item_span())
        );
    }
    match headers.get(most as usize).filter(|_| most > 0) {
        Some(&extra) => {
            let detail = format!("At most {most} {kind:?} block{} allowed.", if most == 1 { " is" } else { "s are" });
            Err(Diagnostic::error(format!("Too many {kind} blocks"), detail).at(extra))
        }
        None => Ok(()),
    }
}
