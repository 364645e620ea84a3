//! Passages of conversations with the norms found in them, and the raw assertions that those give.

mod checks;
mod records;
mod view;

use std::collections::{BTreeSet, HashMap, HashSet};

use folkways_core::{Assertion, Digest, Id, Result, to_json};
pub use records::{
    Conduct, Frame, Grounding, NormForm, NormOccurrence, NormStatus, Passage, Place, Ratings, Score, Turn, Wording,
};
pub use view::Norm;

use super::{Json, Store};
use crate::tables;

/// Replaces a prompt or a reply that holds a transcript.
pub const WITHHELD: &str = "[left out: it may hold lines of a transcript]";

impl tables::Conversations<'_> {
    /// Stores what a model found in a passage, replacing its earlier findings. Returns the number of raw assertions
    /// added.
    pub fn put_passage(&self, passage: &Passage) -> Result<u64> {
        let Passage { digest, model, conversation, place, turns, occurrences } = passage;
        let sql = "INSERT INTO passages VALUES (NULL, ?1, ?2, ?3, ?4, ?5, '[]')
                   ON CONFLICT DO UPDATE SET conversation = ?3, place = ?4, turns = ?5 RETURNING id";
        let id: i64 = self.one(sql, (digest, model, conversation, Json(place), Json(turns)))?;
        self.set_sightings(id, occurrences)
    }

    fn set_sightings(&self, id: i64, occurrences: &[NormOccurrence]) -> Result<u64> {
        let (sightings_json, mut added) = (to_json(&occurrences), 0);
        if self.one("SELECT sightings = ? FROM passages WHERE id = ?", (&sightings_json, id))? {
            return Ok(added);
        }
        self.run("UPDATE passages SET sightings = ? WHERE id = ?", (&sightings_json, id))?;
        self.run("DELETE FROM raw WHERE passage = ?", [id])?;
        for Assertion { concept, culture, text } in occurrences.iter().filter_map(NormOccurrence::assertion) {
            let row = (id, self.raw().name_id(&concept)?, self.raw().name_id(&culture)?, text);
            self.run("INSERT INTO raw (passage, concept, culture, assertion, freq) VALUES (?, ?, ?, ?, 1)", row)?;
            added += 1;
        }
        Ok(added)
    }

    pub fn norm_occurrences(&self, digest: Digest, model: &str) -> Result<Vec<NormOccurrence>> {
        let sql = "SELECT sightings FROM passages WHERE digest = ? AND model = ?";
        Ok(self.maybe::<Json<_>>(sql, (digest, model))?.map(|json| json.0).unwrap_or_default())
    }

    pub fn has_passage(&self, digest: Digest, model: &str) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM passages WHERE digest = ? AND model = ?)", (digest, model))
    }

    /// Removes what `model` found in these forms in these conversations, except in the `current` passages.
    pub fn retire_passages(
        &self,
        conversations: &HashMap<Digest, BTreeSet<NormForm>>,
        model: &str,
        current: &HashSet<Digest>,
    ) -> Result<()> {
        let sql = "SELECT id, digest, conversation FROM passages WHERE model = ?";
        let stored: Vec<(i64, Digest, Digest)> = self.all(sql, [model], |row| row.try_into())?;
        for (id, digest, conversation) in stored {
            let Some(forms) = conversations.get(&conversation).filter(|_| !current.contains(&digest)) else { continue };
            let mut left = self.norm_occurrences(digest, model)?;
            left.retain(|occurrence| !forms.contains(&occurrence.form));
            self.set_sightings(id, &left)?;
            if left.is_empty() {
                self.run("DELETE FROM passages WHERE id = ?", [id])?;
            }
        }
        Ok(())
    }

    /// In an order that does not depend on when they came.
    pub fn passages(&self) -> Result<Vec<Passage>> {
        let sql = "SELECT digest, model, conversation, place, turns, sightings FROM passages
                   ORDER BY conversation, json_extract(turns, '$[0].turn'), digest, model";
        self.all(sql, [], |row| {
            let (digest, model, conversation, Json(place), Json(turns), Json(occurrences)) = row.try_into()?;
            Ok(Passage { digest, model, conversation, place, turns, occurrences })
        })
    }

    pub fn has_passages(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM passages)", [])
    }

    /// Whether any raw assertion was crawled or imported.
    pub fn has_crawled_or_imported_raw(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM raw WHERE passage IS NULL)", [])
    }

    /// How often each raw assertion was found in a conversation.
    pub fn found_in_conversations(&self) -> Result<HashMap<Id, u64>> {
        let sql = "SELECT concepts.text, cultures.text, assertion, count(*) FROM raw INDEXED BY raw_by_passage
                   JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture
                   WHERE passage IS NOT NULL GROUP BY 1, 2, 3";
        self.all(sql, [], |row| {
            let (concept, culture, text, count) = row.try_into()?;
            Ok((Id::of_member(&Assertion { concept, culture, text }), count))
        })
    }

    /// The members of the claims that rest on conversations.
    pub fn consolidated_norms(&self) -> Result<HashSet<Id>> {
        let sql = "SELECT members.id FROM claims JOIN members ON claim = position WHERE from_conversations > 0";
        self.all(sql, [], |row| row.get(0))
    }

    pub fn norm_wordings(&self) -> Result<HashMap<Id, Wording>> {
        self.all("SELECT wording, norm, speaks, conflicts, recipe, topic FROM norm_wordings", [], |row| {
            let (wording, norm, speaks, Json(conflicts), recipe, topic) = row.try_into()?;
            Ok((wording, Wording { norm, speaks, conflicts, recipe, topic }))
        })
    }

    pub fn replace_norm_wordings(&self, wordings: &HashMap<Id, Wording>) -> Result<()> {
        self.run("DELETE FROM norm_wordings", [])?;
        wordings.iter().try_for_each(|(id, Wording { norm, speaks, conflicts, recipe, topic })| {
            let row = (id, norm, speaks, Json(conflicts), recipe, topic);
            self.run("INSERT INTO norm_wordings VALUES (?, ?, ?, ?, ?, ?)", row)
        })
    }

    pub fn put_ratings(&self, wording: Id, ratings: &Ratings) -> Result<()> {
        self.run("INSERT OR REPLACE INTO norm_ratings VALUES (?, ?)", (wording, Json(ratings)))
    }

    fn norm_ratings(&self) -> Result<HashMap<Id, Ratings>> {
        self.all("SELECT wording, ratings FROM norm_ratings", [], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))
    }

    /// Copies the passages of `source` that the same model has not read here. Returns the number of raw assertions
    /// added.
    pub(super) fn copy_norms(&self, source: &Store) -> Result<u64> {
        let mut added = 0;
        for passage in source.conversations().passages()? {
            if !self.has_passage(passage.digest, &passage.model)? {
                added += self.put_passage(&passage)?;
            }
        }
        self.lineage().copy_rows(source, "norm_wordings", "wording, norm, speaks, conflicts, recipe, topic")?;
        self.lineage().copy_rows(source, "norm_ratings", "wording, ratings")?;
        Ok(added)
    }
}
