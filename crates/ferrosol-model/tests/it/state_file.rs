use std::sync::Arc;

use ferrosol_model::addr::{AbsInstance, ProviderConfig, ProviderSource};
use ferrosol_model::state::*;
use ferrosol_value::{Type, Value};
use proptest::prelude::*;

/// Written by Terraform 1.15.5.
const WRITTEN: &str = include_str!("../fixtures/terraform-1.15.tfstate");

fn read(bytes: impl Into<Vec<u8>>) -> State {
    State::from_bytes(bytes.into()).unwrap().unwrap()
}

fn text(state: &State) -> String {
    String::from_utf8(state.to_bytes().unwrap()).unwrap()
}

fn addr(text: &str) -> AbsInstance {
    text.parse().unwrap()
}

fn provider() -> ProviderConfig {
    ProviderConfig::root(ProviderSource::built_in())
}

fn with_resource(members: &str) -> String {
    format!(r#"{{"version":4,"resources":[{{"mode":"managed","type":"a","name":"b",{members}}}]}}"#)
}

#[test]
fn terraforms_file_is_written_back_byte_for_byte_however_it_was_saved() {
    let utf16 = |text: String, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    let one_line: String = WRITTEN.lines().map(str::trim).collect();
    for saved in [
        WRITTEN.into(),
        one_line.replace(r"\u003c", "<").replace(r"\u2028", "\u{2028}").into_bytes(),
        format!("\u{feff}{}", WRITTEN.replace('\n', "\r\n").replace("  ", "\t")).into_bytes(),
        utf16(format!("\u{feff}{WRITTEN}"), u16::to_le_bytes),
        utf16(format!("\u{feff}{WRITTEN}"), u16::to_be_bytes),
    ] {
        assert_eq!(text(&read(saved)), WRITTEN);
    }
}

#[test]
fn dropping_the_indentation_changes_no_content() {
    for saved in [WRITTEN.to_owned(), WRITTEN.replace('\n', "\r\n")] {
        let mut state = read(saved);
        state.drop_indentation();
        for (_, object) in state.instances().flat_map(|(.., instance)| instance.objects()) {
            let mut parts = [&object.attributes].into_iter().chain(&object.identity);
            assert!(parts.all(|part| !part.to_json().unwrap().contains('\n')));
        }
        assert_eq!(text(&state), WRITTEN);
        assert_eq!(state.content_digest(), read(WRITTEN).content_digest());
    }
}

#[test]
fn decoded_attributes_are_the_same_content_and_any_change_is_not() {
    let stored = read(WRITTEN);
    let names = ["input", "output", "triggers_replace"];
    let ty = Type::object(names.map(|name| (name, Type::Dynamic)).into_iter().chain([("id", Type::String)]));
    let edited = |edit: &dyn Fn(&mut Object)| {
        let (mut state, base) = (stored.clone(), addr("terraform_data.base"));
        let mut object = Object::clone(state.current(&base).unwrap());
        object.attributes = Attributes::Value { value: object.attributes.decode(&ty).unwrap(), ty: ty.clone() };
        edit(&mut object);
        state.set_object(&base, &provider(), None, Some(Arc::new(object)));
        state
    };
    assert_eq!(text(&edited(&|_| {})), WRITTEN);
    assert!(edited(&|object| object.sensitive_paths.reverse()).same_content(&stored));
    let changes: [&dyn Fn(&mut Object); 5] = [
        &|object| object.tainted = true,
        &|object| object.private = vec![1],
        &|object| object.sensitive_paths.clear(),
        &|object| object.dependencies = Arc::new([Arc::new("a.b".parse().unwrap())]),
        &|object| object.attributes = Attributes::Json(JsonText::new("{}".into()).unwrap()),
    ];
    assert!(changes.into_iter().all(|change| !edited(change).same_content(&stored)));
    for update in [
        StateUpdate::object(addr("terraform_data.counted[1]"), provider(), None, None),
        StateUpdate::Output { name: "plain".into(), output: Some(Output::new(Value::string("other"), false)) },
        StateUpdate::Checks(Vec::new()),
    ] {
        let mut state = stored.clone();
        state.apply(update);
        assert!(!state.same_content(&stored) && !stored.same_content(&state));
    }
}

#[test]
fn rarer_members_are_kept() {
    let instances = r#"{"index_key":"k","provider":"provider[\"a.test/b/c\"].each[\"k\"]","schema_version":2,"attributes_flat":{"id":"1"},"sensitive_attributes":[],"identity_schema_version":1,"identity":{"id":"1"},"private":"AQI=","skip_destroy":true},{"index_key":"k","status":"tainted","deposed":"00aa11bb","provider":"provider[\"a.test/b/c\"].each[\"k\"]","schema_version":0,"attributes":{},"sensitive_attributes":[],"identity_schema_version":0}"#;
    let state = read(with_resource(&format!(r#""instances":[{instances}]"#)));
    let written = text(&state).replace([' ', '\n'], "");
    assert!(written.contains(&format!(r#""name":"b","instances":[{instances}]"#)), "{written}");
    assert_eq!(state.current(&addr("a.b[\"k\"]")).unwrap().attributes.id().as_deref(), Some("1"));
}

#[test]
fn a_check_of_a_later_kind_is_left_out() {
    let result = |kind: &str| format!(r#"{{"object_kind": "{kind}", "config_addr": "{kind}.a", "status": "pass"}}"#);
    let state = read(format!(r#"{{"version": 4, "check_results": [{}, {}]}}"#, result("later"), result("check")));
    assert_eq!(state.check_results.iter().map(|result| result.kind).collect::<Vec<_>>(), [CheckKind::Check]);
}

#[test]
fn each_of_many_instances_is_written_in_its_place_and_compared() {
    let listed = {
        let instance = |n| format!(r#"{{"index_key":{n},"attributes":{{"n":{n}}},"dependencies":["a.r{}"]}}"#, n / 3);
        let instances: Vec<_> = (0..=1300).map(instance).collect();
        let provider = r#""provider":"provider[\"a.test/b/c\"]""#;
        with_resource(&format!(r#"{provider},"instances":[{}]"#, instances.join(",")))
    };
    let state = read(listed.clone());
    let written: serde_json::Value = serde_json::from_str(&text(&state)).unwrap();
    let instances = written["resources"][0]["instances"].as_array().unwrap();
    assert_eq!(instances.len(), 1301);
    for (n, instance) in instances.iter().enumerate() {
        assert!(instance["index_key"] == n && instance["attributes"]["n"] == n, "{instance}");
        assert_eq!(instance["dependencies"][0], format!("a.r{}", n / 3));
    }
    assert!(state.same_content(&read(text(&state))));
    assert!(!state.same_content(&read(listed.replace(r#""n":1299"#, r#""n":0"#))));
}

#[test]
fn a_large_file_reads_as_a_small_one_does() {
    let mut state = read(WRITTEN);
    let object = state.current(&addr("terraform_data.base")).cloned();
    for index in 0..300 {
        state.set_object(&addr(&format!("terraform_data.r{}[{index}]", index % 7)), &provider(), None, object.clone());
    }
    let large = text(&state);
    assert!(large.len() > 512 << 10);
    assert!(text(&read(large.clone())) == large);
    let error = State::from_bytes(large.replacen("\"index_key\": 299,", "\"index_key\": 299", 1).into()).unwrap_err();
    let line = large.lines().position(|line| line.contains("\"index_key\": 299,")).unwrap() + 2;
    assert!(error.to_string().contains(&format!("line {line} ")), "{error}");
}

#[test]
fn a_large_resource_reads_as_a_small_one_does() {
    let mut state = read(WRITTEN);
    let object = state.current(&addr("terraform_data.base")).cloned();
    for index in 0..300 {
        let address = addr(&format!("terraform_data.wide[{index}]"));
        state.set_object(&address, &provider(), None, object.clone());
        if index % 64 == 0 {
            state.set_object(&address, &provider(), Some("00aa11bb".parse().unwrap()), object.clone());
        }
    }
    let large = text(&state);
    assert!(large.len() > 512 << 10);
    assert!(text(&read(large.clone())) == large);

    let keyed = |key: &str| format!("\"index_key\": {key},");
    let swapped = large.replace(&keyed("7"), "@").replace(&keyed("299"), &keyed("7")).replace('@', &keyed("299"));
    assert!(read(swapped).same_content(&state));
    let error = |text: String| State::from_bytes(text.into()).unwrap_err().to_string();
    assert_eq!(error(large.replace(&keyed("299"), &keyed("7"))), "terraform_data.wide[7]: it is recorded twice");
    let odd = error(large.replace(&keyed("299"), &(keyed("299") + r#""status": "odd","#)));
    assert!(odd.starts_with("terraform_data.wide[299]: its status"), "{odd}");
    for (after, list) in [(r#""name": "wide","#, "instances"), (r#""version": 4,"#, "resources")] {
        let twice = error(large.replacen(after, &format!(r#"{after} "{list}": null,"#), 1));
        assert!(twice.contains(&format!("duplicate field `{list}`")), "{twice}");
    }
}

#[test]
fn an_unusable_file_is_refused_with_its_cause_and_no_value() {
    let instances = |list: &str| with_resource(&format!(r#""provider":"provider.a","instances":[{list}]"#));
    for (file, cause) in [
        (WRITTEN[..900].into(), "not valid JSON"),
        ("<html>".into(), "not valid JSON"),
        ("{}".into(), "no \"version\""),
        ("[]".into(), "no \"version\""),
        (r#"{"version":3,"modules":[]}"#.into(), "before Terraform 0.12"),
        (r#"{"version":5,"terraform_version":"9.0.0","resources":7}"#.into(), "format 5, written by version 9.0.0"),
        (r#"{"encrypted_data":"","encryption_version":"v0"}"#.into(), "encrypted"),
        (r#"{"version":4,"terraform_version":"next"}"#.into(), "is not a version"),
        (r#"{"version":4,"resources":{}}"#.into(), "line 1"),
        (r#"{"version":4,"outputs":{"o":{"value":"hunter2","type":"number"}}}"#.into(), "output.o"),
        (r#"{"version":4,"outputs":{"o":"hunter2, expected hunter2"}}"#.into(), "line 1 column 55"),
        (with_resource(r#""instances":[{}]"#), "a.b: it names no provider"),
        (instances("{},{}"), "a.b: it is recorded twice"),
        (instances(r#"{"status":"odd"}"#), "status"),
        (instances(r#"{"deposed":"x"}"#), "eight characters"),
        (instances(r#"{"dependencies":["x"]}"#), "invalid address"),
    ] {
        let message = State::from_bytes(String::into_bytes(file)).unwrap_err().to_string();
        assert!(message.contains(cause) && !message.contains("hunter2"), "{message}");
    }
    assert!(State::from_bytes(" \n".into()).unwrap().is_none());
}

#[test]
fn updates_survive_as_records_and_rebuild_the_state() {
    let stored = read(WRITTEN);
    let deposed = Some("00aa11bb".parse().unwrap());
    let mut updates = vec![StateUpdate::Checks(stored.check_results.clone())];
    for (addr, _, instance) in stored.instances() {
        let objects = |slots| StateUpdate::Objects { addr: addr.clone(), provider: provider(), slots };
        updates.push(StateUpdate::Started { addr: addr.clone(), slot: None, operation: Operation::Create });
        updates.push(objects(vec![(deposed.clone(), instance.current.clone()), (None, None)]));
        updates.push(objects(vec![(None, instance.current.clone()), (deposed.clone(), None)]));
    }
    let outputs = stored.outputs.iter();
    updates
        .extend(outputs.map(|(name, output)| StateUpdate::Output { name: name.clone(), output: Some(output.clone()) }));
    let mut state =
        State { lineage: stored.lineage.clone(), serial: stored.serial, dialect: stored.dialect, ..State::default() };
    for record in updates.iter().map(|update| update.to_json().unwrap()) {
        assert!(!record.contains(&b'\n'));
        state.apply(StateUpdate::from_json(record).unwrap());
    }
    assert_eq!(text(&state), WRITTEN);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_mutated_file_is_refused_or_survives_rewriting(at in 0..WRITTEN.len(), cut in 0..40_usize, with in r#"[\[\]{}",:\\0a ]{0,3}|null"#) {
        let mut bytes = WRITTEN.as_bytes().to_vec();
        bytes.splice(at..(at + cut).min(bytes.len()), with.bytes());
        if let Ok(Some(state)) = State::from_bytes(bytes) {
            prop_assert!(read(text(&state)).same_content(&state));
        }
    }
}

#[test]
fn a_file_shows_its_dialect_and_keeps_it_when_written() {
    use ferrosol_model::dialect::Dialect::{OpenTofu, Terraform};
    let line = |version: &str| format!(r#"{{"version":4,"terraform_version":"{version}"}}"#);
    let indented = |version: &str| line(version).replace('{', "{\n  ");
    let in_registry = r#""provider":"provider[\"registry.opentofu.org/a/a\"]","instances":[{"attributes":{}}]"#;
    for (file, dialect) in [
        (indented("1.15.5"), Some(Terraform)),
        (indented("1.16.0"), Some(Terraform)),
        (indented("1.5.7"), Some(Terraform)),
        (line("0.14.11"), Some(Terraform)),
        (indented("1.9.0"), None),
        (line("1.12.1"), Some(OpenTofu)),
        (indented("1.11.5"), Some(OpenTofu)),
        (with_resource(in_registry).replace("4,", r#"4,"terraform_version":"1.15.5","#), Some(OpenTofu)),
    ] {
        let mut state = read(file.clone());
        assert_eq!(state.dialect, dialect, "{file}");
        state.resources.clear();
        assert_eq!(read(text(&state)).dialect, dialect, "{file}");
    }
}
