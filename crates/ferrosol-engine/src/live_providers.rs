//! The configured providers of a walk, and the bound on how many of them run at once.
//!
//! Each configuration takes a process, which for a cloud's provider is some 140 MB. With few configurations, each starts
//! at once and runs to the end. With many, one starts when a task first uses it, and the longest idle makes room.
//! Only idle ones are ever ended, and a task uses one provider at a time, so waiting for room cannot deadlock.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use ferrosol_lang::ProviderId;
use ferrosol_model::addr::{InstanceKey, Mode};
use ferrosol_value::Value;
use tokio::sync::Notify;
use typed_index_collections::TiVec;

use crate::engine::Engine;
use crate::failure::{Fallible, WalkError};
use crate::graph::Graph;
use crate::lifecycle::ConfiguredProvider;
use crate::sync::lock;

/// So many may run even under a low `-parallelism`, since starting one again takes long.
const LEAST_RUNNING: usize = 10;

/// So many of them may stay idle, so that a provider is not ended between two of its tasks.
const SPARE: usize = 2;

/// The instances of one provider configuration, by their keys.
pub type ProviderInstances = Arc<BTreeMap<InstanceKey, ConfiguredProvider>>;

/// The evaluated arguments of each instance of one provider configuration.
pub type ProviderArguments = Vec<(InstanceKey, Value)>;

pub struct LiveProviders {
    configurations: TiVec<ProviderId, Configuration>,
    most_busy: usize,
    /// The bounded configurations that run, each with its number of users, from the least recently used on.
    running: Mutex<Vec<(ProviderId, usize)>>,
    fell_idle: Notify,
}

#[derive(Default)]
struct Configuration {
    is_bounded: bool,
    /// Of a bounded one. They are evaluated once, so that it is the same provider each time that it starts.
    arguments: OnceLock<ProviderArguments>,
    /// Of a bounded one, while it runs.
    instances: Mutex<Option<ProviderInstances>>,
    /// Of any other. Each object needs them, and reading them here takes no lock.
    lasting: OnceLock<ProviderInstances>,
    /// Whether it has failed to start. It is locked while one task waits for room and starts it.
    has_failed: tokio::sync::Mutex<bool>,
}

/// Keeps a provider running until it is dropped.
pub struct ProviderUse<'a>(&'a LiveProviders, ProviderId);

impl LiveProviders {
    pub fn new(engine: &Engine, graph: &Graph) -> Self {
        let most_busy = engine.parallelism.max(LEAST_RUNNING) - SPARE;
        let mut configurations: TiVec<ProviderId, _> =
            graph.providers.iter().map(|_| Configuration::default()).collect();
        let are_kept = engine.overrides.as_ref().is_some_and(|overrides| overrides.keeps_providers());
        if graph.providers.len() > most_busy + SPARE && !are_kept {
            for (configuration, node) in configurations.iter_mut().zip(&graph.providers) {
                configuration.is_bounded = !node.address.source.is_built_in();
            }
            // An ephemeral resource is renewed and closed by the process that opened it.
            let ephemeral = graph.resources.values().filter(|it| it.address.resource.mode == Mode::Ephemeral);
            ephemeral.filter_map(|it| it.provider).for_each(|id| configurations[id].is_bounded = false);
            // An action runs while its resource's provider is in use, and a task may use only one that is bounded.
            graph.other_providers.values().for_each(|id| configurations[*id].is_bounded = false);
        }
        Self { configurations, most_busy, running: Mutex::default(), fell_idle: Notify::new() }
    }

    pub fn instances(&self, id: ProviderId) -> Option<Cow<'_, ProviderInstances>> {
        let configuration = &self.configurations[id];
        configuration
            .lasting
            .get()
            .map(Cow::Borrowed)
            .or_else(|| lock(&configuration.instances).clone().map(Cow::Owned))
    }

    /// Starts a configuration now, or keeps its arguments until it is used.
    pub async fn add<F>(
        &self,
        id: ProviderId,
        arguments: ProviderArguments,
        start: impl FnOnce(ProviderArguments) -> F,
    ) -> Fallible
    where
        F: Future<Output = Fallible<ProviderInstances>>,
    {
        let configuration = &self.configurations[id];
        if configuration.is_bounded {
            configuration.arguments.get_or_init(|| arguments);
        } else {
            let instances = start(arguments).await?;
            configuration.lasting.get_or_init(|| instances);
        }
        Ok(())
    }

    pub fn starts_on_use(&self, id: ProviderId) -> bool {
        self.configurations[id].arguments.get().is_some()
    }

    /// Waits until a configuration that [starts on use](Self::starts_on_use) runs. If it does not yet, `start` gets its
    /// arguments, and the instances that must be ended to make room. Only the first user hears why it cannot start.
    pub async fn begin_use<F>(
        &self,
        id: ProviderId,
        start: impl FnOnce(ProviderArguments, Option<ProviderInstances>) -> F,
    ) -> Fallible<ProviderUse<'_>>
    where
        F: Future<Output = Fallible<ProviderInstances>>,
    {
        let configuration = &self.configurations[id];
        let mut has_failed = configuration.has_failed.lock().await;
        let arguments = configuration.arguments.get().filter(|_| !*has_failed).ok_or(WalkError::STOPPED)?;
        let (usage, displaced) = loop {
            let fell_idle = self.fell_idle.notified();
            match self.try_use(id) {
                Some(admitted) => break admitted,
                None => fell_idle.await,
            }
        };
        if self.instances(id).is_none() {
            let instances = start(arguments.clone(), displaced).await.inspect_err(|_| *has_failed = true)?;
            *lock(&configuration.instances) = Some(instances);
        }
        Ok(usage)
    }

    /// Gives up the running instances of all configurations that start on use. None may be in use.
    pub fn take_bounded(&self) -> Vec<ConfiguredProvider> {
        let running = std::mem::take(&mut *lock(&self.running));
        let taken = running.into_iter().filter_map(|(id, _)| lock(&self.configurations[id].instances).take());
        taken.flat_map(|instances| Arc::unwrap_or_clone(instances).into_values()).collect()
    }

    fn try_use(&self, id: ProviderId) -> Option<(ProviderUse<'_>, Option<ProviderInstances>)> {
        let mut running = lock(&self.running);
        if let Some((_, users)) = running.iter_mut().find(|(each, _)| *each == id) {
            *users += 1;
            return Some((ProviderUse(self, id), None));
        }
        if running.iter().filter(|(_, users)| *users > 0).count() >= self.most_busy {
            return None;
        }
        let is_full = running.len() >= self.most_busy + SPARE;
        let idlest = running.iter().position(|(_, users)| is_full && *users == 0).map(|index| running.remove(index).0);
        running.push((id, 1));
        Some((ProviderUse(self, id), idlest.and_then(|id| lock(&self.configurations[id].instances).take())))
    }
}

impl Drop for ProviderUse<'_> {
    fn drop(&mut self) {
        let mut running = lock(&self.0.running);
        let Some(index) = running.iter().position(|(id, _)| *id == self.1) else { return };
        let (id, users) = running.remove(index);
        running.push((id, users - 1));
        if users == 1 {
            self.0.fell_idle.notify_waiters();
        }
    }
}
