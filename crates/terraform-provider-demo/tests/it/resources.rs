use ferrosol_sdk::testing::Action::{Create, Update};
use ferrosol_sdk::testing::{Contract, Harness};
use ferrosol_sdk::{Path, Result};
use terraform_provider_demo::{Demo, Pod, Settings, Ticket};

fn config(folder: &tempfile::TempDir, resource: &str) -> String {
    format!("provider \"demo\" {{ folder = {:?} }}\n{resource}", folder.path())
}

#[test]
fn the_planned_guid_is_the_applied_one() -> Result {
    let (folder, mut harness) = (tempfile::tempdir()?, Harness::new::<Demo>()?);
    let plan = harness.plan(&config(&folder, r#"resource "demo_ticket" "t" { title = "one" }"#))?;
    let guid = plan.after("demo_ticket.t")?.get("guid").unwrap().clone();
    harness.apply(plan)?;
    harness.step(&config(&folder, r#"resource "demo_ticket" "t" { title = "two" }"#), &[("demo_ticket.t", Update)])?;
    assert_eq!(harness.object("demo_ticket.t")?.get("guid"), Some(&guid));
    harness.verify_import("demo_ticket.t", guid.as_str().unwrap(), &[])?;
    harness.destroy()?;
    assert_eq!(folder.path().read_dir()?.count(), 0);
    Ok(())
}

#[test]
fn a_rule_keeps_its_id_when_it_moves() -> Result {
    let (folder, mut harness) = (tempfile::tempdir()?, Harness::new::<Demo>()?);
    let firewall =
        |rules| config(&folder, &format!("resource \"demo_firewall\" \"f\" {{\nname = \"f\"\nrules = [{rules}]\n}}"));
    let id = |harness: &Harness, index| {
        harness.object("demo_firewall.f").unwrap().at(&Path::root().attr("rules").index(index).attr("id")).cloned()
    };
    harness.step(&firewall(r#"{ name = "a", port = 1 }"#), &[("demo_firewall.f", Create)])?;
    let before = id(&harness, 0);
    harness.step(&firewall(r#"{ name = "b", port = 2 }, { name = "a", port = 3 }"#), &[("demo_firewall.f", Update)])?;
    assert!(id(&harness, 1) == before && id(&harness, 0) != before);
    harness.verify_import("demo_firewall.f", "f", &[])
}

#[test]
fn a_request_has_only_what_is_configured() -> Result {
    let (folder, mut harness) = (tempfile::tempdir()?, Harness::new::<Demo>()?);
    let pod = |env| {
        config(&folder, &format!("resource \"demo_pod\" \"p\" {{\nname = \"p\"\nenv {{\nname = \"e\"\n{env}\n}}\n}}"))
    };
    for (env, action, request) in [
        ("value = \"v\"", Create, r#"[{"name":"e","value":"v"}]"#),
        ("", Update, r#"[{"name":"e"}]"#),
        ("value = \"\"", Update, r#"[{"name":"e","value":""}]"#),
        ("value_from = \"f\"", Update, r#"[{"name":"e","value_from":"f"}]"#),
    ] {
        harness.step(&pod(env), &[("demo_pod.p", action)])?;
        let saved: serde_json::Value = serde_json::from_slice(&std::fs::read(folder.path().join("pod-p.json"))?)?;
        assert_eq!(saved["env"].to_string(), request);
    }
    let both = harness.step(&pod("value = \"v\"\nvalue_from = \"f\""), &[("demo_pod.p", Update)]);
    assert!(both.unwrap_err().to_string().contains("rejected"));
    Ok(())
}

#[test]
fn tickets_and_pods_keep_the_contract() -> Result {
    let folder = tempfile::tempdir()?;
    let settings = Settings { folder: folder.path().to_str().unwrap().into() };
    Contract::<Ticket>::new().settings(&settings).check()?;
    Contract::<Pod>::new().settings(&settings).check()
}
