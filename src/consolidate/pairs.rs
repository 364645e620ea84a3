//! Measures pairs of statements, for both judges that run without a chat model.

use std::collections::HashSet;

use ndarray::{Array2, ArrayView1, ArrayView2, Axis, Slice};

use super::restate::restate;
use super::topic::{Meaning, Topic};
use super::weights::Feature;
use crate::knowledge::words::{Gist, stem, tokens};
use crate::knowledge::{Gazetteer, spelling_key};

/// Two positions in a topic's statements, the smaller first.
pub type Pair = (usize, usize);

pub fn ordered(a: usize, b: usize) -> Pair {
    (a.min(b), a.max(b))
}

/// A topic's statements, ready to be compared.
pub struct Prepared {
    /// The statements as the models see them.
    pub texts: Vec<String>,
    pub gists: Vec<Gist>,
    /// Unit vectors of what each statement says beyond its concept, which all of them share.
    pub vectors: Array2<f32>,
    /// Each statement's cosine with the concept.
    on_concept: Vec<f32>,
}

/// Embeds each statement and each concept, in one call.
pub fn prepare<M: Meaning>(
    topics: &[Topic],
    gazetteer: &Gazetteer,
    meaning: &mut M,
) -> Result<Vec<Prepared>, M::Error> {
    let concepts: Vec<_> = topics.iter().map(|topic| spelling_key(topic.concept)).collect();
    let restated = topics.iter().map(|topic| {
        let culture = gazetteer.resolve(topic.culture).key;
        topic.statements.iter().map(|statement| restate(statement.text, topic.concept, &culture, gazetteer)).collect()
    });
    let restated: Vec<Vec<String>> = restated.collect();
    let texts: Vec<_> = concepts.iter().chain(restated.iter().flatten()).map(String::as_str).collect();
    let vectors = meaning.vectors(&texts)?;
    let mut start = topics.len();
    let prepared = restated.into_iter().enumerate().map(|(place, texts)| {
        let own = vectors.slice_axis(Axis(0), Slice::from(start..start + texts.len()));
        start += texts.len();
        Prepared::new(texts, own, &concepts[place], vectors.row(place))
    });
    Ok(prepared.collect())
}

impl Prepared {
    fn new(texts: Vec<String>, vectors: ArrayView2<f32>, concept: &str, concept_vector: ArrayView1<f32>) -> Self {
        let given: HashSet<_> = tokens(concept).iter().map(|word| stem(word)).collect();
        let gists = texts.iter().map(|text| Gist::new(text, &given)).collect();
        let mut vectors = vectors.to_owned();
        let mut on_concept = Vec::new();
        for mut vector in vectors.rows_mut() {
            let along = vector.dot(&concept_vector);
            vector.scaled_add(-along, &concept_vector);
            vector /= vector.dot(&vector).sqrt().max(1e-3);
            on_concept.push(along);
        }
        Self { texts, gists, vectors, on_concept }
    }

    pub fn size(&self) -> usize {
        self.texts.len()
    }

    pub fn cosine(&self, (a, b): Pair) -> f32 {
        self.vectors.row(a).dot(&self.vectors.row(b))
    }

    /// Whether negation, a number or a word such as "left" or "right" sets two statements against each other.
    pub fn guarded(&self, (a, b): Pair) -> bool {
        let (a, b) = (&self.gists[a], &self.gists[b]);
        a.negative != b.negative || a.choices_clash(b) || a.affix_reverses(b)
    }

    /// What vectors and words say about a pair.
    pub fn unread_features(&self, pair: Pair) -> Vec<Feature> {
        let (a, b) = (&self.gists[pair.0], &self.gists[pair.1]);
        let [length_a, length_b] = [a, b].map(|gist| (gist.stems.len().min(12) as f32).ln_1p());
        let (on_a, on_b) = (self.on_concept[pair.0], self.on_concept[pair.1]);
        let cosine = self.cosine(pair);
        vec![
            ("bias", 1.0),
            ("cosine", cosine),
            ("shared words", a.overlap(b)),
            ("one negative", (a.negative != b.negative).into()),
            ("both negative", (a.negative && b.negative).into()),
            ("numbers clash", a.numbers_clash(b).into()),
            ("words clash", a.words_clash(b).into()),
            ("shorter length", length_a.min(length_b)),
            ("longer length", length_a.max(length_b)),
            ("less on concept", on_a.min(on_b)),
            ("more on concept", on_a.max(on_b)),
        ]
    }

    /// The same, and what the NLI model read in each direction.
    pub fn read_features(&self, pair: Pair, readings: [[f32; 3]; 2]) -> Vec<Feature> {
        let [there, back] = readings.map(|reading| reading.map(|log| log.max(-10.0)));
        let [larger, smaller] =
            [f32::max, f32::min].map(|pick| [0, 1, 2].map(|label| pick(there[label], back[label]) / 5.0));
        let [contradiction, entailment] = [0, 1].map(|label| (there[label].exp() + back[label].exp()) / 2.0);
        let mut features = self.unread_features(pair);
        features.extend([
            ("larger contradiction", larger[0]),
            ("smaller contradiction", smaller[0]),
            ("larger entailment", larger[1]),
            ("smaller entailment", smaller[1]),
            ("larger neutrality", larger[2]),
            ("smaller neutrality", smaller[2]),
            ("mean contradiction", contradiction),
            ("mean entailment", entailment),
            // The model calls unrelated sentences contradictions. It is to be believed about close ones.
            ("contradiction by cosine", contradiction * self.cosine(pair)),
        ]);
        features
    }
}
