//! Writing tokens as the smallest of the three kinds of block in RFC 1951.

use super::{huffman, matcher::Token};

const END_OF_BLOCK: usize = 256;
const CODE_LENGTH_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// A value and its width in bits.
type Bits = (usize, u8);

/// A symbol of one of the alphabets, and the extra bits that follow it.
#[derive(Clone, Copy)]
struct Symbol(usize, Bits);

impl Symbol {
    fn plain(symbol: usize) -> Symbol {
        Symbol(symbol, (0, 0))
    }

    /// Lengths and distances are grouped by their highest bit and the `kept` bits after it.
    fn grouped(first: usize, value: usize, kept: u32) -> Symbol {
        let extra = value.max(1).ilog2().saturating_sub(kept);
        Symbol(first + ((extra as usize) << kept) + (value >> extra), (value & ((1 << extra) - 1), extra as u8))
    }

    /// A token's literal or length, and its distance.
    fn of(token: Token) -> (Symbol, Option<Symbol>) {
        match token {
            Token::Literal(byte) => (Symbol::plain(byte.into()), None),
            Token::Match { length, distance } => {
                let length = if length == 258 { Symbol::plain(285) } else { Symbol::grouped(257, length - 3, 2) };
                (length, Some(Symbol::grouped(0, distance - 1, 1)))
            }
        }
    }
}

/// How often each symbol up to the highest occurs, and the number of extra bits.
fn count<'a>(symbols: impl Iterator<Item = &'a Symbol>) -> (Vec<usize>, usize) {
    let (mut frequencies, mut extra) = (Vec::new(), 0);
    for Symbol(symbol, (_, width)) in symbols {
        frequencies.resize(frequencies.len().max(symbol + 1), 0);
        frequencies[*symbol] += 1;
        extra += usize::from(*width);
    }
    (frequencies, extra)
}

/// Code lengths with their runs shortened.
fn run_lengths(lengths: &[u8]) -> Vec<Symbol> {
    let mut symbols = Vec::new();
    for run in lengths.chunk_by(|a, b| a == b) {
        let (length, mut left) = (usize::from(run[0]), run.len());
        while left > 0 {
            let (symbol, covered) = match (length, left) {
                (0, 11..) => (Symbol(18, (left.min(138) - 11, 7)), left.min(138)),
                (0, 3..) => (Symbol(17, (left - 3, 3)), left),
                (_, 3..) if left < run.len() => (Symbol(16, (left.min(6) - 3, 2)), left.min(6)),
                _ => (Symbol::plain(length), 1),
            };
            symbols.push(symbol);
            left -= covered;
        }
    }
    symbols
}

/// The header of a block that brings its own codes.
fn dynamic_header(literals: &[u8], distances: &[u8]) -> Vec<Bits> {
    let symbols = run_lengths(&[literals, distances].concat());
    let mut frequencies = count(symbols.iter()).0;
    frequencies.resize(CODE_LENGTH_ORDER.len(), 0);
    let lengths = huffman::lengths(&frequencies, 7);
    let listed = CODE_LENGTH_ORDER.iter().rposition(|symbol| lengths[*symbol] > 0).map_or(0, |last| last + 1).max(4);
    let codes = huffman::codes(&lengths);
    let mut header = vec![(4, 3), (literals.len() - 257, 5), (distances.len() - 1, 5), (listed - 4, 4)];
    header.extend(CODE_LENGTH_ORDER[..listed].iter().map(|symbol| (usize::from(lengths[*symbol]), 3)));
    header.extend(symbols.iter().flat_map(|Symbol(symbol, extra)| [codes[*symbol], *extra]));
    header
}

/// The header and code lengths of a compressed block.
struct Coding {
    header: Vec<Bits>,
    literals: Vec<u8>,
    distances: Vec<u8>,
}

impl Coding {
    fn fixed() -> Coding {
        let literals =
            [(8, 144), (9, 112), (7, 24), (8, 8)].into_iter().flat_map(|(length, count)| vec![length; count]);
        Coding { header: vec![(2, 3)], literals: literals.collect(), distances: vec![5; 30] }
    }

    fn dynamic(literals: &[usize], distances: &[usize]) -> Coding {
        let (literals, distances) = (huffman::lengths(literals, 15), huffman::lengths(distances, 15));
        Coding { header: dynamic_header(&literals, &distances), literals, distances }
    }

    fn cost(&self, literals: &[usize], distances: &[usize]) -> usize {
        let header: usize = self.header.iter().map(|(_, width)| usize::from(*width)).sum();
        header + huffman::cost(&self.literals, literals) + huffman::cost(&self.distances, distances)
    }
}

pub(super) struct Writer {
    bytes: Vec<u8>,
    pending: Bits,
}

impl Writer {
    pub fn after(bytes: Vec<u8>) -> Writer {
        Writer { bytes, pending: (0, 0) }
    }

    /// The bytes, which are complete after a stored block.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    fn put(&mut self, (value, width): Bits) {
        let (mut value, mut width) = (self.pending.0 | value << self.pending.1, self.pending.1 + width);
        while width >= 8 {
            self.bytes.push(value as u8);
            (value, width) = (value >> 8, width - 8);
        }
        self.pending = (value, width);
    }

    pub fn stored(&mut self, bytes: &[u8], last: bool) {
        self.put((last.into(), 3));
        self.put((0, (8 - self.pending.1) % 8));
        self.put((bytes.len(), 16));
        self.put((bytes.len() ^ 0xffff, 16));
        self.bytes.extend(bytes);
    }

    pub fn block(&mut self, tokens: &[Token], bytes: Option<&[u8]>) {
        let symbols: Vec<_> =
            tokens.iter().copied().map(Symbol::of).chain([(Symbol::plain(END_OF_BLOCK), None)]).collect();
        let (literals, length_bits) = count(symbols.iter().map(|(literal, _)| literal));
        let (mut distances, distance_bits) = count(symbols.iter().flat_map(|(_, distance)| distance));
        if distances.is_empty() {
            distances.push(1);
        }
        let cost = |coding: &Coding| coding.cost(&literals, &distances) + length_bits + distance_bits;
        let coding = std::cmp::min_by_key(Coding::fixed(), Coding::dynamic(&literals, &distances), cost);
        if let Some(bytes) = bytes.filter(|bytes| bytes.len() <= 0xffff && (bytes.len() + 5) * 8 < cost(&coding)) {
            return self.stored(bytes, false);
        }
        coding.header.iter().for_each(|bits| self.put(*bits));
        let codes = [huffman::codes(&coding.literals), huffman::codes(&coding.distances)];
        for (literal, distance) in symbols {
            for (Symbol(symbol, extra), codes) in [literal].into_iter().chain(distance).zip(&codes) {
                self.put(codes[symbol]);
                self.put(extra);
            }
        }
    }
}
