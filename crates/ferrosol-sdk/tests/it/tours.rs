use ferrosol_provider::{RawState, Stored, UpgradeRequest};
use ferrosol_sdk::testing::Action::{Create, Replace, Update};
use ferrosol_sdk::testing::Harness;
use ferrosol_sdk::{Result, Value, instance};

use crate::tour::Tour;

#[test]
fn the_minimal_provider_is_complete() -> Result {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("note");
    let note = |text| format!("resource \"note_file\" \"a\" {{\npath = {file:?}\ntext = \"{text}\"\n}}");
    let mut harness = Harness::new::<crate::minimal::Notes>()?;
    harness.step(&note("one"), &[("note_file.a", Create)])?;
    harness.step(&note("two"), &[("note_file.a", Replace)])?;
    assert_eq!(std::fs::read_to_string(&file)?, "two");
    harness.verify_import("note_file.a", file.to_str().unwrap(), &[])?;
    harness.destroy()?;
    assert!(!file.exists());
    Ok(())
}

#[test]
fn write_only_values_private_state_and_spelling() -> Result {
    let user = |role| {
        format!(
            "ephemeral \"tour_token\" \"t\" {{}}
            resource \"tour_user\" \"u\" {{\nname = \"Ada\"\nrole = {role}\npassword = ephemeral.tour_token.t.value\n}}"
        )
    };
    let mut harness = Harness::new::<Tour>()?;
    harness.step(&user("null"), &[("tour_user.u", Create)])?;
    assert!(harness.verify_import("tour_user.u", "Ada", &[]).unwrap_err().to_string().contains("has_password"));
    harness.verify_import("tour_user.u", "Ada", &["has_password", "writes"])?;
    harness.step(&user("\"writer\""), &[("tour_user.u", Update)])?;
    let stored = ferrosol_value::json::encode_plain(&harness.object("tour_user.u")?)?;
    assert_eq!(stored, r#"{"has_password":true,"name":"Ada","password":null,"role":"writer","writes":2}"#);
    Ok(())
}

#[test]
fn data_sources_and_functions() -> Result {
    let mut harness = Harness::new::<Tour>()?;
    let config = r#"data "tour_greeting" "g" { name = provider::tour::join("-", "a", null, "b") }
        output "text" { value = data.tour_greeting.g.text }"#;
    harness.step(config, &[])?;
    assert_eq!(harness.output("text")?, Value::from("Hello, a-b"));
    assert!(harness.plan(&config.replace("\"-\"", "\"\"")).unwrap_err().to_string().contains("The length must be"));
    Ok(())
}

#[test]
fn moves_and_imports_by_identity() -> Result {
    let mut harness = Harness::new::<Tour>()?;
    harness.step("resource \"terraform_data\" \"d\" {}", &[("terraform_data.d", Create)])?;
    let id = harness.object("terraform_data.d")?.get("id").unwrap().as_str().unwrap().to_owned();
    let config = format!(
        "moved {{\nfrom = terraform_data.d\nto = tour_user.moved\n}}
        resource \"tour_user\" \"moved\" {{ name = \"{id}\" }}
        import {{\nto = tour_user.found\nidentity = {{ name = \"Bo\" }}\n}}
        resource \"tour_user\" \"found\" {{ name = \"bo\" }}"
    );
    harness.step(&config, &[])?;
    assert_eq!(harness.object("tour_user.found")?.get("name"), Some(&"Bo".into()));
    Ok(())
}

#[tokio::test]
async fn stored_objects_are_upgraded() {
    let provider = instance::<Tour>().unwrap();
    for (version, json) in [(0, r#"{"login":"ada","other":1}"#), (1, r#"{"name":"ada","removed":1}"#)] {
        let stored = Stored::new(version, RawState::Json(json.into()));
        let upgraded = provider.upgrade_state(UpgradeRequest::new("tour_user", stored)).await;
        assert_eq!(upgraded.into_result().unwrap().get("name"), Some(&"ada".into()));
    }
}
