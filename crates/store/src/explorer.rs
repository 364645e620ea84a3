//! What the explorer reads: a claim's sources, one reply, and counts by round and by purpose.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::SystemTime;

use folkways_core::{Member, Result, Usd, Verdict};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::norms::WITHHELD;
use super::verdicts::{COLUMNS, verdict};
use super::{Json, NameId, Purpose, RawAssertion, STORE_FILE, Store};
use crate::tables;

/// What one round of the crawl brought.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct Round {
    /// From 1.
    pub round: u32,
    pub replies: u64,
    /// Raw assertions that the filter kept.
    pub raw: u64,
    /// Spellings of concepts that no earlier round's assertions had.
    pub new_concepts: u64,
    /// The same for cultures.
    pub new_cultures: u64,
}

/// What one model was paid for one kind of work.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Spend {
    #[schemars(with = "String")]
    pub purpose: Purpose,
    pub model: String,
    pub replies: u64,
    /// Sent and received.
    pub tokens: u64,
    pub cost_usd: Usd,
}

/// A prompt and its reply.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Exchange {
    pub id: u64,
    #[schemars(with = "String")]
    pub purpose: Purpose,
    pub model: String,
    /// The whole prompt.
    pub messages: Vec<Message>,
    /// Which sample of the prompt, from 0.
    pub sample: u32,
    /// When, in Unix seconds.
    pub received: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Usd,
    /// The service's answer, verbatim.
    pub body: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub role: String,
    pub content: String,
}

/// Identifies the store's file, to detect that it was deleted and created again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileIdentity(Option<SystemTime>, u64);

impl Store {
    /// `None` while there is no store in `folder`.
    pub fn file_identity(folder: &Path) -> Option<FileIdentity> {
        let file = folder.join(STORE_FILE).metadata().ok()?;
        #[cfg(unix)]
        let number = std::os::unix::fs::MetadataExt::ino(&file);
        #[cfg(not(unix))]
        let number = 0;
        Some(FileIdentity(file.created().ok(), number))
    }
}

impl tables::Views<'_> {
    /// Indexes the raw assertions by name. It is created with the first claims, so that it does not slow the first
    /// crawl.
    pub(super) fn index_sources(&self) -> Result<()> {
        Ok(self.db.execute_batch("CREATE INDEX IF NOT EXISTS raw_by_names ON raw (concept, culture)")?)
    }

    /// Each occurrence of these members, in the members' order and then oldest first.
    pub fn occurrences(&self, members: &[Member]) -> Result<Vec<RawAssertion>> {
        let mut by_names = BTreeMap::<(&str, &str), Vec<&str>>::new();
        for Member { assertion, .. } in members {
            by_names.entry((&assertion.concept, &assertion.culture)).or_default().push(&assertion.text);
        }
        let condition = "concepts.text = ? AND cultures.text = ? AND assertion IN (SELECT value FROM json_each(?))";
        let mut found = Vec::new();
        for ((concept, culture), sentences) in by_names {
            self.raw_where(condition, (concept, culture, Json(sentences)), |raw| {
                found.push(raw);
                Ok(())
            })?;
        }
        let ranks: HashMap<_, _> = members.iter().enumerate().map(|(rank, member)| (member.id, rank)).collect();
        found.sort_by_key(|raw| ranks.get(&raw.id));
        Ok(found)
    }

    /// The last raw assertions to arrive, the newest first.
    pub fn latest_raw(&self, count: usize) -> Result<Vec<RawAssertion>> {
        let mut latest = Vec::new();
        self.raw_where("raw.id IN (SELECT id FROM raw ORDER BY id DESC LIMIT ?)", [count], |raw| {
            latest.insert(0, raw);
            Ok(())
        })?;
        Ok(latest)
    }

    /// The newest first. Verdicts are never removed, so their positions have no gaps.
    pub fn latest_verdicts(&self, offset: usize, count: usize) -> Result<Vec<Verdict>> {
        let end = self.claims().revision()?.verdicts.saturating_sub(offset as u64);
        let sql = format!("SELECT {COLUMNS} FROM verdicts WHERE position <= ? ORDER BY position DESC LIMIT ?");
        self.all(&sql, (end, count), verdict)
    }

    /// The question and the body of a request about a transcript are withheld.
    pub fn prompt_and_reply(&self, id: u64) -> Result<Option<Exchange>> {
        let sql = "SELECT purpose, model, messages, iif(purpose = ?1, ?2, question), sample, received, input_tokens,
                       output_tokens, cost, iif(purpose = ?1, ?2, body)
                   FROM replies JOIN setups ON setups.id = setup WHERE replies.id = ?3";
        let found: Vec<Exchange> = self.all(sql, (Purpose::Norms, WITHHELD, id.cast_signed()), |row| {
            let (purpose, model, Json(fixed), content, sample, received, input_tokens, output_tokens, cost_usd, body) =
                row.try_into()?;
            let messages = [fixed, vec![Message { role: "user".into(), content }]].concat();
            Ok(Exchange { id, purpose, model, messages, sample, received, input_tokens, output_tokens, cost_usd, body })
        })?;
        Ok(found.into_iter().next())
    }

    /// A cheap value that changes whenever a job adds to the dataset.
    pub fn change_marker(&self) -> Result<String> {
        let sql = "SELECT json_array((SELECT max(id) FROM replies), (SELECT max(id) FROM raw),
                       (SELECT max(rowid) FROM rejections), (SELECT max(id) FROM filters), (SELECT count(*) FROM failures),
                       (SELECT sum(spent + reserved + retries) FROM accounts), (SELECT sum(requests) FROM batches))";
        Ok(format!("{} {} {:?}", self.one::<String>(sql, [])?, self.claims().revision()?.claims, self.max_cost()?))
    }

    pub fn rounds(&self) -> Result<Vec<Round>> {
        let mut rounds = BTreeMap::<u32, Round>::new();
        let [mut concepts, mut cultures] = [HashMap::<NameId, u32>::new(), HashMap::new()];
        self.raw().each_answer(|answer, mentions| {
            let round = rounds.entry(answer.round).or_insert(Round { round: answer.round, ..Round::default() });
            round.replies += 1;
            round.raw += mentions.len() as u64;
            for mention in mentions {
                for first in [concepts.entry(mention.concept), cultures.entry(mention.culture)] {
                    first.and_modify(|first| *first = answer.round.min(*first)).or_insert(answer.round);
                }
            }
        })?;
        concepts.into_values().for_each(|first| rounds.entry(first).or_default().new_concepts += 1);
        cultures.into_values().for_each(|first| rounds.entry(first).or_default().new_cultures += 1);
        Ok(rounds.into_values().collect())
    }

    /// The most expensive first.
    pub fn spend_by_model(&self) -> Result<Vec<Spend>> {
        let sql = "SELECT purpose, model, sum(replies), sum(tokens), sum(cost) FROM setups JOIN (
                       SELECT setup, count(*) AS replies, sum(input_tokens + output_tokens) AS tokens, sum(cost) AS cost
                       FROM replies GROUP BY setup
                   ) ON setups.id = setup GROUP BY purpose, model ORDER BY 5 DESC, 4 DESC";
        self.all(sql, [], |row| {
            let (purpose, model, replies, tokens, cost_usd) = row.try_into()?;
            Ok(Spend { purpose, model, replies, tokens, cost_usd })
        })
    }
}
