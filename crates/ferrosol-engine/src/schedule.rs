//! Runs tasks side by side, each as soon as those that it needs are done.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

/// A step failed, and its diagnostics have been reported.
#[derive(Clone, Copy, Debug)]
pub struct Failed;

pub type Outcome<T = ()> = Result<T, Failed>;

pub trait Tasks: Send + Sync + 'static {
    fn run(self: &Arc<Self>, task: usize) -> impl Future<Output = Outcome> + Send;
}

/// What became of the tasks.
pub struct Report {
    /// When each task that ran began and ended.
    times: Vec<Option<(Instant, Instant)>>,
    /// Every task ran and succeeded.
    pub complete: bool,
    pub panicked: bool,
}

impl Report {
    /// The task that ended last, preceded by the one that it waited for longest, and so on.
    pub fn critical_path(&self, needs: &[Vec<usize>]) -> Vec<(usize, Duration)> {
        let timed = |task: usize| self.times[task].map(|(began, ended)| (ended, task, ended - began));
        let last = (0..needs.len()).filter_map(timed).max();
        let chain = std::iter::successors(last, |(_, task, _)| needs[*task].iter().copied().filter_map(timed).max());
        let mut path: Vec<_> = chain.map(|(_, task, took)| (task, took)).collect();
        path.reverse();
        path
    }
}

struct Run<T> {
    tasks: Arc<T>,
    dependants: Vec<Vec<usize>>,
    waiting: Vec<AtomicUsize>,
    times: Vec<OnceLock<(Instant, Instant)>>,
    succeeded: AtomicUsize,
    panicked: AtomicBool,
    is_stopped: Box<dyn Fn() -> bool + Send + Sync>,
}

/// Runs the `included` tasks, which must include all that they need. A task whose need failed never runs, and none
/// starts once the run `is_stopped`.
pub async fn run<T: Tasks>(
    tasks: &Arc<T>,
    needs: &[Vec<usize>],
    included: &[bool],
    is_stopped: impl Fn() -> bool + Send + Sync + 'static,
) -> Report {
    let chosen = || (0..needs.len()).filter(|task| included[*task]);
    let mut dependants = vec![Vec::new(); needs.len()];
    chosen().for_each(|task| needs[task].iter().for_each(|need| dependants[*need].push(task)));
    let run = Arc::new(Run {
        tasks: Arc::clone(tasks),
        dependants,
        waiting: needs.iter().map(|needs| AtomicUsize::new(needs.len())).collect(),
        times: needs.iter().map(|_| OnceLock::new()).collect(),
        succeeded: AtomicUsize::new(0),
        panicked: AtomicBool::new(false),
        is_stopped: Box::new(is_stopped),
    });

    // Nothing is ever sent: the channel closes when the last running task drops its sender.
    let (running, mut all_ended) = mpsc::channel::<()>(1);
    for task in chosen().filter(|task| needs[*task].is_empty()) {
        tokio::spawn(Arc::clone(&run).follow(task, running.clone()));
    }
    drop(running);
    all_ended.recv().await;

    Report {
        times: run.times.iter().map(|times| times.get().copied()).collect(),
        complete: run.succeeded.load(Ordering::Acquire) == chosen().count(),
        panicked: run.panicked.load(Ordering::Acquire),
    }
}

impl<T: Tasks> Run<T> {
    /// Runs a task, then one of those that it made ready, and so on. The others go to new Tokio tasks.
    fn follow(self: Arc<Self>, first: usize, running: mpsc::Sender<()>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let mut next = Some(first);
            while let Some(task) = next.take().filter(|_| !(self.is_stopped)()) {
                let began = Instant::now();
                let outcome = AssertUnwindSafe(self.tasks.run(task)).catch_unwind().await;
                self.times[task].get_or_init(|| (began, Instant::now()));
                self.panicked.fetch_or(outcome.is_err(), Ordering::AcqRel);
                if !matches!(outcome, Ok(Ok(()))) {
                    return;
                }
                self.succeeded.fetch_add(1, Ordering::AcqRel);
                for &dependant in &self.dependants[task] {
                    if self.waiting[dependant].fetch_sub(1, Ordering::AcqRel) == 1
                        && let Some(other) = next.replace(dependant)
                    {
                        tokio::spawn(Arc::clone(&self).follow(other, running.clone()));
                    }
                }
            }
        })
    }
}

/// Does `work` on every item, with at most `workers` at a time, and gives the results in the items' order.
pub async fn fan_out<I, R, F>(items: Vec<I>, workers: usize, work: impl Fn(I) -> F + Send + Sync + 'static) -> Vec<R>
where
    I: Send + 'static,
    R: Send + 'static,
    F: Future<Output = R> + Send,
{
    let helpers = workers.min(items.len()).saturating_sub(1);
    let shared = Arc::new((Mutex::new(items.into_iter().enumerate()), work));
    let worker = || {
        let shared = Arc::clone(&shared);
        async move {
            let (queue, work) = &*shared;
            let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
            let mut results = Vec::new();
            while let Some((index, item)) = next() {
                results.push((index, work(item).await));
            }
            results
        }
    };
    let mut helping: JoinSet<_> = (0..helpers).map(|_| worker()).collect();
    let mut results = Box::pin(worker()).await;
    while let Some(joined) = helping.join_next().await {
        results.extend(joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())));
    }
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
