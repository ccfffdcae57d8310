//! Traces each change to where it began.
//!
//! After the plan, the expressions that feed a changed argument are evaluated once more, on values that carry marks
//! of their origins. A plan that only creates and deletes needs no second evaluation.

mod origins;
mod unknown;

use std::collections::BTreeSet;
use std::sync::Arc;

use ferrosol_change::identical;
use ferrosol_hcl::{Diagnostics, Span};
use ferrosol_lang::ROOT;
use ferrosol_model::addr::{AbsInstance, Mode};
use ferrosol_model::plan::{Action, ActionReason, Cause, CauseKind, PlanMode, ResourceChange};
use ferrosol_value::{Marks, Path, Value};
use foldhash::{HashMap, HashSet};

use self::origins::paired;
pub use self::origins::{Origin, Origins};
use crate::dag;
use crate::graph::NodeId;
use crate::lifecycle::{first_name, value_of};
use crate::plan::{Entry, Planner};
use crate::walk::{Place, Walk, lock};

/// The causes of the changes to current objects.
#[derive(Default)]
pub struct Causes(HashMap<AbsInstance, Vec<Arc<Cause>>>);

impl Causes {
    pub fn take(&mut self, change: &ResourceChange) -> Vec<Arc<Cause>> {
        match change.deposed {
            Some(_) => vec![Arc::new(cause(CauseKind::Removed, &change.address, None, None))],
            None => self.0.remove(&change.address).unwrap_or_default(),
        }
    }
}

/// Finds the causes, and adds to each error about an unknown `count` or `for_each` where the unknown came from.
pub fn trace(planner: &Planner, diagnostics: &mut Diagnostics) -> Causes {
    let graph = &planner.walk.graph;
    let unknown_keys = lock(&planner.walk.unknown_keys).clone();
    let edited = graph.ids().filter(|node| planner.entries(*node).iter().any(|entry| !entry.edited.is_empty()));
    let roots: Vec<_> = edited.chain(unknown_keys.iter().map(|(node, ..)| *node)).collect();
    let included = dag::closure(&graph.needs, roots, |_| true);
    let is_read: HashSet<_> = graph.ids().filter(|node| included[*node]).flat_map(|node| &graph.needs[node]).collect();

    let mut tracer = Tracer { planner, causes: Causes::default() };
    let walk = planner.replay(&included, Some(Origins::default()), |walk, node| {
        for entry in planner.entries(node) {
            if let Some(change) = entry.change.as_ref().filter(|it| it.action != Action::NoOp && it.deposed.is_none()) {
                let causes = tracer.causes_of(walk, node, entry, change);
                tracer.causes.0.insert(entry.address.clone(), causes);
            }
        }
        if is_read.contains(&node) {
            tracer.mark_values(walk, node);
        }
    });
    unknown::explain(planner, &walk, &unknown_keys, diagnostics);
    tracer.causes
}

fn cause(kind: CauseKind, address: &AbsInstance, attribute: Option<&str>, at: Option<&Span>) -> Cause {
    Cause {
        kind,
        address: address.clone(),
        attribute: attribute.map(str::to_owned),
        file: at.map(|span| span.file().to_owned()),
        line: at.map(Span::line),
        inputs: Vec::new(),
        via: Vec::new(),
        forces_replacement: false,
    }
}

struct Tracer<'a> {
    planner: &'a Planner,
    causes: Causes,
}

