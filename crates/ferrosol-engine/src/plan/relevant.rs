//! Which resource attributes feed the changes, by the references as they are written. Tools read this list in the
//! JSON plan, so it is exactly the peers', with their quirks; `trace` finds what was really read.

use std::collections::BTreeMap;

use ferrosol_change::Block;
use ferrosol_eval::{Body, Reference, Subject};
use ferrosol_hcl::{Key, TraversalStep};
use ferrosol_lang::{ModuleId, ROOT};
use ferrosol_model::addr::{InstanceKey, Mode, ModuleInstance};
use ferrosol_model::plan::{Action, Plan, PlanMode, RelevantAttribute};
use ferrosol_value::{Path, PathStep, Type};
use foldhash::{HashMap, HashSet};

use super::planner::{PlanEntry, Planner};
use crate::graph::{Binding, NodeKind, inner_steps, key_of, literal_key};
use crate::ids::NodeId;
use crate::walk::Walk;

/// A reference in one instance of a module, with the resource whose block holds it.
type Mention<'a> = (ModuleId, ModuleInstance, &'a Reference, Option<NodeId>);

struct RelevanceSearch<'a> {
    walk: &'a Walk,
    pending: Vec<Mention<'a>>,
    seen: HashMap<ModuleInstance, HashSet<*const Reference>>,
    found: BTreeMap<String, RelevantAttribute>,
}

impl Planner {
    pub(super) fn relevant_attributes(&self, plan: &Plan) -> Vec<RelevantAttribute> {
        let (walk, graph) = (&self.walk, &self.walk.graph);
        let mut search =
            RelevanceSearch { walk, pending: Vec::new(), seen: HashMap::default(), found: BTreeMap::new() };
        let mut last = None;
        let is_dropped = |entry: &PlanEntry| {
            let is_destroyed = plan.mode == PlanMode::Destroy && self.inputs.selection.destroys(&entry.address);
            is_destroyed
                && entry.address.resource.mode == Mode::Data
                && plan.prior_state.current(&entry.address).is_some()
        };
        let changes =
            |(_, it): &(NodeId, &PlanEntry)| it.action() != Action::NoOp && it.deferral.is_none() || is_dropped(it);
        for (node, entry) in self.all_entries().filter(changes) {
            if let Some(resource) = graph.declared(node).filter(|_| last != Some((node, &entry.address.module))) {
                search.add(graph.nodes[node].module, &entry.address.module, resource.body.references(), Some(node));
            }
            last = Some((node, &entry.address.module));
        }
        for output in &graph.module(ROOT).outputs {
            if plan.outputs.get(&*output.name).is_some_and(|change| change.action != Action::NoOp) {
                search.add(ROOT, &ModuleInstance::root(), output.value.references(), None);
            }
        }
        for (node, index, module_instance) in self.module_outputs().filter(|_| plan.mode != PlanMode::Destroy) {
            let module = graph.nodes[node].module;
            search.add(
                module,
                &walk.values.module_instances(module)[module_instance].address,
                graph.module(module).outputs[index].value.references(),
                None,
            );
        }
        while let Some(mention) = search.pending.pop() {
            search.follow(mention);
        }
        search.found.into_values().collect()
    }
}

impl<'a> RelevanceSearch<'a> {
    fn add(
        &mut self,
        id: ModuleId,
        at: &ModuleInstance,
        references: impl IntoIterator<Item = &'a Reference>,
        holder: Option<NodeId>,
    ) {
        let seen = self.seen.entry(at.clone()).or_default();
        for reference in references {
            if seen.insert(std::ptr::from_ref(reference)) {
                self.pending.push((id, at.clone(), reference, holder));
            }
        }
    }

