use ferrosol_eval::{Expr, Subject, Symbols};
use ferrosol_hcl::{Diagnostics, Source, parse_expression};

use crate::support::{check, compile};

#[test]
fn each_reference_has_a_subject_and_static_steps() {
    for (text, expected) in [
        ("var.a.b[0][local.c].d", "var.a|.b[0] local.c|"),
        ("[a.b[\"k\"].id, data.a.b.0, ephemeral.a.b, resource.a.b]", "a.b|[\"k\"].id data.a.b|[0] ephemeral.a.b| a.b|"),
        (
            "[module.a, module.a[0], module.a.o.x, module.a[0].o]",
            "module.a| module.a|[0] module.a.o|.o.x module.a.o|[0].o",
        ),
        ("[module.a[*].o, module.a[each.key].o]", "module.a.o| module.a.o| each.key|"),
        ("[self.id, tofu.workspace, path.root]", "self|.id terraform.workspace| path.root|"),
        ("[for var in var.a : var.b]", "var.a|"),
        ("provider::a::f(provider::terraform::encode_expr(1))", "provider::a::f|"),
    ] {
        let expr = compile(text).unwrap();
        let shown = expr.references().iter().map(|reference| {
            reference.steps.iter().fold(format!("{}|", reference.subject), |all, step| format!("{all}{}", step.key))
        });
        assert_eq!(shown.collect::<Vec<_>>().join(" "), expected);
    }
}

#[test]
fn slots_are_dense_and_shared() {
    let text = "[run.a.x, output.b, run.a.y, module.m[0].o, module.m[0 + 0].o]";
    let mut symbols = Symbols::for_test_file();
    let expr = Expr::compile(&parse_expression(&Source::new("", text)).unwrap(), &mut symbols, &mut Diagnostics::new());
    assert_eq!(expr.references().iter().map(|it| it.slot.index()).collect::<Vec<_>>(), [0, 1, 0, 2, 3]);
    assert_eq!(*symbols.subject(expr.references()[0].slot), Subject::Run("a".to_owned()));
    assert!(matches!(*expr.references()[4].subject, Subject::ModuleOutput { computed_key: true, .. }));
}

#[test]
fn malformed_references_are_mistakes_even_where_not_evaluated() {
    check(
        r#"
        true ? 1 : word   ==> Invalid reference
        try(var["a"], 1)  ==> Invalid reference
        data.a            ==> Invalid reference
        count.size        ==> Invalid "count" attribute
        "#,
    );
}

#[test]
fn only_closed_expressions_are_constant() {
    let constant = |text| compile(text).unwrap().constant().map(|value| format!("{value:?}"));
    assert_eq!(constant("[for v in [1] : \"a${v + 1}\"]").as_deref(), Some("[\"a2\"]"));
    assert_eq!(["upper(\"a\")", "[var.a]", "{}.a"].map(constant), [None, None, None]);
}
