//! Traces each change to where it began.
//!
//! After the plan, the expressions that feed a changed argument are evaluated once more, on values that carry marks
//! of their origins: the attribute that is new, the text that was edited. With no baseline to find edits by, a plan
//! that only creates and deletes needs no second evaluation.

mod causes;
mod edits;
mod parts;
mod remote;
mod sources;
mod unknown;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use ferrosol_change::identical;
use ferrosol_hcl::Diagnostics;
use ferrosol_lang::edits::{Certainty, Comparison};
use ferrosol_model::addr::{AbsInstance, Mode, ModuleInstance};
use ferrosol_model::plan::{Action, ActionReason, Cause, CauseKind, OutputCauses, PlanMode, ResourceChange};
use ferrosol_value::{Marks, Path, PathStep, Value};
use foldhash::{HashMap, HashSet};

pub use self::causes::Causes;
use self::causes::{ByArgument, cause, condensed, merge_edits};
use self::edits::{Edits, Passage, TracedRepetition};
use self::parts::{Part, Reason, Versions};
use self::sources::Sources;
use super::planner::{PlanEntry, Planner};
use crate::dag;
use crate::gzip::{Streams, with_stored_bytes};
use crate::ids::{InstanceId, ModuleInstanceId, NodeId};
use crate::lifecycle::first_name;
use crate::sync::lock;
use crate::values::{Origins, ValueOrigin, Values, value_of};

/// Finds the causes of changes and of outputs, and adds to each error about an unknown `count` or `for_each` where the
/// unknown came from.
pub fn trace(planner: &Planner, diagnostics: &mut Diagnostics) -> (Causes, BTreeMap<String, OutputCauses>) {
    let graph = &planner.walk.graph;
    let unknown_keys = lock(&planner.walk.values.unknown_keys).clone();
    let edited = graph.ids().filter(|node| planner.entries(*node).iter().any(|entry| !entry.edited.is_empty()));
    let mut roots: Vec<_> = edited.chain(unknown_keys.iter().map(|it| it.node)).collect();
    let changed = graph.ids().filter(|node| planner.entries(*node).iter().any(|entry| entry.action() != Action::NoOp));
    let outputs = remote::changed_outputs(planner);
    roots.extend(outputs.iter().map(|(_, node)| *node));
    let changed: Vec<_> = changed.chain(outputs.iter().map(|(_, node)| *node)).collect();
    let comparison = if changed.is_empty() { None } else { comparison(planner) };
    roots.extend(changed.into_iter().filter(|_| comparison.is_some()));
    let included = dag::closure(&graph.needs, roots, |_| true);
    let is_read: HashSet<_> = graph.ids().filter(|node| included[*node]).flat_map(|node| &graph.needs[node]).collect();

    let (causes, sources, memberships, awaited) = Default::default();
    let (keys, read_edits, provider_edits, stored_modules) = Default::default();
    let mut tracer =
        Tracer { planner, causes, sources, memberships, awaited, keys, read_edits, provider_edits, stored_modules };
    let values = planner.replay(&included, Some(Origins::new(comparison)), |values, node| {
        for entry in planner.entries(node) {
            if let Some(change) = entry.change.as_deref().filter(|it| it.action != Action::NoOp && it.deposed.is_none())
            {
                tracer.explain(values, node, entry, change);
            }
        }
        if is_read.contains(&node) {
            tracer.mark_values(values, node);
        }
    });
    unknown::explain(planner, &values, &unknown_keys, diagnostics);
    let of_outputs = tracer.causes_of_outputs(&values, &outputs);
    (tracer.causes, of_outputs)
}

fn comparison(planner: &Planner) -> Option<Comparison> {
    let (effects, options) = (&planner.walk.effects, &planner.inputs.options);
    let baseline = options.baseline.as_ref().filter(|_| options.mode == PlanMode::Normal)?;
    let schemas = || effects.providers.schemas_in_use(&effects.engine, &[&planner.inputs.state]);
    Some(Comparison::new(baseline, &planner.walk.graph.config, &options.variables, schemas))
}

