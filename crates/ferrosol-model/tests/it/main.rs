#![allow(clippy::unwrap_used)]

mod addresses;
mod saved_plan;
mod state_file;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 512, ..Config::default() }
}
