//! What some requests will cost and how long they will take, worked out without sending any.

use std::time::Duration;

use folkways_core::{Result, Usd};
use folkways_store::{ReservedSpend, Store, Usage};
use serde::Serialize;

use crate::cost::budget::{Budget, Caps};
use crate::cost::learned::Learned;
use crate::model::Model;
use crate::model::price::Price;

/// Where no limit is given: a reply in five seconds, 64 at a time.
const ASSUMED_LATENCY: Duration = Duration::from_secs(5);
const ASSUMED_CONCURRENCY: usize = 64;
const ASSUMED_LOCAL_TOKENS_PER_SECOND: f64 = 100.0;
/// For the question, which unlike the prompt's fixed part is read each time.
const ASSUMED_LOCAL_READING: Duration = Duration::from_millis(250);

/// Some requests, and the tokens of all of them together.
#[derive(Debug, Clone, Copy, Default)]
pub struct Workload {
    pub requests: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

/// An estimate for one stage.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Forecast {
    /// Requests that have no stored answer.
    pub requests: u64,
    /// Tokens to send.
    pub input_tokens: u64,
    /// Tokens to receive, without any hidden reasoning.
    pub output_tokens: u64,
    /// Reasoning tokens on top of those, at the rate of this model's replies so far.
    pub reasoning_tokens: u64,
    /// Replies that will reach their output token limit, at that rate too.
    pub cut_replies: u64,
    /// `None` when the model's price is not known.
    pub cost_usd: Option<Usd>,
    /// Time, without any wait for a batch.
    pub seconds: f64,
}

impl Workload {
    /// A function that prices workloads for `model`.
    pub fn pricer(model: &Model, caps: Caps, store: &Store) -> Result<impl Fn(Self) -> ReservedSpend + use<>> {
        let price = Budget::open(caps, model, store)?.price.unwrap_or(Price::FREE).halved_if(model.batch);
        let learned = Learned::load(model, store)?;
        Ok(move |work: Self| ReservedSpend {
            cost: price.of(work.usage(&learned)),
            requests: work.requests.cast_signed(),
        })
    }

    fn usage(self, learned: &Learned) -> Usage {
        let output = self.output_tokens + learned.projected(learned.reasoning_tokens, self.requests);
        Usage { input: self.input_tokens, output, ..Usage::default() }
    }

    pub fn forecast(self, model: &Model, caps: Caps, store: &Store) -> Result<Forecast> {
        let Self { requests, input_tokens, output_tokens } = self;
        let price = Budget::open(caps, model, store)?.price;
        // An output token limit is about twice the usual reply, and counts against a limit on tokens in full.
        let max_tokens = model.max_output_tokens.map_or(output_tokens * 2 / requests.max(1), u64::from);
        let learned = Learned::load(model, store)?;
        let max_tokens = max_tokens.max(learned.output_limit.shared().into());
        let paced =
            model.limits.interval(model.limits.weight(input_tokens / requests.max(1), max_tokens)).as_secs_f64();
        let concurrency = model.concurrency.or((paced == 0.0).then_some(ASSUMED_CONCURRENCY));
        let crowded = concurrency.map_or(0.0, |at_once| ASSUMED_LATENCY.as_secs_f64() / at_once as f64);
        let seconds = match model.in_process() {
            true => {
                output_tokens as f64 / ASSUMED_LOCAL_TOKENS_PER_SECOND
                    + requests as f64 * ASSUMED_LOCAL_READING.as_secs_f64()
            }
            false => requests as f64 * paced.max(crowded),
        };
        let cost_usd = price.map(|price| price.halved_if(model.batch).of(self.usage(&learned)));
        let [reasoning_tokens, cut_replies] =
            [learned.reasoning_tokens, learned.cut_replies].map(|count| learned.projected(count, requests));
        Ok(Forecast {
            requests,
            input_tokens,
            output_tokens,
            reasoning_tokens,
            cut_replies,
            cost_usd,
            seconds: seconds.ceil(),
        })
    }
}

impl std::ops::Add for Workload {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            requests: self.requests + other.requests,
            input_tokens: self.input_tokens + other.input_tokens,
            output_tokens: self.output_tokens + other.output_tokens,
        }
    }
}

impl<'a> std::iter::Sum<&'a Self> for Forecast {
    fn sum<I: Iterator<Item = &'a Self>>(stages: I) -> Self {
        stages.fold(Self { cost_usd: Some(Usd::ZERO), ..Self::default() }, |sum, stage| Self {
            requests: sum.requests + stage.requests,
            input_tokens: sum.input_tokens + stage.input_tokens,
            output_tokens: sum.output_tokens + stage.output_tokens,
            reasoning_tokens: sum.reasoning_tokens + stage.reasoning_tokens,
            cut_replies: sum.cut_replies + stage.cut_replies,
            cost_usd: sum.cost_usd.zip(stage.cost_usd).map(|(sum, stage)| sum + stage),
            seconds: sum.seconds + stage.seconds,
        })
    }
}
