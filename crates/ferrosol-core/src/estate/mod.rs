//! Many roots that read each other's states, planned and applied as one.
//!
//! ```text
//! Estate ─plan─▶ EstatePlan ─apply─▶ EstateApplied
//! ```
//!
//! Each root keeps its ordinary state and gets an ordinary plan. What joins them is [`neighbours`]: while a root is
//! planned, its `terraform_remote_state` blocks get the outputs that the other roots' plans lead to.

mod applying;
mod changed;
pub(crate) mod declared;
mod discovery;
mod graph;
mod label;
pub(crate) mod neighbours;
mod planning;
mod preparing;
mod rendering;
mod saved;
mod schedule;
pub(crate) mod shared;
mod survey;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferrosol_backend::Place;
use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::VarFlag;

pub use self::applying::EstateApplied;
use self::declared::Declared;
use self::label::Label;
pub use self::planning::EstatePlan;
pub use self::rendering::{Format, RootListing};
use self::shared::Shared;
use crate::threads::enter;
use crate::{Host, Result, Root, RootOptions};

/// Which roots to work on. If both are given, a root must meet both.
#[derive(Clone, Default)]
pub struct RootSelection {
    /// Only these, unless it is empty.
    pub names: Vec<String>,
    /// Only those that differ from this commit, and all downstream of them.
    pub changed_since: Option<String>,
}

/// The selected roots of a folder.
#[derive(Clone)]
pub struct Estate {
    host: Host,
    folder: PathBuf,
    /// Each comes after those that it needs.
    members: Vec<Member>,
    /// How many roots are worked on at once.
    workers: usize,
    /// What could not be worked out about the order. It does not matter to `init` or `validate`.
    doubts: Diagnostics,
}

#[derive(Clone)]
struct Member {
    label: Arc<Label>,
    root: Root,
    backend_config: Vec<String>,
    /// Where its state is, if that can be told.
    place: Option<Place>,
    /// The selected roots that it needs, directly or through roots that are not selected.
    needs: Vec<usize>,
    /// It is declared to come `after` other roots, so no output tells what it takes from them.
    comes_after: bool,
    /// The roots that need it, and are not selected.
    left_out: Vec<String>,
}

impl Estate {
    /// Finds the roots under a folder, or reads its `ferrosol.hcl`, and works out their order. It takes no `init`.
    /// `options` apply to every root, and their files are named from this folder.
    pub fn open(host: &Host, folder: &Path, options: RootOptions, selection: &RootSelection) -> Result<Self> {
        enter(|| {
            let mut estate = Self::empty(host, folder, &options)?;
            let declared = match declared::read(&estate.folder)? {
                Some(declared) => declared,
                None => discovery::find(&estate.host, &estate.folder)?,
            };
            estate.open_members(&declared, &options)?;
            estate.check_assignments(&options)?;
            let doubts = estate.survey(&declared)?;
            let selected = estate.selected(selection)?;
            estate.doubts = doubts.into_iter().zip(&selected).filter(|(_, is)| **is).flat_map(|(it, _)| it).collect();
            estate.members = graph::arranged(estate.members, &selected);
            Ok(estate)
        })
    }

    fn empty(host: &Host, folder: &Path, options: &RootOptions) -> Result<Self> {
        let real = ferrosol_os::real_path(&host.absolute(folder)?);
        let folder = real.map_err(|error| crate::files::failure("Cannot open the folder", folder, &error))?;
        let (mut host, workers) = (host.clone(), options.parallelism.map_or(10, usize::from));
        // `path.cwd` is each root's own folder, as it is for someone who goes from root to root.
        (host.shared, host.working_folder) = (Some(Arc::new(Shared::new(workers))), None);
        Ok(Self { host, folder, members: Vec::new(), workers, doubts: Diagnostics::new() })
    }

    fn open_members(&mut self, declared: &[Declared], options: &RootOptions) -> Result<()> {
        let open = |index: usize| {
            let declared = &declared[index];
            let label = Arc::new(Label::new(&declared.name, &declared.path));
            let host = self.host.clone().with_observer(label.observer(&self.host.observer));
            let opened = Root::open_with(&host, self.folder.join(&declared.path), self.options_of(declared, options));
            let root = opened.and_then(Root::without_foreign_assignments).map_err(|error| label.on_all(error))?;
            let (backend_config, comes_after) = (declared.backend_config.clone(), !declared.after.is_empty());
            Ok(Member {
                label,
                root,
                backend_config,
                place: None,
                needs: Vec::new(),
                comes_after,
                left_out: Vec::new(),
            })
        };
        self.members = schedule::each(declared.len(), self.workers, &self.host, open)?;
        Ok(())
    }

    fn options_of(&self, declared: &Declared, options: &RootOptions) -> RootOptions {
        let typed = options.variables.iter().map(|flag| match flag {
            VarFlag::File(path) => VarFlag::File(self.folder.join(path)),
            assignment => assignment.clone(),
        });
        let data_dir = self.host.environment.path("TF_DATA_DIR").unwrap_or(Path::new(".terraform"));
        let own_data_dir =
            || data_dir.join("roots").join(declared.name.replace('%', "%25").replace('/', "%2F").replace('.', "%2E"));
        RootOptions {
            variables: declared.var_files.iter().map(|path| VarFlag::File(path.into())).chain(typed).collect(),
            environment: [&options.environment[..], &declared.environment].concat(),
            workspace: declared.workspace.clone(),
            data_dir: (declared.shares_folder || data_dir.is_absolute()).then(own_data_dir),
            ..options.clone()
        }
    }

    /// A `-var` goes to the roots that declare it, so a misspelt one would go to none.
    fn check_assignments(&self, options: &RootOptions) -> Result<(), Diagnostic> {
        let is_taken = |flag: &&VarFlag| self.members.iter().any(|member| member.root.flags().contains(flag));
        let mut assignments = options.variables.iter().filter(|flag| matches!(flag, VarFlag::Assignment(_)));
        let Some(VarFlag::Assignment(text)) = assignments.find(|flag| !is_taken(flag)) else { return Ok(()) };
        let detail = format!("-var sets {:?}, which no root declares.", text.split('=').next().unwrap_or_default());
        Err(Diagnostic::error("Value for undeclared variable", detail).with_hint("Correct its name, or leave it out."))
    }

    fn selected(&self, selection: &RootSelection) -> Result<Vec<bool>> {
        let names = || self.members.iter().map(|member| member.label.name.as_str());
        if let Some(name) = selection.names.iter().find(|name| !names().any(|known| known == *name)) {
            let error = Diagnostic::error("No such root", format!("There is no root named {name:?}."));
            return Err(error.with_hint("\"ferrosol roots\" lists them.").suggesting(name, names()).into());
        }
        let changed = selection.changed_since.as_ref().map(|commit| self.changed_since(commit)).transpose()?;
        let is_selected = |(index, name): (usize, &str)| {
            (selection.names.is_empty() || selection.names.iter().any(|it| it == name))
                && changed.as_ref().is_none_or(|changed| changed[index])
        };
        Ok(names().enumerate().map(is_selected).collect())
    }

    /// Runs the same work on every root, in no order, and fails with the errors of all.
    fn each<T: Send>(&self, work: impl Fn(usize, &Member) -> Result<T> + Sync) -> Result<Vec<T>> {
        schedule::each(self.members.len(), self.workers, &self.host, |index| {
            let member = &self.members[index];
            work(index, member).map_err(|error| member.label.on_all(error))
        })
    }

    fn needs(&self) -> Vec<Vec<usize>> {
        self.members.iter().map(|member| member.needs.clone()).collect()
    }
}
