//! The operations that carry out a plan's changes.

use std::sync::Arc;

use ferrosol_hcl::Diagnostic;
use ferrosol_model::addr::DeposedKey;
use ferrosol_model::plan::{Action, Plan, ResourceChange};
use ferrosol_model::state::Object;
use foldhash::HashSet;

use crate::graph::{Graph, NodeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// Create, update or read.
    Make,
    /// Delete before anything that it is linked with is made.
    RemoveFirst,
    /// Delete afterwards: `create_before_destroy`.
    RemoveLast,
    Forget,
}

/// A change, or one half of a replacement.
#[derive(Debug)]
pub struct Operation {
    pub node: NodeId,
    /// An index into the plan's changes.
    pub change: usize,
    pub part: Part,
    /// For both halves of a replacement that creates first: where the old object waits meanwhile.
    pub deposal: Option<DeposedKey>,
    /// Whether the object that it makes is stored with `create_before_destroy`.
    pub creates_first: bool,
}

pub fn operations(graph: &Graph, plan: &Plan) -> Result<Vec<Operation>, Diagnostic> {
    let mut operations = Vec::new();
    for (index, change) in plan.changes.iter().enumerate().filter(|(_, change)| change.action != Action::NoOp) {
        let node = *graph.by_address.get(&change.address.config()).ok_or_else(|| {
            let detail = format!("Neither its configuration nor its state has {}.", change.address);
            Diagnostic::error("Invalid plan", detail)
        })?;
        let creates_first = graph.asks_to_create_first(node);
        let deposal = (change.action == Action::CreateThenDelete).then(DeposedKey::random);
        for &part in parts_of(plan, change) {
            operations.push(Operation { node, change: index, part, deposal: deposal.clone(), creates_first });
        }
    }
    delay_what_late_removals_need(graph, plan, &mut operations);
    Ok(operations)
}

fn parts_of(plan: &Plan, change: &ResourceChange) -> &'static [Part] {
    let goes_last = || change.deposed.is_some() || prior_of(plan, change).is_some_and(|it| it.create_before_destroy);
    match change.action {
        Action::DeleteThenCreate => &[Part::RemoveFirst, Part::Make],
        Action::CreateThenDelete => &[Part::Make, Part::RemoveLast],
        Action::Delete if goes_last() => &[Part::RemoveLast],
        Action::Delete => &[Part::RemoveFirst],
        Action::Forget => &[Part::Forget],
        _ => &[Part::Make],
    }
}

/// What a late removal depends on must outlast it, so its deletion is late too.
fn delay_what_late_removals_need(graph: &Graph, plan: &Plan, operations: &mut [Operation]) {
    let late = operations.iter().filter(|it| it.part == Part::RemoveLast);
    let lists = late.filter_map(|it| prior_of(plan, &plan.changes[it.change])).map(|object| &object.dependencies);
    // The instances of a resource share one list.
    let mut seen = HashSet::default();
    let needed = lists.filter(|list| seen.insert(Arc::as_ptr(list))).flat_map(|list| list.iter());
    let outlasting: HashSet<_> = needed.filter_map(|address| graph.by_address.get(address)).collect();
    for operation in operations.iter_mut().filter(|it| plan.changes[it.change].action == Action::Delete) {
        if outlasting.contains(&operation.node) {
            operation.part = Part::RemoveLast;
        }
    }
}

/// The object that a change starts from.
pub fn prior_of<'a>(plan: &'a Plan, change: &ResourceChange) -> Option<&'a Arc<Object>> {
    plan.prior_state.instance(&change.address)?.object(change.deposed.as_ref())
}
