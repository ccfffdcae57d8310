//! What a test can ask of the harness. `FERROSOL_TEST_ENGINE` runs these under a peer too.

use ferrosol_sdk::testing::Action::{Create, Update};
use ferrosol_sdk::testing::Harness;
use ferrosol_sdk::{Attr, Model, Result, Value};

use crate::cloud::Api;
use crate::rest::Cloud;
use crate::tour::Tour;
use crate::{config, harness, obliging};

const USER: &str = "tour_user.u";

#[test]
fn variables_reach_a_second_provider() -> Result {
    let api = Api::start();
    let config = api.config(
        "variable 'names' { type = list(string) };data 'tour_greeting' 'g' { name = var.names[0] }
        resource 'cloud_database' 'd' {;name = 'shop';labels = { motto = data.tour_greeting.g.text };}",
    );
    let mut harness = Harness::new::<Cloud>()?.with_provider::<Tour>()?;
    for (name, action) in [("Ada", Create), ("${Bo}", Update)] {
        harness.set_variable("names", Value::tuple([name.into()]));
        harness.step(&config, &[("cloud_database.d", action)])?;
        assert_eq!(api.records().objects["/v1/databases/id1"]["labels"]["motto"], format!("Hello, {name}"));
    }
    harness.verify_destroy()
}

#[test]
fn each_configuration_of_a_provider_has_its_own_instance() -> Result {
    let (first, second) = (Api::start(), Api::start());
    let database = |name, more| format!("resource 'cloud_database' '{name}' {{;name = '{name}';{more};}};");
    let config = first.config(&database("a", ""))
        + &second.config(&database("b", "provider = cloud.b")).replacen('{', "{\nalias = \"b\"", 1);
    let mut harness = Harness::new::<Cloud>()?;
    harness.step(&config, &[("cloud_database.a", Create), ("cloud_database.b", Create)])?;
    assert_eq!([&first, &second].map(|api| api.records().objects["/v1/databases/id1"]["name"].clone()), ["a", "b"]);
    Ok(())
}

#[test]
fn an_old_object_is_upgraded() -> Result {
    let mut harness = Harness::new::<Tour>()?.with_object(USER, 0, r#"{"login": "ada"}"#)?;
    harness.step("resource \"tour_user\" \"u\" { name = \"ada\" }", &[])?;
    assert_eq!(harness.object(USER)?.get("role"), Some(&"reader".into()));
    Ok(())
}

#[test]
fn a_state_file_and_objects_make_one_starting_state() -> Result {
    let state = r#"{"version": 4, "serial": 7, "lineage": "l", "resources": [{"mode": "managed", "type": "tour_user",
        "name": "v", "provider": "provider[\"registry.terraform.io/example/tour\"]",
        "instances": [{"index_key": 0, "schema_version": 0, "attributes": {"login": "bo"}}]}]}"#;
    let mut harness = Harness::new::<Tour>()?.with_state(state)?.with_object(USER, 0, r#"{"login": "bo"}"#)?;
    let user = |name, more| format!("resource \"tour_user\" \"{name}\" {{\nname = \"bo\"\n{more}\n}}\n");
    harness.step(&(user("u", "role = \"writer\"") + &user("v", "count = 1")), &[(USER, Update)])?;
    assert!(Harness::new::<Tour>()?.with_state("{").is_err());
    assert!(Harness::new::<Tour>()?.with_object("tour_user.u[0]", 0, "{}").is_err());
    Ok(())
}

#[test]
fn an_import_may_differ_in_spelling_and_in_what_is_not_returned() -> Result {
    let api = Api::start();
    let config = api.config(
        "resource 'cloud_user' 'u' {;database_id = 'd';name = 'Ada';password = 'open sesame';password_version = 1;}",
    );
    let mut harness = Harness::new::<Cloud>()?;
    harness.step(&config, &[("cloud_user.u", Create)])?;
    harness.verify_import("cloud_user.u", "id1", &[])?;
    api.records().objects.get_mut("/v1/users/id1").unwrap()["role"] = "READ_WRITE".into();
    assert!(harness.verify_import("cloud_user.u", "id1", &[]).unwrap_err().to_string().contains(r#"in ["role"]"#));
    harness.verify_import("cloud_user.u", "id1", &["role"])
}

#[test]
fn an_object_is_imported_by_identity() -> Result {
    let mut harness = Harness::new::<Tour>()?;
    harness.step("resource \"tour_user\" \"u\" { name = \"$${a}\" }", &[(USER, Create)])?;
    assert!(harness.verify_import_by_identity(USER, &[]).unwrap_err().to_string().contains("writes"));
    harness.verify_import_by_identity(USER, &["has_password", "writes"])
}

#[derive(Model)]
struct Undying {
    #[field(optional, sensitive)]
    text: Attr<String>,
    #[field(computed)]
    id: Attr<String>,
}
obliging!(Undying);

#[test]
fn a_destroy_that_leaves_something_fails() -> Result {
    let mut harness = harness::<Undying>();
    harness.step(&config(""), &[("t_r.x", Create)])?;
    assert!(harness.verify_destroy().unwrap_err().to_string().contains("still finds this t_r"));
    harness.destroy()?;
    assert!(harness.object("t_r.x").is_err());
    Ok(())
}

#[test]
fn a_plan_has_unknowns_hides_secrets_and_reads_the_tests_own_files() -> Result {
    let plan = harness::<Undying>().plan(&config("text = file('Cargo.toml')"))?;
    let after = plan.after("t_r.x")?;
    assert!(
        after.get("id").unwrap().is_unknown() && after.get("text").unwrap().as_str().unwrap().contains("[package]")
    );
    assert!(!format!("{plan:?}").contains("[package]"));
    Ok(())
}

#[test]
fn a_module_is_installed() -> Result {
    let module = tempfile::tempdir()?;
    std::fs::write(module.path().join("main.tf"), "resource \"terraform_data\" \"d\" { input = [1] }")?;
    let mut harness = harness::<Undying>();
    harness
        .step(&format!("module \"m\" {{ source = {:?} }}", module.path()), &[("module.m.terraform_data.d", Create)])?;
    assert_eq!(harness.object("module.m.terraform_data.d")?.get("output"), Some(&Value::tuple([1.into()])));
    Ok(())
}

#[test]
fn a_missing_program_is_named() -> Result {
    let error = harness::<Undying>().under("/nonexistent/terraform").plan("").unwrap_err().to_string();
    assert!(error.contains("Cannot run /nonexistent/terraform"), "{error}");
    Ok(())
}

#[test]
#[ignore = "needs hashicorp/random, which tools/install-peers provides"]
fn an_installed_provider_feeds_ours() -> Result {
    let mut harness = harness::<Undying>().with_installed_provider("hashicorp/random", "~> 3.6");
    let config = format!("resource \"random_pet\" \"p\" {{}}\n{}", config("text = random_pet.p.id"));
    harness.step(&config, &[("random_pet.p", Create), ("t_r.x", Create)])?;
    assert_eq!(harness.object("t_r.x")?.get("text"), harness.object("random_pet.p")?.get("id"));
    Ok(())
}

#[test]
fn a_harness_and_a_context_can_be_used_within_catch_unwind() {
    fn is_unwind_safe<T: std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    is_unwind_safe::<ferrosol_sdk::testing::Harness>();
    is_unwind_safe::<ferrosol_sdk::Context<()>>();
}
