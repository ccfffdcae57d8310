//! Reading, saving and applying plans.

use ferrosol_core::{Action, CauseKind, Locking, PlanOptions};

use crate::{ONE, apply, folder, open, refusal, write};

#[test]
fn a_plan_names_its_changes_and_their_causes() {
    let main = |size: u8| {
        format!(
            "resource \"terraform_data\" \"a\" {{\n  triggers_replace = {size}\n}}\n\
             resource \"terraform_data\" \"b\" {{ input = terraform_data.a.id }}"
        )
    };
    let folder = folder(&main(1));
    apply(&open(&folder));
    write(&folder, "main.tf", &main(2));
    let plan = open(&folder).lock(Locking::default()).unwrap().plan(PlanOptions::default()).unwrap();
    let changes: Vec<_> = plan.changes().collect();
    assert_eq!(changes.iter().map(|it| it.action()).collect::<Vec<_>>(), [Action::DeleteThenCreate, Action::Update]);
    let cause = changes[1].causes().next().unwrap();
    assert_eq!((cause.kind(), cause.address()), (CauseKind::Configuration, changes[0].address()));
    assert_eq!((cause.attribute(), cause.place()), (Some("triggers_replace"), Some(("main.tf", 2))));
    assert!(plan.to_text().unwrap().contains("Plan: 1 to add, 1 to change, 1 to destroy."));
    let json: serde_json::Value = serde_json::from_slice(&plan.to_json().unwrap()).unwrap();
    assert_eq!(json["resource_changes"][0]["change"]["after"]["triggers_replace"], 2);
}

#[test]
fn a_loaded_plan_applies_its_own_configuration_once() {
    let folder = folder(ONE);
    let plan = open(&folder).lock(Locking::default()).unwrap().plan(PlanOptions::default()).unwrap();
    assert!(refusal(plan.save("main.tf")).contains("Cannot write there"));
    plan.save("p").unwrap();
    write(&folder, "main.tf", &ONE.replace("\"x\"", "\"edited\""));

    let root = open(&folder);
    let mut session = root.lock(Locking::default()).unwrap();
    assert_eq!(session.apply(root.load_plan("p").unwrap()).unwrap().counts().add, 1);
    assert!(refusal(session.apply(root.load_plan("p").unwrap())).contains("stale"));
    assert_eq!(session.plan(PlanOptions::default()).unwrap().counts().change, 1);
}

#[test]
fn a_plan_in_memory_is_refused_once_the_state_has_changed_and_in_another_root() {
    let (own, other) = (folder(ONE), folder(ONE));
    let mut session = open(&own).lock(Locking::default()).unwrap();
    let [first, second, third] = [(); 3].map(|()| session.plan(PlanOptions::default()).unwrap());
    assert!(refusal(open(&other).lock(Locking::default()).unwrap().apply(third)).contains("another root"));
    session.apply(first).unwrap();
    assert!(refusal(session.apply(second)).contains("stale"));
}

#[test]
fn a_failed_plan_can_be_read_but_not_applied() {
    let failing = "resource \"terraform_data\" \"b\" {\nlifecycle {\nprecondition {\n\
                   condition = terraform_data.a.input == \"y\"\nerror_message = \"No.\"\n}\n}\n}";
    let folder = folder(&format!("{ONE}\n{failing}"));
    let root = open(&folder);
    let mut session = root.lock(Locking::default()).unwrap();
    let error = session.plan(PlanOptions::default()).err().unwrap();
    assert_eq!(error.partial_plan().unwrap().counts().add, 1);
    error.partial_plan().unwrap().save("p").unwrap();
    assert!(refusal(session.apply(root.load_plan("p").unwrap())).contains("incomplete plan"));
}

#[test]
fn rounds_go_on_until_nothing_is_deferred_or_one_is_declined() {
    let main = format!("{ONE}\nresource \"terraform_data\" \"b\" {{ for_each = toset([terraform_data.a.id]) }}");
    for (approves, added) in [(true, Some(2)), (false, None)] {
        let folder = folder(&main);
        let mut session = open(&folder).lock(Locking::default()).unwrap();
        let plan = session.plan(PlanOptions { allow_deferral: true, ..Default::default() }).unwrap();
        assert_eq!(plan.deferred().collect::<Vec<_>>(), ["terraform_data.b[*]"]);
        let applied = session.converge(plan, |_| Ok(approves)).unwrap();
        assert_eq!(applied.as_ref().map(|applied| applied.counts().add), added);
        assert!(applied.is_none_or(|applied| session.verify(&applied).unwrap().is_none()));
    }
}
