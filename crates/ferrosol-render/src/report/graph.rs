//! Draws what one cause leads to, as an SVG tree.
//!
//! A node stands for all instances of a resource that meet the same fate, so the picture grows with the
//! configuration and not with the plan.

use std::collections::{BTreeMap, HashMap};

use ferrosol_model::addr::{AbsInstance, ConfigResource};

use crate::page::Page;
use crate::why::groups::{Effect, Group, Impact};

const NODE_LIMIT: usize = 60;
const LABEL_LIMIT: usize = 44;

// In pixels. Labels are set in a fixed-width font of 12 pixels.
const CHARACTER_WIDTH: usize = 73;
const CHARACTER_SCALE: usize = 10;
const PADDING: usize = 8;
const NODE_HEIGHT: usize = 22;
const ROW_HEIGHT: usize = 28;
const COLUMN_GAP: usize = 36;

struct Node {
    resource: ConfigResource,
    impact: Impact,
    count: usize,
    parent: Option<usize>,
    depth: usize,
}

impl Node {
    fn label(&self) -> String {
        let name = self.resource.resource.to_string();
        let mut label: String = name.chars().take(LABEL_LIMIT).collect();
        label.push_str(if label.len() < name.len() { "…" } else { "" });
        if self.count > 1 { format!("{label} ×{}", self.count) } else { label }
    }

    fn width(&self) -> usize {
        self.label().chars().count() * CHARACTER_WIDTH / CHARACTER_SCALE + 2 * PADDING
    }
}

/// Draws the group, unless it has a single node. Returns how many nodes were left out.
pub(super) fn draw(page: &mut Page, group: &Group<'_>) -> usize {
    let mut nodes = nodes(group);
    let left_out = nodes.len().saturating_sub(NODE_LIMIT);
    nodes.truncate(NODE_LIMIT);
    if nodes.iter().all(|node| node.parent.is_none()) {
        return 0;
    }
    let mut widths: BTreeMap<usize, usize> = BTreeMap::new();
    for node in &nodes {
        let widest = widths.entry(node.depth).or_default();
        *widest = node.width().max(*widest);
    }
    let left = |depth: usize| 1 + widths.range(..depth).map(|(_, width)| width + COLUMN_GAP).sum::<usize>();
    let mut rows = vec![0; nodes.len()];
    let row_count = assign_rows(&nodes, None, 0, &mut rows);
    let top = |index: usize| 1 + rows[index] * ROW_HEIGHT;

    let (width, height) = (left(widths.len()) - COLUMN_GAP + 1, row_count * ROW_HEIGHT);
    page.append(&format!("<div class=\"graph\"><svg width=\"{width}\" height=\"{height}\" role=\"img\">"));
    for (index, node) in nodes.iter().enumerate() {
        let (x, y) = (left(node.depth), top(index));
        let middle = y + NODE_HEIGHT / 2;
        if let Some(parent) = node.parent {
            let (from_x, from_y) = (left(nodes[parent].depth) + nodes[parent].width(), top(parent) + NODE_HEIGHT / 2);
            page.append(&format!(
                "<path d=\"M{from_x} {from_y}H{}V{middle}H{x}m-5 -3l5 3l-5 3\"/>",
                x - COLUMN_GAP / 2
            ));
        }
        let resource = &node.resource;
        page.append(&format!("<g class=\"{}\" tabindex=\"0\" data-find=\"", node.impact.name()))
            .show(&resource.resource);
        page.append("\"><title>").push(&format!("{resource}: {} {}", node.count, node.impact.participle()));
        page.append(&format!(
            "</title><rect x=\"{x}\" y=\"{y}\" width=\"{}\" height=\"{NODE_HEIGHT}\" rx=\"4\"/>",
            node.width()
        ));
        page.append(&format!("<text x=\"{}\" y=\"{}\">", x + PADDING, middle + 4))
            .push(&node.label())
            .append("</text></g>");
    }
    page.append("</svg></div>");
    left_out
}

/// Parents come before their children.
fn nodes(group: &Group<'_>) -> Vec<Node> {
    let distance =
        |effect: &Effect<'_>| effect.cause.via.len() + usize::from(effect.cause.address != effect.change.address);
    let mut effects: Vec<_> = group.effects.iter().collect();
    effects.sort_by_key(|effect| (distance(effect), effect.impact));
    let mut nodes: Vec<Node> = Vec::new();
    let mut by_fate: HashMap<(ConfigResource, Impact), usize> = HashMap::new();
    let mut node_of: HashMap<&AbsInstance, usize> = HashMap::new();
    let mut add = |address: &AbsInstance, impact: Impact, parent: Option<usize>| {
        let index = *by_fate.entry((address.config(), impact)).or_insert_with(|| {
            let depth = parent.map_or(0, |parent| nodes[parent].depth + 1);
            nodes.push(Node { resource: address.config(), impact, count: 0, parent, depth });
            nodes.len() - 1
        });
        nodes[index].count += 1;
        index
    };
    for effect in effects {
        let cause = effect.cause;
        let parent = (distance(effect) > 0).then(|| match cause.via.iter().rev().find_map(|link| node_of.get(link)) {
            Some(&nearest) => nearest,
            // A data source or a drifted object begins a chain without a change of its own.
            None => *node_of.entry(&cause.address).or_insert_with(|| add(&cause.address, Impact::Read, None)),
        });
        node_of.insert(&effect.change.address, add(&effect.change.address, effect.impact, parent));
    }
    nodes
}

/// Puts each node in the row of its first child. Returns the next free row.
fn assign_rows(nodes: &[Node], parent: Option<usize>, mut next: usize, rows: &mut [usize]) -> usize {
    for (index, _) in nodes.iter().enumerate().filter(|(_, node)| node.parent == parent) {
        rows[index] = next;
        next = assign_rows(nodes, Some(index), next, rows).max(next + 1);
    }
    next
}
