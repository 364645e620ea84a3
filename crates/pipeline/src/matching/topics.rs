//! Places a concept under the nearest of some topics, such as a theme's parts or the user's categories.

use folkways_core::Result;
use ndarray::Array2;

use super::Encoders;

/// The least cosine with a broad name such as "money", and with a concept such as "haggling".
const NEAR_BROAD: f32 = 0.34;
const NEAR_NARROW: f32 = 0.43;
const CONCEPTS_PER_BATCH: usize = 4096;

pub struct Topics {
    vectors: Array2<f32>,
    broad: usize,
}

pub fn in_context(name: &str, sentence: Option<&str>) -> String {
    sentence.map_or(name.into(), |sentence| format!("{name}: {sentence}"))
}

impl Topics {
    pub fn new(broad: Vec<&str>, narrow: Vec<&str>, encoders: &mut dyn Encoders) -> Result<Self> {
        Ok(Self { vectors: encoders.embed(&[&broad[..], &narrow].concat())?, broad: broad.len() })
    }

    /// For each concept, the index of its topic among the broad ones and then the narrow, if any is near. A sentence
    /// places a name that the embedder does not know, such as "omiyage".
    pub fn nearest(
        &self,
        concepts: &[(&str, Option<&str>)],
        encoders: &mut dyn Encoders,
    ) -> Result<Vec<Option<usize>>> {
        let mut found = Vec::with_capacity(concepts.len());
        for batch in concepts.chunks(CONCEPTS_PER_BATCH) {
            let texts = batch.iter().flat_map(|&(name, sentence)| [name.to_owned(), in_context(name, sentence)]);
            let texts = Vec::from_iter(texts);
            let cosines = encoders.embed(&Vec::from_iter(texts.iter().map(String::as_str)))?.dot(&self.vectors.t());
            found.extend((0..batch.len()).map(|at| {
                let least = |topic: usize| if topic < self.broad { NEAR_BROAD } else { NEAR_NARROW };
                let margin =
                    |topic: usize| (cosines[[2 * at, topic]] + cosines[[2 * at + 1, topic]]) / 2.0 - least(topic);
                (0..self.vectors.nrows())
                    .max_by(|&a, &b| margin(a).total_cmp(&margin(b)))
                    .filter(|&topic| margin(topic) >= 0.0)
            }));
        }
        Ok(found)
    }
}
