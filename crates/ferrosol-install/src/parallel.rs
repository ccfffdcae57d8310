//! Running downloads and hashes side by side.
//!
//! This is not rayon's work: a thread that waits in one of its pools takes up other jobs meanwhile, and a module's
//! fetch waits here while it holds a lock that such a job may need.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many downloads run at once, however few cores there are.
pub const PARALLEL_DOWNLOADS: usize = 8;

/// Applies `work` to every item on a few threads, and gives the results in the items' order.
pub fn map<T: Sync, R: Send + Sync>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            results[index].get_or_init(|| work(item));
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..items.len().min(PARALLEL_DOWNLOADS) {
            // A thread that cannot start leaves its share to the others.
            let _ = std::thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
