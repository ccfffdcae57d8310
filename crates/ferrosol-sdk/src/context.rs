//! What a provider's code has at hand during one call.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ferrosol_provider::{Diagnostic, Diagnostics};
use ferrosol_value::Value;
use tokio_util::sync::CancellationToken;

use crate::timeouts::{DEFAULT_TIMEOUT, Deadline};
use crate::{Error, Model, Private, Result};

/// What [`Provider::configure`](crate::Provider::configure) has at hand.
#[derive(Debug)]
pub struct Setup {
    pub(crate) engine_version: String,
    pub(crate) diagnostics: Diagnostics,
}

impl Setup {
    /// The version that the engine reports, as for a `User-Agent`. Ferrosol gives the Terraform version that it reads.
    pub fn engine_version(&self) -> &str {
        &self.engine_version
    }

    /// Shows a warning to the user.
    pub fn warn(&mut self, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(summary, detail));
    }
}

pub(crate) type Progress = Box<dyn Fn(&str) + Send + Sync>;

/// The configured provider, and the means of one call.
pub struct Context<P> {
    provider: Arc<P>,
    stop: CancellationToken,
    meta: Option<Value>,
    pub(crate) deadline: Deadline,
    pub(crate) private: Private,
    pub(crate) planned_private: Private,
    pub(crate) engine_keeps_planned_private: bool,
    pub(crate) diagnostics: Diagnostics,
    pub(crate) checkpoint: Option<Value>,
    pub(crate) renew_at: Option<SystemTime>,
    pub(crate) progress: Option<Progress>,
}

// The closure in `progress` only sends a message, so a panic leaves nothing of it half changed.
impl<P: RefUnwindSafe> UnwindSafe for Context<P> {}
impl<P: RefUnwindSafe> RefUnwindSafe for Context<P> {}

impl<P> Context<P> {
    pub(crate) fn new(provider: Arc<P>, stop: CancellationToken, private: Private, meta: Option<Value>) -> Self {
        Self {
            provider,
            stop,
            meta,
            deadline: Deadline::after(DEFAULT_TIMEOUT),
            private,
            planned_private: Private::default(),
            engine_keeps_planned_private: false,
            diagnostics: Vec::new(),
            checkpoint: None,
            renew_at: None,
            progress: None,
        }
    }

    /// What [`Provider::configure`](crate::Provider::configure) returned. It does not borrow the context, which
    /// stays free for a [`checkpoint`](Self::checkpoint) between two requests.
    pub fn provider(&self) -> Arc<P> {
        Arc::clone(&self.provider)
    }

    /// The private state of the resource or ephemeral resource. Changes to it are kept.
    ///
    /// Engines withhold it when they delete a tainted object in order to replace it.
    pub fn private(&mut self) -> &mut Private {
        &mut self.private
    }

    /// Data that travels with one planned change, and is never stored in the state.
    ///
    /// [`modify_plan`](crate::Resource::modify_plan) runs once for the plan that the user approves, and once more just
    /// before `create` or `update`, which find here what that final run left. The final run itself starts with what
    /// the first one left if the [engine keeps it](Self::engine_keeps_planned_private), and otherwise with nothing.
    pub fn planned_private(&mut self) -> &mut Private {
        &mut self.planned_private
    }

    /// In `modify_plan`: whether the engine carries [planned private data](Self::planned_private), and a new object's
    /// [private state](Self::private), to the final plan. If not, plan as unknown what cannot be worked out again.
    pub fn engine_keeps_planned_private(&self) -> bool {
        self.engine_keeps_planned_private
    }

    /// The `provider_meta` block of the module that declares the resource or data source, if it has one. `M` is the
    /// model that was given to [`Registry::meta`](crate::Registry::meta).
    pub fn meta<M: Model>(&self) -> Result<Option<M>> {
        Ok(self.meta.as_ref().filter(|meta| !meta.is_null()).map(M::from_value).transpose()?)
    }

    /// Shows a warning to the user.
    pub fn warn(&mut self, summary: impl Into<String>, detail: impl Into<String>) {
        self.diagnostics.push(Diagnostic::warning(summary, detail));
    }

    /// Shows a message to the user at once, while an action runs. In any other call it does nothing.
    pub fn progress(&self, message: impl AsRef<str>) {
        self.progress.iter().for_each(|show| show(message.as_ref()));
    }

    /// Records how far a create or update has got. If the call then fails or panics, this is what the
    /// state holds, with null for each unknown. Call it as soon as the remote object exists.
    pub fn checkpoint(&mut self, object: &impl Model) {
        self.checkpoint = Some(object.to_value());
    }

    /// Asks for an ephemeral resource to be renewed after `delay`, if it is still in use then.
    pub fn renew_after(&mut self, delay: Duration) {
        self.renew_at = SystemTime::now().checked_add(delay);
    }

    /// Whether the user has interrupted the run.
    pub fn is_cancelled(&self) -> bool {
        self.stop.is_cancelled()
    }

    /// Runs `work`, but drops it and fails once the user interrupts the run, or the resource's
    /// [`Timeouts`](crate::Timeouts) run out. Use it for waiting, and not for the request that creates an object, whose
    /// answer must not be lost.
    pub async fn cancellable<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.deadline.enforce(self.unless_stopped(work)).await
    }

    pub(crate) async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.stop.cancelled() => Err(Error::new("Interrupted").detail("The run was stopped.")),
            result = work => Ok(result),
        }
    }
}

/// The provider holds credentials, and a checkpoint may hold secrets.
impl<P> fmt::Debug for Context<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("private", &self.private).finish_non_exhaustive()
    }
}
