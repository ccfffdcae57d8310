//! Planning to delete or forget: objects that are no longer declared, deposed ones, and all of them in a destroy.

use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::decl::{Removed, When};
use ferrosol_model::addr::AbsInstance;
use ferrosol_model::plan::{Action, DeferralReason, PlanMode, ResourceChange};
use ferrosol_model::state::{Object, Slot};
use ferrosol_provider as provider;
use ferrosol_value::Value;

use super::deferral::reason_of;
use super::managed::identity_of;
use super::planner::{PlanEntry, Planner};
use crate::failure::Fallible;
use crate::graph::Fate;
use crate::ids::NodeId;
use crate::lifecycle::{Decision, Keeping, Missing, decide_removal};
use crate::values::{marked, value_of};

impl Planner {
    /// The `removed` block that keeps an undeclared resource's objects from being destroyed.
    fn keeping_block(&self, node: NodeId) -> Option<&Removed> {
        self.walk.graph.removed(node).filter(|(removal, _)| removal.fate == Fate::Forget).map(|(_, block)| block)
    }

    pub(super) fn forgets(&self, node: NodeId) -> bool {
        self.mode() != PlanMode::RefreshOnly && self.keeping_block(node).is_some()
    }

    pub(super) async fn plan_removals(self: &Arc<Self>, node: NodeId) -> Vec<Fallible<PlanEntry>> {
        if self.mode() == PlanMode::RefreshOnly {
            return Vec::new();
        }
        if self.refreshes_on_demand(node)
            && let Err(failure) = Box::pin(self.refresh_undeclared(node)).await
        {
            return vec![Err(failure)];
        }
        let mut items = Vec::new();
        let selection = &self.inputs.selection;
        for (index, loaded) in self.loaded(node).iter().enumerate().filter(|(_, it)| selection.destroys(&it.address)) {
            let stays = self.mode() == PlanMode::Normal && self.walk.values.may_be_declared(node, &loaded.address);
            let drops_deposed = self.mode() == PlanMode::Destroy || selection.aims_at(&loaded.address);
            let going =
                loaded.prior().objects().filter(|(slot, _)| if slot.is_some() { drops_deposed } else { !stays });
            items.extend(going.map(|(slot, object)| (node, index, slot.cloned(), Arc::clone(object))));
        }
        let planned = self.each(node, items, |this, (node, index, slot, object)| {
            Box::pin(async move { this.plan_removal(node, index, slot, &object).await })
        });
        let mut entries = planned.await;
        entries.extend(self.vanished_deposed(node).filter(|_| self.mode() == PlanMode::Normal).map(Ok));
        entries
    }

    pub(super) fn warn_of_kept_objects(&self, node: NodeId, entries: &[PlanEntry]) {
        let Some(kept) = due(entries).find(|it| it.action.forgets()) else {
            return;
        };
        let block = self.keeping_block(node);
        let which = match block {
            Some(_) => format!("The objects of {}", kept.address.config()),
            None if self.walk.keeping(node) != Keeping::AsStored => {
                format!("As it has destroy = false, objects of {}", kept.address.config())
            }
            None => format!("Objects of {} that are marked with skip_destroy", kept.address.config()),
        };
        let detail = format!("{which} will be dropped from the state. They stay, and can be imported again.");
        let warning = Diagnostic::warning("Some objects will no longer be managed", detail);
        self.walk.effects.reporter.report(warning.at(block.map(|block| &block.span)));
    }

