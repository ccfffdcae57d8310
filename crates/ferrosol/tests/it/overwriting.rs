//! What the flags that write a file may replace.

use crate::support::Folder;

const MAIN: &str = r#"resource "terraform_data" "a" {}"#;
const WRITERS: [&str; 4] = ["plan -out", "plan -json-into", "output -json-into", "test -junit-xml"];

#[test]
fn no_flag_writes_over_a_state_or_an_input() {
    let folder = Folder::of(MAIN);
    folder.ok("apply -auto-approve");
    let state = folder.read("terraform.tfstate");
    let in_utf16: Vec<u8> = format!("\u{feff}{state}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.write("pulled", in_utf16);
    let files = [
        ("copy.json", state.as_str()),
        ("encrypted", r#"{"lineage": "l", "encrypted_data": "AA==", "encryption_version": "v0"}"#),
        ("old.tfstate.backup", "{}"),
        (".prod.json.journal", "ferrosol journal 1"),
        ("child/.terraform.tfstate.lock.info", "{}"),
        ("child/.terraform.tfstate.record", "{}"),
        ("prod.tfvars.json", "{}"),
        ("Prod.TFVARS", "a = 1"),
        ("prod.s3.tfbackend", "a = 1"),
        ("child/main.tf.json", "{}"),
        ("child/.terraform.lock.hcl", "# none"),
        ("ferrosol.hcl", "# none"),
    ];
    files.iter().for_each(|(name, text)| folder.write(name, text));
    for name in files.iter().map(|(name, _)| *name).chain(["./terraform.tfstate", "main.tf", "pulled"]) {
        let before = folder.read(name);
        for writer in WRITERS {
            folder.fails(&format!("{writer}={name}"), "never overwritten");
            assert_eq!(folder.read(name), before, "{writer}={name}");
        }
    }
    assert!(folder.run("plan -json -out=copy.json").stdout.contains(r#""summary":"Cannot write there""#));
}

#[cfg(unix)]
#[test]
fn a_link_counts_as_the_file_that_it_leads_to() {
    let folder = Folder::new(&[("main.tf", MAIN), ("prod.tfvars.json", "{}")]);
    std::os::unix::fs::symlink("prod.tfvars.json", folder.path("link")).unwrap();
    for writer in WRITERS {
        folder.fails(&format!("{writer}=link"), "never overwritten");
    }
    assert_eq!(folder.read("prod.tfvars.json"), "{}");
    folder.ok("plan -out=/dev/null -json-into=/dev/null");
}

#[test]
fn one_file_does_not_serve_two_arguments() {
    let folder = Folder::new(&[("app/main.tf", MAIN), ("app/values.json", "{}")]);
    for line in [
        "plan -out=new -json-into=./new",
        "plan -out=new -state=../app/new",
        "apply -auto-approve -state-out=new -json-into=new",
        "apply -auto-approve -backup=new -json-into=new",
        "test -junit-xml=new -json-into=new",
        "plan -var-file=values.json -out=values.json",
        "output -var-file=values.json -json-into=values.json",
    ] {
        folder.fails(&format!("-chdir=app {line}"), "One file for two purposes");
        assert!(!folder.path("app/new").exists() && folder.read("app/values.json") == "{}", "{line}");
    }
}

#[test]
fn a_flag_replaces_what_it_wrote_before() {
    let folder = Folder::new(&[("main.tf", MAIN), ("notes", "text")]);
    for line in [
        "plan -out=notes",
        "plan -out=next.tfstate",
        "plan -out=p -json-into=events",
        "show -json-into=prod.tfstate.plan.json p",
        "test -junit-xml=report.xml",
    ] {
        folder.ok(line);
        folder.ok(line);
    }
    assert!(folder.read("notes").starts_with("Ferrosol plan "));
}
