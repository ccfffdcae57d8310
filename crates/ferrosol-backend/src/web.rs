//! HTTP for the `http` and `s3` backends: the client, and retries.

use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder, Request};
use reqwest::header::HeaderMap;
use reqwest::{StatusCode, Url};

use crate::store::{Failure, explain};

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Retries {
    pub count: u32,
    pub first_pause: Duration,
    pub longest_pause: Duration,
}

#[expect(deprecated, reason = "it lacks only post-quantum key exchange, and the alternative needs a long C build")]
pub fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub fn client_builder() -> ClientBuilder {
    // This fails only if a provider is installed already.
    let _ = tls_provider().install_default();
    Client::builder()
        .user_agent(concat!("Ferrosol/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(30))
        .timeout(Duration::from_secs(600))
}

/// Sends a request once. An error leaves the URL out, as it may hold a credential.
pub fn send(client: &Client, request: Request) -> Result<Reply, Failure> {
    let fail = |error: reqwest::Error| explain(&error.without_url());
    let mut response = client.execute(request).map_err(fail)?;
    let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
    Ok(Reply { status, headers, body: response.bytes().map_err(fail)?.into() })
}

impl Retries {
    /// Repeats an attempt that fails, or whose reply is `transient`.
    pub fn run(
        self,
        transient: impl Fn(&Reply) -> bool,
        mut attempt: impl FnMut() -> Result<Reply, Failure>,
    ) -> Result<Reply, Failure> {
        let mut pause = self.first_pause;
        for _ in 0..self.count {
            match attempt() {
                Ok(reply) if !transient(&reply) => return Ok(reply),
                _ => std::thread::sleep(pause.min(self.longest_pause)),
            }
            pause = pause.saturating_mul(2);
        }
        attempt()
    }
}

impl Reply {
    pub fn is_transient(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || self.status.is_server_error() && self.status != StatusCode::NOT_IMPLEMENTED
    }
}

pub fn parse_url(text: &str, what: &str) -> Result<Url, Failure> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("{what} must be an http:// or https:// URL"))
}

pub fn md5(bytes: &[u8]) -> [u8; 16] {
    <md5::Md5 as md5::Digest>::digest(bytes).into()
}
