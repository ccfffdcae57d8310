//! Routes each call of an engine to the type that it names.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use ferrosol_provider::{
    Applied, ApplyRequest, CallRequest, ConfigRequest, ConfigureRequest, Diagnostics, FunctionError, ImportRequest,
    Imported, Lease, LeaseRequest, MoveRequest, Object, Opened, PlanRequest, Planned, ProviderSchema, Read,
    ReadRequest, Reply, SchemaKind, UpgradeRequest, ValidateProviderRequest, ValidateRequest, async_trait,
};
use ferrosol_value::Value;

use super::registry::SETTINGS;
use super::{Host, guarded, reply};
use crate::{Config, Error, Provider, Result, Setup};

fn unknown_type(name: &str) -> Error {
    Error::new("Unknown type").detail(format!("The provider has no such type as {name:?}."))
}

fn find<'a, T>(types: &'a BTreeMap<&'static str, T>, name: &str) -> Result<&'a T> {
    types.get(name).ok_or_else(|| unknown_type(name))
}

/// Runs `$work` with a context and the entry of a type, guarded, and replies with the context's diagnostics.
macro_rules! with_context {
    ($host:ident.$types:ident[$name:expr], $private:expr, |$entry:ident, $context:ident| $work:expr) => {
        match find(&$host.registry.$types, $name).and_then(|entry| Ok((entry, $host.context($private)?))) {
            Ok(($entry, mut context)) => {
                let $context = &mut context;
                let result = guarded(async { $work }).await;
                reply(result, context.diagnostics)
            }
            Err(error) => Reply::failed(error.into()),
        }
    };
}

impl<P: Provider> Host<P> {
    async fn check(&self, kind: Option<SchemaKind>, name: &str, config: Value) -> Diagnostics {
        let validate = self.registry.validators.get(&(kind, name.to_owned())).ok_or_else(|| unknown_type(name));
        guarded(async { Ok(validate?(config)) }).await.unwrap_or_else(|error| vec![error.into()])
    }
}

#[async_trait]
impl<P: Provider> ferrosol_provider::Provider for Host<P> {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        Reply::ok(Arc::clone(&self.schema))
    }

    async fn validate_provider(&self, request: ValidateProviderRequest) -> Diagnostics {
        self.check(None, SETTINGS, request.config).await
    }

    async fn validate(&self, request: ValidateRequest) -> Diagnostics {
        let ValidateRequest { kind, type_name, config, write_only_allowed, .. } = request;
        let mut diagnostics = self.check(Some(kind), &type_name, config.clone()).await;
        if !write_only_allowed && let Some(schema) = self.schema.get(kind, &type_name) {
            let detail = "This engine would store the value. Use Ferrosol, or Terraform or OpenTofu 1.11 or later.";
            let refusal =
                |path| Error::new("Write-only attributes are not supported").detail(detail).at_path(path).into();
            diagnostics.extend(ferrosol_change::write_only_paths(&schema.block, &config).into_iter().map(refusal));
        }
        diagnostics
    }

    async fn configure(&self, request: ConfigureRequest) -> Diagnostics {
        let mut setup = Setup { engine_version: request.engine_version, diagnostics: Vec::new() };
        let configure = async {
            let settings =
                if request.config.is_null() { self.schema.provider.block.empty_value() } else { request.config };
            let provider = P::configure(&mut setup, Config::from_raw(settings)?).await?;
            *self.configured.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(provider));
            // Under a debugger one process serves many runs, and the last may have been interrupted.
            self.stop.send_replace(false);
            Ok(())
        };
        reply(guarded(configure).await, setup.diagnostics).diagnostics
    }

    async fn upgrade_state(&self, request: UpgradeRequest) -> Reply<Value> {
        let resource = find(&self.registry.resources, &request.type_name);
        reply(guarded(async { resource?.upgrade(request.stored) }).await, Vec::new())
    }

    async fn upgrade_identity(&self, request: UpgradeRequest) -> Reply<Value> {
        let resource = find(&self.registry.resources, &request.type_name);
        reply(guarded(async { resource?.upgrade_identity(request.stored) }).await, Vec::new())
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        reply(
            guarded(async { find(&self.registry.resources, &request.type_name)?.take_over(request) }).await,
            Vec::new(),
        )
    }

    async fn read(&self, request: ReadRequest) -> Reply<Read> {
        with_context!(self.resources[&request.type_name], &request.current.private, |resource, context| {
            let value = resource.read(context, request.current.value).await?;
            Ok(Read::new(resource.object(&value, &context.private)))
        })
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        with_context!(self.resources[&request.type_name], &request.prior.private, |resource, context| {
            resource.plan(context, request).await
        })
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        with_context!(self.resources[&request.type_name], &request.planned.private, |resource, context| {
            let value = match guarded(resource.apply(context, request)).await {
                Ok(value) => value,
                Err(error) => {
                    let Some(checkpoint) = context.checkpoint.take() else { return Err(error) };
                    context.diagnostics.push(error.into());
                    checkpoint
                }
            };
            Ok(Applied::new(resource.object(&value, &context.private)))
        })
    }

    async fn import(&self, request: ImportRequest) -> Reply<Imported> {
        with_context!(self.resources[&request.type_name], &[], |resource, context| {
            let stub = resource.import(context, request.target).await?;
            Ok(Imported::new(vec![(request.type_name, resource.object(&stub, &context.private))]))
        })
    }

    async fn read_data(&self, request: ConfigRequest) -> Reply<Read> {
        with_context!(self.data_sources[&request.type_name], &[], |source, context| {
            Ok(Read::new(Object::new(source.read(context, request.config).await?)))
        })
    }

    async fn open_ephemeral(&self, request: ConfigRequest) -> Reply<Opened> {
        with_context!(self.ephemerals[&request.type_name], &[], |ephemeral, context| {
            let mut opened = Opened::new(ephemeral.open(context, request.config).await?);
            opened.lease = Lease::new(context.private.to_bytes(), context.renew_at);
            Ok(opened)
        })
    }

    async fn renew_ephemeral(&self, request: LeaseRequest) -> Reply<Lease> {
        with_context!(self.ephemerals[&request.type_name], &request.private, |ephemeral, context| {
            ephemeral.renew(context).await?;
            Ok(Lease::new(context.private.to_bytes(), context.renew_at))
        })
    }

    async fn close_ephemeral(&self, request: LeaseRequest) -> Diagnostics {
        with_context!(self.ephemerals[&request.type_name], &request.private, |ephemeral, context| {
            ephemeral.close(context).await
        })
        .diagnostics
    }

    async fn call_function(&self, request: CallRequest) -> Result<Value, FunctionError> {
        let CallRequest { name, arguments, .. } = request;
        let call = self.registry.functions.get(name.as_str());
        let call = call.ok_or_else(|| FunctionError::new(format!("the provider has no function named {name:?}")))?;
        guarded(async { Ok(call(&arguments)) }).await.unwrap_or_else(|panic| Err(FunctionError::new(panic.to_string())))
    }

    async fn stop(&self) -> Diagnostics {
        self.stop.send_replace(true);
        Vec::new()
    }
}
