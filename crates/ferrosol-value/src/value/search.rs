//! Finding a member by its value.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::Value;

/// Up to this many members, a scan is faster than an index.
const SCAN: usize = 16;

/// The hash and position of each member, in ascending order.
pub(super) struct Index(Vec<(u64, usize)>);

impl Value {
    /// The position among [`Value::members`] of the first that is identical to `wanted`, marks aside. After the
    /// first search of a value, this takes logarithmic time.
    #[doc(hidden)]
    pub fn position_of(&self, wanted: &Value) -> Option<usize> {
        let container = self.container()?;
        if container.items.len() <= SCAN {
            return container.items.iter().position(|item| item.eq_unmarked(wanted));
        }
        let hash = |value: &Value| FixedState::default().hash_one(value);
        let Index(hashes) = &**container.index.get_or_init(|| {
            let mut hashes: Vec<(u64, usize)> = container.items.iter().map(hash).zip(0..).collect();
            hashes.sort_unstable();
            Box::new(Index(hashes))
        });
        let hash = hash(wanted);
        let candidates =
            hashes[hashes.partition_point(|(own, _)| *own < hash)..].iter().take_while(|(own, _)| *own == hash);
        candidates.map(|(_, position)| *position).find(|position| container.items[*position].eq_unmarked(wanted))
    }
}
