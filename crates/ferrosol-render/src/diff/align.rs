//! Decides which element before goes with which element after.
//!
//! Elements are given as *classes*: numbers that are equal when the elements are.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

/// Positions before and after. An element that is only removed or added lacks one.
pub(crate) type Link = (Option<usize>, Option<usize>);

/// The exact comparison fills a table of both lengths multiplied; past this size a near-linear one takes over.
const TABLE_LIMIT: usize = 1 << 22;

/// A feature that more elements share than this tells nothing, and would make pairing quadratic.
const COMMON_FEATURE: usize = 32;

/// Numbers the elements of both sides by equality.
pub(crate) fn classes<K: Hash + Eq>(sides: [impl Iterator<Item = K>; 2]) -> [Vec<usize>; 2] {
    let mut known = HashMap::new();
    sides.map(|keys| {
        keys.map(|key| {
            let next = known.len();
            *known.entry(key).or_insert(next)
        })
        .collect()
    })
}

pub(crate) fn by_position(before: usize, after: usize) -> Vec<Link> {
    (0..before.max(after)).map(|at| ((at < before).then_some(at), (at < after).then_some(at))).collect()
}

/// As Terraform shows a list: by position if the length stays and it is no mere reordering; otherwise around what
/// both sides have in common, joining a removal and an addition where `joinable` says so.
pub(crate) fn as_list(before: &[usize], after: &[usize], joinable: impl Fn(usize, usize) -> bool) -> Vec<Link> {
    if before.len() == after.len() {
        let kept: HashSet<_> = after.iter().collect();
        if before == after || !before.iter().all(|class| kept.contains(class)) {
            return by_position(before.len(), after.len());
        }
    }
    around_common(before, after, joinable)
}

/// Links a longest common subsequence, with the removals and then the additions of each gap.
pub(crate) fn around_common(before: &[usize], after: &[usize], joinable: impl Fn(usize, usize) -> bool) -> Vec<Link> {
    let mut links = Vec::new();
    let (mut b, mut a) = (0, 0);
    for anchor in common_subsequence(before, after).into_iter().map(Some).chain([None]) {
        let in_gap = |side: &[usize], at: usize| side.get(at).is_some_and(|&class| Some(class) != anchor);
        while in_gap(before, b) {
            let joined = in_gap(after, a) && joinable(b, a);
            links.push((Some(b), joined.then_some(a)));
            b += 1;
            a += usize::from(joined);
        }
        while in_gap(after, a) {
            links.push((None, Some(a)));
            a += 1;
        }
        if anchor.is_some() {
            links.push((Some(b), Some(a)));
            (b, a) = (b + 1, a + 1);
        }
    }
    links
}

/// Links equal elements in the order of the side before; additions follow.
pub(crate) fn as_set(before: &[usize], after: &[usize]) -> Vec<Link> {
    let mut waiting = positions(after);
    let mut links: Vec<Link> = before
        .iter()
        .enumerate()
        .map(|(b, class)| (Some(b), waiting.get_mut(class).and_then(VecDeque::pop_front)))
        .collect();
    let mut added: Vec<usize> = waiting.into_values().flatten().collect();
    added.sort_unstable();
    links.extend(added.into_iter().map(|a| (None, Some(a))));
    links
}

/// Joins each removal with the most similar addition, if they share at least half of the smaller one's features.
/// In an `ordered` collection, only within one run of changed elements.
pub(crate) fn join_alike(links: &[Link], ordered: bool, features: &[Vec<Vec<usize>>; 2]) -> Vec<Link> {
    if !ordered {
        return join_run(links, features);
    }
    let is_kept = |link: &Link| link.0.is_some() && link.1.is_some();
    links.split_inclusive(is_kept).flat_map(|run| join_run(run, features)).collect()
}

