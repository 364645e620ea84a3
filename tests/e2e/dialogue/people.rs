//! The blinded sheet, filled in by scripted raters.

use serde_json::{Value, json};

use super::evaluation::{counts, eval, judged_by, sides, tables};
use super::{CRITERIA, INFORMED, TIP, dataset};
use crate::support::{Scratch, Service};

const FIRST_CRITERION: usize = 4;
const RATER: usize = 9;

type Rows = Vec<Vec<String>>;

/// A dataset that has written a sheet of ten pairs, and that sheet's rows, the header first.
fn with_sheet() -> (Scratch, Service, Rows) {
    let (scratch, service) = (dataset(), judged_by(|call, _| sides(call)[0]));
    scratch.write("tables.txt", tables(10));
    eval(&scratch, &service, "--narratives tables.txt --sheet sheet.csv").exits(0).warns("wrote 10 pairs");
    let rows = rows_of(&scratch, "sheet.csv");
    (scratch, service, rows)
}

fn rows_of(scratch: &Scratch, file: &str) -> Rows {
    let reader = csv::ReaderBuilder::new().has_headers(false).from_path(scratch.path(file)).unwrap();
    reader.into_deserialize().map(Result::unwrap).collect()
}

/// `pick` is given a row's number, the side with the knowledge and the other side.
fn filled(rows: &Rows, pick: impl Fn(usize, [&'static str; 2]) -> &'static str) -> Rows {
    let mut rows = rows.clone();
    for (number, row) in rows[1..].iter_mut().enumerate() {
        let sides = if row[2].contains(INFORMED) { ["A", "B"] } else { ["B", "A"] };
        row[FIRST_CRITERION..RATER].fill(pick(number, sides).into());
    }
    rows
}

fn csv(rows: &Rows, delimiter: u8) -> String {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    rows.iter().for_each(|row| writer.write_record(row).unwrap());
    String::from_utf8(writer.into_inner().unwrap()).unwrap()
}

fn read(scratch: &Scratch, files: &str) -> Value {
    scratch.run(&format!("dialogue ratings --json {files}")).exits(0).json()
}

#[test]
fn the_sheet_is_blind_balanced_and_safe_in_a_spreadsheet() {
    let (scratch, service, rows) = with_sheet();
    assert_eq!(rows[0][FIRST_CRITERION..RATER], CRITERIA);
    assert_eq!(rows.iter().filter(|row| row[2].contains(INFORMED)).count(), 5);
    let sheet = scratch.read("sheet.csv");
    let ids = scratch.claims().into_iter().map(|claim| claim["id"].as_str().unwrap().to_owned());
    for clue in ids.chain(["[1]", "grounded", "knowledge", "customary"].map(String::from)) {
        assert!(!sheet.contains(&clue), "{clue}");
    }
    scratch.write("formula.txt", format!("=1+1 {TIP}"));
    eval(&scratch, &service, "--narratives formula.txt --sheet sheet.csv").exits(0);
    assert!(rows_of(&scratch, "sheet.csv")[1][1].starts_with("'=1+1"));
}

#[test]
fn a_sheet_is_read_back_reordered_partly_blank_and_as_excel_saves_it() {
    let (scratch, _, rows) = with_sheet();
    let mut rows = filled(&rows, |number, [with, without]| match number {
        0 => "",
        1 => " Ｔｉｅ ",
        2 => without,
        _ => with,
    });
    rows[10][FIRST_CRITERION].clear();
    let report = read(scratch.write("clean.csv", csv(&rows, b',')), "clean.csv");
    assert_eq!(counts(&report), [[6, 1, 1], [7, 1, 1], [7, 1, 1], [7, 1, 1], [7, 1, 1]]);
    let figures = ["rated_by", "raters", "compared", "blank_rows"].map(|name| report[name].clone());
    assert_eq!(figures, [json!("people"), json!(1), json!(9), json!(1)]);
    assert_eq!(report["agreement_with_judge"]["value"], 7.0 / 9.0);

    rows[1..].reverse();
    scratch.write("semicolons.csv", format!("sep=;\r\n{}", csv(&rows, b';').to_lowercase().replace('\n', "\r\n")));
    let unicode_text = format!("\u{feff}{}", csv(&rows, b'\t'));
    scratch.write("unicode.txt", Vec::from_iter(unicode_text.encode_utf16().flat_map(u16::to_le_bytes)));
    for files in ["semicolons.csv", "unicode.txt", "clean.csv ./clean.csv"] {
        assert_eq!(read(&scratch, files), report, "{files}");
    }
    assert!(scratch.run("dialogue ratings clean.csv").exits(0).stdout.contains("Rated by  people: 1 rater"));
}

#[test]
fn several_raters_make_one_observation_a_pair_by_majority() {
    let (scratch, _, rows) = with_sheet();
    for (file, against) in [("a.csv", 0), ("b.csv", 2), ("c.csv", 5)] {
        scratch.write(file, csv(&filled(&rows, |number, sides| sides[usize::from(number < against)]), b','));
    }
    let report = read(&scratch, "a.csv b.csv c.csv");
    assert_eq!((counts(&report), &report["raters"]), (vec![[8, 0, 2]; 5], &json!(3)));
    assert_eq!(report["criteria"][0]["disagreement"]["value"], 0.5);
    assert_eq!(counts(&read(&scratch, "a.csv c.csv")), [[5, 5, 0]; 5]);
}

#[test]
fn faults_in_a_sheet_are_named_by_line_and_ratings_are_never_overwritten() {
    let (scratch, service, blank) = with_sheet();
    // With one line to a row, a row's line is its place.
    let flat = Vec::from_iter(blank.iter().map(|row| row.iter().map(|cell| cell.replace('\n', " ")).collect()));
    let changed = |file: &str, changes: &[(usize, usize, &str)]| {
        let mut rows = filled(&flat, |_, _| "A");
        changes.iter().for_each(|&(line, column, text)| rows[line - 1][column] = text.into());
        scratch.write(file, csv(&rows, b','));
    };
    changed("cells.csv", &[(3, 5, "maybe"), (7, 8, "1")]);
    changed("item.csv", &[(4, 0, "pair-0")]);
    changed("first.csv", &[(2, RATER, "R1")]);
    changed("second.csv", &[(2, RATER, "r1"), (5, 4, "B")]);
    for (files, complaint) in [
        ("cells.csv", "cells.csv:3: \"consistency\" is \"maybe\""),
        ("cells.csv", "line 7 (overall_quality)"),
        ("item.csv", "item.csv:4: this dataset has no key"),
        ("first.csv second.csv", "second.csv:5: the same rater gave this pair another \"naturalness\" at first.csv:5"),
        ("sheet.csv", "no row is rated"),
    ] {
        scratch.run(&format!("dialogue ratings {files}")).exits(2).warns(complaint);
    }

    let bought = service.calls().len();
    for file in ["first.csv", "cells.csv", "tables.txt"] {
        eval(&scratch, &service, &format!("--sheet {file}")).exits(2).warns("is not overwritten");
    }
    assert_eq!(service.calls().len(), bought);

    eval(&scratch, &service, "--narratives tables.txt --count 2 --task dialogue --sheet other.csv").exits(0);
    scratch.write("other.csv", csv(&filled(&rows_of(&scratch, "other.csv"), |_, _| "B"), b','));
    scratch.run("dialogue ratings first.csv other.csv").exits(2).warns("Read them apart");
}
