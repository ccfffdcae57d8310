//! Applying a plan: the walk again, with the plan's steps in between its nodes.

mod actions;
mod change;
mod finish;
mod prepare;
mod provision;
mod provision_remote;
mod remove;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use ferrosol_hcl::Diagnostics;
use ferrosol_lang::{InputValue, ROOT};
use ferrosol_model::addr::{AbsInstance, AbsResource, ActionAddress, Mode};
use ferrosol_model::plan::{Action, Plan, PlanMode, ResourceChange};
use ferrosol_model::state::{State, StateUpdate};
use ferrosol_value::Value;
use foldhash::HashSet;

use self::prepare::variables_of;
use crate::engine::Engine;
use crate::failure::{Fallible, WalkError, all};
use crate::graph::{Dependencies, Graph, NodeKind, Selection};
use crate::host::Recorder;
use crate::ids::{ByNode, InstanceId, ModuleInstanceId, NodeId};
use crate::lifecycle::ProviderPool;
use crate::order::{ApplyStepKind, Order};
use crate::schedule::{Task, TaskRunner};
use crate::sync::lock;
use crate::values::RootScope;
use crate::walk::Walk;

#[derive(Clone, Default)]
pub struct ApplyOptions {
    /// The values of ephemeral variables; the others come from the plan.
    pub variables: BTreeMap<String, InputValue>,
    pub recorder: Option<Arc<dyn Recorder>>,
}

pub struct ApplyResult {
    /// With all that was finished, whatever else failed.
    pub state: State,
    pub diagnostics: Diagnostics,
    pub scope: Option<RootScope>,
}

struct Applier {
    walk: Walk,
    plan: Arc<Plan>,
    dependencies: Dependencies,
    selection: Selection,
    order: Order,
    /// The providers to configure and the ephemeral resources to open.
    live: ByNode<bool>,
    /// The nodes that are deferred, or need one that is.
    deferred: ByNode<bool>,
    state: Mutex<State>,
    /// The resources in which a step has ended with no object.
    tried: Mutex<HashSet<AbsResource>>,
    /// The actions, each with its caller, whose change is made and that have not succeeded yet.
    owed: Mutex<Vec<(AbsInstance, ActionAddress)>>,
    recorder: Option<Arc<dyn Recorder>>,
}

impl Engine {
    pub async fn apply(&self, plan: Arc<Plan>, options: ApplyOptions) -> ApplyResult {
        let ApplyOptions { variables, recorder } = options;
        let applied = async {
            let variables = variables_of(self, &plan, variables)?;
            let plan = &plan;
            let work = |graph: Arc<Graph>, providers: Arc<ProviderPool>| async move {
                let applier = Applier::new(self, &graph, &providers, plan, variables, recorder)?;
                Ok(Arc::new(applier).apply().await)
            };
            self.prepare(&plan.prior_state)?.run(work).await
        };
        applied.await.unwrap_or_else(|failure: WalkError| ApplyResult {
            state: plan.prior_state.clone(),
            diagnostics: failure.into(),
            scope: None,
        })
    }
}

impl Applier {
    async fn apply(self: Arc<Self>) -> ApplyResult {
        let (walk, plan) = (&self.walk, &self.plan);
        for (name, _) in plan.outputs.iter().filter(|(_, change)| change.action == Action::Delete) {
            self.note(StateUpdate::Output { name: name.as_str().into(), output: None }).await;
        }
        let is_complete = match plan.mode {
            PlanMode::RefreshOnly => plan.invocations.is_empty() || self.run_direct_invocations().await,
            _ => self.run_tasks().await,
        };
        self.warn_of_owed_actions();
        self.finish(is_complete).await;
        let state = std::mem::take(&mut *lock(&self.state));
        ApplyResult {
            state,
            diagnostics: walk.effects.reporter.take(),
            scope: Some(RootScope(Arc::clone(&walk.values))),
        }
    }

    /// Runs the steps and, but for a destroy, every selected node. Says whether all succeeded.
    async fn run_tasks(self: &Arc<Self>) -> bool {
        let (walk, graph, plan, order) = (&self.walk, &self.walk.graph, &self.plan, &self.order);
        let nodes = graph.ids().filter(|node| plan.mode == PlanMode::Normal && self.selection.nodes[*node]).collect();
        let label = |task: Task| order.label(graph, plan, task);
        walk.effects.run(self, &order.tasks, nodes, walk.policy.phase_name(), label).await
    }

    /// Records an update that nothing waits for. A failure is reported all the same.
    async fn note(&self, update: StateUpdate) {
        self.record(update).await.unwrap_or_else(|failure| self.walk.effects.reporter.report_failure(failure));
    }

