//! Hands older datasets' ids on to the claims that succeed them, with their verdicts and verifications.

use std::collections::{BTreeMap, HashMap, HashSet};

use folkways_core::{Id, Result};
use folkways_store::Store;
use serde::Serialize;

use super::verdicts::bring_in;

/// What one older dataset leaves.
pub struct IdMapping<'a> {
    pub from: &'a Store,
    /// Each of its claims that survives, with the claim that it survives as. Of several that have one heir, the first
    /// gives its id.
    pub heirs: Vec<(Id, Id)>,
    /// Claims whose ids are taken back if an earlier run, on less evidence, handed them on.
    pub contradicted: HashSet<Id>,
    /// Its heirs only say the same, with evidence of their own.
    pub is_by_meaning: bool,
}

/// What a dataset has from older ones.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Inheritance {
    /// Claims that have an older claim's id.
    pub ids: usize,
    /// Older ids that lead to a claim with another id.
    pub redirected: usize,
    /// Verdicts on older claims that count for their heirs.
    pub verdicts: usize,
}

/// Doing it again changes nothing. The first bequest's ids come first.
pub fn inherit(store: &Store, bequests: &[IdMapping<'_>]) -> Result<Inheritance> {
    let older = bequests.iter().map(|bequest| bequest.from.claim_ids()).collect::<Result<Vec<_>>>()?;
    let older: HashSet<Id> = older.into_iter().flatten().collect();
    let (names, redirects) = name_claims(store, bequests, &older)?;
    let renamed = |id: Id| names.get(&id).copied().unwrap_or(id);
    rename(store, bequests, &names, &older)?;
    redirects.iter().try_for_each(|(&old, &heir)| store.retire(old, Some(renamed(heir))))?;

    let (mut verdicts, mut verifications, mut kept) = (HashSet::new(), BTreeMap::new(), HashSet::new());
    for bequest @ IdMapping { from, heirs, .. } in bequests {
        let in_order = Vec::from_iter(heirs.iter().map(|&(old, heir)| (old, renamed(heir))));
        let heirs = HashMap::from_iter(in_order.iter().copied());
        for retired in from.retired_ids()?.into_iter().filter(|id| !older.contains(id)) {
            if let Some(&heir) = from.current_id(retired)?.and_then(|old| heirs.get(&old))
                && store.current_id(retired)?.is_none()
            {
                store.retire(retired, Some(heir))?;
            }
        }
        store.carry_source_ids(from, &heirs)?;
        store.carry_assessments(from)?;
        if bequest.is_by_meaning {
            store.carry_flags_by_meaning(from, &heirs)?;
        }
        verdicts.extend(bring_in(store, bequest, &heirs)?);
        for (old, heir) in in_order {
            if let Some(dossier) = from.dossier(old)? {
                verifications.entry(heir).or_insert_with(Vec::new).push(dossier);
            }
            if old == heir {
                store.set_inherited(old, true)?;
                kept.insert(old);
            }
        }
    }
    store.carry_verifications(verifications)?;
    store.set_unfinished(None)?;
    Ok(Inheritance { ids: kept.len(), redirected: redirects.len(), verdicts: verdicts.len() })
}

/// The next id of each claim whose id changes, and the heir of each older id that no claim is to have.
fn name_claims(
    store: &Store,
    bequests: &[IdMapping<'_>],
    older: &HashSet<Id>,
) -> Result<(HashMap<Id, Id>, BTreeMap<Id, Id>)> {
    let present = store.claim_ids()?;
    let mut settled = store.inherited_ids()?;
    settled.retain(|id| present.contains(id) && !bequests.iter().any(|bequest| bequest.contradicted.contains(id)));

    let mut names: HashMap<Id, Id> = settled.iter().map(|&id| (id, id)).collect();
    let (mut placed, mut redirects) = (settled, BTreeMap::new());
    for &(old, heir) in bequests.iter().flat_map(|bequest| &bequest.heirs) {
        if placed.insert(old) && *names.entry(heir).or_insert(old) != old {
            redirects.insert(old, heir);
        }
    }
    // An id comes from a claim's first member, so a claim that is no heir can have been born with an older one's.
    for &id in present.iter().filter(|id| older.contains(id)) {
        let mut unused = (1..).map(|tries| Id::of_claim(id, tries));
        names.entry(id).or_insert_with(|| unused.find(|id| !present.contains(id) && !older.contains(id)).unwrap_or(id));
    }
    names.retain(|id, name| id != name);
    Ok((names, redirects))
}

/// An id that is given up leads to its claim, unless it is an older claim's, which must not.
fn rename(store: &Store, bequests: &[IdMapping<'_>], names: &HashMap<Id, Id>, older: &HashSet<Id>) -> Result<()> {
    if !names.is_empty() {
        store.rename_claims(names)?;
    }
    for (&id, &name) in names {
        store.retire(id, Some(name).filter(|_| !older.contains(&id)))?;
    }
    let inherited = store.inherited_ids()?;
    for &id in bequests.iter().flat_map(|bequest| &bequest.contradicted) {
        if inherited.contains(&id) || store.current_id(id)?.is_some() {
            store.set_inherited(id, false)?;
            store.retire(id, None)?;
        }
    }
    Ok(())
}