struct Tracer<'a> {
    planner: &'a Planner,
    causes: Causes,
    /// By the identity of a set of marks, which is kept so that no other gets its address.
    sources: HashMap<usize, (Marks, Rc<Sources>)>,
    /// The instances that each resource gains or loses.
    memberships: HashMap<NodeId, HashMap<&'a ModuleInstance, Vec<&'a AbsInstance>>>,
    /// The causes of all changes to a resource that a data source waits for.
    awaited: HashMap<NodeId, Vec<Cause>>,
    /// By the node of a resource or a call, and the instance of the module that has it.
    keys: HashMap<(NodeId, ModuleInstanceId), TracedRepetition>,
    /// What has changed the arguments of each data source that has a new result.
    read_edits: HashMap<InstanceId, Edits>,
    provider_edits: HashMap<NodeId, Edits>,
    stored_modules: OnceCell<HashSet<ModuleInstance>>,
}

impl Tracer<'_> {
    /// An instance's value after the previous run; null if it had none.
    fn previous(&self, node: NodeId, address: &AbsInstance) -> Value {
        let stored = || self.planner.inputs.state.current(address);
        match self.planner.loaded_at(node, address) {
            Some(loaded) => loaded.previous.current.as_deref().map_or(Value::NULL, |object| value_of(object).clone()),
            None => stored().map_or(Value::NULL, |it| {
                self.planner.walk.values.stored_value(node, address, Some(it)).unmarked_deep()
            }),
        }
    }

    /// Gives a resource's instances their planned values, marked where those are new.
    fn mark_values(&mut self, values: &Values, node: NodeId) {
        let Some(origins) = &values.origins else { return };
        let is_data = values.graph.declared(node).is_some_and(|declared| declared.mode == Mode::Data);
        for instance_id in values.instance_ids(node) {
            let (previous, now) =
                (self.previous(node, &values.address_at(instance_id)), self.planner.planned_value(instance_id));
            if is_data && origins.comparison().is_some() && !previous.is_null() && !previous.eq_unmarked(&now) {
                let edits = self.edits_of_read(values, instance_id, &previous, &now);
                self.read_edits.insert(instance_id, edits);
            }
            let by_output =
                self.reads_planned_root(instance_id).then(|| origins.mark_remote_outputs(instance_id, &previous, &now));
            let marked = by_output.flatten().unwrap_or_else(|| origins.mark_differences(instance_id, &previous, &now));
            values.set_value_at(instance_id, marked);
        }
        if self.planner.stored(node).is_none() {
            return;
        }
        let changing = self.memberships.entry(node).or_default();
        for change in self.planner.entries(node).iter().filter_map(|entry| entry.change.as_deref()) {
            let comes_or_goes = matches!(change.action, Action::Create | Action::Delete) && change.deposed.is_none();
            if comes_or_goes && !change.address.key.is_none() {
                changing.entry(&change.address.module).or_default().push(&change.address);
            }
        }
        for (module_instance, instances) in values.each_expansion(node) {
            if changing.contains_key(&instances.address.module) {
                let whole = instances.assemble(instances.indexes());
                instances.set_whole(origins.mark(whole, ValueOrigin::Membership(node, module_instance)));
            }
        }
    }

    fn explain(&mut self, values: &Values, node: NodeId, entry: &PlanEntry, change: &ResourceChange) {
        let block = values.graph.declared(node).map(|declared| &declared.span);
        let whole = |kind, at| cause(kind, &entry.address, None, at);
        let mut causes = match (change.action, change.reason) {
            (Action::Create, _) if self.previous(node, &entry.address).is_null() => {
                let edits = self.edits_of_instance(values, node, &entry.address, Passage::Comes);
                vec![Cause { edits, ..whole(CauseKind::New, block) }]
            }
            (Action::Create, _) => vec![whole(CauseKind::Drift, None)],
            (Action::Delete | Action::Forget, _) if self.planner.mode() == PlanMode::Destroy => {
                vec![whole(CauseKind::Requested, None)]
            }
            (Action::Delete | Action::Forget, _) => {
                let edits = self.edits_of_instance(values, node, &entry.address, Passage::Goes);
                vec![Cause { edits, ..whole(CauseKind::Removed, block) }]
            }
            (_, Some(ActionReason::ReplaceBecauseTainted)) => vec![whole(CauseKind::Tainted, None)],
            (_, Some(ActionReason::ReplaceByRequest)) => vec![whole(CauseKind::Requested, None)],
            (_, Some(ActionReason::ReplaceByTriggers)) => entry
                .triggers
                .iter()
                .flat_map(|(it, attribute)| self.causes.passed_on(it, attribute.as_deref()))
                .collect(),
            (_, Some(ActionReason::ReadBecauseDependencyPending)) => {
                let upstream = entry
                    .instance_id
                    .filter(|it| self.reads_planned_root(*it))
                    .map(|it| self.causes_of_unknown_outputs(it));
                [self.causes_of_waiting(node), upstream.unwrap_or_default()].concat()
            }
            _ => Vec::new(),
        };
        causes.iter_mut().for_each(|cause| cause.forces_replacement = change.action.is_replace());
        let instance_id = entry.instance_id.filter(|_| !entry.edited.is_empty());
        let by_argument = instance_id
            .map(|instance_id| self.causes_of_arguments(values, instance_id, entry, change))
            .unwrap_or_default();
        if causes.is_empty() && by_argument.iter().all(|(_, causes)| causes.is_empty()) {
            let mut cause = unexplained(values, node, change);
            if cause.kind == CauseKind::Provider {
                cause.edits = self.edits_of_provider(values, node);
            }
            causes.push(cause);
        }
        self.causes.set(&entry.address, causes, by_argument);
    }

    /// Why a data source is not read before apply.
    fn causes_of_waiting(&mut self, node: NodeId) -> Vec<Cause> {
        let Self { planner, causes, awaited, .. } = self;
        let mut all = Vec::new();
        for resource in planner.inputs.dependencies.awaited_by_data(node) {
            let changes = planner.entries(resource).iter().flat_map(|entry| causes.passed_on(&entry.address, None));
            all.extend_from_slice(awaited.entry(resource).or_insert_with(|| condensed(changes.collect())));
        }
        all
    }

    fn causes_of_arguments(
        &mut self,
        values: &Values,
        instance_id: InstanceId,
        entry: &PlanEntry,
        change: &ResourceChange,
    ) -> ByArgument {
        let (Some(declared), Some(schema), Some(origins)) =
            (values.graph.declared(instance_id.node), values.schema_of(instance_id.node), &values.origins)
        else {
            return Vec::new();
        };
        let is_expanded = values
            .instances(instance_id.node)
            .and_then(|all| all.get(instance_id.module_instance))
            .is_some_and(|it| it.has(instance_id.index));
        let traced =
            is_expanded.then(|| declared.body.evaluate(&schema.block, &values.scope_at(instance_id)).ok()).flatten();
        let previous = self.previous(instance_id.node, &entry.address);
        let (prior, planned) = (change.before.unmarked_deep(), change.after.unmarked_deep());
        // An imported object has no earlier version, and so cannot have drifted.
        let previous = if previous.is_null() { &prior } else { &previous };
        let forcing = change.replace_paths.iter().map(Path::steps).collect();

        let mut by_argument = Vec::new();
        for (name, proposed) in &entry.edited {
            let span = declared.body.span_of(&Path::root().attr(Arc::clone(name)));
            let own = |kind| cause(kind, &entry.address, Some(name), Some(&span));
            let traced = traced.as_ref().and_then(|traced| traced.get(name)).unwrap_or(proposed);
            let traced = &origins.mark_edits(&values.graph, instance_id.node, Some(name), traced.clone());
            let stored = prior.get(name).unwrap_or(&prior);
            if with_stored_bytes(stored, proposed, Streams::Any).is_some_and(|kept| identical(stored, &kept)) {
                let forces_replacement = !parts::below(&forcing, &PathStep::Attr(Arc::clone(name))).is_empty();
                by_argument.push((Arc::clone(name), vec![Cause { forces_replacement, ..own(CauseKind::Gzip) }]));
                continue;
            }
            let parts = if change.action == Action::Read {
                let part = |marks| Part { reason: Reason::Configured(marks), forces_replacement: false };
                parts::unknown(traced).into_iter().map(part).collect()
            } else {
                let step = PathStep::Attr(Arc::clone(name));
                let [previous, prior, planned] = [previous, &prior, &planned].map(|it| parts::member(it, &step));
                let forcing = parts::below(&forcing, &step);
                parts::differing(Versions { previous, prior, proposed, planned, traced }, &forcing)
            };
            let causes = parts.iter().flat_map(|part| self.causes_of_part(origins, part, own));
            by_argument.push((Arc::clone(name), causes.collect()));
        }
        by_argument
    }

    /// The chain begins at a part's `own` argument if the part has drifted, was edited, or has read nothing new.
    fn causes_of_part(&mut self, origins: &Origins, part: &Part, own: impl Fn(CauseKind) -> Cause) -> Vec<Cause> {
        let mut causes = Vec::new();
        match &part.reason {
            Reason::Drifted => causes.push(own(CauseKind::Drift)),
            Reason::DriftedAndPerhapsEdited(marks) => {
                let edits = self.sources(origins, marks).edits_that_are(Certainty::Direct);
                causes.push(own(CauseKind::Drift));
                causes.extend((!edits.is_empty()).then(|| Cause { edits, ..own(CauseKind::Configuration) }));
            }
            Reason::Configured(marks) => {
                let read = self.sources(origins, marks);
                let is_passed_on = !read.attributes.is_empty() || read.is_impure;
                causes.extend_from_slice(if is_passed_on { &read.attributes } else { &read.members });
                causes.extend(read.is_impure.then(|| own(CauseKind::Function)));
                let mut edits = if causes.is_empty() {
                    read.likeliest_edits(origins)
                } else {
                    read.edits_that_are(Certainty::Direct)
                };
                merge_edits(&mut edits, &read.dropped_entries());
                if causes.is_empty() || !edits.is_empty() {
                    let inputs = read.inputs.iter().cloned().collect();
                    causes.push(Cause { inputs, edits, ..own(CauseKind::Configuration) });
                }
            }
        }
        causes.iter_mut().for_each(|cause| cause.forces_replacement = part.forces_replacement);
        causes
    }
}

/// The cause of a change to no argument's value.
fn unexplained(values: &Values, node: NodeId, change: &ResourceChange) -> Cause {
    let declared = values.graph.declared(node);
    let (before, after) = (change.before.sensitive_paths(), change.after.sensitive_paths());
    let mut remarked = before.iter().chain(&after).filter(|path| before.contains(path) != after.contains(path));
    let (kind, path) = match remarked.next().filter(|_| change.before.eq_unmarked(&change.after)) {
        _ if change.action == Action::Read => (CauseKind::Data, None),
        Some(path) => (CauseKind::Configuration, Some(path)),
        None => (CauseKind::Provider, change.replace_paths.first()),
    };
    let span = declared.map(|it| path.map_or_else(|| it.span.clone(), |path| it.body.span_of(path)));
    let cause = cause(kind, &change.address, path.map(first_name), span.as_ref());
    Cause { forces_replacement: change.action.is_replace(), ..cause }
}
