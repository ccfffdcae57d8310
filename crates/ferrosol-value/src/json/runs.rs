//! The lengths of runs of bytes in JSON, found eight bytes at a time. Indentation and strings are most of a state file.

/// The byte in each place of a word.
const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// Has a bit set in the first place whose byte is less than `bound`, and in none before it.
const fn below(word: u64, bound: u8) -> u64 {
    word.wrapping_sub(each(bound)) & !word & each(0x80)
}

/// How many bytes come before the first place in which `ends` sets a bit. It must do so for a zero byte.
#[inline(always)]
fn run(mut bytes: &[u8], ends: impl Fn(u64) -> u64) -> usize {
    let before = |ends: u64| ends.trailing_zeros() as usize / 8;
    let mut length = 0;
    while let Some((word, rest)) = bytes.split_first_chunk() {
        match ends(u64::from_le_bytes(*word)) {
            0 => (bytes, length) = (rest, length + 8),
            found => return length + before(found),
        }
    }
    length + before(ends(bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte))))
}

#[inline(always)]
pub(super) fn spaces(bytes: &[u8]) -> usize {
    run(bytes, |word| word ^ each(b' '))
}

/// The bytes before a quote, a backslash or a control character.
#[inline(always)]
pub(super) fn plain_text(bytes: &[u8]) -> usize {
    run(bytes, |word| below(word, b' ') | below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_byte_in_any_place_is_judged_as_it_would_be_alone() {
        let is_plain = |byte: &&u8| **byte >= b' ' && !b"\"\\".contains(byte);
        for (filler, byte) in b" a\xff".iter().flat_map(|filler| (0..=255).map(|byte| (*filler, byte))) {
            for (length, place) in (1..20).flat_map(|length| (0..length).map(move |place| (length, place))) {
                let mut bytes = vec![filler; length];
                bytes[place] = byte;
                assert_eq!(spaces(&bytes), bytes.iter().take_while(|byte| **byte == b' ').count(), "{bytes:?}");
                assert_eq!(plain_text(&bytes), bytes.iter().take_while(is_plain).count(), "{bytes:?}");
            }
        }
        assert_eq!((spaces(b""), plain_text(b"")), (0, 0));
    }
}
