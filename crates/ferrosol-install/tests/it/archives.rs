use std::io::Write;

use tar::EntryType::{self, Directory, Fifo, GNULongName, Link, Regular, Symlink};

use crate::support::*;

/// Each entry is a kind, a name, and its content or its link's target. Nothing is checked, as in a hostile archive.
fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (kind, name, text) in entries {
        let (content, target) = if matches!(kind, Symlink | Link) { ("", *text) } else { (*text, "") };
        archive.append(&header(*kind, name, target, content.len() as u64), content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

fn header(kind: EntryType, name: &str, target: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    header
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

fn get(folder: &Folder, name: &str, bytes: &[u8], suffix: &str) -> Result<String, ferrosol_hcl::Diagnostics> {
    folder.write(name, bytes);
    folder.get_one(&format!("{}{suffix}", folder.path(name).display()))
}

#[test]
fn every_format_is_unpacked() {
    let text = "output \"from\" { value = \"archive\" }\n";
    // Windows makes symbolic links only in Developer Mode.
    let link = if cfg!(windows) { Link } else { Symlink };
    let plain = tar(&[(Regular, "./a", text), (Link, "deep/b", "a"), (link, "main.tf", "deep/b")]);
    for (name, bytes, suffix) in [
        ("m.zip", zip(&[("top-1a2b/sub/main.tf", text)]), "//*/sub"),
        ("m.tgz", gzip(&plain), ""),
        ("m", plain, "?archive=tar"),
        ("m.tar.bz2", fixture("module.tar.bz2"), ""),
        ("m.tar.xz", fixture("module.tar.xz"), ""),
    ] {
        assert_eq!(get(&Folder::new(), name, &bytes, suffix).unwrap(), text, "{name}");
    }
}

#[test]
fn an_archive_that_escapes_or_is_too_large_leaves_nothing() {
    let folder = Folder::new();
    let outside = folder.path("outside").display().to_string();
    let good = (Regular, "main.tf", "");
    let deep: Vec<_> = (0..500).map(|index| format!("{index}/{}f", "a/".repeat(40))).collect();
    let big = "x".repeat(1 << 20);
    let copies = [(Regular, "./big", big.as_str())].into_iter().chain([(Link, "copy", "big"); 1024]);
    for (name, bytes, cause) in [
        ("m.zip", zip(&[("main.tf", ""), ("../../../../outside", "")]), "would leave its folder"),
        ("m.zip", zip(&[("a\\..\\..\\outside", "")]), "would leave its folder"),
        ("m.zip", zip(&[(&outside, "")]), "would leave its folder"),
        ("m.zip", zip(&[("main.tf", "")])[..40].to_vec(), "Cannot unpack"),
        ("m.tar", tar(&[good, (Regular, "a/../../outside", "")]), "would leave its folder"),
        ("m.tar", tar(&[good, (Symlink, "up", "../../../.."), (Regular, "up/outside", "")]), "Cannot unpack"),
        ("m.tar", tar(&[(Link, "copy", "../../../../main.tf")]), "would leave its folder"),
        ("m.tar", tar(&[(Fifo, "pipe", "")]), "not a file"),
        ("m.tar", header(Regular, "big", "", 2 << 30).as_bytes().to_vec(), "limit of 1024 MiB"),
        ("m.tar", tar(&[(GNULongName, "name", &"x".repeat(2 << 20)), good]), "limit of 1 MiB"),
        (
            "m.tgz",
            gzip(&[&header(Directory, "d", "", 1 << 19).as_bytes()[..], &[0; 1 << 19]].concat()).repeat(600),
            "256 MiB",
        ),
        ("m.zip", zip(&[(&"a/".repeat(101), "")]), "limit of 100 folders"),
        ("m.zip", zip(&Vec::from_iter(deep.iter().map(|name| (name.as_str(), "")))), "limit of 20000 folders"),
        ("m.tar", tar(&Vec::from_iter(copies)), "limit of 1024 MiB"),
        ("m.tar", tar(&[(Regular, "cut", "some text")])[..515].to_vec(), "Cannot unpack"),
    ] {
        fails(get(&folder, name, &bytes, ""), cause);
        assert!(folder.list(".terraform/modules").is_empty() && !folder.path("outside").exists(), "{cause}");
    }
}

#[test]
#[cfg_attr(windows, ignore = "it needs symbolic links")]
fn a_link_that_leads_out_or_nowhere_is_left_out_with_a_warning() {
    let links = [("here", "."), ("up", "here/.."), ("back", "up/package"), ("root", "/"), ("gone", "missing")];
    let entries = links.map(|(name, target)| (Symlink, name, target));
    let folder = Folder::new();
    get(&folder, "m.tar", &tar(&[&entries[..], &[(Regular, "main.tf", "")]].concat()), "").unwrap();
    assert_eq!(folder.list(".terraform/modules/m"), ["here", "main.tf"]);
    assert!(folder.log.take().contains("out of the archive: \"up\", and 3 more"));
}

#[test]
fn a_checksum_in_the_address_is_enforced() {
    let (folder, bytes) = (Folder::new(), zip(&[("main.tf", "# one")]));
    let digest = hex::encode(ring::digest::digest(&ring::digest::SHA256, &bytes));
    assert_eq!(get(&folder, "m.zip", &bytes, &format!("?checksum=sha256:{digest}")).unwrap(), "# one");
    fails(get(&folder, "m.zip", &zip(&[("main.tf", "# two")]), &format!("?checksum={digest}")), "does not match");
    assert_eq!(folder.read(".terraform/modules/m/main.tf"), "# one");
    fails(get(&folder, "m.zip", b"abc", "?checksum=md5:0"), "900150983cd24fb0d6963f7d28e17f72");
    for method in ["", "git::"] {
        let source = format!("{method}{}?checksum={digest}", folder.path("home").display());
        fails(folder.get_one(&source), "no checksum to check");
    }
}
