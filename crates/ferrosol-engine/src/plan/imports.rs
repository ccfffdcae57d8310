//! `import` blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::ROOT;
use ferrosol_lang::decl::Import;
use ferrosol_model::addr::{AbsInstance, InstanceKey};
use ferrosol_model::plan::{Importing, PlanMode};
use foldhash::HashSet;

use super::managed::{as_found, identity_of};
use super::planner::{PlanEntry, Planner};
use crate::evaluate::undeclared_target;
use crate::failure::{FailOr, Fallible};
use crate::ids::{InstanceId, ModuleInstanceId, NodeId};
use crate::lifecycle::{Decision, mentioning};
use crate::values::marked;

/// What to import, by its target.
type Imports<'a> = BTreeMap<AbsInstance, (Importing, &'a Import)>;

impl Planner {
    /// What to import into the `selected` instances of a declared resource.
    pub(super) fn imports_of(
        &self,
        node: NodeId,
        selected: &[InstanceId],
    ) -> Fallible<BTreeMap<InstanceId, Importing>> {
        let walk = &self.walk;
        let mut errors = Diagnostics::new();
        let mut by_instance = BTreeMap::new();
        for (address, (importing, block)) in self.expand_imports(node, &self.importing_instances(node, selected))? {
            if let Some(instance_id) = walk.values.instance_id_of(node, &address) {
                by_instance.insert(instance_id, importing);
            } else if !walk.values.may_be_declared(node, &address) && self.inputs.state.current(&address).is_none() {
                let detail = format!("An import block names {address}, which the configuration does not declare.");
                let error = Diagnostic::error("Configuration for import target does not exist", detail);
                errors
                    .push(mentioning(error, Some(&block.span)).with_hint("Check its keys against count and for_each."));
            }
        }
        errors.fail_or(by_instance)
    }

    /// Imports into a resource that has no block yet, so that one can be written.
    pub(super) async fn plan_generated(self: &Arc<Self>, node: NodeId) -> Fallible<Vec<Fallible<PlanEntry>>> {
        if self.mode() != PlanMode::Normal {
            return Ok(self.plan_removals(node).await);
        }
        let mut items = Vec::new();
        for (address, (importing, block)) in self.expand_imports(node, &[ModuleInstanceId::ONLY])? {
            if !self.inputs.options.generate_config {
                let hint = "Write its resource block, or have one written with -generate-config-out=FILE.";
                return Err(undeclared_target(block, &address).with_hint(hint).into());
            }
            items.push((node, address, importing));
        }
        Ok(self.each(node, items, |this, (node, address, it)| Box::pin(this.generate(node, address, it))).await)
    }

    async fn generate(&self, node: NodeId, address: AbsInstance, importing: Importing) -> Fallible<PlanEntry> {
        let instance = self.walk.instance(node, address, InstanceKey::None)?;
        let stored = self.loaded_at(node, &instance.address).and_then(|loaded| loaded.prior().current.clone());
        let importing = stored.is_none().then_some(importing);
        let object = match (&importing, stored) {
            (Some(importing), _) => instance.import(importing).await?.ok(),
            (None, stored) => stored,
        };
        let object = object.ok_or_else(|| {
            let detail =
                format!("The provider cannot import {} until its own configuration is known.", instance.address);
            Diagnostic::error("Cannot generate configuration yet", detail)
        })?;
        let value = marked(instance.schema, &object);
        let suggested = instance.acceptable_config(&instance.suggest_config(&object).await?).await;
        let suggested = instance.settled_config(&object, suggested).await;
        let mut entry = PlanEntry::new(instance.address.clone(), instance.provider_address.clone());
        let mut change = self.change(&entry, Decision::NO_OP, value.clone(), value);
        (change.before_identity, change.after_identity) = (identity_of(Some(&object)), identity_of(Some(&object)));
        (change.importing, change.generated_config) =
            (importing.map(|it| as_found(it, Some(&object))), Some(suggested));
        (entry.change, entry.prior) = (Some(Box::new(change)), Some(Some(object)));
        Ok(entry)
    }

    /// The instances of the importing module whose blocks count. In one that a partial plan leaves out, what they read
    /// has no value.
    pub(super) fn importing_instances(&self, node: NodeId, selected: &[InstanceId]) -> Vec<ModuleInstanceId> {
        let walk = &self.walk;
        let importer = walk.graph.resources[&node].importer;
        if importer == ROOT {
            return vec![ModuleInstanceId::ONLY];
        }
        let depth = walk.graph.paths[importer].names().len();
        let holder = |instance_id: &InstanceId| &walk.values.instances_at(*instance_id).address.module.steps()[..depth];
        let holders = self.inputs.selection.is_partial().then(|| selected.iter().map(holder).collect::<HashSet<_>>());
        let module_instances =
            walk.values.module_instances(importer).iter_enumerated().filter(|(_, module_instance)| {
                let is_selected =
                    holders.as_ref().is_none_or(|holders| holders.contains(module_instance.address.steps()));
                is_selected && !module_instance.is_placeholder && module_instance.overridden.is_none()
            });
        module_instances.map(|(index, _)| index).collect()
    }

    fn expand_imports(&self, node: NodeId, module_instances: &[ModuleInstanceId]) -> Fallible<Imports<'_>> {
        let (mut imports, mut errors) = (Imports::new(), Diagnostics::new());
        for (block, module_instance) in self
            .walk
            .graph
            .import_blocks(node)
            .flat_map(|it| module_instances.iter().map(move |module_instance| (it, *module_instance)))
        {
            let expanded = errors.ok(self.walk.evaluation().expand_import(node, block, module_instance));
            if matches!(expanded, Some(None)) {
                self.defer(node);
            }
            for (address, importing) in expanded.flatten().into_iter().flatten() {
                if let Some((_, first)) = imports.insert(address.clone(), (importing, block)) {
                    let detail =
                        format!("{address} is also the target at {}:{}.", first.span.file(), first.span.line());
                    // As in the peers, the last one wins where for_each makes the overlap.
                    match first.for_each.is_some() || block.for_each.is_some() {
                        true => self
                            .walk
                            .effects
                            .reporter
                            .report(Diagnostic::warning("Duplicate import", detail).at(&block.to.span)),
                        false => errors.push(Diagnostic::error("Duplicate import", detail).at(&block.to.span)),
                    }
                }
            }
        }
        errors.fail_or(imports)
    }
}
