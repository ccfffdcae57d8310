//! From syntax to nodes: binds names, folds constants, and finds what each node depends on.

mod call;
mod reference;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use ferrosol_hcl::{self as hcl, Diagnostic, Diagnostics, ExprKind, Expression, Loop, Span, TemplatePart};
use ferrosol_value::{Keys, Number, NumberError, Value, nfc};

use crate::evaluate::Evaluator;
use crate::node::{FIRST_LOOP, FixedObject, For, INSTANCE, IteratorPart, Kind, Level, Node, SHARED, Step, StepKind};
use crate::{Expr, Reference, Symbols};

/// What a name that is not an iterator stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Names {
    /// The start of a reference.
    Module,
    /// A variable given to a template function.
    Template,
    /// A mistake, as is a function call.
    None,
}

pub(crate) struct Compiler<'a> {
    names: Names,
    symbols: &'a mut Symbols,
    pub diagnostics: &'a mut Diagnostics,
    /// The variables of each enclosing loop, outermost first.
    loops: Vec<Vec<(String, IteratorPart)>>,
    /// Counts uses of anything that is not constant.
    clock: u64,
    /// For each open level, the clock at its latest use.
    last_use: Vec<u64>,
    references: Vec<Reference>,
    pub template_variables: Vec<hcl::Ident>,
}

impl<'a> Compiler<'a> {
    pub fn new(names: Names, symbols: &'a mut Symbols, diagnostics: &'a mut Diagnostics) -> Self {
        Self {
            names,
            symbols,
            diagnostics,
            loops: Vec::new(),
            clock: 0,
            last_use: vec![0; FIRST_LOOP],
            references: Vec::new(),
            template_variables: Vec::new(),
        }
    }

    pub fn expr(&mut self, syntax: &Expression) -> Expr {
        let root = self.node(syntax);
        Expr::new(root, syntax.clone(), std::mem::take(&mut self.references))
    }

    /// Compiles with a loop's variables in scope.
    pub fn in_loop<T>(&mut self, variables: Vec<(String, IteratorPart)>, compile: impl FnOnce(&mut Self) -> T) -> T {
        self.loops.push(variables);
        self.last_use.push(0);
        let result = compile(self);
        self.last_use.pop();
        self.loops.pop();
        result
    }

    fn uses(&mut self, level: Level) {
        self.clock += 1;
        self.last_use[level] = self.clock;
    }

    /// The highest open level used after the clock showed `since`.
    fn level_since(&self, since: u64) -> Option<Level> {
        self.last_use.iter().rposition(|&used| used > since)
    }

