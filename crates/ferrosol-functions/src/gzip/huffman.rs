//! Length-limited Huffman codes.

/// The code length of each symbol, by package-merge. Where a symbol and a package weigh the same, the package wins.
pub(super) fn lengths(frequencies: &[usize], longest: usize) -> Vec<u8> {
    let mut used: Vec<usize> = (0..frequencies.len()).filter(|symbol| frequencies[*symbol] > 0).collect();
    used.sort_by_key(|symbol| frequencies[*symbol]);
    let mut lengths = vec![0; frequencies.len()];
    // Each level holds weights, and whether each is a symbol's.
    let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
    for _ in 0..longest.min(used.len().saturating_sub(1)).max(1) {
        let packages = levels
            .last()
            .into_iter()
            .flat_map(|below| below.chunks_exact(2))
            .map(|pair| (pair[0].0 + pair[1].0, false));
        let mut level: Vec<_> = packages.chain(used.iter().map(|symbol| (frequencies[*symbol], true))).collect();
        level.sort_unstable();
        levels.push(level);
    }
    let mut taken = (2 * used.len()).saturating_sub(2).max(1);
    for level in levels.iter().rev() {
        let symbols = level.iter().take(taken).filter(|(_, is_symbol)| *is_symbol).count();
        used[..symbols].iter().for_each(|symbol| lengths[*symbol] += 1);
        taken = 2 * (taken - symbols);
    }
    lengths
}

/// The canonical code of each symbol with its length, reversed for writing from the lowest bit.
pub(super) fn codes(lengths: &[u8]) -> Vec<(usize, u8)> {
    let (mut codes, mut next) = (vec![(0, 0); lengths.len()], 0_usize);
    for length in 1..=15 {
        next <<= 1;
        for (code, _) in codes.iter_mut().zip(lengths).filter(|(_, own)| **own == length) {
            *code = (next.reverse_bits() >> (usize::BITS - u32::from(length)), length);
            next += 1;
        }
    }
    codes
}

/// The bits that symbols of these frequencies take.
pub(super) fn cost(lengths: &[u8], frequencies: &[usize]) -> usize {
    lengths.iter().zip(frequencies).map(|(length, frequency)| usize::from(*length) * frequency).sum()
}
