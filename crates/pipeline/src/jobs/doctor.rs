//! Tries a model with a few real requests, before a run depends on it.

use folkways_core::{Assertion, Control, Error, NameResolver, Result, Usd};
use folkways_llm::{Caps, LlmClient, Outcome, Price, Stop, Traffic, items};
use folkways_settings::{BudgetOptions, ModelOptions, Provider, ReplyFormat, Settings};
use folkways_store::Store;
use serde::Serialize;

use crate::crawl::Crawl;
use crate::dataset::Dataset;
use crate::recipe::{Job, Resolved};
use crate::verify::{gives_probabilities, trial_question};

const CONCEPTS: [&str; 2] = ["tea", "weddings"];
/// Leaves room to find the parameters and the output token limit.
const MAX_REQUESTS: u32 = 12;

/// What a few requests have shown.
#[derive(Debug, Clone, Serialize)]
pub struct Diagnosis {
    pub model: String,
    pub service: String,
    pub provider: Option<Provider>,
    /// The strictest way of asking for JSON that the service accepted.
    pub format: ReplyFormat,
    /// The last reply was JSON of the asked form and nothing else.
    pub follows_format: bool,
    /// The assertions that can be read in it.
    pub assertions: usize,
    pub token_probabilities: bool,
    /// As it was sent.
    pub reasoning_effort: Option<String>,
    /// In the last reply.
    pub reasoning_tokens: u64,
    pub rpm: Option<u64>,
    pub tpm: Option<u64>,
    /// US dollars a million tokens.
    pub price: Option<Price>,
    /// A thousand crawl requests like the last. `None` if no price is known and the service reports none.
    pub thousand_requests_usd: Option<Usd>,
    pub traffic: Traffic,
    pub stopped: Option<Stop>,
}

/// Asks the model that a crawl would use. Nothing is written to the dataset.
pub fn diagnose(dataset: &Dataset, settings: &Settings, control: &Control) -> Result<Diagnosis> {
    let mut settings = Resolved::new(settings, Job::Crawl, &Store::read_or_empty(dataset.folder())?)?.settings;
    settings.crawler = ModelOptions { batch: Some(false), ..settings.crawler };
    let crawl = Crawl::check(&settings, &NameResolver::new(Vec::new()).map_err(Error::input)?)?;
    let budget = BudgetOptions { max_requests: Some(MAX_REQUESTS), max_cost: None, ..settings.budget.clone() };
    let folder = tempfile::tempdir().map_err(|error| Error::storage(&error).with_source(error))?;
    let (model, store) = (&crawl.model, Store::write(folder.path())?);
    let mut client = LlmClient::open(&store, model, Caps::check(&budget)?, control)?;

    // The first request finds the parameters, so that the last shows what a run would pay.
    let [first, last] = CONCEPTS.map(|concept| crawl.trial_request(concept));
    let mut outcomes = client.ask_all("Trying the model", [first].into_iter())?;
    outcomes.extend(client.ask_all("Trying the model", [trial_question(model, &settings)?].into_iter())?);
    let before = client.traffic().clone();
    outcomes.extend(client.ask_all("Trying the model", [last.clone()].into_iter())?);
    let findings = client.findings(&last);
    let (traffic, stopped) = client.close();
    Traffic::unless_all_failed([&traffic]).map_err(|error| match &traffic.last_failure {
        Some(cause) => Error::service(format!("{} at {} gave no answer: {cause}", model.name, model.address())),
        None => error,
    })?;

    let answer = |at: usize| match &outcomes[at] {
        Some(Outcome::Answered { reply, text }) => Some((*reply, text.as_str())),
        _ => None,
    };
    let text = answer(2).map_or("", |answer| answer.1);
    let assertions = items::<Assertion>(text, "assertions", &["assertion"]).into_iter().flatten().flatten().count();
    let label = answer(1).map(|(reply, _)| store.replies().reply_body(reply)).transpose()?;
    let cost = traffic.cost_usd - before.cost_usd;
    Ok(Diagnosis {
        model: model.name.clone(),
        service: model.address().into(),
        provider: model.provider,
        format: findings.format,
        follows_format: assertions > 0 && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(),
        assertions,
        token_probabilities: label.is_some_and(|body| gives_probabilities(&body)),
        reasoning_effort: findings.reasoning_effort.map(Into::into),
        reasoning_tokens: traffic.reasoning_tokens - before.reasoning_tokens,
        rpm: findings.rpm,
        tpm: findings.tpm,
        price: findings.price,
        thousand_requests_usd: (answer(2).is_some() && (findings.price.is_some() || cost > Usd::ZERO))
            .then(|| Usd::from_dollars(cost.dollars() * 1000.0)),
        traffic,
        stopped,
    })
}
