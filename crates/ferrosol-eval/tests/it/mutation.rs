//! Seeded mutations of valid files. `FERROSOL_MUTATIONS=1000000` makes a long run, and `FERROSOL_SEED=N` another one.

use ferrosol_eval::{Body, Expr, Symbols, TypeConstraint};
use ferrosol_hcl::{self as hcl, Diagnostics, ExprKind, Expression, Item, Source, TemplatePart};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::World;

const SEEDS: &[(&str, &str)] = &[
    ("a.tf", "a = 1 + 2*-3 % 4 >= 5 || !true ? [1.5e1 , null] : [] # c\nlong={ k : \"v\", (1) = { b=[0].0 } }.k\n"),
    ("a.tf", "a = [for k, v in { x = 1 } : \"${k}-${~ v }\" if v != 0]\nb = { for v in [1] : v => v... }\n"),
    ("a.tf", "a = <<-E\n  x ${ 1 }\n    %{ if true ~}\n y %{ else }z%{ endif }\n  E\nb = \"${\n[{a=1}][*].a\n}\"\n"),
    (
        "a.tf",
        "a = \"${upper(\"é\\n$${\")}\" /* c */\nb = try(var.list.*.a [0], max([1, 2]...))\nc = \"%{for v in [1]}${v}%{endfor}\"",
    ),
    (
        "a.tf",
        "pair { n = 1 }\nmap \"k\" {\r\n}\r\ndynamic set {\n  for_each = [1]\n  content {\n    n = set.value\n  }\n}\n",
    ),
    ("a.tf", "a = convert([{}], list(object({ a = optional(map(any), {}) })))\nb = var.bool ? 1 : var.string\n"),
    ("a.tf", "a = \"${ x.y[0].*.z - -1 }\"\nb = \"${f::g(a - b, !c)}\"\nc = {\n  if = 1 // d\n  \"${k}\" = a.0\n}\n"),
    (
        "a.tf",
        "a = \"${<<E\n${[for a in b : a]}\nE\n}\"\nb = f(<<-F\n  x\n  F\n, \"${a /* b */}\")\nc d \"e\" { f = \"${g}\" }\n",
    ),
    ("a.json", r#"{"n": "${1 + 1}", "map": {"k": [{"n": -1.5e1}]}, "rules": null, "a": ["\u00e9", true, {"b": 1}]}"#),
    ("a.json", r#"[{"dynamic": {"set": {"for_each": "${[1]}", "iterator": "i", "content": {"n": "${i.key}"}}}}]"#),
];

const PIECES: &[&str] = &[
    " ", " ", "\n", "\n", "\r\n", "\r", "\t", "(", ")", "[", "]", "{", "}", "\"", "\\", "${", "%{", "~", "$", ".", "*",
    ",", "=", ":", "?", "-", "!", "<<E\n", "\nE\n", "#", "/*", "*/", "/* c */", "# c\n", "0", "e1", "é", "\u{feff}",
    "null", "for", "in", "...", "::", "var.any", "\"${", "}\"",
];

fn mutate(text: &str, rng: &mut StdRng) -> String {
    let mut text = text.to_owned();
    for _ in 0..rng.random_range(1..=3) {
        let [start, other] = [(); 2].map(|()| text.floor_char_boundary(rng.random_range(0..=text.len())));
        let [end, other_end] = [start, other].map(|at| text.floor_char_boundary(at + rng.random_range(0..8)));
        let (range, piece) = match rng.random_range(0..5) {
            0 => (start..end, String::new()),
            1 => (start..end, text[other..other_end].to_owned()),
            _ => (start..start, (*PIECES.choose(rng).unwrap()).to_owned()),
        };
        text.replace_range(range, &piece);
    }
    text
}

/// An argument's syntax tree, without its places and the outer wrappers that `fmt` may change.
fn shape(expression: &Expression) -> String {
    match expression.kind() {
        ExprKind::Parenthesized(inner) => shape(inner),
        ExprKind::Template(parts) if let [TemplatePart::Interpolation(inner)] = &parts[..] => shape(inner),
        kind => format!("{kind:?}").split(' ').filter(|word| !word.starts_with("a.tf:")).collect(),
    }
}

/// The names, labels, syntax trees and values in a body.
fn meaning(body: &hcl::Body) -> String {
    let describe = |item: &Item| match item {
        Item::Attribute(attribute) | Item::Property(attribute) => {
            let _ = (TypeConstraint::parse(&attribute.expr), attribute.expr.traversal());
            let expr = Expr::compile(&attribute.expr, &mut Symbols::new(), &mut Diagnostics::new());
            format!("{} = {} = {:?};", attribute.name, shape(&attribute.expr), expr.evaluate(&World::default()).ok())
        }
        Item::Block(block) => {
            let labels: Vec<_> = block.labels.iter().map(|label| &label.name).collect();
            format!("{} {labels:?} {{{}}}", block.kind, meaning(&block.body))
        }
    };
    body.items().iter().map(describe).collect()
}

/// Says whether the text was valid.
fn examine(name: &str, text: &str, schema: &ferrosol_change::Block) -> bool {
    let (source, mut errors) = (Source::new(name, text), Diagnostics::new());
    let _ = (hcl::parse_template(&source), hcl::parse_traversal(&source));
    let body = hcl::parse_file(&source, &mut errors);
    let (valid, before) = (errors.is_empty(), meaning(&body));
    let result = Body::compile(&body, &mut Symbols::new(), &mut errors).evaluate(schema, &World::default());
    errors.ok(result);
    assert!(errors.iter().all(|error| error.to_string().starts_with(name)), "an error has no place");
    if valid && !body.is_json() {
        let tidy = Source::new(name, hcl::format(&source).unwrap());
        assert_eq!(hcl::format(&tidy).unwrap(), tidy.text(), "formatting again changes it");
        assert_eq!(meaning(&hcl::parse_file(&tidy, &mut errors)), before, "formatting changes its meaning");
    }
    valid
}

#[test]
fn nothing_panics_and_formatting_is_stable_and_keeps_the_meaning() {
    let setting = |name, default: usize| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (count, seed) = (setting("FERROSOL_MUTATIONS", 4000), setting("FERROSOL_SEED", 1) as u64);
    let (mut rng, schema, mut valid) = (StdRng::seed_from_u64(seed), crate::bodies::schema(), 0);
    assert!(SEEDS.iter().all(|(name, text)| examine(name, text, &schema)));
    for (name, seed) in SEEDS.iter().cycle().take(count) {
        let text = mutate(seed, &mut rng);
        let outcome = std::panic::catch_unwind(|| examine(name, &text, &schema));
        valid += usize::from(outcome.unwrap_or_else(|_| panic!("failed on {text:?}")));
    }
    println!("{valid} of {count} mutants were valid");
    assert!(valid > count / 20);
}
