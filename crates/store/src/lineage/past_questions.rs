//! A dataset's past questions, and what they cost.

use std::collections::HashMap;

use folkways_core::{Result, Usd};
use serde::de::DeserializeOwned;

use crate::{FilterId, Json, Purpose, SetupId, tables};

/// A crawl's question that was answered.
pub struct PastQuestion {
    pub round: u32,
    pub concept: Option<String>,
    pub culture: Option<String>,
    pub filter: FilterId,
    pub setup: SetupId,
    pub question: String,
    pub sample: u32,
}

/// What some answers cost, with the attempts that were billed and gave none.
#[derive(Debug, Clone, Copy, Default)]
pub struct Spend {
    pub answers: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Usd,
}

impl tables::Lineage<'_> {
    /// How many replies each filter has parsed.
    pub fn filter_uses(&self) -> Result<HashMap<FilterId, u64>> {
        self.all("SELECT filter, count(*) FROM answers GROUP BY filter", [], |row| row.try_into())
    }

    pub fn past_questions(&self) -> Result<Vec<PastQuestion>> {
        let sql = "SELECT round, concepts.text, cultures.text, filter, setup, question, sample
                   FROM answers JOIN replies ON replies.id = reply
                   LEFT JOIN names AS concepts ON concepts.id = concept
                   LEFT JOIN names AS cultures ON cultures.id = culture ORDER BY reply";
        self.all(sql, [], |row| {
            let (round, concept, culture, filter, setup, question, sample) = row.try_into()?;
            Ok(PastQuestion { round, concept, culture, filter, setup, question, sample })
        })
    }

    /// A setup's model, fixed messages and temperature.
    pub fn past_setup<M: DeserializeOwned>(&self, setup: SetupId) -> Result<(String, M, f64)> {
        let sql = "SELECT model, messages, json_extract(sampling, '$.temperature') FROM setups WHERE id = ?";
        let (model, Json(messages), temperature) = self.db.query_row(sql, [setup], |row| row.try_into())?;
        Ok((model, messages, temperature))
    }

    /// The concept and the culture of imported rows, the most frequent first: as their claims name them, if they have
    /// any.
    pub fn imported_pairs(&self) -> Result<Vec<(String, String)>> {
        let sql = "WITH imported AS (
                       SELECT concepts.text AS concept, cultures.text AS culture, sum(freq) AS freq FROM raw
                       JOIN names AS concepts ON concepts.id = raw.concept JOIN names AS cultures ON cultures.id = raw.culture
                       WHERE import IS NOT NULL GROUP BY raw.concept, raw.culture),
                   named AS (
                       SELECT DISTINCT members.concept AS spelled, members.culture AS spelled_culture, claims.concept, claims.culture
                       FROM members JOIN claims ON position = claim)
                   SELECT coalesce(named.concept, imported.concept), coalesce(named.culture, imported.culture)
                   FROM imported LEFT JOIN named ON spelled = imported.concept AND spelled_culture = imported.culture
                   GROUP BY 1, 2 ORDER BY sum(freq) DESC, 1, 2";
        self.all(sql, [], |row| row.try_into())
    }

    pub fn has_imports(&self) -> Result<bool> {
        self.one("SELECT EXISTS (SELECT 1 FROM imports)", [])
    }

    /// The models whose crawl replies the dataset holds.
    pub fn crawling_models(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT model FROM setups WHERE purpose = ?
                   AND id IN (SELECT setup FROM replies WHERE key IS NOT NULL) ORDER BY model";
        self.all(sql, [Purpose::Crawl], |row| row.get(0))
    }

    pub fn spend_on(&self, model: &str, purpose: Purpose) -> Result<Spend> {
        let sql =
            "SELECT count(key), coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0), coalesce(sum(cost), 0)
                   FROM replies WHERE setup IN (SELECT id FROM setups WHERE model = ? AND purpose = ?)";
        let (answers, input_tokens, output_tokens, cost) =
            self.db.query_row(sql, (model, purpose), |row| row.try_into())?;
        Ok(Spend { answers, input_tokens, output_tokens, cost })
    }

    /// The occurrences that came from replies.
    pub fn crawled_count(&self) -> Result<u64> {
        self.one("SELECT count(*) FROM raw WHERE reply IS NOT NULL", [])
    }
}
