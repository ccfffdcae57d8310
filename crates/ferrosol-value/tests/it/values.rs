use ferrosol_value::{Budget, Marks, Path, Refinements, Type, Value};

use crate::value;

#[test]
fn sets_have_a_canonical_order() {
    for ordered in [
        "['', '10', '9', 'B', 'a', 'é', null]",
        "[-2, 0.5, 9, 10]",
        "[[-1], [1.5], [10], [1], [1e10], [0.00001], [9], [null]]",
        "[['a b'], ['a'], ['a#'], ['a\\n'], ['ab']]",
        "[['a', 'b'], ['a'], []]",
    ] {
        let list = value(ordered).convert(&Type::list(Type::Dynamic)).unwrap();
        let set = Value::set(Type::Dynamic, list.members().iter().rev().chain(list.members()).cloned());
        assert_eq!(set.members(), list.members());
        assert!(list.members().iter().all(|item| set.position_of(item).is_some()));
    }
    assert_eq!(value("{'n': 9, 's': 'a', 'z': null}").sort_key(), r#"<9;"a";~;>"#);
    assert_eq!(Value::set(Type::String, vec![Value::unknown(Type::String); 2]).length_range(), (1, Some(2)));
}

#[test]
fn a_search_finds_the_first_match_in_a_list_of_any_length() {
    for length in [6, 600] {
        let list = Value::list(Type::Number, (0..length).map(|index: usize| Value::from(index / 2)));
        assert!((0..length / 2).all(|number| list.position_of(&value(&number.to_string())) == Some(number * 2)));
        assert_eq!(list.position_of(&"1".into()), None);
    }
}

#[test]
fn strings_and_keys_are_normalised() {
    assert_eq!(Value::from("e\u{301}").as_str(), Some("é"));
    assert_eq!(Value::object([("é", 1.into()), ("e\u{301}", 2.into())]), value("{'é': 2}"));
}

#[test]
fn only_objects_that_are_alike_share_a_type() {
    let keys = |value: &Value| value.as_entries().unwrap().keys().as_ptr();
    let [first, second] = [1, 2].map(|n| Value::object([("a", Value::from(n))]));
    assert_eq!((keys(&first), second.get("a")), (keys(&second), Some(&2.into())));
    for (name, item) in [("a", Value::from("x")), ("b", "x".into()), ("b", Value::NULL)] {
        let object = Value::object([(name, item.clone())]);
        assert_eq!((object.ty(), object.get(name)), (&Type::object([(name, item.ty().clone())]), Some(&item)));
    }
}

#[test]
fn language_equality_has_three_answers() {
    let unknown = Value::unknown(Type::String);
    let prefixed = Value::refined(Type::String, Refinements::not_null().with_prefix("id-x"));
    for (a, b, expected) in [
        (Value::NULL, Value::null(Type::String), Some(true)),
        (value("[1]"), Value::list(Type::Number, [1.into()]), Some(false)),
        (unknown.clone(), unknown.clone(), None),
        (unknown.clone(), Value::NULL, None),
        (unknown.clone(), 1.into(), Some(false)),
        (prefixed.clone(), Value::NULL, Some(false)),
        (prefixed.clone(), "other".into(), Some(false)),
        (prefixed, "id-y".into(), None),
        (Value::tuple([1.into(), unknown]), value("[2, 'a']"), Some(false)),
    ] {
        assert_eq!((a.known_equal(&b), b.known_equal(&a)), (expected, expected), "{a:?} == {b:?}");
    }
    assert_eq!(Value::tuple([Value::from(1).sensitive()]).equals(&value("[1]")), Value::from(true).sensitive());
}

#[test]
fn marks_come_off_and_go_back_on() {
    let plain = value("{'rules': [{'port': 1}, {'port': 2}], 'name': 'hunter2'}");
    let (port, name) = (Path::root().attr("rules").index(1).attr("port"), Path::root().key("name"));
    let marked = plain.with_sensitive_paths(&[port.clone(), name, Path::root().attr("absent")]);
    assert_eq!(marked.sensitive_paths().iter().map(Path::to_string).collect::<Vec<_>>(), ["name", "rules[1].port"]);
    assert!(marked.has_sensitive() && !marked.is_sensitive() && marked.at(&port).unwrap().is_sensitive());
    assert!(marked != plain && marked.eq_unmarked(&plain) && !format!("{marked:?}").contains("hunter2"));

    assert_eq!(marked.unmarked_deep(), plain);
    assert_eq!(plain.with_sensitive_paths(&marked.sensitive_paths()), marked);
    assert!(std::ptr::eq(plain.unmarked_deep().members(), plain.members()));
}

#[test]
fn a_long_chain_of_origins_neither_recurses_nor_affects_equality() {
    let marks = (0..100_000).fold(Marks::sensitive(), |all, origin| all.union(&Marks::origin(origin % 3)));
    assert_eq!(marks, Marks::sensitive());
    assert_eq!(marks.without_sensitive().origins(), [0, 1, 2]);
    assert!(!marks.without_sensitive().is_secret() && marks.without_origins().origins().is_empty());
}

#[test]
fn parts_can_be_rewritten() {
    let original = value("{'a': [1, 2]}");
    let second = Path::root().attr("a").index(1);
    let edited = original.replace_at(&second, Value::unknown(Type::Number)).unwrap();
    assert!(edited.has_unknown() && edited.is_known() && edited.depth() == 2);
    assert_eq!(edited.unknown_as_null().at(&second), Some(&Value::null(Type::Number)));
    assert_eq!(edited.transform(&mut |path, part| if *path == second { 2.into() } else { part }), original);
    assert_eq!(original.replace_at(&Path::root().index(0), Value::NULL), None);
}

#[test]
fn measures_count_what_writing_a_value_would() {
    let doubled = |times| (0..times).fold(Value::from(1), |inner, _| Value::tuple([inner.clone(), inner]));
    assert_eq!((doubled(3).element_count(), doubled(3).ty().part_count(), doubled(3).depth()), (14, 14, 3));
    assert_eq!(Value::null(Type::list(doubled(3).ty().clone())).ty().depth(), 4);
    assert_eq!(doubled(99).size(), u64::from(u32::MAX));
    assert!(value("1e9000").size() > 8000 && Value::object([("k".repeat(9000), Value::NULL)]).size() > 9000);
    assert!(doubled(40).convert(&Type::list(Type::Dynamic)).unwrap_err().is_limit());
}

#[test]
fn a_charge_covers_what_only_this_value_holds_and_ends_with_it() {
    let shared = Value::from("x".repeat(1 << 20));
    let mut list = Value::list(Type::String, [shared.clone(), "y".repeat(5000).into()]);
    let (budget, other) = (Budget::of(10_000), Budget::of(10_000));
    assert!((5000..6000).contains(&budget.admit(&mut list).unwrap()));
    assert_eq!(budget.admit(&mut list).unwrap(), 0);
    assert!(budget.check_room(5000).is_err() && other.check_room(10_000).is_ok());
    drop(list);
    assert!(budget.check_room(10_000).is_ok());
}

#[test]
fn sharing_joins_only_what_is_identical() {
    let other = value("{'a': [1, 'x'], 'b': [2], 'c': {'k': null}}");
    let mut own = value("{'a': [1, 'x'], 'b': [2, 3], 'c': {'j': null}}");
    assert!(!own.share_with(&other));
    assert_eq!(own, value("{'a': [1, 'x'], 'b': [2, 3], 'c': {'j': null}}"));
    let shared = own.members().iter().zip(other.members()).map(|(own, other)| own.is_clone_of(other));
    assert_eq!(shared.collect::<Vec<_>>(), [true, false, false]);

    let one = || Value::from(1);
    for (mut own, other) in [
        (Value::tuple([one()]), Value::tuple([Value::number(ferrosol_value::Number::parse("1").unwrap())])),
        (Value::tuple([one()]), Value::tuple([one().sensitive()])),
        (Value::tuple([one().sensitive()]), Value::tuple([one()])),
        (Value::tuple([one()]), Value::list(Type::Number, [one()])),
        (Value::list(Type::Bool, []), Value::list(Type::Number, [])),
    ] {
        assert!(!own.share_with(&other) && !own.is_clone_of(&other), "{own:?}");
    }

    let mut repeating = value("[['x'], 1, ['x']]");
    repeating.share_among_members();
    assert!(repeating.members()[2].is_clone_of(&repeating.members()[0]));
}
