//! Spreads long lists over all cores, keeping their order.

use rayon::prelude::*;

/// Fewer items than this are done before threads would have started.
const WORTH_THREADS: usize = 128;

pub(crate) fn map<'a, T: Sync, R: Send>(items: &'a [T], each: impl Fn(&'a T) -> R + Sync + Send) -> Vec<R> {
    if items.len() < WORTH_THREADS { items.iter().map(each).collect() } else { items.par_iter().map(each).collect() }
}
