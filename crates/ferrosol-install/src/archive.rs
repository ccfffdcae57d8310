//! Unpacking archives that nobody has vouched for.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Component, Path, PathBuf};

use ferrosol_hcl::Diagnostic;

use crate::{Result, os};

/// The most that a module's archive may hold, packed or unpacked.
pub const MODULE_BYTES: u64 = 1 << 30;
/// The same for a provider. The largest in use take about a third of it.
pub const PROVIDER_BYTES: u64 = 4 << 30;
const MAX_ENTRIES: usize = 100_000;
/// Counting those that entries only imply. A folder costs far more to make than an empty file.
const MAX_FOLDERS: usize = 20_000;
/// The system walks the whole path for every entry.
const MAX_DEPTH: usize = 100;
const MAX_LINK_BYTES: u64 = 4096;
/// The tar reader keeps an entry's long name and attributes in memory.
const MAX_TAR_HEADER_BYTES: u64 = 1 << 20;
/// For all that is not a file's content. Each ordinary entry takes up to 2 KiB.
const MAX_TAR_OVERHEAD_BYTES: u64 = 256 << 20;
/// The zip reader keeps the whole index in memory, where it is ten times as large.
const MAX_ZIP_INDEX_BYTES: u64 = 32 << 20;
/// An xz stream chooses the size of its own dictionary. The strongest preset needs a quarter of this.
const MAX_XZ_MEMORY_KIB: u32 = 256 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Zip,
    Tar,
    TarGzip,
    TarBzip2,
    TarXz,
}

const EXTENSIONS: [(&str, Format); 9] = [
    ("zip", Format::Zip),
    ("tar", Format::Tar),
    ("tar.gz", Format::TarGzip),
    ("tgz", Format::TarGzip),
    ("tar.bz2", Format::TarBzip2),
    ("tar.tbz2", Format::TarBzip2),
    ("tbz2", Format::TarBzip2),
    ("tar.xz", Format::TarXz),
    ("txz", Format::TarXz),
];

impl Format {
    /// The format that a file's name implies.
    pub fn of(name: &str) -> Option<Self> {
        let ends_with = |extension| name.strip_suffix(extension).is_some_and(|stem: &str| stem.ends_with('.'));
        EXTENSIONS.into_iter().find(|(extension, _)| ends_with(*extension)).map(|(_, format)| format)
    }
}

/// Unpacks into the new folder `into`, which the caller removes after a failure. `name` is for messages.
pub fn unpack(archive: &Path, format: Format, into: &Path, max_bytes: u64, name: &str) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let file = BufReader::new(File::open(archive)?);
        fs::create_dir(into)?;
        let mut unpacker =
            Unpacker { root: into.canonicalize()?, max_bytes, bytes: 0, entries: 0, folders: 0, links: Vec::new() };
        match format {
            Format::Zip => unpacker.zip(file),
            Format::Tar => unpacker.tar(file),
            Format::TarGzip => unpacker.tar(flate2::bufread::MultiGzDecoder::new(file)),
            Format::TarBzip2 => unpacker.tar(bzip2::bufread::MultiBzDecoder::new(file)),
            Format::TarXz => unpacker.tar(lzma_rust2::XzReader::new_mem_limit(file, true, MAX_XZ_MEMORY_KIB)),
        }?;
        unpacker.make_links()
    };
    attempt().map_err(|error| {
        let cause: String = error.to_string().chars().take(300).collect();
        Diagnostic::error("Cannot unpack an archive", format!("Nothing of {name} was installed: {cause}."))
    })
}

