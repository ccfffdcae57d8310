//! Installing the providers of a working folder, and recording them in its lock file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ferrosol_hcl::{Diagnostic, Diagnostics};
use ferrosol_lang::Constraints;
use ferrosol_model::addr::ProviderSource;

use super::package::differs_from_lock;
use super::{Build, LockReport, Origin, Platform, Requirements, all_of, check_address, folder};
use crate::disk::{self, Staging};
use crate::{InstallEvent, InstallObserver, Installer, LOCK_FILE, LockFile, LockedProvider, Result, Trust, parallel};

#[derive(Debug, Default)]
pub struct InstallOptions {
    /// Choose the newest versions, whatever is locked.
    pub upgrade: bool,
    /// Never write the lock file, and fail if it lacks a provider or has one too many.
    pub read_only_lock_file: bool,
    /// If there are any, the only places to install from.
    pub plugin_dirs: Vec<PathBuf>,
}

enum How {
    AlreadyThere,
    FromCache,
    Fetched(Trust),
}

impl Installer {
    /// Installs what the configuration and the state need, side by side. After any failure the lock file stays as it was.
    pub fn install_providers(
        &self,
        required: &Requirements,
        in_state: &[ProviderSource],
        options: &InstallOptions,
        observer: &dyn InstallObserver,
    ) -> Result<LockReport, Diagnostics> {
        let needed = self.needed(required, in_state);
        all_of(needed.iter().map(|(provider, wanted)| check_requirement(provider, wanted)).collect())?;
        let (mut locks, mut pending) = (BTreeMap::new(), Vec::new());
        for (provider, wanted) in &needed {
            let locked = self.lock_file.providers.get(provider);
            if provider.is_built_in() {
                observer.event(InstallEvent::BuiltIn(provider));
            } else if self.is_supplied(provider) {
                observer.event(InstallEvent::Skipping(provider));
                locks.extend(locked.map(|lock| (provider.clone(), lock.clone())));
            } else {
                let keeps = locked.is_some() && !options.upgrade;
                observer.event(if keeps {
                    InstallEvent::ReusingLock(provider)
                } else {
                    InstallEvent::Finding(provider, wanted)
                });
                pending.push((provider, wanted));
            }
        }
        if options.read_only_lock_file {
            self.check_locked(&needed, pending.iter().map(|(provider, _)| *provider))?;
        }

        let installed = parallel::map(&pending, |(provider, wanted)| self.install(provider, wanted, options, observer));
        let mut for_one_platform = Vec::new();
        for ((provider, _), (lock, how)) in pending.into_iter().zip(all_of(installed)?) {
            observer.event(match &how {
                How::AlreadyThere => InstallEvent::AlreadyInstalled(provider, &lock.version),
                How::FromCache => InstallEvent::LinkedFromCache(provider, &lock.version),
                How::Fetched(trust) => InstallEvent::Installed(provider, &lock.version, trust),
            });
            if lock.hashes.len() == 1 && self.locked_hashes(provider, &lock.version).is_empty() {
                for_one_platform.push(provider.short());
            }
            locks.insert(provider.clone(), lock);
        }

        let updated = self.lock_file.with_providers(locks);
        if options.read_only_lock_file {
            if !updated.selects_the_same(&self.lock_file) {
                let detail = format!("Hashes were learnt that {LOCK_FILE} lacks, but it is read-only in this run.");
                observer.warning(Diagnostic::warning("The lock file was not updated", detail));
            }
            return Ok(LockReport::Unchanged);
        }
        if !for_one_platform.is_empty() {
            observer.warning(one_platform_only(&for_one_platform));
        }
        if updated.selects_the_same(&self.lock_file) { Ok(LockReport::Unchanged) } else { Ok(self.save(&updated)?) }
    }

    pub(super) fn save(&self, updated: &LockFile) -> Result<LockReport> {
        if updated.providers == self.lock_file.providers {
            return Ok(LockReport::Unchanged);
        }
        updated.write(&self.folder)?;
        Ok(if self.lock_file.providers.is_empty() { LockReport::Created } else { LockReport::Updated })
    }

    /// The hashes that the lock file has for exactly this version.
    pub(super) fn locked_hashes(
        &self,
        provider: &ProviderSource,
        version: &ferrosol_lang::Version,
    ) -> BTreeSet<String> {
        let lock = self.lock_file.providers.get(provider).filter(|lock| lock.version == *version);
        lock.map(|lock| lock.hashes.clone()).unwrap_or_default()
    }

