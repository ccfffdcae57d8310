//! Applying a plan: the walk again, with the operations in between its nodes.

mod make;
mod order;
mod provision;
mod remove;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::{InputValue, ROOT};
use ferrosol_model::addr::{AbsInstance, AbsResource, Mode};
use ferrosol_model::plan::{Action, Plan, PlanMode, ResourceChange};
use ferrosol_model::state::{Output, ResourceState, State, StateUpdate};
use ferrosol_value::Value;
use foldhash::HashSet;

use self::order::{Order, Part};
pub use self::provision::evaluate_command;
use crate::graph::{Dependencies, Graph, Kind, NodeId, Selection};
use crate::schedule::{Failed, Outcome, Tasks};
use crate::walk::{Phase, Place, Walk, all, lock};
use crate::{Engine, Recorder, RootScope, dag};

#[derive(Clone, Default)]
pub struct ApplyOptions {
    /// The values of ephemeral variables; the others come from the plan.
    pub variables: BTreeMap<String, InputValue>,
    pub recorder: Option<Arc<dyn Recorder>>,
}

pub struct Applied {
    /// With all that was finished, whatever else failed.
    pub state: State,
    pub diagnostics: Diagnostics,
    pub scope: Option<RootScope>,
}

/// Fails if the plan's changes can be put in no order.
pub fn check_order(graph: &Graph, dependencies: &Dependencies, plan: &Plan) -> Result<(), Diagnostics> {
    let removes = plan.changes.iter().any(|change| change.action.destroys());
    if removes { Order::of(graph, dependencies, plan).map(drop) } else { Ok(()) }
}

struct Applier {
    walk: Arc<Walk>,
    plan: Arc<Plan>,
    dependencies: Dependencies,
    selection: Selection,
    order: Order,
    /// By node: the providers to configure and the ephemeral resources to open.
    live: Vec<bool>,
    /// By node: it is deferred, or needs one that is.
    deferred: Vec<bool>,
    state: Mutex<State>,
    /// The resources in which an operation has ended with no object.
    tried: Mutex<HashSet<AbsResource>>,
    recorder: Option<Arc<dyn Recorder>>,
    /// Recording has failed, so nothing more may start.
    halted: AtomicBool,
}

impl Engine {
    pub async fn apply(&self, plan: Arc<Plan>, options: ApplyOptions) -> Applied {
        match Applier::new(self, &plan, options).await {
            Ok(applier) => Arc::new(applier).apply().await,
            Err(diagnostics) => Applied { state: plan.prior_state.clone(), diagnostics, scope: None },
        }
    }
}

impl Applier {
    async fn new(engine: &Engine, plan: &Arc<Plan>, options: ApplyOptions) -> Result<Self, Diagnostics> {
        let inputs = inputs(engine, plan, options.variables)?;
        let (graph, providers) = engine.prepare(&plan.prior_state).await?;
        let dependencies = Dependencies::of(&graph);
        let is_destroy = plan.mode == PlanMode::Destroy;
        let destroying = is_destroy.then_some(&plan.prior_state);
        let selection = Selection::new(&graph, &dependencies, &plan.targets, &plan.excludes, destroying);
        let order = match Order::of(&graph, &dependencies, plan) {
            Ok(order) => order,
            Err(cycles) => {
                providers.close().await;
                return Err(cycles);
            }
        };
        let mut deferred = vec![false; graph.nodes.len()];
        let deferred_nodes = plan.deferred.iter().filter(|it| it.change.action != Action::Delete);
        deferred_nodes
            .filter_map(|it| graph.by_address.get(&it.change.address.config()))
            .for_each(|node| deferred[*node] = true);
        dag::spread_to_dependants(&graph.needs, &graph.order, &mut deferred);

        let mut walk = Walk::new(
            engine,
            &graph,
            &providers,
            if is_destroy { Phase::Destroy { applying: true } } else { Phase::Apply },
        );
        let live = live_nodes(&walk, plan, &order, &selection);
        walk.inputs = inputs;
        let known = plan.outputs.iter().filter(|(_, it)| it.action != Action::Delete && it.after.is_wholly_known());
        walk.planned_outputs = known.map(|(name, change)| (name.clone(), change.after.clone())).collect();
        walk.set_plan_timestamp(&plan.timestamp);
        walk.environment.planned_file_results = Arc::new(plan.function_results.clone());
        match plan.mode {
            PlanMode::Normal => walk.tolerated.clone_from(&deferred),
            PlanMode::Destroy => walk.tolerate_all_but_providers(|node| live[node]),
            PlanMode::RefreshOnly => walk.tolerated = vec![true; graph.nodes.len()],
        }
        Ok(Self {
            walk: Arc::new(walk),
            plan: Arc::clone(plan),
            dependencies,
            selection,
            order,
            live,
            deferred,
            state: Mutex::new(plan.prior_state.clone()),
            tried: Mutex::default(),
            recorder: options.recorder,
            halted: AtomicBool::new(false),
        })
    }

