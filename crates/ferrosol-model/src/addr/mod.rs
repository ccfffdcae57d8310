//! Addresses of modules, resources, instances and providers.
//!
//! Every address is cheap to clone, sorts as Terraform lists it, and is written and read (`Display`, `FromStr`,
//! serde) as the text that users type.

/// For a part of an address that all instances of a resource have in common. It lies behind one pointer, because cores
/// that count references to the same thing hold each other up, and is known to equal its clones without a look.
macro_rules! shares_parts {
    ($name:ident, $parts:ident) => {
        impl std::ops::Deref for $name {
            type Target = $parts;

            fn deref(&self) -> &$parts {
                &self.0
            }
        }

        impl Ord for $name {
            fn cmp(&self, other: &Self) -> std::cmp::Ordering {
                if Arc::ptr_eq(&self.0, &other.0) { std::cmp::Ordering::Equal } else { self.0.cmp(&other.0) }
            }
        }

        impl PartialOrd for $name {
            fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
                Some(self.cmp(other))
            }
        }
    };
}

mod action;
mod key;
mod module;
mod parse;
mod provider;
mod resource;
mod steps;
mod target;

pub use action::ActionAddress;
pub use key::{DeposedKey, InstanceKey};
pub use module::{ModuleInstance, ModulePath, ModuleStep};
pub use parse::AddrError;
pub use provider::{ProviderConfig, ProviderSource};
pub use resource::{AbsInstance, AbsResource, ConfigResource, Mode, Resource};
pub use target::Target;

/// Serialises each type as its `Display` text, and reads it back with `FromStr`.
macro_rules! serde_as_text {
    ($($name:ty),*) => {$(
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                // Most addresses fit, and `collect_str` would grow its text several times.
                let mut text = String::with_capacity(128);
                std::fmt::write(&mut text, format_args!("{self}")).map_err(serde::ser::Error::custom)?;
                serializer.serialize_str(&text)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "`{self}`")
            }
        }
    )*};
}

serde_as_text!(
    ActionAddress,
    DeposedKey,
    ModulePath,
    ModuleInstance,
    Resource,
    ConfigResource,
    AbsResource,
    AbsInstance,
    ProviderSource,
    ProviderConfig,
    Target
);
