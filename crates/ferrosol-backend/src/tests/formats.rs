//! Files as the first release wrote them, which every later one must open. Never regenerate them.

use std::fs;

use super::encryption::{configured, keys, target};
use super::faults::{Fault, inject};
use super::*;

/// Has every member that a record can have.
const JOURNAL: &str = include_str!("journal-1-complete.txt");
/// Of a first apply that was killed, under `keys("k")`.
const SEALED_JOURNAL: &str = include_str!("journal-1-sealed.txt");
/// Of the write that follows [`BEFORE_COPY`].
const COPY: &str = include_str!("copy-1.txt");
const BEFORE_COPY: &str = "{\"version\":4,\"serial\":1,\"lineage\":\"fixture\"}\n";
/// A remote journal: each part after a line with its name.
const JOURNAL_PARTS: &str = include_str!("journal-1-parts.txt");
const RECORD: &str = include_str!("record-3.json");

#[test]
fn every_journal_record_is_read_and_written_as_in_format_1() {
    for line in JOURNAL.split_inclusive('\n').skip(1) {
        let written = match line[9..].split_at(2) {
            ("M ", json) => serde_json::from_str::<crate::journal::Mark>(json).unwrap().line(),
            (_, json) => {
                crate::journal::format::update_line(&StateUpdate::from_json(json.into()).unwrap(), None).unwrap()
            }
        };
        assert_eq!(String::from_utf8(written).unwrap(), line);
    }
    let place = super::journal::with_journal(JOURNAL.as_bytes());
    let state = place.read().state.unwrap();
    assert_eq!(objects(Some(&state)), "a=1 b=2 b=new");
    assert_eq!((state.outputs["o"].sensitive, state.check_results.len()), (true, 1));
}

#[test]
fn a_journal_in_parts_is_replayed_from_beside_the_state() {
    let remote = super::remote::Remote::default();
    remote.world().state = State { lineage: "fixture".into(), serial: 7, ..state("a=1 b=2") }.to_bytes().unwrap();
    let parts = JOURNAL_PARTS.split("-- ").filter_map(|part| part.split_once('\n'));
    remote.world().items = parts.map(|(name, content)| (name.into(), content.into())).collect();
    let reading = remote.backend(&Place::new()).read(DEFAULT_WORKSPACE).unwrap();
    assert!(words(&reading.notices).contains("create terraform_data.d"));
    assert_eq!(remote.stored(), "b=2 c=3");
}

#[test]
fn a_locks_heartbeat_is_read_from_its_record() {
    let record = br#"{"ID":"a","Who":"ci@runner","ferrosol_heartbeat":"2026-01-01T00:00:00.5Z"}"#;
    let holder = |record: &[u8]| crate::lock::Holder::of_record(record, "2026-01-01T00:02:01Z".parse().unwrap());
    assert!(holder(record).is_stale() && !holder(br#"{"ID":"a","Created":"2020-01-01T00:00:00Z"}"#).is_stale());
}

#[test]
fn a_sealed_journal_is_replayed_with_its_key_and_kept_without() {
    let mut place = Place::new();
    fs::write(place.path(".state.journal"), SEALED_JOURNAL).unwrap();
    assert!(words([&place.backend().read(DEFAULT_WORKSPACE).unwrap_err()]).contains("it is encrypted"));
    place.folder.encryption = configured(&(keys("k") + &target("state", "aes_gcm.k", None))).unwrap();
    let state = place.read().state.unwrap();
    assert!(state.current(&addr("a")).unwrap().attributes.to_json().unwrap().contains("hunter2"));
}

#[test]
fn the_recovery_copy_is_written_as_in_format_1() {
    let place = Place::new();
    fs::write(place.path("state"), BEFORE_COPY).unwrap();
    let new = COPY.split_once('\n').unwrap().1;
    let file = disk::PrivateFile::open(&place.folder.resolve("state")).unwrap();
    let left_behind = (0..10).any(|at| {
        drop(inject(
            place.dir.path(),
            Fault::Crash,
            |_| 0,
            at,
            || {
                crate::backends::local::overwrite::write(
                    &file,
                    &crate::content::Content::new(new.as_bytes()),
                    None,
                    None,
                )
            },
        ));
        fs::read(place.path(".state.next")).is_ok_and(|copy| copy == COPY.as_bytes())
    });
    assert!(left_behind);
}

#[test]
fn a_recovery_copy_mends_a_torn_state_or_is_kept() {
    for (copy, refusal) in [
        (COPY.into(), None),
        ("{\"ferrosol_copy\":2}\n".into(), Some("later release")),
        (COPY.replace("new", "wen"), Some("and so is its copy")),
    ] {
        let place = Place::new();
        fs::write(place.path("state"), &BEFORE_COPY[..20]).unwrap();
        fs::write(place.path(".state.next"), copy).unwrap();
        match (place.backend().read(DEFAULT_WORKSPACE), refusal) {
            (Ok(reading), None) => assert_eq!(reading.state.unwrap().outputs["o"].value.as_str(), Some("new")),
            (Err(error), Some(cause)) => assert!(words([&error]).contains(cause), "{error}"),
            (other, _) => panic!("{other:?}"),
        }
        assert_eq!(place.path(".state.next").exists(), refusal.is_some());
    }
}

#[test]
fn the_record_of_the_backend_opens_unless_it_is_newer_or_damaged() {
    let (place, config) = (Place::new(), block("local", "path = \"kept/state\"").unwrap());
    let load = |record: &str| {
        disk::replace(&place.folder.resolve(".terraform/terraform.tfstate"), record.as_bytes(), disk::Survives::Kill)
            .unwrap();
        Backend::initialised(Some(&config), &place.folder).map_or_else(|error| words([&error]), |it| it.fingerprint())
    };
    assert_eq!(load(RECORD).replace(std::path::MAIN_SEPARATOR, "/"), "local kept/state");
    assert!(load(&RECORD.replace("\"version\": 3", "\"version\": 4")).contains("format 4"));
    assert!(load(&RECORD[..40]).contains("init -reconfigure"));
}