impl Tracer<'_> {
    /// An instance's value after the previous run; null if it had none.
    fn previous(&self, node: NodeId, address: &AbsInstance) -> Value {
        let stored = || self.planner.setting.state.current(address);
        match self.planner.loaded_at(node, address) {
            Some(loaded) => loaded.previous.current.as_deref().map_or(Value::NULL, |object| value_of(object).clone()),
            None => stored()
                .map_or(Value::NULL, |it| self.planner.walk.stored_value(node, address, Some(it)).unmarked_deep()),
        }
    }

    /// Gives a resource's instances their planned values, marked where those are new.
    fn mark_values(&self, walk: &Walk, node: NodeId) {
        let Some(origins) = &walk.origins else { return };
        for place in walk.places(node) {
            let previous = self.previous(node, &walk.address_at(place));
            walk.set_value_at(place, origins.mark_differences(place, &previous, &self.planner.planned_value(place)));
        }
        let changing: HashSet<_> = self.membership_changes(node).map(|entry| &entry.address.module).collect();
        for (frame, instances) in walk.instances(node).unwrap_or_default().iter().enumerate() {
            if changing.contains(&instances.address.module) && self.planner.stored(node).is_some() {
                instances
                    .set_whole(origins.mark(instances.assemble(0..instances.len()), Origin::Membership(node, frame)));
            }
        }
    }

    fn membership_changes(&self, node: NodeId) -> impl Iterator<Item = &Entry> {
        let counts = |change: &ResourceChange| {
            matches!(change.action, Action::Create | Action::Delete)
                && change.deposed.is_none()
                && !change.address.key.is_none()
        };
        self.planner.entries(node).iter().filter(move |entry| entry.change.as_ref().is_some_and(counts))
    }

    fn causes_of(&self, walk: &Walk, node: NodeId, entry: &Entry, change: &ResourceChange) -> Vec<Arc<Cause>> {
        let block = walk.graph.declared(node).map(|declared| &declared.span);
        let whole = |kind, at| cause(kind, &entry.address, None, at);
        let mut causes = match (change.action, change.reason) {
            (Action::Create, _) if self.previous(node, &entry.address).is_null() => vec![whole(CauseKind::New, block)],
            (Action::Create, _) => vec![whole(CauseKind::Drift, None)],
            (Action::Delete, _) if self.planner.mode() == PlanMode::Destroy => vec![whole(CauseKind::Requested, None)],
            (Action::Delete | Action::Forget, _) => vec![whole(CauseKind::Removed, block)],
            (_, Some(ActionReason::ReplaceBecauseTainted)) => vec![whole(CauseKind::Tainted, None)],
            (_, Some(ActionReason::ReplaceByRequest)) => vec![whole(CauseKind::Requested, None)],
            (_, Some(ActionReason::ReplaceByTriggers)) => {
                entry.triggers.iter().flat_map(|it| self.passed_on(it)).collect()
            }
            (_, Some(ActionReason::ReadBecauseDependencyPending)) => {
                let awaited = self.planner.setting.dependencies.awaited_by_data(node);
                awaited
                    .into_iter()
                    .flat_map(|it| self.planner.entries(it))
                    .flat_map(|it| self.passed_on(&it.address))
                    .collect()
            }
            _ => Vec::new(),
        };
        causes.iter_mut().for_each(|cause| cause.forces_replacement = change.action.is_replace());
        if let Some(place) = entry.place.filter(|_| !entry.edited.is_empty()) {
            causes.extend(self.causes_of_arguments(walk, place, entry, change));
        }
        if causes.is_empty() {
            causes.push(unexplained(walk, node, change));
        }

        // The same cause may arrive by several ways: keep the one that forces replacement, and the shortest.
        let identity = |cause: &Cause| (cause.address.clone(), cause.attribute.clone(), cause.kind);
        if causes.len() > 1 {
            causes.sort_by_cached_key(|cause| (identity(cause), !cause.forces_replacement, cause.via.len()));
            causes.dedup_by(|one, other| identity(one) == identity(other));
        }
        causes.into_iter().map(Arc::new).collect()
    }

    /// The causes of another instance's change, as they reach what reads it.
    fn passed_on(&self, address: &AbsInstance) -> impl Iterator<Item = Cause> {
        let address = address.clone();
        self.causes.0.get(&address).into_iter().flatten().map(move |cause| {
            let mut cause = Cause::clone(cause);
            cause.via.extend((cause.address != address).then(|| address.clone()));
            cause
        })
    }

    fn causes_of_arguments(&self, walk: &Walk, place: Place, entry: &Entry, change: &ResourceChange) -> Vec<Cause> {
        let (Some(declared), Some(schema), Some(origins)) =
            (walk.graph.declared(place.node), walk.schema_of(place.node), &walk.origins)
        else {
            return Vec::new();
        };
        let is_expanded =
            walk.instances(place.node).and_then(|all| all.get(place.frame)).is_some_and(|it| place.index < it.len());
        let traced = is_expanded.then(|| declared.body.evaluate(&schema.block, &walk.scope_at(place)).ok()).flatten();
        let (previous, prior) = (self.previous(place.node, &entry.address), change.before.unmarked_deep());

        let mut causes = Vec::new();
        for (name, proposed) in &entry.edited {
            let first = causes.len();
            let span = declared.body.span_of(&Path::root().attr(Arc::clone(name)));
            let own = |kind| cause(kind, &entry.address, Some(name), Some(&span));
            let mut parts = Vec::new();
            let traced = traced.as_ref().and_then(|traced| traced.get(name)).unwrap_or(proposed);
            match change.action {
                Action::Read => unknown_parts(traced, Marks::none(), &mut parts),
                _ => differing_parts(
                    prior.get(name).unwrap_or(&Value::NULL),
                    proposed,
                    traced,
                    Marks::none(),
                    &mut parts,
                ),
            }
            // The configuration says what it said before: the object is what has changed.
            if previous.get(name).is_some_and(|previous| identical(previous, proposed)) {
                causes.push(own(CauseKind::Drift));
                parts.clear();
            }
            let (mut inputs, mut is_edited) = (BTreeSet::new(), false);
            for marks in parts {
                let origins = origins.of(&marks);
                let known = causes.len();
                causes.extend(origins.iter().flat_map(|origin| self.upstream_causes(origin)));
                causes.extend(origins.contains(&Origin::Function).then(|| own(CauseKind::Function)));
                if causes.len() == known {
                    causes.extend(origins.iter().flat_map(|origin| self.membership_causes(origin)));
                }
                if causes.len() == known {
                    is_edited = true;
                    inputs.extend(origins.iter().filter_map(|origin| input_name(walk, origin)));
                }
            }
            causes.extend(
                is_edited.then(|| Cause { inputs: inputs.into_iter().collect(), ..own(CauseKind::Configuration) }),
            );
            let forces = change.replace_paths.iter().any(|path| first_name(path) == &**name);
            causes[first..].iter_mut().for_each(|cause| cause.forces_replacement = forces);
        }
        causes
    }

    fn upstream_causes(&self, origin: &Origin) -> Vec<Cause> {
        let Origin::Attribute(place, name) = origin else { return Vec::new() };
        let Some(entry) = self.planner.entry_at(*place) else { return Vec::new() };
        let differs = |change: &ResourceChange| match change.before.get(name).zip(change.after.get(name)) {
            Some((before, after)) => !before.eq_unmarked(after),
            None => true,
        };
        let block = self.planner.walk.graph.span_of(place.node);
        let kind = match &entry.change {
            Some(change)
                if change.action == Action::Read && change.reason != Some(ActionReason::ReadBecauseCheckNested) =>
            {
                return self.passed_on(&entry.address).collect();
            }
            _ if entry.address.resource.mode == Mode::Data
                && self.planner.setting.state.current(&entry.address).is_some() =>
            {
                CauseKind::Data
            }
            Some(change) if change.action != Action::NoOp && differs(change) => {
                return self.passed_on(&entry.address).collect();
            }
            // What reads a new data source or an imported object has been edited to do so.
            _ if self.previous(place.node, &entry.address).is_null() => return Vec::new(),
            _ => CauseKind::Drift,
        };
        vec![cause(kind, &entry.address, Some(name), block)]
    }

    fn membership_causes(&self, origin: &Origin) -> Vec<Cause> {
        let Origin::Membership(node, frame) = origin else { return Vec::new() };
        let module = self.planner.walk.instances(*node).and_then(|all| all.get(*frame)).map(|it| &it.address.module);
        let changes = self.membership_changes(*node).filter(|entry| Some(&entry.address.module) == module);
        changes.flat_map(|entry| self.passed_on(&entry.address)).collect()
    }
}

