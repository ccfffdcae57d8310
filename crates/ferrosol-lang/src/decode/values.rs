//! `variable`, `locals` and `output` blocks.

use ferrosol_eval::{Subject, TypeConstraint, literal};
use ferrosol_hcl::{Attribute, Block, Body, Content, Diagnostics, Schema, Span};
use ferrosol_value::Value;

use super::{Decoder, Merged};
use crate::decl::{Local, Output, Spanned, Variable};

const VARIABLE: Schema<'static> = Schema {
    required: &[],
    optional: &["description", "default", "type", "sensitive", "ephemeral", "nullable", "const", "deprecated"],
    blocks: &[("validation", &[])],
};

const OUTPUT: Schema<'static> = Schema {
    required: &["value"],
    optional: &["description", "type", "depends_on", "sensitive", "ephemeral", "deprecated"],
    blocks: &[("precondition", &[]), ("postcondition", &[])],
};

/// Names that a `module` block uses for itself, and so could not pass on.
const RESERVED: [&str; 10] =
    ["source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals", "provider", "_"];

impl Decoder {
    pub fn variable(&mut self, block: &Block) -> Option<Variable> {
        self.merged_variable(&block.clone().into())
    }

    pub(super) fn merged_variable(&mut self, merged: &Merged) -> Option<Variable> {
        let block = &merged.block;
        let label = block.labels.first()?;
        let content = block.body.content(&VARIABLE, &mut self.diagnostics);
        if RESERVED.contains(&label.name.as_str()) {
            let detail = format!("The name {:?} has a meaning of its own in module blocks.", label.name);
            self.error(&label.span, "Invalid variable name", detail);
        }
        let mut variable = Variable {
            name: self.name(label, "variable name"),
            description: self.text(&content, "description").map(|text| text.value),
            constraint: self.constraint(&content).map(|constraint| constraint.value),
            default: None,
            nullable: self.flag(&content, "nullable").unwrap_or(true),
            sensitive: self.flag(&content, "sensitive").unwrap_or(false),
            ephemeral: self.flag(&content, "ephemeral").unwrap_or(false),
            constant: self.flag(&content, "const").unwrap_or(false),
            deprecated: self.text(&content, "deprecated").map(|text| text.value),
            validations: self.conditions(&content, "validation"),
            span: block.span.clone(),
        };
        if let Some(default) = content.attribute("default") {
            let at = merged.overridden_at.as_ref().unwrap_or(&default.expr.span);
            variable.default =
                Some(self.default_value(&variable, default, &merged.earlier, at).unwrap_or(Value::DYNAMIC));
        }
        self.check_variable(&variable);
        Some(variable)
    }

    fn constraint(&mut self, content: &Content) -> Option<Spanned<TypeConstraint>> {
        let syntax = &content.attribute("type")?.expr;
        Some(Spanned { value: self.diagnostics.ok(TypeConstraint::parse(syntax))?, span: syntax.span.clone() })
    }

    fn default_value(
        &mut self,
        variable: &Variable,
        default: &Attribute,
        earlier: &[Body],
        at: &Span,
    ) -> Option<Value> {
        let mut value = self.diagnostics.ok(literal(&default.expr))?;
        // A default passes through each type that an override has replaced since it was written.
        for (content, _) in earlier.iter().map(|body| body.partial_content(&VARIABLE, &mut Diagnostics::new())) {
            let has_this_default = content.attribute("default").is_some_and(|old| old.span == default.span);
            let replaced = content.attribute("type").filter(|_| has_this_default);
            let constraint = replaced.and_then(|attribute| TypeConstraint::parse(&attribute.expr).ok());
            value = constraint.and_then(|constraint| constraint.convert(&value).ok()).unwrap_or(value);
        }
        let problem = match variable.convert(&value) {
            Ok(value) if value.is_null() && !variable.nullable => "It is null, but nullable is false.".to_owned(),
            Ok(value) => return Some(value),
            Err(problem) => format!("It does not fit the variable's type: {problem}."),
        };
        let at = if variable.is_secret() { &crate::inputs::concealed(at) } else { at };
        self.error(at, "Invalid default value for variable", problem);
        None
    }

    fn check_variable(&mut self, variable: &Variable) {
        for (is_set, word) in [(variable.sensitive, "sensitive"), (variable.ephemeral, "ephemeral")] {
            if is_set && variable.constant {
                let detail = format!("A const variable is used and stored by init, so it cannot be {word}.");
                self.error(&variable.span, format!("Const variable cannot be {word}"), detail);
            }
        }
        let own = Subject::Variable(variable.name.to_string());
        for validation in &variable.validations {
            let references = validation.condition.references();
            if !references.is_empty() && references.iter().all(|reference| *reference.subject != own) {
                let detail = format!("The condition must refer to {own}, the value that it checks.");
                self.error(validation.condition.span(), "Invalid variable validation condition", detail);
            }
        }
    }

    pub(super) fn local(&mut self, attribute: &Attribute) -> Option<Local> {
        let label = ferrosol_hcl::Ident { name: attribute.name.clone(), span: attribute.name_span.clone() };
        let name = self.name(&label, "local value name");
        Some(Local { name, value: self.expr(&attribute.expr), span: attribute.span.clone() })
    }

    pub(super) fn output(&mut self, merged: &Merged) -> Option<Output> {
        let block = &merged.block;
        let content = block.body.content(&OUTPUT, &mut self.diagnostics);
        for postcondition in content.blocks_of("postcondition") {
            self.error(&postcondition.kind_span, "Postconditions are not allowed", "An output has only preconditions.");
        }
        Some(Output {
            name: self.name(block.labels.first()?, "output name"),
            description: self.text(&content, "description").map(|text| text.value),
            constraint: self.constraint(&content),
            sensitive: self.flag(&content, "sensitive").unwrap_or(false),
            ephemeral: self.flag(&content, "ephemeral").unwrap_or(false),
            deprecated: self.text(&content, "deprecated"),
            depends_on: self.depends_on(&content),
            preconditions: self.conditions(&content, "precondition"),
            value: self.argument(&content, "value")?,
            span: block.span.clone(),
        })
    }
}
