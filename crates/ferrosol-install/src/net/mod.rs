//! HTTP for registries, mirrors and module downloads: proxies, redirects, retries and size limits.

mod credentials;
mod discovery;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use ferrosol_hcl::Diagnostic;
use reqwest::blocking::{Client, Response};
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Certificate, NoProxy, Proxy, StatusCode, redirect};
use serde::de::DeserializeOwned;
use url::Url;

pub use credentials::Auth;

use crate::settings::HostSettings;
use crate::{Environment, Observer, Result, disk};

const MAX_REDIRECTS: usize = 10;
const MAX_DOCUMENT_BYTES: u64 = 32 << 20;
const DEFAULT_RETRIES: u32 = 2;
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Makes requests. It costs nothing until the first one.
pub struct Network {
    environment: Environment,
    hosts: HostSettings,
    client: OnceLock<Result<Client>>,
    discovered: Mutex<BTreeMap<String, Result<discovery::Services>>>,
    helper_tokens: Mutex<BTreeMap<String, Result<Option<String>>>>,
}

/// A small response, read whole.
pub struct Document {
    /// Where it came from, after redirects.
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Document {
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| self.invalid(&format!("is not the expected JSON: {error}")))
    }

    /// Resolves a URL that this document gives.
    pub fn link(&self, reference: &str) -> Result<Url> {
        match self.url.join(reference) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            _ => Err(self.invalid("links to something other than an HTTP URL")),
        }
    }

    pub fn invalid(&self, problem: &str) -> Diagnostic {
        Diagnostic::error("Invalid response", format!("The answer from {} {problem}.", shown(&self.url)))
    }
}

enum Failure {
    /// Worth another try, after the wait that the server asked for, if any.
    Passing(Diagnostic, Option<Duration>),
    Lasting(Diagnostic),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Lasting(diagnostic)
    }
}

impl Network {
    pub fn new(environment: Environment, hosts: HostSettings) -> Self {
        Self {
            environment,
            hosts,
            client: OnceLock::new(),
            discovered: Mutex::default(),
            helper_tokens: Mutex::default(),
        }
    }

    /// Fetches a small document; `None` if the server has no such thing.
    pub fn find(&self, url: &Url, auth: &Auth) -> Result<Option<Document>> {
        self.retrying(|| {
            let Some(mut response) = self.request(url, auth)? else { return Ok(None) };
            let mut body = Vec::new();
            receive(&mut response, MAX_DOCUMENT_BYTES, |bytes| {
                body.extend_from_slice(bytes);
                Ok(())
            })?;
            Ok(Some(Document { url: response.url().clone(), headers: response.headers().clone(), body }))
        })
    }

    pub fn get(&self, url: &Url, auth: &Auth) -> Result<Document> {
        self.find(url, auth)?.ok_or_else(|| refused(url, StatusCode::NOT_FOUND))
    }

    /// Saves a large response in `path`, telling `observer` of its progress under `name`.
    pub fn download(
        &self,
        url: &Url,
        auth: &Auth,
        path: &Path,
        max_bytes: u64,
        progress: (&str, &dyn Observer),
    ) -> Result<()> {
        let (name, observer) = progress;
        let outcome = self.retrying(|| {
            let mut response = self.request(url, auth)?.ok_or_else(|| refused(url, StatusCode::NOT_FOUND))?;
            let mut file = File::create(path).map_err(disk::cannot("write", path))?;
            let (mut done, total) = (0, response.content_length());
            receive(&mut response, max_bytes, |bytes| {
                done += bytes.len() as u64;
                observer.progress(name, done, total);
                file.write_all(bytes).map_err(disk::cannot("write", path))
            })
        });
        observer.progress_ended(name);
        outcome
    }

    fn retrying<T>(&self, attempt: impl Fn() -> Result<T, Failure>) -> Result<T> {
        let retries = self.environment.get("TF_REGISTRY_DISCOVERY_RETRY").and_then(|text| text.parse().ok());
        let (mut left, mut wait) = (retries.unwrap_or(DEFAULT_RETRIES), FIRST_WAIT);
        loop {
            match attempt() {
                Ok(value) => return Ok(value),
                Err(Failure::Passing(_, asked)) if left > 0 => {
                    std::thread::sleep(asked.unwrap_or(wait).min(LONGEST_WAIT))
                }
                Err(Failure::Passing(error, _) | Failure::Lasting(error)) => return Err(error),
            }
            (left, wait) = (left - 1, (wait * 4).min(LONGEST_WAIT));
        }
    }

