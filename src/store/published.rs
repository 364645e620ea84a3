//! What imported files bring: raw assertions one at a time, and the flags, review and ids of their claims.

use std::collections::HashMap;

use super::{Json, NameId, Store};
use crate::error::Result;
use crate::formats::published::Original;
use crate::knowledge::{Assertion, Claim, Digest, Flag, Id, Review, ReviewState};

/// Adds one file's raw assertions. The file is recorded with the first of them.
pub struct Intake<'a> {
    store: &'a Store,
    digest: Digest,
    file: &'a str,
    rows: usize,
    import: Option<i64>,
    names: HashMap<String, NameId>,
}

impl Intake<'_> {
    pub fn add(&mut self, assertion: &Assertion, freq: u64) -> Result<()> {
        let import = match self.import {
            Some(import) => import,
            None => *self.import.insert(self.record()?),
        };
        let row = (import, self.name(&assertion.concept)?, self.name(&assertion.culture)?, &assertion.text, freq);
        self.store.run("INSERT INTO raw (import, concept, culture, assertion, freq) VALUES (?, ?, ?, ?, ?)", row)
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
        let id = self.store.name_id(text)?;
        self.names.insert(text.to_owned(), id);
        Ok(id)
    }
}

/// The flags and review that came with imported claims. A verdict given here comes before them.
pub struct ImportedAssessments {
    /// By the claim that holds a flagged member, and by that member's own id.
    flags: HashMap<Id, Vec<Flag>>,
    /// By claim, with the wording that was reviewed.
    reviews: HashMap<Id, (Id, Review)>,
}

impl ImportedAssessments {
    pub fn apply(&self, claim: &mut Claim) {
        if let Some(flags) = self.flags.get(&claim.id) {
            claim.flags.extend(flags);
            claim.flags.sort_unstable();
            claim.flags.dedup();
        }
        if let Some((wording, review)) = self.reviews.get(&claim.id) {
            let is_changed = *wording != Id::of_member(&claim.assertion);
            let replaced = review.replaced.clone().filter(|_| !is_changed);
            claim.review = Some(Review { outdated: review.outdated || is_changed, replaced, ..review.clone() });
        }
    }
}

impl Store {
    /// Begins to take in a file of `rows` raw assertions.
    pub fn intake<'a>(&'a self, digest: Digest, file: &'a str, rows: usize) -> Intake<'a> {
        Intake { store: self, digest, file, rows, import: None, names: HashMap::new() }
    }

    pub fn add_imported_flag(&self, member: Id, flag: Flag) -> Result<()> {
        self.run("INSERT OR IGNORE INTO imported_flags VALUES (?, ?)", (member, flag))?;
        self.count_change(super::assessments::VERIFICATIONS)
    }

    pub fn add_imported_claim(&self, claim: &Claim, original: &Original) -> Result<()> {
        let review = claim.review.as_ref().map(Json);
        let row = (claim.id, &original.source_id, original.source_freq, Id::of_member(&claim.assertion), review);
        self.run("INSERT OR REPLACE INTO imported_claims VALUES (?, ?, ?, ?, ?)", row)
    }

    /// Gives one of the dataset's claims the review of a record that shares its evidence.
    pub fn put_imported_review(&self, claim: Id, reviewed: &Assertion, review: &Review) -> Result<()> {
        let sql = "INSERT INTO imported_claims VALUES (?1, NULL, NULL, ?2, ?3)
                   ON CONFLICT DO UPDATE SET wording = ?2, review = ?3";
        self.run(sql, (claim, Id::of_member(reviewed), Json(review)))?;
        self.count_change(super::assessments::VERIFICATIONS)
    }

    /// What an imported file said of this claim.
    pub fn original(&self, claim: Id) -> Result<Original> {
        let sql = "SELECT source_id, source_freq FROM imported_claims WHERE claim = ?";
        let read = |row: &rusqlite::Row<'_>| Ok(Original { source_id: row.get(0)?, source_freq: row.get(1)? });
        Ok(self.all::<_, Vec<_>>(sql, [claim], read)?.pop().unwrap_or_default())
    }

    /// Those of every claim, or only those of `claim`.
    pub fn imported_assessments(&self, claim: Option<Id>) -> Result<ImportedAssessments> {
        let of_holder = if claim.is_some() { "claims.id = ?1" } else { "?1 IS NULL" };
        let mut flags = HashMap::<Id, Vec<Flag>>::new();
        if self.one("SELECT EXISTS (SELECT 1 FROM imported_flags)", [])? {
            let loose = if claim.is_some() { "" } else { "UNION ALL SELECT member, flag FROM imported_flags" };
            let sql = format!(
                "SELECT claims.id, flag FROM claims CROSS JOIN members ON claim = position
                 CROSS JOIN imported_flags ON member = members.id WHERE {of_holder} {loose}"
            );
            self.each(&sql, [claim], |row| {
                flags.entry(row.get(0)?).or_default().push(row.get(1)?);
                Ok(())
            })?;
        }
        Ok(ImportedAssessments { flags, reviews: self.imported_reviews(claim)? })
    }

    /// The review of a claim that was merged away counts for its successor. A rejection comes first, then the claim's own.
    fn imported_reviews(&self, claim: Option<Id>) -> Result<HashMap<Id, (Id, Review)>> {
        let sql = format!(
            "WITH RECURSIVE line (id) AS (SELECT ?1 UNION SELECT retired.id FROM retired JOIN line ON successor = line.id)
             SELECT claim, wording, review FROM imported_claims WHERE review IS NOT NULL AND {} ORDER BY claim",
            if claim.is_some() { "claim IN (SELECT id FROM line)" } else { "?1 IS NULL" }
        );
        let is_rejection = |review: &Review| review.state == ReviewState::Rejected;
        let mut reviews = HashMap::<Id, (Id, Review)>::new();
        self.each(&sql, [claim], |row| {
            let (reviewed, wording, Json(review)): (Id, Id, Json<Review>) = row.try_into()?;
            let Some(current) = self.current_id(reviewed)? else { return Ok(()) };
            let outranks = |other: &Review| (is_rejection(&review), reviewed == current) > (is_rejection(other), false);
            if reviews.get(&current).is_none_or(|other| outranks(&other.1)) {
                reviews.insert(current, (wording, review));
            }
            Ok(())
        })?;
        Ok(reviews)
    }
}
