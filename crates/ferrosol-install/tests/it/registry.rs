//! Installing providers over the network. The release in `fixtures/release` was signed by GnuPG, with a subkey.

use std::time::Duration;

use ferrosol_install::*;
use serde_json::{Value, json};

use crate::server::{Server, answer};
use crate::support::*;

const HERE_ZIP: &str = "9a6b1b18da2cdc760f40b40e01b9ab88a25be6cfe9b0023406fa4cb9af635b02";
const ELSEWHERE_ZIP: &str = "e8f32a8f4d1bd004813c24a36b632d1c8aeb4d94fcfc66d39d9b15e763b095c9";

fn key(name: &str) -> Value {
    json!({"ascii_armor": String::from_utf8(fixture(&format!("release/{name}.asc"))).unwrap()})
}

/// Lists the package for this machine, with some members of the answer replaced.
fn describe(server: &Server, changes: Value) {
    describe_for(server, &Platform::current().to_string(), "here.zip", HERE_ZIP, changes);
}

fn describe_for(server: &Server, platform: &str, file: &str, shasum: &str, changes: Value) {
    let (os, arch) = platform.split_once('_').unwrap();
    let mut download = json!({
        "protocols": ["5.0"], "os": os, "arch": arch, "filename": file, "shasum": shasum,
        "download_url": format!("/files/{file}"), "shasums_url": "/files/SHA256SUMS",
        "shasums_signature_url": "/files/SHA256SUMS.sig",
        "signing_keys": {"gpg_public_keys": [key("stranger"), key("publisher")]},
    });
    download.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    server.file(&format!("/v1/acme/demo/1.2.0/download/{os}/{arch}"), download.to_string());
}

