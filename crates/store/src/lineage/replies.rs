//! Copies another store's replies with their assertions and cost, skipping those that are here already.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use folkways_core::{Assertion, Control, Digest, Reason, Result, Unit, Usd};
use rusqlite::types::Value;
use rusqlite::{Row, params_from_iter};

use super::Completion;
use crate::norms::WITHHELD;
use crate::{Account, Answer, FilterId, Json, Kept, OriginId, Purpose, ReplyId, Setup, SetupId, Store, tables};

const REPLIES: &str = "SELECT replies.id, replies.key, setup, digest, question, sample, origin, received, body,
                           input_tokens, output_tokens, usage_estimated, cost, model, answers.reply IS NOT NULL
                       FROM replies JOIN setups ON setups.id = setup LEFT JOIN answers ON reply = replies.id
                       ORDER BY replies.id";

/// Extracts the model's text from a reply's body.
pub type ExtractText = fn(&str) -> String;

struct Reply {
    id: ReplyId,
    key: Option<Digest>,
    setup: SetupId,
    setup_digest: Digest,
    question: String,
    sample: u32,
    origin: OriginId,
    received: u64,
    body: String,
    input_tokens: u64,
    output_tokens: u64,
    estimated: bool,
    cost: Usd,
    model: String,
    /// A crawl has parsed it.
    is_parsed: bool,
}

impl Reply {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (
            id,
            key,
            setup,
            setup_digest,
            question,
            sample,
            origin,
            received,
            body,
            input_tokens,
            output_tokens,
            estimated,
            cost,
            model,
            is_parsed,
        ) = row.try_into()?;
        Ok(Self {
            id,
            key,
            setup,
            setup_digest,
            question,
            sample,
            origin,
            received,
            body,
            input_tokens,
            output_tokens,
            estimated,
            cost,
            model,
            is_parsed,
        })
    }

    fn without_transcript(self, checks: &HashSet<ReplyId>) -> Self {
        if checks.contains(&self.id) {
            Self { key: None, question: WITHHELD.into(), body: WITHHELD.into(), ..self }
        } else {
            self
        }
    }

    fn named_by(&self, parts: &[&[u8]]) -> Digest {
        Digest::of([&self.setup_digest.0[..], self.question.as_bytes(), &self.sample.to_le_bytes()].iter().chain(parts))
    }

    /// Equal for all copies of one paid reply.
    fn copy_digest(&self) -> Digest {
        self.named_by(&[&self.received.to_le_bytes(), self.body.as_bytes()])
    }

    /// Also equal where two runs got the same text for the same request, as they do from a seeded model.
    fn text_digest(&self, extract_text: ExtractText) -> Digest {
        self.named_by(&[extract_text(&self.body).as_bytes()])
    }
}

/// What one source added.
#[derive(Default)]
pub struct CopyCounts {
    pub replies: u64,
    pub raw: u64,
}

