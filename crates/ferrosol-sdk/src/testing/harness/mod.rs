//! Drives a provider through an engine, step by step.
#![expect(
    clippy::disallowed_methods,
    clippy::disallowed_macros,
    reason = "it runs as a test, whose folder, environment and output are the process's"
)]

mod library;
mod peer;
mod plan;
mod project;
mod served;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};

use ferrosol_value::{Value, json};

use self::library::Library;
use self::peer::Peer;
pub use self::plan::{Action, TestPlan};
use self::project::{Project, Setting, literal};
use self::served::Served;
use crate::{Error, Explain, Provider, Result};

/// The environment variable that names a program for every harness to run, such as `terraform` or `tofu`.
const ENGINE_VARIABLE: &str = "FERROSOL_TEST_ENGINE";

/// A project in a temporary folder, and the engine that works on it.
///
/// The engine is Ferrosol, in this process, unless [`under`](Self::under) or the environment variable
/// `FERROSOL_TEST_ENGINE` names a program. Either way the provider runs in this process, with a new instance wherever
/// real use starts a new process.
///
/// A configuration has no `required_providers` and no backend. Its relative paths, as in `file()` or a module's source,
/// find what the test's own folder holds. Whatever is left is destroyed when the harness is dropped.
pub struct Harness {
    project: Project,
    setting: Setting,
    program: Option<PathBuf>,
    /// The configuration that was last applied.
    config: String,
}

// A test may catch a failed assertion and go on, since each step starts from the stored state.
impl UnwindSafe for Harness {}
impl RefUnwindSafe for Harness {}

/// What the harness needs of an engine.
trait Engine {
    /// Installs modules, and the providers that are not served from this process.
    fn install(&self, folder: &Path) -> Result;

    fn plan(self: Box<Self>, folder: &Path, destroys: bool) -> Result<plan::Planned>;

    /// Drops an instance from the state.
    fn forget(&self, folder: &Path, address: &str) -> Result;
}

impl Harness {
    /// A harness with an empty state. It fails if one of the provider's schemas is invalid.
    pub fn new<P: Provider>() -> Result<Self> {
        let program = std::env::var_os(ENGINE_VARIABLE).filter(|name| !name.is_empty()).map(PathBuf::from);
        Self { project: Project::new()?, setting: Setting::default(), program, config: String::new() }
            .with_provider::<P>()
    }

    /// Runs the steps with this program, such as `terraform` or `tofu`.
    #[must_use]
    pub fn under(mut self, program: impl Into<PathBuf>) -> Self {
        self.program = Some(program.into());
        self
    }

    /// Adds another provider that is written with the SDK.
    pub fn with_provider<P: Provider>(mut self) -> Result<Self> {
        self.setting.served.push(Served::new::<P>()?);
        Ok(self)
    }

    /// Adds a provider that the engine installs as `init` does, such as `("hashicorp/random", "~> 3.6")`.
    #[must_use]
    pub fn with_installed_provider(mut self, source: &str, version: &str) -> Self {
        self.setting.installed.push((source.to_owned(), version.to_owned()));
        self
    }

    /// Starts from the content of a state file, such as one that an earlier release of the provider wrote.
    pub fn with_state(self, state: impl AsRef<[u8]>) -> Result<Self> {
        self.project.set_state(state.as_ref())?;
        Ok(self)
    }

    /// Adds an object to the starting state, as it was stored under `version` of its type's schema. The address is a
    /// plain one, such as `thing_server.a`, and the attributes are JSON.
    pub fn with_object(self, address: &str, version: u64, attributes: &str) -> Result<Self> {
        self.project.add_object(self.served_at(address)?.source, address, version, attributes)?;
        Ok(self)
    }

    /// Sets a variable of the root module, for all later steps.
    pub fn set_variable(&mut self, name: &str, value: impl Into<Value>) {
        self.setting.variables.insert(name.to_owned(), value.into());
    }

    /// Plans `config`, requires exactly the `expected` actions by address, and [applies](Self::apply) the plan.
    pub fn step(&mut self, config: &str, expected: &[(&str, Action)]) -> Result {
        let plan = self.plan(config)?;
        let expected: BTreeMap<_, _> =
            expected.iter().map(|(address, action)| ((*address).to_owned(), *action)).collect();
        if plan.actions() != expected {
            return Err(Error::new("Unexpected plan")
                .detail(format!("Expected {expected:?}, but the plan is:{}", plan.describe())));
        }
        self.apply(plan)
    }

    /// Refreshes, and plans `config`.
    pub fn plan(&self, config: &str) -> Result<TestPlan> {
        self.plan_in(&self.project, config, self.engine(false)?, false)
    }

    /// Applies a plan, and then requires that planning again finds nothing to do.
    pub fn apply(&mut self, plan: TestPlan) -> Result {
        self.config.clone_from(&plan.config);
        plan.carry_out()?;
        let again = self.plan(&self.config)?;
        if again.actions().is_empty() {
            return Ok(());
        }
        Err(Error::new("The plan after apply is not empty").detail(again.describe()))
    }

    /// Imports the object at `address` anew by `id`, and requires that this gives the attributes that the state has,
    /// but for those that are `ignored` or not returned. Values that are `equal` count as the same. The state stays as it is.
    pub fn verify_import(&self, address: &str, id: &str, ignored: &[&str]) -> Result {
        self.compare_import(address, &format!("id = {}", literal(&id.into())?), ignored)
    }

