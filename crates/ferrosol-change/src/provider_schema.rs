//! Everything that one provider declares.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use ferrosol_value::Type;

use crate::{Docs, Schema};

/// The kinds of thing that a provider has schemas for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum SchemaKind {
    /// A managed resource type.
    Resource,
    /// A data source.
    DataSource,
    /// An ephemeral resource type.
    Ephemeral,
    /// The configuration of a query for resources.
    List,
    /// An action.
    Action,
    /// A state store.
    StateStore,
}

/// The optional parts of the protocol that a provider takes part in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// It wants a plan call before a deletion.
    pub plan_destroy: bool,
    /// Its process works without being asked for its schema first.
    pub schema_optional: bool,
    /// It can take over objects of other resource types.
    pub move_state: bool,
    /// It can suggest configuration for an imported object.
    pub generate_config: bool,
}

/// The signature of a provider-defined function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FunctionSchema {
    /// The parameters that every call gives.
    pub parameters: Vec<Parameter>,
    /// The parameter that takes any further arguments.
    pub variadic: Option<Parameter>,
    /// The type of the result.
    pub returns: Type,
    /// One line on what the function does.
    pub summary: String,
    /// The longer description.
    pub docs: Docs,
}

impl FunctionSchema {
    /// A function with a fixed number of parameters.
    pub fn new(parameters: Vec<Parameter>, returns: Type) -> Self {
        Self { parameters, variadic: None, returns, summary: String::new(), docs: Docs::default() }
    }

    /// The parameter that takes the argument at `position`, counted from 0.
    pub fn parameter(&self, position: usize) -> Option<&Parameter> {
        self.parameters.get(position).or(self.variadic.as_ref())
    }
}

/// One parameter of a provider-defined function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name, for messages.
    pub name: String,
    /// The type that arguments are converted to.
    pub ty: Type,
    /// If not, the caller rejects a null.
    pub allow_null: bool,
    /// If not, the caller answers an unknown argument with an unknown result.
    pub allow_unknown: bool,
    /// Its description.
    pub docs: Docs,
}

impl Parameter {
    /// A parameter that takes neither null nor unknown.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, allow_null: false, allow_unknown: false, docs: Docs::default() }
    }
}

type Decoder = Box<dyn FnOnce() -> Option<Arc<Schema>> + Send>;
type LazySchema = LazyLock<Option<Arc<Schema>>, Decoder>;

/// The schemas and functions of one provider. A type's schema may be decoded on first use.
#[derive(Default)]
pub struct ProviderSchema {
    /// The schema of the `provider` block.
    pub provider: Arc<Schema>,
    /// The schema of the `provider_meta` block, if the provider declares one.
    pub provider_meta: Option<Arc<Schema>>,
    /// The provider's functions, by name.
    pub functions: BTreeMap<String, FunctionSchema>,
    /// The optional parts of the protocol that it takes part in.
    pub capabilities: Capabilities,
    types: BTreeMap<SchemaKind, BTreeMap<String, LazySchema>>,
}

impl ProviderSchema {
    /// A provider with no settings and no types.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the schema of a type.
    #[must_use]
    pub fn with(mut self, kind: SchemaKind, name: impl Into<String>, schema: impl Into<Arc<Schema>>) -> Self {
        let schema = schema.into();
        self.insert_lazy(kind, name.into(), Box::new(move || Some(schema)));
        self
    }

    pub(crate) fn insert_lazy(&mut self, kind: SchemaKind, name: String, decode: Decoder) {
        self.types.entry(kind).or_default().insert(name, LazyLock::new(decode));
    }

    /// The schema of a type, if the provider has it.
    pub fn get(&self, kind: SchemaKind, name: &str) -> Option<&Arc<Schema>> {
        self.types.get(&kind)?.get(name)?.as_ref()
    }

    /// The names of all types of one kind, sorted. Nothing is decoded.
    pub fn names(&self, kind: SchemaKind) -> impl Iterator<Item = &str> {
        self.types.get(&kind).into_iter().flat_map(|types| types.keys().map(String::as_str))
    }

    /// All types of one kind with their schemas, sorted by name.
    pub fn all(&self, kind: SchemaKind) -> impl Iterator<Item = (&str, &Arc<Schema>)> {
        self.names(kind).filter_map(move |name| Some((name, self.get(kind, name)?)))
    }
}

impl fmt::Debug for ProviderSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: BTreeMap<_, _> = self.types.iter().map(|(kind, types)| (kind, types.len())).collect();
        f.debug_struct("ProviderSchema").field("types", &counts).finish_non_exhaustive()
    }
}
