//! Planning the invocations of actions: those that changes trigger, and those of `-invoke`.

use std::collections::BTreeSet;

use ferrosol_hcl::{Diagnostic, Diagnostics, Severity};
use ferrosol_lang::decl::ActionTrigger;
use ferrosol_model::addr::{AbsInstance, ActionAddress};
use ferrosol_model::plan::{Action, Invocation, InvocationTrigger, Plan, PlanMode, ResourceChange, TriggerEvent};
use ferrosol_value::Value;

use super::PlanOptions;
use super::planner::Planner;
use crate::evaluate::{ActionInstance, fires};
use crate::failure::{Fallible, both, internal_error};
use crate::graph::Graph;
use crate::ids::NodeId;
use crate::sync::lock;
use crate::values::{Expansion, ModuleScope};

/// Refuses an `-invoke` that names no action, or comes with a `-target` that has nothing to narrow.
pub fn check_invoked(graph: &Graph, options: &PlanOptions) -> Option<Diagnostic> {
    let address = options.invoke.as_ref()?;
    let detail = match graph.action_at(address).and_then(|node| graph.action(node)) {
        None => format!("The configuration does not declare {address}."),
        Some(action) if !options.targets.is_empty() && !action.reads_caller() => {
            format!("With -invoke, -target chooses among the callers, but {address} does not read caller.")
        }
        Some(_) => return None,
    };
    Some(Diagnostic::error("Invalid action to invoke", detail))
}

fn events_of(action: Action) -> &'static [TriggerEvent] {
    use TriggerEvent::*;
    match action {
        Action::Create | Action::ForgetThenCreate | Action::CreateThenForget => &[BeforeCreate, AfterCreate],
        Action::Update => &[BeforeUpdate, AfterUpdate],
        Action::DeleteThenCreate => &[BeforeDestroy, AfterDestroy, BeforeCreate, AfterCreate],
        Action::CreateThenDelete => &[BeforeCreate, AfterCreate, BeforeDestroy, AfterDestroy],
        Action::Delete => &[BeforeDestroy, AfterDestroy],
        Action::NoOp | Action::Read | Action::Forget => &[],
    }
}

impl Planner {
    /// The address in `-invoke`, if it is this action's.
    fn invoked(&self, node: NodeId) -> Option<&ActionAddress> {
        self.inputs.options.invoke.as_ref().filter(|address| self.walk.graph.action_at(address) == Some(node))
    }

    pub(super) async fn plan_action(&self, node: NodeId) -> Fallible {
        let evaluation = self.walk.evaluation();
        evaluation.evaluate(node)?;
        let is_unknown =
            self.walk.values.action_instances(node).is_some_and(|all| all.iter().any(Expansion::is_unknown));
        if self.mode() == PlanMode::Normal && is_unknown {
            self.defer(node);
        }
        let Some(invoked) = self.invoked(node) else { return Ok(()) };
        for instance in evaluation.action_instances(node) {
            if invoked.covers(&instance.address) && !instance.block.reads_caller() {
                self.plan_invocation(&instance, None, None).await?;
            }
        }
        Ok(())
    }

    /// The resource of this `Triggers` node has been planned.
    pub(super) async fn plan_triggers(&self, node: NodeId) -> Fallible {
        let resource = self.walk.graph.triggering(node).ok_or_else(internal_error)?;
        if self.inputs.options.invoke.is_some() {
            return self.plan_for_each_caller(resource).await;
        }
        let due = self.entries(resource).iter().filter(|entry| entry.deferral.is_none());
        let changes: Vec<_> =
            due.filter_map(|entry| entry.change.as_deref()).filter(|it| it.deposed.is_none()).collect();
        let mut outcome = Ok(());
        for change in changes {
            let planned = match self.plan_triggered_by(node, resource, change).await {
                // Its key may be gone from the actions too, and then nothing could ever delete it.
                Err(failure) if !failure.is_final() && !self.walk.values.may_be_declared(resource, &change.address) => {
                    let passed_over = |mut error: Diagnostic| {
                        error.severity = Severity::Warning;
                        error.with_hint(format!(
                            "{} is no longer configured, and is destroyed without this action.",
                            change.address
                        ))
                    };
                    self.walk
                        .effects
                        .reporter
                        .report(Diagnostics::from(failure).into_iter().map(passed_over).collect::<Diagnostics>());
                    Ok(())
                }
                planned => planned,
            };
            outcome = both(outcome, planned);
        }
        outcome
    }

    async fn plan_triggered_by(&self, node: NodeId, resource: NodeId, change: &ResourceChange) -> Fallible {
        let (walk, former) = (&self.walk, self.walk.values.former_repeat(&change.address.key));
        let scope = match walk.values.instance_id_of(resource, &change.address) {
            Some(instance_id) => walk.values.scope_at(instance_id),
            None => ModuleScope {
                repeat: &former,
                ..walk.values.scope_within(walk.graph.nodes[node].module, &change.address.module)
            },
        };
        for &event in events_of(change.action) {
            for (block, trigger) in walk.graph.action_triggers(resource).iter().enumerate() {
                if !trigger.events.contains(&event) || !self.may_fire(node, trigger, event, &scope)? {
                    continue;
                }
                let object = if event.is_destroy() { &change.before } else { &change.after };
                for (position, named) in trigger.actions.iter().enumerate() {
                    let place = InvocationTrigger { event, block, position, on_failure: trigger.on_failure };
                    let instance = walk.evaluation().action_named(named, &scope)?;
                    self.plan_invocation(&instance, Some((&change.address, object)), Some(place)).await?;
                }
            }
        }
        Ok(())
    }

