//! Which stored objects are read, and when.
//!
//! With `-minimal-refresh` and `-refresh=changed`, an instance is planned on its stored object first. If that gives a
//! change, the object is read and planned again, before anything sees its value.
//!
//! `-refresh=changed` then reads what the instance depends on. That has been planned already, and others have used its
//! values. So if a read shows anything new, the walk is *outdated*: another follows, which starts from all that was read.
//! It evaluates everything again, but a [`Recall`] answers each call whose arguments are the same. The objects that are
//! read grow with each walk, so the walks come to an end.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use ferrosol_model::addr::{AbsInstance, Mode, ModuleInstance};
use ferrosol_model::plan::{Action, PlanMode, Refresh};
use ferrosol_value::Value;
use foldhash::HashSet;

use super::load::LoadedInstance;
use super::planner::{PlanEntry, PlanInputs, Planner};
use crate::engine::Engine;
use crate::event::reporting_reads_once;
use crate::failure::{Fallible, all};
use crate::graph::{Graph, NodeKind};
use crate::ids::NodeId;
use crate::lifecycle::{Decision, Forced, Proposal, ProviderPool, Recall, ResourceInstance};
use crate::report::Reporter;
use crate::schedule::fan_out;
use crate::sync::lock;

/// How far one walk has got with reading dependencies.
#[derive(Default)]
pub struct PartialRefresh {
    /// By the walks before this one.
    read_before: HashSet<AbsInstance>,
    /// Each node that is needed by a change, with the module instance that holds the needed instances.
    followed: Mutex<HashSet<(NodeId, ModuleInstance)>>,
    is_outdated: AtomicBool,
}

impl Planner {
    /// Gives the first walk that is not outdated.
    pub(super) async fn settle(engine: &Engine, inputs: &Arc<PlanInputs>, providers: &Arc<ProviderPool>) -> Arc<Self> {
        let mut partial = PartialRefresh::default();
        if !inputs.refreshes_dependencies() {
            return Self::run(engine, inputs, providers, partial, None).await;
        }
        let engine = Engine { observer: reporting_reads_once(Arc::clone(&engine.observer)), ..engine.clone() };
        let recall = Arc::new(Recall::default());
        loop {
            let planner = Self::run(&engine, inputs, providers, partial, Some(Arc::clone(&recall))).await;
            let effects = &planner.walk.effects;
            if !planner.partial.is_outdated.load(Ordering::Acquire) || effects.reporter.is_halted() {
                recall.close(&effects.reporter).await;
                return planner;
            }
            effects.end_bounded_providers().await;
            recall.begin_further_walk();
            let mut read_before = planner.partial.read_before.clone();
            read_before.extend(planner.all_refreshed().map(|loaded| loaded.address.clone()));
            partial = PartialRefresh { read_before, ..PartialRefresh::default() };
        }
    }

    /// In a further walk, has a resource or a provider asked again if it waits for a read that was.
    pub(super) fn revise_recall(&self, node: NodeId) {
        let Some(recall) = self.walk.effects.recall.as_ref().filter(|_| !self.partial.read_before.is_empty()) else {
            return;
        };
        let (graph, dependencies) = (&self.walk.graph, &self.inputs.dependencies);
        let calls = graph.resources.contains_key(&node) || matches!(graph.nodes[node].kind, NodeKind::Provider(_));
        if calls {
            let former = self.stored(node).into_iter().flat_map(|it| graph.former_needs(it, &self.inputs.state));
            let former = former.flat_map(|need| dependencies.upstream(need).chain([need]));
            recall.revise(node, dependencies.upstream(node).chain(former));
        }
    }

    fn all_refreshed(&self) -> impl Iterator<Item = &LoadedInstance> {
        self.walk.graph.stored.iter().flat_map(|stored| self.loaded(stored.node)).filter(|it| it.was_refreshed())
    }

    /// How many of the state's managed objects were not read, if the plan was to read only some.
    pub(super) fn unread_objects(&self) -> Option<usize> {
        self.inputs.refreshes_some().then(|| {
            let managed = self.inputs.state.instances().filter(|(address, ..)| address.resource.mode == Mode::Managed);
            let stored: usize = managed.map(|(_, _, objects)| objects.objects().count()).sum();
            stored - self.all_refreshed().map(|loaded| loaded.previous.objects().count()).sum::<usize>()
        })
    }

    fn may_refresh(&self, node: NodeId) -> bool {
        self.inputs.selection.refreshes(node) && !self.forgets(node)
    }

    /// Whether an instance is read as it is loaded. In a partial refresh, that is if it is sure to be needed.
    pub(super) fn refreshes_at_once(&self, node: NodeId, loaded: &LoadedInstance, is_upgraded: bool) -> bool {
        let (selection, address) = (&self.inputs.selection, &loaded.address);
        let is_wanted = match (self.inputs.options.refresh, self.mode()) {
            (Refresh::None, _) => false,
            (Refresh::All, _) | (Refresh::Changed, PlanMode::Destroy) => true,
            (Refresh::Minimal, _) if is_upgraded => true,
            (_, PlanMode::Destroy) => selection.destroys(address),
            (_, PlanMode::RefreshOnly) => false,
            (_, PlanMode::Normal) => {
                !loaded.previous.deposed.is_empty() && selection.aims_at(address)
                    || self.partial.read_before.contains(address)
            }
        };
        is_wanted && self.may_refresh(node)
    }

