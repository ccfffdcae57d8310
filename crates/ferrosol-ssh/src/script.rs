//! A `remote-exec` script: it is uploaded, run, and then emptied.

use std::fs;
use std::time::Duration;

use ferrosol_engine::remote::{Connection, Failure, Listener, Platform, Source};
use tokio::time::timeout;

use crate::connect::Session;
use crate::remote_path::RemotePath;
use crate::upload::{Upload, unreadable};
use crate::{Ssh, exec, scp};

/// A script may hold secrets, and the host's other users must not read it or change it.
const MODE: u32 = 0o700;

/// A script that restarts the host leaves nobody to answer.
const EMPTYING_TIME: Duration = Duration::from_secs(30);

pub struct Script {
    path: RemotePath,
    upload: Upload,
}

impl Script {
    pub fn read(ssh: &Ssh, source: &Source, connection: &Connection) -> Result<Self, Failure> {
        let path = connection.script_path.replace("%RAND%", &fastrand::u32(..1 << 31).to_string());
        let path = RemotePath::new(&path, "script_path", connection.platform)?;
        if path.split().is_none() {
            return Err(Failure::new("The script_path is a folder. Add a name, such as terraform_%RAND%.sh."));
        }
        let mut bytes = match source {
            Source::Text(text) => text.clone().into_bytes(),
            Source::Path(given) => {
                let local = ssh.local_path(given);
                fs::read(&local).map_err(|error| unreadable(&local, error))?
            }
        };
        if connection.platform == Platform::Unix {
            if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
                return Err(Failure::new("A script is encoded as UTF-16, which no shell reads. Save it as UTF-8."));
            }
            bytes = for_unix(bytes);
        }
        Ok(Self { upload: Upload::file(&path, MODE, bytes), path })
    }

    pub async fn run(&self, session: &Session, listener: &dyn Listener) -> Result<(), Failure> {
        let (path, is_unix) = (&self.path, self.path.platform == Platform::Unix);
        scp::send(session, &self.upload).await?;
        // A file that was there before has kept its mode.
        if is_unix
            && let Some(ending) =
                exec::run(session, &format!("chmod {MODE:o} {}", path.quoted()), false, listener).await?
        {
            let cause = format!("The script could not be made executable: chmod ended with {ending}.");
            return Err(Failure::new(cause).with(format!("It is at {path}.")));
        }
        if let Some(ending) = exec::run(session, &path.quoted(), is_unix, listener).await? {
            return Err(Failure::new(format!("The script ended with {ending}.")).with(format!("It is left at {path}.")));
        }
        let empty = Upload::file(path, MODE, Vec::new());
        if !matches!(timeout(EMPTYING_TIME, scp::send(session, &empty)).await, Ok(Ok(()))) {
            listener.output(&format!("The script succeeded, but could not be emptied. It may be left at {path}."));
        }
        Ok(())
    }
}

/// With an interpreter, and without what an editor on Windows adds. A script with binary data keeps all its bytes.
fn for_unix(bytes: Vec<u8>) -> Vec<u8> {
    let bytes = match str::from_utf8(&bytes).map(|text| text.trim_start_matches('\u{feff}')) {
        Ok(text) if text.split('\n').next().is_some_and(|line| line.ends_with('\r')) => {
            text.replace("\r\n", "\n").into_bytes()
        }
        Ok(text) => text.as_bytes().to_vec(),
        Err(_) => bytes,
    };
    if bytes.starts_with(b"#!") { bytes } else { [b"#!/bin/sh\n".as_slice(), &bytes].concat() }
}
