//! `for` expressions.

use std::collections::BTreeMap;

use ferrosol_hcl::{Diagnostic, Span};
use ferrosol_value::{Marks, Str, Type, Value, View};

use super::failure::quoted;
use super::{Evaluator, MAX_VALUE_SIZE};
use crate::node::For;

/// What the loops of one evaluation may spend: 1 for each turn, and [`COST_OF_RESULT`] for each result or failure.
pub(super) const BUDGET: u64 = 50_000_000;
/// A constant that costs more is left to be evaluated if and when it is needed.
pub(super) const FOLDING_BUDGET: u64 = 100_000;
const COST_OF_RESULT: u64 = 9;
const INVALID_CONDITION: &str = "Invalid 'for' condition";

/// The keys and values that a loop over a known collection sees.
pub(crate) fn elements(collection: &Value) -> impl Iterator<Item = (Value, Value)> {
    collection.members().iter().enumerate().map(|(position, member)| {
        let key = match collection.view() {
            View::Map(entries) | View::Object(entries) => Value::string(entries.keys()[position].clone()),
            View::Set(_) => member.clone(),
            _ => Value::from(position),
        };
        (key, member.clone())
    })
}

#[derive(Default)]
struct Results {
    elements: Vec<Value>,
    by_key: BTreeMap<Str, Vec<Value>>,
    marks: Marks,
    /// Counted as the results come, so that a loop stops before they fill the memory.
    size: u64,
    /// Whether a condition or a key was unknown or invalid, which leaves the result's shape open.
    uncertain: bool,
}

impl Evaluator<'_> {
    pub(super) fn for_expression(&mut self, each: &For, span: &Span) -> Value {
        let collection = self.evaluate(&each.collection);
        if !self.is_iterable(&collection, "Iteration over non-iterable value", &each.collection.span) {
            return Value::DYNAMIC;
        }
        let marks = collection.marks();
        if collection.ty().is_dynamic() {
            return Value::DYNAMIC.with_marks(&marks.only_origins());
        }
        let mut results = Results { marks: marks.clone(), uncertain: collection.is_unknown(), ..Results::default() };
        if let Some(condition) = &each.condition {
            // A condition is checked even if there are no elements.
            let (value, succeeded) =
                self.in_turn(Value::DYNAMIC, Value::DYNAMIC, marks, |this| this.checked(condition));
            if self.require(&value, &Type::Bool, INVALID_CONDITION, &condition.span).is_none() || !succeeded {
                return Value::DYNAMIC;
            }
            if collection.is_unknown() {
                results.marks.add(value.marks());
            }
        }
        for (key, value) in elements(&collection) {
            let failures = self.failures.len();
            let kept = self.in_turn(key, value, marks, |this| this.turn(each, &mut results));
            if !self.spend(kept || self.failures.len() > failures, span) {
                return Value::DYNAMIC;
            }
            if results.size > MAX_VALUE_SIZE {
                return self.too_large(span);
            }
        }
        let result = match &each.key {
            _ if results.uncertain => Value::DYNAMIC,
            None => Value::tuple(results.elements),
            Some(_) if each.grouped => {
                Value::object(results.by_key.into_iter().map(|(key, all)| (key, Value::tuple(all))))
            }
            Some(_) => Value::object(results.by_key.into_iter().filter_map(|(key, mut one)| Some((key, one.pop()?)))),
        };
        self.within_limits(result, span).with_marks(&results.marks)
    }

    /// Pays for one turn of a loop, and says whether the loop may go on.
    pub fn spend(&mut self, has_result: bool, span: &Span) -> bool {
        match self.budget.checked_sub(1 + COST_OF_RESULT * u64::from(has_result)) {
            Some(left) => self.budget = left,
            None => {
                let results = BUDGET / (1 + COST_OF_RESULT);
                let detail = format!("One expression may take at most {BUDGET} turns, or yield {results} results.");
                self.stop(span, "Too many iterations", detail);
            }
        }
        !self.stopped
    }

    /// Whether the value is a collection or may turn out to be one; if not, it fails.
    pub fn is_iterable(&mut self, value: &Value, summary: &'static str, span: &Span) -> bool {
        let iterable = !value.is_null() && !value.ty().is_primitive();
        if !iterable {
            let found = if value.is_null() { "null".to_owned() } else { format!("a {}", value.ty().friendly_name()) };
            self.fail(span, summary, move || format!("This is {found}, but a list, set or map is required."));
        }
        iterable
    }

    /// Says whether the turn yielded a result.
    fn turn(&mut self, each: &For, results: &mut Results) -> bool {
        if let Some(condition) = &each.condition {
            let value = self.evaluate(condition);
            results.marks.add(value.marks());
            let include =
                self.require(&value, &Type::Bool, INVALID_CONDITION, &condition.span).and_then(|it| it.as_bool());
            results.uncertain |= include.is_none();
            if include != Some(true) {
                return false;
            }
        }
        let Some(key_node) = &each.key else {
            let value = self.evaluate(&each.value);
            results.size = results.size.saturating_add(value.size());
            results.elements.push(value);
            return true;
        };
        let (key, succeeded) = self.checked(key_node);
        results.marks.add(key.marks());
        let Some(key) = (succeeded && key.is_known()).then(|| self.key(&key, &key_node.span)).flatten() else {
            results.uncertain = true;
            return false;
        };
        let value = self.evaluate(&each.value);
        results.size = results.size.saturating_add(value.size());
        let group = results.by_key.entry(key.clone()).or_default();
        if each.grouped || group.is_empty() {
            group.push(value);
        } else {
            let (secret, span) = (self.handling_secrets || results.marks.is_secret(), key_node.span.clone());
            self.fail_lazily(move || {
                let key = if secret { "a sensitive one".to_owned() } else { quoted(&key) };
                Diagnostic::error("Duplicate object key", format!("Two elements give the same key: {key}."))
                    .at(&span)
                    .with_hint("To group the values by key, write `...` after the value.")
            });
        }
        true
    }
}
