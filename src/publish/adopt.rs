//! Stores a checked file: raw rows as evidence, and the clusters of a consolidated file as claims.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::placement::Placement;
use super::spool::Spool;
use super::warning::{ImportWarning, Warnings};
use crate::error::Result;
use crate::formats::published::{ImportedRow, Original, Published, Record};
use crate::knowledge::{Assertion, Claim, Id, Member, ReviewState};
use crate::store::lineage::Tally;
use crate::store::published::Intake;
use crate::store::verifications::Verification;
use crate::store::{RecipeId, Store, StoredClaim};

/// How the recipe of an imported claim starts. The file's name follows.
const IMPORTED_RECIPE: &str = "the clusters of ";

#[derive(Default)]
pub struct Adopted {
    pub rows: usize,
    pub claims: usize,
    /// Records that carry a flag.
    pub flagged: usize,
    /// Assertions of an earlier version of the file that it now lacks, or holds less often.
    pub no_longer_in_file: usize,
    pub warnings: Vec<ImportWarning>,
}

/// Adds the rows that no earlier import has: none of the same rows, and what is new in a file that was edited.
pub fn raw_rows(spool: &Spool, store: &Store) -> Result<Adopted> {
    let is_known = store.has_import(spool.contents.digest())?;
    let mut earlier = if is_known { Tally::new() } else { earlier_version(spool, store)? };
    let mut intake = store.intake(spool.contents.digest(), &spool.name, spool.rows);
    let mut adopted = Adopted::default();
    for record in spool.records()? {
        let record = record?;
        adopted.flagged += keep_flags(&record, store)?;
        for ImportedRow { assertion, freq } in record.rows.iter().filter(|_| !is_known) {
            let new = take_from(&mut earlier, assertion, *freq);
            if new > 0 {
                intake.add(assertion, new)?;
                adopted.rows += 1;
            }
        }
    }
    adopted.no_longer_in_file = earlier.values().filter(|&&left| left > 0).count();
    Ok(adopted)
}

/// What files of this name brought. One that shares under half its rows is another file, such as another run's.
fn earlier_version(spool: &Spool, store: &Store) -> Result<Tally> {
    let imports = store.imports_named(&spool.name)?;
    let (mut in_file, mut earlier) = (HashSet::new(), Tally::new());
    for record in spool.records()?.take_while(|_| !imports.is_empty()) {
        in_file.extend(record?.rows.iter().map(|row| Id::of_member(&row.assertion)));
    }
    let is_version = |tally: &Tally| 2 * tally.keys().filter(|id| in_file.contains(id)).count() >= tally.len();
    for (member, freq) in imports.into_iter().filter(is_version).flatten() {
        *earlier.entry(member).or_default() += freq;
    }
    Ok(earlier)
}

/// Strikes occurrences off `held`, and gives the number that it lacks.
fn take_from(held: &mut Tally, assertion: &Assertion, freq: u64) -> u64 {
    let Some(held) = held.get_mut(&Id::of_member(assertion)) else { return freq };
    let shared = freq.min(*held);
    *held -= shared;
    freq - shared
}

fn keep_flags(record: &Record, store: &Store) -> Result<usize> {
    for &flag in &record.flags {
        record.rows.iter().try_for_each(|row| store.add_imported_flag(Id::of_member(&row.assertion), flag))?;
    }
    Ok(usize::from(!record.flags.is_empty()))
}

