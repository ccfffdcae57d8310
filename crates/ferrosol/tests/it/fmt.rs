use std::path::MAIN_SEPARATOR;

use crate::support::Folder;

#[test]
fn check_lists_untidy_files_and_only_write_changes_them() {
    let untidy = [("b.tf", "a=1\n"), ("a.tfvars", "a=1\n"), ("sub/c.tf", "a=1\n"), (".hidden/d.tf", "a=1\n")];
    let folder = Folder::new(&untidy);
    folder.write("tidy.tf", "a = 1\n");
    let run = folder.run("fmt -check -recursive");
    assert_eq!((run.status, run.stdout), (Some(3), format!("a.tfvars\nb.tf\nsub{MAIN_SEPARATOR}c.tf\n")));
    assert_eq!(folder.ok("fmt -write=false -list=false b.tf"), "a = 1\n");
    assert_eq!(folder.read("b.tf"), "a=1\n");
    assert_eq!(folder.ok("fmt -diff b.tf"), "b.tf\n--- old/b.tf\n+++ new/b.tf\n@@ -1 +1 @@\n-a=1\n+a = 1\n");
    assert_eq!(folder.ok("fmt"), "a.tfvars\n");
    assert_eq!([folder.read("b.tf"), folder.read("sub/c.tf")], ["a = 1\n", "a=1\n"]);
}

#[test]
fn a_broken_file_is_left_alone_and_the_others_are_formatted() {
    let folder = Folder::new(&[("a.tf", "a=(1\n"), ("b.tf", "a   =    1\n"), ("c.txt", "")]);
    assert_eq!(folder.run("fmt").status, Some(2));
    assert_eq!([folder.read("a.tf"), folder.read("b.tf")], ["a=(1\n", "a = 1\n"]);
    assert_eq!(["fmt c.txt", "fmt absent"].map(|line| folder.run(line).status), [Some(2); 2]);
}

#[test]
fn standard_input_goes_to_standard_output() {
    let folder = Folder::new(&[]);
    assert_eq!(folder.answer("fmt -", "a=1\nbc=2").stdout, "a  = 1\nbc = 2");
    assert_eq!(folder.answer("fmt -check -", "a=1\n").status, Some(3));
}

#[test]
fn a_limit_has_the_usual_status() {
    Folder::of(&format!("a = {}", "[".repeat(1_000))).fails("fmt", "200");
}
