//! Tests that drive the binary, with the built-in provider.

#![allow(clippy::unwrap_used)]

mod arguments;
mod console;
mod fmt;
mod init;
mod interruptions;
mod limits;
mod saved_files;
mod saved_plans;
mod secrets;
mod support;
mod workflow;
