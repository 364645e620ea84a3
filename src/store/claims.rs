//! The claims of the last consolidation, and where retired ids lead.

use std::collections::BTreeSet;

use super::{Json, ReplyId, Store};
use crate::error::Result;
use crate::knowledge::{Assertion, Claim, Id, Member};

const SUPPORTING_MODELS: &str = "supporting models";
const CURRENT: &str = "WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT successor FROM retired JOIN line USING (id))";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RecipeId(pub(super) i64);

/// A claim with what the next consolidation needs to know of it.
#[derive(Debug, Clone)]
pub struct StoredClaim {
    pub claim: Claim,
    /// For each member, the consolidation that first saw it.
    pub born: Vec<u32>,
    /// A model wrote the sentence; otherwise it is a member's.
    pub written: bool,
    /// Names the statements that were judged together.
    pub topic: u64,
    pub recipe: RecipeId,
}

impl Store {
    pub fn recipe_id(&self, description: &str) -> Result<RecipeId> {
        let add = || self.insert("INSERT INTO recipes (description) VALUES (?)", [description]).map(RecipeId);
        self.known_recipe(description)?.map_or_else(add, Ok)
    }

    pub fn known_recipe(&self, description: &str) -> Result<Option<RecipeId>> {
        self.maybe("SELECT id FROM recipes WHERE description = ?", [description])
    }

    pub fn recipe(&self, recipe: RecipeId) -> Result<String> {
        self.one("SELECT description FROM recipes WHERE id = ?", [recipe])
    }

    /// The last reply that there was when every topic had been judged.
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
        self.db.execute_batch("DELETE FROM members; DELETE FROM claims")?;
        let (mut models, found) = (BTreeSet::new(), self.found_in_conversations()?);
        for (position, stored) in claims.enumerate() {
            let StoredClaim { claim, born, written, topic, recipe } = stored;
            let Assertion { concept, culture, text } = &claim.assertion;
            models.extend(claim.models.iter().cloned());
            let conflicts = Json(&claim.conflicts);
            let of_member = |member: &Member| found.get(&member.id).map_or(0, |&count| member.freq.min(count));
            self.run(
                "INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    position,
                    claim.id,
                    concept,
                    culture,
                    text,
                    claim.freq,
                    conflicts,
                    written,
                    topic.cast_signed(),
                    recipe,
                    Json(&claim.models),
                    claim.cluster.iter().map(of_member).sum::<u64>(),
                ),
            )?;
            for (rank, (member, born)) in claim.cluster.iter().zip(born).enumerate() {
                let Assertion { concept, culture, text } = &member.assertion;
                let row = (position, rank, member.id, concept, culture, text, member.freq, born);
                self.run("INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)?;
            }
        }
        for row in retired {
            self.run("INSERT OR REPLACE INTO retired VALUES (?, ?)", *row)?;
        }
        self.index_sources()?;
        self.count_change(super::assessments::CLAIMS)?;
        self.set_note(SUPPORTING_MODELS, &models)?;
        // A claim that splits off again takes its old id back.
        self.run("DELETE FROM retired WHERE EXISTS (SELECT 1 FROM claims WHERE claims.id = retired.id)", [])
    }

    pub fn each_claim(&self, visit: impl FnMut(StoredClaim) -> Result<()>) -> Result<()> {
        self.claims_between(0, i64::MAX, visit)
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

    fn claims_between(&self, first: i64, last: i64, mut visit: impl FnMut(StoredClaim) -> Result<()>) -> Result<()> {
        let sql = "SELECT position, id, concept, culture, assertion, conflicts, written, topic, recipe, models,
                       from_conversations
                   FROM claims WHERE position BETWEEN ? AND ? ORDER BY position";
        let members = "SELECT id, concept, culture, assertion, freq, born FROM members WHERE claim = ? ORDER BY rank";
        self.each(sql, [first, last], |row| {
            let (
                position,
                id,
                concept,
                culture,
                text,
                Json(conflicts),
                written,
                topic,
                recipe,
                Json(models),
                from_conversations,
            ) = row.try_into()?;
            let position: i64 = position;
            let (cluster, born) = self.all::<(Member, u32), (Vec<_>, Vec<_>)>(members, [position], |row| {
                let (id, concept, culture, text, freq, born) = row.try_into()?;
                Ok((Member { id, assertion: Assertion { concept, culture, text }, freq }, born))
            })?;
            let claim = Claim::new(id, Assertion { concept, culture, text }, conflicts, cluster, models);
            let claim = Claim { from_conversations, ..claim };
            visit(StoredClaim { claim, born, written, topic: i64::cast_unsigned(topic), recipe })
        })
    }
}
