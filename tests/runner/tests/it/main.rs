//! The runner fails when it should. A runner that passed everything would go unnoticed in the suites themselves.

use std::fs::{self, File};
use std::process::Command;

/// Checks one case on an engine that succeeds and prints nothing. Gives the runner's complaint, if it has one.
fn complaint(case: &str, recording: &str) -> Option<String> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    fs::write(folder.path().join("a.txtar"), case).expect("the case is written");
    fs::write(folder.path().join("a.json"), recording).expect("the recording is written");
    let mut runner = Command::new(env!("CARGO_BIN_EXE_suites"));
    runner.env("TF_VAR_stray", "1").args(["--engine", "true", "--cases"]).arg(folder.path());
    let output = runner.output().expect("the runner starts");
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
#[cfg_attr(windows, ignore = "it needs sh and true")]
fn a_case_passes_only_with_its_own_steps_and_results() {
    let case = "use next\nsh cat a$TF_VAR_stray\n-- a --\none\n-- @next/a --\ntwo\n";
    let recording = r#"[{"step": "use next", "expect": null},
        {"step": "sh cat a$TF_VAR_stray", "expect": {"exit": 0, "stdout": ["two"]}}]"#;
    assert_eq!(complaint(case, recording), None);
    for (from, to, expected) in [
        ("two", "one", r#".stdout[0]: expected "one", got "two""#),
        ("0", "1", ".exit: expected 1, got 0"),
        ("cat", "tac", "record the case again"),
        (r#", "expect": null"#, "", "expects nothing"),
        ("[{", "{", "cannot read"),
    ] {
        let said = complaint(case, &recording.replace(from, to)).unwrap();
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "it needs the program true")]
fn a_case_with_no_step_fails() {
    assert!(complaint("# Nothing.\n", "[]").is_some());
}

#[test]
fn the_comparison_for_real_modules_prints_what_differs_from_all_samples() {
    let input = tempfile::NamedTempFile::new().unwrap();
    let results = r#"{"samples": [{"id": "a", "n": {"$number": "0.5"}}, {"id": "b", "n": {"$number": "0.5"}}],
        "actual": {"id": "c", "n": {"$number": "0.25"}, "ferrosol_causes": []}}"#;
    fs::write(&input, results).unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_compare")).stdin(File::open(&input).unwrap()).output();
    assert_eq!(String::from_utf8(output.unwrap().stdout).unwrap(), ".n: expected 0.5, got 0.25\n");
}
