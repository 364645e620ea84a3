//! A fake of the local models for tests: embeddings are bags of words, and NLI follows a simple rule.

use std::hash::{DefaultHasher, Hash, Hasher};

use folkways_core::Result;
use folkways_core::english::{stem, tokens};
use ndarray::Array2;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256Plus;

use super::{Encoders, Pool, Statement};

/// Two sentences are about one thing if their first two words agree, and then conflict if only one holds "not".
#[derive(Default)]
pub struct FakeEncoders {
    pub embedded: usize,
    pub read: Vec<(String, String)>,
}

impl Encoders for FakeEncoders {
    fn embed(&mut self, texts: &[&str]) -> Result<Array2<f32>> {
        self.embedded += texts.len();
        let mut embeddings = Array2::<f32>::zeros((texts.len(), 128));
        for (text, mut embedding) in texts.iter().zip(embeddings.rows_mut()) {
            // Like a real embedder, it is nearly blind to negation.
            for word in tokens(text).iter().filter(|word| *word != "not") {
                let mut hasher = DefaultHasher::new();
                stem(word).hash(&mut hasher);
                let mut rng = Xoshiro256Plus::seed_from_u64(hasher.finish());
                embedding.iter_mut().for_each(|value| *value += rng.gen_range(-1.0..1.0));
            }
            embedding /= embedding.dot(&embedding).sqrt().max(f32::EPSILON);
        }
        Ok(embeddings)
    }

    fn nli(&mut self, pairs: &[(&str, &str)]) -> Result<Vec<[f32; 3]>> {
        self.read.extend(pairs.iter().map(|&(a, b)| (a.to_owned(), b.to_owned())));
        let log_probabilities = |&(a, b): &(&str, &str)| {
            let alike = a.split(' ').take(2).eq(b.split(' ').take(2));
            match (alike, a.contains(" not ") == b.contains(" not ")) {
                (true, true) => [-8.0, -0.01, -4.6],
                (true, false) => [0.0, -8.5, -7.5],
                (false, _) => [-6.0, -8.0, 0.0],
            }
        };
        Ok(pairs.iter().map(log_probabilities).collect())
    }
}

pub fn pool<S: AsRef<str>>(texts: &[S]) -> Pool<'_> {
    let statement = |text| Statement { concept: "picnics", text, freq: 1 };
    Pool { culture: "Chile", statements: texts.iter().map(|text| statement(text.as_ref())).collect() }
}
