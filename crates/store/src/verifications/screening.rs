//! Tracks which crawled claims have yet to be screened for stereotypes.

use std::collections::{HashMap, HashSet};

use folkways_core::{Assertion, Id, Result};

use crate::changes::VERIFICATIONS;
use crate::tables;

/// The note that holds the claims' revision from before a consolidation whose screening is still pending.
const AWAITED: &str = "screening after";

const HAS_CRAWLED: &str = "SELECT EXISTS (SELECT 1 FROM raw WHERE reply IS NOT NULL)
                               OR EXISTS (SELECT 1 FROM raw WHERE passage IS NOT NULL)";

/// A claim names a model if one said it here, or if an imported file says so. Only then are its members looked up.
const IS_CRAWLED: &str = "models != '[]' AND (NOT EXISTS (SELECT 1 FROM imported_models) OR EXISTS (
    SELECT 1 FROM members CROSS JOIN names AS concepts ON concepts.text = members.concept
    CROSS JOIN names AS cultures ON cultures.text = members.culture
    CROSS JOIN raw ON raw.concept = concepts.id AND raw.culture = cultures.id AND raw.assertion = members.assertion
    WHERE claim = position AND import IS NULL))";

impl tables::Verifications<'_> {
    /// From the next consolidation until [`Self::end_screening`], readers hold back the claims that are unscreened.
    pub fn begin_screening(&self) -> Result<()> {
        let since = self.note::<Option<u64>>(AWAITED)?.flatten();
        self.set_note(AWAITED, &since.unwrap_or(self.claims().revision()?.claims))
    }

    pub fn end_screening(&self) -> Result<()> {
        self.set_note(AWAITED, &None::<u64>)
    }

    pub(crate) fn held_for_screening(&self, claim: Option<Id>) -> Result<Vec<Id>> {
        match self.note::<Option<u64>>(AWAITED)?.flatten() {
            Some(since) if since < self.claims().revision()?.claims => {
                Ok(self.unscreened(claim)?.into_iter().map(|(id, _)| id).collect())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The crawled claims that the screen has not passed and no model has flagged: of all, or only of `claim`.
    pub fn unscreened(&self, claim: Option<Id>) -> Result<Vec<(Id, Assertion)>> {
        let mut unscreened = Vec::new();
        if !self.one::<bool>(HAS_CRAWLED, [])? {
            return Ok(unscreened);
        }
        let (flagged, cleared) = (self.flag_reasons(claim)?, claim.is_none().then(|| self.cleared()).transpose()?);
        let which = if claim.is_some() { "id = ?" } else { "? IS NULL" };
        let sql = format!("SELECT id, concept, culture, assertion FROM claims WHERE {which} AND {IS_CRAWLED}");
        self.each(&sql, [claim], |row| {
            let (id, concept, culture, text) = row.try_into()?;
            let assertion = Assertion { concept, culture, text };
            let wording = Id::of_member(&assertion);
            let is_cleared = match &cleared {
                Some(cleared) => cleared.contains(&wording),
                None => self.one("SELECT EXISTS (SELECT 1 FROM cleared WHERE wording = ?)", [wording])?,
            };
            unscreened.extend((!is_cleared && !flagged.contains_key(&id)).then_some((id, assertion)));
            Ok(())
        })?;
        Ok(unscreened)
    }

    fn cleared(&self) -> Result<HashSet<Id>> {
        self.all("SELECT wording FROM cleared", [], |row| row.get(0))
    }

    pub fn mark_passed_screening(&self, assertion: &Assertion, recipe: Id) -> Result<()> {
        self.run("INSERT OR REPLACE INTO cleared VALUES (?, ?)", (Id::of_member(assertion), recipe))?;
        self.count_change(VERIFICATIONS)
    }

    /// Forgets which claims passed under other weights, so that they are screened again.
    pub fn forget_outdated_screening(&self, recipe: Id) -> Result<()> {
        self.run("DELETE FROM cleared WHERE recipe != ?", [recipe])
    }

    /// For each claim that was checked for stereotypes, the wording that it had then.
    pub fn screened_wordings(&self) -> Result<HashMap<Id, Id>> {
        let sql = "SELECT claim, wording FROM verifications
                   WHERE coalesce(json_type(marks, '$.local_flag'), json_type(marks, '$.model_flag')) IS NOT NULL";
        let mut screened: HashMap<Id, Id> = self.all(sql, [], |row| row.try_into())?;
        let cleared = self.cleared()?;
        if !cleared.is_empty() {
            self.review().each_claim_without_members(|claim| {
                let wording = Id::of_member(&claim.assertion);
                screened.extend(cleared.contains(&wording).then_some((claim.id, wording)));
                Ok(())
            })?;
        }
        Ok(screened)
    }
}
