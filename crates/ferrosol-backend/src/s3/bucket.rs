//! The four S3 calls that state needs.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;

use super::aws::{Aws, Call, Fault, sha256};
use crate::settings::Settings;
use crate::store::Failure;
use crate::web::{self, Reply};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

type Headers = Vec<(&'static str, String)>;

#[derive(Clone, Copy, PartialEq)]
pub enum Put {
    State,
    /// Only if there is no such object yet.
    Lock,
}

pub struct Bucket {
    pub name: String,
    aws: Arc<Aws>,
    /// Without a final slash.
    url: String,
    /// For reads and writes: a customer's own encryption key.
    key_headers: Headers,
    write_headers: Headers,
    state_tags: String,
    lock_tags: String,
    sends_checksum: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    #[serde(default)]
    contents: Vec<Listed>,
    next_continuation_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: String,
}

impl Bucket {
    pub fn new(aws: Arc<Aws>, settings: &Settings) -> Result<Self, Failure> {
        let name = settings.text("bucket").ok_or("\"bucket\" must be set")?;
        let customer_key = settings.text_or_env("sse_customer_key", &["AWS_SSE_CUSTOMER_KEY"]);
        let (mut key_headers, mut write_headers) = (Headers::new(), Headers::new());
        match (settings.text("kms_key_id"), customer_key) {
            (Some(_), Some(_)) => return Err("\"kms_key_id\" and \"sse_customer_key\" cannot both be set".into()),
            _ if !settings.flag("encrypt") => {}
            (Some(id), None) => write_headers.extend([
                ("x-amz-server-side-encryption", "aws:kms".into()),
                ("x-amz-server-side-encryption-aws-kms-key-id", id.into()),
            ]),
            (None, Some(key)) => key_headers = customer_key_headers(key)?,
            (None, None) => write_headers.push(("x-amz-server-side-encryption", "AES256".into())),
        }
        write_headers.extend(settings.text("acl").map(|acl| ("x-amz-acl", acl.into())));
        let tags = |name| query(settings.pairs(name).iter().map(|(key, value)| (key.as_str(), value.as_str())));
        let path_style = settings.flag("use_path_style") || settings.flag("force_path_style");
        Ok(Self {
            url: bucket_url(&aws.endpoint("s3")?, name, path_style),
            name: name.into(),
            aws,
            key_headers,
            write_headers,
            state_tags: tags("state_tags"),
            lock_tags: tags("lock_tags"),
            sends_checksum: !settings.flag("skip_s3_checksum"),
        })
    }

    /// The service's address, unless it is AWS's own.
    pub fn custom_origin(&self) -> Option<String> {
        self.aws.custom_endpoint("s3").ok().flatten().map(|url| url.origin().ascii_serialization())
    }

    /// A missing object reads as empty.
    pub fn get(&self, key: &str) -> Result<Vec<u8>, Failure> {
        let reply = self.send(Method::GET, &escape_key(key), self.key_headers.clone(), &[])?;
        match reply.status {
            StatusCode::OK => Ok(reply.body),
            StatusCode::NOT_FOUND if Fault::of(&reply).code != "NoSuchBucket" => Ok(Vec::new()),
            _ => Err(self.refusal("read", key, &reply)),
        }
    }

    /// False if a lock was there already.
    pub fn put(&self, key: &str, bytes: &[u8], put: Put) -> Result<bool, Failure> {
        let mut headers = [&self.key_headers[..], &self.write_headers].concat();
        headers.push(("content-type", "application/json".into()));
        if self.sends_checksum {
            headers.push(("x-amz-sdk-checksum-algorithm", "SHA256".into()));
            headers.push(("x-amz-checksum-sha256", BASE64_STANDARD.encode(sha256(bytes))));
        }
        if put == Put::Lock {
            headers.push(("if-none-match", "*".into()));
        }
        let tags = if put == Put::Lock { &self.lock_tags } else { &self.state_tags };
        headers.extend((!tags.is_empty()).then(|| ("x-amz-tagging", tags.clone())));
        let reply = self.send(Method::PUT, &escape_key(key), headers, bytes)?;
        match reply.status {
            status if status.is_success() => Ok(true),
            StatusCode::PRECONDITION_FAILED | StatusCode::CONFLICT if put == Put::Lock => Ok(false),
            _ => Err(self.refusal("write", key, &reply)),
        }
    }

    pub fn delete(&self, key: &str) -> Result<(), Failure> {
        let reply = self.send(Method::DELETE, &escape_key(key), Headers::new(), &[])?;
        if reply.status.is_success() { Ok(()) } else { Err(self.refusal("delete", key, &reply)) }
    }

    pub fn list(&self, prefix: &str, may_be_denied: bool) -> Result<Vec<String>, Failure> {
        let (mut keys, mut token) = (Vec::new(), None::<String>);
        loop {
            let page = token.as_deref().map(|token| ("continuation-token", token));
            let query = query(page.into_iter().chain([("list-type", "2"), ("prefix", prefix)]));
            let reply = self.send(Method::GET, &format!("?{query}"), Headers::new(), &[])?;
            match reply.status {
                StatusCode::OK => {}
                _ if may_be_denied && Fault::of(&reply).code == "AccessDenied" => return Ok(keys),
                _ => return Err(self.refusal("list", prefix, &reply)),
            }
            let listing: Listing = quick_xml::de::from_reader(&reply.body[..])
                .map_err(|error| format!("the list of objects in {} is not valid: {error}", self.name))?;
            keys.extend(listing.contents.into_iter().map(|object| object.key));
            token = listing.next_continuation_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(keys);
            }
        }
    }

    fn send(&self, method: Method, path: &str, headers: Headers, body: &[u8]) -> Result<Reply, Failure> {
        self.aws.call(&Call { service: "s3", method, url: format!("{}/{path}", self.url), headers, body })
    }

    fn refusal(&self, verb: &str, key: &str, reply: &Reply) -> Failure {
        let region = reply.headers.get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        let region =
            region.filter(|region| *region != self.aws.region).map(|region| format!(" (the bucket is in {region})"));
        format!("S3 refused to {verb} {}/{key}: {}{}", self.name, Fault::of(reply), region.unwrap_or_default())
    }
}

