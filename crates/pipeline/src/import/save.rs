//! Stores a validated import: raw rows as evidence, and the clusters of a consolidated file as claims.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use folkways_core::{Action, Assertion, Attributes, Claim, Id, Member, Original, Result, ReviewState, Verdict};
use folkways_formats::{ImportedRow, Record};
use folkways_store::attestations::Attestation;
use folkways_store::imports::ImportWriter;
use folkways_store::lineage::{MemberFrequencies, is_same_evidence};
use folkways_store::verifications::{Verification, VerificationRecord};
use folkways_store::{RecipeId, Store, StoredClaim};

use super::claim_ids::Placement;
use super::spool::Spool;
use super::warning::{ImportWarning, Warnings};

/// How the recipe of an imported claim starts. The file's name follows.
const IMPORTED_RECIPE: &str = "the clusters of ";

#[derive(Default)]
pub struct ImportCounts {
    pub rows: usize,
    pub claims: usize,
    /// Records that carry a flag.
    pub flagged: usize,
    /// Assertions of an earlier version of the file that it now lacks, or holds less often.
    pub no_longer_in_file: usize,
    pub warnings: Vec<ImportWarning>,
}

/// Adds the rows that no earlier import has. An identical file adds nothing, and an edited file only its new rows.
pub fn raw_rows(spool: &Spool, store: &Store) -> Result<ImportCounts> {
    let is_known = store.lineage().has_import(spool.contents.digest())?;
    let mut earlier = if is_known { MemberFrequencies::new() } else { earlier_version(spool, store)? };
    let mut exported = if is_known { MemberFrequencies::new() } else { exported_from_here(spool, store)? };
    let mut writer = store.imports().import_writer(spool.contents.digest(), &spool.name, spool.rows);
    let mut imported = ImportCounts::default();
    for record in spool.records()? {
        let record = record?;
        imported.flagged += keep_flags(&record, store)?;
        for ImportedRow { assertion, freq } in record.rows.iter().filter(|_| !is_known) {
            let new = take_from(&mut earlier, assertion, *freq).min(take_from(&mut exported, assertion, *freq));
            if new > 0 {
                writer.add(assertion, new, &record.attributes)?;
                imported.rows += 1;
            }
        }
    }
    imported.no_longer_in_file = earlier.values().filter(|&&left| left > 0).count();
    Ok(imported)
}

/// The rows imported from earlier files of this name. One that shares under half of its rows counts as an unrelated
/// file.
fn earlier_version(spool: &Spool, store: &Store) -> Result<MemberFrequencies> {
    let imports = store.lineage().imports_named(&spool.name)?;
    let (mut in_file, mut earlier) = (HashSet::new(), MemberFrequencies::new());
    for record in spool.records()?.take_while(|_| !imports.is_empty()) {
        in_file.extend(record?.rows.iter().map(|row| Id::of_member(&row.assertion)));
    }
    let is_version =
        |tally: &MemberFrequencies| 2 * tally.keys().filter(|id| in_file.contains(id)).count() >= tally.len();
    for (member, freq) in imports.into_iter().filter(is_version).flatten() {
        *earlier.entry(member).or_default() += freq;
    }
    Ok(earlier)
}

/// The dataset's occurrences, if the file is an export of them.
fn exported_from_here(spool: &Spool, store: &Store) -> Result<MemberFrequencies> {
    if !spool.is_export {
        return Ok(MemberFrequencies::new());
    }
    let (held, mut in_file) = (store.lineage().member_frequencies()?, MemberFrequencies::new());
    for record in spool.records()? {
        in_file.extend(record?.rows.iter().map(|row| (Id::of_member(&row.assertion), row.freq)));
    }
    Ok(if is_same_evidence(&in_file, &held) { held } else { MemberFrequencies::new() })
}

/// Subtracts up to `freq` occurrences from `held`, and returns how many were not there.
fn take_from(held: &mut MemberFrequencies, assertion: &Assertion, freq: u64) -> u64 {
    let Some(held) = held.get_mut(&Id::of_member(assertion)) else { return freq };
    let shared = freq.min(*held);
    *held -= shared;
    freq - shared
}

fn keep_flags(record: &Record, store: &Store) -> Result<usize> {
    for &flag in &record.flags {
        record.rows.iter().try_for_each(|row| store.scores().add_imported_flag(Id::of_member(&row.assertion), flag))?;
    }
    Ok(usize::from(!record.flags.is_empty()))
}

/// Adds the file's clusters after the dataset's claims, and counts no occurrence that the dataset has twice.
pub fn clusters(spool: &Spool, store: &Store) -> Result<ImportCounts> {
    let mut held = Vec::new();
    store.claims().each_claim(|stored| {
        held.push(stored);
        Ok(())
    })?;
    let mut warnings = Warnings::default();
    let Placement { ids, holders, mut conflicts } = Placement::of(spool, &held, store, &mut warnings)?;
    for StoredClaim { claim, .. } in &mut held {
        claim.conflicts.extend(conflicts.remove(&claim.id).into_iter().flatten());
        claim.conflicts.sort_unstable();
    }
    let mut importer = Importer {
        store,
        writer: store.imports().import_writer(spool.contents.digest(), &spool.name, spool.rows),
        unmatched: store.lineage().member_frequencies()?,
        recipe: store.claims().recipe_id(&format!("{IMPORTED_RECIPE}{}", spool.name))?,
        born: held.iter().flat_map(|stored| &stored.born).max().map_or(0, |last| last + 1),
        imported: ImportCounts { warnings: warnings.0, ..ImportCounts::default() },
    };

    let mut failure = None;
    let adopt = |(record, (&id, &holder)): (Result<Record>, (&Option<Id>, &Option<Id>))| {
        let opposed = id.and_then(|id| conflicts.remove(&id)).into_iter().flatten().collect();
        record.and_then(|record| importer.take(record, id, holder, opposed)).map_err(|error| failure = Some(error)).ok()
    };
    let new = spool.records()?.zip(ids.iter().zip(&holders)).map_while(adopt).flatten();
    if ids.iter().any(Option::is_some) {
        store.claims().replace_claims(held.into_iter().chain(new), &[])?;
    } else {
        new.for_each(drop);
    }
    failure.map_or(Ok(importer.imported), Err)
}

