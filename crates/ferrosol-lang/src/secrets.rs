//! Keeping the values of sensitive variables out of messages.

use ferrosol_hcl::{Diagnostic, Diagnostics, Source, Span};

use crate::decl::Variable;

impl Variable {
    /// The mistakes in an expression for its value. If that is secret, they quote no part of it.
    pub(crate) fn discreet(&self, mistakes: Diagnostics) -> Diagnostics {
        if !self.is_secret() {
            return mistakes;
        }
        let hide = |mistake| {
            let mut mistake = without_snippet(mistake);
            // A detail may name a key or an attribute.
            mistake.detail = format!("The value of var.{} cannot be read.", self.name).into();
            mistake
        };
        mistakes.into_iter().map(hide).collect()
    }
}

pub(crate) fn without_snippet(mut diagnostic: Diagnostic) -> Diagnostic {
    diagnostic.span = diagnostic.span.as_ref().map(concealed);
    diagnostic.values.clear();
    diagnostic
}

/// The same file, line and column, with a placeholder for the text.
pub(crate) fn concealed(span: &Span) -> Span {
    let lead = "\n".repeat(span.line() - 1) + &" ".repeat(span.start().column - 1);
    let source = Source::new(span.file(), format!("{lead}(not shown, as it may be sensitive)"));
    Span::new(&source, lead.len(), source.text().len())
}
