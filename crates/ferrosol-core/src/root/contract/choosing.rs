//! Which types are checked, and from which blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ferrosol_change::{ProviderSchema, Schema, SchemaKind, sensitive_paths};
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::{ROOT, decl};
use ferrosol_model::addr::{InstanceKey, Mode, ModuleInstance, ProviderConfig, ProviderSource, Resource, Target};
use ferrosol_model::plan::{Action, Plan};
use ferrosol_model::state::State;
use ferrosol_value::Value;

use super::stand_in::Phase;
use super::subjects::Subject;
use super::{ContractCheck, errors_of};
use crate::root::packages::schema_of;

/// More types than this are not really made unless they are named.
const MAX_UNNAMED_TYPES: usize = 20;

type Schemas = BTreeMap<ProviderSource, Arc<ProviderSchema>>;

impl ContractCheck {
    pub(super) async fn choose(&mut self, sources: Vec<ProviderSource>, state: State) -> Result<(), Diagnostics> {
        let mut schemas = Schemas::new();
        for source in sources {
            schemas.insert(source.clone(), schema_of(self.engine.providers.start(&source)?, &source).await?);
        }
        let blocks = self.declared().filter(|(it, _)| owner(&schemas, &it.type_name).is_ok());
        let blocks: Vec<_> = blocks.map(|(it, target)| (it.type_name.to_string(), target)).collect();
        let types = self.types(&schemas, &blocks)?;
        let targets: Vec<_> = blocks.into_iter().filter(|(name, _)| types.contains(name)).map(|(_, it)| it).collect();
        if !targets.is_empty() {
            let planned = self.engine_for(Phase::Planning).plan(state.clone(), self.plan_options(targets)).await;
            self.plan = errors_of(planned.diagnostics).into_result(planned.plan)?.map(Arc::new);
        }
        let (mut seen, mut bare) = (BTreeSet::new(), types.clone());
        if let Some(plan) = &self.plan {
            self.check_is_safe(plan)?;
            let is_declared = |action: Action| !matches!(action, Action::Delete | Action::Forget);
            for change in plan.changes.iter().filter(|it| is_declared(it.action)) {
                let (mode, type_name) = (&change.address.resource.mode, &change.address.resource.type_name);
                if *mode == Mode::Managed && types.contains(&**type_name) && seen.insert(change.address.config()) {
                    bare.remove(&**type_name);
                    let schema = owner(&schemas, type_name)?.1;
                    self.subjects.add(Subject::new(type_name, schema, change.provider.clone(), Some(change.clone())));
                }
            }
        }
        let mut settings = BTreeMap::new();
        for type_name in bare {
            let (source, schema) = owner(&schemas, &type_name)?;
            if !settings.contains_key(source) {
                settings.insert(source, self.settings(source, &schemas[source].provider, &state).await?);
            }
            let subject = Subject::new(&type_name, schema, ProviderConfig::root(source.clone()), None);
            subject.start_from(settings[source].clone(), None);
            self.subjects.add(subject);
        }
        Ok(())
    }

    /// The resource blocks of all modules.
    fn declared(&self) -> impl Iterator<Item = (&decl::Resource, Target)> {
        self.engine.config.modules.iter().flat_map(|node| {
            let module = node.path.iter().fold(ModuleInstance::root(), |at, name| at.child(&**name, InstanceKey::None));
            node.module.resources.iter().filter(|it| it.mode == Mode::Managed).map(move |block| {
                let resource = Resource::new(Mode::Managed, &*block.type_name, &*block.name);
                (block, Target::Resource(resource.absolute(module.clone())))
            })
        })
    }

