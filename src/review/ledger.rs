//! What review needs to know of every claim, held in memory and kept in step with the store.

use std::collections::{BTreeMap, HashMap};

use super::queue::{Doubt, Entry, by_doubt, sample_rank};
use crate::error::Result;
use crate::knowledge::{
    Action, Claim, CultureKey, Gazetteer, Id, Review, ReviewState, Verdict, apply_verdicts, decisions, standing,
};
use crate::store::{Revision, Store};

/// One reviewer's word on a claim.
pub struct Decision {
    pub reviewer: String,
    pub action: Action,
    /// The model's sentence has not changed since.
    pub is_current: bool,
    /// They accepted the sentence as the model worded it.
    pub as_worded: bool,
    /// The sample offered it to them.
    pub sampled: bool,
}

pub struct Reviewed {
    pub review: Review,
    pub decisions: Vec<Decision>,
}

pub struct Ledger {
    pub gazetteer: Gazetteer,
    revision: Option<Revision>,
    /// The most doubtful first.
    pub entries: Vec<Entry>,
    /// Positions in `entries`, in the sample's order.
    pub sample: Vec<usize>,
    /// For each of `entries`, where a person has decided.
    pub reviewed: BTreeMap<usize, Reviewed>,
    /// For each culture that an entry names: its key, and those of the cultures that it lies within.
    pub cultures: Vec<Vec<CultureKey>>,
    pub verdicts: u64,
    positions: HashMap<Id, usize>,
}

impl Ledger {
    pub fn new(gazetteer: Gazetteer) -> Self {
        let (entries, sample, reviewed, cultures, positions) = Default::default();
        Self { gazetteer, revision: None, entries, sample, reviewed, cultures, verdicts: 0, positions }
    }

    pub fn catch_up(&mut self, store: &Store) -> Result<()> {
        let now = store.revision()?;
        match self.revision.take() {
            Some(then) if Revision { verdicts: now.verdicts, ..then } == now => {
                for verdict in store.verdicts(then.verdicts)? {
                    if let Some(stored) = store.claim(verdict.claim)? {
                        let verdicts = store.verdicts_on(stored.claim.id)?;
                        self.record(stored.claim, &verdicts);
                    }
                }
            }
            _ => self.load(store)?,
        }
        (self.revision, self.verdicts) = (Some(now), now.verdicts);
        Ok(())
    }

    fn load(&mut self, store: &Store) -> Result<()> {
        let assessments = store.assessments()?;
        let (mut entries, mut reviewed, mut cultures) = (Vec::new(), Vec::new(), HashMap::<String, usize>::new());
        store.each_bare_claim(|mut claim| {
            let verdicts = assessments.apply_scores(&mut claim);
            let next = cultures.len();
            entries.push(Entry::new(&claim, *cultures.entry(claim.assertion.culture.clone()).or_insert(next)));
            reviewed.extend(verdicts.map(|verdicts| (claim, verdicts)));
        })?;
        entries.sort_by(by_doubt);
        self.positions = entries.iter().enumerate().map(|(at, entry)| (entry.id, at)).collect();
        self.sample = (0..entries.len()).collect();
        self.sample.sort_unstable_by_key(|&at| sample_rank(entries[at].id));
        self.entries = entries;
        self.cultures = vec![Vec::new(); cultures.len()];
        for (name, at) in cultures {
            let culture = self.gazetteer.resolve(&name);
            self.cultures[at] =
                self.gazetteer.lineage(&culture).into_iter().chain([culture]).map(|wider| wider.key).collect();
        }
        self.reviewed.clear();
        reviewed.into_iter().for_each(|(claim, verdicts)| self.record(claim, verdicts));
        Ok(())
    }

    /// `claim` is as consolidation left it.
    fn record(&mut self, mut claim: Claim, verdicts: &[Verdict]) {
        let Some(&at) = self.positions.get(&claim.id) else { return };
        let worded = claim.assertion.text.clone();
        apply_verdicts(&mut claim, verdicts);
        let decision = |verdict: &Verdict| Decision {
            reviewer: verdict.reviewer.clone(),
            action: verdict.action,
            is_current: verdict.original == worded,
            as_worded: verdict.action == Action::Accept && verdict.seen == verdict.original,
            sampled: standing(verdicts).any(|own| own.sampled && own.reviewer == verdict.reviewer),
        };
        let decisions = decisions(verdicts).into_values().map(decision).collect();
        match claim.review {
            Some(review) => self.reviewed.insert(at, Reviewed { review, decisions }),
            None => self.reviewed.remove(&at),
        };
    }
}

impl Reviewed {
    /// Why `reviewer` should look at a claim that somebody has decided, if they should.
    pub fn doubt(&self, reviewer: Option<&str>) -> Option<Doubt> {
        let has_decided = self.decisions.iter().any(|own| own.is_current && Some(own.reviewer.as_str()) == reviewer);
        match self.review {
            _ if has_decided => None,
            Review { outdated: true, .. } => Some(Doubt::Changed),
            Review { state: ReviewState::Disputed, .. } => Some(Doubt::Disputed),
            _ => None,
        }
    }
}
