//! An append-only table of embeddings, quantised to 8 bits and keyed by a digest of their text.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering};

use folkways_core::Digest;

/// A record is a key, a scale, the components and a checksum of those. The index file holds the same bytes.
const KEY: usize = 8;
const HEAD: usize = KEY + 4;
const CHECKSUM: usize = 4;
const NO_ROW: u32 = u32::MAX;

/// A text that has an embedding or needs one.
pub struct Passage {
    text: Box<str>,
    key: u64,
    /// Caches the row of its embedding.
    row: AtomicU32,
}

impl Passage {
    pub fn new(text: String) -> Self {
        Self { key: Digest::of([&text]).short(), text: text.into(), row: AtomicU32::new(NO_ROW) }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn key(&self) -> u64 {
        self.key
    }
}

/// A query's embedding, quantised for fast dot products with records.
pub struct QueryEmbedding {
    scale: f32,
    components: Vec<i16>,
}

impl QueryEmbedding {
    pub fn new(embedding: &[f32]) -> Self {
        // Twelve bits, so that no sum of products overflows in an embedder of up to 8,192 dimensions.
        let scale = scale(embedding, 2047.0);
        Self { scale, components: embedding.iter().map(|x| (x / scale).round() as i16).collect() }
    }

    pub fn cosine(&self, record: &[u8]) -> f32 {
        let scale = record[KEY..].first_chunk().map_or(0.0, |&bytes| f32::from_le_bytes(bytes));
        self.scale * scale * dot(&self.components, &record[HEAD..record.len() - CHECKSUM]) as f32
    }
}

fn scale(embedding: &[f32], largest: f32) -> f32 {
    embedding.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs())) / largest
}

fn dot(query: &[i16], record: &[u8]) -> i32 {
    folkways_inference::simd::dispatch_256(
        #[inline(always)]
        || {
            let products = query.iter().zip(record).map(|(&a, &b)| i32::from(a) * i32::from(b.cast_signed()));
            products.fold(0, i32::wrapping_add)
        },
    )
}

/// Starts loading `value` into the processor's cache. A scan of scattered claims otherwise waits for memory on each.
pub fn prefetch<T: ?Sized>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    for line in (0..size_of_val(value)).step_by(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch reads nothing, whatever its address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast::<i8>().wrapping_add(line)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

pub fn record_size(dimensions: usize) -> usize {
    HEAD + dimensions + CHECKSUM
}

pub fn record(key: u64, embedding: &[f32]) -> Vec<u8> {
    let scale = scale(embedding, 127.0);
    let mut record = [key.to_le_bytes().as_slice(), &scale.to_le_bytes()].concat();
    record.extend(embedding.iter().map(|x| ((x / scale).round() as i8).cast_unsigned()));
    record.extend(crc32fast::hash(&record).to_le_bytes());
    record
}

/// A record's key, unless it is damaged.
pub fn key_of(record: &[u8]) -> Option<u64> {
    let (body, checksum) = record.split_last_chunk::<CHECKSUM>()?;
    let key = u64::from_le_bytes(*body.first_chunk()?);
    (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then_some(key)
}

pub struct Embeddings {
    record_size: usize,
    records: Vec<u8>,
    rows: HashMap<u64, u32>,
}

impl Embeddings {
    pub fn new(dimensions: usize) -> Self {
        Self { record_size: record_size(dimensions), records: Vec::new(), rows: HashMap::new() }
    }

    /// Adds the records that it lacks, and returns whether all were intact.
    pub fn absorb(&mut self, records: Vec<u8>) -> bool {
        let size = self.record_size;
        let mut are_whole = records.len().is_multiple_of(size);
        // The first file is kept as it was read, which saves a copy of all of it.
        let is_first = self.records.is_empty();
        self.rows.reserve(if is_first { records.len() / size } else { 0 });
        for (row, record) in records.chunks_exact(size).enumerate() {
            match key_of(record) {
                None => are_whole = false,
                Some(key) if is_first => _ = self.rows.insert(key, row as u32),
                Some(key) => {
                    _ = self.rows.entry(key).or_insert_with(|| {
                        self.records.extend(record);
                        (self.records.len() / size - 1) as u32
                    })
                }
            }
        }
        if is_first {
            self.records = records;
            self.records.truncate(self.records.len() / size * size);
        }
        are_whole
    }

    pub fn get(&self, passage: &Passage) -> Option<&[u8]> {
        let mut row = passage.row.load(Ordering::Relaxed);
        if row == NO_ROW {
            row = *self.rows.get(&passage.key)?;
            passage.row.store(row, Ordering::Relaxed);
        }
        Some(&self.records[row as usize * self.record_size..][..self.record_size])
    }
}
