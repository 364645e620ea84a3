//! Attributes, the user's taxonomy, and what else a claim's details are worked out from.

use std::collections::{BTreeMap, BTreeSet};

use folkways_core::{Assertion, Attributes, Details, FastMap, Id, Result};

use crate::{Json, NameId, tables};

const TAXONOMY_NOTE: &str = "taxonomy";

/// The category of each seed concept that has one.
pub type Taxonomy = BTreeMap<String, String>;

/// The concept and the culture that a question was about.
pub type SubjectIds = (Option<NameId>, Option<NameId>);

/// An occurrence that answers a question, or that has attributes.
pub struct Occurrence {
    pub member: Id,
    pub subject: Option<SubjectIds>,
    pub freq: u64,
    pub attributes: Attributes,
}

impl tables::RawAssertions<'_> {
    /// Gives them to the occurrence that was added last.
    pub(crate) fn add_attributes(&self, attributes: &Attributes) -> Result<()> {
        if attributes.is_empty() {
            return Ok(());
        }
        self.run("INSERT OR REPLACE INTO raw_attributes SELECT max(id), ? FROM raw", [Json(attributes)])
    }

    /// Visits each distinct attribute and value, by name.
    pub fn each_attribute_value(&self, mut visit: impl FnMut(String, String)) -> Result<()> {
        self.each("SELECT DISTINCT key, value FROM raw_attributes, json_each(attributes) ORDER BY key", [], |row| {
            visit(row.get(0)?, row.get(1)?);
            Ok(())
        })
    }

    /// How many replies each subject has, without those that a gateway replayed.
    pub fn samples_by_subject(&self) -> Result<FastMap<SubjectIds, u64>> {
        let sql = "SELECT concept, culture, count(*) FROM answers
                   WHERE reply NOT IN (SELECT reply FROM rejections WHERE reason = ?) GROUP BY concept, culture";
        self.all(sql, [folkways_core::Reason::Replayed], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))
    }

    pub fn each_detailed_occurrence(&self, mut visit: impl FnMut(Occurrence)) -> Result<()> {
        let sql = "SELECT concepts.text, cultures.text, assertion, answers.reply IS NOT NULL, answers.concept,
                       answers.culture, freq, coalesce(attributes, '{}')
                   FROM raw JOIN names AS concepts ON concepts.id = raw.concept JOIN names AS cultures ON cultures.id = raw.culture
                   LEFT JOIN answers USING (reply) LEFT JOIN raw_attributes ON raw_attributes.raw = raw.id
                   WHERE answers.reply IS NOT NULL OR attributes IS NOT NULL";
        self.each(sql, [], |row| {
            let (concept, culture, text, is_answer, asked, among, freq, Json(attributes)) = row.try_into()?;
            let (member, subject) =
                (Id::of_member(&Assertion { concept, culture, text }), bool::then_some(is_answer, (asked, among)));
            visit(Occurrence { member, subject, freq, attributes });
            Ok(())
        })
    }

    /// A sentence for each concept that the rounds before `round` gave. Which one does not depend on their order.
    pub fn a_sentence_by_concept(&self, round: u32) -> Result<FastMap<String, String>> {
        let sql = "SELECT text, min(assertion) FROM raw JOIN answers USING (reply) JOIN names ON names.id = raw.concept
                   WHERE round < ? GROUP BY raw.concept";
        self.all(sql, [round], |row| row.try_into())
    }
}

impl tables::Claims<'_> {
    pub fn taxonomy(&self) -> Result<Taxonomy> {
        Ok(self.note(TAXONOMY_NOTE)?.unwrap_or_default())
    }

    pub fn categories(&self) -> Result<BTreeSet<String>> {
        Ok(self.taxonomy()?.into_values().collect())
    }

    pub fn set_taxonomy(&self, taxonomy: &Taxonomy) -> Result<()> {
        if taxonomy.is_empty() { Ok(()) } else { self.set_note(TAXONOMY_NOTE, taxonomy) }
    }

    /// Adds the seeds of another dataset's taxonomy that this one lacks.
    pub fn inherit_taxonomy(&self, theirs: Taxonomy) -> Result<()> {
        self.set_taxonomy(&theirs.into_iter().chain(self.taxonomy()?).collect())
    }

    /// Tells readers that details have changed.
    pub fn count_new_details(&self) -> Result<()> {
        self.count_change(crate::changes::VERIFICATIONS)
    }

    pub fn set_details(&self, position: i64, details: &Details) -> Result<()> {
        if *details == Details::default() {
            return self.run("DELETE FROM claim_details WHERE claim = ?", [position]);
        }
        self.run("INSERT OR REPLACE INTO claim_details VALUES (?, ?)", (position, Json(details)))
    }
}