impl tables::Lineage<'_> {
    pub fn copy_replies(&self, source: &Store, extract_text: ExtractText, control: &Control) -> Result<CopyCounts> {
        let (mut copies, mut texts) = (HashMap::<Digest, Vec<ReplyId>>::new(), HashSet::new());
        let (our_checks, their_checks) =
            (self.conversations().checked_replies()?, source.conversations().checked_replies()?);
        self.each(REPLIES, [], |row| {
            let reply = Reply::from_row(row)?.without_transcript(&our_checks);
            copies.entry(reply.copy_digest()).or_default().insert(0, reply.id);
            texts.extend(reply.is_parsed.then(|| reply.text_digest(extract_text)));
            Ok(control.check()?)
        })?;
        let (setups, origins) = (self.copy_setups(source)?, self.copy_origins(source)?);
        let (mut copied, mut filters) = (CopyCounts::default(), HashMap::new());
        let task = control.begin("Copying replies", source.one("SELECT count(*) FROM replies", [])?, Unit::Items);
        source.each(REPLIES, [], |row| {
            let reply = Reply::from_row(row)?.without_transcript(&their_checks);
            let id = match copies.get_mut(&reply.copy_digest()).and_then(Vec::pop) {
                Some(id) => id,
                None => {
                    copied.replies += 1;
                    self.copy_reply(&reply, setups[&reply.setup], origins[&reply.origin.0])?
                }
            };
            if reply.is_parsed && texts.insert(reply.text_digest(extract_text)) {
                let is_replayed =
                    matches!(self.record_completion(id, &extract_text(&reply.body))?, Completion::Replayed);
                copied.raw += self.copy_parsed(source, reply.id, id, is_replayed, &mut filters)?;
            }
            task.advance(1);
            Ok(control.check()?)
        })?;
        let refusal = "INSERT OR IGNORE INTO failures SELECT ?1, ?2, ?3, 1, ?4 WHERE NOT EXISTS (SELECT 1 FROM replies WHERE key = ?1)";
        // A refusal is identified by its key, so its transcript can be left out.
        let refused = "SELECT key, setup, iif(purpose = ?1, ?2, question), iif(purpose = ?1, ?2, message)
                       FROM failures JOIN setups ON setups.id = setup WHERE refused";
        source.each(refused, (Purpose::Norms, WITHHELD), |row| {
            let (key, setup, question, message): (Digest, SetupId, String, String) = row.try_into()?;
            self.run(refusal, (key, setups.get(&setup), question, message))
        })?;
        self.copy_unknown_costs(source)?;
        self.claims().inherit_taxonomy(source.claims().taxonomy()?)?;
        copied.raw += self.conversations().copy_norms(source)?;
        self.copy_rows(source, "rechecks", "claim, verdict, reason, model")?;
        self.copy_rows(source, "cleared", "wording, recipe")?;
        self.copy_rows(source, "sheet_claims", "row, shown")?;
        self.copy_rows(source, "inferences", "key, value")?;
        Ok(copied)
    }

    fn copy_setups(&self, source: &Store) -> Result<HashMap<SetupId, SetupId>> {
        let mut setups = HashMap::new();
        source.each("SELECT id, digest, purpose, model, messages, sampling FROM setups", [], |row| {
            let (id, digest, purpose, model, messages, sampling): (_, _, _, String, String, String) = row.try_into()?;
            setups.insert(
                id,
                self.replies().setup_id(&Setup {
                    digest,
                    purpose,
                    model: &model,
                    messages: &messages,
                    sampling: &sampling,
                })?,
            );
            Ok(())
        })?;
        Ok(setups)
    }

    fn copy_origins(&self, source: &Store) -> Result<HashMap<i64, OriginId>> {
        let sql = "SELECT replies.origin, description FROM (SELECT DISTINCT origin FROM replies) AS replies
                   LEFT JOIN origins ON origins.id = origin";
        let origins: Vec<(i64, String)> = source.all(sql, [], |row| row.try_into())?;
        origins.into_iter().map(|(id, description)| Ok((id, self.replies().origin_id(&description)?))).collect()
    }

    /// If this store already has an answer to the request, that one stays the cached answer.
    fn copy_reply(&self, reply: &Reply, setup: SetupId, origin: OriginId) -> Result<ReplyId> {
        let Reply {
            key, question, sample, received, body, input_tokens, output_tokens, estimated, cost, model, ..
        } = reply;
        let sql = "INSERT INTO replies VALUES (
                       NULL, (SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM replies WHERE key = ?1)), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let row = (key, setup, question, sample, origin, received, input_tokens, output_tokens, estimated, cost, body);
        let id = ReplyId(self.insert(sql, row)?);
        self.run("DELETE FROM failures WHERE key = ?", [key])?;
        let (input_tokens, output_tokens, estimated) = (*input_tokens, *output_tokens, u64::from(*estimated));
        self.add_merged_spend(
            model,
            &Account { replies: 1, estimated, input_tokens, output_tokens, spent: *cost, ..Account::default() },
        )?;
        Ok(id)
    }

    /// Copies the parsed assertions of reply `from` in `source`, and returns how many were kept.
    fn copy_parsed(
        &self,
        source: &Store,
        from: ReplyId,
        reply: ReplyId,
        is_replayed: bool,
        filters: &mut HashMap<FilterId, FilterId>,
    ) -> Result<u64> {
        let answer = source.raw().answer_of(from)?;
        let filter = match filters.entry(answer.filter) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => *unknown.insert(self.copy_filter(source, answer.filter)?),
        };
        let name = |id: Option<_>| id.map(|id| self.raw().name_id(&source.raw().name(id)?)).transpose();
        let (concept, culture) = (name(answer.concept)?, name(answer.culture)?);

        let sql = "SELECT concepts.text, cultures.text, assertion, original, language, coalesce(attributes, '{}')
                   FROM raw LEFT JOIN raw_attributes ON raw_attributes.raw = raw.id
                   JOIN names AS concepts ON concepts.id = concept JOIN names AS cultures ON cultures.id = culture
                   WHERE reply = ? ORDER BY raw.id";
        let mut kept: Vec<_> = source.all(sql, [from], |row| {
            let (concept, culture, text, original, language, Json(attributes)) = row.try_into()?;
            Ok(Kept { assertion: Assertion { concept, culture, text }, original, language, attributes })
        })?;
        let sql = "SELECT concept, culture, assertion, reason FROM rejections WHERE reply = ? ORDER BY rowid";
        let mut rejected: Vec<_> = source.all(sql, [from], |row| {
            let (concept, culture, text, reason) = row.try_into()?;
            Ok((Assertion { concept, culture, text }, reason))
        })?;
        if is_replayed {
            rejected.extend(kept.drain(..).map(|kept| (kept.assertion, Reason::Replayed)));
        }
        self.raw().put_answer(&Answer { reply, concept, culture, filter, ..answer }, &kept, &rejected)?;
        Ok(kept.len() as u64)
    }

    fn copy_filter(&self, source: &Store, filter: FilterId) -> Result<FilterId> {
        let sql = "SELECT reader, rules FROM filters WHERE id = ?";
        let (reader, rules): (String, String) = source.db.query_row(sql, [filter], |row| row.try_into())?;
        let find = "SELECT id FROM filters WHERE reader = ? AND rules = ?";
        let id = self.intern(find, "INSERT INTO filters (reader, rules) VALUES (?, ?)", [&reader, &rules])?;
        Ok(FilterId(id as u32))
    }

    fn add_merged_spend(&self, model: &str, change: &Account) -> Result<()> {
        self.accounts().add_to_account(model, change)?;
        let sql = "INSERT INTO carried VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET requests = requests + ?2, spent = spent + ?3";
        self.run(sql, (model, change.replies + change.unknown, change.spent))
    }

    fn copy_unknown_costs(&self, source: &Store) -> Result<()> {
        let known = self.unknown_costs()?;
        for (key, (attempts, cost)) in source.lineage().unknown_costs()? {
            let (had_attempts, had_cost) = known.get(&key).copied().unwrap_or_default();
            if attempts > had_attempts && key.0 != self.dataset_id()? {
                self.run(
                    "INSERT OR REPLACE INTO carried_losses VALUES (?, ?, ?, ?)",
                    (&key.0, &key.1, attempts, cost),
                )?;
                self.add_merged_spend(
                    &key.1,
                    &Account { unknown: attempts - had_attempts, spent: cost - had_cost, ..Account::default() },
                )?;
            }
        }
        Ok(())
    }

    /// The attempts of unknown cost and their charge, by the dataset that made them and the model.
    fn unknown_costs(&self) -> Result<BTreeMap<(String, String), (u64, Usd)>> {
        let sql = "SELECT dataset, model, attempts, cost FROM carried_losses
                   UNION ALL
                   SELECT (SELECT json_extract(value, '$') FROM notes WHERE name = 'identity'), model,
                       unknown - (SELECT coalesce(sum(attempts), 0) FROM carried_losses WHERE model = accounts.model),
                       spent - (SELECT coalesce(sum(cost), 0) FROM carried_losses WHERE model = accounts.model)
                           - (SELECT coalesce(sum(cost), 0) FROM replies JOIN setups ON setups.id = setup
                              WHERE model = accounts.model)
                   FROM accounts WHERE unknown > 0";
        self.all(sql, [], |row| {
            let (dataset, model, attempts, cost) = row.try_into()?;
            Ok(((dataset, model), (attempts, cost)))
        })
    }

    /// Adds the rows of a table that refers to no other, where this store has none with their key.
    pub(crate) fn copy_rows(&self, source: &Store, table: &str, columns: &str) -> Result<()> {
        let count = columns.split(',').count();
        let add = format!("INSERT OR IGNORE INTO {table} ({columns}) VALUES ({})", vec!["?"; count].join(", "));
        source.each(&format!("SELECT {columns} FROM {table}"), [], |row| {
            let values = (0..count).map(|at| row.get(at)).collect::<rusqlite::Result<Vec<Value>>>()?;
            self.run(&add, params_from_iter(values))
        })
    }
}
