//! Applies scores, flags and reviews to claims, which gives them as users see them.

use std::collections::{BTreeMap, HashMap};

use folkways_core::{Claim, Flag, Id, Result, ReviewState, Verdict, apply_verdicts};

use super::StoredClaim;
use super::imports::{ImportedReview, apply_imported};
use super::verifications::Verification;
use crate::changes::{CLAIMS, VERIFICATIONS};
use crate::tables;

const DOUBTED_BY_ANOTHER: f64 = 0.5;

/// The scores, flags, imported reviews and verdicts of the claims.
pub struct Assessments<'a> {
    /// Quotations are large, so they are read claim by claim. `None` if there are none.
    attestations: Option<tables::Verifications<'a>>,
    verifications: HashMap<Id, Verification>,
    flags: HashMap<Id, Flag>,
    imported: HashMap<Id, Vec<ImportedReview>>,
    verdicts: HashMap<Id, Vec<Verdict>>,
    thresholds: BTreeMap<String, f64>,
}

/// Change counters, by which a reader can tell whether what it has cached is stale.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Revision {
    pub claims: u64,
    pub verifications: u64,
    pub verdicts: u64,
}

impl Assessments<'_> {
    pub fn apply(&self, claim: &mut Claim) -> Result<()> {
        let Some(verdicts) = self.apply_all_but_verdicts(claim)? else { return Ok(()) };
        apply_verdicts(claim, verdicts);
        // Scores belong to the sentence that the verifier read, and a reviewer may have changed it.
        self.score(claim)
    }

    /// Returns the verdicts that it did not apply.
    pub fn apply_all_but_verdicts(&self, claim: &mut Claim) -> Result<Option<&[Verdict]>> {
        claim.flags.extend(self.flags.get(&claim.id));
        self.imported.get(&claim.id).into_iter().for_each(|reviews| apply_imported(claim, reviews));
        self.score(claim)?;
        claim.flags.extend(self.is_doubtful(claim).then_some(Flag::Doubtful));
        Ok(self.verdicts.get(&claim.id).map(Vec::as_slice))
    }

    fn is_doubtful(&self, claim: &Claim) -> bool {
        let [model] = &claim.models[..] else { return false };
        let confidence = claim.confidence().unwrap_or(0.0);
        // The threshold is on the scale of the model's own ratings.
        let most = if claim.is_self_scored() { 1.0 } else { DOUBTED_BY_ANOTHER };
        self.thresholds.get(model).is_some_and(|&least| confidence < least.min(most))
            && claim.review_state() != ReviewState::Accepted
    }

    fn score(&self, claim: &mut Claim) -> Result<()> {
        claim.scores = self.verifications.get(&claim.id).and_then(|verification| verification.scores_of(claim));
        claim.sources.clear();
        if let Some(table) = self.attestations {
            table.attestation(Id::of_member(&claim.assertion))?.into_iter().for_each(|found| found.apply(claim));
        }
        claim.scores.iter_mut().for_each(|scores| scores.weigh(claim.freq, &claim.sources));
        Ok(())
    }
}

impl<'a> tables::Claims<'a> {
    pub fn assessments(&self) -> Result<Assessments<'a>> {
        self.assessments_of(None)
    }

    /// The assessments of every claim, or only of `claim`.
    pub fn assessments_of(&self, claim: Option<Id>) -> Result<Assessments<'a>> {
        let links = self.review().judgement_links(claim)?;
        Ok(Assessments {
            attestations: self.review().has_rows("attestations")?.then(|| self.0.scores()),
            verifications: self.scores().verifications(claim)?,
            flags: self.scores().flags(claim)?,
            imported: self.imports().imported_reviews(&links)?,
            verdicts: self.review().verdicts_by_claim(&links)?,
            thresholds: self.scores().confidence_thresholds()?,
        })
    }

    /// Visits every claim as users see it. [`Self::each_claim`] gives them as consolidation left them.
    pub fn each_assessed_claim(&self, mut visit: impl FnMut(Claim) -> Result<()>) -> Result<()> {
        let assessments = self.assessments()?;
        self.each_claim(|StoredClaim { mut claim, .. }| {
            assessments.apply(&mut claim)?;
            visit(claim)
        })
    }

    /// One claim as users see it, or its successor.
    pub fn assessed_claim(&self, id: Id) -> Result<Option<StoredClaim>> {
        let Some(mut stored) = self.claim(id)? else { return Ok(None) };
        self.assessments_of(Some(stored.claim.id))?.apply(&mut stored.claim)?;
        Ok(Some(stored))
    }

    pub fn revision(&self) -> Result<Revision> {
        Ok(Revision {
            claims: self.note(CLAIMS)?.unwrap_or(0),
            verifications: self.note(VERIFICATIONS)?.unwrap_or(0),
            verdicts: self.one("SELECT coalesce(max(position), 0) FROM verdicts", [])?,
        })
    }
}
