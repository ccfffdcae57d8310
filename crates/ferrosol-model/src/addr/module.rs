//! Where a module sits: in the configuration, and among the instances made from it.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::parse::Parser;
use super::steps::Steps;
use super::{AddrError, InstanceKey};

/// A module in the configuration tree, such as `module.a.module.b`. The root displays as nothing.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModulePath(Steps<Arc<str>>);

impl ModulePath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The names of the calls that lead here from the root.
    pub fn names(&self) -> &[Arc<str>] {
        &self.0
    }

    pub fn child(&self, name: impl Into<Arc<str>>) -> Self {
        self.0.iter().cloned().chain([name.into()]).collect()
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, above)| above.iter().cloned().collect())
    }

    /// Whether this is `ancestor` or lies within it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    /// The instance of this module that has no key at any level.
    pub fn unkeyed(&self) -> ModuleInstance {
        self.0.iter().map(|name| ModuleStep { name: name.clone(), key: InstanceKey::None }).collect()
    }
}

impl FromIterator<Arc<str>> for ModulePath {
    fn from_iter<I: IntoIterator<Item = Arc<str>>>(names: I) -> Self {
        Self(names.into_iter().collect())
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, name)| write!(f, "{}{name}", step_prefix(depth)))
    }
}

impl FromStr for ModulePath {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        text.parse::<ModuleInstance>()?.without_keys(text)
    }
}

/// One call on the way to a module instance.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleStep {
    pub name: Arc<str>,
    pub key: InstanceKey,
}

/// One instance of a module, such as `module.a["x"].module.b`. The root displays as nothing.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModuleInstance(Steps<ModuleStep>);

impl ModuleInstance {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn steps(&self) -> &[ModuleStep] {
        &self.0
    }

    pub fn child(&self, name: impl Into<Arc<str>>, key: InstanceKey) -> Self {
        self.0.iter().cloned().chain([ModuleStep { name: name.into(), key }]).collect()
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, above)| above.iter().cloned().collect())
    }

    /// The instance that `relative` names when written inside this one.
    pub fn join(&self, relative: &Self) -> Self {
        self.0.iter().chain(relative.0.iter()).cloned().collect()
    }

    /// Whether this is `ancestor` or lies within it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    /// The module that this is an instance of.
    pub fn path(&self) -> ModulePath {
        self.0.iter().map(|step| step.name.clone()).collect()
    }

    /// The same as `self.path() == *path`, without allocating.
    pub fn is_instance_of(&self, path: &ModulePath) -> bool {
        self.0.iter().map(|step| &step.name).eq(path.names())
    }

    pub(super) fn without_keys(&self, text: &str) -> Result<ModulePath, AddrError> {
        if self.0.iter().all(|step| step.key.is_none()) {
            Ok(self.path())
        } else {
            Err(AddrError::new(text, "module instance keys are not allowed here"))
        }
    }
}

impl FromIterator<ModuleStep> for ModuleInstance {
    fn from_iter<I: IntoIterator<Item = ModuleStep>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for ModuleInstance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut steps = self.0.iter().enumerate();
        steps.try_for_each(|(depth, step)| {
            f.write_str(step_prefix(depth))?;
            f.write_str(&step.name)?;
            fmt::Display::fmt(&step.key, f)
        })
    }
}

impl FromStr for ModuleInstance {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        let mut parser = Parser::new(text);
        let module = parser.module()?;
        parser.end()?;
        Ok(module)
    }
}

fn step_prefix(depth: usize) -> &'static str {
    if depth == 0 { "module." } else { ".module." }
}
