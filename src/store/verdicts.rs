//! People's verdicts. One on a claim that was merged away counts for its successor.

use std::collections::HashMap;

use rusqlite::Row;

use super::Store;
use crate::error::Result;
use crate::knowledge::{Id, Verdict};

const COLUMNS: &str = "verdicts.id, claim, reviewer, action, text, seen, undoes, given";

fn verdict(row: &Row<'_>) -> rusqlite::Result<Verdict> {
    let (id, claim, reviewer, action, text, seen, undoes, given) = row.try_into()?;
    Ok(Verdict { id, claim, reviewer, action, text, seen, undoes, given })
}

impl Store {
    /// A verdict that is there already is not added again.
    pub fn add_verdict(&self, verdict: &Verdict) -> Result<()> {
        let Verdict { id, claim, reviewer, action, text, seen, undoes, given } = verdict;
        let row = (id, claim, reviewer, action, text, seen, undoes, given);
        self.run("INSERT OR IGNORE INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    }

    /// In the order in which they were added, after the first `skipped`.
    pub fn verdicts(&self, skipped: u64) -> Result<Vec<Verdict>> {
        self.all(&format!("SELECT {COLUMNS} FROM verdicts WHERE position > ? ORDER BY position"), [skipped], verdict)
    }

    /// Those on a current claim and on the claims that were merged into it, oldest first.
    pub fn verdicts_on(&self, claim: Id) -> Result<Vec<Verdict>> {
        let sql = format!(
            "WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT retired.id FROM retired JOIN line ON successor = line.id)
             SELECT {COLUMNS} FROM line JOIN verdicts ON claim = line.id ORDER BY position"
        );
        self.all(&sql, [claim], verdict)
    }

    /// The same for every claim that has any.
    pub fn verdicts_by_claim(&self) -> Result<HashMap<Id, Vec<Verdict>>> {
        let mut by_claim = HashMap::<Id, Vec<Verdict>>::new();
        for verdict in self.verdicts(0)? {
            if let Some(claim) = self.current_id(verdict.claim)? {
                by_claim.entry(claim).or_default().push(verdict);
            }
        }
        Ok(by_claim)
    }
}
