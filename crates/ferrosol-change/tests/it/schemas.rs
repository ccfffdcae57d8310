use ferrosol_change::*;
use ferrosol_value::Type;

use crate::{everything, leaf};

fn provider() -> ProviderSchema {
    let mut schema = Schema::new(everything());
    schema.version = 3;
    schema.identity =
        Some(IdentitySchema::new(1, Block::new().with_attribute("id", Attribute::required(Type::String))));
    let mut provider = ProviderSchema::new().with(SchemaKind::Resource, "a", schema).with(
        SchemaKind::DataSource,
        "a",
        Schema::new(leaf()),
    );
    provider.functions.insert("f".into(), FunctionSchema::new(vec![Parameter::new("x", Type::Dynamic)], Type::Bool));
    provider
}

#[test]
fn schemas_survive_each_format() {
    let original = provider();
    let (schemas, identities) = original.to_protobuf();
    let json = serde_json::to_string(&original.to_json()).unwrap();
    for copy in [ProviderSchema::from_protobuf(Protocol::V6, schemas, identities), ProviderSchema::from_json(&json)] {
        let copy = copy.unwrap();
        for kind in [SchemaKind::Resource, SchemaKind::DataSource] {
            assert!(copy.all(kind).eq(original.all(kind)));
        }
        assert_eq!(copy.functions, original.functions);
    }
    let schema = original.get(SchemaKind::Resource, "a").unwrap();
    assert_eq!(serde_json::from_str::<Schema>(&serde_json::to_string(schema).unwrap()).unwrap(), **schema);
}

#[test]
fn the_protocol_versions_number_write_only_differently() {
    let expected = Block::new().with_attribute("a", Attribute::optional(Type::Bool).write_only());
    for (protocol, field) in [(Protocol::V5, 10), (Protocol::V6, 11)] {
        let message = [b"\x12\x11\x12\x0f\x0a\x01a\x12\x06\"bool\"\x28\x01", &[field << 3, 1][..]].concat();
        assert_eq!(Schema::from_protobuf(protocol, &message).unwrap().block, expected);
    }
}

#[test]
fn an_invalid_schema_is_named() {
    let json = r#"{"resource_schemas": {"r": {"block": {"block_types": {"b": {"nesting_mode": "list",
        "block": {"attributes": {"a": {"type": "string"}}}}}}}}}"#;
    let error = ProviderSchema::from_json(json).unwrap_err();
    assert_eq!(error.to_string(), "r.b.a: an attribute must be required, optional or computed");
}

#[test]
fn what_other_engines_tolerate_is_read() {
    let oddly_named = Block::new().with_attribute("Odd-Name", Attribute::optional(Type::String));
    let odd_block = Block::new().with_block("Odd-Name", NestedBlock::new(Nesting::List, leaf()));
    for (settings, resource, is_read) in [(&odd_block, &oddly_named, true), (&oddly_named, &odd_block, false)] {
        let mut provider = ProviderSchema::new().with(SchemaKind::Resource, "a", Schema::new(resource.clone()));
        provider.provider = Schema::new(settings.clone()).into();
        let (schemas, identities) = provider.to_protobuf();
        assert_eq!(ProviderSchema::from_protobuf(Protocol::V6, schemas, identities).is_ok(), is_read);
        assert_eq!(ProviderSchema::from_json(&serde_json::to_string(&provider.to_json()).unwrap()).is_ok(), is_read);
    }
}

#[test]
fn damaged_messages_never_panic() {
    let (schemas, identities) = provider().to_protobuf();
    let rejected = (0..schemas.len()).step_by(5).filter(|position| {
        let mut damaged = schemas.clone();
        damaged[*position] ^= 0x55;
        ProviderSchema::from_protobuf(Protocol::V6, damaged, identities.clone()).is_err()
    });
    assert!(rejected.count() > 100);
}

#[test]
fn blocks_that_hold_dynamic_are_dynamic() {
    let inner = Block::new().with_attribute("a", Attribute::optional(Type::Dynamic));
    let block = Block::new().with_block("b", NestedBlock::new(Nesting::List, inner));
    assert_eq!(*block.implied_type(), Type::object([("b", Type::Dynamic)]));
    assert_eq!(*block.empty_value().get("b").unwrap().ty(), Type::tuple([]));
}

#[test]
fn attributes_as_blocks_need_a_legacy_schema() {
    let object = || leaf().implied_type().clone();
    for (ty, allowed) in [
        (Type::set(object()), true),
        (Type::list(Type::list(Type::String)), true),
        (object(), false),
        (Type::map(object()), false),
        (Type::list(Type::list(object())), false),
    ] {
        assert_eq!(Block::new().with_attribute("a", Attribute::optional(ty)).allows_attributes_as_blocks(), allowed);
    }
}
