//! The files that a command's arguments name.

use std::path::{Path, PathBuf};

use clap::ArgMatches;
use ferrosol_core::overwriting;
use ferrosol_hcl::Diagnostic;

/// The flags that replace a file with a result, by clap's ids.
const OUTPUTS: [(&str, &str); 3] = [("json_into", "-json-into"), ("out", "-out"), ("junit_xml", "-junit-xml")];

/// Each with the id of its argument.
#[derive(Default)]
pub struct NamedFiles(Vec<(String, PathBuf)>);

impl NamedFiles {
    pub fn of(matches: &ArgMatches) -> Self {
        if let Some((_, inner)) = matches.subcommand() {
            return Self::of(inner);
        }
        let is_path = |id: &&str| *id == "var-file" || matches.try_get_many::<PathBuf>(id).is_ok();
        let ids = matches.ids().map(clap::Id::as_str).filter(is_path);
        let files = ids.flat_map(|id| matches.get_raw(id).into_iter().flatten().map(move |path| (id, path)));
        Self(files.map(|(id, path)| (id.to_owned(), path.into())).collect())
    }

    /// Fails if a result would take the place of a state, an input or another argument's file.
    pub fn check(&self) -> Result<(), Diagnostic> {
        for (id, flag) in OUTPUTS {
            let Some((_, path)) = self.0.iter().find(|file| file.0 == id) else { continue };
            overwriting::check(Path::new(""), path, flag)?;
            overwriting::check_apart(path, flag, self.0.iter().filter(|file| file.0 != id).map(|file| &*file.1))?;
        }
        Ok(())
    }
}
