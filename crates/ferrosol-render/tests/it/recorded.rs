//! Compares with what Terraform 1.15.5 printed for randomly generated schemas and values, planned by a provider that
//! echoes its configuration. Each `recorded/NAME.json` holds the schemas and the changes of `show -json`.

use ferrosol_change::ProviderSchema;
use ferrosol_model::plan::Plan;
use ferrosol_model::state::State;
use ferrosol_render::{Options, json, source, text};
use serde_json::Value as Json;

use crate::support::{items, plan};

fn read(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/recorded/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn recording(name: &str) -> (Json, Plan) {
    let recorded: Json = serde_json::from_str(&read(&format!("{name}.json"))).unwrap();
    let plan = plan(&ProviderSchema::from_json(&recorded["schema"].to_string()).unwrap(), &recorded);
    (recorded, plan)
}

fn assert_same_lines<'a>(actual: impl Iterator<Item = &'a str>, expected: impl Iterator<Item = &'a str>) {
    let (actual, expected): (Vec<_>, Vec<_>) = (actual.collect(), expected.collect());
    let same = actual.iter().zip(&expected).take_while(|(a, b)| a == b).count();
    let around = |lines: &[&str]| lines[same.saturating_sub(5)..lines.len().min(same + 3)].join("\n");
    assert_eq!(around(&actual), around(&expected));
    assert!(expected.len() > 10);
}

/// The lines of every diff, without the legend and the prose.
fn rows(text: &str) -> impl Iterator<Item = &str> {
    let paragraphs = text.split("\n\n").filter(|part| part.starts_with(' ') || part.starts_with("Changes to Outputs:"));
    paragraphs.flat_map(|part| part.lines().chain([""]))
}

#[test]
fn plans_have_terraforms_rows() {
    for name in ["changes", "drift", "imports"] {
        let printed = text::plan(&recording(name).1, &Options { product: "Terraform", ..Options::default() });
        assert_same_lines(rows(&printed), rows(&read(&format!("{name}.txt"))));
    }
}

#[test]
fn changes_and_generated_configuration_have_terraforms_json() {
    for name in ["changes", "drift", "imports"] {
        let (recorded, plan) = recording(name);
        let shown: Json = serde_json::from_slice(&json::plan(&plan, "{}", "1.15.5").unwrap()).unwrap();
        for key in ["resource_changes", "resource_drift"] {
            assert_eq!(items(&shown[key]).len(), items(&recorded[key]).len());
            for (actual, expected) in items(&shown[key]).iter().zip(items(&recorded[key])) {
                for member in ["address", "change", "action_reason"] {
                    assert_eq!(actual[member], expected[member]);
                }
            }
        }
        assert_eq!(
            shown["output_changes"].as_object().cloned().unwrap_or_default(),
            *recorded["output_changes"].as_object().unwrap()
        );
    }
}

#[test]
fn a_state_is_shown_as_by_terraform() {
    let (recorded, plan) = recording("changes");
    let state = State::from_bytes(recorded["state"].to_string().into_bytes()).unwrap().unwrap();
    let printed = text::state(&state, &plan.schemas, &Options::default()).unwrap();
    assert_same_lines(printed.lines(), read("state.txt").lines());
    assert_same_lines(source::outputs(&state).lines(), read("outputs.txt").lines());
    let shown: Json = serde_json::from_slice(&json::state(Some(&state), &plan.schemas, "1.15.5").unwrap()).unwrap();
    assert_eq!(shown["values"], recorded["state_values"]);
}
