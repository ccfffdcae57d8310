//! Writes the instances of a state on all cores, and holds only a wave of their text at a time.

use std::slice::Chunks;

use rayon::prelude::*;

use super::StateError;
use super::json::Writer;
use super::write::{Instance, ObjectWriter};

/// How many instances one thread writes at a time, and roughly how much text if they are large.
pub(super) const BATCH: usize = 64;
const BATCH_BYTES: usize = 128 << 10;

/// How many batches are held as text at a time.
const WAVE: usize = 8;

pub(super) struct Waves<'a> {
    later: Chunks<'a, Instance<'a>>,
    batch_len: usize,
    /// Each wave uses them again, which is much quicker than touching new pages.
    batches: Vec<Batch>,
    /// The positions in this wave that have not been handed out.
    left: std::ops::Range<usize>,
}

struct Batch {
    json: Writer,
    objects: ObjectWriter,
    /// Where the text of each instance starts, and then where the last one ends.
    bounds: Vec<usize>,
}

impl<'a> Waves<'a> {
    pub fn new(instances: &'a [Instance<'a>], estimated_len: usize, layout: &Writer) -> Self {
        let batch_len = (BATCH_BYTES.saturating_mul(instances.len()) / estimated_len.max(1)).clamp(1, BATCH);
        let batch = |_| {
            let mut json = layout.fork();
            json.out.reserve(estimated_len.min(BATCH_BYTES));
            Batch { json, objects: ObjectWriter::default(), bounds: Vec::new() }
        };
        let batches = instances.chunks(batch_len).take(WAVE).map(batch).collect();
        Self { later: instances.chunks(WAVE * batch_len), batch_len, batches, left: 0..0 }
    }

    /// The objects of the next instance. After the last there is no text.
    pub fn next_text(&mut self) -> Result<&[u8], StateError> {
        if self.left.is_empty() {
            self.write_wave()?;
        }
        let Some(position) = self.left.next() else { return Ok(&[]) };
        let (batch, index) = (&self.batches[position / self.batch_len], position % self.batch_len);
        Ok(&batch.json.out[batch.bounds[index]..batch.bounds[index + 1]])
    }

    fn write_wave(&mut self) -> Result<(), StateError> {
        let wave = self.later.next().unwrap_or_default();
        self.left = 0..wave.len();
        if wave.len() <= self.batch_len {
            return self.batches.first_mut().map_or(Ok(()), |batch| batch.write(wave));
        }
        let pairs = self.batches.par_iter_mut().zip(wave.par_chunks(self.batch_len));
        let outcomes: Vec<_> = pairs.map(|(batch, instances)| batch.write(instances)).collect();
        outcomes.into_iter().collect()
    }
}

impl Batch {
    fn write(&mut self, instances: &[Instance<'_>]) -> Result<(), StateError> {
        self.json.out.clear();
        self.bounds = vec![0];
        for instance in instances {
            self.objects.instance(&mut self.json, *instance)?;
            self.bounds.push(self.json.out.len());
        }
        Ok(())
    }
}
