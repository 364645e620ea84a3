//! Numbers as spreadsheets write them, with a decimal point or a decimal comma.

use folkways_formats::values::plain_digits;

const MISSING: [&str; 16] =
    ["", "#null!", "#n/a", "#div/0!", "#value!", "na", "n/a", "n.a.", "nan", "null", "none", "-", "–", "—", ".", ".."];
/// Past this, a square would overflow.
const LARGEST: f64 = 1e100;

#[derive(Debug, PartialEq)]
pub enum Cell {
    Missing,
    Text,
    /// Its value if a point marks decimals, and if a comma does. One at least is there.
    Number(Option<f64>, Option<f64>),
}

impl Cell {
    pub fn of(cell: &str) -> Self {
        if MISSING.iter().any(|mark| cell.eq_ignore_ascii_case(mark)) {
            return Self::Missing;
        }
        let bare = plain_digits(cell).trim_end_matches('%').trim_end().replace('−', "-");
        match (parse(&bare, '.', ','), parse(&bare, ',', '.')) {
            (None, None) => Self::Text,
            (with_point, with_comma) => Self::Number(with_point, with_comma),
        }
    }
}

fn parse(text: &str, decimal: char, thousands: char) -> Option<f64> {
    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, ""));
    let groups = Vec::from_iter(whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']));
    let first = groups[0].trim_start_matches(['-', '+']);
    let is_grouped =
        (1..=3).contains(&first.len()) && !first.starts_with('0') && groups[1..].iter().all(|it| it.len() == 3);
    let plain = if fraction.is_empty() { groups.concat() } else { format!("{}.{fraction}", groups.concat()) };
    plain.parse().ok().filter(|number: &f64| (groups.len() == 1 || is_grouped) && number.abs() < LARGEST)
}

/// The decimal marks that a table is seen to use. They settle what "1,234" means.
pub struct Marks {
    point: bool,
    comma: bool,
}

impl Marks {
    pub fn of<'a>(cells: impl Iterator<Item = &'a str>) -> Self {
        cells.map(Cell::of).fold(Self { point: false, comma: false }, |seen, cell| Self {
            point: seen.point || matches!(cell, Cell::Number(Some(_), None)),
            comma: seen.comma || matches!(cell, Cell::Number(None, Some(_))),
        })
    }

    /// The complaint follows the cell's text in a sentence.
    pub fn read(&self, cell: &str) -> Result<Option<f64>, &'static str> {
        match Cell::of(cell) {
            Cell::Missing => Ok(None),
            Cell::Text => Err("which is no number. Write one, or leave the cell blank."),
            Cell::Number(with_point @ Some(_), with_comma @ Some(_)) if with_point != with_comma => {
                match (self.point, self.comma) {
                    (true, false) => Ok(with_point),
                    (false, true) => Ok(with_comma),
                    (false, false) if cell.contains('.') => Ok(with_point),
                    _ => Err("which could be thousands or a fraction. Use a decimal point, and no mark for thousands."),
                }
            }
            Cell::Number(with_point, with_comma) => Ok(with_point.or(with_comma)),
        }
    }
}
