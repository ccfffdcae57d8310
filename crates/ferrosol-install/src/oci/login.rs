//! Finding the login for a repository: in the CLI configuration, in Docker's and Podman's files, or from their helpers.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferrosol_hcl::Diagnostic;
use serde::Deserialize;

use crate::net::Auth;
use crate::{Environment, Installer, Result, disk};

pub const DOCKER_HUB: &str = "docker.io";
/// The name under which Docker keeps its login for that.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

#[derive(Clone)]
pub struct Login {
    pub auth: Auth,
    pub refresh_token: Option<String>,
}

const ANONYMOUS: Login = Login { auth: Auth::None, refresh_token: None };

#[derive(Clone)]
pub enum Source {
    Login(Login),
    /// The name after `docker-credential-`.
    Helper(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DockerFile {
    auths: Option<BTreeMap<String, DockerLogin>>,
    cred_helpers: Option<BTreeMap<String, String>>,
    creds_store: Option<String>,
}

#[derive(Deserialize)]
struct DockerLogin {
    auth: Option<String>,
    identitytoken: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Helped {
    username: String,
    secret: String,
}

/// The longest prefix of the repository that has a login counts, and of equals the first.
pub fn find(installer: &Installer, host: &str, name: &str) -> Result<Login> {
    let (settings, address) = (&installer.settings.oci, format!("{host}/{name}/"));
    let mut sources = settings.logins.clone();
    for file in settings.files.clone().unwrap_or_else(|| usual_files(&installer.environment)) {
        sources.extend(read(&installer.folder.join(file))?);
    }
    sources.extend(settings.helper.clone().map(|helper| (String::new(), Source::Helper(helper))));
    sources.retain(|(prefix, _)| prefix.is_empty() || address.starts_with(&format!("{}/", prefix.to_lowercase())));
    match sources.into_iter().rev().max_by_key(|(prefix, _)| prefix.len()) {
        Some((_, Source::Login(login))) => Ok(login),
        Some((_, Source::Helper(helper))) => ask_helper(installer, &helper, host),
        None => Ok(ANONYMOUS),
    }
}

fn usual_files(environment: &Environment) -> Vec<PathBuf> {
    let podmans =
        [environment.path("XDG_RUNTIME_DIR").map(Path::to_owned), environment.xdg("XDG_CONFIG_HOME", ".config")];
    let dockers = [".docker/config.json", ".dockercfg"].map(|file| environment.in_home(file));
    podmans
        .into_iter()
        .flatten()
        .map(|dir| dir.join("containers/auth.json"))
        .chain(dockers.into_iter().flatten())
        .collect()
}

/// Each source with its prefix, which is empty for one that serves every registry.
fn read(path: &Path) -> Result<Vec<(String, Source)>> {
    let Some(bytes) = disk::read_optional(path)? else { return Ok(Vec::new()) };
    // The parser's own words could quote a password.
    let invalid = || {
        Diagnostic::error("Invalid registry logins", format!("{} is not what \"docker login\" writes.", path.display()))
    };
    let text = ferrosol_hcl::Source::from_bytes(path.display().to_string(), bytes).map_err(|error| error.at(None))?;
    let file: DockerFile = serde_json::from_str(text.text().trim_start_matches('\u{feff}')).map_err(|_| invalid())?;
    let helpers = file.cred_helpers.into_iter().flatten().chain(file.creds_store.map(|helper| (String::new(), helper)));
    let helpers = helpers.filter(|(_, helper)| !helper.is_empty());
    let mut sources: Vec<_> = helpers.map(|(key, helper)| (prefix_of(&key), Source::Helper(helper))).collect();
    for (key, DockerLogin { auth, identitytoken }) in file.auths.into_iter().flatten() {
        // An entry that is empty only says that a helper has the login.
        let Some(encoded) = auth.filter(|auth| !auth.is_empty()) else { continue };
        let pair = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let (user, password) = pair.as_deref().and_then(|pair| pair.split_once(':')).ok_or_else(invalid)?;
        let auth = Auth::Password { user: user.into(), password: password.into() };
        let refresh_token = identitytoken.filter(|token| !token.is_empty());
        sources.push((prefix_of(&key), Source::Login(Login { auth, refresh_token })));
    }
    Ok(sources)
}

/// A key that is a URL stands for its host.
fn prefix_of(key: &str) -> String {
    match key.split_once("://") {
        _ if key == DOCKER_HUB_KEY => DOCKER_HUB.into(),
        Some((_, rest)) => rest.split('/').next().unwrap_or(rest).into(),
        None => key.into(),
    }
}

fn ask_helper(installer: &Installer, helper: &str, host: &str) -> Result<Login> {
    let program = format!("docker-credential-{helper}");
    let failed = |cause: &str| {
        Diagnostic::error("The credentials helper failed", format!("{program} gave no login for {host}: {cause}."))
    };
    let mut command = installer.environment.command(&program, &installer.folder);
    let child = command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let output = child.and_then(|mut child| {
        let server = if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host };
        // One that does not read is judged by its answer.
        let _ = child.stdin.take().map(|mut pipe| pipe.write_all(server.as_bytes()));
        child.wait_with_output()
    });
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if !output.status.success() {
        let lacks_it = String::from_utf8_lossy(&output.stdout).contains("credentials not found");
        let cause = format!("{}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        return if lacks_it { Ok(ANONYMOUS) } else { Err(failed(cause.trim_end())) };
    }
    let Helped { username, secret } =
        serde_json::from_slice(&output.stdout).map_err(|_| failed("its answer is not the expected JSON"))?;
    Ok(match username.as_str() {
        _ if secret.is_empty() => ANONYMOUS,
        "<token>" => Login { auth: Auth::None, refresh_token: Some(secret) },
        _ => Login { auth: Auth::Password { user: username, password: secret }, refresh_token: None },
    })
}