    fn check_locked<'a>(
        &self,
        needed: &Requirements,
        to_install: impl Iterator<Item = &'a ProviderSource>,
    ) -> Result<()> {
        let locked = &self.lock_file.providers;
        let missing =
            to_install.filter(|provider| !locked.contains_key(provider)).map(|provider| format!("lacks {provider}"));
        let unused = locked.keys().filter(|provider| !needed.contains_key(provider));
        let problems: Vec<String> =
            missing.chain(unused.map(|provider| format!("has {provider}, which is not needed"))).collect();
        if problems.is_empty() {
            return Ok(());
        }
        let detail = format!("{LOCK_FILE} {}.", problems.join(", and "));
        Err(Diagnostic::error("The lock file is out of date", detail)
            .with_hint("Run \"ferrosol init\" without -lockfile=readonly, and commit the result."))
    }

    fn install(
        &self,
        provider: &ProviderSource,
        wanted: &Constraints,
        options: &InstallOptions,
        observer: &dyn InstallObserver,
    ) -> Result<(LockedProvider, How)> {
        let origins = self.origins(provider, &options.plugin_dirs);
        let locked = if options.upgrade { None } else { self.locked_version(provider, wanted)? };
        let version =
            locked.map_or_else(|| self.newest(&origins, provider, wanted, observer), |locked| Ok(locked.clone()))?;
        let mut hashes = self.locked_hashes(provider, &version);
        let build = Build { provider, version: &version, platform: &Platform::current() };
        let how = self.place(build, &origins, &mut hashes, observer)?;
        // As in Terraform, an entry for what is already installed stays as it was written.
        let kept = self.lock_file.providers.get(provider).filter(|_| matches!(how, How::AlreadyThere));
        Ok((kept.cloned().unwrap_or(LockedProvider { version, constraints: wanted.clone(), hashes }), how))
    }

    /// Puts a package that has one of `hashes` (or any, if there are none) in the data folder, and adds its own.
    fn place(
        &self,
        build: Build<'_>,
        origins: &[Origin],
        hashes: &mut BTreeSet<String>,
        observer: &dyn InstallObserver,
    ) -> Result<How> {
        let root = self.in_data_dir("providers");
        let target = folder::unpacked(&root, build);
        let hash_of =
            |dir: &Path| folder::executable(dir, build.provider).and_then(|_| self.hashes.of_folder(dir)).ok();
        if !hashes.is_empty() && hash_of(&target).is_some_and(|hash| hashes.contains(&hash)) {
            return Ok(How::AlreadyThere);
        }

        let cache = self.settings.plugin_cache.as_deref();
        let cached = cache.map(|cache| folder::unpacked(cache, build));
        if let Some((dir, hash)) = cached.as_deref().and_then(|dir| Some((dir, hash_of(dir)?)))
            && (hashes.contains(&hash) || self.settings.cache_may_break_lock_file && hashes.is_empty())
        {
            link_into(&root, dir, &target)?;
            hashes.insert(hash);
            return Ok(How::FromCache);
        }

        if let Some(h1) = self.install_cached(build, hashes, &root, &target)? {
            hashes.insert(h1);
            return Ok(How::FromCache);
        }

        let offer = self.offer(origins, build)?;
        if hashes.is_empty()
            && let Some(h1) = self.install_cached(build, &offer.expected, &root, &target)?
        {
            hashes.extend(offer.signed.into_iter().chain([h1]));
            return Ok(How::Fetched(offer.trust));
        }
        // A read-only cache is passed over.
        let cache = cache.filter(|cache| Staging::new(cache).is_ok());
        let package = self.stage(build, offer, cache.unwrap_or(&root), observer)?;
        if !hashes.is_empty() && !package.has_one_of(hashes) {
            return Err(differs_from_lock(build));
        }
        hashes.extend(package.hashes());
        match cache.and(cached) {
            Some(cached) => {
                // Another run may be using the cached copy, or be putting it there at this moment.
                let is_cached = || hash_of(&cached).is_some_and(|hash| hash == package.h1);
                if !is_cached() {
                    package.staging.commit(&cached).or_else(|error| if is_cached() { Ok(()) } else { Err(error) })?;
                }
                link_into(&root, &cached, &target)?;
            }
            // The mirror may be the data folder itself, where a link would replace its own package.
            None if is_same_folder(&package.staging.package(), &target) => {}
            None => {
                self.keep_in_cache(build, &package);
                package.staging.commit(&target)?;
            }
        }
        Ok(How::Fetched(package.trust))
    }
}

fn link_into(root: &Path, package: &Path, target: &Path) -> Result<()> {
    // Some users point the cache at the data folder itself, where a link would replace its own package.
    if is_same_folder(package, target) {
        return Ok(());
    }
    let staging = Staging::new(root)?;
    disk::link_or_copy(package, &staging.package())?;
    staging.commit(target)
}

fn is_same_folder(one: &Path, other: &Path) -> bool {
    one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
}

fn check_requirement(provider: &ProviderSource, wanted: &Constraints) -> Result<()> {
    if provider.is_built_in() && !wanted.is_empty() {
        let detail = format!("{provider} is built in, so it has no versions to choose from.");
        return Err(Diagnostic::error("Invalid provider version", detail).with_hint("Remove the version constraint."));
    }
    check_address(provider)
}

fn one_platform_only(providers: &[String]) -> Diagnostic {
    let detail = format!(
        "A mirror or cache vouches only for its own copy, so these are locked for {} alone: {}.",
        Platform::current(),
        providers.join(", ")
    );
    Diagnostic::warning("The lock file covers one platform", detail)
        .with_hint("If others in your team use another, add it with \"ferrosol providers lock -platform=OS_ARCH\".")
}