    /// Completes a node whose parts were compiled after the clock showed `since`.
    fn finish(&mut self, kind: Kind, span: &Span, since: u64) -> Node {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let level = self.level_since(since);
        let memo_id = is_costly(&kind).then(|| NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let mut node = Node { kind, span: span.clone(), level: level.unwrap_or(SHARED), memo_id };
        if level.is_none() && !matches!(node.kind, Kind::Constant(_)) {
            match Evaluator::fold(&self.symbols.constants, &node, self.loops.len()) {
                Some(value) => (node.kind, node.memo_id) = (Kind::Constant(value), None),
                // Counting it as variable saves each enclosing node from failing on it again.
                None => self.uses(SHARED),
            }
        }
        node
    }

    fn constant(value: impl Into<Value>, span: &Span) -> Node {
        Node { kind: Kind::Constant(value.into()), span: span.clone(), level: SHARED, memo_id: None }
    }

    /// Reports a mistake now, whether or not the node is ever evaluated.
    fn mistake(&mut self, error: Diagnostic) -> Kind {
        self.uses(SHARED);
        self.diagnostics.push(error.clone());
        Kind::Invalid(error)
    }

    fn node(&mut self, syntax: &Expression) -> Node {
        let (since, span) = (self.clock, &syntax.span);
        let kind = match syntax.kind() {
            ExprKind::Null => Kind::Constant(Value::NULL),
            ExprKind::Bool(value) => Kind::Constant(Value::bool(*value)),
            ExprKind::Number(digits) => self.number(digits, span),
            ExprKind::JsonString(text) if self.names != Names::None && (text.contains("${") || text.contains("%{")) => {
                match syntax.json_template() {
                    Ok(template) => return self.node(&template),
                    Err(error) => self.mistake(error),
                }
            }
            ExprKind::String(text) | ExprKind::JsonString(text) => Kind::Constant(Value::string(text.as_str())),
            ExprKind::Parenthesized(inner) => return self.node(inner),
            ExprKind::Variable(_) => return self.traversal(syntax, &[]),
            ExprKind::Traversal(base, steps) => return self.traversal(base, steps),
            ExprKind::Template(parts) => match parts.as_slice() {
                [TemplatePart::Interpolation(only)] => return self.node(only),
                parts => return self.template(parts, span),
            },
            ExprKind::Tuple(elements) => Kind::Tuple(self.nodes(elements)),
            ExprKind::Object(items) => self.object(items),
            ExprKind::Call(call) => self.call(call),
            ExprKind::Unary(operator, operand) => Kind::Unary(*operator, Box::new(self.node(operand))),
            ExprKind::Binary(first, rest) => Kind::Binary(
                Box::new(self.node(first)),
                rest.iter().map(|(operator, operand)| (*operator, self.node(operand))).collect(),
            ),
            ExprKind::Conditional { condition, then, otherwise } => {
                Kind::Conditional(Box::new([condition, then, otherwise].map(|part| self.node(part))))
            }
            ExprKind::For(syntax) => self.for_expression(syntax),
        };
        self.finish(kind, span, since)
    }

    fn nodes(&mut self, syntax: &[Expression]) -> Vec<Node> {
        syntax.iter().map(|element| self.node(element)).collect()
    }

    fn number(&mut self, digits: &str, span: &Span) -> Kind {
        match Number::parse(digits) {
            Ok(number) => Kind::Constant(number.into()),
            Err(error) => {
                let detail = format!("This cannot be used as a number: {error}.");
                let report = if error == NumberError::Range { Diagnostic::limit } else { Diagnostic::error };
                self.mistake(report("Invalid number literal", detail).at(span))
            }
        }
    }

    fn object(&mut self, items: &[hcl::ObjectItem]) -> Kind {
        let mut json_keys = std::collections::HashSet::new();
        let mut compiled = Vec::with_capacity(items.len());
        for hcl::ObjectItem { key, value } in items {
            let since = self.clock;
            let mut key_node = self.node(key);
            let error = match key.kind() {
                ExprKind::Traversal(..) if key.traversal().is_ok() => Some(Diagnostic::error(
                    "Ambiguous attribute key",
                    "Put this in parentheses if it is a reference, or in quotes if it is a name with dots.",
                )),
                ExprKind::JsonString(name) if !json_keys.insert(name) => {
                    Some(Diagnostic::error("Duplicate object attribute", format!("{name:?} is already set above.")))
                }
                _ => None,
            };
            if let Some(error) = error {
                key_node = self.finish(Kind::Invalid(error.at(&key.span)), &key.span, since);
            }
            compiled.push((key_node, self.node(value)));
        }
        object_of(compiled)
    }

    fn for_expression(&mut self, syntax: &hcl::For) -> Kind {
        let collection = self.node(&syntax.head.collection);
        self.in_loop(loop_variables(&syntax.head), |compiler| {
            let key = syntax.key.as_ref().map(|key| compiler.node(key));
            let value = compiler.node(&syntax.value);
            let condition = syntax.condition.as_ref().map(|condition| compiler.node(condition));
            Kind::For(Box::new(For { collection, key, value, condition, grouped: syntax.grouped }))
        })
    }

    fn template(&mut self, parts: &[TemplatePart], span: &Span) -> Node {
        let since = self.clock;
        let parts = parts.iter().map(|part| self.template_part(part, span)).collect();
        self.finish(Kind::Template(parts), span, since)
    }

    fn template_part(&mut self, part: &TemplatePart, span: &Span) -> Node {
        let since = self.clock;
        let kind = match part {
            TemplatePart::Literal(text) => return Self::constant(text.as_str(), span),
            TemplatePart::Interpolation(syntax) => return self.node(syntax),
            TemplatePart::If { condition, then, otherwise } => Kind::Conditional(Box::new([
                self.node(condition),
                self.template(then, span),
                self.template(otherwise, span),
            ])),
            TemplatePart::For { head, body } => {
                let collection = self.node(&head.collection);
                let value = self.in_loop(loop_variables(head), |compiler| compiler.template(body, span));
                let each = For { collection, key: None, value, condition: None, grouped: false };
                Kind::Join(Box::new(self.finish(Kind::For(Box::new(each)), span, since)))
            }
        };
        self.finish(kind, span, since)
    }

    fn traversal(&mut self, base: &Expression, mut steps: &[hcl::Step]) -> Node {
        let since = self.clock;
        let mut node = match base.kind() {
            ExprKind::Variable(name) => {
                let (kind, used) = self.name(name, &base.span, steps);
                let span = steps[..used].last().map_or_else(|| base.span.clone(), |last| base.span.to(&last.span));
                steps = &steps[used..];
                self.finish(kind, &span, since)
            }
            _ => self.node(base),
        };
        let (mut compiled, mut span) = (Vec::new(), base.span.to(&node.span));
        for step in steps {
            let level = self.level_since(since);
            let next = self.step(step);
            // In `a.*.id[count.index]`, the part before the index can be shared if it is a node of its own.
            if self.level_since(since) > level && has_splat(&compiled) {
                let prefix = Kind::Traversal(Box::new(node), std::mem::take(&mut compiled));
                node = Node { level: level.unwrap_or(SHARED), ..self.finish(prefix, &span, since) };
            }
            compiled.push(next);
            span = span.to(&step.span);
        }
        if compiled.is_empty() { node } else { self.finish(Kind::Traversal(Box::new(node), compiled), &span, since) }
    }

    fn step(&mut self, step: &hcl::Step) -> Step {
        let kind = match &step.kind {
            hcl::StepKind::Attribute(name) => StepKind::Attribute(nfc(name).into()),
            hcl::StepKind::Index(index) => StepKind::Index(self.node(index)),
            hcl::StepKind::Splat(each) => StepKind::Splat(each.iter().map(|step| self.step(step)).collect()),
        };
        Step { kind, span: step.span.clone() }
    }

    /// Binds a name, and says how many of the steps after it belong to what it names.
    fn name(&mut self, name: &str, span: &Span, steps: &[hcl::Step]) -> (Kind, usize) {
        let iterator = self.loops.iter().enumerate().rev().find_map(|(depth, variables)| {
            variables.iter().find(|(variable, _)| variable == name).map(|(_, part)| (depth, *part))
        });
        if let Some((depth, part)) = iterator {
            self.uses(FIRST_LOOP + depth);
            return match (part, steps.first().map(|step| &step.kind)) {
                (IteratorPart::Both, Some(hcl::StepKind::Attribute(part))) if part == "key" => {
                    (Kind::Iterator(depth, IteratorPart::Key), 1)
                }
                (IteratorPart::Both, Some(hcl::StepKind::Attribute(part))) if part == "value" => {
                    (Kind::Iterator(depth, IteratorPart::Value), 1)
                }
                _ => (Kind::Iterator(depth, part), 0),
            };
        }
        let root = hcl::Ident { name: name.to_owned(), span: span.clone() };
        match self.names {
            Names::Module => match reference::in_expression(&root, steps, self.symbols) {
                Ok((reference, used)) => {
                    self.uses(if reference.subject.varies_by_instance() { INSTANCE } else { SHARED });
                    self.references.push(reference.clone());
                    (Kind::Reference(reference), used)
                }
                Err(error) => (self.mistake(error), 0),
            },
            Names::Template => {
                self.uses(SHARED);
                self.template_variables.push(root);
                (Kind::TemplateVariable(nfc(name).into_owned()), 0)
            }
            Names::None => {
                let error = Diagnostic::error("Variables not allowed", "Only a constant value can be used here.");
                (self.mistake(error.at(span).with_hint("If this is meant as text, put it in quotes.")), 0)
            }
        }
    }
}

fn loop_variables(head: &Loop) -> Vec<(String, IteratorPart)> {
    let key = head.key.clone().map(|key| (key, IteratorPart::Key));
    std::iter::once((head.value.clone(), IteratorPart::Value)).chain(key).collect()
}

fn has_splat(steps: &[Step]) -> bool {
    steps.iter().any(|step| matches!(step.kind, StepKind::Splat(_)))
}

fn object_of(items: Vec<(Node, Node)>) -> Kind {
    let name = |key: &Node| match &key.kind {
        Kind::Constant(name) if !name.has_marks() => name.as_shared_str().cloned(),
        _ => None,
    };
    let (keys, _) = Keys::split(items.iter().filter_map(|(key, _)| Some((name(key)?, ()))));
    if keys.len() < items.len() {
        return Kind::Object(items);
    }
    let attributes = items.into_iter().filter_map(|(key, value)| Some((keys.position(&name(&key)?)?, value))).collect();
    Kind::FixedObject(Box::new(FixedObject { keys, attributes, ty: OnceLock::new() }))
}

fn is_costly(kind: &Kind) -> bool {
    match kind {
        Kind::Constant(_) | Kind::Reference(_) | Kind::Iterator(..) | Kind::TemplateVariable(_) | Kind::Invalid(_) => {
            false
        }
        Kind::Traversal(_, steps) => has_splat(steps),
        _ => true,
    }
}
