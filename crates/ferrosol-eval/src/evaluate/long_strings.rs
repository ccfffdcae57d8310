//! An account of the long strings that expressions have built, so that many of them cannot exhaust the memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use ferrosol_value::Str;

/// The most bytes that the long strings in use may take together.
pub(super) const MAX_TOTAL_BYTES: usize = 512 << 20;
const LONG: usize = 64 << 10;

type Account = Vec<(Weak<str>, usize)>;

/// Enters a string in the account if it is long, and says whether those in use fit the limit.
pub(super) fn admit(text: &Str) -> bool {
    if text.len() < LONG {
        return true;
    }
    let (entry, mut account) = (Arc::downgrade(text), in_use());
    // A function may hand back a string that it was given.
    account.retain(|(other, _)| !other.ptr_eq(&entry));
    account.push((entry, text.len()));
    total(&account) <= MAX_TOTAL_BYTES
}

/// Whether a new string of this length would be admitted.
pub(super) fn has_room(bytes: usize) -> bool {
    bytes < LONG || total(&in_use()) + bytes <= MAX_TOTAL_BYTES
}

fn in_use() -> MutexGuard<'static, Account> {
    static ACCOUNT: Mutex<Account> = Mutex::new(Vec::new());
    let mut account = ACCOUNT.lock().unwrap_or_else(PoisonError::into_inner);
    account.retain(|(text, _)| text.strong_count() > 0);
    account
}

fn total(account: &Account) -> usize {
    account.iter().map(|(_, bytes)| bytes).sum()
}
