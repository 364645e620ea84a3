//! Copies scores, flags and imported reviews to the claims that succeed older ones.

use std::collections::{BTreeMap, HashMap};

use folkways_core::{Id, Result};

use crate::changes::VERIFICATIONS;
use crate::verifications::VerificationRecord;
use crate::{Store, tables};

impl tables::Lineage<'_> {
    /// A claim that has no scores for its current sentence takes those of a predecessor with that sentence.
    pub fn inherit_verifications(&self, offered: BTreeMap<Id, Vec<VerificationRecord>>) -> Result<()> {
        for (successor, offers) in offered.into_iter().filter(|(_, offers)| !offers.is_empty()) {
            let wording = self.claims().assessed_claim(successor)?.map(|stored| Id::of_member(&stored.claim.assertion));
            let fits = |record: &VerificationRecord| Some(record.verification.wording) == wording;
            if let Some(fitting) = offers.iter().find(|offer| fits(offer))
                && !self.scores().verification_record(successor)?.as_ref().is_some_and(fits)
            {
                self.scores().put_verification(successor, fitting)?;
            }
        }
        Ok(())
    }

    /// Copies confidence thresholds, sources, and what `source` holds by member: flags and imported reviews.
    pub fn copy_assessments(&self, source: &Store) -> Result<()> {
        for (model, least) in source.scores().chosen_thresholds()? {
            let own = self.scores().chosen_thresholds()?.get(&model).copied();
            self.scores().set_confidence_threshold(&model, own.unwrap_or(0.0).max(least))?;
        }
        self.copy_rows(source, "flag_grounds", "member, step, sentence, reason")?;
        self.copy_rows(source, "attestations", "wording, attestation")?;
        self.copy_rows(source, "imported_flags", "member, flag")?;
        self.copy_rows(source, "imported_reviews", "id, wording, sentence, review")?;
        source.each("SELECT id FROM imported_reviews", [], |row| {
            self.review().copy_judgement_members(row.get(0)?, source, row.get(0)?)
        })?;
        self.copy_rows(source, "sheet_decisions", "row, decision")?;
        self.count_change(VERIFICATIONS)
    }

    /// Gives each successor the id that its predecessor had in an imported file.
    pub fn copy_source_ids(&self, source: &Store, successors: &HashMap<Id, Id>) -> Result<()> {
        let add = "INSERT OR IGNORE INTO imported_claims (claim, source_id, wording) VALUES (?, ?, ?)";
        let sql = "SELECT claim, source_id, wording FROM imported_claims WHERE source_id IS NOT NULL ORDER BY claim";
        source.each(sql, [], |row| {
            let (claim, source_id, wording): (Id, String, Id) = row.try_into()?;
            successors.get(&claim).map_or(Ok(()), |successor| self.run(add, (successor, source_id, wording)))
        })
    }

    /// Flags the successors of the flagged claims of `source`. It is for successors that have other members.
    pub fn copy_flags_to_successors(&self, source: &Store, successors: &HashMap<Id, Id>) -> Result<()> {
        for (claim, flag_reasons) in source.scores().flag_reasons(None)? {
            let Some(&successor) = successors.get(&claim) else { continue };
            flag_reasons.iter().try_for_each(|reason| self.scores().add_flag_reason(successor, reason))?;
        }
        let add = "INSERT OR IGNORE INTO imported_flags
                   SELECT members.id, ?2 FROM claims JOIN members ON claim = position WHERE claims.id = ?1";
        for (claim, flag) in source.scores().imported_flags(None)? {
            successors.get(&claim).map_or(Ok(()), |successor| self.run(add, (successor, flag)))?;
        }
        Ok(())
    }
}