/// The cause of a change to no argument's value.
fn unexplained(walk: &Walk, node: NodeId, change: &ResourceChange) -> Cause {
    let declared = walk.graph.declared(node);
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

fn input_name(walk: &Walk, origin: &Origin) -> Option<String> {
    let Origin::Input(index) = origin else { return None };
    Some(format!("var.{}", walk.graph.module(ROOT).variables[*index].name))
}

/// For each part in which `proposed` differs from `prior`, the marks that `traced` has on it and around it.
fn differing_parts(prior: &Value, proposed: &Value, traced: &Value, around: Marks, parts: &mut Vec<Marks>) {
    if identical(prior, proposed) {
        return;
    }
    let around = around.union(traced.marks());
    if let Some(pairs) = paired(prior, proposed).filter(|_| paired(proposed, traced).is_some()) {
        for ((prior, proposed), traced) in pairs.zip(traced.members()) {
            differing_parts(prior, proposed, traced, around.clone(), parts);
        }
    } else if let (Some(before), Some(now)) = (prior.as_entries(), proposed.as_entries()) {
        for (key, proposed) in now {
            let traced = traced.get(key).unwrap_or(proposed);
            differing_parts(before.get(key).unwrap_or(&Value::NULL), proposed, traced, around.clone(), parts);
        }
        parts.extend(before.keys().iter().any(|key| now.get(key).is_none()).then_some(around));
    } else {
        parts.push(around.union(&traced.deep_marks()));
    }
}

/// For each unknown part, the marks on it and around it.
fn unknown_parts(traced: &Value, around: Marks, parts: &mut Vec<Marks>) {
    let around = around.union(traced.marks());
    if traced.is_unknown() {
        return parts.push(around);
    }
    for member in traced.members().iter().filter(|member| member.has_unknown()) {
        unknown_parts(member, around.clone(), parts);
    }
}
