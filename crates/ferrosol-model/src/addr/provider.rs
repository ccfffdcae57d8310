//! Providers, and their configurations.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::parse::Parser;
use super::{AddrError, InstanceKey, ModulePath};

const BUILT_IN_HOST: &str = "terraform.io";
const BUILT_IN_NAMESPACE: &str = "builtin";
const LEGACY_NAMESPACE: &str = "-";

/// A provider's full name, such as `registry.terraform.io/hashicorp/aws`. It dereferences to its parts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ProviderSource(Arc<SourceParts>);

/// They are lower case.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SourceParts {
    pub host: Arc<str>,
    pub namespace: Arc<str>,
    pub type_name: Arc<str>,
}

shares_parts!(ProviderSource, SourceParts);

impl ProviderSource {
    pub const TERRAFORM_HOST: &'static str = "registry.terraform.io";
    pub const OPENTOFU_HOST: &'static str = "registry.opentofu.org";

    pub fn new(host: impl Into<Arc<str>>, namespace: impl Into<Arc<str>>, type_name: impl Into<Arc<str>>) -> Self {
        Self(Arc::new(SourceParts { host: host.into(), namespace: namespace.into(), type_name: type_name.into() }))
    }

    /// `terraform.io/builtin/terraform`.
    pub fn built_in() -> Self {
        Self::new(BUILT_IN_HOST, BUILT_IN_NAMESPACE, "terraform")
    }

    /// A provider that Terraform 0.12 recorded by its type alone.
    pub fn legacy(type_name: &str) -> Self {
        Self::new(Self::TERRAFORM_HOST, LEGACY_NAMESPACE, type_name)
    }

    /// The provider that a local name means when no `required_providers` entry gives it a source.
    pub fn implied(local_name: &str, default_host: &str) -> Self {
        match local_name {
            "terraform" => Self::built_in(),
            _ => Self::new(default_host, "hashicorp", local_name.to_lowercase()),
        }
    }

    /// Reads `[[HOST/]NAMESPACE/]TYPE`. `FromStr` does the same with Terraform's default host.
    pub fn parse(text: &str, default_host: &str) -> Result<Self, AddrError> {
        let lower = text.to_lowercase();
        let (host, namespace, type_name) = match lower.split('/').collect::<Vec<_>>()[..] {
            [type_name] => (default_host, "hashicorp", type_name),
            [namespace, type_name] => (default_host, namespace, type_name),
            [host, namespace, type_name] => (host.strip_suffix(":443").unwrap_or(host), namespace, type_name),
            _ => return Err(AddrError::new(text, "a provider source has the form [HOST/][NAMESPACE/]TYPE")),
        };
        let problem = if !is_host(host) {
            "the host must be a DNS name, with an optional port"
        } else if namespace != LEGACY_NAMESPACE && !is_label(&namespace.replace('_', "-")) {
            "the namespace may hold only letters, digits, and single dashes or underscores between them"
        } else if !is_label(type_name) {
            "the type may hold only letters, digits and single dashes between them"
        } else if type_name.starts_with("terraform-") {
            "the type must not start with \"terraform-\": leave out the repository's \"terraform-provider-\" prefix"
        } else {
            return Ok(Self::new(host, namespace, type_name));
        };
        Err(AddrError::new(text, problem))
    }

    pub fn is_built_in(&self) -> bool {
        &*self.host == BUILT_IN_HOST && &*self.namespace == BUILT_IN_NAMESPACE
    }

    pub fn is_legacy(&self) -> bool {
        &*self.namespace == LEGACY_NAMESPACE
    }

    /// Whether the host is the one that Terraform or OpenTofu assumes.
    pub fn has_default_host(&self) -> bool {
        matches!(&*self.host, Self::TERRAFORM_HOST | Self::OPENTOFU_HOST)
    }

    pub fn with_host(&self, host: impl Into<Arc<str>>) -> Self {
        Self::new(host, self.namespace.clone(), self.type_name.clone())
    }

    /// The name for messages: without the host if that is a default one.
    pub fn short(&self) -> String {
        if self.has_default_host() { format!("{}/{}", self.namespace, self.type_name) } else { self.to_string() }
    }
}

fn is_label(text: &str) -> bool {
    text.split('-').all(|word| !word.is_empty() && word.chars().all(char::is_alphanumeric))
}

fn is_host(text: &str) -> bool {
    let (name, port) = text.split_once(':').unwrap_or((text, "443"));
    let is_part = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '-');
    name.split('.').all(is_part) && port.parse::<u16>().is_ok()
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.type_name)
    }
}

impl FromStr for ProviderSource {
    type Err = AddrError;

    fn from_str(text: &str) -> Result<Self, AddrError> {
        Self::parse(text, Self::TERRAFORM_HOST)
    }
}

/// One configuration of a provider, such as `module.a.provider["registry.terraform.io/hashicorp/aws"].west`.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderConfig {
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<Arc<str>>,
    /// The instance, under OpenTofu's provider `for_each`.
    pub key: InstanceKey,
}

impl ProviderConfig {
    /// The root module's configuration without an alias.
    pub fn root(source: ProviderSource) -> Self {
        Self::new(ModulePath::root(), source, None)
    }

    pub fn new(module: ModulePath, source: ProviderSource, alias: Option<Arc<str>>) -> Self {
        Self { module, source, alias, key: InstanceKey::None }
    }

    pub fn with_key(&self, key: InstanceKey) -> Self {
        Self { key, ..self.clone() }
    }
}

impl fmt::Display for ProviderConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        write!(f, "provider[\"{}\"]", self.source)?;
        if let Some(alias) = &self.alias {
            write!(f, ".{alias}")?;
        }
        write!(f, "{}", self.key)
    }
}

impl FromStr for ProviderConfig {
    type Err = AddrError;

    /// Also reads `provider.aws.west`, as Terraform 0.12 wrote it.
    fn from_str(text: &str) -> Result<Self, AddrError> {
        let mut parser = Parser::new(text);
        let module = parser.module()?.without_keys(text)?;
        if !parser.keyword("provider") {
            return Err(parser.error("a provider configuration is written provider[\"SOURCE\"]"));
        }
        let source = match parser.key()? {
            InstanceKey::Str(source) => source.parse()?,
            InstanceKey::Int(_) => return Err(parser.error("the provider's source must be a string")),
            InstanceKey::None => match parser.name("a provider's type")? {
                "terraform" => ProviderSource::built_in(),
                type_name => ProviderSource::legacy(type_name),
            },
        };
        let alias = if parser.at_end() { None } else { Some(parser.name("an alias")?.into()) };
        let key = parser.key()?;
        parser.end()?;
        Ok(Self { module, source, alias, key })
    }
}
