//! Copies another dataset's verdicts, each once, with the members that they apply to.

use std::collections::{HashMap, HashSet};

use folkways_core::{Digest, Id, Result, Shown, Verdict};
use folkways_store::Store;

use super::inheritance::IdMapping;
use crate::review::reviewer_name;

/// Returns the local ids of the verdicts whose claims have a successor. It is idempotent.
pub fn copy_verdicts(store: &Store, mapping: &IdMapping<'_>, successors: &HashMap<Id, Id>) -> Result<HashSet<Id>> {
    let source = mapping.from;
    // For each verdict, the successors of the claims that it applies to. An acceptance does not cross to another
    // culture.
    let mut applies_to = HashMap::<Id, Vec<Id>>::new();
    let (links, verdicts) = (source.review().judgement_links(None)?, source.review().verdicts(0)?);
    let keeping = HashSet::<Id>::from_iter(verdicts.iter().filter(|it| it.action.severity() == 0).map(|it| it.id));
    for (claim, links) in &links {
        for link in links.iter().filter(|it| it.is_same_culture || !keeping.contains(&it.judgement)) {
            applies_to.entry(link.judgement).or_default().extend(successors.get(claim));
        }
    }

    let (mut ids, mut spellings, mut applied) = (HashMap::new(), HashMap::<String, String>::new(), HashSet::new());
    // In the source's order, so that a reviewer's last verdict stays the last.
    for verdict in verdicts {
        let (theirs, about) = (verdict.id, verdict.undoes.unwrap_or(verdict.id));
        let has_successor = applies_to.get(&about).is_some_and(|successors| !successors.is_empty());
        // A verdict that an earlier run copied is checked again, since its claim may now be contradicted.
        if mapping.is_by_meaning && !has_successor && store.review().verdict(about)?.is_none() {
            continue;
        }
        // One person is one reviewer, however each dataset spelled the name.
        let known = spellings.get(&verdict.reviewer).cloned();
        let reviewer = known.map_or_else(|| reviewer_name(&verdict.reviewer, store), Ok)?;
        spellings.insert(verdict.reviewer.clone(), reviewer.clone());
        let here = |id: Id| ids.get(&id).copied().unwrap_or(id);
        let (overrules, undoes) = (verdict.overrules.map(here), verdict.undoes.map(here));
        // A verdict from another dataset's random sample is not part of this one's.
        let id = add(store, Verdict { reviewer, overrules, undoes, sampled: false, ..verdict })?;
        let is_contradicted =
            |claim: &Id| links.get(claim).is_some_and(|on| on.iter().any(|it| it.judgement == theirs));
        if !has_successor && mapping.contradicted.iter().any(is_contradicted) {
            store.review().detach_judgement(id)?;
        }
        store.review().copy_judgement_members(id, source, theirs)?;
        ids.insert(theirs, id);
        applied.extend(has_successor.then_some(id));
    }

    // A successor that was matched by meaning has other members, so attach the verdict to those too.
    for (judgement, successors) in applies_to.into_iter().filter(|_| mapping.is_by_meaning) {
        for successor in successors.into_iter().filter_map(|successor| store.claims().claim(successor).transpose()) {
            let Shown { culture, members, .. } = Shown::of(&successor?.claim);
            store.review().attach_judgement(ids.get(&judgement).copied().unwrap_or(judgement), &culture, &members)?;
        }
    }
    Ok(applied)
}

/// Adds a verdict, under a new id if a different one has its id. That happens when one sheet is imported into two
/// datasets.
fn add(store: &Store, mut verdict: Verdict) -> Result<Id> {
    while store
        .review()
        .verdict(verdict.id)?
        .is_some_and(|own| (&own.seen, own.undoes) != (&verdict.seen, verdict.undoes))
    {
        verdict.id = Id(Digest::of([&verdict.id.0.to_le_bytes()[..], verdict.seen.as_bytes()]).short());
    }
    store.review().add_verdict(&verdict).map(|()| verdict.id)
}
