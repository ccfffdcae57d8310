//! Finding one type to which several can convert.

use std::{cmp::Ordering, mem::discriminant};

use crate::Type;

impl Type {
    /// The type that the results of a conditional, or the elements of a collection, have in common. A value may
    /// still fail to convert to it, as a string does to a number.
    pub fn unify(types: &[Type]) -> Option<Type> {
        unify(types.iter())
    }
}

fn unify<'a>(types: impl Iterator<Item = &'a Type>) -> Option<Type> {
    let mut types: Vec<&Type> = types.collect();
    types.dedup();
    if types.len() > 2 {
        let mut seen = foldhash::HashSet::default();
        types.retain(|ty| seen.insert(*ty));
    }
    let concrete: Vec<&Type> = types.iter().copied().filter(|ty| !ty.is_dynamic()).collect();
    let ([_, _, ..], Some(first)) = (&types[..], concrete.first()) else { return types.first().copied().cloned() };
    if !first.is_primitive() && concrete.iter().all(|ty| discriminant(*ty) == discriminant(*first)) {
        return if concrete.len() < types.len() { Some(Type::Dynamic) } else { unify_one_kind(&types) };
    }
    let has = |test: fn(&Type) -> bool| concrete.iter().any(|ty| test(ty));
    if !has(|ty| !ty.is_mapping()) || !has(|ty| !matches!(ty, Type::List(_) | Type::Tuple(_))) {
        return unify_with_collections(&types).or_else(|| most_general(&types));
    }
    if has(|ty| ty.as_object().is_some()) && has(|ty| ty.as_tuple().is_some()) { None } else { most_general(&types) }
}

fn accepted_by_all(candidate: Type, types: &[&Type]) -> Option<Type> {
    types.iter().all(|ty| ty.converts_to(&candidate)).then_some(candidate)
}

/// Unifies types that are all lists, all sets, all maps, all tuples or all objects.
fn unify_one_kind(types: &[&Type]) -> Option<Type> {
    let first = types.first()?;
    let Some(members) = first.member_types() else {
        return accepted_by_all(first.with_element(unify(types.iter().filter_map(|ty| ty.element()))?), types);
    };
    let keys = |ty: &Type| ty.as_object().map(|object| object.keys().clone());
    if !types.iter().all(|ty| ty.member_types().map(<[Type]>::len) == Some(members.len()) && keys(ty) == keys(first)) {
        return as_collection(types);
    }
    let column = |index: usize| unify(types.iter().filter_map(|ty| ty.member_types()?.get(index)));
    let columns: Vec<Type> = (0..members.len()).map(column).collect::<Option<_>>()?;
    let candidate = match keys(first) {
        Some(keys) => Type::from_keys(keys, columns.into(), Box::default()),
        None => Type::tuple(columns),
    };
    accepted_by_all(candidate, types).or_else(|| as_collection(types))
}

/// The list that fits all these tuples, or the map that fits all these objects.
fn as_collection(types: &[&Type]) -> Option<Type> {
    let element = unify(types.iter().filter_map(|ty| ty.member_types()).flatten())?;
    accepted_by_all(if types.first()?.is_mapping() { Type::map(element) } else { Type::list(element) }, types)
}

/// Unifies lists with tuples, or maps with objects.
fn unify_with_collections(types: &[&Type]) -> Option<Type> {
    let structural: Vec<&Type> = types.iter().copied().filter(|ty| ty.member_types().is_some()).collect();
    let collection = as_collection(&structural)?;
    unify(types.iter().map(|ty| if ty.member_types().is_some() { &collection } else { ty })).filter(Type::is_collection)
}

/// The first of the types, from the most general on, to which all convert.
fn most_general(types: &[&Type]) -> Option<Type> {
    // Only the few that fit are ranked, as ranking is quadratic.
    let fitting: Vec<Type> = types.iter().filter_map(|ty| accepted_by_all((*ty).clone(), types)).collect();
    let unsurpassed = |ty: &&Type| fitting.iter().all(|other| generality(other, ty).is_le());
    fitting.iter().find(unsurpassed).or(fitting.first()).cloned()
}

/// `Greater` if `a` is the better choice, and `Equal` if neither is.
fn generality(a: &Type, b: &Type) -> Ordering {
    let members = |a: &[Type], b: &[Type]| {
        let any = |order| a.iter().zip(b).any(|(a, b)| generality(a, b) == order);
        any(Ordering::Greater).cmp(&any(Ordering::Less))
    };
    let rank = |ty: &Type| match ty {
        Type::String | Type::List(_) | Type::Map(_) => 2,
        Type::Set(_) => 1,
        _ => 0,
    };
    match (a, b) {
        (Type::Dynamic, _) | (_, Type::Dynamic) => b.is_dynamic().cmp(&a.is_dynamic()),
        (Type::List(a), Type::List(b)) | (Type::Set(a), Type::Set(b)) | (Type::Map(a), Type::Map(b)) => {
            generality(a, b)
        }
        (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => members(a, b),
        (Type::Object(a), Type::Object(b)) if a.keys() == b.keys() => members(a.types(), b.types()),
        _ if a.is_sequence() == b.is_sequence() && a.is_mapping() == b.is_mapping() => rank(a).cmp(&rank(b)),
        _ => Ordering::Equal,
    }
}
