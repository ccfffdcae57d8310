#![allow(clippy::unwrap_used)]

mod process;
mod resources;
