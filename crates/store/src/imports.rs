//! Stores what imported files contain: raw assertions, and their claims' reviews and ids.

use std::collections::HashMap;

use folkways_core::{
    Assertion, Attributes, Claim, Digest, Flag, Id, Original, Result, Review, ReviewState, is_same_sentence, to_json,
};
use rusqlite::OptionalExtension;

use super::verdicts::judgement_links::JudgementLink;
use super::{Json, NameId, Store};
use crate::tables;

/// Adds one file's raw assertions. The file is recorded with the first of them.
pub struct ImportWriter<'a> {
    store: &'a Store,
    digest: Digest,
    file: &'a str,
    rows: usize,
    import: Option<i64>,
    names: HashMap<String, NameId>,
}

impl ImportWriter<'_> {
    pub fn add(&mut self, assertion: &Assertion, freq: u64, attributes: &Attributes) -> Result<()> {
        let import = match self.import {
            Some(import) => import,
            None => *self.import.insert(self.record()?),
        };
        let row = (import, self.name(&assertion.concept)?, self.name(&assertion.culture)?, &assertion.text, freq);
        self.store.run("INSERT INTO raw (import, concept, culture, assertion, freq) VALUES (?, ?, ?, ?, ?)", row)?;
        self.store.raw().add_attributes(attributes)
    }

    fn record(&self) -> Result<i64> {
        let find = "SELECT id FROM imports WHERE digest = ?";
        if self.store.maybe::<i64>(find, [self.digest])?.is_none() {
            let row = (self.digest, self.file, self.rows, super::now());
            self.store.run("INSERT INTO imports VALUES (NULL, ?, ?, ?, ?)", row)?;
        }
        self.store.one(find, [self.digest])
    }

    fn name(&mut self, text: &str) -> Result<NameId> {
        if let Some(&id) = self.names.get(text) {
            return Ok(id);
        }
        let id = self.store.raw().name_id(text)?;
        self.names.insert(text.to_owned(), id);
        Ok(id)
    }
}

/// The review that an imported file gave a claim.
pub struct ImportedReview {
    wording: Id,
    /// The claim's sentence in that file. Without it, only `wording` can tell whether a claim has it.
    sentence: Option<String>,
    review: Review,
    is_same_culture: bool,
}

impl ImportedReview {
    /// The sentence that the reviewers approved, if `claim` has that one or the one that they reworded.
    fn sentence_for<'a>(&'a self, claim: &'a Claim) -> Option<&'a str> {
        let text = &claim.assertion.text;
        let sentence = self.sentence.as_ref().or((self.wording == Id::of_member(&claim.assertion)).then_some(text))?;
        let was_read = [sentence].into_iter().chain(&self.review.replaced).any(|read| is_same_sentence(read, text));
        (was_read && self.is_same_culture && !self.review.outdated).then_some(sentence)
    }
}

/// Sets a claim's review and sentence from its imported reviews, which are oldest first.
pub(super) fn apply_imported(claim: &mut Claim, reviews: &[ImportedReview]) {
    let rank = |it: &&ImportedReview| {
        (it.review.state == ReviewState::Rejected, it.sentence_for(claim).is_some(), it.review.state)
    };
    let Some(imported) = reviews.iter().max_by_key(rank) else { return };
    let (sentence, mut review) = (imported.sentence_for(claim).map(str::to_owned), imported.review.clone());
    match sentence {
        Some(sentence) if review.replaced.is_some() => claim.assertion.text = sentence,
        Some(_) => {}
        // If the sentence has changed, only objections still count.
        None if review.state > ReviewState::Accepted => {
            review = Review { state: ReviewState::Rejected, replaced: None, outdated: true, ..review };
        }
        None => review = Review::LAPSED,
    }
    if review.flagged {
        claim.flags = vec![Flag::Stereotype];
    }
    claim.review = Some(review);
}

impl<'a> tables::Imports<'a> {
    /// Starts importing a file of `rows` raw assertions.
    pub fn import_writer(self, digest: Digest, file: &'a str, rows: usize) -> ImportWriter<'a> {
        ImportWriter { store: self.0, digest, file, rows, import: None, names: HashMap::new() }
    }

    pub fn add_imported_claim(&self, claim: &Claim, original: &Original) -> Result<()> {
        let row = (claim.id, &original.source_id, original.source_freq, Id::of_member(&claim.assertion));
        self.run("INSERT OR REPLACE INTO imported_claims VALUES (?, ?, ?, ?, NULL)", row)
    }

    /// Keeps the review of a record that says `reviewed` and has these members.
    pub fn add_imported_review(&self, reviewed: &Assertion, review: &Review, members: &[Id]) -> Result<()> {
        let wording = Id::of_member(reviewed);
        let id = Id(Digest::of([wording.to_string(), to_json(review)]).short());
        let row = (id, wording, &reviewed.text, Json(review));
        self.run("INSERT OR IGNORE INTO imported_reviews VALUES (NULL, ?, ?, ?, ?)", row)?;
        self.review().extend_judgement(id, &reviewed.culture, members)
    }

    /// What an imported file said of a claim.
    pub fn imported_original(&self, claim: Id) -> Result<Original> {
        let sql = "SELECT source_id, source_freq FROM imported_claims WHERE claim = ?";
        let read = |row: &rusqlite::Row<'_>| Ok(Original { source_id: row.get(0)?, source_freq: row.get(1)? });
        Ok(self.db.prepare_cached(sql)?.query_row([claim], read).optional()?.unwrap_or_default())
    }

    /// By claim, oldest first.
    pub(super) fn imported_reviews(
        &self,
        links: &HashMap<Id, Vec<JudgementLink>>,
    ) -> Result<HashMap<Id, Vec<ImportedReview>>> {
        let mut by_claim = HashMap::new();
        if !self.review().has_rows("imported_reviews")? {
            return Ok(by_claim);
        }
        let sql = "SELECT position, wording, sentence, review FROM imported_reviews WHERE id = ?";
        for (&claim, links) in links {
            let mut reviews = Vec::<(i64, _)>::new();
            for &JudgementLink { judgement, is_same_culture } in links {
                self.each(sql, [judgement], |row| {
                    let (position, wording, sentence, Json(review)) = row.try_into()?;
                    reviews.push((position, ImportedReview { wording, sentence, review, is_same_culture }));
                    Ok(())
                })?;
            }
            reviews.sort_by_key(|(position, _)| *position);
            by_claim.insert(claim, reviews.into_iter().map(|(_, review)| review).collect());
        }
        Ok(by_claim)
    }
}
