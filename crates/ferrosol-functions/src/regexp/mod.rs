//! `regex`, `regexall`, and `replace` with a pattern.

mod syntax;

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, PoisonError, RwLock},
};

use ferrosol_value::{Type, Value};
use regex::{Captures, Regex, RegexBuilder};

use crate::{
    Error, Function,
    call::Call,
    error::Result,
    function::{Returns::Computed, function, string},
    limits,
};

const MAX_PATTERN_BYTES: usize = 1 << 20;
const MAX_COMPILED_BYTES: usize = 64 << 20;

pub(crate) fn functions() -> Vec<Function> {
    let params = || [string("pattern"), string("string")];
    vec![
        function("regex", params(), Computed(match_type), regex),
        function("regexall", params(), Computed(|call| match_type(call).map(Type::list)), regexall),
    ]
}

struct Pattern {
    regex: Regex,
    /// The name of each capture group, which unlike in `regex` may repeat or start with a digit.
    names: Vec<Option<String>>,
}

impl Pattern {
    /// Compiles the argument at `position`, or finds it compiled: a pattern mostly serves many instances.
    fn compile(text: &str, position: usize) -> Result<Arc<Pattern>> {
        const CACHED: usize = 512;
        static CACHE: LazyLock<RwLock<HashMap<String, Arc<Pattern>>>> = LazyLock::new(RwLock::default);
        if let Some(pattern) = CACHE.read().unwrap_or_else(PoisonError::into_inner).get(text) {
            return Ok(Arc::clone(pattern));
        }
        let invalid =
            |reason: &str| Error::at(position, format!("the regular expression is not valid ({reason})")).quoting(text);
        let too_large = || Error::limit("the regular expression is too large or too deeply nested".into());
        if text.len() > MAX_PATTERN_BYTES {
            return Err(too_large());
        }
        let (translated, names) = syntax::translate(text).map_err(invalid)?;
        let regex =
            RegexBuilder::new(&translated).size_limit(MAX_COMPILED_BYTES).build().map_err(|error| match error {
                // The crate gives a fault in the syntax only as text, whose last line is the cause.
                regex::Error::Syntax(cause) if !cause.lines().last().is_some_and(|line| line.contains("nested")) => {
                    invalid("unknown character class")
                }
                _ => too_large(),
            })?;
        let pattern = Arc::new(Pattern { regex, names });
        let mut cache = CACHE.write().unwrap_or_else(PoisonError::into_inner);
        if cache.len() >= CACHED {
            cache.clear();
        }
        cache.insert(text.to_owned(), Arc::clone(&pattern));
        Ok(pattern)
    }

    /// What a match is returned as, given a way to get each group, with 0 for the whole.
    fn shape(&self, group: impl Fn(usize) -> Value) -> Result {
        let groups = (1..=self.names.len()).map(&group);
        match self.names.iter().flatten().count() {
            _ if self.names.is_empty() => Ok(group(0)),
            0 => Ok(Value::tuple(groups)),
            named if named == self.names.len() => {
                Ok(Value::object(self.names.iter().flatten().map(|name| &**name).zip(groups)))
            }
            _ => Err(Error::at(0, "the capture groups must be all named or all unnamed")),
        }
    }

    fn match_type(&self) -> Result<Type> {
        self.shape(|_| Value::null(Type::String)).map(|value| value.ty().clone())
    }

    fn value(&self, captures: &Captures<'_>) -> Result {
        self.shape(|index| captures.get(index).map_or(Value::null(Type::String), |group| group.as_str().into()))
    }

    /// Appends the template with `$1`, `$name`, `${name}` and `$$` filled in.
    fn expand(&self, out: &mut String, mut template: &str, captures: &Captures<'_>) -> Result<()> {
        while let Some((literal, rest)) = template.split_once('$') {
            out.push_str(literal);
            let inner = rest.strip_prefix('{').unwrap_or(rest);
            let (name, after) =
                inner.split_at(inner.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(inner.len()));
            let after = if rest.starts_with('{') { after.strip_prefix('}') } else { Some(after) };
            let Some(after) = after.filter(|_| !name.is_empty()) else {
                out.push('$');
                template = rest.strip_prefix('$').unwrap_or(rest);
                continue;
            };
            let mut named = (1..).zip(&self.names).filter(|(_, own)| own.as_deref() == Some(name));
            let group = match name.parse() {
                Ok(index) if name == "0" || !name.starts_with('0') => captures.get(index),
                _ => named.find_map(|(index, _)| captures.get(index)),
            };
            out.extend(group.map(|group| group.as_str()));
            limits::check_bytes(out.len())?;
            template = after;
        }
        out.push_str(template);
        limits::check_bytes(out.len())
    }
}

fn match_type(call: &Call<'_>) -> Result<Type> {
    call.args[0].as_str().map_or(Ok(Type::Dynamic), |text| Pattern::compile(text, 0)?.match_type())
}

fn regex(call: &Call<'_>) -> Result {
    let pattern = Pattern::compile(call.str(0), 0)?;
    let captures = pattern.regex.captures(call.str(1));
    pattern.value(&captures.ok_or_else(|| Error::new("the pattern matches no part of the string"))?)
}

fn regexall(call: &Call<'_>) -> Result {
    let pattern = Pattern::compile(call.str(0), 0)?;
    let matches = pattern.regex.captures_iter(call.str(1)).enumerate().map(|(count, captures)| {
        limits::check_values(count * (1 + 2 * pattern.names.len()))?;
        pattern.value(&captures)
    });
    Ok(Value::list(pattern.match_type()?, matches.collect::<Result<Vec<_>>>()?))
}

pub(crate) fn replace(text: &str, pattern: &str, template: &str) -> Result {
    let pattern = Pattern::compile(pattern, 1)?;
    let (mut out, mut copied) = (String::new(), 0);
    for captures in pattern.regex.captures_iter(text) {
        let whole = captures.get_match();
        out.push_str(&text[copied..whole.start()]);
        pattern.expand(&mut out, template, &captures)?;
        copied = whole.end();
    }
    Ok((out + &text[copied..]).into())
}
