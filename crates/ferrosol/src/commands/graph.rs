//! `ferrosol graph`

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use ferrosol_engine::{Outline, OutlineNode};
use ferrosol_hcl::Diagnostic;
use ferrosol_model::addr::ConfigResource;

use crate::flags::VariableFlags;
use crate::operation::saved;
use crate::project::Project;
use crate::{Context, Outcome, Status};

/// Print the dependencies between resources, in Graphviz's DOT language.
#[derive(clap::Args)]
pub struct Args {
    /// Include variables, locals, outputs, modules and providers: all for plan and plan-refresh-only, what the stored
    /// resources need for plan-destroy, and what a saved plan's changes need for apply.
    #[arg(long, value_name = "TYPE", value_parser = ["plan", "plan-refresh-only", "plan-destroy", "apply", ""])]
    r#type: Option<String>,
    /// Draw this saved plan. The type is then apply, unless another is given.
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Draw a cycle in red, in the whole graph, instead of refusing it.
    #[arg(long)]
    draw_cycles: bool,
    /// Accepted for scripts' sake, as it is by Terraform.
    #[arg(long, hide = true, allow_hyphen_values = true)]
    module_depth: Option<i64>,
    /// Accepted likewise.
    #[arg(long, hide = true)]
    verbose: bool,
    #[command(flatten)]
    variables: VariableFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    let project = Project::open(context, &args.variables)?;
    let (state, changes, project) = match &args.plan {
        Some(path) => {
            let saved = saved::read(&project, path)?;
            let project = project.for_saved_plan(&saved);
            (saved.plan.prior_state, saved.plan.changes, project)
        }
        None => (project.read_state(None)?.unwrap_or_default(), Vec::new(), project),
    };
    let outline = project.engine(project.config()?, &state)?.outline(&state, args.draw_cycles)?;
    let has_cycle = outline.nodes.iter().any(|node| node.cycle.is_some());
    let typed = args.r#type.as_deref().filter(|name| !name.is_empty());
    let kind = if has_cycle { Some("plan") } else { typed.or(args.plan.as_ref().map(|_| "apply")) };
    let drawn = match kind {
        None => outline.nodes.iter().map(|node| node.is_resource).collect(),
        Some("plan-destroy") => needed_by(&outline, state.instances().map(|(address, ..)| address.config())),
        Some("apply") if args.plan.is_none() => {
            let warning = Diagnostic::warning("No plan to draw", "Without a saved plan there are no changes to apply.");
            context.ui.hold(warning.with_hint("Name one with -plan=FILE.").into())?;
            vec![false; outline.nodes.len()]
        }
        Some("apply") => needed_by(&outline, changes.iter().filter(|it| it.has_effect()).map(|it| it.address.config())),
        Some(_) => vec![true; outline.nodes.len()],
    };
    context.ui.print(&dot(&outline, &drawn, if kind.is_some() { &outline.edges } else { &outline.resource_edges }));
    Ok(Status::Success)
}

/// For each node, whether it is one of these resources or something that they need.
fn needed_by(outline: &Outline, resources: impl Iterator<Item = ConfigResource>) -> Vec<bool> {
    let addresses: HashSet<_> = resources.map(|resource| resource.to_string()).collect();
    let mut needs = vec![Vec::new(); outline.nodes.len()];
    outline.edges.iter().for_each(|&(from, to)| needs[from].push(to));
    let mut needed = vec![false; needs.len()];
    let mut pending: Vec<_> =
        (0..needs.len()).filter(|&node| addresses.contains(&outline.nodes[node].address)).collect();
    while let Some(node) = pending.pop() {
        needed[node] = true;
        pending.append(&mut needs[node]);
    }
    needed
}

fn dot(outline: &Outline, drawn: &[bool], edges: &[(usize, usize)]) -> String {
    let mut modules: BTreeMap<&str, Vec<&OutlineNode>> = BTreeMap::new();
    for (node, _) in outline.nodes.iter().zip(drawn).filter(|(_, drawn)| **drawn) {
        modules.entry(&node.module).or_default().push(node);
    }
    let mut text = "digraph G {\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];\n".to_owned();
    let mut order = HashMap::new();
    for (module, mut nodes) in modules {
        nodes.sort_by_key(|node| &node.address);
        let indent = if module.is_empty() { "  " } else { "    " };
        if !module.is_empty() {
            text += &format!(
                "  subgraph \"cluster_{module}\" {{\n    label = \"{module}\"\n    fontname = \"sans-serif\"\n"
            );
        }
        for node in nodes {
            order.insert(&node.address, order.len());
            let label = node.address.strip_prefix(module).unwrap_or(&node.address).trim_start_matches('.');
            let shape = if node.is_resource { "" } else { ", shape=ellipse" };
            text += &format!("{indent}{} [label={}{shape}];\n", quoted(&node.address), quoted(label));
        }
        if !module.is_empty() {
            text += "  }\n";
        }
    }
    let edges = edges.iter().filter(|&&(from, to)| drawn[from] && drawn[to]);
    let mut edges: Vec<_> = edges.map(|&(from, to)| [from, to].map(|index| &outline.nodes[index])).collect();
    edges.sort_by_key(|ends| ends.map(|node| order.get(&node.address)));
    edges.dedup_by_key(|ends| ends.map(|node| &node.address));
    for [from, to] in edges {
        let style = if from.cycle.is_some() && from.cycle == to.cycle { " [color=red, penwidth=2]" } else { "" };
        text += &format!("  {} -> {}{style};\n", quoted(&from.address), quoted(&to.address));
    }
    text + "}\n"
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
