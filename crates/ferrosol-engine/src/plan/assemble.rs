//! Putting the results of the walk together as a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::ROOT;
use ferrosol_model::addr::{AbsResource, Mode};
use ferrosol_model::plan::{Action, DeferralReason, DeferredChange, OutputChange, Plan, PlanMode, ResourceChange};
use ferrosol_model::state::{InstanceState, ResourceState, State};
use ferrosol_value::Value;

use super::planner::{PlanEntry, Planner};
use super::trace::{Causes, trace};
use crate::conceal::conceal_old_values;
use crate::graph::Selection;
use crate::ids::NodeId;
use crate::order::check_order;
use crate::schedule::finished;

impl Planner {
    pub(super) async fn finish(self: &Arc<Self>, diagnostics: &mut Diagnostics) -> Plan {
        let this = Arc::clone(self);
        let outline = tokio::spawn(async move { this.outline() });
        let (walk, inputs) = (&self.walk, &self.inputs);
        let mut found = walk.effects.reporter.take();
        let (causes, output_causes) = trace(self, &mut found);
        found.extend(self.deletions_in_doubt());
        // A wrong move explains the other errors, and may be all that is wrong.
        let wrong_moves = inputs.moves.check_against(walk);
        diagnostics.extend(if wrong_moves.is_empty() { found } else { wrong_moves });
        diagnostics.extend(self.unmatched_addresses());
        if inputs.selection.is_partial() {
            let detail = "The plan covers only what -target or -exclude select, and may leave other changes out.";
            diagnostics.push(Diagnostic::warning("Resource targeting is in effect", detail));
        }

        let (changes, deferred) = self.changes(causes);
        let mut plan = Plan { changes, deferred, output_causes, ..finished(outline.await) };
        plan.schemas = walk.effects.providers.schemas_in_use(&walk.effects.engine, &[&inputs.state, &plan.prior_state]);
        plan.function_results = walk.values.file_results();
        plan.errored = diagnostics.has_errors();
        plan.has_deferred_outputs = self.defers_any(&plan.outputs);
        plan.invocations = self.take_invocations(&plan.changes);
        if !plan.errored {
            diagnostics.extend(self.nothing_to_invoke(&plan));
        }
        plan.errored = diagnostics.has_errors();
        plan.applyable = !plan.errored && (has_effect(&plan, &inputs.selection) || !plan.invocations.is_empty());
        if !plan.errored {
            plan.twins = self.twins();
            diagnostics.extend(check_order(inputs.graph.as_ref(), &inputs.dependencies, &plan));
            plan.errored = diagnostics.has_errors();
            plan.applyable &= !plan.errored;
        }
        conceal_old_values(&walk.values, &mut plan);
        plan
    }

    /// The parts of the plan that need no causes, and so can be put together while those are traced.
    fn outline(&self) -> Plan {
        let (inputs, options) = (&self.inputs, &self.inputs.options);
        let (previous_state, mut prior_state) = self.states();
        let mut plan = Plan {
            mode: options.mode,
            refresh: options.refresh,
            unread_objects: self.unread_objects(),
            timestamp: inputs.timestamp.clone(),
            targets: options.targets.clone(),
            excludes: options.excludes.clone(),
            outputs: self.output_changes(&mut prior_state),
            settled_outputs: self.settled_outputs(),
            drift: if options.mode == PlanMode::Destroy { Vec::new() } else { self.drift() },
            checks: self.walk.values.checks.results(&self.walk.graph),
            previous_state,
            prior_state,
            ..Plan::default()
        };
        (plan.variables, plan.apply_time_variables) = self.variables();
        plan.relevant_attributes = self.relevant_attributes(&plan);
        plan
    }

