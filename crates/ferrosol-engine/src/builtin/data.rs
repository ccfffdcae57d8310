//! The resource `terraform_data`.

use std::sync::{Arc, LazyLock};

use ferrosol_change::{Attribute, Block, IdentitySchema};
use ferrosol_provider::{
    Applied, ApplyRequest, Diagnostic, Diagnostics, ImportRequest, ImportTarget, Imported, MoveRequest, Object,
    PlanRequest, Planned, RawState, Reply, Schema,
};
use ferrosol_value::{Path, Type, Value};

use super::{member, store};

pub const NAME: &str = "terraform_data";

pub static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| Arc::new(schema(block())));

pub fn block() -> Block {
    Block::new()
        .with_attribute("id", Attribute::computed(Type::String))
        .with_attribute("input", Attribute::optional(Type::Dynamic))
        .with_attribute("output", Attribute::computed(Type::Dynamic))
        .with_attribute("triggers_replace", Attribute::optional(Type::Dynamic))
}

pub fn schema(block: Block) -> Schema {
    let mut schema = Schema::new(block);
    schema.identity =
        Some(IdentitySchema::new(0, Block::new().with_attribute("id", Attribute::required(Type::String))));
    schema
}

fn data(id: Value, input: Value, output: Value, triggers_replace: Value) -> Object {
    Object::new(Value::object_of(SCHEMA.implied_type(), vec![id, input, output, triggers_replace]))
}

pub fn validate(config: &Value) -> Diagnostics {
    let error = |name| Diagnostic::error("Read-only attribute", format!("{name:?} cannot be set; remove it."));
    ["id", "output"].into_iter().filter(|name| !member(config, name).is_null()).map(error).collect()
}

pub fn plan(request: PlanRequest) -> Reply<Planned> {
    let (prior, proposed) = (&request.prior.value, &request.proposed);
    let (input, triggers) = (member(proposed, "input"), member(proposed, "triggers_replace"));
    let replaced = !prior.is_null() && member(prior, "triggers_replace") != triggers;
    let object = if prior.is_null() || replaced {
        let output = if input.is_null() { input.clone() } else { Value::unknown(input.ty().clone()) };
        data(Value::unknown(Type::String).not_null(), input, output, triggers)
    } else if member(prior, "input") != input {
        let output = Value::unknown(input.ty().clone());
        data(member(prior, "id"), input, output, triggers)
    } else {
        Object::new(prior.clone())
    };
    let mut planned = Planned::new(object);
    planned.requires_replace.extend(replaced.then(|| Path::root().attr("triggers_replace")));
    if let Some(config) = request.config.get("store") {
        let (store, replaces) = match store::plan(&member(prior, "store"), config) {
            Ok(planned) => planned,
            Err(error) => return Reply::failed(error),
        };
        planned.object.value = store::added_to(&planned.object.value, store);
        planned.requires_replace.extend((replaces && !prior.is_null()).then(store::input_path));
    }
    Reply::ok(planned)
}

pub fn apply(request: ApplyRequest) -> Reply<Applied> {
    let planned = &request.planned.value;
    if planned.is_null() {
        return Reply::ok(Applied::new(request.planned));
    }
    let known_or = |name: &str, otherwise: &dyn Fn() -> Value| {
        Some(member(planned, name)).filter(Value::is_known).unwrap_or_else(otherwise)
    };
    let id =
        known_or("id", &|| Value::string(uuid::Builder::from_random_bytes(rand::random()).into_uuid().to_string()));
    let output = known_or("output", &|| member(planned, "input"));
    let mut object = data(id, member(planned, "input"), output, member(planned, "triggers_replace"));
    if let Some(planned) = planned.get("store") {
        object.value = store::added_to(&object.value, store::apply(planned, &member(&request.config, "store")));
    }
    Reply::ok(Applied::new(object))
}

pub fn import(request: ImportRequest) -> Reply<Imported> {
    let id = match request.target {
        ImportTarget::Id(id) => Value::string(id),
        ImportTarget::Identity(identity) => member(&identity, "id"),
        _ => return Reply::failed(Diagnostic::error("Unsupported import", "Import by ID or by identity.")),
    };
    Reply::ok(Imported::new(vec![(NAME.to_owned(), data(id, Value::NULL, Value::NULL, Value::NULL))]))
}

pub fn move_state(request: MoveRequest) -> Reply<Object> {
    let is_null_resource =
        request.source_provider.ends_with("/hashicorp/null") && request.source_type_name == "null_resource";
    let ty = Type::object([("id", Type::String), ("triggers", Type::map(Type::String))]);
    let source = match &request.source.raw {
        RawState::Json(json) if is_null_resource => ferrosol_value::json::decode(json, &ty).ok(),
        _ => None,
    };
    let Some(source) = source else {
        let detail = format!("Only a null_resource can become a {NAME}, not a {}.", request.source_type_name);
        return Reply::failed(Diagnostic::error("Unsupported move", detail));
    };
    let triggers = member(&source, "triggers");
    let triggers = triggers.as_entries().map_or(Value::NULL, |entries| {
        Value::object(entries.iter().map(|(name, value)| (Arc::clone(name), value.clone())))
    });
    Reply::ok(data(member(&source, "id"), Value::NULL, Value::NULL, triggers))
}
