//! The embedder and the stance checker behind the store's cache. Each is loaded only when the cache misses.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use half::f16;
use ndarray::Array2;

use super::topic::Meaning;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::knowledge::Digest;
use crate::models::DEFAULT_STANCE_MODEL;
use crate::queue::{Address, Computer, Farm, Home, Inputs};
use crate::store::Store;

/// Work is stored this often, so an interruption loses a few seconds of it at most.
const TEXTS_AT_A_TIME: usize = 2048;
const PAIRS_AT_A_TIME: usize = 256;
/// How many times as much is taken on at a time where workers share it.
const WIDTH_ON_WORKERS: usize = 32;

pub struct LocalModels<'a> {
    store: &'a Store,
    /// Stores whose caches are read too, and never written.
    borrowed: Vec<&'a Store>,
    control: &'a Control,
    embedder_name: &'a str,
    here: Computer,
    workers: Option<Farm>,
    /// Work that the cache did not have.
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
            here: Computer::new(embedder_name),
            workers: None,
            embedded: 0,
            read: 0,
            time: Duration::ZERO,
        }
    }

    /// Also uses what `other` has cached. That store is only read.
    pub fn borrowing(mut self, other: &'a Store) -> Self {
        self.borrowed.push(other);
        self
    }

    /// Leaves the work to the workers of `queue`, if there is one.
    pub fn on_workers(mut self, queue: Option<&Address>) -> Self {
        self.workers = queue.map(|address| Farm::new(address, Home::of(self.store.folder())));
        self
    }

    /// How many times the usual amount to ask for at once, to keep all who do the work busy.
    pub fn width(&self) -> usize {
        if self.workers.is_some() { WIDTH_ON_WORKERS } else { 1 }
    }

    fn compute(&mut self, inputs: &Inputs<'_>) -> Result<Vec<Vec<u8>>> {
        match &mut self.workers {
            Some(workers) => workers.compute(inputs, &mut self.here, self.control),
            None => self.here.compute(inputs, self.control),
        }
    }

    fn stored(&self, key: Digest) -> Result<Option<Vec<u8>>> {
        let mut stores = std::iter::once(&self.store).chain(&self.borrowed);
        stores.find_map(|store| store.inference(key).transpose()).transpose()
    }

    /// The stored value for each of `inputs`, after `compute` has been given those that have none.
    fn cached<I: Copy>(
        &mut self,
        inputs: &[I],
        key: impl Fn(I) -> Digest,
        at_a_time: usize,
        compute: impl Fn(&mut Self, &[I]) -> Result<Vec<Vec<u8>>>,
    ) -> Result<Vec<Vec<u8>>> {
        let (started, store) = (Instant::now(), self.store);
        let keys: Vec<Digest> = inputs.iter().copied().map(key).collect();
        let mut values = HashMap::with_capacity(keys.len());
        let mut missing = Vec::new();
        store.transaction(|| {
            for (&key, &input) in keys.iter().zip(inputs) {
                if let std::collections::hash_map::Entry::Vacant(entry) = values.entry(key) {
                    let stored = self.stored(key)?;
                    missing.extend(stored.is_none().then_some((key, input)));
                    entry.insert(stored.unwrap_or_default());
                }
            }
            Ok(())
        })?;
        for part in missing.chunks(at_a_time * self.width()) {
            let computed = compute(self, &Vec::from_iter(part.iter().map(|missing| missing.1)))?;
            store.transaction(|| {
                part.iter().zip(&computed).try_for_each(|(missing, value)| store.add_inference(missing.0, value))
            })?;
            values.extend(part.iter().map(|missing| missing.0).zip(computed));
        }
        self.time += started.elapsed();
        Ok(keys.iter().map(|key| values[key].clone()).collect())
    }
}

fn damaged() -> Error {
    Error::storage(
        "the stored vectors or readings do not fit the model of that name. Give a changed model a new name or folder",
    )
}

impl Meaning for LocalModels<'_> {
    type Error = Error;

    /// Vectors are stored at half precision, and new ones are rounded too, so a result never depends on the cache.
    fn vectors(&mut self, texts: &[&str]) -> Result<Array2<f32>> {
        let name = self.embedder_name;
        let rows = self.cached(
            texts,
            |text| Digest::of([name, text]),
            TEXTS_AT_A_TIME,
            |models, texts| {
                models.embedded += texts.len() as u64;
                models.compute(&Inputs::texts(texts))
            },
        )?;
        let shape = (rows.len(), rows.first().map_or(0, |row| row.len() / 2));
        let numbers = rows.iter().flat_map(|row| row.as_chunks().0).map(|&bytes| f16::from_le_bytes(bytes).to_f32());
        Array2::from_shape_vec(shape, numbers.collect()).map_err(|_| damaged())
    }

    fn readings(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<[f32; 3]>> {
        let key = |(premise, hypothesis)| Digest::of([DEFAULT_STANCE_MODEL, premise, hypothesis]);
        let rows = self.cached(pairs, key, PAIRS_AT_A_TIME, |models, pairs| {
            models.read += pairs.len() as u64;
            models.compute(&Inputs::pairs(pairs))
        })?;
        let reading =
            |row: &Vec<u8>| <[[u8; 4]; 3]>::try_from(row.as_chunks().0).map(|numbers| numbers.map(f32::from_le_bytes));
        rows.iter().map(|row| reading(row).map_err(|_| damaged())).collect()
    }
}
