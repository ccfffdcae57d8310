//! Module source addresses.

use std::fmt;
use std::path::{Component, Path};

use ferrosol_hcl::Diagnostic;
use ferrosol_lang::clean;
use ferrosol_model::addr::ProviderSource;
use path_slash::PathBufExt;
use url::Url;

use crate::Result;

const GIT_HOSTS: [&str; 2] = ["github.com", "bitbucket.org"];

/// Where a module comes from. It displays as `modules.json` has it, with shorthands spelt out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// A path from the calling module.
    Local(String),
    Registry {
        module: RegistryModule,
        subdir: String,
    },
    Remote {
        package: Package,
        subdir: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RegistryModule {
    /// `None` stands for a default host.
    pub host: Option<String>,
    /// The namespace, the name and the system.
    pub path: [String; 3],
}

/// Something that is fetched whole, and may hold several modules.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Package {
    /// The word before `::`, if one was written.
    forced: Option<String>,
    pub url: Url,
    pub hosting: Hosting,
}

/// What a registry says of a package's URL.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Hosting {
    /// Nothing: it is a source like any other.
    Source,
    /// It is an archive, to be fetched as it is written, and with this registry's token if one is named.
    Archive { token_of: Option<String> },
}

impl Package {
    pub fn archive_at(url: Url, token_of: Option<String>) -> Self {
        Self { forced: None, url, hosting: Hosting::Archive { token_of } }
    }

    /// How it is fetched, such as `git`, `https` or `file`.
    pub fn method(&self) -> &str {
        self.forced.as_deref().unwrap_or(self.url.scheme())
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    /// The URL without some parameters. The others keep their exact spelling, as signed URLs need.
    pub fn url_without(&self, names: &[&str]) -> Url {
        let is_kept = |pair: &&str| !names.contains(&pair.split('=').next().unwrap_or(pair));
        let kept: Vec<&str> = self.url.query().into_iter().flat_map(|query| query.split('&')).filter(is_kept).collect();
        let mut url = self.url.clone();
        url.set_query((!kept.is_empty()).then(|| kept.join("&")).as_deref());
        url
    }

    /// The address for messages, without passwords, keys and tokens.
    pub fn shown(&self) -> String {
        let reference = self.parameter("ref").map(|name| format!("?ref={name}")).unwrap_or_default();
        let address = match self.url.cannot_be_a_base() {
            // `HELPER::ADDRESS`, as git writes it.
            true => format!(
                "{}::{}",
                self.url.scheme(),
                self.url.path().rsplit('@').next().unwrap_or_default().trim_start_matches(':')
            ),
            false => crate::net::shown(&self.url),
        };
        format!("{}{address}{reference}", self.prefix())
    }

    fn prefix(&self) -> String {
        self.forced.as_ref().map(|method| format!("{method}::")).unwrap_or_default()
    }
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        if ["./", "../", ".\\", "..\\"].iter().any(|prefix| text.starts_with(prefix)) {
            let path = clean(Path::new(&text.replace('\\', "/"))).to_slash_lossy().into_owned();
            return Ok(Self::Local(match path.as_str() {
                "." | ".." => path + "/",
                _ if path.starts_with("../") => path,
                _ => format!("./{path}"),
            }));
        }
        let (address, subdir) = split_subdir(text);
        if let Some(module) = RegistryModule::parse(&address) {
            return Ok(Self::Registry { module, subdir: join_subdirs("", subdir)? });
        }
        let (package, implied_subdir) = parse_package(&address).ok_or_else(|| {
            let detail = "A source is a path that starts with ./ or ../, a registry address such as \
                          NAMESPACE/NAME/SYSTEM, or the URL of a Git repository or an archive.";
            let error = Diagnostic::error("Invalid module source", detail);
            let is_path = !text.is_empty() && !text.contains([':', '@', '?']);
            if is_path { error.with_hint(format!("For a folder beside this file, write \"./{text}\".")) } else { error }
        })?;
        Ok(Self::Remote { package, subdir: join_subdirs(&implied_subdir, subdir)? })
    }

