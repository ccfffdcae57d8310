//! Planning the declared instances of a managed resource.

use std::sync::Arc;

use ferrosol_hcl::Diagnostic;
use ferrosol_model::addr::InstanceKey;
use ferrosol_model::plan::{Action, Importing, PlanMode, ResourceChange};
use ferrosol_model::state::{Attributes, DependencyList, Object};
use ferrosol_value::{Type, Value};

use super::load::LoadedInstance;
use super::planner::{PlanEntry, Planner};
use crate::evaluate::check_connection_types;
use crate::event::Activity;
use crate::failure::{Fallible, all, internal_error};
use crate::ids::{InstanceId, NodeId};
use crate::lifecycle::Forced;
use crate::limits::MAX_INSTANCES;
use crate::values::ValueShape;

impl Planner {
    pub(super) async fn plan_managed(self: &Arc<Self>, node: NodeId) -> Fallible<Vec<Fallible<PlanEntry>>> {
        let instance_ids = self.selected_instances(node);
        if self.mode() == PlanMode::RefreshOnly {
            let entries = instance_ids.into_iter().map(|instance_id| self.as_refreshed(instance_id)).collect();
            self.show_only_stored(node);
            return Ok(entries);
        }
        self.warn_of_vague_replacement(node);
        let mut imports = self.imports_of(node, &instance_ids)?;
        let items = instance_ids.into_iter().map(|instance_id| (instance_id, imports.remove(&instance_id))).collect();
        Ok(self.each(node, items, |this, (id, importing)| Box::pin(this.plan_instance(id, importing))).await)
    }

    async fn plan_instance(&self, instance_id: InstanceId, importing: Option<Importing>) -> Fallible<PlanEntry> {
        let walk = &self.walk;
        let instance = walk.instance_at(instance_id)?;
        let loaded =
            self.loaded_at(instance_id.node, &instance.address).filter(|_| !walk.values.is_placeholder(instance_id));
        let mut prior = loaded.and_then(|loaded| loaded.prior().current.clone());
        let mut deferred = loaded.and_then(LoadedInstance::deferred);
        let importing = importing.filter(|_| loaded.is_none_or(|loaded| loaded.previous.current.is_none()));
        if let Some(importing) = &importing {
            match instance.import(importing).await? {
                Ok(imported) => prior = Some(imported),
                Err(deferral) => deferred = Some(deferral),
            }
        }

        let mut entry = PlanEntry {
            instance_id: Some(instance_id),
            ..PlanEntry::new(instance.address.clone(), instance.provider_address.clone())
        };
        entry.triggers = self.fired_triggers(instance_id)?;
        let forced = Forced {
            by_request: self.inputs.options.replace.contains(&instance.address),
            by_triggers: !entry.triggers.is_empty(),
            creates_first: self.inputs.selection.creates_first(instance_id.node),
            keeping: walk.keeping(instance_id.node),
        };
        walk.evaluation().check_preconditions(instance_id)?;
        let config = instance.configuration(&walk.values.scope_at(instance_id))?;
        let timer = instance.start(Activity::Plan, None);
        let is_unread = |it: &&LoadedInstance| !it.is_claimed() && it.previous.current.is_some();
        let unread = loaded.filter(is_unread).filter(|_| self.refreshes_on_demand(instance_id.node));
        let planned = match (instance.validate(&config).await, unread) {
            (Ok(()), None) => instance.plan(prior.as_deref(), &config, forced).await,
            (Ok(()), Some(loaded)) => Box::pin(self.plan_unread(&instance, loaded, &config, forced)).await,
            (Err(failure), _) => Err(failure),
        };
        timer.finish(None, planned.is_err());
        let (decision, proposal) = planned?;
        if let Some(loaded) = unread {
            (prior, deferred) = (loaded.prior().current.clone(), loaded.deferred());
        }

        let was_planned_twice = decision.action.is_replace() && prior.as_ref().is_some_and(|prior| !prior.tainted);
        let before = if proposal.before.is_null() { instance.value_or_null(prior.as_deref()) } else { proposal.before };
        let mut change = self.change(&entry, decision, before, proposal.after.clone());
        change.configured_marks = was_planned_twice.then(|| config.sensitive_paths());
        change.before_identity = identity_of(prior.as_deref());
        change.after_identity = proposal.planned.identity.filter(|identity| !identity.is_null());
        change.replace_paths = proposal.replace_paths;
        change.private = proposal.planned.private;
        change.importing = importing.map(|it| as_found(it, prior.as_deref()));
        entry.deferral = self.deferral(instance_id, deferred.or(proposal.deferred));
        if entry.deferral.is_none() {
            let was_refreshed = loaded.is_some_and(LoadedInstance::was_refreshed);
            let is_unchanged = decision.action == Action::NoOp;
            let prior = prior.map(|it| if is_unchanged { instance.noting_concealed(it, &proposal.after) } else { it });
            let prior = prior.map(|prior| self.annotate(instance_id.node, prior, was_refreshed, is_unchanged));
            let is_loaded = |prior: &Arc<Object>| loaded.is_some_and(|it| it.has_current(prior, &entry.provider));
            entry.prior = prior.filter(|prior| !is_loaded(prior)).map(Some);
        }
        (entry.change, entry.edited) = (Some(Box::new(change)), proposal.edited);
        walk.evaluation().check_postconditions(instance_id, &proposal.after)?;
        if let Some(declared) = instance.declared.filter(|it| !it.provisioners.is_empty())
            && (decision.action == Action::Create || decision.action.is_replace())
        {
            let scope = walk.values.scope_at(instance_id).with_object(&proposal.after);
            check_connection_types(&declared.provisioners, &scope)?;
        }
        walk.values.set_value_at(instance_id, proposal.after);
        Ok(entry)
    }

