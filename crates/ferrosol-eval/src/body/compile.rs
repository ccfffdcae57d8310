//! Compiles a body without a schema.

use std::sync::Arc;

use ferrosol_hcl::{self as hcl, Attribute, Diagnostic, Diagnostics, ExprKind, Expression, Item, Schema};

use super::{Body, Compiled, Dynamic, Entry, Form};
use crate::Reference;
use crate::compile::Compiler;
use crate::node::IteratorPart;

const DYNAMIC: Schema<'_> =
    Schema { required: &["for_each"], optional: &["iterator", "labels"], blocks: &[("content", &[])] };

pub(super) fn body(compiler: &mut Compiler<'_>, syntax: &hcl::Body) -> Body {
    let mut compiled = Compiled { syntax: syntax.clone(), entries: Vec::new(), references: Vec::new() };
    for item in syntax.items() {
        match item {
            Item::Block(block) if block.kind == "dynamic" => compiled.add_dynamic(compiler, block),
            Item::Property(property) if declares_dynamic(&property.name, &property.expr) => {
                for block in property.json_blocks(&["type"], compiler.diagnostics) {
                    compiled.add_dynamic(compiler, &block);
                }
            }
            Item::Attribute(attribute) => {
                compiled.add(item.name(), item, Form::Argument(compiler.expr(&attribute.expr)))
            }
            Item::Block(block) => compiled.add(item.name(), item, Form::Block(body(compiler, &block.body))),
            Item::Property(property) => compiled.add(item.name(), item, json(compiler, property)),
        }
    }
    Body(Arc::new(compiled))
}

impl Compiled {
    fn add(&mut self, name: &str, syntax: &Item, form: Form) {
        let start = self.references.len();
        self.references.extend(form.references().into_iter().flatten().cloned());
        let references = start..self.references.len();
        self.entries.push(Entry { name: name.to_owned(), syntax: syntax.clone(), form, references });
    }

    fn add_dynamic(&mut self, compiler: &mut Compiler<'_>, block: &hcl::Block) {
        if compiler.diagnostics.ok(block.check_labels(&["type"])).is_none() {
            return;
        }
        let kind = &block.labels[0];
        if let Some(dynamic) = dynamic(compiler, block, &kind.name) {
            let generated = hcl::Block { kind: kind.name.clone(), kind_span: kind.span.clone(), ..block.clone() };
            self.add(&kind.name, &Item::Block(generated), Form::Dynamic(dynamic));
        }
    }
}

impl Form {
    fn references(&self) -> Vec<&[Reference]> {
        match self {
            Form::Argument(expr) | Form::Json { argument: Some(expr), .. } => vec![expr.references()],
            Form::Block(body) => vec![body.references()],
            Form::Json { blocks, .. } => blocks.iter().flatten().map(Body::references).collect(),
            Form::Dynamic(Dynamic { for_each, labels, content }) => {
                let heads = std::iter::once(for_each).chain(labels).map(|expr| expr.references());
                heads.chain([content.references()]).collect()
            }
        }
    }
}

fn dynamic(compiler: &mut Compiler<'_>, block: &hcl::Block, kind: &str) -> Option<Dynamic> {
    let parts = block.body.content(&DYNAMIC, compiler.diagnostics);
    let content = match parts.blocks.as_slice() {
        [content] => Ok(content),
        [] => Err(Diagnostic::error("Missing dynamic content block", "A dynamic block needs one content block.")
            .at(&block.body.missing_item_span())),
        [_, extra, ..] => {
            Err(Diagnostic::error("Extraneous dynamic content block", "A dynamic block has only one content block.")
                .at(&extra.span))
        }
    };
    let iterator = parts.attribute("iterator").map_or(Ok(kind), |Attribute { expr, .. }| {
        let invalid =
            || Diagnostic::error("Invalid dynamic iterator name", "This must be one bare name.").at(&expr.span);
        expr.keyword().ok_or_else(invalid)
    });
    let labels = parts.attribute("labels").map_or(Ok([].as_slice()), |labels| labels.expr.list());
    let diagnostics = &mut *compiler.diagnostics;
    let (content, iterator, labels) = (diagnostics.ok(content), diagnostics.ok(iterator), diagnostics.ok(labels));
    let for_each = compiler.expr(&parts.attribute("for_each")?.expr);
    compiler.in_loop(vec![(iterator?.to_owned(), IteratorPart::Both)], |compiler| {
        let labels = labels?.iter().map(|label| compiler.expr(label)).collect();
        Some(Dynamic { for_each, labels, content: body(compiler, &content?.body) })
    })
}

fn json(compiler: &mut Compiler<'_>, property: &Attribute) -> Form {
    let argument = (!holds_dynamic(&property.expr)).then(|| compiler.expr(&property.expr));
    let mut not_blocks = Diagnostics::new();
    let blocks = property.json_blocks(&[], &mut not_blocks);
    let reported = compiler.diagnostics.len();
    let blocks = not_blocks.into_result(blocks).map(|all| all.iter().map(|it| body(compiler, &it.body)).collect());
    if argument.is_some() {
        // The same strings were just compiled as an expression.
        compiler.diagnostics.truncate(reported);
    }
    Form::Json { argument, blocks }
}

/// The properties of a JSON object, or of each object in an array.
fn properties(value: &Expression) -> Vec<(&str, &Expression)> {
    match value.kind() {
        ExprKind::Object(items) => items.iter().filter_map(|it| Some((it.key.literal_string()?, &it.value))).collect(),
        ExprKind::Tuple(elements) => elements.iter().flat_map(properties).collect(),
        _ => Vec::new(),
    }
}

fn declares_dynamic(name: &str, value: &Expression) -> bool {
    name == "dynamic"
        && properties(value).iter().any(|(_, block)| properties(block).iter().any(|(name, _)| *name == "for_each"))
}

fn holds_dynamic(value: &Expression) -> bool {
    properties(value).iter().any(|(name, value)| declares_dynamic(name, value) || holds_dynamic(value))
}
