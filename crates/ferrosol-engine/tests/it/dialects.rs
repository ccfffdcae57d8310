//! Where Terraform and OpenTofu read the same configuration differently.

use ferrosol_model::addr::ProviderSource;

use crate::project::{Project, actions};

const A: &str = r#"resource "mock_thing" "a" {}"#;

fn applied_by(host: &str, main: &str) -> Project {
    let mut project = Project::new(main);
    project.child = A.to_owned();
    project.apply();
    project.state.replace_providers(|source| Some(ProviderSource { host: host.into(), ..source.clone() }));
    project
}

#[test]
fn a_module_keeps_its_objects_when_count_comes_or_goes_if_opentofu_would() {
    let call = |repetition: &str| format!("module \"m\" {{ source = \"./child\"; {repetition} }}");
    for (host, before, after, moves) in [
        (ProviderSource::TERRAFORM_HOST, "count = 1", "lifecycle { enabled = true }", true),
        (ProviderSource::TERRAFORM_HOST, "count = 1", "", false),
        (ProviderSource::OPENTOFU_HOST, "count = 1", "", true),
        (ProviderSource::OPENTOFU_HOST, "", "count = 1", true),
    ] {
        let plan = applied_by(host, &call(before)).write(&call(after)).plan();
        assert_eq!(actions(&plan.changes).len(), if moves { 0 } else { 2 }, "{host}: {before} to {after}");
        assert_eq!(plan.changes[0].previous_address.is_some(), moves);
    }
}

#[test]
fn a_removed_block_that_does_not_say_destroys_only_where_terraform_wrote_the_state() {
    for (host, action) in [(ProviderSource::TERRAFORM_HOST, "a Delete"), (ProviderSource::OPENTOFU_HOST, "a Forget")] {
        let plan = applied_by(host, A).write("removed { from = mock_thing.a }").plan();
        assert!(actions(&plan.changes)[0].starts_with(action), "{host}");
    }
}