    /// An instance in a refresh-only plan: its value is that of its refreshed object.
    fn as_refreshed(&self, instance_id: InstanceId) -> Fallible<PlanEntry> {
        let (entry, value) = self.refreshed(instance_id)?;
        self.walk.evaluation().check_preconditions(instance_id)?;
        self.walk.evaluation().check_postconditions(instance_id, &value)?;
        self.walk.values.set_value_at(instance_id, value);
        Ok(entry)
    }

    /// The entry of an instance that is not changed to fit its block, and the value of its refreshed object.
    pub(super) fn refreshed(&self, instance_id: InstanceId) -> Fallible<(PlanEntry, Value)> {
        let (walk, address) = (&self.walk, self.walk.values.address_at(instance_id));
        let loaded = self.loaded_at(instance_id.node, &address).filter(|_| !walk.values.is_placeholder(instance_id));
        let prior = loaded.and_then(|loaded| loaded.prior().current.clone());
        let value = walk.values.stored_value(instance_id.node, &address, prior.as_ref());
        let provider = match loaded {
            Some(loaded) => loaded.provider.clone(),
            None => walk.graph.provider_of(instance_id.node).ok_or_else(internal_error)?.address.clone(),
        };
        let was_refreshed = loaded.is_some_and(LoadedInstance::was_refreshed);
        let prior =
            prior.filter(|_| was_refreshed).map(|prior| Some(self.annotate(instance_id.node, prior, true, false)));
        Ok((PlanEntry { instance_id: Some(instance_id), prior, ..PlanEntry::new(address, provider) }, value))
    }

    /// A refresh-only plan makes no instance, so expressions see only those that exist.
    fn show_only_stored(&self, node: NodeId) {
        let walk = &self.walk;
        for instances in
            walk.values.each_expansion(node).map(|(_, it)| it).filter(|it| it.expansion.shape != ValueShape::Single)
        {
            let shape = instances.expansion.shape;
            let stored = self.inputs.state.resources.get(&instances.address).into_iter().flat_map(|it| &it.instances);
            let mut values = Vec::new();
            for (key, objects) in stored.filter(|(key, _)| shape.admits(key)) {
                let address = instances.address.instance(key.clone());
                let object = self.loaded_at(node, &address).map_or(&objects.current, |loaded| &loaded.prior().current);
                if object.is_some() {
                    // A gap among the indexes is unknown.
                    let index =
                        if let InstanceKey::Int(index) = key { usize::try_from(*index).unwrap_or(0) } else { 0 };
                    values.resize(index.min(MAX_INSTANCES).max(values.len()), (key, Value::DYNAMIC));
                    values.push((key, walk.values.stored_value(node, &address, object.as_ref())));
                }
            }
            instances.set_whole(instances.expansion.concealing(shape.assemble(values.into_iter())));
        }
    }

