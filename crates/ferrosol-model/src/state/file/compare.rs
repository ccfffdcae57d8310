//! Compares states by what would be written.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::StateError;
use super::json::Writer;
use super::waves::BATCH;
use super::write::{ObjectWriter, content, is_stored, output, present};
use crate::state::{CheckResult, InstanceState, Object, ResourceState, State};

pub(super) fn same_content<'a>(a: &'a State, b: &'a State) -> bool {
    // The objects that have to be written to tell. That is the dear part, so it comes last.
    let mut doubtful = Vec::new();
    let mut same_object = |a: &'a Arc<Object>, b: &'a Arc<Object>| {
        doubtful.extend((!Arc::ptr_eq(a, b)).then_some((a, b)));
        a.tainted == b.tainted
    };
    let mut same_instance = |a: &'a InstanceState, b: &'a InstanceState| {
        a.provider_key == b.provider_key && pairwise(a.objects(), b.objects(), &mut same_object)
    };
    let same_resource = |a: &'a ResourceState, b: &'a ResourceState| {
        a.provider == b.provider && pairwise(present(a), present(b), &mut same_instance)
    };
    let same_output = |a, b| same_text(|json| output(json, a), |json| output(json, b));
    same_checks(&a.check_results, &b.check_results)
        && pairwise(a.outputs.iter(), b.outputs.iter(), same_output)
        && pairwise(a.resources.iter().filter(is_stored), b.resources.iter().filter(is_stored), same_resource)
        && if doubtful.len() <= BATCH {
            written_alike(&doubtful)
        } else {
            doubtful.par_chunks(BATCH).all(written_alike)
        }
}

fn written_alike(pairs: &[(&Arc<Object>, &Arc<Object>)]) -> bool {
    let [mut first, mut second] = <[ObjectWriter; 2]>::default();
    pairs.iter().all(|(a, b)| same_text(|json| first.content(json, a), |json| second.content(json, b)))
}

pub(super) fn digest(state: &State) -> Result<String, StateError> {
    let (mut json, mut hasher) = (Writer::summing(), Sha256::new());
    json.open(b'{');
    content(state, &sorted(&state.check_results), json, &mut |piece| {
        hasher.update(piece);
        Ok::<_, StateError>(())
    })?;
    Ok(BASE64_STANDARD.encode(hasher.finalize()))
}

fn same_checks(a: &[CheckResult], b: &[CheckResult]) -> bool {
    a == b || sorted(a) == sorted(b)
}

/// The peers write check results in no fixed order.
fn sorted(results: &[CheckResult]) -> Vec<CheckResult> {
    let mut results = results.to_vec();
    results.sort_by(|a, b| a.config_addr.cmp(&b.config_addr));
    results.iter_mut().for_each(|result| result.objects.sort_by(|a, b| a.object_addr.cmp(&b.object_addr)));
    results
}

/// Whether both have the same keys in the same order, with values that are `same`.
fn pairwise<K: PartialEq, V>(
    mut a: impl Iterator<Item = (K, V)>,
    mut b: impl Iterator<Item = (K, V)>,
    mut same: impl FnMut(V, V) -> bool,
) -> bool {
    a.all(|(key, value)| b.next().is_some_and(|other| key == other.0 && same(value, other.1))) && b.next().is_none()
}

fn same_text(
    a: impl FnOnce(&mut Writer) -> Result<(), String>,
    b: impl FnOnce(&mut Writer) -> Result<(), String>,
) -> bool {
    let (mut first, mut second) = (Writer::compact(), Writer::compact());
    a(&mut first).is_ok() && b(&mut second).is_ok() && first.out == second.out
}
