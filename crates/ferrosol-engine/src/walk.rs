//! One pass over the graph: its values, its effects and its policy, and the steps that need all three.

use std::sync::Arc;

use ferrosol_hcl::Diagnostic;
use ferrosol_lang::{ProviderId, ROOT};
use ferrosol_model::addr::{AbsInstance, InstanceKey};
use ferrosol_value::Value;
use futures_util::future::join_all;

use crate::effects::Effects;
use crate::engine::Engine;
use crate::evaluate::Evaluation;
use crate::failure::{Fallible, WalkError, all, internal_error};
use crate::graph::{Graph, NodeKind, ProviderNode};
use crate::ids::{ByNode, InstanceId, NodeId};
use crate::lifecycle::{Caller, Keeping, ProviderPool, Recall, ResourceInstance, StatelessCall};
use crate::live_providers::{ProviderArguments, ProviderInstances, ProviderUse};
use crate::permits::Permit;
use crate::policy::Policy;
use crate::schedule::{Task, TaskGraph, TaskRunner};
use crate::secrets::{Concealment, Secrets};
use crate::values::{Repeat, Values};

pub struct Walk {
    pub graph: Arc<Graph>,
    pub policy: Arc<Policy>,
    pub values: Arc<Values>,
    pub effects: Effects,
}

impl Walk {
    pub fn new(
        engine: &Engine,
        graph: &Arc<Graph>,
        providers: &Arc<ProviderPool>,
        policy: Policy,
        concealment: Concealment,
    ) -> Self {
        let values = Arc::new(Values::new(engine, graph, Arc::<ProviderPool>::clone(providers), policy, concealment));
        let effects = Effects::new(engine, graph, providers);
        Self { graph: Arc::clone(graph), policy: Arc::clone(&values.policy), values, effects }
    }

    /// The same walk as one of several, which share what they have asked of providers.
    pub fn recalling(mut self, recall: Option<Arc<Recall>>) -> Self {
        self.effects.recall = recall;
        self
    }

    /// Runs the `included` nodes, and says whether all succeeded.
    pub async fn run<R: TaskRunner>(&self, runner: &Arc<R>, tasks: &TaskGraph, included: &ByNode<bool>) -> bool {
        let nodes = self.graph.ids().filter(|node| included[*node]).collect();
        let label = |task: Task| if let Task::Node(node) = task { Some(self.graph.label(node)) } else { None };
        self.effects.run(runner, tasks, nodes, self.policy.phase_name(), label).await
    }

    /// See [`TaskRunner::is_brief`]. Most of a large graph is the variables and outputs of modules with few instances.
    pub fn is_brief(&self, task: Task) -> bool {
        const FEW: usize = 4;
        let Task::Node(node) = task else { return matches!(task, Task::Join) };
        let (kind, module) = (self.graph.nodes[node].kind, self.graph.nodes[node].module);
        matches!(kind, NodeKind::Variable(_) | NodeKind::Output(_) | NodeKind::Close)
            && module != ROOT
            && self.values.module_instances(module).len() <= FEW
    }

