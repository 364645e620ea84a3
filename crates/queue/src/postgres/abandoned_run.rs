//! What became of the requests that a dead coordinator had posted.

use std::time::Duration;

use folkways_core::{Control, Result};

use super::address::Address;
use super::database::Database;
use super::run::{BATCH, DatasetId, Reply, ReplyRow, RunId};

const POLL: Duration = Duration::from_millis(200);

pub struct AbandonedRun {
    /// The last attempt that reached the database. Any later one cost nothing.
    pub posted: u64,
    pub replies: Vec<Reply>,
    database: Database,
    run: RunId,
    is_ours: bool,
}

impl AbandonedRun {
    /// Takes back what no worker has, and waits for the rest.
    /// `None` if the run is gone, or is alive because this dataset is a copy of its own.
    pub fn gather(address: &Address, run: RunId, dataset: &DatasetId, control: &Control) -> Result<Option<Self>> {
        let mut database = Database::open(address, Vec::new(), control)?;
        let mut first_seen = None;
        let is_ours = loop {
            let sql = "SELECT home = $2, folkways.is_running(r), seen::text FROM folkways.runs r WHERE id = $1";
            let state: Option<(bool, bool, String)> = database.call_until_done(async |connection| {
                sqlx::query_as(sql).bind(run.0).bind(&dataset.digest).fetch_optional(connection).await
            })?;
            match state {
                None => return Ok(None),
                // The dataset's lock is ours, so a run from this very folder has ended, however lately it was seen.
                Some((is_ours, is_running, _)) if is_ours || !is_running => break is_ours,
                Some((_, _, seen)) if *first_seen.get_or_insert_with(|| seen.clone()) != seen => return Ok(None),
                Some(_) => pause(&mut database, control)?,
            }
        };
        let posted: Option<i64> = database.call_until_done(async |connection| {
            sqlx::query_scalar("SELECT folkways.withdraw($1)").bind(run.0).fetch_one(connection).await
        })?;
        let Some(posted) = posted else { return Ok(None) };
        loop {
            let heard = database.age().unwrap_or_default().as_secs_f64();
            let working: Option<i64> = database.call(async |connection| {
                sqlx::query("SELECT folkways.expire($1, $2)").bind(run.0).bind(heard).execute(&mut *connection).await?;
                sqlx::query_scalar("SELECT working FROM folkways.depth($1)").bind(run.0).fetch_one(connection).await
            })?;
            if working == Some(0) {
                break;
            }
            pause(&mut database, control)?;
        }
        let (mut replies, mut after) = (Vec::new(), 0);
        loop {
            let rows: Vec<ReplyRow> = database.call_until_done(async |connection| {
                let read = sqlx::query_as("SELECT * FROM folkways.read($1, $2, $3)");
                read.bind(run.0).bind(after).bind(BATCH as i32).fetch_all(connection).await
            })?;
            let Some(last) = rows.last() else { break };
            after = last.0;
            replies.extend(rows.into_iter().map(Reply::from));
        }
        tracing::debug!(run = run.0, posted, replies = replies.len(), "read an abandoned run");
        Ok(Some(Self { posted: posted.cast_unsigned(), replies, database, run, is_ours }))
    }

    /// Removes the run, once its replies are stored. A copy of the dataset leaves them for the original.
    pub fn clear(mut self) -> Result<()> {
        if self.is_ours {
            let close = sqlx::query("SELECT folkways.close($1)").bind(self.run.0);
            self.database.call(async |connection| close.execute(connection).await)?;
        }
        Ok(())
    }
}

fn pause(database: &mut Database, control: &Control) -> Result<()> {
    database.wait(POLL, None);
    Ok(control.check()?)
}
