//! Objects that exist: upgrading, moving, refreshing and importing them.

use std::sync::Arc;

use ferrosol_change::{normalize_legacy, strip_removed_attributes};
use ferrosol_hcl::Diagnostic;
use ferrosol_model::addr::{AbsInstance, ProviderSource};
use ferrosol_model::plan::Importing;
use ferrosol_model::state::{Attributes, Object};
use ferrosol_provider::{
    self as provider, Deferred, GenerateRequest, ImportRequest, ImportTarget, MoveRequest, RawState, ReadRequest,
    Reply, Stored, UpgradeRequest,
};
use ferrosol_value::{Path, Value, json};

use super::concealed::with_hidden_keys;
use super::instance::{ResourceInstance, first_name};
use crate::event::Activity;
use crate::failure::Fallible;
use crate::secrets::{Secrets, found};
use crate::values::{marked, value_of};

/// The address of another type that an object was stored under, and that type's provider.
pub type MovedFrom = (AbsInstance, ProviderSource);

impl ResourceInstance<'_> {
    /// A decoded object as its provider is shown it.
    pub fn for_provider(&self, object: &Object) -> provider::Object {
        let identity = object.identity.as_ref().and_then(Attributes::value).cloned();
        provider::Object::with(value_of(object).clone(), object.private.clone(), identity)
    }

    /// What a provider returned, as an object of the state. It is sensitive at `paths`, and otherwise like `base`.
    pub fn to_store(&self, returned: provider::Object, paths: &[Path], base: Option<&Object>) -> Object {
        let (value, identity_schema) = (returned.value.unknown_as_null(), self.schema.identity.as_ref());
        let identity = returned.identity.filter(|identity| !identity.is_null()).zip(identity_schema);
        Object {
            tainted: base.is_some_and(|base| base.tainted),
            schema_version: self.schema.version,
            sensitive_paths: self.mark(&value, paths).sensitive_paths(),
            attributes: Attributes::Value { value, ty: self.schema.implied_type().clone() },
            identity_schema_version: identity_schema.map_or(0, |schema| schema.version),
            identity: identity.map(|(value, schema)| Attributes::Value {
                value: value.unknown_as_null(),
                ty: schema.implied_type().clone(),
            }),
            private: returned.private,
            dependencies: base.map(|base| Arc::clone(&base.dependencies)).unwrap_or_default(),
            create_before_destroy: base.is_some_and(|base| base.create_before_destroy),
            skip_destroy: base.is_some_and(|base| base.skip_destroy),
        }
        .with_concealed_paths(base.map(Object::concealed_paths).unwrap_or_default())
    }

    /// Brings a stored object to today's schema. Only the provider can interpret what it stored.
    pub(super) async fn upgrade(&self, object: &Object) -> Fallible<Object> {
        self.check_not_newer(object.schema_version, self.schema.version)?;
        self.caller.engine.tell_secrets(|| self.secrets(&[&self.stored_secrets(object)]));
        let value = match self.as_built_in(object) {
            Some(value) => value,
            None => self.call_upgrade(object).await?,
        };
        self.check_returned(&value)?;
        if value.is_null() {
            return Err(self.provider_fault("Provider produced invalid object", "The upgraded object is null.").into());
        }
        let value = self.caller.values.compacted(self.node, value);
        let upgraded = provider::Object::with(value, object.private.clone(), self.upgrade_identity(object).await?);
        // What the schema alone calls sensitive is noted by the next refresh.
        Ok(Object { sensitive_paths: object.sensitive_paths.clone(), ..self.to_store(upgraded, &[], Some(object)) })
    }

    /// All that the built-in provider does to upgrade an object that fits its schema is to decode it.
    fn as_built_in(&self, object: &Object) -> Option<Value> {
        let Attributes::Json(text) = &object.attributes else { return None };
        if !self.provider_address.source.is_built_in() || object.schema_version != self.schema.version {
            return None;
        }
        json::decode(text.as_str().as_bytes(), self.schema.implied_type()).ok()
    }

    async fn call_upgrade(&self, object: &Object) -> Fallible<Value> {
        let mut stored = self.raw(object.schema_version, &object.attributes)?;
        if let (true, RawState::Json(json)) = (object.schema_version == self.schema.version, &mut stored.raw)
            && let std::borrow::Cow::Owned(stripped) = strip_removed_attributes(self.schema.implied_type(), json)
        {
            *json = stripped;
        }
        self.accept_about(self.provider.upgrade_state(UpgradeRequest::new(self.type_name(), stored)).await, object)
    }

    async fn upgrade_identity(&self, object: &Object) -> Fallible<Option<Value>> {
        let (Some(identity), Some(schema)) = (&object.identity, &self.schema.identity) else { return Ok(None) };
        self.check_not_newer(object.identity_schema_version, schema.version)?;
        if object.identity_schema_version == schema.version
            && let Ok(identity) = identity.decode(schema.implied_type())
        {
            return Ok(Some(identity));
        }
        let stored = self.raw(object.identity_schema_version, identity)?;
        self.accept(self.provider.upgrade_identity(UpgradeRequest::new(self.type_name(), stored)).await, &[]).map(Some)
    }

    /// The secret attributes of an object that need not fit today's schema, so they are found by name.
    fn stored_secrets(&self, object: &Object) -> Value {
        let concealed = object.concealed_paths();
        let is_secret = |name: &str| {
            let is_marked = object.sensitive_paths.iter().chain(&concealed).any(|path| first_name(path) == name);
            is_marked || self.block().attributes().get(name).is_some_and(|it| it.sensitive)
        };
        let value = object.attributes.to_json().ok().and_then(|text| json::decode_implied(text.as_bytes()).ok());
        let attributes = value.iter().filter_map(Value::as_entries).flatten();
        Value::tuple(attributes.filter(|(name, _)| is_secret(name)).map(|(_, value)| value.clone())).sensitive()
    }

    fn accept_about<T>(&self, reply: Reply<T>, stored: &Object) -> Fallible<T> {
        let secrets = (!reply.diagnostics.is_empty()).then(|| self.stored_secrets(stored));
        self.accept(reply, &Vec::from_iter(&secrets))
    }

    fn check_not_newer(&self, stored: u64, current: u64) -> Result<(), Diagnostic> {
        if stored <= current {
            return Ok(());
        }
        let (address, source) = (&self.address, &self.provider_address.source);
        let detail = format!("{address} is stored with schema version {stored}, but {source} knows only {current}.");
        let error = Diagnostic::error("Resource instance managed by newer provider version", detail);
        Err(error.with_hint("Select a newer version of the provider with `ferrosol init -upgrade`."))
    }

    fn raw(&self, version: u64, attributes: &Attributes) -> Result<Stored, Diagnostic> {
        let unwritable = |_| Diagnostic::error("Invalid stored object", format!("{} has no JSON form.", self.address));
        let raw = match attributes {
            Attributes::Flat(flat) => RawState::Flat((**flat).clone()),
            _ => RawState::Json(attributes.to_json().map_err(unwritable)?.into_owned().into_bytes()),
        };
        Ok(Stored::new(version, raw))
    }

    /// Has the provider take over an object that was stored under another resource type.
    pub(super) async fn convert(
        &self,
        object: &Object,
        from: &AbsInstance,
        source: &ProviderSource,
    ) -> Fallible<Object> {
        if !self.provider_schema.capabilities.move_state {
            let detail = format!("{} cannot turn {from} into {}.", self.provider_address.source, self.address);
            let error = Diagnostic::error("Unsupported move across resource types", detail);
            return Err(error.with_hint("Use a removed block and an import block instead.").into());
        }
        let stored = self.raw(object.schema_version, &object.attributes)?;
        let mut request = MoveRequest::new(self.type_name(), source.to_string(), &*from.resource.type_name, stored);
        request.source_private.clone_from(&object.private);
        let identity = object.identity.as_ref().map(|identity| self.raw(object.identity_schema_version, identity));
        request.source_identity = identity.transpose()?;
        // No line of the new block is at fault.
        let moved = self.without_block().accept_about(self.provider.move_state(request).await, object)?;
        self.check_returned(&moved.value)?;
        if moved.value.is_null() {
            return Err(self.provider_fault("Provider produced invalid object", "The moved object is null.").into());
        }
        Ok(self.to_store(moved, &object.sensitive_paths, Some(object)))
    }

    /// Reads an object as it is now; `None` if it is gone. If the provider defers, it stays as it was.
    pub(super) async fn refresh(&self, object: &Arc<Object>) -> Fallible<(Option<Arc<Object>>, Option<Deferred>)> {
        let shown = self.concealment().searched(marked(self.schema, object));
        let mut request = ReadRequest::new(self.type_name(), self.for_provider(object));
        (request.provider_meta, request.deferral_allowed) = (self.provider_meta.clone(), self.allows_deferral());
        // A refresh does not wait for the block, which could tell what is public.
        let is_hidden = self.concealment().may_be_named_by_secret(&self.address, object);
        let hidden = is_hidden.then(|| with_hidden_keys(&self.address));
        let address = hidden.as_ref().unwrap_or(&self.address);
        let timer = self.start_as(address, Activity::Refresh, (!is_hidden).then_some(&shown));
        let reply = self.provider.read(request).await;
        let now = reply.value.as_ref().filter(|_| !is_hidden);
        let now = now.map(|read| {
            self.mark(&read.object.value, &object.sensitive_paths).with_concealed_paths(&object.concealed_paths())
        });
        timer.finish(now.map(|now| self.concealment().searched(now)).as_ref(), reply.has_errors());

        let mut read = self.accept(reply, &[&shown])?;
        if self.check_deferral(read.deferred)?.is_some() {
            return Ok((Some(Arc::clone(object)), read.deferred));
        }
        self.check_returned(&read.object.value)?;
        if read.object.value.is_null() {
            return Ok((None, None));
        }
        read.object.value = normalize_legacy(self.block(), &read.object.value);
        let (now, before) = (read.object, self.for_provider(object));
        let is_same = (&now.value, &now.private, &now.identity) == (&before.value, &before.private, &before.identity);
        if is_same && shown.sensitive_paths() == object.sensitive_paths {
            return Ok((Some(Arc::clone(object)), None));
        }
        Ok((Some(Arc::new(self.to_store(now, &object.sensitive_paths, Some(object)))), None))
    }

    pub fn check_deferral(&self, deferred: Option<Deferred>) -> Result<Option<Deferred>, Diagnostic> {
        if deferred.is_some() && !self.allows_deferral() {
            return Err(
                self.provider_fault("Provider deferred a change", "It deferred, although it was not allowed to.")
            );
        }
        Ok(deferred)
    }

    /// The configuration to write for an object that has none.
    pub async fn suggest_config(&self, object: &Object) -> Fallible<Value> {
        let value = marked(self.schema, object);
        if !self.provider_schema.capabilities.generate_config {
            return Ok(value);
        }
        let reply =
            self.provider.generate_config(GenerateRequest::new(self.type_name(), value_of(object).clone())).await;
        Ok(self.mark(&self.accept(reply, &[&value])?, &[]))
    }

    /// Finds an existing object and reads it; the inner error is the provider's wish to defer.
    pub async fn import(&self, importing: &Importing) -> Fallible<Result<Arc<Object>, Deferred>> {
        let (target, id) = match importing {
            Importing::Id(id) => (ImportTarget::Id(id.clone()), Value::string(id.as_str())),
            Importing::SensitiveId(id) => (ImportTarget::Id(id.clone()), Value::string(id.as_str()).sensitive()),
            Importing::Identity(identity) => (ImportTarget::Identity(identity.unmarked_deep()), identity.clone()),
        };
        let mut request = ImportRequest::new(self.type_name(), target);
        request.deferral_allowed = self.allows_deferral();
        let shown = Value::object([("id", id)]);
        let timer = self.start(Activity::Import, Some(&shown));
        let reply = self.provider.import(request).await;
        timer.finish(Some(&shown), reply.has_errors());

        let without_block = self.without_block();
        let imported = without_block.accept(reply, &[&shown])?;
        if let Some(deferred) = self.check_deferral(imported.deferred)? {
            return Ok(Err(deferred));
        }
        let mut ours = imported.objects.into_iter().filter(|(type_name, _)| type_name == self.type_name());
        let missing = || {
            let detail = format!("The provider found no object to import as {}.", self.address);
            let error = Diagnostic::error("Cannot import non-existent remote object", detail);
            self.mentioning_block(error).with_hint("Check the id, and the provider's account and region.")
        };
        let (_, stub) = ours.next().filter(|(_, stub)| !stub.value.is_null()).ok_or_else(missing)?;
        if ours.next().is_some() {
            let detail = format!("The provider found several objects for {}, which can hold one.", self.address);
            return Err(self.mentioning_block(Diagnostic::error("Several objects to import", detail)).into());
        }
        self.check_returned(&stub.value)?;
        // The import block may soon be gone, so the object itself notes where it holds a secret id.
        let secrets = Secrets::within(&[&shown]);
        let noting = |object: Object| {
            let paths = found(&secrets, value_of(&object));
            Arc::new(object.with_concealed_paths(paths))
        };
        match self.refresh(&noting(self.to_store(stub, &[], None))).await? {
            (_, Some(deferred)) => Ok(Err(deferred)),
            (object, None) => Ok(Ok(noting(Arc::unwrap_or_clone(object.ok_or_else(missing)?)))),
        }
    }
}
