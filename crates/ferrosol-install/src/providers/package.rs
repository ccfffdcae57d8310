//! Fetching a package and checking it, out of sight.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ferrosol_hcl::Diagnostic;
use ferrosol_os as os;
use url::Url;

use super::{Build, folder};
use crate::archive::{self, Format, PROVIDER_BYTES};
use crate::disk::{self, Staging};
use crate::net::Auth;
use crate::{InstallObserver, Installer, Result, Trust, hash};

pub enum Location {
    Folder(PathBuf),
    Archive(PathBuf),
    Url(Url),
    /// With the login that it needs.
    Guarded(Url, Auth),
}

/// An origin's word on where a package is, and how to know it.
pub struct Offer {
    pub location: Location,
    /// The package must have one of these hashes, unless there are none.
    pub expected: BTreeSet<String>,
    /// Hashes of archives that may be locked: those that a signature covers, the one that `expected` proves, or
    /// those of a mirror that the user trusts.
    pub signed: BTreeSet<String>,
    pub trust: Trust,
}

impl Offer {
    pub fn unauthenticated(location: Location) -> Self {
        Self { location, expected: BTreeSet::new(), signed: BTreeSet::new(), trust: Trust::Unauthenticated }
    }
}

/// A package that is unpacked and is what its origin promised, but is not installed yet.
pub struct Package {
    pub staging: Staging,
    /// The zip that it came in, unless it is a link to a mirror's folder.
    pub archive: Option<PathBuf>,
    pub h1: String,
    pub zh: Option<String>,
    signed: BTreeSet<String>,
    pub trust: Trust,
}

impl Package {
    pub fn has_one_of(&self, hashes: &BTreeSet<String>) -> bool {
        hashes.contains(&self.h1) || self.zh.as_ref().is_some_and(|zh| hashes.contains(zh))
    }

    /// What a lock file records.
    pub fn hashes(&self) -> impl Iterator<Item = String> {
        self.signed.iter().chain([&self.h1]).cloned()
    }
}

impl Installer {
    /// Fetches and unpacks a package in a scratch folder under `parent`.
    pub(super) fn stage(
        &self,
        build: Build<'_>,
        offer: Offer,
        parent: &Path,
        observer: &dyn InstallObserver,
    ) -> Result<Package> {
        let (staging, name) = (Staging::new(parent)?, build.to_string());
        let unpacked = staging.package();
        let download = |url: &Url, auth: &Auth| {
            let path = staging.scratch("package.zip");
            self.network.download(url, auth, &path, PROVIDER_BYTES, (&name, observer)).map(|()| Some(path))
        };
        let archive = match offer.location {
            Location::Folder(dir) => disk::link_or_copy(&dir, &unpacked).map(|()| None)?,
            Location::Archive(path) => Some(path),
            Location::Url(url) => download(&url, &self.network.login_for(&url))?,
            Location::Guarded(url, auth) => download(&url, &auth)?,
        };
        let mismatch = || {
            let detail = format!("The download of {name} does not have the checksum that its source gives.");
            Diagnostic::error("Provider package is damaged", detail)
                .with_hint("Nothing was installed. Try again, and if it persists, tell whoever runs the source.")
        };
        let zh = archive.as_deref().map(hash::of_archive).transpose()?;
        // Where the archive's own hash settles it, a wrong one is never opened.
        let rests_on_archive = !offer.expected.is_empty() && offer.expected.iter().all(|hash| hash.starts_with("zh:"));
        if rests_on_archive && !zh.as_ref().is_some_and(|zh| offer.expected.contains(zh)) {
            return Err(mismatch());
        }
        let h1 = match &archive {
            Some(archive) => {
                archive::unpack(archive, Format::Zip, &unpacked, PROVIDER_BYTES, &name, observer)?;
                let program = folder::executable(&unpacked, build.provider)?;
                os::make_executable(&program).map_err(disk::cannot("set the permissions of", &program))?;
                hash::of_folder(&unpacked)?
            }
            None => folder::executable(&unpacked, build.provider).and_then(|_| self.hashes.of_folder(&unpacked))?,
        };
        let package = Package { staging, archive, h1, zh, signed: offer.signed, trust: offer.trust };
        if offer.expected.is_empty() || package.has_one_of(&offer.expected) { Ok(package) } else { Err(mismatch()) }
    }
}

pub(super) fn differs_from_lock(build: Build<'_>) -> Diagnostic {
    let detail = format!("The package of {build} has none of the hashes in {}.", crate::LOCK_FILE);
    Diagnostic::error("Provider does not match the lock file", detail).with_hint(format!(
        "It may have been tampered with. If the lock file was only made on another platform, add this one with \
         \"ferrosol providers lock -platform={}\".",
        build.platform
    ))
}