    /// The changes to make now, and those that wait for a later round, each in the order of their addresses.
    fn changes(&self, mut causes: Causes) -> (Vec<ResourceChange>, Vec<DeferredChange>) {
        // Changes are large, so they are put in order before they are copied.
        let mut entries: Vec<_> = self.all_entries().filter(|(_, entry)| entry.change.is_some()).collect();
        entries.sort_by_key(|&(_, entry)| entry.change.as_deref().map(|change| (&change.address, &change.deposed)));
        let (mut now, mut later) = (Vec::with_capacity(entries.len()), Vec::new());
        let still_needed = self.needed_by_deferred();
        for (node, entry) in entries {
            let Some(mut change) = entry.change.as_deref().cloned() else { continue };
            change.causes = causes.take(&change);
            let resource = &self.walk.graph.resources[&node].address;
            let is_needed = change.action == Action::Delete && still_needed.contains(resource);
            match entry.deferral.or(is_needed.then_some(DeferralReason::DeferredPrerequisite)) {
                Some(reason) => later.push(DeferredChange { reason, shown_address: self.shown_address(entry), change }),
                None => now.push(change),
            }
        }
        (now, later)
    }

    pub fn all_entries(&self) -> impl Iterator<Item = (NodeId, &PlanEntry)> {
        self.walk.graph.ids().flat_map(|node| self.entries(node).iter().map(move |entry| (node, entry)))
    }

    /// The previous run's state in today's schemas, and the prior state.
    fn states(&self) -> (State, State) {
        let all_loaded = || self.walk.graph.stored.iter().flat_map(|stored| self.loaded(stored.node));
        let mut previous = self.inputs.state.clone();
        all_loaded().for_each(|it| previous.set_instance(&it.address, &it.provider, it.previous.clone()));
        let mut prior = previous.clone();
        for loaded in all_loaded().filter(|loaded| loaded.has_news()) {
            prior.set_instance(&loaded.address, &loaded.provider, loaded.prior().clone());
        }
        for (_, entry) in self.all_entries() {
            if let Some(object) = &entry.prior {
                prior.set_object(&entry.address, &entry.provider, None, object.clone());
            }
        }
        (previous, prior)
    }

    /// The values to keep in the plan, and the names of the variables that must be given again.
    fn variables(&self) -> (BTreeMap<String, Value>, BTreeSet<String>) {
        let (mut kept, mut ephemeral) = (BTreeMap::new(), BTreeSet::new());
        for variable in &self.walk.graph.module(ROOT).variables {
            let given = self.inputs.options.variables.get(&*variable.name).map(|input| &input.value);
            if !variable.ephemeral {
                kept.extend(
                    given.or(variable.default.as_ref()).map(|value| (variable.name.to_string(), value.clone())),
                );
            } else if given.is_some_and(|value| !value.is_null()) {
                ephemeral.insert(variable.name.to_string());
            }
        }
        (kept, ephemeral)
    }
}

fn has_effect(plan: &Plan, selection: &Selection) -> bool {
    let (previous, prior) = (&plan.previous_state, &plan.prior_state);
    if plan.mode == PlanMode::RefreshOnly {
        let is_renewed = |(name, change): (&String, &OutputChange)| {
            let stored = |state: &State| {
                state.outputs.get(name.as_str()).map(|it| (it.value.clone(), it.sensitive, it.deprecated.clone()))
            };
            change.action != Action::NoOp && stored(previous) != stored(prior)
        };
        let is_relabelled = |(address, now): (&AbsResource, &ResourceState)| {
            let labels =
                |it: &InstanceState| (it.objects().count(), it.current.as_ref().map(|it| it.create_before_destroy));
            previous.resources.get(address).is_some_and(|before| {
                before.provider != now.provider
                    || !before.instances.values().map(labels).eq(now.instances.values().map(labels))
            })
        };
        return plan.drift.iter().any(|change| change.action != Action::NoOp)
            || plan.outputs.iter().any(is_renewed)
            || prior.resources.iter().any(is_relabelled);
    }
    let drops_data =
        || prior.instances().any(|(address, ..)| address.resource.mode == Mode::Data && selection.destroys(&address));
    plan.outputs.values().any(|change| change.action != Action::NoOp)
        || plan.changes.iter().any(ResourceChange::has_effect)
        || plan.mode == PlanMode::Destroy && drops_data()
}
