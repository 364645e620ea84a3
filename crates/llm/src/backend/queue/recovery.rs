//! Replies that come after their attempt was given up for lost, because its worker or its coordinator seemed dead.

use folkways_core::{Result, counted};
use folkways_queue::{AbandonedRun, Address, AttemptStatus, DatasetId, RunId};
use serde::{Deserialize, Serialize};

use super::wire::Report;
use crate::cost::ledger::{PaidFor, RequestLedger, Terms};
use crate::model::price::Price;
use crate::request::params::ApiParams;

/// What is needed to pay for an attempt whose job is gone.
#[derive(Serialize, Deserialize)]
pub struct QueuedTerms {
    pub price: Price,
    #[serde(rename = "allowance")]
    pub max_tokens: u32,
    pub input_bytes: usize,
}

/// Stores what workers did for this dataset's earlier runs, so that it is not bought again.
pub fn collect_runs(ledger: &mut RequestLedger<'_>, address: &Address) -> Result<()> {
    let (store, control) = (ledger.store, ledger.control);
    for (run, database, unanswered) in store.queued().queued_runs(&ledger.model.name)? {
        let requests = counted(unanswered, "request");
        if unanswered > 0 {
            control.notice(format!("collecting {requests} that an earlier run left on the queue"));
        }
        let Some(mut left) = AbandonedRun::gather(address, RunId(run), &DatasetId::of(store.folder()), control)? else {
            // Another role, or a later run, may yet reach another database.
            let notice = if database == address.shown() {
                store.queued().forget_queued(run)?;
                "they are not there for this dataset, so they stay charged at their worst case".into()
            } else {
                format!("they are not found here, and stay charged at their worst case until a run uses {database}")
            };
            if unanswered > 0 {
                control.notice(notice);
            }
            continue;
        };
        ledger.commit(|ledger| {
            let unposted = store.queued().queued_attempts(run)?.into_iter().filter(|&attempt| attempt > left.posted);
            let unposted = Vec::from_iter(unposted.map(|attempt| (attempt, AttemptStatus::Unsent)));
            let replies = left.replies.drain(..).map(|reply| (reply.attempt, reply.status));
            for (attempt, status) in replies.chain(unposted) {
                settle_late(ledger, RunId(run), attempt, status, false)?;
            }
            store.queued().forget_queued(run)
        })?;
        left.clear()?;
    }
    Ok(())
}

/// Puts an attempt's true cost in place of its worst case, and stores its reply. A second call does nothing.
pub fn settle_late(
    ledger: &mut RequestLedger<'_>,
    run: RunId,
    attempt: u64,
    status: AttemptStatus,
    is_this_stages: bool,
) -> Result<()> {
    let Some((item, kept)) = ledger.store.queued().attempt::<QueuedTerms>(run.0, attempt)? else { return Ok(()) };
    tracing::debug!(attempt, request = %item.key, "settling an attempt that was counted as lost");
    let QueuedTerms { price, max_tokens, input_bytes } = kept;
    let terms = ledger.earlier_terms(ApiParams::default(), price, false, max_tokens, item.reserved);
    let report = match status {
        AttemptStatus::Lost => return Ok(()),
        AttemptStatus::Unsent => None,
        AttemptStatus::Reported(text) => match serde_json::from_str(&text) {
            Ok(report) => Some(report),
            Err(_) => return Ok(()),
        },
    };
    match report {
        // Of two answers to one request the first stands, and the other stays charged as it is.
        Some(Report::Replied { .. }) if ledger.stored(item.key)?.is_some() => {}
        Some(Report::Failed(fault)) if fault.may_be_billed() => {}
        Some(Report::Replied { address, params, body }) => {
            ledger.reopen(&terms, is_this_stages)?;
            let paid_for = PaidFor { asked: item.asked(), input_bytes, request: None };
            ledger.settle_from(&address, paid_for, &Terms { params, ..terms }, Ok(body))?;
        }
        Some(Report::Failed(_) | Report::Stopped { .. }) | None => {
            ledger.reopen(&terms, is_this_stages)?;
            ledger.release(&terms);
        }
    }
    ledger.store.queued().remove_queued(run.0, attempt)
}
