//! Judges pairs of statements without an LLM: with the NLI model, or with embeddings and word rules alone.

use folkways_core::english::LEXICON;
use folkways_core::{CultureKey, Gazetteer, Result, spelling_key};
use ndarray::{Array1, Array2, ArrayView1};
use rayon::prelude::*;

use super::sentence::{Sentence, embed};
use super::weights::{Feature, Weights};
use super::word_rules::differ;
use super::{Encoders, Pair, Probabilities, Statement};

/// NLI is skipped for a pair if the cheap features put its probability of being related below this.
const NLI_THRESHOLD: f32 = 0.04;
/// Without the NLI model, a rewording keeps this share of the content words.
const REWORDING_OVERLAP: f32 = 0.75;
/// One that also replaces words must have this cosine.
const REWORDING_COSINE: f32 = 0.9;
/// Two sentences of this many words, with a phrase such as "it is considered", look alike by their padding alone.
const WORDY: usize = 12;
/// Unless one of those entails the other with this probability, they are at most `UNSURE`, which joins no claims.
const ENTAILED: f32 = 0.5;
const UNSURE: f32 = 0.35;

/// Statements with their embeddings and word analysis, ready to be compared in pairs.
pub struct PairScorer {
    sentences: Vec<Sentence>,
    embeddings: Array2<f32>,
    concepts: Array2<f32>,
}

