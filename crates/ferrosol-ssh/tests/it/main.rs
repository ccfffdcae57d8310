//! Jobs against a server in this process. `.ci/checks/ssh.py` has those against OpenSSH.
#![allow(clippy::unwrap_used)]

mod server;

use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use ferrosol_engine::CancellationToken;
use ferrosol_engine::remote::{Connection, Failure, Listener, Login, Platform, RemoteJob, RemoteShell, Source};
use ferrosol_os::Environment;
use ferrosol_ssh::Ssh;
use tempfile::TempDir;

use crate::server::{PASSWORD, Server, key};

struct Bench {
    server: Server,
    folder: TempDir,
    connection: Connection,
    said: Mutex<Vec<String>>,
    interrupt: CancellationToken,
}

impl Listener for Bench {
    fn connecting(&self, _: bool) {}

    /// No test waits for a second attempt.
    fn not_connected(&self, reason: &str) {
        self.output(reason);
        self.interrupt.cancel();
    }

    fn connected(&self) {}

    fn output(&self, line: &str) {
        self.said.lock().unwrap().push(line.to_owned());
    }
}

impl Bench {
    async fn new(platform: Platform, script_path: &str) -> Self {
        let server = Server::default();
        let (host, user, password) = ("127.0.0.1".to_owned(), "u".to_owned(), Some(PASSWORD.to_owned()));
        let connection = Connection {
            target: Login { host, port: server.start().await, user, password, ..Login::default() },
            bastion: None,
            proxy: None,
            agent: Some(false),
            agent_identity: None,
            timeout: Duration::MAX,
            script_path: script_path.to_owned(),
            platform,
        };
        Self {
            server,
            folder: TempDir::new().unwrap(),
            connection,
            said: Mutex::default(),
            interrupt: CancellationToken::new(),
        }
    }

    async fn run(&self, job: RemoteJob) -> Result<(), Failure> {
        let ssh = Ssh { folder: self.folder.path().into(), environment: Environment::default() };
        ssh.run(&self.connection, &job, self, &self.interrupt).await
    }

    fn said(&self) -> String {
        self.said.lock().unwrap().join("|")
    }
}

fn inline(text: &str) -> RemoteJob {
    RemoteJob::Run(vec![Source::Text(text.to_owned())])
}

fn upload(source: &str, destination: &str) -> RemoteJob {
    RemoteJob::Upload { source: Source::Path(source.to_owned()), destination: destination.to_owned() }
}

#[tokio::test]
async fn a_script_is_private_and_is_emptied_and_its_path_stays_text() {
    let bench = Bench::new(Platform::Unix, "-a b/$x;").await;
    bench.run(inline("hi\n")).await.unwrap();
    let expected = "login\n$ scp -r -d -t './-a b/'\nC0700 13 $x;\n#!/bin/sh\nhi\n\0$ chmod 700 './-a b/$x;'\n\
                    $ './-a b/$x;'\n$ scp -r -d -t './-a b/'\nC0700 0 $x;\n\0";
    assert_eq!((bench.server.heard(), bench.said()), (expected.to_owned(), "one|café".to_owned()));
}

#[tokio::test]
async fn windows_gets_the_script_as_it_is() {
    let bench = Bench::new(Platform::Windows, r"C:\My Files\a.cmd").await;
    bench.run(inline("hi\r\n")).await.unwrap();
    let expected = "login\n$ scp -r -d -t \"C:/My Files/\"\nC0700 4 a.cmd\nhi\r\n\0$ \"C:/My Files/a.cmd\"\n";
    assert!(bench.server.heard().starts_with(expected), "{:?}", bench.server.heard());
    assert!(bench.run(upload("a", "C:/%TEMP%/a")).await.unwrap_err().cause.contains("cannot be passed"));
}

#[tokio::test]
async fn each_script_has_a_number_of_its_own() {
    let bench = Bench::new(Platform::Unix, "/%RAND%").await;
    bench.run(RemoteJob::Run(vec![Source::Text("a".to_owned()); 2])).await.unwrap();
    let numbers: Vec<u32> =
        bench.server.heard().lines().filter_map(|it| it.strip_prefix("$ /")?.parse().ok()).collect();
    assert!(matches!(numbers[..], [first, second] if first != second), "{numbers:?}");
}

