//! The table of models' prices.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use super::InputError;
use super::error::quoted;
use super::json::looks_like_json;
use super::source::Source;
use super::table::Table;
use super::values::plain_digits;

/// US dollars a million tokens.
#[derive(Debug, Clone, PartialEq)]
pub struct PriceRow {
    pub model: String,
    pub input: f64,
    pub output: f64,
    pub cached_input: Option<f64>,
}

pub fn read_prices(path: &Path) -> Result<Vec<PriceRow>, InputError> {
    let mut source = Source::open(path)?.small();
    if looks_like_json(&mut source)? { litellm_rows(path, &source.into_text()?) } else { rows(source) }
}

/// An entry of LiteLLM's `model_prices_and_context_window.json`, in dollars a token.
#[derive(Deserialize)]
struct LiteLlmEntry {
    input_cost_per_token: Option<f64>,
    output_cost_per_token: Option<f64>,
    cache_read_input_token_cost: Option<f64>,
}

fn litellm_rows(path: &Path, text: &str) -> Result<Vec<PriceRow>, InputError> {
    const FIX: &str = "Give LiteLLM's model_prices_and_context_window.json, or a table of model, input and output";
    let entries: BTreeMap<String, LiteLlmEntry> = serde_json::from_str(text)
        .map_err(|error| InputError::new(path, Some(error.line() as u64), format!("{error}. {FIX}")))?;
    // That file has 0 for a price that it does not know, and a free model would have no cap.
    let per_million = |price: Option<f64>| price.filter(|&price| price > 0.0).map(|price| (price * 1e12).round() / 1e6);
    let row = |(model, entry): (String, LiteLlmEntry)| {
        Some(PriceRow {
            model: model.to_lowercase(),
            input: per_million(entry.input_cost_per_token)?,
            output: per_million(entry.output_cost_per_token)?,
            cached_input: per_million(entry.cache_read_input_token_cost),
        })
    };
    let rows = Vec::from_iter(entries.into_iter().filter_map(row));
    if rows.is_empty() {
        return Err(InputError::new(path, None, format!("no model has a price here. {FIX}")));
    }
    Ok(rows)
}

pub fn parse_prices(label: &Path, text: &str) -> Result<Vec<PriceRow>, InputError> {
    rows(Source::from_bytes(label, text.as_bytes()))
}

fn rows(source: Source) -> Result<Vec<PriceRow>, InputError> {
    let (mut table, [model, input, output]) = Table::with_columns(source, ["model", "input", "output"])?;
    let cached = table.column(&["cached_input"])?;
    let (mut rows, mut models) = (Vec::new(), HashSet::new());
    while let Some(row) = table.next_row()? {
        let price = |column: usize| {
            dollars(row.get(column)).ok_or_else(|| {
                table.error(row.line, format!("{} is not a price. Write dollars like 0.15", quoted(row.get(column))))
            })
        };
        let model = row.get(model).trim().to_lowercase();
        if model.is_empty() || !models.insert(model.clone()) {
            let problem = format!("the model {} is blank or repeated. Give each one row", quoted(&model));
            return Err(table.error(row.line, problem));
        }
        let cached_input = cached.filter(|&column| !row.get(column).trim().is_empty()).map(price).transpose()?;
        rows.push(PriceRow { model, input: price(input)?, output: price(output)?, cached_input });
    }
    Ok(rows)
}

/// Takes a dollar sign and a decimal comma, but not "1,250", which could mean either of two amounts.
fn dollars(text: &str) -> Option<f64> {
    let number = plain_digits(text.trim_matches('$'));
    if number.split_once(',').is_some_and(|(whole, rest)| whole != "0" && rest.len() == 3) {
        return None;
    }
    number.replacen(',', ".", 1).parse().ok().filter(|price: &f64| price.is_finite() && *price >= 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prices_from_a_spreadsheet_read_like_clean_ones() {
        let rows = parse_prices(Path::new("p.csv"), "My prices\r\nModel;Input;Output\r\nBig-1;0,075;$1,5\r\n").unwrap();
        assert_eq!(rows, [PriceRow { model: "big-1".into(), input: 0.075, output: 1.5, cached_input: None }]);
    }

    #[test]
    fn litellms_file_gives_the_models_that_have_both_prices() {
        let text = r#"{"Big": {"input_cost_per_token": 3e-7, "output_cost_per_token": 1.2e-6, "mode": "chat"},
            "unknown": {"input_cost_per_token": 0, "output_cost_per_token": 0}, "picture": {"mode": "image"}}"#;
        let rows = litellm_rows(Path::new("p.json"), text).unwrap();
        assert_eq!(rows, [PriceRow { model: "big".into(), input: 0.3, output: 1.2, cached_input: None }]);
        let error = litellm_rows(Path::new("p.json"), "{\n\"big\": 1}").unwrap_err();
        assert!(error.to_string().starts_with("p.json:2: "), "{error}");
    }

    #[test]
    fn a_doubtful_price_names_its_line() {
        for price in ["1,250", "-1", "free", "", "NaN"] {
            let error = parse_prices(Path::new("p.csv"), &format!("model;input;output\nbig;1;{price}\n")).unwrap_err();
            assert!(error.to_string().starts_with("p.csv:2: "), "{error}");
        }
    }
}
