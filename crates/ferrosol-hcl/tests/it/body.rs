use ferrosol_hcl::{Body, Diagnostics, Schema};

use crate::{brief, parse};

const SCHEMA: Schema<'_> = Schema {
    required: &["name"],
    optional: &["size"],
    blocks: &[("rule", &[]), ("disk", &["kind", "name"]), ("dynamic", &["type"])],
};

fn read(body: &Body) -> (String, String) {
    let mut errors = Diagnostics::new();
    let content = body.content(&SCHEMA, &mut errors);
    let attributes = content.attributes.iter().map(|it| format!("{}={}", it.name, it.expr.span.text()));
    let blocks = content.blocks.iter().map(|it| it.labels.iter().fold(it.kind.clone(), |all, it| all + "." + &it.name));
    (attributes.chain(blocks).collect::<Vec<_>>().join(" "), brief(&errors))
}

#[test]
fn both_syntaxes_give_the_same_content() {
    let native = "name = 1\nrule {}\nrule {}\ndisk a \"b\" {}\ndisk a c {}\n";
    let json = r#"{"//": 0, "name": 1, "rule": [{}, {}], "disk": {"a": [{"b": {}}, {"c": {}}]}, "rule": null}"#;
    for (name, text) in [("a.tf", native), ("a.tf.json", json)] {
        assert_eq!(read(&parse(name, text).0), ("name=1 rule rule disk.a.b disk.a.c".to_owned(), String::new()));
    }
}

#[test]
fn all_mistakes_are_reported() {
    assert_eq!(
        read(&parse("a.tf", "\ndisk a {}\nrule a {}\nrule = 1\nsize {}\n").0).1,
        "2: Missing name for disk; 3: Extraneous label for rule; 1: Missing required argument; \
         4: Unsupported argument; 5: Unsupported block type"
    );
    assert_eq!(
        read(&parse("a.json", "{\"rule\": 1,\n\"disk\": {},\n\"sise\": 1\n}").0).1,
        "1: Incorrect JSON value type; 2: Missing block label; 4: Missing required argument; \
         3: Extraneous JSON object property"
    );
}

#[test]
fn an_override_replaces_arguments_and_whole_kinds_of_block() {
    let base = parse("a.tf", "name = 1\nsize = 1\nrule {}\nrule {}\ndisk a b {}\n").0;
    let other = parse("b.json", r#"{"size": 2, "dynamic": {"rule": {}}}"#).0;
    assert_eq!(read(&base.overridden_by(&other)).0, "name=1 size=2 disk.a.b dynamic.rule");
    assert_eq!(read(&base.joined(&other)).1, "1: Attribute redefined");
}
