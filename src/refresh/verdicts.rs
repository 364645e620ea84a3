//! Brings other datasets' verdicts in, each once for each claim that it is to count for.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::knowledge::{Digest, Id, Verdict};
use crate::review::reviewer_name;
use crate::store::Store;

/// A verdict of the dataset at position `source`, and the claim here that it is to count for.
pub struct Arrival {
    pub source: usize,
    pub verdict: Verdict,
    pub claim: Id,
}

/// It gives the number of verdicts that stand for them here. Doing it again changes nothing.
pub fn bring_in(store: &Store, mut arrivals: Vec<Arrival>) -> Result<usize> {
    // A reviewer's last word must stay the last, whichever dataset it was given in.
    arrivals.sort_by_key(|arrival| arrival.verdict.given_at);
    // Ids here that stand for one of a source's verdicts, and so for no other of them.
    let mut taken: HashSet<_> = arrivals.iter().map(|it| (it.source, it.claim, it.verdict.id)).collect();
    let (mut ids, mut spellings) = (HashMap::new(), HashMap::<String, String>::new());
    for Arrival { source, verdict, claim } in arrivals {
        // One person is one reviewer, however each dataset spelled the name.
        let known = spellings.get(&verdict.reviewer).cloned();
        let reviewer = known.map_or_else(|| reviewer_name(&verdict.reviewer, store), Ok)?;
        spellings.insert(verdict.reviewer.clone(), reviewer.clone());
        let here = |id: Id| ids.get(&(source, claim, id)).copied().unwrap_or(id);
        let (overrules, undoes) = (verdict.overrules.map(here), verdict.undoes.map(here));
        // A sample of another dataset's claims is no sample of this one's.
        let verdict = Verdict { reviewer, overrules, undoes, sampled: false, ..verdict };
        let own = store.verdicts_on(claim)?;
        let is_twin = |own: &&Verdict| is_same_deed(own, &verdict) && !taken.contains(&(source, claim, own.id));
        // One sheet gives the same id in two datasets, where its claim may have had other sentences.
        let id = match own
            .iter()
            .find(|own| (own.id, &own.seen) == (verdict.id, &verdict.seen))
            .or_else(|| own.iter().find(is_twin))
        {
            Some(own) => own.id,
            None => add(store, &verdict, claim)?,
        };
        taken.insert((source, claim, id));
        ids.insert((source, claim, verdict.id), id);
    }
    Ok(HashSet::<Id>::from_iter(ids.into_values()).len())
}

/// A copy has another id, and says all else as its original does.
fn is_same_deed(one: &Verdict, other: &Verdict) -> bool {
    (one.given_at, one.action, &one.reviewer, &one.text, &one.seen)
        == (other.given_at, other.action, &other.reviewer, &other.text, &other.seen)
}

/// A verdict keeps its id unless that counts for another claim here. Then `claim` gets a copy.
fn add(store: &Store, verdict: &Verdict, claim: Id) -> Result<Id> {
    let mut id = verdict.id;
    while let Some(own) = store.verdict(id)? {
        if store.current_id(own.claim)?.is_none() {
            return store.move_verdict(&own, claim).map(|()| id);
        }
        id = Id(Digest::of([id.0.to_le_bytes(), claim.0.to_le_bytes()]).short());
    }
    let given_on = if store.current_id(verdict.claim)? == Some(claim) { verdict.claim } else { claim };
    store.add_verdict(&Verdict { id, claim: given_on, ..verdict.clone() }).map(|()| id)
}
