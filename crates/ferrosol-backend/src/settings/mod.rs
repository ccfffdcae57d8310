//! A backend's arguments, from its block, from `-backend-config` and from the record that `init` leaves.

mod record;
mod schema;

use std::collections::BTreeMap;

use ferrosol_hcl::{Body, Diagnostic, Diagnostics, Schema, Source, Span};
use ferrosol_value::{Type, Value};

pub(crate) use self::record::Record;
use self::schema::{Argument, Shape};
pub(crate) use self::schema::{Kind, Peer};
use crate::store::Failure;
use crate::{Evaluate, disk, env};

/// A kind of backend with its arguments, which may be incomplete.
#[derive(Clone)]
pub struct BackendConfig {
    pub(crate) kind: Kind,
    pub(crate) settings: Settings,
    pub(crate) span: Option<Span>,
}

/// The arguments that are set, converted to their types. They may be secret, so there is no `Debug`.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Settings(BTreeMap<&'static str, Value>);

impl BackendConfig {
    pub fn from_block(type_name: &str, span: &Span, body: &Body, evaluate: Evaluate<'_>) -> Result<Self, Diagnostics> {
        let kind = Kind::named(type_name).map_err(|error| error.at(span))?;
        let mut config = Self { kind, settings: Settings::default(), span: Some(span.clone()) };
        config.set_from_body(body, evaluate)?;
        Ok(config)
    }

    /// From an object or map of arguments, or null.
    pub(crate) fn from_value(type_name: &str, arguments: &Value) -> Result<Self, Diagnostic> {
        let mut config = Self { kind: Kind::named(type_name)?, settings: Settings::default(), span: None };
        let entries = arguments.as_entries();
        if entries.is_none() && !arguments.is_null() {
            return Err(Diagnostic::error("Invalid backend configuration", "The configuration must be an object."));
        }
        let mut set = entries.into_iter().flatten().filter(|(_, value)| !value.is_null());
        set.try_for_each(|(name, value)| config.set(name, value))?;
        Ok(config)
    }

    pub(crate) fn local() -> Self {
        Self { kind: Kind::Local, settings: Settings::default(), span: None }
    }

    /// Applies one `-backend-config`: `NAME=VALUE`, or the path of a file of arguments.
    pub(crate) fn set_from_flag(&mut self, flag: &str) -> Result<(), Diagnostics> {
        let Some((name, text)) = flag.split_once('=') else {
            let bytes = ferrosol_hcl::read_source(flag.as_ref()).map_err(|error| {
                Diagnostic::error(
                    "Invalid -backend-config",
                    format!("{}.", disk::failure("read", flag.as_ref(), &error)),
                )
                .with_hint("Give the path of a file of arguments, or NAME=VALUE.")
            })?;
            let mut diagnostics = Diagnostics::new();
            let body = ferrosol_hcl::parse_file(
                &Source::from_bytes(flag, bytes).map_err(|error| unquoted(error.into()))?,
                &mut diagnostics,
            );
            diagnostics
                .into_result(())
                .and_then(|()| self.set_from_body(&body, &ferrosol_eval::literal))
                .map_err(unquoted)?;
            return Ok(());
        };
        let value = match self.argument(name.trim())?.shape {
            Shape::Text | Shape::Flag | Shape::Number => Value::string(text),
            _ => ferrosol_hcl::parse_expression(&Source::new(format!("-backend-config={name}"), text))
                .map_err(Diagnostics::from)
                .and_then(|expression| ferrosol_eval::literal(&expression))
                .map_err(unquoted)?,
        };
        Ok(self.set(name.trim(), &value)?)
    }

    fn set_from_body(&mut self, body: &Body, evaluate: Evaluate<'_>) -> Result<(), Diagnostics> {
        let names: Vec<_> = self.kind.arguments().iter().map(|argument| argument.name).collect();
        let mut diagnostics = Diagnostics::new();
        for attribute in
            body.content(&Schema { required: &[], optional: &names, blocks: &[] }, &mut diagnostics).attributes
        {
            if let Some(value) = diagnostics.ok(evaluate(&attribute.expr)) {
                diagnostics.ok(self.set(&attribute.name, &value).map_err(|error| error.at(&attribute.span)));
            }
        }
        diagnostics.into_result(())
    }

