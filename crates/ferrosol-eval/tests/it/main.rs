#![allow(clippy::unwrap_used)]

mod bodies;
mod expressions;
mod mutation;
mod references;
mod support;
mod work;
