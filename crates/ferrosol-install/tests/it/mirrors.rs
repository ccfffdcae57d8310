//! Installing from mirror folders, and what the lock file then guarantees.

use ferrosol_install::*;
use ferrosol_model::addr::ProviderSource;

use crate::support::*;

const DEMO: &str = "example.com/acme/demo";
const TERRAFORM: &str = ProviderSource::TERRAFORM_HOST;
const OPENTOFU: &str = ProviderSource::OPENTOFU_HOST;

fn with_mirror() -> Folder {
    let folder = Folder::new();
    folder.configure("provider_installation { filesystem_mirror { path = \"mirror\" } }");
    folder
}

#[test]
fn a_packed_provider_is_unpacked_and_locked_with_the_peers_hash() {
    let (folder, required) = (with_mirror(), needs(&[(DEMO, "<2, >=1.1"), ("terraform.io/builtin/terraform", "")]));
    let name = format!("mirror/{DEMO}/terraform-provider-demo_1.2.0_{}.zip", Platform::current());
    folder.write(&name, fixture("release/here.zip"));
    fails(folder.installer().locate(&required, &[]), "ferrosol init");
    assert_eq!(folder.init(&required), Ok(LockReport::Created));
    assert_eq!(folder.read(LOCK_FILE).into_bytes(), fixture("ferrosol.lock.hcl"));
    assert!(folder.log.take().contains("covers one platform"));

    let executable = folder
        .path(&format!(".terraform/providers/{DEMO}/1.2.0/{}/terraform-provider-demo_v1.2.0", Platform::current()));
    #[cfg(unix)]
    assert_ne!(std::os::unix::fs::MetadataExt::mode(&executable.metadata().unwrap()) & 0o100, 0);
    let expected = ProviderLocation::Package { executable, version: "1.2.0".parse().unwrap(), hash: HERE.into() };
    assert_eq!(folder.installer().locate(&required, &[]).unwrap().into_values().collect::<Vec<_>>(), [expected]);
    folder.remove("mirror");
    assert_eq!(folder.init(&required), Ok(LockReport::Unchanged));
}

#[test]
fn a_locked_version_holds_until_an_upgrade() {
    let (folder, any) = (with_mirror(), needs(&[(DEMO, "")]));
    let upgrade = || InstallOptions { upgrade: true, ..Default::default() };
    folder.stock("mirror", DEMO, "1.9.0");
    folder.init(&any).unwrap();
    for version in ["1.10.0", "2.0.0-beta1"] {
        folder.stock("mirror", DEMO, version);
    }
    folder.remove(".terraform");
    assert_eq!(folder.init(&any), Ok(LockReport::Unchanged));
    fails(folder.init(&needs(&[(DEMO, "> 1.9")])), "init -upgrade");
    fails(folder.installer().locate(&needs(&[(DEMO, "> 1.9")]), &[]), "init -upgrade");
    fails(folder.init_with(&needs(&[(DEMO, "> 3")]), upgrade()), "No provider version fits");
    for (wanted, chosen) in [("", "1.10.0"), ("2.0.0-beta1", "2.0.0-beta1")] {
        assert_eq!(folder.init_with(&needs(&[(DEMO, wanted)]), upgrade()), Ok(LockReport::Updated));
        assert_eq!((folder.lock().version.to_string(), folder.lock().hashes.len()), (chosen.to_owned(), 1));
    }
}

#[test]
fn a_changed_provider_is_refused() {
    let (folder, required) = (with_mirror(), needs(&[(DEMO, "")]));
    let program = folder.stock("mirror", DEMO, "1.0.0");
    folder.init(&required).unwrap();
    let before = folder.read(LOCK_FILE);
    folder.write(&program, "other");
    fails(folder.installer().locate(&required, &[]), "does not match the lock file");
    folder.remove(".terraform");
    fails(folder.init(&required), "does not match the lock file");
    assert_eq!((folder.read(LOCK_FILE), folder.list(".terraform/providers")), (before, vec![]));
}

#[test]
fn the_lock_file_follows_what_is_needed_unless_it_is_read_only() {
    let (folder, required) = (with_mirror(), needs(&[(DEMO, "")]));
    let read_only = || InstallOptions { read_only_lock_file: true, ..Default::default() };
    folder.stock("mirror", DEMO, "1.0.0");
    fails(folder.init_with(&required, read_only()), "lacks example.com/acme/demo");
    fails(folder.init(&needs(&[(DEMO, ""), ("example.com/acme/absent", "")])), "acme/absent is not in");
    assert!(!folder.path(LOCK_FILE).exists());
    folder.init(&required).unwrap();
    assert_eq!(folder.init_with(&required, read_only()), Ok(LockReport::Unchanged));

    let for_state =
        |provider| folder.installer().install_providers(&needs(&[]), &[provider], &Default::default(), &folder.log);
    assert_eq!(for_state(DEMO.parse().unwrap()), Ok(LockReport::Unchanged));
    fails(for_state(ProviderSource::legacy("demo")), "replace-provider");
    fails(folder.init_with(&needs(&[]), read_only()), "not needed");
    assert_eq!(folder.init(&needs(&[])), Ok(LockReport::Updated));
}

