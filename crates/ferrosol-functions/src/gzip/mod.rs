//! Gzip, compressed exactly as Go's standard library does at its default level.
//!
//! Any other compressor gives other bytes for the same text, and a changed `user_data` replaces a server.

mod block;
mod huffman;
mod matcher;

use std::io::Read;

use crate::{Error, error::Result, limits};

pub(crate) fn compress(input: &[u8]) -> Vec<u8> {
    const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
    let mut writer = block::Writer::after(HEADER.to_vec());
    matcher::tokenize(input, |tokens, bytes| writer.block(tokens, bytes));
    // The peers flush and then close, and each adds an empty block.
    writer.stored(&[], false);
    writer.stored(&[], true);
    [writer.into_bytes(), [crc32fast::hash(input), input.len() as u32].map(u32::to_le_bytes).concat()].concat()
}

pub(crate) fn decompress(input: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut decoder = flate2::read::MultiGzDecoder::new(input).take(limits::MAX_BYTES as u64 + 1);
    decoder.read_to_end(&mut bytes).map_err(|_| Error::at(0, "the decoded bytes are not valid gzip"))?;
    limits::check_bytes(bytes.len()).map(|()| bytes)
}
