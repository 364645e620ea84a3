//! What a spreadsheet does to a file on its way through.

use folkways_core::{Action, Id};

use super::super::parse_prices;
use super::super::review_sheet::{ReviewRow, id_cell, read_review_sheet};
use super::*;

fn review(id: &str, verdict: &str, wording: &str) -> Result<ReviewRow, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("id;verdict;wording\n{id};{verdict};{wording}\n")).unwrap();
    read_review_sheet(file.path()).map(|(mut rows, _)| rows.remove(0)).map_err(|error| error.to_string())
}

#[test]
fn a_rounded_id_is_named_as_such() {
    let claim = |id: &str| import(format!("id;concept;culture;assertion;cluster\n{id};tea;Iran;Black.;[]\n"));
    for id in ["1.23457E+15", "1,23456789012346E+015", "1.20E+05"] {
        assert_refused(claim(id), &format!("in:2: the id is \"{id}\": a spreadsheet has rounded it"));
        assert!(review(id, "accept", "").unwrap_err().contains("a spreadsheet has rounded it"));
    }
    for id in ["1234567890123456", "00000000000012e4"] {
        assert_eq!(claim(id).unwrap(), ["tea|Iran|Black.|1"]);
        let written = id_cell(id.parse().unwrap(), "Black.", 0);
        assert!(written.starts_with(char::is_alphabetic));
        assert_eq!(review(&written.to_uppercase(), "accept", "").unwrap().claim.to_string(), id);
    }
}

#[test]
fn a_failed_formula_is_not_text() {
    assert_refused(import("concept,culture,assertion\ntea,Iran,#NAME?\n"), "in:2: \"assertion\" is #NAME?, a spread");
    assert_refused(import("concept,culture,assertion\n#N/A,Iran,Black.\n"), "in:2: \"concept\" is #N/A, a spread");
}

#[test]
fn numbers_and_words_may_be_typed_in_a_local_way() {
    let freq = |cell: &str| import(format!("concept;culture;assertion;freq\na;b;c;{cell}\n"));
    for cell in ["1 200", "1\u{a0}200", "1\u{202f}200", "1'200", "１２００"] {
        assert_eq!(freq(cell).unwrap(), ["a|b|c|1200"]);
    }
    assert_refused(freq("1 2"), "in:2: \"freq\" is \"1 2\"");
    let prices = parse_prices(Path::new("in"), "model;input;output\nbig;０．１０;1\u{a0}200,5 $\n").unwrap();
    assert_eq!((prices[0].input, prices[0].output), (0.1, 1200.5));
    assert_eq!(review(&Id(1).to_string(), "Ｒｅｊｅｃｔ。", "").unwrap().action, Some(Action::Reject));
}

#[test]
fn columns_are_counted_wherever_they_stand_in_a_row() {
    for row in [format!("a,b,\"c\nd\"{}", ",".repeat(20_000)), format!("a,b,c{}", ", ".repeat(20_000))] {
        assert_refused(import(format!("concept,culture,assertion\n{row}\n")), "in:2: the row has over 20000 columns");
    }
}
