//! Finding repeats, with hash chains and one step of lazy matching.

const WINDOW: usize = 1 << 15;
const SHORTEST: usize = 4;
const LONGEST: usize = 258;
/// A match this long is taken without looking one byte further.
const LAZY: usize = 16;
/// A match this long ends the search.
const NICE: usize = 128;
const CHAIN: usize = 128;
/// The farthest that a shortest match may be.
const NEAR: usize = 4096;
const HASH_BITS: u32 = 17;
const BLOCK_TOKENS: usize = 1 << 14;

#[derive(Clone, Copy)]
pub(super) enum Token {
    Literal(u8),
    Match { length: usize, distance: usize },
}

struct Matcher<'a> {
    input: &'a [u8],
    /// The start of a buffer of two windows that slides along the input. What lies before it is forgotten.
    buffer_start: usize,
    /// One more than the latest position with each hash, and than the one before each position.
    head: Vec<u32>,
    earlier: Vec<u32>,
}

/// Calls `block` with each block's tokens, and with its bytes if the buffer still holds them all.
pub(super) fn tokenize(input: &[u8], mut block: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut matcher = Matcher { input, buffer_start: 0, head: vec![0; 1 << HASH_BITS], earlier: vec![0; WINDOW] };
    let (mut tokens, mut block_start, mut position) = (Vec::new(), 0, 0);
    // What the byte before `position` starts, unless a longer match starts at `position`.
    let mut pending = None;
    while position <= input.len() {
        let buffer_end = matcher.buffer_start + 2 * WINDOW;
        if buffer_end < input.len() && buffer_end - position < SHORTEST + LONGEST {
            matcher.buffer_start += WINDOW;
        }
        let pending_length = if let Some(Token::Match { length, .. }) = pending { length } else { 0 };
        let candidate = matcher.insert(position).filter(|_| pending_length < LAZY);
        let found = candidate.and_then(|candidate| matcher.longest_match(position, candidate));
        let end = if pending_length > 0 && found.is_none_or(|(length, _)| length <= pending_length) {
            tokens.extend(pending.take());
            let end = position - 1 + pending_length;
            (position + 1..end).for_each(|inside| _ = matcher.insert(inside));
            position = end;
            end
        } else {
            tokens.extend(pending.map(|_| Token::Literal(input[position - 1])));
            pending = Some(found.map_or(Token::Literal(0), |(length, distance)| Token::Match { length, distance }));
            position += 1;
            position - 1
        };
        if tokens.len() == BLOCK_TOKENS || end == input.len() && !tokens.is_empty() {
            block(&tokens, (block_start >= matcher.buffer_start).then(|| &input[block_start..end]));
            tokens.clear();
            block_start = end;
        }
    }
}

impl Matcher<'_> {
    /// Records a position, and returns the last one whose next four bytes had the same hash.
    fn insert(&mut self, position: usize) -> Option<usize> {
        let hash =
            u32::from_be_bytes(*self.input[position..].first_chunk()?).wrapping_mul(0x1e35_a7bd) >> (32 - HASH_BITS);
        let last = std::mem::replace(&mut self.head[hash as usize], position as u32 + 1);
        self.earlier[position % WINDOW] = last;
        (last as usize).checked_sub(1)
    }

    /// The length and distance of the best match in the chain that starts at `candidate`.
    fn longest_match(&self, position: usize, candidate: usize) -> Option<(usize, usize)> {
        let wanted = &self.input[position..self.input.len().min(position + LONGEST)];
        let farthest = position.saturating_sub(WINDOW).max(self.buffer_start);
        let next = |at: &usize| (self.earlier[at % WINDOW] as usize).checked_sub(1).filter(|_| *at > farthest);
        let mut best = (SHORTEST - 1, 0);
        for at in std::iter::successors(Some(candidate), next).take_while(|at| *at >= farthest).take(CHAIN) {
            if self.input[at + best.0] != wanted[best.0] {
                continue;
            }
            let length = wanted.iter().zip(&self.input[at..]).take_while(|(a, b)| a == b).count();
            if length > best.0 && (length > SHORTEST || position - at <= NEAR) {
                best = (length, position - at);
                if length >= NICE.min(wanted.len()) {
                    break;
                }
            }
        }
        Some(best).filter(|(length, _)| *length >= SHORTEST)
    }
}
