//! `count`, `for_each` and `enabled`: which instances a module call or a resource has.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use ferrosol_eval::Expr;
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::decl::Repetition;
use ferrosol_model::addr::{InstanceKey, ModuleInstance};
use ferrosol_value::{Type, Value, View};

use super::{Phase, Scope, Walk, all, cells, lock};
use crate::graph::NodeId;
use crate::schedule::Outcome;

/// The most instances, of resources and modules together, that one run may have.
pub const MAX_INSTANCES: usize = 500_000;

/// How the instances' values make up the value of the whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// The one instance itself, or null if there is none.
    Single,
    Tuple,
    Object,
}

impl Shape {
    pub fn of(repetition: &Repetition) -> Self {
        match repetition {
            Repetition::Single | Repetition::Enabled(_) => Self::Single,
            Repetition::Count(_) => Self::Tuple,
            Repetition::ForEach(_) => Self::Object,
        }
    }

    pub fn admits(self, key: &InstanceKey) -> bool {
        matches!(
            (self, key),
            (Self::Single, InstanceKey::None)
                | (Self::Tuple, InstanceKey::Int(_))
                | (Self::Object, InstanceKey::Str(_))
        )
    }

    pub fn assemble<'a>(self, instances: impl Iterator<Item = (&'a InstanceKey, Value)>) -> Value {
        let mut instances = instances;
        match self {
            Self::Single => instances.next().map_or(Value::NULL, |(_, value)| value),
            Self::Tuple => Value::tuple(instances.map(|(_, value)| value)),
            Self::Object => Value::object(instances.filter_map(|(key, value)| match key {
                InstanceKey::Str(key) => Some((Arc::clone(key), value)),
                _ => None,
            })),
        }
    }
}

/// What sets one instance apart: its key, and `each.value`.
#[derive(Clone, Debug)]
pub struct Repeat {
    /// `None` for the stand-in of instances that are not known yet.
    pub key: Option<InstanceKey>,
    pub value: Value,
}

impl Repeat {
    pub const UNKNOWN: Self = Self { key: None, value: Value::DYNAMIC };

    pub fn at(key: InstanceKey) -> Self {
        Self { key: Some(key), value: Value::DYNAMIC }
    }

    /// The key for an address, which has none where it is unknown.
    pub fn key(&self) -> &InstanceKey {
        self.key.as_ref().unwrap_or(&InstanceKey::None)
    }
}

#[derive(Clone, Debug)]
pub struct Expansion {
    pub shape: Shape,
    /// Sorted by key. If the keys are unknown, one stand-in.
    pub repeats: Vec<Repeat>,
}

impl Expansion {
    pub fn unknown(shape: Shape) -> Self {
        Self { shape, repeats: vec![Repeat::UNKNOWN] }
    }

    pub fn is_unknown(&self) -> bool {
        self.repeats.first().is_some_and(|repeat| repeat.key.is_none())
    }

    pub fn position(&self, key: &InstanceKey) -> Option<usize> {
        self.repeats.binary_search_by(|repeat| repeat.key.as_ref().cmp(&Some(key))).ok()
    }
}

/// One instance of a module.
#[derive(Debug)]
pub struct Frame {
    pub address: ModuleInstance,
    /// Its caller, among the frames of the parent module.
    pub parent: usize,
    pub repeat: Repeat,
    /// Its own key, or that of a caller, is unknown.
    pub is_stand_in: bool,
    /// The outputs that a test has set; nothing in the module is evaluated then.
    pub overridden: Option<Value>,
}

/// All instances of one module.
pub struct Expanded {
    pub frames: Vec<Frame>,
    /// One for each instance of the parent module.
    pub calls: Vec<Call>,
}

/// The instances that one instance of the parent calls.
pub struct Call {
    pub shape: Shape,
    pub frames: Range<usize>,
    /// The call's value with each single output, and last with all; built when first read.
    pub values: Vec<OnceLock<Value>>,
}

