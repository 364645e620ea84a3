//! Raw assertions and rejections, and the replies and imports that they came from.

use folkways_core::{Assertion, Attributes, Reason, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Json, ReplyId};
use crate::tables;

/// One spelling of a concept or a culture.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NameId(pub(super) u32);
folkways_core::stored_as_inner!(NameId);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FilterId(pub(super) u32);
folkways_core::stored_as_inner!(FilterId);

/// The concept and the culture of a kept assertion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mention {
    pub concept: NameId,
    pub culture: NameId,
}

/// A crawl reply that has been parsed.
#[derive(Debug, Clone, Copy)]
pub struct Answer {
    pub reply: ReplyId,
    /// The short form of the request's key.
    pub key: u64,
    pub round: u32,
    /// The subject: a concept, a culture or both.
    pub concept: Option<NameId>,
    pub culture: Option<NameId>,
    pub filter: FilterId,
}

/// An assertion that passed the filter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Kept {
    pub assertion: Assertion,
    /// The sentence in the culture's own language.
    pub original: Option<String>,
    pub language: Option<String>,
    pub attributes: Attributes,
}

const ANSWER_COLUMNS: &str = "reply, key, round, concept, culture, filter";

fn answer(row: &rusqlite::Row<'_>) -> rusqlite::Result<Answer> {
    let (reply, key, round, concept, culture, filter): (_, i64, _, _, _, _) = row.try_into()?;
    Ok(Answer { reply, key: key.cast_unsigned(), round, concept, culture, filter })
}

impl tables::RawAssertions<'_> {
    pub fn name_id(&self, text: &str) -> Result<NameId> {
        let id = self.intern("SELECT id FROM names WHERE text = ?", "INSERT INTO names (text) VALUES (?)", [text])?;
        Ok(NameId(id as u32))
    }

    pub fn name(&self, id: NameId) -> Result<String> {
        self.one("SELECT text FROM names WHERE id = ?", [id])
    }

    pub fn filter_id(&self, reader: &str, rules: &impl Serialize) -> Result<FilterId> {
        let find = "SELECT id FROM filters WHERE reader = ? AND rules = ?";
        let id = self.intern(find, "INSERT INTO filters (reader, rules) VALUES (?, ?)", (reader, &Json(rules)))?;
        Ok(FilterId(id as u32))
    }

    /// Each filter with its parser's version and its rules.
    pub fn filters<T: DeserializeOwned>(&self) -> Result<Vec<(FilterId, String, T)>> {
        let sql = "SELECT id, reader, rules FROM filters ORDER BY id";
        self.all(sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get::<_, Json<T>>(2)?.0)))
    }

    pub fn remove_filter(&self, filter: FilterId) -> Result<()> {
        self.run("DELETE FROM filters WHERE id = ?", [filter])
    }

    pub fn answers_parsed_with(&self, filter: FilterId) -> Result<Vec<Answer>> {
        self.all(&format!("SELECT {ANSWER_COLUMNS} FROM answers WHERE filter = ?"), [filter], answer)
    }

    pub(super) fn answer_of(&self, reply: ReplyId) -> Result<Answer> {
        let sql = format!("SELECT {ANSWER_COLUMNS} FROM answers WHERE reply = ?");
        Ok(self.db.prepare_cached(&sql)?.query_row([reply], answer)?)
    }

    /// Stores a reply's assertions and rejections, replacing any earlier ones.
    pub fn put_answer(&self, answer: &Answer, kept: &[Kept], rejected: &[(Assertion, Reason)]) -> Result<Vec<Mention>> {
        let Answer { reply, key, round, concept, culture, filter } = *answer;
        self.run("DELETE FROM raw_attributes WHERE raw IN (SELECT id FROM raw WHERE reply = ?)", [reply])?;
        self.run("DELETE FROM raw WHERE reply = ?", [reply])?;
        self.run("DELETE FROM rejections WHERE reply = ?", [reply])?;
        let row = (reply, key.cast_signed(), round, concept, culture, filter);
        self.run("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?, ?, ?)", row)?;
        for (Assertion { concept, culture, text }, reason) in rejected {
            self.run("INSERT INTO rejections VALUES (?, ?, ?, ?, ?)", (reply, reason, concept, culture, text))?;
        }
        kept.iter()
            .map(|Kept { assertion, original, language, attributes }| {
                let mention = self.mention(assertion)?;
                let row = (reply, mention.concept, mention.culture, &assertion.text, original, language);
                self.run("INSERT INTO raw VALUES (NULL, ?, NULL, ?, ?, ?, 1, ?, ?, NULL)", row)?;
                self.add_attributes(attributes)?;
                Ok(mention)
            })
            .collect()
    }

    fn mention(&self, assertion: &Assertion) -> Result<Mention> {
        Ok(Mention { concept: self.name_id(&assertion.concept)?, culture: self.name_id(&assertion.culture)? })
    }

    /// Visits every answer with its mentions, in two scans that touch no reply and no sentence.
    pub fn each_answer(&self, mut visit: impl FnMut(Answer, &[Mention])) -> Result<()> {
        let sql = "SELECT reply, concept, culture FROM raw WHERE reply IS NOT NULL ORDER BY reply";
        let mut statement = self.db.prepare(sql)?;
        let mut raw = statement.query_map([], |row| <(ReplyId, NameId, NameId)>::try_from(row))?;
        let mut next = raw.next().transpose()?;
        let mut mentions = Vec::new();
        self.each(&format!("SELECT {ANSWER_COLUMNS} FROM answers ORDER BY reply"), [], |row| {
            let answer = answer(row)?;
            mentions.clear();
            while let Some((_, concept, culture)) = next.filter(|next| next.0 <= answer.reply) {
                mentions.push(Mention { concept, culture });
                next = raw.next().transpose()?;
            }
            visit(answer, &mentions);
            Ok(())
        })
    }

    /// The sentences of a reply's kept assertions, with their mentions.
    pub fn sentences_of(&self, reply: ReplyId) -> Result<Vec<(Mention, String)>> {
        self.all("SELECT concept, culture, assertion FROM raw WHERE reply = ?", [reply], |row| {
            Ok((Mention { concept: row.get(0)?, culture: row.get(1)? }, row.get(2)?))
        })
    }

    pub fn has_answers(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM answers)", [])
    }

    /// Visits every occurrence that came from a reply or a passage, with its model.
    pub fn each_model_occurrence(&self, mut visit: impl FnMut(Assertion, &str)) -> Result<()> {
        let sql = "SELECT concepts.text, cultures.text, assertion, model FROM raw
                   JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture
                   JOIN replies ON replies.id = reply JOIN setups ON setups.id = setup WHERE reply IS NOT NULL
                   UNION ALL SELECT concepts.text, cultures.text, assertion, model FROM raw
                   JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture
                   JOIN passages ON passages.id = passage WHERE passage IS NOT NULL";
        self.each(sql, [], |row| {
            let (concept, culture, text, model): (_, _, _, String) = row.try_into()?;
            visit(Assertion { concept, culture, text }, &model);
            Ok(())
        })
    }

    /// Visits every kept occurrence with its frequency.
    pub fn each_occurrence(&self, mut visit: impl FnMut(Assertion, u64) -> Result<()>) -> Result<()> {
        let sql = "SELECT concepts.text, cultures.text, assertion, freq FROM raw
                   JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture";
        self.each(sql, [], |row| {
            let (concept, culture, text, freq) = row.try_into()?;
            visit(Assertion { concept, culture, text }, freq)
        })
    }
}
