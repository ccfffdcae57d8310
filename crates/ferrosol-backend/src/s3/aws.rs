//! Signed calls to AWS, or to a service that stands in for it.

use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use reqsign_aws_v4::{Credential, Profile, RequestSigner, SharedConfig, StaticCredentialProvider};
use reqsign_core::time::Timestamp;
use reqsign_core::{Context, Signer};
use reqwest::blocking::Client;
use reqwest::{Certificate, Method, NoProxy, Proxy, Url};
use serde::Deserialize;

use super::{credentials, host};
use crate::settings::Settings;
use crate::store::{Failure, explain};
use crate::web::{self, Reply, Retries};
use crate::{disk, env};

/// Credentials are fetched anew this long before they expire.
const RENEWAL: Duration = Duration::from_secs(300);

pub struct Aws {
    pub settings: Settings,
    pub region: String,
    /// The files, environment and network, as the credential sources see them.
    pub context: Context,
    /// The selected profile, which may be empty.
    pub profile: Profile,
    client: Client,
    retries: Retries,
    credential: Mutex<Option<Credential>>,
}

pub struct Call<'a> {
    pub service: &'static str,
    pub method: Method,
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: &'a [u8],
}

impl Aws {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let client = client(settings)?;
        let context = host::context(settings, client.clone());
        let profile = load_profile(&context, settings.text_or_env("profile", &["AWS_PROFILE"]).as_deref())?;
        let region = settings.text_or_env("region", &["AWS_REGION", "AWS_DEFAULT_REGION"]);
        let region =
            region.or_else(|| profile.get("region").map(String::from)).ok_or("\"region\" or AWS_REGION must be set")?;
        if !region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
            return Err(format!("{region:?} is not the name of a region"));
        }
        let retries = Retries {
            count: settings.count_or_env("max_retries", &[])?.unwrap_or(5),
            first_pause: Duration::from_millis(200),
            longest_pause: Duration::from_secs(20),
        };
        Ok(Self { settings: settings.clone(), region, context, profile, client, retries, credential: Mutex::default() })
    }

    pub fn endpoint(&self, service: &str) -> Result<Url, Failure> {
        if let Some(url) = self.custom_endpoint(service)? {
            return Ok(url);
        }
        let fips = self.settings.flag_or_env("use_fips_endpoint", &["AWS_USE_FIPS_ENDPOINT"]);
        let dual_stack = self.settings.flag_or_env("use_dualstack_endpoint", &["AWS_USE_DUALSTACK_ENDPOINT"]);
        web::parse_url(&standard_endpoint(service, self.region_of(service), fips, dual_stack), "the region's endpoint")
    }

    pub fn custom_endpoint(&self, service: &str) -> Result<Option<Url>, Failure> {
        let (upper, settings) = (service.to_uppercase(), &self.settings);
        let older_argument = if service == "s3" { "endpoint".into() } else { format!("{service}_endpoint") };
        let configured =
            (settings.text(&format!("endpoints.{service}")).or(settings.text(&older_argument)).map(String::from))
                .or_else(|| env(&format!("AWS_ENDPOINT_URL_{upper}")))
                .or_else(|| env(&format!("AWS_{upper}_ENDPOINT")));
        if configured.is_none() && self.profile.get("services").is_some() {
            return Err(format!(
                "a profile's \"services\" section is not supported: set \"endpoints.{service}\" instead"
            ));
        }
        let Some(text) = configured.or_else(|| self.profile.endpoint_url().map(String::from)) else { return Ok(None) };
        let text = if text.contains("://") { text } else { format!("https://{text}") };
        web::parse_url(&text, &format!("the endpoint of {service}")).map(Some)
    }

    fn region_of(&self, service: &str) -> &str {
        self.settings.text("sts_region").filter(|_| service == "sts").unwrap_or(&self.region)
    }

    pub fn call(&self, call: &Call<'_>) -> Result<Reply, Failure> {
        let mut cached = self.credential.lock().unwrap_or_else(PoisonError::into_inner);
        let is_fresh =
            |credential: &Credential| credential.expires_in.is_none_or(|end| end > Timestamp::now() + RENEWAL);
        let credential = cached.clone().filter(is_fresh).map_or_else(|| credentials::resolve(self), Ok)?;
        *cached = Some(credential.clone());
        drop(cached);
        self.call_as(Some(&credential), call)
    }

    pub fn call_as(&self, credential: Option<&Credential>, call: &Call<'_>) -> Result<Reply, Failure> {
        const THROTTLED: [&str; 4] =
            ["Throttling", "ProvisionedThroughputExceeded", "RequestLimitExceeded", "RequestTimeout"];
        let is_throttled = |reply: &Reply| THROTTLED.iter().any(|code| Fault::of(reply).code.starts_with(code));
        let transient = |reply: &Reply| reply.is_transient() || reply.status.is_client_error() && is_throttled(reply);
        let reply = self.retries.run(transient, || web::send(&self.client, self.request(credential, call)?));
        reply.map_err(|failure| format!("{} could not be reached: {failure}", call.service))
    }

    fn request(&self, credential: Option<&Credential>, call: &Call<'_>) -> Result<reqwest::blocking::Request, Failure> {
        let builder = http::Request::builder().method(&call.method).uri(&call.url);
        let builder = call.headers.iter().fold(builder, |builder, (name, value)| builder.header(*name, value));
        let request = builder.header("x-amz-content-sha256", hex::encode(sha256(call.body))).body(());
        let (mut head, ()) = request.map_err(|error| explain(&error))?.into_parts();
        if let Some(credential) = credential {
            let mut keys = StaticCredentialProvider::new(&credential.access_key_id, &credential.secret_access_key);
            if let Some(token) = &credential.session_token {
                keys = keys.with_session_token(token);
            }
            let signer =
                Signer::new(self.context.clone(), keys, RequestSigner::new(call.service, self.region_of(call.service)));
            pollster::block_on(signer.sign(&mut head, None)).map_err(|error| explain(&error))?;
        }
        http::Request::from_parts(head, call.body.to_vec()).try_into().map_err(|error| explain(&error))
    }
}

