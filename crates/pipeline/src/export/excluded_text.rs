//! Detects the sentences of excluded claims in prompts, replies and other text, so that those are left out too.

use std::collections::HashMap;

use aho_corasick::AhoCorasick;
use folkways_core::{Assertion, Error, Result};

use super::selection::{Exclusion, Selection};
use crate::verify::neutral;

pub struct Withheld {
    sentences: AhoCorasick,
    reasons: Vec<Exclusion>,
}

impl Withheld {
    pub fn of(selection: &Selection<'_>) -> Result<Self> {
        let mut sentences = HashMap::new();
        selection.each_judged(|claim, exclusion| {
            let Some(why) =
                exclusion.filter(|why| !matches!(why, Exclusion::Filtered | Exclusion::Doubtful | Exclusion::Unrated))
            else {
                return Ok(());
            };
            let members = claim.cluster.iter().map(|member| member.assertion.text.as_str());
            sentences.extend(members.map(|text| (letters(text), why)));
            let seen = selection.store.review().verdicts_on(claim.id)?.into_iter().map(|verdict| verdict.seen);
            for text in seen.chain([claim.model_sentence().to_owned(), claim.assertion.text.clone()]) {
                // A verifier is also asked about the sentence without its culture's name.
                let said = Assertion { text, ..claim.assertion.clone() };
                let unnamed = neutral(&said, &said.concept, &selection.names.gazetteer, |_| false);
                sentences.extend([&said.text, &unnamed].map(|text| (letters(text), why)));
            }
            Ok(())
        })?;
        let (sentences, reasons): (Vec<_>, _) = sentences.into_iter().filter(|(text, _)| !text.is_empty()).unzip();
        Ok(Self { sentences: AhoCorasick::new(sentences).map_err(Error::storage)?, reasons })
    }

    /// Why `text` is to be left out, if it holds such a sentence.
    pub fn found_in(&self, text: &str) -> Option<Exclusion> {
        let found = (!self.reasons.is_empty()).then(|| self.sentences.find(&letters(text)))??;
        Some(self.reasons[found.pattern()])
    }
}

/// The letters and digits of `text` in lower case, however many times it has been escaped as JSON.
fn letters(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    let mut add = |c: char| letters.extend(c.to_lowercase().filter(|c| c.is_alphanumeric() && c.len_utf16() == 1));
    for (at, piece) in text.split('\\').enumerate() {
        let code = piece.strip_prefix('u').and_then(|rest| u32::from_str_radix(rest.get(..4)?, 16).ok());
        let rest = match code {
            _ if at == 0 => piece,
            Some(code) => {
                char::from_u32(code).into_iter().for_each(&mut add);
                &piece[5..]
            }
            None => piece.strip_prefix(['n', 'r', 't']).unwrap_or(piece),
        };
        rest.chars().for_each(&mut add);
    }
    letters
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_hide_no_sentence() {
        let sentence = "Tea is \"Café\"\nin 日本 😀.";
        let escaped = r#""Tea is \"Caf\u00e9\"\nin \u65e5\u672c \ud83d\ude00.""#;
        for text in [sentence, escaped, &serde_json::to_string(escaped).unwrap(), "TEA is café in 日本\\"] {
            assert_eq!(letters(text), "teaiscaféin日本");
        }
    }
}
