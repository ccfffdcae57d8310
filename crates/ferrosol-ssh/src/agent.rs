//! The user's SSH agent.

use std::path::{Path, PathBuf};

use ferrosol_engine::remote::{Connection, Failure};
use ferrosol_os as os;
use russh::Channel;
use russh::client::Msg;
use russh::keys::agent::AgentIdentity;
use russh::keys::agent::client::AgentClient;
use russh::keys::{PrivateKey, PublicKey, decode_secret_key};

use crate::Ssh;

pub type Client = AgentClient<os::AgentStream>;

#[derive(Clone)]
pub struct Agent {
    address: PathBuf,
    /// Whether the configuration asks for it. Only then may the host use it, since that lends the host all its keys.
    pub is_requested: bool,
    /// The comment of the key to try first, and that key if a file of that name has one.
    favourite: Option<(String, Option<PublicKey>)>,
}

impl Agent {
    pub fn find(ssh: &Ssh, connection: &Connection) -> Result<Option<Self>, Failure> {
        let address = ssh.environment.path("SSH_AUTH_SOCK").or(os::USUAL_AGENT.map(Path::new));
        match (connection.agent, address) {
            (Some(true), None) => {
                Err(Failure::new("SSH_AUTH_SOCK is not set. Start an agent, or remove agent = true."))
            }
            (Some(false), _) | (None, None) => Ok(None),
            (requested, Some(address)) => Ok(Some(Self {
                address: ssh.folder.join(address),
                is_requested: requested.is_some(),
                favourite: connection.agent_identity.as_ref().map(|name| (name.clone(), key_in_file(ssh, name))),
            })),
        }
    }

    /// The agent's keys, in the order in which to try them.
    pub async fn identities(&self) -> Result<(Client, Vec<AgentIdentity>), String> {
        let mut client = Client::connect(os::connect_to_agent(&self.address).await.map_err(|it| it.to_string())?);
        let mut identities = client.request_identities().await.map_err(|it| it.to_string())?;
        if let Some((comment, key)) = &self.favourite {
            let has_key =
                |it: &AgentIdentity| key.as_ref().is_some_and(|key| key.key_data() == it.public_key().key_data());
            identities.sort_by_key(|it| it.comment() != comment && !has_key(it));
        }
        Ok((client, identities))
    }

    /// Lets the host talk to the agent. If that fails, the host sees its channel close.
    pub async fn serve(self, channel: Channel<Msg>) {
        let mut host = channel.into_stream();
        if let Ok(mut agent) = os::connect_to_agent(&self.address).await {
            let _ = tokio::io::copy_bidirectional(&mut host, &mut agent).await;
        }
    }
}

/// The public key in a public or private key's file, or in the `.pub` file beside it.
fn key_in_file(ssh: &Ssh, name: &str) -> Option<PublicKey> {
    [name.to_owned(), format!("{name}.pub")].iter().find_map(|name| {
        let text = ferrosol_http::read_credentials_file(&ssh.local_path(name)).ok()?;
        // OpenSSH's format shows the public half even of a key that has a passphrase.
        let private = || PrivateKey::from_openssh(&text).ok().or_else(|| decode_secret_key(&text, None).ok());
        PublicKey::from_openssh(&text).ok().or_else(|| private().map(|key| key.public_key().clone()))
    })
}