    async fn apply(self: Arc<Self>) -> Applied {
        let (walk, graph, plan) = (&self.walk, &self.walk.graph, &self.plan);
        for (name, _) in plan.outputs.iter().filter(|(_, change)| change.action == Action::Delete) {
            _ = self.record(StateUpdate::Output { name: name.as_str().into(), output: None }).await;
        }
        if plan.mode == PlanMode::RefreshOnly {
            // The prior state has all but the outputs that read a missing object. Their old values would mislead.
            for (name, change) in plan.outputs.iter().filter(|(_, it)| plan.applyable && it.after.has_unknown()) {
                let value = if change.after.is_unknown() { Value::NULL } else { change.after.unknown_as_null() };
                let output = Some(Output::new(value, change.sensitive));
                _ = self.record(StateUpdate::Output { name: name.as_str().into(), output }).await;
            }
        } else {
            let nodes = graph.ids().filter(|node| plan.mode == PlanMode::Normal && self.selection.nodes[*node]);
            let operations = graph.nodes.len()..graph.nodes.len() + self.order.operations.len();
            let included = dag::closure(&self.order.needs, nodes.chain(operations), |_| true);
            let complete =
                walk.run(&self, &self.order.needs, &included, |task| self.order.label(graph, plan, task)).await;
            walk.close_leases().await;
            if !complete && plan.mode == PlanMode::Normal {
                self.list_untried_resources();
            }
        }
        walk.providers.close().await;

        let checks = match plan.mode {
            PlanMode::Normal => walk.checks.results(graph),
            PlanMode::RefreshOnly => plan.checks.clone(),
            PlanMode::Destroy => {
                self.drop_unused_data().await;
                plan.checks.clone()
            }
        };
        _ = self.record(StateUpdate::Checks(checks)).await;
        if self.selection.is_partial() {
            let detail =
                "The plan covered only what -target or -exclude selected, so changes and outputs may be pending.";
            walk.report(
                Diagnostic::warning("Applied changes may be incomplete", detail)
                    .with_hint("Run `ferrosol plan` to see."),
            );
        }
        let state = std::mem::take(&mut *lock(&self.state));
        Applied { state, diagnostics: walk.take_diagnostics(), scope: Some(RootScope(Arc::clone(walk))) }
    }

    /// Puts an update in the state, and waits until it is safe.
    async fn record(&self, update: StateUpdate) -> Outcome {
        if let StateUpdate::Objects { addr, slots, .. } = &update
            && slots.iter().all(|(_, object)| object.is_none())
        {
            lock(&self.tried).insert(addr.abs_resource());
        }
        lock(&self.state).apply(update.clone());
        let Some(recorder) = &self.recorder else { return Ok(()) };
        let recorded = recorder.record(update).await;
        self.halted.fetch_or(recorded.is_err(), Ordering::AcqRel);
        self.walk.ok(recorded)
    }

