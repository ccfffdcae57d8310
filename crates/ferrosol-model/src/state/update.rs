//! The steps by which an apply changes the state.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{CheckResult, Object, Output, State};
use crate::addr::{AbsInstance, DeposedKey, ProviderConfig};

/// Which of an instance's objects: the current one (`None`) or a deposed one.
pub type Slot = Option<DeposedKey>;

/// A provider call that changes a remote object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
        })
    }
}

/// One step. The engine emits these during an apply, and the journal stores them.
#[derive(Clone, Debug)]
pub enum StateUpdate {
    /// An operation is about to start. It is in flight until an `Objects` update names the same slot, so one that
    /// fails without a change must still set its slot.
    Started { addr: AbsInstance, slot: Slot, operation: Operation },
    /// Sets or removes some of one instance's objects, all or nothing. To depose, set a deposed slot and clear the
    /// current one.
    Objects { addr: AbsInstance, provider: ProviderConfig, slots: Vec<(Slot, Option<Arc<Object>>)> },
    /// Sets or removes a root output.
    Output { name: Arc<str>, output: Option<Output> },
    /// Replaces all check results.
    Checks(Vec<CheckResult>),
}

impl StateUpdate {
    /// Sets or removes one object.
    pub fn object(addr: AbsInstance, provider: ProviderConfig, slot: Slot, object: Option<Arc<Object>>) -> Self {
        Self::Objects { addr, provider, slots: vec![(slot, object)] }
    }
}

impl State {
    pub fn apply(&mut self, update: StateUpdate) {
        match update {
            StateUpdate::Started { .. } => {}
            StateUpdate::Objects { addr, provider, slots } => self.edit_instance(&addr, &provider, |instance| {
                for (slot, object) in slots {
                    instance.set(slot, object);
                }
            }),
            StateUpdate::Output { name, output: Some(output) } => drop(self.outputs.insert(name, output)),
            StateUpdate::Output { name, output: None } => drop(self.outputs.remove(&name)),
            StateUpdate::Checks(results) => self.check_results = results,
        }
    }
}
