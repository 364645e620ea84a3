//! Which claims an export or a search holds.

use folkways_core::setting::{
    ATTRIBUTE, MIN_AGREEMENT, MIN_ATTESTATION, MIN_CONFIDENCE, MIN_CORRECTNESS, MIN_SPECIFICITY, SUPPORTED_BY,
};
use folkways_core::{
    Attributes, Claim, Error, Flag, Result, ReviewState, Scores, concept_key, public_model_name, within,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

const NO_CATEGORY: &str = "none";

/// Conditions on a claim. The default admits all but those that are flagged or doubtful, or that reviewers rejected.
///
/// A claim that lacks a score fails any bound on it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClaimFilter {
    /// Said by at least this many independent samples.
    pub min_freq: Option<u64>,
    /// Its confidence, from 0 to 1. This takes the place of the threshold below which the dataset holds claims back.
    pub min_confidence: Option<f64>,
    /// The verifier's confidence that it holds, from 0 to 1.
    pub min_correctness: Option<f64>,
    /// The verifier's agreement across rewordings of the question, from 0 to 1.
    pub min_agreement: Option<f64>,
    /// How much more it holds of its culture than of others, from -1 to 1.
    pub min_specificity: Option<f64>,
    /// How well documents support it, from 0 to 1.
    pub min_attestation: Option<f64>,
    /// On one of these concepts, whatever its letter case or number.
    pub concept: Vec<String>,
    /// In one of these categories of the user's taxonomy. `none` stands for the claims that are in none.
    pub category: Vec<String>,
    /// Each is `NAME=VALUE`, or `NAME=A|B` for either value, and all must hold.
    pub attribute: Vec<String>,
    /// Said by all of these models.
    pub supported_by: Vec<String>,
    /// Said by at least this many models.
    pub min_models: Option<usize>,
    /// What to do with claims that are flagged as stereotypes. Default: exclude.
    pub flagged: Option<Flagged>,
    /// Where review has left it. Default: all but rejected.
    pub review: Vec<ReviewState>,
}

/// What to do with flagged claims.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Flagged {
    /// Leave them out
    Exclude,
    /// Keep them with the rest
    Include,
    /// Keep only them
    Only,
}

impl ClaimFilter {
    /// A filter that admits every claim, the flagged and the rejected too.
    pub fn everything() -> Self {
        Self { flagged: Some(Flagged::Include), review: ReviewState::VARIANTS.to_vec(), ..Self::default() }
    }

    /// Whether `claim` meets every condition.
    pub fn admits(&self, claim: &Claim) -> bool {
        let reaches = |least: Option<f64>, score: fn(&Scores) -> Option<f64>| {
            least.is_none_or(|least| claim.scores.as_ref().and_then(score).is_some_and(|score| score >= least))
        };
        let is_flagged = claim.flags.iter().any(|&flag| flag != Flag::Doubtful);
        let by_flag = match self.flagged.unwrap_or(Flagged::Exclude) {
            Flagged::Exclude => !is_flagged && (claim.flags.is_empty() || self.min_confidence.is_some()),
            Flagged::Include => true,
            Flagged::Only => is_flagged,
        };
        // A reviewer's flag also rejects, and whoever asks for flagged claims means those too.
        let by_review = match &self.review[..] {
            [] => claim.review.as_ref().is_none_or(|review| review.flagged || review.state != ReviewState::Rejected),
            states => states.contains(&claim.review_state()),
        };
        by_flag
            && by_review
            && (self.concept.is_empty() || self.concept.iter().any(|wanted| is_on(wanted, claim)))
            && (self.category.is_empty()
                || self
                    .category
                    .iter()
                    .any(|name| is_same(name, claim.details.category.as_deref().unwrap_or(NO_CATEGORY))))
            && self.attribute.iter().all(|condition| meets(condition, &claim.details.attributes))
            && claim.freq >= self.min_freq.unwrap_or(0)
            && claim.models.len() >= self.min_models.unwrap_or(0)
            && self.supported_by.iter().all(|model| is_among(model, &claim.models))
            && (claim.review_state() == ReviewState::Accepted
                || reaches(self.min_confidence.filter(|&least| least > 0.0), |scores| scores.confidence))
            && reaches(self.min_correctness, |scores| scores.correctness)
            && reaches(self.min_agreement, |scores| scores.agreement)
            && reaches(self.min_specificity, |scores| scores.specificity)
            && reaches(self.min_attestation, |scores| scores.attestation)
    }

