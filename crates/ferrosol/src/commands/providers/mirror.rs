//! `ferrosol providers mirror`

use std::path::PathBuf;

use super::PackageFlags;
use crate::progress::InstallProgress;
use crate::{Context, Outcome, Status};

/// Copy the providers that the configuration needs from their registries into a folder.
///
/// The folder then serves as a filesystem mirror or, behind a web server, as a network mirror.
#[derive(clap::Args)]
pub struct Args {
    /// The mirror's folder. What it already holds is kept.
    folder: PathBuf,
    /// Copy the newest versions that are allowed, and not the locked ones.
    #[arg(long, default_value_t = true)]
    lock_file: bool,
    #[command(flatten)]
    packages: PackageFlags,
}

pub fn run(args: Args, context: &'static Context) -> Outcome {
    let (project, required) = args.packages.open(context, &[])?;
    project.check_has_configuration()?;
    let progress = InstallProgress::new(&context.ui);
    project.installer()?.mirror_providers(
        &required,
        &args.folder,
        &args.packages.platform,
        args.lock_file,
        &progress,
    )?;
    Ok(Status::Success)
}
