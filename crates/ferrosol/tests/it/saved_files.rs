//! Files as editors and shells save them.

use crate::support::Folder;

const FILES: [(&str, &str); 7] = [
    (
        "main.tf",
        "variable \"a\" {\n  type = string\n}\nvariable \"b\" {} # é\nresource \"terraform_data\" \"r\" {\n  input = [var.a, var.b, local.c]\n}\n",
    ),
    ("more.tf.json", "{\n  \"locals\": {\"c\": \"ç\"}\n}\n"),
    ("terraform.tfvars", "a = \"à\"\n"),
    ("b.auto.tfvars.json", "{\n  \"b\": 2\n}\n"),
    ("targets", "# Only this one.\n  terraform_data.r\n"),
    (".terraform.lock.hcl", "provider \"example.com/a/b\" {\n  version = \"1.2.3\"\n}\n"),
    ("home/.terraformrc", "provider_installation {\n  direct {}\n}\n"),
];

/// A folder with all those files, and the state that they lead to.
fn settled() -> (Folder, Vec<(&'static str, String)>) {
    let folder = Folder::new(&FILES);
    folder.ok("apply -auto-approve");
    let names = FILES.iter().map(|(name, _)| *name).chain(["terraform.tfstate"]);
    let files = names.map(|name| (name, folder.read(name))).collect();
    (folder, files)
}

const PLAN: &str = "plan -detailed-exitcode -target-file=targets";

#[test]
fn marks_line_endings_and_tabs_change_nothing() {
    let variants: [fn(&str) -> String; 5] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace("  ", "\t"),
        |text| text.trim_end().to_owned(),
        |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n").replace("  ", "\t")),
    ];
    let (folder, files) = settled();
    let clean = [folder.ok(PLAN), folder.ok("version"), folder.ok("show")];
    for variant in variants {
        files.iter().for_each(|(name, text)| folder.write(name, variant(text)));
        assert_eq!([folder.ok(PLAN), folder.ok("version"), folder.ok("show")], clean);
    }
}

#[test]
fn utf_16_is_read_or_named() {
    let (folder, files) = settled();
    let clean = folder.ok(PLAN);
    for (name, text) in files {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            folder.write(name, format!("\u{feff}{text}").encode_utf16().flat_map(order).collect::<Vec<_>>());
            let run = folder.run(PLAN);
            assert!(run.stdout == clean || run.status == Some(1) && run.stderr.contains("UTF-16"), "{name}: {run:?}");
        }
        folder.write(name, text);
    }
}

#[test]
fn carriage_returns_alone_do_not_hide_a_file_behind_its_first_comment() {
    Folder::of("# Data\rresource \"terraform_data\" \"a\" {}\r").fails("plan", "carriage return alone");
}

#[test]
fn an_unreadable_lock_file_is_named_from_the_root() {
    Folder::new(&[("main.tf", ""), (".terraform.lock.hcl/x", "")]).fails("init", "Failed to read .terraform.lock.hcl:");
}

#[cfg(unix)]
#[test]
fn a_token_is_removed_from_a_file_with_a_byte_order_mark() {
    let name = "home/.terraform.d/credentials.tfrc.json";
    let tokens = r#"{"credentials": {"a.test": {"token": "one"}, "b.test": {"token": "two"}}}"#;
    let folder = Folder::new(&[(name, &format!("\u{feff}{tokens}\r\n"))]);
    folder.ok("logout a.test");
    let left: serde_json::Value = serde_json::from_str(&folder.read(name)).unwrap();
    assert_eq!(left, serde_json::json!({"credentials": {"b.test": {"token": "two"}}}));
}
