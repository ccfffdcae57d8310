//! Putting the results of the walk together as a plan.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::ROOT;
use ferrosol_model::addr::{AbsResource, ConfigResource, InstanceKey, Mode};
use ferrosol_model::plan::{Action, DeferralReason, DeferredChange, OutputChange, Plan, PlanMode, ResourceChange};
use ferrosol_model::state::{InstanceState, Object, Output, ResourceState, State};
use ferrosol_value::Value;
use foldhash::HashSet;

use super::{Entry, Planner};
use crate::graph::{Kind, NodeId, Selection};
use crate::lifecycle::{marked, value_of};

impl Planner {
    pub(super) fn finish(&self, diagnostics: &mut Diagnostics) -> Plan {
        let (walk, setting, options) = (&self.walk, &self.setting, &self.setting.options);
        let mut found = walk.take_diagnostics();
        let mut causes = crate::trace::trace(self, &mut found);
        // A wrong move explains the other errors, and may be all that is wrong.
        let wrong_moves = setting.moves.check_against(walk);
        diagnostics.extend(if wrong_moves.is_empty() { found } else { wrong_moves });
        if setting.selection.is_partial() {
            let detail = "The plan covers only what -target or -exclude select, and may leave other changes out.";
            diagnostics.push(Diagnostic::warning("Resource targeting is in effect", detail));
        }

        let (previous_state, mut prior_state) = self.states();
        let mut plan = Plan {
            mode: options.mode,
            refresh: options.refresh,
            timestamp: setting.timestamp.clone(),
            targets: options.targets.clone(),
            excludes: options.excludes.clone(),
            outputs: self.output_changes(&mut prior_state),
            drift: if options.mode == PlanMode::Destroy { Vec::new() } else { self.drift() },
            checks: walk.checks.results(&walk.graph),
            schemas: walk.providers.schemas_in_use(&walk.engine, &[&setting.state, &prior_state]),
            function_results: walk.environment.file_results(),
            errored: diagnostics.has_errors(),
            previous_state,
            prior_state,
            ..Plan::default()
        };
        (plan.variables, plan.apply_time_variables) = self.variables();
        let still_needed = self.needed_by_deferred();
        for (node, entry) in self.all_entries() {
            let Some(mut change) = entry.change.clone() else { continue };
            change.causes = causes.take(&change);
            let is_needed =
                change.action == Action::Delete && still_needed.contains(&walk.graph.resources[&node].address);
            match entry.deferral.or(is_needed.then_some(DeferralReason::DeferredPrerequisite)) {
                Some(reason) => {
                    plan.deferred.push(DeferredChange { reason, shown_address: self.shown_address(entry), change })
                }
                None => plan.changes.push(change),
            }
        }
        plan.changes.sort_by(|one, other| (&one.address, &one.deposed).cmp(&(&other.address, &other.deposed)));
        plan.deferred.sort_by(|one, other| one.change.address.cmp(&other.change.address));
        plan.relevant_attributes = self.relevant_attributes(&plan);
        plan.applyable = !plan.errored && has_effect(&plan, &setting.selection);
        if !plan.errored {
            plan.twins = self.twins();
            if let Err(cycles) = crate::apply::check_order(setting.graph.as_ref(), &setting.dependencies, &plan) {
                diagnostics.extend(cycles);
                (plan.errored, plan.applyable) = (true, false);
            }
        }
        plan
    }

    pub fn all_entries(&self) -> impl Iterator<Item = (NodeId, &Entry)> {
        self.walk.graph.ids().flat_map(|node| self.entries(node).iter().map(move |entry| (node, entry)))
    }

    /// The previous run's state in today's schemas, and the prior state.
    fn states(&self) -> (State, State) {
        let (mut previous, mut prior) = (self.setting.state.clone(), self.setting.state.clone());
        for loaded in self.walk.graph.stored.iter().flat_map(|stored| self.loaded(stored.node)) {
            previous.set_instance(&loaded.address, &loaded.provider, loaded.previous.clone());
            prior.set_instance(&loaded.address, &loaded.provider, loaded.prior.clone());
        }
        for (_, entry) in self.all_entries() {
            if let Some(object) = &entry.prior {
                prior.set_object(&entry.address, &entry.provider, None, object.clone());
            }
        }
        (previous, prior)
    }

    fn drift(&self) -> Vec<ResourceChange> {
        let mut drift = Vec::new();
        for node in self.walk.graph.stored.iter().map(|stored| stored.node) {
            let Some(schema) = self.walk.schema_of(node) else { continue };
            for loaded in self.loaded(node) {
                let (Some(before), after) = (&loaded.previous.current, &loaded.prior.current) else { continue };
                let has_moved = || self.setting.moves.origin(&loaded.address).is_some();
                let action = match after {
                    None => Action::Delete,
                    Some(after) if !Arc::ptr_eq(before, after) && as_stored(before) != as_stored(after) => {
                        Action::Update
                    }
                    Some(_) if self.mode() == PlanMode::RefreshOnly && has_moved() => Action::NoOp,
                    Some(_) => continue,
                };
                let now =
                    after.as_ref().map_or_else(|| Value::null(schema.implied_type().clone()), |it| marked(schema, it));
                let entry = Entry::new(loaded.address.clone(), loaded.provider.clone());
                drift.push(self.change(&entry, action, marked(schema, before), now));
            }
        }
        drift.sort_by(|one, other| one.address.cmp(&other.address));
        drift
    }

