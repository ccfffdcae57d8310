//! The engine's side of the protocol.

mod address;
mod cache;
mod calls;
mod channel;
mod connection;
mod environment;
mod instance;
mod output;
mod process;
mod target;
mod verdicts;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ferrosol_provider::{Provider, ProviderSchema, Reply};
use tokio::sync::OnceCell;

use address::Address;
use cache::CacheEntry;
use instance::Instance;
use verdicts::Verdicts;

/// A provider that can be started any number of times. Its clones and instances share one schema.
#[derive(Clone, Debug)]
pub struct Plugin {
    name: String,
    origin: Origin,
    patience: Duration,
    cache: Option<CacheEntry>,
    schema: Arc<OnceCell<Reply<Arc<ProviderSchema>>>>,
    verdicts: Arc<Verdicts>,
}

#[derive(Clone, Debug)]
enum Origin {
    Executable(PathBuf),
    Running { address: Address, leave_running: bool },
}

impl Plugin {
    /// The provider in the file `executable`.
    pub fn new(executable: impl Into<PathBuf>) -> Self {
        let executable = executable.into();
        let name = executable.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self::of(name, Origin::Executable(executable))
    }

    fn of(name: String, origin: Origin) -> Self {
        Self {
            name,
            origin,
            patience: Duration::from_secs(60),
            cache: None,
            schema: Arc::default(),
            verdicts: Arc::default(),
        }
    }

    /// Keeps the schema in `folder`, under a hash that the caller has verified for the provider's package.
    #[must_use]
    pub fn cached(self, folder: impl Into<PathBuf>, package_hash: impl AsRef<str>) -> Self {
        let switches = environment::schema_switches(std::env::vars_os());
        Self { cache: Some(CacheEntry::new(folder.into(), package_hash.as_ref(), &switches)), ..self }
    }

    /// Sets how long the process may take to get ready, in place of a minute.
    #[must_use]
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// A new instance, whose process starts at once if a Tokio runtime is current, and otherwise at the first call.
    ///
    /// A failure to start is reported by each call. End the instance with [`Provider::close`].
    pub fn start(&self) -> Arc<dyn Provider> {
        let instance = Arc::new(Instance::new(self.clone()));
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let starting = Arc::clone(&instance);
            runtime.spawn(async move {
                let _ = starting.connection().await;
            });
        }
        instance
    }

    /// A new instance, whose process starts only when a call needs it. A cached schema needs none.
    pub fn start_lazily(&self) -> Arc<dyn Provider> {
        Arc::new(Instance::new(self.clone()))
    }
}

/// The running providers that a value of `TF_REATTACH_PROVIDERS` names, by source address as it is written there.
pub fn reattached(json: &str) -> Result<BTreeMap<String, Plugin>, String> {
    let plugin = |(source, (address, leave_running)): (String, _)| {
        (source.clone(), Plugin::of(source, Origin::Running { address, leave_running }))
    };
    Ok(address::reattachments(json)?.into_iter().map(plugin).collect())
}
