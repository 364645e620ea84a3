//! The real models behind a cache that lasts between runs, since reading every pair takes minutes.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::fs;
use std::path::PathBuf;

use folkways::Control;
use folkways_inference::{DEFAULT_EMBEDDER, Embedder, NliModel};
use folkways_pipeline::matching::Encoders;
use ndarray::Array2;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    vectors: BTreeMap<String, Vec<f32>>,
    /// By premise and hypothesis, parted by a tab.
    readings: BTreeMap<String, [f32; 3]>,
}

pub struct Models {
    embedder: Embedder,
    checker: NliModel,
    cache: Cache,
    path: PathBuf,
}

impl Models {
    pub fn load(path: PathBuf, nli: &str) -> Result<Self, Box<dyn Error>> {
        let cache = if path.exists() { serde_json::from_slice(&fs::read(&path)?)? } else { Cache::default() };
        let embedder = Embedder::load_for_bulk(DEFAULT_EMBEDDER, &Control::default())?;
        Ok(Self { embedder, checker: NliModel::load(nli, &Control::default())?, cache, path })
    }

    pub fn save(&self) -> Result<(), Box<dyn Error>> {
        Ok(fs::write(&self.path, serde_json::to_vec(&self.cache)?)?)
    }
}

impl Encoders for Models {
    fn embed(&mut self, texts: &[&str]) -> Result<Array2<f32>, folkways::Error> {
        let known = &mut self.cache.vectors;
        let new: BTreeSet<_> = texts.iter().copied().filter(|text| !known.contains_key(*text)).collect();
        let new = Vec::from_iter(new);
        let vectors = self.embedder.embed(&new, &Control::default())?;
        known.extend(new.into_iter().zip(vectors.rows()).map(|(text, vector)| (text.to_owned(), vector.to_vec())));
        let values = texts.iter().flat_map(|text| &known[*text]).copied().collect();
        Ok(Array2::from_shape_vec((texts.len(), self.embedder.dimensions()), values).expect("one vector a text"))
    }

    fn nli(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<[f32; 3]>, folkways::Error> {
        let key = |(premise, hypothesis): &(&str, &str)| format!("{premise}\t{hypothesis}");
        let known = &mut self.cache.readings;
        let new: BTreeSet<_> = pairs.iter().copied().filter(|pair| !known.contains_key(&key(pair))).collect();
        let new = Vec::from_iter(new);
        known.extend(new.iter().map(key).zip(self.checker.read(&new, &Control::default())?));
        Ok(pairs.iter().map(|pair| known[&key(pair)]).collect())
    }
}
