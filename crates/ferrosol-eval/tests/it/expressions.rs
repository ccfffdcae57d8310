use ferrosol_eval::literal;
use ferrosol_functions::Environment;
use ferrosol_hcl::{Diagnostics, Source, parse_file};

use crate::support::{SECRET, World, check, compile, evaluate, on_large_stack, outcome};

#[test]
fn operators() {
    check(
        r#"
        2 + 3 * 4 - 10 / 5 % 3          ==> 12
        -"2" < 1 == !false              ==> true
        1 == "1"                        ==> false
        false && {}.a                   ==> false
        {}.a || true                    ==> true
        true && {}.a                    ==> Unsupported attribute
        false && var.absent             ==> Undeclared
        false && "word"                 ==> Invalid operand
        null || false                   ==> Invalid operand
        var.bool || true                ==> true
        0 / 0                           ==> Operation failed
        [null + 1, [][0]]               ==> Invalid operand; Invalid index
        "#,
    );
}

#[test]
fn conditionals() {
    check(
        r#"
        true ? 2 : "b"                        ==> "2"
        true ? [] : [1]                       ==> list(number)[]
        true ? 2 : "b${null}"                 ==> "2"
        false ? 2 : null                      ==> null(number)
        true ? 2 : false                      ==> Inconsistent conditional result types
        null ? 1 : 2                          ==> Incorrect condition type
        var.bool ? 1 : {}.a                   ==> unknown(any)
        var.bool ? 3 : 3                      ==> 3
        (var.bool ? 3 : 7) > 2                ==> true
        (var.bool ? "a" : "b") == null        ==> false
        issensitive(true ? "a" : var.secret)  ==> true
        "#,
    );
}

#[test]
fn collections() {
    check(
        r#"
        { a = 1, "b" : 2, (1 + 1) = 3, a = 4 }               ==> {"2": 3, "a": 4, "b": 2}
        [for v in [1, "x", [], 2] : { b = v, a = 0 }.b]      ==> [1, "x", [], 2]
        [for v in [1, true] : { b = v, a = 0, b = [v] }]     ==> [{"a": 0, "b": [1]}, {"a": 0, "b": [true]}]
        { (var.string) = 1 }                                 ==> unknown(any)
        { var.one = 1 }                                      ==> Ambiguous attribute key
        [5, 6]["1"]                                          ==> 6
        toset([1])[0]                                        ==> Invalid index
        var.list[9].a                                        ==> unknown(number)
        [{ a = [1, 2] }, { a = [3] }][*].a[0]                ==> [1, 3]
        [{ a = [1, 2] }, { a = [3] }].*.a[0]                 ==> [1, 2]
        [null[*], "a"[*], toset([2, 1])[*]]                  ==> [[], ["a"], list(number)[1, 2]]
        var.list[*].b                                        ==> Unsupported attribute
        [for k, v in { b = 1, a = 2 } : "${k}${v}" if v > 0] ==> ["a2", "b1"]
        { for v in [1, 2, 3] : v % 2 => v... }               ==> {"0": [2], "1": [1, 3]}
        { for v in [1, 1] : v => v }                         ==> Duplicate object key
        [for v in [1] : v if var.bool]                       ==> unknown(any)
        [for v in [] : v if 3]                               ==> Invalid 'for' condition
        [for a in [1, 2] : [for b in [a] : [a * 2, b]]]      ==> [[[2, 1]], [[4, 2]]]
        "#,
    );
}

#[test]
fn templates() {
    check(
        r#"
        "${[1]}"                                                ==> [1]
        "a ${~ 1 ~} b"                                          ==> "a1b"
        "%{ for i, v in ["a", "b"] }%{ if i > 0 },%{ endif }${v}%{ endfor }" ==> "a,b"
        "x-${var.string}" == "y"                                ==> false
        "a${[]}"                                                ==> Invalid template interpolation value
        [for t in ["$${a}!"] : templatestring(t, { a = 1 })]    ==> ["1!"]
        [for t in ["$${b}"] : templatestring(t, { a = 1 })]     ==> Error in template
        templatestring("$${a}", { a = 1 })                      ==> "1"
        "#,
    );
}

