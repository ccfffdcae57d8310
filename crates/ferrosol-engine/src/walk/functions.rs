//! Calls of the functions that providers define.

use ferrosol_eval::{CallError, Subject};
use ferrosol_lang::ModuleId;
use ferrosol_provider::{CallRequest, FunctionSchema};
use ferrosol_value::Value;

use super::Walk;

impl Walk {
    pub fn call_function(&self, module: ModuleId, subject: &Subject, arguments: &[Value]) -> Result<Value, CallError> {
        let failure = |message: String| CallError { argument: None, message };
        let Subject::ProviderFunction { provider: local_name, function: name } = subject else {
            return Err(failure(format!("{subject} is not a function")));
        };
        let source = self.graph.config.modules[module].provider_sources.get(local_name.as_str());
        let source =
            source.ok_or_else(|| failure(format!("{local_name:?} is not in this module's required_providers")))?;
        let provider = {
            let _inside = self.runtime.enter();
            self.providers.unconfigured(source)
        };
        let (Ok(schemas), Ok(provider)) = (self.providers.schema(source), provider) else {
            return Err(failure(format!("the provider {source} is not installed")));
        };
        let schema = schemas.functions.get(name);
        let schema = schema.ok_or_else(|| failure(format!("the provider {source} has no function {name:?}")))?;

        let Some(arguments) = prepare(schema, arguments)? else { return Ok(Value::unknown(schema.returns.clone())) };
        // The evaluator is synchronous, so this thread leaves the runtime while it waits.
        let call = || self.runtime.block_on(provider.call_function(CallRequest::new(name, arguments)));
        tokio::task::block_in_place(call)
            .map_err(|error| CallError { argument: error.argument, message: error.message })
    }
}

/// The arguments in the parameters' types, or `None` if one is unknown that must not be.
fn prepare(schema: &FunctionSchema, arguments: &[Value]) -> Result<Option<Vec<Value>>, CallError> {
    let wanted = schema.parameters.len();
    let miscounted = || {
        let at_least = if schema.variadic.is_some() { "at least " } else { "" };
        CallError {
            argument: None,
            message: format!("it takes {at_least}{wanted} argument(s), not {}", arguments.len()),
        }
    };
    if arguments.len() < wanted {
        return Err(miscounted());
    }
    let (mut prepared, mut can_call) = (Vec::with_capacity(arguments.len()), true);
    for (index, argument) in arguments.iter().enumerate() {
        let parameter = schema.parameter(index).ok_or_else(miscounted)?;
        let invalid = |message: String| CallError { argument: Some(index), message };
        if argument.is_null() && !parameter.allow_null {
            return Err(invalid("it must not be null".to_owned()));
        }
        can_call &= parameter.allow_unknown || argument.is_wholly_known();
        prepared.push(argument.convert(&parameter.ty).map_err(|error| invalid(error.to_string()))?);
    }
    Ok(can_call.then_some(prepared))
}
