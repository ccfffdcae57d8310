//! The interface between an engine and a provider: the [`Provider`] trait, with its requests and replies.
//!
//! A provider may be a plugin process, one written with `ferrosol-sdk`, or a few lines in a test. All
//! values that cross this interface are free of marks and have the type that the schema implies.
//!
//! Requests and replies may gain fields. Make one with its `new`, then set the fields that you need.
#![deny(missing_docs)]

mod diagnostic;
mod provider;
mod reply;
mod request;

pub use async_trait::async_trait;
pub use diagnostic::{Diagnostic, Diagnostics, FunctionError, Severity};
pub use ferrosol_change::{Capabilities, FunctionSchema, Parameter, ProviderSchema, Schema, SchemaKind};
pub use provider::Provider;
pub use reply::{Applied, Deferred, Imported, Lease, Object, Opened, Planned, Read, Reply};
pub use request::{
    ApplyRequest, ConfigRequest, ConfigureRequest, ImportRequest, ImportTarget, MoveRequest, PlanRequest, RawState,
    ReadRequest, Stored,
};