fn customer_key_headers(encoded: String) -> Result<Headers, Failure> {
    let key = BASE64_STANDARD.decode(&encoded).ok().filter(|key| key.len() == 32);
    let key = key.ok_or("\"sse_customer_key\" must be 32 bytes in base64")?;
    Ok(vec![
        ("x-amz-server-side-encryption-customer-algorithm", "AES256".into()),
        ("x-amz-server-side-encryption-customer-key", encoded),
        ("x-amz-server-side-encryption-customer-key-md5", BASE64_STANDARD.encode(web::md5(&key))),
    ])
}

/// The bucket is part of the host name, unless it cannot be or a certificate would not cover it.
fn bucket_url(endpoint: &Url, bucket: &str, path_style: bool) -> String {
    let is_label = bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let base = endpoint.as_str().trim_end_matches('/');
    match endpoint.domain() {
        Some(_) if is_label && !path_style => base.replacen("://", &format!("://{bucket}."), 1),
        _ => format!("{base}/{}", utf8_percent_encode(bucket, RESERVED)),
    }
}

/// A URL would drop the segments `.` and `..`, and so name another object. An escaped slash keeps them.
fn escape_key(key: &str) -> String {
    let segment = |segment| match segment {
        "." | ".." => format!("{segment}%2F"),
        _ => format!("{}/", utf8_percent_encode(segment, RESERVED)),
    };
    key.split('/').map(segment).collect::<String>().trim_end_matches('/').into()
}

pub fn query<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let pair =
        |(key, value)| format!("{}={}", utf8_percent_encode(key, RESERVED), utf8_percent_encode(value, RESERVED));
    pairs.map(pair).collect::<Vec<_>>().join("&")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_in_the_host_name_where_it_can_be() {
        for (endpoint, bucket, path_style, expected) in [
            ("https://s3.example.test", "states", false, "https://states.s3.example.test"),
            ("https://s3.example.test", "states", true, "https://s3.example.test/states"),
            ("https://s3.example.test", "my.states", false, "https://s3.example.test/my.states"),
            ("http://127.0.0.1:9000/base/", "states", false, "http://127.0.0.1:9000/base/states"),
        ] {
            assert_eq!(bucket_url(&endpoint.parse().unwrap(), bucket, path_style), expected);
        }
    }

    #[test]
    fn a_key_survives_being_put_in_a_url() {
        let url: Url = format!("http://127.0.0.1/b/{}", escape_key("env:/a b/./x+é.tfstate")).parse().unwrap();
        assert_eq!(url.path(), "/b/env%3A/a%20b/.%2Fx%2B%C3%A9.tfstate");
    }
}