    /// As in the peers, destroy provisioners run only for an instance's current object, and not if it is tainted.
    pub(super) fn warn_of_skipped_provisioners(&self, node: NodeId, entries: &[PlanEntry]) {
        let graph = &self.walk.graph;
        let provisioners = graph.declared(node).map(|it| &it.provisioners);
        let provisioners = provisioners.or(graph.removed(node).map(|(_, it)| &it.provisioners));
        let Some(provisioner) = provisioners.into_iter().flatten().find(|it| it.when == When::Destroy) else { return };
        let skipped = due(entries).filter(|change| change.action.destroys()).find_map(|change| {
            let (why, hint) = if change.deposed.is_some() {
                ("is left over from an earlier replacement", "Run the command yourself, if the object needs it.")
            } else if self.inputs.state.current(&change.address)?.tainted {
                ("is tainted", "To have it run, untaint the object and use -replace or -destroy.")
            } else if change.action == Action::CreateThenDelete {
                let hint = "To have it run, remove create_before_destroy here and from what depends on this resource.";
                ("is replaced with create_before_destroy", hint)
            } else {
                return None;
            };
            let detail = format!("It does not run for the object of {} that {why}.", change.address);
            Some(Diagnostic::warning("Destroy provisioner is skipped", detail).at(&provisioner.span).with_hint(hint))
        });
        self.walk.effects.reporter.report(Diagnostics::from_iter(skipped));
    }

    /// A deposed object that is already gone is listed, with nothing to do.
    fn vanished_deposed(&self, node: NodeId) -> impl Iterator<Item = PlanEntry> {
        self.loaded(node).iter().filter(|it| self.inputs.selection.aims_at(&it.address)).flat_map(move |loaded| {
            let deposed = loaded.previous.objects().filter(|(slot, _)| slot.is_some());
            deposed.filter(|(slot, _)| loaded.prior().object(*slot).is_none()).map(move |(slot, object)| {
                let entry = PlanEntry::new(loaded.address.clone(), loaded.provider.clone());
                let null = Value::null(value_of(object).ty().clone());
                let mut change = self.change(&entry, Decision::NO_OP, null.clone(), null);
                change.deposed = slot.cloned();
                PlanEntry { change: Some(Box::new(change)), ..entry }
            })
        })
    }

    async fn plan_removal(&self, node: NodeId, index: usize, slot: Slot, object: &Object) -> Fallible<PlanEntry> {
        let loaded = &self.loaded(node)[index];
        let instance = self.walk.instance(node, loaded.address.clone(), loaded.provider.key.clone())?;
        let is_dropped_by_edit = slot.is_none() && self.mode() == PlanMode::Normal;
        let missing = is_dropped_by_edit.then(|| self.missing_for(node, &loaded.address));
        let decision = decide_removal(
            object,
            &loaded.address.key,
            self.walk.graph.removed(node),
            missing,
            self.walk.keeping(node),
        );
        let (planned, deferred) = match decision.action {
            Action::Delete => instance.plan_deletion(object).await?,
            _ => (provider::Object::new(instance.null()), None),
        };
        if is_dropped_by_edit && decision.action == Action::Delete {
            self.inputs.moves.check_deletion(&loaded.address)?;
        }
        let mut entry = PlanEntry::new(loaded.address.clone(), loaded.provider.clone());
        let mut change = self.change(&entry, decision, marked(instance.schema, object), instance.null());
        change.deposed = slot;
        change.private = planned.private;
        change.before_identity = identity_of(Some(object));
        change.after_identity = planned.identity.filter(|identity| !identity.is_null());
        let waits = self.is_deferred(node).then_some(DeferralReason::DeferredPrerequisite);
        entry.deferral = deferred.or(loaded.deferred()).map(reason_of).or(waits);
        entry.change = Some(Box::new(change));
        Ok(entry)
    }

    fn missing_for(&self, node: NodeId, address: &AbsInstance) -> Missing<'_> {
        let has_module =
            || self.walk.values.module_instance_of(self.walk.graph.nodes[node].module, &address.module).is_some();
        match self.walk.graph.declared(node) {
            Some(resource) if has_module() => Missing::Key(&resource.repetition),
            Some(_) => Missing::ModuleInstance,
            None if self.inputs.moves.origin(address).is_some() => Missing::MoveTarget,
            None => Missing::Block,
        }
    }
}

/// The changes that are made in this round.
fn due(entries: &[PlanEntry]) -> impl Iterator<Item = &ResourceChange> {
    entries.iter().filter(|entry| entry.deferral.is_none()).filter_map(|entry| entry.change.as_deref())
}
