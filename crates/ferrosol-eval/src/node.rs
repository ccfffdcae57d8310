//! The compiled form of an expression.

use std::sync::OnceLock;

use ferrosol_functions::Function;
use ferrosol_hcl::{BinaryOp, Diagnostic, Span, UnaryOp};
use ferrosol_value::{Keys, Str, Type, Value};

use crate::{Reference, TypeConstraint};

/// The fastest-changing thing that a node depends on. It need not be evaluated again until that changes.
pub(crate) type Level = usize;
/// The same for all instances of a declaration.
pub(crate) const SHARED: Level = 0;
/// Depends on `count`, `each` or `self`.
pub(crate) const INSTANCE: Level = 1;
/// Depends on the iterator of the outermost loop. Each loop within it is one level higher.
pub(crate) const FIRST_LOOP: Level = 2;

pub(crate) struct Node {
    pub kind: Kind,
    pub span: Span,
    pub level: Level,
    /// Unique in the process; present if the node costs more than remembering its value does.
    pub memo_id: Option<u64>,
}

pub(crate) enum Kind {
    Constant(Value),
    Reference(Reference),
    /// A variable of the loop at this depth, counting the outermost as 0.
    Iterator(usize, IteratorPart),
    /// A member of the variables given to `templatefile` or `templatestring`.
    TemplateVariable(String),
    /// Fails if it is evaluated.
    Invalid(Diagnostic),
    Traversal(Box<Node>, Vec<Step>),
    Tuple(Vec<Node>),
    Object(Vec<(Node, Node)>),
    FixedObject(Box<FixedObject>),
    Call(Box<Call>),
    Unary(UnaryOp, Box<Node>),
    Binary(Box<Node>, Vec<(BinaryOp, Node)>),
    /// The condition and both results.
    Conditional(Box<[Node; 3]>),
    For(Box<For>),
    /// Joins its parts into a string.
    Template(Vec<Node>),
    /// Joins the strings that a `for` directive yields.
    Join(Box<Node>),
}

#[derive(Clone, Copy)]
pub(crate) enum IteratorPart {
    Key,
    Value,
    /// An object with `key` and `value`, as a `dynamic` block has.
    Both,
}

/// An object whose keys are distinct constants, so that all its values can share them.
pub(crate) struct FixedObject {
    pub keys: Keys,
    /// As they are written, each with the position of its key.
    pub attributes: Vec<(usize, Node)>,
    /// Of the first value that had no undecided part. Most later ones share it.
    pub ty: OnceLock<Type>,
}

pub(crate) struct Step {
    pub kind: StepKind,
    pub span: Span,
}

pub(crate) enum StepKind {
    Attribute(Str),
    Index(Node),
    Splat(Vec<Step>),
}

pub(crate) struct Call {
    pub callee: Callee,
    pub name: Str,
    pub arguments: Vec<Node>,
    pub expand_last: bool,
}

pub(crate) enum Callee {
    BuiltIn(&'static Function),
    Provider(Reference),
    Try,
    Can,
    TemplateFile,
    TemplateString,
    /// The type is the second argument, which is not among the call's.
    Convert(TypeConstraint),
    EncodeExpr,
    EncodeTfvars,
    DecodeTfvars,
    Unknown,
}

pub(crate) struct For {
    pub collection: Node,
    pub key: Option<Node>,
    pub value: Node,
    pub condition: Option<Node>,
    pub grouped: bool,
}

/// The functions that need the evaluator or the parser, and so are not in `ferrosol_functions`.
pub(crate) const SPECIAL_FUNCTIONS: [&str; 5] = ["can", "convert", "templatefile", "templatestring", "try"];
