use ferrosol_install::{LOCK_FILE, LockOptions, Origin, Platform};
use ring::digest::{SHA256, digest};
use serde_json::json;

use crate::server::{Server, answer};
use crate::support::*;

const MODULE: &str = "application/vnd.opentofu.modulepkg";
#[cfg(unix)]
const TOKEN_REQUEST: &str = "/token?scope=repository%3Aacme%2Fnet%3Apull&service=a%2Cb";

fn digest_of(bytes: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", hex::encode(digest(&SHA256, bytes.as_ref())))
}

/// Stores an image with one zip in `acme/net`, and gives its manifest.
fn publish(server: &Server, artifact_type: &str, archive: &[u8]) -> String {
    let layers = [json!({"mediaType": "archive/zip", "digest": digest_of(archive)})];
    let manifest = json!({"artifactType": artifact_type, "layers": layers}).to_string();
    server.file(&format!("/v2/acme/net/blobs/{}", digest_of(archive)), archive);
    server.file(&format!("/v2/acme/net/manifests/{}", digest_of(&manifest)), &manifest);
    manifest
}

#[cfg(unix)]
#[test]
fn the_nearest_login_buys_a_token_which_follows_no_redirect() {
    let (server, store, mut folder) = (Server::https(), Server::https(), Folder::new());
    let (archive, host) = (zip(&[("main.tf", "# one")]), &server.host);
    let manifest = publish(&server, MODULE, &archive);
    let moved = answer(307, &format!("Location: {}/zip\r\n", store.url), b"");
    server.answers(&format!("/v2/acme/net/blobs/{}", digest_of(&archive)), [moved]);
    store.file("/zip", &archive);
    server.file(TOKEN_REQUEST, r#"{"token": "granted"}"#);
    let challenge = format!("WWW-Authenticate: Bearer service=\"a,b\", realm=\"{}/token\"\r\n", server.url);
    let login_used = |folder: &Folder| {
        let _ = std::fs::remove_dir_all(folder.path("home/.cache"));
        let answers = [answer(401, &challenge, b""), answer(200, "", manifest.as_bytes())];
        server.answers("/v2/acme/net/manifests/latest", answers);
        assert_eq!(folder.get_one(&format!("oci://{host}/acme/net")).unwrap(), "# one");
        assert_eq!(store.take_requests(), [("/zip".to_owned(), None)]);
        let mut requests = server.take_requests();
        assert!(requests[2..].iter().all(|(_, token)| token.as_deref() == Some("Bearer granted")));
        requests.remove(1).1
    };
    assert_eq!(login_used(&folder), None);

    let helper = "bin/docker-credential-desk";
    folder.write(helper, "#!/bin/sh\necho '{\"Username\": \"h\", \"Secret\": \"h\"}'\n");
    std::fs::set_permissions(folder.path(helper), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    folder.set("PATH", folder.path("bin").display());
    folder.write("home/.docker/config.json", json!({"credsStore": "desk", "auths": {host: {}}}).to_string());
    assert_eq!(login_used(&folder).as_deref(), Some("Basic aDpo"));

    let auths = json!({format!("https://{host}/v1/"): {"auth": "YTph"}, format!("{host}/acme/ne"): {"auth": "Yjpi"}});
    folder.write("home/.config/containers/auth.json", json!({"auths": auths}).to_string());
    assert_eq!(login_used(&folder).as_deref(), Some("Basic YTph"));

    folder.configure(&format!("oci_credentials \"{host}\" {{\nusername = \"c\"\npassword = \"c\"\n}}"));
    assert_eq!(login_used(&folder).as_deref(), Some("Basic Yzpj"));

    folder.write("home/.docker/config.json", b"\xff\xfe{\0}\0");
    server.answers("/v2/acme/other/manifests/latest", [answer(401, &challenge, b"")]);
    fails(folder.get_one(&format!("oci://{host}/acme/other")), "config.json is encoded as UTF-16LE");
    server.take_requests();

    folder.configure("oci_default_credentials { discover_ambient_credentials = false }");
    assert_eq!(login_used(&folder), None);
}

#[test]
fn only_a_module_that_matches_its_digests_is_installed() {
    let (server, folder) = (Server::https(), Folder::new());
    let get = |query: &str| folder.get_one(&format!("oci://{}/acme/net{query}", server.host));
    let archive = zip(&[("main.tf", "# one")]);
    let pinned = digest_of(publish(&server, MODULE, &archive));
    server.file(&format!("/v2/acme/net/blobs/{}", digest_of(&archive)), zip(&[("main.tf", "# two")]));
    fails(get(&format!("?digest={pinned}")), "layer that does not match its digest");
    server.file(&format!("/v2/acme/net/manifests/{pinned}"), publish(&server, MODULE, &zip(&[])));
    fails(get(&format!("?digest={pinned}")), "does not match its digest");
    server.file("/v2/acme/net/manifests/image", publish(&server, "other", &archive));
    fails(get("?tag=image"), "the artifact type \"other\"");
    fails(get(""), "nothing with the tag or digest latest");
    for query in ["?tag=../x", "?ref=v1", &format!("?tag=a&digest={pinned}")] {
        fails(get(query), "either ?tag=TAG or ?digest");
    }
    assert!(folder.list(".terraform/modules").is_empty());
}

#[test]
fn a_tag_is_still_asked_for_but_its_layer_is_downloaded_once() {
    let (server, folder) = (Server::https(), Folder::new());
    for (text, requests) in [("# one", 2), ("# one", 1), ("# two", 2), ("# one", 1)] {
        server.file("/v2/acme/net/manifests/latest", publish(&server, MODULE, &zip(&[("main.tf", text)])));
        assert_eq!(folder.get_one(&format!("oci://{}/acme/net", server.host)).unwrap(), text);
        assert_eq!(server.take_requests().len(), requests);
    }
}

#[test]
fn a_mirror_has_the_versions_on_all_its_pages() {
    let (server, folder) = (Server::https(), Folder::new());
    let template = format!("{}/${{namespace}}/${{type}}", server.host);
    let mirror = format!("oci_mirror {{\nrepository_template = \"{template}\"\ninclude = [\"a.test/*/*\"]\n}}");
    folder.configure(&format!("provider_installation {{\n{mirror}\n}}"));
    let next = "Link: </v2/acme/net/tags/list?last=9>; rel=\"next\"\r\n";
    server.answers("/v2/acme/net/tags/list", [answer(200, next, br#"{"tags": ["1.0.0", "9"]}"#)]);
    server.file("/v2/acme/net/tags/list?last=9", r#"{"tags": ["1.1.0_b", "latest"]}"#);
    let (archive, target) = (zip(&[("terraform-provider-net", "")]), "application/vnd.opentofu.provider-target");
    let platform = Platform::current().to_string();
    let (os, architecture) = platform.split_once('_').unwrap();
    let image = json!({
        "mediaType": "application/vnd.oci.image.manifest.v1+json",
        "artifactType": target,
        "digest": digest_of(publish(&server, target, &archive)),
        "platform": {"os": os, "architecture": architecture},
    });
    let index = json!({"artifactType": "application/vnd.opentofu.provider", "manifests": [image]});
    server.file("/v2/acme/net/manifests/1.1.0_b", index.to_string());
    folder.init(&needs(&[("a.test/acme/net", "")])).unwrap();
    assert_eq!(folder.lock().version.to_string(), "1.1.0+b");
    assert!(folder.lock().hashes.contains(&digest_of(&archive).replace("sha256", "zh")));
    fails(folder.init(&needs(&[("a.test/acme/absent", "")])), "Provider not found");

    folder.configure("");
    folder.remove(LOCK_FILE);
    let origin = Origin::oci_mirror(&template.replace('$', "")).unwrap();
    let options = LockOptions { origin, ..Default::default() };
    folder.installer().lock_providers(&needs(&[("a.test/acme/net", "")]), &options, &folder.log).unwrap();
    assert!(folder.lock().hashes.contains(&digest_of(&archive).replace("sha256", "zh")));
    assert!(Origin::oci_mirror("a.test/{name}").is_err());
}
