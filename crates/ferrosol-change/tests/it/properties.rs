use ferrosol_change::*;
use ferrosol_value::{Type, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::everything;

/// Builds objects, with lists in place of sets, from a tape of choices. Few letters make elements collide.
struct Tape<'a> {
    choices: std::slice::Iter<'a, u8>,
    is_config: bool,
}

impl Tape<'_> {
    fn pick(&mut self, count: u8) -> u8 {
        self.choices.next().map_or(0, |choice| choice % count)
    }

    fn object(&mut self, block: &Block) -> Value {
        let member = |(name, ty): (&ferrosol_value::Str, &Type)| {
            let (member, ty) = (block.member(name).unwrap(), lists::list_type(ty));
            let attribute = member.attribute();
            let value = match member.nested() {
                _ if self.is_config && attribute.is_some_and(Attribute::is_computed_only) => Value::null(ty),
                _ if attribute.is_some() && self.pick(2) == 0 => Value::null(ty),
                _ if attribute.is_some() && self.is_config && self.pick(12) == 1 => Value::unknown(ty),
                Some((nesting, block)) if nesting.is_one() => self.object(block),
                Some((_, block)) => self.collection(&ty, |tape| tape.object(block)),
                None => self.plain(&ty),
            };
            (name.clone(), value)
        };
        Value::object(block.implied_type().as_object().unwrap().iter().map(member))
    }

    fn plain(&mut self, ty: &Type) -> Value {
        match ty {
            Type::String => ["a", "b"][usize::from(self.pick(2))].into(),
            Type::Object(object) => Value::object(object.iter().map(|(name, ty)| (name.clone(), self.plain(ty)))),
            _ => self.collection(ty, |tape| tape.plain(ty.element().unwrap())),
        }
    }

    fn collection(&mut self, ty: &Type, element: impl Fn(&mut Self) -> Value) -> Value {
        let elements: Vec<Value> = (0..self.pick(4)).map(|_| element(self)).collect();
        match ty {
            Type::Map(of) => Value::map((**of).clone(), ["x", "y", "z"].into_iter().zip(elements)),
            _ => Value::list(ty.element().unwrap().clone(), elements),
        }
    }
}

/// A prior object and a configuration, as a host with lists writes them.
fn pairs() -> impl Strategy<Value = (Value, Value)> {
    let object = |is_config| {
        let build = move |choices: Vec<u8>| Tape { choices: choices.iter(), is_config }.object(&everything());
        prop::collection::vec(any::<u8>(), 300).prop_map(build)
    };
    (object(false), object(true))
}

fn sets(object: &Value) -> Value {
    lists::to_sets(&everything(), object).unwrap()
}

fn with_sets_reversed(value: &Value, ty: &Type) -> Value {
    let inner = |(step, member): (ferrosol_value::PathStep, _)| {
        with_sets_reversed(member, ty.element().or_else(|| ty.attr(step.name()?)).unwrap())
    };
    let mut members: Vec<Value> = value.children().map(inner).collect();
    if matches!(ty, Type::Set(_)) {
        members.reverse();
    }
    value.with_members(members)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_proposal_is_a_valid_plan((prior, config) in pairs()) {
        let (block, prior, config) = (everything(), sets(&prior), sets(&config));
        prop_assert_eq!(check_plan(&block, &prior, &config, &proposed_new(&block, &prior, &config)), []);
        prop_assert_eq!(check_plan(&block, &prior, &config, &unknown_where_unset(&block, &config)), []);
    }

    #[test]
    fn proposing_again_changes_nothing((prior, config) in pairs()) {
        let (block, config) = (everything(), sets(&config));
        let proposed = proposed_new(&block, &sets(&prior), &config);
        prop_assert_eq!(proposed_new(&block, &proposed, &config), proposed);
    }

    #[test]
    fn the_written_order_of_a_set_never_matters((prior, config) in pairs()) {
        let block = everything();
        let reversed = |object| sets(&with_sets_reversed(object, block.implied_type()));
        let proposed = proposed_new(&block, &sets(&prior), &sets(&config));
        prop_assert_eq!(proposed_new(&block, &reversed(&prior), &reversed(&config)), proposed);
    }

    #[test]
    fn arranging_loses_nothing((prior, config) in pairs()) {
        let block = everything();
        let proposed = proposed_new(&block, &sets(&prior), &sets(&config));
        let arranged = lists::arrange(&block, &prior, &config, &proposed);
        prop_assert_eq!(sets(&arranged.value), proposed);
        let mut in_set_attr = arranged.origins.iter().filter(|origin| origin.path.starts_with(&crate::path("set_attr")));
        prop_assert!(in_set_attr.all(|origin| origin.config.is_some()));
    }

    #[test]
    fn a_proposal_is_compatible_with_the_cautious_plan((prior, config) in pairs()) {
        let (block, config) = (everything(), sets(&config));
        let proposed = null_write_only(&block, &proposed_new(&block, &sets(&prior), &config));
        prop_assert_eq!(check_compatible(&block, &unknown_where_unset(&block, &config), &proposed), []);
    }
}
