use crate::server::{Server, answer};
use crate::support::*;

fn call(name: &str, source: &str, more: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n  {more}\n}}\n")
}

fn refer(location: &str) -> [Vec<u8>; 1] {
    [answer(204, &format!("X-Terraform-Get: {location}\r\n"), b"")]
}

#[test]
fn local_calls_are_recorded_as_the_peers_do_and_need_init_when_they_change() {
    let folder = Folder::new();
    folder.write("main.tf", call("m", "./a/", ""));
    folder.write("a/main.tf", call("n", "../b", ""));
    folder.write("b/README", "");
    fails(folder.load(), "main.tf:1,1-11: Module not installed");
    folder.get(false).unwrap();
    let expected = r#"{"Modules":[{"Key":"","Source":"","Dir":"."},{"Key":"m","Source":"./a","Dir":"a"},{"Key":"m.n","Source":"../b","Dir":"b"}]}"#;
    assert_eq!(folder.read(".terraform/modules/modules.json"), expected);
    assert_eq!(folder.load().unwrap().modules.len(), 3);

    folder.write(".terraform/modules/modules.json", &expected[..30]);
    fails(folder.load(), "is damaged");
    folder.get(false).unwrap();
    folder.write("main.tf", call("m", "./b", ""));
    fails(folder.load(), "main.tf:2,12-17: Module source has changed");
    folder.write("main.tf", call("m", "./b", "version = \"1.0.0\""));
    fails(folder.get(false), "main.tf:2,12-17: Invalid module source");
    fails(folder.get_one("./absent"), "absent is not a folder");
    fails(folder.get_one("b"), "write \"./b\"");
    fails(folder.get_one("hg::file:///absent"), "through hg");
}

