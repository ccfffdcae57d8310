//! The threads that the library works on, so that it asks nothing of its caller's: no large stack, and no runtime.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ferrosol_hcl::Diagnostic;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::runtime::{Builder, Runtime};

use crate::Result;

/// Room for the deepest nesting that the limits allow. Only the part in use takes memory.
const STACK_SIZE: usize = 32 << 20;

/// Whether rayon's global pool has threads with such a stack.
static OWNS_GLOBAL_POOL: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread has such a stack, and may block.
    static IS_OURS: Cell<bool> = const { Cell::new(false) };
}

/// Each kind starts when it is first needed, and ends with the last clone of its host.
#[derive(Default)]
pub(crate) struct Threads {
    runtime: OnceLock<std::io::Result<Runtime>>,
    pool: OnceLock<Result<ThreadPool, Diagnostic>>,
}

impl Threads {
    pub fn runtime(&self) -> Result<&Runtime, Diagnostic> {
        // A step that the journal's thread wakes gets its turn soon. Otherwise hundreds pile up behind newer ones.
        let start =
            || Builder::new_multi_thread().thread_stack_size(STACK_SIZE).global_queue_interval(2).enable_all().build();
        self.runtime.get_or_init(start).as_ref().map_err(refused)
    }

    /// Runs work that never waits, and that may spread over all cores.
    pub fn compute<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Result<T, Diagnostic> {
        if OWNS_GLOBAL_POOL.load(Ordering::Acquire) && IS_OURS.get() {
            return Ok(work());
        }
        self.pool.get_or_init(|| pool(0)).as_ref().map(|pool| pool.install(work)).map_err(Clone::clone)
    }
}

impl Drop for Threads {
    /// Waiting for the runtime's threads would panic in async code.
    fn drop(&mut self) {
        self.runtime.take().into_iter().flatten().for_each(Runtime::shutdown_background);
    }
}

/// A pool of so many threads, or with zero one for each core.
pub(crate) fn pool(size: usize) -> Result<ThreadPool, Diagnostic> {
    pool_builder().num_threads(size).build().map_err(refused)
}

/// For a program that has its process to itself. Work that does not spread then stays on its thread, which is quicker:
/// each further thread has to touch fresh memory. If this fails, each host has a pool of its own, as usual.
pub fn take_global_pool() {
    OWNS_GLOBAL_POOL.fetch_or(pool_builder().build_global().is_ok(), Ordering::Release);
}

fn pool_builder() -> ThreadPoolBuilder {
    ThreadPoolBuilder::new().stack_size(STACK_SIZE).start_handler(|_| IS_OURS.set(true))
}

/// Runs work that may block or recurse deeply, and waits for it. Calls within it stay on its thread.
pub fn enter<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if IS_OURS.get() { work() } else { side_by_side(|| (), work)?.1 }
}

/// Runs `here` on this thread and `there` on a new one.
pub fn side_by_side<A, B: Send>(here: impl FnOnce() -> A, there: impl FnOnce() -> B + Send) -> Result<(A, B)> {
    thread::scope(|scope| {
        let thread = spawn(scope, there)?;
        let first = here();
        Ok((first, thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))))
    })
}

pub(crate) fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<thread::ScopedJoinHandle<'scope, T>, Diagnostic> {
    let thread = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || {
        IS_OURS.set(true);
        work()
    });
    thread.map_err(refused)
}

fn refused(error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Cannot start threads", format!("{error}."))
}
