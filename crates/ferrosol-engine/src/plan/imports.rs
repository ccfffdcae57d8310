//! `import` blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrosol_eval::Expr;
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::ROOT;
use ferrosol_lang::decl::{Import, ImportSource};
use ferrosol_model::addr::{AbsInstance, InstanceKey, ModuleInstance};
use ferrosol_model::plan::{Action, Importing, PlanMode};
use ferrosol_value::{Type, Value};

use super::managed::identity_of;
use super::{Entry, Planner};
use crate::graph::NodeId;
use crate::lifecycle::{marked, mentioning, value_of};
use crate::schedule::Outcome;
use crate::walk::{Repeat, Scope, for_each};

/// What to import, by its target.
type Imports<'a> = BTreeMap<AbsInstance, (Importing, &'a Import)>;

impl Planner {
    /// What to import into a declared resource, by each instance's module instance and index.
    pub(super) fn imports_of(&self, node: NodeId) -> Outcome<BTreeMap<(usize, usize), Importing>> {
        let walk = &self.walk;
        let mut errors = Diagnostics::new();
        let mut by_place = BTreeMap::new();
        for (address, (importing, block)) in walk.ok(self.expand_imports(node))? {
            if let Some(place) = walk.place_of(node, &address) {
                by_place.insert((place.frame, place.index), importing);
            } else if !walk.may_be_declared(node, &address) && self.setting.state.current(&address).is_none() {
                let detail = format!("An import block names {address}, which the configuration does not declare.");
                let error = Diagnostic::error("Configuration for import target does not exist", detail);
                errors
                    .push(mentioning(error, Some(&block.span)).with_hint("Check its keys against count and for_each."));
            }
        }
        walk.ok(errors.into_result(by_place))
    }

    /// Imports into a resource that has no block yet, so that one can be written.
    pub(super) async fn plan_generated(self: &Arc<Self>, node: NodeId) -> Outcome<Vec<Outcome<Entry>>> {
        let walk = &self.walk;
        if self.mode() != PlanMode::Normal {
            return Ok(self.plan_removals(node).await);
        }
        let mut items = Vec::new();
        for (address, (importing, block)) in walk.ok(self.expand_imports(node))? {
            let hint = match self.setting.options.generate_config {
                false => "Write its resource block, or have one written with -generate-config-out=FILE.",
                true if address.module.is_root() && address.key.is_none() && block.for_each.is_none() => {
                    items.push((node, address, importing));
                    continue;
                }
                true => "Write its resource block: one is generated only in the root module, and for no key.",
            };
            let detail = format!("The configuration has no resource block for {address}.");
            let error = Diagnostic::error("Configuration for import target does not exist", detail);
            return Err(walk.fail(error.at(&block.to.span).with_hint(hint)));
        }
        Ok(self
            .each(
                items,
                |this, (node, address, importing)| async move { this.generate(node, address, importing).await },
            )
            .await)
    }

    async fn generate(&self, node: NodeId, address: AbsInstance, importing: Importing) -> Result<Entry, Diagnostics> {
        let instance = self.walk.instance(node, address, InstanceKey::None)?;
        let stored = self.loaded_at(node, &instance.address).and_then(|loaded| loaded.prior.current.clone());
        let importing = stored.is_none().then_some(importing);
        let object = match (&importing, stored) {
            (Some(importing), _) => instance.import(importing).await?.ok(),
            (None, stored) => stored,
        };
        let object = object.ok_or_else(|| {
            let detail =
                format!("The provider cannot import {} until its own configuration is known.", instance.address);
            Diagnostic::error("Cannot generate configuration yet", detail)
        })?;
        let value = marked(instance.schema, &object);
        let suggested = match instance.provider_schema.capabilities.generate_config {
            true => {
                let reply = instance.provider.generate_config(instance.type_name(), value_of(&object).clone()).await;
                instance.mark(&instance.accept(reply, &[&value])?, &[])
            }
            false => value.clone(),
        };
        let mut entry = Entry::new(instance.address.clone(), instance.provider_address.clone());
        let mut change = self.change(&entry, Action::NoOp, value.clone(), value);
        (change.before_identity, change.after_identity) = (identity_of(Some(&object)), identity_of(Some(&object)));
        (change.importing, change.generated_config) = (importing, Some(suggested));
        (entry.change, entry.prior) = (Some(change), Some(Some(object)));
        Ok(entry)
    }