#[cfg(unix)]
#[test]
fn git_gives_the_named_revision() {
    let folder = Folder::new();
    let script = r#"set -e; git init -q -b trunk repo; cd repo; mkdir sub
        release() { printf '# %s' "$1" > sub/main.tf; git add .; git -c user.name=a -c user.email=a@b commit -qm "$1"; }
        release first; git rev-parse HEAD; release tagged; git tag v1
        git checkout -qb next; release branched; git checkout -q trunk; release newest"#;
    let mut shell = std::process::Command::new("sh");
    let made =
        shell.args(["-c", script]).current_dir(folder.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(made.status.success(), "{made:?}");
    let commit = String::from_utf8(made.stdout).unwrap().trim().to_owned();
    let get = |rest: &str| folder.get_one(&format!("git::file://{}{rest}", folder.path("repo").display()));
    for (query, expected) in [
        ("", "# newest"),
        ("?depth=1", "# newest"),
        ("?ref=v1", "# tagged"),
        ("?ref=next", "# branched"),
        ("?ref=next&depth=1", "# branched"),
        (&format!("?ref={commit}"), "# first"),
    ] {
        assert_eq!(get(&format!("//sub{query}")).unwrap(), expected);
    }
    fails(get("?ref=sub"), "git checkout failed");
    fails(get("?ref=--help"), "cannot start with a dash");
    fails(folder.get_one("git::ext::true"), "transports cannot be used");
    fails(get("//absent"), "no folder absent");
    assert_eq!(folder.list(".terraform/modules"), ["m", "modules.json"]);
}

#[cfg(unix)]
#[test]
fn the_cache_serves_a_commit_and_a_name_is_still_asked_for() {
    let folder = Folder::new();
    folder.write("repo/main.tf", "# first");
    let git = |script: &str| {
        let script = format!("set -e; git() {{ command git -c user.name=a -c user.email=a@b \"$@\"; }}; {script}");
        let ran = std::process::Command::new("sh").args(["-c", &script]).current_dir(folder.path("repo")).output();
        String::from_utf8(ran.unwrap().stdout).unwrap().trim().to_owned()
    };
    let first = git("git init -q -b trunk; git add .; git commit -qm 1; git tag -am v1 v1; git rev-parse HEAD");
    let get = |name: &str| folder.get_one(&format!("git::file://{}?ref={name}", folder.path("repo").display()));
    assert_eq!([get("v1"), get("trunk"), get(&first)].map(Result::unwrap), ["# first"; 3]);

    folder.write(".terraform/modules/m/main.tf", "# edited here");
    git("printf '# second' > main.tf; git commit -qam 2");
    assert_eq!(get("trunk").unwrap(), "# second");
    // With the first file's content gone, the repository can still list its names, but cannot be cloned.
    git("blob=$(git rev-parse v1:main.tf); rm -f .git/objects/$(echo $blob | cut -c1-2)/$(echo $blob | cut -c3-)");
    assert_eq!([get("v1"), get("trunk")].map(Result::unwrap), ["# first", "# second"]);
    folder.remove("repo");
    assert_eq!(get(&first).unwrap(), "# first");
    fails(get("v1"), "git ls-remote failed");
}

#[test]
fn a_registry_module_keeps_its_version_until_it_must_change() {
    let (server, folder) = (Server::https(), Folder::new());
    folder.configure(&format!("credentials \"{}\" {{ token = \"t\" }}", server.host));
    server.file("/.well-known/terraform.json", r#"{"modules.v1": "/m/"}"#);
    let publish = |versions: &[&str]| {
        let listed: Vec<_> = versions.iter().map(|version| serde_json::json!({"version": version})).collect();
        server.file("/m/acme/net/aws/versions", serde_json::json!({"modules": [{"versions": listed}]}).to_string());
    };
    server.answers("/m/acme/net/aws/1.0.0/download", refer("/one.zip//top"));
    server.file("/m/acme/net/aws/v1.1.0/download", format!(r#"{{"location": "{}/two.zip//*"}}"#, server.url));
    server.file("/one.zip", zip(&[("top/sub/main.tf", &call("up", "../", "")), ("top/main.tf", "")]));
    server.file("/two.zip", zip(&[("top/sub/main.tf", "")]));
    let source = format!("{}/acme/net/aws//sub", server.host);
    let ask = |wanted: &str| {
        let calls = ["a", "b"].map(|name| call(name, &source, &format!("version = \"{wanted}\"")));
        folder.write("main.tf", calls.concat());
    };
    let installed = |upgrade| folder.get(upgrade).unwrap().modules.raw[2].version.clone().unwrap().to_string();

    publish(&["1.0.0", "2.0.0", "1.5.0-rc1"]);
    ask("~> 1.0");
    assert_eq!(installed(false), "1.0.0");
    let dirs: Vec<_> =
        folder.load().unwrap().modules.iter().map(|node| node.module.dir.display().to_string()).collect();
    let shown = [2, 4].map(|index: usize| dirs[index].replace(std::path::MAIN_SEPARATOR, "/"));
    assert_eq!(shown, [".terraform/modules/b/top/sub", ".terraform/modules/b/top"]);
    let downloads: Vec<_> = server.take_requests().into_iter().filter(|(_, token)| token.is_none()).collect();
    assert_eq!(downloads, [("/one.zip".to_owned(), None)]);

    publish(&["1.0.0", "v1.1.0"]);
    assert_eq!((installed(false), server.take_requests()), ("1.0.0".to_owned(), vec![]));
    assert_eq!(installed(true), "1.1.0");
    ask("< 1.1");
    fails(folder.load(), "Module version has changed");
    assert_eq!(installed(false), "1.0.0");
    publish(&["1.0.0+a", "1.0.0", "1.0.0+b"]);
    for exact in ["1.0.0+a", "1.0.0+b", "1.0.0"] {
        server.answers(&format!("/m/acme/net/aws/{exact}/download"), refer("/one.zip//top"));
        ask(exact);
        server.take_requests();
        assert_eq!(installed(exact != "1.0.0+b"), exact);
        assert_eq!(server.take_requests().len(), 4, "both calls share each request");
    }
    publish(&["1.0.0", "v1.1.0"]);
    ask("> 5");
    fails(folder.get(false), "newest on offer is v1.1.0");
    fails(folder.get_one(&source.replace("net", "other")), "does not have");
}

#[test]
fn a_registry_says_whether_its_own_archive_needs_its_token() {
    for needs_token in [true, false] {
        let (server, folder) = (Server::https(), Folder::new());
        folder.configure(&format!("credentials \"{}\" {{ token = \"t\" }}", server.host));
        server.file("/.well-known/terraform.json", r#"{"modules.v1": "/m/"}"#);
        server.file("/m/acme/net/aws/versions", r#"{"modules": [{"versions": [{"version": "1.0.0"}]}]}"#);
        let download = serde_json::json!({"location": "package?checksum=own", "use_registry_credentials": needs_token});
        server.file("/m/acme/net/aws/1.0.0/download", download.to_string());
        server.file("/m/acme/net/aws/1.0.0/package?checksum=own", zip(&[("main.tf", "# found")]));
        assert_eq!(folder.get_one(&format!("{}/acme/net/aws", server.host)).unwrap(), "# found");
        assert_eq!(server.take_requests().pop().unwrap().1.is_some(), needs_token);
    }
}

#[test]
fn a_web_server_may_refer_to_the_real_source_but_not_to_local_files() {
    let (server, folder) = (Server::http(), Folder::new());
    server.file("/m.zip?sig=a%2Fb", zip(&[("main.tf", "# found"), ("out/main.tf", &call("x", "../..", ""))]));
    server.answers("/header?terraform-get=1", refer("./page"));
    server.file("/page?terraform-get=1", "<meta charset='x'><meta content=\"/m.zip?sig=a%2Fb\" name='terraform-get'>");
    server.answers(
        "/local?terraform-get=1",
        refer(&format!("file://{}", folder.path("home").parent().unwrap().parent().unwrap().display())),
    );
    server.answers("/loop?terraform-get=1", refer("./loop"));
    server.file("/silent?terraform-get=1", "");
    let netrc = format!("home/{}", ferrosol_os::NETRC);
    folder.write(&netrc, "machine other login a password b\nmachine 127.0.0.1\n login me\n password pw\n");
    assert_eq!(folder.get_one(&format!("{}/header", server.url)).unwrap(), "# found");
    assert_eq!(server.take_requests()[0].1.as_deref(), Some("Basic bWU6cHc="));
    folder.get_one(&format!("{}/header//out", server.url)).unwrap();
    assert!(folder.log.take().contains("Module path leaves its package"));
    for (path, cause) in [
        ("local", "remote address"),
        ("loop", "too many times"),
        ("silent", "?archive=zip"),
        ("absent.zip?key=secret", "404"),
    ] {
        let error = fails(folder.get_one(&format!("http://me:secret@{}/{path}", server.host)), cause);
        assert!(!error.contains("secret") && !folder.log.take().contains("secret"));
    }
}

#[test]
fn requests_go_through_the_proxy() {
    let (proxy, mut folder) = (Server::http(), Folder::new());
    proxy.file("http://modules.invalid/m.zip", zip(&[("main.tf", "# proxied")]));
    folder.set("http_proxy", &proxy.url);
    assert_eq!(folder.get_one("http://modules.invalid/m.zip").unwrap(), "# proxied");
}

#[test]
fn a_module_can_be_copied_to_start_a_project() {
    for address in ["template/sub", "./template//sub", "./template.zip//sub"] {
        let folder = Folder::new();
        folder.write("template/sub/inner/main.tf", "# copied");
        folder.write("template.zip", zip(&[("sub/inner/main.tf", "# copied")]));
        folder.installer().copy_module(address, &folder.log).unwrap();
        assert_eq!(folder.read("inner/main.tf"), "# copied");
        folder.write("inner/main.tf", "# edited");
        fails(folder.installer().copy_module(address, &folder.log), "would replace inner");
        assert_eq!(folder.read("inner/main.tf"), "# edited");
    }
}

#[cfg(unix)]
#[test]
fn links_in_a_local_source_are_followed_as_terraform_does() {
    let folder = Folder::new();
    folder.write("lib/real/main.tf", call("n", "../sibling", ""));
    ["lib/sibling/main.tf", "sibling/main.tf"].iter().for_each(|name| folder.write(name, ""));
    let outside = folder.path("lib").canonicalize().unwrap();
    for (link, target) in [("near", "lib/../lib/real/".into()), ("far", outside.join("real")), ("loop", "loop".into())]
    {
        std::os::unix::fs::symlink::<std::path::PathBuf, _>(target, folder.path(link)).unwrap();
    }
    for (source, lib) in [("./near", "lib".into()), ("./far", outside)] {
        folder.write("main.tf", call("m", source, ""));
        for config in [folder.get(false), folder.load()] {
            let dirs: Vec<_> = config.unwrap().modules.raw[1..].iter().map(|node| node.module.dir.clone()).collect();
            assert_eq!(dirs, [lib.join("real"), lib.join("sibling")]);
        }
    }
    fails(folder.get_one("./loop"), "loop is not a folder");
}

#[test]
fn a_very_long_list_of_modules_is_only_counted() {
    let folder = Folder::new();
    folder.write("main.tf", (0..1001).map(|index| call(&format!("m{index}"), "./a", "")).collect::<String>());
    folder.write("a/main.tf", "");
    folder.get(false).unwrap();
    assert_eq!(folder.log.take(), "- 1001 modules, too many to list\n");
}
