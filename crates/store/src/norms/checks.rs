//! The requests of `norms check`, whose cost the store keeps without their transcript.

use std::collections::HashSet;

use folkways_core::{Digest, Result};

use super::WITHHELD;
use crate::{Purpose, ReplyId, tables};

impl tables::Conversations<'_> {
    /// Treats this connection's later requests about transcripts as those of a check.
    ///
    /// Unless `is_kept`, each is blanked in the transaction that stores it, so its text never reaches the disk, and
    /// only [`Self::checked_body`] has its reply. Spend is recorded as for any other request.
    pub fn begin_check(&self, is_kept: bool) -> Result<()> {
        let purpose = Purpose::Norms;
        // Replies to an earlier command's batched or queued requests may arrive meanwhile.
        let is_ours = format!(
            "(SELECT purpose FROM setups WHERE id = NEW.setup) = '{purpose}' AND NEW.question NOT IN (SELECT * FROM owed)"
        );
        let triggers = if is_kept {
            format!(
                "CREATE TEMP TRIGGER keep_reply AFTER INSERT ON main.replies WHEN {is_ours}
                 BEGIN INSERT INTO kept_checks VALUES (NEW.id); END"
            )
        } else {
            format!(
                "CREATE TEMP TRIGGER blank_reply AFTER INSERT ON main.replies WHEN {is_ours} BEGIN
                     INSERT OR REPLACE INTO unkept SELECT NEW.key, NEW.body WHERE NEW.key IS NOT NULL;
                     UPDATE replies SET key = NULL, question = '{WITHHELD}', body = '{WITHHELD}' WHERE id = NEW.id;
                 END;
                 CREATE TEMP TRIGGER blank_failure AFTER INSERT ON main.failures WHEN {is_ours} BEGIN
                     UPDATE failures SET question = '{WITHHELD}', message = '{WITHHELD}' WHERE key = NEW.key;
                 END"
            )
        };
        Ok(self.db.execute_batch(&format!(
            "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON; PRAGMA cache_spill = OFF;
             CREATE TEMP TABLE unkept (key BLOB PRIMARY KEY, body TEXT NOT NULL);
             CREATE TEMP TABLE owed AS SELECT question FROM batch_items UNION SELECT question FROM queued;
             {triggers}"
        ))?)
    }

    /// The body of the answer to a request, whether it is stored or a check holds it in memory.
    pub fn checked_body(&self, key: Digest) -> Result<Option<String>> {
        if let Some((_, body)) = self.replies().reply(key)? {
            return Ok(Some(body));
        }
        if !self.one::<bool>("SELECT EXISTS (SELECT 1 FROM temp.sqlite_schema WHERE name = 'unkept')", [])? {
            return Ok(None);
        }
        self.maybe("SELECT body FROM unkept WHERE key = ?", [key])
    }

    /// The replies that hold a transcript from `norms check`. If there are no passages, every reply about a transcript
    /// is one.
    pub(crate) fn checked_replies(&self) -> Result<HashSet<ReplyId>> {
        let sql = "SELECT reply FROM kept_checks
                   UNION SELECT replies.id FROM setups CROSS JOIN replies ON setup = setups.id
                   WHERE purpose = ? AND NOT EXISTS (SELECT 1 FROM passages)";
        self.all(sql, [Purpose::Norms], |row| row.get(0))
    }
}
