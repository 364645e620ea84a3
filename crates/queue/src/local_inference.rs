//! Embeddings and NLI scores computed in this process, as the bytes that the store keeps.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use folkways_core::{Control, Result};
use folkways_inference::{DEFAULT_NLI_MODEL, Embedder, NliModel, SOURCE_NLI_MODEL};
use half::f16;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inputs<'a> {
    Texts(Vec<Cow<'a, str>>),
    Pairs(Reader, Vec<[Cow<'a, str>; 2]>),
}

/// Which NLI model reads a pair.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reader {
    Judge,
    Sources,
}

impl Reader {
    pub fn model(self) -> &'static str {
        match self {
            Self::Judge => DEFAULT_NLI_MODEL,
            Self::Sources => SOURCE_NLI_MODEL,
        }
    }
}

impl<'a> Inputs<'a> {
    pub fn texts(texts: &[&'a str]) -> Self {
        Self::Texts(texts.iter().map(|&text| text.into()).collect())
    }

    pub fn pairs(reader: Reader, pairs: &[(&'a str, &'a str)]) -> Self {
        Self::Pairs(reader, pairs.iter().map(|&(premise, hypothesis)| [premise.into(), hypothesis.into()]).collect())
    }
}

/// The models in this process. Each is loaded when it is first needed.
pub struct LocalInference {
    pub(crate) embedder_name: String,
    pub(crate) embedder: Option<Embedder>,
    pub(crate) nli: HashMap<Reader, NliModel>,
}

impl LocalInference {
    pub fn new(embedder_name: &str) -> Self {
        Self { embedder_name: embedder_name.into(), embedder: None, nli: HashMap::new() }
    }

    /// Little-endian numbers: a vector at half precision, or an NLI score's three at single.
    pub fn compute(&mut self, inputs: &Inputs<'_>, control: &Control) -> Result<Vec<Vec<u8>>> {
        match inputs {
            Inputs::Texts(texts) => {
                let embedder = match &mut self.embedder {
                    Some(embedder) => embedder,
                    none => none.insert(Embedder::load_for_bulk(&self.embedder_name, control)?),
                };
                let vectors = embedder.embed(&Vec::from_iter(texts.iter().map(|text| &**text)), control)?;
                let rows = vectors.rows().into_iter();
                Ok(rows.map(|row| row.iter().flat_map(|&x| f16::from_f32(x).to_le_bytes()).collect()).collect())
            }
            Inputs::Pairs(reader, pairs) => {
                let nli = match self.nli.entry(*reader) {
                    Entry::Occupied(nli) => nli.into_mut(),
                    Entry::Vacant(none) => none.insert(NliModel::load(reader.model(), control)?),
                };
                let readings = nli.read(&Vec::from_iter(pairs.iter().map(|[a, b]| (&**a, &**b))), control)?;
                Ok(readings.iter().map(|reading| reading.iter().flat_map(|x| x.to_le_bytes()).collect()).collect())
            }
        }
    }
}
