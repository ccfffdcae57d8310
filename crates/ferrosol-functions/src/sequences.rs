//! Functions that build or pick from lists and tuples.

use ferrosol_value::{Marks, Refinements, Type, Value, View};
use foldhash::HashSet;

use crate::{
    Error, Function,
    call::Call,
    error::Result,
    function::{Returns::Computed, any, function, list, number},
    limits,
};

pub(crate) fn functions() -> Vec<Function> {
    let strings = || Type::list(Type::String);
    let first_type = || Computed(|call| Ok(call.args[0].ty().clone()));
    let chunks = Computed(|call| Ok(Type::list(call.args[0].ty().clone())));
    let slice_params = [any("list").marked(), number("start_index"), number("end_index")];
    vec![
        function("chunklist", [list("list", Type::Dynamic).marked(), number("size").marked()], chunks, chunklist),
        function("compact", [list("list", Type::String)], strings(), compact),
        function("concat", [], Computed(concat_type), concat).variadic(any("seqs").marked()),
        function("distinct", [list("list", Type::Dynamic)], first_type(), distinct),
        function("element", [any("list").marked(), number("index")], Computed(element_type), element).nullable(),
        function("flatten", [any("list").marked()], Type::Dynamic, flatten),
        function("one", [any("list")], Computed(one_type), one).nullable(),
        function("reverse", [any("list").marked()], Computed(reverse_type), reverse),
        function("slice", slice_params, Computed(slice_type), slice),
        function("sort", [list("list", Type::String).unknown()], strings(), sort),
    ]
}

/// A list of type `ty` if that is a list type, and otherwise a tuple.
fn sequence(ty: &Type, items: impl IntoIterator<Item = Value>) -> Value {
    match ty {
        Type::List(element) => Value::list((**element).clone(), items),
        _ => Value::tuple(items),
    }
}

fn chunklist(call: &Call<'_>) -> Result {
    let (ty, items) = (call.args[0].ty(), call.items(0));
    let size = if call.count(1)? == 0 { usize::MAX } else { call.count(1)? };
    let chunks = items.chunks(size).map(|chunk| sequence(ty, chunk.to_vec()));
    Ok(Value::list(ty.clone(), chunks).with_marks(&call.marks()))
}

fn compact(call: &Call<'_>) -> Result {
    if call.args[0].has_unknown() {
        return Ok(Value::unknown(call.args[0].ty().clone()));
    }
    let kept = call.items(0).iter().filter(|item| item.as_str().is_some_and(|text| !text.is_empty()));
    Ok(Value::list(Type::String, kept.cloned()))
}

/// The list type that all arguments share, if they are all lists.
fn common_list_type(call: &Call<'_>) -> Result<Option<Type>> {
    if call.args.is_empty() {
        return Err(Error::new("at least one argument is required"));
    }
    let types = call.args.iter().map(|arg| matches!(arg.ty(), Type::List(_)).then(|| arg.ty().clone()));
    Ok(types.collect::<Option<Vec<Type>>>().and_then(|types| Type::unify(&types)))
}

fn concat_type(call: &Call<'_>) -> Result<Type> {
    if let Some(list) = common_list_type(call)? {
        return Ok(list);
    }
    limits::check_values(call.member_count())?;
    let mut types = Vec::new();
    for (position, arg) in call.args.iter().enumerate() {
        match arg.ty() {
            Type::Tuple(own) => types.extend_from_slice(own),
            Type::List(_) if arg.is_unknown() => return Ok(Type::Dynamic),
            Type::List(element) => types.extend(arg.members().iter().map(|_| (**element).clone())),
            _ => return Err(call.wrong_type(position, "a list or tuple")),
        }
    }
    Ok(Type::tuple(types))
}

fn concat(call: &Call<'_>) -> Result {
    let ty = common_list_type(call)?.unwrap_or(Type::Dynamic);
    limits::check_values(call.member_count())?;
    let mut items = Vec::new();
    for (position, arg) in call.args.iter().enumerate() {
        if !matches!(arg.ty(), Type::List(_) | Type::Tuple(_)) {
            return Err(call.wrong_type(position, "a list or tuple"));
        }
        items.extend_from_slice(arg.convert(&ty).map_err(|error| Error::of_value(position, &error))?.members());
    }
    Ok(sequence(&ty, items).with_marks(&call.marks()))
}

fn distinct(call: &Call<'_>) -> Result {
    if call.args[0].has_unknown() {
        return Ok(Value::unknown(call.args[0].ty().clone()));
    }
    let mut seen = HashSet::default();
    Ok(call.args[0].with_members(call.items(0).iter().filter(|item| seen.insert(*item)).cloned().collect()))
}

/// The index, wrapped around a sequence of this length.
fn wrapped_index(call: &Call<'_>, length: usize) -> Result<usize> {
    let index = call.int(1)?.checked_rem_euclid(length as i64);
    index.map(|index| index as usize).ok_or_else(|| Error::at(0, "must not be empty"))
}

