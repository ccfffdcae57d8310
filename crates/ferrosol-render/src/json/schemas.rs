//! Provider schemas, as `providers schema -json` prints them.

use ferrosol_change::{
    Attribute, AttributeKind, Block, Docs, FunctionSchema, IdentitySchema, Nesting, Parameter, ProviderSchema, Schema,
    SchemaKind,
};
use ferrosol_model::addr::ProviderSource;
use serde_json::{Map, Value, json};

const KINDS: [(&str, SchemaKind); 5] = [
    ("resource_schemas", SchemaKind::Resource),
    ("data_source_schemas", SchemaKind::DataSource),
    ("ephemeral_resource_schemas", SchemaKind::Ephemeral),
    ("list_resource_schemas", SchemaKind::List),
    ("state_store_schemas", SchemaKind::StateStore),
];

/// One line of JSON that describes all that the providers declare.
pub fn provider_schemas<'a>(providers: impl IntoIterator<Item = (&'a ProviderSource, &'a ProviderSchema)>) -> String {
    let providers = by_name(providers, provider);
    object([("format_version", "1.0".into()), ("provider_schemas", providers)]).to_string()
}

fn provider(declared: &ProviderSchema) -> Value {
    let identities =
        declared.all(SchemaKind::Resource).filter_map(|(name, schema)| Some((name, schema.identity.as_ref()?)));
    let others = [
        ("provider", schema(&declared.provider)),
        ("functions", by_name(&declared.functions, function)),
        ("resource_identity_schemas", by_name(identities, identity)),
        ("action_schemas", by_name(declared.all(SchemaKind::Action), |action| json!({"block": block(&action.block)}))),
    ];
    object(KINDS.into_iter().map(|(key, kind)| (key, by_name(declared.all(kind), |each| schema(each)))).chain(others))
}

fn schema(schema: &Schema) -> Value {
    object([("version", schema.version.into()), ("block", block(&schema.block))])
}

fn block(block: &Block) -> Value {
    let blocks = by_name(block.blocks(), |nested| {
        let bounds = [("min_items", nested.min_items), ("max_items", nested.max_items)];
        let bounds = bounds.into_iter().filter(|(_, bound)| *bound > 0).map(|(key, bound)| (key, bound.into()));
        object(
            [("nesting_mode", nesting(nested.nesting)), ("block", self::block(&nested.block))]
                .into_iter()
                .chain(bounds),
        )
    });
    let members = [("attributes", by_name(block.attributes(), attribute)), ("block_types", blocks)];
    object(members.into_iter().chain(docs(&block.docs)))
}

fn attribute(attribute: &Attribute) -> Value {
    let shape = match &attribute.kind {
        AttributeKind::Nested(nested) => {
            let attributes = by_name(nested.block.attributes(), self::attribute);
            ("nested_type", object([("attributes", attributes), ("nesting_mode", nesting(nested.nesting))]))
        }
        _ => ("type", json!(attribute.implied_type())),
    };
    let members = [
        shape,
        ("required", attribute.required.into()),
        ("optional", attribute.optional.into()),
        ("computed", attribute.computed.into()),
        ("sensitive", attribute.sensitive.into()),
        ("write_only", attribute.write_only.into()),
    ];
    object(members.into_iter().chain(docs(&attribute.docs)))
}

fn identity(identity: &IdentitySchema) -> Value {
    let attributes = by_name(identity.block.attributes(), |attribute| {
        object([
            ("type", json!(attribute.implied_type())),
            ("description", json!(attribute.docs.description)),
            ("required_for_import", attribute.required.into()),
            ("optional_for_import", attribute.optional.into()),
        ])
    });
    object([("version", identity.version.into()), ("attributes", attributes)])
}

fn function(function: &FunctionSchema) -> Value {
    let parameter = |parameter: &Parameter| {
        object([
            ("name", json!(parameter.name)),
            ("description", json!(parameter.docs.description)),
            ("is_nullable", parameter.allow_null.into()),
            ("type", json!(parameter.ty)),
        ])
    };
    object([
        ("description", json!(function.docs.description)),
        ("summary", json!(function.summary)),
        ("deprecation_message", json!(function.docs.deprecation_message)),
        ("return_type", json!(function.returns)),
        ("parameters", function.parameters.iter().map(parameter).collect()),
        ("variadic_parameter", function.variadic.as_ref().map(parameter).into()),
    ])
}

fn docs(docs: &Docs) -> [(&'static str, Value); 4] {
    [
        ("description", json!(docs.description)),
        ("description_kind", if docs.markdown { "markdown" } else { "plain" }.into()),
        ("deprecated", docs.deprecated.into()),
        ("deprecation_message", json!(docs.deprecation_message)),
    ]
}

fn nesting(nesting: Nesting) -> Value {
    format!("{nesting:?}").to_lowercase().into()
}

fn by_name<N: ToString, T>(items: impl IntoIterator<Item = (N, T)>, describe: impl Fn(T) -> Value) -> Value {
    Value::Object(items.into_iter().map(|(name, item)| (name.to_string(), describe(item))).collect())
}

/// An object without the members that are null, false or empty.
fn object(members: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let says_something = |(_, value): &(_, Value)| match value {
        Value::Null | Value::Bool(false) => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => !members.is_empty(),
        Value::Bool(true) | Value::Number(_) => true,
    };
    members.into_iter().filter(says_something).map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>().into()
}
