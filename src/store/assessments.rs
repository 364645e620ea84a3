//! Claims as users see them: with their scores, flags and review.

use std::collections::HashMap;

use super::published::ImportedAssessments;
use super::verifications::Verification;
use super::{Store, StoredClaim};
use crate::error::Result;
use crate::knowledge::{Claim, Id, Verdict, apply_verdicts};

pub(super) const CLAIMS: &str = "consolidations";
pub(super) const VERIFICATIONS: &str = "verifications";

/// All that has been said about the claims.
pub struct Assessments {
    verifications: HashMap<Id, Verification>,
    imported: ImportedAssessments,
    verdicts: HashMap<Id, Vec<Verdict>>,
}

/// Counts of changes, by which a reader tells whether what it holds in memory is still true.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Revision {
    pub claims: u64,
    pub verifications: u64,
    pub verdicts: u64,
}

impl Assessments {
    pub fn apply(&self, claim: &mut Claim) {
        if let Some(verdicts) = self.apply_scores(claim) {
            apply_verdicts(claim, verdicts);
            // Scores belong to the sentence that the verifier read, and a reviewer may have changed it.
            self.verifications.get(&claim.id).into_iter().for_each(|verification| verification.score(claim));
        }
    }

    /// Lays only scores and flags over the claim, and gives the verdicts that it leaves off.
    pub fn apply_scores(&self, claim: &mut Claim) -> Option<&[Verdict]> {
        if let Some(verification) = self.verifications.get(&claim.id) {
            verification.apply(claim);
        }
        self.imported.apply(claim);
        self.verdicts.get(&claim.id).map(Vec::as_slice)
    }
}

impl Store {
    pub fn assessments(&self) -> Result<Assessments> {
        let imported = self.imported_assessments(None)?;
        Ok(Assessments { verifications: self.verifications(None)?, imported, verdicts: self.verdicts_by_claim()? })
    }

    /// Visits every claim as users see it. [`Self::each_claim`] gives them as consolidation left them.
    pub fn each_assessed(&self, mut visit: impl FnMut(Claim) -> Result<()>) -> Result<()> {
        let (imported, verdicts) = (self.imported_assessments(None)?, self.verdicts_by_claim()?);
        let mut assessments = Assessments { verifications: HashMap::new(), imported, verdicts };
        self.each_claim(|StoredClaim { mut claim, .. }| {
            // One at a time, since every claim can have scores and an explanation.
            assessments.verifications = self.verifications(Some(claim.id))?;
            assessments.apply(&mut claim);
            visit(claim)
        })
    }

    /// One claim as users see it, or its successor.
    pub fn assessed(&self, id: Id) -> Result<Option<StoredClaim>> {
        let Some(mut stored) = self.claim(id)? else { return Ok(None) };
        let id = stored.claim.id;
        let verdicts = HashMap::from([(id, self.verdicts_on(id)?)]);
        let imported = self.imported_assessments(Some(id))?;
        Assessments { verifications: self.verifications(Some(id))?, imported, verdicts }.apply(&mut stored.claim);
        Ok(Some(stored))
    }

    pub fn revision(&self) -> Result<Revision> {
        Ok(Revision {
            claims: self.note(CLAIMS)?.unwrap_or(0),
            verifications: self.note(VERIFICATIONS)?.unwrap_or(0),
            verdicts: self.one("SELECT coalesce(max(position), 0) FROM verdicts", [])?,
        })
    }

    pub(super) fn count_change(&self, of: &str) -> Result<()> {
        self.run("INSERT INTO notes VALUES (?, 1) ON CONFLICT DO UPDATE SET value = value + 1", [of])
    }
}