    /// Whether what was installed from the address `recorded` is this source.
    pub fn is_recorded_as(&self, recorded: &str) -> bool {
        let Ok(mut recorded) = Self::parse(recorded) else { return false };
        if let (Self::Registry { module: ours, .. }, Self::Registry { module: theirs, .. }) = (self, &mut recorded) {
            let defaults = [ProviderSource::TERRAFORM_HOST, ProviderSource::OPENTOFU_HOST];
            theirs.host.take_if(|host| ours.host.is_none() && defaults.contains(&host.as_str()));
        }
        *self == recorded
    }
}

impl RegistryModule {
    fn parse(address: &str) -> Option<Self> {
        let parts: Vec<&str> = address.split('/').collect();
        let (host, [namespace, name, system]) = parts.split_last_chunk()?;
        let host = match host {
            [] => None,
            [host] => Some(ProviderSource::parse(&format!("{host}/a/a"), "").ok()?.host.to_string()),
            _ => return None,
        };
        let is_name = |part: &str| {
            (1..=64).contains(&part.len())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
                && part.trim_matches(['-', '_']) == part
        };
        let is_system = is_name(system) && system.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
        let is_registry = host.as_deref().is_none_or(|host| host.contains('.') && !GIT_HOSTS.contains(&host));
        (is_registry && is_name(namespace) && is_name(name) && is_system)
            .then(|| Self { host, path: [namespace, name, system].map(|part| (*part).to_owned()) })
    }
}

