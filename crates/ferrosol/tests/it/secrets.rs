//! Planted secrets, sought in everything that commands print, log and store.

use std::path::Path;

use crate::support::Folder;

/// May be stored, and printed only on request.
const SENSITIVE: &str = "marmalade";
/// May reach neither output nor any file.
const EPHEMERAL: &str = "quince";

const VARIABLES: &str = r#"
variable "password" {
  type      = string
  sensitive = true
}
variable "token" {
  type      = string
  ephemeral = true
}
"#;

fn planted(configuration: &str) -> Folder {
    Folder::new(&[("variables.tf", VARIABLES), ("main.tf", configuration)])
        .with_env("TF_VAR_password", SENSITIVE)
        .with_env("TF_VAR_token", EPHEMERAL)
        .with_env("TF_LOG", "trace")
        .with_env("TF_LOG_PATH", "log")
}

#[track_caller]
fn run_discreetly(folder: &Folder, line: &str, status: i32) {
    let run = folder.run(line);
    assert_eq!(run.status, Some(status), "{line}: {run:?}");
    let said = run.stdout + &run.stderr + &folder.read("log");
    assert!(!said.contains(SENSITIVE) && !said.contains(EPHEMERAL), "{line}:\n{said}");
    assert_eq!(files_with(&folder.path("."), EPHEMERAL), Vec::<String>::new(), "{line}");
}

fn files_with(path: &Path, secret: &str) -> Vec<String> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_with(&entry.unwrap().path(), secret)).collect(),
        Err(_) => {
            let found = String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(secret);
            found.then(|| path.display().to_string()).into_iter().collect()
        }
    }
}

#[test]
#[cfg_attr(not(unix), ignore = "its command needs sh")]
fn a_whole_life_keeps_them() {
    let folder = planted(
        r#"
resource "terraform_data" "a" { triggers_replace = { nested = [var.password] } }
resource "terraform_data" "b" {
  depends_on = [terraform_data.a]
  provisioner "local-exec" { command = "echo ${var.password}" }
  provisioner "local-exec" {
    # Copies the journal, which exists only during the apply.
    command     = "echo $TOKEN; mkdir copy; find . -maxdepth 2 -name '*journal*' -type f -exec cp {} copy ';'"
    environment = { TOKEN = var.token }
  }
}
output "password" {
  value     = var.password
  sensitive = true
}
"#,
    );
    let changed = "-var password=marmalade-2";
    for line in [
        "validate",
        "plan -json",
        "plan -out=p -timings",
        "apply -json p",
        &format!("plan -out=p {changed}"),
        &format!("plan -compact {changed}"),
        "show p",
        "show -markdown p",
        "show -html p",
        "why -plan=p",
        "why -json -plan=p",
        "graph -plan=p",
        "apply p",
        "show",
        "output",
        "refresh",
        "destroy -auto-approve",
    ] {
        run_discreetly(&folder, line, 0);
    }
    assert!(folder.read("log").contains("[DEBUG]"));
    assert!(!files_with(&folder.path("copy"), "terraform_data.a").is_empty());
}

#[test]
#[cfg_attr(not(unix), ignore = "its command needs sh")]
fn errors_keep_them() {
    for name in ["var.password", "var.token"] {
        for mistake in [
            "locals { a = tonumber(SECRET) }",
            "locals { a = SECRET + 1 }",
            "locals { a = {}[SECRET] }",
            "locals { a = file(SECRET) }",
            "locals { a = jsondecode(SECRET) }",
            "locals { a = regex(\"(${SECRET}\", \"\") }",
            "locals { a = cidrhost(SECRET, 1) }",
            "locals { a = { for k in [SECRET, SECRET] : k => 1 } }",
            "output \"a\" { value = SECRET }",
            "resource \"terraform_data\" \"a\" { for_each = toset([SECRET]) }",
            "resource \"terraform_data\" \"a\" { count = SECRET }",
            "resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = \"echo ${SECRET} && exit 1\" }\n}",
            "output \"a\" {\n value = 1\n precondition {\n condition = SECRET == \"\"\n error_message = SECRET\n}\n}",
        ] {
            let folder = planted(&mistake.replace("SECRET", name));
            run_discreetly(&folder, "apply -auto-approve", 1);
            run_discreetly(&folder, "apply -auto-approve -json", 1);
        }
    }
}

#[test]
fn mistakes_in_their_values_keep_them() {
    let folder = planted("");
    for text in
        ["password = \"marmalade", "password = [\"marmalade\"]", "password = marmalade", "pasword = \"marmalade\" x"]
    {
        folder.write("values", text);
        run_discreetly(&folder, "plan -var-file=values", 1);
        run_discreetly(&folder, "plan -json -var-file=values", 1);
    }
    for flags in ["-var marmalade", "-var password=one marmalade", "-var pasword=marmalade"] {
        run_discreetly(&folder, &format!("plan {flags}"), 1);
    }
}

#[test]
fn a_sensitive_import_id_is_not_announced() {
    let main =
        "import {\n  to = terraform_data.a\n  id = sensitive(\"marmalade\")\n}\nresource \"terraform_data\" \"a\" {}\n";
    let printed = Folder::new(&[("main.tf", main)]).ok("plan");
    assert!(printed.starts_with("terraform_data.a: Preparing import...\n"), "{printed}");
}

/// Providers log what they are given. Without one, a password that equals one of our own messages stands in.
#[test]
fn the_log_hides_them_whoever_writes() {
    let folder = planted("");
    folder.ok("apply -auto-approve -var 'token=write state'");
    let log = folder.read("log");
    assert!(log.contains("(sensitive value) took") && !log.contains("write state"), "{log}");
}
