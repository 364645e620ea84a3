//! The embedder and the stance checker behind the store's cache. Each is loaded only when the cache misses.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use half::f16;
use ndarray::Array2;

use super::topic::Meaning;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::knowledge::Digest;
use crate::models::{DEFAULT_STANCE_MODEL, Embedder, StanceChecker};
use crate::store::Store;

/// Work is stored this often, so an interruption loses a few seconds of it at most.
const TEXTS_AT_A_TIME: usize = 2048;
const PAIRS_AT_A_TIME: usize = 256;

pub struct LocalModels<'a> {
    store: &'a Store,
    /// Stores whose caches are read too, and never written.
    borrowed: Vec<&'a Store>,
    control: &'a Control,
    embedder_name: &'a str,
    embedder: Option<Embedder>,
    stance: Option<StanceChecker>,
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
            embedder: None,
            stance: None,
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
        for part in missing.chunks(at_a_time) {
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
                let embedder = match &mut models.embedder {
                    Some(embedder) => embedder,
                    none => none.insert(Embedder::load(name, models.control)?),
                };
                let vectors = embedder.embed(texts, models.control)?;
                models.embedded += texts.len() as u64;
                Ok(vectors
                    .rows()
                    .into_iter()
                    .map(|row| row.iter().flat_map(|&x| f16::from_f32(x).to_le_bytes()).collect())
                    .collect())
            },
        )?;
        let shape = (rows.len(), rows.first().map_or(0, |row| row.len() / 2));
        let numbers = rows.iter().flat_map(|row| row.as_chunks().0).map(|&bytes| f16::from_le_bytes(bytes).to_f32());
        Array2::from_shape_vec(shape, numbers.collect()).map_err(|_| damaged())
    }

    fn readings(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<[f32; 3]>> {
        let key = |(premise, hypothesis)| Digest::of([DEFAULT_STANCE_MODEL, premise, hypothesis]);
        let rows = self.cached(pairs, key, PAIRS_AT_A_TIME, |models, pairs| {
            let stance = match &mut models.stance {
                Some(stance) => stance,
                none => none.insert(StanceChecker::load(DEFAULT_STANCE_MODEL, models.control)?),
            };
            let readings = stance.read(pairs, models.control)?;
            models.read += pairs.len() as u64;
            Ok(readings.iter().map(|reading| reading.iter().flat_map(|x| x.to_le_bytes()).collect()).collect())
        })?;
        let reading =
            |row: &Vec<u8>| <[[u8; 4]; 3]>::try_from(row.as_chunks().0).map(|numbers| numbers.map(f32::from_le_bytes));
        rows.iter().map(|row| reading(row).map_err(|_| damaged())).collect()
    }
}
