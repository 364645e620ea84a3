//! One role's model, with its settings checked.

pub mod endpoint;
pub mod price;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use folkways_core::setting::{API_KEY_ENV, BASE_URL, BATCH, MODEL, PRICE_IN, PRICE_OUT, QUEUE, TEMPERATURE, TIMEOUT};
use folkways_core::{Error, Result, within};
use folkways_formats::read_prices;
use folkways_inference::DEFAULT_CHAT_MODEL;
use folkways_queue::Address;
use folkways_settings::credentials::{Body, add_credentials, take_credentials};
use folkways_settings::{ModelOptions, Provider, ProviderRow, Settings};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hint::Hint;
use crate::model::endpoint::Endpoint;
use crate::model::price::Price;
use crate::rate_limit::limiter::Limits;

const LOCAL_PREFIX: &str = "local:";
const DEFAULT_TIMEOUT: f64 = 180.0;
const MAX_TIMEOUT: f64 = 86_400.0;
const MAX_PRICE: f64 = 1e6;
/// The client sets these itself, and its accounting depends on them.
const RESERVED_FIELDS: [&str; 11] = [
    "model",
    "messages",
    "n",
    "stream",
    "max_tokens",
    "max_completion_tokens",
    "response_format",
    "temperature",
    "reasoning_effort",
    "logprobs",
    "top_logprobs",
];
/// These say how a request is routed or logged, not what is asked, so changing them buys nothing again.
const ROUTING_FIELDS: [&str; 9] = [
    "provider",
    "user",
    "metadata",
    "store",
    "service_tier",
    "safety_identifier",
    "prompt_cache_key",
    "prompt_cache_options",
    "keep_alive",
];

#[derive(Debug, Clone)]
pub struct Model {
    /// Part of each request's key.
    pub name: String,
    /// The user chose it; it is not the embedded default.
    pub named: bool,
    pub(crate) location: Location,
    pub provider: Option<Provider>,
    /// From the user's settings or table. The dataset remembers it.
    pub(crate) price: Option<Price>,
    pub(crate) limits: Limits,
    pub(crate) concurrency: Option<usize>,
    pub(crate) timeout: Duration,
    pub(crate) max_output_tokens: Option<u32>,
    pub(crate) batch: bool,
    pub(crate) body: BTreeMap<String, Value>,
    temperature: Option<f64>,
    reasoning_effort: Option<String>,
}

#[derive(Debug, Clone)]
pub(crate) enum Location {
    /// A hub name or a path.
    InProcess(String),
    Service(Box<Endpoint>),
    /// Either of those, on the workers of a queue.
    Workers(Address),
    /// A service that only the dataset names. Its stored replies are read, and nothing is sent there.
    Unconfirmed(String),
}

/// The settings that change what a model says, as they were asked for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Sampling {
    pub temperature: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_effort: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub logprobs: bool,
    #[serde(flatten)]
    extra: BTreeMap<String, Value>,
}

impl Model {
    /// The model that format 1 ran when none was named. Its datasets go on with it.
    pub const DEFAULT_OF_FORMAT_1: &str = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct";

    /// `role` is one of the roles in `settings`.
    pub fn check(role: &ModelOptions, settings: &Settings) -> Result<Self> {
        let options = settings.of_role(role);
        let name = options.model.as_deref().map_or_else(|| Self::unnamed(settings), |name| name.trim().to_owned());
        let queue = Address::check(options.queue.as_deref())?;
        let location = match name.strip_prefix(LOCAL_PREFIX) {
            _ if name.is_empty() || name == LOCAL_PREFIX => {
                return Err(Error::input(format!(
                    "{MODEL} is blank. Name a model, or leave it out to run the embedded one"
                )));
            }
            Some(_) if role.batch == Some(true) => {
                return Err(Error::input(format!("{BATCH} needs a service. Name its model with {MODEL}")));
            }
            Some(source) => queue.map_or_else(|| Location::InProcess(source.into()), Location::Workers),
            None if queue.is_some() && options.batch == Some(true) => {
                return Err(Error::input(format!(
                    "{BATCH} cannot go through a queue. Leave it out, or do without the queue by {QUEUE} ''"
                )));
            }
            None if let Some(queue) = queue => Location::Workers(queue),
            None if let Some(address) = &options.unconfirmed_service => Location::Unconfirmed(address.clone()),
            None => Location::Service(Endpoint::check(&options)?.into()),
        };
        let provider = match &location {
            Location::Service(endpoint) => endpoint.provider,
            _ => options.provider,
        };
        let batch = options.batch == Some(true) && matches!(location, Location::Service(_));
        if let Some(provider) = provider.filter(|provider| batch && !provider.row().batch) {
            return Err(Error::input(format!("{provider} does not have OpenAI's Batch API. Leave out {BATCH}")));
        }
        let price = if is_local(&name) { Some(Price::FREE) } else { price(&name, provider, &options, settings)? };
        let mut body = options.body.unwrap_or_default();
        // A program that uses this library may build serde_json to keep the order of keys.
        body.values_mut().for_each(Value::sort_all_objects);
        if let Some(field) = RESERVED_FIELDS.into_iter().find(|&field| body.contains_key(field)) {
            return Err(Error::input(format!(
                "the setting `body` cannot hold \"{field}\", which Folkways sets. Remove it"
            )));
        }
        let timeout = within(TIMEOUT, options.timeout.unwrap_or(DEFAULT_TIMEOUT), 0.001, MAX_TIMEOUT)?;
        Ok(Self {
            name,
            named: options.model.is_some(),
            batch,
            provider,
            location,
            price,
            limits: Limits {
                requests: options.rpm.map(Into::into),
                tokens: options.tpm.map(Into::into),
                counts_sum: ProviderRow::of(provider).counts_sum,
            },
            concurrency: options.concurrency.map(Into::into),
            timeout: Duration::from_secs_f64(timeout),
            max_output_tokens: options.max_output_tokens.map(Into::into),
            body,
            temperature: options.temperature.map(|value| within(TEMPERATURE, value, 0.0, 2.0)).transpose()?,
            reasoning_effort: options.reasoning_effort.filter(|level| !level.trim().is_empty()),
        })
    }

