//! `providers check`, on a provider in memory.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use ferrosol_change::{Attribute, Block};
use ferrosol_core::{CheckOptions, CheckReport, Host, Locking, PlanOptions, Root};
use ferrosol_provider::*;
use ferrosol_value::{Path, Type, Value};
use tempfile::TempDir;

#[derive(Default)]
struct World {
    /// Replaces on a change of `tag`, but not while that is unknown.
    is_faulty: bool,
    /// Replaces on a late `tag` only if the ID is not a real one.
    minds_fake_ids: bool,
    cannot_delete: bool,
    /// Plans any `tag`, and then cannot apply it.
    refuses_tags: bool,
    interrupt_at: Option<(usize, Host)>,
    made: usize,
    objects: BTreeSet<String>,
    commands: BTreeSet<String>,
    data_reads: usize,
}

struct Memory(Arc<Mutex<World>>);

#[async_trait]
impl Provider for Memory {
    async fn schema(&self) -> Reply<Arc<ProviderSchema>> {
        let block = ["tag", "command", "parent"]
            .into_iter()
            .fold(Block::new(), |block, name| block.with_attribute(name, Attribute::optional(Type::String)))
            .with_attribute("name", Attribute::required(Type::String))
            .with_attribute("id", Attribute::computed(Type::String));
        let schema = Arc::new(Schema::new(block));
        let all = ["t_thing", "t_picky"]
            .into_iter()
            .fold(ProviderSchema::new(), |all, name| all.with(SchemaKind::Resource, name, schema.clone()));
        let topic = Block::new()
            .with_attribute("name", Attribute::required(Type::String))
            .with_attribute("scope", Attribute::optional_computed(Type::String))
            .with_attribute("tags_all", Attribute::optional_computed(Type::String))
            .with_attribute("recovery_window_in_days", Attribute::optional(Type::Number))
            .with_attribute("id", Attribute::computed(Type::String));
        let all = all.with(SchemaKind::Resource, "t_topic", Arc::new(Schema::new(topic)));
        Reply::ok(Arc::new(all.with(SchemaKind::DataSource, "t_thing", schema)))
    }

    async fn validate(&self, request: ValidateRequest) -> Diagnostics {
        let text = |name| request.config.get(name).and_then(Value::as_str);
        self.0.lock().unwrap().commands.extend(text("command").map(str::to_owned));
        let is_refused = request.type_name == "t_picky" && text("name").is_some_and(|name| name != "the one");
        is_refused.then(|| Diagnostic::error("Bad name", "").at(Path::root().attr("name"))).into_iter().collect()
    }

    async fn plan(&self, PlanRequest { type_name, prior, proposed, .. }: PlanRequest) -> Reply<Planned> {
        if type_name == "t_topic" {
            return plan_topic(proposed);
        }
        let (world, id) = (self.0.lock().unwrap(), Path::root().attr("id"));
        let value = if prior.value.is_null() {
            proposed.replace_at(&id, Value::unknown(Type::String)).unwrap()
        } else {
            proposed
        };
        let is_fake = prior.value.get("id").and_then(Value::as_str).is_some_and(|id| id.starts_with("ferrosol"));
        let replaces = (world.is_faulty || world.minds_fake_ids && is_fake) && value.get("tag").unwrap().is_known();
        let mut planned = Planned::new(Object::new(value));
        planned.requires_replace.extend(replaces.then(|| Path::root().attr("tag")));
        Reply::ok(planned)
    }

    async fn apply(&self, ApplyRequest { prior, planned, .. }: ApplyRequest) -> Reply<Applied> {
        let (mut world, mut value) = (self.0.lock().unwrap(), planned.value);
        if value.is_null() && world.cannot_delete {
            return Reply::failed(Diagnostic::error("It is stuck", ""));
        } else if value.is_null() {
            assert!(world.objects.remove(prior.get("id").and_then(Value::as_str).unwrap()));
        } else if world.refuses_tags && !value.get("tag").unwrap().is_null() {
            return Reply::failed(Diagnostic::error("Cannot set `tag` here", ""));
        } else if prior.is_null() {
            world.made += 1;
            let id = format!("object-{}", world.made);
            value = value.replace_at(&Path::root().attr("id"), id.as_str().into()).unwrap();
            world.objects.insert(id);
            world.interrupt_at.iter().filter(|(at, _)| *at == world.made).for_each(|(_, host)| host.interrupt());
        }
        Reply::ok(Applied::new(Object::new(value)))
    }