    pub fn evaluation(&self) -> Evaluation<'_> {
        Evaluation::new(&self.values, &self.effects.reporter, self.effects.engine.overrides.as_deref())
    }

    pub fn keeping(&self, node: NodeId) -> Keeping {
        Keeping::of(self.graph.declared(node), &self.effects.engine.signs)
    }

    pub fn caller(&self) -> Caller<'_> {
        let Effects { engine, providers, reporter, .. } = &self.effects;
        Caller { engine, providers, reporter, values: &self.values }
    }

    /// Has the provider check its block as far as that is known. An empty block may be completed by the environment.
    pub async fn validate_provider(&self, id: ProviderId) -> Fallible {
        let node = &self.graph.providers[id];
        let is_overridden = self.effects.engine.overriding(&node.address).is_some();
        if is_overridden || self.graph.provider_block(node).is_none_or(|block| block.is_empty) {
            return Ok(());
        }
        self.caller().validate_provider(node, &self.provider_config(node, &Repeat::UNKNOWN)?).await
    }

    pub async fn configure_provider(&self, id: ProviderId) -> Fallible {
        let node = &self.graph.providers[id];
        let overrides = self.effects.engine.overrides.as_ref();
        if let Some(instances) = overrides.and_then(|it| it.provider_instances(&node.address)) {
            let instances = instances.into_iter().map(|(key, provider)| (key, provider.into())).collect();
            return self.effects.live.add(id, Vec::new(), |_| std::future::ready(Ok(Arc::new(instances)))).await;
        }
        let is_overridden = self.effects.engine.overriding(&node.address).is_some();
        let arguments = all(self.evaluation().provider_repeats(node)?.iter().map(|repeat| {
            let config = if is_overridden { Value::NULL } else { self.provider_config(node, repeat)? };
            Fallible::Ok((repeat.key().clone(), config))
        }))?;
        let recall = self.effects.recall.as_deref();
        self.effects.live.add(id, arguments, |arguments| self.start_provider(node, arguments, recall)).await
    }

    /// Keeps the provider of a resource's node running. A task asks for this before a permit, and holds only one.
    pub async fn use_provider(&self, node: NodeId) -> Fallible<Option<ProviderUse<'_>>> {
        let id = self.graph.resources.get(&node).and_then(|resource| resource.provider);
        let Some(id) = id.filter(|id| self.effects.live.starts_on_use(*id)) else { return Ok(None) };
        let start = |arguments, displaced: Option<ProviderInstances>| async move {
            let displaced = displaced.iter().flat_map(|instances| instances.values());
            join_all(displaced.map(|it| self.effects.providers.release(&it.provider)).collect::<Vec<_>>()).await;
            if self.effects.reporter.is_stopped() {
                return Err(WalkError::STOPPED);
            }
            self.start_provider(&self.graph.providers[id], arguments, None).await
        };
        Box::pin(self.effects.live.begin_use(id, start)).await.map(Some)
    }

    /// Waits for a turn to work on one of a resource's objects, or on an action or a list.
    pub async fn permit(&self, node: NodeId) -> Fallible<Permit<'_>> {
        self.effects.permit(self.graph.provider_id(node)).await
    }

    async fn start_provider(
        &self,
        node: &ProviderNode,
        arguments: ProviderArguments,
        recall: Option<&Recall>,
    ) -> Fallible<ProviderInstances> {
        let configure = |(key, config): (InstanceKey, Value)| async move {
            let provider = match (self.effects.engine.overriding(&node.address), recall) {
                (Some(provider), _) => provider.into(),
                (None, Some(recall)) => Box::pin(recall.configure(self.caller(), node, &key, config)).await?,
                (None, None) => self.caller().configure_provider(node, config).await?,
            };
            Fallible::Ok((key, provider))
        };
        Ok(Arc::new(all(join_all(arguments.into_iter().map(configure)).await)?.into_iter().collect()))
    }

    fn provider_config(&self, node: &ProviderNode, repeat: &Repeat) -> Fallible<Value> {
        let schema = &self.effects.providers.schema(&node.address.source)?.provider.block;
        let config = self.evaluation().provider_config(node, schema, repeat)?;
        self.effects.engine.tell_secrets(|| Secrets::within(&[&config]));
        Ok(config)
    }

    /// A declared instance, ready for calls to its provider.
    pub fn instance_at(&self, instance_id: InstanceId) -> Fallible<ResourceInstance<'_>> {
        self.instance(
            instance_id.node,
            self.values.address_at(instance_id),
            self.evaluation().provider_key(instance_id)?,
        )
    }

    /// Any instance of a resource's node, ready for calls to the provider instance with that key.
    pub fn instance(&self, node: NodeId, address: AbsInstance, key: InstanceKey) -> Fallible<ResourceInstance<'_>> {
        let absent = |what: String| {
            let detail = format!("{address} needs {what}, which is not configured.");
            let hint = "A provider's instance must stay until the objects that it manages are destroyed.";
            Diagnostic::error("Provider instance not present", detail).at(self.graph.span_of(node)).with_hint(hint)
        };
        let id = self.graph.resources[&node].provider.ok_or_else(|| absent("a provider".to_owned()))?;
        let configured = self.effects.live.instances(id);
        let configured = configured.as_deref();
        // A stored key outlives the `for_each` that it came from.
        let key =
            if configured.is_some_and(|it| it.contains_key(&InstanceKey::None)) { InstanceKey::None } else { key };
        let provider_address = self.graph.providers[id].address.with_key(key);
        let provider = configured.and_then(|configured| configured.get(&provider_address.key));
        let mut provider = provider.ok_or_else(|| absent(provider_address.to_string()))?.clone();
        let overrides = self.effects.engine.overrides.as_ref();
        if let Some(overriding) = overrides.and_then(|it| it.instance(&address, &provider.provider)) {
            provider.provider = overriding;
        }
        if let Some(recall) = &self.effects.recall {
            provider = recall.serving(node, &address, provider);
        }
        ResourceInstance::new(self.caller(), node, address, provider, provider_address)
    }

    /// An action or a list, ready for calls to its provider. Validation asks one that is not configured.
    pub fn stateless(&self, node: NodeId) -> Fallible<StatelessCall<'_>> {
        let id = *self.graph.other_providers.get(&node).ok_or_else(internal_error)?;
        let provider = if self.policy.is_validating() {
            let address = &self.graph.providers[id].address;
            let unconfigured = self.effects.providers.unconfigured(&address.source)?;
            self.effects.engine.overriding(address).unwrap_or(unconfigured).into()
        } else {
            self.effects
                .live
                .instances(id)
                .and_then(|all| all.get(&InstanceKey::None).cloned())
                .ok_or_else(internal_error)?
        };
        StatelessCall::new(self.caller(), node, provider)
    }

    /// Opens the instances of an ephemeral resource. Each phase does that for itself.
    pub async fn open_ephemeral(&self, node: NodeId) -> Fallible {
        self.evaluation().expand_resource(node)?;
        self.evaluation().expect_resource_checks(node);
        let opened = self.values.instance_ids(node).map(|instance_id| async move {
            let _permit = self.permit(node).await?;
            let opened = self.open(instance_id).await;
            self.values
                .set_value_at(instance_id, self.evaluation().tolerating(node, opened, || Value::DYNAMIC)?.ephemeral());
            Fallible::Ok(())
        });
        all(join_all(opened).await).map(drop)
    }

    async fn open(&self, instance_id: InstanceId) -> Fallible<Value> {
        let instance = self.instance_at(instance_id)?;
        self.evaluation().check_preconditions(instance_id)?;
        let config = instance.configuration(&self.values.scope_at(instance_id).unplanned())?;
        instance.validate(&config).await?;
        let opened = match &self.effects.recall {
            _ if config.has_unknown() || self.values.is_placeholder(instance_id) => None,
            Some(recall) => recall.open(&instance, &config).await?,
            None => instance.open(&config).await?.map(|(value, lease)| {
                self.effects.hold(lease);
                value
            }),
        };
        let Some(value) = opened else { return Ok(Value::unknown(instance.schema.implied_type().clone())) };
        self.evaluation().check_postconditions(instance_id, &value)?;
        Ok(value)
    }
}