    /// Notes in a prior object what the configuration says of its order. An object that is about to change also keeps
    /// the dependencies that it had, as its removal must respect them.
    fn annotate(&self, node: NodeId, object: Arc<Object>, was_refreshed: bool, is_unchanged: bool) -> Arc<Object> {
        let configured = self.inputs.dependencies.addresses(node);
        let dependencies = if object.dependencies == *configured || !is_unchanged && !was_refreshed {
            Arc::clone(&object.dependencies)
        } else if is_unchanged {
            Arc::clone(configured)
        } else {
            union(&object.dependencies, configured)
        };
        let create_before_destroy = self.inputs.selection.creates_first(node);
        let skip_destroy = self.walk.keeping(node).marks(Some(&object));
        if Arc::ptr_eq(&dependencies, &object.dependencies)
            && (create_before_destroy, skip_destroy) == (object.create_before_destroy, object.skip_destroy)
        {
            return object;
        }
        Arc::new(Object { dependencies, create_before_destroy, skip_destroy, ..Object::clone(&object) })
    }

    fn warn_of_vague_replacement(&self, node: NodeId) {
        let repeated = self
            .walk
            .values
            .each_expansion(node)
            .map(|(_, it)| it)
            .filter(|it| it.expansion.shape != ValueShape::Single);
        let replace = &self.inputs.options.replace;
        for instances in repeated.filter(|it| replace.contains(&it.address.instance(InstanceKey::None))) {
            let detail =
                format!("{} has count or for_each, so -replace selects nothing without a key.", instances.address);
            let warning = Diagnostic::warning("Incompletely-matched force-replace resource instance", detail);
            self.walk.effects.reporter.report(warning.with_hint("Give one -replace for each instance, with its key."));
        }
    }

    pub(super) fn check_prevent_destroy(&self, node: NodeId, entries: &[PlanEntry]) -> Fallible {
        let Some((resource, guard)) =
            self.walk.graph.declared(node).and_then(|it| Some((it, it.lifecycle.prevent_destroy.as_ref()?)))
        else {
            return Ok(());
        };
        let changes =
            entries.iter().filter(|entry| entry.deferral.is_none()).filter_map(|entry| entry.change.as_deref());
        let check = |change: &ResourceChange| -> Fallible {
            let address = &change.address;
            let value =
                guard.evaluate(&self.walk.values.scope_within(self.walk.graph.nodes[node].module, &address.module))?;
            let flag = value.convert(&Type::Bool).ok().filter(|flag| !flag.marks().is_restricted());
            let error = match flag.and_then(|flag| flag.as_bool()) {
                Some(false) => return Ok(()),
                Some(true) => {
                    let detail = format!("{address} has lifecycle.prevent_destroy set, but the plan would destroy it.");
                    let error = Diagnostic::error("Instance cannot be destroyed", detail).at(&resource.span);
                    error.with_hint(
                        "Undo the edit that destroys it, narrow the plan with -target, or unset prevent_destroy.",
                    )
                }
                None => {
                    let detail = format!("To destroy {address}, this must be false, known now, and no secret.");
                    let hint = "If its module instance is gone, put that back and destroy it with -target first.";
                    Diagnostic::error("Invalid value for prevent_destroy", detail).at(guard.span()).with_hint(hint)
                }
            };
            Err(error.into())
        };
        all(changes.filter(|change| change.action.destroys() && change.deposed.is_none()).map(check)).map(drop)
    }
}

/// An import as the plan shows it: an identity is completed by that of the object that was found.
pub fn as_found(importing: Importing, object: Option<&Object>) -> Importing {
    match (importing, identity_of(object)) {
        (Importing::Identity(written), found) => Importing::Identity(found.unwrap_or_else(|| written.unmarked_deep())),
        (importing, _) => importing,
    }
}

pub fn identity_of(object: Option<&Object>) -> Option<Value> {
    object?.identity.as_ref().and_then(Attributes::value).cloned()
}

fn union(stored: &DependencyList, configured: &DependencyList) -> DependencyList {
    let further: Vec<_> = stored.iter().filter(|address| configured.binary_search(address).is_err()).collect();
    if further.is_empty() { Arc::clone(configured) } else { configured.iter().chain(further).cloned().collect() }
}
