use std::sync::Arc;

use ferrosol_lang::{IgnoreChanges, Repetition};
use ferrosol_value::Value;

use crate::{files, load, places, try_load};

#[test]
fn only_visible_configuration_files_are_read() {
    let config = load("\n-- .hidden.tf\n{\n-- a.tf~\n{\n-- b.tf\n{\n-- b.tofu\n\n-- c.tf.json\n{}\n-- c.tofu\n");
    let names: Vec<_> = config.root().sources.iter().map(|source| source.name()).collect();
    assert_eq!(names, ["b.tofu", "c.tf.json", "c.tofu", "main.tf"]);
}

#[test]
fn overrides_merge_argument_by_argument() {
    let config = load(
        r#"variable "v" { default = "3" }
resource "a_b" "c" {
  kept    = 1
  swapped = 1
  lifecycle { create_before_destroy = true }
}
-- a_override.tf
variable "v" { type = number }
resource "a_b" "c" {
  swapped = 2
  count   = 1
  lifecycle { ignore_changes = [tags["a"]] }
}
-- override.tf.json
{"resource": {"a_b": {"c": {"swapped": 3}}}}"#,
    );
    let resource = &config.root().resources[0];
    let argument = |name| resource.body.argument(name).unwrap().constant().unwrap().as_i64();
    assert_eq!((argument("kept"), argument("swapped")), (Some(1), Some(3)));
    assert!(matches!(resource.repetition, Repetition::Count(_)));
    assert_eq!(resource.lifecycle.create_before_destroy, Some(true));
    let IgnoreChanges::Paths(paths) = &resource.lifecycle.ignore_changes else { panic!() };
    assert_eq!(paths[0].value, ferrosol_value::Path::root().attr("tags").key("a"));
    assert!(config.root().variables[0].default.as_ref().unwrap().as_i64() == Some(3));
}

#[test]
fn a_folder_is_compiled_once_and_sources_may_be_computed() {
    let config = load(
        r#"variable "kind" {}
locals { dir = "./lib/../${lower(var.kind)}/" }
module "a" {
  source = local.dir
  inner  = "leaf"
}
module "b" { source = "./leaf" }
-- terraform.tfvars
kind = "MID"
-- mid/main.tf
variable "inner" { const = true }
module "c" { source = "../${var.inner}" }
-- leaf/main.tf
"#,
    );
    let (b, c) = (config.descend(0, ["b"]).unwrap(), config.descend(0, ["a", "c"]).unwrap());
    assert!(Arc::ptr_eq(&config.modules[b].module, &config.modules[c].module));
    assert_eq!(config.modules[c].module.dir.to_str(), Some("leaf"));
    assert_eq!(config.snapshot().modules["a.c"], "leaf");
}

#[test]
fn a_snapshot_loads_as_the_same_configuration() {
    let mut original =
        files("module \"m\" { source = \"a/b/c\" }\n-- vendor/m/main.tf\nvariable \"v\" { default = 7 }");
    original.modules.insert("m".into(), "vendor/m".into());
    let snapshot = try_load(&original).0.unwrap().snapshot();
    assert_eq!(snapshot, original);
    let again = try_load(&snapshot).0.unwrap();
    assert_eq!(again.modules[1].module.variables[0].default.as_ref().and_then(Value::as_i64), Some(7));
}

#[test]
fn a_long_chain_of_locals_may_feed_a_source() {
    let chain: String = (0..5000).map(|n| format!("l{n} = local.l{}\n", n + 1)).collect();
    let config =
        load(&format!("locals {{\n{chain}l5000 = \"./m\"\n}}\nmodule \"m\" {{ source = local.l0 }}\n-- m/main.tf\n"));
    assert_eq!(config.modules[1].source, "./m");
}

#[test]
fn computed_recursion_stops_at_the_limit() {
    let (config, diagnostics) = try_load(&files("locals { here = \"./\" }\nmodule \"m\" { source = local.here }"));
    assert!(config.is_none());
    assert_eq!(places(&diagnostics), ["main.tf:2 Too many modules"]);
}

#[test]
fn a_backend_in_an_override_file_replaces_a_cloud_block() {
    let config = load("terraform {\ncloud {}\n}\n-- override.tf\nterraform {\nbackend \"local\" {}\n}");
    assert_eq!(&*config.root().backend.as_ref().unwrap().type_name, "local");
}

#[test]
fn a_default_keeps_what_its_first_type_made_of_it() {
    let config = load("variable \"v\" {\ntype = string\ndefault = 5\n}\n-- override.tf\nvariable \"v\" { type = any }");
    assert_eq!(config.root().variables[0].default.as_ref().and_then(Value::as_str), Some("5"));
}

#[test]
fn using_something_deprecated_is_warned_about_unless_a_caller_opts_out() {
    let config = load(
        r#"module "loud" { source = "./loud" }
module "quiet" {
  source                     = "./quiet"
  ignore_nested_deprecations = true
}
-- loud/main.tf
module "old" {
  source = "../old"
  v      = 1
}
output "o" { value = module.old.o }
output "handed_on" {
  value      = module.old.o
  deprecated = "Gone too."
}
-- quiet/main.tf
module "loud" { source = "../loud" }
-- old/main.tf
variable "v" { deprecated = "Unused." }
output "o" {
  value      = 1
  deprecated = "Gone."
}"#,
    );
    let found = places(config.check().iter().map(|finding| &finding.diagnostic));
    assert_eq!(found, ["loud/main.tf:5 Deprecated value used", "loud/main.tf:3 Deprecated variable got a value"]);
}