    fn expand_imports(&self, node: NodeId) -> Result<Imports<'_>, Diagnostics> {
        let graph = &self.walk.graph;
        let (mut imports, mut errors) = (Imports::new(), Diagnostics::new());
        for block in graph.resources[&node].imports.iter().map(|index| &graph.module(ROOT).imports[*index]) {
            // Under deferral, what is unknown is imported in a later round.
            let expanded = self.expand_import(node, block);
            let expanded = if self.is_deferred(node) { expanded.ok() } else { errors.ok(expanded) };
            for (address, importing) in expanded.into_iter().flatten() {
                if let Some((_, first)) = imports.insert(address.clone(), (importing, block)) {
                    let detail =
                        format!("{address} is also the target at {}:{}.", first.span.file(), first.span.line());
                    errors.push(Diagnostic::error("Duplicate import", detail).at(&block.to.span));
                }
            }
        }
        errors.into_result(imports)
    }

    fn expand_import(&self, node: NodeId, block: &Import) -> Result<Vec<(AbsInstance, Importing)>, Diagnostics> {
        let scope = self.walk.scope(ROOT, 0);
        let repeats = match &block.for_each {
            None => vec![Repeat::at(InstanceKey::None)],
            Some(expr) => {
                let value = expr.evaluate(&scope)?;
                let repeats =
                    for_each(&value, true).and_then(|it| it.ok_or_else(|| "must be known during plan".to_owned()));
                let invalid =
                    |cause| Diagnostic::error("Invalid for_each argument", format!("The value of for_each {cause}."));
                repeats.map_err(|cause| invalid(cause).at(expr.span()))?
            }
        };
        let one = |repeat: &Repeat| {
            let scope = Scope { repeat, ..scope };
            let mut module = ModuleInstance::root();
            for (name, key) in &block.to.module {
                module = module.child(Arc::clone(name), key_of(key.as_ref(), &scope)?);
            }
            let resource = self.walk.graph.resources[&node].address.resource.absolute(module);
            Ok((resource.instance(key_of(block.to.key.as_ref(), &scope)?), self.source_of(node, block, &scope)?))
        };
        repeats.iter().map(one).collect()
    }

    fn source_of(&self, node: NodeId, block: &Import, scope: &Scope<'_>) -> Result<Importing, Diagnostics> {
        match &block.source {
            ImportSource::Id(expr) => {
                let id = plain(expr, scope, "id")?.convert(&Type::String).ok();
                let id = id.as_ref().and_then(Value::as_str).filter(|id| !id.is_empty());
                Ok(Importing::Id(
                    id.ok_or_else(|| invalid(expr, "id", "must be a string that is not empty"))?.to_owned(),
                ))
            }
            ImportSource::Identity(expr) => {
                let schema = self.walk.schema_of(node).and_then(|schema| schema.identity.as_ref());
                let schema =
                    schema.ok_or_else(|| invalid(expr, "identity", "is not supported by this resource type"))?;
                let attributes = schema.block.attributes().iter();
                let ty = Type::object_with_optional(
                    attributes.map(|(name, it)| (name.as_str(), it.implied_type(), !it.required)),
                );
                let identity = plain(expr, scope, "identity")?.convert(&ty);
                Ok(Importing::Identity(
                    identity.map_err(|error| invalid(expr, "identity", &format!("does not fit: {error}")))?,
                ))
            }
        }
    }
}

fn invalid(expr: &Expr, what: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("Invalid import {what}"), format!("The {what} {cause}.")).at(expr.span())
}

/// The value of a part of an import block, which the plan shows and keeps.
fn plain(expr: &Expr, scope: &Scope<'_>, what: &str) -> Result<Value, Diagnostics> {
    let value = expr.evaluate(scope)?;
    let cause = if value.has_unknown() {
        "must be known during plan, but depends on something that is not applied yet"
    } else if value.deep_marks().is_secret() {
        "must be neither sensitive nor ephemeral"
    } else if value.is_null() {
        "must not be null"
    } else {
        return Ok(value);
    };
    Err(invalid(expr, what, cause).into())
}

fn key_of(expr: Option<&Expr>, scope: &Scope<'_>) -> Result<InstanceKey, Diagnostics> {
    let Some(expr) = expr else { return Ok(InstanceKey::None) };
    let key = plain(expr, scope, "key")?;
    let key = key.as_str().map(InstanceKey::from).or(key.as_i64().map(InstanceKey::Int));
    Ok(key.ok_or_else(|| invalid(expr, "key", "must be a string or a whole number"))?)
}
