//! The evaluator.
//!
//! A node that fails records a [`Failure`] and still yields a value, as unknown as it must be. So one pass finds every
//! mistake, and a conditional learns the type of a result that it does not take, even if that result fails.

mod access;
mod call;
mod conditional;
pub(crate) mod failure;
mod limits;
mod loops;
mod operator;
mod source_text;
mod template;

use std::collections::HashMap;

use ferrosol_hcl::{Diagnostic, Span};
use ferrosol_value::{Budget, Error, Marks, Str, Type, Value};

use self::failure::Failure;
pub(crate) use self::limits::Tally;
pub(crate) use self::loops::elements;
use crate::Scope;
use crate::node::{FIRST_LOOP, FixedObject, INSTANCE, IteratorPart, Kind, Level, Node, SHARED};
use crate::recall::FileReads;

const INVALID_KEY: &str = "Invalid object key";

/// The variables of one turn of a loop.
#[derive(Clone)]
struct Frame {
    key: Value,
    value: Value,
    /// Differs for every turn of every loop.
    turn: u64,
}

pub(crate) struct Evaluator<'a> {
    scope: &'a dyn Scope,
    frames: Vec<Frame>,
    /// The variables of the template being rendered, if any.
    template_variables: Option<Value>,
    failures: Vec<Failure>,
    /// How often the node being evaluated may recur. A part at a lower level is worth remembering.
    level: Level,
    /// The values of loop invariants, each with the turn that it is good for.
    hoisted: HashMap<u64, (u64, Value)>,
    turns: u64,
    impure_calls: u64,
    /// Kept only for a [`crate::Recollection`], and only as long as nothing rules one out.
    pub file_reads: Option<FileReads>,
    /// Loop variables and template variables lose the marks of their source, so messages must not quote any value
    /// while this is set.
    handling_secrets: bool,
    steps: u64,
    max_steps: u64,
    depth: usize,
    template_depth: usize,
    renderings: usize,
    /// Set once a limit is passed; nothing more is evaluated.
    stopped: bool,
}

impl<'a> Evaluator<'a> {
    pub fn new(scope: &'a dyn Scope) -> Self {
        Self {
            scope,
            frames: Vec::new(),
            template_variables: None,
            failures: Vec::new(),
            level: if scope.memo().is_some() { INSTANCE } else { SHARED },
            hoisted: HashMap::new(),
            turns: 0,
            impure_calls: 0,
            file_reads: None,
            handling_secrets: false,
            steps: 0,
            max_steps: limits::MAX_STEPS,
            depth: 0,
            template_depth: 0,
            renderings: 0,
            stopped: false,
        }
    }

    /// The value of a node that depends on nothing, though it stands within so many loops.
    pub fn fold(scope: &'a dyn Scope, node: &Node, loops: usize) -> Option<Value> {
        let mut evaluator = Self { max_steps: limits::MAX_FOLDING_STEPS, ..Self::new(scope) };
        evaluator.frames.resize(loops, Frame { key: Value::DYNAMIC, value: Value::DYNAMIC, turn: 0 });
        let value = evaluator.evaluate(node);
        evaluator.failures.is_empty().then_some(value)
    }

    pub fn evaluate(&mut self, node: &Node) -> Value {
        match node.memo_id {
            _ if self.stopped => Value::DYNAMIC,
            Some(id) if node.level < self.level => self.remembered(node, id),
            _ => self.compute(node),
        }
    }

    fn remembered(&mut self, node: &Node, id: u64) -> Value {
        let turn = node.level.checked_sub(FIRST_LOOP).map_or(0, |depth| self.frames[depth].turn);
        if let Some((_, value)) = self.hoisted.get(&id).filter(|(valid_for, _)| *valid_for == turn) {
            return value.clone();
        }
        let (value, reusable) = match self.scope.memo() {
            Some(memo) if node.level == SHARED && self.template_variables.is_none() => {
                let mut own = None;
                let cell = memo.cell(id);
                let shared = cell.get_or_init(|| {
                    let (value, reusable) = own.insert(self.compute_for_reuse(node));
                    reusable.then(|| value.clone())
                });
                match shared {
                    Some(value) => (value.clone(), true),
                    None => own.unwrap_or_else(|| (self.compute(node), false)),
                }
            }
            _ => self.compute_for_reuse(node),
        };
        if !self.frames.is_empty() && reusable {
            self.hoisted.insert(id, (turn, value.clone()));
        }
        value
    }

    /// The value, and whether it may be used again: it may not if the node failed or called an impure function.
    fn compute_for_reuse(&mut self, node: &Node) -> (Value, bool) {
        let before = (self.failures.len(), self.impure_calls);
        let level = std::mem::replace(&mut self.level, node.level);
        let value = self.compute(node);
        self.level = level;
        (value, before == (self.failures.len(), self.impure_calls))
    }

