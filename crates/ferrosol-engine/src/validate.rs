//! Validation: the walk on unknown inputs, with providers that are not configured.

use std::sync::Arc;

use ferrosol_hcl::{Diagnostic, Diagnostics, Key, Severity, Span};
use ferrosol_lang::decl::{IgnoreChanges, ReferenceStep, Repetition, Resource};
use ferrosol_model::addr::{Mode, ProviderConfig};
use ferrosol_model::state::State;
use ferrosol_provider::Schema;
use ferrosol_value::{PathStep, Type, Value};
use typed_index_collections::ti_vec;

use crate::dag;
use crate::engine::{Engine, Purpose};
use crate::evaluate::{DEFAULT_LIMIT, EvaluatedProvisioner, fires, list_bounds};
use crate::failure::{FailOr, Fallible, WalkError, all, both};
use crate::graph::{Binding, Graph, NodeKind, inner_steps};
use crate::ids::{ByNode, InstanceId, NodeId};
use crate::lifecycle::{ProviderPool, ResourceInstance};
use crate::policy::Policy;
use crate::report::tidy;
use crate::schedule::{Task, TaskGraph, TaskRunner};
use crate::secrets::Concealment;
use crate::values::{Expansion, ValueShape};
use crate::walk::Walk;

impl Engine {
    /// Finds the mistakes that show whatever the variables and the state are.
    pub async fn validate(&self) -> Diagnostics {
        let diagnostics = self.validate_once().await;
        if diagnostics.has_errors() && self.renew_schemas().await { self.validate_once().await } else { diagnostics }
    }

    async fn validate_once(&self) -> Diagnostics {
        let work = |graph: Arc<Graph>, providers: Arc<ProviderPool>| async move {
            Ok(validate(self, &graph, &providers).await)
        };
        let validated = async { self.prepare(&State::default())?.run(work).await };
        validated.await.unwrap_or_else(|failure: WalkError| failure.into())
    }
}

struct ValidationWalk {
    walk: Walk,
    /// What the static checks found. It is reported when the node is reached, as a mistake in what the node
    /// reads may be all that is wrong.
    findings: ByNode<Diagnostics>,
}

pub async fn validate(engine: &Engine, graph: &Arc<Graph>, providers: &Arc<ProviderPool>) -> Diagnostics {
    let mut overall =
        if engine.purpose == Purpose::Deployment { engine.config.check_as_root() } else { Diagnostics::new() };
    let mut findings: ByNode<Diagnostics> = ti_vec![Diagnostics::new(); graph.nodes.len()];
    let is_root = |node: &NodeId| {
        !matches!(graph.nodes[*node].kind, NodeKind::Provider(_) | NodeKind::Load(_) | NodeKind::Orphan(_))
    };
    let included = dag::closure(&graph.needs, graph.ids().filter(is_root), |_| true);
    let mut can_walk = !overall.has_errors();
    for finding in engine.config.check() {
        can_walk &= finding.declaration.is_some() || !finding.diagnostic.is_error();
        let node = finding.declaration.and_then(|declaration| graph.node_of(finding.module, declaration));
        let mut diagnostic = finding.diagnostic;
        match node {
            Some(node) if included[node] => findings[node].push(diagnostic),
            // A provider block that nothing uses: the peers never evaluate it.
            Some(_) => {
                diagnostic.severity = Severity::Warning;
                overall.push(diagnostic);
            }
            None => overall.push(diagnostic),
        }
    }
    if can_walk {
        let walk = Walk::new(engine, graph, providers, Policy::validate(), Concealment::default());
        let validator = Arc::new(ValidationWalk { walk, findings });
        validator.walk.run(&validator, &TaskGraph::of(&graph.needs), &included).await;
        overall.extend(validator.walk.effects.reporter.take());
    } else {
        overall.extend(findings.into_iter().flatten());
    }
    tidy(&mut overall);
    overall
}

impl TaskRunner for ValidationWalk {
    fn is_brief(&self, task: Task) -> bool {
        self.walk.is_brief(task)
    }

