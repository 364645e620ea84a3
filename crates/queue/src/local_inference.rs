//! Embeddings and NLI scores computed in this process, as the bytes that the store keeps.

use std::borrow::Cow;

use folkways_core::{Control, Result};
use folkways_inference::{DEFAULT_NLI_MODEL, Embedder, NliModel};
use half::f16;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inputs<'a> {
    Texts(Vec<Cow<'a, str>>),
    Pairs(Vec<[Cow<'a, str>; 2]>),
}

impl<'a> Inputs<'a> {
    pub fn texts(texts: &[&'a str]) -> Self {
        Self::Texts(texts.iter().map(|&text| text.into()).collect())
    }

    pub fn pairs(pairs: &[(&'a str, &'a str)]) -> Self {
        Self::Pairs(pairs.iter().map(|&(premise, hypothesis)| [premise.into(), hypothesis.into()]).collect())
    }
}

/// The two models in this process. Each is loaded when it is first needed.
pub struct LocalInference {
    pub(crate) embedder_name: String,
    pub(crate) embedder: Option<Embedder>,
    pub(crate) nli: Option<NliModel>,
}

impl LocalInference {
    pub fn new(embedder_name: &str) -> Self {
        Self { embedder_name: embedder_name.into(), embedder: None, nli: None }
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
            Inputs::Pairs(pairs) => {
                let nli = match &mut self.nli {
                    Some(nli) => nli,
                    none => none.insert(NliModel::load(DEFAULT_NLI_MODEL, control)?),
                };
                let readings = nli.read(&Vec::from_iter(pairs.iter().map(|[a, b]| (&**a, &**b))), control)?;
                Ok(readings.iter().map(|reading| reading.iter().flat_map(|x| x.to_le_bytes()).collect()).collect())
            }
        }
    }
}