impl Walk {
    pub(super) fn expand_module(&self, node: NodeId) -> Outcome {
        let config = &self.graph.config;
        let module = self.graph.nodes[node].module;
        let (Some((parent, _)), Some(call)) = (config.modules[module].parent, config.call_of(module)) else {
            let (address, repeat) = (ModuleInstance::root(), Repeat::at(InstanceKey::None));
            let frames = vec![Frame { address, parent: 0, repeat, is_stand_in: false, overridden: None }];
            self.expanded[module].get_or_init(|| Expanded { frames, calls: Vec::new() });
            return Ok(());
        };

        let callers = self.frames(parent);
        let expansions = self.expand_everywhere(node, parent, &call.repetition)?;
        let mut expanded = Expanded { frames: Vec::new(), calls: Vec::with_capacity(callers.len()) };
        for (index, (caller, expansion)) in callers.iter().zip(expansions).enumerate() {
            let first = expanded.frames.len();
            expanded.frames.extend(expansion.repeats.into_iter().map(|repeat| {
                let address = caller.address.child(Arc::clone(&call.name), repeat.key().clone());
                let overridden = self.engine.overrides.as_ref().and_then(|overrides| overrides.module(&address));
                let is_stand_in = caller.is_stand_in || repeat.key.is_none();
                Frame { address, parent: index, repeat, is_stand_in, overridden }
            }));
            let values = cells(self.graph.module(module).outputs.len() + 1);
            expanded.calls.push(Call { shape: expansion.shape, frames: first..expanded.frames.len(), values });
        }
        self.expanded[module].get_or_init(|| expanded);
        Ok(())
    }

    /// Expands a declaration in each instance of the module that holds it.
    pub fn expand_everywhere(&self, node: NodeId, module: usize, repetition: &Repetition) -> Outcome<Vec<Expansion>> {
        let shape = Shape::of(repetition);
        if repetition.expr().is_none() {
            self.ok(self
                .count_instances(self.frames(module).len())
                .map_err(|error| error.at(self.graph.span_of(node))))?;
        }
        let mut expansions = Vec::with_capacity(self.frames(module).len());
        for (index, frame) in self.frames(module).iter().enumerate() {
            if frame.overridden.is_some() {
                expansions.push(Ok(Expansion { shape, repeats: Vec::new() }));
                continue;
            }
            let expansion = self.expand(node, &self.scope(module, index), repetition);
            expansions.push(self.ok_or(node, expansion, || Expansion::unknown(shape)));
            if self.instance_count.load(Ordering::Relaxed) > MAX_INSTANCES {
                break;
            }
        }
        all(expansions)
    }

    fn expand(&self, node: NodeId, scope: &Scope<'_>, repetition: &Repetition) -> Result<Expansion, Diagnostics> {
        let shape = Shape::of(repetition);
        let Some(expr) = repetition.expr() else {
            return Ok(Expansion { shape, repeats: vec![Repeat::at(InstanceKey::None)] });
        };
        let value = expr.evaluate(scope)?;
        let (argument, repeats) = match repetition {
            Repetition::ForEach(_) => ("for_each", for_each(&value, false).map(|it| it.map(Wanted::Keyed))),
            Repetition::Enabled(_) => ("enabled", enabled(&value)),
            _ => ("count", count(&value)),
        };
        let invalid =
            |detail: String| Diagnostic::error(format!("Invalid {argument} argument"), detail).at(expr.span());
        match repeats.map_err(|cause| invalid(format!("The value of {argument} {cause}.")))? {
            _ if self.phase == Phase::Validate => Ok(Expansion::unknown(shape)),
            Some(instances) => Ok(Expansion { shape, repeats: self.enumerate(instances, expr)? }),
            None if self.allows_unknown_keys => Ok(Expansion::unknown(shape)),
            None => {
                lock(&self.unknown_keys).push((node, scope.frame, expr.span().clone()));
                let detail = format!("The instances cannot be planned, as {argument} will not be known until apply.");
                let hint = "Run `ferrosol apply -converge` to get there in rounds, or plan with -allow-deferral to see \
                            what is known; or take the keys from values that are written in the configuration.";
                Err(invalid(detail).with_hint(hint).into())
            }
        }
    }

    fn count_instances(&self, count: usize) -> Result<(), Diagnostic> {
        if self.instance_count.fetch_add(count, Ordering::Relaxed) + count <= MAX_INSTANCES {
            return Ok(());
        }
        let detail = format!("One run may have at most {MAX_INSTANCES} instances of resources and modules.");
        Err(Diagnostic::error("Too many instances", detail).with_hint("Lower their number, or split the project."))
    }