    fn types(&self, schemas: &Schemas, blocks: &[(String, Target)]) -> Result<BTreeSet<String>, Diagnostic> {
        let options = &self.subjects.options;
        if !options.types.is_empty() {
            let known = |name: &String| match owner(schemas, name) {
                Ok(_) => Ok(name.clone()),
                Err(error) => Err(error.suggesting(name, all_types(schemas))),
            };
            return options.types.iter().map(known).collect();
        }
        if !blocks.is_empty() {
            return Ok(blocks.iter().map(|(name, _)| name.clone()).collect());
        }
        let all: BTreeSet<_> = all_types(schemas).map(str::to_owned).collect();
        match all.len() {
            0 => Err(Diagnostic::error("Nothing to check", "No provider of this folder has a resource type.")
                .with_hint("Name a provider in required_providers. Data sources are not checked.")),
            count if options.apply && count > MAX_UNNAMED_TYPES => {
                let detail = format!("With no block and no type named, -apply would make objects of {count} types.");
                Err(Diagnostic::error("Too many types", detail).with_hint("Name the types to check."))
            }
            _ => Ok(all),
        }
    }

    /// Refuses to destroy what the check did not make, and to configure a provider with what it made up.
    fn check_is_safe(&self, plan: &Plan) -> Result<(), Diagnostic> {
        if !self.subjects.options.apply {
            return self.subjects.unsettled_provider().map_or(Ok(()), |source| {
                Err(unknown_settings(&source).with_hint("Apply the folder first, or use -apply."))
            });
        }
        let guarded: Vec<_> =
            self.declared().filter(|(it, _)| it.lifecycle.prevent_destroy.is_some()).map(|(_, it)| it).collect();
        for change in &plan.changes {
            let address = &change.address;
            let is_guarded = guarded.iter().any(|block| block.contains_config(&address.config()));
            if change.importing.is_some() || is_guarded {
                let cause = if is_guarded { "has prevent_destroy" } else { "is imported" };
                let detail = format!("{address} {cause}, and -apply would end by destroying it.");
                let hint = "Use -apply in a folder whose objects can be thrown away.";
                return Err(Diagnostic::error("The check would destroy a real object", detail).with_hint(hint));
            }
        }
        Ok(())
    }

    /// The provider's default configuration, for a type with no block.
    async fn settings(&self, source: &ProviderSource, schema: &Schema, state: &State) -> Result<Value, Diagnostics> {
        let config = &self.engine.config;
        let default =
            config.providers.iter().find(|it| it.module == ROOT && it.source == *source && it.alias.is_none());
        let Some(index) = default.and_then(|it| it.block) else {
            if !config.providers.iter().any(|it| it.source == *source && it.block.is_some()) {
                return Ok(schema.block.empty_value());
            }
            // An empty one might reach another account than those that the user has set up.
            let detail = format!("The root module has no block for {source} without an alias.");
            return Err(Diagnostic::error("No default provider configuration", detail).with_hint(ADD_A_BLOCK).into());
        };
        let (scope, diagnostics) = self.engine.inspect(state.clone(), self.variables.clone()).await;
        let value = config.root().providers[index].body.evaluate(&schema.block, &scope.ok_or(diagnostics)?)?;
        if value.has_unknown() {
            return Err(unknown_settings(source).with_hint(ADD_A_BLOCK).into());
        }
        self.subjects
            .tell_secrets(&value.with_sensitive_paths(&sensitive_paths(&schema.block, &value.unmarked_deep())));
        Ok(value.unmarked_deep())
    }
}

const ADD_A_BLOCK: &str = "Add a resource block for each type to check.";

fn unknown_settings(source: &ProviderSource) -> Diagnostic {
    let detail = format!("The settings of {source} depend on something that does not exist yet.");
    Diagnostic::error("Unknown provider settings", detail)
}

fn all_types(schemas: &Schemas) -> impl Iterator<Item = &str> {
    schemas.values().flat_map(|schema| schema.names(SchemaKind::Resource))
}

fn owner<'a>(schemas: &'a Schemas, type_name: &str) -> Result<(&'a ProviderSource, &'a Arc<Schema>), Diagnostic> {
    let found = schemas.iter().find_map(|(source, all)| Some((source, all.get(SchemaKind::Resource, type_name)?)));
    found.ok_or_else(|| {
        Diagnostic::error("Invalid resource type", format!("No installed provider has a resource type {type_name:?}."))
    })
}
