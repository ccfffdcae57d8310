use std::sync::Arc;

use ferrosol_change::{Attribute, Block, NestedBlock, Nesting, Schema};
use ferrosol_model::addr::Mode;
use ferrosol_model::plan::Schemas;
use ferrosol_value::Type;
use serde_json::json;

use crate::load;

#[test]
fn a_configuration_is_described_with_constants_references_and_provider_keys() {
    let config = load(
        r#"provider "a" { alias = "x" }
variable "big" { default = 12345678901234567890123 }
module "m" {
  source    = "./m"
  count     = 1
  providers = { a = a.x }
}
output "o" { value = [module.m[0].v, var.big.a["b"]] }
-- m/main.tf
resource "a_b" "c" {
  text = upper("x")
  part { text = "constant" }
  rule { port = 1 }
}"#,
    );
    let text = || Block::new().with_attribute("text", Attribute::optional(Type::String));
    let rules = Attribute::optional(Type::list(Type::object([("port", Type::Number), ("note", Type::String)])));
    let block = text().with_block("part", NestedBlock::new(Nesting::List, text())).with_attribute("rule", rules);
    let mut schemas = Schemas::default();
    schemas.add_resource(&"hashicorp/a".parse().unwrap(), Mode::Managed, "a_b", Arc::new(Schema::new(block)));

    let text = ferrosol_lang::configuration_json(&config, &schemas);
    assert!(text.contains("12345678901234567890123"));
    let described: serde_json::Value = serde_json::from_str(&text).unwrap();
    assert_eq!(described["provider_config"].as_object().unwrap().keys().collect::<Vec<_>>(), ["a", "a.x"]);
    let root = &described["root_module"];
    let references = json!(["module.m[0].v", "module.m[0]", "var.big.a[\"b\"]", "var.big.a", "var.big"]);
    assert_eq!(root["outputs"]["o"], json!({"expression": {"references": references}}));
    let expressions = json!({
        "text": {},
        "part": [{"text": {"constant_value": "constant"}}],
        "rule": {"constant_value": [{"note": null, "port": 1}]},
    });
    let resource = json!({
        "address": "a_b.c", "mode": "managed", "type": "a_b", "name": "c",
        "provider_config_key": "a.x", "schema_version": 0, "expressions": expressions,
    });
    let call = json!({"source": "./m", "count_expression": {"constant_value": 1}, "module": {"resources": [resource]}});
    assert_eq!(root["module_calls"]["m"], call);
}
