//! Decides which records of a consolidated file become claims, with which ids and conflicts.

use std::collections::{BTreeSet, HashMap, HashSet};

use folkways_core::{Id, Result};
use folkways_store::{Store, StoredClaim};

use super::spool::Spool;
use super::warning::{ImportWarningKind as Kind, Warnings};

pub struct Placement {
    /// The id of each record. `None` for one that shares a member with an existing claim.
    pub ids: Vec<Option<Id>>,
    /// For each record without an id, that existing claim.
    pub holders: Vec<Option<Id>>,
    /// Each link goes both ways.
    pub conflicts: HashMap<Id, BTreeSet<Id>>,
}

struct Outline {
    line: u64,
    given: Option<String>,
    conflicts: Vec<String>,
    first_member: Id,
    /// The dataset's claim that holds one of its members.
    holder: Option<Id>,
}

impl Placement {
    pub fn of(spool: &Spool, held: &[StoredClaim], store: &Store, warnings: &mut Warnings) -> Result<Self> {
        let outlines = outlines(spool, held, warnings)?;
        let ids = ids(&outlines, held, store, warnings)?;

        let mut by_given = HashMap::new();
        for (outline, id) in outlines.iter().zip(&ids) {
            if let Some(given) = &outline.given {
                by_given.entry(given.as_str()).or_insert(id.or(outline.holder));
            }
        }
        let mut conflicts = HashMap::<Id, BTreeSet<Id>>::new();
        for (outline, id) in outlines.iter().zip(&ids).filter_map(|(outline, &id)| Some((outline, id?))) {
            let mut is_whole = true;
            for name in &outline.conflicts {
                let other = match (by_given.get(name.as_str()), name.parse()) {
                    (Some(&other), _) => other,
                    (None, Ok(other)) => store.claims().current_id(other)?,
                    (None, Err(_)) => None,
                };
                match other.filter(|&other| other != id) {
                    Some(other) => {
                        conflicts.entry(id).or_default().insert(other);
                        conflicts.entry(other).or_default().insert(id);
                    }
                    None => is_whole = false,
                }
            }
            if !is_whole {
                warnings.note(Kind::UnknownConflict, outline.line);
            }
        }
        Ok(Self { ids, holders: outlines.iter().map(|outline| outline.holder).collect(), conflicts })
    }
}

fn outlines(spool: &Spool, held: &[StoredClaim], warnings: &mut Warnings) -> Result<Vec<Outline>> {
    let members_of = |stored: &'_ StoredClaim| {
        Vec::from_iter(stored.claim.cluster.iter().map(|member| (member.id, stored.claim.id)))
    };
    let holders: HashMap<Id, Id> = held.iter().flat_map(members_of).collect();
    let (mut outlines, mut seen) = (Vec::new(), HashSet::new());
    for record in spool.records()? {
        let record = record?;
        let members: BTreeSet<Id> = record.rows.iter().map(|row| Id::of_member(&row.assertion)).collect();
        let holder = members.iter().find_map(|member| holders.get(member)).copied();
        let sum: u64 = record.rows.iter().map(|row| row.freq).sum();
        let problem = match &record.published {
            _ if holder.is_some() => Some(Kind::Overlap),
            None => Some(Kind::NoCluster),
            Some(published) if published.cluster_is_empty => Some(Kind::EmptyCluster),
            Some(published) => published.freq.is_some_and(|freq| freq != sum).then_some(Kind::WrongFreq),
        };
        let is_shared = holder.is_none() && members.iter().filter(|&&member| !seen.insert(member)).count() > 0;
        for kind in problem.into_iter().chain(is_shared.then_some(Kind::SharedMember)) {
            warnings.note(kind, record.line);
        }
        outlines.push(Outline {
            line: record.line,
            given: record.id,
            conflicts: record.published.map(|published| published.conflicts).unwrap_or_default(),
            first_member: members.first().copied().unwrap_or(Id(0)),
            holder,
        });
    }
    Ok(outlines)
}

/// Keeps a record's id if it has our format and is free. Any other record gets the id that a consolidation would give
/// it.
fn ids(outlines: &[Outline], held: &[StoredClaim], store: &Store, warnings: &mut Warnings) -> Result<Vec<Option<Id>>> {
    let mut taken = HashSet::new();
    let mut take = |id: Id| -> Result<bool> {
        Ok(taken.insert(id) && (held.is_empty() || store.claims().current_id(id)?.is_none()))
    };
    let mut ids = vec![None; outlines.len()];
    for (outline, id) in outlines.iter().zip(&mut ids).filter(|(outline, _)| outline.holder.is_none()) {
        match outline.given.as_deref().map(str::parse) {
            Some(Ok(given)) if take(given)? => *id = Some(given),
            Some(Ok(_)) => warnings.note(Kind::TakenId, outline.line),
            _ => {}
        }
    }
    let mut tries = HashMap::<Id, u64>::new();
    for (outline, id) in outlines.iter().zip(&mut ids).filter(|(outline, _)| outline.holder.is_none()) {
        while id.is_none() {
            let tries = tries.entry(outline.first_member).or_default();
            let fresh = Id::of_claim(outline.first_member, *tries);
            *tries += 1;
            *id = take(fresh)?.then_some(fresh);
        }
    }
    Ok(ids)
}
