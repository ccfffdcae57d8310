//! The network mirror protocol.

use std::collections::{BTreeMap, BTreeSet};

use ferrosol_lang::Version;
use ferrosol_model::addr::ProviderSource;
use serde::{Deserialize, Serialize};
use url::Url;

use super::Build;
use super::package::{Location, Offer};
use crate::net::{Document, Network};
use crate::{Result, Trust};

/// A provider's `index.json`.
#[derive(Serialize, Deserialize)]
pub struct Index {
    pub versions: BTreeMap<String, serde_json::Value>,
}

/// A provider's `VERSION.json`, with an archive for each platform.
#[derive(Default, Serialize, Deserialize)]
pub struct Release {
    pub archives: BTreeMap<String, Archive>,
}

#[derive(Serialize, Deserialize)]
pub struct Archive {
    pub hashes: Option<BTreeSet<String>>,
    pub url: String,
}

fn find(network: &Network, base: &Url, provider: &ProviderSource, file: &str) -> Result<Option<Document>> {
    network.service_at(base)?.find(&[&provider.host, &provider.namespace, &provider.type_name, file])
}

pub fn versions(network: &Network, base: &Url, provider: &ProviderSource) -> Result<Vec<Version>> {
    let Some(document) = find(network, base, provider, "index.json")? else { return Ok(Vec::new()) };
    Ok(document.json::<Index>()?.versions.keys().filter_map(|version| version.parse().ok()).collect())
}

pub(super) fn offer(network: &Network, base: &Url, build: Build<'_>) -> Result<Option<Offer>> {
    let Some(document) = find(network, base, build.provider, &format!("{}.json", build.version))? else {
        return Ok(None);
    };
    let Some(archive) = document.json::<Release>()?.archives.remove(&build.platform.to_string()) else {
        return Ok(None);
    };
    let offer = Offer::unauthenticated(Location::Url(document.link(&archive.url)?));
    Ok(Some(match archive.hashes.filter(|hashes| !hashes.is_empty()) {
        Some(expected) => Offer { expected, trust: Trust::Checksum, ..offer },
        None => offer,
    }))
}