/// The named profile, or the default one.
pub fn load_profile(context: &Context, name: Option<&str>) -> Result<Profile, Failure> {
    let shared = SharedConfig::new().with_profile(name.unwrap_or("default"));
    // The parser's own message could quote a key.
    pollster::block_on(shared.load(context))
        .map_err(|_| "the shared AWS config or credentials file is not valid".into())
}

fn standard_endpoint(service: &str, region: &str, fips: bool, dual_stack: bool) -> String {
    let (domain, dual_stack_domain) = match region {
        _ if region.starts_with("cn-") => ("amazonaws.com.cn", "api.amazonwebservices.com.cn"),
        _ if region.starts_with("eusc-") => ("amazonaws.eu", "api.amazonwebservices.eu"),
        _ if region.starts_with("us-iso-") => ("c2s.ic.gov", "c2s.ic.gov"),
        _ if region.starts_with("us-isob-") => ("sc2s.sgov.gov", "sc2s.sgov.gov"),
        _ => ("amazonaws.com", "api.aws"),
    };
    // In GovCloud, the ordinary endpoints of these are the FIPS ones.
    let fips = if fips && (service == "s3" || !region.starts_with("us-gov-")) { "-fips" } else { "" };
    match (dual_stack, service) {
        (false, _) => format!("https://{service}{fips}.{region}.{domain}"),
        (true, "s3") => format!("https://s3{fips}.dualstack.{region}.{domain}"),
        (true, _) => format!("https://{service}{fips}.{region}.{dual_stack_domain}"),
    }
}

fn client(settings: &Settings) -> Result<Client, Failure> {
    let mut builder = web::client_builder()
        .redirect(reqwest::redirect::Policy::none())
        .tls_danger_accept_invalid_certs(settings.flag("insecure"));
    if let Some(path) = settings.text_or_env("custom_ca_bundle", &["AWS_CA_BUNDLE"]) {
        let roots = Certificate::from_pem_bundle(&disk::read(&host::expand_home(&path))?)
            .ok()
            .filter(|roots| !roots.is_empty());
        builder = builder.tls_certs_only(roots.ok_or_else(|| format!("there is no certificate in {path}"))?);
    }
    let (plain, secure) = (settings.text("http_proxy"), settings.text("https_proxy"));
    if plain.or(secure).or(settings.text("no_proxy")).is_some() {
        let exempt =
            settings.text_or_env("no_proxy", &["NO_PROXY", "no_proxy"]).and_then(|list| NoProxy::from_string(&list));
        let plain = settings.text_or_env("http_proxy", &["HTTP_PROXY", "http_proxy"]).map(Proxy::http);
        let secure = settings.text_or_env("https_proxy", &["HTTPS_PROXY", "https_proxy"]).map(Proxy::https);
        for proxy in plain.into_iter().chain(secure) {
            builder = builder.proxy(proxy.map_err(|_| "a proxy's address is not a URL")?.no_proxy(exempt.clone()));
        }
    }
    builder.build().map_err(|error| explain(&error))
}

pub fn sha256(bytes: &[u8]) -> ring::digest::Digest {
    ring::digest::digest(&ring::digest::SHA256, bytes)
}

/// An error as S3, STS or DynamoDB reports it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Fault {
    #[serde(alias = "__type")]
    pub code: String,
    #[serde(alias = "message")]
    message: String,
    /// STS wraps it.
    error: Option<Box<Fault>>,
}

impl Fault {
    pub fn of(reply: &Reply) -> Self {
        let parsed =
            serde_json::from_slice(&reply.body).ok().or_else(|| quick_xml::de::from_reader(&reply.body[..]).ok());
        let mut outer: Self = parsed.unwrap_or_default();
        let fault = outer.error.take().map_or(outer, |inner| *inner);
        match fault.code.rsplit('#').next().filter(|code| !code.is_empty()) {
            Some(code) => Self { code: code.into(), ..fault },
            None => Self { code: reply.status.to_string(), ..fault },
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message.trim().trim_end_matches('.') {
            "" => f.write_str(&self.code),
            message => write!(f, "{}: {message}", self.code),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn endpoints_follow_the_partition() {
        for (service, region, fips, dual_stack, expected) in [
            ("s3", "eu-west-1", false, false, "https://s3.eu-west-1.amazonaws.com"),
            ("s3", "us-east-1", true, true, "https://s3-fips.dualstack.us-east-1.amazonaws.com"),
            ("sts", "cn-north-1", false, false, "https://sts.cn-north-1.amazonaws.com.cn"),
            ("dynamodb", "us-east-2", false, true, "https://dynamodb.us-east-2.api.aws"),
        ] {
            assert_eq!(super::standard_endpoint(service, region, fips, dual_stack), expected);
        }
    }
}
