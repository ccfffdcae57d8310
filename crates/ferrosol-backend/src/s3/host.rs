//! The files, environment, network, programs and hashes that `reqsign` asks its host for.
//!
//! Its traits are async, but these block: their futures are only ever run by `pollster`.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use bytes::Bytes;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, Result, StaticEnv};
use reqwest::blocking::Client;
use ring::{digest, hmac};

use crate::settings::Settings;
use crate::store::explain;
use crate::web;

/// Joins the paths of files that are to be read as one.
const SEPARATOR: &str = "\n";

/// Off a cloud's machines, nothing answers at the metadata service's address.
const METADATA_TIMEOUT: Duration = Duration::from_secs(2);

pub fn context(settings: &Settings, client: Client) -> Context {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut envs: std::collections::HashMap<_, _> = variables.filter(|(_, value)| !value.is_empty()).collect();
    let mut credentials_files = settings.texts("shared_credentials_files");
    credentials_files.extend(settings.text("shared_credentials_file").map(String::from));
    let joined = |paths: Vec<String>| Some(paths.join(SEPARATOR)).filter(|paths| !paths.is_empty());
    let text = |name| settings.text(name).map(String::from);
    let overrides = [
        ("AWS_CONFIG_FILE", joined(settings.texts("shared_config_files"))),
        ("AWS_SHARED_CREDENTIALS_FILE", joined(credentials_files)),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT", text("ec2_metadata_service_endpoint")),
        ("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", text("ec2_metadata_service_endpoint_mode")),
        (
            "AWS_SSO_ENDPOINT",
            text("endpoints.sso").map(|base| format!("{}/federation/credentials", base.trim_end_matches('/'))),
        ),
    ];
    envs.extend(overrides.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    Context::new()
        .with_env(StaticEnv { home_dir: std::env::home_dir(), envs })
        .with_file_read(Host)
        .with_command_execute(Host)
        .with_crypto(Host)
        .with_http_send(Network(client))
}

/// The same, for the services of the machine itself, which no proxy can reach.
pub fn for_metadata(context: &Context) -> Result<Context> {
    let client = web::client_builder().no_proxy().timeout(METADATA_TIMEOUT).build();
    Ok(context.clone().with_http_send(Network(client.map_err(unexpected)?)))
}

pub fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").zip(std::env::home_dir()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

fn unexpected(error: impl std::error::Error) -> Error {
    Error::unexpected(explain(&error))
}

#[derive(Debug)]
struct Network(Client);

impl HttpSend for Network {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let reply = web::send(&self.0, request.try_into().map_err(unexpected)?).map_err(Error::unexpected)?;
        let mut response = http::Response::new(reply.body.into());
        (*response.status_mut(), *response.headers_mut()) = (reply.status, reply.headers);
        Ok(response)
    }
}

#[derive(Debug)]
struct Host;

impl FileRead for Host {
    async fn file_read(&self, paths: &str) -> Result<Vec<u8>> {
        if !paths.contains(SEPARATOR) {
            return std::fs::read(expand_home(paths))
                .map_err(|error| Error::unexpected("cannot read a file").with_source(error));
        }
        // The first section of a name is the one used, and the last file must win.
        let texts = paths.rsplit(SEPARATOR).filter_map(|path| std::fs::read(expand_home(path)).ok());
        Ok(texts.collect::<Vec<_>>().join(&b'\n'))
    }
}

impl CommandExecute for Host {
    async fn command_execute<'a>(&'a self, program: &'a str, args: &'a [&'a str]) -> Result<CommandOutput> {
        // The program may ask the user for a one-time code.
        let output = Command::new(program).args(args).stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
        let output = output.map_err(unexpected)?;
        Ok(CommandOutput { status: output.status.code().unwrap_or(-1), stdout: output.stdout, stderr: output.stderr })
    }
}

impl CryptoProvider for Host {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        sized(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        sized(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        sized(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn sized<const N: usize>(bytes: impl AsRef<[u8]>) -> Result<[u8; N]> {
    bytes.as_ref().try_into().map_err(unexpected)
}
