//! The commands, one after another, as a team uses them.

#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::Folder;

const HELLO: &str = include_str!("../../../../examples/hello/main.tf");

fn events(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_example_applies_settles_changes_and_is_destroyed() {
    let folder = Folder::of(HELLO);
    assert_eq!(folder.ok("validate"), "Success! The configuration is valid.\n\n");
    assert_eq!(folder.run("plan -detailed-exitcode").status, Some(2));
    let applied = folder.ok("apply -auto-approve");
    assert!(applied.contains("\nterraform_data.announcement (local-exec): There is a new greeting.\n"), "{applied}");
    let ending =
        "\nApply complete! Resources: 2 added, 0 changed, 0 destroyed.\n\nOutputs:\n\ngreeting = \"Hello, world!\"\n";
    assert!(applied.ends_with(ending), "{applied}");
    #[cfg(unix)]
    assert_eq!(folder.path("terraform.tfstate").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    assert!(folder.ok("plan -detailed-exitcode").contains("\nNo changes."));
    assert!(folder.ok("plan -var name=Ada").contains("\nPlan: 1 to add, 1 to change, 1 to destroy.\n"));
    let why = folder.json("why -json -var name=Ada terraform_data.announcement");
    assert_eq!(why["changes"][0]["causes"][0]["inputs"], json!(["var.name"]));
    folder.fails("why terraform_data.absent", "No such object");
    assert!(folder.ok("graph").contains("  \"terraform_data.announcement\" -> \"terraform_data.greeting\";\n"));
    assert!(folder.ok("graph -type=plan").contains("\"var.name\""));
    assert_eq!(folder.ok("show"), folder.ok("show terraform.tfstate"));
    assert_eq!(folder.json("show -json")["values"]["outputs"]["greeting"]["value"], "Hello, world!");
    assert!(folder.ok("refresh").ends_with("greeting = \"Hello, world!\"\n"));

    assert!(folder.ok("destroy -auto-approve").ends_with("\nDestroy complete! Resources: 2 destroyed.\n"));
    assert_eq!(folder.json("output -json"), json!({}));
}

#[test]
fn only_yes_approves() {
    let folder = Folder::of(HELLO);
    for answer in ["", "y\n", "YES\n", "no\n"] {
        assert_eq!(folder.answer("apply", answer).status, Some(1), "{answer:?}");
    }
    folder.fails("apply -input=false", "-auto-approve");
    assert_eq!(folder.ok("show"), "No state.\n");
    assert_eq!(folder.answer("apply", "yes\r\n").status, Some(0));
    folder.ok("apply");
}

#[test]
fn missing_variables_are_asked_for_in_order() {
    let text = "variable \"b\" { type = list(number) }\nvariable \"a\" {}\noutput \"o\" { value = [var.a, var.b] }";
    let folder = Folder::of(text);
    folder.fails("plan -input=false", "No value for required variable");
    assert_eq!(folder.answer("apply", "x y\n[1, \"2\"]\nyes\n").status, Some(0));
    assert_eq!(folder.json("output -json o"), json!(["x y", [1, 2]]));
    assert_eq!(folder.with_env("TF_INPUT", "0").answer("plan", "x\n[]\n").status, Some(1));
}

#[test]
fn an_empty_folder_is_not_a_request_to_destroy() {
    let folder = Folder::of(HELLO);
    folder.ok("apply -auto-approve");
    std::fs::remove_file(folder.path("main.tf")).unwrap();
    folder.fails("apply -auto-approve", "No configuration files");
    assert!(folder.ok("destroy -auto-approve").contains("2 destroyed"));
}

#[test]
fn events_tell_of_a_failed_provisioner() {
    let command = if cfg!(windows) { "echo 1& echo.& echo 2 >&2& exit 3" } else { "echo 1; echo; echo 2 >&2; exit 3" };
    let folder = Folder::of(&format!(
        "resource \"terraform_data\" \"a\" {{\n provisioner \"local-exec\" {{ command = {command:?} }}\n}}"
    ));
    let run = folder.run("apply -json -auto-approve");
    assert_eq!((run.status, run.stderr.as_str()), (Some(1), ""));
    let events = events(&run.stdout);
    let kinds: Vec<_> = events.iter().map(|event| event["type"].as_str().unwrap()).collect();
    let expected = "version planned_change change_summary apply_start provision_start provision_progress \
                    provision_progress provision_progress provision_errored apply_errored diagnostic";
    assert_eq!(kinds.join(" "), expected);
    assert_eq!([&events[6]["hook"]["output"], &events[7]["hook"]["output"]], ["1", "2"]);
    assert!(events[10]["diagnostic"]["detail"].as_str().unwrap().contains("exit status 3"));
    assert!(folder.read("terraform.tfstate").contains("\"tainted\""));
}

#[test]
fn a_mistake_is_shown_in_its_place() {
    let folder = Folder::of("resource \"terraform_data\" \"a\" {\n  input = \"é${var.absent}\"\n}\n");
    let place = "  on main.tf line 2, in resource \"terraform_data\" \"a\":\n   2:   input = \"é${var.absent}\"\n";
    folder.fails("validate", &format!("{place}{}^^^^^^^^^^\n", " ".repeat(20)));
    let report: Value = serde_json::from_str(&folder.run("validate -json").stdout).unwrap();
    assert_eq!([&report["valid"], &report["error_count"]], [&json!(false), &json!(1)]);
    assert_eq!(report["diagnostics"][0]["range"]["start"], json!({"line": 2, "column": 15, "byte": 47}));
    assert_eq!(report["diagnostics"][0]["snippet"]["highlight_start_offset"], 15);
}

#[test]
fn state_paths_can_be_chosen() {
    let folder = Folder::of(HELLO);
    folder.ok("apply -auto-approve -state=one");
    folder.ok("apply -auto-approve -state=one -state-out=two -backup=- -var name=Ada");
    assert_eq!(folder.ok("output -state=one -raw greeting"), "Hello, world!");
    assert_eq!(folder.ok("output -state=two -raw greeting"), "Hello, Ada!");
    assert!(!folder.path("terraform.tfstate").exists() && !folder.path("two.backup").exists());
}

#[test]
fn objects_are_imported_once_and_renames_become_moved_blocks() {
    let folder = Folder::of("resource \"terraform_data\" \"old\" {}");
    assert!(folder.ok("import terraform_data.old -dashed").contains("Import successful!"));
    folder.fails("import terraform_data.old again", "already");
    folder.write("main.tf", "resource \"terraform_data\" \"new\" {}");
    let plan = folder.ok("plan -generate-moved-out=moved.tf");
    assert!(plan.contains("its twin") && !plan.contains("-generate-moved-out"), "{plan}");
    folder.fails("plan -generate-moved-out=moved.tf", "File already exists");
    assert!(folder.ok("apply -auto-approve").contains("0 added, 0 changed, 0 destroyed"));
    assert_eq!(folder.json("show -json")["values"]["root_module"]["resources"][0]["values"]["id"], "-dashed");
}

#[test]
fn rounds_go_on_until_nothing_is_deferred_or_nothing_changes() {
    let chain = |seed: &str| {
        Folder::of(&format!(
            "resource \"terraform_data\" \"a\" {{ input = {seed} }}
             resource \"terraform_data\" \"b\" {{ for_each = toset([terraform_data.a.output]) }}"
        ))
    };
    let folder = chain("\"x\"");
    folder.fails("plan", "-allow-deferral");
    assert_eq!(folder.answer("apply -converge", "yes\nno\n").status, Some(1));
    assert!(folder.ok("apply -converge -auto-approve -verify").contains("1 added"));
    assert!(chain("\"x\"").ok("apply -converge -auto-approve").contains("2 added"));
    chain("uuid()").fails("apply -converge -auto-approve", "no progress");
}

#[test]
fn verifying_explains_what_never_settles() {
    let run = Folder::of("resource \"terraform_data\" \"a\" { input = uuid() }").run("apply -auto-approve -verify");
    assert_eq!(run.status, Some(2));
    assert!(run.stdout.split_once("Not settled").unwrap().1.contains("terraform_data.a"), "{run:?}");
}

#[test]
fn timings_name_the_phases_and_objects() {
    let printed = Folder::of(HELLO).ok("apply -auto-approve -timings");
    let report = printed.split_once("\nTimings:").unwrap().1;
    for expected in ["load configuration", "local-exec", "terraform_data.announcement", "Critical path of apply"] {
        assert!(report.contains(expected), "{expected}: {report}");
    }
}

#[test]
fn a_partial_refresh_says_how_many_objects_were_not_read() {
    let folder = Folder::of("resource \"terraform_data\" \"a\" { count = 3 }");
    folder.ok("apply -auto-approve");
    assert!(!folder.ok("plan").contains("not read"));
    for flag in ["-refresh=changed", "-minimal-refresh"] {
        let (plan, note) =
            (format!("plan {flag} -replace=terraform_data.a[1]"), format!("With {flag}, 2 objects were not read"));
        assert!(folder.ok(&format!("{plan} -out=p")).contains(&note));
        assert!(folder.ok("show p").contains(&note));
        assert!(folder.ok("show -json p").contains("\"ferrosol_unread_objects\":2,"));
        assert!(events(&folder.ok(&format!("{plan} -json"))).iter().any(|event| event["ferrosol_unread_objects"] == 2));
    }
}

#[test]
fn our_own_events_keep_their_shape() {
    let folder = Folder::of(
        "resource \"terraform_data\" \"a\" {}\nresource \"terraform_data\" \"b\" { count = length(terraform_data.a.id) }",
    );
    let events = events(&folder.ok("apply -json -auto-approve -allow-deferral -timings"));
    let of_kind = |kind: &str| events.iter().find(|event| event["type"] == kind).unwrap();
    let deferred = of_kind("ferrosol_deferred_change");
    assert_eq!([&deferred["address"], &deferred["reason"]], ["terraform_data.b[*]", "instance_count_unknown"]);
    let timings = of_kind("ferrosol_timings");
    assert!(timings["seconds"].as_f64().unwrap() >= timings["engine_seconds"].as_f64().unwrap());
    assert_eq!(timings["slowest_objects"][0]["name"], "terraform_data.a");
    assert!(timings["providers"][0]["seconds"].is_number() && timings["phases"][0]["critical_path"].is_array());
}

#[test]
fn remarks_stay_out_of_a_document() {
    let run = Folder::of(HELLO).run("why -json -timings");
    assert_eq!(serde_json::from_str::<Value>(&run.stdout).unwrap()["format_version"], "1.0");
    assert!(run.stderr.contains("Timings:"));
}

#[test]
fn verifying_does_not_count_the_data_source_of_a_check() {
    let folder = Folder::of(
        r#"check "c" {
          data "terraform_remote_state" "other" {
            backend = "local"
            config  = { path = "other.tfstate" }
          }
          assert {
            condition     = data.terraform_remote_state.other.outputs == {}
            error_message = "It has outputs."
          }
        }"#,
    );
    folder.write("other.tfstate", r#"{"version": 4, "serial": 1, "lineage": "l", "outputs": {}, "resources": []}"#);
    assert_eq!(folder.run("apply -auto-approve -verify").status, Some(0));
}

#[test]
fn the_backend_of_a_remote_state_is_validated() {
    for (arguments, expected) in
        [("backend = \"absent\"", "absent"), ("backend = \"local\"\nconfig = { paht = \"x\" }", "paht")]
    {
        Folder::of(&format!("data \"terraform_remote_state\" \"r\" {{\n{arguments}\n}}")).fails("validate", expected);
    }
}

#[cfg(unix)]
#[test]
fn a_provisioner_that_names_a_sibling_waits_for_it() {
    let folder = Folder::of(
        r#"resource "terraform_data" "a" {
          count = 3
          input = "number ${count.index}"
          provisioner "local-exec" { command = "echo '${terraform_data.a[2].output}' > seen${count.index}" }
        }"#,
    );
    folder.ok("apply -auto-approve -parallelism=1");
    assert_eq!(folder.read("seen0"), "number 2\n");
}