fn registry() -> (Server, Requirements) {
    let server = Server::https();
    server.file("/.well-known/terraform.json", r#"{"providers.v1": "/v1/", "login.v1": {}}"#);
    let versions = json!({"versions": [{"version": "1.2.0"}, {"version": "2.0.0"}], "warnings": ["It has moved."]});
    server.file("/v1/acme/demo/versions", versions.to_string());
    for name in ["here.zip", "elsewhere.zip", "SHA256SUMS", "SHA256SUMS.sig", "SHA256SUMS.asc"] {
        server.file(&format!("/files/{name}"), fixture(&format!("release/{name}")));
    }
    describe(&server, json!({}));
    describe_for(&server, "plan9_mips", "elsewhere.zip", ELSEWHERE_ZIP, json!({}));
    let required = needs(&[(&format!("{}/acme/demo", server.host), "~> 1.0")]);
    (server, required)
}

fn downloads(server: &Server) -> usize {
    server.take_requests().iter().filter(|(target, _)| target.ends_with(".zip")).count()
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn a_signed_package_is_locked_for_every_platform_and_downloads_get_no_token() {
    let ((server, required), folder) = (registry(), Folder::new());
    folder.configure(&format!(
        "credentials \"{}\" {{ token = \"ours\" }}\ncredentials \"a.b\" {{ token = \"x\" }}",
        server.host
    ));
    folder.init(&required).unwrap();
    assert_eq!(folder.lock().hashes, [HERE.into(), format!("zh:{HERE_ZIP}"), format!("zh:{ELSEWHERE_ZIP}")].into());
    let log = folder.log.take();
    assert!(log.contains("v1.2.0 (signed, key ID 9B7C1EEE580DA492)") && log.contains("It has moved."), "{log}");
    let requests = server.take_requests();
    assert_eq!(requests.len(), 6);
    for (target, token) in requests {
        assert_eq!(token.as_deref(), (!target.starts_with("/files")).then_some("Bearer ours"), "{target}");
    }

    // A colleague on another platform locked it.
    folder.write(LOCK_FILE, folder.read(LOCK_FILE).replace(HERE, ELSEWHERE));
    assert_eq!(folder.init(&required), Ok(LockReport::Updated));
    assert_eq!(folder.lock().hashes.len(), 4);
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn the_hashes_that_a_registry_lists_for_signed_archives_are_locked_too() {
    let ((server, required), folder) = (registry(), Folder::new());
    let packages = json!({
        "plan9_mips": {"hashes": [format!("zh:{ELSEWHERE_ZIP}"), ELSEWHERE, "h1:junk"]},
        "plan9_arm": {"hashes": ["zh:00", format!("h1:{}=", "A".repeat(43))]},
    });
    describe(&server, json!({"packages": packages}));
    folder.init(&required).unwrap();
    assert_eq!(
        folder.lock().hashes,
        [HERE.into(), ELSEWHERE.into(), format!("zh:{HERE_ZIP}"), format!("zh:{ELSEWHERE_ZIP}")].into()
    );
}

#[test]
fn a_package_that_fails_a_check_leaves_nothing() {
    let keys = |keys: &[Value]| json!({"signing_keys": {"gpg_public_keys": keys}});
    for (changes, cause) in [
        (json!({"download_url": "/files/elsewhere.zip"}), "does not have the checksum"),
        (json!({"download_url": "/files/elsewhere.zip", "shasum": ELSEWHERE_ZIP}), "publisher's list"),
        (json!({"download_url": "file:///here.zip"}), "other than an HTTP URL"),
        (json!({"download_url": "/absent?token=secret"}), "404"),
        (json!({"shasums_url": "/files/longer"}), "not signed by any"),
        (json!({"shasums_signature_url": "/files/SHA256SUMS.asc"}), "not a binary OpenPGP signature"),
        (keys(&[key("stranger")]), "not signed by any"),
        (keys(&[key("revoked")]), "not signed by any"),
        (keys(&[json!({"ascii_armor": "junk"})]), "not signed by any"),
        (keys(&[]), "no signing key"),
        (json!({"protocols": ["4.0"]}), "speaks plugin protocol 4.0"),
        (json!({"os": "other"}), "another platform"),
        (json!({"shasum": 1}), "not the expected JSON"),
    ] {
        let ((server, required), folder) = (registry(), Folder::new());
        server.file("/files/longer", [fixture("release/SHA256SUMS"), b"\n".to_vec()].concat());
        describe(&server, changes);
        assert!(!fails(folder.init(&required), cause).contains("secret"));
        assert!(folder.list(".terraform/providers").is_empty() && !folder.path(LOCK_FILE).exists(), "{cause}");
    }
}

#[test]
fn only_opentofus_registry_may_lack_keys() {
    let ((server, _), mut folder) = (registry(), Folder::new());
    describe(&server, json!({"signing_keys": null}));
    folder.configure(&format!(
        "host \"registry.opentofu.org\" {{ services = {{ \"providers.v1\" = \"{}/v1\" }} }}",
        server.url
    ));
    // Should the host block be missed, requests still end at a server of this test.
    folder.set("HTTPS_PROXY", Server::http().url);
    let required = needs(&[("registry.opentofu.org/acme/demo", "1.2.0")]);
    folder.set("OPENTOFU_ENFORCE_GPG_VALIDATION", "true");
    fails(folder.init(&required), "no signing key");
    folder.set("OPENTOFU_ENFORCE_GPG_VALIDATION", "");
    folder.set("TF_TOKEN_registry_opentofu_org", "variable");
    folder.write(
        &format!("{USER_FOLDER}/credentials.tfrc.json"),
        r#"{"credentials": {"registry.opentofu.org": {"token": "file"}}}"#,
    );
    server.take_requests();
    folder.init(&required).unwrap();
    assert!(folder.log.take().contains("(verified checksum)"));
    assert_eq!(server.take_requests()[0].1.as_deref(), Some("Bearer variable"));
}

#[cfg(unix)]
#[test]
fn a_token_goes_to_the_api_that_discovery_names_but_follows_no_redirect() {
    let ((other, _), front, folder) = (registry(), Server::https(), Folder::new());
    let helper = "home/.terraform.d/plugins/terraform-credentials-vault";
    let script =
        format!("#!/bin/sh\n[ \"$*\" = 'x get {}' ] && echo '{{\"token\":\"t\"}}' || echo '{{}}'\n", front.host);
    folder.write("script", script);
    folder.write(helper, "");
    // Written by a child, as a program that this process had open for writing could be "busy".
    let made = std::process::Command::new("install").args([folder.path("script"), folder.path(helper)]).status();
    assert!(made.unwrap().success());
    folder.configure("credentials_helper \"vault\" { args = [\"x\"] }");
    front.answers("/.well-known/terraform.json", [answer(302, &format!("Location: {}/hop\r\n", other.url), b"")]);
    other.answers("/hop", [answer(307, "Location: /.well-known/terraform.json\r\n", b"")]);
    folder.init(&needs(&[(&format!("{}/acme/demo", front.host), "1.2.0")])).unwrap();
    assert_eq!(front.take_requests()[0].1.as_deref(), Some("Bearer t"));
    for (target, token) in other.take_requests() {
        assert_eq!(token.as_deref(), target.starts_with("/v1/").then_some("Bearer t"), "{target}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn passing_faults_are_retried_and_others_are_not() {
    let ((server, required), mut folder) = (registry(), Folder::new());
    let (whole, busy) = (answer(200, "", &fixture("release/here.zip")), answer(503, "Retry-After: 0\r\n", b""));
    let plain = answer(302, &format!("Location: {}/here.zip\r\n", Server::http().url), b"");
    for (reply, cause, tries) in [(busy.clone(), "503", 3), (answer(403, "", b""), "403", 1), (plain, "without TLS", 1)]
    {
        server.answers("/files/here.zip", [reply]);
        fails(folder.init(&required), cause);
        assert_eq!(downloads(&server), tries);
    }
    server.answers("/files/here.zip", [whole[..whole.len() - 50].to_vec(), busy, whole]);
    folder.init(&required).unwrap();

    folder.remove(".terraform");
    folder.remove("home/.cache");
    let stranger = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    folder.write("home/ca.pem", stranger.cert.pem());
    folder.set("TF_REGISTRY_DISCOVERY_RETRY", 0);
    fails(folder.init(&required), "certificate");
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn the_plugin_cache_is_trusted_only_as_far_as_the_lock_file_agrees() {
    let ((server, required), mut folder) = (registry(), Folder::new());
    folder.write("cache/.keep", "");
    folder.set("TF_PLUGIN_CACHE_DIR", "cache");
    let downloads_afresh = |folder: &Folder| {
        folder.init(&required).unwrap();
        folder.installer().locate(&required, &[]).unwrap();
        folder.remove(".terraform");
        downloads(&server)
    };
    assert_eq!([downloads_afresh(&folder), downloads_afresh(&folder)], [1, 0]);
    folder.write(&format!("cache/{}/acme/demo/1.2.0/{}/docs/README", server.host, Platform::current()), "changed");
    assert_eq!([downloads_afresh(&folder), downloads_afresh(&folder)], [1, 0]);
    folder.remove(LOCK_FILE);
    assert_eq!(downloads_afresh(&folder), 1);
    folder.remove(LOCK_FILE);
    folder.set("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", 1);
    assert_eq!((downloads_afresh(&folder), folder.lock().hashes), (0, [HERE.to_owned()].into()));
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn a_fresh_clone_downloads_only_what_the_cache_lacks_or_has_changed() {
    let ((server, required), folder) = (registry(), Folder::new());
    let cache = PackageCache::new(&folder.variables.clone().into_iter().collect(), &folder.path(""));
    let install = || {
        folder.init(&required).unwrap();
        folder.installer().locate(&required, &[]).unwrap();
        downloads(&server)
    };
    let install_afresh = || {
        folder.remove(".terraform");
        install()
    };
    assert_eq!([install(), install_afresh()], [1, 0]);
    let locked = folder.read(LOCK_FILE);
    folder.remove(LOCK_FILE);
    assert_eq!((install_afresh(), folder.read(LOCK_FILE)), (0, locked.clone()), "the registry's hash names it too");
    folder.write(LOCK_FILE, locked.replace(HERE, ELSEWHERE));
    assert_eq!(install_afresh(), 0, "so does the archive's hash in a lock file from another platform");

    let installed = format!(".terraform/providers/{}/acme/demo/1.2.0/{}", server.host, Platform::current());
    folder.write(&format!("{installed}/docs/README"), "changed through a hard link");
    assert_eq!([install_afresh(), install_afresh()], [1, 0]);

    assert_eq!([cache.prune(Duration::from_hours(1)), cache.prune(Duration::ZERO)], [Ok(0), Ok(1)]);
    assert_eq!([install(), install_afresh()], [0, 1], "what is installed outlives the cache");

    folder.remove(".terraform");
    folder.write(LOCK_FILE, locked.replace(HERE, ELSEWHERE).replace(HERE_ZIP, &"0".repeat(64)));
    fails(folder.init(&required), "does not match the lock file");
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn runs_that_share_the_cache_do_not_disturb_each_other_while_it_is_pruned() {
    let ((_server, required), shared) = (registry(), tempfile::tempdir().unwrap());
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let mut folder = Folder::new();
                folder.set("XDG_CACHE_HOME", shared.path().display());
                let cache = PackageCache::new(&folder.variables.clone().into_iter().collect(), &folder.path(""));
                for _ in 0..3 {
                    folder.init(&required).unwrap();
                    cache.prune(Duration::ZERO).unwrap();
                    folder.installer().locate(&required, &[]).unwrap();
                    folder.remove(".terraform");
                }
            });
        }
    });
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn runs_that_share_a_plugin_cache_do_not_disturb_each_other() {
    let ((_server, required), shared) = (registry(), tempfile::tempdir().unwrap());
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let mut folder = Folder::new();
                folder.set("TF_PLUGIN_CACHE_DIR", shared.path().display());
                folder.init(&required).unwrap();
                folder.installer().locate(&required, &[]).unwrap();
            });
        }
    });
}

