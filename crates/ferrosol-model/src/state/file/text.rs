//! Text as editors and shells save it.

use super::StateError;

/// Decodes UTF-8 or UTF-16, with or without a byte order mark. Without one, UTF-16 must start with ASCII.
pub fn decode_text(mut bytes: Vec<u8>) -> Result<String, StateError> {
    match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [1..=0x7f, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => utf16(&bytes, u16::from_be_bytes),
        start => {
            if start.starts_with("\u{feff}".as_bytes()) {
                bytes.drain(..3);
            }
            String::from_utf8(bytes).map_err(|_| StateError::NotText)
        }
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, StateError> {
    let (pairs, []) = bytes.as_chunks() else { return Err(StateError::NotText) };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().map_err(|_| StateError::NotText)
}
