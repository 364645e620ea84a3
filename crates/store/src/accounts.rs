//! Each model's requests and spend, and what is reserved for requests in flight.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use folkways_core::{Result, Usd};
use serde::{Deserialize, Serialize};

use crate::tables;

const REASONING_NOTE: &str = "reasoning";

/// Money and requests, spent or reserved.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ReservedSpend {
    pub cost: Usd,
    pub requests: i64,
}

impl ReservedSpend {
    pub fn one(cost: Usd) -> Self {
        Self { cost, requests: 1 }
    }
}

impl Add for ReservedSpend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cost: self.cost + other.cost, requests: self.requests + other.requests }
    }
}

impl Sub for ReservedSpend {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { cost: self.cost - other.cost, requests: self.requests - other.requests }
    }
}

impl AddAssign for ReservedSpend {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for ReservedSpend {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

/// A change to one model's account.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Account {
    pub replies: u64,
    /// Replies whose usage was estimated.
    pub estimated: u64,
    /// Attempts that may have been billed, and are charged at their reservation.
    pub unknown: u64,
    pub retries: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub reasoning: Reasoning,
    pub spent: Usd,
    pub reserved: ReservedSpend,
}

/// The output that went on reasoning, and the replies that reached their output token limit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reasoning {
    pub tokens: u64,
    pub cut_replies: u64,
}

impl AddAssign for Reasoning {
    fn add_assign(&mut self, other: Self) {
        self.tokens += other.tokens;
        self.cut_replies += other.cut_replies;
    }
}

impl tables::Accounts<'_> {
    pub fn add_to_account(&self, model: &str, change: &Account) -> Result<()> {
        let Account { replies, estimated, unknown, retries, input_tokens, output_tokens, spent, reserved, .. } =
            *change;
        if change.reasoning != Reasoning::default() {
            let mut total = self.reasoning()?;
            total += change.reasoning;
            self.set_note(REASONING_NOTE, &total)?;
        }
        self.run("INSERT OR IGNORE INTO accounts (model) VALUES (?)", [model])?;
        self.run(
            "UPDATE accounts SET replies = replies + ?, estimated = estimated + ?, unknown = unknown + ?,
                 retries = retries + ?, input_tokens = input_tokens + ?, output_tokens = output_tokens + ?,
                 spent = spent + ?, in_flight = in_flight + ?, reserved = reserved + ?
             WHERE model = ?",
            (
                replies,
                estimated,
                unknown,
                retries,
                input_tokens,
                output_tokens,
                spent,
                reserved.requests,
                reserved.cost,
                model,
            ),
        )
    }

    /// Of all models together.
    pub fn reasoning(&self) -> Result<Reasoning> {
        Ok(self.note(REASONING_NOTE)?.unwrap_or_default())
    }

    /// All that is spent or reserved, open batches included. It leaves out the spend of merged datasets.
    pub fn committed_spend(&self) -> Result<ReservedSpend> {
        let sql = "SELECT coalesce(sum(cost), 0), coalesce(sum(requests), 0)
                   FROM (SELECT spent + reserved AS cost, replies + unknown + in_flight AS requests FROM accounts
                         UNION ALL SELECT reserved, requests FROM batches
                         UNION ALL SELECT -spent, -requests FROM carried)";
        Ok(self.db.query_row(sql, [], |row| Ok(ReservedSpend { cost: row.get(0)?, requests: row.get(1)? }))?)
    }

    /// The LLMs that have replied.
    pub fn models_asked(&self) -> Result<Vec<String>> {
        self.all("SELECT model FROM accounts WHERE replies > 0 ORDER BY model", [], |row| row.get(0))
    }

    /// What the datasets that were merged in had spent.
    pub fn merged_cost(&self) -> Result<Usd> {
        self.one("SELECT coalesce(sum(spent), 0) FROM carried", [])
    }

    /// Charges the requests that a crashed writer left in flight at their reservation, since their cost is unknown.
    pub(super) fn charge_abandoned_reservations(&self) -> Result<()> {
        self.run(
            "UPDATE accounts SET spent = spent + reserved, unknown = unknown + in_flight, reserved = 0, in_flight = 0
             WHERE in_flight > 0",
            [],
        )
    }
}