    /// An unknown condition is evaluated again during apply.
    fn may_fire(
        &self,
        node: NodeId,
        trigger: &ActionTrigger,
        event: TriggerEvent,
        scope: &ModuleScope<'_>,
    ) -> Fallible<bool> {
        let error = match fires(trigger, scope)? {
            Some(false) => return Ok(false),
            None if event.is_destroy() => {
                let detail = "For a deletion, the condition must be known during plan.";
                Diagnostic::error("Invalid condition result", detail).at(trigger.condition.as_ref().map(|it| it.span()))
            }
            _ if self.is_deferred(node) => {
                let detail = "Its actions read something that is deferred, and no later plan would trigger them.";
                let error = Diagnostic::error("Cannot defer an action", detail).at(self.walk.graph.span_of(node));
                error.with_hint("Name that in the resource's depends_on, so that both wait for the same round.")
            }
            _ => return Ok(true),
        };
        Err(error.into())
    }

    /// For `-invoke` of an action that reads `caller`: once for each stored instance that names it.
    async fn plan_for_each_caller(&self, resource: NodeId) -> Fallible {
        let (walk, targets) = (&self.walk, &self.inputs.options.targets);
        let instance_ids: Vec<_> = walk.values.instance_ids(resource).collect();
        for instance_id in instance_ids {
            let (address, scope) = (walk.values.address_at(instance_id), walk.values.scope_at(instance_id));
            let exists = self.loaded_at(resource, &address).is_some_and(|loaded| loaded.prior().current.is_some());
            if !exists || !targets.is_empty() && !targets.iter().any(|target| target.contains_instance(&address)) {
                continue;
            }
            let (object, mut seen) = (self.planned_value(instance_id), BTreeSet::new());
            for trigger in walk.graph.action_triggers(resource) {
                for named in &trigger.actions {
                    let Some(invoked) =
                        walk.graph.action_named(scope.module, named).and_then(|node| self.invoked(node))
                    else {
                        continue;
                    };
                    let instance = walk.evaluation().action_named(named, &scope)?;
                    if invoked.covers(&instance.address) && seen.insert(instance.address.clone()) {
                        self.plan_invocation(&instance, Some((&address, &object)), None).await?;
                    }
                }
            }
        }
        Ok(())
    }

    async fn plan_invocation(
        &self,
        instance: &ActionInstance<'_>,
        caller: Option<(&AbsInstance, &Value)>,
        trigger: Option<InvocationTrigger>,
    ) -> Fallible {
        let _permit = self.walk.permit(instance.node).await?;
        let call = self.walk.stateless(instance.node)?;
        let config = call.configuration(&ModuleScope { object: caller.map(|(_, object)| object), ..instance.scope })?;
        match trigger {
            None => call.check_known(&config, "for -invoke")?,
            Some(trigger) if trigger.event.is_destroy() => call.check_storable(&config)?,
            Some(_) => {}
        }
        call.plan(&config).await?;
        let (action, provider, caller) =
            (instance.address.clone(), call.source.clone(), caller.map(|(it, _)| it.clone()));
        lock(&self.invocations).push(Invocation {
            action,
            provider,
            config: call.as_planned(&config),
            caller,
            trigger,
        });
        Ok(())
    }

    /// Those of the `changes` that are made in this round, and those of `-invoke`.
    pub(super) fn take_invocations(&self, changes: &[ResourceChange]) -> Vec<Invocation> {
        let mut invocations = std::mem::take(&mut *lock(&self.invocations));
        let is_made = |caller: &AbsInstance| {
            changes.binary_search_by(|it| (&it.address, &it.deposed).cmp(&(caller, &None))).is_ok()
        };
        invocations.retain(|it| it.trigger.is_none() || it.caller.as_ref().is_some_and(is_made));
        // One task has planned all of a caller's, in their order.
        invocations.sort_by(|one, other| one.caller.cmp(&other.caller));
        invocations
    }

    pub(super) fn nothing_to_invoke(&self, plan: &Plan) -> Option<Diagnostic> {
        let address = self.inputs.options.invoke.as_ref().filter(|_| plan.invocations.is_empty())?;
        let node = self.walk.graph.action_at(address)?;
        let detail = match self.walk.graph.action(node)?.reads_caller() {
            true => format!("{address} reads caller, and no selected object in the state triggers it."),
            false => format!("There is no instance {address}."),
        };
        Some(Diagnostic::error("Invalid action to invoke", detail).at(self.walk.graph.span_of(node)))
    }
}