/// Takes `//subdir` out of an address, leaving any query in place.
pub(super) fn split_subdir(text: &str) -> (String, &str) {
    let (path, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let start = path.find("://").map_or(0, |scheme| scheme + 3);
    match path[start..].split_once("//") {
        Some((package, subdir)) => (format!("{}{package}{query}", &path[..start]), subdir),
        None => (text.to_owned(), ""),
    }
}

/// One folder within another, refused if it leads out of the package.
pub fn join_subdirs(outer: &str, inner: &str) -> Result<String> {
    let path = clean(Path::new(&format!("./{outer}/{inner}")));
    match path.components().next() {
        Some(Component::Normal(_)) => Ok(path.to_slash_lossy().into_owned()),
        Some(Component::CurDir) => Ok(String::new()),
        _ => Err(Diagnostic::error("Invalid module source", "The folder after // must lie inside the package.")),
    }
}

/// Also gives the folder that a shorthand such as `github.com/OWNER/REPOSITORY/FOLDER` names.
fn parse_package(address: &str) -> Option<(Package, String)> {
    let is_method =
        |(method, _): &(&str, &str)| !method.is_empty() && method.chars().all(|c| c.is_ascii_alphanumeric());
    let split = address.split_once("::").filter(is_method);
    let (mut forced, address) = split.map_or((None, address), |(method, rest)| (Some(method), rest));
    let (path, query) = address.split_at(address.find('?').unwrap_or(address.len()));
    let (host, rest) = path.split_once('/').unwrap_or((path, ""));
    let mut subdir = "";
    let url = if path.contains("://") || forced == Some("git") && host.contains("::") {
        path.to_owned()
    } else if Path::new(path).is_absolute() {
        Url::from_file_path(path).ok()?.into()
    } else if GIT_HOSTS.contains(&host) {
        let mut parts = rest.splitn(3, '/');
        let (owner, repository) = (parts.next()?, parts.next()?.trim_end_matches(".git"));
        (forced, subdir) = (forced.or(Some("git")), parts.next().unwrap_or_default());
        format!("https://{host}/{owner}/{repository}.git")
    } else if forced != Some("git") && (host.ends_with(".amazonaws.com") || host.ends_with("googleapis.com")) {
        forced = forced.or(Some(if host.ends_with("googleapis.com") { "gcs" } else { "s3" }));
        // The peers record a bucket's own host as a path.
        match host.split_once('.').filter(|(_, service)| service.starts_with("s3.") || service.starts_with("s3-")) {
            Some((bucket, service)) => format!("https://{service}/{bucket}/{rest}"),
            None => format!("https://{path}"),
        }
    } else {
        // As `scp` writes it: [user@]host:path.
        let is_git =
            |(login, _): &(&str, &str)| login.starts_with("git@") || forced == Some("git") && !login.contains('/');
        let (login, path) = path.split_once(':').filter(is_git)?;
        forced = forced.or(Some("git"));
        format!("ssh://{login}/{}", path.trim_start_matches('/'))
    };
    let url = Url::parse(&format!("{url}{query}")).ok()?;
    Some((Package { forced: forced.map(str::to_owned), url, hosting: Hosting::Source }, subdir.to_owned()))
}

impl fmt::Display for RegistryModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.iter().try_for_each(|host| write!(f, "{host}/"))?;
        f.write_str(&self.path.join("/"))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (address, subdir) = match self {
            Self::Local(path) => return f.write_str(path),
            Self::Registry { module, subdir } => (module.to_string(), subdir),
            Self::Remote { package, subdir } => (format!("{}{}", package.prefix(), package.url), subdir),
        };
        let (path, query) = address.split_at(address.find('?').unwrap_or(address.len()));
        write!(f, "{path}{}{subdir}{query}", if subdir.is_empty() { "" } else { "//" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_spelt_out_and_read_back() {
        for (written, recorded) in [
            ("./a/../b/", "./b"),
            (".\\a\\b", "./a/b"),
            ("../", "../"),
            ("./../x", "../x"),
            ("acme/vpc/aws//modules/a/", "acme/vpc/aws//modules/a"),
            ("Example.com:443/acme/vpc/aws", "example.com/acme/vpc/aws"),
            ("github.com/acme/vpc?ref=v1", "git::https://github.com/acme/vpc.git?ref=v1"),
            ("github.com/acme/vpc/aws", "git::https://github.com/acme/vpc.git//aws"),
            ("bitbucket.org/acme/vpc.git//a?ref=x/y", "git::https://bitbucket.org/acme/vpc.git//a?ref=x/y"),
            ("git@example.com:acme/vpc.git//a?ref=v1", "git::ssh://git@example.com/acme/vpc.git//a?ref=v1"),
            ("git::me@example.com:vpc.git", "git::ssh://me@example.com/vpc.git"),
            ("git::example.com:vpc.git", "git::ssh://example.com/vpc.git"),
            ("git::codecommit::eu-west-1://me@Repo//a?ref=v1", "git::codecommit::eu-west-1://me@Repo//a?ref=v1"),
            ("b.s3-eu-west-1.amazonaws.com/a.zip//x", "s3::https://s3-eu-west-1.amazonaws.com/b/a.zip//x"),
            ("s3.amazonaws.com/b/a.zip", "s3::https://s3.amazonaws.com/b/a.zip"),
            if cfg!(windows) {
                ("C:/my modules/a.zip//*", "file:///C:/my%20modules/a.zip//*")
            } else {
                ("/srv/my modules/a.zip//*", "file:///srv/my%20modules/a.zip//*")
            },
            ("https://example.com/a?archive=zip&u=x://y//z", "https://example.com/a?archive=zip&u=x://y//z"),
        ] {
            let source = Source::parse(written).unwrap();
            assert_eq!(source.to_string(), recorded);
            assert!(source.is_recorded_as(recorded), "{written}");
        }
        for invalid in ["", "modules/a", ".", "a/b/c//../x", "git::https://example.com/a//../..", "github.com/acme"] {
            assert!(Source::parse(invalid).is_err(), "{invalid}");
        }
    }

    #[test]
    fn an_address_without_a_host_fits_only_the_default_registries() {
        let source = Source::parse("acme/vpc/aws").unwrap();
        let fits = |host: &str| source.is_recorded_as(&format!("{host}/acme/vpc/aws"));
        assert!(fits("registry.terraform.io") && fits("registry.opentofu.org") && !fits("example.com"));
    }
}
