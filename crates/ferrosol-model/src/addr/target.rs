//! What `-target`, `-exclude` and the `state` commands select.

use std::fmt;
use std::str::FromStr;

use super::parse::Parser;
use super::{AbsInstance, AbsResource, AddrError, ConfigResource, InstanceKey, ModuleInstance, ModulePath, Resource};

/// A module or resource, with or without keys.
///
/// A missing key on the address's last part selects every instance. Anywhere else it selects only the instance
/// without a key, as in Terraform.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    Module(ModuleInstance),
    Resource(AbsResource),
    /// Always has a key.
    Instance(AbsInstance),
}

impl Target {
    /// The module that is, or directly holds, the target.
    pub fn module(&self) -> &ModuleInstance {
        match self {
            Self::Module(module) => module,
            Self::Resource(resource) => &resource.module,
            Self::Instance(instance) => &instance.module,
        }
    }

    /// The resource, unless a module is the target.
    pub fn resource(&self) -> Option<&Resource> {
        match self {
            Self::Module(_) => None,
            Self::Resource(resource) => Some(&resource.resource),
            Self::Instance(instance) => Some(&instance.resource),
        }
    }

    /// Whether any part of the address has an instance key.
    pub fn has_keys(&self) -> bool {
        matches!(self, Self::Instance(_)) || self.module().steps().iter().any(|step| !step.key.is_none())
    }

    /// Whether everything in `module` is selected.
    fn contains_module(&self, module: &ModuleInstance) -> bool {
        let Self::Module(target) = self else { return false };
        let Some((last, above)) = target.steps().split_last() else { return true };
        let is_last = |step: &super::ModuleStep| step.name == last.name && (last.key.is_none() || step.key == last.key);
        module.steps().starts_with(above) && module.steps().get(above.len()).is_some_and(is_last)
    }

    /// Whether every instance of `resource` is selected.
    pub fn contains_resource(&self, resource: &AbsResource) -> bool {
        matches!(self, Self::Resource(target) if target == resource) || self.contains_module(&resource.module)
    }

    pub fn contains_instance(&self, instance: &AbsInstance) -> bool {
        match self {
            Self::Module(_) => self.contains_module(&instance.module),
            Self::Resource(target) => target.resource == instance.resource && target.module == instance.module,
            Self::Instance(target) => target == instance,
        }
    }

    /// Whether the declaration is selected once all keys are ignored.
    pub fn contains_config(&self, declared: &ConfigResource) -> bool {
        match self.resource() {
            None => self.contains_module_path(&declared.module),
            Some(resource) => *resource == declared.resource && self.module().is_instance_of(&declared.module),
        }
    }

    /// Whether the whole module is selected once all keys are ignored.
    fn contains_module_path(&self, path: &ModulePath) -> bool {
        matches!(self, Self::Module(target) if path.starts_with(&target.path()))
    }
}

impl From<AbsInstance> for Target {
    fn from(instance: AbsInstance) -> Self {
        match instance.key {
            InstanceKey::None => Self::Resource(instance.abs_resource()),
            _ => Self::Instance(instance),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => write!(f, "{module}"),
            Self::Resource(resource) => write!(f, "{resource}"),
            Self::Instance(instance) => write!(f, "{instance}"),
        }
    }
}

impl FromStr for Target {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        // Keys come from strings, which are always in this form.
        let text = &*ferrosol_value::nfc(text);
        let mut parser = Parser::new(text);
        let module = parser.module()?;
        if parser.at_end() && !module.is_root() {
            return Ok(Self::Module(module));
        }
        text.parse::<AbsInstance>().map(Self::from)
    }
}
