//! The claims of the last consolidation, and the redirects from retired ids.

use std::collections::BTreeSet;

use folkways_core::{Assertion, Claim, Details, Id, Member, Result};
use rusqlite::Row;

use super::{Json, ReplyId};
use crate::tables;

const SUPPORTING_MODELS: &str = "supporting models";
/// The gap between claims' positions, so that inserting one moves no others.
const GAP: i64 = 1 << 12;
const CURRENT: &str = "WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT successor FROM retired JOIN line USING (id))";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RecipeId(pub(super) i64);
folkways_core::stored_as_inner!(RecipeId);

/// A claim with what the next consolidation needs to know of it.
#[derive(Debug, Clone)]
pub struct StoredClaim {
    pub claim: Claim,
    /// For each member, the generation (the number of the consolidation) in which it first appeared.
    pub born: Vec<u32>,
    /// A model wrote the sentence; otherwise it is a member's.
    pub written: bool,
    pub recipe: RecipeId,
}

/// A stored claim without its members.
pub struct ClaimRow {
    /// Orders the claims.
    pub position: i64,
    pub id: Id,
    pub assertion: Assertion,
    pub other_concepts: Vec<String>,
    pub conflicts: Vec<Id>,
    pub written: bool,
    pub recipe: RecipeId,
    pub models: Vec<String>,
    pub from_conversations: u64,
    pub details: Details,
}

/// A stored member without its wording.
pub struct MemberRow {
    pub id: Id,
    pub freq: u64,
    pub born: u32,
    /// Its sentence is the claim's.
    pub is_sentence: bool,
}

