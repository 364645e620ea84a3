//! The prompts and settings behind the stored replies, from which a recipe is inferred.

use std::collections::HashMap;

use folkways_core::Result;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::unpriced::SERVICE;
use super::{Json, Purpose, SetupId};
use crate::tables;

/// `S` holds the sampling settings.
pub struct PastSetup<S> {
    pub model: String,
    /// The prompt's prefix.
    pub fixed: String,
    pub sampling: S,
}

#[derive(Deserialize)]
struct Message {
    content: String,
}

fn past_setup<S: DeserializeOwned>(row: &rusqlite::Row<'_>) -> rusqlite::Result<(SetupId, PastSetup<S>)> {
    let (id, model, Json(messages), Json(sampling)): (_, _, Json<Vec<Message>>, _) = row.try_into()?;
    Ok((id, PastSetup { model, fixed: messages.into_iter().map(|message| message.content).collect(), sampling }))
}

impl tables::Replies<'_> {
    pub fn past_setups<S: DeserializeOwned>(&self, purpose: Purpose) -> Result<HashMap<SetupId, PastSetup<S>>> {
        self.all("SELECT id, model, messages, sampling FROM setups WHERE purpose = ?", [purpose], past_setup)
    }

    pub fn has_setup(&self, purpose: Purpose) -> Result<bool> {
        Ok(self.maybe::<i64>("SELECT id FROM setups WHERE purpose = ? LIMIT 1", [purpose])?.is_some())
    }

    /// The setup of the latest reply of `model` for this purpose.
    pub fn last_setup<S: DeserializeOwned>(&self, model: &str, purpose: Purpose) -> Result<Option<PastSetup<S>>> {
        let sql = "SELECT setup, model, messages, sampling FROM replies CROSS JOIN setups ON setups.id = setup
                   WHERE model = ? AND purpose = ? ORDER BY replies.id DESC LIMIT 1";
        Ok(self.all::<_, Vec<_>>(sql, (model, purpose), past_setup)?.pop().map(|found| found.1))
    }

    /// The prefix and the question of each request to translate that `model` has answered, the latest first.
    pub fn past_translations(&self, model: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT coalesce(json_extract(messages, '$[0].content'), ''), question FROM replies
                   JOIN setups ON setups.id = setup WHERE model = ? AND purpose = ? ORDER BY replies.id DESC";
        self.all(sql, (model, Purpose::Translate), |row| row.try_into())
    }

    /// Where the latest reply of `model` came from.
    pub fn last_service(&self, model: &str) -> Result<Option<String>> {
        let sql = format!(
            "SELECT {SERVICE} FROM replies CROSS JOIN setups ON setups.id = setup
             CROSS JOIN origins ON origins.id = origin WHERE model = ? ORDER BY replies.id DESC LIMIT 1"
        );
        self.maybe(&sql, [model])
    }

    /// The rules that the latest crawl reply was read under.
    pub fn last_filter<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let sql = "SELECT rules FROM filters WHERE id = (SELECT filter FROM answers ORDER BY reply DESC LIMIT 1)";
        Ok(self.maybe::<Json<T>>(sql, [])?.map(|rules| rules.0))
    }

    /// The concept and the culture of each subject that a first round asked about, in that order.
    pub fn seeds_asked(&self) -> Result<Vec<(Option<String>, Option<String>)>> {
        let sql = "SELECT concepts.text, cultures.text
                   FROM (SELECT concept, culture, min(reply) AS first FROM answers WHERE round = 1 GROUP BY 1, 2)
                   LEFT JOIN names AS concepts ON concepts.id = concept
                   LEFT JOIN names AS cultures ON cultures.id = culture ORDER BY first";
        self.all(sql, [], |row| row.try_into())
    }
}
