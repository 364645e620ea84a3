//! Compares two datasets: which claims were kept, added, dropped and contradicted, and whether that is more than noise.

mod breakdown;
mod cache;
mod changes;
pub mod matching;
pub mod noise;
pub mod outcome;
pub mod questions;
pub mod report;
pub mod side;

use std::path::Path;

use breakdown::Tally;
use folkways_core::{Control, Error, Result};
use folkways_llm::Workload;
use folkways_settings::Judge;
use folkways_store::Store;
use matching::{Judged, Matching, NEW, OLD, Relation};
use noise::{Noise, Partners};
use outcome::{Asked, ChangeKind, Diff, DiffSide, DiffWork};
use questions::Questions;
use side::Side;

use crate::consolidate::Consolidation;

/// A comparison whose settings are checked.
pub struct Comparison<'a> {
    /// The old dataset's and the new one's.
    pub folders: [&'a Path; 2],
    /// Has the judge and the aliases.
    pub consolidation: &'a Consolidation,
    /// Reuse the matches that a refresh stored, whichever judge it used.
    pub follows_refresh: bool,
    pub keeps_work: bool,
}

impl Comparison<'_> {
    pub fn run(&self, control: &Control) -> Result<Diff> {
        self.between([&open(self.folders[OLD])?, &open(self.folders[NEW])?], control)
    }

    /// The LLM workload, and the store that records this comparison's spend.
    pub fn workload(&self, control: &Control) -> Result<(Workload, Store)> {
        let stores = [&open(self.folders[OLD])?, &open(self.folders[NEW])?];
        let sides = self.sides(stores, control)?;
        let open = Matching::by_wording(&sides, &self.consolidation.names).open_claims();
        let claims = open.iter().flatten().map(|claims| claims.len() as u64).sum();
        Ok((self.consolidation.workload(claims), Store::read_or_empty(&cache::replies_folder(stores)?)?))
    }

    pub fn sides(&self, stores: [&Store; 2], control: &Control) -> Result<[Side; 2]> {
        let names = &self.consolidation.names;
        Ok([Side::read(stores[OLD], names, control)?, Side::read(stores[NEW], names, control)?])
    }

    /// The same as [`Self::run`] for stores that are open, and that both hold claims.
    pub fn between(&self, stores: [&Store; 2], control: &Control) -> Result<Diff> {
        let (names, sides) = (&self.consolidation.names, self.sides(stores, control)?);
        let mut matching = Matching::by_wording(&sides, names);
        let refreshed = if self.follows_refresh { Judged::stored(stores[NEW], &sides)? } else { None };
        let (judged, work) = match refreshed {
            Some(judged) => {
                let work = DiffWork::none(judged.judge);
                (judged, work)
            }
            None => {
                let cache = cache::open(self.keeps_work)?;
                let is_paid = self.keeps_work && self.consolidation.judge() == Judge::Model;
                let replies = is_paid.then(|| Store::write(&cache::replies_folder(stores)?)).transpose()?;
                let models = self.consolidation.local_models(&cache.store, control);
                let models = models.borrowing(stores[OLD]).borrowing(stores[NEW]);
                matching.judge(self.consolidation, replies.as_ref().unwrap_or(&cache.store), models, control)?
            }
        };
        matching.accept(&judged.findings);

        let questions = Questions::of_both(stores, &sides, names, control)?;
        let kept_as = |side, at| Vec::from_iter(matching.partners(side, at, Relation::Same));
        let partners = Partners { of_old: &|at| kept_as(OLD, at), of_new: &|at| kept_as(NEW, at) };
        let mut changes = changes::list(&matching, &questions, stores[NEW].lineage().rechecks()?);
        let details = changes::details(&matching, &changes);
        // The new model was not asked about these, so their absence is not a change.
        let unasked = changes.extract_if(.., |it| it.kind == ChangeKind::Dropped && it.asked == Some(Asked::Never));
        let tally = Tally { matching: &matching, never_asked: unasked.map(|change| change.claim().id).collect() };
        let describe = |side: usize| -> Result<DiffSide> {
            Ok(DiffSide {
                dataset: self.folders[side].to_owned(),
                claims: sides[side].claims.len() as u64,
                models: stores[side].claims().supporting_models()?,
                subjects: questions[side].replies.len() as u64,
                replies: questions[side].replies.values().map(|replies| replies.len() as u64).sum(),
                outdated: stores[side].raw().claims_are_outdated()?,
            })
        };
        Ok(Diff {
            old: describe(OLD)?,
            new: describe(NEW)?,
            counts: tally.total(),
            details,
            noise: Noise::estimate(&questions[OLD].replies, &questions[NEW].replies, &partners),
            by_culture: tally.by_culture(),
            by_region: tally.by_region(&names.gazetteer),
            by_concept: tally.by_concept(),
            by_frequency: tally.by_frequency(),
            changes,
            work,
        })
    }
}

fn open(folder: &Path) -> Result<Store> {
    let name = folder.display();
    Store::require_named(folder)?;
    let store = Store::read(folder)?;
    if store.raw().has_claims()? {
        Ok(store)
    } else if store.views().has_raw()? {
        Err(Error::input(format!("{name} has no claims yet. Make them with `folkways consolidate -d {name}`")))
    } else {
        Err(Error::input(format!(
            "{name} has no claims and no raw assertions yet. Fill it with `folkways run -d {name}`"
        )))
    }
}
