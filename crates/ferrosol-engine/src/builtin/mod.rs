//! The built-in provider.

mod data;
mod remote_state;
mod secrets;
mod store;

use std::sync::{Arc, LazyLock};

use async_trait::async_trait;
use ferrosol_lang::Config;
use ferrosol_model::state::State;
use ferrosol_provider::{
    Applied, ApplyRequest, ConfigRequest, Diagnostic, Diagnostics, ImportRequest, Imported, MoveRequest, Object,
    PlanRequest, Planned, Provider, ProviderSchema, Read, Reply, Schema, SchemaKind, ValidateRequest,
};
use ferrosol_value::Value;

pub use self::remote_state::{PlannedOutputs, RemoteStateError, RemoteStates, Upstream, unsettled, upstream_causes};
pub use self::secrets::{
    conceal_copies, conceal_outputs, is_copy, is_remote_state, owns, public_outputs, schema_of, schema_of_stored,
    stored_secret,
};

/// The provider `terraform.io/builtin/terraform`.
pub struct BuiltIn {
    remote_states: Option<Arc<dyn RemoteStates>>,
    has_store: bool,
}

impl BuiltIn {
    pub fn new(remote_states: Option<Arc<dyn RemoteStates>>) -> Self {
        Self { remote_states, has_store: false }
    }

    /// Gives `terraform_data` its `store` block, if the project has a use for that.
    pub fn suited_to(self, config: &Config, state: &State) -> Self {
        Self { has_store: store::is_used(config, state), ..self }
    }

    fn complete(&self, object: &mut Object) {
        if self.has_store {
            object.value = store::added_to(&object.value, store::absent());
        }
    }
}

static SCHEMA: LazyLock<Arc<ProviderSchema>> = LazyLock::new(|| provider_schema(&data::SCHEMA));
static SCHEMA_WITH_STORE: LazyLock<Arc<ProviderSchema>> = LazyLock::new(|| provider_schema(&store::SCHEMA));

fn provider_schema(of_data: &Arc<Schema>) -> Arc<ProviderSchema> {
    let schema = ProviderSchema::new().with(SchemaKind::Resource, data::NAME, Arc::clone(of_data));
    let mut schema = schema.with(SchemaKind::DataSource, remote_state::NAME, Arc::clone(&remote_state::SCHEMA));
    schema.capabilities.move_state = true;
    Arc::new(schema)
}

fn member(object: &Value, name: &str) -> Value {
    object.get(name).cloned().unwrap_or(Value::NULL)
}

/// The object of a `terraform_remote_state`. Unlike any other provider's result, it has marks: on the secret outputs.
pub async fn read_remote_state(states: Option<Arc<dyn RemoteStates>>, config: Value) -> Result<Value, Diagnostic> {
    let read = tokio::task::spawn_blocking(move || remote_state::read(states.as_deref(), &config)).await;
    read.unwrap_or_else(|_| Err(Diagnostic::error("Cannot read the remote state", "The reader failed.")))
}

/// It keeps the default `upgrade_state`, so the lifecycle decodes an object that fits the schema without a call.
#[async_trait]
impl Provider for BuiltIn {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        Reply::ok(if self.has_store { Arc::clone(&SCHEMA_WITH_STORE) } else { Arc::clone(&SCHEMA) })
    }

    async fn validate(&self, request: ValidateRequest) -> Diagnostics {
        match request.kind {
            SchemaKind::Resource => data::validate(&request.config),
            _ => remote_state::validate(self.remote_states.as_deref(), &request.config),
        }
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        data::plan(request)
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        data::apply(request)
    }

    async fn import(&self, request: ImportRequest) -> Reply<Imported> {
        let mut reply = data::import(request);
        reply.value.iter_mut().flat_map(|it| &mut it.objects).for_each(|(_, object)| self.complete(object));
        reply
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        let mut reply = data::move_state(request);
        reply.value.iter_mut().for_each(|object| self.complete(object));
        reply
    }

    async fn read_data(&self, request: ConfigRequest) -> Reply<Read> {
        let read = read_remote_state(self.remote_states.clone(), request.config).await;
        read.map(|value| Read::new(Object::new(value))).into()
    }
}