#[tokio::test]
async fn a_script_with_no_exit_status_has_failed() {
    let bench = Bench::new(Platform::Unix, "/vanish").await;
    assert!(bench.run(inline("a")).await.unwrap_err().cause.contains("before it gave an exit status"));
}

#[tokio::test]
async fn a_folder_goes_whole_or_by_its_contents() {
    let inside = "D0755 0 e\nD0755 0 f\nE\nE\nC0644 1 g\nx\0";
    for (source, destination, expected) in [
        ("d", "/to", format!("-t /to\nD0755 0 d\n{inside}E\n")),
        ("d/", "/to/", format!("-d -t /\nD0755 0 to\n{inside}E\n")),
        ("d/.", "~", format!("-d -t ./\n{inside}")),
        ("d/g", "/to/", "-d -t /to/\nC0644 1 g\nx\0".to_owned()),
    ] {
        let bench = Bench::new(Platform::Unix, "").await;
        fs::create_dir_all(bench.folder.path().join("d/e/f")).unwrap();
        fs::write(bench.folder.path().join("d/g"), "x").unwrap();
        bench.run(upload(source, destination)).await.unwrap();
        assert_eq!(bench.server.heard(), format!("login\n$ scp -r {expected}"));
    }
}

#[tokio::test]
async fn a_server_with_another_key_hears_no_password() {
    let mut bench = Bench::new(Platform::Unix, "/s").await;
    let line = |seed| key(seed).public_key().to_openssh().unwrap();
    bench.connection.target.host_key = Some(line(2));
    bench.run(inline("a")).await.unwrap_err();
    assert!(bench.said().contains("is not the host_key") && bench.server.heard().is_empty(), "{}", bench.said());

    bench.interrupt = CancellationToken::new();
    bench.connection.target.host_key = Some(format!("{}\r\n  {} a comment\r\n", line(2), line(1)));
    bench.run(inline("a")).await.unwrap();
}

#[tokio::test]
async fn a_wrong_password_is_named_but_not_quoted() {
    let mut bench = Bench::new(Platform::Unix, "/s").await;
    bench.connection.target.password = Some("hunter2".to_owned());
    bench.run(inline("a")).await.unwrap_err();
    let expected = "The host refused the login (tried: the password at a prompt). Check the user and the credentials.";
    assert_eq!(bench.said(), expected);
}

#[tokio::test]
async fn local_mistakes_fail_before_any_connection() {
    let mut bench = Bench::new(Platform::Unix, "/s").await;
    assert!(bench.run(upload("missing", "d")).await.unwrap_err().particulars.unwrap().starts_with("missing: "));
    assert!(bench.run(upload("missing", "a\nC0777 0 b")).await.unwrap_err().cause.contains("cannot be passed"));
    fs::write(bench.folder.path().join("wide.sh"), b"\xff\xfel\0s\0").unwrap();
    let wide = RemoteJob::Run(vec![Source::Path("wide.sh".to_owned())]);
    assert!(bench.run(wide).await.unwrap_err().cause.contains("encoded as UTF-16"));
    let sound = bench.connection.target.clone();
    let text = |text: &str| Some(text.to_owned());
    let private_key = text(&key(3).to_openssh(Default::default()).unwrap().replace('\n', "\r\n  "));
    for (login, expected) in [
        (Login { private_key: text("~/.ssh/id_rsa"), ..sound.clone() }, "not its path"),
        (Login { private_key: text("Proc-Type: 4,ENCRYPTED"), ..sound.clone() }, "has a passphrase"),
        (Login { private_key, certificate: text("c"), ..sound.clone() }, "no OpenSSH certificate"),
        (Login { host_key: text(" "), ..sound.clone() }, "host_key is no public key"),
    ] {
        bench.connection.target = login;
        let failure = bench.run(inline("a")).await.unwrap_err();
        assert!(failure.cause.contains(expected), "{failure:?}");
    }
    assert_eq!(bench.server.heard() + &bench.said(), "");
}