    /// Puts an update in the state, and waits until it is safe.
    async fn record(&self, update: StateUpdate) -> Fallible {
        if let StateUpdate::Objects { addr, slots, .. } = &update
            && slots.iter().all(|(_, object)| object.is_none())
        {
            lock(&self.tried).insert(addr.abs_resource());
        }
        lock(&self.state).apply(update.clone());
        let Some(recorder) = &self.recorder else { return Ok(()) };
        Ok(recorder.record(update).await.inspect_err(|_| self.walk.effects.reporter.halt())?)
    }

    /// The plan's change to an instance's current object.
    fn change_of(&self, address: &AbsInstance) -> Option<&ResourceChange> {
        let changes = &self.plan.changes;
        changes
            .binary_search_by(|it| (&it.address, &it.deposed).cmp(&(address, &None)))
            .ok()
            .map(|index| &changes[index])
    }

    /// Expands a resource, and gives a value to each instance that no step will.
    fn expand(&self, node: NodeId) -> Fallible {
        let walk = &self.walk;
        walk.evaluation().expand_resource(node)?;
        walk.evaluation().expect_resource_checks(node);
        let is_selected = self.selection.instances_of(&walk.graph.resources[&node].address);
        let settle = |instance_id: InstanceId| -> Fallible {
            let address = walk.values.address_at(instance_id);
            let value = match self.change_of(&address).filter(|_| !walk.values.is_placeholder(instance_id)) {
                Some(change) if change.action == Action::NoOp => change.after.clone(),
                Some(change) if change.action != Action::Delete => return Ok(()),
                _ if self.deferred[node] => Value::DYNAMIC,
                _ if !is_selected(&address) => {
                    walk.values.leave_out(instance_id, &self.plan.prior_state);
                    return Ok(());
                }
                _ => walk.values.stored_value(node, &address, self.plan.prior_state.current(&address)),
            };
            if !self.deferred[node] {
                walk.evaluation()
                    .check_preconditions(instance_id)
                    .and_then(|()| walk.evaluation().check_postconditions(instance_id, &value))?;
            }
            walk.values.set_value_at(instance_id, value);
            Ok(())
        };
        all(walk.values.instance_ids(node).map(settle)).map(drop)
    }

    async fn save_output(&self, node: NodeId, index: usize) -> Fallible {
        let output = &self.walk.graph.module(ROOT).outputs[index];
        let Some(value) = self.walk.values.value(node, ModuleInstanceId::ONLY).filter(|_| !output.ephemeral) else {
            return Ok(());
        };
        // What is deferred keeps its old value until a later round.
        if value.has_unknown() && !self.plan.deferred.is_empty() {
            return Ok(());
        }
        let value = Some(value.unmarked_deep().unknown_as_null()).filter(|value| !value.is_null());
        let saved = value.map(|value| output.stored(ferrosol_value::msgpack::as_transmitted(&value)));
        self.record(StateUpdate::Output { name: Arc::clone(&output.name), output: saved }).await
    }
}

impl TaskRunner for Applier {
    fn is_brief(&self, task: Task) -> bool {
        self.walk.is_brief(task)
    }

    async fn run(self: &Arc<Self>, task: Task) -> Fallible {
        match task {
            Task::Node(node) => self.run_node(node).await,
            Task::Step(id) => {
                let step = &self.order.steps[id];
                let _provider = self.walk.use_provider(step.node).await?;
                let permit = self.walk.permit(step.node).await?;
                // Boxed only now, so that the steps that wait for their turn stay small.
                match step.kind {
                    ApplyStepKind::Apply => Box::pin(self.apply_change(step, permit)).await,
                    ApplyStepKind::ActionsAfter => Box::pin(self.run_actions_after(step)).await,
                    _ => Box::pin(self.remove(step, permit)).await,
                }
            }
            Task::Join => Ok(()),
        }
    }
}

impl Applier {
    async fn run_node(&self, node: NodeId) -> Fallible {
        let (walk, graph) = (&self.walk, &self.walk.graph);
        match (graph.nodes[node].kind, graph.declared(node).map(|resource| resource.mode)) {
            (NodeKind::Provider(index), _) if self.live[node] => Box::pin(walk.configure_provider(index)).await,
            (_, Some(Mode::Ephemeral)) if self.live[node] => Box::pin(walk.open_ephemeral(node)).await,
            (_, Some(mode)) if mode == Mode::Ephemeral || self.plan.mode != PlanMode::Normal => {
                walk.evaluation().fill_from_state(node, &self.plan.prior_state)
            }
            (_, Some(_)) => self.expand(node),
            (NodeKind::Close, _) if self.plan.mode == PlanMode::RefreshOnly && node == graph.close(ROOT) => {
                Box::pin(self.invoke_directly()).await
            }
            (NodeKind::Output(index), _) if graph.nodes[node].module == ROOT => {
                walk.evaluation().evaluate(node)?;
                Box::pin(self.save_output(node, index)).await
            }
            _ => walk.evaluation().evaluate(node),
        }
    }
}
