//! What a walk does to the world: its providers, its open ephemeral resources, its turns, events and diagnostics.
//!
//! [`Effects::run`] is the one place where a walk's tasks start, and where all that they opened is closed. Only a
//! [`Recall`] keeps things open for longer.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use ferrosol_lang::ProviderId;

use crate::engine::Engine;
use crate::event::Event;
use crate::failure::{Fallible, WalkError, internal_error, interrupted};
use crate::graph::Graph;
use crate::ids::NodeId;
use crate::lifecycle::{EphemeralLease, ProviderPool, Recall};
use crate::live_providers::LiveProviders;
use crate::permits::{Permit, Permits};
use crate::report::Reporter;
use crate::schedule;
use crate::schedule::{Task, TaskGraph, TaskRunner};
use crate::sync::lock;

pub struct Effects {
    pub engine: Engine,
    pub providers: Arc<ProviderPool>,
    pub reporter: Arc<Reporter>,
    pub live: LiveProviders,
    /// Set if a further walk may follow this one.
    pub recall: Option<Arc<Recall>>,
    leases: Mutex<Vec<EphemeralLease>>,
    permits: Permits,
}

impl Effects {
    pub fn new(engine: &Engine, graph: &Graph, providers: &Arc<ProviderPool>) -> Self {
        Self {
            engine: engine.clone(),
            providers: Arc::clone(providers),
            reporter: Arc::new(Reporter::new(&engine.interrupt)),
            live: LiveProviders::new(engine, graph),
            recall: None,
            leases: Mutex::default(),
            permits: Permits::new(engine, graph),
        }
    }

    /// Runs the `nodes` and the steps to their end, and says whether all succeeded. If not, an error says why.
    pub async fn run<R: TaskRunner>(
        &self,
        runner: &Arc<R>,
        tasks: &TaskGraph,
        nodes: Vec<NodeId>,
        phase: &'static str,
        label: impl Fn(Task) -> Option<String>,
    ) -> bool {
        let (interrupt, providers) = (self.engine.interrupt.clone(), Arc::clone(&self.providers));
        let stopper = tokio::spawn(async move {
            interrupt.cancelled().await;
            providers.stop().await;
        });
        let began = Instant::now();
        let finished = schedule::run(runner, tasks, nodes, &self.reporter, self.engine.timings).await;
        stopper.abort();

        if self.engine.timings {
            let path = finished.critical_path(tasks).into_iter().filter_map(|(task, took)| Some((label(task)?, took)));
            let critical_path = &path.collect::<Vec<_>>();
            self.engine.observer.observe(Event::Timed { phase, elapsed: began.elapsed(), critical_path });
        }
        if !finished.is_complete && self.engine.interrupt.is_cancelled() {
            self.reporter.report(interrupted());
        } else if !finished.is_complete && !self.reporter.has_errors() {
            self.reporter.report(internal_error());
        }
        // The last opened goes first, as it may depend on the others.
        let leases = std::mem::take(&mut *lock(&self.leases));
        for lease in leases.into_iter().rev() {
            self.reporter.report(lease.close().await);
        }
        finished.is_complete
    }

    /// Waits for a turn to work on one object. It fails once the run is interrupted or halted.
    pub async fn permit(&self, provider: Option<ProviderId>) -> Fallible<Permit<'_>> {
        self.permits.acquire(provider).await.filter(|_| !self.reporter.is_stopped()).ok_or(WalkError::STOPPED)
    }

    /// Ends the providers that started on use, so that those of a further walk stay within the bound.
    pub async fn end_bounded_providers(&self) {
        for configured in self.live.take_bounded() {
            self.providers.release(&configured.provider).await;
        }
    }

    /// Keeps an ephemeral resource open until the walk ends, however it ends.
    pub fn hold(&self, lease: EphemeralLease) {
        lock(&self.leases).push(lease);
    }
}
