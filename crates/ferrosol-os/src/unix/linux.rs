//! What is particular to Linux.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::PathBuf;
use std::process::Command;
use std::{fs, io};

use nix::errno::Errno;
use nix::libc;

use crate::Environment;

/// The program, with its first arguments, that opens a URL in the user's browser.
pub const OPENER: &[&str] = &["xdg-open"];

/// Whether the system keeps certificate authorities elsewhere than in files.
pub const HAS_TRUST_STORE: bool = false;

pub const SET_LOCK: libc::c_int = libc::F_OFD_SETLK;

/// The system's folders in which Terraform and OpenTofu look for providers, beside `.terraform.d`.
pub fn provider_mirrors(environment: &Environment) -> Vec<PathBuf> {
    let own = environment.xdg("XDG_DATA_HOME", ".local/share");
    let shared = environment.get("XDG_DATA_DIRS").unwrap_or("/usr/local/share:/usr/share");
    let own = own.iter().flat_map(|dir| [dir.join("terraform/plugins"), dir.join("opentofu/plugins")]);
    own.chain(std::env::split_paths(shared).map(|dir| dir.join("terraform/plugins"))).collect()
}

/// The kernel kills the child when the thread that started it ends.
pub struct Tie;

impl Tie {
    #[expect(unsafe_code, reason = "this setting can only be made in the child, between fork and exec")]
    pub fn prepare(command: &mut Command) -> io::Result<Self> {
        let parent = std::process::id();
        // SAFETY: the closure allocates nothing and makes only async-signal-safe system calls.
        unsafe {
            command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
                // The parent may have died before the request above.
                if parent_id() == parent { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
            });
        }
        Ok(Self)
    }
}

/// Keeps the calling thread, and the programs that it starts, from taking a busy core as soon as they wake. Their share of
/// the cores stays the same. A provider is woken for each call, and then finds several calls waiting.
#[expect(unsafe_code, reason = "no crate in use wraps these calls")]
pub fn schedule_as_batch() {
    // SAFETY: the parameters are plain numbers, and each pointer is to a local that outlives the call.
    unsafe {
        let (thread, mut policy, mut parameters) = (libc::pthread_self(), 0, std::mem::zeroed());
        // Any other policy is the user's choice.
        if libc::pthread_getschedparam(thread, &raw mut policy, &raw mut parameters) == 0 && policy == libc::SCHED_OTHER
        {
            libc::pthread_setschedparam(thread, libc::SCHED_BATCH, &raw const parameters);
        }
    }
}

/// Names the running system and its table of processes. Process ids mean something only within one.
pub fn process_table() -> Option<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{}/{}", boot.trim(), fs::metadata("/proc/self/ns/pid").ok()?.ino()))
}

/// When a process started, in clock ticks, which tells it from a later one with the same id.
pub fn process_start(pid: u32) -> Option<u64> {
    process_status(pid).map(|(_, start)| start)
}

/// Whether the process still runs, if that can be known.
pub fn is_running(pid: u32, start: u64) -> Option<bool> {
    match process_status(pid) {
        Some((is_zombie, started)) => Some(!is_zombie && started == start),
        // `/proc` may hide other users' processes, but a null signal tells.
        None => {
            let pid = nix::unistd::Pid::from_raw(pid.try_into().ok().filter(|&pid| pid > 0)?);
            (nix::sys::signal::kill(pid, None) == Err(Errno::ESRCH)).then_some(false)
        }
    }
}

fn process_status(pid: u32) -> Option<(bool, u64)> {
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = status.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()? == "Z", fields.nth(18)?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    /// The 41st field of a thread's status.
    fn policy() -> i32 {
        let status = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        status.rsplit_once(')').unwrap().1.split_whitespace().nth(38).unwrap().parse().unwrap()
    }

    #[test]
    fn only_the_calling_thread_becomes_a_batch_one() {
        let before = policy();
        let thread = std::thread::spawn(|| {
            super::schedule_as_batch();
            policy()
        });
        let expected = if before == super::libc::SCHED_OTHER { super::libc::SCHED_BATCH } else { before };
        assert_eq!((thread.join().unwrap(), policy()), (expected, before));
    }
}
