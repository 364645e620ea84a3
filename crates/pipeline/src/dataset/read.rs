//! Reading a dataset. It works beside a job that is writing, and changes nothing.

use folkways_core::{Claim, Error, Id, Result, Verdict};
use folkways_settings::ClaimFilter;
use folkways_store::{RawAssertion, Status, Store};
use schemars::JsonSchema;
use serde::Serialize;

use super::Dataset;
use crate::export::redact;

/// A claim and all that stands behind it.
#[derive(Debug, Clone, Serialize, JsonSchema)]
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
    /// Up to `count` of the most frequent claims that are published, each from another culture.
    pub fn best_supported(&self, count: usize) -> Result<Vec<Claim>, Error> {
        const LOOKED_AT: usize = 1000;
        let (store, mut best) = (Store::read(&self.folder)?, Vec::<Claim>::new());
        for (id, culture) in store.claims().most_frequent_claims(LOOKED_AT)? {
            if best.len() < count && best.iter().all(|claim| claim.assertion.culture != culture) {
                best.extend(
                    store
                        .claims()
                        .assessed_claim(id)?
                        .map(|stored| stored.claim)
                        .filter(|it| ClaimFilter::default().admits(it)),
                );
            }
        }
        Ok(best)
    }

    /// Counts and spend.
    pub fn status(&self) -> Result<Status, Error> {
        Store::read(&self.folder)?.views().status()
    }

    /// Visits the claims of the last consolidation, by concept and culture, the flagged and the rejected too.
    pub fn each_claim(&self, mut visit: impl FnMut(Claim)) -> Result<(), Error> {
        Store::read(&self.folder)?.claims().each_assessed_claim(|claim| {
            visit(claim);
            Ok(())
        })
    }

    /// The claim with this id, or its successor if it was merged into another.
    pub fn evidence(&self, id: Id) -> Result<Option<Evidence>, Error> {
        Evidence::of(id, &Store::read(&self.folder)?, usize::MAX)
    }
}

impl Evidence {
    /// As it may be shown beyond this machine.
    pub fn without_paths(mut self) -> Self {
        self.conflicting.iter_mut().chain([&mut self.claim]).for_each(redact::claim);
        self.occurrences.iter_mut().for_each(|raw| redact::source(&mut raw.source));
        Self { recipe: redact::recipe(&self.recipe), ..self }
    }

    /// It holds the occurrences of the first `traced` members only.
    pub fn of(id: Id, store: &Store, traced: usize) -> Result<Option<Self>> {
        let Some(stored) = store.claims().assessed_claim(id)? else { return Ok(None) };
        let claim = stored.claim;
        let conflicting = claim.conflicts.iter().filter_map(|&other| store.claims().assessed_claim(other).transpose());
        Ok(Some(Self {
            conflicting: conflicting.map(|other| Ok(other?.claim)).collect::<Result<_>>()?,
            occurrences: store.views().occurrences(&claim.cluster[..traced.min(claim.cluster.len())])?,
            verdicts: store.review().verdicts_on(claim.id)?,
            summarized: stored.written,
            recipe: store.claims().recipe(stored.recipe)?,
            claim,
        }))
    }
}
