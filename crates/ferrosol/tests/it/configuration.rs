//! Rules of the configuration that the loader and the engine keep between them.

use crate::support::Folder;

#[test]
fn a_resource_may_name_itself_in_depends_on() {
    let folder = Folder::of(r#"resource "terraform_data" "a" { depends_on = [terraform_data.a] }"#);
    assert!(folder.ok("plan").contains("Plan: 1 to add"));
}

#[test]
fn missing_variables_are_reported_before_anything_is_validated() {
    let folder = Folder::of("variable \"v\" {}\noutput \"o\" { value = var.absent }");
    assert!(!folder.fails("plan -input=false", "No value for required variable").stderr.contains("absent"));
}

#[test]
fn a_plan_lists_the_default_of_an_ephemeral_variable_and_never_its_value() {
    let folder = Folder::of("variable \"v\" {\n  default = \"plain\"\n  ephemeral = true\n}");
    folder.ok("plan -var v=secret -out=saved");
    assert_eq!(folder.json("show -json saved")["variables"]["v"]["value"], "plain");
}

#[test]
fn a_limit_is_told_once_with_a_count() {
    let deep = format!("a = {}", "[".repeat(1_000));
    let folder = Folder::new(&[("a.tf", &deep), ("b.tf", &deep), ("c.tf", &deep)]);
    assert_eq!(folder.fails("plan", "the first of 3 places").stderr.matches("Error:").count(), 1);
    assert!(folder.run("validate -json").stdout.contains("\"error_count\": 1,"));
    assert_eq!(folder.fails("plan -consolidate-errors=false", "c.tf").stderr.matches("Error:").count(), 3);
}
