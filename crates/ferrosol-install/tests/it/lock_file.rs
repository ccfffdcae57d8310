use ferrosol_install::LockFile;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::{fails, fixture};

fn text(name: &str) -> String {
    String::from_utf8(fixture(name)).unwrap()
}

#[test]
fn the_files_of_all_three_engines_are_written_back_as_they_were() {
    for name in ["terraform.lock.hcl", "opentofu.lock.hcl", "ferrosol.lock.hcl"] {
        let clean = text(name);
        let saved_by_an_editor = format!("\u{feff}{}", clean.trim_end().replace("  ", "\t").replace('\n', "\r\n"));
        for variant in [&clean, &saved_by_an_editor] {
            assert_eq!(LockFile::parse(variant.clone().into()).unwrap().to_string(), clean, "{name}");
        }
    }
}

#[test]
fn a_mistake_is_reported_at_its_line() {
    let good = text("opentofu.lock.hcl");
    for (from, to, cause) in [
        ("example.com/acme", "acme", ":4,"),
        ("acme", "Acme", "in lower case"),
        ("example.com/acme/demo", "terraform.io/builtin/terraform", "can be installed"),
        ("= \"1.2.0\"", "= \"1.2\"", ":5,"),
        ("version ", "vers", "version"),
        (">= 1.0.0", "soon", ":6,"),
        ("h1:gEL", "gEL", ":9,"),
        ("]\n}", "]\n}\nprovider \"example.com/acme/demo\" { version = \"1.0.0\" }", "locked twice"),
        ("  hashes", "<<<<<<< ours\n  hashes", ":7,"),
    ] {
        fails(LockFile::parse(good.replace(from, to).into()), cause);
    }
    let utf16 = [0xFEFF].into_iter().chain(good.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    fails(LockFile::parse(utf16), "UTF-16");
    fails(LockFile::parse(good.replace('\n', "\r").into()), "carriage return alone");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_read_can_be_written_and_read_again(at in 0..330usize, length in 0..4usize, insert in "[ -~\n]{0,3}") {
        let mut edited = text("opentofu.lock.hcl");
        edited.replace_range(at..at + length, &insert);
        if let Ok(read) = LockFile::parse(edited.into()) {
            prop_assert_eq!(LockFile::parse(read.to_string().into()).unwrap().providers, read.providers);
        }
    }
}
