//! Chooses the claims to verify, and their order. Only their ids are kept.

use folkways_core::{Control, Digest, Error, Id, Result, ReviewState};
use folkways_settings::{ClaimFilter, Flagged};
use folkways_store::Store;
use folkways_store::verifications::Step;

use super::claim_state::{ClaimState, Steps};
use super::options::VerifyOptions;

pub struct Selection {
    /// All the claims of the dataset.
    pub claims: u64,
    /// Most frequent first, so that a cap cuts off the rarest. A sample is in random order, so that any prefix is
    /// random too.
    pub chosen: Vec<Chosen>,
}

pub struct Chosen {
    pub id: Id,
    rank: u64,
    /// A bit for each step that is due.
    due: u8,
    /// The verifier is among the models that said it.
    pub is_own: bool,
}

impl Chosen {
    pub fn is_due(&self, step: Step) -> bool {
        self.due & bit(step) != 0
    }

    pub fn is_done(&self) -> bool {
        self.due == 0
    }

    pub fn needs_model(&self) -> bool {
        self.due & !bit(Step::LocalFlag) != 0
    }
}

impl Selection {
    pub fn of(
        store: &Store,
        options: &VerifyOptions,
        steps: &Steps,
        verifier: Option<&str>,
        only_unrated: bool,
        control: &Control,
    ) -> Result<Self> {
        // Include flagged claims, or a run's own flags would change what the same command chooses next time.
        let mut filter =
            ClaimFilter { flagged: options.filter.flagged.or(Some(Flagged::Include)), ..options.filter.clone() };
        if filter.review.is_empty() && options.filter.flagged.is_none() {
            filter.review = vec![ReviewState::Unreviewed, ReviewState::Accepted, ReviewState::Disputed];
        }
        let (mut claims, mut chosen) = (0, Vec::new());
        ClaimState::each(store, |state| {
            control.check()?;
            claims += 1;
            let claim = &state.claim;
            let is_rated = claim.scores.as_ref().is_some_and(|scores| scores.belief().is_some());
            if filter.admits(claim) && !(only_unrated && is_rated) {
                let rank = match options.sample {
                    Some(_) => Digest::of([options.seed().to_le_bytes(), claim.id.0.to_le_bytes()]).short(),
                    None => u64::MAX - claim.freq,
                };
                let is_own = verifier.is_some_and(|verifier| claim.is_said_by(verifier));
                chosen.push(Chosen { id: claim.id, rank, due: state.due(steps).map(bit).sum(), is_own });
            }
            Ok(())
        })?;
        if claims == 0 {
            return Err(Error::input("this dataset has no claims to verify. `folkways consolidate` makes them"));
        }
        chosen.sort_unstable_by_key(|chosen| (chosen.rank, chosen.id));
        chosen.truncate(options.size(chosen.len()));
        Ok(Self { claims, chosen })
    }

    pub fn count(&self, condition: impl Fn(&Chosen) -> bool) -> u64 {
        self.chosen.iter().filter(|chosen| condition(chosen)).count() as u64
    }

    pub fn ids(&self, condition: impl Fn(&Chosen) -> bool) -> Vec<Id> {
        self.chosen.iter().filter(|chosen| condition(chosen)).map(|chosen| chosen.id).collect()
    }
}

fn bit(step: Step) -> u8 {
    1 << step as u8
}
