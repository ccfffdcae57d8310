use ferrosol_change::*;
use ferrosol_value::{Refinements, Type, Value};

use crate::{everything, joined, leaf, path, rows, typed, value};

#[test]
fn proposals() {
    for [prior, config, proposed] in rows(
        "null | {'k':'a'} | {'k':'a'}
        {'k':'a','c':'C'} | null | null
        {'k':'a','oc':'O','c':'C'} | {} | {'oc':'O','c':'C'}
        {'oc':'O'} | {'oc':'?'} | {'oc':'?'}
        {'one_attr':{'k':'a','c':'C'}} | {} | {}
        {'one_attr':{'c':'C'}} | {} | {'one_attr':{'c':'C'}}
        {'one':{'c':'C'}} | {} | {}
        {'one':{'c':'C'}} | {'one':{'k':'a'}} | {'one':{'k':'a','c':'C'}}
        {'list':[{'k':'a','c':'A'},{'k':'b','c':'B'}]} | {'list':[{'k':'b'}]} | {'list':[{'k':'b','c':'A'}]}
        {'list':[{'c':'A'}]} | {'list':'?'} | {'list':'?'}
        {'map':{'x':{'c':'X'}}} | {'map':{'w':{},'x':{}}} | {'map':{'w':{},'x':{'c':'X'}}}
        {'set':[{'k':'a','c':'A'},{'k':'b','oc':'B'}]} | {'set':[{'k':'b'},{'k':'n'}]} | {'set':[{'k':'b','oc':'B'},{'k':'n'}]}
        {'set':[{'k':'a','c':'A'}]} | {'set':[{'k':'?'}]} | {'set':[{'k':'?'}]}
        {'set':[{'c':'A','ocl':['x']}]} | {'set':[{}]} | {'set':[{'c':'A','ocl':['x']}]}
        {'set':[{'c':'A','ocs':['x']}]} | {'set':[{}]} | {'set':[{}]}
        {'set':[{'c':'A','list':[{}]}]} | {'set':[{'list':[{},{}]}]} | {'set':[{'c':'A','list':[{},{}]}]}
        {'set':[{'c':'A','list':[{},{}]}]} | {'set':[{'list':[{}]}]} | {'set':[{'list':[{}]}]}
        {'set':[{'c':'A','oc':'x'}]} | {'set':[{},{'oc':'x'}]} | {'set':[{},{'c':'A','oc':'x'}]}",
    ) {
        assert_eq!(proposed_new(&everything(), &value(prior), &value(config)), value(proposed), "{prior} {config}");
    }
}

#[test]
fn a_deferred_data_source_is_unknown_except_in_sets() {
    let planned = planned_data(&everything(), &value("{'oc':'a','list':[{}],'map':{'x':{}},'set':[{}]}"));
    let expected =
        "{'oc':'a','c':'?','one_attr':'?','list':[{'oc':'?','c':'?'}],'map':{'x':{'oc':'?','c':'?'}},'set':[{}]}";
    assert_eq!(planned, value(expected));
}

#[test]
fn plan_validity() {
    for [prior, config, planned, breaches] in rows(
        "null | {'k':'a'} | {'k':'a','oc':'?','c':'x'} |
        {'k':'A'} | {'k':'a'} | {'k':'A'} |
        {'k':'A'} | {} | {'k':'A'} | k
        null | {'k':'a','oc':'a'} | {'k':'A','oc':'?'} | k oc
        null | {'k':'?'} | {'k':'a'} | k
        null | {'wo':'a'} | {} |
        null | {'list':'?'} | {'list':[]} | list
        null | {'list':[]} | {} | list
        null | {'list':[{}]} | {'list':[{},{}]} | list
        null | {'list':[{'k':'a'}]} | {'list':[{'k':'b','c':'?'}]} | list[0].k
        null | {'list':[{}]} | {'list':['?']} | list[0]
        null | {'map':{'a':{}}} | {'map':{'b':{}}} | map
        null | {} | {'one':{}} | one
        null | {'one_attr':{}} | {'one_attr':'?'} | one_attr
        null | {'set':[{'k':'a'}]} | {'set':[{'k':'b'},{'k':'c'}]} |
        null | {'set':[{'k':'a'}]} | {'set':['?']} | set
        null | {'set_attr':[{'k':'a'}]} | {'set_attr':[{'k':'b'},{'k':'c'}]} | set_attr
        null | {'set_attr':[{'k':'a'}]} | {'set_attr':[{'c':'?'},{'c':'?'}]} |",
    ) {
        let found = check_plan(&everything(), &value(prior), &value(config), &value(planned));
        assert_eq!(joined(found.iter().map(|breach| &breach.path)), breaches, "{config} {planned}");
    }
    let kinds = |planned| check_plan(&everything(), &value("null"), &value("{}"), &planned)[0].kind;
    assert_eq!(kinds(value("null")), BreachKind::NotAsConfigured);
    assert_eq!(kinds(leaf().empty_value()), BreachKind::WrongType);
}

