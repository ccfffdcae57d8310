//! Looking at a configuration as the state has it: for the console, for tests, for `show` and for `import`.

use std::collections::BTreeMap;
use std::sync::Arc;

use ferrosol_eval::{CallError, Reference, Subject};
use ferrosol_functions::Environment;
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::{InputValue, ROOT};
use ferrosol_model::addr::{AbsInstance, Mode};
use ferrosol_model::plan::{Importing, Schemas};
use ferrosol_model::state::{Object, Output, State};
use ferrosol_value::Value;

use crate::graph::{Binding, Dependencies, Kind, NodeId};
use crate::lifecycle::{decode, marked};
use crate::providers::Providers;
use crate::schedule::{Failed, Outcome, Tasks};
use crate::walk::{Phase, Walk};
use crate::{Engine, dag};

/// The root module's values at the end of a walk. It finds them by name, so it serves expressions from anywhere.
#[derive(Clone)]
pub struct RootScope(pub(crate) Arc<Walk>);

impl ferrosol_eval::Scope for RootScope {
    fn value(&self, reference: &Reference) -> Result<Value, Diagnostic> {
        let graph = &self.0.graph;
        let binding = match &*reference.subject {
            Subject::Output(name) => {
                graph.module(ROOT).output(name).map_or(Binding::Other, |it| Binding::Value(graph.output(ROOT, it)))
            }
            subject => graph.bind(ROOT, subject),
        };
        self.0.scope(ROOT, 0).resolve(binding, reference)
    }

    fn environment(&self) -> &Environment {
        self.0.scope(ROOT, 0).unplanned().environment
    }

    fn call_provider_function(&self, function: &Reference, arguments: &[Value]) -> Result<Value, CallError> {
        self.0.call_function(ROOT, &function.subject, arguments)
    }
}

impl Walk {
    /// The marked value of an instance's object, or an unknown one if there is none that can be read.
    pub fn stored_value(&self, node: NodeId, address: &AbsInstance, object: Option<&Arc<Object>>) -> Value {
        let Some(schema) = self.schema_of(node) else { return Value::DYNAMIC };
        let decoded = object.and_then(|object| decode(schema, address, object).ok());
        decoded.map_or_else(|| Value::unknown(schema.implied_type().clone()), |object| marked(schema, &object))
    }

    /// Expands a resource, and gives each instance the value that the state holds.
    pub fn fill_from_state(&self, node: NodeId, state: &State) -> Outcome {
        self.expand_resource(node)?;
        for place in self.places(node) {
            let address = self.address_at(place);
            let value = self.stored_value(node, &address, state.current(&address));
            self.set_value_at(place, if address.resource.mode == Mode::Ephemeral { value.ephemeral() } else { value });
        }
        Ok(())
    }
}

struct Inspector {
    walk: Arc<Walk>,
    state: State,
    /// The providers to configure, the data sources to read and the ephemeral resources to open.
    live: Vec<bool>,
}

impl Inspector {
    /// Reads a data source afresh. An instance whose arguments are unknown has what the state holds.
    async fn read_data(&self, node: NodeId) -> Outcome {
        let walk = &self.walk;
        walk.expand_resource(node)?;
        for place in walk.places(node).filter(|place| !walk.is_stand_in(*place)) {
            let instance = walk.ok(walk.instance_at(place))?;
            let config = walk.ok(instance.configuration(&walk.scope_at(place)))?;
            let object = match config.has_unknown() {
                true => self.state.current(&instance.address).cloned(),
                false => walk.ok(instance.read(&config).await)?.ok().map(Arc::new),
            };
            walk.set_value_at(place, walk.stored_value(node, &instance.address, object.as_ref()));
        }
        Ok(())
    }
}

impl Tasks for Inspector {
    async fn run(self: &Arc<Self>, node: NodeId) -> Outcome {
        let walk = &self.walk;
        match (walk.graph.nodes[node].kind, walk.graph.declared(node)) {
            (Kind::Provider(index), _) if self.live[node] => walk.configure_provider(index).await,
            (_, Some(resource)) if resource.mode == Mode::Ephemeral && self.live[node] => {
                walk.open_ephemeral(node).await
            }
            (_, Some(resource)) if resource.mode == Mode::Data && self.live[node] => self.read_data(node).await,
            (_, Some(_)) => walk.fill_from_state(node, &self.state),
            _ => walk.evaluate(node),
        }
    }
}

impl Engine {
    /// The schemas that are needed to show a state.
    pub async fn schemas(&self, state: &State) -> Result<Schemas, Diagnostics> {
        let providers = Providers::start(self, state.providers()).await?;
        let schemas = providers.schemas_in_use(self, &[state]);
        providers.close().await;
        Ok(schemas)
    }

