//! The types of graph.

use crate::support::Folder;

#[test]
fn a_type_chooses_what_is_drawn() {
    let old = "locals { old = 1 }\nresource \"terraform_data\" \"old\" { input = local.old }\n";
    let folder = Folder::of(old);
    folder.ok("apply -auto-approve");
    folder.write("new.tf", old.replace("old", "new"));
    folder.ok("plan -out=p");
    for (flags, expected) in [
        ("-type=plan", [true, true]),
        ("-type=plan-destroy", [true, false]),
        ("-plan=p", [false, true]),
        ("-plan=p -type=plan", [true, true]),
        ("-type=apply", [false, false]),
    ] {
        let graph = folder.ok(&format!("graph {flags}"));
        let drawn =
            ["old", "new"].map(|name| graph.contains(&format!("\"terraform_data.{name}\" -> \"local.{name}\";")));
        assert_eq!(drawn, expected, "{flags}");
    }
}

#[test]
fn a_cycle_is_drawn_on_request() {
    let folder = Folder::of("locals {\n a = local.b\n b = local.a\n c = local.a\n}");
    folder.fails("graph", "Cycle");
    let graph = folder.ok("graph -draw-cycles");
    assert!(graph.contains("\"local.a\" -> \"local.b\" [color=red") && graph.contains("\"local.c\" -> \"local.a\";"));
}