struct Importer<'a> {
    store: &'a Store,
    writer: ImportWriter<'a>,
    /// The dataset's occurrences of each raw assertion that no record has matched yet.
    unmatched: MemberFrequencies,
    recipe: RecipeId,
    born: u32,
    imported: ImportCounts,
}

impl Importer<'_> {
    /// Stores a record's evidence, and returns its claim if it was given an id.
    fn take(
        &mut self,
        record: Record,
        id: Option<Id>,
        holder: Option<Id>,
        conflicts: Vec<Id>,
    ) -> Result<Option<StoredClaim>> {
        self.keep_assessment(&record, holder)?;
        let cluster = self.members(record.rows, &record.attributes)?;
        let Some(id) = id else { return Ok(None) };
        self.imported.claims += 1;

        let mut claim = Claim::new(id, cluster[0].assertion.clone(), conflicts, cluster, Vec::new());
        let mut original = Original::default();
        let mut concepts = Vec::new();
        if let Some(published) = record.published {
            (claim.assertion, claim.models) = (published.summary, published.models);
            self.store.lineage().add_imported_models(&claim)?;
            (concepts, claim.details) = (published.concepts, published.details);
            original = published.original;
            original.source_freq = published.freq.filter(|&freq| freq != claim.freq).or(original.source_freq);
            let (wording, mut scores) = (Id::of_member(&claim.assertion), published.scores);
            let attestation =
                Attestation::imported(scores.as_mut().and_then(|it| it.attestation.take()), published.sources);
            if !attestation.findings.is_empty() && self.store.scores().attestation(wording)?.is_none() {
                self.store.scores().put_attestation(wording, &attestation)?;
                // It may rest on the sources, and is worked out from them again.
                scores.iter_mut().for_each(|scores| scores.confidence = None);
            }
            if let Some(scores) = scores {
                let verification = Verification { wording, scores };
                self.store
                    .scores()
                    .put_verification(id, &VerificationRecord { verification, marks: BTreeMap::new() })?;
            }
        }
        claim.concepts = vec![claim.assertion.concept.clone()];
        if concepts.is_empty() {
            concepts.extend(claim.cluster.iter().map(|member| member.assertion.concept.clone()));
        }
        claim.add_concepts(concepts);
        original.source_id = original.source_id.or(record.id.filter(|given| given.parse() != Ok(id)));
        if original != Original::default() {
            self.store.imports().add_imported_claim(&claim, &original)?;
        }
        Ok(Some(StoredClaim {
            born: vec![self.born; claim.cluster.len()],
            written: claim.cluster.iter().all(|member| member.assertion.text != claim.assertion.text),
            recipe: self.recipe,
            claim,
        }))
    }

    /// Keeps a record's flags and review, unless they only repeat the dataset's own: an undo would not remove the copy.
    fn keep_assessment(&mut self, record: &Record, holder: Option<Id>) -> Result<()> {
        self.imported.flagged += usize::from(!record.flags.is_empty());
        let review = record.published.as_ref().and_then(|it| Some((&it.summary, it.review.as_ref()?)));
        let (mut flags, mut given) = (Vec::new(), Vec::new());
        if let Some(holder) = holder.filter(|_| review.is_some() || !record.flags.is_empty()) {
            flags.extend(self.store.claims().assessed_claim(holder)?.into_iter().flat_map(|stored| stored.claim.flags));
            given = self.store.review().verdicts_on(holder)?;
        }
        if flags != record.flags && !given.iter().any(|verdict| verdict.action == Action::Flag) {
            keep_flags(record, self.store)?;
        }
        let Some((summary, review)) = review else { return Ok(()) };
        let is_repeated = |verdict: &Verdict| {
            verdict.action.keeps() == Some(review.state <= ReviewState::Accepted)
                && (review.outdated || verdict.is_on(&summary.text) || verdict.seen == summary.text)
        };
        if given.iter().any(is_repeated) {
            return Ok(());
        }
        let members = Vec::from_iter(record.rows.iter().map(|row| Id::of_member(&row.assertion)));
        self.store.imports().add_imported_review(summary, review, &members)
    }

    /// Adds the occurrences that the dataset lacks. Returns the distinct members, most frequent first.
    fn members(&mut self, rows: Vec<ImportedRow>, attributes: &Attributes) -> Result<Vec<Member>> {
        let (mut members, mut places) = (Vec::<Member>::new(), HashMap::new());
        for ImportedRow { assertion, freq } in rows {
            let id = Id::of_member(&assertion);
            let new = take_from(&mut self.unmatched, &assertion, freq);
            if new > 0 {
                self.writer.add(&assertion, new, attributes)?;
                self.imported.rows += 1;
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
