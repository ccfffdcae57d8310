//! The only code that depends on the operating system.

use std::io;
use std::path::PathBuf;
use std::sync::{LazyLock, mpsc};

use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

/// A socket's whole path must fit in about 104 bytes.
const LONGEST_PARENT: usize = 60;

/// A folder that only this user can enter, with a path short enough for a socket in it.
pub fn private_folder(preferred_parent: PathBuf) -> io::Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;

    let mut builder = tempfile::Builder::new();
    builder.prefix("ferrosol-").permissions(std::fs::Permissions::from_mode(0o700));
    if preferred_parent.as_os_str().len() <= LONGEST_PARENT
        && let Ok(folder) = builder.tempdir_in(preferred_parent)
    {
        return Ok(folder);
    }
    builder.tempdir_in("/tmp")
}

type Job = (Command, Handle, oneshot::Sender<io::Result<Child>>);

/// Linux sends the parent-death signal when the *thread* that started a child ends, so every child is
/// started by this one, which lasts as long as the process.
static SPAWNER: LazyLock<mpsc::Sender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel::<Job>();
    // If the thread cannot start, the receiver is dropped and `spawn` reports it.
    let _ = std::thread::Builder::new().name("plugin-spawner".into()).spawn(move || {
        for (mut command, runtime, reply) in jobs {
            let _context = runtime.enter();
            let _ = reply.send(command.spawn());
        }
    });
    sender
});

/// Starts a child that ignores Ctrl-C and a hang-up from its first instruction and, on Linux, dies with this process.
pub async fn spawn(mut command: Command) -> io::Result<Child> {
    tie_to_this_process(&mut command);
    // `timeout` and CI runners send SIGTERM to a whole process group, which would end a provider in the middle of a
    // create. But only in the terminal's group can a credential helper prompt, and only Linux ends an orphan.
    if cfg!(target_os = "linux") && std::fs::File::open("/dev/tty").is_err() {
        command.process_group(0);
    }
    command.kill_on_drop(true);
    let (reply, child) = oneshot::channel();
    let _ = SPAWNER.send((command, Handle::current(), reply));
    child.await.unwrap_or_else(|_| Err(io::Error::other("no thread could be started")))
}

#[expect(unsafe_code, reason = "these settings can only be made in the child, between fork and exec")]
fn tie_to_this_process(command: &mut Command) {
    let parent = std::process::id();
    // SAFETY: the closure allocates nothing and makes only async-signal-safe system calls.
    unsafe {
        command.pre_exec(move || {
            libc::signal(libc::SIGINT, libc::SIG_IGN);
            libc::signal(libc::SIGHUP, libc::SIG_IGN);
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            // The parent may have died before the request above.
            if std::os::unix::process::parent_id() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
        });
    }
}

/// From now on Ctrl-C does not end this process, and arrives in the stream instead.
#[cfg(feature = "server")]
pub fn catch_interrupts() -> io::Result<tokio::signal::unix::Signal> {
    tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())
}