    fn argument(&self, name: &str) -> Result<&'static Argument, Diagnostic> {
        find(self.kind.arguments(), name, &format!("The {:?} backend", self.kind.name()))
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<(), Diagnostic> {
        let argument = self.argument(name)?;
        let invalid = |problem: String| Diagnostic::error("Invalid backend argument", format!("{name:?} {problem}."));
        if value.has_unknown() {
            return Err(invalid("must be known before anything is planned".into()));
        }
        if value.has_sensitive() || value.has_ephemeral() {
            return Err(invalid("is stored in plain text, so it cannot be sensitive or ephemeral".into()));
        }
        if let (Shape::Nested(nested), Some(entries)) = (argument.shape, value.as_entries()) {
            let mut set = entries.iter().filter(|(_, value)| !value.is_null());
            set.try_for_each(|(inner, _)| find(nested, inner, &format!("{name:?}")).map(drop))?;
        }
        let ty = argument.shape.ty();
        match value.convert(&ty).map_err(|_| invalid(format!("must be of type {}", ty.friendly_name())))? {
            value if value.is_null() => self.settings.0.remove(argument.name),
            value => self.settings.0.insert(argument.name, value),
        };
        Ok(())
    }

    /// The hash by which a peer notices that the block has changed.
    pub(crate) fn hash(&self, peer: Peer) -> u32 {
        let arguments = as_known_to(peer, self.kind.arguments(), &|name| self.settings.0.get(name));
        crc32fast::hash(Value::tuple([Value::string(self.kind.name()), arguments]).sort_key().as_bytes())
    }
}

fn find(arguments: &'static [Argument], name: &str, owner: &str) -> Result<&'static Argument, Diagnostic> {
    arguments.iter().find(|argument| argument.name == name).ok_or_else(|| {
        Diagnostic::error("Unsupported argument", format!("{owner} has no argument named {name:?}."))
            .suggesting(name, arguments.iter().map(|argument| argument.name))
    })
}

/// Names the place in words instead of quoting it: `-backend-config` is how secrets are passed.
fn unquoted(diagnostics: Diagnostics) -> Diagnostics {
    let unquote = |mut diagnostic: Diagnostic| {
        if let Some(span) = diagnostic.span.take() {
            diagnostic.detail = format!("In {}, line {}: {}", span.file(), span.line(), diagnostic.detail).into();
        }
        diagnostic
    };
    diagnostics.into_iter().map(unquote).collect()
}

/// The object that a peer would make: all the arguments that it knows, null if unset, and any others that are set.
fn as_known_to<'a>(peer: Peer, arguments: &[Argument], get: &dyn Fn(&str) -> Option<&'a Value>) -> Value {
    Value::object(arguments.iter().filter_map(|argument| {
        let value = match (get(argument.name).filter(|value| !value.is_null()), argument.shape) {
            (Some(value), Shape::Nested(nested)) => as_known_to(peer, nested, &|name| value.get(name)),
            (Some(value), _) => value.clone(),
            (None, _) if argument.only.is_none_or(|only| only == peer) => Value::null(Type::String),
            (None, _) => return None,
        };
        Some((argument.name, value))
    }))
}

/// In each of these, a nested argument is named like `endpoints.s3`.
impl Settings {
    pub fn get(&self, name: &str) -> Option<&Value> {
        match name.split_once('.') {
            Some((outer, inner)) => self.0.get(outer)?.get(inner).filter(|value| !value.is_null()),
            None => self.0.get(name),
        }
    }

    /// An empty string counts as unset.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.as_str().filter(|text| !text.is_empty())
    }

    /// The argument, or else the first of the environment variables that is set.
    pub fn text_or_env(&self, name: &str, variables: &[&str]) -> Option<String> {
        self.text(name).map(String::from).or_else(|| variables.iter().find_map(|variable| env(variable)))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.flag_or_env(name, &[])
    }

    pub fn flag_or_env(&self, name: &str, variables: &[&str]) -> bool {
        let is_true = |text: String| matches!(text.to_lowercase().as_str(), "1" | "t" | "true");
        self.get(name)
            .and_then(Value::as_bool)
            .unwrap_or_else(|| self.text_or_env(name, variables).is_some_and(is_true))
    }

    pub fn count_or_env(&self, name: &str, variables: &[&str]) -> Result<Option<u32>, Failure> {
        let count = match (self.get(name), self.text_or_env(name, variables)) {
            (Some(value), _) => value.as_i64().and_then(|count| count.try_into().ok()),
            (None, Some(text)) => text.parse().ok(),
            (None, None) => return Ok(None),
        };
        count.map(Some).ok_or_else(|| format!("{name:?} must be a whole number that is not negative"))
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        self.get(name).into_iter().flat_map(Value::members).filter_map(Value::as_str).map(String::from).collect()
    }

    pub fn pairs(&self, name: &str) -> Vec<(String, String)> {
        let entries = self.get(name).and_then(Value::as_entries).into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.to_string(), value.as_str()?.into()))).collect()
    }
}
