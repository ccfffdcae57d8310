//! One instance of a provider: starts its process and finds its schema, each at most once.

use std::sync::Arc;

use ferrosol_provider::{Diagnostic, ProviderSchema, Reply};
use prost::bytes::Bytes;
use tokio::sync::{OnceCell, watch};

use super::cache::{RawSchemas, is_stable};
use super::connection::{Connection, PROVIDER_BUG};
use super::{Origin, Plugin};
use crate::wire::{self, Method, convert};

pub struct Instance {
    pub(super) plugin: Plugin,
    connection: OnceCell<Result<Connection, Diagnostic>>,
    /// Set once this very process has been asked for its schema.
    asked: OnceCell<()>,
    closed: watch::Sender<bool>,
}

impl Instance {
    pub fn new(plugin: Plugin) -> Self {
        Self { plugin, connection: OnceCell::new(), asked: OnceCell::new(), closed: watch::Sender::new(false) }
    }

    pub fn name(&self) -> &str {
        &self.plugin.name
    }

    pub async fn connection(&self) -> Result<&Connection, Diagnostic> {
        let connection = self.connection.get_or_init(|| Box::pin(self.connect())).await;
        connection.as_ref().map_err(Clone::clone)
    }

    /// The connection, if the process is up.
    pub fn running(&self) -> Option<&Connection> {
        self.connection.get()?.as_ref().ok()
    }

    async fn connect(&self) -> Result<Connection, Diagnostic> {
        let Plugin { name, origin, patience, .. } = &self.plugin;
        let mut closed = self.closed.subscribe();
        if *closed.borrow() {
            return Err(Diagnostic::error("Provider is closed", format!("{name} was called after it was shut down.")));
        }
        match origin {
            Origin::Running { address, leave_running } => Connection::attach(name, address, *leave_running).await,
            Origin::Executable(executable) => {
                let abandoned = async move {
                    let _ = closed.changed().await;
                };
                Connection::launch(name, executable, *patience, abandoned).await
            }
        }
    }

    pub async fn shut_down(&self) {
        if !self.closed.send_replace(true)
            && let Ok(connection) = self.connection().await
        {
            connection.shut_down().await;
        }
    }

    /// The schema. A failure is not remembered, as another instance may fare better.
    pub async fn schemas(&self) -> Result<&Reply<Arc<ProviderSchema>>, Reply<Arc<ProviderSchema>>> {
        let find = || async {
            let reply = Box::pin(self.find_schemas()).await.unwrap_or_else(Reply::failed);
            if reply.has_errors() { Err(reply) } else { Ok(reply) }
        };
        self.plugin.schema.get_or_try_init(find).await
    }

    /// All that a call needs.
    pub async fn ready(&self) -> Result<(&Connection, &ProviderSchema), Diagnostic> {
        let missing = || Diagnostic::error("Provider has no schema", format!("{} sent none.", self.name()));
        let schemas = match self.schemas().await {
            Ok(reply) => reply.value.as_deref().ok_or_else(missing)?,
            Err(reply) => return Err(reply.diagnostics.into_iter().find(Diagnostic::is_error).unwrap_or_else(missing)),
        };
        let connection = self.connection().await?;
        if !schemas.capabilities.schema_optional {
            let ask =
                || async { Box::pin(connection.call_raw(Method::GetProviderSchema, Bytes::new())).await.map(drop) };
            self.asked.get_or_try_init(ask).await?;
        }
        Ok((connection, schemas))
    }

    async fn find_schemas(&self) -> Result<Reply<Arc<ProviderSchema>>, Diagnostic> {
        if let Some(RawSchemas { protocol, schemas, identities }) =
            self.plugin.cache.as_ref().and_then(|entry| entry.load())
            && let Ok(schemas) = ProviderSchema::from_checked_protobuf(protocol, schemas, identities)
        {
            return Ok(Reply::ok(Arc::new(schemas)));
        }

        let connection = self.connection().await?;
        let schemas = connection.call_raw(Method::GetProviderSchema, Bytes::new()).await?;
        let _ = self.asked.set(());
        let identities = connection.call_raw(Method::GetResourceIdentitySchemas, Bytes::new()).await?;
        let on_schemas: wire::DiagnosticsAt4 = connection.decode(Method::GetProviderSchema, schemas.clone())?;
        let on_identities: wire::DiagnosticsAt2 =
            connection.decode(Method::GetResourceIdentitySchemas, identities.clone())?;
        let mut diagnostics = convert::diagnostics(on_schemas.diagnostics);
        diagnostics.extend(convert::diagnostics(on_identities.diagnostics));
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok(Reply { value: None, diagnostics });
        }

        let raw = RawSchemas { protocol: connection.protocol, schemas: schemas.into(), identities: identities.into() };
        let schemas = ProviderSchema::from_protobuf(raw.protocol, raw.schemas.clone(), raw.identities.clone());
        let schemas = schemas.map_err(|error| {
            let detail = format!("The schema of {} cannot be used: {error}. {PROVIDER_BUG}", self.name());
            Diagnostic::error("Provider has an invalid schema", detail)
        })?;
        // A hit would lose a warning.
        if let Some(entry) = &self.plugin.cache
            && is_stable(&schemas)
            && diagnostics.is_empty()
            && let Err(error) = entry.store(&raw)
        {
            tracing::debug!("the schema of {} was not cached: {error}", self.name());
        }
        Ok(Reply { value: Some(Arc::new(schemas)), diagnostics })
    }
}
