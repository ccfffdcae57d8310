//! The schemas of a provider package, kept on disk as the provider sent them.
//!
//! A file is the two response messages and then a footer: the key, the first message's length (8 bytes,
//! little-endian), the protocol version, the CRC-32 of all that, and a mark with the format's
//! version. A file that is anything else is a miss, and is replaced.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ferrosol_change::{Protocol, ProviderSchema};
use sha2::{Digest, Sha256};

const FORMAT: &[u8; 18] = b"ferrosol-schemas-1";

#[derive(Clone, Debug, PartialEq)]
pub struct RawSchemas {
    pub protocol: Protocol,
    pub schemas: Vec<u8>,
    pub identities: Vec<u8>,
}

#[derive(Clone, Debug)]
pub struct CacheEntry {
    folder: PathBuf,
    key: [u8; 32],
}

/// Whether the provider would give the same schemas in another run.
///
/// One that must be asked anyway need not. And the older Go SDK calls a setting required only for as long as no
/// environment variable supplies it, so a remembered answer would refuse a user who has just set that variable.
pub fn is_stable(schemas: &ProviderSchema) -> bool {
    schemas.capabilities.schema_optional
        && !schemas.provider.block.attributes().values().any(|setting| setting.required)
}

impl CacheEntry {
    pub fn new(folder: PathBuf, package_hash: &str, switches: &[(OsString, OsString)]) -> Self {
        let mut key = Sha256::new_with_prefix(package_hash);
        for part in switches.iter().flat_map(|(name, value)| [name, value]) {
            key.update([0]);
            key.update(part.as_encoded_bytes());
        }
        Self { folder, key: key.finalize().into() }
    }

    fn path(&self) -> PathBuf {
        self.folder.join(Path::new(&hex::encode(self.key)).with_extension("schemas"))
    }

    pub fn load(&self) -> Option<RawSchemas> {
        let mut file = std::fs::read(self.path()).ok()?;
        let (checked, checksum) = file.strip_suffix(FORMAT)?.split_last_chunk()?;
        if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
            return None;
        }
        let (protocol, rest) = match checked.split_last()? {
            (5, rest) => (Protocol::V5, rest),
            (6, rest) => (Protocol::V6, rest),
            _ => return None,
        };
        let (rest, length) = rest.split_last_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
        let identities = rest.strip_suffix(&self.key)?.get(length..)?.to_vec();
        file.truncate(length);
        Some(RawSchemas { protocol, schemas: file, identities })
    }

    /// Readers see the old file or the new one, never a part of either.
    pub fn store(&self, raw: &RawSchemas) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        let length = (raw.schemas.len() as u64).to_le_bytes();
        let protocol = [if raw.protocol == Protocol::V5 { 5 } else { 6 }];
        let mut checksum = crc32fast::Hasher::new();
        for part in [&raw.schemas[..], &raw.identities, &self.key, &length, &protocol] {
            checksum.update(part);
            file.write_all(part)?;
        }
        file.write_all(&[&checksum.finalize().to_le_bytes()[..], FORMAT].concat())?;
        file.persist(self.path())?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> (tempfile::TempDir, CacheEntry, RawSchemas) {
        let folder = tempfile::tempdir().unwrap();
        let entry = CacheEntry::new(folder.path().join("schemas"), "h1:a", &[]);
        let raw = RawSchemas { protocol: Protocol::V5, schemas: b"abc".to_vec(), identities: b"de".to_vec() };
        entry.store(&raw).unwrap();
        (folder, entry, raw)
    }

    #[test]
    fn format_1_still_opens() {
        let (_folder, entry, raw) = sample();
        std::fs::write(entry.path(), include_bytes!("../../tests/fixtures/format-1.schemas")).unwrap();
        assert_eq!(entry.load(), Some(raw));
    }

    #[test]
    fn a_required_setting_may_depend_on_the_environment() {
        for (flag, expected) in [("optional", true), ("required", false)] {
            let settings = serde_json::json!({"attributes": {"token": {"type": "string", flag: true}}});
            let json = serde_json::json!({"provider": {"block": settings}}).to_string();
            let mut schemas = ProviderSchema::from_json(&json).unwrap();
            schemas.capabilities.schema_optional = true;
            assert_eq!(is_stable(&schemas), expected);
        }
    }

    #[test]
    fn any_damage_is_a_miss() {
        let (_folder, entry, raw) = sample();
        assert_eq!(entry.load(), Some(raw));
        let whole = std::fs::read(entry.path()).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&flipped[..], &whole[..position]] {
                std::fs::write(entry.path(), damaged).unwrap();
                assert_eq!(entry.load(), None, "byte {position}");
            }
        }
    }

    #[test]
    fn the_file_of_another_package_or_environment_is_a_miss() {
        let (_folder, entry, _) = sample();
        for (hash, switches) in [("h1:b", vec![]), ("h1:a", vec![("X_BETA".into(), "1".into())])] {
            let other = CacheEntry::new(entry.folder.clone(), hash, &switches);
            std::fs::write(other.path(), std::fs::read(entry.path()).unwrap()).unwrap();
            assert_eq!(other.load(), None);
        }
    }
}
