//! What the references in an expression stand for.

use std::sync::Arc;

use ferrosol_eval::{CallError, Memo, Reference, Subject};
use ferrosol_functions::Environment;
use ferrosol_hcl::Diagnostic;
use ferrosol_lang::{ModuleId, ROOT};
use ferrosol_model::addr::InstanceKey;
use ferrosol_value::{Type, Value};

use super::expand::Call;
use super::{Phase, Repeat, Shape, Walk};
use crate::graph::{Binding, Kind, NodeId, literal_key};
use crate::trace::Origin;

static NO_REPEAT: Repeat = Repeat::UNKNOWN;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub walk: &'a Walk,
    pub module: ModuleId,
    /// Which instance of the module. If there is no such one, all declarations are unknown.
    pub frame: usize,
    pub repeat: &'a Repeat,
    /// `self`
    pub object: Option<&'a Value>,
    /// A variable's value, as its own validation sees it.
    pub own: Option<(NodeId, &'a Value)>,
    pub memo: Option<&'a Memo>,
    pub environment: &'a Environment,
}

impl Walk {
    pub fn scope(&self, module: ModuleId, frame: usize) -> Scope<'_> {
        let environment = &self.environment;
        Scope { walk: self, module, frame, repeat: &NO_REPEAT, object: None, own: None, memo: None, environment }
    }

    /// The value of a module call, with all its outputs or with one.
    fn call_value(&self, child: ModuleId, caller: usize, output: Option<usize>) -> Option<Value> {
        let call = self.expanded(child)?.calls.get(caller)?;
        let cell = &call.values[output.unwrap_or(call.values.len() - 1)];
        Some(cell.get_or_init(|| self.assemble_call(child, call, output)).clone())
    }

    fn assemble_call(&self, child: ModuleId, call: &Call, output: Option<usize>) -> Value {
        let outputs = &self.graph.module(child).outputs;
        let wanted = output.map_or(0..outputs.len(), |index| index..index + 1);
        let instance = |frame: usize| {
            let value = |index| self.value(self.graph.output(child, index), frame).cloned().unwrap_or(Value::DYNAMIC);
            Value::object(wanted.clone().map(|index| (Arc::clone(&outputs[index].name), value(index))))
        };
        let frames = &self.frames(child)[call.frames.clone()];
        let declared = |index: usize| outputs[index].constraint.as_ref().map(|it| it.ty().without_optional());
        let types =
            wanted.clone().map(|index| (Arc::clone(&outputs[index].name), declared(index).unwrap_or(Type::Dynamic)));
        let ty = Type::object(types);
        if self.phase == Phase::Validate {
            return Value::unknown(match call.shape {
                Shape::Single => ty,
                Shape::Tuple => Type::list(ty),
                Shape::Object => Type::map(ty),
            });
        }
        if frames.first().is_some_and(|frame| frame.repeat.key.is_none()) {
            return Value::DYNAMIC;
        }
        let instances = frames.iter().zip(call.frames.clone()).map(|(it, frame)| (it.repeat.key(), instance(frame)));
        let value = call.shape.assemble(instances);
        // Instances make a list or map if every output declares its type, as in a module with no outputs.
        let is_typed = (0..outputs.len()).all(|index| declared(index).is_some_and(|ty| !ty.has_dynamic()));
        match call.shape {
            Shape::Tuple if is_typed => value.convert(&Type::list(ty)).unwrap_or(value),
            Shape::Object if is_typed => value.convert(&Type::map(ty)).unwrap_or(value),
            _ => value,
        }
    }
}

impl<'a> Scope<'a> {
    pub fn with_object(self, object: &'a Value) -> Self {
        Self { object: Some(object), ..self }
    }

    /// For what no plan records.
    pub fn unplanned(self) -> Self {
        Self { environment: &self.walk.unplanned_environment, memo: None, ..self }
    }

    pub fn resolve(&self, binding: Binding, reference: &Reference) -> Result<Value, Diagnostic> {
        let walk = self.walk;
        let found = match binding {
            Binding::Value(node) => match (self.own, walk.graph.nodes[node].kind) {
                (Some((own, value)), _) if own == node => Some(value.clone()),
                (_, Kind::Variable(index)) if walk.phase == Phase::Validate => {
                    Some(super::values::unknown_variable(&walk.graph.module(self.module).variables[index]))
                }
                _ => walk.value(node, self.frame).cloned(),
            },
            Binding::Resource(node) => {
                walk.instances(node).and_then(|all| all.get(self.frame)).map(|it| it.value(|| literal_key(reference)))
            }
            Binding::Call(child, output) => walk.call_value(child, self.frame, output),
            Binding::Other => return self.ambient(&reference.subject),
        };
        Ok(found.unwrap_or(Value::DYNAMIC))
    }

    fn ambient(&self, subject: &Subject) -> Result<Value, Diagnostic> {
        let walk = self.walk;
        let folder = |path: &std::path::Path| Value::string(path.to_string_lossy().replace('\\', "/"));
        Ok(match (subject, &self.repeat.key) {
            (Subject::CountIndex | Subject::EachKey, Some(InstanceKey::Int(index))) => Value::number(*index),
            (Subject::EachKey, Some(InstanceKey::Str(key))) => Value::string(Arc::clone(key)),
            (Subject::CountIndex, _) => Value::unknown(Type::Number),
            (Subject::EachKey, _) => Value::unknown(Type::String),
            (Subject::EachValue, _) => self.repeat.value.clone(),
            (Subject::SelfObject, _) => self.object.cloned().unwrap_or(Value::DYNAMIC),
            (Subject::PathModule, _) => folder(&walk.graph.module(self.module).dir),
            (Subject::PathRoot, _) => folder(&walk.graph.module(ROOT).dir),
            (Subject::PathCwd, _) => folder(&walk.engine.folders.original),
            (Subject::Workspace, _) => Value::string(walk.engine.workspace.as_str()),
            (Subject::Applying, _) => Value::bool(walk.phase.is_applying()).ephemeral(),
            _ => return Err(Diagnostic::error("Reference to something undeclared", format!("There is no {subject}."))),
        })
    }
}

impl ferrosol_eval::Scope for Scope<'_> {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        self.resolve(self.walk.graph.bindings[self.module][reference.slot.index()], reference)
    }

    fn environment(&self) -> &Environment {
        self.environment
    }

    fn call_provider_function(&self, function: &Reference, arguments: &[Value]) -> Result<Value, CallError> {
        self.walk.call_function(self.module, &function.subject, arguments)
    }

    fn memo(&self) -> Option<&Memo> {
        self.memo
    }

    fn impure_result(&self, _function: &str, result: Value) -> Value {
        match &self.walk.origins {
            Some(origins) => origins.mark(result, Origin::Function),
            None => result,
        }
    }
}
