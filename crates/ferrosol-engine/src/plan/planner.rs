//! The walk that plans: it hands each node to the code for its kind, and keeps the results.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use ferrosol_model::addr::{AbsInstance, Mode, ProviderConfig};
use ferrosol_model::plan::{Action, DeferralReason, Invocation, PlanMode, Refresh, ResourceChange};
use ferrosol_model::state::{Object, State};
use ferrosol_value::Value;
use futures_util::future::BoxFuture;
use typed_index_collections::TiVec;

use super::PlanOptions;
use super::destroy::Guards;
use super::load::LoadedInstance;
use super::moves::MovedInstances;
use super::refresh::PartialRefresh;
use crate::dag;
use crate::engine::Engine;
use crate::failure::{Fallible, both, partition};
use crate::graph::{Dependencies, Graph, NodeKind, Selection, StoredBlock};
use crate::ids::{ByNode, InstanceId, NodeId, StoredId};
use crate::lifecycle::{Decision, ProviderPool, Recall};
use crate::policy::{Policy, Tolerance};
use crate::schedule::{Task, TaskRunner, fan_out};
use crate::secrets::Concealment;
use crate::sync::cells;
use crate::walk::Walk;

/// What is settled before the walk.
pub struct PlanInputs {
    pub options: PlanOptions,
    pub graph: Arc<Graph>,
    pub dependencies: Dependencies,
    pub selection: Selection,
    /// The previous run's state, after the moves.
    pub state: State,
    pub moves: MovedInstances,
    pub timestamp: String,
}

impl PlanInputs {
    pub fn new(graph: Arc<Graph>, state: State, moves: MovedInstances, options: PlanOptions) -> Self {
        let dependencies = Dependencies::with_orphans(&graph);
        let destroying = (options.mode == PlanMode::Destroy).then_some(&state);
        let selection = match options.invoke.as_ref().and_then(|address| graph.action_at(address)) {
            Some(action) => Selection::for_invoking(&graph, &dependencies, action),
            None => Selection::new(&graph, &dependencies, &options.targets, &options.excludes, destroying),
        };
        let timestamp = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        Self { options, graph, dependencies, selection, state, moves, timestamp }
    }

    /// Whether data sources are read and outputs renewed. A destroy does that only along with a refresh.
    pub fn reads(&self) -> bool {
        self.options.mode != PlanMode::Destroy || self.options.refresh != Refresh::None && !self.state.is_empty()
    }

    /// Whether it depends on the changes which objects are read.
    pub fn refreshes_some(&self) -> bool {
        matches!(self.options.refresh, Refresh::Changed | Refresh::Minimal)
    }

    /// Whether objects are read after they have been planned, because a change depends on them.
    pub fn refreshes_dependencies(&self) -> bool {
        self.options.refresh == Refresh::Changed && self.options.mode == PlanMode::Normal
    }
}

/// What planning found for one object.
pub struct PlanEntry {
    pub address: AbsInstance,
    pub provider: ProviderConfig,
    /// `None` if it is only stored.
    pub instance_id: Option<InstanceId>,
    /// The current object for the prior state, if that is not the one that was loaded.
    pub prior: Option<Option<Arc<Object>>>,
    pub change: Option<Box<ResourceChange>>,
    /// Set if the change has to wait for a later round.
    pub deferral: Option<DeferralReason>,
    /// The arguments that differ from the prior object, with their new values.
    pub edited: Vec<(Arc<str>, Value)>,
    /// The instances whose changes fired `replace_triggered_by`, each with the attribute that is watched, if one is.
    pub triggers: Vec<(AbsInstance, Option<Arc<str>>)>,
    /// In a destroy: what a normal plan would do.
    pub normal_action: Option<Action>,
}

impl PlanEntry {
    pub fn new(address: AbsInstance, provider: ProviderConfig) -> Self {
        let (edited, triggers) = Default::default();
        Self {
            address,
            provider,
            instance_id: None,
            prior: None,
            change: None,
            deferral: None,
            edited,
            triggers,
            normal_action: None,
        }
    }

    pub fn action(&self) -> Action {
        self.change.as_ref().map_or(Action::NoOp, |change| change.action)
    }
}

