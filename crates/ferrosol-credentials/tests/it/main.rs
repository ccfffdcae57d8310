//! Each identity against a token service on loopback.

#![cfg(test)]

#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "google")]
mod google;
mod tokens;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use ferrosol_credentials::Machine;
use ferrosol_os::Environment;
use tempfile::TempDir;

/// Gives these answers in turn, and tells each request as it came.
struct Server {
    address: String,
    requests: Receiver<String>,
}

impl Server {
    fn answering(answers: &'static [(u16, &str)]) -> Self {
        let (listener, (sender, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let address = listener.local_addr().unwrap().to_string();
        std::thread::spawn(move || {
            for ((status, body), stream) in answers.iter().zip(listener.incoming()) {
                let (mut reader, mut request) = (BufReader::new(stream.unwrap()), String::new());
                while reader.read_line(&mut request).unwrap() > 2 {}
                let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                reader.by_ref().take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                let _ = sender.send(request);
                let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}", body.len());
                write!(reader.get_mut(), "{head}\r\n\r\n{body}").unwrap();
            }
        });
        Self { address, requests }
    }

    fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    #[track_caller]
    fn was_asked(&self, parts: &[&str]) {
        let request = self.requests.try_recv().unwrap();
        assert!(parts.iter().all(|part| request.contains(part)), "{request}");
    }

    /// A machine on which any request that is meant for a cloud comes here.
    fn machine(&self, variables: &[(&str, &str)]) -> (Machine, TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let environment = Environment::from_iter(variables.iter().copied())
            .with("HOME", folder.path())
            .with("APPDATA", folder.path().join(".config"))
            .with("PATH", format!("{}:/usr/bin:/bin", folder.path().display()))
            .with("HTTPS_PROXY", self.url(""))
            .with("GCE_METADATA_HOST", &self.address);
        (Machine::new(&environment, folder.path()), folder)
    }
}
