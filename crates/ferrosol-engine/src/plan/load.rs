//! Upgrading and refreshing stored objects. It waits for their provider and for the reads that they depend on, and for
//! the resource's block only if that chooses among several instances of the provider.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ferrosol_model::addr::{AbsInstance, InstanceKey, ProviderConfig};
use ferrosol_model::state::{InstanceState, Object};
use ferrosol_provider::Deferred;

use super::planner::Planner;
use crate::failure::{Fallible, all};
use crate::ids::{NodeId, StoredId};
use crate::lifecycle::ResourceInstance;
use crate::schedule::fan_out;

/// One instance's stored objects.
pub struct LoadedInstance {
    pub address: AbsInstance,
    pub provider: ProviderConfig,
    /// Upgraded.
    pub previous: InstanceState,
    /// Whether a task has taken it upon itself to refresh them.
    is_claimed: AtomicBool,
    refreshed: OnceLock<(InstanceState, Option<Deferred>)>,
}

impl LoadedInstance {
    /// The objects as they were found, or as they were stored unless they are refreshed.
    pub fn prior(&self) -> &InstanceState {
        self.refreshed.get().map_or(&self.previous, |(found, _)| found)
    }

    /// Whether the prior state has this very object, with this provider, as the current one.
    pub fn has_current(&self, object: &Arc<Object>, provider: &ProviderConfig) -> bool {
        self.prior().current.as_ref().is_some_and(|current| Arc::ptr_eq(current, object)) && self.provider == *provider
    }

    pub fn deferred(&self) -> Option<Deferred> {
        self.refreshed.get().and_then(|(_, deferred)| *deferred)
    }

    pub fn was_refreshed(&self) -> bool {
        self.refreshed.get().is_some()
    }

    /// Whether a refresh has been begun, however it went.
    pub fn is_claimed(&self) -> bool {
        self.is_claimed.load(Ordering::Acquire)
    }

    /// Whether a refresh has shown anything that the state did not say.
    pub fn has_news(&self) -> bool {
        let is_same = |(slot, stored)| self.prior().object(slot).is_some_and(|found| Arc::ptr_eq(found, stored));
        self.deferred().is_some() || !self.previous.objects().all(is_same)
    }

    /// Does nothing if another task has begun it.
    pub async fn refresh(&self, instance: &mut ResourceInstance<'_>) -> Fallible {
        if !self.is_claimed.swap(true, Ordering::AcqRel) {
            let found = instance.refresh_all(&self.previous).await?;
            self.refreshed.get_or_init(|| found);
        }
        Ok(())
    }
}

impl Planner {
    /// The stored instances of a managed resource that `-target` and `-exclude` leave.
    pub fn loaded(&self, node: NodeId) -> &[LoadedInstance] {
        let index = self.walk.graph.resources.get(&node).and_then(|resource| resource.stored);
        index.and_then(|index| self.loaded[index].get()).map_or(&[], Vec::as_slice)
    }

    pub fn loaded_at(&self, node: NodeId, address: &AbsInstance) -> Option<&LoadedInstance> {
        let loaded = self.loaded(node);
        let found = loaded.binary_search_by(|it| {
            it.address.module.cmp(&address.module).then_with(|| it.address.key.cmp(&address.key))
        });
        found.ok().map(|index| &loaded[index])
    }

    /// The stored instances of a resource that `-target` and `-exclude` leave, in the order of their addresses.
    pub(super) fn selected_stored(
        &self,
        node: NodeId,
    ) -> impl Iterator<Item = (AbsInstance, &ProviderConfig, &InstanceState)> {
        let is_selected = self.inputs.selection.instances_of(&self.walk.graph.resources[&node].address);
        let resources = self.stored(node).into_iter().flat_map(|stored| &stored.resources);
        let resources = resources.filter_map(|address| self.inputs.state.resources.get_key_value(address));
        let instances = resources.flat_map(|(address, resource)| {
            resource.instances.iter().map(|(key, objects)| (address.instance(key.clone()), &resource.provider, objects))
        });
        instances.filter(move |(address, ..)| is_selected(address))
    }

    pub(super) async fn load(self: &Arc<Self>, index: StoredId) -> Fallible {
        let node = self.walk.graph.stored[index].node;
        let items = self.selected_stored(node).map(|(address, _, objects)| (address, objects.clone())).collect();
        let loading = fan_out(self, items, self.walk.effects.engine.parallelism, move |this, (address, objects)| {
            Box::pin(async move {
                let _permit = this.walk.permit(node).await?;
                Box::pin(this.load_instance(node, address, objects)).await
            })
        });
        let loaded = all(loading.await)?;
        self.loaded[index].get_or_init(|| loaded);
        Ok(())
    }

    /// The instance of its provider that a stored object is to use: the one that its block names, if it is still
    /// declared. A key that cannot be evaluated is reported when the instance is planned.
    fn provider_key(&self, node: NodeId, address: &AbsInstance, stored: &InstanceState) -> InstanceKey {
        let instance_id =
            self.walk.graph.chooses_provider(node).then(|| self.walk.values.instance_id_of(node, address)).flatten();
        instance_id
            .and_then(|instance_id| self.walk.evaluation().provider_key(instance_id).ok())
            .unwrap_or_else(|| stored.provider_key.clone())
    }

    async fn load_instance(
        &self,
        node: NodeId,
        address: AbsInstance,
        stored: InstanceState,
    ) -> Fallible<LoadedInstance> {
        let mut instance = self.walk.instance(node, address.clone(), self.provider_key(node, &address, &stored))?;
        let of_another_type = self.inputs.moves.origin(&address).filter(|(from, source)| {
            let ours = &instance.provider_address.source;
            let is_same_provider = (&source.namespace, &source.type_name) == (&ours.namespace, &ours.type_name);
            from.resource.type_name != address.resource.type_name
                || from.resource != address.resource && !is_same_provider
        });
        let is_upgraded = stored.objects().any(|(_, object)| object.schema_version != instance.schema.version);
        let mut previous = InstanceState::default();
        for (slot, object) in stored.objects() {
            instance.deposed = slot.cloned();
            previous.set(slot.cloned(), Some(instance.load(object, of_another_type).await?));
        }
        let (provider, is_claimed) = (instance.provider_address.clone(), AtomicBool::new(false));
        let loaded = LoadedInstance { address, provider, previous, is_claimed, refreshed: OnceLock::new() };
        if self.refreshes_at_once(node, &loaded, is_upgraded) {
            loaded.refresh(&mut instance).await?;
        }
        Ok(loaded)
    }
}
