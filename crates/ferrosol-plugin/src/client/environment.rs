//! What a provider's environment gains over the engine's.

use std::ffi::OsString;
use std::path::Path;

/// Settings that make providers cheaper, leaving out any that the user has an opinion on.
///
/// Providers written in Go format trace logs unless told not to, and by default collect garbage each
/// time that their small heap doubles.
pub fn tuning(executable: &Path, is_set: impl Fn(&str) -> bool) -> Vec<(String, &'static str)> {
    let mut settings = Vec::new();
    if !is_set("TF_LOG") && !is_set("TF_LOG_PROVIDER") {
        settings.push(("TF_LOG_SDK".to_owned(), "off"));
        settings.extend(provider_name(executable).map(|name| (format!("TF_LOG_PROVIDER_{name}"), "off")));
    }
    if !is_set("GOMEMLIMIT") {
        settings.push(("GOGC".to_owned(), "400"));
    }
    settings.retain(|(name, _)| !is_set(name));
    settings
}

/// `terraform-provider-google-beta_v1.0.0` gives `GOOGLE_BETA`.
fn provider_name(executable: &Path) -> Option<String> {
    let rest = executable.file_name()?.to_str()?.strip_prefix("terraform-provider-")?;
    Some(rest.split(['_', '.']).next()?.to_uppercase().replace('-', "_"))
}

/// The variables by which providers are known to switch parts of their schema on, in a fixed order.
pub fn schema_switches(variables: impl Iterator<Item = (OsString, OsString)>) -> Vec<(OsString, OsString)> {
    const MARKERS: [&str; 6] = ["BETA", "ALPHA", "EXPERIMENT", "PREVIEW", "FEATURE", "TF_X_"];
    let is_switch = |name: &str| !name.starts_with("TF_VAR_") && MARKERS.iter().any(|marker| name.contains(marker));
    let mut switches: Vec<_> = variables.filter(|(name, _)| name.to_str().is_some_and(is_switch)).collect();
    switches.sort();
    switches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tuning_yields_to_the_user() {
        for (set, expected) in [
            ("", "TF_LOG_SDK TF_LOG_PROVIDER_GOOGLE_BETA GOGC"),
            ("TF_LOG", "GOGC"),
            ("TF_LOG_PROVIDER", "GOGC"),
            ("TF_LOG_SDK", "TF_LOG_PROVIDER_GOOGLE_BETA GOGC"),
            ("TF_LOG_PROVIDER_GOOGLE_BETA", "TF_LOG_SDK GOGC"),
            ("GOGC", "TF_LOG_SDK TF_LOG_PROVIDER_GOOGLE_BETA"),
            ("GOMEMLIMIT", "TF_LOG_SDK TF_LOG_PROVIDER_GOOGLE_BETA"),
        ] {
            let settings = tuning(Path::new("/x/terraform-provider-google-beta_v1.2.3_x5"), |name| name == set);
            assert_eq!(settings.into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(" "), expected, "{set}");
        }
    }

    #[test]
    fn only_switches_are_part_of_the_cache_key() {
        let names = ["HOME", "TF_X_MANIFEST", "TF_VAR_BETA", "ARM_FIVEPOINTZERO_BETA"];
        let switches = schema_switches(names.into_iter().map(|name| (name.into(), "1".into())));
        assert_eq!(switches, [("ARM_FIVEPOINTZERO_BETA".into(), "1".into()), ("TF_X_MANIFEST".into(), "1".into())]);
    }
}