#[test]
fn compatibility() {
    for [earlier, later, breaches] in rows(
        "{'k':'?','c':'?'} | {'k':'a'} |
        {'k':'a','c':'a'} | {'k':'b','c':'?'} | c k
        {} | {'tags':{}} | tags
        {'tags':{'a':'1'}} | {'tags':{'b':'1'}} | tags
        {'list_attr':[{'k':'a'}]} | {'list_attr':[{'k':'b'}]} | list_attr[0].k
        {'names':['a','?','?']} | {'names':['a','b']} |
        {'names':['?']} | {'names':['a','b']} | names
        {'names':['a','?']} | {'names':['b','c']} | names
        {'set':[{'k':'a','c':'?'},{'k':'b','c':'?'}]} | {'set':[{'k':'a','c':'2'},{'k':'b','c':'1'}]} |
        {'set':[{'k':'a','c':'?'},{'k':'a','c':'?'}]} | {'set':[{'k':'a','c':'2'},{'k':'b','c':'1'}]} | set
        {'set':[{'k':'a'}]} | {'set':[{'k':'a','list':[]}]} |
        {'list':[{}],'set':[{}]} | {'set':'?'} |
        {'map':{}} | {'map':'?'} | map
        {'one':'?'} | {} |
        {'one':{}} | {} | one",
    ) {
        let found = check_compatible(&everything(), &value(earlier), &value(later));
        assert_eq!(joined(found.iter().map(|breach| &breach.path)), breaches, "{earlier} {later}");
    }
}

#[test]
fn a_refinement_is_a_promise() {
    let prefixed = Value::refined(Type::String, Refinements::not_null().with_exact_prefix("arn:"));
    let earlier = value("{}").replace_at(&path("k"), prefixed).unwrap();
    for (later, count) in [("{'k':'arn:x'}", 0), ("{'k':'x'}", 1), ("{}", 1)] {
        assert_eq!(check_compatible(&everything(), &earlier, &value(later)).len(), count, "{later}");
    }
}

#[test]
fn breaches_keep_secrets() {
    let (a, b) = ("{'secret':'hunter1'}", "{'secret':'hunter2'}");
    for wrap in ["X", "{'list':[X]}", "{'list':[X,X]}", "{'vault':[X]}"] {
        let (a, b) = (value(&wrap.replacen('X', a, 1).replace(",X", "")), value(&wrap.replace('X', b)));
        let mut found = check_compatible(&everything(), &a, &b);
        found.extend(check_plan(&everything(), &value("null"), &a, &b));
        assert!(!found.is_empty() && !format!("{found:?}").contains("hunter"), "{found:?}");
    }
    let breach = &check_compatible(&everything(), &value("{'tags':{'x':'1'}}"), &value("{'tags':{'x':'2'}}"))[0];
    assert_eq!(
        breach.redacted().to_string(),
        "tags: the value is not the one that was planned (the values are sensitive)"
    );
}

#[test]
fn replacement_paths() {
    let (prior, planned) =
        (value("{'k':'a','oc':'a','c':'a','tags':{'x':'1'}}"), value("{'k':'a','oc':'b','c':'?','list':'?'}"));
    let filter = |prior, paths: &str| {
        filter_requires_replace(&everything(), prior, &planned, &paths.split(' ').map(path).collect::<Vec<_>>())
    };
    assert_eq!(
        joined(&filter(&prior, "k oc c oc wo secret tags.[x] list.0.k").unwrap()),
        r#"oc c wo tags["x"] list[0].k"#
    );
    assert_eq!(filter(&prior, "tags.[y]"), Err(path("tags.[y]")));
    assert_eq!(filter(&value("null"), "oc nothing"), Ok(vec![]));
}

