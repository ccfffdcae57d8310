//! The recorder's own thread, which alone waits for the disk and the network.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_model::state::State;

use super::pace::{self, Notify, Patience, Rest};
use super::queue::{Answer, Ending, Shared};
use crate::LockedState;
use crate::error::StoreError;
use crate::journal::{FileJournal, IMPORT_HINT, Journal, Mark, ShelvedJournal, format};
use crate::locked::Purpose;

/// How long one look at the lock is good for, and the most that a slow one may be.
const LOCK_TRUST: Duration = if cfg!(test) { Duration::ZERO } else { Duration::from_secs(1) };
const LONGEST_LOCK_TRUST: Duration = if cfg!(test) { Duration::ZERO } else { Duration::from_secs(10) };

/// A pause after a flush that served several objects, so that the next serves many. Their lines are written meanwhile.
const GATHERING: Duration = Duration::from_micros(500);
const MOST_GATHERINGS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Running,
    Ended,
}

pub struct Keeper {
    shared: Arc<Shared>,
    state: LockedState,
    patience: Patience,
    /// None until the first change to an object.
    interval: Option<Duration>,
    /// From snapshots.
    rest: Rest,
}

impl Keeper {
    pub fn new(shared: Arc<Shared>, state: LockedState, notify: Notify) -> Self {
        Self { shared, patience: Patience::new(&state.folder, notify), state, interval: None, rest: Rest::default() }
    }

    pub fn run(mut self) -> (LockedState, Diagnostics) {
        let shared = self.shared.clone();
        loop {
            let mut queue = shared.lock();
            let due = queue
                .unstored_since
                .zip(self.interval)
                .map(|(since, interval)| (since + interval).max(self.rest.until));
            let is_due = due.is_some_and(|due| due <= Instant::now()) && queue.ending.is_none();
            let wants_snapshot = queue.unstored_since.is_some() && (queue.snapshot_wanted || is_due);
            if queue.held_back.is_empty() && !queue.flush_wanted && !wants_snapshot {
                let (state, is_abandoned) = match queue.ending.take() {
                    Some(Ending::Finished(state)) => (state, false),
                    Some(Ending::Abandoned) => (queue.state.clone(), true),
                    None => {
                        let pause =
                            due.map_or(Duration::from_secs(3600), |due| due.saturating_duration_since(Instant::now()));
                        queue.keeper_sleeps = true;
                        drop(shared.wake.wait_timeout(queue, pause));
                        continue;
                    }
                };
                // Nothing that comes later may be acknowledged: the last snapshot lacks it.
                queue.has_ended = true;
                drop(queue);
                let diagnostics = self.conclude(&state, is_abandoned);
                return (self.state, diagnostics);
            }
            // Each gets its turn, so that a busy apply starves none of them.
            drop(queue);
            self.admit();
            self.flush();
            if wants_snapshot {
                self.snapshot();
            }
        }
    }

    /// Does what the updates that were held back are waiting for, and takes them.
    fn admit(&mut self) {
        let queue = self.shared.lock();
        let (is_idle, has_begun) = (queue.held_back.is_empty(), queue.has_begun);
        drop(queue);
        if is_idle {
            return;
        }
        self.check_lock();
        let journal = if has_begun { None } else { self.begin() };
        let mut queue = self.shared.lock();
        if !has_begun {
            (queue.has_begun, queue.journal) = (true, journal);
        }
        let held_back = std::mem::take(&mut queue.held_back).into_iter();
        let answers: Vec<Answer> = held_back
            .filter_map(|(update, done)| {
                let line = self.shared.line(&update);
                queue.take(update, line, done)
            })
            .collect();
        drop(queue);
        answers.into_iter().for_each(|(done, result)| done(result));
    }

    /// Stops the apply unless it still has its lock.
    fn check_lock(&mut self) {
        let queue = self.shared.lock();
        if queue.lock_is_fresh() || queue.failure.is_some() {
            return;
        }
        drop(queue);
        let mut asked = Instant::now();
        let checked = self.patience.run(|| {
            asked = Instant::now();
            self.state.check_lock(Purpose::Start)
        });
        match checked {
            Ok(()) => {
                let until = asked + (asked.elapsed() * 10).clamp(LOCK_TRUST, LONGEST_LOCK_TRUST);
                self.shared.lock().lock_holds_until = Some(until);
            }
            Err(error) => self.stop(&error),
        }
    }

