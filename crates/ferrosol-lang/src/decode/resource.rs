//! `resource`, `data`, `ephemeral`, `provisioner` and `check` blocks.

use ferrosol_eval::{Expr, Reference, Subject};
use ferrosol_hcl::{Block, Content, Diagnostic, Schema};
use ferrosol_model::addr::Mode;
use ferrosol_value::Value;

use super::{Decoder, Merged, mode_of, unsupported};
use crate::decl::{Check, ProviderRef, Provisioner, Resource, When};

const META_ARGUMENTS: &[&str] = &["count", "for_each", "provider", "depends_on"];
const READ_BLOCKS: &[(&str, &[&str])] = &[("locals", &[]), ("lifecycle", &[]), ("_", &[])];
const MANAGED_BLOCKS: &[(&str, &[&str])] =
    &[("locals", &[]), ("lifecycle", &[]), ("_", &[]), ("connection", &[]), ("provisioner", &["type"])];

const PROVISIONER: Schema<'static> =
    Schema { required: &[], optional: &["when", "on_failure"], blocks: &[("connection", &[]), ("_", &[])] };
const LOCAL_EXEC: Schema<'static> =
    Schema { required: &["command"], optional: &["working_dir", "interpreter", "environment", "quiet"], blocks: &[] };

impl Decoder {
    pub(super) fn resource(&mut self, merged: &Merged) -> Option<Resource> {
        let (block, mode) = (&merged.block, mode_of(&merged.block));
        let [type_label, name_label] = &block.labels[..] else { return None };
        let blocks = if mode == Mode::Managed { MANAGED_BLOCKS } else { READ_BLOCKS };
        let schema = Schema { required: &[], optional: META_ARGUMENTS, blocks };
        let (content, rest) = block.body.partial_content(&schema, &mut self.diagnostics);
        self.reserved_blocks(&content, &["locals"], &block.kind);
        if merged.check.is_some() {
            self.check_scoped_data(&content);
        }
        let settings = self.lifecycle_content(&content, merged);
        let rest = self.with_escaped(&content, rest);
        let provider = content.attribute("provider").and_then(|attribute| self.provider_ref(&attribute.expr));
        Some(Resource {
            mode,
            type_name: self.name(type_label, "resource type name"),
            name: self.name(name_label, "resource name"),
            repetition: self.repetition(&content, settings.attribute("enabled")),
            provider: provider.unwrap_or_else(|| ProviderRef::implied_by(&type_label.name)),
            depends_on: self.depends_on(&content),
            lifecycle: self.lifecycle(&settings, mode),
            provisioners: self.provisioners(&content),
            connection: self.connection(&content),
            body: self.body(&rest),
            check: merged.check,
            span: block.span.clone(),
            type_span: type_label.span.clone(),
        })
    }

    fn check_scoped_data(&mut self, content: &Content) {
        for attribute in ["count", "for_each"].into_iter().filter_map(|name| content.attribute(name)) {
            let detail = "A data source in a check block has exactly one instance.";
            self.error(&attribute.name_span, format!("Invalid {:?} attribute", attribute.name), detail);
        }
        for block in content.blocks_of("lifecycle") {
            let detail = "A data source in a check block has no lifecycle settings. Use the check's assert blocks.";
            self.error(&block.span, "Invalid lifecycle block", detail);
        }
    }

    pub(super) fn provisioners(&mut self, content: &Content) -> Vec<Provisioner> {
        content.blocks_of("provisioner").filter_map(|block| self.provisioner(block)).collect()
    }

    /// The references of a `connection` block.
    pub(super) fn connection(&mut self, content: &Content) -> Vec<Reference> {
        let Some(block) = self.single(content, "connection") else { return Vec::new() };
        let detail = "Only the remote-exec and file provisioners connect, and Ferrosol runs neither.";
        self.warn(&block.span, "Unused connection block", detail);
        self.body(&block.body).references().to_vec()
    }

    fn provisioner(&mut self, block: &Block) -> Option<Provisioner> {
        let (meta, rest) = block.body.partial_content(&PROVISIONER, &mut self.diagnostics);
        let destroys = self.keyword(&meta, "when", &["create", "destroy"]) == Some("destroy");
        let continue_on_failure = self.keyword(&meta, "on_failure", &["continue", "fail"]) == Some("continue");
        let kind = &block.labels.first()?.name;
        if kind != "local-exec" {
            let remedy = "Only local-exec is available. It can run ssh or scp.";
            self.diagnostics.push(unsupported(&block.span, &format!("{kind:?} provisioner"), remedy));
            return None;
        }
        let content = self.with_escaped(&meta, rest).content(&LOCAL_EXEC, &mut self.deferred);
        let missing = || Expr::from_value(Value::DYNAMIC, block.span.clone());
        let provisioner = Provisioner {
            when: if destroys { When::Destroy } else { When::Create },
            continue_on_failure,
            command: self.argument(&content, "command").unwrap_or_else(missing),
            working_dir: self.argument(&content, "working_dir"),
            interpreter: self.argument(&content, "interpreter"),
            environment: self.argument(&content, "environment"),
            quiet: self.argument(&content, "quiet"),
            connection: self.connection(&meta),
            span: block.span.clone(),
        };
        if destroys {
            self.check_destroy_references(&provisioner);
        }
        Some(provisioner)
    }

    fn check_destroy_references(&mut self, provisioner: &Provisioner) {
        use Subject::*;
        for reference in provisioner.references() {
            let subject = &*reference.subject;
            if matches!(
                subject,
                Variable(_) | Local(_) | Resource { .. } | ModuleCall(_) | ModuleOutput { .. } | EachValue
            ) {
                let detail = format!("{subject} may be gone by the time that this object is destroyed.");
                let error = Diagnostic::error("Invalid reference from destroy provisioner", detail);
                let hint =
                    "Refer only to self, count.index and each.key: keep other values in an argument of the resource.";
                self.diagnostics.push(error.at(&reference.span).with_hint(hint));
            }
        }
    }

    pub(super) fn check(&mut self, merged: &Merged) -> Option<Check> {
        let block = &merged.block;
        let content =
            block.body.content(&Schema { blocks: &[("assert", &[])], ..Schema::default() }, &mut self.diagnostics);
        if content.blocks.is_empty() {
            self.error(&block.span, "Zero assert blocks", "A check block needs at least one assert block.");
        }
        Some(Check {
            name: self.name(block.labels.first()?, "check block name"),
            data: None,
            asserts: self.conditions(&content, "assert"),
            span: block.span.clone(),
        })
    }
}
