//! Replies that were received before their price was known.

use folkways_core::{Result, Usd};

use super::{Account, ReplyId, Usage};
use crate::tables;

/// The address in a reply's origin.
pub(super) const SERVICE: &str = "substr(description, 1, instr(description || '; ', '; ') - 1)";

pub struct UnpricedReply {
    pub id: ReplyId,
    pub usage: Usage,
    pub batched: bool,
}

impl tables::Accounts<'_> {
    /// Notes that what `model` answers at `service` from now on is charged later.
    pub fn defer_charges(&self, model: &str, service: &str) -> Result<()> {
        self.run("INSERT OR IGNORE INTO unpriced VALUES (?, ?, ?)", (model, service, self.replies().last_reply()?))
    }

    /// Replies that came through a queue name their worker's service, so for a queue any origin counts.
    pub fn unpriced_replies(&self, model: &str, service: &str, is_queue: bool) -> Result<Vec<UnpricedReply>> {
        let sql = "SELECT after FROM unpriced WHERE model = ? AND service = ?";
        let Some(after) = self.maybe::<ReplyId>(sql, (model, service))? else { return Ok(Vec::new()) };
        let sql = format!(
            "SELECT replies.id, input_tokens, output_tokens, instr(description, '; batch') > 0
             FROM replies JOIN setups ON setups.id = setup JOIN origins ON origins.id = origin
             WHERE replies.id > ? AND cost = 0 AND model = ? AND (? OR {SERVICE} = ?)"
        );
        self.all(&sql, (after, model, is_queue, service), |row| {
            let (id, input, output, batched) = row.try_into()?;
            Ok(UnpricedReply { id, usage: Usage { input, output, ..Usage::default() }, batched })
        })
    }

    pub fn charge_deferred(&self, model: &str, service: &str, costs: &[(ReplyId, Usd)]) -> Result<()> {
        for (reply, cost) in costs {
            self.run("UPDATE replies SET cost = ? WHERE id = ?", (cost, reply))?;
        }
        if !costs.is_empty() {
            self.add_to_account(
                model,
                &Account { spent: costs.iter().map(|cost| cost.1).sum(), ..Account::default() },
            )?;
        }
        self.run("DELETE FROM unpriced WHERE model = ? AND service = ?", (model, service))
    }

    /// Each service that has answered for `model`, in the order of first use, and whether it was ever paid.
    pub fn services_of(&self, model: &str) -> Result<Vec<(String, bool)>> {
        let sql = format!(
            "SELECT {SERVICE}, max(cost) > 0 FROM replies JOIN setups ON setups.id = setup
             JOIN origins ON origins.id = origin WHERE model = ? GROUP BY 1 ORDER BY min(replies.id)"
        );
        self.all(&sql, [model], |row| row.try_into())
    }
}
