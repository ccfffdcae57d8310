//! Data sources: read during plan if they can be, and otherwise during apply.

use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_model::addr::ModuleInstance;
use ferrosol_model::plan::{Action, DeferralReason, PlanMode};
use ferrosol_provider as provider;
use ferrosol_value::Value;
use foldhash::HashSet;

use super::planner::{PlanEntry, Planner};
use crate::builtin;
use crate::failure::Fallible;
use crate::ids::{InstanceId, NodeId};
use crate::lifecycle::{ResourceInstance, decide_read};
use crate::values::marked;

impl Planner {
    pub(super) async fn plan_data(self: &Arc<Self>, node: NodeId) -> Vec<Fallible<PlanEntry>> {
        let walk = &self.walk;
        let (everywhere, in_modules) = self.pending_for(node);
        let waits = |instance_id: InstanceId| {
            (instance_id, everywhere || in_modules.contains(&walk.values.instances_at(instance_id).address.module))
        };
        let items = self.selected_instances(node).into_iter().map(waits).collect();
        let mut entries =
            self.each(node, items, |this, (instance_id, waits)| Box::pin(this.plan_read(instance_id, waits))).await;

        // A node that runs only so that a dependant of a target can be destroyed keeps what it has stored.
        let stored = self.selected_stored(node).filter(|_| self.inputs.selection.refreshes(node));
        let orphans = stored.filter(|(address, ..)| !walk.values.may_be_declared(node, address));
        entries.extend(orphans.map(|(address, provider, _)| {
            Ok(PlanEntry { prior: Some(None), ..PlanEntry::new(address, provider.clone()) })
        }));
        entries
    }

    /// Whether all of a data source's instances must wait for a pending change, or else those in which modules.
    /// A resource of the same module counts only in its own instance of that module.
    fn pending_for(&self, node: NodeId) -> (bool, HashSet<ModuleInstance>) {
        let graph = &self.walk.graph;
        let mut in_modules = HashSet::default();
        for awaited in self.inputs.dependencies.awaited_by_data(node) {
            let mut pending = self.entries(awaited).iter().filter(|entry| match &self.guards {
                Some(guards) => guards.postpones(node, self.normal_action(awaited, entry)),
                None => entry.action() != Action::NoOp,
            });
            if graph.resources[&awaited].address.module == graph.resources[&node].address.module {
                in_modules.extend(pending.map(|entry| entry.address.module.clone()));
            } else if pending.next().is_some() {
                return (true, in_modules);
            }
        }
        (false, in_modules)
    }

    async fn plan_read(&self, instance_id: InstanceId, waits: bool) -> Fallible<PlanEntry> {
        let walk = &self.walk;
        let instance = walk.instance_at(instance_id)?;
        let mut entry = PlanEntry {
            instance_id: Some(instance_id),
            ..PlanEntry::new(instance.address.clone(), instance.provider_address.clone())
        };
        let is_read = self.inputs.reads() && self.inputs.selection.refreshes(instance_id.node);
        let value = match is_read || self.mode() != PlanMode::Destroy {
            true => self.read_or_postpone(&instance, instance_id, waits, &mut entry).await?,
            false => self.stored_data(&instance),
        };
        if value.has_concealed() && builtin::is_remote_state(instance.schema) {
            // The objects that are refreshed next may hold the secrets that it read last time.
            walk.values.note_concealed(instance_id.node, &self.stored_data(&instance));
        }
        walk.evaluation().check_postconditions(instance_id, &value)?;
        walk.values.set_value_at(instance_id, value);
        Ok(entry)
    }

    fn stored_data(&self, instance: &ResourceInstance<'_>) -> Value {
        self.walk.values.stored_value(instance.node, &instance.address, self.inputs.state.current(&instance.address))
    }

