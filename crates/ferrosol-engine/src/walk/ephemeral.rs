//! Ephemeral resources: opened in each phase, renewed in time, and closed when the phase ends, however it ends.

use std::sync::Arc;
use std::time::SystemTime;

use ferrosol_hcl::{Diagnostics, Span};
use ferrosol_model::addr::{AbsInstance, ProviderSource};
use ferrosol_provider::{LeaseRequest, Provider};
use ferrosol_value::Value;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::{Place, Walk, all, lock};
use crate::event::Timer;
use crate::graph::NodeId;
use crate::schedule::Outcome;
use crate::{Activity, Observer, Secrets, Step};

/// An open ephemeral resource.
pub struct Lease {
    close: oneshot::Sender<()>,
    keeper: JoinHandle<Diagnostics>,
}

/// Renews one ephemeral resource until it is told to close it.
struct Keeper {
    address: AbsInstance,
    source: ProviderSource,
    provider: Arc<dyn Provider>,
    observer: Arc<dyn Observer>,
    span: Option<Span>,
    secrets: Secrets,
}

impl Walk {
    pub async fn open_ephemeral(&self, node: NodeId) -> Outcome {
        self.expand_resource(node)?;
        self.expect_resource_checks(node);
        let opened = self.places(node).map(|place| async move {
            let _permit = self.permit().await?;
            let value = self.ok_or(node, self.open(place).await, || Value::DYNAMIC)?;
            self.set_value_at(place, value.ephemeral());
            Ok(())
        });
        all(futures_util::future::join_all(opened).await).map(drop)
    }

    async fn open(&self, place: Place) -> Result<Value, Diagnostics> {
        let instance = self.instance_at(place)?;
        self.check_preconditions(place)?;
        let config = instance.configuration(&self.scope_at(place).unplanned())?;
        instance.validate(&config).await?;
        let opened = match config.has_unknown() || self.is_stand_in(place) {
            true => None,
            false => instance.open(&config).await?,
        };
        let Some((value, lease)) = opened else { return Ok(Value::unknown(instance.schema.implied_type().clone())) };

        let value = value.ephemeral();
        let keeper = Keeper {
            address: instance.address.clone(),
            source: instance.provider_address.source.clone(),
            provider: Arc::clone(&instance.provider),
            observer: Arc::clone(&self.engine.observer),
            span: self.graph.span_of(place.node).cloned(),
            secrets: instance.secrets(&[&config, &value]),
        };
        let (close, closing) = oneshot::channel();
        lock(&self.leases).push(Lease { close, keeper: tokio::spawn(keeper.keep(lease, closing)) });
        self.check_postconditions(place, &value)?;
        Ok(value)
    }

    /// Closes the last opened first, as it may depend on the others.
    pub async fn close_leases(&self) {
        let leases = std::mem::take(&mut *lock(&self.leases));
        for Lease { close, keeper } in leases.into_iter().rev() {
            drop(close);
            self.report(keeper.await.unwrap_or_default());
        }
    }
}

impl Keeper {
    async fn keep(self, mut lease: ferrosol_provider::Lease, mut closing: oneshot::Receiver<()>) -> Diagnostics {
        let type_name = &*self.address.resource.type_name;
        let mut said = Vec::new();
        while let Some(due) = lease.renew_at.take() {
            tokio::select! {
                biased;
                _ = &mut closing => break,
                () = tokio::time::sleep(due.duration_since(SystemTime::now()).unwrap_or_default()) => {}
            }
            let timer = self.start(Activity::Renew);
            let reply = self.provider.renew_ephemeral(LeaseRequest::new(type_name, lease.private.clone())).await;
            timer.finish(None, reply.has_errors());
            if let Some(renewed) = reply.value.clone().filter(|_| !reply.has_errors()) {
                lease = renewed;
            }
            said.extend(reply.diagnostics);
        }
        if !closing.is_terminated() {
            _ = closing.await;
        }
        let timer = self.start(Activity::Close);
        let on_closing = self.provider.close_ephemeral(LeaseRequest::new(type_name, lease.private)).await;
        timer.finish(None, on_closing.iter().any(ferrosol_provider::Diagnostic::is_error));

        let located = |each| self.secrets.translate(each).at(self.span.as_ref()).with_address(&self.address);
        said.iter().chain(&on_closing).map(located).collect()
    }

    fn start(&self, activity: Activity) -> Timer<'_> {
        let step = Step { activity, address: &self.address, deposed: None, provider: &self.source };
        Timer::start(&*self.observer, step, None)
    }
}
