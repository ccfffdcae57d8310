#![allow(clippy::unwrap_used)]

mod causes;
mod deferral;
mod dialects;
mod edges;
mod growth;
mod lifecycle;
mod mock;
mod model;
mod order;
mod project;
mod protocol;
mod secrets;
mod simulation;