#[test]
#[cfg_attr(windows, ignore = "it opens a folder as a file")]
fn what_a_killed_run_left_is_removed_once_it_is_old() {
    let folder = with_mirror();
    folder.stock("mirror", DEMO, "1.0.0");
    for name in ["old", "running"] {
        folder.write(&format!(".terraform/providers/.ferrosol-staging-{name}/package.zip"), "");
    }
    let old = std::fs::File::open(folder.path(".terraform/providers/.ferrosol-staging-old")).unwrap();
    old.set_modified(std::time::UNIX_EPOCH).unwrap();
    folder.init(&needs(&[(DEMO, "")])).unwrap();
    assert_eq!(folder.list(".terraform/providers"), [".ferrosol-staging-running", "example.com"]);
}

#[test]
fn methods_pool_their_versions_and_exclusion_wins() {
    let folder = Folder::new();
    folder.configure(
        r#"provider_installation {
             filesystem_mirror { path = "a" }
             filesystem_mirror { path = "b" include = ["example.com/acme/*"] }
             filesystem_mirror { path = "c" include = ["example.com/*/*"] exclude = ["example.com/acme/demo"] }
           }"#,
    );
    for (mirror, version) in [("a", "1.0.0"), ("b", "2.0.0"), ("c", "3.0.0"), ("flag", "0.5.0")] {
        folder.stock(mirror, DEMO, version);
    }
    for (plugin_dirs, chosen) in [(vec![], "2.0.0"), (vec!["flag".into()], "0.5.0")] {
        folder
            .init_with(&needs(&[(DEMO, "")]), InstallOptions { upgrade: true, plugin_dirs, ..Default::default() })
            .unwrap();
        assert_eq!(folder.lock().version.to_string(), chosen);
    }
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn an_implied_mirror_keeps_a_provider_from_its_registry() {
    let registry = crate::server::Server::https();
    let provider = format!("{}/acme/demo", registry.host);
    let of_system: &[&str] = if cfg!(target_os = "macos") {
        &["home/Library/Application Support/io.terraform"]
    } else {
        &["home/.local/share/terraform", "home/shared/terraform"]
    };
    for mirror in ["terraform.d", USER_FOLDER].iter().chain(of_system) {
        let folder = Folder::new();
        folder.stock(&format!("{mirror}/plugins"), &provider, "1.0.0");
        folder.init(&needs(&[(&provider, "")])).unwrap();
    }
    assert_eq!(registry.take_requests(), []);
}

#[test]
fn the_default_host_comes_from_the_lock_file_then_the_state_then_a_mirror() {
    let (t, o) = (TERRAFORM, OPENTOFU);
    type Known<'a> = &'a [(&'a str, &'a str)];
    let cases: [(Known, Known, &[&str], &str); 9] = [
        (&[(o, "demo")], &[(t, "demo")], &[t], o),
        (&[(o, "demo"), (t, "demo")], &[(o, "demo")], &[t], o),
        (&[(o, "demo"), (t, "demo")], &[], &[o], t),
        (&[(t, "other")], &[(o, "demo")], &[t], o),
        (&[(o, "other")], &[], &[t], o),
        (&[], &[(t, "other")], &[o], t),
        (&[], &[], &[t, o], t),
        (&[], &[], &[o], o),
        (&[], &[], &[], o),
    ];
    for (index, (locked, in_state, mirrored, expected)) in cases.into_iter().enumerate() {
        let folder = with_mirror();
        let block =
            |(host, name): &(&str, &str)| format!("provider \"{host}/acme/{name}\" {{ version = \"1.0.0\" }}\n");
        folder.write(LOCK_FILE, locked.iter().map(block).collect::<String>());
        for host in mirrored {
            folder.stock("mirror", &format!("{host}/acme/demo"), "1.0.0");
        }
        let in_state: Vec<_> = in_state.iter().map(|(host, name)| ProviderSource::new(*host, "acme", *name)).collect();
        assert_eq!(folder.installer().host_chooser(&in_state, &[], None)("acme", "demo"), expected, "case {index}");
    }
}

#[test]
fn a_state_from_the_other_engine_needs_no_second_provider() {
    let (ours, theirs) = (format!("{OPENTOFU}/acme/demo"), format!("{TERRAFORM}/acme/demo"));
    let (folder, in_state) = (with_mirror(), [theirs.parse().unwrap()]);
    folder.stock("mirror", &ours, "1.0.0");
    folder.installer().install_providers(&needs(&[(&ours, "")]), &in_state, &Default::default(), &folder.log).unwrap();
    for required in [needs(&[(&ours, "")]), needs(&[])] {
        let located = folder.installer().locate(&required, &in_state).unwrap();
        assert_eq!(located.keys().map(ToString::to_string).collect::<Vec<_>>(), [ours.as_str()]);
    }
    assert_eq!(folder.installer().adopted(&in_state[0], &needs(&[(&ours, ""), (&theirs, "")])), in_state[0]);
}

#[test]
fn the_data_folder_can_be_its_own_mirror() {
    let (folder, required) = (Folder::new(), needs(&[(DEMO, "")]));
    let program = folder.stock(".terraform/providers", DEMO, "1.0.0");
    let options = InstallOptions { plugin_dirs: vec![".terraform/providers".into()], ..Default::default() };
    folder.init_with(&required, options).unwrap();
    assert_eq!(folder.read(&program), "1.0.0");
    folder.installer().locate(&required, &[]).unwrap();
}
