//! The library's ways to run a provider, from a thread with no runtime.

use ferrosol_core::{Host, Installation, Locking, PlanOptions, Root};
use ferrosol_provider::{Provider, SchemaKind};
use terraform_provider_demo::Demo;

const BINARY: &str = env!("CARGO_BIN_EXE_terraform-provider-demo");
const MAIN: &str = r#"
terraform {
  required_providers {
    demo = { source = "ferrosol/demo" }
  }
}
resource "demo_ticket" "t" { title = "one" }
"#;

/// On Windows, a provider can open no socket without `SystemRoot`.
fn host_with(name: &str, value: &str) -> Host {
    let system = std::env::var("SystemRoot").ok();
    let mut variables = vec![(name, value)];
    variables.extend(system.as_deref().map(|folder| ("SystemRoot", folder)));
    Host::new(variables)
}

fn has_tickets(provider: &dyn Provider) -> bool {
    let schema = pollster::block_on(provider.schema()).into_result().unwrap();
    pollster::block_on(provider.close());
    schema.get(SchemaKind::Resource, "demo_ticket").is_some()
}

fn apply(root: &Root) -> usize {
    let mut session = root.lock(Locking::default()).unwrap();
    let plan = session.plan(PlanOptions::default()).unwrap();
    session.apply(plan).unwrap().counts().add
}

#[test]
fn a_binary_is_called_on_any_executor_and_outlives_its_host() {
    let provider = host_with("PATH", "/bin").start_provider(BINARY, "/").unwrap();
    assert!(has_tickets(&*provider));
}

#[test]
fn a_root_s_provider_runs_in_the_root_s_folder() {
    let folder = tempfile::tempdir().unwrap();
    let built = std::path::Path::new(BINARY).parent().unwrap();
    let settings = format!("provider_installation {{\ndev_overrides {{ \"ferrosol/demo\" = {built:?} }}\n}}");
    std::fs::write(folder.path().join("cli.tfrc"), settings).unwrap();
    std::fs::write(folder.path().join("main.tf"), MAIN).unwrap();
    let root = Root::open(&host_with("TF_CLI_CONFIG_FILE", "cli.tfrc"), &folder).unwrap();
    assert!(has_tickets(&*root.start_provider("ferrosol/demo").unwrap()));
    assert_eq!(apply(&root), 1);
    assert_eq!(folder.path().join(".demo").read_dir().unwrap().count(), 1);
}

#[test]
fn a_provider_in_the_process_needs_no_installing() {
    let (folder, remote) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let main = format!("{MAIN}provider \"demo\" {{ folder = {:?} }}", remote.path());
    std::fs::write(folder.path().join("main.tf"), main).unwrap();
    let make = || ferrosol_sdk::instance::<Demo>().map_err(|error| error.to_string());
    let host = Host::new([("PATH", "/bin")]).with_provider("ferrosol/demo", make).unwrap();
    let mut root = Root::open(&host, &folder).unwrap();
    root.install(&Installation::default()).unwrap();
    assert_eq!((apply(&root), apply(&root)), (1, 0));
}