struct Unpacker {
    root: PathBuf,
    max_bytes: u64,
    bytes: u64,
    entries: usize,
    folders: usize,
    /// Each link with its target. They are made last, so that no entry is written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Unpacker {
    fn zip(&mut self, file: BufReader<File>) -> io::Result<()> {
        let allowance = Cell::new(MAX_ZIP_INDEX_BYTES);
        let refusal = "its index is missing, or over the limit of 32 MiB";
        let archive = zip::ZipArchive::new(Metered { stream: file, allowance: &allowance, refusal });
        let mut archive =
            archive.map_err(|error| if allowance.get() == 0 { io::Error::other(refusal) } else { error.into() })?;
        allowance.set(u64::MAX);
        let declared = archive.decompressed_size().map_or(0, |bytes| u64::try_from(bytes).unwrap_or(u64::MAX));
        self.check_limits(archive.len(), declared)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let (path, size) = (self.place(Path::new(&entry.name()?.replace('\\', "/")))?, entry.size());
            if entry.is_dir() {
                self.make_folder(&path)?;
            } else if entry.is_symlink() {
                self.links.push((path, io::read_to_string(entry.take(MAX_LINK_BYTES))?.into()));
            } else {
                self.write(&path, entry.unix_mode().unwrap_or(0), size, &mut entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> io::Result<()> {
        let (allowance, mut overhead) = (Cell::new(MAX_TAR_HEADER_BYTES), 0);
        let refusal = "an entry's header is over the limit of 1 MiB";
        let mut archive = tar::Archive::new(Metered { stream, allowance: &allowance, refusal });
        for entry in archive.entries()? {
            let mut entry = entry?;
            overhead += MAX_TAR_HEADER_BYTES - allowance.get();
            if overhead > MAX_TAR_OVERHEAD_BYTES {
                return Err(io::Error::other("its headers are over the limit of 256 MiB"));
            }
            let (kind, mode, size) = (entry.header().entry_type(), entry.header().mode().unwrap_or(0), entry.size());
            let (path, target) = (self.place(&entry.path()?)?, entry.link_name()?.unwrap_or_default().into_owned());
            if kind.is_dir() {
                self.make_folder(&path)?;
            } else if kind.is_symlink() {
                self.links.push((path, target));
            } else if kind.is_hard_link() {
                let mut original = File::open(self.place(&target)?)?;
                self.write(&path, mode, original.metadata()?.len(), &mut original)?;
            } else if kind.is_file() || kind.is_gnu_sparse() {
                allowance.set(u64::MAX);
                self.write(&path, mode, size, &mut entry)?;
            } else if !kind.is_pax_global_extensions() {
                return Err(io::Error::other(format!("{:?} is not a file, a folder or a link", entry.path()?)));
            }
            allowance.set(MAX_TAR_HEADER_BYTES);
        }
        Ok(())
    }

    /// Counts an entry, and gives its path with the parent folders made.
    fn place(&mut self, name: &Path) -> io::Result<PathBuf> {
        if name.components().count() > MAX_DEPTH {
            return Err(io::Error::other(format!("an entry lies deeper than the limit of {MAX_DEPTH} folders")));
        }
        if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other(format!("the entry {name:?} would leave its folder")));
        }
        self.entries += 1;
        self.check_limits(self.entries, self.bytes)?;
        self.make_folder(&self.root.join(name.parent().unwrap_or(name)))?;
        Ok(self.root.join(name))
    }

    fn make_folder(&mut self, path: &Path) -> io::Result<()> {
        self.folders += path.ancestors().take_while(|folder| !folder.exists()).count();
        if self.folders > MAX_FOLDERS {
            return Err(io::Error::other(format!("it has more than the limit of {MAX_FOLDERS} folders")));
        }
        fs::create_dir_all(path)
    }

    fn write(&mut self, path: &Path, mode: u32, size: u64, content: &mut impl Read) -> io::Result<()> {
        self.bytes = self.bytes.saturating_add(size);
        self.check_limits(self.entries, self.bytes)?;
        // A later entry replaces an earlier one of the same name.
        let _ = fs::remove_file(path);
        let file = os::new_file(mode & 0o111 != 0).open(path)?;
        let mut file = io::BufWriter::with_capacity(size.min(1 << 18) as usize, file);
        if io::copy(&mut content.take(size + 1), &mut file)? != size {
            return Err(io::Error::other("an entry is not of the size that it declares"));
        }
        io::Write::flush(&mut file)
    }

    fn check_limits(&self, entries: usize, bytes: u64) -> io::Result<()> {
        if entries > MAX_ENTRIES {
            Err(io::Error::other(format!("it has more than the limit of {MAX_ENTRIES} entries")))
        } else if bytes > self.max_bytes {
            Err(io::Error::other(format!("it unpacks to more than the limit of {} MiB", self.max_bytes >> 20)))
        } else {
            Ok(())
        }
    }

    /// Links can lead through each other, so only the file system can say where they end.
    fn make_links(&self) -> io::Result<()> {
        self.links.iter().try_for_each(|(link, target)| os::symlink(target, link))?;
        for (link, target) in &self.links {
            if target.is_absolute() || !link.canonicalize().is_ok_and(|end| end.starts_with(&self.root)) {
                let name = link.strip_prefix(&self.root).unwrap_or(link);
                return Err(io::Error::other(format!("the link {name:?} would leave its folder, or leads nowhere")));
            }
        }
        Ok(())
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn implied_folders_count_once_each() {
        let dir = tempfile::tempdir().unwrap();
        let (root, folders) = (dir.path().to_owned(), MAX_FOLDERS - 3);
        let mut unpacker = Unpacker { root, max_bytes: 0, bytes: 0, entries: 0, folders, links: Vec::new() };
        let fits = ["a/b/file", "a/b/other", "a/c/file", "a/d/file"].map(|name| unpacker.place(name.as_ref()).is_ok());
        assert_eq!(fits, [true, true, true, false]);
    }
}
