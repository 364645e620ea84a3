//! Records completion ids, to tell a reply that a gateway replayed from its cache from a new sample.

use folkways_core::{Digest, Id, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Answer, ReplyId, tables};

/// Whether a reply is a new sample.
pub enum Completion {
    New,
    /// An earlier reply has the same id, time and text.
    Replayed,
    /// The service reuses one id for different completions, so these earlier answers were wrongly taken for replays.
    Unnamed(Vec<Answer>),
}

#[derive(Deserialize)]
struct Stamp<'a> {
    id: String,
    #[serde(borrow)]
    created: Option<&'a RawValue>,
}

impl tables::Lineage<'_> {
    /// Records the completion id of a reply whose text is `text`, and classifies it.
    pub fn record_completion(&self, reply: ReplyId, text: &str) -> Result<Completion> {
        let body = self.replies().reply_body(reply)?;
        let Some(Stamp { id, created }) = serde_json::from_str(&body).ok().filter(|it: &Stamp<'_>| !it.id.is_empty())
        else {
            return Ok(Completion::New);
        };
        let name = Id(Digest::of([id.as_str(), created.map_or("", RawValue::get)]).short());
        let text_id = Id(Digest::of([text]).short());
        let range = "SELECT (SELECT min(saying) FROM completions WHERE name = ?1),
                         (SELECT max(saying) FROM completions WHERE name = ?1)";
        let (least, most): (Option<Id>, Option<Id>) =
            self.db.prepare_cached(range)?.query_row([name], |row| row.try_into())?;
        self.run("INSERT OR IGNORE INTO completions VALUES (?, ?, ?)", (reply, name, text_id))?;
        if least != most || least.is_none() {
            return Ok(Completion::New);
        }
        if least == Some(text_id) {
            let first = self
                .one::<ReplyId>("SELECT min(reply) FROM completions WHERE name = ? AND saying = ?", [name, text_id])?;
            return Ok(if first == reply { Completion::New } else { Completion::Replayed });
        }
        let sql =
            "SELECT reply FROM completions JOIN answers USING (reply) WHERE name = ? AND saying = ? ORDER BY reply";
        let earlier: Vec<ReplyId> = self.all(sql, (name, least), |row| row.get(0))?;
        earlier
            .into_iter()
            .skip(1)
            .map(|reply| self.raw().answer_of(reply))
            .collect::<Result<_>>()
            .map(Completion::Unnamed)
    }
}