pub struct Planner {
    pub walk: Walk,
    pub inputs: Arc<PlanInputs>,
    pub(super) partial: PartialRefresh,
    /// Set in a destroy.
    pub(super) guards: Option<Guards>,
    /// Each sorted by address.
    pub(super) loaded: TiVec<StoredId, OnceLock<Vec<LoadedInstance>>>,
    /// The declared instances in their order, then the objects that are only stored.
    entries: ByNode<OnceLock<Vec<PlanEntry>>>,
    /// The nodes that have something deferred, or need one that has.
    pub(super) deferred: ByNode<AtomicBool>,
    pub(super) invocations: Mutex<Vec<Invocation>>,
}

impl Planner {
    pub(super) async fn run(
        engine: &Engine,
        inputs: &Arc<PlanInputs>,
        providers: &Arc<ProviderPool>,
        partial: PartialRefresh,
        recall: Option<Arc<Recall>>,
    ) -> Arc<Self> {
        let (graph, options) = (&inputs.graph, &inputs.options);
        let guards = (options.mode == PlanMode::Destroy).then(|| Guards::of(inputs));
        let tolerance = guards.as_ref().map_or(Tolerance::None, |guards| guards.tolerance(graph));
        let variables = options.variables.clone();
        let policy = Policy::plan(options.mode, variables, &inputs.timestamp, options.allow_deferral, tolerance);
        let is_held_back = options.mode == PlanMode::Normal && engine.upstream().is_awaited;
        let concealment =
            Concealment::before_planning(&inputs.state, options.has_notes, |it| graph.block_at(it).is_some());
        let planner = Arc::new(Self {
            walk: Walk::new(engine, graph, providers, policy, concealment).recalling(recall),
            inputs: Arc::clone(inputs),
            partial,
            guards,
            loaded: cells(graph.stored.len()),
            entries: cells(graph.nodes.len()),
            deferred: graph.ids().map(|_| AtomicBool::new(is_held_back)).collect(),
            invocations: Mutex::default(),
        });
        let included = match options.mode == PlanMode::Destroy && inputs.state.is_empty() {
            true => &dag::closure(&graph.needs, graph.ids().filter(|node| graph.is_input(*node)), |_| true),
            false => &inputs.selection.nodes,
        };
        planner.walk.run(&planner, &graph.tasks_of_plan(&inputs.state, included), included).await;
        planner
    }

    pub fn mode(&self) -> PlanMode {
        self.inputs.options.mode
    }

    pub fn entries(&self, node: NodeId) -> &[PlanEntry] {
        self.entries[node].get().map_or(&[], Vec::as_slice)
    }

    /// The entry of a declared instance.
    pub fn entry_at(&self, instance_id: InstanceId) -> Option<&PlanEntry> {
        let entries = self.entries(instance_id.node);
        entries
            .binary_search_by(|entry| entry.instance_id.map_or(std::cmp::Ordering::Greater, |it| it.cmp(&instance_id)))
            .ok()
            .map(|index| &entries[index])
    }

    pub fn stored(&self, node: NodeId) -> Option<&StoredBlock> {
        Some(&self.walk.graph.stored[self.walk.graph.resources.get(&node)?.stored?])
    }

    /// A change from `before` to `after`, with what the entry and the moves know.
    pub(super) fn change(&self, entry: &PlanEntry, decision: Decision, before: Value, after: Value) -> ResourceChange {
        let mut change =
            ResourceChange::new(entry.address.clone(), entry.provider.clone(), decision.action, before, after);
        change.reason = decision.reason;
        let origin = self.inputs.moves.origin(&entry.address).filter(|_| self.mode() != PlanMode::Destroy);
        change.previous_address = origin.map(|(address, _)| address.clone());
        change
    }

