//! The record of the last apply, and how an apply ends that does not finish.

use crate::support::Folder;

const RECORD: &str = ".terraform.tfstate.record";

/// Every edit that `why` names, like `var.size a.tfvars:2`.
fn edits(folder: &Folder, flags: &str) -> Vec<String> {
    let why = folder.json(&format!("why -json {flags}"));
    let list = |value: &serde_json::Value| value.as_array().cloned().unwrap_or_default();
    let causes = list(&why["changes"]).into_iter().flat_map(|change| list(&change["causes"]));
    let row =
        |edit: serde_json::Value| format!("{} {}:{}", edit["address"], edit["file"], edit["line"]).replace('"', "");
    let all: std::collections::BTreeSet<_> = causes.flat_map(|cause| list(&cause["edits"])).map(row).collect();
    all.into_iter().collect()
}

fn named(name: &str) -> String {
    let resources = ["a", "b"].map(|it| format!("resource \"terraform_data\" \"{it}\" {{ input = local.name }}\n"));
    format!("locals {{ name = \"{name}\" }}\n{}", resources.concat())
}

#[test]
fn a_variable_is_named_at_its_line_in_its_file_and_a_read_file_by_its_path() {
    let folder = Folder::new(&[
        (
            "main.tf",
            r#"variable "tags" { type = map(string) }
               resource "terraform_data" "a" { input = var.tags }
               resource "terraform_data" "b" { input = [file("same.txt"), templatefile("boot.sh", {})] }"#,
        ),
        ("terraform.tfvars", "tags = {\n  a = 1\n  b = 2\n}\n"),
        ("same.txt", "same"),
        ("boot.sh", "old"),
    ]);
    folder.ok("plan -out=p");
    folder.ok("apply p");
    folder.write("terraform.tfvars", "# tags\ntags = {\n  a = \"1\"\n  b = 3\n}\n");
    folder.write("boot.sh", "new");
    assert_eq!(edits(&folder, ""), ["templatefile(\\boot.sh\\) boot.sh:null", "var.tags terraform.tfvars:4"]);
}

#[test]
fn the_record_outlives_state_edits_and_partial_applies() {
    let folder = Folder::of(&named("old"));
    folder.ok("apply -auto-approve");
    folder.write("main.tf", named("new"));
    for command in
        ["taint terraform_data.a", "apply -refresh-only -auto-approve", "apply -auto-approve -target=terraform_data.a"]
    {
        folder.ok(command);
        assert_eq!(edits(&folder, ""), ["local.name main.tf:1"], "{command}");
    }
    folder.ok("destroy -auto-approve");
    assert!(!folder.path(RECORD).exists());
}

#[test]
fn the_record_is_ignored_once_something_else_has_written_or_if_it_is_damaged() {
    let folder = Folder::of(&named("old"));
    folder.ok("apply -auto-approve");
    folder.write("main.tf", named("new"));
    let (state, record) = (folder.read("terraform.tfstate"), std::fs::read(folder.path(RECORD)).unwrap());
    assert!(!String::from_utf8_lossy(&record).contains("Ferrosol record"), "it is not encrypted");

    folder.write("terraform.tfstate", state.replace("\"old\"", "\"other\""));
    assert!(edits(&folder, "").is_empty());
    folder.write("terraform.tfstate", state);
    assert_eq!(edits(&folder, "").len(), 1);
    folder.write(RECORD, &record[..record.len() - 5]);
    assert!(edits(&folder, "").is_empty());
    folder.ok("apply -auto-approve");
}

/// If this fails, the version in the record's header must change too, or a plan would name what nobody edited.
#[test]
fn a_record_of_format_1_still_names_the_one_edit() {
    let fixture = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/record-1");
    let folder = Folder::new(&[]);
    for (name, copy) in [("main.tf", "main.tf"), ("state.json", "terraform.tfstate"), ("record", RECORD)] {
        folder.write(copy, std::fs::read(fixture.join(name)).unwrap());
    }
    folder.write("main.tf", folder.read("main.tf").replace("\"old\"", "\"new\""));
    assert_eq!(edits(&folder, ""), ["local.name main.tf:7"]);
}

#[test]
fn a_base_that_git_cannot_give_is_an_error() {
    let folder = Folder::of(&named("old"));
    folder.fails("plan -base=no-such-commit", "Cannot compare with the base");
}

#[test]
fn a_failed_apply_ends_with_what_became_of_each_change() {
    let configuration = |version: u8, command: &str| {
        format!(
            r#"resource "terraform_data" "fine" {{ input = {version} }}
               resource "terraform_data" "broken" {{
                 triggers_replace = terraform_data.fine.output
                 provisioner "local-exec" {{ command = "{command}" }}
               }}
               resource "terraform_data" "half" {{ triggers_replace = terraform_data.broken.id }}
               resource "terraform_data" "waiting" {{ input = terraform_data.half.id }}"#
        )
    };
    let folder = Folder::of(&configuration(1, "exit 0"));
    folder.ok("apply -auto-approve");
    folder.write("main.tf", configuration(2, "exit 1"));
    let shown = folder.fails("apply -auto-approve -no-color", "local-exec").stdout.replace("terraform_data.", "");
    let expected = "  Done (1):\n    fine\n  Failed (1):\n    broken\n  Destroyed, and not yet created again (1):\n    half\n  \
                    Never started (1):\n    waiting\n";
    assert!(shown.ends_with(expected), "{shown}");
}

#[test]
fn messages_say_nothing_beside_the_point() {
    let folder = Folder::of("variable \"v\" { type = object({ name = string }) }\noutput \"o\" { value = var.v.nmae }");
    assert!(!folder.fails("validate -no-color", "Unsupported attribute").stderr.contains("after apply"));

    let shown = Folder::of(&named("old")).ok("apply -auto-approve -verify -timings -no-color");
    assert!(shown.contains("s  plan\n") && shown.contains("s  plan (verify)\n"), "{shown}");
}

#[test]
fn the_plans_timestamp_is_a_function_and_blames_no_secret_beside_it() {
    let folder = Folder::of(
        r#"variable "key" { sensitive = true }
           resource "terraform_data" "a" { input = "${var.key}-${plantimestamp()}" }"#,
    );
    folder.ok("apply -auto-approve -var key=k");
    // The timestamp counts in seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(folder.json("why -json -var key=k")["changes"][0]["causes"][0]["kind"], "function");
    assert!(edits(&folder, "-var key=k").is_empty());
}
