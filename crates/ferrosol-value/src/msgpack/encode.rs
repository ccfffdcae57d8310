//! From values to MessagePack.

use rmp::encode::{self as put, ByteBuf};

use super::{LOWER, MAX_LENGTH, MAX_PAYLOAD, MIN_LENGTH, NULLNESS, PREFIX, REFINED, UPPER, numbers::Wire};
use crate::{Error, Number, Refinements, Type, Value, View, codec};

/// The value as MessagePack, against the type.
pub fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, Error> {
    let mut out = ByteBuf::with_capacity(value.size().min(1 << 16) as usize);
    write(&mut out, value, ty)?;
    Ok(out.into_vec())
}

/// Takes the result of writing to memory, which cannot fail.
fn done<T, E>(_: Result<T, E>) {}

fn write(out: &mut ByteBuf, value: &Value, ty: &Type) -> Result<(), Error> {
    if ty.is_dynamic() && !value.ty().is_dynamic() {
        done(put::write_array_len(out, 2));
        done(put::write_bin(out, value.ty().to_json().as_bytes()));
        return write(out, value, value.ty());
    }
    let value = codec::shaped(value, ty)?;
    let length = u32::try_from(value.members().len()).map_err(|_| Error::new("too many elements"))?;
    match value.view() {
        View::Null => done(put::write_nil(out)),
        View::Unknown => write_unknown(out, value.refinements().unwrap_or(&Refinements::default())),
        View::Bool(value) => done(put::write_bool(out, value)),
        View::Number(number) => write_number(out, number),
        View::String(text) => done(put::write_str(out, text)),
        View::List(_) | View::Set(_) | View::Tuple(_) => {
            done(put::write_array_len(out, length));
            codec::each_member(&value, ty, |_, member, ty| write(out, member, ty))?;
        }
        View::Map(entries) | View::Object(entries) => {
            done(put::write_map_len(out, length));
            codec::each_member(&value, ty, |position, member, ty| {
                done(put::write_str(out, &entries.keys[position]));
                write(out, member, ty)
            })?;
        }
    }
    Ok(())
}

fn write_number(out: &mut ByteBuf, number: &Number) {
    match Wire::of(number) {
        Wire::Integer(integer) => done(put::write_sint(out, integer)),
        Wire::Float(float) => done(put::write_f64(out, float)),
        Wire::Text(text) => done(put::write_str(out, &text)),
    }
}

fn write_unknown(out: &mut ByteBuf, refinements: &Refinements) {
    const LONGEST_PREFIX: usize = 256;
    let (mut entries, mut count) = (ByteBuf::new(), 0);
    let mut entry = |key: i64, write: &dyn Fn(&mut ByteBuf)| {
        count += 1;
        done(put::write_sint(&mut entries, key));
        write(&mut entries);
    };
    if refinements.not_null {
        entry(NULLNESS, &|out| done(put::write_bool(out, false)));
    }
    if !refinements.prefix.is_empty() {
        let mut prefix = refinements.prefix.clone();
        if prefix.len() > LONGEST_PREFIX {
            prefix = Refinements::NONE.with_prefix(&prefix[..prefix.floor_char_boundary(LONGEST_PREFIX - 1)]).prefix;
        }
        entry(PREFIX, &|out| done(put::write_str(out, &prefix)));
    }
    for (key, bound) in [(LOWER, &refinements.lower), (UPPER, &refinements.upper)] {
        let Some(bound) = bound else { continue };
        entry(key, &|out| {
            done(put::write_array_len(out, 2));
            write_number(out, &bound.value);
            done(put::write_bool(out, bound.inclusive));
        });
    }
    let least = Some(refinements.min_length).filter(|length| *length > 0);
    for (key, length) in [(MIN_LENGTH, least), (MAX_LENGTH, refinements.max_length)] {
        let Some(length) = length else { continue };
        entry(key, &|out| done(put::write_uint(out, length as u64)));
    }
    let entries = entries.into_vec();
    if count == 0 || entries.len() >= MAX_PAYLOAD {
        return out.as_mut_vec().extend([0xd4, 0, 0]);
    }
    done(put::write_ext_meta(out, entries.len() as u32 + 1, REFINED));
    done(put::write_map_len(out, count));
    out.as_mut_vec().extend(entries);
}
