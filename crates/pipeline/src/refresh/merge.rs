//! Copies datasets' evidence into one, and finds the successor of each of their claims.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use folkways_core::{Claim, Control, Id, Result};
use folkways_llm::answer_text;
use folkways_store::Store;
use folkways_store::lineage::{SourceStore, Unfinished};
use serde::Serialize;

use super::inheritance::{IdMapping, Inheritance, inherit};

/// What one source gave to a merge.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct MergedSource {
    /// Its folder, as it was named.
    pub dataset: String,
    /// Its kept occurrences.
    pub raw: u64,
    /// Those that the merged dataset did not have.
    pub added_raw: u64,
    /// Its replies that the merged dataset did not have.
    pub added_replies: u64,
}

/// Copies each source's evidence in one transaction.
pub fn copy_evidence(store: &Store, sources: &[SourceStore], control: &Control) -> Result<Vec<MergedSource>> {
    // The dataset's own ids take priority over any source's, unless an unfinished merge created them.
    if store.lineage().unfinished()?.is_none() {
        store.durable_transaction(|| {
            BTreeSet::from_iter(store.lineage().claim_ids()?)
                .into_iter()
                .try_for_each(|id| store.lineage().set_inherited(id, true))?;
            store.lineage().set_unfinished(Some(Unfinished::Merge))
        })?;
    }
    let copy_evidence = |source: &SourceStore| {
        let (status, dataset) = (source.views().status()?, source.folder.display().to_string());
        if status.batched_requests > 0 {
            control
                .notice(format!("{dataset} has open batches, which stay there. Merge again once they are collected"));
        }
        store.durable_transaction(|| {
            let mut added_replies = 0;
            let added_raw = store.lineage().copy_without_double_counting(source, || {
                let crawled = store.lineage().copy_replies(source, answer_text, control)?;
                added_replies = crawled.replies;
                Ok(crawled.raw + store.lineage().copy_imports(source, control)?)
            })?;
            store.lineage().add_half_merged(source)?;
            source.check_unchanged()?;
            Ok(MergedSource { dataset, raw: status.raw, added_raw, added_replies })
        })
    };
    sources.iter().map(copy_evidence).collect()
}

/// Gives the consolidated dataset its sources' ids, verdicts and verifications. Call it within a transaction.
pub fn pass_on_ids(store: &Store, sources: &[SourceStore]) -> Result<Inheritance> {
    let (holders, mut mappings) = (store.lineage().claim_ids_by_member()?, Vec::new());
    for source in sources {
        let mut successors = Vec::new();
        source.claims().each_claim(|stored| {
            let claim = &stored.claim;
            successors.extend(successor(claim, &holders).map(|successor| (Reverse(claim.freq), claim.id, successor)));
            Ok(())
        })?;
        successors.sort_unstable();
        let successors = successors.into_iter().map(|(_, old, successor)| (old, successor)).collect();
        mappings.push(IdMapping { from: source, successors, contradicted: HashSet::new(), is_by_meaning: false });
    }
    let inheritance = inherit(store, &mappings)?;
    sources.iter().try_for_each(SourceStore::check_unchanged)?;
    Ok(inheritance)
}

/// The claim that holds this one's sentence, or else most of its evidence.
fn successor(claim: &Claim, holders: &HashMap<Id, Id>) -> Option<Id> {
    let mut shares = BTreeMap::<Id, (bool, u64)>::new();
    for member in &claim.cluster {
        if let Some(&holder) = holders.get(&member.id) {
            let (is_sentence, freq) = shares.entry(holder).or_default();
            *is_sentence |= member.assertion.text == claim.assertion.text;
            *freq += member.freq;
        }
    }
    shares.into_iter().max_by_key(|&(holder, share)| (share, holder == claim.id)).map(|(holder, _)| holder)
}
