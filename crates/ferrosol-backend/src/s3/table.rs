//! The DynamoDB table that holds locks, and the digest of each state.

use std::sync::Arc;

use reqwest::Method;
use serde_json::{Value, json};

use super::aws::{Aws, Call, Fault};
use crate::lock::{LockError, LockInfo};
use crate::store::Failure;

pub struct Table {
    aws: Arc<Aws>,
    url: String,
    name: String,
}

impl Table {
    pub fn new(aws: Arc<Aws>, name: &str) -> Result<Self, Failure> {
        Ok(Self { url: aws.endpoint("dynamodb")?.into(), aws, name: name.into() })
    }

    pub fn lock(&self, path: &str, info: &LockInfo) -> Result<(), LockError> {
        let item = json!({"LockID": {"S": path}, "Info": {"S": info.to_json(path)}});
        match self.call("PutItem", json!({"Item": item, "ConditionExpression": "attribute_not_exists(LockID)"}))? {
            Some(_) => Ok(()),
            None => info.unless_own(self.lock_record(path)?.unwrap_or_default().as_bytes()),
        }
    }

    pub fn lock_record(&self, path: &str) -> Result<Option<String>, Failure> {
        self.get(path, "Info")
    }

    /// Leaves a lock that another run has taken since `record` was read.
    pub fn unlock(&self, path: &str, record: &str) -> Result<(), Failure> {
        let request = json!({
            "Key": {"LockID": {"S": path}},
            "ConditionExpression": "Info = :info",
            "ExpressionAttributeValues": {":info": {"S": record}},
        });
        self.call("DeleteItem", request).map(drop)
    }

    pub fn digest(&self, path: &str) -> Result<Option<String>, Failure> {
        Ok(self.get(&digest_id(path), "Digest")?.filter(|digest| !digest.is_empty()))
    }

    pub fn set_digest(&self, path: &str, digest: &str) -> Result<(), Failure> {
        self.call("PutItem", json!({"Item": {"LockID": {"S": digest_id(path)}, "Digest": {"S": digest}}})).map(drop)
    }

    pub fn delete_digest(&self, path: &str) -> Result<(), Failure> {
        self.call("DeleteItem", json!({"Key": {"LockID": {"S": digest_id(path)}}})).map(drop)
    }

    fn get(&self, id: &str, attribute: &str) -> Result<Option<String>, Failure> {
        let reply = self.call("GetItem", json!({"Key": {"LockID": {"S": id}}, "ConsistentRead": true}))?;
        Ok(reply.and_then(|reply| reply["Item"][attribute]["S"].as_str().map(String::from)))
    }

    /// Gives nothing if the request's condition does not hold.
    fn call(&self, action: &str, mut request: Value) -> Result<Option<Value>, Failure> {
        request["TableName"] = self.name.as_str().into();
        let headers = vec![
            ("content-type", "application/x-amz-json-1.0".into()),
            ("x-amz-target", format!("DynamoDB_20120810.{action}")),
        ];
        let body = request.to_string().into_bytes();
        let reply = self.aws.call(&Call {
            service: "dynamodb",
            method: Method::POST,
            url: self.url.clone(),
            headers,
            body: &body,
        })?;
        if reply.status.is_success() {
            return serde_json::from_slice(&reply.body).map(Some).map_err(|_| "DynamoDB's reply is not JSON".into());
        }
        match Fault::of(&reply) {
            fault if fault.code == "ConditionalCheckFailedException" => Ok(None),
            fault => Err(format!("DynamoDB refused {action} on the table {}: {fault}", self.name)),
        }
    }
}

fn digest_id(path: &str) -> String {
    format!("{path}-md5")
}
