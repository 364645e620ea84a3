//! What a model's tokens cost.

use std::path::Path;
use std::sync::LazyLock;

use folkways_core::Usd;
use folkways_formats::{PriceRow, parse_prices};
use folkways_settings::{DefaultFile, Provider};
use folkways_store::Usage;
use serde::{Deserialize, Serialize};

/// What OpenAI adds to the input price for tokens that it writes to the prompt cache.
const CACHE_WRITE_SURCHARGE: f64 = 0.25;

/// US dollars a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Price {
    pub input: f64,
    pub cached_input: f64,
    pub output: f64,
}

impl Price {
    pub const FREE: Self = Self::new(0.0, 0.0);

    pub const fn new(input: f64, output: f64) -> Self {
        Self { input, cached_input: input, output }
    }

    pub fn built_in(model: &str, provider: Option<Provider>) -> Option<Self> {
        static ROWS: LazyLock<Vec<PriceRow>> = LazyLock::new(|| {
            parse_prices(Path::new(DefaultFile::PRICES.name), DefaultFile::PRICES.text).expect("the table is tested")
        });
        Self::listed(model, provider, &ROWS)
    }

    /// A row for the model at its provider, such as `groq/openai/gpt-oss-20b`, comes before one for the model alone.
    pub fn listed(model: &str, provider: Option<Provider>, rows: &[PriceRow]) -> Option<Self> {
        let exact = model.to_lowercase();
        let names = [exact.as_str(), family(&exact)];
        let hosted = provider.into_iter().flat_map(|provider| names.map(|name| format!("{provider}/{name}")));
        let row = hosted.chain(names.map(Into::into)).find_map(|name| rows.iter().find(|row| row.model == name));
        row.map(|row| Self {
            input: row.input,
            cached_input: row.cached_input.unwrap_or(row.input).min(row.input),
            output: row.output,
        })
    }

    pub fn halved_if(self, batched: bool) -> Self {
        let share = if batched { 0.5 } else { 1.0 };
        Self { input: self.input * share, cached_input: self.cached_input * share, output: self.output * share }
    }

    pub fn of(self, usage: Usage) -> Usd {
        let cached = usage.cached.min(usage.input);
        let fresh = (usage.input - cached) as f64 + usage.cache_written as f64 * CACHE_WRITE_SURCHARGE;
        let millionths = fresh * self.input + cached as f64 * self.cached_input + usage.output as f64 * self.output;
        Usd::from_dollars(millionths / 1e6)
    }
}

/// `openai/gpt-4o-mini-2024-07-18` costs what `gpt-4o-mini` does. Any other ending may be a costlier model.
fn family(model: &str) -> &str {
    let name = model.rsplit('/').next().unwrap_or(model);
    let is_date = |tail: &str| tail.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).eq("-0000-00-00".chars());
    match name.len().checked_sub(11).and_then(|at| name.split_at_checked(at)) {
        Some((family, tail)) if is_date(tail) => family,
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dated_or_routed_name_has_its_familys_price_and_a_variant_has_none() {
        let price = |model| Price::built_in(model, None);
        assert_eq!(
            price("openai/GPT-4o-mini-2024-07-18"),
            Some(Price { input: 0.15, cached_input: 0.075, output: 0.6 })
        );
        assert_eq!(price("gpt-4o-mini-audio"), None);
        assert_eq!(price("deepseek-v4-flash").map(|price| (price.input, price.output)), Some((0.3, 1.2)));
    }

    #[test]
    fn one_hosts_price_for_an_open_model_is_not_anothers() {
        let price = |provider| Price::built_in("openai/gpt-oss-20b", provider);
        assert!(price(Some(Provider::Groq)).is_some() && price(None).is_none());
    }

    #[test]
    fn cached_tokens_cost_their_own_price() {
        let price = Price { input: 2.0, cached_input: 0.5, output: 8.0 };
        let usage = Usage { input: 1000, cached: 400, output: 100, ..Usage::default() };
        assert_eq!(price.of(Usage { cache_written: 600, ..usage }), Usd::from_dollars(0.0025));
        assert_eq!(price.of(usage), Usd::from_dollars(0.0022));
        assert_eq!(price.halved_if(true).of(usage), Usd::from_dollars(0.0011));
    }
}
