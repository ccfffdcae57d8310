//! Flags and lines that scripts written for the peers rely on.

use std::io::{BufRead, BufReader, Write};

use crate::support::Folder;

const MAIN: &str = "resource \"terraform_data\" \"a\" {}\noutput \"s\" {\n value = \"x\"\n sensitive = true\n}\n";

#[test]
fn refresh_takes_planning_flags_and_changes_no_object() {
    let folder = Folder::of(MAIN);
    folder.ok("apply -auto-approve");
    let before = folder.ok("show");
    assert!(!folder.ok("refresh -refresh-only").contains("Warning"));
    for flag in ["-destroy", "-refresh=false", "-replace=terraform_data.a"] {
        assert!(folder.ok(&format!("refresh {flag}")).contains("Planning flags have no effect"));
        assert_eq!(folder.ok("show"), before);
    }
}

#[test]
fn opentofus_flags_work() {
    let folder = Folder::of(MAIN);
    folder.ok("plan -out=p");
    assert_eq!(folder.ok("show -plan=p"), folder.ok("show p"));
    assert!(!folder.ok("apply -concise p").contains("Creating..."));
    assert_eq!(folder.ok("show -state"), folder.ok("show"));
    assert_eq!(folder.ok("output -show-sensitive"), "s = \"x\"\n");
    assert_eq!(folder.ok("env list"), folder.ok("workspace list"));
    folder.write("terraform.tfvars", "a = 1\nb = 1\nc = 1\n");
    let warnings = |line| folder.ok(line).matches("Warning:").count();
    assert_eq!([warnings("plan"), warnings("plan -consolidate-warnings=false")], [2, 3]);
}

#[test]
fn an_apply_tells_of_its_imports() {
    let folder = Folder::of(&format!("{MAIN}import {{\n to = terraform_data.a\n id = \"i\"\n}}"));
    let lines = "terraform_data.a: Importing... [id=i]\nterraform_data.a: Import complete [id=i]\n";
    assert!(folder.ok("apply -auto-approve").contains(lines));
}

#[test]
fn get_needs_no_lock_file() {
    let folder = Folder::new(&[("main.tf", MAIN), (".terraform.lock.hcl", "junk {{")]);
    folder.ok("get");
    folder.fails("init", ".terraform.lock.hcl");
}

#[test]
fn only_test_refuses_a_test_folder_elsewhere() {
    let folder = Folder::of(MAIN);
    folder.ok("init -test-directory=../absent");
    folder.ok("validate -test-directory=../absent");
    folder.fails("test -test-directory=../absent", "Invalid testing directory");
}

#[test]
fn a_broken_variable_file_comes_with_the_variables_left_unset() {
    let folder = Folder::new(&[("main.tf", "variable \"a\" {}"), ("terraform.tfvars", "\na = \"x\n")]);
    assert!(
        folder.fails("plan", "No value for required variable").stderr.contains("on terraform.tfvars line 2, column 7")
    );
}

#[test]
fn a_reference_that_is_not_needed_leaves_a_constant() {
    let folder = Folder::of(
        "variable \"x\" { default = 2 }\noutput \"a\" { value = true ? 1 : var.x }\noutput \"b\" { value = [var.x] }",
    );
    folder.ok("plan -out=p");
    let outputs = &folder.json("show -json p")["configuration"]["root_module"]["outputs"];
    assert_eq!(outputs["a"]["expression"], serde_json::json!({"constant_value": 1, "references": ["var.x"]}));
    assert_eq!(outputs["b"]["expression"], serde_json::json!({"references": ["var.x"]}));
}

#[test]
fn an_empty_path_means_the_default() {
    let folder = Folder::of(MAIN);
    folder.ok("init -plugin-dir= -reconfigure -migrate-state=false");
    folder.ok("init -reconfigure -force-copy");
    folder.ok("apply -auto-approve -state=other -state= -state-out= -backup=");
    assert!(folder.path("terraform.tfstate").exists() && !folder.path("other").exists());
    assert_eq!(folder.ok("graph -type= -plan= -verbose"), folder.ok("graph"));
    folder.fails("apply -auto-approve ''", "a value is required");
}

#[test]
fn an_empty_target_file_does_not_select_everything() {
    let folder = Folder::new(&[("main.tf", MAIN), ("none", "# nothing\n"), ("one", "terraform_data.a\n")]);
    folder.ok("apply -auto-approve -target-file=none -target-file=one");
    folder.fails("destroy -auto-approve -target-file=none", "Nothing is targeted");
    assert_eq!(folder.ok("state list"), "terraform_data.a\n");
}

#[test]
fn a_comment_may_follow_an_address_in_a_target_file() {
    let main = r##"resource "terraform_data" "a" { for_each = toset(["b", "c#d", "e\"//f", "g"]) }"##;
    let targets = r##"// These three.
terraform_data.a["b"] # not terraform_data.a["g"]
terraform_data.a["c#d"]#
terraform_data.a["e\"//f"] // the last"##;
    let folder = Folder::new(&[("main.tf", main), ("targets", targets)]);
    assert!(folder.ok("apply -auto-approve -target-file=targets").contains("3 added"));
    assert!(!folder.ok("state list").contains(r#"["g"]"#));
}

#[test]
fn a_saved_plan_destroys_nothing_that_the_flags_of_its_apply_leave_out() {
    let folder = Folder::of(&format!("{MAIN}resource \"terraform_data\" \"b\" {{ input = terraform_data.a.id }}"));
    folder.ok("plan -out=p");
    assert!(folder.ok("apply -target=terraform_data.a p").contains("Planning flags have no effect"));
    folder.ok("plan -destroy -out=p");
    for flag in ["-refresh-only", "-target=terraform_data.a", "-exclude=terraform_data.b"] {
        folder.fails(&format!("apply {flag} p"), "does more than the flags ask for");
    }
    folder.ok("plan -destroy -target=terraform_data.a -out=p");
    assert!(folder.ok("apply -destroy -target=terraform_data.a p").contains("2 destroyed"));
}

#[test]
fn a_destroy_for_a_state_file_does_not_reach_the_backends_state() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let backend =
        format!("terraform {{\n backend \"http\" {{ address = \"http://{}\" }}\n}}", server.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            _ = client.write_all(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        }
    });
    let folder = Folder::new(&[("main.tf", MAIN), ("backend.tf", &backend)]);
    folder.ok("init");
    for line in ["destroy -auto-approve -state=errored_test.tfstate", "plan -state=old", "taint -state=old a.b"] {
        folder.fails(line, "-state names a file, but the backend is \"http\"");
    }
}

#[test]
fn an_output_that_changes_only_its_type_is_named() {
    let folder = Folder::of("output \"o\" { value = [1] }");
    folder.ok("apply -auto-approve");
    folder.write("main.tf", "output \"o\" { value = tolist([1]) }");
    let run = folder.run("plan -detailed-exitcode");
    assert_eq!(run.status, Some(2));
    assert!(run.stdout.contains("No changes.") && run.stdout.contains("sensitivity changes:\no.\n"), "{}", run.stdout);
}
