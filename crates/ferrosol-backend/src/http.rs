//! The `http` backend: one state at a URL, with an optional pair of lock URLs.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::blocking::Client;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Identity, Method, StatusCode, Url};

use crate::DEFAULT_WORKSPACE;
use crate::lock::{LockError, LockInfo};
use crate::settings::Settings;
use crate::store::{Failure, Service, Store, explain};
use crate::web::{self, Reply, Retries};

#[derive(Clone)]
pub struct Http {
    client: Client,
    update: Endpoint,
    lock: Option<Endpoint>,
    unlock: Option<Endpoint>,
    login: Option<(String, Option<String>)>,
    retries: Retries,
    lock_id: Option<String>,
}

#[derive(Clone)]
struct Endpoint {
    method: Method,
    url: Url,
}

/// The environment variable behind an argument.
fn variable(name: &str) -> String {
    format!("TF_HTTP_{}", name.to_uppercase())
}

fn text(settings: &Settings, name: &str) -> Option<String> {
    settings.text_or_env(name, &[&variable(name)])
}

impl Http {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let endpoint = |address: &str, method: &str, default: &str| -> Result<_, Failure> {
            let Some(url) = text(settings, address) else { return Ok(None) };
            let verb = text(settings, method).unwrap_or_else(|| default.into());
            let method = verb.parse().map_err(|_| format!("{method:?} is not an HTTP method"))?;
            Ok(Some(Endpoint { method, url: web::parse_url(&url, &format!("{address:?}"))? }))
        };
        let count =
            |name: &str, default| settings.count_or_env(name, &[&variable(name)]).map(|count| count.unwrap_or(default));
        Ok(Self {
            update: endpoint("address", "update_method", "POST")?
                .ok_or("\"address\" or TF_HTTP_ADDRESS must be set")?,
            lock: endpoint("lock_address", "lock_method", "LOCK")?,
            unlock: endpoint("unlock_address", "unlock_method", "UNLOCK")?,
            login: text(settings, "username").map(|name| (name, text(settings, "password"))),
            retries: Retries {
                count: count("retry_max", 2)?,
                first_pause: Duration::from_secs(count("retry_wait_min", 1)?.into()),
                longest_pause: Duration::from_secs(count("retry_wait_max", 30)?.into()),
            },
            client: client(settings)?,
            lock_id: None,
        })
    }

    fn send(&self, method: &Method, url: &Url, body: Option<&[u8]>) -> Result<Reply, Failure> {
        self.retries.run(Reply::is_transient, || {
            let mut request = self.client.request(method.clone(), url.clone());
            if let Some((name, password)) = &self.login {
                request = request.basic_auth(name, password.as_ref());
            }
            if let Some(body) = body {
                let digest = BASE64_STANDARD.encode(web::md5(body));
                request = request
                    .header("Content-Type", "application/json")
                    .header("Content-MD5", digest)
                    .body(body.to_vec());
            }
            web::send(&self.client, request.build().map_err(|error| explain(&error.without_url()))?)
        })
    }

    fn release(&self, info: &LockInfo) -> Result<(), Failure> {
        let Some(Endpoint { method, url }) = &self.unlock else { return Ok(()) };
        let reply = self.send(method, url, Some(info.to_json("").as_bytes()))?;
        if reply.status == StatusCode::OK { Ok(()) } else { Err(refusal(&reply)) }
    }
}

fn client(settings: &Settings) -> Result<Client, Failure> {
    let mut builder = web::client_builder()
        .tls_danger_accept_invalid_certs(settings.flag("skip_cert_verification"))
        .default_headers(headers(settings)?)
        .redirect(reqwest::redirect::Policy::custom(|attempt| {
            // After these, the request is repeated as a GET, whose success would pass for a stored state.
            let keeps_method =
                matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            // Another host must not get the configured headers.
            let stays = attempt.previous().iter().all(|url| url.origin() == attempt.url().origin());
            if keeps_method && stays && attempt.previous().len() < 10 { attempt.follow() } else { attempt.stop() }
        }));
    if let Some(pem) = text(settings, "client_ca_certificate_pem") {
        let roots = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|roots| !roots.is_empty());
        builder = builder.tls_certs_only(roots.ok_or("\"client_ca_certificate_pem\" holds no certificate")?);
    }
    match (text(settings, "client_certificate_pem"), text(settings, "client_private_key_pem")) {
        (None, None) => {}
        (Some(certificate), Some(key)) => {
            let identity = Identity::from_pem(format!("{key}\n{certificate}").as_bytes());
            builder = builder.identity(identity.map_err(|_| "the client certificate or its key is not valid PEM")?);
        }
        _ => return Err("\"client_certificate_pem\" and \"client_private_key_pem\" must be set together".into()),
    }
    builder.build().map_err(|error| explain(&error))
}

