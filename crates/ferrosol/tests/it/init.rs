//! `init`, `get` and `providers`, with a mirror of packages that are never run.

use ferrosol_install::Platform;

use crate::support::{CLI_CONFIG, Folder};

const ROOT: &str = r#"
terraform {
  required_providers {
    demo = { source = "acme/demo", version = ">= 1" }
  }
}
module "child" { source = "./child" }
"#;

fn project() -> Folder {
    let folder = Folder::new(&[
        ("main.tf", ROOT),
        ("child/main.tf", r#"resource "terraform_data" "a" {}"#),
        ("tests/a.tftest.hcl", "run \"setup\" {\n  module { source = \"./setup\" }\n}"),
        ("setup/main.tf", r#"resource "other_thing" "a" {}"#),
        (CLI_CONFIG, r#"provider_installation { filesystem_mirror { path = "mirror" } }"#),
    ]);
    for (namespace, name) in [("acme", "demo"), ("hashicorp", "other")] {
        let package = format!("mirror/registry.terraform.io/{namespace}/{name}/1.0.0/{}", Platform::current());
        folder.write(&format!("{package}/terraform-provider-{name}"), "");
    }
    folder
}

#[test]
fn init_installs_what_the_configuration_and_its_tests_need() {
    let folder = project().with_env("TF_DATA_DIR", "data");
    folder.fails("providers", "Module not installed");
    let printed = folder.ok("init");
    for line in ["- child in child", "- Installed hashicorp/other v1.0.0", "has been successfully initialized!"] {
        assert!(printed.contains(line), "{printed}");
    }
    assert!(
        folder.path("data/providers/registry.terraform.io/acme/demo").is_dir() && !folder.path(".terraform").exists()
    );
    let tree = "\nProviders required by configuration:\n.
├── provider[registry.terraform.io/acme/demo] >= 1.0.0
├── test.tests.a
│   └── run.setup
│       └── provider[registry.terraform.io/hashicorp/other]
└── module.child
    └── provider[terraform.io/builtin/terraform]\n\n";
    assert_eq!(folder.ok("providers").replace('\u{a0}', " "), tree);
}

#[test]
fn the_json_stream_of_init_holds_only_events() {
    let events = project().ok("init -json");
    let events: Vec<serde_json::Value> = events.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(events[0]["type"], "version");
    assert_eq!(events.last().unwrap()["message_code"], "output_init_success_message");
}

#[test]
fn get_and_providers_lock_install_no_provider() {
    let folder = project();
    folder.ok("get");
    folder.fails("providers lock -fs-mirror=mirror acme/unused", "does not use");
    folder.ok("providers lock -fs-mirror=mirror acme/demo");
    assert!(!folder.path(".terraform/providers").exists());
    folder.fails("init -lockfile=readonly", "lacks registry.terraform.io/hashicorp/other");
}

#[test]
fn flags_that_cannot_work_are_refused() {
    let folder = project();
    for (flags, cause) in [
        ("-upgrade -lockfile=readonly", "Conflicting flags"),
        ("-reconfigure -migrate-state", "reconfigure"),
        ("-lockfile=sometimes", "sometimes"),
        ("-var absent=1", "absent"),
        ("-get=false", "Module not installed"),
        ("-from-module=./child", "not empty"),
        ("-plugin-dir=child", "Provider not found"),
    ] {
        folder.fails(&format!("init {flags}"), cause);
    }
    assert!(!folder.path(".terraform.lock.hcl").exists());
}

#[test]
fn a_project_can_start_from_a_module_and_describe_its_providers() {
    let folder = Folder::new(&[("template/main.tf", r#"resource "terraform_data" "a" {}"#)]);
    assert!(folder.ok("init").contains("empty directory"));
    folder.ok("init -from-module=./template");
    let schemas = folder.json("providers schema -json");
    let data = &schemas["provider_schemas"]["terraform.io/builtin/terraform"]["resource_schemas"]["terraform_data"];
    assert_eq!(data["block"]["attributes"]["input"]["type"], "dynamic");
    let function = &schemas["provider_schemas"]["terraform.io/builtin/terraform"]["functions"]["decode_tfvars"];
    assert_eq!(function["parameters"], serde_json::json!([{"name": "src", "type": "string"}]));
}

#[test]
fn a_folder_of_tests_alone_is_not_empty() {
    let folder = project();
    std::fs::remove_file(folder.path("main.tf")).unwrap();
    assert!(folder.ok("init -test-directory=child").contains("empty directory"));
    assert!(folder.ok("init").contains("- Installed hashicorp/other v1.0.0"));
    assert!(folder.ok("providers").contains("run.setup"));
}

#[test]
fn a_bad_flag_is_told_in_json_to_those_who_ask_for_it() {
    let last_line = project().run("init -json -absent").stdout.lines().last().unwrap().to_owned();
    assert_eq!(serde_json::from_str::<serde_json::Value>(&last_line).unwrap()["@level"], "error");
    let run = project().run("validate -absent -json=true");
    let report: serde_json::Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!((run.status, &report["valid"], &report["error_count"]), (Some(1), &false.into(), &1.into()));
}
