//! Derive macros for ferrosol-sdk.
