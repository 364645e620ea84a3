//! Whether a failure is the request's or its worker's.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use folkways_core::Digest;
use folkways_queue::WorkerId;

/// A request that has failed on this many workers is at fault itself.
const WITNESSES: usize = 3;
/// Failures that may be put down to workers. One that may have been billed uses up several.
const PARDONS: u32 = 12;
const BILLED_PARDONS: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(8);
/// A request whose workers have died this often is a suspect, and one more death sets it aside.
const SUSPECT_AFTER: u32 = 2;
/// Suspects go one at a time, so that a killer takes no other with it. Of very many, this share goes at once.
const SUSPECTS_A_SLOT: usize = 16;

#[derive(Default)]
struct Record {
    failed_on: Vec<WorkerId>,
    pardons: u32,
    deaths: u32,
}

/// The records of requests that have failed and are not yet settled.
#[derive(Default)]
pub struct Blame {
    records: HashMap<Digest, Record>,
    suspects: HashSet<Digest>,
    /// Suspects in flight, and whether each has been the only one.
    on_trial: HashMap<Digest, bool>,
}

impl Blame {
    /// The wait before another try, if one of the `able` workers should have a go before the failure counts.
    pub fn pardon(&mut self, key: Digest, worker: WorkerId, is_billed: bool, able: &[WorkerId]) -> Option<Duration> {
        let record = self.records.entry(key).or_default();
        if !record.failed_on.contains(&worker) {
            record.failed_on.push(worker);
        }
        let has_hope = record.failed_on.len() < WITNESSES && able.iter().any(|other| !record.failed_on.contains(other));
        let wait = (FIRST_WAIT * (1 << record.pardons.min(10))).min(LONGEST_WAIT);
        record.pardons += if is_billed { BILLED_PARDONS } else { 1 };
        (has_hope && record.pardons <= PARDONS).then_some(wait)
    }

    /// Counts the death of a worker that had the request. Gives the count if the request is to be set aside.
    pub fn died(&mut self, key: Digest) -> Option<u32> {
        let record = self.records.entry(key).or_default();
        record.deaths += 1;
        if record.deaths >= SUSPECT_AFTER {
            self.suspects.insert(key);
        }
        (self.on_trial.get(&key) == Some(&true)).then_some(record.deaths)
    }

    /// An earlier attempt at the request may yet be answered.
    pub fn was_lost(&self, key: Digest) -> bool {
        self.records.get(&key).is_some_and(|record| record.deaths > 0)
    }

    pub fn may_send(&self, key: Digest) -> bool {
        !self.suspects.contains(&key) || self.on_trial.len() <= self.suspects.len() / SUSPECTS_A_SLOT
    }

    pub fn sent(&mut self, key: Digest) {
        if self.suspects.contains(&key) {
            self.on_trial.values_mut().for_each(|alone| *alone = false);
            self.on_trial.insert(key, self.on_trial.is_empty());
        }
    }

    pub fn landed(&mut self, key: Digest) {
        self.on_trial.remove(&key);
    }

    pub fn settled(&mut self, key: Digest) {
        self.records.remove(&key);
        self.suspects.remove(&key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_killer_is_set_aside_and_a_request_that_died_beside_it_twice_is_not() {
        let (mut blame, [killer, bystander]) =
            (Blame::default(), ["killer", "bystander"].map(|name| Digest::of([name])));
        for key in [killer, bystander, killer, bystander] {
            assert!(blame.may_send(key));
            blame.sent(key);
            assert_eq!(blame.died(key), None);
            blame.landed(key);
        }
        blame.sent(killer);
        assert!(!blame.may_send(bystander));
        assert_eq!(blame.died(killer), Some(3));
        blame.landed(killer);
        assert!(blame.may_send(bystander));
    }
}