    fn follow(&mut self, (id, at, reference, holder): Mention<'a>) {
        let graph = &*self.walk.graph;
        match graph.bindings[id][reference.slot.index()] {
            Binding::Resource(node) => self.follow_resource(id, &at, reference, node),
            Binding::Value(node) => match (graph.nodes[node].kind, graph.config.modules[id].parent, at.parent()) {
                (NodeKind::Local(index), ..) => {
                    self.add(id, &at, graph.module(id).locals[index].value.references(), None)
                }
                (NodeKind::Variable(index), Some((parent, _)), Some(caller)) => {
                    let argument =
                        graph.config.call_of(id).and_then(|it| it.argument(&graph.module(id).variables[index].name));
                    self.add(parent, &caller, argument.into_iter().flat_map(|it| it.value.references()), None);
                }
                _ => {}
            },
            Binding::Call(child, output) => {
                let Some(call) = graph.config.call_of(child) else { return };
                let is_computed = matches!(*reference.subject, Subject::ModuleOutput { computed_key: true, .. });
                let key = reference.steps.first().and_then(|step| key_of(&step.key)).filter(|_| !is_computed);
                let inner = at.child(call.name.clone(), key.unwrap_or(InstanceKey::None));
                let outputs = graph.module(child).outputs.iter().enumerate();
                let read = outputs.filter(|(index, _)| is_computed || output.is_none_or(|output| output == *index));
                self.add(child, &inner, read.flat_map(|(_, output)| output.value.references()), None);
            }
            Binding::Other => {
                if matches!(*reference.subject, Subject::CountIndex | Subject::EachKey | Subject::EachValue) {
                    let repetition = holder.and_then(|node| graph.declared(node)?.repetition.expr());
                    self.add(id, &at, repetition.into_iter().flat_map(|expr| expr.references()), None);
                }
            }
        }
    }

    fn follow_resource(&mut self, id: ModuleId, at: &ModuleInstance, reference: &Reference, node: NodeId) {
        let graph = &*self.walk.graph;
        let (Some(declared), Some(schema)) = (graph.declared(node), self.walk.values.schema_of(node)) else { return };
        let resource = graph.resources[&node].address.resource.absolute(at.clone());
        let resource = resource.instance(literal_key(reference).unwrap_or(InstanceKey::None));
        let attribute = typed_path(schema.implied_type(), inner_steps(reference));
        let names: Vec<_> = attribute.steps().iter().filter_map(PathStep::name).collect();
        self.add(id, at, references_at(&declared.body, &schema.block, &names), Some(node));
        self.found.insert(format!("{resource} {attribute}"), RelevantAttribute { resource, attribute });
    }
}

/// The steps as far as the schema says what they lead into.
fn typed_path(mut ty: &Type, steps: &[TraversalStep]) -> Path {
    let mut path = Path::root();
    for step in steps {
        let (step, inner) = match (ty, &step.key) {
            (Type::Object(object), Key::Attribute(name) | Key::String(name)) => {
                (PathStep::Attr(name.as_str().into()), object.get(name))
            }
            (Type::Map(element), Key::Attribute(key) | Key::String(key)) => {
                (PathStep::Key(key.as_str().into()), Some(&**element))
            }
            (Type::List(element), Key::Number(index)) => {
                (PathStep::Index(index.parse().unwrap_or_default()), Some(&**element))
            }
            (Type::Tuple(elements), Key::Number(index)) => {
                let index = index.parse().unwrap_or(usize::MAX);
                (PathStep::Index(index), elements.get(index))
            }
            _ => break,
        };
        let Some(inner) = inner else { break };
        path.push(step);
        ty = inner;
    }
    path
}

/// The references in the argument that `names` lead to, in all the nested blocks along the way.
fn references_at<'a>(body: &'a Body, schema: &Block, names: &[&str]) -> Vec<&'a Reference> {
    let Some((name, inner)) = names.split_first() else { return body.references().iter().collect() };
    let all = body.references_of(name);
    let Some(nested) = schema.blocks().get(*name) else { return all };
    let written = body.blocks(name, nested.nesting == ferrosol_change::Nesting::Map);
    let is_all_static = written.iter().map(|(_, body)| body.references().len()).sum::<usize>() == all.len();
    if is_all_static {
        written.into_iter().flat_map(|(_, body)| references_at(body, &nested.block, inner)).collect()
    } else {
        all
    }
}
