//! Planning in rounds.

use ferrosol_model::plan::{DeferralReason, Plan};
use ferrosol_provider::{Deferred, Reply};

use crate::mock::{Mock, set};
use crate::project::{Project, actions, short};

const ROUNDS: &str = r#"resource "terraform_data" "keys" { input = ["x", "y"] }
                        module "m" { source = "./child"; names = terraform_data.keys.output }
                        resource "mock_thing" "total" { size = module.m.total }"#;
const CHILD: &str = r#"variable "names" {}
                       resource "mock_thing" "each" { for_each = toset(var.names) }
                       output "total" { value = length(mock_thing.each) }"#;

fn rounds() -> Project {
    let mut project = Project::new(ROUNDS);
    project.child = CHILD.to_owned();
    project
}

fn deferred(plan: &Plan) -> Vec<(String, DeferralReason)> {
    plan.deferred.iter().map(|it| (short(&it.shown_address), it.reason)).collect()
}

#[test]
fn an_unknown_for_each_names_the_value_and_the_argument_behind_it() {
    let error = rounds().plan_error();
    for expected in ["terraform_data.keys.output", "argument \"names\" of module.m (main.tf:6)", "-converge"] {
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn what_is_deferred_is_reached_in_the_next_round_and_left_alone_meanwhile() {
    let mut project = rounds();
    project.options.allow_deferral = true;
    let expected = [
        ("total".to_owned(), DeferralReason::DeferredPrerequisite),
        ("module.m.each[*]".to_owned(), DeferralReason::InstanceCountUnknown),
    ];
    assert_eq!(deferred(&project.apply()), expected);
    assert!(project.apply().is_complete());
    let objects = project.objects();

    project.edit(r#""y""#, r#""z""#).apply();
    assert_eq!(project.objects(), objects);
    let second = [r#"module.m.each["y"] Delete DeleteBecauseEachKey"#, r#"module.m.each["z"] Create"#];
    assert_eq!(actions(&project.apply().changes), second);
}

#[test]
fn a_module_with_unknown_keys_keeps_its_objects() {
    let mut project = Project::new(
        r#"resource "terraform_data" "n" { input = 1 }
           module "m" { source = "./child"; count = terraform_data.n.output }"#,
    );
    project.child = r#"resource "mock_thing" "a" {}"#.to_owned();
    project.options.allow_deferral = true;
    assert_eq!(deferred(&project.apply())[0].0, "module.m[*].a");
    project.apply();
    project.edit("input = 1", "input = 2").apply();
    assert_eq!(project.objects(), ["terraform_data.n", "module.m[0].a"]);
}

#[test]
fn a_provider_may_defer_only_when_it_is_allowed_to() {
    let mut project = Project::new(r#"resource "mock_thing" "a" {}"#);
    set(&project.mock.on_plan, |request| {
        let mut planned = Mock::usual_plan(request);
        planned.deferred = Some(Deferred::ProviderConfigUnknown);
        Some(Reply::ok(planned))
    });
    assert!(project.plan_error().contains("not allowed"));
    project.options.allow_deferral = true;
    assert_eq!(deferred(&project.apply()), [("a".to_owned(), DeferralReason::ProviderConfigUnknown)]);
    assert!(project.objects().is_empty());
}
