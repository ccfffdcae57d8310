#![allow(clippy::unwrap_used)]

mod causes;
mod deferral;
mod edges;
mod lifecycle;
mod mock;
mod model;
mod order;
mod project;
mod protocol;
mod simulation;
