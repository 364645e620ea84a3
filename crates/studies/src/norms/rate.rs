//! A model's ratings of the stored norms, on NormSAGE's five dimensions.

use folkways_core::{Digest, Result};
use folkways_inference::Shape;
use folkways_llm::{Model, ReplyState, items};
use folkways_settings::{DefaultFile, SampleSize, Settings};
use folkways_store::norms::{Norm, Ratings};
use serde::Deserialize;

use super::chunk::numbered;
use super::llm_runner::LlmRunner;
use super::prompt::{Prompt, stated};
use super::verifier::Number;

#[derive(Debug, Clone, Default)]
pub struct RateOptions {
    /// Only this many of the most frequent norms.
    pub top: Option<std::num::NonZeroUsize>,
    /// Only a random sample.
    pub sample: Option<SampleSize>,
    /// Chooses the sample. Default: 0.
    pub seed: Option<u64>,
}

pub struct Rater {
    pub model: Model,
    prompt: Prompt,
}

#[derive(Deserialize)]
struct Given {
    relevance: Number,
    #[serde(alias = "well-formedness", alias = "wellformedness")]
    well_formedness: Number,
    correctness: Number,
    insightfulness: Number,
    #[serde(alias = "relatability")]
    relatableness: Number,
}

impl RateOptions {
    /// A smaller sample is part of a larger one.
    pub fn choose(&self, mut norms: Vec<Norm>) -> Vec<Norm> {
        norms.truncate(self.top.map_or(usize::MAX, Into::into));
        if let Some(sample) = self.sample {
            norms.sort_by_cached_key(|norm| Digest::of([self.seed.unwrap_or(0), norm.id.0].map(u64::to_le_bytes)));
            norms.truncate(sample.of(norms.len()));
        }
        norms
    }
}

impl Rater {
    pub fn check(settings: &Settings) -> Result<Self> {
        let model = Model::check(&settings.verifier, settings)?;
        Ok(Self {
            prompt: Prompt::load(DefaultFile::NORMS_RATING_PROMPT, &["conversation", "norm"], &model, settings)?,
            model,
        })
    }

    /// Rates each norm beside the passage that gave its sentence, and gives those that got a rating.
    pub fn run<'a>(&'a self, norms: Vec<Norm>, runner: &mut LlmRunner<'a>) -> Result<Vec<Norm>> {
        let requests = Vec::from_iter(norms.iter().map(|norm| {
            let (conversation, norm) = (numbered(&norm.sources[0].lines), stated(&norm.norm, norm.culture.as_deref()));
            let fields = Ratings::DIMENSIONS.map(|dimension| (dimension, Shape::Integer(1..=5))).to_vec();
            self.prompt.request(&[("conversation", &conversation), ("norm", &norm)], fields, 90)
        }));
        let (store, mut rated) = (runner.store, Vec::new());
        let replies = runner.ask(&self.model, "Rating norms", &requests, |text| self.ratings(text))?;
        if runner.is_dry {
            return Ok(rated);
        }
        store.transaction(|| {
            for (norm, reply) in norms.into_iter().zip(replies) {
                if let ReplyState::Usable(ratings) = reply {
                    store.conversations().put_ratings(norm.sources[0].occurrence.wording(), &ratings)?;
                    rated.push(Norm { ratings: Some(ratings), sources: Vec::new(), ..norm });
                }
            }
            Ok(rated)
        })
    }

    fn ratings(&self, text: &str) -> Option<Ratings> {
        let given = items::<Given>(text, "", &["relevance"])?.into_iter().find_map(Result::ok)?;
        let rating =
            |number: Number| number.whole().filter(|rating| (1..=5).contains(rating)).map(|rating| rating as u8);
        Some(Ratings {
            rated_by_model: self.model.name.clone(),
            relevance: rating(given.relevance)?,
            well_formedness: rating(given.well_formedness)?,
            correctness: rating(given.correctness)?,
            insightfulness: rating(given.insightfulness)?,
            relatableness: rating(given.relatableness)?,
        })
    }
}