fn join_run(run: &[Link], [before, after]: &[Vec<Vec<usize>>; 2]) -> Vec<Link> {
    let mut holders: HashMap<usize, Vec<usize>> = HashMap::new();
    for a in run.iter().filter_map(|link| link.1.filter(|_| link.0.is_none())) {
        after[a].iter().for_each(|&feature| holders.entry(feature).or_default().push(a));
    }
    let mut candidates = Vec::new();
    for b in run.iter().filter_map(|link| link.0.filter(|_| link.1.is_none())) {
        let own: HashSet<_> = before[b].iter().collect();
        let telling = own.iter().filter_map(|&feature| holders.get(feature)).filter(|all| all.len() <= COMMON_FEATURE);
        for &a in telling.flatten().collect::<HashSet<_>>() {
            let shared = after[a].iter().filter(|feature| own.contains(feature)).count();
            if shared * 2 >= before[b].len().min(after[a].len()) {
                candidates.push((std::cmp::Reverse(shared), b.abs_diff(a), b, a));
            }
        }
    }
    candidates.sort_unstable();
    let (mut taken, mut partner) = (HashSet::new(), HashMap::new());
    for (_, _, b, a) in candidates {
        if !partner.contains_key(&a) && taken.insert(b) {
            partner.insert(a, b);
        }
    }
    let rejoin = |&link: &Link| match link {
        (Some(b), None) if taken.contains(&b) => None,
        (None, Some(a)) => Some((partner.get(&a).copied(), Some(a))),
        link => Some(link),
    };
    run.iter().filter_map(rejoin).collect()
}

fn positions(side: &[usize]) -> HashMap<usize, VecDeque<usize>> {
    let mut positions: HashMap<usize, VecDeque<usize>> = HashMap::new();
    side.iter().enumerate().for_each(|(at, &class)| positions.entry(class).or_default().push_back(at));
    positions
}

fn common_subsequence(before: &[usize], after: &[usize]) -> Vec<usize> {
    let tail = before.iter().rev().zip(after.iter().rev()).take_while(|(b, a)| b == a).count();
    let head =
        before[..before.len() - tail].iter().zip(&after[..after.len() - tail]).take_while(|(b, a)| b == a).count();
    let (b, a) = (&before[head..before.len() - tail], &after[head..after.len() - tail]);
    let middle = if b.len().saturating_mul(a.len()) <= TABLE_LIMIT { longest_common(b, a) } else { long_common(b, a) };
    [&before[..head], &middle, &before[before.len() - tail..]].concat()
}

fn longest_common(before: &[usize], after: &[usize]) -> Vec<usize> {
    let width = after.len() + 1;
    // The shorter side has at most the square root of TABLE_LIMIT elements.
    let mut lengths = vec![0_u16; (before.len() + 1) * width];
    for (b, x) in before.iter().enumerate() {
        for (a, y) in after.iter().enumerate() {
            let at = (b + 1) * width + a + 1;
            lengths[at] = if x == y { lengths[at - width - 1] + 1 } else { lengths[at - width].max(lengths[at - 1]) };
        }
    }
    let mut common = Vec::new();
    let (mut b, mut a) = (before.len(), after.len());
    while b > 0 && a > 0 {
        if before[b - 1] == after[a - 1] {
            common.push(before[b - 1]);
            (b, a) = (b - 1, a - 1);
        } else if lengths[(b - 1) * width + a] > lengths[b * width + a - 1] {
            b -= 1;
        } else {
            a -= 1;
        }
    }
    common.reverse();
    common
}

/// Matches each class's occurrences in turn, and keeps the longest series of matches that stays in order.
/// This is a longest common subsequence when no element repeats.
fn long_common(before: &[usize], after: &[usize]) -> Vec<usize> {
    let mut waiting = positions(after);
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = vec![None; after.len()];
    for a in before.iter().filter_map(|class| waiting.get_mut(class)?.pop_front()) {
        let length = ends.partition_point(|&end| end < a);
        previous[a] = length.checked_sub(1).map(|shorter| ends[shorter]);
        if length == ends.len() { ends.push(a) } else { ends[length] = a }
    }
    let mut common: Vec<usize> =
        std::iter::successors(ends.last().copied(), |&a| previous[a]).map(|a| after[a]).collect();
    common.reverse();
    common
}
