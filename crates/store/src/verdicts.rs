//! Reviewers' verdicts. They are ordered by insertion, not by timestamp.

pub(super) mod judgement_links;
mod sheets;

use std::collections::{HashMap, HashSet};

use folkways_core::{Action, Assertion, Claim, Id, Result, Verdict};
use rusqlite::Row;

use self::judgement_links::JudgementLink;
use super::Json;
use crate::tables;

pub(super) const COLUMNS: &str =
    "verdicts.id, claim, reviewer, action, text, seen, original, overrules, undoes, sampled, given";

pub(super) fn verdict(row: &Row<'_>) -> rusqlite::Result<Verdict> {
    let (id, claim, reviewer, action, text, seen, original, overrules, undoes, sampled, given_at) = row.try_into()?;
    Ok(Verdict { id, claim, reviewer, action, text, seen, original, overrules, undoes, sampled, given_at })
}

impl tables::Verdicts<'_> {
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

    pub fn is_undone(&self, verdict: Id) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM verdicts WHERE undoes = ?)", [verdict])
    }

    /// The members of every claim about `culture` that has `sentence` as its own or as a member's.
    pub fn members_of_claims_saying(&self, culture: &str, sentence: &str) -> Result<Vec<Id>> {
        let sql = "SELECT members.id FROM claims CROSS JOIN members ON claim = position WHERE claims.culture = ?1
                   AND (claims.assertion = ?2 OR EXISTS (SELECT 1 FROM members WHERE claim = position AND assertion = ?2))";
        self.all(sql, [culture, sentence], |row| row.get(0))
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
    pub fn last_active_verdict(&self, reviewer: &str) -> Result<Option<Verdict>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM verdicts WHERE reviewer = ? AND undoes IS NULL
             AND NOT EXISTS (SELECT 1 FROM verdicts AS undos WHERE undos.undoes = verdicts.id) ORDER BY position DESC LIMIT 1"
        );
        Ok(self.all::<_, Vec<_>>(&sql, [reviewer], verdict)?.pop())
    }

    /// Visits every claim without loading its members.
    pub fn each_claim_without_members(&self, mut visit: impl FnMut(Claim) -> Result<()>) -> Result<()> {
        self.each(
            "SELECT id, concept, culture, assertion, freq, conflicts, models, coalesce(details, '{}'), coalesce(names, '[]')
             FROM claims LEFT JOIN claim_details ON claim_details.claim = position
             LEFT JOIN other_concepts ON other_concepts.claim = position ORDER BY position",
            [],
            |row| {
                let (id, concept, culture, text, freq, Json(conflicts), Json(models), Json(details), Json(others)) =
                    row.try_into()?;
                let mut claim = Claim::new(id, Assertion { concept, culture, text }, conflicts, Vec::new(), models);
                claim.concepts.extend::<Vec<String>>(others);
                visit(Claim { freq, details, ..claim })
            },
        )
    }

    /// In the order in which they were added, after the first `skipped`.
    pub fn verdicts(&self, skipped: u64) -> Result<Vec<Verdict>> {
        self.all(&format!("SELECT {COLUMNS} FROM verdicts WHERE position > ? ORDER BY position"), [skipped], verdict)
    }

    /// The verdicts that apply to a current claim, in order.
    pub fn verdicts_on(&self, claim: Id) -> Result<Vec<Verdict>> {
        Ok(self.verdicts_by_claim(&self.judgement_links(Some(claim))?)?.remove(&claim).unwrap_or_default())
    }

    /// Those that were about any of `members`, in order.
    pub fn verdicts_about(&self, members: &[Id]) -> Result<Vec<Verdict>> {
        self.with_undos(self.judgements_about(members)?)
    }

    /// The verdicts by claim. If the members have moved to another culture, an acceptance or a rewording no longer
    /// applies.
    pub(super) fn verdicts_by_claim(
        &self,
        links: &HashMap<Id, Vec<JudgementLink>>,
    ) -> Result<HashMap<Id, Vec<Verdict>>> {
        let mut by_claim = HashMap::new();
        for (&claim, links) in links {
            let mut verdicts = self.with_undos(links.iter().map(|link| link.judgement))?;
            verdicts.retain(|verdict| {
                verdict.action.keeps() != Some(true)
                    || links.iter().any(|it| it.judgement == verdict.id && it.is_same_culture)
            });
            by_claim.extend((!verdicts.is_empty()).then_some((claim, verdicts)));
        }
        Ok(by_claim)
    }

    fn with_undos(&self, verdicts: impl IntoIterator<Item = Id>) -> Result<Vec<Verdict>> {
        let sql = format!(
            "WITH wanted AS (SELECT value FROM json_each(?))
             SELECT {COLUMNS} FROM verdicts WHERE position IN (
                 SELECT position FROM verdicts WHERE id IN wanted
                 UNION SELECT position FROM verdicts WHERE undoes IN wanted) ORDER BY position"
        );
        self.all(&sql, [Json(Vec::from_iter(verdicts.into_iter().map(|id| id.0.cast_signed())))], verdict)
    }

    /// The claims that the verdicts after the first `skipped` may have changed.
    pub fn claims_reviewed_since(&self, skipped: u64) -> Result<HashSet<Id>> {
        let sql = "SELECT coalesce(undoes, id), claim FROM verdicts WHERE position > ?";
        self.claims_with_judgements(self.all::<_, Vec<_>>(sql, [skipped], |row| row.try_into())?)
    }

    /// The claims that may have a reviewer's wording, given here or in an imported file.
    pub fn reworded_claim_ids(&self) -> Result<HashSet<Id>> {
        let sql = "SELECT id, claim FROM verdicts WHERE action = ?
                   UNION ALL SELECT id, id FROM imported_reviews WHERE review ->> 'replaced' IS NOT NULL";
        self.claims_with_judgements(self.all::<_, Vec<_>>(sql, [Action::Reword], |row| row.try_into())?)
    }
}
