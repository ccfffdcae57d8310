//! The syntax tree of expressions, and the ways to read one without evaluating it.

use std::fmt;
use std::sync::Arc;

use crate::{Diagnostic, Source, Span, parser};

/// A name or a block label, with its place.
#[derive(Clone, Debug)]
pub struct Ident {
    pub name: String,
    pub span: Span,
}

/// An expression in either syntax. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Expression {
    pub span: Span,
    kind: Arc<ExprKind>,
}

/// Chains of steps and of operators are flat, so the tree's depth is bounded by [`crate::MAX_NESTING`].
#[derive(Debug)]
pub enum ExprKind {
    Null,
    Bool(bool),
    /// The digits as written. Only JSON numbers have a sign.
    Number(String),
    /// A template with nothing but text.
    String(String),
    /// A JSON string: a template, an expression or plain text, as its reader decides.
    JsonString(String),
    Variable(String),
    /// An expression followed by attribute, index and splat steps.
    Traversal(Expression, Vec<Step>),
    Tuple(Vec<Expression>),
    Object(Vec<ObjectItem>),
    Call(Call),
    Unary(UnaryOp, Expression),
    /// Operators of equal precedence, applied from the left.
    Binary(Expression, Vec<(BinaryOp, Expression)>),
    Conditional {
        condition: Expression,
        then: Expression,
        otherwise: Expression,
    },
    For(Box<For>),
    /// A lone interpolation yields its value unconverted; anything else is joined into a string.
    Template(Vec<TemplatePart>),
    Parenthesized(Expression),
}

#[derive(Debug)]
pub struct Step {
    pub kind: StepKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum StepKind {
    Attribute(String),
    Index(Expression),
    /// `[*]` or `.*`, with the steps that apply to each element.
    Splat(Vec<Step>),
}

#[derive(Debug)]
pub struct ObjectItem {
    /// A bare name is already an [`ExprKind::String`].
    pub key: Expression,
    pub value: Expression,
}

#[derive(Debug)]
pub struct Call {
    /// With its namespace, as in `provider::aws::arn_parse`.
    pub name: Ident,
    pub arguments: Vec<Expression>,
    /// Whether `...` follows the last argument.
    pub expand_last: bool,
}

/// `for key, value in collection`
#[derive(Debug)]
pub struct Loop {
    pub key: Option<String>,
    pub value: String,
    pub collection: Expression,
}

#[derive(Debug)]
pub struct For {
    pub head: Loop,
    /// Present when the result is an object.
    pub key: Option<Expression>,
    pub value: Expression,
    pub condition: Option<Expression>,
    /// Whether `...` groups the values by key.
    pub grouped: bool,
}

#[derive(Debug)]
pub enum TemplatePart {
    Literal(String),
    Interpolation(Expression),
    If { condition: Expression, then: Vec<TemplatePart>, otherwise: Vec<TemplatePart> },
    For { head: Loop, body: Vec<TemplatePart> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

/// A name followed by attributes and literal indexes, such as `module.a["x"].b`.
#[derive(Clone, Debug)]
pub struct Traversal {
    pub root: Ident,
    pub steps: Vec<TraversalStep>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct TraversalStep {
    pub key: Key,
    pub span: Span,
}

/// What a static step selects. Displays as it is written: `.name`, `["key"]` or `[0]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Attribute(String),
    String(String),
    /// The digits as written.
    Number(String),
}

impl Step {
    /// The step's key, if it is an attribute or a literal index.
    pub fn to_static(&self) -> Option<TraversalStep> {
        let key = match &self.kind {
            StepKind::Attribute(name) => Key::Attribute(name.clone()),
            StepKind::Index(index) => match index.kind() {
                ExprKind::String(text) => Key::String(text.clone()),
                ExprKind::Number(digits) => Key::Number(digits.clone()),
                _ => return None,
            },
            StepKind::Splat(_) => return None,
        };
        Some(TraversalStep { key, span: self.span.clone() })
    }
}

impl Expression {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self { span, kind: Arc::new(kind) }
    }

    pub fn kind(&self) -> &ExprKind {
        &self.kind
    }

    /// The text of a string with no interpolation. A JSON string is taken literally.
    pub fn literal_string(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::String(text) | ExprKind::JsonString(text) => Some(text),
            _ => None,
        }
    }

    /// A bare word, such as `all` in `ignore_changes = all`. In JSON, a string that holds one.
    pub fn keyword(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::Variable(name) => Some(name),
            ExprKind::JsonString(text) if crate::is_identifier(text) => Some(text),
            ExprKind::Null => Some("null"),
            ExprKind::Bool(true) => Some("true"),
            ExprKind::Bool(false) => Some("false"),
            _ => None,
        }
    }

    /// The elements of `[a, b]`.
    pub fn list(&self) -> Result<&[Expression], Diagnostic> {
        match self.kind() {
            ExprKind::Tuple(elements) => Ok(elements),
            _ => Err(self.invalid("A list written out in square brackets is required here.")),
        }
    }

    /// The items of `{ a = b }`.
    pub fn map(&self) -> Result<&[ObjectItem], Diagnostic> {
        match self.kind() {
            ExprKind::Object(items) => Ok(items),
            _ => Err(self.invalid("A map written out in braces is required here.")),
        }
    }

    /// The expression as a static traversal. In JSON, a string that holds one.
    ///
    /// A native string is refused: call [`Self::unquoted`] first where the old quoted form is allowed.
    pub fn traversal(&self) -> Result<Traversal, Diagnostic> {
        let invalid = || self.invalid("Only a name followed by attributes and literal indexes is allowed here.");
        let (root, steps) = match self.kind() {
            ExprKind::JsonString(_) => return self.unquoted().map_err(|_| invalid())?.traversal(),
            ExprKind::Traversal(root, steps) => (root, steps.as_slice()),
            _ => (self, [].as_slice()),
        };
        Ok(Traversal {
            root: Ident { name: root.keyword().ok_or_else(invalid)?.to_owned(), span: root.span.clone() },
            steps: steps.iter().map(Step::to_static).collect::<Option<_>>().ok_or_else(invalid)?,
            span: self.span.clone(),
        })
    }

    /// Parses the text of a literal string, of either syntax, as a native expression. Anything else is unchanged.
    pub fn unquoted(&self) -> Result<Expression, Diagnostic> {
        match self.literal_string() {
            Some(text) => parser::expression(&Source::new(self.span.file(), text), Some(&self.span)),
            None => Ok(self.clone()),
        }
    }

    /// Parses a JSON string as a template. Anything else is unchanged.
    pub fn json_template(&self) -> Result<Expression, Diagnostic> {
        match self.kind() {
            ExprKind::JsonString(text) => parser::template(&Source::new(self.span.file(), text), Some(&self.span)),
            _ => Ok(self.clone()),
        }
    }

    fn invalid(&self, detail: &'static str) -> Diagnostic {
        Diagnostic::error("Invalid expression", detail).at(&self.span)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Key::Attribute(name) => write!(f, ".{name}"),
            Key::String(text) => write!(f, "[{text:?}]"),
            Key::Number(digits) => write!(f, "[{digits}]"),
        }
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root.name)?;
        self.steps.iter().try_for_each(|step| step.key.fmt(f))
    }
}
