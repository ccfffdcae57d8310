//! Expressions in JSON: their constant values, and what they refer to.

use std::collections::BTreeMap;

use ferrosol_change::{Block, Nesting};
use ferrosol_eval::{Body, Expr, Reference, Subject, literal_result};
use ferrosol_hcl::Key;
use ferrosol_value::{Type, Value, json};
use serde::Serialize;
use serde_json::value::RawValue;

#[derive(Default, Serialize)]
pub(super) struct Expression {
    #[serde(skip_serializing_if = "Option::is_none")]
    constant_value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    references: Vec<String>,
}

/// The arguments and static blocks of a body.
#[derive(Default, Serialize)]
pub(super) struct Expressions(BTreeMap<String, Member>);

#[derive(Serialize)]
#[serde(untagged)]
enum Member {
    Argument(Expression),
    Block(Expressions),
    Blocks(Vec<Expressions>),
    Labelled(BTreeMap<String, Expressions>),
}

impl Expression {
    pub fn of(expr: &Expr) -> Self {
        Self {
            constant_value: literal_result(expr.syntax()).as_ref().and_then(constant),
            references: expr.references().iter().flat_map(spellings).collect(),
        }
    }

    /// An attribute that is written as blocks, as older providers allow.
    fn of_blocks(blocks: &[(Option<&str>, &Body)], ty: &Type) -> Self {
        Self {
            constant_value: blocks_value(blocks, ty).as_ref().and_then(constant),
            references: blocks.iter().flat_map(|(_, body)| body.references()).flat_map(spellings).collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.constant_value.is_none() && self.references.is_empty()
    }
}

impl Expressions {
    pub fn of_arguments<'a>(arguments: impl Iterator<Item = (&'a str, &'a Expr)>) -> Self {
        Self(arguments.map(|(name, expr)| (name.to_owned(), Member::Argument(Expression::of(expr)))).collect())
    }

    pub fn of_body(body: &Body, schema: &Block) -> Self {
        let mut members = BTreeMap::new();
        for name in body.syntax().items().iter().map(|item| item.name()) {
            if !members.contains_key(name) {
                members.extend(Member::of(body, schema, name).map(|member| (name.to_owned(), member)));
            }
        }
        Self(members)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Member {
    fn of(body: &Body, schema: &Block, name: &str) -> Option<Self> {
        if let Some(attribute) = schema.attributes().get(name) {
            return Some(Self::Argument(match body.argument(name) {
                Some(expr) => Expression::of(expr),
                None => Expression::of_blocks(&body.blocks(name, false), &attribute.implied_type()),
            }));
        }
        let nested = schema.blocks().get(name)?;
        let blocks = body.blocks(name, nested.nesting == Nesting::Map);
        let mut described = blocks.iter().map(|(label, body)| (label, Expressions::of_body(body, &nested.block)));
        match nested.nesting {
            _ if blocks.is_empty() => None,
            Nesting::Single | Nesting::Group => described.next_back().map(|(_, block)| Self::Block(block)),
            Nesting::Map => {
                Some(Self::Labelled(described.map(|(label, block)| (label.unwrap_or("").to_owned(), block)).collect()))
            }
            _ => Some(Self::Blocks(described.map(|(_, block)| block).collect())),
        }
    }
}

/// The value of blocks that stand for a collection of objects, if it is constant.
fn blocks_value(blocks: &[(Option<&str>, &Body)], ty: &Type) -> Option<Value> {
    let object = ty.element()?.as_object()?;
    let attribute = |body: &Body, name: &str, ty: &Type| match (body.argument(name), body.blocks(name, false)) {
        (Some(expr), _) => literal_result(expr.syntax())?.convert(ty).ok(),
        (None, nested) if nested.is_empty() => Some(Value::null(ty.clone())),
        (None, nested) => blocks_value(&nested, ty),
    };
    let element = |body: &Body| {
        let attributes = object.iter().map(|(name, ty)| Some((name.clone(), attribute(body, name, ty)?)));
        attributes.collect::<Option<Vec<_>>>().map(Value::object)
    };
    Value::tuple(blocks.iter().map(|(_, body)| element(body)).collect::<Option<Vec<_>>>()?).convert(ty).ok()
}

pub(super) fn constant(value: &Value) -> Option<Box<RawValue>> {
    RawValue::from_string(json::encode_plain(value).ok()?).ok()
}

/// A reference in full, and then with one step fewer each time.
pub(super) fn spellings(reference: &Reference) -> Vec<String> {
    let is_keyed = reference.steps.first().is_some_and(|step| !matches!(step.key, Key::Attribute(_)));
    let (mut text, lists_subject) = match &*reference.subject {
        Subject::ProviderFunction { .. } => return Vec::new(),
        // The output of one instance lists that instance, but not the whole call.
        Subject::ModuleOutput { call, .. } | Subject::ModuleCall(call) => {
            (format!("module.{call}"), !is_keyed || reference.steps.len() == 1)
        }
        subject => (subject.to_string(), true),
    };
    let mut all = Vec::from_iter(lists_subject.then(|| text.clone()));
    for step in reference.steps.iter() {
        text += &step.key.to_string();
        all.push(text.clone());
    }
    all.reverse();
    all
}
