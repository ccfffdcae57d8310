//! Functions on sets.

use ferrosol_value::{Refinements, Type, Value};
use foldhash::HashSet;

use crate::{
    Error, Function,
    call::Call,
    error::Result,
    function::{Returns::Computed, any, function, param},
    limits,
};

pub(crate) fn functions() -> Vec<Function> {
    let set = |name| param(name, Type::set(Type::Dynamic));
    let ty = || Computed(|call| common_element(call).map(Type::set));
    vec![
        function("setintersection", [set("first_set")], ty(), |call| filter(call, true)).variadic(set("other_sets")),
        function("setproduct", [], Type::Dynamic, product).variadic(any("sets").marked().unknown()),
        function("setsubtract", [set("a"), set("b")], ty(), |call| filter(call, false)),
        function("setunion", [set("first_set")], ty(), union).variadic(set("other_sets")),
    ]
}

fn common_element(call: &Call<'_>) -> Result<Type> {
    let says_nothing =
        |arg: &Value, element: &Type| element.is_dynamic() && arg.as_slice().is_some_and(<[Value]>::is_empty);
    let elements = call.args.iter().filter_map(|arg| arg.ty().element().filter(|element| !says_nothing(arg, element)));
    match &elements.cloned().collect::<Vec<Type>>()[..] {
        [] => Ok(Type::Dynamic),
        types => Type::unify(types).ok_or_else(|| Error::new("the elements of all sets must have a common type")),
    }
}

/// The arguments as sets of one element type.
fn unified(call: &Call<'_>) -> Result<(Type, Vec<Value>)> {
    limits::check_values(call.member_count())?;
    let element = common_element(call)?;
    let ty = Type::set(element.clone());
    let convert =
        |(position, arg): (usize, &Value)| arg.convert(&ty).map_err(|error| Error::of_value(position, &error));
    Ok((element, call.args.iter().enumerate().map(convert).collect::<Result<_>>()?))
}

fn union(call: &Call<'_>) -> Result {
    let (element, sets) = unified(call)?;
    let items = sets.iter().flat_map(Value::members).cloned().collect();
    Value::try_collection(&Type::set(element), None, items).map_err(|error| Error::new(error.to_string()))
}

/// The elements of the first set that are, or are not, in each of the others.
fn filter(call: &Call<'_>, present: bool) -> Result {
    let (element, sets) = unified(call)?;
    if sets.iter().any(Value::has_unknown) {
        return Ok(Value::unknown(Type::set(element)));
    }
    let mut items = sets[0].members().to_vec();
    for other in &sets[1..] {
        let other: HashSet<&Value> = other.members().iter().collect();
        items.retain(|item| other.contains(item) == present);
    }
    Ok(Value::set(element, items))
}

fn product(call: &Call<'_>) -> Result {
    if call.args.len() < 2 {
        return Err(Error::new("at least two arguments are required"));
    }
    limits::check_values(call.member_count())?;
    let mut factors = Vec::new();
    for (position, arg) in call.args.iter().enumerate() {
        let no_common_type = || Error::at(position, "all elements must have the same type");
        let element = match arg.ty() {
            Type::List(element) | Type::Set(element) => (**element).clone(),
            Type::Tuple(types) if types.is_empty() => Type::Dynamic,
            Type::Tuple(types) => Type::unify(types).ok_or_else(no_common_type)?,
            _ => return Err(call.wrong_type(position, "a list, set or tuple")),
        };
        let unfit = |error| Error::of_value(position, &error).or_say(no_common_type());
        let items = arg.members().iter().map(|item| item.convert(&element).map_err(unfit));
        factors.push((items.collect::<Result<Vec<Value>>>()?, element));
    }
    let row_type = Type::tuple(factors.iter().map(|(_, element)| element.clone()));
    let ordered = !call.args.iter().any(|arg| matches!(arg.ty(), Type::Set(_)));
    let ty = if ordered { Type::list(row_type) } else { Type::set(row_type) };
    if call.args.iter().any(|arg| arg.is_unknown() || arg.length_range().0 != arg.members().len()) {
        return Ok(Value::refined(ty, product_length(call.args)).with_marks(&call.marks()));
    }
    let count = factors.iter().fold(1_usize, |count, (items, _)| count.saturating_mul(items.len()));
    limits::check_values(count.saturating_mul(factors.len() + 2))?;
    let row = |mut number: usize| {
        let mut row = Vec::with_capacity(factors.len());
        for (items, _) in factors.iter().rev() {
            row.push(items[number % items.len()].clone());
            number /= items.len();
        }
        Value::tuple(row.into_iter().rev())
    };
    let rows: Vec<Value> = (0..count).map(row).collect();
    if !ordered {
        limits::check_bytes(rows.iter().map(Value::size).fold(0, u64::saturating_add))?;
    }
    let product = Value::try_collection(&ty, None, rows).map_err(|error| Error::new(error.to_string()))?;
    Ok(product.with_marks(&call.marks()))
}

/// What Terraform says of the length of an unknown product: nothing, unless every factor's is small and bounded.
fn product_length(factors: &[Value]) -> Refinements {
    const LONGEST: usize = 1024;
    let bounds = factors.iter().try_fold((1, 1), |(least, most): (usize, usize), factor| {
        let (shortest, longest) = factor.length_range();
        let longest = longest.filter(|longest| *longest <= LONGEST && (factor.is_unknown() || *longest == shortest))?;
        (most * longest <= 2 * LONGEST).then_some((least.min(shortest), most * longest))
    });
    bounds.map_or(Refinements::NONE, |(least, most)| Refinements::NONE.with_length(least, Some(most)))
}