    /// Folkways runs it itself, here or on workers.
    pub fn in_process(&self) -> bool {
        is_local(&self.name)
    }

    /// The name of the model that runs when none is named.
    pub fn default_name() -> String {
        format!("{LOCAL_PREFIX}{DEFAULT_CHAT_MODEL}")
    }

    /// The one that runs when none is named for this dataset.
    pub fn unnamed(settings: &Settings) -> String {
        settings.kept_default_model.clone().unwrap_or_else(Self::default_name)
    }

    pub fn queue(&self) -> Option<&Address> {
        match &self.location {
            Location::Workers(address) => Some(address),
            _ => None,
        }
    }

    /// Safe to show and to store.
    pub fn address(&self) -> &str {
        match &self.location {
            Location::InProcess(_) => "the embedded model",
            Location::Service(endpoint) => endpoint.address(),
            Location::Workers(address) => address.shown(),
            Location::Unconfirmed(address) => address,
        }
    }

    /// Fails if the user has not said where requests go.
    pub(crate) fn require_service(&self) -> Result<()> {
        match &self.location {
            Location::Unconfirmed(address) => Err(self.unconfirmed(address)),
            _ => Ok(()),
        }
    }

    pub(crate) fn unconfirmed(&self, address: &str) -> Error {
        Error::input(format!(
            "this dataset asked {} at {address}, and nothing is sent to a service on a dataset's word alone. \
             Name the service with {BASE_URL} or {QUEUE}, and its key with {API_KEY_ENV} if it needs one",
            self.name
        ))
    }

    /// A tier of service that costs more than the model's usual price.
    pub(crate) fn premium_tier(&self) -> Option<&str> {
        self.body.get("service_tier")?.as_str().filter(|tier| !matches!(*tier, "auto" | "default" | "flex"))
    }

    /// Its price where the user has given none.
    pub(crate) fn list_price(&self) -> Option<Price> {
        match &self.location {
            Location::Service(endpoint) if self.provider_row().self_hosted && endpoint.is_loopback() => {
                // Ollama passes these on to its own paid service.
                (!self.name.ends_with("cloud")).then_some(Price::FREE)
            }
            Location::Service(endpoint) if endpoint.is_regional() => None,
            _ => Price::built_in(&self.name, self.provider).filter(|_| self.premium_tier().is_none()),
        }
    }

    pub(crate) fn provider_row(&self) -> &'static ProviderRow {
        ProviderRow::of(self.provider)
    }

    pub(crate) fn unusable(&self, cause: &str, hint: impl Display) -> Error {
        Error::service(format!(
            "cannot use {} at {}: {}. {hint}",
            self.name,
            self.address(),
            cause.trim_end_matches('.')
        ))
    }

    pub(crate) fn hint(&self, general: Hint) -> String {
        match &self.location {
            Location::Service(endpoint) if general == Hint::BadKey => endpoint.key_hint(),
            _ => general.to_string(),
        }
    }

    /// Adds the extra fields that are no part of a request's key.
    pub(crate) fn route(&self, body: &mut Body) {
        let routing = self.body.iter().filter(|(field, _)| ROUTING_FIELDS.contains(&field.as_str()));
        body.extend(routing.map(|(field, value)| (field.clone(), value.clone())));
        add_credentials(body, take_credentials(&mut self.body.clone()));
    }

    pub(crate) fn sampling(&self, default_temperature: f64) -> Sampling {
        let extra = sampling_fields(&self.body);
        let temperature = self.temperature.unwrap_or(default_temperature);
        Sampling { temperature, reasoning_effort: self.reasoning_effort.clone(), logprobs: false, extra }
    }
}

/// Whether Folkways itself runs the model of this name.
pub fn is_local(name: &str) -> bool {
    name.starts_with(LOCAL_PREFIX)
}

/// The extra fields that are part of a request's key.
pub fn sampling_fields(body: &Body) -> Body {
    let mut fields = body.clone();
    take_credentials(&mut fields);
    fields.retain(|field, _| !ROUTING_FIELDS.contains(&field.as_str()));
    fields
}

fn price(
    model: &str,
    provider: Option<Provider>,
    options: &ModelOptions,
    settings: &Settings,
) -> Result<Option<Price>> {
    let table = settings.budget.prices.as_deref().map(read_prices).transpose()?.unwrap_or_default();
    let listed = Price::listed(model, provider, &table);
    let input = options.price_in.map(|price| within(PRICE_IN, price, 0.0, MAX_PRICE)).transpose()?;
    let output = options.price_out.map(|price| within(PRICE_OUT, price, 0.0, MAX_PRICE)).transpose()?;
    match (input, output, listed.or_else(|| Price::built_in(model, provider))) {
        (None, None, _) => Ok(listed),
        (Some(input), Some(output), _) => Ok(Some(Price::new(input, output))),
        (input, output, Some(listed)) => {
            Ok(Some(Price::new(input.unwrap_or(listed.input), output.unwrap_or(listed.output))))
        }
        _ => Err(Error::input(format!("the price of {model} is not known, so give both {PRICE_IN} and {PRICE_OUT}"))),
    }
}
