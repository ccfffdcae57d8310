//! The `s3` backend: an object for each workspace, locked with a lock file, a DynamoDB item, or both.

mod aws;
mod bucket;
mod credentials;
mod host;
mod sts;
mod table;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::aws::Aws;
use self::bucket::{Bucket, Put};
use self::table::Table;
use crate::lock::{LockError, LockInfo};
use crate::settings::Settings;
use crate::store::{Failure, Service, Store};
use crate::{DEFAULT_WORKSPACE, web};

/// How long a read waits for the object to match its digest.
const CONSISTENCY_WAIT: Duration = Duration::from_secs(10);

pub struct S3 {
    bucket: Arc<Bucket>,
    table: Option<Arc<Table>>,
    uses_lock_file: bool,
    key: String,
    /// Empty, or ending in a slash.
    workspace_prefix: String,
}

impl S3 {
    pub fn new(settings: &Settings) -> Result<Self, Failure> {
        let key = settings.text("key").ok_or("\"key\" must be set")?;
        let prefix = settings.get("workspace_key_prefix").and_then(|prefix| prefix.as_str()).unwrap_or("env:");
        for (name, path) in [("key", key), ("workspace_key_prefix", prefix)] {
            if path.starts_with('/') || path.ends_with('/') || path.contains("//") {
                return Err(format!("{name:?} must not start or end with \"/\", or hold two in a row"));
            }
        }
        let aws = Arc::new(Aws::new(settings)?);
        Ok(Self {
            bucket: Arc::new(Bucket::new(aws.clone(), settings)?),
            table: settings.text("dynamodb_table").map(|name| Table::new(aws, name)).transpose()?.map(Arc::new),
            uses_lock_file: settings.flag("use_lockfile"),
            key: key.into(),
            workspace_prefix: if prefix.is_empty() { String::new() } else { format!("{prefix}/") },
        })
    }

    fn object(&self, workspace: &str) -> StateObject {
        let key = match workspace {
            DEFAULT_WORKSPACE => self.key.clone(),
            _ => format!("{}{workspace}/{}", self.workspace_prefix, self.key),
        };
        StateObject {
            bucket: self.bucket.clone(),
            table: self.table.clone(),
            lock_key: self.uses_lock_file.then(|| format!("{key}.tflock")),
            path: format!("{}/{key}", self.bucket.name),
            key,
        }
    }
}

impl Service for S3 {
    fn workspaces(&self) -> Result<Vec<String>, Failure> {
        let workspace = |key: &String| {
            let (name, rest) = key.strip_prefix(&self.workspace_prefix)?.split_once('/')?;
            (rest == self.key).then(|| name.to_string())
        };
        // A role that may use only the default workspace's key need not be able to list the others.
        let keys = self.bucket.list(&self.workspace_prefix, self.workspace_prefix == "env:/")?;
        Ok(keys.iter().filter_map(workspace).collect())
    }

    fn store(&self, workspace: &str) -> Result<Box<dyn Store>, Failure> {
        Ok(Box::new(self.object(workspace)))
    }

    fn delete_workspace(&self, workspace: &str) -> Result<(), Failure> {
        let object = self.object(workspace);
        self.table.iter().try_for_each(|table| table.delete_digest(&object.path))?;
        self.bucket.delete(&object.key)
    }
}

struct StateObject {
    bucket: Arc<Bucket>,
    table: Option<Arc<Table>>,
    key: String,
    lock_key: Option<String>,
    /// `BUCKET/KEY`, which names the state in locks.
    path: String,
}

impl StateObject {
    fn lock_file(&self, info: &LockInfo) -> Result<(), LockError> {
        let Some(key) = &self.lock_key else { return Ok(()) };
        if self.bucket.put(key, info.to_json(&self.path).as_bytes(), Put::Lock)? {
            return Ok(());
        }
        info.unless_own(&self.bucket.get(key)?)
    }

    /// Each of these tells whether there was a lock.
    fn unlock_file(&self, id: &str) -> Result<bool, Failure> {
        let Some(key) = &self.lock_key else { return Ok(false) };
        let record = self.bucket.get(key)?;
        if record.is_empty() {
            return Ok(false);
        }
        check_id(&record, id).and_then(|()| self.bucket.delete(key)).map(|()| true)
    }

    fn unlock_item(&self, id: &str) -> Result<bool, Failure> {
        let Some(table) = &self.table else { return Ok(false) };
        let Some(record) = table.lock_record(&self.path)? else { return Ok(false) };
        check_id(record.as_bytes(), id).and_then(|()| table.unlock(&self.path, &record)).map(|()| true)
    }

    /// Tries both, so that one failure does not leave two locks.
    fn release(&self, id: &str) -> Result<bool, Failure> {
        let (item, file) = (self.unlock_item(id), self.unlock_file(id));
        Ok(item? | file?)
    }

    fn is_lockable(&self) -> bool {
        self.table.is_some() || self.lock_key.is_some()
    }
}

fn check_id(record: &[u8], id: &str) -> Result<(), Failure> {
    match LockInfo::parse(record) {
        Some(held) if held.id == id => Ok(()),
        Some(held) => Err(format!("the lock has the ID {} and is held by {}, not {id}", held.id, held.who)),
        None => Err("the lock's record is not valid, so it must be deleted by hand".into()),
    }
}

fn digest(bytes: &[u8]) -> String {
    hex::encode(web::md5(bytes))
}

impl Store for StateObject {
    fn location(&self) -> String {
        format!(
            "s3://{}{}",
            self.path,
            self.bucket.custom_origin().map(|origin| format!(" on {origin}")).unwrap_or_default()
        )
    }

    fn read(&mut self) -> Result<Vec<u8>, Failure> {
        let started = Instant::now();
        loop {
            let bytes = self.bucket.get(&self.key)?;
            let Some(table) = &self.table else { return Ok(bytes) };
            if table.digest(&self.path)?.is_none_or(|expected| expected == digest(&bytes)) {
                return Ok(bytes);
            }
            if started.elapsed() > CONSISTENCY_WAIT {
                return Err(format!(
                    "the object does not match the digest in DynamoDB, so it may be out of date. If it is right, \
                     delete the item \"{}-md5\" from the table, or set its Digest to {}",
                    self.path,
                    digest(&bytes)
                ));
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        // Every engine accepts a missing digest and refuses a stale one, which a crash in between would leave.
        self.table.iter().try_for_each(|table| table.delete_digest(&self.path))?;
        self.bucket.put(&self.key, bytes, Put::State)?;
        self.table.iter().try_for_each(|table| table.set_digest(&self.path, &digest(bytes)))
    }

    fn lock(&mut self, info: &LockInfo) -> Result<(), LockError> {
        self.lock_file(info)?;
        let locked = self.table.iter().try_for_each(|table| table.lock(&self.path, info));
        if locked.is_err() {
            self.unlock_file(&info.id)?;
        }
        locked
    }

    fn unlock(&mut self, info: &LockInfo) -> Result<(), Failure> {
        match self.release(&info.id)? {
            false if self.is_lockable() => Err("something else removed the lock while this run held it".into()),
            _ => Ok(()),
        }
    }

    fn force_unlock(&mut self, id: &str) -> Result<(), Failure> {
        match self.release(id)? {
            true => Ok(()),
            false if self.is_lockable() => Err("the state is not locked".into()),
            false => Err("the backend sets neither \"use_lockfile\" nor \"dynamodb_table\"".into()),
        }
    }
}
