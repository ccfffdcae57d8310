//! Allowances for providers built on the older Go SDK.

use ferrosol_value::{Type, Value};

use crate::{AttributeKind, Block, Member, NestedBlock, Nesting};

/// The value with its nested blocks in the form that a configuration would give them.
///
/// Null lists and sets of blocks become empty, a null group becomes the object with nothing set, and
/// unknown blocks become one placeholder whose attributes are unknown. Attributes stay as they are, and
/// so do maps of blocks and blocks that hold `dynamic`. Engines do this to every object that they read.
pub fn normalize_legacy(block: &Block, value: &Value) -> Value {
    if block.blocks().is_empty() {
        return value.clone();
    }
    block.map_members(value, |_, member, value| match member {
        Member::Block(nested) if nested.nesting == Nesting::Map || nested.block.has_dynamic() => value.clone(),
        Member::Block(nested) if value.is_null() => nested.empty_value(),
        Member::Block(nested) if value.is_unknown() => placeholder(nested),
        Member::Block(_) => member.map_objects(value, normalize_legacy),
        Member::Attribute(_) => value.clone(),
    })
}

fn placeholder(nested: &NestedBlock) -> Value {
    let block = &nested.block;
    let attributes = block.attributes().iter().map(|(name, a)| (name.as_str(), Value::unknown(a.implied_type())));
    let blocks = block.blocks().iter().map(|(name, inner)| (name.as_str(), placeholder(inner)));
    let object = Value::object(attributes.chain(blocks));
    match nested.nesting {
        Nesting::Single | Nesting::Group => object,
        Nesting::List => Value::list(object.ty().clone(), [object]),
        Nesting::Set => Value::set(object.ty().clone(), [object]),
        Nesting::Map => nested.empty_value(),
    }
}

impl Block {
    /// Whether attributes that are lists or sets of objects may be written as repeated blocks. That holds
    /// if the older Go SDK could have declared the whole block.
    #[doc(hidden)]
    pub fn allows_attributes_as_blocks(&self) -> bool {
        let is_legacy = |kind: &AttributeKind| matches!(kind, AttributeKind::Plain(ty) if is_legacy_type(ty));
        self.attributes().values().all(|attribute| is_legacy(&attribute.kind))
            && self.blocks().values().all(|nested| nested.block.allows_attributes_as_blocks())
    }
}

fn is_legacy_type(ty: &Type) -> bool {
    match (ty, ty.element()) {
        (Type::Object(_) | Type::Tuple(_), _) | (Type::Map(_), Some(Type::Object(_))) => false,
        (_, Some(element)) => element.element().is_none_or(Type::is_primitive),
        (_, None) => true,
    }
}
