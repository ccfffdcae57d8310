//! The built-in provider: `terraform_data` and `terraform_remote_state`.

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use ferrosol_change::{Attribute, Block, IdentitySchema};
use ferrosol_model::state::State;
use ferrosol_provider::{
    Applied, ApplyRequest, ConfigRequest, Diagnostic, Diagnostics, ImportRequest, ImportTarget, Imported, MoveRequest,
    Object, PlanRequest, Planned, Provider, ProviderSchema, RawState, Read, Reply, Schema, SchemaKind, ValidateRequest,
};
use ferrosol_value::{Path, Type, Value};

const DATA: &str = "terraform_data";

/// Reads other projects' states, for `terraform_remote_state`. It may block.
pub trait RemoteStates: Send + Sync {
    /// Fails with the argument that is at fault, `backend` or `config`, and the cause. It touches no storage.
    fn check(&self, backend: &str, config: &Value) -> Result<(), (&'static str, String)>;

    /// `None` if that workspace has no state. `config` is null if it was not set.
    fn read(&self, backend: &str, config: &Value, workspace: &str) -> Result<Option<State>, String>;
}

/// The provider `terraform.io/builtin/terraform`.
pub struct BuiltIn {
    remote_states: Option<Arc<dyn RemoteStates>>,
}

impl BuiltIn {
    pub fn new(remote_states: Option<Arc<dyn RemoteStates>>) -> Self {
        Self { remote_states }
    }
}

static DATA_SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let mut schema = Schema::new(
        Block::new()
            .with_attribute("id", Attribute::computed(Type::String))
            .with_attribute("input", Attribute::optional(Type::Dynamic))
            .with_attribute("output", Attribute::computed(Type::Dynamic))
            .with_attribute("triggers_replace", Attribute::optional(Type::Dynamic)),
    );
    schema.identity =
        Some(IdentitySchema::new(0, Block::new().with_attribute("id", Attribute::required(Type::String))));
    Arc::new(schema)
});

static SCHEMA: LazyLock<Arc<ProviderSchema>> = LazyLock::new(|| {
    let remote_state = Block::new()
        .with_attribute("backend", Attribute::required(Type::String))
        .with_attribute("config", Attribute::optional(Type::Dynamic))
        .with_attribute("defaults", Attribute::optional(Type::Dynamic))
        .with_attribute("outputs", Attribute::computed(Type::Dynamic))
        .with_attribute("workspace", Attribute::optional(Type::String));
    let mut schema = ProviderSchema::new().with(SchemaKind::Resource, DATA, Arc::clone(&DATA_SCHEMA)).with(
        SchemaKind::DataSource,
        "terraform_remote_state",
        Schema::new(remote_state),
    );
    schema.capabilities.move_state = true;
    Arc::new(schema)
});

fn member(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or(Value::NULL)
}

fn data(id: Value, input: Value, output: Value, triggers_replace: Value) -> Object {
    Object::new(Value::object_of(DATA_SCHEMA.implied_type(), vec![id, input, output, triggers_replace]))
}