impl tables::Claims<'_> {
    pub fn recipe_id(&self, description: &str) -> Result<RecipeId> {
        let add = || self.insert("INSERT INTO recipes (description) VALUES (?)", [description]).map(RecipeId);
        self.known_recipe(description)?.map_or_else(add, Ok)
    }

    pub fn known_recipe(&self, description: &str) -> Result<Option<RecipeId>> {
        self.maybe("SELECT id FROM recipes WHERE description = ?", [description])
    }

    pub fn recipes(&self) -> Result<Vec<(RecipeId, String)>> {
        self.all("SELECT id, description FROM recipes", [], |row| row.try_into())
    }

    pub fn recipe(&self, recipe: RecipeId) -> Result<String> {
        self.one("SELECT description FROM recipes WHERE id = ?", [recipe])
    }

    /// The last reply whose statements have all been consolidated.
    pub fn consolidated_through(&self) -> Result<ReplyId> {
        Ok(self.note("consolidated through")?.unwrap_or_default())
    }

    pub fn mark_consolidated(&self) -> Result<()> {
        self.set_note("consolidated through", &self.one::<ReplyId>("SELECT coalesce(max(id), 0) FROM replies", [])?)
    }

    /// Replaces every claim. `retired` holds the ids that go out of use, each with its successor.
    pub fn replace_claims(
        &self,
        claims: impl Iterator<Item = StoredClaim>,
        retired: &[(Id, Option<Id>)],
    ) -> Result<()> {
        self.remove_claims(i64::MIN, i64::MAX)?;
        let (mut models, found) = (BTreeSet::new(), self.conversations().found_in_conversations()?);
        for (position, mut stored) in (1..).map(|at| at * GAP).zip(claims) {
            let of_member = |member: &Member| found.get(&member.id).map_or(0, |&count| member.freq.min(count));
            stored.claim.from_conversations = stored.claim.cluster.iter().map(of_member).sum();
            models.extend(stored.claim.models.iter().cloned());
            self.add_claim(position, stored)?;
        }
        self.finish_claims(retired, &models)
    }

    /// As [`Self::replace_claims`], but writes only what changed. `kept` has the position of each unchanged claim, and
    /// `claim` builds the others. `models` are those that support any claim.
    pub fn update_claims(
        &self,
        kept: &[Option<i64>],
        claim: impl Fn(usize) -> StoredClaim,
        retired: &[(Id, Option<Id>)],
        models: &BTreeSet<String>,
    ) -> Result<()> {
        // Ids are unique, so do all deletions before any insertion.
        let (mut last, mut first_waiting, mut added) = (-1, 0, Vec::new());
        let mut stored = self
            .all::<i64, Vec<_>>("SELECT position FROM claims ORDER BY position", [], |row| row.get(0))?
            .into_iter()
            .peekable();
        for (at, position) in kept.iter().copied().chain([Some(i64::MAX)]).enumerate() {
            let waiting = (at - first_waiting) as i64;
            let Some(position) = position.filter(|&position| position > last + waiting) else { continue };
            if stored.next_if(|&other| other < position).is_some() {
                self.remove_claims(last + 1, position - 1)?;
            }
            while stored.next_if(|&other| other <= position).is_some() {}
            let step = (position.saturating_sub(last) / (waiting + 1)).min(GAP);
            added.extend((first_waiting..at).zip((1..).map(|count| last + count * step)));
            (last, first_waiting) = (position, at + 1);
        }
        added.into_iter().try_for_each(|(at, position)| self.add_claim(position, claim(at)))?;
        self.finish_claims(retired, models)
    }

    pub(crate) fn remove_claims(&self, first: i64, last: i64) -> Result<()> {
        self.run("DELETE FROM members WHERE claim BETWEEN ? AND ?", [first, last])?;
        self.run("DELETE FROM other_concepts WHERE claim BETWEEN ? AND ?", [first, last])?;
        self.run("DELETE FROM claim_details WHERE claim BETWEEN ? AND ?", [first, last])?;
        self.run("DELETE FROM claims WHERE position BETWEEN ? AND ?", [first, last])
    }

    pub(crate) fn add_claim(
        &self,
        position: i64,
        StoredClaim { claim, born, written, recipe }: StoredClaim,
    ) -> Result<()> {
        let Assertion { concept, culture, text } = &claim.assertion;
        let (conflicts, models) = (Json(&claim.conflicts), Json(&claim.models));
        self.run(
            "INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?)",
            (
                position,
                claim.id,
                concept,
                culture,
                text,
                claim.freq,
                conflicts,
                written,
                recipe,
                models,
                claim.from_conversations,
            ),
        )?;
        if let [_, others @ ..] = &claim.concepts[..]
            && !others.is_empty()
        {
            self.run("INSERT INTO other_concepts VALUES (?, ?)", (position, Json(others)))?;
        }
        if claim.details != Details::default() {
            self.set_details(position, &claim.details)?;
        }
        for (rank, (member, born)) in claim.cluster.iter().zip(born).enumerate() {
            let Assertion { concept, culture, text } = &member.assertion;
            let row = (position, rank, member.id, concept, culture, text, member.freq, born);
            self.run("INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        }
        Ok(())
    }

    pub(crate) fn finish_claims(&self, retired: &[(Id, Option<Id>)], models: &BTreeSet<String>) -> Result<()> {
        for row in retired {
            self.run("INSERT OR REPLACE INTO retired VALUES (?, ?)", *row)?;
        }
        self.views().index_sources()?;
        self.count_change(super::changes::CLAIMS)?;
        self.set_note(SUPPORTING_MODELS, models)?;
        // A claim that splits off again takes its old id back.
        self.run("DELETE FROM retired WHERE EXISTS (SELECT 1 FROM claims WHERE claims.id = retired.id)", [])
    }

    pub fn each_claim(&self, visit: impl FnMut(StoredClaim) -> Result<()>) -> Result<()> {
        self.claims_between(0, i64::MAX, visit)
    }

    /// The ids and cultures of the `count` most frequent claims.
    pub fn most_frequent_claims(&self, count: usize) -> Result<Vec<(Id, String)>> {
        self.all("SELECT id, culture FROM claims ORDER BY freq DESC, id LIMIT ?", [count], |row| row.try_into())
    }

    /// The models that support any claim.
    pub fn supporting_models(&self) -> Result<Vec<String>> {
        Ok(self.note(SUPPORTING_MODELS)?.unwrap_or_default())
    }

    /// `id` if a claim has it, else the id of the claim that took over its evidence.
    pub fn current_id(&self, id: Id) -> Result<Option<Id>> {
        self.maybe(&format!("{CURRENT} SELECT id FROM line JOIN claims USING (id)"), [id])
    }

    /// The claim with this id or, if the id is retired, the one that took over its evidence.
    pub fn claim(&self, id: Id) -> Result<Option<StoredClaim>> {
        let sql = &format!("{CURRENT} SELECT position FROM line JOIN claims USING (id)");
        let mut found = None;
        if let Some(position) = self.maybe(sql, [id])? {
            self.claims_between(position, position, |claim| {
                found = Some(claim);
                Ok(())
            })?;
        }
        Ok(found)
    }

    /// Visits every claim, without reading its members' wordings.
    pub fn each_claim_row(&self, mut visit: impl FnMut(ClaimRow, Vec<MemberRow>)) -> Result<()> {
        let member = |row: &Row<'_>, claim: &ClaimRow| {
            let is_sentence = row.get_ref(4)?.as_bytes()? == claim.assertion.text.as_bytes();
            Ok(MemberRow { id: row.get(1)?, freq: row.get(5)?, born: row.get(6)?, is_sentence })
        };
        self.scan_claims([0, i64::MAX], member, |claim, members| {
            visit(claim, members);
            Ok(())
        })
    }

    fn claims_between(&self, first: i64, last: i64, mut visit: impl FnMut(StoredClaim) -> Result<()>) -> Result<()> {
        let member = |row: &Row<'_>, _: &ClaimRow| {
            let assertion = Assertion { concept: row.get(2)?, culture: row.get(3)?, text: row.get(4)? };
            Ok((Member { id: row.get(1)?, assertion, freq: row.get(5)? }, row.get::<_, u32>(6)?))
        };
        self.scan_claims([first, last], member, |row, members| {
            let (cluster, born) = members.into_iter().unzip();
            let mut claim = Claim::new(row.id, row.assertion, row.conflicts, cluster, row.models);
            claim.concepts.extend(row.other_concepts);
            (claim.from_conversations, claim.details) = (row.from_conversations, row.details);
            visit(StoredClaim { claim, born, written: row.written, recipe: row.recipe })
        })
    }

    /// Reads the claims and the members side by side, with no query for each claim.
    fn scan_claims<M>(
        &self,
        positions: [i64; 2],
        member: impl Fn(&Row<'_>, &ClaimRow) -> rusqlite::Result<M>,
        mut visit: impl FnMut(ClaimRow, Vec<M>) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.db.prepare_cached(
            "SELECT claim, id, concept, culture, assertion, freq, born FROM members
             WHERE claim BETWEEN ? AND ? ORDER BY claim, rank",
        )?;
        let mut members = statement.query(positions)?;
        let mut next = members.next()?;
        let sql = "SELECT position, id, concept, culture, assertion, coalesce(names, '[]'), conflicts, written, recipe,
                       models, from_conversations, coalesce(details, '{}')
                   FROM claims LEFT JOIN other_concepts ON other_concepts.claim = position
                   LEFT JOIN claim_details ON claim_details.claim = position
                   WHERE position BETWEEN ? AND ? ORDER BY position";
        let mut claims = self.db.prepare_cached(sql)?;
        let mut claims = claims.query(positions)?;
        while let Some(row) = claims.next()? {
            let claim = ClaimRow {
                position: row.get(0)?,
                id: row.get(1)?,
                assertion: Assertion { concept: row.get(2)?, culture: row.get(3)?, text: row.get(4)? },
                other_concepts: row.get::<_, Json<_>>(5)?.0,
                conflicts: row.get::<_, Json<_>>(6)?.0,
                written: row.get(7)?,
                recipe: row.get(8)?,
                models: row.get::<_, Json<_>>(9)?.0,
                from_conversations: row.get(10)?,
                details: row.get::<_, Json<_>>(11)?.0,
            };
            let mut own = Vec::new();
            while let Some(row) = next.filter(|row| row.get(0) == Ok(claim.position)) {
                own.push(member(row, &claim)?);
                next = members.next()?;
            }
            visit(claim, own)?;
        }
        Ok(())
    }
}
