use ferrosol_change::{Attribute, Block, NestedBlock, NestedType, Nesting};
use ferrosol_eval::{Body, Symbols};
use ferrosol_hcl::{Diagnostics, Source, parse_file};
use ferrosol_value::{Path, Type, Value};

use crate::support::{World, outcome};

fn leaf() -> Block {
    Block::new().with_attribute("n", Attribute::optional(Type::Number))
}

pub fn schema() -> Block {
    let mut pair = NestedBlock::new(Nesting::List, leaf().with_block("list", NestedBlock::new(Nesting::List, leaf())));
    pair.max_items = 2;
    let rule = Type::object([("n", Type::Number), ("s", Type::String)]);
    [("single", Nesting::Single), ("group", Nesting::Group), ("set", Nesting::Set), ("map", Nesting::Map)]
        .into_iter()
        .fold(leaf(), |block, (name, nesting)| block.with_block(name, NestedBlock::new(nesting, leaf())))
        .with_block("pair", pair)
        .with_attribute("rules", Attribute::optional(Type::list(rule)))
}

fn compile(text: &str) -> Result<Body, Diagnostics> {
    let mut errors = Diagnostics::new();
    let syntax = parse_file(&Source::new(if text.starts_with('{') { "a.json" } else { "a.tf" }, text), &mut errors);
    let body = Body::compile(&syntax, &mut Symbols::new(), &mut errors);
    errors.into_result(body)
}

fn evaluate(text: &str, schema: &Block) -> Result<Value, Diagnostics> {
    compile(text)?.evaluate(schema, &World::default())
}

fn json(text: &str, name: &str) -> String {
    let value = evaluate(text, &schema()).unwrap();
    assert_eq!(value.ty(), schema().implied_type());
    ferrosol_value::json::encode_plain(value.get(name).unwrap()).unwrap_or_else(|_| "unknown".to_owned())
}

fn dynamic(kind: &str, for_each: &str, content: &str) -> String {
    format!("dynamic \"{kind}\" {{\nfor_each = {for_each}\ncontent {{\n{content}\n}}\n}}\n")
}

