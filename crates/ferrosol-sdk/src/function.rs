//! Provider-defined functions.

use ferrosol_provider::{FunctionError, FunctionSchema, Parameter};
use ferrosol_value::{Type, Value};

use crate::Typed;

/// A struct whose fields, in order, are the parameters of a function. It can only be derived.
///
/// A parameter takes null if its type does (`Option`, `Attr`), and unknown if it is an `Attr`. The last
/// field may be a `Vec` with `#[field(variadic)]`, and any may have `#[field(validate = ...)]`.
pub trait Arguments: Sized + 'static {
    #[doc(hidden)]
    fn signature(returns: Type) -> FunctionSchema;

    #[doc(hidden)]
    fn from_arguments(arguments: &[Value]) -> Result<Self, FunctionError>;
}

/// A function, called as `provider::thing::name(...)`. It must give one result for the same arguments.
pub trait Function: Arguments {
    /// Its name, without the provider's.
    const NAME: &'static str;

    /// The type of its result.
    type Output: Typed;

    /// Computes the result.
    fn call(self) -> Result<Self::Output, FunctionError>;
}

/// A parameter that takes null and unknown if its type can hold them.
pub fn parameter<T: Typed>(name: &str, description: &str) -> Parameter {
    let mut parameter = Parameter::new(name, T::ty());
    parameter.allow_null = T::from_value(&Value::null(T::ty())).is_ok();
    parameter.allow_unknown = T::from_value(&Value::unknown(T::ty())).is_ok();
    parameter.docs = crate::schema::docs(description, None);
    parameter
}

/// The first line of the description is the summary.
pub fn signature(
    description: &str,
    mut parameters: Vec<Parameter>,
    is_variadic: bool,
    returns: Type,
) -> FunctionSchema {
    let variadic = parameters.pop_if(|_| is_variadic);
    let mut signature = FunctionSchema::new(parameters, returns);
    signature.variadic = variadic;
    signature.summary = description.lines().next().unwrap_or_default().to_owned();
    signature.docs = crate::schema::docs(description, None);
    signature
}

type Validator<T> = Box<dyn Fn(&T) -> Result<(), String>>;

/// Reads the arguments of one parameter.
pub struct Argument<T> {
    position: usize,
    validators: Vec<Validator<T>>,
}

impl<T: Typed> Argument<T> {
    /// For the parameter at `position`.
    pub fn at(position: usize) -> Self {
        Self { position, validators: Vec::new() }
    }

    /// Adds a check of each argument.
    pub fn validate(mut self, validator: impl Fn(&T) -> Result<(), String> + 'static) -> Self {
        self.validators.push(Box::new(validator));
        self
    }

    /// The argument of a fixed parameter.
    pub fn one(&self, arguments: &[Value]) -> Result<T, FunctionError> {
        self.read(arguments, self.position)
    }

    /// The arguments of the variadic parameter.
    pub fn rest(&self, arguments: &[Value]) -> Result<Vec<T>, FunctionError> {
        (self.position..arguments.len()).map(|position| self.read(arguments, position)).collect()
    }

    fn read(&self, arguments: &[Value], position: usize) -> Result<T, FunctionError> {
        let invalid = |problem: &str| FunctionError::in_argument(position, problem.trim_end_matches('.'));
        let value = arguments.get(position).ok_or_else(|| FunctionError::new("there are too few arguments"))?;
        let argument = T::from_value(value).map_err(|mismatch| invalid(mismatch.problem()))?;
        self.validators.iter().try_for_each(|validate| validate(&argument)).map_err(|problem| invalid(&problem))?;
        Ok(argument)
    }
}
