use std::collections::BTreeMap;

use ferrosol_sdk::testing::Contract;
use ferrosol_sdk::{Attr, Model, Set, Value};

use crate::{apply, harness, obliging};

#[derive(Model)]
struct Top {
    #[field(optional, match_elements_by(name))]
    list: Attr<Vec<Item>>,
    #[field(optional, match_elements_by(name))]
    set: Attr<Set<Item>>,
    #[field(block, match_elements_by(name))]
    block: Attr<Vec<Item>>,
    #[field(block)]
    sibling: Attr<Set<Sibling>>,
    #[field(block)]
    group: Attr<Vec<Group>>,
    #[field(optional)]
    map: Attr<BTreeMap<String, Group2>>,
}
obliging!(Top);

#[derive(Model)]
struct Item {
    #[field(required)]
    name: Attr<String>,
    #[field(optional)]
    port: Attr<i64>,
    #[field(computed)]
    id: Attr<String>,
}

#[derive(Model)]
struct Sibling {
    #[field(required)]
    name: Attr<String>,
    #[field(optional)]
    port: Attr<i64>,
    #[field(computed, match_by_siblings(name))]
    id: Attr<String>,
    #[field(computed)]
    etag: Attr<String>,
    #[field(optional)]
    inner: Attr<Inner>,
}

#[derive(Model)]
struct Inner {
    #[field(computed, match_by_siblings(name))]
    id: Attr<String>,
}

/// A list without keys of its own, around one with keys.
#[derive(Model)]
struct Group {
    #[field(required)]
    title: Attr<String>,
    #[field(block, match_elements_by(name))]
    item: Attr<Set<Item>>,
}

#[derive(Model)]
struct Group2 {
    #[field(optional, match_elements_by(name))]
    list: Attr<Vec<Item>>,
}

/// Each `id` in an object, with the name that is nearest to it.
fn ids(value: &Value, name: Option<&str>, found: &mut Vec<(String, Value)>) {
    let name = value.get("name").map(|name| name.as_str().unwrap_or("unknown")).or(name);
    found.extend(value.get("id").map(|id| (name.unwrap().to_owned(), id.clone())));
    value.members().iter().for_each(|member| ids(member, name, found));
}

/// For each ID that the second body plans, sorted: `a=a` if `a` has the one that `a` had, and `a=?` if it is unknown.
fn kept(first: &str, second: &str) -> String {
    let (mut harness, mut before, mut after) = (harness::<Top>(), Vec::new(), Vec::new());
    apply(&mut harness, first);
    ids(&harness.object("t_r.x").unwrap(), None, &mut before);
    ids(&apply(&mut harness, second), None, &mut after);
    let owner = |id: &Value| before.iter().find(|(_, old)| old == id).map_or("?", |(name, _)| name);
    let mut pairs: Vec<_> = after.iter().map(|(name, id)| format!("{name}={}", owner(id))).collect();
    pairs.sort();
    pairs.join(" ")
}

#[test]
fn computed_values_follow_their_keys_in_each_form() {
    let elements = |names: &str, form: &str| {
        let element = |name| match name {
            'A' => "name = 'a'; port = 1".to_owned(),
            '?' => "name = UNKNOWN".to_owned(),
            name => format!("name = '{name}'"),
        };
        let each = |open: &str, close: &str| {
            names.chars().map(|name| format!("{open}{{;{};}}{close}", element(name))).collect::<String>()
        };
        match form {
            "list" | "set" => format!("{form} = [{}]", each("", ",")),
            "map" => format!("map = {{ k = {{ list = [{}] }} }}", each("", ",")),
            "group" => format!("group {{;title = 't';{}}}", each("item ", ";")),
            block => each(&format!("{block} "), ";"),
        }
    };
    for form in ["list", "set", "block", "sibling", "group", "map"] {
        for (first, second, expected) in [
            ("abc", "ncA", "a=a c=c n=?"),
            ("ab", "a?", "a=a unknown=?"),
            ("ab", "aAb", "a=? a=? b=b"),
            ("aAb", "Ab", "a=? b=b"),
        ] {
            assert_eq!(kept(&elements(first, form), &elements(second, form)), expected, "{form}: {first} to {second}");
        }
    }
}

#[test]
fn an_outer_list_without_keys_is_not_paired_by_position() {
    let group = |title, name| format!("group {{;title = '{title}';item {{ name = '{name}' }};}};");
    assert_eq!(kept(&(group("t", "a") + &group("u", "b")), &(group("v", "a") + &group("u", "b"))), "a=? b=b");
    assert_eq!(kept(&(group("t", "a") + &group("u", "b")), &group("u", "b")), "b=b");
}

#[test]
fn the_sibling_form_keeps_only_its_own_attribute_and_finds_keys_further_out() {
    let (first, second) = ("sibling {;name = 'a';inner = {};}", "sibling {;name = 'a';port = 1;inner = {};}");
    assert_eq!(kept(first, second), "a=a a=a");
    let mut harness = harness::<Top>();
    apply(&mut harness, first);
    assert!(apply(&mut harness, second).get("sibling").unwrap().members()[0].get("etag").unwrap().is_unknown());
}

#[test]
fn matching_keeps_the_contract() {
    let verdict = Contract::<Top>::new().rounds(60).run().unwrap();
    assert_eq!((verdict.passed, verdict.breach.map(|breach| breach.to_string())), (60, None));
}
