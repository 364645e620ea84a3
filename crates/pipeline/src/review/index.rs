//! An in-memory index of every claim's review state, kept in sync with the store.

use std::collections::{BTreeMap, HashMap};

use folkways_core::{
    Action, Claim, CultureKey, Gazetteer, Id, Result, Review, ReviewState, Verdict, active_verdicts, apply_verdicts,
    decisions, is_same_sentence,
};
use folkways_store::{Revision, Store, StoredClaim};

use super::queue::{Doubt, Entry, by_doubt, sample_rank};

/// One reviewer's decision on a claim.
pub struct Decision {
    pub reviewer: String,
    pub action: Action,
    /// The model's sentence has not changed since.
    pub is_current: bool,
}

/// One reviewer's last decision in the sample on the model's present sentence, whatever they decided elsewhere.
pub struct Sampled {
    pub reviewer: String,
    pub keeps: bool,
    /// They accepted the sentence as the model worded it.
    pub as_worded: bool,
}

pub struct Reviewed {
    pub review: Review,
    pub decisions: Vec<Decision>,
    pub sampled: Vec<Sampled>,
}

pub struct ReviewIndex {
    pub gazetteer: Gazetteer,
    revision: Option<Revision>,
    /// The most doubtful first.
    pub entries: Vec<Entry>,
    /// Indices into `entries`, in the sample's order.
    pub sample: Vec<usize>,
    /// The claims that a person has decided, by index into `entries`.
    pub reviewed: BTreeMap<usize, Reviewed>,
    /// For each culture that an entry names: its key, and those of the cultures that it lies within.
    pub cultures: Vec<Vec<CultureKey>>,
    pub verdicts: u64,
    /// The revision of the claims.
    pub edition: u64,
    pub positions: HashMap<Id, usize>,
}

impl ReviewIndex {
    pub fn new(gazetteer: Gazetteer) -> Self {
        let (entries, sample, reviewed, cultures, positions) = Default::default();
        Self { gazetteer, revision: None, entries, sample, reviewed, cultures, verdicts: 0, edition: 0, positions }
    }

    pub fn catch_up(&mut self, store: &Store) -> Result<()> {
        let now = store.claims().revision()?;
        match self.revision.take() {
            Some(then) if Revision { verdicts: now.verdicts, ..then } == now => {
                for id in store.review().claims_reviewed_since(then.verdicts)? {
                    let Some(StoredClaim { mut claim, .. }) = store.claims().claim(id)? else { continue };
                    let assessments = store.claims().assessments_of(Some(id))?;
                    let verdicts = assessments.apply_all_but_verdicts(&mut claim)?;
                    self.record(claim, verdicts.unwrap_or_default());
                }
            }
            _ => self.load(store)?,
        }
        (self.revision, self.verdicts, self.edition) = (Some(now), now.verdicts, now.claims);
        Ok(())
    }

    fn load(&mut self, store: &Store) -> Result<()> {
        let assessments = store.claims().assessments()?;
        let (mut entries, mut reviewed, mut cultures) = (Vec::new(), Vec::new(), HashMap::<String, usize>::new());
        store.review().each_claim_without_members(|mut claim| {
            let verdicts = assessments.apply_all_but_verdicts(&mut claim)?;
            let next = cultures.len();
            entries.push(Entry::new(&claim, *cultures.entry(claim.assertion.culture.clone()).or_insert(next)));
            reviewed.extend(verdicts.map(|verdicts| (claim, verdicts)));
            Ok(())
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
                self.gazetteer.ancestors(&culture).into_iter().chain([culture]).map(|wider| wider.key).collect();
        }
        self.reviewed.clear();
        reviewed.into_iter().for_each(|(claim, verdicts)| self.record(claim, verdicts));
        Ok(())
    }

    /// `claim` has none of its verdicts applied.
    fn record(&mut self, mut claim: Claim, verdicts: &[Verdict]) {
        let Some(&at) = self.positions.get(&claim.id) else { return };
        let worded = claim.model_sentence().to_owned();
        apply_verdicts(&mut claim, verdicts);
        let Some(review) = claim.review.filter(|_| active_verdicts(verdicts).any(|it| it.action.keeps().is_some()))
        else {
            return drop(self.reviewed.remove(&at));
        };
        let decision = |verdict: &Verdict| Decision {
            reviewer: verdict.reviewer.clone(),
            action: verdict.action,
            // An acceptance of a rewording that has since been undone says nothing of the model's sentence.
            is_current: verdict.is_on(&worded) && review.state != ReviewState::Unreviewed,
        };
        let decisions = decisions(verdicts, &worded).into_values().map(decision).collect();
        let in_sample = active_verdicts(verdicts).filter(|it| it.sampled && is_same_sentence(&it.original, &worded));
        let last_in_sample = BTreeMap::from_iter(in_sample.map(|verdict| (&verdict.reviewer, verdict)));
        let sampled = last_in_sample.into_values().map(|verdict| Sampled {
            reviewer: verdict.reviewer.clone(),
            keeps: verdict.action.keeps() == Some(true),
            as_worded: verdict.action == Action::Accept && verdict.seen == verdict.original,
        });
        self.reviewed.insert(at, Reviewed { review, decisions, sampled: sampled.collect() });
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