    /// Evaluates the configuration on the state's objects. What fails, or is not in the state, is unknown.
    pub async fn inspect(
        &self,
        state: State,
        variables: BTreeMap<String, InputValue>,
    ) -> (Option<RootScope>, Diagnostics) {
        let (graph, providers) = match self.prepare(&state).await {
            Ok(prepared) => prepared,
            Err(diagnostics) => return (None, diagnostics),
        };
        let mut walk = Walk::new(self, &graph, &providers, Phase::Inspect);
        walk.inputs = variables;
        walk.tolerated = vec![true; graph.nodes.len()];
        walk.environment.phase = ferrosol_functions::Phase::Apply;
        walk.unplanned_environment.phase = ferrosol_functions::Phase::Apply;
        let inspector = Arc::new(Inspector { walk: Arc::new(walk), state, live: vec![false; graph.nodes.len()] });
        inspector.walk.run_graph(&inspector, &vec![true; graph.nodes.len()]).await;
        providers.close().await;
        (Some(RootScope(Arc::clone(&inspector.walk))), inspector.walk.take_diagnostics())
    }

    /// The state with one more object: the existing one that `id` names.
    pub async fn import(
        &self,
        state: State,
        variables: BTreeMap<String, InputValue>,
        address: AbsInstance,
        id: String,
    ) -> (Option<State>, Diagnostics) {
        let (graph, providers) = match self.prepare(&state).await {
            Ok(prepared) => prepared,
            Err(diagnostics) => return (None, diagnostics),
        };
        let mut walk = Walk::new(self, &graph, &providers, Phase::Inspect);
        walk.inputs.clone_from(&variables);
        let (state, diagnostics) = match walk.ok(import_node(&walk, &state, &address)) {
            Ok(node) => import(walk, state, node, address, id).await,
            Err(Failed) => (None, walk.take_diagnostics()),
        };
        providers.close().await;
        match state {
            Some(state) => (Some(renew_outputs(self, state, variables).await), diagnostics),
            None => (None, diagnostics),
        }
    }
}

fn import_node(walk: &Walk, state: &State, address: &AbsInstance) -> Result<NodeId, Diagnostic> {
    if state.current(address).is_some() {
        let error = Diagnostic::error("Resource already managed", format!("The state already has {address}."));
        return Err(error.with_hint("Remove it first with `ferrosol state rm`, if it should be another object."));
    }
    let node = walk.graph.by_address.get(&address.config()).copied();
    node.filter(|node| walk.graph.declared(*node).is_some_and(|it| it.mode == Mode::Managed)).ok_or_else(|| {
        let detail = format!("The configuration has no resource block for {address}.");
        Diagnostic::error("Import target is not declared", detail).with_hint("Add the block; it may be empty at first.")
    })
}

async fn import(
    mut walk: Walk,
    state: State,
    node: NodeId,
    address: AbsInstance,
    id: String,
) -> (Option<State>, Diagnostics) {
    let graph = Arc::clone(&walk.graph);
    let provider = graph.provider_of(node).map(|provider| provider.node);
    let live =
        dag::closure(&graph.needs, provider, |node| graph.declared(node).is_none_or(|it| it.mode != Mode::Managed));
    walk.tolerate_all_but_providers(|node| live[node]);
    let inspector = Arc::new(Inspector { walk: Arc::new(walk), state, live });
    let walk = &inspector.walk;

    let imported = async {
        let walked = walk.run_graph(&inspector, &dag::closure(&graph.needs, [node], |_| true)).await;
        walked.then_some(()).ok_or(Failed)?;
        let instance = walk.ok(match walk.place_of(node, &address) {
            Some(place) => walk.instance_at(place),
            None if walk.places(node).any(|place| walk.is_stand_in(place)) => {
                walk.instance(node, address.clone(), Default::default())
            }
            None => {
                let detail = format!("The block of {} declares no instance {address}.", address.config());
                Err(Diagnostic::error("Import target is not declared", detail).into())
            }
        })?;
        let object = walk.ok(instance.import(&Importing::Id(id)).await)?.map_err(|_| Failed)?;
        let dependencies = Arc::clone(Dependencies::of(&graph).addresses(node));
        let mut state = inspector.state.clone();
        let object = Arc::new(Object { dependencies, ..Object::clone(&object) });
        state.set_object(&address, &instance.provider_address, None, Some(object));
        Ok::<_, Failed>(state)
    };
    let state = imported.await.ok();
    walk.close_leases().await;
    (state, walk.take_diagnostics())
}

/// Stores each root output that the state's objects make known.
async fn renew_outputs(engine: &Engine, mut state: State, variables: BTreeMap<String, InputValue>) -> State {
    let Some(RootScope(walk)) = engine.inspect(state.clone(), variables).await.0 else { return state };
    for (index, output) in walk.graph.module(ROOT).outputs.iter().enumerate().filter(|(_, it)| !it.ephemeral) {
        let value = walk.value(walk.graph.output(ROOT, index), 0).filter(|it| it.is_wholly_known() && !it.is_null());
        state
            .outputs
            .extend(value.map(|it| (Arc::clone(&output.name), Output::new(it.unmarked_deep(), output.sensitive))));
    }
    state
}
