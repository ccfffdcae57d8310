//! Resources: within a module, in the configuration, in a module instance, and their instances.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::parse::Parser;
use super::{AddrError, InstanceKey, ModuleInstance, ModulePath};

/// The kind of block that declares a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Data,
    Ephemeral,
    Managed,
}

impl Mode {
    /// The mode's name in state and JSON output.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Ephemeral => "ephemeral",
            Self::Managed => "managed",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A resource as its own module names it, such as `data.aws_ami.base`. It dereferences to its parts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Resource(Arc<ResourceParts>);

#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ResourceParts {
    pub mode: Mode,
    pub type_name: Arc<str>,
    pub name: Arc<str>,
}

shares_parts!(Resource, ResourceParts);

impl Resource {
    pub fn new(mode: Mode, type_name: impl Into<Arc<str>>, name: impl Into<Arc<str>>) -> Self {
        Self(Arc::new(ResourceParts { mode, type_name: type_name.into(), name: name.into() }))
    }

    /// The local name of the provider that the type implies: `aws` for `aws_instance`.
    pub fn implied_provider(&self) -> &str {
        self.type_name.split('_').next().unwrap_or(&self.type_name)
    }

    pub fn in_module(&self, module: ModulePath) -> ConfigResource {
        ConfigResource { module, resource: self.clone() }
    }

    pub fn absolute(&self, module: ModuleInstance) -> AbsResource {
        AbsResource { module, resource: self.clone() }
    }
}

/// A resource block in the configuration tree, such as `module.a.aws_instance.web`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConfigResource {
    pub module: ModulePath,
    pub resource: Resource,
}

/// A resource in one module instance, such as `module.a[0].aws_instance.web`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AbsResource {
    pub module: ModuleInstance,
    pub resource: Resource,
}

impl AbsResource {
    pub fn instance(&self, key: InstanceKey) -> AbsInstance {
        AbsInstance { module: self.module.clone(), resource: self.resource.clone(), key }
    }

    pub fn config(&self) -> ConfigResource {
        self.resource.in_module(self.module.path())
    }
}

/// One instance of a resource, such as `module.a[0].aws_instance.web["x"]`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AbsInstance {
    pub module: ModuleInstance,
    pub resource: Resource,
    pub key: InstanceKey,
}

impl AbsInstance {
    /// The key of each module call on the way, and then its own.
    pub fn keys(&self) -> impl Iterator<Item = &InstanceKey> {
        self.module.steps().iter().map(|step| &step.key).chain([&self.key])
    }

    pub fn abs_resource(&self) -> AbsResource {
        self.resource.absolute(self.module.clone())
    }

    pub fn config(&self) -> ConfigResource {
        self.resource.in_module(self.module.path())
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.mode != Mode::Managed {
            write!(f, "{}.", self.mode)?;
        }
        [&self.type_name, ".", &self.name].into_iter().try_for_each(|part| f.write_str(part))
    }
}

impl fmt::Display for ConfigResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        write!(f, "{}", self.resource)
    }
}

impl fmt::Display for AbsResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        write!(f, "{}", self.resource)
    }
}

impl fmt::Display for AbsInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        self.resource.fmt(f).and_then(|()| self.key.fmt(f))
    }
}

impl FromStr for AbsInstance {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let mut parser = Parser::new(text);
        let instance = Self { module: parser.module()?, resource: parser.resource()?, key: parser.key()? };
        parser.end()?;
        Ok(instance)
    }
}

impl FromStr for AbsResource {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        match text.parse()? {
            AbsInstance { module, resource, key: InstanceKey::None } => Ok(Self { module, resource }),
            _ => Err(AddrError::new(text, "a whole resource is needed here, with no instance key")),
        }
    }
}

impl FromStr for ConfigResource {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let AbsResource { module, resource } = text.parse()?;
        Ok(Self { module: module.without_keys(text)?, resource })
    }
}

impl FromStr for Resource {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let mut parser = Parser::new(text);
        let resource = parser.resource()?;
        parser.end()?;
        Ok(resource)
    }
}