    fn compute(&mut self, node: &Node) -> Value {
        self.depth += 1;
        self.steps += 1;
        let value = match &node.kind {
            Kind::Constant(value) => value.clone(),
            Kind::Reference(reference) => self.scope.value(reference).unwrap_or_else(|error| {
                self.fail_beyond_recovery(if error.span.is_some() { error } else { error.at(&reference.span) })
            }),
            Kind::Iterator(depth, part) => self.iterator(*depth, *part),
            Kind::TemplateVariable(name) => {
                self.template_variables.as_ref().and_then(|all| all.get(name)).cloned().unwrap_or(Value::DYNAMIC)
            }
            Kind::Invalid(error) => self.fail_with(error.clone()),
            Kind::Traversal(base, steps) => self.traversal(base, steps),
            Kind::Tuple(elements) => self.tuple(elements, &node.span),
            Kind::Object(items) => self.object(items, &node.span),
            Kind::FixedObject(object) => self.fixed_object(object, &node.span),
            Kind::Call(call) => self.call(call, &node.span),
            Kind::Unary(operator, operand) => self.unary(*operator, operand),
            Kind::Binary(first, rest) => self.binary(first, rest),
            Kind::Conditional(parts) => self.conditional(parts),
            Kind::For(each) => self.for_expression(each, &node.span),
            Kind::Template(parts) => self.template(parts, &node.span),
            Kind::Join(strings) => self.join(strings),
        };
        self.depth -= 1;
        value
    }

    fn iterator(&self, depth: usize, part: IteratorPart) -> Value {
        let Frame { key, value, .. } = &self.frames[depth];
        match part {
            IteratorPart::Key => key.clone(),
            IteratorPart::Value => value.clone(),
            IteratorPart::Both => Value::object([("key", key.clone()), ("value", value.clone())]),
        }
    }

    /// Evaluates with the variables of one more loop, whose collection has these marks.
    pub fn in_turn<T>(&mut self, key: Value, value: Value, marks: &Marks, body: impl FnOnce(&mut Self) -> T) -> T {
        self.turns += 1;
        let outer = (self.level, self.handling_secrets);
        self.level = FIRST_LOOP + self.frames.len();
        self.handling_secrets |= marks.is_secret();
        self.frames.push(Frame { key, value, turn: self.turns });
        let result = body(self);
        self.frames.pop();
        (self.level, self.handling_secrets) = outer;
        result
    }

    /// Evaluates a node, and says whether it did so without failing.
    pub fn checked(&mut self, node: &Node) -> (Value, bool) {
        let failures = self.failures.len();
        let value = self.evaluate(node);
        (value, self.failures.len() == failures && !self.stopped)
    }

    fn tuple(&mut self, elements: &[Node], span: &Span) -> Value {
        let tuple = Value::tuple(elements.iter().map(|element| self.evaluate(element)));
        self.within_limits(tuple, span)
    }

    fn object(&mut self, items: &[(Node, Node)], span: &Span) -> Value {
        let (mut attributes, mut marks, mut known) = (Vec::with_capacity(items.len()), Marks::none(), true);
        for (key_node, value) in items {
            let ((key, succeeded), value) = (self.checked(key_node), self.evaluate(value));
            marks.add(key.marks());
            match succeeded.then(|| self.key(&key, &key_node.span)).flatten() {
                Some(key) => attributes.push((key, value)),
                None => known = false,
            }
        }
        if !known {
            return Value::DYNAMIC.with_marks(&marks.only_passive());
        }
        self.within_limits(Value::object(attributes), span).with_marks(&marks)
    }

    fn fixed_object(&mut self, fixed: &FixedObject, span: &Span) -> Value {
        let mut items = vec![Value::NULL; fixed.keys.len()];
        for (position, node) in &fixed.attributes {
            items[*position] = self.evaluate(node);
        }
        let object = match fixed.ty.get() {
            Some(ty) => Value::object_of(ty, items),
            None => Value::object_from_keys(&fixed.keys, items),
        };
        if !object.ty().has_dynamic() && object.size() < Budget::LARGE {
            fixed.ty.get_or_init(|| object.ty().clone());
        }
        self.within_limits(object, span)
    }

    /// An object's key, unless it is unknown or invalid.
    fn key(&mut self, key: &Value, span: &Span) -> Option<Str> {
        self.require(key, &Type::String, INVALID_KEY, span)?.as_shared_str().cloned()
    }

    /// Converts a value that must not be null.
    pub fn require(&mut self, value: &Value, ty: &Type, summary: &'static str, span: &Span) -> Option<Value> {
        if value.is_null() {
            let ty = ty.clone();
            self.fail(span, summary, move || format!("This is null, but a {} is required.", ty.friendly_name()));
            return None;
        }
        self.convert(value, ty, summary, span)
    }

    pub fn convert(&mut self, value: &Value, ty: &Type, summary: &'static str, span: &Span) -> Option<Value> {
        if value.ty() == ty && ty.is_primitive() {
            return Some(value.clone());
        }
        match value.convert(ty) {
            Ok(converted) if converted.members().is_empty() => Some(converted),
            Ok(converted) => Some(self.within_memory(converted, span)),
            Err(error) => {
                self.conversion_failed(error, self.is_secret(value), summary, span);
                None
            }
        }
    }

    fn conversion_failed(&mut self, error: Error, secret: bool, summary: &'static str, span: &Span) -> Value {
        if error.is_limit() {
            return self.stop(Diagnostic::limit(summary, unsuitable(&error, secret)).at(span));
        }
        self.fail(span, summary, move || unsuitable(&error, secret))
    }
}

/// A path may hold a map's keys, so it is left out for a secret.
fn unsuitable(error: &Error, secret: bool) -> String {
    if secret { format!("Unsuitable value: {}.", error.message) } else { format!("Unsuitable value: {error}.") }
}