    async fn read_or_postpone(
        &self,
        instance: &ResourceInstance<'_>,
        instance_id: InstanceId,
        waits: bool,
        entry: &mut PlanEntry,
    ) -> Fallible<Value> {
        let walk = &self.walk;
        walk.evaluation().check_preconditions(instance_id)?;
        let config = instance.configuration(&walk.values.scope_at(instance_id))?;
        let check = instance.declared.and_then(|data| data.check);
        let mut value = instance.unread(&config);
        entry.deferral = self.deferral(instance_id, None).filter(|_| self.mode() != PlanMode::Destroy);

        let states = walk.effects.engine.remote_states.as_deref().filter(|_| builtin::is_remote_state(instance.schema));
        let unsettled =
            states.filter(|_| !config.has_unknown()).and_then(|it| builtin::unsettled(it, &config.unmarked_deep()));
        if let Some((object, is_deferred)) = &unsettled {
            entry.deferral = entry.deferral.or(is_deferred.then_some(DeferralReason::DeferredPrerequisite));
            value = if waits { value } else { instance.foreseen(object.clone(), &config) };
        }
        let mut is_postponed = unsettled.is_some()
            || config.has_unknown()
            || waits
            || entry.deferral.is_some()
            || walk.values.is_placeholder(instance_id);
        if is_postponed {
            // A provider that is configured from it still has objects to delete.
            if self.guards.as_ref().is_some_and(|guards| guards.configures_provider(instance_id.node)) {
                return Ok(self.stored_data(instance));
            }
            let unknown = config.as_entries().into_iter().flatten().filter(|(_, value)| value.has_unknown());
            entry.edited = unknown.map(|(name, value)| (Arc::clone(name), value.unmarked_deep())).collect();
            entry.prior = entry.deferral.is_none().then_some(None);
        } else {
            let mut is_valid = false;
            let read = async {
                instance.validate(&config).await?;
                is_valid = true;
                instance.read(&config).await
            };
            match (read.await, check) {
                (Ok(Ok(object)), _) => {
                    value = instance.concealing(&marked(instance.schema, &object), &config, None);
                    entry.prior = Some(Some(Arc::new(object)));
                }
                (Ok(Err(deferred)), _) => {
                    entry.deferral = self.deferral(instance_id, Some(deferred));
                    is_postponed = true;
                }
                (Err(errors), Some(check)) => {
                    walk.evaluation().fail_check_read(instance_id, check, errors);
                    let unread = provider::Object::new(value.unmarked_deep());
                    entry.prior = Some(Some(Arc::new(instance.to_store(unread, &config.sensitive_paths(), None))));
                }
                (Err(errors), None) if is_valid && !errors.is_final() && self.may_appear(instance, &config) => {
                    walk.effects.reporter.report(not_there_yet(errors.into()));
                    // Read during apply, it could still fail, after objects were destroyed for its unknown result.
                    (entry.deferral, is_postponed) = (Some(DeferralReason::AbsentPrerequisite), true);
                }
                (Err(errors), None) => return Err(errors),
            }
        }
        let decision = decide_read(&config, is_postponed, check.is_some()).filter(|_| self.mode() == PlanMode::Normal);
        entry.change = decision.map(|decision| Box::new(self.change(entry, decision, instance.null(), value.clone())));
        Ok(value)
    }

    /// Whether a data source that fails may be looking for what another root is about to create. Not so if it has
    /// found the same before.
    fn may_appear(&self, instance: &ResourceInstance<'_>, config: &Value) -> bool {
        let asks_anew = || {
            let (stored, arguments) = (self.stored_data(instance), config.as_entries().into_iter().flatten());
            self.inputs.state.current(&instance.address).is_none()
                || arguments
                    .filter(|(_, value)| value.as_str().is_some())
                    .any(|(name, value)| stored.get(name).is_some_and(|before| !before.eq_unmarked(value)))
        };
        self.mode() == PlanMode::Normal
            && self.walk.effects.engine.upstream().creates
            && !builtin::is_remote_state(instance.schema)
            && asks_anew()
    }
}

fn not_there_yet(errors: Diagnostics) -> Diagnostics {
    let warning = |error: &Diagnostic| {
        let detail = format!(
            "It fails now, but a root that is applied first may create what it looks for. {}: {}",
            error.summary, error.detail
        );
        let mut warning = Diagnostic::warning("A data source is deferred", detail);
        (warning.span, warning.address) = (error.span.clone(), error.address.clone());
        warning
    };
    errors.iter().filter(|each| each.is_error()).map(warning).collect()
}
