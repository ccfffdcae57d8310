//! The chain of places where AWS credentials are found, in Terraform's order.

use reqsign_aws_v4::{
    Credential, ECSCredentialProvider, IMDSv2CredentialProvider, ProcessCredentialProvider, Profile,
    SSOCredentialProvider,
};
use reqsign_core::{Context, ProvideCredential};

use super::aws::{Aws, load_profile};
use super::host;
use super::sts::{self, Role};
use crate::env;
use crate::store::{Failure, explain};

type Found = Result<Option<Credential>, Failure>;

/// More than any real chain of `source_profile`, so that reaching it means a cycle.
const LONGEST_CHAIN: usize = 32;

pub fn resolve(aws: &Aws) -> Result<Credential, Failure> {
    let base = base(aws)?.ok_or(
        "no AWS credentials were found in the backend's arguments, the environment, the shared AWS files, or a \
         container's or instance's role",
    )?;
    let credential = match Role::from_settings(&aws.settings)? {
        Some(role) => role.assume(aws, &base)?,
        None => base,
    };
    check_account(aws, &credential).map(|()| credential)
}

fn base(aws: &Aws) -> Found {
    let settings = &aws.settings;
    if settings.get("assume_role_with_web_identity").is_some() {
        let file = settings
            .text_or_env("assume_role_with_web_identity.web_identity_token_file", &["AWS_WEB_IDENTITY_TOKEN_FILE"]);
        let token = match (settings.text("assume_role_with_web_identity.web_identity_token"), file) {
            (Some(token), _) => token.into(),
            (None, file) => {
                read_token(&file.ok_or("\"assume_role_with_web_identity\" needs a token, or a file of one")?)?
            }
        };
        return Role::for_web_identity(settings)?.assume_with_token(aws, &token).map(Some);
    }
    match (settings.text("access_key"), settings.text("secret_key")) {
        (None, None) => {}
        (id, secret) => {
            let keys = keys(id, secret, settings.text("token"));
            return keys.map(Some).ok_or_else(|| "\"access_key\" and \"secret_key\" must be set together".into());
        }
    }
    // A profile named in the block outranks the environment.
    if settings.text("profile").is_none() {
        if let Some(credential) = from_environment() {
            return Ok(Some(credential));
        }
        if let Some(file) = env("AWS_WEB_IDENTITY_TOKEN_FILE") {
            return Role::for_web_identity(settings)?.assume_with_token(aws, &read_token(&file)?).map(Some);
        }
    }
    match from_profile(aws, &aws.profile, 0)? {
        // Going on would act as someone else than was asked for.
        None if aws.profile.name() != "default" && aws.profile.get("region").is_none() => {
            Err(format!("the AWS profile {:?} does not exist, or has no credentials", aws.profile.name()))
        }
        None => from_container(aws)?.map_or_else(|| Ok(from_instance(aws)), |credential| Ok(Some(credential))),
        found => Ok(found),
    }
}

fn keys(id: Option<&str>, secret: Option<&str>, token: Option<&str>) -> Option<Credential> {
    let session_token = token.map(String::from);
    Some(Credential { access_key_id: id?.into(), secret_access_key: secret?.into(), session_token, expires_in: None })
}

fn from_environment() -> Option<Credential> {
    let id = env("AWS_ACCESS_KEY_ID").or_else(|| env("AWS_ACCESS_KEY"));
    let secret = env("AWS_SECRET_ACCESS_KEY").or_else(|| env("AWS_SECRET_KEY"));
    keys(id.as_deref(), secret.as_deref(), env("AWS_SESSION_TOKEN").as_deref())
}

fn from_profile(aws: &Aws, profile: &Profile, depth: usize) -> Found {
    let name = profile.name();
    let own_keys =
        keys(profile.get("aws_access_key_id"), profile.get("aws_secret_access_key"), profile.get("aws_session_token"));
    // As the source of another, a profile's own keys outrank its role.
    let Some(role) = Role::from_profile(profile).filter(|_| depth == 0 || own_keys.is_none()) else {
        return match (own_keys, profile.get("sso_account_id"), profile.get("credential_process")) {
            (None, Some(_), _) => provide(&SSOCredentialProvider::new().with_profile(name), &aws.context),
            (None, None, Some(command)) => {
                provide(&ProcessCredentialProvider::new().with_command(command), &aws.context)
            }
            (own_keys, ..) => Ok(own_keys),
        };
    };
    if profile.get("mfa_serial").is_some() {
        return Err(format!("the AWS profile {name:?} needs an MFA code; export a session's credentials instead"));
    }
    if let Some(file) = profile.get("web_identity_token_file") {
        return role.assume_with_token(aws, &read_token(file)?).map(Some);
    }
    let source = match (profile.get("source_profile"), profile.get("credential_source")) {
        _ if depth > LONGEST_CHAIN => return Err(format!("the AWS profile {name:?} is its own source")),
        (Some(source), None) => from_profile(aws, &load_profile(&aws.context, Some(source))?, depth + 1)?,
        (None, Some("Environment")) => from_environment(),
        (None, Some("EcsContainer")) => from_container(aws)?,
        (None, Some("Ec2InstanceMetadata")) => from_instance(aws),
        _ => {
            return Err(format!("the AWS profile {name:?} needs either a source_profile or a known credential_source"));
        }
    };
    role.assume(aws, &source.ok_or_else(|| format!("the source of the AWS profile {name:?} has no credentials"))?)
        .map(Some)
}

fn from_container(aws: &Aws) -> Found {
    if env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI").or_else(|| env("AWS_CONTAINER_CREDENTIALS_FULL_URI")).is_none() {
        return Ok(None);
    }
    provide(&ECSCredentialProvider::new(), &host::for_metadata(&aws.context).map_err(|error| explain(&error))?)
}

/// Gives nothing on a machine that is not an EC2 instance.
fn from_instance(aws: &Aws) -> Option<Credential> {
    if aws.settings.flag_or_env("skip_metadata_api_check", &["AWS_EC2_METADATA_DISABLED"]) {
        return None;
    }
    provide(&IMDSv2CredentialProvider::new(), &host::for_metadata(&aws.context).ok()?).ok()?
}

fn provide(source: &impl ProvideCredential<Credential = Credential>, context: &Context) -> Found {
    let found = pollster::block_on(source.provide_credential(context));
    found.map_err(|error| format!("the AWS credentials could not be fetched: {error}"))
}

fn read_token(path: &str) -> Result<String, Failure> {
    let text = std::fs::read_to_string(host::expand_home(path));
    text.map(|text| text.trim().into()).map_err(|error| format!("cannot read the web identity token {path}: {error}"))
}

fn check_account(aws: &Aws, credential: &Credential) -> Result<(), Failure> {
    let (allowed, forbidden) = (aws.settings.texts("allowed_account_ids"), aws.settings.texts("forbidden_account_ids"));
    if allowed.is_empty() && forbidden.is_empty() {
        return Ok(());
    }
    match sts::account(aws, credential)? {
        account if forbidden.contains(&account) => {
            Err(format!("the AWS account {account} is in \"forbidden_account_ids\""))
        }
        account if !allowed.is_empty() && !allowed.contains(&account) => {
            Err(format!("the AWS account {account} is not in \"allowed_account_ids\""))
        }
        _ => Ok(()),
    }
}