#[test]
fn each_nesting_mode_has_its_shape() {
    assert_eq!(evaluate("", &schema()).unwrap(), schema().empty_value());
    for (native, json_text, name, expected) in [
        ("n = \"1\"", r#"{"n": "${0 + 1}"}"#, "n", "1"),
        ("single { n = 1 }", r#"{"single": {"n": 1}}"#, "single", r#"{"n":1}"#),
        ("group {}", r#"{"group": [{}]}"#, "group", r#"{"n":null}"#),
        ("set { n = 1 }\nset { n = 1 }", r#"{"set": [{"n": 1}, {"n": 1}]}"#, "set", r#"[{"n":1}]"#),
        ("map k { n = 1 }", r#"{"map": {"k": {"n": 1}}}"#, "map", r#"{"k":{"n":1}}"#),
        ("rules { n = 1 }", r#"{"rules": [{"n": 1, "s": null}]}"#, "rules", r#"[{"n":1,"s":null}]"#),
    ] {
        assert_eq!([json(native, name), json(json_text, name)], [expected; 2]);
    }
}

#[test]
fn dynamic_blocks_expand_in_place() {
    let nested = dynamic("pair", "[10]", &dynamic("list", "{ 1 = 0, 2 = 0 }", "n = pair.value + list.key"));
    let in_json = r#"{"pair": {}, "dynamic": {"pair": {"for_each": [10], "iterator": "i", "content":
        {"dynamic": {"list": {"for_each": [1, 2], "content": {"n": "${i.value + list.value}"}}}}}}}"#;
    for text in [&format!("pair {{}}\n{nested}"), in_json] {
        assert_eq!(json(text, "pair"), r#"[{"list":[],"n":null},{"list":[{"n":11},{"n":12}],"n":null}]"#);
        assert!(compile(text).unwrap().references().is_empty());
    }
    let labelled = "dynamic map {\nfor_each = [5]\nlabels = [map.key]\ncontent { n = map.value }\n}";
    assert_eq!(json(labelled, "map"), r#"{"0":{"n":5}}"#);
    assert_eq!(json(&dynamic("rules", "[1]", "s = rules.value"), "rules"), r#"[{"n":null,"s":"1"}]"#);
    assert_eq!(json(&dynamic("rules", "[]", "wrong = 1"), "rules"), "null");
    assert_eq!(json(&format!("pair {{}}\npair {{}}\n{}", dynamic("pair", "var.any", "")), "pair"), "unknown");
    let marked = evaluate(&dynamic("pair", "sensitive([1])", "n = 2"), &schema()).unwrap();
    assert_eq!(marked.sensitive_paths(), [Path::root().attr("pair").index(0).attr("n")]);
    assert_eq!(json(&dynamic("single", "var.any", ""), "single"), r#"{"n":null}"#);
}

#[test]
fn nested_attributes_may_leave_out_optional_members() {
    let nested = NestedType::new(Nesting::Map, leaf().with_attribute("s", Attribute::required(Type::String)));
    let any = Block::new().with_attribute("v", Attribute::optional(Type::Dynamic));
    let schema =
        schema().with_attribute("a", Attribute::optional(nested)).with_block("b", NestedBlock::new(Nesting::List, any));
    let value = evaluate("a = { k = { s = 1 } }\nb { v = 1 }\nb { v = true }", &schema).unwrap();
    assert_eq!(format!("{:?}", value.get("a").unwrap().get("k").unwrap()), r#"{"n": null(number), "s": "1"}"#);
    assert_eq!(format!("{:?}", value.get("b").unwrap()), r#"[{"v": 1}, {"v": true}]"#);
    assert_eq!(outcome(evaluate("a = { k = {} }", &schema)), "Incorrect attribute value type");
    assert_eq!(outcome(evaluate("rules {}", &schema)), "Unsupported block type");
}

#[test]
fn all_mistakes_come_at_once_with_their_lines() {
    let lines = |errors: Diagnostics| {
        let mut lines: Vec<_> =
            errors.iter().map(|it| format!("{} {}", it.span.as_ref().unwrap().line(), it.summary)).collect();
        lines.sort();
        lines.join("; ")
    };
    let strict = schema().with_attribute("id", Attribute::required(Type::String));
    let text = "\nset = 1\nsingle {}\nsingle { m = 1 }\nmap {}\nn = []\nrules = []\nrules {}";
    let structure = "1 Missing required argument; 2 Unsupported argument; 4 Too many single blocks; 4 Unsupported argument; \
                     5 Missing key for map; ";
    assert_eq!(lines(compile(text).unwrap().check(&strict)), format!("{structure}7 Duplicate argument"));
    let all = format!("{structure}6 Incorrect attribute value type; 7 Duplicate argument");
    assert_eq!(lines(evaluate(text, &strict).unwrap_err()), all);
    for (text, expected) in [
        (dynamic("pair", "[1, 2, 3]", ""), "1 Too many pair blocks"),
        (dynamic("pair", "null", ""), "2 Invalid dynamic for_each value"),
        (dynamic("pair", "var.any", "m = 1"), "4 Unsupported argument"),
        (dynamic("map", "[]", ""), "1 Wrong number of dynamic block labels"),
        ("dynamic pair {\nfor_each = []\n}".to_owned(), "1 Missing dynamic content block"),
        ("map k {}\nmap k {}".to_owned(), "2 Duplicate block"),
    ] {
        assert_eq!(lines(evaluate(&text, &schema()).unwrap_err()), expected);
    }
}

#[test]
fn a_path_leads_to_the_closest_place() {
    let body = compile("\npair {}\npair {\nn = var.a\n}\nrules = [\n{ n = 1 },\n]\nmap k {}").unwrap();
    let at = |name| Path::root().attr(name);
    let paths = [
        at("pair").index(1).attr("n"),
        at("pair").index(0).attr("n"),
        at("rules").index(0),
        at("map").key("k"),
        at("n"),
    ];
    assert_eq!(paths.map(|path| body.span_of(&path).line()), [4, 2, 7, 9, 1]);
    assert_eq!([body.references_of("pair").len(), body.references_of("rules").len()], [1, 0]);
}
