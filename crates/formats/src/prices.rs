//! The table of models' prices.

use std::collections::HashSet;
use std::path::Path;

use super::InputError;
use super::error::quoted;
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
    rows(Source::open(path)?.small())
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
    fn a_doubtful_price_names_its_line() {
        for price in ["1,250", "-1", "free", "", "NaN"] {
            let error = parse_prices(Path::new("p.csv"), &format!("model;input;output\nbig;1;{price}\n")).unwrap_err();
            assert!(error.to_string().starts_with("p.csv:2: "), "{error}");
        }
    }
}
