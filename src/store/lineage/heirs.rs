//! Scores and flags that pass to the claim that takes over another's sentence or evidence.

use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::knowledge::{Flag, Id};
use crate::store::Store;
use crate::store::assessments::VERIFICATIONS;
use crate::store::verifications::Dossier;

impl Store {
    /// A claim takes every flag of its forebears and, unless it was verified here, the scores of one with its wording.
    pub fn carry_verifications(&self, offered: BTreeMap<Id, Vec<Dossier>>) -> Result<()> {
        for (heir, mut offers) in offered {
            let wording = self.claim(heir)?.map(|stored| Id::of_member(&stored.claim.assertion));
            let fitting = offers.iter().position(|offer| Some(offer.verification.wording) == wording);
            let mut chosen = match self.dossier(heir)? {
                _ if offers.is_empty() => continue,
                Some(own) => own,
                None => offers.remove(fitting.unwrap_or(0)),
            };
            for Dossier { verification, grounds, .. } in offers {
                chosen.verification.flags.extend(verification.flags);
                let new = Vec::from_iter(grounds.into_iter().filter(|ground| !chosen.grounds.contains(ground)));
                chosen.grounds.extend(new);
            }
            chosen.verification.flags.sort_unstable();
            chosen.verification.flags.dedup();
            self.put_dossier(heir, &chosen)?;
        }
        Ok(())
    }

    /// Gives each heir the id, review and flags that an imported file gave its claim in `source`.
    pub fn carry_imported_assessments(&self, source: &Self, heirs: &HashMap<Id, Id>) -> Result<()> {
        let add = "INSERT INTO imported_claims (claim, source_id, wording, review) VALUES (?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET wording = excluded.wording, review = excluded.review WHERE review IS NULL";
        source.each("SELECT claim, source_id, wording, review FROM imported_claims ORDER BY claim", [], |row| {
            let (claim, source_id, wording, review): (Id, Option<String>, Id, Option<String>) = row.try_into()?;
            heirs.get(&claim).map_or(Ok(()), |heir| self.run(add, (heir, source_id, wording, review)))
        })?;
        let flagged = "SELECT DISTINCT claims.id, flag FROM members JOIN imported_flags ON member = members.id
                       JOIN claims ON position = claim";
        let add = "WITH own AS (SELECT members.id FROM claims JOIN members ON claim = position WHERE claims.id = ?1)
                   INSERT INTO imported_flags SELECT id, ?2 FROM own
                   WHERE NOT EXISTS (SELECT 1 FROM imported_flags WHERE flag = ?2 AND member IN own)";
        source.each(flagged, [], |row| {
            let (claim, flag): (Id, Flag) = row.try_into()?;
            heirs.get(&claim).map_or(Ok(()), |heir| self.run(add, (heir, flag)))
        })?;
        self.count_change(VERIFICATIONS)
    }
}