/// Adds the file's clusters after the dataset's claims, and counts no occurrence that the dataset has twice.
pub fn clusters(spool: &Spool, store: &Store) -> Result<Adopted> {
    let mut held = Vec::new();
    store.each_claim(|stored| {
        held.push(stored);
        Ok(())
    })?;
    let mut warnings = Warnings::default();
    let Placement { ids, holders, mut conflicts } = Placement::of(spool, &held, store, &mut warnings)?;
    for StoredClaim { claim, .. } in &mut held {
        claim.conflicts.extend(conflicts.remove(&claim.id).into_iter().flatten());
        claim.conflicts.sort_unstable();
    }
    let mut spare = Tally::new();
    store.each_occurrence(|assertion, freq| {
        *spare.entry(Id::of_member(&assertion)).or_default() += freq;
        Ok(())
    })?;
    let mut adoption = Adoption {
        store,
        intake: store.intake(spool.contents.digest(), &spool.name, spool.rows),
        spare,
        recipe: store.recipe_id(&format!("{IMPORTED_RECIPE}{}", spool.name))?,
        born: held.iter().flat_map(|stored| &stored.born).max().map_or(0, |last| last + 1),
        adopted: Adopted { warnings: warnings.0, ..Adopted::default() },
    };

    let mut failure = None;
    let adopt = |(record, (&id, &holder)): (Result<Record>, (&Option<Id>, &Option<Id>))| {
        let opposed = id.and_then(|id| conflicts.remove(&id)).into_iter().flatten().collect();
        record.and_then(|record| adoption.take(record, id, holder, opposed)).map_err(|error| failure = Some(error)).ok()
    };
    let new = spool.records()?.zip(ids.iter().zip(&holders)).map_while(adopt).flatten();
    if ids.iter().any(Option::is_some) {
        store.replace_claims(held.into_iter().chain(new), &[])?;
    } else {
        new.for_each(drop);
    }
    failure.map_or(Ok(adoption.adopted), Err)
}

struct Adoption<'a> {
    store: &'a Store,
    intake: Intake<'a>,
    /// The dataset's occurrences of each raw assertion that no record has yet accounted for.
    spare: Tally,
    recipe: RecipeId,
    born: u32,
    adopted: Adopted,
}

impl Adoption<'_> {
    /// Stores a record's evidence, and gives its claim if it is to have one.
    fn take(
        &mut self,
        record: Record,
        id: Option<Id>,
        holder: Option<Id>,
        conflicts: Vec<Id>,
    ) -> Result<Option<StoredClaim>> {
        self.adopted.flagged += keep_flags(&record, self.store)?;
        if let (Some(holder), Some(Published { summary, review: Some(review), .. })) = (holder, &record.published)
            && review.state == ReviewState::Rejected
        {
            self.store.put_imported_review(holder, summary, review)?;
        }
        let cluster = self.members(record.rows)?;
        let Some(id) = id else { return Ok(None) };
        self.adopted.claims += 1;

        let mut claim = Claim::new(id, cluster[0].assertion.clone(), conflicts, cluster, Vec::new());
        let mut original = Original::default();
        if let Some(published) = record.published {
            (claim.assertion, claim.models, claim.review) = (published.summary, published.models, published.review);
            self.store.add_imported_models(&claim)?;
            original = published.original;
            original.source_freq = published.freq.filter(|&freq| freq != claim.freq).or(original.source_freq);
            if let Some(scores) = published.scores {
                let wording = Id::of_member(&claim.assertion);
                self.store.put_verification(id, &Verification { wording, scores, flags: record.flags })?;
            }
        }
        claim.concepts = vec![claim.assertion.concept.clone()];
        claim.add_concepts(Vec::from_iter(claim.cluster.iter().map(|member| member.assertion.concept.clone())));
        original.source_id = original.source_id.or(record.id.filter(|given| given.parse() != Ok(id)));
        if claim.review.is_some() || original != Original::default() {
            self.store.add_imported_claim(&claim, &original)?;
        }
        Ok(Some(StoredClaim {
            born: vec![self.born; claim.cluster.len()],
            written: claim.cluster.iter().all(|member| member.assertion.text != claim.assertion.text),
            recipe: self.recipe,
            claim,
        }))
    }

    /// Adds the occurrences that the dataset lacks. It gives the distinct members, most frequent first.
    fn members(&mut self, rows: Vec<ImportedRow>) -> Result<Vec<Member>> {
        let (mut members, mut places) = (Vec::<Member>::new(), HashMap::new());
        for ImportedRow { assertion, freq } in rows {
            let id = Id::of_member(&assertion);
            let new = take_from(&mut self.spare, &assertion, freq);
            if new > 0 {
                self.intake.add(&assertion, new)?;
                self.adopted.rows += 1;
            }
            let place = *places.entry(id).or_insert(members.len());
            match members.get_mut(place) {
                Some(member) => member.freq += freq,
                None => members.push(Member { id, assertion, freq }),
            }
        }
        members.sort_by_key(|member| Reverse(member.freq));
        Ok(members)
    }
}
