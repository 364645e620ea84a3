//! Passes older datasets' ids, verdicts and verifications on to the claims that succeed them.

use std::collections::{BTreeMap, HashMap, HashSet};

use folkways_core::{Id, Result};
use folkways_store::Store;
use serde::Serialize;

use super::verdicts::copy_verdicts;

/// How one older dataset's claims map to this dataset's.
pub struct IdMapping<'a> {
    pub from: &'a Store,
    /// Each surviving claim and its successor. If several have one successor, it takes the first one's id.
    pub successors: Vec<(Id, Id)>,
    /// Contradicted claims. If an earlier run passed their ids on, that is undone.
    pub contradicted: HashSet<Id>,
    /// The successors were matched by meaning, and have members of their own.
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
    /// Verdicts on older claims that apply to their successors.
    pub verdicts: usize,
}

/// It is idempotent. The ids of earlier mappings take priority.
pub fn inherit(store: &Store, mappings: &[IdMapping<'_>]) -> Result<Inheritance> {
    let older = mappings.iter().map(|mapping| mapping.from.lineage().claim_ids()).collect::<Result<Vec<_>>>()?;
    let older: HashSet<Id> = older.into_iter().flatten().collect();
    let (names, redirects) = plan_ids(store, mappings, &older)?;
    let renamed = |id: Id| names.get(&id).copied().unwrap_or(id);
    rename(store, mappings, &names, &older)?;
    redirects.iter().try_for_each(|(&old, &successor)| store.lineage().retire(old, Some(renamed(successor))))?;

    let (mut verdicts, mut verifications, mut kept) = (HashSet::new(), BTreeMap::new(), HashSet::new());
    for mapping @ IdMapping { from, successors, .. } in mappings {
        let in_order = Vec::from_iter(successors.iter().map(|&(old, successor)| (old, renamed(successor))));
        let successors = HashMap::from_iter(in_order.iter().copied());
        for retired in from.lineage().retired_ids()?.into_iter().filter(|id| !older.contains(id)) {
            if let Some(&successor) = from.claims().current_id(retired)?.and_then(|old| successors.get(&old))
                && store.claims().current_id(retired)?.is_none()
            {
                store.lineage().retire(retired, Some(successor))?;
            }
        }
        store.lineage().copy_source_ids(from, &successors)?;
        store.lineage().copy_assessments(from)?;
        if mapping.is_by_meaning {
            store.lineage().copy_flags_to_successors(from, &successors)?;
        }
        verdicts.extend(copy_verdicts(store, mapping, &successors)?);
        for (old, successor) in in_order {
            if let Some(record) = from.scores().verification_record(old)? {
                verifications.entry(successor).or_insert_with(Vec::new).push(record);
            }
            if old == successor {
                store.lineage().set_inherited(old, true)?;
                kept.insert(old);
            }
        }
    }
    store.lineage().inherit_verifications(verifications)?;
    crate::consolidate::regroup::apply(store)?;
    store.lineage().set_unfinished(None)?;
    Ok(Inheritance { ids: kept.len(), redirected: redirects.len(), verdicts: verdicts.len() })
}

/// Returns the new id of each claim whose id changes, and the successor of each older id that no claim takes.
fn plan_ids(
    store: &Store,
    mappings: &[IdMapping<'_>],
    older: &HashSet<Id>,
) -> Result<(HashMap<Id, Id>, BTreeMap<Id, Id>)> {
    let present = store.lineage().claim_ids()?;
    let mut settled = store.lineage().inherited_ids()?;
    settled.retain(|id| present.contains(id) && !mappings.iter().any(|mapping| mapping.contradicted.contains(id)));

    let mut names: HashMap<Id, Id> = settled.iter().map(|&id| (id, id)).collect();
    let (mut placed, mut redirects) = (settled, BTreeMap::new());
    for &(old, successor) in mappings.iter().flat_map(|mapping| &mapping.successors) {
        if placed.insert(old) && *names.entry(successor).or_insert(old) != old {
            redirects.insert(old, successor);
        }
    }
    // Ids derive from a member, so a claim that succeeds none may still have an older claim's id. Give it another.
    for &id in present.iter().filter(|id| older.contains(id)) {
        let mut unused = (1..).map(|tries| Id::of_claim(id, tries));
        names.entry(id).or_insert_with(|| unused.find(|id| !present.contains(id) && !older.contains(id)).unwrap_or(id));
    }
    names.retain(|id, name| id != name);
    Ok((names, redirects))
}

/// A replaced id redirects to its claim, unless it belongs to a claim of an older dataset.
fn rename(store: &Store, mappings: &[IdMapping<'_>], names: &HashMap<Id, Id>, older: &HashSet<Id>) -> Result<()> {
    if !names.is_empty() {
        store.lineage().rename_claims(names)?;
    }
    for (&id, &name) in names {
        store.lineage().retire(id, Some(name).filter(|_| !older.contains(&id)))?;
    }
    let inherited = store.lineage().inherited_ids()?;
    for &id in mappings.iter().flat_map(|mapping| &mapping.contradicted) {
        if inherited.contains(&id) || store.claims().current_id(id)?.is_some() {
            store.lineage().set_inherited(id, false)?;
            store.lineage().retire(id, None)?;
        }
    }
    Ok(())
}
