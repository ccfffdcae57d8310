//! Typed provider authoring.
