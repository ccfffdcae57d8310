//! Linux's transparent huge pages. They make a large buffer cheaper to fill. A small heap is better off without: each
//! thread would have several cleared and hardly used, which takes most of a short run on some virtual machines.

use std::fs::File;
use std::io::{self, Read};

/// Lets this process, and the programs that it starts, have huge pages if the system's settings give them.
pub fn allow_huge_pages() {
    // A kernel without them refuses.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(false);
}

/// The rest of a file that may be large.
pub fn read_large(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(file.metadata()?.len().try_into().unwrap_or(usize::MAX))?;
    #[cfg(target_os = "linux")]
    ask_for_huge_pages(bytes.spare_capacity_mut());
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// Clearing them can take longer than filling them, so a thread has the later half cleared while the first is filled.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(room: &mut [std::mem::MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let before = room.as_ptr().align_offset(HUGE_PAGE).min(room.len());
    let (pages, _) = room[before..].as_chunks_mut::<HUGE_PAGE>();
    let (start, count) = (pages.as_mut_ptr().addr(), pages.len());
    let page = move |index: usize| start + index * HUGE_PAGE;
    if count > 0 {
        advise(page(0)..page(count), nix::libc::MADV_HUGEPAGE);
    }
    if count >= 4 {
        let clear = move || advise(page(count / 2)..page(count), nix::libc::MADV_POPULATE_WRITE);
        // Without the thread, they are cleared as they are filled.
        let _ = std::thread::Builder::new().spawn(clear);
    }
}

/// Only for advice that leaves the memory's content as it is. A kernel that does not know it refuses.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "advice on memory has no safe form")]
fn advise(addresses: std::ops::Range<usize>, advice: std::ffi::c_int) {
    // SAFETY: such advice reads and changes no byte, whoever owns the range by now, and fails where nothing is mapped.
    unsafe { nix::libc::madvise(std::ptr::without_provenance_mut(addresses.start), addresses.len(), advice) };
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};

    #[test]
    fn a_file_of_any_size_is_read_whole() {
        for length in [0, 1, 5 << 20] {
            let (content, mut file) = (b"abc".repeat(length), tempfile::tempfile().unwrap());
            file.write_all(&content).and_then(|()| file.rewind()).unwrap();
            assert!(super::read_large(&file).unwrap() == content);
        }
    }
}
