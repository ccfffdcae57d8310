//! Random graphs on a provider that fails, hangs, crashes and lies at random, with interrupts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use ferrosol_engine::Interrupt;
use ferrosol_model::plan::PlanMode;
use ferrosol_provider::{Diagnostic, Reply};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::mock::{set, text, thing, with};
use crate::project::Project;

const SEEDS: u64 = 40;
const RESOURCES: usize = 6;

/// Each resource may hold the ids of some earlier ones in its `zone`, so a new id there replaces it.
fn configuration(chance: &mut StdRng, creates_first: &[bool]) -> String {
    let mut present = Vec::new();
    let mut blocks = String::new();
    for (index, creates_first) in creates_first.iter().enumerate() {
        if chance.random_bool(0.15) {
            continue;
        }
        let reads = present.iter().filter(|_| chance.random_bool(0.3));
        let ids: String = reads.map(|read| format!(",${{join(\",\", mock_thing.r{read}[*].id)}}")).collect();
        let (count, generation, size) =
            (chance.random_range(1..3), chance.random_range(0..2), chance.random_range(0..2));
        blocks += &format!(
            "resource \"mock_thing\" \"r{index}\" {{ count = {count}; name = \"r{index}\"; size = \"{size}\"
             zone = \"{generation}{ids}\"; lifecycle {{ create_before_destroy = {creates_first} }} }}\n"
        );
        present.push(index);
    }
    blocks
}

/// Watches the order of the calls, and breaks some if `fault_rate` is above zero.
fn disturb(project: &Project, seed: u64, fault_rate: f64, breaches: &Arc<Mutex<Vec<String>>>) {
    let (mock, interrupt, breaches) = (Arc::downgrade(&project.mock), project.interrupt.clone(), Arc::clone(breaches));
    let chance = Mutex::new(StdRng::seed_from_u64(seed));
    set(&project.mock.on_apply, move |request| {
        let mock = mock.upgrade()?;
        let remote = mock.remote.lock().unwrap().clone();
        let held = |object| text(object, "zone").split(',').skip(1).map(str::to_owned).collect::<Vec<_>>();
        if let Some(absent) = held(&request.planned.value).iter().find(|id| !remote.contains_key(*id)) {
            breaches.lock().unwrap().push(format!("an object was made before {absent}, which it needs"));
        }
        let id = text(&request.prior, "id").to_owned();
        if request.planned.value.is_null() && remote.values().any(|other| held(other).contains(&id)) {
            breaches.lock().unwrap().push(format!("{id} was deleted while another object needed it"));
        }

        let fault = Some(chance.lock().unwrap())
            .and_then(|mut it| it.random_bool(fault_rate).then(|| it.random_range(0..5)))?;
        let error = Diagnostic::error("Injected fault", "");
        Some(match fault {
            0 => Reply::failed(error),
            1 if !request.planned.value.is_null() => {
                Reply { value: Some(mock.usual_apply(request)), diagnostics: vec![error] }
            }
            2 if !request.planned.value.is_null() => {
                let mut lie = mock.usual_apply(request);
                lie.object.value = with(&lie.object.value, "size", "a lie");
                Reply::ok(lie)
            }
            // A crash: the connection ends with no reply at all.
            1..=3 => Reply { value: None, diagnostics: Vec::new() },
            // A hang that lasts until the user interrupts, after which the call still succeeds.
            _ => {
                interrupt.raise();
                Reply::ok(mock.usual_apply(request))
            }
        })
    });
}

fn assert_nothing_lost(project: &Project, seed: u64) {
    let objects = project.state.instances().flat_map(|(_, _, objects)| objects.objects());
    let ids =
        objects.map(|(_, object)| text(&object.attributes.decode(thing().implied_type()).unwrap(), "id").to_owned());
    let remote: BTreeMap<_, _> = project.mock.remote.lock().unwrap().clone();
    assert_eq!(ids.collect::<BTreeSet<_>>(), remote.into_keys().collect(), "seed {seed}");
}

#[test]
fn faults_lose_nothing_and_keep_the_order_and_a_clean_apply_converges() {
    let seeds = std::env::var("FERROSOL_SIMULATIONS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let mut chance = StdRng::seed_from_u64(seed);
        // Mixing both ways of replacing can leave no order that spares every object, so a project keeps to one.
        let creates_first = [chance.random_bool(0.5); RESOURCES];
        let (mut project, breaches) = (Project::default(), Arc::default());
        for round in 0..4 {
            project.write(&configuration(&mut chance, &creates_first));
            project.interrupt = Interrupt::default();
            disturb(&project, seed * 4 + round, 0.2, &breaches);
            let plan = project.plan();
            project.try_apply(plan);
            assert_nothing_lost(&project, seed);
        }
        project.interrupt = Interrupt::default();
        disturb(&project, seed, 0.0, &breaches);
        project.apply();
        assert!(!project.plan().applyable, "seed {seed}");
        project.mode(PlanMode::Destroy).apply();
        assert!(project.mock.remote.lock().unwrap().is_empty() && project.state.is_empty(), "seed {seed}");
        assert_eq!(*breaches.lock().unwrap(), Vec::<String>::new(), "seed {seed}");
    }
}
