//! Tests that drive the binary, with the built-in provider.

#![allow(clippy::unwrap_used)]

mod arguments;
mod causes;
mod concealed;
mod concealed_keys;
mod configuration;
mod console;
mod dialects;
mod fmt;
mod graph;
mod gzip;
mod history;
mod init;
#[cfg(unix)]
mod interruptions;
mod limits;
mod module_tests;
mod newer;
mod opentofu_flags;
mod overwriting;
mod peer_flags;
mod plan_format;
mod roots;
mod saved_files;
mod saved_plans;
mod secrets;
mod state_commands;
mod support;
mod workflow;
