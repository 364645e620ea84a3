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

use matching::{DiffJudge, NEW, OLD, Relation, match_claims};
use noise::{Noise, Partners};
use outcome::{Diff, DiffSide, DiffWork};
use questions::Questions;
use side::Side;

use crate::consolidate::local_models::LocalModels;
use crate::control::Control;
use crate::error::{Error, Result};
use crate::knowledge::NameBook;
use crate::queue::Address;
use crate::store::Store;

/// A comparison whose settings are checked.
pub struct Comparison<'a> {
    /// The old dataset's and the new one's.
    pub folders: [&'a Path; 2],
    pub names: NameBook,
    pub judge: DiffJudge,
    pub embedder: &'a str,
    pub queue: Option<Address>,
    pub keeps_work: bool,
}

impl Comparison<'_> {
    pub fn run(&self, control: &Control) -> Result<Diff> {
        self.between([&open(self.folders[OLD])?, &open(self.folders[NEW])?], control)
    }

    /// The same for stores that are open, and that both hold claims.
    pub fn between(&self, stores: [&Store; 2], control: &Control) -> Result<Diff> {
        let names = &self.names;
        let sides = [Side::read(stores[OLD], names, control)?, Side::read(stores[NEW], names, control)?];

        let (matching, work) = {
            let cache = cache::open(self.keeps_work)?;
            let mut models = LocalModels::new(&cache.store, self.embedder, control)
                .on_workers(self.queue.as_ref())
                .borrowing(stores[OLD])
                .borrowing(stores[NEW]);
            let matching = match_claims(&sides[OLD], &sides[NEW], self.judge, names, &mut models, control)?;
            let (embedded, readings, local_model_seconds) = (models.embedded, models.read, models.time.as_secs_f64());
            (matching, DiffWork { judge: self.judge, embedded, readings, local_model_seconds })
        };

        let questions = Questions::of_both(stores, &sides, names, control)?;
        let kept_as = |side, at| Vec::from_iter(matching.partners(side, at, Relation::Same));
        let partners = Partners { of_old: &|at| kept_as(OLD, at), of_new: &|at| kept_as(NEW, at) };
        let changes = changes::list(&matching, &questions, stores[NEW].rechecks()?);
        let describe = |side: usize| -> Result<DiffSide> {
            Ok(DiffSide {
                dataset: self.folders[side].to_owned(),
                claims: sides[side].claims.len() as u64,
                models: stores[side].supporting_models()?,
                subjects: questions[side].replies.len() as u64,
                replies: questions[side].replies.values().map(|replies| replies.len() as u64).sum(),
                outdated: stores[side].claims_are_outdated()?,
            })
        };
        Ok(Diff {
            old: describe(OLD)?,
            new: describe(NEW)?,
            counts: breakdown::total(&matching),
            details: changes::details(&matching, &changes),
            noise: Noise::estimate(&questions[OLD].replies, &questions[NEW].replies, &partners),
            by_culture: breakdown::by_culture(&matching),
            by_region: breakdown::by_region(&matching, &names.gazetteer),
            by_concept: breakdown::by_concept(&matching),
            by_frequency: breakdown::by_frequency(&matching),
            changes,
            work,
        })
    }
}

fn open(folder: &Path) -> Result<Store> {
    let name = folder.display();
    Store::require_named(folder)?;
    let store = Store::read(folder)?;
    if store.holds_claims()? {
        Ok(store)
    } else if store.has_raw()? {
        Err(Error::input(format!("{name} has no claims yet. Make them with `folkways consolidate -d {name}`")))
    } else {
        Err(Error::input(format!(
            "{name} has no claims and no raw assertions yet. Fill it with `folkways run -d {name}`"
        )))
    }
}
