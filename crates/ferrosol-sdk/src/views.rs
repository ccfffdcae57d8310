//! The three views of an object. Each has a type of its own, so that one cannot be passed for another.

use std::ops::{Deref, DerefMut};

use ferrosol_provider::{RawState, Stored};
use ferrosol_value::{Path, Type, Value, json};

use crate::{Attr, Error, Model, Result, Typed};

macro_rules! views {
    ($($(#[$doc:meta])* $view:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $view<M> {
            model: M,
            raw: Value,
        }

        impl<M: Model> $view<M> {
            /// Reads an object of the model's type.
            pub fn from_raw(raw: Value) -> Result<Self> {
                Ok(Self { model: M::from_value(&raw)?, raw })
            }

            /// The object as it arrived.
            pub fn raw(&self) -> &Value {
                &self.raw
            }

            /// The model, to change and return.
            pub fn into_inner(self) -> M {
                self.model
            }
        }

        impl<M> Deref for $view<M> {
            type Target = M;

            fn deref(&self) -> &M {
                &self.model
            }
        }
    )*};
}

views! {
    /// What the user wrote, and nothing else: no default and nothing from state. Build requests from it.
    /// It alone has the values of write-only attributes.
    Config;
    /// What the object will be: the configuration with defaults, kept values and unknowns. Apply
    /// returns it with the unknowns resolved.
    Plan;
    /// The object as it was last recorded. Nothing in it is unknown.
    State;
}

impl<M> DerefMut for Plan<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.model
    }
}

impl<M: Model> Plan<M> {
    /// The object with the changes made to the model.
    pub(crate) fn edited(&self) -> Result<Value> {
        Ok(patched(&self.raw, &M::from_value(&self.raw)?.to_value(), &self.model.to_value()))
    }
}

/// `raw` with what differs between `before` and `after`. A Rust type may know less than the value it
/// was read from, such as which elements of a list are unknown, and that must not be lost.
pub(crate) fn patched(raw: &Value, before: &Value, after: &Value) -> Value {
    let by_position = !matches!(raw.ty(), Type::Set(_) | Type::Map(_));
    match (raw.members(), before.members(), after.members()) {
        _ if before == after => raw.clone(),
        (raws @ [_, ..], befores, afters)
            if by_position
                && raws.len() == afters.len()
                && before.ty() == after.ty()
                && raws.len() == befores.len() =>
        {
            raw.with_members(
                raws.iter()
                    .zip(befores)
                    .zip(afters)
                    .map(|((raw, before), after)| patched(raw, before, after))
                    .collect(),
            )
        }
        _ => after.clone(),
    }
}

/// One attribute during a plan, as a plan modifier sees it.
///
/// A modifier may run several times for one plan, so it must do nothing but edit this.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change<T> {
    /// What the user wrote.
    pub config: Attr<T>,
    /// The prior value. In a list or set it is that of the element with the same keys; in a list
    /// without keys, that of the element at the same position.
    pub state: Attr<T>,
    /// The planned value.
    pub plan: Attr<T>,
    /// Whether the object or element that holds the attribute is new.
    pub is_new: bool,
    /// Set it if the change cannot be made in place.
    pub requires_replace: bool,
}

/// A whole resource during a plan, as [`Resource::modify_plan`](crate::Resource::modify_plan) sees it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Planning<M> {
    /// What the user wrote.
    pub config: Config<M>,
    /// The prior object; `None` for a creation.
    pub state: Option<State<M>>,
    /// The plan so far, to edit.
    pub plan: Plan<M>,
    /// The attributes whose change cannot be made in place.
    pub requires_replace: Vec<Path>,
}

/// An object or identity that was stored under another schema.
#[derive(Clone, Debug)]
pub struct OldState {
    version: u64,
    json: Vec<u8>,
}

impl OldState {
    pub(crate) fn new(stored: Stored) -> Result<Self> {
        match stored.raw {
            RawState::Json(json) => Ok(Self { version: stored.version, json }),
            RawState::Flat(_) => Err(Error::new("Unsupported state format")
                .detail("The object is stored as Terraform 0.11 wrote it. Refresh it with an older provider first.")),
        }
    }

    /// The version of the schema that it was stored under.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The stored JSON.
    pub fn json(&self) -> &[u8] {
        &self.json
    }

    /// Reads it as a model of the old schema, which needs only the attributes of interest.
    pub fn decode<M: Typed>(&self) -> Result<M> {
        Ok(M::from_value(&self.value(&M::ty())?)?)
    }

    pub(crate) fn value(&self, ty: &Type) -> Result<Value> {
        json::decode_lenient(&self.json, ty).map_err(|error| {
            Error::new("Invalid stored object")
                .detail(format!("It does not fit schema version {}: {error}.", self.version))
        })
    }
}

/// An object that a `moved` block brings from another resource type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Moved {
    /// Its provider, as `host/namespace/type`. OpenTofu 1.11 sends only the type.
    pub provider: String,
    /// Its resource type.
    pub type_name: String,
    /// Its attributes.
    pub state: OldState,
}
