//! `ferrosol test`

use serde_json::{Value, json};

use crate::support::Folder;

const MODULE: &str = r#"
variable "name" { type = string }
resource "terraform_data" "greeting" { input = "Hello, ${var.name}" }
output "text" { value = terraform_data.greeting.output }
"#;

const TEST: &str = r#"
run "greets" {
  assert {
    condition     = output.text == "Hello, world"
    error_message = "Got ${output.text}."
  }
}
"#;

#[test]
fn results_are_printed_and_decide_the_exit_status() {
    let folder =
        Folder::new(&[("main.tf", MODULE), ("tests/a.tftest.hcl", TEST), ("other.tftest.hcl", "run \"r\" {}")]);
    let printed = folder.ok("test -var name=world -filter=tests/a.tftest.hcl");
    let lines = "tests/a.tftest.hcl... in progress\n  run \"greets\"... pass\ntests/a.tftest.hcl... tearing down\n";
    assert_eq!(printed, format!("{lines}tests/a.tftest.hcl... pass\n\nSuccess! 1 passed, 0 failed.\n"));

    let failed = folder.fails("test -var name=moon -junit-xml=report.xml", "Got Hello, moon.");
    assert!(failed.stdout.ends_with("Failure! 1 passed, 1 failed.\n"), "{}", failed.stdout);
    assert!(folder.read("report.xml").contains("<failure message=\"Test assertion failed: Got Hello, moon.\">"));
    assert!(!folder.path("terraform.tfstate").exists());
}

#[test]
fn the_event_stream_carries_each_run_and_its_state() {
    let folder = Folder::new(&[("main.tf", MODULE), ("a.tftest.hcl", TEST)]);
    let stream = folder.ok("test -json -verbose -var name=world");
    let events: Vec<Value> = stream.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let of_kind = |kind: &str| events.iter().rfind(|event| event["type"] == kind).unwrap();
    assert_eq!(of_kind("test_abstract")["test_abstract"], json!({"a.tftest.hcl": ["greets"]}));
    assert_eq!(of_kind("test_state")["@testrun"], "greets");
    assert_eq!(of_kind("test_state")["test_state"]["outputs"]["text"]["value"], "Hello, world");
    let summary = json!({"status": "pass", "passed": 1, "failed": 0, "errored": 0, "skipped": 0});
    assert_eq!(events.last().unwrap()["test_summary"], summary);
}

#[test]
fn objects_that_are_left_can_be_destroyed_later() {
    let stuck = r#"resource "terraform_data" "a" {
      provisioner "local-exec" {
        when    = destroy
        command = "cd released"
      }
    }"#;
    let folder = Folder::new(&[("main.tf", stuck), ("a.tftest.hcl", "run \"r\" {}")]);
    folder.fails("test", "  - terraform_data.a");
    folder.write("released/file", "");
    assert!(folder.ok("destroy -auto-approve -state=errored_test.tfstate").contains("1 destroyed"));
}
