//! Character encodings by their IANA names. `encoding_rs` does the work, but follows the web, where Terraform does not.

mod code_pages;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1254};

pub(crate) enum Charset {
    /// The character of each byte.
    Table(Vec<char>),
    /// Whether it is little-endian, and whether a byte order mark leads.
    Utf16 {
        little: bool,
        marked: bool,
    },
    Multibyte(&'static Encoding),
}

const UNDEFINED: char = char::REPLACEMENT_CHARACTER;
const ASCII: &str =
    "us-ascii us iso-ir-6 ansi_x3.4-1968 ansi_x3.4-1986 iso_646.irv:1991 iso646-us ibm367 cp367 csascii";
const LATIN_1: &str = "iso-8859-1 iso_8859-1 iso_8859-1:1987 iso-ir-100 latin1 l1 ibm819 cp819 csisolatin1";
const LATIN_5: &str = "iso-8859-9 iso_8859-9 iso_8859-9:1989 iso-ir-148 latin5 l5 csisolatin5";
/// The IANA aliases among the labels of the web that no rule of [`Charset::on_the_web`] covers.
const ALIASES: &str = "866 cp866 mac arabic cyrillic greek greek8 hebrew ms_kanji csshiftjis cseucpkdfmtjapanese \
                       csiso2022jp cseuckr csbig5 cskoi8r csibm866 csmacintosh l2 l3 l4 l6";

impl Charset {
    pub fn named(name: &str) -> Option<Charset> {
        let name = name.trim().to_ascii_lowercase();
        let among = |names: &str| names.split(' ').any(|own| own == name);
        let ending_in = |last: Vec<char>| Charset::Table(('\0'..).take(256 - last.len()).chain(last).collect());
        if let Some((_, last)) = code_pages::CODE_PAGES.iter().find(|(names, _)| among(names)) {
            return Some(ending_in(last.chars().collect()));
        }
        Some(match name.strip_prefix("cs").unwrap_or(&name) {
            _ if among(ASCII) => ending_in(vec![UNDEFINED; 128]),
            _ if among(LATIN_1) => ending_in(Vec::new()),
            _ if among(LATIN_5) => ending_in(table(WINDOWS_1254).split_off(0xa0)),
            _ if among("utf-16 csutf16") => Charset::Utf16 { little: false, marked: true },
            _ if among("utf-16be csutf16be") => Charset::Utf16 { little: false, marked: false },
            _ if among("utf-16le csutf16le") => Charset::Utf16 { little: true, marked: false },
            _ if among("cp936 ms936 windows-936 csgbk") => Charset::Multibyte(encoding_rs::GBK),
            "utf8" if name != "utf8" => Charset::Multibyte(UTF_8),
            _ => Charset::on_the_web(&name, among(ALIASES))?,
        })
    }

    /// The web has many labels that IANA does not, and gives some of IANA's another meaning.
    fn on_the_web(name: &str, is_alias: bool) -> Option<Charset> {
        let name = if name == "latin-9" { "iso-8859-15" } else { name };
        let encoding = Encoding::for_label_no_replacement(name.as_bytes())?;
        let registered = encoding.name().eq_ignore_ascii_case(name) && !name.starts_with("x-")
            || ["iso_8859-", "latin", "csisolatin"].iter().any(|family| name.starts_with(family));
        (registered || is_alias).then(|| {
            if encoding.is_single_byte() { Charset::Table(table(encoding)) } else { Charset::Multibyte(encoding) }
        })
    }

    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        match self {
            Charset::Table(table) => {
                let byte = |wanted: char| table.iter().position(|own| *own == wanted && wanted != UNDEFINED);
                text.chars().map(|character| byte(character).map(|byte| byte as u8)).collect()
            }
            Charset::Utf16 { little, marked } => {
                let units = marked.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                Some(units.flat_map(if *little { u16::to_le_bytes } else { u16::to_be_bytes }).collect())
            }
            Charset::Multibyte(encoding) => {
                let (bytes, _, lossy) = encoding.encode(text);
                (!lossy).then(|| bytes.into_owned())
            }
        }
    }

    pub fn decode(&self, bytes: &[u8]) -> Option<String> {
        let with = |encoding: &'static Encoding, bytes| encoding.decode_without_bom_handling(bytes).0.into_owned();
        let text: String = match (self, bytes) {
            (Charset::Table(table), _) => bytes.iter().map(|byte| table[usize::from(*byte)]).collect(),
            (Charset::Utf16 { marked: true, .. }, [0xff, 0xfe, rest @ ..]) => with(UTF_16LE, rest),
            (Charset::Utf16 { marked: true, .. }, [0xfe, 0xff, rest @ ..]) => with(UTF_16BE, rest),
            (Charset::Utf16 { little, .. }, _) => with(if *little { UTF_16LE } else { UTF_16BE }, bytes),
            (Charset::Multibyte(encoding), _) => with(encoding, bytes),
        };
        Some(text).filter(|text| !text.contains(UNDEFINED))
    }
}

/// The characters of a single-byte encoding. The web fills its gaps with control characters, which are dropped.
fn table(encoding: &'static Encoding) -> Vec<char> {
    let bytes: Vec<u8> = (0..=255).collect();
    let defined = |character: char| if ('\u{80}'..'\u{a0}').contains(&character) { UNDEFINED } else { character };
    encoding.decode_without_bom_handling(&bytes).0.chars().map(defined).collect()
}
