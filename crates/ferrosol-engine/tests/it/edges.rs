//! Where features meet: each test holds what Terraform does there.

use ferrosol_model::plan::{Action, Importing, PlanMode};
use ferrosol_value::Value;

use crate::project::{Project, RUNTIME, actions, change, short};

const A: &str = "resource \"mock_thing\" \"a\" { name = \"a\" }\n";

fn depose_a(project: &mut Project) {
    let address = "mock_thing.a".parse().unwrap();
    let (provider, mut objects) = project.state.remove_instance(&address).unwrap();
    let object = objects.current.take();
    objects.set(Some(ferrosol_model::addr::DeposedKey::random()), object);
    project.state.set_instance(&address, &provider, objects);
}

#[test]
fn an_import_must_fit_its_target_even_in_a_destroy() {
    for (import, expected) in [
        (r#"to = mock_thing.a[0]; id = "x""#, "takes no key"),
        (r#"to = mock_thing.b[0]; id = "x""#, "no resource block"),
        (r#"to = mock_thing.a; id = null"#, "must not be null"),
        (r#"to = mock_thing.a; id = "x"; provider = mock.other"#, "another provider configuration"),
    ] {
        let mut project = Project::new(&format!("{A}provider \"mock\" {{ alias = \"other\" }}\nimport {{ {import} }}"));
        assert!(project.mode(PlanMode::Destroy).plan_error().contains(expected), "{import}");
    }
}

#[test]
fn an_import_takes_a_sensitive_id_and_the_last_of_two_that_overlap() {
    let mut project = Project::applied(A);
    let before = project.stored("a");
    project.state = Default::default();
    let id = crate::mock::text(&before, "id");
    project.write(&format!(
        "resource \"mock_thing\" \"a\" {{ count = 1; name = \"a\" }}
         import {{ for_each = [\"absent\"]; to = mock_thing.a[each.key]; id = each.value }}
         import {{ to = mock_thing.a[0]; id = sensitive(\"{id}\") }}"
    ));
    project.apply();
    assert_eq!(project.stored("a[0]"), before);
}

#[test]
fn an_import_with_an_unknown_id_is_deferred() {
    let mut project = Project::new(&format!(
        "{A}resource \"mock_thing\" \"b\" {{}}\nimport {{ to = mock_thing.b; id = mock_thing.a.id }}"
    ));
    project.options.allow_deferral = true;
    let plan = project.plan();
    assert_eq!(actions(&plan.changes), ["a Create"]);
    assert_eq!(short(&plan.deferred[0].change.address), "b");
}

#[test]
fn a_trigger_that_fires_while_its_resource_is_deferred_is_not_lost() {
    let mut project = Project::applied(&format!(
        "{A}resource \"mock_thing\" \"b\" {{ count = 1; lifecycle {{ replace_triggered_by = [mock_thing.a] }} }}"
    ));
    project.edit("name", "zone").edit("count = 1", "count = length(mock_thing.a.id)").options.allow_deferral = true;
    assert_eq!(project.plan().missed_replacements().iter().map(short).collect::<Vec<_>>(), ["b[0]"]);
}

#[test]
fn an_ignored_argument_keeps_its_sensitivity() {
    for ignored in ["[name]", "all"] {
        for (before, after, stays) in [(r#""a""#, r#"sensitive("b")"#, false), (r#"sensitive("a")"#, r#""b""#, true)] {
            let mut project = Project::applied(&format!(
                "resource \"mock_thing\" \"x\" {{ name = {before}; lifecycle {{ ignore_changes = {ignored} }} }}"
            ));
            let plan = project.edit(before, after).plan();
            assert_eq!(change(&plan, "x").action, Action::NoOp);
            assert_eq!(change(&plan, "x").after.get("name").unwrap().is_sensitive(), stays);
        }
    }
}

#[test]
fn a_change_of_sensitivity_fires_a_trigger() {
    let mut project = Project::applied(&format!(
        "{A}resource \"mock_thing\" \"b\" {{ lifecycle {{ replace_triggered_by = [mock_thing.a.name] }} }}"
    ));
    let plan = project.edit("= \"a\"", "= sensitive(\"a\")").plan();
    assert_eq!(actions(&plan.changes), ["a Update", "b DeleteThenCreate ReplaceByTriggers"]);
}

#[test]
fn a_removed_block_that_keeps_objects_beats_one_that_destroys_them() {
    let mut project = Project::new(r#"module "m" { source = "./child" }"#);
    project.child = A.to_owned();
    project.apply();
    project
        .write("removed { from = module.m; lifecycle { destroy = false } }\nremoved { from = module.m.mock_thing.a }");
    assert_eq!(project.plan().changes[0].action, Action::Forget);
}

#[test]
fn a_move_alone_is_no_drift_and_a_destroy_shows_none() {
    let mut project = Project::applied(A);
    project.write(&(A.replace("\"a\" {", "\"b\" {") + "moved { from = mock_thing.a; to = mock_thing.b }"));
    assert!(!project.mode(PlanMode::RefreshOnly).plan().applyable);
    project.mock.drift("a", "size", "large");
    let plan = project.mode(PlanMode::Destroy).plan();
    assert!(plan.drift.is_empty() && change(&plan, "b").previous_address.is_none());
}

#[test]
fn a_swap_of_declared_instances_is_blamed_on_them() {
    let error = Project::new(
        r#"resource "mock_thing" "a" { count = 2 }
           moved { from = mock_thing.a[0]; to = mock_thing.a[1] }
           moved { from = mock_thing.a[1]; to = mock_thing.a[0] }"#,
    )
    .plan_error();
    assert_eq!(error.matches("still exists").count(), 2);
}

#[test]
fn a_refresh_empties_the_output_of_an_object_that_is_gone() {
    let mut project = Project::applied(&format!("{A}output \"id\" {{ value = mock_thing.a.id }}"));
    project.mock.remote.lock().unwrap().clear();
    project.mode(PlanMode::RefreshOnly).apply();
    assert!(project.state.outputs["id"].value.is_null());
}

#[test]
fn instances_that_a_target_leaves_unmade_are_not_in_their_resource() {
    let mut project = Project::new(
        r#"resource "mock_thing" "a" { count = 3; name = "n" }
           output "names" { value = mock_thing.a[*].name }"#,
    );
    project.options.targets.push("mock_thing.a[0]".parse().unwrap());
    project.apply();
    assert_eq!(project.state.outputs["names"].value, Value::tuple([Value::string("n")]));
}

#[test]
fn a_deposed_object_that_is_gone_is_listed_with_nothing_to_do() {
    let mut project = Project::applied(A);
    depose_a(&mut project);
    project.mock.remote.lock().unwrap().clear();
    let plan = project.apply();
    assert_eq!(plan.changes.iter().map(|it| it.action).collect::<Vec<_>>(), [Action::Create, Action::NoOp]);
    assert_eq!(project.objects(), ["a"]);
}

#[test]
fn a_check_keeps_no_sensitive_message() {
    let plan =
        Project::new(r#"check "c" { assert { condition = path.module == ""; error_message = sensitive("x") } }"#)
            .plan();
    assert!(plan.checks[0].objects[0].failure_messages.is_empty());
}

#[test]
fn an_ephemeral_resource_that_nothing_reads_is_opened_in_both_phases() {
    let mut project = Project::new(&format!("{A}ephemeral \"mock_token\" \"e\" {{}}"));
    project.apply();
    assert_eq!(project.mock.take_calls(&["open"]).len(), 2);
}

#[test]
fn an_output_keeps_its_planned_value_and_its_type_when_it_becomes_null() {
    let mut project = Project::applied(r#"output "o" { value = "x" }"#);
    let plan = project.plan();
    project.edit(r#""x""#, "tostring(null)").try_apply(plan);
    assert_eq!(project.state.outputs["o"].value, Value::string("x"));
    assert_eq!(project.plan().outputs["o"].after, Value::null(ferrosol_value::Type::String));
}

#[test]
fn terraform_data_passes_on_the_type_of_a_null() {
    let plan = Project::new(r#"resource "terraform_data" "a" { input = tostring(null) }"#).plan();
    assert_eq!(plan.changes[0].after.get("output").unwrap().ty(), &ferrosol_value::Type::String);
}

#[test]
fn a_destroy_lists_the_conditions_of_root_outputs() {
    let mut project = Project::applied(&format!(
        "{A}output \"o\" {{ value = 1; precondition {{ condition = mock_thing.a.id != \"\"; error_message = \"No.\" }} }}"
    ));
    assert_eq!(project.mode(PlanMode::Destroy).plan().checks[0].objects.len(), 1);
}

#[test]
fn the_import_command_reads_the_data_that_configures_its_provider() {
    let mut project = Project::applied(A);
    let id = crate::mock::text(&project.stored("a"), "id").to_owned();
    project.write(
        r#"data "mock_data" "d" { name = "d" }
           provider "mock" { alias = "other"; name = data.mock_data.d.value }
           resource "mock_thing" "b" { provider = mock.other }"#,
    );
    let (engine, address) = (project.engine(), "mock_thing.b".parse().unwrap());
    let (state, diagnostics) = RUNTIME.block_on(engine.import(Default::default(), Default::default(), address, id));
    assert!(state.is_some(), "{diagnostics}");
    assert!(project.mock.configurations.lock().unwrap().iter().all(Value::is_wholly_known));
}

#[test]
fn an_object_follows_its_block_to_another_instance_of_its_provider() {
    let mut project =
        Project::applied(r#"provider "mock" { alias = "one" }; resource "mock_thing" "a" { provider = mock.one }"#);
    for key in ["x", "y"] {
        project.write(&format!(
            r#"provider "mock" {{ alias = "by"; for_each = toset(["{key}"]) }}
               resource "mock_thing" "a" {{ provider = mock.by["{key}"] }}"#
        ));
        assert!(actions(&project.apply().changes).is_empty());
        assert!(project.state_file.contains(&format!(r#".by[\"{key}\"]"#)), "{}", project.state_file);
    }
}

#[test]
fn what_a_connection_block_reads_is_a_dependency() {
    let project =
        Project::applied(&format!(r#"{A}resource "mock_thing" "b" {{ connection {{ host = mock_thing.a.id }} }}"#));
    let object = project.state.current(&"mock_thing.b".parse().unwrap()).unwrap();
    assert_eq!(object.depends_on().map(short).collect::<Vec<_>>(), ["a"]);
}

#[test]
fn a_target_leaves_the_deposed_objects_of_what_it_needs() {
    let mut project = Project::applied(A);
    depose_a(&mut project);
    project.write(&format!(r#"{A}resource "mock_thing" "b" {{ depends_on = [mock_thing.a] }}"#));
    project.options.targets = vec!["mock_thing.b".parse().unwrap()];
    project.apply();
    assert_eq!(project.objects(), ["a", "a~", "b"]);

    project.mock.remote.lock().unwrap().pop_first();
    project.options.targets.clear();
    assert!(project.mode(PlanMode::RefreshOnly).apply().applyable);
    assert_eq!(project.objects(), ["a", "b"]);
}

#[test]
fn an_orphan_does_not_fall_to_an_inherited_provider_when_that_of_its_module_is_gone() {
    let mut project = Project::new(r#"provider "mock" { name = "outer" }; module "m" { source = "./child" }"#);
    project.child = format!(r#"{A}provider "mock" {{ name = "inner" }}"#);
    project.apply();
    project.child = r#"resource "mock_thing" "other" {}"#.to_owned();
    assert!(project.plan_error().contains("Provider configuration not present"));
    let plan = project.edit("source", "providers = { mock = mock }; source").plan();
    assert_eq!(change(&plan, "module.m.a").action, Action::Delete);
}

#[test]
fn a_postponed_read_says_where_its_data_source_has_moved_from() {
    let mut project = Project::applied(&format!(r#"{A}data "mock_data" "d" {{ depends_on = [mock_thing.a] }}"#));
    let plan = project.edit(r#"name = "a""#, r#"name = "b""#).edit("depends_on", "count = 1; depends_on").plan();
    assert_eq!(change(&plan, "data.d[0]").previous_address.as_ref().map(short).unwrap(), "data.d");
}

#[test]
fn an_import_may_repeat_over_nothing_or_over_a_secret() {
    let import = |over: &str| format!("{A}import {{ for_each = {over}; to = mock_thing.a; id = each.key }}");
    assert_eq!(actions(&Project::new(&import("null")).plan().changes), ["a Create"]);

    let mut project = Project::applied(A);
    let id = crate::mock::text(&project.stored("a"), "id").to_owned();
    project.state = Default::default();
    let plan = project.write(&import(&format!("sensitive(toset([\"{id}\"]))"))).plan();
    assert!(matches!(&change(&plan, "a").importing, Some(Importing::SensitiveId(found)) if *found == id));
}

#[test]
fn a_target_that_needs_a_module_leaves_the_objects_of_a_call_that_it_has_lost() {
    let mut project =
        Project::new(r#"module "m" { source = "./child" }; resource "mock_thing" "t" { depends_on = [module.m] }"#);
    project.child = A.to_owned();
    project.apply();
    let (provider, objects) = project.state.remove_instance(&"module.m.mock_thing.a".parse().unwrap()).unwrap();
    project.state.set_instance(&"module.m.module.lost.mock_thing.a".parse().unwrap(), &provider, objects);
    project.options.targets = vec!["mock_thing.t".parse().unwrap()];
    assert_eq!(actions(&project.plan().changes), ["module.m.a Create"]);
}

#[test]
fn a_bad_reference_in_a_provider_block_only_warns_while_nothing_uses_it() {
    let mut project = Project::new(&format!(r#"{A}provider "mock" {{ alias = "spare"; name = var.absent }}"#));
    let said = project.try_plan().diagnostics;
    assert!(!said.has_errors() && said.to_string().contains("var.absent"), "{said}");
    assert!(project.edit(r#"name = "a""#, "provider = mock.spare").plan_error().contains("var.absent"));
}

#[test]
fn a_configuration_that_loaded_only_in_part_is_never_planned() {
    let project = Project::applied(A);
    let files = ferrosol_lang::Snapshot::of([("main.tf", "resource \"mock_thing\" \"a {\n}\n")]);
    let loaded = ferrosol_lang::Loader::new(&files, &files, &Default::default()).load(".".as_ref());
    let engine = ferrosol_engine::Engine { config: loaded.value.into(), ..project.engine() };
    let planned = crate::project::RUNTIME.block_on(engine.plan(project.state.clone(), Default::default()));
    assert!(planned.plan.is_none() && planned.diagnostics.to_string().contains("The configuration has errors"));
}

#[test]
fn a_variable_that_fails_holds_up_none_of_the_others_of_its_module() {
    let each = |line: fn(usize) -> String| (0..100).map(line).collect::<String>();
    let arguments = each(|n| format!("v{n} = {n}; "));
    let mut project = Project::new(&format!(r#"module "m" {{ {arguments}source = "./child" }}"#));
    project.child = each(|n| {
        let rule = format!(r#"condition = var.v{n} % 10 != 3; error_message = "refused <{n}>""#);
        format!("variable \"v{n}\" {{ validation {{ {rule} }} }}\n")
    });
    let said = project.plan_error();
    let refused: Vec<_> = (0..100).filter(|n| said.contains(&format!("refused <{n}>"))).collect();
    assert_eq!(refused, [3, 13, 23, 33, 43, 53, 63, 73, 83, 93], "{said}");
}
