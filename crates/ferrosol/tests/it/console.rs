use crate::support::Folder;

const CONFIGURATION: &str = "variable \"n\" { default = 1 }\nresource \"terraform_data\" \"a\" { input = var.n }\n";

#[test]
fn a_pipe_gets_the_last_answer() {
    let folder = Folder::of(CONFIGURATION);
    for (line, input, expected) in [
        ("console", "1\nvar.n + 1\n", "2\n"),
        ("console -var n=x", "upper(\nvar.n\n)\nexit\n3\n", "\"X\"\n"),
        ("console", "type(tolist([var.n]))", "list(number)\n"),
        ("console", "type([sensitive({ key = 1 })])", "(sensitive value)\n"),
        ("console", "type(sensitive([1][0]))", "number\n"),
        ("console", "sensitive(1)", "(sensitive value)\n"),
        ("console", "terraform_data.a.input", "(known after apply)\n"),
        ("console -plan", "terraform_data.a.input", "1\n"),
    ] {
        let run = folder.answer(line, input);
        assert_eq!(run.stdout, expected, "{input}: {}", run.stderr);
    }
    folder.ok("apply -auto-approve");
    assert_eq!(folder.answer("console", "terraform_data.a.output").stdout, "1\n");
}

#[test]
fn an_error_ends_a_pipe() {
    for input in ["local.absent\n1\n", "[1,\n", "[type(1)]"] {
        let run = Folder::of(CONFIGURATION).answer("console", input);
        assert_eq!((run.status, run.stdout.as_str()), (Some(1), ""), "{input}");
    }
}

#[test]
fn a_value_too_large_to_print_is_refused() {
    let doublings: String = (1..=22).map(|n| format!("a{n} = [local.a{0}, local.a{0}]\n", n - 1)).collect();
    let run = Folder::of(&format!("locals {{\na0 = 1\n{doublings}}}")).answer("console", "local.a22");
    assert!(run.status == Some(1) && run.stderr.contains("Value too large"), "{run:?}");
}