    /// The changes to the root outputs. As in the peers, the prior state gets each new value that is already known.
    fn output_changes(&self, prior: &mut State) -> BTreeMap<String, OutputChange> {
        let (graph, selection) = (&self.walk.graph, &self.setting.selection);
        let root = graph.module(ROOT);
        let mut changes = BTreeMap::new();
        for (index, output) in root.outputs.iter().enumerate().filter(|_| self.reads()) {
            let Some(after) = self.walk.value(graph.output(ROOT, index), 0).filter(|_| !output.ephemeral) else {
                continue;
            };
            let (after, stored) = (after.unmarked_deep(), self.setting.state.outputs.get(&output.name));
            if after.is_null() {
                prior.outputs.remove(&output.name);
            } else if after.is_wholly_known() {
                prior.outputs.insert(output.name.clone(), Output::new(after.clone(), output.sensitive));
            }
            changes.insert(output.name.to_string(), output_change(stored, after, output.sensitive));
        }
        let is_destroy = self.mode() == PlanMode::Destroy;
        if is_destroy {
            changes.clear();
        }
        for (name, stored) in &prior.outputs {
            if !selection.is_partial() && (is_destroy || root.output(name).is_none()) {
                let (before, sensitive) = (stored.value.clone(), stored.sensitive);
                changes.insert(
                    name.to_string(),
                    OutputChange { action: Action::Delete, before, after: Value::NULL, sensitive },
                );
            }
        }
        changes
    }

    /// The values to keep in the plan, and the names of the variables that must be given again.
    fn variables(&self) -> (BTreeMap<String, Value>, BTreeSet<String>) {
        let (mut kept, mut ephemeral) = (BTreeMap::new(), BTreeSet::new());
        for variable in &self.walk.graph.module(ROOT).variables {
            let given = self.setting.options.variables.get(&*variable.name).map(|input| &input.value);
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

    /// What the objects of deferred resources depend on: it must not be deleted from under them.
    fn needed_by_deferred(&self) -> HashSet<&ConfigResource> {
        let deferred = self.walk.graph.stored.iter().filter(|stored| self.is_deferred(stored.node));
        let objects = deferred.flat_map(|stored| self.loaded(stored.node)).flat_map(|loaded| loaded.prior.objects());
        objects.flat_map(|(_, object)| object.dependencies.iter()).collect()
    }

    /// An entry's address, with `[*]` for each key that is unknown.
    fn shown_address(&self, entry: &Entry) -> String {
        let (walk, graph) = (&self.walk, &self.walk.graph);
        let Some(place) = entry.place else { return entry.address.to_string() };
        let key = |key: &Option<InstanceKey>| key.as_ref().map_or_else(|| "[*]".to_owned(), InstanceKey::to_string);
        let mut shown = format!("{}{}", entry.address.resource, key(&walk.repeat_at(place).key));
        let (mut module, mut frame) = (graph.nodes[place.node].module, place.frame);
        while let (Some((parent, _)), Some(call)) = (graph.config.modules[module].parent, graph.config.call_of(module))
        {
            let inner = &walk.frames(module)[frame];
            shown = format!("module.{}{}.{shown}", call.name, key(&inner.repeat.key));
            (module, frame) = (parent, inner.parent);
        }
        shown
    }

    /// The outputs of called modules that have a value: to the peers these are changes in every plan.
    pub(super) fn module_outputs(&self) -> impl Iterator<Item = (NodeId, usize, usize)> {
        let graph = &self.walk.graph;
        let outputs = graph.ids().filter_map(|node| match graph.nodes[node].kind {
            Kind::Output(index) if graph.nodes[node].module != ROOT => Some((node, index)),
            _ => None,
        });
        outputs.flat_map(move |(node, index)| {
            let frames = 0..self.walk.frames(graph.nodes[node].module).len();
            let has_value = move |frame: &usize| {
                self.walk.value(node, *frame).is_some_and(|it| !it.is_null() && !it.is_ephemeral())
            };
            frames.filter(has_value).map(move |frame| (node, index, frame))
        })
    }
}

/// Null is a value like any other, but it is never stored: so the action comes from what is present.
fn output_change(stored: Option<&Output>, after: Value, sensitive: bool) -> OutputChange {
    let after = ferrosol_value::msgpack::as_transmitted(&after);
    let action = match stored {
        None if after.is_null() => Action::NoOp,
        None => Action::Create,
        Some(stored) if stored.sensitive == sensitive && stored.value.known_equal(&after) == Some(true) => Action::NoOp,
        Some(_) => Action::Update,
    };
    let before = stored.map_or(Value::NULL, |stored| stored.value.clone());
    let after = if after.is_null() && stored.is_none() { Value::NULL } else { after };
    OutputChange { action, before, after, sensitive: sensitive || stored.is_some_and(|stored| stored.sensitive) }
}

/// An object's value with just the marks that are stored with it.
fn as_stored(object: &Object) -> Value {
    value_of(object).with_sensitive_paths(&object.sensitive_paths)
}

fn has_effect(plan: &Plan, selection: &Selection) -> bool {
    let (previous, prior) = (&plan.previous_state, &plan.prior_state);
    if plan.mode == PlanMode::RefreshOnly {
        let is_renewed = |(name, change): (&String, &OutputChange)| {
            let stored = |state: &State| state.outputs.get(name.as_str()).map(|it| (it.value.clone(), it.sensitive));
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
