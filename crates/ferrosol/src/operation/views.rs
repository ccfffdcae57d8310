//! A plan, and the result of an apply, as text or as events.

use ferrosol_model::plan::{Plan, Refresh};
use ferrosol_model::state::State;
use ferrosol_render::{Counts, Options};

use super::events;
use crate::ui::{GOOD, Ui};

pub fn show_plan(ui: &Ui, plan: &Plan, compact: bool) {
    // A plan that failed before it found any change has nothing to add to its errors.
    if plan.errored && !plan.changes.iter().any(|change| change.has_effect()) {
        return;
    }
    if ui.is_json() {
        events::plan(ui, plan);
    } else {
        ui.print(&ferrosol_render::text::plan(plan, &Options { compact, ..ui.render_options() }));
    }
    if plan.refresh == Refresh::Changed {
        ui.note("With -refresh=changed, only objects with changes and their dependencies were read. Others may have drifted.");
    }
}

/// The line that ends an apply. Tools match it.
pub fn show_totals(ui: &Ui, totals: &Counts, is_destroy: bool) {
    let Counts { import, add, change, destroy } = totals;
    let imported = if *import == 0 { String::new() } else { format!("{import} imported, ") };
    let (operation, line) = if is_destroy {
        ("destroy", format!("Destroy complete! Resources: {destroy} destroyed."))
    } else {
        ("apply", format!("Apply complete! Resources: {imported}{add} added, {change} changed, {destroy} destroyed."))
    };
    ui.say(&format!("\n{}", ui.paint(GOOD, &line)));
    events::summary(ui, operation, &line, totals);
}

pub fn show_outputs(ui: &Ui, state: &State) {
    if ui.is_json() {
        events::outputs(ui, state);
    } else if !state.outputs.is_empty() {
        ui.print(&format!("\n{}\n\n{}", ui.paint(GOOD, "Outputs:"), ferrosol_render::source::outputs(state)));
    }
}
