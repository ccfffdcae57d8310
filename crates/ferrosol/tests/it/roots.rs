//! Many roots: finding them, selecting them, and one plan for all.

use serde_json::{Value, json};

use crate::support::Folder;

const BACKEND: &str = "terraform {\n  backend \"local\" {}\n}\n";

/// A root that reads the states of these, each as `local.NAME`.
fn root(reads: &[&str], rest: &str) -> String {
    let read = |name: &&str| {
        format!(
            "data \"terraform_remote_state\" \"{name}\" {{\n  backend = \"local\"\n  config = {{ path = \
             \"../{name}/terraform.tfstate\" }}\n}}\nlocals {{ {name} = data.terraform_remote_state.{name}.outputs }}\n"
        )
    };
    format!("{BACKEND}{}{rest}\n", reads.iter().map(read).collect::<String>())
}

fn estate(roots: &[(&str, &[&str], &str)]) -> Folder {
    let folder = Folder::new(&[]);
    roots.iter().for_each(|(name, reads, rest)| folder.write(&format!("{name}/main.tf"), root(reads, rest)));
    folder
}

fn applied(folder: Folder) -> Folder {
    folder.ok("init -all");
    folder.ok("apply -all -auto-approve");
    folder
}

fn example() -> Folder {
    Folder::new(&[
        ("network/main.tf", include_str!("../../../../examples/estate/network/main.tf")),
        ("database/main.tf", include_str!("../../../../examples/estate/database/main.tf")),
        ("app/main.tf", include_str!("../../../../examples/estate/app/main.tf")),
    ])
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn words(list: &Value) -> String {
    items(list).map(|item| item.as_str().unwrap()).collect::<Vec<_>>().join(",")
}

/// Each root as `wave name:needs`.
fn order(folder: &Folder, flags: &str) -> Vec<String> {
    let list = folder.json(&format!("roots -json {flags}"));
    items(&list["roots"])
        .map(|it| format!("{} {}:{}", it["wave"], it["name"].as_str().unwrap(), words(&it["needs"])))
        .collect()
}

/// Each change to a managed object in the saved plan `p`.
fn actions(folder: &Folder) -> Vec<String> {
    let mut all = Vec::new();
    for root in items(&folder.json("show -json p")["roots"]) {
        for change in items(&root["plan"]["resource_changes"]).filter(|change| change["mode"] == "managed") {
            let name = change["address"].as_str().unwrap().trim_start_matches("terraform_data.");
            all.push(format!("{} {name} {}", root["name"].as_str().unwrap(), words(&change["change"]["actions"])));
        }
    }
    all.retain(|line| !line.ends_with("no-op"));
    all
}

const SOURCE: &str = "variable \"v\" { default = 1 }\nresource \"terraform_data\" \"a\" { triggers_replace = var.v }\n\
                      output \"id\" { value = terraform_data.a.id }";

#[test]
fn the_example_is_planned_against_planned_outputs() {
    let folder = applied(example());
    assert_eq!(order(&folder, ""), ["0 network:", "1 database:network", "2 app:network,database"]);
    let text = folder.ok("plan -all -var cidr=10.1.0.0/16 -out=p");
    assert!(text.contains("Plan: 6 to add, 1 to change, 6 to destroy. In 3 of 3 roots.\n"), "{text}");
    let downstream = [
        "database server delete,create",
        "app settings update",
        "app web[0] delete,create",
        "app web[1] delete,create",
    ];
    assert_eq!(actions(&folder)[3..], downstream);
    assert!(folder.ok("apply p").contains("Resources: 6 added, 1 changed, 6 destroyed."));
    folder.ok("plan -all -detailed-exitcode -var cidr=10.1.0.0/16");
    folder.fails("apply p", "stale");
    folder.fails("plan -all -var cdir=1", "which no root declares");
}

/// Each change of `why -json` to a managed object, with its causes' roots, objects and edited files.
fn causes(why: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").trim_start_matches("terraform_data.").to_owned();
    let named = |it: &Value| format!("{} {}", text(&it["root"]), text(&it["address"]));
    let cause =
        |it: &Value| format!("{} ({} {})", named(it), text(&it["edits"][0]["file"]), text(&it["edits"][0]["address"]));
    let changes = items(&why["changes"]).filter(|change| change["action"] != "read");
    changes
        .map(|it| format!("{} <- {}", named(it), items(&it["causes"]).map(cause).collect::<Vec<_>>().join(", ")))
        .collect()
}

#[test]
fn one_edit_is_one_cause_across_all_roots() {
    let folder = applied(example());
    folder.write("network/main.tf", folder.read("network/main.tf").replace("10.0.0.0", "10.1.0.0"));
    let text = folder.ok("plan -all -out=p");
    let block = text.split("Causes in all roots:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    assert!(block.starts_with("  network/main.tf:13 `var.cidr` replaces 6, updates 1"), "{block}");
    assert!(block.ends_with("in network) reaching database, app") && block.lines().count() == 1, "{block}");
    assert!(text.contains("Saved the plan to: p\n"), "{text}");
    let found = causes(&folder.json("why -json -plan=p"));
    assert_eq!(found.len(), 7);
    assert!(found.iter().all(|line| line.ends_with("<- network vpc (network/main.tf var.cidr)")), "{found:?}");
    assert!(
        folder.ok("why -all terraform_data.settings").starts_with("terraform_data.settings in app will be updated")
    );
    let comment = folder.ok("show -markdown p");
    assert!(comment.contains("| `database` | 1 to add, 0 to change, 1 to destroy | `default` |"), "{comment}");
    assert_eq!(folder.ok("show -html p").matches("<button data-cause").count(), 1);
}

#[test]
fn a_cause_that_stays_in_its_root_names_it_once() {
    let folder = applied(estate(&[("a", &[], "resource \"terraform_data\" \"old\" {}")]));
    folder.write("a/main.tf", folder.read("a/main.tf").replace("resource \"terraform_data\" \"old\" {}", ""));
    let text = folder.ok("plan -all");
    assert!(text.contains("  removing terraform_data.old in a destroys 1\n"), "{text}");
}

#[test]
fn each_output_passes_on_only_its_own_causes() {
    let upstream = format!("{SOURCE}\noutput \"name\" {{ value = \"old\" }}");
    let readers = "resource \"terraform_data\" \"a\" { input = local.a.id }\nresource \"terraform_data\" \"n\" { input = local.a.name }";
    let folder = applied(estate(&[("a", &[], &upstream), ("b", &["a"], readers)]));
    folder.write("a/main.tf", folder.read("a/main.tf").replace("old", "new"));
    let expected = [
        "a a <- a a (- var.v)",
        "b a <- a a (- var.v)",
        "b n <- b data.terraform_remote_state.a (a/main.tf output.name)",
    ];
    assert_eq!(causes(&folder.json("why -all -json -var v=2")), expected);
}

#[test]
fn each_member_of_an_output_passes_on_only_its_own_causes() {
    let upstream = "variable \"v\" { default = 1 }\n\
                    resource \"terraform_data\" \"x\" { triggers_replace = var.v }\n\
                    resource \"terraform_data\" \"y\" { triggers_replace = var.v }\n\
                    output \"all\" { value = { ids = [terraform_data.x.id, terraform_data.y.id] } }";
    let last = "resource \"terraform_data\" \"one\" { input = local.b.a.all.ids[1] }\n\
                resource \"terraform_data\" \"both\" { input = join(\",\", local.b.a.all.ids) }";
    let between = "output \"a\" { value = local.a }";
    let folder = applied(estate(&[("a", &[], upstream), ("b", &["a"], between), ("c", &["b"], last)]));
    let expected = ["c both <- a x (- var.v), a y (- var.v)", "c one <- a y (- var.v)"];
    assert_eq!(causes(&folder.json("why -all -json -var v=2"))[2..], expected);
}

#[test]
fn a_destroy_goes_downstream_first_and_can_be_repeated() {
    let folder = applied(example());
    assert_eq!(folder.answer("destroy -all", "no\n").status, Some(1));
    let text = folder.answer("destroy -all", "yes\n").stdout;
    let mut order: Vec<_> = text
        .lines()
        .filter(|line| line.contains("Destr") && line.starts_with('['))
        .map(|line| line.split(' ').next().unwrap())
        .collect();
    order.dedup();
    assert_eq!(order, ["[app]", "[database]", "[network]"]);
    assert!(folder.ok("destroy -all -auto-approve").contains("Resources: 0 destroyed."));
    assert!(folder.ok("apply -all -auto-approve -parallelism=1").contains("Resources: 8 added"));
}

#[test]
fn needs_are_found_through_modules_instances_and_other_backends() {
    let s3 = |key: &str| format!("terraform {{\n backend \"s3\" {{\n bucket = \"b\"\n key = \"{key}\"\n }}\n}}\n");
    let folder = Folder::new(&[
        ("a/main.tf", &s3("a")),
        ("b/main.tf", &s3("b")),
        ("unread/main.tf", &s3("c")),
        ("web/main.tf.json", r#"{"terraform": {"backend": {"http": {"address": "http://127.0.0.1:1/web"}}}}"#),
        (
            "top/main.tf",
            &root(&[], "module \"m\" {\n for_each = toset([\"a\", \"b\"])\n source = \"../m\"\n key = each.key\n}"),
        ),
        (
            "m/main.tf",
            r#"variable "key" {}
               resource "terraform_data" "login" {}
               data "terraform_remote_state" "s" {
                 backend = "s3"
                 config  = { bucket = "b", key = var.key, token = terraform_data.login.id }
               }
               data "terraform_remote_state" "off" {
                 count   = 0
                 backend = "s3"
                 config  = { bucket = "b", key = "c" }
               }
               data "terraform_remote_state" "other_workspace" {
                 backend   = "s3"
                 workspace = "dev"
                 config    = { bucket = "b", key = "c" }
               }
               data "terraform_remote_state" "web" {
                 backend = "http"
                 config  = { address = "http://127.0.0.1:1/web" }
               }"#,
        ),
    ]);
    assert_eq!(order(&folder, ""), ["0 a:", "0 b:", "0 unread:", "0 web:", "1 top:a,b,web"]);
    assert_eq!(folder.run("roots").stderr, "");
    assert!(folder.ok("roots -dot").contains("\"a\" -> \"top\";"));
}

#[test]
fn a_need_that_cannot_be_worked_out_is_reported_and_never_read_stale() {
    let hidden = "resource \"terraform_data\" \"p\" { input = \"../a/terraform.tfstate\" }\n\
                  data \"terraform_remote_state\" \"a\" {\n backend = \"local\"\n config = { path = terraform_data.p.input }\n}";
    let folder = estate(&[("a", &[], SOURCE), ("b", &[], hidden)]);
    assert!(folder.run("roots").stderr.contains("on b/main.tf line 5"));
    folder.ok("init -all");
    folder.fails("apply -all -auto-approve", "after = [\"a\"]");
    folder.write("ferrosol.hcl", "root \"a\" {}\nroot \"b\" { after = [\"a\"] }\n");
    folder.ok("apply -all -auto-approve");
}

#[test]
fn a_state_that_is_read_by_another_name_is_reported_if_its_outputs_change() {
    let folder = applied(estate(&[("a", &[], SOURCE), ("b", &["a"], "")]));
    let warns = |line: &str| {
        let run = folder.run(line);
        (run.stdout + &run.stderr).contains("read by another name")
    };
    assert!(!warns("plan -all -var v=2"));
    folder.write("alias/terraform.tfstate", folder.read("a/terraform.tfstate"));
    folder.write("b/main.tf", root(&["alias"], ""));
    assert!(!warns("plan -all") && warns("plan -all -var v=2"));
}

#[test]
fn mistakes_in_an_estate_are_named() {
    let folder = estate(&[("a", &["b"], ""), ("b", &["a"], ""), ("c", &["a"], "")]);
    folder.fails("roots", "a needs b\n  b needs a");
    folder.write("a/main.tf", root(&["a"], ""));
    folder.fails("plan -root=d", "no root named \"d\"");
    folder.fails("plan -all", "ferrosol init -all");
    folder.fails("plan -all -target=terraform_data.a", "-root=NAME");
    folder.fails("plan -all -state=x", "-state");
    for (text, expected) in [
        ("root \"a\" {}\nroot \"a\" {}", "already a root"),
        ("root \"a\" { after = [\"z\"] }", "no root named \"z\""),
        ("root \"z\" {}", "not a folder with a configuration"),
        ("root \"a\" { var_files = \"x\" }", "must be of type"),
        ("root \"a\" { wrkspace = \"x\" }", "workspace"),
        ("root \"a\" {}\nroot \"again\" { path = \"./a\" }", "one state"),
    ] {
        folder.write("ferrosol.hcl", text);
        folder.fails("roots", expected);
    }
    Folder::of("").fails("plan -all", "No roots");
}

#[test]
fn one_folder_is_several_roots_by_their_backend_settings() {
    let folder = estate(&[("app", &[], "variable \"n\" {}\noutput \"n\" { value = var.n }")]);
    let declare = |name: &str, file: &str| {
        format!(
            "root \"{name}\" {{\n path = \"app\"\n backend_config = {{ path = \"{file}\" }}\n env = {{ TF_VAR_n = \"{name}\" }}\n}}\n"
        )
    };
    folder.write("ferrosol.hcl", declare("x", "x.tfstate") + &declare("y", "y.tfstate"));
    let folder = applied(folder);
    for name in ["x", "y"] {
        let state: Value = serde_json::from_str(&folder.read(&format!("app/{name}.tfstate"))).unwrap();
        assert_eq!(state["outputs"]["n"]["value"], json!(name));
    }
    folder.write("ferrosol.hcl", declare("x", "z.tfstate") + &declare("y", "y.tfstate"));
    folder.fails("plan -all", "backend_config is new, or has changed");
}

#[test]
fn unknown_keys_defer_through_every_root_downstream() {
    let keyed = "resource \"terraform_data\" \"k\" { for_each = toset([local.a.id]) }\n\
                 output \"keys\" { value = keys(terraform_data.k) }";
    let last = "resource \"terraform_data\" \"z\" { input = local.b.keys }\nresource \"terraform_data\" \"free\" {}";
    let folder = estate(&[("a", &[], SOURCE), ("b", &["a"], keyed), ("c", &["b"], last)]);
    folder.ok("init -all");
    folder.ok("plan -all -out=p");
    assert_eq!(actions(&folder), ["a a create", "c free create"]);
    assert!(folder.ok("apply p").contains("deferred"));
    assert!(folder.ok("apply -all -auto-approve -verify").contains("Verified: a new plan has no changes."));
    let text = folder.ok("apply -all -auto-approve -converge -verify -var v=2");
    assert!(text.contains("Resources: 2 added, 1 changed, 2 destroyed."), "{text}");
}

#[test]
fn a_known_output_waits_if_its_object_is_deferred() {
    let keyed = "resource \"terraform_data\" \"k\" { for_each = toset([local.a.id]) }\n\
                 resource \"terraform_data\" \"late\" {\n input = \"name\"\n depends_on = [terraform_data.k]\n}\n\
                 output \"name\" { value = terraform_data.late.input }";
    let reader = "resource \"terraform_data\" \"z\" { input = local.b.name }";
    let folder = estate(&[("a", &[], SOURCE), ("b", &["a"], keyed), ("c", &["b"], reader)]);
    folder.ok("init -all");
    folder.ok("plan -all -out=p");
    assert_eq!(actions(&folder), ["a a create"]);
    assert!(folder.ok("apply -converge -auto-approve -verify p").contains("Resources: 4 added"));
}

#[test]
fn a_deferral_holds_back_only_what_depends_on_it_or_comes_after() {
    let keyed = "resource \"terraform_data\" \"k\" { for_each = toset([local.a.id]) }\n\
                 resource \"terraform_data\" \"now\" {}\noutput \"id\" { value = terraform_data.now.id }";
    let reader = "resource \"terraform_data\" \"z\" { input = local.b.id }";
    let folder = estate(&[("a", &[], SOURCE), ("b", &["a"], keyed), ("c", &["b"], reader), ("d", &[], SOURCE)]);
    folder.write("ferrosol.hcl", "root \"a\" {}\nroot \"b\" {}\nroot \"c\" {}\nroot \"d\" { after = [\"b\"] }\n");
    folder.ok("init -all");
    folder.ok("plan -all -out=p");
    assert_eq!(actions(&folder), ["a a create", "b now create", "c z create"]);
    assert!(folder.ok("apply -converge -auto-approve -verify p").contains("Resources: 5 added"));
}

#[test]
fn a_sensitive_output_is_never_shown_downstream() {
    let secret = "variable \"v\" {\n default = \"hunter2\"\n sensitive = true\n}\nresource \"terraform_data\" \"a\" {}\n\
                  output \"id\" { value = terraform_data.a.id }\noutput \"key\" {\n value = var.v\n sensitive = true\n}";
    let folder =
        estate(&[("a", &[], secret), ("b", &["a"], "resource \"terraform_data\" \"b\" { input = local.a.key }")]);
    folder.ok("init -all");
    for flags in ["", "-var v=hunter3"] {
        let text = folder.ok(&format!("plan -all -out=p {flags}")) + &folder.ok("show p") + &folder.ok("apply p");
        assert!(text.contains("terraform_data.b") && !text.contains("hunter"), "{text}");
    }
}

#[test]
fn a_root_that_is_only_read_must_not_be_stale_either() {
    let folder = applied(estate(&[("a", &[], SOURCE), ("b", &["a"], "")]));
    folder.write("b/more.tf", "resource \"terraform_data\" \"b\" { input = local.a.id }");
    folder.ok("plan -all -out=p");
    folder.ok("-chdir=a apply -auto-approve -replace=terraform_data.a");
    folder.fails("apply p", "In the root \"a\": The state has changed");
}

#[test]
fn a_failure_is_summed_up_and_the_next_run_finishes() {
    let failing = format!(
        "{SOURCE}\nresource \"terraform_data\" \"f\" {{\n provisioner \"local-exec\" {{ command = \"cd ok\" }}\n}}"
    );
    let folder =
        estate(&[("a", &[], &failing), ("b", &["a"], "output \"id\" { value = local.a.id }"), ("c", &[], SOURCE)]);
    folder.ok("init -all");
    let text = folder.fails("apply -all -auto-approve", "In the root \"a\"").stdout;
    assert!(["a  failed", "b  not started", "c  applied: 1 added"].iter().all(|line| text.contains(line)), "{text}");
    folder.write("a/ok/file", "");
    folder.ok("apply -all -auto-approve -verify");
}

#[test]
fn a_selection_keeps_the_order_through_roots_that_are_left_out() {
    let pass = |name: &str| format!("output \"id\" {{ value = local.{name}.id }}");
    let folder = applied(estate(&[("a", &[], SOURCE), ("b", &["a"], &pass("a")), ("c", &["b"], &pass("b"))]));
    assert_eq!(order(&folder, "-root=c -root=a"), ["0 a:", "1 c:a"]);
    assert!(folder.ok("plan -root=a -var v=2").contains("these roots need it: b"));
}

#[test]
fn changed_follows_what_a_root_is_made_from() {
    let reads = "locals {\n one = file(\"../data/one.txt\")\n all = [for f in [\"x\"] : file(\"../many/${f}\")]\n}";
    let folder = estate(&[("a", &[], reads), ("b", &["a"], ""), ("env", &[], "")]);
    let declare = |name: &str| {
        format!("root \"{name}\" {{\n path = \"env\"\n workspace = \"{name}\"\n var_files = [\"{name}.tfvars\"]\n}}\n")
    };
    folder.write("ferrosol.hcl", "root \"a\" {}\nroot \"b\" {}\n".to_owned() + &declare("dev") + &declare("prod"));
    let cases: [(&str, &[&str]); 8] = [
        ("data/one.txt", &["0 a:", "1 b:a"]),
        ("data/two.txt", &[]),
        ("many/x", &["0 a:", "1 b:a"]),
        ("b/scripts/run.sh", &["0 b:"]),
        ("b/example/main.tf", &[]),
        ("b/terraform.tfstate", &[]),
        ("env/dev.tfvars", &["0 dev:"]),
        ("env/prod.tfvars", &["0 prod:"]),
    ];
    cases.iter().for_each(|(file, _)| folder.write(file, ""));
    folder.fails("roots -changed=HEAD", "git cannot compare");
    for line in ["init -q", "add .", "-c user.name=a -c user.email=a@example.test commit -qm first"] {
        assert!(folder.command_of("git".as_ref(), line).status().unwrap().success());
    }
    for (file, expected) in cases {
        folder.write(file, "\n");
        assert_eq!(order(&folder, "-changed=HEAD"), expected, "{file}");
        folder.write(file, "");
    }
    assert!(folder.ok("apply -changed=HEAD").contains("No root is selected"));
}

#[test]
fn a_move_between_roots_is_finished_after_a_kill() {
    let folder = applied(estate(&[("a", &[], SOURCE), ("b", &[], SOURCE)]));
    let (before, line) =
        (folder.read("a/terraform.tfstate"), "-chdir=a state mv -to=../b terraform_data.a terraform_data.moved");
    folder.fails("-chdir=a state mv -to=../b terraform_data.a terraform_data.a", "already there");
    folder.fails("-chdir=a state mv -to=. terraform_data.a terraform_data.b", "one state");
    folder.ok(line);
    // As if it had been killed between the two writes.
    folder.write("a/terraform.tfstate", before);
    folder.ok(line);
    assert_eq!(folder.ok("-chdir=a state list"), "");
    assert_eq!(folder.ok("-chdir=b state list"), "terraform_data.a\nterraform_data.moved\n");
    let names =
        std::fs::read_dir(folder.path("a")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(names.filter(|name| name.contains("backup")).count(), 0);
}

#[test]
fn a_saved_plan_of_format_1_is_applied() {
    let folder = example();
    let saved = include_bytes!("../fixtures/estate-plan-1");
    folder.write("p", saved);
    folder.ok("init -all");
    assert_eq!(actions(&folder).len(), 8);
    folder.write("cut", &saved[..saved.len() - 9]);
    folder.fails("apply cut", "damaged or incomplete");
    folder.write("later", "Ferrosol estate plan 2\n");
    folder.fails("show later", "from a later release");
    folder.fails("apply -root=app p", "-root");
    folder.fails("-chdir=app apply ../p", "for other roots");
    assert!(folder.ok("apply -verify p").contains("Resources: 8 added"));
}
