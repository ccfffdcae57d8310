//! Says which value made a `count` or `for_each` unknown, and through which arguments it came.

use std::collections::BTreeSet;

use ferrosol_hcl::{Diagnostics, Span};

use super::{Origin, parts};
use crate::graph::{Kind, NodeId};
use crate::plan::Planner;
use crate::walk::Walk;

const MOST_SHOWN: usize = 5;

pub fn explain(planner: &Planner, walk: &Walk, unknown_keys: &[(NodeId, usize, Span)], diagnostics: &mut Diagnostics) {
    for diagnostic in diagnostics.iter_mut().filter(|diagnostic| diagnostic.is_error()) {
        let failed = unknown_keys.iter().filter(|(.., span)| diagnostic.span.as_ref() == Some(span));
        let origins: Vec<_> = failed.flat_map(|(node, frame, _)| origins_of(walk, *node, *frame)).collect();
        let values = origins.iter().filter_map(|origin| unknown_value(planner, walk, origin));
        let arguments = origins.iter().filter_map(|origin| argument(walk, origin));
        for (heading, lines) in
            [("It depends on:", values.collect::<BTreeSet<_>>()), ("It arrives through:", arguments.collect())]
        {
            if !lines.is_empty() {
                let more = (lines.len() > MOST_SHOWN).then(|| format!("and {} more", lines.len() - MOST_SHOWN));
                let lines: Vec<_> = lines.into_iter().take(MOST_SHOWN).chain(more).collect();
                diagnostic.detail = format!("{}\n\n{heading}\n  {}", diagnostic.detail, lines.join("\n  ")).into();
            }
        }
    }
}

fn origins_of(walk: &Walk, node: NodeId, frame: usize) -> Vec<Origin> {
    let (graph, module) = (&walk.graph, walk.graph.nodes[node].module);
    let (module, repetition) =
        match (graph.declared(node), graph.config.modules[module].parent, graph.config.call_of(module)) {
            (Some(resource), ..) => (module, &resource.repetition),
            (_, Some((parent, _)), Some(call)) => (parent, &call.repetition),
            _ => return Vec::new(),
        };
    let value = repetition.expr().and_then(|expr| expr.evaluate(&walk.scope(module, frame)).ok());
    let parts = value.as_ref().map(parts::unknown).unwrap_or_default();
    walk.origins.iter().flat_map(|origins| parts.iter().flat_map(|marks| origins.of(marks))).collect()
}

fn unknown_value(planner: &Planner, walk: &Walk, origin: &Origin) -> Option<String> {
    match origin {
        Origin::Attribute(place, name) if planner.planned_value(*place).get(name)?.has_unknown() => {
            Some(format!("{}.{name}, which is known only after apply", walk.address_at(*place)))
        }
        Origin::Function => Some("timestamp(), uuid() or bcrypt(), which give their results during apply".to_owned()),
        _ => None,
    }
}

fn argument(walk: &Walk, origin: &Origin) -> Option<String> {
    let Origin::Argument(node) = origin else { return None };
    let (graph, module) = (&walk.graph, walk.graph.nodes[*node].module);
    let Kind::Variable(index) = graph.nodes[*node].kind else { return None };
    let argument = graph.config.call_of(module)?.argument(&graph.module(module).variables[index].name)?;
    let (name, path, span) = (&argument.name, &graph.paths[module], &argument.name_span);
    Some(format!("the argument {name:?} of {path} ({}:{})", span.file(), span.line()))
}
