//! Shows what the engine is doing: a line or an event for each step, and on a terminal a bar.

mod bar;
mod hooks;
mod install;
mod lines;
mod timings;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ferrosol_engine::{Activity, Event, Observer, Step};
use ferrosol_model::addr::{AbsInstance, DeposedKey, ProviderSource};
use ferrosol_model::plan::Plan;

use self::bar::Bar;
pub use self::install::InstallProgress;
use self::lines::{Id, Moment};
use self::timings::Timings;
use crate::ui::Ui;

/// Queued lines wait no longer than this.
const TICK: Duration = Duration::from_millis(25);
/// How often a slow step says that it is still running.
const REMINDER: Duration = Duration::from_secs(10);

pub struct Progress {
    ui: &'static Ui,
    /// Whether steps are printed.
    verbose: bool,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    running: HashMap<StepKey, Running>,
    done: Done,
    bar: Option<Bar>,
    timings: Option<Timings>,
}

type StepKey = (AbsInstance, Option<DeposedKey>, Activity);

struct Running {
    provider: ProviderSource,
    id: Option<(String, String)>,
    since: Instant,
    reminders: u32,
}

/// How many objects an apply has changed.
#[derive(Clone, Copy, Default)]
pub struct Done {
    pub added: usize,
    pub changed: usize,
    pub destroyed: usize,
}

impl Progress {
    pub fn start(ui: &'static Ui, verbose: bool, timings: bool) -> Arc<Self> {
        let inner = Mutex::new(Inner { timings: timings.then(Timings::new), ..Inner::default() });
        let progress = Arc::new(Self { ui, verbose, inner });
        let weak = Arc::downgrade(&progress);
        // Without this thread lines appear later, and that is all.
        let _ = std::thread::Builder::new().spawn(move || {
            while weak.upgrade().map(|progress| progress.tick()).is_some() {
                std::thread::sleep(TICK);
            }
        });
        progress
    }

    /// Starts counting changes, and shows the bar if there is a terminal.
    pub fn begin_apply(&self, plan: &Plan) {
        let mut inner = self.inner();
        inner.done = Done::default();
        inner.bar = Bar::show(self.ui, plan);
    }

    /// Prints a line for each import. The plan has read the objects, so all that is left is to store the state.
    pub fn imports(&self, plan: &Plan, stage: &str) {
        if self.verbose && !self.ui.is_json() {
            plan.changes.iter().for_each(|change| lines::import(self.ui, change, stage));
        }
    }

    pub fn end_apply(&self) -> Done {
        let mut inner = self.inner();
        inner.bar = None;
        self.ui.terminal.set_bar(None);
        inner.done
    }

    /// Runs one of the command line's own phases, for `-timings`.
    pub fn measure<T>(&self, phase: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        tracing::debug!("{phase} took {:?}", start.elapsed());
        if let Some(timings) = &mut self.inner().timings {
            timings.add_phase(phase, start.elapsed(), &[]);
        }
        result
    }

    /// Prints where the time went, if that was asked for.
    pub fn report_timings(&self) {
        if let Some(timings) = self.inner().timings.take() {
            timings.report(self.ui);
        }
    }

    fn tick(&self) {
        let mut inner = self.inner();
        for ((address, deposed, activity), running) in &mut inner.running {
            let elapsed = running.since.elapsed();
            if elapsed >= REMINDER * (running.reminders + 1) {
                running.reminders += 1;
                let step =
                    Step { activity: *activity, address, deposed: deposed.as_ref(), provider: &running.provider };
                let id = running.id.as_ref().map(|(key, value)| (key.as_str(), value.as_str()));
                self.show(step, id, Moment::Running(elapsed));
            }
        }
        if let Some(bar) = &inner.bar {
            bar.update(inner.done, &inner.running);
        }
        self.ui.terminal.flush();
    }

    fn show(&self, step: Step<'_>, id: Id<'_>, moment: Moment) {
        if self.verbose && self.ui.is_json() {
            hooks::step(self.ui, step, id, moment);
        } else if self.verbose {
            lines::step(self.ui, step, id, moment);
        }
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for Progress {
    fn observe(&self, event: Event<'_>) {
        let key = |step: Step<'_>| (step.address.clone(), step.deposed.cloned(), step.activity);
        match event {
            Event::Started { step, id } => {
                self.show(step, id, Moment::Started);
                let mut inner = self.inner();
                inner.timings.iter_mut().for_each(|timings| timings.started(step));
                if lines::reminds(step.activity) {
                    let id = id.map(|(key, value)| (key.to_owned(), value.to_owned()));
                    let running = Running { provider: step.provider.clone(), id, since: Instant::now(), reminders: 0 };
                    inner.running.insert(key(step), running);
                }
            }
            Event::Finished { step, id, elapsed, failed } => {
                let mut inner = self.inner();
                inner.timings.iter_mut().for_each(|timings| timings.finished(step, elapsed));
                if lines::reminds(step.activity) {
                    inner.running.remove(&key(step));
                }
                match step.activity {
                    Activity::Create if !failed => inner.done.added += 1,
                    Activity::Update if !failed => inner.done.changed += 1,
                    Activity::Delete if !failed => inner.done.destroyed += 1,
                    _ => {}
                }
                drop(inner);
                self.show(step, id, if failed { Moment::Failed(elapsed) } else { Moment::Finished(elapsed) });
            }
            Event::Output { .. } if !self.verbose => {}
            Event::Output { address, line } if self.ui.is_json() => hooks::output(self.ui, address, line),
            Event::Output { address, line } => lines::output(self.ui, address, line),
            Event::Secrets(secrets) => crate::log::conceal_all(secrets),
            Event::Timed { phase, elapsed, critical_path } => {
                self.inner().timings.iter_mut().for_each(|timings| timings.add_phase(phase, elapsed, critical_path));
            }
        }
    }
}
