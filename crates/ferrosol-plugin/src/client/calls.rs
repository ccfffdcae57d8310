//! The provider interface, as calls to a process.

use std::sync::Arc;

use ferrosol_provider::SchemaKind::{Action, DataSource, Ephemeral, List, Resource};
use ferrosol_provider::{
    Applied, ApplyRequest, CallRequest, ConfigRequest, ConfigureRequest, Diagnostic, Diagnostics, FunctionError,
    GenerateRequest, ImportRequest, ImportTarget, Imported, InvokeRequest, Lease, LeaseRequest, ListRequest, Listed,
    MoveRequest, Object, Opened, PlanRequest, Planned, Provider, ProviderSchema, Read, ReadRequest, Reply, Stored,
    UpgradeRequest, ValidateProviderRequest, ValidateRequest, async_trait,
};
use ferrosol_value::{Error, Type, Value};
use prost::Message;
use prost::bytes::Bytes;

use super::instance::Instance;
use super::target::CalledType;
use crate::wire::{self, Method, convert};

async fn reply<T>(call: impl Future<Output = Result<Reply<T>, Diagnostic>>) -> Reply<T> {
    call.await.unwrap_or_else(Reply::failed)
}

async fn diagnostics(call: impl Future<Output = Result<Vec<wire::Diagnostic>, Diagnostic>>) -> Diagnostics {
    call.await.map_or_else(|error| vec![error], convert::diagnostics)
}

impl Instance {
    /// States and identities are upgraded by the same request.
    async fn upgrade<'a, R: Message + Default>(
        &'a self,
        method: Method,
        type_name: &'a str,
        stored: Stored,
    ) -> Result<(CalledType<'a>, R), Diagnostic> {
        let target = self.target(Resource, type_name).await?;
        let (version, raw) = (convert::version(stored.version), convert::encode_raw(stored.raw));
        let request = wire::UpgradeRequest { type_name: type_name.to_owned(), version, raw };
        let reply = target.connection.call(method, request).await?;
        Ok((target, reply))
    }
}

