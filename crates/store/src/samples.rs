//! The crawl's replies, each with its subject and the assertions that it gave.

use folkways_core::{Assertion, Id, Result};

use super::ReplyId;
use crate::tables;

/// One reply to one of the crawl's questions.
pub struct Sample {
    /// The subject: a concept, a culture or both.
    pub concept: Option<String>,
    pub culture: Option<String>,
    /// The member id of each assertion that was kept from it.
    pub said: Vec<Id>,
}

impl tables::RawAssertions<'_> {
    /// Visits the crawl's replies, oldest first, those that gave nothing too.
    pub fn each_sample(&self, mut visit: impl FnMut(Sample) -> Result<()>) -> Result<()> {
        let answers = "SELECT reply, concepts.text, cultures.text FROM answers
                       LEFT JOIN names AS concepts ON concepts.id = concept
                       LEFT JOIN names AS cultures ON cultures.id = culture ORDER BY reply";
        let said = "SELECT concepts.text, cultures.text, assertion FROM raw
                    JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture
                    WHERE reply = ?";
        self.each(answers, [], |row| {
            let (reply, concept, culture): (ReplyId, _, _) = row.try_into()?;
            let said = self.all(said, [reply], |row| {
                let (concept, culture, text) = row.try_into()?;
                Ok(Id::of_member(&Assertion { concept, culture, text }))
            })?;
            visit(Sample { concept, culture, said })
        })
    }

    pub fn has_claims(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM claims)", [])
    }

    /// Whether raw assertions have come or gone since the claims were made.
    pub fn claims_are_outdated(&self) -> Result<bool> {
        self.one("SELECT (SELECT total(freq) FROM raw) != (SELECT total(freq) FROM claims)", [])
    }
}
