//! How many output tokens a request is allowed once replies have run out of room before they answered.
//!
//! Each such request gets more room of its own. All requests get more only when it is common, because a large
//! allowance costs throughput and reservations, and one subject on which a model loops must not slow the rest.

/// Reasoning may need many times the room of the answer.
const GROWTH: u32 = 4;
const MOST_ROOM: u32 = 32_000;
/// Running out is common when it happens once in this many answers.
const COMMON: u64 = 10;

pub struct Room {
    shared: u32,
    most: u32,
    /// Since the shared room last grew: requests that ran out of it, and requests that were answered.
    ran_out: u64,
    answered: u64,
}

impl Room {
    pub fn new() -> Self {
        Self { shared: 0, most: MOST_ROOM, ran_out: 0, answered: 0 }
    }

    /// The least that every request is allowed.
    pub fn shared(&self) -> u32 {
        self.shared
    }

    pub fn share_at_least(&mut self, room: u32) {
        self.shared = self.shared.max(room);
    }

    /// A request that is allowed more than the limit on tokens a minute could never be sent.
    pub fn keep_within(&mut self, token_limit: Option<u64>) {
        self.most = token_limit.map_or(MOST_ROOM, |limit| limit.min(MOST_ROOM.into()) as u32);
    }

    pub fn answered(&mut self) {
        self.answered += 1;
    }

    /// What to allow a request that used all of `allowance`, if there is more to give.
    pub fn after(&self, allowance: u32) -> Option<u32> {
        (allowance < self.most).then(|| allowance.saturating_mul(GROWTH).min(self.most))
    }

    /// Counts a request that ran out for the first time and now gets `room`. True if from now on all of them do.
    pub fn share(&mut self, room: u32) -> bool {
        self.ran_out += u64::from(room > self.shared);
        let grows = room > self.shared && self.ran_out * COMMON >= self.answered;
        if grows {
            (self.shared, self.ran_out, self.answered) = (room, 0, 0);
        }
        grows
    }
}
