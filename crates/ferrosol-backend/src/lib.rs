//! State storage, locks, the journal and encryption.