impl PairScorer {
    /// Each statement comes with its culture.
    pub fn new(
        statements: &[(Statement<'_>, &CultureKey)],
        gazetteer: &Gazetteer,
        encoders: &mut dyn Encoders,
    ) -> Result<Self> {
        let concepts = Vec::from_iter(statements.iter().map(|(statement, _)| spelling_key(statement.concept)));
        Ok(Self {
            sentences: statements.par_iter().map(|&(it, culture)| Sentence::new(it, culture, gazetteer)).collect(),
            embeddings: embed(statements, gazetteer, encoders)?,
            concepts: encoders.embed(&Vec::from_iter(concepts.iter().map(String::as_str)))?,
        })
    }

    /// A statement as it is given to the NLI model.
    pub fn text(&self, at: usize) -> &str {
        &self.sentences[at].text
    }

    /// Whether the two differ in role, tense, modality or amount, or are different texts that are not both English.
    pub fn must_stay_apart(&self, (a, b): Pair) -> bool {
        differ(&self.sentences[a], &self.sentences[b])
    }

    /// Whether the two have the same words but for one negation or one choice, such as a number.
    pub fn are_plain_opposites(&self, (a, b): Pair) -> bool {
        self.are_english((a, b)) && self.sentences[a].profile.plainly_opposes(&self.sentences[b].profile)
    }

    /// Whether negation, a number or a word such as "left" or "right" sets two statements against each other.
    pub fn has_opposite_polarity(&self, (a, b): Pair) -> bool {
        let (a, b) = (&self.sentences[a].profile, &self.sentences[b].profile);
        a.negative != b.negative || a.choices_clash(b)
    }

    fn are_english(&self, (a, b): Pair) -> bool {
        self.sentences[a].is_english && self.sentences[b].is_english
    }

    fn are_wordy(&self, (a, b): Pair) -> bool {
        let (a, b) = (&self.sentences[a].words, &self.sentences[b].words);
        a.len().min(b.len()) >= WORDY && a.iter().chain(b).any(|word| word != "people" && LEXICON.framing.has(word))
    }

    fn are_copies(&self, (a, b): Pair) -> bool {
        spelling_key(self.text(a)) == spelling_key(self.text(b))
    }

    /// Embeddings put opposites side by side and cannot tell a synonym from an antonym, so only close rewordings agree.
    pub fn judge_without_nli(&self, pair: Pair) -> Probabilities {
        let (a, b) = (&self.sentences[pair.0].profile, &self.sentences[pair.1].profile);
        let (only_a, only_b) = (a.stems_not_in(b).count(), b.stems_not_in(a).count());
        let is_close = a.overlap(b) >= REWORDING_OVERLAP
            && (only_a.min(only_b) == 0 || only_a + only_b > 2 && self.cosine(pair) >= REWORDING_COSINE);
        if self.are_copies(pair) || is_close && !self.has_opposite_polarity(pair) && !self.must_stay_apart(pair) {
            Probabilities::SAME
        } else if self.are_plain_opposites(pair) {
            Probabilities::OPPOSED
        } else {
            Probabilities::default()
        }
    }

    /// Runs the NLI model in both directions on each pair that may be related.
    pub fn judge_with_nli(
        &self,
        pairs: &[Pair],
        weights: &Weights,
        encoders: &mut dyn Encoders,
    ) -> Result<Vec<Probabilities>> {
        let is_due = |&pair: &Pair| {
            self.are_english(pair)
                && !self.are_copies(pair)
                && weights.unread.predict(&self.features_without_nli(pair)).related() >= NLI_THRESHOLD
        };
        let due = Vec::from_iter(pairs.iter().map(is_due));
        let asked = Vec::from_iter(pairs.iter().zip(&due).filter_map(|(&pair, &is_due)| is_due.then_some(pair)));
        let mut nli_results = self.read(&asked, encoders)?.into_iter();
        let judge = |(&pair, is_due): (&Pair, bool)| match is_due.then(|| nli_results.next()).flatten() {
            None if self.are_copies(pair) => Probabilities::SAME,
            None => Probabilities::default(),
            Some(both) => {
                let chances = weights.read.predict(&self.features_with_nli(pair, both));
                let is_entailed = both.iter().any(|[_, entailment, _]| entailment.exp() >= ENTAILED);
                if self.must_stay_apart(pair) {
                    Probabilities { same: 0.0, ..chances }
                } else if self.are_wordy(pair) && !is_entailed {
                    Probabilities { same: chances.same.min(UNSURE), ..chances }
                } else {
                    chances
                }
            }
        };
        Ok(pairs.iter().zip(due).map(judge).collect())
    }

    /// The NLI model's log-probabilities for each pair, in both directions.
    pub fn read(&self, pairs: &[Pair], encoders: &mut dyn Encoders) -> Result<Vec<[[f32; 3]; 2]>> {
        let both_ways = pairs.iter().flat_map(|&(a, b)| [(self.text(a), self.text(b)), (self.text(b), self.text(a))]);
        Ok(encoders.nli(&Vec::from_iter(both_ways))?.as_chunks().0.to_vec())
    }

    fn cosine(&self, (a, b): Pair) -> f32 {
        self.embeddings.row(a).dot(&self.embeddings.row(b))
    }

    /// The features from embeddings and words alone.
    pub fn features_without_nli(&self, pair: Pair) -> Vec<Feature> {
        let sentences = [pair.0, pair.1].map(|at| &self.sentences[at]);
        let [a, b] = sentences.map(|sentence| &sentence.profile);
        // Statements on one concept look alike whatever they say, so they are compared without it too.
        let is_new = |stem: &&String| sentences.iter().all(|sentence| !sentence.concept_stems.contains(stem));
        let [new_a, new_b] = [a, b].map(|profile| Vec::from_iter(profile.stems.iter().filter(is_new)));
        let shared = new_a.iter().filter(|stem| new_b.contains(stem)).count();
        let [length_a, length_b] = [&new_a, &new_b].map(|stems| (stems.len().min(12) as f32).ln_1p());
        let concept = unit(&self.concepts.row(pair.0) + &self.concepts.row(pair.1));
        let split = |embedding: ArrayView1<f32>| {
            (embedding.dot(&concept), unit(&embedding - &concept * embedding.dot(&concept)))
        };
        let [(on_a, rest_a), (on_b, rest_b)] = [pair.0, pair.1].map(|at| split(self.embeddings.row(at)));
        vec![
            ("bias", 1.0),
            ("cosine", self.cosine(pair)),
            ("cosine of concepts", self.concepts.row(pair.0).dot(&self.concepts.row(pair.1))),
            ("cosine beyond concepts", rest_a.dot(&rest_b)),
            ("less on concept", on_a.min(on_b)),
            ("more on concept", on_a.max(on_b)),
            ("shared words", a.overlap(b)),
            ("shared words beyond concepts", 2.0 * shared as f32 / (new_a.len() + new_b.len()).max(1) as f32),
            ("one negative", (a.negative != b.negative).into()),
            ("both negative", (a.negative && b.negative).into()),
            ("numbers clash", a.numbers_clash(b).into()),
            ("words clash", a.words_clash(b).into()),
            ("shorter length", length_a.min(length_b)),
            ("longer length", length_a.max(length_b)),
        ]
    }

    /// The same features, plus those from the NLI model in each direction.
    pub fn features_with_nli(&self, pair: Pair, nli_results: [[f32; 3]; 2]) -> Vec<Feature> {
        let [forward, backward] = nli_results.map(|logs| logs.map(|log| log.max(-10.0)));
        let [larger, smaller] =
            [f32::max, f32::min].map(|pick| [0, 1, 2].map(|label| pick(forward[label], backward[label]) / 5.0));
        let [contradiction, entailment] = [0, 1].map(|label| (forward[label].exp() + backward[label].exp()) / 2.0);
        let mut features = self.features_without_nli(pair);
        features.extend([
            ("larger contradiction", larger[0]),
            ("smaller contradiction", smaller[0]),
            ("larger entailment", larger[1]),
            ("smaller entailment", smaller[1]),
            ("larger neutrality", larger[2]),
            ("smaller neutrality", smaller[2]),
            ("mean contradiction", contradiction),
            ("mean entailment", entailment),
            // The NLI model calls unrelated sentences contradictions, so trust it more for similar ones.
            ("contradiction by cosine", contradiction * self.cosine(pair)),
        ]);
        features
    }
}

pub(super) fn unit(embedding: Array1<f32>) -> Array1<f32> {
    let length = embedding.dot(&embedding).sqrt().max(1e-3);
    embedding / length
}