    async fn run(self: &Arc<Self>, task: Task) -> Fallible {
        let Task::Node(node) = task else { return Ok(()) };
        let walk = &self.walk;
        let reads = walk.graph.attribute_reads[node].iter().map(|(resource, reference)| {
            let steps = inner_steps(reference).iter().map(|step| (step.key.clone(), &step.span));
            self.check_steps(*resource, steps).map_err(WalkError::from)
        });
        let (errors, warnings): (Vec<_>, Vec<_>) = self.findings[node].iter().cloned().partition(Diagnostic::is_error);
        walk.effects.reporter.report(warnings);
        both(Diagnostics::from(errors).fail_or(()), all(reads))?;
        let imports = all(walk.graph.import_blocks(node).map(|block| walk.evaluation().validate_import(node, block)));
        let outcome = match walk.graph.nodes[node].kind {
            NodeKind::Provider(index) => walk.validate_provider(index).await,
            NodeKind::Resource(index) => self.resource(node, index).await,
            NodeKind::Action(_) => Box::pin(self.action(node)).await,
            NodeKind::List(index) => Box::pin(self.list(node, index)).await,
            NodeKind::Triggers(_) => self.triggers(node),
            _ => walk.evaluation().evaluate(node),
        };
        both(imports.map(drop), outcome)
    }
}

impl ValidationWalk {
    async fn resource(&self, node: NodeId, index: usize) -> Fallible {
        let walk = &self.walk;
        let resource = &walk.graph.module(walk.graph.nodes[node].module).resources[index];
        let expanded = walk.evaluation().expand_resource(node);
        if expanded.is_err() {
            // The arguments may hold further mistakes.
            walk.values.set_expansions(node, [Expansion::unknown(ValueShape::of(&resource.repetition))]);
        }
        let (Some(instance_id), Some(provider)) = (walk.values.instance_ids(node).next(), walk.graph.provider_of(node))
        else {
            return expanded;
        };
        both(expanded, self.instance(instance_id, resource, &provider.address).await)
    }

    async fn action(&self, node: NodeId) -> Fallible {
        let walk = &self.walk;
        let call = walk.stateless(node)?;
        walk.evaluation().evaluate(node)?;
        let config = call.configuration(&walk.values.first_scope(walk.graph.nodes[node].module))?;
        call.validate(&config).await
    }

    async fn list(&self, node: NodeId, index: usize) -> Fallible {
        let (walk, module) = (&self.walk, self.walk.graph.nodes[node].module);
        let (block, call, scope) =
            (&walk.graph.module(module).lists[index], walk.stateless(node)?, walk.values.first_scope(module));
        walk.evaluation().expand_everywhere(node, module, &block.repetition)?;
        let (includes, limit) = list_bounds(block, &scope)?;
        call.validate_list(&call.configuration(&scope)?, includes.unwrap_or(false), limit.unwrap_or(DEFAULT_LIMIT))
            .await
    }

    fn triggers(&self, node: NodeId) -> Fallible {
        let (graph, scope) = (&self.walk.graph, self.walk.values.first_scope(self.walk.graph.nodes[node].module));
        let triggers = graph.triggering(node).into_iter().flat_map(|resource| graph.action_triggers(resource));
        all(triggers.map(|trigger| fires(trigger, &scope))).map(drop)
    }

    async fn instance(&self, instance_id: InstanceId, resource: &Resource, address: &ProviderConfig) -> Fallible {
        let walk = &self.walk;
        let provider = walk.effects.providers.unconfigured(&address.source)?;
        let provider = walk.effects.engine.overriding(address).unwrap_or(provider);
        let instance = ResourceInstance::new(
            walk.caller(),
            instance_id.node,
            walk.values.address_at(instance_id),
            provider.into(),
            address.clone(),
        )?;

        let object = Value::unknown(instance.schema.implied_type().clone());
        let mut errors = self.check_lifecycle(instance_id, resource, instance.schema, &object);
        if let Some(config) = errors.ok(instance.configuration(&walk.values.scope_at(instance_id))) {
            let _permit = walk.effects.permit(None).await?;
            errors.ok(instance.validate(&config).await);
        }
        let whole = if matches!(resource.repetition, Repetition::Single) { object } else { Value::DYNAMIC };
        walk.values.instances_at(instance_id).set_whole(if resource.mode == Mode::Ephemeral {
            whole.ephemeral()
        } else {
            whole
        });
        errors.fail_or(())
    }