    /// Stores the state that the updates build on, with the plan's moves and refresh, and opens the journal.
    fn begin(&mut self) -> Option<Arc<dyn Journal>> {
        let queue = self.shared.lock();
        let start = queue.failure.is_none().then(|| queue.state.clone())?;
        drop(queue);
        // With no lock, another run may have written while the plan was made and approved.
        let stored = if self.state.lease.is_none() { self.patience.run(|| self.state.compare()) } else { Ok(()) };
        let stored = stored.and_then(|()| match self.state.state().is_none() && start.is_empty() {
            true => Ok(()),
            false => self.patience.run(|| store(&mut self.state, &self.shared, &start, Stage::Running)),
        });
        stored.inspect_err(|error| self.stop(error)).ok()?;
        let journal = self.open_journal().inspect_err(|error| self.shared.lock().break_journal(error)).ok()?;
        let is_remote = journal.as_ref().is_some_and(|journal| journal.is_remote());
        self.interval = Some(pace::interval(&self.state, is_remote, &self.patience.notify));
        journal
    }

    /// Beside the state if it can be, and otherwise on this machine. A remote state can do without.
    fn open_journal(&mut self) -> Result<Option<Arc<dyn Journal>>, StoreError> {
        let sealer = self.state.protection.sealer()?;
        let (preamble, mark) = (format::preamble(sealer.as_ref()), self.state.mark());
        self.shared.sealer.get_or_init(|| sealer);
        if let Some(shelf) = &self.state.shelf {
            match self.patience.run(|| ShelvedJournal::probe(&**shelf)) {
                Ok(()) => {
                    let is_locked = self.state.lease.is_some();
                    return Ok(Some(Arc::new(ShelvedJournal::new(shelf.clone(), preamble, &mark, is_locked))));
                }
                Err(StoreError::Denied(_) | StoreError::Refused(_) | StoreError::Unsupported(_)) => {}
                Err(error) => return Err(error),
            }
        }
        match FileJournal::create(&self.state.journal_path(), &preamble, &mark) {
            Err(error) if error.is_denial() && self.state.store.local().is_none() => Ok(None),
            created => Ok(Some(Arc::new(created?))),
        }
    }

    /// Flushes the journal, and answers the updates that were waiting for it.
    fn flush(&mut self) {
        let mut queue = self.shared.lock();
        let is_wanted = std::mem::take(&mut queue.flush_wanted);
        let Some(journal) = queue.journal.clone().filter(|_| is_wanted) else { return };
        let (objects, starts) =
            (std::mem::take(&mut queue.unflushed_objects), std::mem::take(&mut queue.unflushed_starts));
        drop(queue);
        let failure = self.patience.run(|| journal.flush()).err().and_then(|error| {
            let mut queue = self.shared.lock();
            queue.break_journal(&error);
            queue.failure.clone()
        });
        let is_busy = objects.len() > 1;
        objects.into_iter().for_each(|done| done(failure.clone().map_or(Ok(()), Err)));
        if !starts.is_empty() {
            // The flush may have waited for minutes.
            self.check_lock();
            let failure = self.shared.lock().failure.clone();
            starts.into_iter().for_each(|done| done(failure.clone().map_or(Ok(()), Err)));
        } else if is_busy {
            self.gather();
        }
    }

    /// Waits a little, for as long as more objects come.
    fn gather(&self) {
        let mut gathered = 0;
        for _ in 0..MOST_GATHERINGS {
            std::thread::sleep(GATHERING);
            let waiting = self.shared.lock().unflushed_objects.len();
            if std::mem::replace(&mut gathered, waiting) == waiting {
                return;
            }
        }
    }

