//! `csvdecode`. The `csv` crate accepts stray quotes, which the language rejects.

use ferrosol_value::{Keys, Type, Value};

use crate::{
    Error, Function,
    call::Call,
    error::Result,
    function::{function, string},
    limits,
};

pub(crate) fn functions() -> Vec<Function> {
    vec![function("csvdecode", [string("str")], Type::Dynamic, decode)]
}

fn decode(call: &Call<'_>) -> Result {
    let text = call.str(0).strip_suffix('\r').unwrap_or(call.str(0)).replace("\r\n", "\n");
    let fault = |rest: &str, reason: &str| {
        let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
        Error::at(0, format!("line {line} {reason}"))
    };
    let mut rest = text.trim_start_matches('\n');
    if rest.is_empty() {
        return Err(Error::at(0, "there is no header line"));
    }
    let header = record(&mut rest).map_err(|reason| fault(rest, reason))?;
    let (names, columns) = Keys::split(header.iter().map(|name| &**name).zip(0..));
    if names.len() != header.len() {
        return Err(Error::at(0, "the header names a column twice"));
    }
    let ty = Type::object(names.iter().map(|name| (name.clone(), Type::String)));
    let mut rows = Vec::new();
    loop {
        rest = rest.trim_start_matches('\n');
        if rest.is_empty() {
            return Ok(Value::list(ty, rows));
        }
        let fields = record(&mut rest).map_err(|reason| fault(rest, reason))?;
        if fields.len() != header.len() {
            return Err(fault(rest, &format!("has {} fields, but the header has {}", fields.len(), header.len())));
        }
        limits::check_values(rows.len() * (fields.len() + 1))?;
        rows.push(Value::object_of(&ty, columns.iter().map(|column: &usize| Value::from(&*fields[*column])).collect()));
    }
}

/// Reads fields up to the end of a line.
fn record(rest: &mut &str) -> std::result::Result<Vec<String>, &'static str> {
    let mut fields = Vec::new();
    loop {
        let mut parts = Vec::new();
        while let Some(inner) = rest.strip_prefix('"') {
            let (part, after) = inner.split_once('"').ok_or("opens a quote that is never closed")?;
            parts.push(part);
            *rest = after;
        }
        if parts.is_empty() {
            let (part, after) = rest.split_at(rest.find([',', '\n', '"']).unwrap_or(rest.len()));
            parts.push(part);
            *rest = after;
        }
        fields.push(parts.join("\""));
        match rest.bytes().next() {
            Some(b',') if fields.len() < limits::MAX_VALUES => *rest = &rest[1..],
            Some(b',') => return Err("has too many fields"),
            Some(b'\n') | None => return Ok(fields),
            Some(_) => return Err("has a quote that does not enclose a whole field"),
        }
    }
}