#[test]
fn other_platforms_are_locked_without_installing() {
    let ((_server, required), folder) = (registry(), Folder::new());
    let lock = |platform: &str| {
        let options =
            LockOptions { platforms: vec![platform.parse().unwrap(), Platform::current()], ..Default::default() };
        folder.installer().lock_providers(&required, &options, &folder.log)
    };
    fails(lock("beos_ppc"), "for beos_ppc is not in its registry");
    assert_eq!([lock("plan9_mips"), lock("plan9_mips")], [Ok(LockReport::Created), Ok(LockReport::Unchanged)]);
    assert!(folder.lock().hashes.is_superset(&[HERE.into(), ELSEWHERE.into()].into()));
    assert_eq!(folder.list(""), [LOCK_FILE, "home"]);
}

#[test]
#[cfg_attr(windows, ignore = "a folder's name cannot hold the colon before the registry's port")]
fn a_mirror_that_was_filled_here_serves_over_the_network() {
    let ((server, required), folder, web) = (registry(), Folder::new(), Server::https());
    for platforms in [vec![], vec!["plan9_mips".parse().unwrap()]] {
        folder.installer().mirror_providers(&required, "mirror".as_ref(), &platforms, true, &folder.log).unwrap();
    }
    let dir = format!("mirror/{}/acme/demo", server.host);
    for name in folder.list(&dir) {
        web.file(&format!("/{dir}/{name}"), std::fs::read(folder.path(&dir).join(&name)).unwrap());
    }
    let release = folder.read(&format!("{dir}/1.2.0.json"));
    assert!(release.contains(HERE) && release.contains(ELSEWHERE));

    folder.configure(&format!("provider_installation {{ network_mirror {{ url = \"{}/mirror/\" }} }}", web.url));
    web.file(&format!("/{dir}/1.2.0.json"), release.replace(HERE, ELSEWHERE));
    fails(folder.init(&required), "does not have the checksum");
    web.file(&format!("/{dir}/1.2.0.json"), release);
    folder.init(&required).unwrap();
    assert_eq!(folder.lock().hashes, [HERE.to_owned()].into());

    let mirror = format!("network_mirror {{\nurl = \"{}/mirror/\"\ntrust_all_hashes = true\n}}", web.url);
    folder.configure(&format!("provider_installation {{\n{mirror}\n}}"));
    [".terraform", LOCK_FILE].into_iter().for_each(|path| folder.remove(path));
    folder.init(&required).unwrap();
    assert!([HERE, ELSEWHERE].iter().all(|hash| folder.lock().hashes.contains(*hash)));
}
