//! Reading a dataset. It works beside a job that is writing, and changes nothing.

use std::collections::HashSet;

use serde::Serialize;

use super::Dataset;
use crate::error::{Error, Result};
use crate::knowledge::{Claim, Id, Verdict};
use crate::store::{RawAssertion, Status, Store};

/// A claim and all that stands behind it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Evidence {
    /// The claim. Its id differs from the one asked for if that one is retired.
    #[serde(flatten)]
    pub claim: Claim,
    /// A model wrote its sentence; otherwise that is its most central member's.
    pub summarized: bool,
    /// The method, judge and models that made it.
    pub recipe: String,
    /// Each occurrence of each member, with the prompt and model or the file that it came from.
    pub occurrences: Vec<RawAssertion>,
    /// The claims that it contradicts.
    pub conflicting: Vec<Claim>,
    /// What reviewers did, oldest first.
    pub verdicts: Vec<Verdict>,
}

impl Dataset {
    /// Counts and spend.
    pub fn status(&self) -> Result<Status, Error> {
        Store::read(&self.folder)?.status()
    }

    /// Visits the claims of the last consolidation, by concept and culture, the flagged and the rejected too.
    pub fn each_claim(&self, mut visit: impl FnMut(Claim)) -> Result<(), Error> {
        Store::read(&self.folder)?.each_assessed(|claim| {
            visit(claim);
            Ok(())
        })
    }

    /// The claim with this id, or its successor if it was merged into another.
    pub fn evidence(&self, id: Id) -> Result<Option<Evidence>, Error> {
        let store = Store::read(&self.folder)?;
        let Some(stored) = store.assessed(id)? else { return Ok(None) };
        let claim = stored.claim;
        let members: HashSet<Id> = claim.cluster.iter().map(|member| member.id).collect();
        let sentences: Vec<&str> = claim.cluster.iter().map(|member| member.assertion.text.as_str()).collect();
        let mut occurrences = Vec::new();
        store.each_raw(Some(&sentences), |raw| {
            occurrences.extend(members.contains(&raw.id).then_some(raw));
            Ok(())
        })?;
        let conflicting = claim.conflicts.iter().filter_map(|&other| store.assessed(other).transpose());
        let conflicting = conflicting.map(|other| Ok(other?.claim)).collect::<Result<_>>()?;
        Ok(Some(Evidence {
            verdicts: store.verdicts_on(claim.id)?,
            claim,
            summarized: stored.written,
            recipe: store.recipe(stored.recipe)?,
            occurrences,
            conflicting,
        }))
    }
}
