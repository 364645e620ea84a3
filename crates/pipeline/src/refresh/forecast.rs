//! Estimates the remaining cost of a refresh. Where the new model has answered, its measured usage replaces the guess.

use folkways_core::{Control, Result, Usd};
use folkways_llm::{Caps, Forecast, Workload};
use folkways_settings::Judge;
use folkways_store::lineage::Spend;
use folkways_store::{Purpose, Store};

use super::Rechecker;
use crate::consolidate::Consolidation;
use crate::crawl::Crawl;

/// How the usage of stored answers is turned into money.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pricing {
    /// At today's prices, which may differ from what was paid.
    Listed,
    /// At what a finished sample was billed, with any discount for cached prompts.
    Billed,
}

/// The forecasts of all that the crawling model is asked, and of consolidation.
pub fn forecast(
    crawl: &Crawl,
    consolidation: &Consolidation,
    rechecker: Option<&Rechecker<'_>>,
    [old, new]: [&Store; 2],
    caps: Caps,
    pricing: Pricing,
) -> Result<(Forecast, Option<Forecast>)> {
    let (model, questions) = (&crawl.model, crawl.questions());
    let measured = |guess: Workload, spend: Spend| -> Result<Forecast> {
        if spend.answers == 0 {
            return guess.forecast(model, caps, new);
        }
        let whole = |part: u64| scaled(part, guess.requests, spend.answers);
        let (input_tokens, output_tokens) = (whole(spend.input_tokens), whole(spend.output_tokens));
        let mut forecast = Workload { input_tokens, output_tokens, ..guess }.forecast(model, caps, new)?;
        if pricing == Pricing::Billed && spend.cost > Usd::ZERO {
            forecast.cost_usd =
                Some(Usd::from_dollars(spend.cost.dollars() * guess.requests as f64 / spend.answers as f64));
        }
        Ok(forecast)
    };
    let (workload, mut assertions) = crawl.workload(new)?;
    let spend = new.lineage().spend_on(&model.name, Purpose::Crawl)?;
    if spend.answers > 0 {
        assertions = scaled(new.lineage().crawled_count()?, workload.requests, spend.answers);
    }
    let mut asking = vec![measured(workload, spend)?];

    if let Some(rechecker) = rechecker {
        let (claims, spend) = (old.lineage().claim_ids()?, new.lineage().spend_on(&model.name, Purpose::Recheck)?);
        let kept = new.lineage().inherited_ids()?.intersection(&claims).count() as u64;
        // The share of claims not repeated so far, or all of them before any answer.
        let unsaid = match spend.answers {
            0 if pricing == Pricing::Listed => claims.len() as u64 - kept,
            rechecked => scaled(claims.len() as u64, rechecked, rechecked + kept),
        };
        let wanted = scaled(unsaid, questions.requests, questions.all_requests).saturating_sub(spend.answers);
        asking.push(measured(rechecker.workload(wanted), spend)?);
    }

    let Some(judge) = consolidation.model() else { return Ok((asking.iter().sum(), None)) };
    let mut judging = consolidation.backlog(new, &[], &Control::default())? + consolidation.workload(assertions);
    if consolidation.judge() == Judge::Model && assertions > 0 {
        // The judge also compares the old and new claims that are worded differently: about as many again.
        judging = judging + consolidation.workload(assertions);
    }
    // A sample's requests are less full, so their usage is only a lower bound. It matters for a reasoning model.
    for purpose in [Purpose::Judge, Purpose::Summarize] {
        let spend = new.lineage().spend_on(&judge.name, purpose)?;
        judging.input_tokens = judging.input_tokens.max(scaled(spend.input_tokens, judging.requests, spend.answers));
        judging.output_tokens = judging.output_tokens.max(scaled(spend.output_tokens, judging.requests, spend.answers));
    }
    Ok((asking.iter().sum(), Some(judging.forecast(judge, caps, new)?)))
}

/// `amount` × `times` / `per`, and 0 where there is nothing to divide by.
fn scaled(amount: u64, times: u64, per: u64) -> u64 {
    if per == 0 { 0 } else { (amount as f64 * times as f64 / per as f64).round() as u64 }
}
