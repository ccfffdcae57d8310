//! The one file that holds the plans of all roots.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use ferrosol_hcl::Diagnostic;
use ferrosol_model::saved_plan::estate::{self as format, SavedRoot};

use super::declared::{self, Declared};
use super::{Estate, EstatePlan};
use crate::plan::unreadable;
use crate::threads::enter;
use crate::{Host, PlanOptions, Result, RootOptions, files, overwriting};

impl EstatePlan {
    /// Writes the file, readable by its owner alone. It never replaces a state or an input.
    pub fn save(&self, path: &Path) -> Result<()> {
        enter(|| {
            let (estate, target) = (&self.estate, self.estate.folder.join(path));
            overwriting::check(&estate.folder, path, "-out")?;
            let plans = estate.each(|index, member| match &self.plans[index] {
                Some(plan) => plan.check_may_save(&target).and_then(|()| plan.to_bytes()),
                None => {
                    member.root.check_may_overwrite(&target, member.root.keeps_state_in(&target)).map(|()| Vec::new())
                }
            })?;
            let roots = estate.members.iter().zip(&plans).map(|(member, plan)| SavedRoot {
                name: member.label.name.clone(),
                path: member.label.path.clone(),
                needs: member.needs.clone(),
                size: plan.len(),
            });
            let roots: Vec<_> = roots.collect();
            let written = files::create_private(&target).and_then(|file| format::write(&roots, &plans, file));
            Ok(written.map_err(|error| files::failure("Cannot save the plan", path, &error))?)
        })
    }

    /// Reads a saved plan in the folder in which it was made. `None` means that the file is not a plan of many roots.
    /// The roots' keys, environment and ephemeral variables are not in it, and come from where they did before.
    pub fn load(host: &Host, folder: &Path, path: &Path, options: &RootOptions) -> Result<Option<Self>> {
        enter(|| {
            let mut estate = Estate::empty(host, folder, options)?;
            // A pipe can be read only once, and what goes wrong with another file is for its own reader to say.
            let (file, mut start) = (estate.folder.join(path), Vec::new());
            let _ = file.is_file().then(|| std::fs::File::open(&file)?.take(64).read_to_end(&mut start));
            if !format::is_estate_plan(&start) {
                return Ok(None);
            }
            let bytes = files::read(&estate.folder, path)?;
            let saved = format::read(&bytes).map_err(|error| unreadable(path, &error))?;
            let listed = declared::read(&estate.folder)?;
            let listed = listed.as_ref().map(|all| all.iter().map(|root| (root.name.as_str(), root)).collect());
            let declared = saved.iter().map(|(root, _)| declaration(root, listed.as_ref(), &estate.folder));
            estate.open_members(&declared.collect::<Result<Vec<_>, _>>()?, options)?;
            let plans = estate.each(|index, member| {
                let Some(bytes) = Some(saved[index].1).filter(|bytes| !bytes.is_empty()) else { return Ok(None) };
                Ok(Some(member.root.decode_plan(bytes.to_vec())?.map_err(|error| unreadable(path, &error))?))
            })?;
            for ((member, plan), (root, _)) in estate.members.iter_mut().zip(&plans).zip(saved) {
                member.needs = root.needs;
                member.place = plan.as_ref().and_then(|plan| plan.root.place(&member.backend_config).ok());
            }
            Ok(Some(Self { estate, plans, errors: Default::default() }))
        })
    }

    /// Refuses flags that ask for less than a saved plan does, and warns of those that have no effect.
    pub fn check_flags(&self, typed: &PlanOptions) -> Result<()> {
        let check =
            |index: usize, _: &_| self.plans[index].iter().try_for_each(|plan| plan.check_before_locking(typed));
        enter(|| self.check().and_then(|()| self.estate.each(check)).map(drop))
    }
}

fn declaration(
    root: &SavedRoot,
    listed: Option<&HashMap<&str, &Declared>>,
    folder: &Path,
) -> Result<Declared, Diagnostic> {
    let found = match listed {
        Some(listed) => listed.get(root.name.as_str()).copied().filter(|it| it.path == root.path).cloned(),
        None => (root.name == root.path).then(|| Declared::plain(&root.name, &root.path)),
    };
    found.filter(|found| folder.join(&found.path).is_dir()).ok_or_else(|| {
        let detail = format!("It has the root {:?} in {}, and this folder has none such.", root.name, root.path);
        Diagnostic::error("The plan is for other roots", detail).with_hint("Use it in the folder in which it was made.")
    })
}
