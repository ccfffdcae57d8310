#![allow(clippy::unwrap_used)]

mod guards;
mod properties;
mod support;
mod tables;
mod world;