    async fn read_data(&self, request: ConfigRequest) -> Reply<Read> {
        self.0.lock().unwrap().data_reads += 1;
        Reply::ok(Read::new(Object::new(request.config)))
    }
}

/// It refuses any scope, and takes an object with no ID for a new one.
fn plan_topic(proposed: Value) -> Reply<Planned> {
    let has = |name| proposed.get(name).and_then(Value::as_str).is_some_and(|text| !text.is_empty());
    if has("scope") {
        return Reply::failed(Diagnostic::error("No scope is allowed", ""));
    }
    let is_new = !has("id");
    let planned = proposed.transform(&mut |path, part| {
        let is = |name| *path == Path::root().attr(name);
        let is_open = is_new && (is("id") || part.is_null() && (is("scope") || is("tags_all")));
        if is_open { Value::unknown(Type::String) } else { part }
    });
    Reply::ok(Planned::new(Object::new(planned)))
}

const FAMILY: &str = r#"
resource "t_thing" "parent" {
  name = "p"
  provisioner "local-exec" { command = "echo >ran" }
}
data "t_thing" "late" { name = t_thing.parent.id }
resource "t_thing" "child" {
  name       = sensitive("hunter2-hunter2")
  parent     = t_thing.parent.id
  command    = "mine"
  depends_on = [data.t_thing.late]
}"#;

struct Bench {
    world: Arc<Mutex<World>>,
    host: Host,
    folder: TempDir,
}

impl Bench {
    fn new(world: World, blocks: &str) -> Self {
        let (world, folder) = (Arc::new(Mutex::new(world)), tempfile::tempdir().unwrap());
        let shared = Arc::clone(&world);
        let host = Host::new([("PATH", "/usr/bin:/bin")]);
        let host = host.with_provider("hashicorp/t", move || Ok(Arc::new(Memory(Arc::clone(&shared))))).unwrap();
        let required = "terraform {\n required_providers {\n t = { source = \"hashicorp/t\" }\n }\n}\n";
        std::fs::write(folder.path().join("main.tf"), format!("{required}{blocks}")).unwrap();
        Self { world, host, folder }
    }

    fn check(&self, types: &[&str], apply: bool) -> ferrosol_core::Result<CheckReport> {
        let types = types.iter().map(ToString::to_string).collect();
        let options = CheckOptions { types, apply, seed: 0, rounds: 40, round_ended: Arc::new(|_| {}) };
        Root::open(&self.host, &self.folder)?.contract_check(options)?.run()
    }

    fn files(&self) -> usize {
        self.folder.path().read_dir().unwrap().count()
    }
}

fn json(report: &CheckReport) -> serde_json::Value {
    serde_json::from_str(&report.to_json()).unwrap()
}

#[test]
fn planning_finds_a_breach_and_touches_nothing() {
    let bench = Bench::new(World { is_faulty: true, ..World::default() }, FAMILY);
    let report = bench.check(&[], false).unwrap();
    assert!(report.diagnostics.is_empty(), "{}", report.diagnostics);
    let found = json(&report);
    assert_eq!(found["types"], serde_json::json!([{"type": "t_thing", "rounds": 80, "rejected": 0, "never_set": []}]));
    let [breach] = found["breaches"].as_array().unwrap().as_slice() else { panic!("{found}") };
    assert_eq!((&breach["rule"], &breach["path"]), (&"update_became_replacement".into(), &"tag".into()));
    assert!(breach["configurations"][1].as_str().unwrap().contains("terraform_data.second.output.v0"), "{breach}");
    assert!(breach["configurations"][0].as_str().unwrap().contains("parent  = t_thing.parent.id"), "{breach}");
    assert!(report.to_text().contains("name    = (sensitive value)"), "{}", report.to_text());
    assert!(!(report.to_text() + &report.to_json()).contains("hunter2"));
    assert_eq!(report.to_json(), bench.check(&[], false).unwrap().to_json());

    let world = bench.world.lock().unwrap();
    assert_eq!((world.made, world.data_reads, bench.files()), (0, 0, 1));
    assert_eq!(world.commands, BTreeSet::from(["mine".to_owned()]));
}

#[test]
fn what_only_a_made_up_object_shows_is_no_breach() {
    let bench = Bench::new(World { minds_fake_ids: true, ..World::default() }, "");
    let report = bench.check(&["t_thing"], false).unwrap();
    assert_eq!((report.has_breaches(), &json(&report)["doubts"][0]["path"]), (false, &"tag".into()));
    assert_eq!(json(&bench.check(&["t_thing"], true).unwrap())["doubts"], serde_json::json!([]));
}

