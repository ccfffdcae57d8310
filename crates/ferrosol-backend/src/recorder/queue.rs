//! What the threads of an apply share with the keeper.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Instant;

use ferrosol_hcl::Diagnostic;
use ferrosol_model::state::{State, StateUpdate};

use crate::encryption::Sealer;
use crate::error::StoreError;
use crate::journal::{Journal, Work, format};

pub type Done = Box<dyn FnOnce(Result<(), Diagnostic>) + Send>;

/// A callback with its answer, to be called once the mutex is free.
pub type Answer = (Done, Result<(), Diagnostic>);

type Line = Result<Vec<u8>, StoreError>;

pub struct Shared {
    queue: Mutex<Queue>,
    pub wake: Condvar,
    /// Set when the journal is opened.
    pub sealer: OnceLock<Option<Sealer>>,
}

pub enum Ending {
    Finished(State),
    Abandoned,
}

#[derive(Default)]
pub struct Queue {
    /// With every update so far.
    pub state: State,
    pub work: Work,
    /// Whether an object was to change. An apply that changes none costs no journal.
    pub has_begun: bool,
    /// None also where none can be kept.
    pub journal: Option<Arc<dyn Journal>>,
    /// Lines that nothing depends on, which are written along with the next.
    pub unwritten: Vec<u8>,
    /// Until when operations may start with no new look at the lock.
    pub lock_holds_until: Option<Instant>,
    /// Updates that wait for the journal to be opened, or the lock to be checked.
    pub held_back: Vec<(StateUpdate, Done)>,
    /// The callbacks of objects and of starts that wait for a flush.
    pub unflushed_objects: Vec<Done>,
    pub unflushed_starts: Vec<Done>,
    pub flush_wanted: bool,
    pub keeper_sleeps: bool,
    /// Why nothing more may start. Updates still reach the final snapshot.
    pub failure: Option<Diagnostic>,
    /// Whether the journal lacks an update, so that it must not be replayed onto any later snapshot.
    pub journal_is_behind: bool,
    /// When the first change came that no snapshot has.
    pub unstored_since: Option<Instant>,
    pub snapshot_wanted: bool,
    pub ending: Option<Ending>,
    pub has_ended: bool,
}

impl Shared {
    pub fn new(state: State) -> Self {
        Self { queue: Mutex::new(Queue { state, ..Queue::default() }), wake: Condvar::new(), sealer: OnceLock::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn line(&self, update: &StateUpdate) -> Option<Line> {
        self.sealer.get().map(|sealer| format::update_line(update, sealer.as_ref()))
    }

    pub fn record(&self, update: StateUpdate, done: Done) {
        // Encoding is most of the work, so it is done before taking the mutex.
        let line = self.line(&update);
        let mut queue = self.lock();
        let was_stored = queue.unstored_since.is_none();
        let answer = if queue.has_ended {
            Some((done, Err(Diagnostic::error("The apply has ended", "An update came after the state was stored."))))
        } else if queue.holds_back(&update) {
            queue.held_back.push((update, done));
            None
        } else {
            let line = line.or_else(|| self.line(&update));
            queue.take(update, line, done)
        };
        let needs_keeper = answer.is_none() || queue.flush_wanted || was_stored && queue.unstored_since.is_some();
        // Waking is a system call, even if nobody sleeps.
        let wakes = needs_keeper && std::mem::take(&mut queue.keeper_sleeps);
        drop(queue);
        if wakes {
            self.wake.notify_one();
        }
        answer.into_iter().for_each(|(done, result)| done(result));
    }
}

impl Queue {
    pub fn lock_is_fresh(&self) -> bool {
        self.lock_holds_until.is_some_and(|until| Instant::now() < until)
    }

    fn holds_back(&self, update: &StateUpdate) -> bool {
        match update {
            _ if self.failure.is_some() && self.held_back.is_empty() => false,
            StateUpdate::Started { .. } => !self.has_begun || !self.lock_is_fresh(),
            StateUpdate::Objects { .. } => !self.has_begun,
            StateUpdate::Output { .. } | StateUpdate::Checks(_) => !self.has_begun && !self.held_back.is_empty(),
        }
    }

    /// Journals and applies an update. Gives its answer, unless that has to wait for a flush.
    pub fn take(&mut self, update: StateUpdate, line: Option<Line>, done: Done) -> Option<Answer> {
        let starts = matches!(update, StateUpdate::Started { .. });
        // `terraform_data` has no object outside the state, so one whose start is lost leaves none behind.
        let is_inert =
            matches!(&update, StateUpdate::Started { addr, .. } if &*addr.resource.type_name == "terraform_data");
        match line {
            // An operation that is refused never starts, and so is not in flight.
            Some(_) if starts && self.failure.is_some() => {}
            Some(Ok(line)) if is_inert && self.journal.as_ref().is_some_and(|journal| !journal.is_remote()) => {
                self.unwritten.extend(line);
            }
            Some(line) => {
                let earlier = std::mem::take(&mut self.unwritten);
                let lines = line.map(|line| if earlier.is_empty() { line } else { [earlier, line].concat() });
                self.append(|journal| journal.append(&lines?));
            }
            None => {}
        }
        let journal = self.journal.as_ref().filter(|_| !self.journal_is_behind);
        let (is_journalled, is_remote) = (journal.is_some(), journal.is_some_and(|journal| journal.is_remote()));
        if let Some(failure) = self.failure.as_ref().filter(|_| starts) {
            return Some((done, Err(failure.clone())));
        }
        self.work.note(&update);
        let waiting = match &update {
            _ if is_inert => {
                self.flush_wanted |= is_remote;
                None
            }
            StateUpdate::Started { .. } if is_remote => Some(&mut self.unflushed_starts),
            StateUpdate::Objects { .. } if is_journalled => Some(&mut self.unflushed_objects),
            _ => None,
        };
        if !starts {
            self.unstored_since.get_or_insert_with(Instant::now);
            self.state.apply(update);
        }
        match waiting {
            Some(waiting) => {
                waiting.push(done);
                self.flush_wanted = true;
                None
            }
            None => Some((done, self.failure.clone().filter(|_| !is_journalled).map_or(Ok(()), Err))),
        }
    }

    /// Adds to the journal, if there is one that lacks nothing.
    pub fn append(&mut self, add: impl FnOnce(&dyn Journal) -> Result<(), StoreError>) {
        if let Some(Err(error)) = self.journal.as_deref().filter(|_| !self.journal_is_behind).map(add) {
            self.break_journal(&error);
        }
    }

    pub fn break_journal(&mut self, cause: &StoreError) {
        let detail = format!("The apply is stopping, because its work can no longer be recorded safely: {cause}.");
        let hint = match cause {
            StoreError::File { .. } => {
                "Free some space on the disk, or mend the folder's permissions, and apply again."
            }
            _ => "Apply again once the backend works.",
        };
        self.failure.get_or_insert(Diagnostic::error("Failed to write the journal", detail).with_hint(hint));
        self.journal_is_behind = true;
    }
}