    /// As [`verify_import`](Self::verify_import), by the object's identity. OpenTofu 1.11 cannot import so.
    pub fn verify_import_by_identity(&self, address: &str, ignored: &[&str]) -> Result {
        let shape = self.served_at(address)?.shape_at(address);
        let identity = shape.and_then(|shape| self.object(address).map(|it| shape.identity_of(&it)).transpose());
        let identity = identity.explain(format!("{address} has no identity"))??;
        self.compare_import(address, &format!("identity = {}", literal(&identity)?), ignored)
    }

    /// Destroys everything in the state.
    pub fn destroy(&mut self) -> Result {
        self.plan_in(&self.project, &self.config, self.engine(false)?, true)?.carry_out()
    }

    /// Destroys everything in the state, and requires that `read` no longer finds an object once `delete` has returned.
    pub fn verify_destroy(&mut self) -> Result {
        self.plan_in(&self.project, &self.config, self.engine(true)?, true)?.carry_out()
    }

    /// The attributes of an object in the state.
    pub fn object(&self, address: &str) -> Result<Value> {
        let stored = self.project.state()?.attributes(&ferrosol_core::address(address)?);
        let stored =
            stored.ok_or_else(|| Error::new("No such object").detail(format!("The state has no {address}.")))?;
        let stored = stored.unmarked_deep();
        match self.setting.type_at(address) {
            Some(ty) => Ok(json::decode_lenient(json::encode_plain(&stored)?.as_bytes(), &ty)?),
            None => Ok(project::unwrap_dynamic(&stored)),
        }
    }

    /// The value of a root output.
    pub fn output(&self, name: &str) -> Result<Value> {
        let state = self.project.state()?;
        let output = state.outputs().find(|(found, _)| *found == name).map(|(_, value)| value.unmarked_deep());
        output.ok_or_else(|| Error::new("No such output").detail(format!("The state has no output {name:?}.")))
    }

    fn compare_import(&self, address: &str, target: &str, ignored: &[&str]) -> Result {
        let (known, copy, engine) = (self.object(address)?, self.project.copy()?, self.engine(false)?);
        self.prepare(&copy, &self.config, &*engine)?;
        engine.forget(copy.folder(), address)?;
        let config = format!("{}\nimport {{\n  to = {address}\n  {target}\n}}\n", self.config);
        let mut imported = self.plan_in(&copy, &config, engine, false)?.before(address)?;
        if let Some(shape) = self.setting.served.iter().find_map(|served| served.shape_at(address)) {
            imported = crate::plan::keep_spelling(shape, &known, &imported);
        }
        let attributes = known.as_entries().into_iter().flatten().filter(|(name, _)| !ignored.contains(&&***name));
        let plain = |value: &Value| json::encode_plain(value).ok();
        let differing: Vec<_> = attributes
            .filter(|(name, value)| imported.get(name).and_then(plain) != plain(value))
            .map(|(name, _)| &**name)
            .collect();
        if differing.is_empty() {
            return Ok(());
        }
        Err(Error::new("The imported object differs")
            .detail(format!("{address} differs from the state in {differing:?}.")))
    }

    fn plan_in(&self, project: &Project, config: &str, engine: Box<dyn Engine>, destroys: bool) -> Result<TestPlan> {
        self.prepare(project, config, &*engine)?;
        TestPlan::new(engine.plan(project.folder(), destroys)?, config, &self.setting)
    }

    fn prepare(&self, project: &Project, config: &str, engine: &dyn Engine) -> Result {
        project.write(config, &self.setting)?;
        // Installing takes longer than most steps, and does no harm if the word means something else.
        if !self.setting.installed.is_empty() || config.contains("module") {
            engine.install(project.folder())
        } else {
            Ok(())
        }
    }

    fn engine(&self, verifies_deletions: bool) -> Result<Box<dyn Engine>> {
        let starters = self.setting.served.iter().map(|served| (served.source, served.starter(verifies_deletions)));
        Ok(match &self.program {
            Some(program) => Box::new(Peer::new(program, starters)?),
            None => Box::new(Library::new(starters)?),
        })
    }

    fn served_at(&self, address: &str) -> Result<&Served> {
        let served = self.setting.served.iter().find(|served| served.shape_at(address).is_some());
        served.explain(format!("{address} is not a resource of a provider in this process"))
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        if self.project.has_objects()
            && let Err(error) = self.destroy()
        {
            eprintln!("The objects of a test may be left behind. {error}");
        }
    }
}

/// The process's environment, less what would change a test's variables, workspace or state.
fn environment() -> impl Iterator<Item = (OsString, OsString)> {
    let foreign = ["TF_VAR_", "TF_CLI_ARGS", "TF_WORKSPACE", "TF_DATA_DIR", "TF_ENCRYPTION", "TF_REATTACH_PROVIDERS"];
    std::env::vars_os()
        .filter(move |(name, _)| !foreign.iter().any(|it| name.as_encoded_bytes().starts_with(it.as_bytes())))
}

fn engine_error(detail: impl ToString) -> Error {
    Error::new("The engine reported an error").detail(detail.to_string())
}