    /// The plan's change to an instance's current object.
    fn change_of(&self, address: &AbsInstance) -> Option<&ResourceChange> {
        let changes = &self.plan.changes;
        changes
            .binary_search_by(|it| (&it.address, &it.deposed).cmp(&(address, &None)))
            .ok()
            .map(|index| &changes[index])
    }

    /// Expands a resource, and gives a value to each instance that no operation will.
    fn expand(&self, node: NodeId) -> Outcome {
        let walk = &self.walk;
        walk.expand_resource(node)?;
        walk.expect_resource_checks(node);
        let is_selected = self.selection.instances_of(&walk.graph.resources[&node].address);
        let settle = |place: Place| {
            let address = walk.address_at(place);
            let value = match self.change_of(&address).filter(|_| !walk.is_stand_in(place)) {
                Some(change) if change.action == Action::NoOp => change.after.clone(),
                Some(change) if change.action != Action::Delete => return Ok(()),
                _ if self.deferred[node] => Value::DYNAMIC,
                _ if !is_selected(&address) => {
                    walk.leave_out(place, &self.plan.prior_state);
                    return Ok(());
                }
                _ => walk.stored_value(node, &address, self.plan.prior_state.current(&address)),
            };
            if !self.deferred[node] {
                walk.ok(walk.check_preconditions(place).and_then(|()| walk.check_postconditions(place, &value)))?;
            }
            walk.set_value_at(place, value);
            Ok(())
        };
        all(walk.places(node).map(settle)).map(drop)
    }

    async fn save_output(&self, node: NodeId, index: usize) -> Outcome {
        let output = &self.walk.graph.module(ROOT).outputs[index];
        let Some(value) = self.walk.value(node, 0).filter(|_| !output.ephemeral) else { return Ok(()) };
        // What is deferred keeps its old value until a later round.
        if value.has_unknown() && !self.plan.deferred.is_empty() {
            return Ok(());
        }
        let value = Some(value.unmarked_deep().unknown_as_null()).filter(|value| !value.is_null());
        let saved = value.map(|value| Output::new(ferrosol_value::msgpack::as_transmitted(&value), output.sensitive));
        self.record(StateUpdate::Output { name: Arc::clone(&output.name), output: saved }).await
    }

    /// After a failure, the peers' state lists each resource that was reached but never tried, with no instances.
    fn list_untried_resources(&self) {
        let (walk, tried) = (&self.walk, lock(&self.tried));
        let mut state = lock(&self.state);
        for node in walk.graph.ids().filter(|node| walk.graph.is_stored_resource(*node)) {
            let Some(provider) = walk.graph.provider_of(node) else { continue };
            for instances in walk.instances(node).unwrap_or_default().iter().filter(|it| !tried.contains(&it.address)) {
                let empty = || ResourceState { provider: provider.address.clone(), instances: BTreeMap::new() };
                state.resources.entry(instances.address.clone()).or_insert_with(empty);
            }
        }
    }

    /// After a destroy, drops the results of the data sources that no remaining object depends on.
    async fn drop_unused_data(&self) {
        let state = lock(&self.state).clone();
        let objects = state.resources.values().flat_map(|it| it.instances.values()).flat_map(|it| it.objects());
        let needed: HashSet<_> = objects.flat_map(|(_, object)| object.dependencies.iter()).collect();
        for (address, resource, _) in state.instances().filter(|(address, ..)| address.resource.mode == Mode::Data) {
            if self.selection.destroys(&address) && !needed.contains(&address.config()) {
                _ = self.record(StateUpdate::object(address, resource.provider.clone(), None, None)).await;
            }
        }
    }
}