#[async_trait]
impl Provider for Instance {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        self.schemas().await.map_or_else(|failure| failure, Clone::clone)
    }

    async fn validate_provider(&self, request: ValidateProviderRequest) -> Diagnostics {
        let config = request.config;
        let ask = diagnostics(async {
            let target = self.itself().await?;
            let request = wire::ValidateProviderRequest { config: target.value(&config)? };
            let reply: wire::DiagnosticsAt2 = target.connection.call(Method::ValidateProviderConfig, request).await?;
            Ok(reply.diagnostics)
        });
        self.plugin.verdicts.of(&config, ask).await
    }

    async fn validate(&self, request: ValidateRequest) -> Diagnostics {
        let ValidateRequest { kind, type_name, config, write_only_allowed, .. } = &request;
        let verdict = async {
            let target = self.target(*kind, type_name).await?;
            let capabilities = target
                .capabilities(false, true)
                .map(|usual| wire::ClientCapabilities { write_only_allowed: *write_only_allowed, ..usual });
            let (method, capabilities) = match kind {
                Resource => (Method::ValidateResourceConfig, capabilities),
                DataSource => (Method::ValidateDataResourceConfig, None),
                Ephemeral => (Method::ValidateEphemeralResourceConfig, None),
                Action => (Method::ValidateActionConfig, None),
                _ => {
                    let detail =
                        format!("{type_name} is not a resource, a data source, an ephemeral resource or an action.");
                    return Err(Diagnostic::error("Unsupported provider operation", detail));
                }
            };
            let request =
                wire::ConfigRequest { type_name: type_name.clone(), config: target.value(config)?, capabilities };
            let (connection, request) = (target.connection, Bytes::from(request.encode_to_vec()));
            let ask = diagnostics(async {
                let reply = connection.call_raw(method, request.clone()).await?;
                Ok(connection.decode::<wire::DiagnosticsAt1>(method, reply)?.diagnostics)
            });
            Ok(self.verdict.of((method, request.clone()), Box::pin(ask)).await)
        };
        verdict.await.unwrap_or_else(|error| vec![error])
    }

    async fn configure(&self, request: ConfigureRequest) -> Diagnostics {
        // A provider that is configured may check more.
        self.verdict.forget();
        diagnostics(async {
            let target = self.itself().await?;
            let request = wire::ConfigureRequest {
                config: target.value(&request.config)?,
                capabilities: target.capabilities(request.deferral_allowed, true),
                version: request.engine_version,
            };
            Ok(target.connection.call::<wire::DiagnosticsAt1>(Method::ConfigureProvider, request).await?.diagnostics)
        })
        .await
    }

    async fn upgrade_state(&self, request: UpgradeRequest) -> Reply<Value> {
        reply(async {
            let (target, reply): (_, wire::ValueReply) =
                self.upgrade(Method::UpgradeResourceState, &request.type_name, request.stored).await?;
            Ok(target.reply(target.decode(reply.value), reply.diagnostics))
        })
        .await
    }

    async fn upgrade_identity(&self, request: UpgradeRequest) -> Reply<Value> {
        reply(async {
            let (target, reply): (_, wire::IdentityReply) =
                self.upgrade(Method::UpgradeResourceIdentity, &request.type_name, request.stored).await?;
            let identity = convert::decode_identity(reply.identity, target.schema);
            Ok(target.reply(identity.map(|identity| identity.unwrap_or(Value::NULL)), reply.diagnostics))
        })
        .await
    }

    async fn read(&self, request: ReadRequest) -> Reply<Read> {
        reply(async {
            let target = self.target(Resource, &request.type_name).await?;
            let request = wire::ReadRequest {
                type_name: request.type_name.clone(),
                state: target.value(&request.current.value)?,
                identity: target.identity(request.current.identity.as_ref())?,
                private: request.current.private,
                provider_meta: target.meta(request.provider_meta.as_ref())?,
                capabilities: target.capabilities(request.deferral_allowed, true),
            };
            let reply: wire::ReadReply = target.connection.call(Method::ReadResource, request).await?;
            let read =
                convert::decode_object(reply.state, reply.private, reply.identity, target.schema).map(|object| {
                    let mut read = Read::new(object);
                    read.deferred = convert::deferred(reply.deferred);
                    read
                });
            Ok(target.reply(read, reply.diagnostics))
        })
        .await
    }

    async fn plan(&self, request: PlanRequest) -> Reply<Planned> {
        reply(async {
            let target = self.target(Resource, &request.type_name).await?;
            let request = wire::PlanRequest {
                type_name: request.type_name.clone(),
                prior: target.value(&request.prior.value)?,
                proposed: target.value(&request.proposed)?,
                config: target.value(&request.config)?,
                prior_identity: target.identity(request.prior.identity.as_ref())?,
                prior_private: request.prior.private,
                provider_meta: target.meta(request.provider_meta.as_ref())?,
                capabilities: target.capabilities(request.deferral_allowed, request.stores_planned_private),
                planned_private: if target.has_planned_private() { request.planned_private } else { Vec::new() },
            };
            let reply: wire::PlanReply = target.connection.call(Method::PlanResourceChange, request).await?;
            let planned =
                convert::decode_object(reply.state, reply.private, reply.identity, target.schema).map(|object| {
                    let mut planned = Planned::new(object);
                    planned.requires_replace = reply.requires_replace.into_iter().map(convert::path).collect();
                    planned.legacy = reply.legacy;
                    planned.deferred = convert::deferred(reply.deferred);
                    planned
                });
            Ok(target.reply(planned, reply.diagnostics))
        })
        .await
    }

    async fn apply(&self, request: ApplyRequest) -> Reply<Applied> {
        reply(async {
            let target = self.target(Resource, &request.type_name).await?;
            let request = wire::ApplyRequest {
                type_name: request.type_name.clone(),
                prior: target.value(&request.prior)?,
                planned: target.value(&request.planned.value)?,
                config: target.value(&request.config)?,
                planned_identity: target.identity(request.planned.identity.as_ref())?,
                planned_private: request.planned.private,
                provider_meta: target.meta(request.provider_meta.as_ref())?,
            };
            let reply: wire::ApplyReply = target.connection.call(Method::ApplyResourceChange, request).await?;
            // The object exists now, so an identity that cannot be read must not cost its record.
            let identity = convert::decode_identity(reply.identity, target.schema);
            let applied = target.decode(reply.state).map(|value| {
                let mut applied = Applied::new(Object::with(value, reply.private, identity.clone().unwrap_or(None)));
                applied.legacy = reply.legacy;
                applied
            });
            let mut reply = target.reply(applied, reply.diagnostics);
            reply.diagnostics.extend(identity.err().map(|error| target.unreadable(&error)));
            Ok(reply)
        })
        .await
    }

    async fn import(&self, request: ImportRequest) -> Reply<Imported> {
        reply(async {
            let target = self.target(Resource, &request.type_name).await?;
            let (id, identity) = match request.target {
                ImportTarget::Id(id) => (id, None),
                ImportTarget::Identity(identity) => (String::new(), target.identity(Some(&identity))?),
                _ => return Err(Diagnostic::error("Unsupported import", "Import by ID or by identity.")),
            };
            let capabilities = target.capabilities(request.deferral_allowed, true);
            let request = wire::ImportRequest { type_name: request.type_name.clone(), id, identity, capabilities };
            let reply: wire::ImportReply = target.connection.call(Method::ImportResourceState, request).await?;
            let object = |wire::ImportedObject { type_name, state, private, identity }| {
                let schema = target.schemas.get(Resource, &type_name);
                let schema = schema.ok_or_else(|| Error::new(format!("there is no resource type {type_name:?}")))?;
                Ok((type_name, convert::decode_object(state, private, identity, schema)?))
            };
            let imported = reply.objects.into_iter().map(object).collect::<Result<_, Error>>().map(|objects| {
                let mut imported = Imported::new(objects);
                imported.deferred = convert::deferred(reply.deferred);
                imported
            });
            Ok(target.reply(imported, reply.diagnostics))
        })
        .await
    }

    async fn move_state(&self, request: MoveRequest) -> Reply<Object> {
        reply(async {
            let target = self.target(Resource, &request.type_name).await?;
            let request = wire::MoveRequest {
                type_name: request.type_name.clone(),
                source_provider: request.source_provider,
                source_type_name: request.source_type_name,
                source_version: convert::version(request.source.version),
                source: convert::encode_raw(request.source.raw),
                source_private: request.source_private,
                source_identity_version: request.source_identity.as_ref().map_or(0, |it| convert::version(it.version)),
                source_identity: request.source_identity.and_then(|stored| convert::encode_raw(stored.raw)),
            };
            let reply: wire::MoveReply = target.connection.call(Method::MoveResourceState, request).await?;
            let object = convert::decode_object(reply.state, reply.private, reply.identity, target.schema);
            Ok(target.reply(object, reply.diagnostics))
        })
        .await
    }

    async fn generate_config(&self, request: GenerateRequest) -> Reply<Value> {
        reply(async {
            let target = self.target(Resource, &request.type_name).await?;
            let request = wire::ConfigRequest {
                type_name: request.type_name.clone(),
                config: target.value(&request.state)?,
                capabilities: None,
            };
            let reply: wire::ValueReply = target.connection.call(Method::GenerateResourceConfig, request).await?;
            Ok(target.reply(target.decode(reply.value), reply.diagnostics))
        })
        .await
    }

    async fn read_data(&self, request: ConfigRequest) -> Reply<Read> {
        reply(async {
            let target = self.target(DataSource, &request.type_name).await?;
            let request = wire::ReadDataRequest {
                type_name: request.type_name.clone(),
                config: target.value(&request.config)?,
                provider_meta: target.meta(request.provider_meta.as_ref())?,
                capabilities: target.capabilities(request.deferral_allowed, true),
            };
            let reply: wire::ValueReply = target.connection.call(Method::ReadDataSource, request).await?;
            let read = target.decode(reply.value).map(|value| {
                let mut read = Read::new(Object::new(value));
                read.deferred = convert::deferred(reply.deferred);
                read
            });
            Ok(target.reply(read, reply.diagnostics))
        })
        .await
    }

    async fn open_ephemeral(&self, request: ConfigRequest) -> Reply<Opened> {
        reply(async {
            let target = self.target(Ephemeral, &request.type_name).await?;
            let request = wire::ConfigRequest {
                type_name: request.type_name.clone(),
                config: target.value(&request.config)?,
                capabilities: target.capabilities(request.deferral_allowed, true),
            };
            let reply: wire::OpenReply = target.connection.call(Method::OpenEphemeralResource, request).await?;
            let opened = target.decode(reply.value).map(|value| {
                let mut opened = Opened::new(value);
                opened.lease = Lease::new(reply.private, convert::time(reply.renew_at));
                opened.deferred = convert::deferred(reply.deferred);
                opened
            });
            Ok(target.reply(opened, reply.diagnostics))
        })
        .await
    }

    async fn renew_ephemeral(&self, request: LeaseRequest) -> Reply<Lease> {
        reply(async {
            let target = self.target(Ephemeral, &request.type_name).await?;
            let request = wire::LeaseRequest { type_name: request.type_name.clone(), private: request.private };
            let reply: wire::RenewReply = target.connection.call(Method::RenewEphemeralResource, request).await?;
            Ok(target.reply(Ok(Lease::new(reply.private, convert::time(reply.renew_at))), reply.diagnostics))
        })
        .await
    }

    async fn close_ephemeral(&self, request: LeaseRequest) -> Diagnostics {
        diagnostics(async {
            let (connection, _) = self.ready().await?;
            let request = wire::LeaseRequest { type_name: request.type_name, private: request.private };
            Ok(connection.call::<wire::DiagnosticsAt1>(Method::CloseEphemeralResource, request).await?.diagnostics)
        })
        .await
    }

    async fn plan_action(&self, request: ConfigRequest) -> Diagnostics {
        diagnostics(async {
            let target = self.target(Action, &request.type_name).await?;
            let request = wire::ConfigRequest {
                type_name: request.type_name.clone(),
                config: target.value(&request.config)?,
                capabilities: target.capabilities(false, false),
            };
            Ok(target.connection.call::<wire::DiagnosticsAt1>(Method::PlanAction, request).await?.diagnostics)
        })
        .await
    }

    async fn invoke_action(&self, request: InvokeRequest) -> Diagnostics {
        diagnostics(self.follow_action(request)).await
    }

    async fn validate_list(&self, request: ListRequest) -> Diagnostics {
        diagnostics(async {
            let target = self.target(List, &request.type_name).await?;
            let limit = Value::number(i64::try_from(request.limit).unwrap_or(i64::MAX));
            let request = wire::ValidateListRequest {
                type_name: request.type_name.clone(),
                config: target.value(&request.config)?,
                include_objects: convert::encode(&request.include_objects.into(), &Type::Bool).unwrap_or_default(),
                limit: convert::encode(&limit, &Type::Number).unwrap_or_default(),
            };
            Ok(target
                .connection
                .call::<wire::DiagnosticsAt1>(Method::ValidateListResourceConfig, request)
                .await?
                .diagnostics)
        })
        .await
    }

    async fn list(&self, request: ListRequest) -> Reply<Vec<Listed>> {
        reply(self.collect_list(request)).await
    }

    async fn call_function(&self, request: CallRequest) -> Result<Value, FunctionError> {
        let CallRequest { name, arguments, .. } = request;
        let failed = |diagnostic: Diagnostic| FunctionError::new(diagnostic.to_string());
        let (connection, schemas) = self.ready().await.map_err(failed)?;
        let function = schemas.functions.get(&name);
        let function = function.ok_or_else(|| FunctionError::new(format!("the provider has no function {name:?}")))?;
        let argument = |(position, argument): (usize, &Value)| {
            let parameter = function.parameter(position).ok_or_else(|| Error::new("there are too many arguments"));
            let encoded = parameter.and_then(|parameter| convert::encode(argument, &parameter.ty));
            encoded
                .map(Option::unwrap_or_default)
                .map_err(|error| FunctionError::in_argument(position, error.to_string()))
        };
        let arguments = arguments.iter().enumerate().map(argument).collect::<Result<_, _>>()?;
        let request = wire::CallRequest { name, arguments };
        let reply: wire::CallReply = connection.call(Method::CallFunction, request).await.map_err(failed)?;
        if let Some(wire::FunctionError { text, argument }) = reply.error {
            let mut error = FunctionError::new(text);
            error.argument = argument.and_then(|position| usize::try_from(position).ok());
            return Err(error);
        }
        convert::decode(reply.result, &function.returns)
            .map_err(|error| FunctionError::new(format!("the provider's result has the wrong type: {error}")))
    }

    async fn stop(&self) -> Diagnostics {
        let Some(connection) = self.running() else { return Vec::new() };
        match connection.call::<wire::StopReply>(Method::StopProvider, wire::Empty {}).await {
            Ok(reply) if reply.error.is_empty() => Vec::new(),
            Ok(reply) => {
                vec![Diagnostic::error("Provider failed to stop", format!("{}: {}", self.name(), reply.error))]
            }
            Err(error) => vec![error],
        }
    }

    async fn close(&self) {
        self.shut_down().await;
    }
}
