//! Runs tasks side by side, each as soon as those that it needs are done.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use tokio::task::{JoinError, JoinSet};
use typed_index_collections::{TiVec, ti_vec};

use crate::dag;
use crate::dag::NeedLists;
use crate::failure::{Fallible, internal_error};
use crate::ids::{ApplyStepId, NodeId, TaskId};
use crate::report::Reporter;
use crate::sync::{cells, lock};

#[derive(Clone, Copy, Debug)]
pub enum Task {
    Node(NodeId),
    Step(ApplyStepId),
    /// Does nothing. Many tasks wait for many others through one, so that the edges stay few.
    Join,
}

/// The nodes of a graph as tasks, and further tasks in between.
pub struct TaskGraph {
    pub tasks: TiVec<TaskId, Task>,
    pub needs: NeedLists<TaskId>,
}

impl TaskGraph {
    pub fn of(needs: &NeedLists<NodeId>) -> Self {
        let as_tasks = |nodes: &Vec<NodeId>| nodes.iter().copied().map(TaskId::of).collect();
        Self { tasks: needs.keys().map(Task::Node).collect(), needs: needs.iter().map(as_tasks).collect() }
    }

    pub fn add(&mut self, task: Task, needs: Vec<TaskId>) -> TaskId {
        self.tasks.push(task);
        self.needs.push_and_get_key(needs)
    }

    pub fn steps(&self) -> impl Iterator<Item = (TaskId, ApplyStepId)> {
        self.tasks
            .iter_enumerated()
            .filter_map(|(id, task)| if let Task::Step(it) = task { Some((id, *it)) } else { None })
    }
}

/// What a phase does for each task.
pub trait TaskRunner: Send + Sync + 'static {
    fn run(self: &Arc<Self>, task: Task) -> impl Future<Output = Fallible> + Send;

    /// Whether a task that is ready waits for no other, and mostly takes less time than handing it to a thread.
    fn is_brief(&self, _task: Task) -> bool {
        false
    }
}

/// How many brief tasks one thread takes on at a time.
const BATCH: usize = 32;

/// What became of the tasks.
pub struct Finished {
    /// When each task that ran began and ended. It is empty unless the run is timed.
    times: TiVec<TaskId, Option<(Instant, Instant)>>,
    /// Every task ran and succeeded.
    pub is_complete: bool,
}

impl Finished {
    /// The task that ended last, preceded by the one that it waited for longest, and so on.
    pub fn critical_path(&self, graph: &TaskGraph) -> Vec<(Task, Duration)> {
        let timed = |id: TaskId| self.times.get(id).copied().flatten().map(|(began, ended)| (ended, id, ended - began));
        let last = graph.needs.keys().filter_map(timed).max();
        let chain = std::iter::successors(last, |(_, id, _)| graph.needs[*id].iter().copied().filter_map(timed).max());
        let mut path: Vec<_> = chain.map(|(_, id, took)| (graph.tasks[id], took)).collect();
        path.reverse();
        path
    }
}

struct Scheduler<R> {
    runner: Arc<R>,
    reporter: Arc<Reporter>,
    tasks: TiVec<TaskId, Task>,
    dependants: TiVec<TaskId, Vec<TaskId>>,
    waiting: TiVec<TaskId, AtomicUsize>,
    times: TiVec<TaskId, OnceLock<(Instant, Instant)>>,
    succeeded: AtomicUsize,
}

/// Runs the `nodes` and every step, with all that they need, and reports each failure. A task whose need failed never
/// runs, and none starts once the run is stopped.
pub async fn run<R: TaskRunner>(
    runner: &Arc<R>,
    graph: &TaskGraph,
    nodes: Vec<NodeId>,
    reporter: &Arc<Reporter>,
    is_timed: bool,
) -> Finished {
    let needs = &graph.needs;
    let included = dag::closure(needs, nodes.into_iter().map(TaskId::of).chain(graph.steps().map(|it| it.0)), |_| true);
    let chosen: Vec<TaskId> = needs.keys().filter(|id| included[*id]).collect();
    let mut dependants: TiVec<TaskId, Vec<TaskId>> = ti_vec![Vec::new(); needs.len()];
    chosen.iter().for_each(|id| needs[*id].iter().for_each(|need| dependants[*need].push(*id)));
    let scheduler = Arc::new(Scheduler {
        runner: Arc::clone(runner),
        reporter: Arc::clone(reporter),
        tasks: graph.tasks.clone(),
        dependants,
        waiting: needs.iter().map(|needs| AtomicUsize::new(needs.len())).collect(),
        times: cells(if is_timed { needs.len() } else { 0 }),
        succeeded: AtomicUsize::new(0),
    });

    // Nothing is ever sent: the channel closes when the last running task drops its sender.
    let (running, mut all_ended) = mpsc::channel::<()>(1);
    for &id in chosen.iter().filter(|id| needs[**id].is_empty()) {
        tokio::spawn(Arc::clone(&scheduler).follow(vec![id], running.clone()));
    }
    drop(running);
    all_ended.recv().await;

    Finished {
        times: scheduler.times.iter().map(|times| times.get().copied()).collect(),
        is_complete: scheduler.succeeded.load(Ordering::Acquire) == chosen.len(),
    }
}

