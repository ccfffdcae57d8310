//! The part of the graph that `-target` and `-exclude` leave.

use ferrosol_lang::ROOT;
use ferrosol_model::addr::{AbsInstance, ConfigResource, Target};
use ferrosol_model::state::State;

use super::{Dependencies, Graph, Kind, NodeId};
use crate::dag;

pub struct Selection {
    /// The nodes to run. With each come all that it needs.
    pub nodes: Vec<bool>,
    /// The nodes that are selected for their own sake.
    chosen: Vec<bool>,
    creates_first: Vec<bool>,
    targets: Vec<Target>,
    excludes: Vec<Target>,
}

impl Selection {
    /// `destroying` is the state that a destroy starts from: it spreads the other way, to dependants.
    pub fn new(
        graph: &Graph,
        dependencies: &Dependencies,
        targets: &[Target],
        excludes: &[Target],
        destroying: Option<&State>,
    ) -> Self {
        let resources = || graph.resources.iter().map(|(node, resource)| (*node, &resource.address));
        let mut chosen = vec![targets.is_empty(); graph.nodes.len()];
        for (node, address) in resources() {
            chosen[node] |= targets.iter().any(|target| target.contains_config(address));
        }
        if let Some(state) = destroying.filter(|_| !targets.is_empty()) {
            let dependants =
                resources().filter(|(node, _)| needs_of(graph, dependencies, state, *node).any(|need| chosen[need]));
            dependants.collect::<Vec<_>>().into_iter().for_each(|(node, _)| chosen[node] = true);
        }
        if !excludes.is_empty() {
            let left_out = left_out(graph, dependencies, excludes, destroying);
            graph.ids().for_each(|node| chosen[node] &= !left_out[node]);
        }
        // A provider is configured only if something uses it, and an object is loaded only for its resource.
        let is_root =
            |node: &NodeId| chosen[*node] && !matches!(graph.nodes[*node].kind, Kind::Provider(_) | Kind::Load(_));
        let mut roots: Vec<_> = graph.ids().filter(is_root).collect();
        if !targets.is_empty() {
            let needed = dag::closure(&graph.needs, roots.iter().copied(), |_| true);
            let is_covered = |node: &NodeId| {
                let mut upstream = dependencies.upstream(*node).peekable();
                upstream.peek().is_some() && upstream.all(|resource| needed[resource])
            };
            roots.extend(
                (0..graph.module(ROOT).outputs.len()).map(|index| graph.output(ROOT, index)).filter(is_covered),
            );
        }
        let nodes = dag::closure(&graph.needs, roots, |_| true);
        let asks = |node: &NodeId| {
            nodes[*node] && graph.declared(*node).is_some_and(|it| it.lifecycle.create_before_destroy == Some(true))
        };
        let creates_first = dag::closure(&graph.needs, graph.ids().filter(asks), |_| true);
        Self { nodes, chosen, creates_first, targets: targets.to_vec(), excludes: excludes.to_vec() }
    }

    /// Whether the resource, or anything selected that depends on it, asks for `create_before_destroy`.
    pub fn creates_first(&self, node: NodeId) -> bool {
        self.creates_first[node]
    }

    /// Whether a destroy takes this resource. What the targets only depend on is refreshed, and stays.
    pub fn destroys(&self, node: NodeId) -> bool {
        self.chosen[node]
    }

    pub fn is_partial(&self) -> bool {
        !self.targets.is_empty() || !self.excludes.is_empty()
    }

    /// The test for the instances of a resource whose node runs. One that is only needed by a target is taken whole.
    pub fn instances_of(&self, resource: &ConfigResource) -> impl Fn(&AbsInstance) -> bool + use<> {
        let concerning = |all: &[Target]| all.iter().filter(|it| it.contains_config(resource)).cloned().collect();
        let (targets, excludes): (Vec<_>, Vec<_>) = (concerning(&self.targets), concerning(&self.excludes));
        move |instance| {
            let any = |all: &[Target]| all.iter().any(|target| target.contains_instance(instance));
            (targets.is_empty() || any(&targets)) && !any(&excludes)
        }
    }
}

/// What an exclusion takes along: its dependants, or when destroying, its dependencies.
fn left_out(graph: &Graph, dependencies: &Dependencies, excludes: &[Target], destroying: Option<&State>) -> Vec<bool> {
    let named = |node: NodeId, whole: bool| {
        let covers = |address| excludes.iter().any(|it| it.contains_config(address) && !(whole && it.has_keys()));
        graph.resources.get(&node).is_some_and(|resource| covers(&resource.address))
    };
    let mut left_out: Vec<_> = graph.ids().map(|node| named(node, true)).collect();
    match destroying {
        Some(state) => {
            let named = graph.ids().filter(|node| named(*node, false));
            named.flat_map(|node| needs_of(graph, dependencies, state, node)).for_each(|need| left_out[need] = true);
        }
        None => {
            graph.ids().for_each(|node| left_out[node] |= graph.needs[node].iter().any(|need| named(*need, false)));
            dag::spread_to_dependants(&graph.needs, &graph.order, &mut left_out);
        }
    }
    left_out
}

/// The nodes of what a resource's stored objects depend on, or would by the configuration.
fn needs_of(graph: &Graph, dependencies: &Dependencies, state: &State, node: NodeId) -> impl Iterator<Item = NodeId> {
    let stored = graph.resources[&node].stored.iter().flat_map(|stored| &graph.stored[*stored].resources);
    let instances = stored.filter_map(|address| state.resources.get(address)).flat_map(|it| it.instances.values());
    let addresses = instances.flat_map(|it| it.objects()).flat_map(|(_, object)| object.dependencies.iter());
    addresses.filter_map(|address| graph.by_address.get(address).copied()).chain(dependencies.upstream(node))
}