#[async_trait]
impl Provider for BuiltIn {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        Reply::ok(Arc::clone(&SCHEMA))
    }

    async fn validate(&self, request: ValidateRequest) -> Diagnostics {
        let ValidateRequest { kind, config, .. } = request;
        let set = |names: [&'static str; 2]| names.into_iter().filter(|name| !member(&config, name).is_null());
        if kind == SchemaKind::Resource {
            let error = |name| Diagnostic::error("Read-only attribute", format!("{name:?} cannot be set; remove it."));
            return set(["id", "output"]).map(error).collect();
        }
        let is_mapping = |ty: &Type| ty.is_dynamic() || ty.is_mapping();
        let error = |name: &str| {
            Diagnostic::error("Invalid argument", format!("{name:?} must be an object.")).at(Path::root().attr(name))
        };
        let mut errors: Diagnostics =
            set(["config", "defaults"]).filter(|name| !is_mapping(member(&config, name).ty())).map(error).collect();
        let arguments = member(&config, "config");
        if let (Some(states), Some(backend)) = (&self.remote_states, config.get("backend").and_then(Value::as_str))
            && errors.is_empty()
            && arguments.is_wholly_known()
            && let Err((name, cause)) = states.check(backend, &arguments)
        {
            errors.push(Diagnostic::error("Invalid backend configuration", cause).at(Path::root().attr(name)));
        }
        errors
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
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
        Reply::ok(planned)
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        let planned = &request.planned.value;
        if planned.is_null() {
            return Reply::ok(Applied::new(request.planned));
        }
        let known_or = |name: &str, otherwise: &dyn Fn() -> Value| {
            Some(member(planned, name)).filter(Value::is_known).unwrap_or_else(otherwise)
        };
        let id = known_or("id", &|| Value::string(uuid::Uuid::new_v4().to_string()));
        let output = known_or("output", &|| member(planned, "input"));
        Reply::ok(Applied::new(data(id, member(planned, "input"), output, member(planned, "triggers_replace"))))
    }

    async fn import(&self, request: ImportRequest) -> Reply<Imported> {
        let id = match request.target {
            ImportTarget::Id(id) => Value::string(id),
            ImportTarget::Identity(identity) => member(&identity, "id"),
            _ => return Reply::failed(Diagnostic::error("Unsupported import", "Import by ID or by identity.")),
        };
        Reply::ok(Imported::new(vec![(DATA.to_owned(), data(id, Value::NULL, Value::NULL, Value::NULL))]))
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        let is_null_resource =
            request.source_provider.ends_with("/hashicorp/null") && request.source_type_name == "null_resource";
        let ty = Type::object([("id", Type::String), ("triggers", Type::map(Type::String))]);
        let source = match &request.source.raw {
            RawState::Json(json) if is_null_resource => ferrosol_value::json::decode(json, &ty).ok(),
            _ => None,
        };
        let Some(source) = source else {
            let detail = format!("Only a null_resource can become a {DATA}, not a {}.", request.source_type_name);
            return Reply::failed(Diagnostic::error("Unsupported move", detail));
        };
        let triggers = member(&source, "triggers");
        let triggers = triggers.as_entries().map_or(Value::NULL, |entries| {
            Value::object(entries.iter().map(|(name, value)| (Arc::clone(name), value.clone())))
        });
        Reply::ok(data(member(&source, "id"), Value::NULL, Value::NULL, triggers))
    }

    async fn read_data(&self, request: ConfigRequest) -> Reply<Read> {
        let states = self.remote_states.clone();
        let read = tokio::task::spawn_blocking(move || read_remote_state(states.as_deref(), &request.config)).await;
        let read =
            read.unwrap_or_else(|_| Err(Diagnostic::error("Cannot read the remote state", "The reader failed.")));
        read.map(|value| Read::new(Object::new(value))).into()
    }
}

fn read_remote_state(states: Option<&dyn RemoteStates>, config: &Value) -> Result<Value, Diagnostic> {
    let text = |name: &str| config.get(name).and_then(Value::as_str);
    let failure = |detail: String| Diagnostic::error("Cannot read the remote state", detail);
    let states = states.ok_or_else(|| failure("No backend is available here.".to_owned()))?;
    let workspace = text("workspace").unwrap_or("default");
    let state = states.read(text("backend").unwrap_or_default(), &member(config, "config"), workspace);
    let state = state.map_err(|cause| failure(cause).at(Path::root().attr("backend")))?.ok_or_else(|| {
        failure(format!("That backend has no state for the workspace {workspace:?}."))
            .at(Path::root().attr("workspace"))
    })?;

    let defaults = member(config, "defaults");
    let defaults = defaults.as_entries().into_iter().flatten().map(|(name, value)| (Arc::clone(name), value.clone()));
    let outputs = Value::object(defaults.chain(state.outputs.into_iter().map(|(name, output)| (name, output.value))));
    let arguments = ["backend", "config", "defaults", "workspace"].map(|name| (name, member(config, name)));
    Ok(Value::object(arguments.into_iter().chain([("outputs", outputs)])))
}