    fn check_lifecycle(
        &self,
        instance_id: InstanceId,
        resource: &Resource,
        schema: &Schema,
        object: &Value,
    ) -> Diagnostics {
        let walk = &self.walk;
        let mut errors = Diagnostics::new();
        errors.ok(walk.evaluation().check_preconditions(instance_id));
        errors.ok(walk.evaluation().check_postconditions(instance_id, object));
        for provisioner in &resource.provisioners {
            let scope = walk.values.scope_at(instance_id).with_object(object);
            if let Some(evaluated) = errors.ok(EvaluatedProvisioner::new(provisioner, &scope)) {
                errors.ok(evaluated.check(&walk.effects.engine, &walk.effects.reporter));
            }
        }
        if let IgnoreChanges::Paths(paths) = &resource.lifecycle.ignore_changes {
            for path in paths {
                let steps = path.steps().iter().map(|step| (key_of(step), &path.span));
                errors.ok(check_traversal(schema.implied_type(), steps));
                if schema.block.attribute_at(path).is_some_and(|it| it.is_computed_only()) {
                    let detail = "Only the provider sets this attribute, so there is no change to ignore.";
                    walk.effects
                        .reporter
                        .report(Diagnostic::warning("Redundant ignore_changes element", detail).at(&path.span));
                }
            }
        }
        for trigger in &resource.lifecycle.replace_triggered_by {
            let module = walk.graph.nodes[instance_id.node].module;
            let Binding::Resource(target) = walk.graph.bindings[module][trigger.reference.slot.index()] else {
                continue;
            };
            let inner = &trigger.steps[usize::from(matches!(trigger.steps.first(), Some(ReferenceStep::Index(_))))..];
            let names = inner.iter().map_while(|step| match step {
                ReferenceStep::Attribute(name) => Some((Key::Attribute(name.to_string()), &trigger.span)),
                ReferenceStep::Index(_) => None,
            });
            errors.ok(self.check_steps(target, names));
        }
        errors
    }

    /// Checks what a reference reads inside a resource against its schema. Not even `try` excuses a mistake here.
    fn check_steps<'a>(
        &self,
        resource: NodeId,
        steps: impl Iterator<Item = (Key, &'a Span)>,
    ) -> Result<(), Diagnostic> {
        let Some(schema) = self.walk.values.schema_of(resource) else { return Ok(()) };
        let mut steps = steps.peekable();
        if let Some((Key::Attribute(name), span)) = steps.peek()
            && let Some(attribute) = schema.block.attributes().get(name).filter(|it| it.docs.deprecated)
        {
            let message = &attribute.docs.deprecation_message;
            let detail = match message.to_lowercase().contains("deprecated") {
                true => message.clone(),
                false => format!("The attribute {name:?} is deprecated. {message}"),
            };
            let is_local = self.walk.graph.config.is_local(self.walk.graph.nodes[resource].module);
            let warning = Diagnostic::deprecated("Deprecated attribute", detail.trim().to_owned(), is_local);
            self.walk.effects.reporter.report(warning.at(*span));
        }
        check_traversal(schema.implied_type(), steps)
    }
}

fn key_of(step: &PathStep) -> Key {
    match step {
        PathStep::Attr(name) => Key::Attribute(name.to_string()),
        PathStep::Index(index) => Key::Number(index.to_string()),
        other => Key::String(other.name().unwrap_or_default().to_owned()),
    }
}

fn check_traversal<'a>(mut ty: &Type, steps: impl Iterator<Item = (Key, &'a Span)>) -> Result<(), Diagnostic> {
    for (key, span) in steps {
        let error = |summary: &'static str, detail: String| Diagnostic::error(summary, detail).at(span);
        ty = match (ty, &key) {
            (Type::Dynamic | Type::Tuple(_), _) => break,
            (Type::Object(object), Key::Attribute(name) | Key::String(name) | Key::Number(name)) => {
                object.get(name).ok_or_else(|| {
                    error("Unsupported attribute", format!("This object has no attribute or block named {name:?}."))
                        .suggesting(name, object.keys().iter().map(|name| &**name))
                })?
            }
            (Type::Map(element), _) | (Type::List(element), Key::Number(_) | Key::String(_)) => element,
            (Type::Set(_), _) => {
                let detail = "The elements of a set have no keys and no order, so none can be picked.".to_owned();
                return Err(error("Cannot index a set", detail).with_hint("Use a for expression, or one()."));
            }
            _ => return Err(error("Unsupported attribute", format!("A {} has no {key}.", ty.friendly_name()))),
        };
    }
    Ok(())
}