#[test]
fn ignoring_changes() {
    for [entry, prior, config, expected] in rows(
        "k | {'k':'a'} | {'k':'b','oc':'b'} | {'k':'a','oc':'b'}
        k | null | {'k':'b'} | {'k':'b'}
        list.0.k | {'list':[{'k':'a'}]} | {'list':[{'k':'?'}]} | {'list':[{'k':'a'}]}
        list.0.k | {'list':[]} | {'list':[{'k':'b'}]} | {'list':[{'k':'b'}]}
        tags.[a] | {'tags':{'a':'1','b':'1'}} | {'tags':{'a':'2','b':'2'}} | {'tags':{'a':'1','b':'2'}}
        tags.[a] | {} | {'tags':{'a':'2'}} | {'tags':{}}
        tags.[a] | {'tags':{'a':'1'}} | {} | {'tags':{'a':'1'}}
        tags.[a] | {'tags':{'b':'1'}} | {} | {}
        tags.[a] | {'tags':{'a':'1'}} | {'tags':'?'} | {'tags':'?'}
        tags.a | {'tags':{'a':'1'}} | {'tags':{'a':'2'}} | {'tags':{'a':'2'}}
        obj.[a] | {'obj':{'a':'1','b':'1'}} | {'obj':{'a':'2','b':'2'}} | {'obj':{'a':'1','b':'1'}}",
    ) {
        assert_eq!(ignore_changes(&value(prior), &value(config), &[path(entry)]), value(expected), "{entry} {config}");
    }
    let prior = value("{'k':'a','oc':'b','c':'c','set':[{'k':'a','c':'c'}]}");
    assert_eq!(ignore_all_changes(&everything(), &prior), value("{'k':'a','oc':'b','set':[{'k':'a'}]}"));
}

#[test]
fn legacy_normalisation() {
    let normalised = normalize_legacy(&everything(), &value("{'one':'?','set':[{}],'vault':null,'list':null}"));
    let expected = "{'one':{'k':'?','oc':'?','c':'?'},'group':{},'set':[{'list':[]}],'vault':[],'list':[]}";
    assert_eq!(normalised, value(expected));
    let block = Block::new().with_block("b", NestedBlock::new(Nesting::List, leaf()));
    let normalised = normalize_legacy(&block, &typed("{'b':'?'}", block.implied_type()));
    assert_eq!(normalised, typed("{'b':[{'k':'?','oc':'?','c':'?'}]}", block.implied_type()));
}

#[test]
fn flagged_paths() {
    let (block, object) = (everything(), value("{'wo':'a','list':[{},{'wo':'?'}],'vault':[{'wo':'b'}]}"));
    assert_eq!(joined(&write_only_paths(&block, &object)), "list[1].wo vault wo");
    assert_eq!(joined(&sensitive_paths(&block, &object)), "list[0].secret list[1].secret secret vault");
    assert_eq!(null_write_only(&block, &object), value("{'list':[{},{}],'vault':[{}]}"));
}

#[test]
fn removed_attributes_are_stripped() {
    let ty =
        Type::object([("n", Type::Number), ("any", Type::Dynamic), ("l", Type::list(leaf().implied_type().clone()))]);
    for (stored, expected) in [
        (r#"{"n": 1e400, "any": {"x": 1}, "l": [{"k": "a"}, null]}"#, None),
        (
            r#"{"n":1.10,"old":1,"l":[{"k":"a","old":{}}],"any":{"x":1}}"#,
            Some(r#"{"any":{"x":1},"l":[{"k":"a"}],"n":1.10}"#),
        ),
        (r#"{"old":1,"l":"text"}"#, Some(r#"{"l":"text"}"#)),
        ("{", None),
    ] {
        assert_eq!(*strip_removed_attributes(&ty, stored.as_bytes()), *expected.unwrap_or(stored).as_bytes());
    }
}

#[test]
fn large_sets_are_paired_by_content() {
    let set = |extra: &str| {
        let elements: Vec<_> =
            (0..3000).map(|n| format!("{{'k':'{n}'{}}}", extra.replace('N', &(n * 7 % 3001).to_string()))).collect();
        value(&format!("{{'set_attr':[{}]}}", elements.join(",")))
    };
    let (block, prior) = (everything(), set(",'c':'N'"));
    assert_eq!(proposed_new(&block, &prior, &set("")), prior);
    assert_eq!(check_compatible(&block, &set(",'c':'?'"), &prior), []);
}