#[test]
fn applying_destroys_all_that_it_made_even_after_an_interrupt() {
    for interrupt_at in [1, 2, 30, 41, 50, 82, usize::MAX] {
        let bench = Bench::new(World::default(), FAMILY);
        bench.world.lock().unwrap().interrupt_at = Some((interrupt_at, bench.host.clone()));
        let report = bench.check(&[], true).unwrap();
        let world = bench.world.lock().unwrap();
        assert_eq!((world.made, world.objects.len(), bench.files()), (interrupt_at.min(82), 0, 1));
        assert_eq!((report.has_breaches(), report.diagnostics.has_errors()), (false, interrupt_at != usize::MAX));
    }
}

#[test]
fn what_cannot_be_deleted_is_saved() {
    let bench = Bench::new(World { cannot_delete: true, ..World::default() }, FAMILY);
    assert!(bench.check(&[], true).unwrap().diagnostics.to_string().contains("It is stuck"));
    let saved = std::fs::read_to_string(bench.folder.path().join("errored_check.tfstate")).unwrap();
    let objects = &bench.world.lock().unwrap().objects;
    assert!(objects.len() == 4 && objects.iter().all(|id| saved.contains(&format!("\"id\": \"{id}\""))), "{saved}");
}

#[test]
fn applying_is_refused_where_it_could_destroy_a_real_object() {
    let refusal = |bench: &Bench| bench.check(&[], true).err().unwrap().to_string();
    let guarded = "resource \"t_thing\" \"a\" {\n name = \"a\"\n lifecycle { prevent_destroy = true }\n}";
    assert!(refusal(&Bench::new(World::default(), guarded)).contains("t_thing.a has prevent_destroy"));

    let bench = Bench::new(World::default(), FAMILY);
    let mut session = Root::open(&bench.host, &bench.folder).unwrap().lock(Locking::default()).unwrap();
    let plan = session.plan(PlanOptions::default()).unwrap();
    session.apply(plan).unwrap();
    session.close().unwrap();
    assert!(refusal(&bench).contains("The state has objects"));
    assert_eq!(json(&bench.check(&[], false).unwrap())["types"][0]["rounds"], 80);
    assert_eq!(bench.world.lock().unwrap().objects.len(), 2);
}

#[test]
fn a_type_that_rejects_its_rounds_names_the_argument_and_a_block_cures_it() {
    let said = Bench::new(World::default(), "").check(&["t_picky"], false).unwrap().diagnostics.to_string();
    assert!(said.contains("rejected 40 of 40") && said.contains("name, in 40: Bad name"), "{said}");
    let bench = Bench::new(World::default(), "resource \"t_picky\" \"a\" { name = \"the one\" }");
    assert!(bench.check(&[], false).unwrap().diagnostics.is_empty());
    assert!(bench.check(&["t_pickey"], false).err().unwrap().to_string().contains("t_pickey"));
}

#[test]
fn a_prior_object_may_need_an_id_and_nothing_else() {
    let report = Bench::new(World::default(), "").check(&["t_topic"], false).unwrap();
    assert!(report.diagnostics.is_empty(), "{}", report.diagnostics);
    assert_eq!(json(&report)["types"][0]["rejected"], 0);
}

#[test]
fn nothing_is_made_up_for_a_result_or_for_what_delays_a_deletion() {
    let report = Bench::new(World::default(), "").check(&["t_topic"], false).unwrap();
    let never_set = json(&report)["types"][0]["never_set"].to_string();
    assert!(never_set.contains("tags_all") && never_set.contains("recovery_window_in_days"), "{never_set}");
}

#[test]
fn an_argument_that_an_error_quotes_is_left_alone_from_then_on() {
    let report = Bench::new(World { refuses_tags: true, ..World::default() }, "").check(&["t_thing"], true).unwrap();
    assert_eq!(json(&report)["types"][0]["rejected"], 1);

    let tagged = "resource \"t_thing\" \"a\" {\n name = \"a\"\n tag = \"b\"\n}";
    let report = Bench::new(World { refuses_tags: true, ..World::default() }, tagged).check(&[], true).unwrap();
    assert!(report.diagnostics.to_string().contains("  tag, in "), "{}", report.diagnostics);
}
