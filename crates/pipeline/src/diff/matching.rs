//! Matches each old claim with the new claims that repeat or contradict it. Ids play no part.
//!
//! Claims are first matched by wording, with no model. Only the rest go to the judge, culture by culture.

mod links;
mod wording;

use std::collections::BTreeMap;

use folkways_core::{Control, NameResolver, Result};
use folkways_settings::Judge;
use folkways_store::Store;
pub use links::{ClaimStatus, Link, Matching, NEW, OLD, Relation};
use serde::{Deserialize, Serialize};

use super::outcome::DiffWork;
use super::side::{Key, Side};
use crate::consolidate::Consolidation;
use crate::matching::{Finding, LocalModels, Pool, TwoSides};

const NOTE: &str = "matches with the old dataset";
/// A finding is dropped if the probability that its claims are related is below this.
const NEGLIGIBLE: f32 = 0.1;

/// The judge's results for two datasets' claims.
#[derive(Serialize, Deserialize)]
pub struct Judged {
    pub judge: Judge,
    /// Each pair is the positions of an old claim and a new one.
    pub findings: Vec<Finding>,
    sides: [Key; 2],
}

impl Judged {
    /// Stores it in the new dataset, so that a later `diff` agrees with the refresh.
    pub fn store(&self, new: &Store) -> Result<()> {
        new.set_note(NOTE, self)
    }

    /// What a refresh stored, unless either dataset's claims have changed since.
    pub fn stored(new: &Store, sides: &[Side; 2]) -> Result<Option<Self>> {
        Ok(new.note::<Self>(NOTE)?.filter(|judged| judged.sides == sides.each_ref().map(Side::key)))
    }
}

impl<'a> Matching<'a> {
    /// The links that need no model. Both sides were read with `names`.
    pub fn by_wording([old, new]: &'a [Side; 2], names: &NameResolver) -> Self {
        let mut matching = Self::new(old, new);
        wording::link_equals(&mut matching);
        wording::link_shared_members(&mut matching, &names.gazetteer);
        matching
    }

    /// The old and the new claims without a link, for each culture that has both.
    pub fn open_claims(&self) -> Vec<[Vec<usize>; 2]> {
        let mut cultures = BTreeMap::<_, [Vec<usize>; 2]>::new();
        for side in [OLD, NEW] {
            for at in self.unlinked(side) {
                cultures.entry(&self.claim(side, at).culture.key).or_default()[side].push(at);
            }
        }
        cultures.into_values().filter(|claims| claims.iter().all(|side| !side.is_empty())).collect()
    }

    /// Compares the unlinked claims with the consolidation's judge. An LLM's replies are stored in `replies`.
    pub fn judge(
        &self,
        consolidation: &Consolidation,
        replies: &Store,
        mut models: LocalModels<'_>,
        control: &Control,
    ) -> Result<(Judged, DiffWork)> {
        let open = self.open_claims();
        let two_sides = |claims: &[Vec<usize>; 2]| {
            let mut pool = Pool { culture: &self.claim(OLD, claims[OLD][0]).culture.name, statements: Vec::new() };
            let mut groups = Vec::new();
            for (side, &at) in [OLD, NEW].into_iter().flat_map(|side| claims[side].iter().map(move |at| (side, at))) {
                let first = pool.statements.len();
                pool.statements.extend(self.claim(side, at).wordings());
                groups.push(Vec::from_iter(first..pool.statements.len()));
            }
            TwoSides { pool, groups, old: claims[OLD].len() }
        };
        let pools = Vec::from_iter(open.iter().map(two_sides));
        consolidation.warn_if_long(pools.iter().map(|it| it.groups.len()).sum(), &models, control);
        let (found, traffic, stopped) =
            consolidation.with_matcher(replies, &mut models, control, |matcher| matcher.align(&pools))?;
        let findings = found.into_iter().zip(&open).flat_map(|(found, [old, new])| {
            let relevant = found.into_iter().filter(|finding| finding.chances.related() >= NEGLIGIBLE);
            relevant.map(|Finding { pair, chances }| Finding { pair: (old[pair.0], new[pair.1 - old.len()]), chances })
        });
        let (judge, local_model_seconds) = (consolidation.judge(), models.time.as_secs_f64());
        Ok((
            Judged { judge, findings: findings.collect(), sides: self.sides.map(Side::key) },
            DiffWork { judge, embedded: models.embedded, readings: models.read, local_model_seconds, traffic, stopped },
        ))
    }
}