    /// Follows redirects itself, so that credentials stay with the origin that they were meant for.
    fn request(&self, first: &Url, auth: &Auth) -> Result<Option<Response>, Failure> {
        let client = self.client.get_or_init(|| client(&self.environment)).clone()?;
        let mut url = first.clone();
        for _ in 0..MAX_REDIRECTS {
            let request =
                client.get(url.clone()).header("X-Terraform-Version", ferrosol_model::state::TERRAFORM_VERSION);
            let request = if url.origin() == first.origin() { auth.apply(request) } else { request };
            let response = request.send().map_err(|error| interrupted(&url, &error.without_url()))?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let status = response.status();
            match header(LOCATION).filter(|_| status.is_redirection()).and_then(|location| url.join(location).ok()) {
                Some(next) if next.scheme() == "https" || next.scheme() == url.scheme() => url = next,
                Some(_) => return Err(failed(&url, "it redirects to a URL without TLS").into()),
                None if status.is_success() => return Ok(Some(response)),
                None if status == StatusCode::NOT_FOUND => return Ok(None),
                None if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => {
                    let asked = header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
                    return Err(Failure::Passing(refused(&url, status), asked));
                }
                None => return Err(refused(&url, status).into()),
            }
        }
        Err(failed(first, "it redirects too many times").into())
    }
}

fn receive(response: &mut Response, max_bytes: u64, mut keep: impl FnMut(&[u8]) -> Result<()>) -> Result<(), Failure> {
    let (mut buffer, mut received) = (vec![0; 1 << 16], 0);
    while received.max(response.content_length().unwrap_or(0)) <= max_bytes {
        match response.read(&mut buffer).map_err(|error| interrupted(response.url(), &error))? {
            0 => return Ok(()),
            read => {
                received += read as u64;
                keep(&buffer[..read])?;
            }
        }
    }
    Err(failed(response.url(), &format!("it is larger than the limit of {} MiB", max_bytes >> 20)).into())
}

fn client(environment: &Environment) -> Result<Client> {
    // It fails only if another part of the program has already chosen one.
    #[expect(deprecated, reason = "ring is deprecated only for lacking post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let unusable = |what: &str, error: reqwest::Error| {
        Diagnostic::error("Cannot use the network", format!("{what}: {}.", root_cause(&error.without_url())))
    };
    let seconds = environment.get("TF_REGISTRY_CLIENT_TIMEOUT").and_then(|text| text.parse::<u32>().ok());
    let mut builder = Client::builder()
        .user_agent(concat!("Ferrosol/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .timeout(Duration::from_secs(seconds.filter(|&seconds| seconds > 0).map_or(DEFAULT_TIMEOUT_SECONDS, u64::from)))
        .no_proxy();
    let either_case = |name: &str| environment.get(name).or_else(|| environment.get(&name.to_lowercase()));
    let direct = format!("localhost,127.0.0.0/8,::1,{}", either_case("NO_PROXY").unwrap_or_default());
    let proxies = [either_case("HTTPS_PROXY").map(Proxy::https), either_case("HTTP_PROXY").map(Proxy::http)];
    for proxy in proxies.into_iter().flatten() {
        let proxy = proxy.map_err(|error| unusable("The proxy's URL is invalid", error))?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&direct)));
    }
    if let Some(path) = environment.get("SSL_CERT_FILE").map(Path::new) {
        let bundle = std::fs::read(path).map_err(disk::cannot("read the certificates in", path))?;
        let roots =
            Certificate::from_pem_bundle(&bundle).map_err(|error| unusable("SSL_CERT_FILE is invalid", error))?;
        builder = builder.tls_certs_merge(roots);
    }
    builder.build().map_err(|error| unusable("TLS could not be set up", error))
}

/// A URL for messages, without the parts that may hold secrets.
pub fn shown(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}{}", url.scheme(), url.host_str().unwrap_or_default(), url.path())
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

fn failed(url: &Url, cause: &str) -> Diagnostic {
    Diagnostic::error("Download failed", format!("Cannot fetch {}: {cause}.", shown(url)))
}

fn interrupted(url: &Url, error: &(dyn std::error::Error + 'static)) -> Failure {
    let hint = "Check the address and the connection. HTTPS_PROXY sets a proxy, and SSL_CERT_FILE a private CA.";
    Failure::Passing(failed(url, &root_cause(error)).with_hint(hint), None)
}

fn refused(url: &Url, status: StatusCode) -> Diagnostic {
    let error = failed(url, &format!("the server answered {status}"));
    if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        return error;
    }
    let host = credentials::host_of(url);
    error.with_hint(format!("If {host} is a registry or mirror, give its token in a credentials \"{host}\" block."))
}
