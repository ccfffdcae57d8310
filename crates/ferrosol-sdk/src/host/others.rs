//! Data sources and ephemeral resources, on values.

use ferrosol_change::normalize_legacy;
use ferrosol_provider::async_trait;
use ferrosol_value::Value;

use super::registry::Entry;
use super::require_known;
use crate::plan::keep_spelling;
use crate::{Config, Context, DataSource, Ephemeral, Model, Result};

impl<M: Model> Entry<M> {
    /// What the author returned, as the engine wants it: spelled as `earlier`, with absent blocks empty.
    pub(super) fn result(&self, type_name: &str, earlier: &Value, result: &M) -> Result<Value> {
        let value = keep_spelling(&self.shape, earlier, &result.to_value());
        require_known(type_name, &value)?;
        Ok(self.storable(&value))
    }

    pub(super) fn storable(&self, value: &Value) -> Value {
        let block = &self.schema.block;
        normalize_legacy(block, &ferrosol_change::null_write_only(block, &value.unmarked_deep().unknown_as_null()))
    }
}

#[async_trait]
pub(super) trait AnyDataSource<P>: Send + Sync {
    async fn read(&self, context: &mut Context<P>, config: Value) -> Result<Value>;
}

#[async_trait]
impl<D: DataSource> AnyDataSource<D::Provider> for Entry<D> {
    async fn read(&self, context: &mut Context<D::Provider>, config: Value) -> Result<Value> {
        self.result(D::NAME, &config, &D::read(context, Config::from_raw(config.clone())?).await?)
    }
}

#[async_trait]
pub(super) trait AnyEphemeral<P>: Send + Sync {
    async fn open(&self, context: &mut Context<P>, config: Value) -> Result<Value>;
    async fn renew(&self, context: &mut Context<P>) -> Result;
    async fn close(&self, context: &mut Context<P>) -> Result;
}

#[async_trait]
impl<E: Ephemeral> AnyEphemeral<E::Provider> for Entry<E> {
    async fn open(&self, context: &mut Context<E::Provider>, config: Value) -> Result<Value> {
        self.result(E::NAME, &config, &E::open(context, Config::from_raw(config.clone())?).await?)
    }

    async fn renew(&self, context: &mut Context<E::Provider>) -> Result {
        E::renew(context).await
    }

    async fn close(&self, context: &mut Context<E::Provider>) -> Result {
        E::close(context).await
    }
}
