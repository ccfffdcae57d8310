#![allow(clippy::unwrap_used)]

mod manual;
mod process;
mod resources;