    /// Refuses bounds that no score can have, and models that are not among the dataset's `models`.
    pub fn check(&self, models: &[String]) -> Result<()> {
        let bounds = [
            (MIN_CONFIDENCE, self.min_confidence, 0.0),
            (MIN_CORRECTNESS, self.min_correctness, 0.0),
            (MIN_AGREEMENT, self.min_agreement, 0.0),
            (MIN_ATTESTATION, self.min_attestation, 0.0),
            (MIN_SPECIFICITY, self.min_specificity, -1.0),
        ];
        for (setting, bound, least) in bounds {
            bound.map(|bound| within(setting, bound, least, 1.0)).transpose()?;
        }
        if let Some(condition) =
            self.attribute.iter().find(|it| it.split_once('=').is_none_or(|it| it.1.trim().is_empty()))
        {
            return Err(Error::input(format!("\"{condition}\" names no value. Write NAME=VALUE for {ATTRIBUTE}")));
        }
        match self.supported_by.iter().find(|model| !is_among(model, models)) {
            Some(model) if models.is_empty() => Err(Error::input(format!(
                "no claim here names a model, so none is supported by {model}. Leave out {SUPPORTED_BY}"
            ))),
            Some(model) => {
                Err(Error::input(format!("no claim is supported by {model}. The models are: {}", models.join(", "))))
            }
            None => Ok(()),
        }
    }
}

fn is_same(a: &str, b: &str) -> bool {
    a.trim().chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

fn is_on(concept: &str, claim: &Claim) -> bool {
    let wanted = concept_key(concept);
    claim.concepts.iter().chain([&claim.assertion.concept]).any(|own| concept_key(own) == wanted)
}

fn meets(condition: &str, attributes: &Attributes) -> bool {
    let (name, values) = condition.split_once('=').unwrap_or((condition, ""));
    attributes.iter().any(|(own, value)| is_same(name, own) && values.split('|').any(|wanted| is_same(wanted, value)))
}

/// By its whole name, or by the one that exports show.
fn is_among(model: &str, models: &[String]) -> bool {
    models.iter().any(|name| name == model || public_model_name(name) == model)
}

#[cfg(test)]
mod tests {
    use folkways_core::{Assertion, Id, Review};

    use super::*;

    fn claim() -> Claim {
        let assertion = Assertion { concept: "tea".into(), culture: "Peru".into(), text: "It is drunk.".into() };
        Claim::new(Id(1), assertion, Vec::new(), Vec::new(), vec!["local:/models/a.gguf".into()])
    }

    #[test]
    fn a_model_is_known_by_the_name_that_exports_show() {
        let by = |model: &str| ClaimFilter { supported_by: vec![model.into()], ..ClaimFilter::default() };
        assert!(by("local:a.gguf").admits(&claim()) && by("local:/models/a.gguf").admits(&claim()));
        assert!(by("local:b.gguf").check(&claim().models).is_err());
    }

    #[test]
    fn asking_for_flagged_claims_brings_back_no_plain_rejection() {
        let filter = ClaimFilter { flagged: Some(Flagged::Include), ..ClaimFilter::default() };
        for flagged in [true, false] {
            let review =
                Review { state: ReviewState::Rejected, reviewers: 1, replaced: None, flagged, outdated: false };
            let claim = Claim { flags: vec![Flag::Stereotype], review: Some(review), ..claim() };
            assert_eq!(filter.admits(&claim), flagged);
        }
    }
}