#[test]
fn special_functions() {
    check(
        r#"
        try({}.a, [][0], 3)                           ==> 3
        try({}.a)                                     ==> Error in function call
        try(var.absent, 1)                            ==> Undeclared
        try([var.string], 1)                          ==> unknown(any)
        [can(1), can(nothing()), can(var.any)]        ==> [true, false, unknown(bool)]
        max(1, [2, 3]...)                             ==> 3
        upper()                                       ==> Not enough function arguments
        issensitive(provider::p::echo([var.secret]))  ==> true
        provider::terraform::encode_tfvars({ a = [1, { b = "$${" }], cd = null }) ==> "a = [1, {\n  b = \"$${\"\n}]\ncd = null\n"
        provider::terraform::decode_tfvars("a = 1 + 1") ==> {"a": 2}
        "#,
    );
}

#[test]
fn type_constraints_and_defaults() {
    check(
        r#"
        convert({ a = null }, object({ a = optional(string, 1), b = optional(bool) }))  ==> {"a": "1", "b": null(bool)}
        convert({}, object({ a = optional(object({ b = optional(number, 1) }), {}) }))  ==> {"a": {"b": 1}}
        convert(tolist([{}]), list(object({ a = optional(number, 1) })))[0]             ==> {"a": 1}
        convert([null, {}], tuple([any, object({ a = optional(number, 1) })]))[1]       ==> {"a": 1}
        convert({}, object({ a = optional(number, "x") }))  ==> Invalid default value for optional attribute
        convert({}, object({ "a" = string }))               ==> Invalid type specification
        convert([], list(optional(string)))                 ==> Invalid type specification
        "#,
    );
}

#[test]
fn corners_found_by_comparing_with_terraform() {
    check(
        r#"
        [try([1, 2]...), can([1]...)]                                   ==> [1, true]
        { (var.list) = 1 }                                              ==> Invalid object key
        { for v in [1] : var.list => v }                                ==> unknown(any)
        { for v in [var.string, [], null] : v => 1 }                    ==> unknown(any)
        { for v in [[], var.string] : v => 1 }                          ==> Invalid object key
        [for v in [var.bool, [], null] : 1 if v]                        ==> unknown(any)
        [for v in [true, var.list] : 1 if v]                            ==> unknown(any)
        [for v in sensitive(var.any) : v]                               ==> unknown(any)
        tostring("%{ for v in sensitive(var.list) }a%{ endfor }")       ==> unknown(string)
        true ? [] : templatestring("$${a}.", { a = [] })                ==> []
        issensitive(true ? 1 : ({}.a ? 2 : sensitive(3)))               ==> true
        true ? 1 : sensitive(0) / 0                                     ==> 1
        templatestring("a", var.any)                                    ==> unknown(any)
        toset([sensitive(null), "a"])                                   ==> set(string)["a", null(string)]
        true ? { a = sensitive(tostring(null)), b = 1 } : { a = "", b = "" } ==> {"a": null(string), "b": "1"}
        coalesce(toset(["a"]), tolist([1]))                             ==> list(number)[1]
        length(setproduct(var.bool ? [1, 2] : [3, 4], [1])) < 3         ==> true
        length(setproduct(var.bool ? [1, 2] : [3, 4], []))              ==> 0
        cidrsubnet("10.0.0.0/16", 8, -3)                                ==> "0.0.3.0/24"
        cidrsubnet("10.0.0.0/16", 0, -1)                                ==> Invalid function argument
        [!sensitive(var.bool)][0] ? null : null                         ==> null(any)
        [for v in [] : v if sensitive(true)]                            ==> []
        issensitive([for v in var.list : v if sensitive(true)])         ==> true
        [true ? 1 : sensitive({}).a, true ? 1 : "a${sensitive(null)}"]  ==> [1, "1"]
        cidrsubnet("10.0.0.0/16", -8, 3)                                ==> "11.0.0.0/8"
        "#,
    );
}

