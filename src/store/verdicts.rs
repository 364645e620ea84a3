//! People's verdicts. One on a claim that was merged away counts for its successor.

use std::collections::HashMap;

use rusqlite::Row;

use super::{Json, Store};
use crate::error::Result;
use crate::knowledge::{Action, Assertion, Claim, Id, Verdict};

pub(super) const COLUMNS: &str =
    "verdicts.id, claim, reviewer, action, text, seen, original, overrules, undoes, sampled, given";

pub(super) fn verdict(row: &Row<'_>) -> rusqlite::Result<Verdict> {
    let (id, claim, reviewer, action, text, seen, original, overrules, undoes, sampled, given_at) = row.try_into()?;
    Ok(Verdict { id, claim, reviewer, action, text, seen, original, overrules, undoes, sampled, given_at })
}

impl Store {
    /// A verdict that is there already is not added again.
    pub fn add_verdict(&self, verdict: &Verdict) -> Result<()> {
        let Verdict { id, claim, reviewer, action, text, seen, original, overrules, undoes, sampled, given_at } =
            verdict;
        let row = (id, claim, reviewer, action, text, seen, original, overrules, undoes, sampled, given_at);
        self.run("INSERT OR IGNORE INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)
    }

    pub fn verdict(&self, id: Id) -> Result<Option<Verdict>> {
        Ok(self.all::<_, Vec<_>>(&format!("SELECT {COLUMNS} FROM verdicts WHERE id = ?"), [id], verdict)?.pop())
    }

    /// Makes a verdict count for `claim`. One that does already keeps the id that it was given on.
    pub fn move_verdict(&self, verdict: &Verdict, claim: Id) -> Result<()> {
        if self.current_id(verdict.claim)? == Some(claim) {
            return Ok(());
        }
        self.run("UPDATE verdicts SET claim = ? WHERE id = ?", (claim, verdict.id))
    }

    /// The sentences of the other claims about this one's culture, with their members' and reviewers'.
    pub fn sentences_beside(&self, claim: Id) -> Result<Vec<(Id, String)>> {
        let sql = "WITH beside AS (SELECT position, id, assertion FROM claims
                       WHERE id <> ?1 AND culture = (SELECT culture FROM claims WHERE id = ?1))
                   SELECT id, assertion FROM beside
                   UNION ALL SELECT beside.id, members.assertion FROM beside JOIN members ON claim = position
                   UNION ALL SELECT beside.id, text FROM beside JOIN verdicts ON claim = beside.id WHERE action = ?2";
        self.all(sql, (claim, Action::Reword), |row| row.try_into())
    }

    /// The spellings of the reviewers' names.
    pub fn reviewers(&self) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE known (name) AS (
                       SELECT min(reviewer) FROM verdicts
                       UNION ALL SELECT (SELECT min(reviewer) FROM verdicts WHERE reviewer > name) FROM known WHERE name IS NOT NULL)
                   SELECT name FROM known WHERE name IS NOT NULL";
        self.all(sql, [], |row| row.get(0))
    }

    /// A reviewer's last verdict that is neither undone nor an undo.
    pub fn last_standing(&self, reviewer: &str) -> Result<Option<Verdict>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM verdicts WHERE reviewer = ? AND undoes IS NULL
             AND NOT EXISTS (SELECT 1 FROM verdicts AS undos WHERE undos.undoes = verdicts.id) ORDER BY position DESC LIMIT 1"
        );
        Ok(self.all::<_, Vec<_>>(&sql, [reviewer], verdict)?.pop())
    }

    /// Visits every claim without its members, which a queue has no use for.
    pub fn each_bare_claim(&self, mut visit: impl FnMut(Claim)) -> Result<()> {
        self.each(
            "SELECT id, concept, culture, assertion, freq, conflicts, models FROM claims ORDER BY position",
            [],
            |row| {
                let (id, concept, culture, text, freq, Json(conflicts), Json(models)) = row.try_into()?;
                visit(Claim {
                    freq,
                    ..Claim::new(id, Assertion { concept, culture, text }, conflicts, Vec::new(), models)
                });
                Ok(())
            },
        )
    }

    /// In the order in which they were added, after the first `skipped`.
    pub fn verdicts(&self, skipped: u64) -> Result<Vec<Verdict>> {
        self.all(&format!("SELECT {COLUMNS} FROM verdicts WHERE position > ? ORDER BY position"), [skipped], verdict)
    }

    /// Those on a current claim and on the claims that were merged into it, oldest first.
    pub fn verdicts_on(&self, claim: Id) -> Result<Vec<Verdict>> {
        let sql = format!(
            "WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT retired.id FROM retired JOIN line ON successor = line.id)
             SELECT {COLUMNS} FROM line JOIN verdicts ON claim = line.id ORDER BY given, position"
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
        // Those carried from another dataset were added later than they were given.
        by_claim.values_mut().for_each(|verdicts| verdicts.sort_by_key(|verdict| verdict.given_at));
        Ok(by_claim)
    }
}
