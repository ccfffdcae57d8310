//! `replace_triggered_by`.

use ferrosol_change::identical;
use ferrosol_hcl::Diagnostic;
use ferrosol_lang::decl::{Name, ReferenceStep, Trigger};
use ferrosol_model::addr::{AbsInstance, InstanceKey};
use ferrosol_model::plan::{Action, ResourceChange};
use ferrosol_value::{Path, PathStep, Type, Value};

use super::planner::Planner;
use crate::failure::Fallible;
use crate::graph::Binding;
use crate::ids::{InstanceId, NodeId};
use crate::lifecycle::mentioning;
use crate::values::ValueShape;

impl Planner {
    /// The instances whose changes make this one be replaced.
    pub(super) fn fired_triggers(&self, instance_id: InstanceId) -> Fallible<Vec<(AbsInstance, Option<Name>)>> {
        let graph = &self.walk.graph;
        let mut fired = Vec::new();
        for trigger in graph.declared(instance_id.node).into_iter().flat_map(|it| &it.lifecycle.replace_triggered_by) {
            if let Binding::Resource(node) =
                graph.bindings[graph.nodes[instance_id.node].module][trigger.reference.slot.index()]
            {
                let attribute = trigger.steps.iter().find_map(|step| match step {
                    ReferenceStep::Attribute(name) => Some(name.clone()),
                    ReferenceStep::Index(_) => None,
                });
                fired.extend(self.fire(instance_id, trigger, node)?.map(|change| (change.address.clone(), attribute)));
            }
        }
        Ok(fired)
    }

    fn fire(&self, instance_id: InstanceId, trigger: &Trigger, node: NodeId) -> Fallible<Option<&ResourceChange>> {
        let Some(instances) = self.walk.values.instances(node).and_then(|all| all.get(instance_id.module_instance))
        else {
            return Ok(None);
        };
        let has_computed_key =
            |step: &ReferenceStep| matches!(step, ReferenceStep::Index(key) if !key.references().is_empty());
        if self.walk.values.is_placeholder(instance_id) && trigger.steps.iter().any(has_computed_key)
            || instances.expansion.is_unknown()
        {
            return Ok(None);
        }
        let changed = |index| {
            let entry = self
                .entry_at(InstanceId { node, module_instance: instance_id.module_instance, index })
                .filter(|it| it.deferral.is_none());
            let change = entry?.change.as_deref();
            change.filter(|change| change.action == Action::Update || change.action.is_replace())
        };
        if trigger.steps.is_empty() {
            let first = instances.first_changed.get_or_init(|| instances.indexes().find(|it| changed(*it).is_some()));
            return Ok(first.and_then(changed));
        }

        let steps = trigger.steps.iter().map(|step| self.evaluate_step(instance_id, step));
        let mut steps = steps.collect::<Result<Vec<_>, _>>()?.into_iter().peekable();
        let key = match steps.next_if(|step| !matches!(step, PathStep::Attr(_))) {
            Some(PathStep::Index(index)) => InstanceKey::Int(index.try_into().unwrap_or(i64::MAX)),
            Some(PathStep::Key(key)) => InstanceKey::Str(key),
            _ => InstanceKey::None,
        };
        let Some(index) = instances.expansion.position(&key) else {
            let address = instances.address.instance(key);
            if self.loaded_at(node, &address).is_some()
                || instances.expansion.shape == ValueShape::Single && address.key.is_none()
            {
                return Ok(None);
            }
            let detail = format!("replace_triggered_by names {address}, which does not exist.");
            let error = Diagnostic::error("Invalid replace_triggered_by element", detail);
            return Err(mentioning(error, Some(&trigger.span)).into());
        };
        let path: Path = steps.collect();
        Ok(changed(index).filter(|change| path.is_root() || self.differs_at(change, &path, trigger)))
    }

    fn evaluate_step(&self, instance_id: InstanceId, step: &ReferenceStep) -> Fallible<PathStep> {
        let expr = match step {
            ReferenceStep::Attribute(name) => return Ok(PathStep::Attr(name.clone())),
            ReferenceStep::Index(expr) => expr,
        };
        let key = expr.evaluate(&self.walk.values.scope_at(instance_id))?;
        match (key.as_shared_str(), key.as_i64().and_then(|index| usize::try_from(index).ok())) {
            (Some(key), _) => Ok(PathStep::Key(key.clone())),
            (_, Some(index)) => Ok(PathStep::Index(index)),
            _ => Err(Diagnostic::error("Invalid index", "The key must be a string or a whole number.")
                .at(expr.span())
                .into()),
        }
    }

    fn differs_at(&self, change: &ResourceChange, path: &Path, trigger: &Trigger) -> bool {
        let (before, after) = (&change.before, &change.after);
        let differs = |before: Option<&Value>, after: Option<&Value>| match before.zip(after) {
            Some((before, after)) => {
                !identical(&before.unmarked_deep(), &after.unmarked_deep())
                    || before.sensitive_paths() != after.sensitive_paths()
            }
            None => before.is_some() != after.is_some(),
        };
        let fires = differs(strictly_at(before, path), strictly_at(after, path));
        if !fires && differs(before.at(path), after.at(path)) {
            let detail = "This value has changed, but replaces nothing: as in Terraform, a map's key must be written \
                          in brackets here, and an object's attribute with a dot.";
            let warning = Diagnostic::warning("This trigger cannot fire", detail).at(&trigger.span);
            self.walk.effects.reporter.report(warning.with_hint("Write map[\"key\"] and object.attribute."));
        }
        fires
    }
}

/// The part at a path, where a dot reaches only into objects, and a quoted key only into maps.
fn strictly_at<'a>(value: &'a Value, path: &Path) -> Option<&'a Value> {
    path.steps().iter().try_fold(value, |value, step| match (value.ty(), step) {
        (Type::Map(_), PathStep::Attr(_)) | (Type::Object(_), PathStep::Key(_)) => None,
        _ if value.is_unknown() => Some(value),
        _ => value.step(step),
    })
}
