use ferrosol_hcl::Diagnostics;
use ferrosol_lang::{Inputs, VarFlag};
use ferrosol_value::json::encode_plain;

use crate::{files, load, places, try_load};

/// Each variable's final value in JSON, and all diagnostics.
fn values(text: &str, environment: &[(&str, &str)], flags: &[&str]) -> (Vec<String>, Diagnostics) {
    let flag = |flag: &&str| match flag.ends_with(".tfvars") {
        true => VarFlag::File(flag.into()),
        false => VarFlag::Assignment(flag.to_string()),
    };
    let environment = environment.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    let mut diagnostics = Diagnostics::new();
    let inputs =
        Inputs::gather(&files(text), environment, &flags.iter().map(flag).collect::<Vec<_>>(), &mut diagnostics);
    let config = load(text.split("\n-- ").next().unwrap());
    let mut given = inputs.values(config.root(), &mut diagnostics);
    let mut values = Vec::new();
    for variable in &config.root().variables {
        let (value, span) = given.remove(&*variable.name).map(|given| (given.value, given.span)).unzip();
        values.extend(
            diagnostics
                .ok(variable.finalize(value, span.flatten().as_ref()))
                .map(|value| encode_plain(&value).unwrap()),
        );
    }
    (values, diagnostics)
}

#[test]
fn each_source_beats_the_weaker_ones() {
    let declared: String = "abcdefg".chars().map(|name| format!("variable \"{name}\" {{ default = 0 }}\n")).collect();
    let text = declared
        + "\n-- terraform.tfvars\n\u{feff}c = 2\r\nd = 2\n-- terraform.tfvars.json\n{\"d\": 3, \"e\": 3}"
        + "\n-- 10.auto.tfvars\ne = 9\n-- 2.auto.tfvars\ne = 4\nf = 4\n-- extra.tfvars\nf = 5\ng = 5";
    let (values, diagnostics) = values(&text, &[("TF_VAR_b", "1"), ("TF_VAR_c", "1")], &["f=9", "extra.tfvars", "g=6"]);
    assert_eq!(values, ["0", "\"1\"", "2", "3", "4", "5", "\"6\""]);
    assert!(diagnostics.is_empty());
}

#[test]
fn text_is_read_according_to_the_type() {
    for (settings, text, expected) in [
        ("", "[1]", "\"[1]\""),
        ("type = string", "a=${b}", "\"a=${b}\""),
        ("type = number", "1e3", "1000"),
        ("type = any", "[1]", "[1]"),
        ("type = object({ a = optional(number, 2) })", "{}", "{\"a\":2}"),
        ("type = any\nnullable = false\ndefault = 1", "null", "1"),
    ] {
        assert_eq!(values(&format!("variable \"v\" {{\n{settings}\n}}"), &[], &[&format!("v={text}")]).0, [expected]);
    }
}

#[test]
fn an_undeclared_name_is_an_error_only_as_a_flag() {
    let (_, found) = values("\n-- terraform.tfvars\nb = 1", &[("TF_VAR_a", "1")], &["c=1", "d", "absent.tfvars"]);
    let found: Vec<_> = found.iter().map(|found| (found.is_error(), &*found.summary)).collect();
    let undeclared = "Value for undeclared variable";
    assert_eq!(
        found,
        [(true, "Invalid -var option"), (true, "Failed to read file"), (false, undeclared), (true, undeclared)]
    );
}

#[test]
fn a_sensitive_value_stays_out_of_messages() {
    let declared = "variable \"v\" {\ntype = map(number)\nsensitive = true\ndefault = {}\n}";
    for (file, flags, place) in [
        ("v = { hunter2 = \"hunter2\" }", &[][..], "main.tf:1"),
        ("\nv = \"hunter2", &[], "terraform.tfvars:2"),
        ("v = { for k in [1, 2] : \"hunter2\" => k }", &[], "terraform.tfvars:1"),
        ("", &["v={a=\"hunter2\""], "<value for var.v>:1"),
    ] {
        let (_, found) = values(&format!("{declared}\n-- terraform.tfvars\n{file}"), &[], flags);
        assert!(places(&found)[0].starts_with(place), "{found}");
        assert!(!found.to_string().contains("hunter2"));
        assert!(!found[0].span.as_ref().unwrap().source().text().contains("hunter2"));
    }
}

#[test]
fn a_mistake_in_a_sensitive_default_is_not_quoted() {
    let (_, found) = try_load(&files("variable \"v\" {\nsensitive = true\ndefault = \"hunter2${var.w}\"\n}"));
    assert_eq!(places(&found), ["main.tf:3 Variables not allowed"]);
    assert!(!found[0].span.as_ref().unwrap().source().text().contains("hunter2"));
}

#[test]
fn only_the_first_undeclared_names_get_a_suggestion() {
    let settings: String = (100..300).map(|n| format!("region_name{n} = 1\n")).collect();
    let (_, found) =
        values(&format!("variable \"region_name1\" {{ default = 0 }}\n-- terraform.tfvars\n{settings}"), &[], &[]);
    let suggested = found.iter().filter(|found| found.hint.as_ref().is_some_and(|hint| hint.contains("region_name1")));
    assert_eq!((found.len(), suggested.count()), (200, 50));
}
