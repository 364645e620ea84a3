//! Whether a failure is the request's or its worker's.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use folkways_core::Digest;
use folkways_queue::WorkerId;

/// A request that has failed on this many workers is at fault itself.
const MAX_WORKERS_TRIED: usize = 3;
/// Failures that may be put down to workers. One that may have been billed uses up several.
const MAX_WORKER_FAULTS: u32 = 12;
const BILLED_FAULT_WEIGHT: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(8);
/// A request whose workers have died this often is a suspect, and one more death sets it aside.
const SUSPECT_AFTER: u32 = 2;
/// Suspects go one at a time, so that a request which crashes workers takes no other with it. Of very many, this share
/// goes at once.
const SUSPECTS_PER_SLOT: usize = 16;

#[derive(Default)]
struct Record {
    failed_on: Vec<WorkerId>,
    worker_faults: u32,
    deaths: u32,
}

/// The records of requests that have failed and are not yet settled.
#[derive(Default)]
pub struct FailureTracker {
    records: HashMap<Digest, Record>,
    suspects: HashSet<Digest>,
    /// Suspects in flight, and whether each has been the only one.
    suspects_in_flight: HashMap<Digest, bool>,
}

impl FailureTracker {
    /// The wait before another try, if one of the `available` workers should try before the failure counts.
    pub fn retry_elsewhere(
        &mut self,
        key: Digest,
        worker: WorkerId,
        is_billed: bool,
        available: &[WorkerId],
    ) -> Option<Duration> {
        let record = self.records.entry(key).or_default();
        if !record.failed_on.contains(&worker) {
            record.failed_on.push(worker);
        }
        let has_untried_worker = record.failed_on.len() < MAX_WORKERS_TRIED
            && available.iter().any(|other| !record.failed_on.contains(other));
        let wait = (FIRST_WAIT * (1 << record.worker_faults.min(10))).min(LONGEST_WAIT);
        record.worker_faults += if is_billed { BILLED_FAULT_WEIGHT } else { 1 };
        (has_untried_worker && record.worker_faults <= MAX_WORKER_FAULTS).then_some(wait)
    }

    /// Counts the death of a worker that had the request. Gives the count if the request is to be set aside.
    pub fn died(&mut self, key: Digest) -> Option<u32> {
        let record = self.records.entry(key).or_default();
        record.deaths += 1;
        if record.deaths >= SUSPECT_AFTER {
            self.suspects.insert(key);
        }
        (self.suspects_in_flight.get(&key) == Some(&true)).then_some(record.deaths)
    }

    /// An earlier attempt at the request may yet be answered.
    pub fn was_lost(&self, key: Digest) -> bool {
        self.records.get(&key).is_some_and(|record| record.deaths > 0)
    }

    pub fn may_send(&self, key: Digest) -> bool {
        !self.suspects.contains(&key) || self.suspects_in_flight.len() <= self.suspects.len() / SUSPECTS_PER_SLOT
    }

    pub fn sent(&mut self, key: Digest) {
        if self.suspects.contains(&key) {
            self.suspects_in_flight.values_mut().for_each(|alone| *alone = false);
            self.suspects_in_flight.insert(key, self.suspects_in_flight.is_empty());
        }
    }

    pub fn finished(&mut self, key: Digest) {
        self.suspects_in_flight.remove(&key);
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
    fn a_request_that_crashes_workers_is_set_aside_and_one_lost_beside_it_is_not() {
        let (mut failures, [poison, other]) =
            (FailureTracker::default(), ["poison", "other"].map(|name| Digest::of([name])));
        for key in [poison, other, poison, other] {
            assert!(failures.may_send(key));
            failures.sent(key);
            assert_eq!(failures.died(key), None);
            failures.finished(key);
        }
        failures.sent(poison);
        assert!(!failures.may_send(other));
        assert_eq!(failures.died(poison), Some(3));
        failures.finished(poison);
        assert!(failures.may_send(other));
    }
}
