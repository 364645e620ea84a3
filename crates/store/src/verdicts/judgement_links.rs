//! The members that each verdict or imported review was about, which decide the claims that it applies to now.

use std::collections::{HashMap, HashSet};

use folkways_core::{Gazetteer, Id, Result};

use crate::{Json, Store, tables};

/// A verdict or an imported review that applies to a claim.
#[derive(Debug, Clone, Copy)]
pub struct JudgementLink {
    pub judgement: Id,
    /// False if the claim's culture has since been renamed or merged with another.
    pub is_same_culture: bool,
}

/// Joins `table`, which has a column `member`, to the claims that hold its members: all, or the one with id `?1`.
pub(crate) fn held_by_claims(table: &str, claim: Option<Id>) -> String {
    match claim {
        Some(_) => format!(
            "claims CROSS JOIN members ON claim = position CROSS JOIN {table} ON member = members.id WHERE claims.id = ?1"
        ),
        None => format!(
            "members CROSS JOIN {table} ON member = members.id CROSS JOIN claims ON position = claim WHERE ?1 IS NULL"
        ),
    }
}

impl tables::Verdicts<'_> {
    pub(crate) fn has_rows(&self, table: &str) -> Result<bool> {
        self.one(&format!("SELECT EXISTS (SELECT 1 FROM {table})"), [])
    }

    /// Returns whether any of `members` is new to the judgement.
    pub fn attach_judgement(&self, judgement: Id, culture: &str, members: &[Id]) -> Result<bool> {
        let mut add = self.db.prepare_cached("INSERT OR IGNORE INTO judged_members VALUES (?, ?, ?)")?;
        members.iter().try_fold(false, |is_new, member| Ok(add.execute((member, judgement, culture))? > 0 || is_new))
    }

    /// Attaches an existing judgement to further members.
    pub fn extend_judgement(&self, judgement: Id, culture: &str, members: &[Id]) -> Result<()> {
        if self.attach_judgement(judgement, culture, members)? {
            self.count_change(crate::changes::VERIFICATIONS)?;
        }
        Ok(())
    }

    pub fn detach_judgement(&self, judgement: Id) -> Result<()> {
        self.run("DELETE FROM judged_members WHERE judgement = ?", [judgement])
    }

    /// Attaches `judgement` to the members that `theirs` has in `source`.
    pub fn copy_judgement_members(&self, judgement: Id, source: &Store, theirs: Id) -> Result<()> {
        self.copy_regrouping(judgement, source, theirs)?;
        source.each("SELECT member, culture FROM judged_members WHERE judgement = ?", [theirs], |row| {
            self.attach_judgement(judgement, &row.get::<_, String>(1)?, &[row.get(0)?]).map(drop)
        })
    }

    /// The judgements that were about any of `members`, under whatever culture.
    pub(crate) fn judgements_about(&self, members: &[Id]) -> Result<HashSet<Id>> {
        let mut judgements = HashSet::new();
        for member in members {
            let sql = "SELECT judgement FROM judged_members WHERE member = ?";
            judgements.extend(self.all::<Id, Vec<_>>(sql, [member], |row| row.get(0))?);
        }
        Ok(judgements)
    }

    /// The judgements that apply to each claim, or only to `claim`.
    ///
    /// A judgement applies to each claim that holds one of its members. But while its own culture holds any, it applies
    /// to no other culture's, so undoing an alias does not leave it on the wrong culture.
    pub fn judgement_links(&self, claim: Option<Id>) -> Result<HashMap<Id, Vec<JudgementLink>>> {
        let mut links = HashMap::<Id, Vec<JudgementLink>>::new();
        if !self.has_rows("judged_members")? {
            return Ok(links);
        }
        let from = held_by_claims("judged_members", claim);
        let sql = format!("SELECT DISTINCT claims.id, judgement, judged_members.culture, claims.culture FROM {from}");
        let rows: Vec<(Id, Id, String, String)> = self.all(&sql, [claim], |row| row.try_into())?;
        let in_own_culture = rows.iter().filter(|(.., then, now)| then == now);
        let in_own_culture: HashSet<_> = in_own_culture.map(|(_, judgement, then, _)| (judgement, then)).collect();
        for (holder, judgement, then, now) in &rows {
            if then != now
                && (in_own_culture.contains(&(judgement, then))
                    || claim.is_some() && self.is_held_in(*judgement, then)?)
            {
                continue;
            }
            let key = |name| Gazetteer::builtin().resolve(name).key;
            let is_same_culture = then == now || key(then) == key(now);
            links.entry(*holder).or_default().push(JudgementLink { judgement: *judgement, is_same_culture });
        }
        Ok(links)
    }

    fn is_held_in(&self, judgement: Id, culture: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM claims CROSS JOIN members ON claim = position
                       CROSS JOIN judged_members ON member = members.id AND judgement = ?1 AND judged_members.culture = ?2
                       WHERE claims.culture = ?2)";
        self.one(sql, (judgement, culture))
    }

    /// The claims that hold a member of any of these judgements, each of which comes with the claim that it was given
    /// on.
    pub fn claims_with_judgements(&self, judgements: impl IntoIterator<Item = (Id, Id)>) -> Result<HashSet<Id>> {
        // Members have no index by id, so they are searched only for a judgement whose claim has been split.
        let is_whole = "SELECT NOT EXISTS (SELECT member FROM judged_members WHERE judgement = ?
                            EXCEPT SELECT members.id FROM claims JOIN members ON claim = position WHERE claims.id = ?)";
        let (mut claims, mut scattered) = (HashSet::new(), Vec::new());
        for (judgement, given_on) in judgements {
            match self.claims().current_id(given_on)? {
                Some(claim) if self.one(is_whole, (judgement, claim))? => drop(claims.insert(claim)),
                _ => scattered.push(judgement.0.cast_signed()),
            }
        }
        if !scattered.is_empty() {
            let sql = "SELECT claims.id FROM members CROSS JOIN claims ON position = claim WHERE members.id IN (
                           SELECT member FROM judged_members WHERE judgement IN (SELECT value FROM json_each(?)))";
            claims.extend(self.all::<Id, Vec<_>>(sql, [Json(scattered)], |row| row.get(0))?);
        }
        Ok(claims)
    }
}