    /// Whether a resource's instances are read once they turn out to change.
    pub(super) fn refreshes_on_demand(&self, node: NodeId) -> bool {
        self.inputs.refreshes_some() && self.mode() == PlanMode::Normal && self.may_refresh(node)
    }

    /// Plans an instance that has not been read. Unless that gives no change, it is read, and planned on what is found.
    pub(super) async fn plan_unread(
        &self,
        instance: &ResourceInstance<'_>,
        loaded: &LoadedInstance,
        config: &Value,
        forced: Forced,
    ) -> Fallible<(Decision, Proposal)> {
        let aside = Reporter::new(&self.walk.effects.engine.interrupt);
        let trial = instance.reporting_to(&aside).plan(loaded.previous.current.as_deref(), config, forced).await;
        let needs_read = match &trial {
            Ok((decision, _)) => decision.action != Action::NoOp,
            Err(failure) => !failure.is_final() && !self.walk.effects.reporter.is_stopped(),
        };
        if needs_read {
            loaded.refresh(&mut instance.clone()).await?;
            if loaded.has_news() {
                return instance.plan(loaded.prior().current.as_deref(), config, forced).await;
            }
        }
        self.walk.effects.reporter.report(aside.take());
        trial
    }

    /// Reads a resource's instances that are no longer declared.
    pub(super) async fn refresh_undeclared(self: &Arc<Self>, node: NodeId) -> Fallible {
        let undeclared = self.loaded(node).iter().filter(|it| !self.walk.values.may_be_declared(node, &it.address));
        let instances = undeclared.map(|loaded| (node, loaded.address.clone())).collect();
        self.refresh_each(instances).await
    }

    /// Reads what a resource's changes, or the actions that they trigger, depend on. The caller must not be using a provider.
    pub(super) async fn refresh_dependencies(self: &Arc<Self>, node: NodeId) -> Fallible {
        let instances = self.unread_dependencies(node);
        let outcome = self.refresh_each(instances.clone()).await;
        let has_news =
            |(node, at): &(NodeId, AbsInstance)| self.loaded_at(*node, at).is_some_and(LoadedInstance::has_news);
        self.partial.is_outdated.fetch_or(instances.iter().any(has_news), Ordering::AcqRel);
        outcome
    }

    async fn refresh_each(self: &Arc<Self>, instances: Vec<(NodeId, AbsInstance)>) -> Fallible {
        let workers = self.walk.effects.engine.parallelism;
        let refreshing = fan_out(self, instances, workers, |this, (node, at)| Box::pin(this.refresh_one(node, at)));
        all(refreshing.await).map(drop)
    }

    async fn refresh_one(&self, node: NodeId, address: AbsInstance) -> Fallible {
        let Some(loaded) = self.loaded_at(node, &address).filter(|it| !it.is_claimed()) else { return Ok(()) };
        let _provider = self.walk.use_provider(node).await?;
        let _permit = self.walk.permit(node).await?;
        let mut instance = self.walk.instance(node, address, loaded.provider.key.clone())?;
        loaded.refresh(&mut instance).await
    }

    /// The stored instances that a resource's changed or read ones need, unless another task has come upon them. What a
    /// read finds depends on them too, as they may configure its provider.
    fn unread_dependencies(&self, node: NodeId) -> Vec<(NodeId, AbsInstance)> {
        let graph = &self.walk.graph;
        let holder = |entry: &PlanEntry| match entry.instance_id.is_some_and(|it| self.walk.values.is_placeholder(it)) {
            true => ModuleInstance::root(),
            false => entry.address.module.clone(),
        };
        let changes = |entry: &&PlanEntry| {
            entry.change.as_deref().is_some_and(|change| change.action != Action::NoOp || change.importing.is_some())
        };
        let changed = self.entries(graph.triggering(node).unwrap_or(node)).iter().filter(changes).map(holder);
        let read = self.loaded(node).iter().filter(|it| it.is_claimed()).map(|it| it.address.module.clone());
        let holders: HashSet<ModuleInstance> = changed.chain(read).collect();
        let mut pending: Vec<_> = holders.into_iter().map(|holder| (node, holder)).collect();

        let (mut followed, mut unread) = (lock(&self.partial.followed), Vec::new());
        while let Some((reader, within)) = pending.pop() {
            for &need in &graph.needs[reader] {
                let within = reach(graph, &within, need);
                if !followed.insert((need, within.clone())) {
                    continue;
                }
                let loaded: &[LoadedInstance] = if self.may_refresh(need) { self.loaded(need) } else { &[] };
                let first = loaded.partition_point(|it| it.address.module.steps() < within.steps());
                let inside = loaded[first..].iter().take_while(|it| it.address.module.starts_with(&within));
                unread.extend(inside.filter(|it| !it.is_claimed()).map(|it| (need, it.address.clone())));
                pending.push((need, within));
            }
        }
        unread
    }
}

/// The module instance that holds all instances of `need` which something `within` another can read. A reference stays
/// in its own instance of each module that it does not leave, and enters all instances of a call.
fn reach(graph: &Graph, within: &ModuleInstance, need: NodeId) -> ModuleInstance {
    let names = graph.paths[graph.nodes[need].module].names();
    let is_entrance = matches!(graph.nodes[need].kind, NodeKind::Output(_) | NodeKind::Close);
    let names = &names[..names.len().saturating_sub(usize::from(is_entrance))];
    let shared = within.steps().iter().zip(names).take_while(|(step, name)| step.name == **name);
    shared.map(|(step, _)| step.clone()).collect()
}