    /// Plans each of a resource's items, within the limit on parallelism.
    pub(super) async fn each<I: Send + 'static>(
        self: &Arc<Self>,
        node: NodeId,
        items: Vec<I>,
        plan: impl Fn(&Self, I) -> BoxFuture<'_, Fallible<PlanEntry>> + Copy + Send + Sync + 'static,
    ) -> Vec<Fallible<PlanEntry>> {
        fan_out(self, items, self.walk.effects.engine.parallelism, move |this, item| {
            Box::pin(async move {
                let _permit = this.walk.permit(node).await?;
                // Made only now, so that the workers that wait for a permit stay small.
                plan(this, item).await.inspect_err(|failure| this.walk.effects.reporter.halt_at_limit(failure))
            })
        })
        .await
    }

    /// The declared instances that `-target` and `-exclude` leave. The others get their stored values.
    pub(super) fn selected_instances(&self, node: NodeId) -> Vec<InstanceId> {
        let walk = &self.walk;
        if !self.inputs.selection.is_partial() {
            return walk.values.instance_ids(node).collect();
        }
        let is_selected = self.inputs.selection.instances_of(&walk.graph.resources[&node].address);
        let keep = |instance_id: &InstanceId| {
            let address = walk.values.address_at(*instance_id);
            let keep = is_selected(&address) || walk.values.is_placeholder(*instance_id);
            if !keep {
                walk.values.leave_out(*instance_id, &self.inputs.state);
            }
            keep
        };
        walk.values.instance_ids(node).filter(keep).collect()
    }

    async fn resource(self: &Arc<Self>, node: NodeId) -> Fallible {
        let walk = &self.walk;
        if walk.graph.declared(node).is_some() {
            walk.evaluation().expand_resource(node)?;
            walk.evaluation().expect_resource_checks(node);
        }
        let resource = &walk.graph.resources[&node];
        let mode = resource.address.resource.mode;
        if let Some(stored) = resource.stored.filter(|_| mode == Mode::Managed && walk.graph.chooses_provider(node)) {
            self.load(stored).await?;
        }
        let (mut outcomes, has_removals) = match (mode, walk.graph.nodes[node].kind) {
            (Mode::Data, _) => (self.plan_data(node).await, false),
            (_, NodeKind::Generate(_)) => (self.plan_generated(node).await?, false),
            _ if self.mode() == PlanMode::Destroy => (self.plan_as_if_kept(node).await?, true),
            _ => (self.plan_managed(node).await?, true),
        };
        if has_removals {
            let removals = self.plan_removals(node).await;
            outcomes.reserve_exact(removals.len());
            outcomes.extend(removals);
        }
        let (entries, outcome) = partition(outcomes);
        let entries = self.entries[node].get_or_init(|| entries);
        self.deferred[node].fetch_or(entries.iter().any(|entry| entry.deferral.is_some()), Ordering::AcqRel);
        self.warn_of_kept_objects(node, entries);
        self.warn_of_skipped_provisioners(node, entries);
        outcome.and_then(|()| self.check_prevent_destroy(node, entries))
    }
}

impl TaskRunner for Planner {
    fn is_brief(&self, task: Task) -> bool {
        self.walk.is_brief(task)
    }

    async fn run(self: &Arc<Self>, task: Task) -> Fallible {
        let Task::Node(node) = task else { return Ok(()) };
        let (walk, graph) = (&self.walk, &self.walk.graph);
        let defers = walk.policy.allows_deferral() && self.mode() != PlanMode::Destroy;
        if defers && graph.needs[node].iter().any(|need| self.is_deferred(*need)) {
            self.defer(node);
        }
        let resource = if let NodeKind::Load(index) = graph.nodes[node].kind { graph.stored[index].node } else { node };
        self.revise_recall(resource);
        let provider = walk.use_provider(resource).await?;
        match (graph.nodes[node].kind, graph.declared(node)) {
            (NodeKind::Provider(index), _) => walk.configure_provider(index).await,
            (NodeKind::Load(index), _) if graph.chooses_provider(graph.stored[index].node) => Ok(()),
            (NodeKind::Load(index), _) => Box::pin(self.load(index)).await,
            (_, Some(resource)) if resource.mode == Mode::Ephemeral => Box::pin(walk.open_ephemeral(node)).await,
            (
                kind @ (NodeKind::Resource(_) | NodeKind::Orphan(_) | NodeKind::Generate(_) | NodeKind::Triggers(_)),
                _,
            ) => {
                let planned = match kind {
                    NodeKind::Triggers(_) => Box::pin(self.plan_triggers(node)).await,
                    _ => Box::pin(self.resource(node)).await,
                };
                drop(provider);
                match self.inputs.refreshes_dependencies() {
                    true => both(planned, Box::pin(self.refresh_dependencies(node)).await),
                    false => planned,
                }
            }
            (NodeKind::Action(_), _) => Box::pin(self.plan_action(node)).await,
            (NodeKind::Expand, _) => {
                walk.evaluation().evaluate(node)?;
                let is_unknown = walk
                    .values
                    .module_instances(graph.nodes[node].module)
                    .iter()
                    .any(|module_instance| module_instance.is_placeholder);
                self.deferred[node].fetch_or(defers && is_unknown, Ordering::AcqRel);
                Ok(())
            }
            _ => walk.evaluation().evaluate(node),
        }
    }
}
