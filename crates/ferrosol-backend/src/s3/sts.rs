//! Assumes roles. `reqsign` can too, but not with a profile's custom endpoint, transitive tags or a source identity.

use jiff::SignedDuration;
use reqsign_aws_v4::{Credential, Profile};
use reqwest::Method;
use serde::Deserialize;

use super::aws::{Aws, Call, Fault};
use super::bucket::query;
use crate::settings::Settings;
use crate::store::Failure;

/// The parameters of a request to assume a role.
pub struct Role(Vec<(String, String)>);

#[derive(Deserialize)]
struct Response {
    #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult", alias = "GetCallerIdentityResult")]
    result: Outcome,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Outcome {
    credentials: Option<Issued>,
    account: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issued {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    expiration: String,
}

impl Role {
    fn new(arn: &str, session_name: Option<&str>) -> Self {
        let mut role = Self(Vec::new());
        role.set("RoleArn", Some(arn));
        role.set("RoleSessionName", session_name.or(Some(&format!("ferrosol-{}", jiff::Timestamp::now().as_second()))));
        role
    }

    /// From `assume_role`, or from the older top-level arguments that OpenTofu still has.
    pub fn from_settings(settings: &Settings) -> Result<Option<Self>, Failure> {
        let nested = settings.get("assume_role").is_some();
        let name = |argument: &str| match (nested, argument) {
            (true, _) => format!("assume_role.{argument}"),
            (false, "role_arn" | "session_name" | "external_id") => argument.into(),
            (false, _) => format!("assume_role_{argument}"),
        };
        let Some(arn) = settings.text(&name("role_arn")) else {
            return if nested { Err("\"assume_role\" needs a \"role_arn\"".into()) } else { Ok(None) };
        };
        let mut role = Self::new(arn, settings.text(&name("session_name")));
        role.limit(settings, &name)?;
        role.set("DurationSeconds", settings.count_or_env(&name("duration_seconds"), &[])?);
        role.set("ExternalId", settings.text(&name("external_id")));
        role.set("SourceIdentity", settings.text(&name("source_identity")));
        for ((key, value), number) in settings.pairs(&name("tags")).into_iter().zip(1..) {
            role.set(&format!("Tags.member.{number}.Key"), Some(key));
            role.set(&format!("Tags.member.{number}.Value"), Some(value));
        }
        for (key, number) in settings.texts(&name("transitive_tag_keys")).into_iter().zip(1..) {
            role.set(&format!("TransitiveTagKeys.member.{number}"), Some(key));
        }
        Ok(Some(role))
    }

    /// From `assume_role_with_web_identity` and the environment.
    pub fn for_web_identity(settings: &Settings) -> Result<Self, Failure> {
        let name = |argument: &str| format!("assume_role_with_web_identity.{argument}");
        let arn =
            settings.text_or_env(&name("role_arn"), &["AWS_ROLE_ARN"]).ok_or("a web identity needs a role's ARN")?;
        let mut role =
            Self::new(&arn, settings.text_or_env(&name("session_name"), &["AWS_ROLE_SESSION_NAME"]).as_deref());
        role.limit(settings, &name).map(|()| role)
    }

    pub fn from_profile(profile: &Profile) -> Option<Self> {
        let mut role = Self::new(profile.get("role_arn")?, profile.get("role_session_name"));
        role.set("ExternalId", profile.get("external_id"));
        role.set("DurationSeconds", profile.get("duration_seconds"));
        Some(role)
    }

    /// Sets the session's duration and policies.
    fn limit(&mut self, settings: &Settings, name: &dyn Fn(&str) -> String) -> Result<(), Failure> {
        let duration = settings.text(&name("duration")).map(str::parse::<SignedDuration>).transpose();
        let duration = duration.map_err(|_| "a role's \"duration\" must be written like \"1h30m\"")?;
        self.set("DurationSeconds", duration.map(|duration| duration.as_secs()));
        self.set("Policy", settings.text(&name("policy")));
        for (arn, number) in settings.texts(&name("policy_arns")).into_iter().zip(1..) {
            self.set(&format!("PolicyArns.member.{number}.arn"), Some(arn));
        }
        Ok(())
    }

    fn set(&mut self, name: &str, value: Option<impl ToString>) {
        self.0.extend(value.map(|value| (name.into(), value.to_string())));
    }

    pub fn assume(self, aws: &Aws, source: &Credential) -> Result<Credential, Failure> {
        issued(call(aws, Some(source), "AssumeRole", &self.0)?)
    }

    pub fn assume_with_token(mut self, aws: &Aws, token: &str) -> Result<Credential, Failure> {
        self.set("WebIdentityToken", Some(token));
        issued(call(aws, None, "AssumeRoleWithWebIdentity", &self.0)?)
    }
}

/// The id of the account that the credentials belong to.
pub fn account(aws: &Aws, credential: &Credential) -> Result<String, Failure> {
    call(aws, Some(credential), "GetCallerIdentity", &[])?.account.ok_or_else(|| "STS named no account".into())
}

fn issued(outcome: Outcome) -> Result<Credential, Failure> {
    let issued = outcome.credentials.ok_or("STS gave no credentials")?;
    Ok(Credential {
        expires_in: Some(issued.expiration.trim().parse().map_err(|_| "STS gave no valid time of expiry")?),
        access_key_id: issued.access_key_id,
        secret_access_key: issued.secret_access_key,
        session_token: Some(issued.session_token),
    })
}

fn call(
    aws: &Aws,
    credential: Option<&Credential>,
    action: &str,
    parameters: &[(String, String)],
) -> Result<Outcome, Failure> {
    let parameters = parameters.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let form = query([("Action", action), ("Version", "2011-06-15")].into_iter().chain(parameters));
    let headers = vec![("content-type", "application/x-www-form-urlencoded".into())];
    let call =
        Call { service: "sts", method: Method::POST, url: aws.endpoint("sts")?.into(), headers, body: form.as_bytes() };
    let reply = aws.call_as(credential, &call)?;
    if !reply.status.is_success() {
        return Err(format!("STS refused {action}: {}", Fault::of(&reply)));
    }
    let response = quick_xml::de::from_reader::<_, Response>(&reply.body[..]);
    response.map(|response| response.result).map_err(|_| format!("the reply to {action} is not valid"))
}
