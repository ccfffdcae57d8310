//! `ferrosol providers schema`

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrosol_change::{FunctionSchema, Parameter, ProviderSchema, SchemaKind};
use ferrosol_engine::{BuiltIn, ProviderFactory};
use ferrosol_hcl::Diagnostic;
use ferrosol_model::addr::ProviderSource;
use ferrosol_provider::Provider;
use ferrosol_value::Type;

use crate::flags::VariableFlags;
use crate::project::Project;
use crate::{Context, Outcome, Status};

/// Print the schemas of all providers that the configuration and the state use.
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON, which is the only form. Required.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

#[derive(serde::Serialize)]
struct Document<T> {
    format_version: &'static str,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    provider_schemas: BTreeMap<String, T>,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    if !args.json {
        return Err(Diagnostic::error("Missing flag", "Schemas are printed only as JSON.")
            .with_hint("Add -json.")
            .into());
    }
    let project = Project::open(context, &args.variables)?;
    let (config, state) = (project.config()?, project.read_state(None)?.unwrap_or_default());
    let providers = project.providers(&config, &state)?;
    let built_in = ProviderSource::built_in();
    let uses_built_in = config.provider_requirements().contains_key(&built_in) || state.providers().contains(&built_in);

    let mut schemas = Vec::new();
    for source in providers.sources().chain(uses_built_in.then_some(&built_in)) {
        let reply = context.runtime()?.block_on(async {
            let provider: Arc<dyn Provider> =
                if source.is_built_in() { Arc::new(BuiltIn::new(None)) } else { providers.start(source)? };
            let reply = provider.schema().await;
            provider.close().await;
            Ok::<_, Diagnostic>(reply)
        })?;
        let schema = reply.into_result().map_err(|errors| {
            let causes: Vec<String> =
                errors.iter().map(|error| format!("{}: {}", error.summary, error.detail)).collect();
            Diagnostic::error(format!("Cannot read the schema of {source}"), causes.join("\n"))
        })?;
        schemas.push((source, if source.is_built_in() { with_built_in_functions(&schema).into() } else { schema }));
    }
    let provider_schemas = schemas.iter().map(|(source, schema)| (source.to_string(), schema.to_json())).collect();
    let text = serde_json::to_string(&Document { format_version: "1.0", provider_schemas });
    context.ui.println(&text.map_err(|error| Diagnostic::error("Cannot print the schemas", error.to_string()))?);
    Ok(Status::Success)
}

/// The evaluator runs these functions itself, so the built-in provider does not list them.
fn with_built_in_functions(types: &ProviderSchema) -> ProviderSchema {
    let mut schema = ProviderSchema::new();
    for kind in [SchemaKind::Resource, SchemaKind::DataSource] {
        schema = types.all(kind).fold(schema, |schema, (name, each)| schema.with(kind, name, each.clone()));
    }
    for (name, parameter, takes, returns, summary) in [
        ("decode_tfvars", "src", Type::String, Type::Dynamic, "Reads the text of a .tfvars file as an object"),
        ("encode_expr", "value", Type::Dynamic, Type::String, "Writes a value as an expression"),
        ("encode_tfvars", "value", Type::Dynamic, Type::String, "Writes an object as the text of a .tfvars file"),
    ] {
        let mut function = FunctionSchema::new(vec![Parameter::new(parameter, takes)], returns);
        function.summary = summary.to_owned();
        schema.functions.insert(name.to_owned(), function);
    }
    schema
}