    fn snapshot(&mut self) {
        let mut started = Instant::now();
        let mut queue = self.shared.lock();
        (queue.unstored_since, queue.snapshot_wanted) = (None, false);
        let is_safe = queue.journal.as_ref().is_some_and(|journal| journal.is_remote()) && !queue.journal_is_behind;
        let state = queue.state.clone();
        drop(queue);
        let mut attempt = || {
            started = Instant::now();
            store(&mut self.state, &self.shared, &state, Stage::Running)
        };
        match if is_safe { attempt() } else { self.patience.run(attempt) } {
            Ok(()) => self.rest.after(started),
            // The journal has it all, so the apply need not wait.
            Err(error) if error.is_passing() && is_safe => {
                self.shared.lock().unstored_since.get_or_insert_with(Instant::now);
            }
            Err(error) => self.stop(&error),
        }
    }

    /// Lets no further operation start.
    fn stop(&self, cause: &StoreError) {
        let error = match cause {
            StoreError::LockLost(cause) => {
                let detail =
                    format!("This run no longer holds the lock on the state at {}: {cause}.", self.state.location());
                Diagnostic::error("The state lock was lost", detail)
            }
            _ => self.state.unwritten(cause),
        };
        self.shared
            .lock()
            .failure
            .get_or_insert(error.with_hint("The apply starts nothing more, and keeps what it has done."));
    }

    fn conclude(&mut self, last: &State, is_abandoned: bool) -> Diagnostics {
        let stored = self.patience.run(|| store(&mut self.state, &self.shared, last, Stage::Ended));
        let mut queue = self.shared.lock();
        let (journal, work) = (queue.journal.take(), std::mem::take(&mut queue.work));
        drop(queue);
        if let Err(cause) = stored {
            let next = self.state.successor(last.clone()).or_else(|| self.state.state().cloned()).unwrap_or_default();
            let mut error = self.state.rescue(&next, &work, &cause);
            if let Some(journal) = journal {
                // It may still lack outputs, for which nothing waited.
                let _ = journal.flush();
                let place = if journal.is_remote() { "on any machine" } else { "in this folder" };
                let more =
                    format!("The journal is kept at {}, where the next command {place} finds it.", journal.location());
                error.detail = format!("{}\n\n{more}", error.detail).into();
            }
            return error.into();
        }
        let mut diagnostics = Diagnostics::new();
        let in_flight = work.in_flight();
        if is_abandoned && !in_flight.is_empty() {
            let detail = format!("All finished work is in the state.{in_flight}");
            diagnostics.push(Diagnostic::warning("The apply was abandoned", detail).with_hint(IMPORT_HINT));
        }
        if let Some(Err(cause)) = journal.map(|journal| journal.remove()) {
            let detail = format!("The state is stored, but its journal remains: {cause}.");
            diagnostics.push(Diagnostic::warning("Failed to remove the journal", detail));
        }
        diagnostics
    }
}

/// Writes a snapshot, between marks that let recovery recognise it.
fn store(locked: &mut LockedState, shared: &Shared, state: &State, stage: Stage) -> Result<(), StoreError> {
    locked.settle()?;
    let next = match stage {
        Stage::Running => locked.interim_successor(state.clone()),
        Stage::Ended => locked.successor(state.clone()),
    };
    let Some(next) = next else { return Ok(()) };
    let announce = |mark: &Mark| {
        let mut queue = shared.lock();
        queue.append(|journal| journal.mark(mark));
        let (journal, is_behind) = (queue.journal.clone(), queue.journal_is_behind);
        drop(queue);
        let flushed = match journal {
            Some(_) if is_behind => Err(StoreError::Refused("the journal failed".into())),
            Some(journal) => journal.flush(),
            None => Ok(()),
        };
        if let Some(error) = flushed.as_ref().err().filter(|error| !error.is_passing()) {
            shared.lock().break_journal(error);
        }
        // An unmarked snapshot disowns the journal, which only the last can afford: it holds every update.
        if stage == Stage::Running { flushed } else { Ok(()) }
    };
    locked.write(&next, &announce)?;
    shared.lock().append(|journal| journal.mark(&locked.mark()));
    Ok(())
}