impl Tasks for Applier {
    async fn run(self: &Arc<Self>, task: usize) -> Outcome {
        let (walk, graph) = (&self.walk, &self.walk.graph);
        if let Some(operation) = self.order.operation(graph, task) {
            let permit = walk.permit().await?;
            // Boxed only now, so that the operations that wait for their turn stay small.
            return match operation.part {
                _ if self.halted.load(Ordering::Acquire) => Err(Failed),
                Part::Make => Box::pin(self.make(operation, permit)).await,
                _ => Box::pin(self.remove(operation, permit)).await,
            };
        }
        let Some(node) = graph.nodes.get(task) else { return Ok(()) };
        match (node.kind, graph.declared(task).map(|resource| resource.mode)) {
            (Kind::Provider(index), _) if self.live[task] => Box::pin(walk.configure_provider(index)).await,
            (_, Some(Mode::Ephemeral)) if self.live[task] => Box::pin(walk.open_ephemeral(task)).await,
            (_, Some(mode)) if mode == Mode::Ephemeral || self.plan.mode == PlanMode::Destroy => {
                walk.fill_from_state(task, &self.plan.prior_state)
            }
            (_, Some(_)) => self.expand(task),
            (Kind::Output(index), _) if node.module == ROOT => {
                walk.evaluate(task)?;
                Box::pin(self.save_output(task, index)).await
            }
            _ => walk.evaluate(task),
        }
    }
}

/// The root variables: those of the plan, and the ephemeral ones as they are given now.
fn inputs(
    engine: &Engine,
    plan: &Plan,
    mut given: BTreeMap<String, InputValue>,
) -> Result<BTreeMap<String, InputValue>, Diagnostics> {
    if plan.errored {
        let error = Diagnostic::error("Cannot apply incomplete plan", "Planning had failed when this plan was saved.");
        return Err(error.with_hint("Mend the errors, and plan again.").into());
    }
    let root = engine.config.root();
    given.retain(|name, _| root.variable(name).is_some_and(|index| root.variables[index].ephemeral));
    let missing = plan.apply_time_variables.iter().filter(|name| !given.contains_key(*name)).map(|name| {
        let detail = format!("The ephemeral variable {name:?} was set for the plan, which does not keep its value.");
        let declaration = root.variable(name).map(|index| &root.variables[index].span);
        Diagnostic::error("No value for required variable", detail).at(declaration).with_hint("Set it again for apply.")
    });
    missing.collect::<Diagnostics>().into_result(())?;
    given.extend(
        plan.variables.iter().map(|(name, value)| (name.clone(), InputValue { value: value.clone(), span: None })),
    );
    Ok(given)
}

/// The nodes that the operations, outputs, checks and ephemeral resources read, with the providers of those that need one.
fn live_nodes(walk: &Walk, plan: &Plan, order: &Order, selection: &Selection) -> Vec<bool> {
    let graph = &walk.graph;
    let provider = |node| graph.provider_of(node).map(|provider| provider.node);
    let operating = order.operations.iter().filter_map(|operation| match operation.part {
        Part::Make => Some(operation.node),
        Part::Forget => None,
        Part::RemoveFirst | Part::RemoveLast => provider(operation.node),
    });
    let is_checked = |node: &NodeId| match graph.nodes[*node].kind {
        Kind::Check(_) => true,
        Kind::Output(_) => graph.nodes[*node].module == ROOT,
        _ => walk.has_conditions(*node) || graph.declared(*node).is_some_and(|it| it.mode == Mode::Ephemeral),
    };
    let checked = graph.ids().filter(|node| plan.mode == PlanMode::Normal && selection.nodes[*node]).filter(is_checked);
    let operating: HashSet<_> = operating.collect();
    let mut live =
        dag::closure(&graph.needs, checked.chain(operating.iter().copied()), |node| !graph.is_stored_resource(node));

    // A resource that only has its conditions checked needs no provider.
    let opens = |node: &NodeId| live[*node] && graph.declared(*node).is_some() && !graph.is_stored_resource(*node);
    let users = graph.ids().filter(opens).chain(operating.iter().copied());
    let used: HashSet<_> = users.map(|node| provider(node).unwrap_or(node)).collect();
    graph.providers.iter().for_each(|provider| live[provider.node] = used.contains(&provider.node));
    live
}