#[test]
fn literals_allow_no_reference_and_keep_json_strings() {
    let mut errors = Diagnostics::new();
    let mut values = |name, text| {
        let attributes = parse_file(&Source::new(name, text), &mut errors).attributes(&mut errors);
        attributes.iter().map(|it| outcome(literal(&it.expr))).collect::<Vec<_>>()
    };
    assert_eq!(values("a", "a = -1\nb = c\nd = f()"), ["-1", "Variables not allowed", "Function calls not allowed"]);
    assert_eq!(values("a.json", r#"{"a": "${b}"}"#), [r#""${b}""#]);
}

#[test]
fn origins_follow_only_what_was_read() {
    let origins = |text| evaluate(text).unwrap().deep_marks().origins();
    assert_eq!(["true ? var.one : var.two", "[var.one, var.two][0]", "{ 1 = 0 }[var.one]"].map(origins), [[1]; 3]);
    assert_eq!(origins("var.bool ? var.one : var.two"), [1, 2]);
}

#[test]
fn no_message_holds_a_secret() {
    for text in [
        "{}[var.secret]",
        "var.secret + 1",
        "{ for v in [1, 2] : var.secret => v }",
        "[for v in split(\",\", var.secret) : [tonumber(v), {}[v], file(v)]]",
        "true ? { (var.secret) = [], a = 1 } : {}",
        "convert({ (var.secret) = [] }, map(string))",
        "[for t in [\"$${tonumber(a)}\"] : templatestring(t, { a = var.secret })]",
        "[for t in [\"$${ ${var.secret} }\"] : templatestring(t, {})]",
        "[for m in sensitive([{ (nonsensitive(var.secret)) = 1 }]) : transpose(m)]",
        "[for m in [{ (var.secret) = 1 }] : transpose(m)]",
        "templatefile(var.secret, {})",
        "provider::terraform::decode_tfvars(\"${var.secret} {}\")",
    ] {
        let errors = format!("{:?}", evaluate(text).unwrap_err());
        assert!(!errors.contains(SECRET), "{text}: {errors}");
    }
}

#[test]
fn an_error_describes_the_values_involved() {
    let errors = evaluate("[var.two, cidrhost(var.one, 1)]").unwrap_err();
    assert_eq!(errors[0].values, [("var.one".to_owned(), "is 1".to_owned())]);
    assert_eq!(evaluate("{ name = 1 }.nmae").unwrap_err()[0].hint.as_deref(), Some("Did you mean \"name\"?"));
}

#[test]
fn template_files_may_nest_but_not_without_end() {
    on_large_stack(|| {
        let folder = tempfile::tempdir().unwrap();
        let template =
            "${n}%{ if n != 0 }${try(templatefile(n == 0 ? \"absent\" : \"t\", { n = n - 1 }), \"\")}%{ endif }";
        std::fs::write(folder.path().join("t"), template).unwrap();
        let world = World { environment: Environment::new(folder.path()), ..World::default() };
        let run = |text| compile(text).unwrap().evaluate(&world);
        assert_eq!(outcome(run("templatefile(\"t\", { n = 3 })")), "\"3210\"");
        assert!(run("templatefile(\"t\", { n = -1 })").unwrap_err()[0].detail.contains("recursion is too deep"));
    });
}

#[test]
fn limits_cannot_be_caught() {
    on_large_stack(|| {
        let nest = |inner: &str| format!("{}{inner}{}", "[".repeat(150), "]".repeat(150));
        let deep = format!("try([for v in [{}] : {}], 0)", nest("1"), nest("v"));
        assert_eq!(outcome(evaluate(&deep)), "Value is nested too deeply");
        let long = "can([for a in range(999) : [for b in range(999) : {}[a + b]]])";
        assert_eq!(outcome(evaluate(long)), "Expression takes too long");
        let huge = "can([for a in range(999) : [for b in range(999) : [for c in range(999) : c]]])";
        assert_eq!(outcome(evaluate(huge)), "Value is too large");
        let brackets = format!("{}{}", "[".repeat(300), "]".repeat(300));
        for text in [
            "1e9000 * 1e9000".to_owned(),
            "\"1e99999\" + 1".to_owned(),
            "convert(\"1e99999\", number)".to_owned(),
            "templatestring(\"$${1e99999}\", {})".to_owned(),
            format!("templatestring(\"$${{{brackets}}}\", {{}})"),
            format!("provider::terraform::decode_tfvars(\"a = {brackets}\")"),
            format!("[for v in [false ? {} : null] : {}]", nest("1"), nest("v")),
        ] {
            let errors = evaluate(&format!("try([][0], {text}, 0)")).unwrap_err();
            assert!(errors.len() == 1 && errors[0].is_limit, "{text}: {errors}");
        }
    });
}
