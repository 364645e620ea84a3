//! Embeds texts for search, with its own model or with the one that the user has set.

use std::sync::{LazyLock, Mutex};

use folkways_core::{Control, Result, locked, text};
use folkways_inference::{DEFAULT_EMBEDDER, Embedder, SEARCH_EMBEDDER, SearchEmbedder};
use ndarray::{Array2, ArrayView1};
use serde::Deserialize;

use super::embeddings::QueryEmbedding;

/// Texts with nothing in common. The first one's vector also identifies the model.
const UNRELATED: [&str; 4] = [
    "Guests bring a small gift.",
    "The compiler reported a syntax error.",
    "Glaciers carve deep valleys.",
    "Interest rates rose in March.",
];

/// The usual product of the mean situation with a claim. It is given back, so that all scores are on one scale.
const MEAN_TO_A_CLAIM: f32 = 0.1;

static FITTED: LazyLock<Fitted> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../config/queries.toml")).expect("config/queries.toml is well formed")
});

/// The file says what each is for.
#[derive(Deserialize)]
struct Fitted {
    bias: f32,
    weights: Vec<f32>,
    mean: Vec<f32>,
}

pub struct Encoder {
    pub name: String,
    model: Model,
    /// Its vector of a fixed text.
    pub signature: Vec<f32>,
    /// The cosine of unrelated texts, which is near 0 for the default model and above 0.7 for some.
    floor: f32,
}

enum Model {
    Default(Box<SearchEmbedder>),
    Users(Mutex<Embedder>),
}

/// What the embedder makes of a query, or of a part of a long one.
pub struct Probe {
    embedding: QueryEmbedding,
    floor: f32,
    /// The probability that it is about customs at all. `None` with a model that the classifier was not fitted to.
    pub is_on_customs: Option<f32>,
}

impl Encoder {
    /// `embedder` is the setting. Its default serves consolidation, and search has a larger one.
    pub fn load(embedder: &str, control: &Control) -> Result<Self> {
        let (name, model, samples) = match embedder {
            DEFAULT_EMBEDDER => (SEARCH_EMBEDDER, Model::Default(SearchEmbedder::load(control)?.into()), 1),
            name => (name, Model::Users(Embedder::load(name, control)?.into()), UNRELATED.len()),
        };
        let encoder = Self { name: name.into(), model, signature: Vec::new(), floor: 0.0 };
        let samples = encoder.embed(&UNRELATED[..samples], control)?;
        let (first, others) = (samples.row(0), samples.nrows() - 1);
        let floor = samples.rows().into_iter().skip(1).map(|it| it.dot(&first)).sum::<f32>() / others.max(1) as f32;
        Ok(Self { signature: first.to_vec(), floor: floor.clamp(0.0, 0.95), ..encoder })
    }

    /// The default model knows only English, and finds any two texts in another script alike.
    pub fn can_read(&self, text: &str) -> bool {
        matches!(self.model, Model::Users(_)) || text::is_latin(text)
    }

    pub fn embed(&self, texts: &[&str], control: &Control) -> Result<Array2<f32>> {
        Ok(match &self.model {
            Model::Default(model) => model.embed(texts, control)?,
            Model::Users(model) => locked(model).embed(texts, control)?,
        })
    }

    /// From a situation, what all situations have in common is taken away, so that what is particular to it counts.
    pub fn probes(&self, texts: &[String], is_situation: bool) -> Result<Vec<Probe>> {
        let vectors = self.embed(&Vec::from_iter(texts.iter().map(String::as_str)), &Control::default())?;
        let probe = |vector: ArrayView1<'_, f32>| {
            let Model::Default(_) = self.model else {
                return Probe {
                    embedding: QueryEmbedding::new(&vector.to_vec()),
                    floor: self.floor,
                    is_on_customs: None,
                };
            };
            let log_odds = FITTED.bias + vector.dot(&ArrayView1::from(&FITTED.weights));
            let (centred, floor) = match is_situation {
                true => (&vector - &ArrayView1::from(&FITTED.mean), -MEAN_TO_A_CLAIM),
                false => (vector.to_owned(), 0.0),
            };
            let is_on_customs = Some(1.0 / (1.0 + (-log_odds).exp()));
            Probe { embedding: QueryEmbedding::new(&centred.to_vec()), floor, is_on_customs }
        };
        Ok(vectors.rows().into_iter().map(probe).collect())
    }
}

impl Probe {
    /// How alike a record is: about 0 if unrelated, and near 1 if the same.
    pub fn similarity(&self, record: &[u8]) -> f32 {
        (self.embedding.cosine(record) - self.floor) / (1.0 - self.floor)
    }
}