fn element_type(call: &Call<'_>) -> Result<Type> {
    match call.args[0].ty() {
        Type::List(element) => Ok((**element).clone()),
        Type::Tuple(_) if call.args[1].is_unknown() => Ok(Type::Dynamic),
        Type::Tuple(types) => Ok(types[wrapped_index(call, types.len())?].clone()),
        _ => Err(call.wrong_type(0, "a list or tuple")),
    }
}

fn element(call: &Call<'_>) -> Result {
    let (View::List(items) | View::Tuple(items)) = call.args[0].view() else {
        return Err(call.wrong_type(0, "a list or tuple"));
    };
    Ok(items[wrapped_index(call, items.len())?].clone().with_marks(call.args[0].marks()))
}

fn flatten(call: &Call<'_>) -> Result {
    /// Returns whether the number of leaves is known.
    fn gather(value: &Value, leaves: &mut Vec<Value>, marks: &mut Marks, visited: &mut usize) -> Result<bool> {
        *visited += value.members().len();
        limits::check_values(*visited)?;
        marks.add(value.marks());
        let (least, most) = value.length_range();
        let mut known = value.is_known() && Some(least) == most;
        for item in value.members() {
            if item.ty().is_sequence() && !item.is_null() {
                known &= gather(item, leaves, marks, visited)?;
            } else {
                known &= item.is_known() || !item.ty().is_dynamic();
                leaves.push(item.clone());
            }
        }
        Ok(known)
    }
    // The peers check the type only of a wholly known argument.
    if !call.args[0].ty().is_sequence() && call.args[0].is_wholly_known() {
        return Err(call.wrong_type(0, "a list, set or tuple"));
    }
    let (mut leaves, mut marks) = (Vec::new(), Marks::none());
    let known = gather(&call.args[0], &mut leaves, &mut marks, &mut 0)?;
    Ok(if known { Value::tuple(leaves) } else { Value::DYNAMIC }.with_marks(&marks))
}

fn not_one() -> Error {
    Error::at(0, "must be a list, set or tuple with no element or one")
}

fn one_type(call: &Call<'_>) -> Result<Type> {
    match call.args[0].ty() {
        Type::List(element) | Type::Set(element) => Ok((**element).clone()),
        Type::Tuple(types) if types.len() <= 1 => Ok(types.first().cloned().unwrap_or(Type::Dynamic)),
        _ => Err(not_one()),
    }
}

fn one(call: &Call<'_>) -> Result {
    let ty = one_type(call)?;
    match call.items(0) {
        [] => Ok(Value::null(ty)),
        [only] => Ok(only.clone()),
        _ if call.args[0].length_range().0 == 1 => Ok(Value::unknown(ty)),
        _ => Err(not_one()),
    }
}

fn reverse_type(call: &Call<'_>) -> Result<Type> {
    match call.args[0].ty() {
        Type::List(element) | Type::Set(element) => Ok(Type::List(element.clone())),
        Type::Tuple(types) => Ok(Type::tuple(types.iter().rev().cloned())),
        _ => Err(call.wrong_type(0, "a list, set or tuple")),
    }
}

fn reverse(call: &Call<'_>) -> Result {
    Ok(sequence(&reverse_type(call)?, call.items(0).iter().rev().cloned()).with_marks(&call.marks()))
}

/// Checks whatever is known of the range, and returns it if all is.
fn slice_range(call: &Call<'_>) -> Result<Option<std::ops::Range<usize>>> {
    let list = &call.args[0];
    let length = match list.ty() {
        Type::Tuple(types) => types.len(),
        Type::List(_) => list.as_slice().map_or(usize::MAX, <[Value]>::len),
        Type::Set(_) => return Err(Error::at(0, "a set has no order to slice; convert it with tolist first")),
        _ => return Err(call.wrong_type(0, "a list or tuple")),
    };
    let index = |position: usize| match call.args[position].is_known().then(|| call.count(position)).transpose()? {
        Some(index) if index > length => Err(Error::at(position, "must not be greater than the length of the list")),
        index => Ok(index),
    };
    match index(1)?.zip(index(2)?) {
        Some((start, end)) if start > end => Err(Error::at(1, "must not be greater than the end index")),
        range => Ok(range.map(|(start, end)| start..end)),
    }
}

fn slice_type(call: &Call<'_>) -> Result<Type> {
    Ok(match (call.args[0].ty(), slice_range(call)?) {
        (Type::Tuple(types), range) => range.map_or(Type::Dynamic, |range| Type::tuple(types[range].to_vec())),
        (list, _) => list.clone(),
    })
}

fn slice(call: &Call<'_>) -> Result {
    let items = call.items(0)[slice_range(call)?.unwrap_or_default()].to_vec();
    Ok(sequence(call.args[0].ty(), items).with_marks(&call.marks()))
}

fn sort(call: &Call<'_>) -> Result {
    let list = &call.args[0];
    if list.has_unknown() {
        let (least, most) = list.length_range();
        return Ok(Value::refined(list.ty().clone(), Refinements::not_null().with_length(least, most)));
    }
    let mut items = call.items(0).to_vec();
    if let Some(position) = items.iter().position(Value::is_null) {
        return Err(Error::at(0, format!("element {position} is null, and so cannot be sorted")));
    }
    items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    Ok(list.with_members(items))
}
