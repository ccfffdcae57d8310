//! What the client and the server both know of the protocol.

mod codec;
pub mod convert;
mod messages;
mod method;

pub use codec::RawCodec;
pub use messages::*;
pub use method::Method;

/// Tells a provider that an engine started it. It is no secret.
pub const COOKIE: (&str, &str) =
    ("TF_PLUGIN_MAGIC_COOKIE", "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2");
pub const VERSIONS_VARIABLE: &str = "PLUGIN_PROTOCOL_VERSIONS";
pub const CLIENT_CERTIFICATE_VARIABLE: &str = "PLUGIN_CLIENT_CERT";
pub const SOCKET_FOLDER_VARIABLE: &str = "PLUGIN_UNIX_SOCKET_DIR";

pub const SHUTDOWN_PATH: &str = "/plugin.GRPCController/Shutdown";
pub const STDIO_PATH: &str = "/plugin.GRPCStdio/StreamStdio";

/// The most that providers written in Go take or send.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;
