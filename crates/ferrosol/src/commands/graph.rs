//! `ferrosol graph`

use std::collections::BTreeMap;
use std::path::PathBuf;

use ferrosol_engine::{Outline, OutlineNode};

use crate::flags::{StatePathFlags, VariableFlags};
use crate::operation::saved;
use crate::project::Project;
use crate::{Context, Outcome, Status};

/// Print the dependencies between resources, in Graphviz's DOT language.
#[derive(clap::Args)]
pub struct Args {
    /// Include variables, locals, outputs, modules and providers. Ferrosol has one graph for all of Terraform's
    /// types: plan, plan-refresh-only, plan-destroy and apply.
    #[arg(long, value_name = "TYPE", value_parser = ["plan", "plan-refresh-only", "plan-destroy", "apply"])]
    r#type: Option<String>,
    /// Draw the whole graph of this saved plan's configuration.
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Accepted for scripts' sake. A cycle is always an error that lists its members.
    #[arg(long)]
    draw_cycles: bool,
    /// Accepted for scripts' sake, as it is by Terraform.
    #[arg(long, hide = true, allow_hyphen_values = true)]
    module_depth: Option<i64>,
    #[command(flatten)]
    variables: VariableFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    let project = Project::open(context, &args.variables)?;
    let (state, project) = match &args.plan {
        Some(path) => {
            let saved = saved::read(&project, path)?;
            let project = project.for_saved_plan(&saved);
            (saved.plan.prior_state, project)
        }
        None => (project.read_state(&StatePathFlags::default())?.unwrap_or_default(), project),
    };
    let outline = project.engine(project.config()?, &state)?.outline(&state)?;
    context.ui.print(&dot(&outline, args.r#type.is_some() || args.plan.is_some()));
    Ok(Status::Success)
}

fn dot(outline: &Outline, whole: bool) -> String {
    let mut modules: BTreeMap<&str, Vec<&OutlineNode>> = BTreeMap::new();
    for node in outline.nodes.iter().filter(|node| whole || node.is_resource) {
        modules.entry(&node.module).or_default().push(node);
    }
    let mut text = "digraph G {\n  rankdir = \"RL\";\n  node [shape = rect, fontname = \"sans-serif\"];\n".to_owned();
    let mut order = std::collections::HashMap::new();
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
    let edges = if whole { &outline.edges } else { &outline.resource_edges };
    let mut edges: Vec<_> =
        edges.iter().map(|&(from, to)| [from, to].map(|index| &outline.nodes[index].address)).collect();
    edges.sort_by_key(|ends| ends.map(|address| order.get(address)));
    edges.dedup();
    edges.iter().for_each(|[from, to]| text += &format!("  {} -> {};\n", quoted(from), quoted(to)));
    text + "}\n"
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}
