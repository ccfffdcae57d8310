//! `module` blocks.

use ferrosol_eval::{Expr, Reference};
use ferrosol_hcl::Span;

use super::{Name, ProviderRef, Repetition};

#[derive(Debug, Clone)]
pub struct ModuleCall {
    pub name: Name,
    /// May use variables and locals; the child's [`crate::ModuleNode`] has its value.
    pub source: Expr,
    pub version: Option<Expr>,
    pub repetition: Repetition,
    /// Sorted by name.
    pub arguments: Vec<Argument>,
    /// `None` without a `providers` argument.
    pub providers: Option<Vec<PassedProvider>>,
    pub depends_on: Vec<Reference>,
    pub ignore_nested_deprecations: bool,
    pub span: Span,
    /// Where a missing argument is reported.
    pub body_span: Span,
}

impl ModuleCall {
    pub fn argument(&self, name: &str) -> Option<&Argument> {
        let index = self.arguments.binary_search_by(|argument| (*argument.name).cmp(name)).ok()?;
        self.arguments.get(index)
    }
}

/// The value of one of the child's variables.
#[derive(Debug, Clone)]
pub struct Argument {
    pub name: Name,
    pub value: Expr,
    pub name_span: Span,
}

/// One `in_child = in_parent` of a `providers` argument.
#[derive(Debug, Clone)]
pub struct PassedProvider {
    pub in_child: ProviderRef,
    pub in_parent: ProviderRef,
}
