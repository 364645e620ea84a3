//! What a model's tokens cost.

use std::path::Path;

use folkways_core::Usd;
use folkways_formats::{PriceRow, parse_prices};
use folkways_settings::DefaultFile;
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

    pub fn built_in(model: &str) -> Option<Self> {
        let rows = parse_prices(Path::new(DefaultFile::PRICES.name), DefaultFile::PRICES.text);
        Self::listed(model, &rows.expect("the built-in table is tested"))
    }

    pub fn listed(model: &str, rows: &[PriceRow]) -> Option<Self> {
        let exact = model.to_lowercase();
        let row =
            [exact.as_str(), family(&exact)].into_iter().find_map(|name| rows.iter().find(|row| row.model == name));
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
        let price = Price::built_in;
        assert_eq!(price("openai/GPT-4o-mini-2024-07-18"), Some(Price::new(0.15, 0.60)));
        assert_eq!(price("gpt-4o-mini-audio"), None);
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
