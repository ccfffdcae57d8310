use std::time::Duration;

use super::*;

#[test]
fn the_serial_grows_only_on_change_and_the_backup_is_the_state_before_the_run() {
    let place = Place::new();
    place.open().close().unwrap();
    assert_eq!(place.files(), [""; 0]);
    place.open().save(state("a=1")).unwrap();
    let first = state_in(&place.path("state"));
    let tidy = std::fs::read_to_string(place.path("state")).unwrap();
    std::fs::write(place.path("state"), tidy.replace('\n', "\r\n")).unwrap();
    place.open().save(state("a=1")).unwrap();
    assert_eq!((place.files(), std::fs::read_to_string(place.path("state")).unwrap()), (vec!["state".into()], tidy));

    let mut session = place.open();
    session.save(state("a=1 b=2")).unwrap();
    session.save(state("")).unwrap();
    session.close().unwrap();
    let last = state_in(&place.path("state"));
    assert_eq!((last.serial, &last.lineage, last.is_empty()), (3, &first.lineage, true));
    assert_eq!(objects(Some(&state_in(&place.path("state.backup")))), "a=1");
    for name in place.files() {
        assert!(is_private(&place.path(&name)), "{name}");
    }
}

#[cfg(unix)]
#[test]
fn a_backup_is_private_whatever_lies_in_its_way() {
    let place = Place::new();
    place.open().save(state("a=1")).unwrap();
    std::fs::write(place.path("state.backup"), "").unwrap();
    place.open().save(state("a=2")).unwrap();
    assert!(is_private(&place.path("state.backup")));

    std::fs::remove_file(place.path("state.backup")).unwrap();
    ferrosol_os::symlink("elsewhere", place.path("state.backup")).unwrap();
    place.open().save(state("a=3")).unwrap();
    assert!(is_private(&place.path("elsewhere")));
    assert_eq!(objects(Some(&state_in(&place.path("elsewhere")))), "a=2");
}

#[test]
fn state_out_leaves_the_input_alone() {
    let place = Place::new();
    place.open().save(state("a=1")).unwrap();
    let paths = StatePaths { state: None, state_out: Some(place.path("out")), backup: None };
    let backend = place.backend().with_paths(paths);
    let mut session = place.try_open(&backend).unwrap();
    ["a=1", "a=3"].into_iter().for_each(|content| session.save(state(content)).unwrap());
    session.close().unwrap();
    assert_eq!(place.files(), ["out", "state"]);
    place.try_open(&backend).unwrap().save(state("a=2")).unwrap();
    assert_eq!([objects(Some(&state_in(&place.path("out")))), objects(place.read().state.as_ref())], ["a=2", "a=1"]);
}

#[test]
fn a_second_run_is_told_of_the_holder_or_waits_for_it() {
    let place = Place::new();
    let mut first = place.open();
    // Reading the file, as `file()` would, must not release the lock.
    place.read();
    let told = words([&place.try_open(&place.backend()).err().unwrap()]);
    assert!(told.contains("Operation: test"), "{told}");
    #[cfg(target_os = "linux")]
    assert!(told.contains(&format!("running, as process {}", std::process::id())), "{told}");

    let patient = Locking { timeout: Duration::from_secs(60), ..Locking::default() };
    let cancelled = tokio_util::sync::CancellationToken::new();
    cancelled.cancel();
    assert!(place.backend().with_cancellation(cancelled).open(DEFAULT_WORKSPACE, "test", &patient).is_err());
    std::thread::scope(|scope| {
        let second =
            scope.spawn(|| objects(place.backend().open(DEFAULT_WORKSPACE, "test", &patient).unwrap().state()));
        first.save(state("a=1")).unwrap();
        first.close().unwrap();
        assert_eq!(second.join().unwrap(), "a=1");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_holder_is_known_to_be_dead_only_on_its_own_machine() {
    use crate::lock::LockInfo;

    let own = LockInfo::new("test");
    let start = ferrosol_os::process_start(std::process::id()).unwrap();
    let earlier = LockInfo { info: own.info.replace(&format!(" {start} "), " 0 "), ..own.clone() };
    let elsewhere = LockInfo { info: format!("{}0", earlier.info), ..own.clone() };
    assert_eq!(
        [own, earlier, elsewhere].map(|info| info.process().map(|(_, running)| running)),
        [Some(true), Some(false), None]
    );
}

#[test]
fn workspaces_are_folders_and_their_names_cannot_leave_them() {
    let (place, locking) = (Place::new(), Locking::default());
    let backend = place.backend();
    ["b", "a"].iter().for_each(|name| backend.create_workspace(name, &locking).unwrap());
    backend.open("a", "test", &locking).unwrap().save(state("a=1")).unwrap();
    backend.delete_workspace("b").unwrap();
    assert_eq!(backend.workspaces().unwrap(), ["default", "a"]);
    assert_eq!(objects(Some(&state_in(&place.path("state.d/a/terraform.tfstate")))), "a=1");
    assert!(["..", "a/b", "", "a b"].iter().all(|name| backend.read(name).is_err()));
}

#[test]
fn two_roots_in_one_process_each_have_their_own_folder_and_variables() {
    let places = ["blue", "green"].map(|workspace| {
        let mut place = Place::new();
        place.folder.environment = place.folder.environment.with("TF_WORKSPACE", workspace);
        place
    });
    let open = |place: &Place| {
        Backend::local(&place.folder).open(&place.folder.selected_workspace().unwrap(), "test", &Locking::default())
    };
    let mut both = places.each_ref().map(|place| open(place).unwrap());
    both.iter_mut().for_each(|locked| locked.save(state("a=1")).unwrap());
    let paths = ["terraform.tfstate.d/blue/terraform.tfstate", "terraform.tfstate.d/green/terraform.tfstate"];
    assert_eq!(both.each_ref().map(|locked| locked.location().replace(std::path::MAIN_SEPARATOR, "/")), paths);
    assert!(places.iter().zip(paths).all(|(place, path)| place.path(path).exists()));
    // Each refusal closes the file that it opened, which must leave the holder's lock alone.
    assert!(open(&places[0]).is_err() && open(&places[0]).is_err());
}

#[test]
fn with_no_lock_the_later_of_two_writes_is_refused_and_kept() {
    let (place, unlocked) = (Place::new(), Locking { enabled: false, ..Locking::default() });
    let [mut first, mut second] = [(); 2].map(|()| place.backend().open(DEFAULT_WORKSPACE, "test", &unlocked).unwrap());
    first.save(state("a=1")).unwrap();
    assert!(words([&second.save(state("b=2")).unwrap_err()]).contains("Nothing was overwritten"));
    assert_eq!(["state", "errored.tfstate"].map(|name| objects(Some(&state_in(&place.path(name))))), ["a=1", "b=2"]);
}

#[test]
fn a_file_that_is_put_in_the_states_place_is_locked_and_compared() {
    for is_changed in [false, true] {
        let place = Place::new();
        let mut locked = place.open();
        locked.save(state("a=1")).unwrap();
        let theirs = if is_changed { state("z=9") } else { state_in(&place.path("state")) };
        std::fs::write(place.path("copy"), theirs.to_bytes().unwrap()).unwrap();
        std::fs::rename(place.path("copy"), place.path("state")).unwrap();
        assert_eq!(locked.save(state("a=2")).is_err(), is_changed);
        assert_eq!(objects(Some(&state_in(&place.path("state")))), if is_changed { "z=9" } else { "a=2" });
    }
}
