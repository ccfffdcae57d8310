//! Saved plans: what they carry, and when they are refused.

#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;

use crate::support::Folder;

const CONFIGURATION: &str = r#"
variable "size" {
  type    = number
  default = 1
}
variable "token" {
  default   = "none"
  ephemeral = true
}
resource "terraform_data" "a" {
  input = var.size
  provisioner "local-exec" { command = "echo ${var.token} > token" }
}
output "size" { value = terraform_data.a.output }
"#;

#[test]
fn a_plan_is_applied_as_it_was_made_and_only_once() {
    let folder = Folder::of(CONFIGURATION).with_env("TF_VAR_size", "9");
    folder.write("p", "an older file");
    folder.ok("plan -out=p -var size=2");
    #[cfg(unix)]
    assert_eq!(folder.path("p").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    folder.write("main.tf", "halfway through an {");
    assert!(folder.ok("show p").contains("Plan: 1 to add"));
    assert_eq!(folder.json("show -json p")["configuration"]["root_module"]["resources"][0]["name"], "a");
    folder.fails("apply -var size=3 p", "Cannot change a variable");
    folder.fails("destroy p", "apply FILE");
    assert!(folder.ok("apply -var size=2.0 p").ends_with("size = 2\n"));
    folder.fails("apply p", "Saved plan is stale");
}

#[test]
fn ephemeral_variables_are_given_again() {
    let folder = Folder::of(CONFIGURATION);
    folder.ok("plan -out=without");
    folder.ok("plan -out=with -var token=first");
    folder.fails("apply -var token=x without", "was not set during planning");
    folder.fails("apply with", "No value for required variable");
    folder.ok("apply -var token=second with");
    assert_eq!(folder.read("token").trim_end(), "second");
}

#[test]
fn a_plan_fits_one_workspace_and_one_lineage() {
    let (folder, other) = (Folder::of(CONFIGURATION), Folder::of(CONFIGURATION));
    folder.ok("apply -auto-approve");
    other.ok("apply -auto-approve");
    folder.ok("plan -out=p -var size=2");
    folder.write("terraform.tfstate", other.read("terraform.tfstate"));
    folder.fails("apply p", "another lineage");
    folder.with_env("TF_WORKSPACE", "staging").fails("apply p", "another workspace");
}

#[test]
fn a_plan_fits_the_states_content_whatever_its_layout() {
    let folder = Folder::of(CONFIGURATION);
    folder.ok("apply -auto-approve");
    folder.ok("plan -out=p -var size=2");
    let stored = folder.read("terraform.tfstate");
    folder.write("terraform.tfstate", stored.replace("\"value\": 1", "\"value\": 5"));
    folder.fails("apply p", "Saved plan is stale");
    folder.write("terraform.tfstate", stored.replace("\n", "\r\n\t"));
    assert!(folder.ok("apply p").ends_with("size = 2\n"));
}

#[test]
fn a_plan_fits_one_backend() {
    let folder = Folder::new(&[("main.tf", CONFIGURATION), ("backend.tf", "terraform {\n backend \"local\" {}\n}")]);
    folder.ok("init -backend-config=path=one");
    folder.ok("plan -out=p");
    folder.ok("init -reconfigure -backend-config=path=two");
    folder.fails("apply p", "another backend");
    folder.ok("init -reconfigure -backend-config=path=one");
    folder.ok("apply p");
    assert!(folder.read("one").contains("terraform_data"));
}

#[test]
fn a_backends_variables_come_from_the_plan() {
    let folder = Folder::of(
        "variable \"path\" {}\nterraform {\n backend \"local\" { path = var.path }\n}\noutput \"o\" { value = 1 }",
    );
    folder.ok("init -var path=one");
    folder.ok("plan -out=p -var path=one");
    folder.ok("apply p");
    assert_eq!(folder.ok("output -var path=one -raw o"), "1");
}

#[test]
fn a_plan_in_the_clear_is_refused_where_encryption_is_set_up() {
    let folder = Folder::of(CONFIGURATION);
    folder.ok("plan -out=p");
    let settings = r#"variable "phrase" {}
        terraform {
          encryption {
            key_provider "pbkdf2" "k" { passphrase = var.phrase }
            method "aes_gcm" "m" { keys = key_provider.pbkdf2.k }
            plan { method = method.aes_gcm.m }
          }
        }"#;
    folder.write("encryption.tf", settings);
    folder.fails("apply p", "phrase");
    folder.fails("show -var phrase=an-example-passphrase p", "encrypted");
    assert!(!folder.path("token").exists());
}

#[test]
fn a_failed_plan_can_be_shown_but_not_applied() {
    let folder = Folder::of(
        "resource \"terraform_data\" \"a\" { input = \"x\" }\noutput \"o\" { value = tonumber(terraform_data.a.input) }",
    );
    folder.fails("plan -out=p", "on main.tf line 2");
    assert_eq!(folder.json("show -json p")["errored"], true);
    folder.fails("apply p", "incomplete plan");
}

#[test]
fn damaged_newer_and_foreign_files_are_named_as_such() {
    let folder = Folder::of(CONFIGURATION);
    folder.ok("plan -out=p");
    let good = std::fs::read(folder.path("p")).unwrap();
    let flipped = |at: usize| [&good[..at], &[!good[at]], &good[at + 1..]].concat();
    for (bytes, cause) in [
        (good[..good.len() - 1].to_vec(), "damaged"),
        (good[..16].to_vec(), "damaged"),
        (flipped(good.len() / 2), "damaged"),
        (b"Ferrosol plan 99\n".to_vec(), "later release"),
        (b"PK\x03\x04".to_vec(), "Terraform or OpenTofu"),
        (Vec::new(), "not a plan file"),
    ] {
        folder.write("bad", bytes);
        folder.fails("apply bad", cause);
    }
    assert!(!folder.path("token").exists());
}

/// The files in `fixtures/plan-1` were written by the first release, and must never be regenerated.
#[test]
fn format_1_still_opens() {
    let folder = Folder::new(&[("terraform.tfstate", include_str!("../fixtures/plan-1/state.json"))]);
    folder.write("p", include_bytes!("../fixtures/plan-1/saved"));
    assert!(folder.ok("why -plan=p").contains("var.size"));
    assert!(folder.ok("apply p").contains("Resources: 1 imported, 2 added, 1 changed, 2 destroyed."));
    assert_eq!(folder.ok("output -raw size"), "2");
}