    fn enumerate(&self, instances: Wanted, expr: &Expr) -> Result<Vec<Repeat>, Diagnostic> {
        let count = match &instances {
            Wanted::Counted(count) => (*count).min(MAX_INSTANCES + 1),
            Wanted::Keyed(repeats) => repeats.len(),
        };
        self.count_instances(count).map_err(|error| error.at(expr.span()))?;
        Ok(match instances {
            Wanted::Counted(_) => (0..).take(count).map(|index| Repeat::at(InstanceKey::Int(index))).collect(),
            Wanted::Keyed(repeats) => repeats,
        })
    }
}

/// Instances before they are checked against the limit.
enum Wanted {
    Counted(usize),
    Keyed(Vec<Repeat>),
}

const EPHEMERAL: &str = "comes from an ephemeral value, but instances must be the same in plan and apply";

fn count(value: &Value) -> Result<Option<Wanted>, String> {
    if value.has_ephemeral() {
        return Err(EPHEMERAL.to_owned());
    }
    let number = value.convert(&Type::Number).map_err(|_| format!("must be a number, not {}", kind_of(value)))?;
    match number.view() {
        View::Unknown => Ok(None),
        View::Null => Err("must be a number, not null".to_owned()),
        _ => match number.as_i64().and_then(|count| usize::try_from(count).ok()) {
            Some(count) => Ok(Some(Wanted::Counted(count))),
            None => Err("must be a whole number, zero or more".to_owned()),
        },
    }
}

fn enabled(value: &Value) -> Result<Option<Wanted>, String> {
    if value.marks().is_secret() {
        return Err("is sensitive or ephemeral, and the plan would give it away".to_owned());
    }
    let flag = value.convert(&Type::Bool).map_err(|_| format!("must be a bool, not {}", kind_of(value)))?;
    if flag.is_null() {
        return Err("must be a bool, not null".to_owned());
    }
    Ok(flag.as_bool().map(|on| Wanted::Keyed(on.then(|| Repeat::at(InstanceKey::None)).into_iter().collect())))
}

/// The instances of a `for_each`, or `None` if their keys are unknown. The error continues "The value of for_each".
/// An `import` block may also go through `any_sequence`.
pub fn for_each(value: &Value, any_sequence: bool) -> Result<Option<Vec<Repeat>>, String> {
    if value.is_sensitive() {
        return Err("is sensitive, and instance keys are shown; use nonsensitive() if they are no secret".to_owned());
    }
    if value.is_ephemeral() {
        return Err(EPHEMERAL.to_owned());
    }
    if value.is_null() {
        return Err("must be a map or a set of strings, not null".to_owned());
    }
    let ty = value.ty();
    if !(ty.is_dynamic() || ty.is_mapping() || matches!(ty, Type::Set(_)) || any_sequence && ty.is_sequence()) {
        let remedy = if ty.is_sequence() { "; toset() makes a set of it" } else { "" };
        return Err(format!("must be a map or a set of strings, not {}{remedy}", kind_of(value)));
    }
    let repeat = |key, item: &Value| Repeat { key: Some(key), value: item.clone().with_marks(value.marks()) };
    match value.view() {
        View::Map(entries) | View::Object(entries) => {
            Ok(Some(entries.iter().map(|(key, item)| repeat(InstanceKey::Str(Arc::clone(key)), item)).collect()))
        }
        View::Set(_) if value.has_unknown() => Ok(None),
        View::Set(items) if !any_sequence || ty.element() == Some(&Type::String) => {
            let keyed = |item: &Value| match item.as_shared_str() {
                Some(key) => Ok(repeat(InstanceKey::Str(Arc::clone(key)), item)),
                None if item.is_null() => Err("is a set that holds null, which cannot be a key".to_owned()),
                None => Err(format!("must be a map or a set of strings, not {}", kind_of(value))),
            };
            items.iter().map(keyed).collect::<Result<_, _>>().map(Some)
        }
        View::Set(items) | View::List(items) | View::Tuple(items) => {
            Ok(Some((0..).zip(items).map(|(index, item)| repeat(InstanceKey::Int(index), item)).collect()))
        }
        _ => Ok(None),
    }
}

fn kind_of(value: &Value) -> String {
    format!("a value of type {}", value.ty().friendly_name())
}
