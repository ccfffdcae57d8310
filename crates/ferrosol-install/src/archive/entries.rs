//! Reading the entries of an archive, in bounded memory.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use super::Format;

const MAX_LINK_BYTES: u64 = 4096;
/// The tar reader keeps an entry's long name and attributes in memory.
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;
/// For all that is not a file's content. Each ordinary entry takes up to 2 KiB.
const MAX_TAR_OVERHEAD_BYTES: u64 = 256 << 20;
/// The zip reader keeps the whole index in memory, where it is ten times as large.
const MAX_ZIP_INDEX_BYTES: u64 = 32 << 20;
/// An xz stream chooses the size of its own dictionary. The strongest preset needs a quarter of this.
const MAX_XZ_MEMORY_KIB: u32 = 256 << 10;

pub enum Entry<'a> {
    Folder,
    File {
        mode: u32,
        size: u64,
        content: &'a mut dyn Read,
    },
    /// A hard link to an earlier entry.
    Copy {
        mode: u32,
        of: PathBuf,
    },
    /// A symbolic link, with its target.
    Link(PathBuf),
}

type Visitor<'a> = &'a mut dyn FnMut(&Path, Entry<'_>) -> io::Result<()>;

/// Hands over each entry with its name, which has not been checked.
pub fn visit(archive: &Path, format: Format, visitor: Visitor<'_>) -> io::Result<()> {
    let file = BufReader::new(File::open(archive)?);
    match format {
        Format::Zip => zip(file, visitor),
        Format::Tar => tar(file, visitor),
        Format::TarGzip => tar(flate2::bufread::MultiGzDecoder::new(file), visitor),
        Format::TarBzip2 => tar(bzip2::bufread::MultiBzDecoder::new(file), visitor),
        Format::TarXz => tar(lzma_rust2::XzReader::new_mem_limit(file, true, MAX_XZ_MEMORY_KIB), visitor),
    }
}

fn zip(file: BufReader<File>, visitor: Visitor<'_>) -> io::Result<()> {
    let allowance = Cell::new(MAX_ZIP_INDEX_BYTES);
    let refusal = "its index is missing, or over the limit of 32 MiB";
    let archive = zip::ZipArchive::new(Metered { stream: file, allowance: &allowance, refusal });
    let mut archive =
        archive.map_err(|error| if allowance.get() == 0 { io::Error::other(refusal) } else { error.into() })?;
    allowance.set(u64::MAX);
    for index in 0..archive.len() {
        let mut stored = archive.by_index(index)?;
        let name = PathBuf::from(stored.name()?.replace('\\', "/"));
        let entry = if stored.is_dir() {
            Entry::Folder
        } else if stored.is_symlink() {
            Entry::Link(io::read_to_string(stored.take(MAX_LINK_BYTES))?.into())
        } else {
            Entry::File { mode: stored.unix_mode().unwrap_or(0), size: stored.size(), content: &mut stored }
        };
        visitor(&name, entry)?;
    }
    Ok(())
}

fn tar(stream: impl Read, visitor: Visitor<'_>) -> io::Result<()> {
    let (allowance, mut overhead) = (Cell::new(MAX_TAR_HEADER_BYTES), 0);
    let refusal = "an entry's header is over the limit of 1 MiB";
    let mut archive = tar::Archive::new(Metered { stream, allowance: &allowance, refusal });
    for stored in archive.entries()? {
        let mut stored = stored?;
        overhead += MAX_TAR_HEADER_BYTES - allowance.get();
        if overhead > MAX_TAR_OVERHEAD_BYTES {
            return Err(io::Error::other("its headers are over the limit of 256 MiB"));
        }
        let (kind, mode, size) = (stored.header().entry_type(), stored.header().mode().unwrap_or(0), stored.size());
        let (name, target) = (stored.path()?.into_owned(), stored.link_name()?.unwrap_or_default().into_owned());
        if kind.is_dir() {
            visitor(&name, Entry::Folder)?;
        } else if kind.is_symlink() {
            visitor(&name, Entry::Link(target))?;
        } else if kind.is_hard_link() {
            visitor(&name, Entry::Copy { mode, of: target })?;
        } else if kind.is_file() || kind.is_gnu_sparse() {
            allowance.set(u64::MAX);
            visitor(&name, Entry::File { mode, size, content: &mut stored })?;
            // What the visitor has left must not count as the next header.
            io::copy(&mut stored, &mut io::sink())?;
        } else if !kind.is_pax_global_extensions() {
            return Err(io::Error::other(format!("{name:?} is not a file, a folder or a link")));
        }
        allowance.set(MAX_TAR_HEADER_BYTES);
    }
    Ok(())
}

/// A stream that fails once more than its allowance has been read.
struct Metered<'a, R> {
    stream: R,
    allowance: &'a Cell<u64>,
    refusal: &'static str,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.stream.read(buffer)?;
        let left = self.allowance.get().checked_sub(read as u64);
        self.allowance.set(left.unwrap_or(0));
        left.map(|_| read).ok_or_else(|| io::Error::other(self.refusal))
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.stream.seek(to)
    }

    /// The default would seek, which empties a buffer.
    fn stream_position(&mut self) -> io::Result<u64> {
        self.stream.stream_position()
    }
}
