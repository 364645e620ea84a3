//! Replies that come after their attempt was given up for lost, because its worker or its coordinator seemed dead.

use folkways_core::{Result, counted};
use folkways_queue::{Fate, Home, Leftovers, RunId};
use serde::{Deserialize, Serialize};

use super::wire::Report;
use crate::books::{RequestLedger, Terms};
use crate::dialect::Dialect;
use crate::price::Price;

/// What is needed to pay for an attempt whose job is gone.
#[derive(Serialize, Deserialize)]
pub struct QueuedTerms {
    pub price: Price,
    pub allowance: u32,
    pub input_bytes: usize,
}

/// Stores what workers did for this dataset's earlier runs, so that it is not bought again.
pub fn collect_left_over(books: &mut RequestLedger<'_>) -> Result<()> {
    let (store, control) = (books.store, books.control);
    for (run, database, unanswered) in store.queued_runs(&books.model.name)? {
        let requests = counted(unanswered, "request");
        let Some(address) = books.model.queue() else {
            if unanswered > 0 {
                control.notice(format!(
                    "an earlier run left {requests} on the queue at {database}, charged at their worst case. \
                     With --queue, their replies would be collected instead of bought again"
                ));
            }
            continue;
        };
        if unanswered > 0 {
            control.notice(format!("collecting {requests} that an earlier run left on the queue"));
        }
        let Some(mut left) = Leftovers::gather(address, RunId(run), &Home::of(store.folder()), control)? else {
            // Another role, or a later run, may yet reach another database.
            let notice = if database == address.shown() {
                store.forget_queued(run)?;
                "they are not there for this dataset, so they stay charged at their worst case".into()
            } else {
                format!("they are not found here, and stay charged at their worst case until a run uses {database}")
            };
            if unanswered > 0 {
                control.notice(notice);
            }
            continue;
        };
        books.commit(|books| {
            let unposted = store.queued_attempts(run)?.into_iter().filter(|&attempt| attempt > left.posted);
            let unposted = Vec::from_iter(unposted.map(|attempt| (attempt, Fate::Unsent)));
            let replies = left.replies.drain(..).map(|reply| (reply.attempt, reply.fate));
            for (attempt, fate) in replies.chain(unposted) {
                settle_late(books, RunId(run), attempt, fate, false)?;
            }
            store.forget_queued(run)
        })?;
        left.clear()?;
    }
    Ok(())
}

/// Puts an attempt's true cost in place of its worst case, and stores its reply. A second call does nothing.
pub fn settle_late(
    books: &mut RequestLedger<'_>,
    run: RunId,
    attempt: u64,
    fate: Fate,
    is_this_stages: bool,
) -> Result<()> {
    let Some((item, kept)) = books.store.queued::<QueuedTerms>(run.0, attempt)? else { return Ok(()) };
    let QueuedTerms { price, allowance, input_bytes } = kept;
    let price = books.price_since(price, false);
    let terms = Terms { dialect: Dialect::new(false), price, batched: false, allowance, reserved: item.reserved };
    let report = match fate {
        Fate::Lost => return Ok(()),
        Fate::Unsent => None,
        Fate::Reported(text) => match serde_json::from_str(&text) {
            Ok(report) => Some(report),
            Err(_) => return Ok(()),
        },
    };
    match report {
        // Of two answers to one request the first stands, and the other stays charged as it is.
        Some(Report::Replied { .. }) if books.stored(item.key)?.is_some() => {}
        Some(Report::Failed(fault)) if fault.may_be_billed() => {}
        Some(Report::Replied { address, dialect, body }) => {
            books.reopen(&terms, is_this_stages)?;
            books.settle_from(&address, item.asked(), input_bytes, &Terms { dialect, ..terms }, Ok(body))?;
        }
        Some(Report::Failed(_) | Report::Stopped { .. }) | None => {
            books.reopen(&terms, is_this_stages)?;
            books.release(&terms);
        }
    }
    books.store.remove_queued(run.0, attempt)
}
