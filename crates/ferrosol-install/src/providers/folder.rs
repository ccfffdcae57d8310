//! The layout of providers on disk, which filesystem mirrors, the plugin cache and `.terraform/providers` share.

use std::path::{Path, PathBuf};

use ferrosol_hcl::Diagnostic;
use ferrosol_lang::Version;
use ferrosol_model::addr::ProviderSource;

use super::package::{Location, Offer};
use super::{Build, Platform};
use crate::{Result, disk};

pub fn provider_dir(root: &Path, provider: &ProviderSource) -> PathBuf {
    root.join(&*provider.host).join(&*provider.namespace).join(&*provider.type_name)
}

pub(super) fn unpacked(root: &Path, build: Build<'_>) -> PathBuf {
    provider_dir(root, build.provider).join(build.version.to_string()).join(build.platform.to_string())
}

pub(super) fn packed(root: &Path, build: Build<'_>) -> PathBuf {
    let Build { provider, version, platform } = build;
    provider_dir(root, provider).join(format!("terraform-provider-{}_{version}_{platform}.zip", provider.type_name))
}

/// Every package of a provider under `root`, packed or not, with its path.
pub fn packages(root: &Path, provider: &ProviderSource) -> Vec<(Version, Platform, PathBuf)> {
    let (dir, prefix) = (provider_dir(root, provider), format!("terraform-provider-{}_", provider.type_name));
    let mut found = Vec::new();
    let mut add = |version: &str, platform: &str, path: PathBuf| {
        if let (Ok(version), Ok(platform)) = (version.parse(), platform.parse()) {
            found.push((version, platform, path));
        }
    };
    for name in disk::names(&dir) {
        let path = dir.join(&name);
        match name.strip_prefix(&prefix).and_then(|rest| rest.strip_suffix(".zip")?.split_once('_')) {
            Some((version, platform)) => add(version, platform, path),
            None => disk::names(&path).iter().for_each(|platform| add(&name, platform, path.join(platform))),
        }
    }
    found
}

pub(super) fn offer(root: &Path, build: Build<'_>) -> Option<Offer> {
    let mut packages = packages(root, build.provider).into_iter();
    let (.., path) = packages.find(|(version, platform, _)| version == build.version && platform == build.platform)?;
    Some(Offer::unauthenticated(if path.is_dir() { Location::Folder(path) } else { Location::Archive(path) }))
}

/// The provider's program in an unpacked package.
pub fn executable(package: &Path, provider: &ProviderSource) -> Result<PathBuf> {
    let expected = format!("terraform-provider-{}", provider.type_name);
    let is_named = |name: &String| {
        name.strip_prefix(&expected).is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.']))
    };
    let mut candidates = disk::names(package).into_iter().filter(is_named).map(|name| package.join(name));
    candidates.find(|path| path.is_file()).ok_or_else(|| {
        let detail = format!("The package of {provider} has no file whose name starts with {expected}.");
        Diagnostic::error("Provider package without a program", detail)
    })
}