impl<R: TaskRunner> Scheduler<R> {
    /// Runs the `ready` tasks, then some of those that they made ready, and so on. Only brief ones queue here.
    fn follow(self: Arc<Self>, mut ready: Vec<TaskId>, running: mpsc::Sender<()>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let mut succeeded = 0;
            while let Some(id) = ready.pop().filter(|_| !self.reporter.is_stopped()) {
                let timer = self.times.get(id).map(|times| (times, Instant::now()));
                let outcome = AssertUnwindSafe(self.runner.run(self.tasks[id])).catch_unwind().await;
                if let Some((times, began)) = timer {
                    times.get_or_init(|| (began, Instant::now()));
                }
                match outcome.unwrap_or_else(|_| Err(internal_error().into())) {
                    Ok(()) => {
                        succeeded += 1;
                        self.release_dependants(id, &mut ready, &running);
                    }
                    Err(failure) => self.reporter.report_failure(failure),
                }
            }
            self.succeeded.fetch_add(succeeded, Ordering::AcqRel);
        })
    }

    /// Of the tasks that waited only for `done`, adds the brief ones to `ready`, or else one other. The rest go to new
    /// Tokio tasks.
    fn release_dependants(self: &Arc<Self>, done: TaskId, ready: &mut Vec<TaskId>, running: &mpsc::Sender<()>) {
        let mut has_handed_over = false;
        let mut hand_over = |tasks| {
            has_handed_over = true;
            tokio::spawn(Arc::clone(self).follow(tasks, running.clone()));
        };
        let mut long = None;
        for &id in self.dependants[done].iter().filter(|id| self.waiting[**id].fetch_sub(1, Ordering::AcqRel) == 1) {
            if !self.runner.is_brief(self.tasks[id]) {
                long.replace(id).into_iter().for_each(|other| hand_over(vec![other]));
                continue;
            }
            if ready.len() == BATCH {
                hand_over(std::mem::take(ready));
            }
            ready.push(id);
        }
        match long {
            Some(id) if !ready.is_empty() => hand_over(vec![id]),
            long => ready.extend(long),
        }
        if has_handed_over {
            // Tokio keeps the latest new task for this very thread, however long that stays busy. Let it keep this.
            tokio::spawn(async {});
        }
    }
}

/// Does `work` on every item, with at most `workers` at a time, and gives the results in the items' order.
pub async fn fan_out<C, I, R>(
    context: &Arc<C>,
    items: Vec<I>,
    workers: usize,
    work: impl Fn(&C, I) -> BoxFuture<'_, R> + Send + Sync + 'static,
) -> Vec<R>
where
    C: Send + Sync + 'static,
    I: Send + 'static,
    R: Send + 'static,
{
    let helpers = workers.min(items.len()).saturating_sub(1);
    let results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let shared = Arc::new((Arc::clone(context), Mutex::new((items.into_iter().enumerate(), results)), work));
    let worker = || {
        let shared = Arc::clone(&shared);
        async move {
            let (context, progress, work) = &*shared;
            let mut next = lock(progress).0.next();
            while let Some((index, item)) = next {
                let result = work(context, item).await;
                let (queue, results) = &mut *lock(progress);
                (results[index], next) = (Some(result), queue.next());
            }
        }
    };
    let mut helping: JoinSet<_> = (0..helpers).map(|_| worker()).collect();
    worker().await;
    while let Some(joined) = helping.join_next().await {
        finished(joined);
    }
    let results = std::mem::take(&mut lock(&shared.1).1);
    results.into_iter().map_while(|result| result).collect()
}

/// The result of a Tokio task that nothing cancels. Its panic becomes the caller's.
pub fn finished<T>(joined: Result<T, JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