fn headers(settings: &Settings) -> Result<HeaderMap, Failure> {
    let header = |(name, value): (String, String)| {
        let parsed = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
        match parsed.ok_or_else(|| format!("the header {name:?} is not valid"))? {
            (key, _) if key == "content-type" || key == "content-md5" => {
                Err(format!("the header {name:?} is reserved"))
            }
            (key, _) if key == "authorization" && text(settings, "username").is_some() => {
                Err("\"username\" and an Authorization header cannot both be set".into())
            }
            header => Ok(header),
        }
    };
    settings.pairs("headers").into_iter().map(header).collect()
}

/// The body is left out: a server may echo the state in it.
fn refusal(reply: &Reply) -> Failure {
    let advice = match reply.status.as_u16() {
        401 | 403 => "; check the credentials",
        301..=308 => "; use the address that it redirects to",
        _ => "",
    };
    format!("the server answered {}{advice}", reply.status)
}

impl Service for Http {
    fn workspaces(&self) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    fn has_workspaces(&self) -> bool {
        false
    }

    fn store(&self, workspace: &str) -> Result<Box<dyn Store>, Failure> {
        match workspace {
            DEFAULT_WORKSPACE => Ok(Box::new(self.clone())),
            _ => Err(format!("it has no workspaces, so {workspace:?} cannot be used")),
        }
    }

    fn delete_workspace(&self, _: &str) -> Result<(), Failure> {
        Err("it has no workspaces".into())
    }
}

impl Store for Http {
    /// A query may hold a token, so it shows only as a checksum.
    fn location(&self) -> String {
        let url = &self.update.url;
        let query = url.query().map(|query| format!("?({:08x})", crc32fast::hash(query.as_bytes())));
        format!("{}{}{}", url.origin().ascii_serialization(), url.path(), query.unwrap_or_default())
    }

    fn read(&mut self) -> Result<Vec<u8>, Failure> {
        let mut url = self.update.url.clone();
        let mut reply = self.send(&Method::GET, &url, None)?;
        // Some servers answer with a link to the state in an object store, which must not get the credentials.
        if reply.status.is_redirection()
            && let Some(link) = reply.headers.get("Location").and_then(|link| url.join(link.to_str().ok()?).ok())
        {
            let same_origin = link.origin() == url.origin();
            url = link;
            reply = if same_origin { self.send(&Method::GET, &url, None)? } else { fetch(url)? };
        }
        match reply.status {
            StatusCode::OK => Ok(reply.body),
            StatusCode::NO_CONTENT | StatusCode::NOT_FOUND => Ok(Vec::new()),
            _ => Err(refusal(&reply)),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        let mut url = self.update.url.clone();
        if let Some(id) = &self.lock_id {
            url.query_pairs_mut().append_pair("ID", id);
        }
        let reply = self.send(&self.update.method, &url, Some(bytes))?;
        if matches!(reply.status.as_u16(), 200 | 201 | 204) { Ok(()) } else { Err(refusal(&reply)) }
    }

    fn lock(&mut self, info: &LockInfo) -> Result<(), LockError> {
        let Some(Endpoint { method, url }) = &self.lock else { return Ok(()) };
        let reply = self.send(method, url, Some(info.to_json("").as_bytes()))?;
        match reply.status {
            StatusCode::OK => {}
            StatusCode::CONFLICT | StatusCode::LOCKED => info.unless_own(&reply.body)?,
            _ => return Err(refusal(&reply).into()),
        }
        self.lock_id = Some(info.id.clone());
        Ok(())
    }

    fn unlock(&mut self, info: &LockInfo) -> Result<(), Failure> {
        if self.lock_id.take().is_some() { self.release(info) } else { Ok(()) }
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Failure> {
        if self.unlock.is_none() {
            return Err("the backend has no \"unlock_address\"".into());
        }
        self.release(&LockInfo { id: id.into(), created: "0001-01-01T00:00:00Z".into(), ..LockInfo::default() })
    }
}

/// Gets a URL with none of the backend's credentials or headers.
fn fetch(url: Url) -> Result<Reply, Failure> {
    let client = web::client_builder().build().map_err(|error| explain(&error))?;
    web::send(&client, reqwest::blocking::Request::new(Method::GET, url))
}
