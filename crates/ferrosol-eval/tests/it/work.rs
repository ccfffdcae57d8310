//! Counts calls, to show that work is not repeated and that what differs is not reused.

use ferrosol_eval::Memo;
use ferrosol_functions::Phase;

use crate::support::{World, compile};

#[test]
fn instances_share_what_does_not_depend_on_them() {
    for (text, calls) in [
        ("element(provider::p::f([{ a = 0 }, { a = 1 }, { a = 2 }])[*].a, count.index)", 1),
        ("provider::p::f([{ a = 0 }, { a = 1 }, { a = 2 }]).*.a[count.index]", 1),
        ("provider::p::f(count.index)", 3),
        ("[for v in [0] : provider::p::f(count.index) + v][0]", 3),
    ] {
        let (expr, world) = (compile(text).unwrap(), World { memo: Some(Memo::new()), ..World::default() });
        for index in 0..3 {
            world.index.set(index);
            assert_eq!(expr.evaluate(&world).unwrap(), index.into());
        }
        assert_eq!(world.calls.get(), calls, "{text}");
    }
}

#[test]
fn loop_invariants_are_evaluated_once() {
    for (inner, calls) in [("0", 1), ("a", 4), ("b", 16)] {
        let text = format!("[for a in range(4) : [for b in range(4) : a + b + provider::p::f({inner})]]");
        let world = World::default();
        compile(&text).unwrap().evaluate(&world).unwrap();
        assert_eq!(world.calls.get(), calls, "{text}");
    }
}

#[test]
fn impure_results_and_failures_are_never_reused() {
    let mut world = World { memo: Some(Memo::new()), ..World::default() };
    world.environment.phase = Phase::Apply;
    let expr = compile("toset([for v in [1, 2] : upper(uuid())])").unwrap();
    let [first, second] = [(); 2].map(|()| expr.evaluate(&world).unwrap());
    assert!(first.members().len() == 2 && first != second);
    let expr = compile("count.index + tonumber(\"x\")").unwrap();
    assert!(expr.evaluate(&world).is_err() && expr.evaluate(&world).is_err());
}
