//! Evaluating the configuration once more after the plan, to ask questions about it.

use ferrosol_value::Value;

use super::Planner;
use crate::graph::NodeId;
use crate::trace::Origins;
use crate::walk::{Phase, Place, Walk};

impl Planner {
    /// The value that the plan's walk gave an instance.
    pub fn planned_value(&self, place: Place) -> Value {
        let instances = self.walk.instances(place.node).and_then(|all| all.get(place.frame));
        instances
            .filter(|it| place.index < it.len())
            .and_then(|it| it.get(place.index))
            .cloned()
            .unwrap_or(Value::DYNAMIC)
    }

    /// Evaluates the `included` nodes again, with no effects. `resource` gives the values of each expanded resource.
    pub fn replay(&self, included: &[bool], origins: Option<Origins>, mut resource: impl FnMut(&Walk, NodeId)) -> Walk {
        let graph = &self.walk.graph;
        let mut walk = Walk::new(&self.walk.engine, graph, &self.walk.providers, Phase::Inspect);
        walk.inputs.clone_from(&self.walk.inputs);
        walk.set_plan_timestamp(&self.setting.timestamp);
        (walk.origins, walk.tolerated) = (origins, vec![true; graph.nodes.len()]);
        // Every failure is tolerated, so no outcome needs a look.
        for &node in &graph.order {
            if included[node] {
                _ = if graph.declared(node).is_some() {
                    walk.expand_resource(node).map(drop)
                } else {
                    walk.evaluate(node)
                };
            }
            if graph.resources.contains_key(&node) {
                resource(&walk, node);
            }
        }
        walk
    }
}
