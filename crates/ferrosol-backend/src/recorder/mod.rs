//! Keeps what an apply does: in the journal at once, and in the stored state at intervals and at the end.
//!
//! The thread that has an update appends it to the journal. The keeper, on a thread of its own, owns the state: it
//! flushes the journal once for all the updates that are waiting, answers them, checks the lock, and writes snapshots.

mod keeper;
mod pace;
mod queue;

use std::sync::Arc;
use std::thread::JoinHandle;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_model::state::{State, StateUpdate};

use self::keeper::Keeper;
use self::queue::{Ending, Shared};
use crate::LockedState;

/// Records one apply.
pub struct Recorder {
    handle: RecorderHandle,
    thread: JoinHandle<(LockedState, Diagnostics)>,
}

/// Takes updates from any thread. No method waits for the disk or the network.
#[derive(Clone)]
pub struct RecorderHandle(Arc<Shared>);

impl Recorder {
    /// Begins recording updates to `from`, which is the stored state after the plan's refresh and moves.
    /// `notify` hears of trouble that the user should know of at once, from another thread.
    pub fn start(state: LockedState, from: State, notify: impl Fn(Diagnostic) + Send + 'static) -> Self {
        let shared = Arc::new(Shared::new(from));
        let keeper = Keeper::new(shared.clone(), state, Box::new(notify));
        Self { handle: RecorderHandle(shared), thread: std::thread::spawn(|| keeper.run()) }
    }

    pub fn handle(&self) -> RecorderHandle {
        self.handle.clone()
    }

    /// Stores the final state and removes the journal. The lock is still held.
    pub fn finish(self, state: State) -> (LockedState, Diagnostics) {
        self.end(Ending::Finished(state))
    }

    /// Stores what has been recorded without waiting for the apply, and names the operations in flight.
    pub fn abandon(self) -> (LockedState, Diagnostics) {
        self.end(Ending::Abandoned)
    }

    fn end(self, ending: Ending) -> (LockedState, Diagnostics) {
        self.handle.0.lock().ending = Some(ending);
        self.handle.0.wake.notify_one();
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl RecorderHandle {
    /// Calls `done` once the update would survive a crash. With a journal beside a remote state, that is the loss of
    /// this machine; otherwise a power cut if it sets objects, and a kill if not. An operation may start only once its
    /// start is answered, and none should after an error. The start of a `terraform_data` may be lost all the same.
    pub fn record(&self, update: StateUpdate, done: impl FnOnce(Result<(), Diagnostic>) + Send + 'static) {
        self.0.record(update, Box::new(done));
    }

    /// Asks for the state to be stored now, as after an interrupt.
    pub fn snapshot(&self) {
        self.0.lock().snapshot_wanted = true;
        self.0.wake.notify_one();
    }
}
