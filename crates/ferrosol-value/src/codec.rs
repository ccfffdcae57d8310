//! What the JSON and MessagePack encoders share: walking a value beside the type that it is written against.

use std::{borrow::Cow, mem::discriminant, ptr};

use crate::{Error, Type, Value};

/// The value, converted if its outermost level is not of the shape of `ty`.
pub(crate) fn shaped<'a>(value: &'a Value, ty: &Type) -> Result<Cow<'a, Value>, Error> {
    let fits = match (value.ty(), ty) {
        (own, wanted) if ptr::eq(own, wanted) => true,
        (Type::Dynamic, _) => true,
        (Type::Object(own), Type::Object(wanted)) => own.keys() == wanted.keys(),
        (Type::Tuple(own), Type::Tuple(wanted)) => own.len() == wanted.len(),
        // Nested blocks with dynamic attributes differ in type, so they are held in a tuple or object.
        (Type::Tuple(_), Type::List(_)) | (Type::Object(_), Type::Map(_)) => true,
        (own, wanted) => discriminant(own) == discriminant(wanted),
    };
    if fits { Ok(Cow::Borrowed(value)) } else { value.convert(ty).map(Cow::Owned) }
}

/// Calls `write` with the position, value and wanted type of each member of a shaped value.
pub(crate) fn each_member(
    value: &Value,
    ty: &Type,
    mut write: impl FnMut(usize, &Value, &Type) -> Result<(), Error>,
) -> Result<(), Error> {
    // Against its own type, each member is written against its own, and no types have to be compared.
    let other = Some(ty).filter(|ty| !ptr::eq(*ty, value.ty()));
    value.members().iter().enumerate().try_for_each(|(position, member)| {
        let wanted = other.and_then(|ty| ty.element().or_else(|| ty.member_types()?.get(position)));
        let wanted = wanted.unwrap_or(member.ty());
        write(position, member, wanted).map_err(|error| value.locate(error, position))
    })
}
