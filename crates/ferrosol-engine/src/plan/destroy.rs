//! What stops a destroy.
//!
//! Users guard a destroy with whatever fails in the wrong place: a data source, a local, a `count`. So the
//! configuration is evaluated as in a normal plan, and each error stops the destroy, but for one in the arguments of a
//! managed resource. A destroy that does not refresh evaluates only what its providers need.

use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics, Severity};
use ferrosol_model::addr::Mode;
use ferrosol_model::plan::Action;
use ferrosol_value::Value;

use super::planner::{PlanEntry, PlanInputs, Planner};
use crate::dag;
use crate::failure::Fallible;
use crate::graph::{Binding, Graph, NodeKind};
use crate::ids::{ByNode, InstanceId, NodeId};
use crate::lifecycle::{Forced, ResourceInstance};
use crate::policy::Tolerance;

pub struct Guards {
    /// What the providers of the stored objects are configured from.
    configuring: ByNode<bool>,
    /// The resources that are evaluated as in a normal plan.
    evaluated: ByNode<bool>,
    /// Those whose plan can fail, or is read by something that can.
    planned: ByNode<bool>,
}

impl Guards {
    pub fn of(inputs: &PlanInputs) -> Self {
        let (graph, selection) = (&inputs.graph, &inputs.selection);
        let loaded = graph.stored.iter().filter(|stored| stored.load.is_some_and(|load| selection.nodes[load]));
        let providers = loaded.filter_map(|stored| graph.provider_of(stored.node)).map(|provider| provider.node);
        let configuring = graph.down_to_managed(providers);
        let evaluated = graph.ids().map(|node| inputs.reads() && selection.refreshes(node)).collect();
        let planned = dag::closure(&graph.needs, graph.ids().filter(|node| can_stop(graph, *node)), |_| true);
        Self { configuring, evaluated, planned }
    }

    /// What may fail without stopping the destroy.
    pub fn tolerance(&self, graph: &Graph) -> Tolerance {
        Tolerance::all_but(graph, &self.configuring, |node| self.evaluated[node])
    }

    pub fn configures_provider(&self, node: NodeId) -> bool {
        self.configuring[node]
    }

    /// Whether a data source stays unread because of what a normal plan would do to a resource that it waits for.
    /// A provider needs to know how things are now, so its data sources wait only for what does not exist.
    pub fn postpones(&self, data: NodeId, awaited: Action) -> bool {
        if self.configuring[data] { awaited == Action::Create } else { awaited != Action::NoOp }
    }
}

/// Whether a node can stop a destroy because of what is planned for itself or for its needs. The built-in provider
/// refuses no plan, so its resources can only by their repetition, conditions and imports.
fn can_stop(graph: &Graph, node: NodeId) -> bool {
    let Some(resource) = graph.declared(node).filter(|it| it.mode == Mode::Managed) else {
        return graph.nodes[node].kind != NodeKind::Close;
    };
    let bindings = &graph.bindings[graph.nodes[node].module];
    let mut repeated_by = resource.repetition.expr().into_iter().flat_map(|expr| expr.references());
    repeated_by.any(|it| matches!(bindings[it.slot.index()], Binding::Resource(_)))
        || graph.has_conditions(node)
        || !graph.resources[&node].imports.is_empty()
        || graph.provider_of(node).is_none_or(|provider| !provider.address.source.is_built_in())
}

impl Planner {
    /// Gives a resource's declared instances the values that a normal plan would, and makes no change of that.
    pub(super) async fn plan_as_if_kept(self: &Arc<Self>, node: NodeId) -> Fallible<Vec<Fallible<PlanEntry>>> {
        let walk = &self.walk;
        let instance_ids = self.selected_instances(node);
        for module_instance in
            self.importing_instances(node, &instance_ids).into_iter().filter(|_| !walk.policy.tolerates(node))
        {
            for block in walk.graph.import_blocks(node) {
                walk.evaluation().expand_import(node, block, module_instance)?;
            }
        }
        Ok(self.each(node, instance_ids, |this, instance_id| Box::pin(this.keep_instance(instance_id))).await)
    }

    async fn keep_instance(&self, instance_id: InstanceId) -> Fallible<PlanEntry> {
        let walk = &self.walk;
        let (mut entry, mut value) = self.refreshed(instance_id)?;
        if let Some(guards) = self.guards.as_ref().filter(|guards| guards.evaluated[instance_id.node]) {
            let prior = self.loaded_at(instance_id.node, &entry.address).and_then(|it| it.prior().current.as_deref());
            entry.normal_action = prior.is_none().then_some(Action::Create);
            walk.evaluation().check_preconditions(instance_id)?;
            let instance = walk.instance_at(instance_id)?;
            let config = self.arguments(&instance, instance_id).await?;
            let mut planned = value.clone();
            if let Some(config) = config.filter(|_| guards.planned[instance_id.node]) {
                let (decision, proposal) = instance.plan(prior, &config, Forced::default()).await?;
                (entry.normal_action, planned) = (Some(decision.action), proposal.after);
            }
            walk.evaluation().check_postconditions(instance_id, &planned)?;
            // A provider that was configured from a planned value could look for its objects in the wrong place.
            if !guards.configuring[instance_id.node] || prior.is_none() {
                value = planned;
            }
        }
        walk.values.set_value_at(instance_id, value);
        Ok(entry)
    }

    /// An instance's configuration; `None`, and a warning, if an argument fails.
    async fn arguments(&self, instance: &ResourceInstance<'_>, instance_id: InstanceId) -> Fallible<Option<Value>> {
        let validated = async {
            let config = instance.configuration(&self.walk.values.scope_at(instance_id))?;
            instance.validate(&config).await.map(|()| config)
        };
        match validated.await {
            Err(failure) if !failure.is_final() => {
                let passed_over = |mut error: Diagnostic| {
                    error.severity = Severity::Warning;
                    error.with_hint("A destroy does not need this argument, and goes on.")
                };
                self.walk
                    .effects
                    .reporter
                    .report(Diagnostics::from(failure).into_iter().map(passed_over).collect::<Diagnostics>());
                Ok(None)
            }
            result => result.map(Some),
        }
    }

    /// What a normal plan would do where a destroy has this entry.
    pub(super) fn normal_action(&self, node: NodeId, entry: &PlanEntry) -> Action {
        match &entry.change {
            Some(change) if change.deposed.is_some() || !self.walk.values.may_be_declared(node, &entry.address) => {
                Action::Delete
            }
            _ => entry.normal_action.unwrap_or(Action::NoOp),
        }
    }
}
