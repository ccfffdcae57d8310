use ferrosol_sdk::testing::Action::{self, Replace, Update};
use ferrosol_sdk::testing::Contract;
use ferrosol_sdk::{Attr, Change, Diagnostic, Diagnostics, Model, Number, Planning, Result, Set, Value, validators};

use crate::{Config, Cx, apply, config, fresh, harness, obliging};

#[derive(Model)]
struct Thing {
    #[field(optional)]
    note: Attr<String>,
    #[field(optional, requires_replace)]
    zone: Attr<String>,
    #[field(optional, requires_replace_if = |change| change.plan.known() < change.state.known())]
    size: Attr<u32>,
    #[field(optional, requires_replace_if_configured)]
    image: Attr<String>,
    #[field(optional, computed, requires_replace)]
    subnet: Attr<String>,
    #[field(optional, equal = |a, b| a.eq_ignore_ascii_case(b))]
    host: Attr<String>,
    #[field(optional, modify = keep_if_padded)]
    label: Attr<String>,
    #[field(optional, computed, reset_when_removed)]
    address: Attr<String>,
    #[field(optional, computed)]
    sticky: Attr<String>,
    #[field(computed, use_state_for_unknown)]
    id: Attr<String>,
    #[field(computed, planned_once = fresh)]
    guid: Attr<String>,
    #[field(computed)]
    echo: Attr<String>,
    #[field(optional)]
    exact: Attr<Number>,
    #[field(optional, validate = validators::each(validators::length(1..)))]
    names: Attr<Vec<String>>,
    #[field(optional, conflicts_with(zone), also_requires(note), deprecated = "Use zone.")]
    region: Attr<String>,
    #[field(block, match_elements_by(name))]
    disk: Attr<Vec<Disk>>,
    #[field(block)]
    port: Attr<Set<Port>>,
}

#[derive(Model)]
struct Disk {
    #[field(required)]
    name: Attr<String>,
    #[field(optional, requires_replace)]
    kind: Attr<String>,
}

#[derive(Model)]
struct Port {
    #[field(required, validate = validators::between(1..=999))]
    number: Attr<u16>,
    #[field(optional, default = "tcp", equal = |a, b| a.eq_ignore_ascii_case(b))]
    protocol: Attr<String>,
    #[field(computed)]
    id: Attr<String>,
}

fn keep_if_padded(change: &mut Change<String>) -> Result {
    if change.config.known().is_some_and(|new| change.state.known().is_some_and(|old| old.trim() == new.trim())) {
        change.plan = change.state.clone();
    }
    Ok(())
}

obliging! {
    Thing,
    async fn modify_plan(context: &mut Cx<Self>, planning: &mut Planning<Self>) -> Result {
        if planning.config.note.known().is_some_and(|note| note == "rebuild") && planning.plan.echo.is_unknown() {
            context.warn("Rebuilding", "");
            planning.requires_replace.push(ferrosol_sdk::Path::root().attr("note"));
        }
        planning.plan.echo = planning.config.note.clone();
        Ok(())
    }

    fn validate(config: &Config<Self>, diagnostics: &mut Diagnostics) {
        if config.size.known().is_some_and(|size| *size > 1000) && config.zone.is_null() {
            diagnostics.push(Diagnostic::error("A large thing needs a zone", ""));
        }
    }
}

#[test]
fn each_edit_gets_its_action() {
    let disks = |a: &str, b: &str| format!("disk {{;name = '{a}';kind = '{a}';}};disk {{;name = '{b}';kind = '{b}';}}");
    let cases: [(&str, &str, Option<Action>); _] = [
        ("", "note = ''", Some(Update)),
        ("zone = 'a'", "zone = 'b'", Some(Replace)),
        ("zone = 'b'", "zone = UNKNOWN", Some(Replace)),
        ("size = 2", "size = 3", Some(Update)),
        ("size = 2", "size = 1", Some(Replace)),
        ("image = 'a'", "image = 'b'", Some(Replace)),
        ("image = 'a'", "", Some(Update)),
        ("", "subnet = 'a'", Some(Replace)),
        ("host = 'a'", "host = 'A'", None),
        ("label = 'a'", "label = ' a '", None),
        ("sticky = 'a'", "", None),
        ("address = 'a'", "", Some(Update)),
        ("", "note = 'rebuild'", Some(Replace)),
        ("note = 'a'", "note = 'c';names = ['a', UNKNOWN]", Some(Update)),
        (&disks("a", "b"), &disks("b", "a"), Some(Update)),
        (&disks("a", "b"), &disks("a", "b").replace("kind = 'b'", "kind = 'c'"), Some(Replace)),
        ("port {;number = 1;protocol = 'udp';}", "port { number = 1 }", Some(Update)),
        ("port {;number = 1;protocol = 'TCP';}", "port { number = 1 }", None),
    ];
    for (first, second, expected) in cases {
        let mut harness = harness::<Thing>();
        apply(&mut harness, first);
        let plan = harness.plan(&config(second)).unwrap();
        assert_eq!(plan.actions().get("t_r.x").copied(), expected, "{first} to {second}: {plan:?}");
        harness.apply(plan).unwrap();
    }
}

#[test]
fn an_update_keeps_what_it_is_told_to() {
    let mut harness = harness::<Thing>();
    let created = apply(&mut harness, "address = 'a';exact = 0.1234567890123456789012345");
    let state = harness.object("t_r.x").unwrap();
    assert!(created.get("id").unwrap().is_unknown());
    assert_eq!(created.get("guid"), state.get("guid"));
    assert_eq!(state.get("exact").unwrap().as_number().unwrap().to_string(), "0.1234567890123456789012345");

    let updated = apply(&mut harness, "note = 'n'");
    assert_eq!((updated.get("id"), updated.get("guid")), (state.get("id"), state.get("guid")));
    assert_eq!(updated.get("echo"), Some(&Value::from("n")));
    assert!(updated.get("address").unwrap().is_unknown() && updated.get("sticky").unwrap().is_unknown());

    let replaced = apply(&mut harness, "zone = 'z'");
    assert!(replaced.get("guid").unwrap().is_known() && replaced.get("guid") != state.get("guid"));
}

#[test]
fn validators_say_what_is_wrong() {
    let harness = harness::<Thing>();
    for (body, message) in [
        ("size = 1.5", "a whole number from 0 to 4294967295"),
        ("size = 1001", "A large thing needs a zone"),
        ("port { number = 0 }", "in the range 1..=999"),
        ("names = ['']", "In an element: The length must be in the range 1.."),
        ("names = [null]", "must be a string, not null"),
        ("region = 'r';zone = 'z';note = ''", "cannot be set together with \"zone\""),
        ("region = 'r'", "can only be set together with \"note\""),
    ] {
        let error = harness.plan(&config(body)).unwrap_err().to_string();
        assert!(error.contains(message), "{body}: {error}");
    }
    let plan = harness.plan(&config("region = 'r';note = ''")).unwrap();
    assert!(plan.warnings().iter().any(|warning| warning.contains("Use zone.")), "{:?}", plan.warnings());
}

#[test]
fn modifiers_keep_the_contract() {
    let verdict = Contract::<Thing>::new().values("region", [Value::NULL]).run().unwrap();
    assert_eq!((verdict.passed, verdict.breach.map(|breach| breach.to_string())), (100, None));
}
