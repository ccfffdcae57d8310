#![allow(clippy::unwrap_used)]

mod archives;
mod lock_file;
mod mirrors;
mod modules;
mod registry;
mod server;
mod settings;
mod support;
