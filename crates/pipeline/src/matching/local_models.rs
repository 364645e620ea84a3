//! The embedder and the NLI model behind the store's cache. Each is loaded only when the cache misses.

use std::time::{Duration, Instant};

use folkways_core::{Control, Digest, Error, Result};
use folkways_inference::Embedder;
use folkways_queue::{Address, Inputs, LocalInference, Reader, RemoteInference};
use folkways_store::Store;
use half::f16;
use ndarray::Array2;
use rayon::prelude::*;

use super::Encoders;

/// Work is stored this often, so an interruption loses a few seconds of it at most.
const TEXTS_PER_BATCH: usize = 2048;
const PAIRS_PER_BATCH: usize = 256;
/// Batches are this many times larger when remote workers share them.
const BATCH_SCALE_ON_WORKERS: usize = 32;

pub struct LocalModels<'a> {
    store: &'a Store,
    /// Stores whose caches are read too, and never written.
    borrowed: Vec<&'a Store>,
    control: &'a Control,
    embedder_name: &'a str,
    local: LocalInference,
    workers: Option<RemoteInference>,
    /// Counts of cache misses.
    pub embedded: u64,
    pub read: u64,
    pub time: Duration,
}

impl<'a> LocalModels<'a> {
    pub fn new(store: &'a Store, embedder_name: &'a str, control: &'a Control) -> Self {
        Self {
            store,
            borrowed: Vec::new(),
            control,
            embedder_name,
            local: LocalInference::new(embedder_name),
            workers: None,
            embedded: 0,
            read: 0,
            time: Duration::ZERO,
        }
    }

    /// Also reads the cache of `other`, without writing to it.
    pub fn borrowing(mut self, other: &'a Store) -> Self {
        self.borrowed.push(other);
        self
    }

    /// Leaves the work to the workers of `queue`, if there is one.
    pub fn on_workers(mut self, queue: Option<&Address>) -> Self {
        self.workers = queue.map(|address| RemoteInference::new(address, self.store.folder()));
        self
    }

    /// As [`Encoders::nli`], with either model.
    pub fn read_with(&mut self, reader: Reader, pairs: &[(&str, &str)]) -> Result<Vec<[f32; 3]>> {
        let key = |(premise, hypothesis)| Digest::of([reader.model(), premise, hypothesis]);
        let rows = self.cached(pairs, key, PAIRS_PER_BATCH, |models, pairs| {
            models.read += pairs.len() as u64;
            models.compute(&Inputs::pairs(reader, pairs))
        })?;
        let numbers = Vec::from_iter(rows.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)));
        (numbers.len() == 3 * pairs.len()).then(|| numbers.as_chunks().0.to_vec()).ok_or_else(damaged)
    }

    /// Embeddings that the store does not keep, for text that is not the dataset's.
    pub fn embed_uncached(&mut self, texts: &[&str]) -> Result<Array2<f32>> {
        let rows = if texts.is_empty() { Vec::new() } else { self.compute(&Inputs::texts(texts))? };
        vectors(&rows.concat(), texts.len())
    }

    fn compute(&mut self, inputs: &Inputs<'_>) -> Result<Vec<Vec<u8>>> {
        match &mut self.workers {
            Some(workers) => workers.compute(inputs, &mut self.local, self.control),
            None => self.local.compute(inputs, self.control),
        }
    }

    fn stored(&self, key: Digest) -> Result<Option<Vec<u8>>> {
        let mut stores = std::iter::once(&self.store).chain(&self.borrowed);
        stores.find_map(|store| store.inference_cache().inference(key).transpose()).transpose()
    }

    /// The cached value for each of `inputs`, concatenated. `compute` fills the misses.
    fn cached<I: Copy + Sync>(
        &mut self,
        inputs: &[I],
        key: impl Fn(I) -> Digest + Sync,
        batch_size: usize,
        compute: impl Fn(&mut Self, &[I]) -> Result<Vec<Vec<u8>>>,
    ) -> Result<Vec<u8>> {
        let (started, store) = (Instant::now(), self.store);
        // Sort the keys, so that the store's index is read sequentially.
        let mut keys: Vec<(Digest, usize)> = inputs.par_iter().map(|&input| key(input)).zip(0..inputs.len()).collect();
        keys.par_sort_unstable();
        let (mut values, mut missing) = (Vec::new(), Vec::new());
        let mut place = |same: &[(Digest, usize)], value: &[u8]| {
            if values.is_empty() {
                values = vec![0; inputs.len() * value.len()];
            }
            if values.len() != inputs.len() * value.len() {
                return Err(damaged());
            }
            same.iter().for_each(|&(_, at)| values[at * value.len()..][..value.len()].copy_from_slice(value));
            Ok(())
        };
        store.snapshot(|| {
            keys.chunk_by(|a, b| a.0 == b.0).try_for_each(|same| match self.stored(same[0].0)? {
                Some(value) => place(same, &value),
                None => {
                    missing.push(same);
                    Ok(())
                }
            })
        })?;
        // Back to input order, so that what is used together is stored together.
        missing.sort_unstable_by_key(|same| same[0].1);
        for part in missing.chunks(batch_size * self.batch_scale()) {
            let computed = compute(self, &Vec::from_iter(part.iter().map(|same| inputs[same[0].1])))?;
            store.transaction(|| {
                part.iter().zip(&computed).try_for_each(|(same, value)| {
                    place(same, value).and_then(|()| store.inference_cache().add_inference(same[0].0, value))
                })
            })?;
        }
        self.time += started.elapsed();
        Ok(values)
    }
}

fn vectors(rows: &[u8], count: usize) -> Result<Array2<f32>> {
    let numbers: Vec<f32> = rows.as_chunks().0.par_iter().map(|&it| f16::from_le_bytes(it).to_f32()).collect();
    Array2::from_shape_vec((count, numbers.len() / count.max(1)), numbers).map_err(|_| damaged())
}

fn damaged() -> Error {
    Error::storage(
        "the cached embeddings or NLI scores do not fit the model of that name. Give a changed model a new name or folder",
    )
}

impl Encoders for LocalModels<'_> {
    /// Embeddings are cached at half precision. New ones are rounded too, so that no result depends on the cache.
    fn embed(&mut self, texts: &[&str]) -> Result<Array2<f32>> {
        let name = Embedder::bulk_name(self.embedder_name);
        let rows = self.cached(
            texts,
            |text| Digest::of([name, text]),
            TEXTS_PER_BATCH,
            |models, texts| {
                models.embedded += texts.len() as u64;
                models.compute(&Inputs::texts(texts))
            },
        )?;
        vectors(&rows, texts.len())
    }

    fn nli(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<[f32; 3]>> {
        self.read_with(Reader::Judge, pairs)
    }

    fn batch_scale(&self) -> usize {
        if self.workers.is_some() { BATCH_SCALE_ON_WORKERS } else { 1 }
    }
}
