//! Addresses, state and plans.
