//! Secrets that a provider quotes back.

use std::sync::{Arc, Mutex};

use ferrosol_engine::{Event, Secrets};
use ferrosol_provider::{Diagnostic, Reply};

use crate::mock::set;
use crate::project::{Project, RUNTIME};

fn refusal<T>() -> Option<Reply<T>> {
    Some(Reply::failed(Diagnostic::error("Refused", "the word marmalade is wrong")))
}

fn assert_hidden(error: &str) {
    assert!(error.contains("the word (sensitive value) is wrong"), "{error}");
}

#[test]
fn a_credential_of_the_provider_is_hidden_in_an_error_about_a_resource() {
    let project = Project::new(r#"provider "mock" { name = sensitive("marmalade") }; resource "mock_thing" "a" {}"#);
    set(&project.mock.on_plan, |_| refusal());
    assert_hidden(&project.plan_error());
}

#[test]
fn what_only_the_schema_calls_sensitive_or_write_only_is_hidden() {
    for argument in ["secret", "password"] {
        let project = Project::new(&format!(r#"resource "mock_thing" "a" {{ {argument} = "marmalade" }}"#));
        set(&project.mock.on_plan, |_| refusal());
        assert_hidden(&project.plan_error());
    }
}

#[test]
fn a_stored_secret_is_hidden_when_its_upgrade_fails() {
    for argument in [r#"secret = "marmalade""#, r#"name = sensitive("marmalade")"#] {
        let project = Project::applied(&format!(r#"resource "mock_thing" "a" {{ {argument} }}"#));
        set(&project.mock.on_upgrade, |_| refusal());
        assert_hidden(&project.plan_error());
    }
}

#[test]
fn the_host_is_told_each_secret_that_a_provider_gets() {
    let mut project = Project::applied(r#"resource "mock_thing" "a" { secret = "stored" }"#);
    project.write(r#"provider "mock" { name = sensitive("token") }; resource "mock_thing" "a" { password = "once" }"#);
    let told = Arc::new(Mutex::new(Secrets::NONE));
    let (mut engine, all) = (project.engine(), Arc::clone(&told));
    engine.tells_secrets = true;
    engine.observer = Arc::new(move |event: Event<'_>| {
        if let Event::Secrets(secrets) = event {
            all.lock().unwrap().add(secrets);
        }
    });
    RUNTIME.block_on(engine.plan(project.state.clone(), project.options.clone()));
    assert_eq!(told.lock().unwrap().redact("stored token once plain"), "(sensitive value) ".repeat(3) + "plain");
}
