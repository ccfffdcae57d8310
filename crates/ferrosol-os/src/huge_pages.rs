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

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "advice on memory has no safe form")]
fn ask_for_huge_pages(room: &mut [std::mem::MaybeUninit<u8>]) {
    const HUGE_PAGE: usize = 2 << 20;
    let before = room.as_ptr().align_offset(HUGE_PAGE).min(room.len());
    let (pages, _) = room[before..].as_chunks_mut::<HUGE_PAGE>();
    if !pages.is_empty() {
        // SAFETY: the range lies in memory that is borrowed here, and this advice changes none of its content.
        unsafe { nix::libc::madvise(pages.as_mut_ptr().cast(), size_of_val(pages), nix::libc::MADV_HUGEPAGE) };
    }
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
