//! Review through a spreadsheet and through the library.

mod changes;
mod regrouping;

use folkways::{Action, Dataset, ErrorKind, NewVerdict};
use serde_json::{Value, json};

use crate::support::*;

const ROWS: [[&str; 3]; 5] = [
    ["tipping", "Japan", "Tipping is expected in restaurants."],
    ["tipping", "Japan", "Tipping is not expected in restaurants."],
    ["tea", "Morocco", "=1+1 glasses of mint tea (أتاي) are poured for a guest."],
    ["lederhosen", "Bavaria", "Lederhosen are worn at folk festivals."],
    ["red envelopes", "China", "Elders give children 红包 at the new year."],
];
const CONSOLIDATE: &str = "consolidate --judge none --summarizer medoid";

fn add(scratch: &Scratch, name: &str, rows: &[[&str; 3]], freq: u64) {
    let line =
        |row: &[&str; 3]| json!({"concept": row[0], "culture": row[1], "assertion": row[2], "freq": freq}).to_string();
    scratch.write(name, Vec::from_iter(rows.iter().map(line)).join("\n"));
    scratch.run(&format!("import {name}")).exits(0);
    scratch.run(CONSOLIDATE).exits(0);
}

fn dataset() -> Scratch {
    let scratch = Scratch::new();
    add(&scratch, "raw.jsonl", &ROWS, 1);
    scratch
}

struct Sheet(Vec<Vec<String>>);

impl Sheet {
    fn export(scratch: &Scratch, flags: &str) -> Self {
        scratch.run(&format!("review export out.csv {flags}")).exits(0);
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_path(scratch.path("out.csv")).unwrap();
        let rows = reader.deserialize().map(Result::unwrap).collect();
        std::fs::remove_file(scratch.path("out.csv")).unwrap();
        Self(rows)
    }

    fn position(&self, column: &str) -> usize {
        self.0[0].iter().position(|name| name == column).unwrap()
    }

    fn column(&self, name: &str) -> Vec<&str> {
        self.0[1..].iter().map(|row| row[self.position(name)].as_str()).collect()
    }

    /// Fills a cell in each row whose sentence holds `words`.
    fn fill(mut self, words: &str, column: &str, value: &str) -> Self {
        let (sentence, column) = (self.position("assertion"), self.position(column));
        self.0[1..].iter_mut().filter(|row| row[sentence].contains(words)).for_each(|row| row[column] = value.into());
        self
    }

    fn text(&self, separator: u8) -> String {
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        self.0.iter().for_each(|row| writer.write_record(row).unwrap());
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    }

    fn import(&self, scratch: &Scratch, reviewer: &str) -> Ran {
        scratch
            .write("filled.csv", self.text(b','))
            .run(&format!("review import filled.csv --json --reviewer {reviewer}"))
    }
}

fn about(scratch: &Scratch, culture: &str) -> Option<Value> {
    scratch.claims().into_iter().find(|claim| claim["culture"] == culture)
}

fn summary(scratch: &Scratch) -> Value {
    scratch.run("review status --json").exits(0).json()
}

#[test]
fn a_sheet_puts_conflicts_first_and_holds_no_formula_or_number_for_an_id() {
    let scratch = dataset();
    let sheet = Sheet::export(&scratch, "");
    assert_eq!(sheet.column("concept")[..2], ["tipping", "tipping"]);
    assert_eq!(sheet.column("opposed by")[0], sheet.column("assertion")[1]);
    assert!(sheet.column("assertion").contains(&format!("'{}", ROWS[2][2]).as_str()));
    assert!(sheet.column("id").iter().all(|id| id.starts_with('c')));
    assert_eq!(Sheet::export(&scratch, "--culture German").column("culture"), ["Bavaria"]);
    scratch.write("mine.csv", "my verdicts").run("review export mine.csv").exits(2).warns("there already");
    assert_eq!(scratch.read("mine.csv"), "my verdicts");
}

#[test]
fn verdicts_shape_exports_and_survive_consolidation() {
    let scratch = dataset();
    let sheet = Sheet::export(&scratch, "")
        .fill("is expected", "verdict", "Reject")
        .fill("Lederhosen", "wording", "Some wear lederhosen at folk festivals.")
        .fill("mint tea", "verdict", "flag")
        .fill("红包", "verdict", "accept")
        .fill("红包", "note", "a private remark");
    assert_eq!(sheet.import(&scratch, "first").exits(0).json(), json!({"added": 5, "known": 0, "blank_rows": 1}));
    let reviewed = scratch.claims();
    assert_eq!(reviewed.len(), 3);
    assert_eq!(about(&scratch, "Japan").unwrap()["assertion"], ROWS[1][2]);
    let reworded = about(&scratch, "Bavaria").unwrap();
    assert_eq!(reworded["assertion"], "Some wear lederhosen at folk festivals.");
    assert_eq!(
        reworded["review"],
        json!({"state": "accepted", "reviewers": 1, "replaced": ROWS[3][2], "outdated": false})
    );
    assert!(!scratch.read("outputs/default/assertions.jsonl").contains("private remark"));

    add(&scratch, "more.jsonl", &[["siesta", "Spain", "Some shops close after lunch."]], 1);
    assert!(reviewed.iter().all(|claim| scratch.claims().contains(claim)));
    assert_eq!(scratch.claims().len(), 4);
    assert_eq!(scratch.status()["claims"], 6);
    assert_eq!(Sheet::export(&scratch, "").column("culture"), ["Japan", "Spain"]);
}

#[test]
fn a_claim_whose_sentence_changes_is_unreviewed_and_is_offered_again() {
    let scratch = dataset();
    let sheet = Sheet::export(&scratch, "").fill("Lederhosen", "verdict", "accept");
    add(&scratch, "more.jsonl", &[["lederhosen", "Bavaria", "In Bavaria, lederhosen are worn at folk festivals."]], 9);
    sheet.import(&scratch, "first").exits(0);
    assert_eq!(
        about(&scratch, "Bavaria").unwrap()["review"],
        json!({"state": "unreviewed", "reviewers": 0, "outdated": true})
    );
    assert_eq!(Sheet::export(&scratch, "--reviewer first").column("culture")[0], "Bavaria");
}

#[test]
fn an_old_sheet_read_again_adds_nothing_and_overrules_nothing() {
    let scratch = dataset();
    let accepting = Sheet::export(&scratch, "").fill("红包", "verdict", "accept");
    accepting.import(&scratch, "First").exits(0);
    crate::refresh::review(&scratch, "outputs/default", "红包", "reject");
    assert_eq!(accepting.import(&scratch, "FIRST").exits(0).json()["added"], 0);
    let grown = accepting.fill("mint tea", "note", "filled in later");
    let report = grown.import(&scratch, "first").exits(0).warns("no longer counts in 1 row").json();
    assert_eq!([&report["added"], &report["known"], &report["blank_rows"]], [1, 1, 3]);
    assert_eq!(about(&scratch, "China"), None);
    assert_eq!((&summary(&scratch)["reviewers"], &summary(&scratch)["verdicts"]), (&json!(1), &json!(3)));
}

#[test]
fn only_the_sample_gives_precision_and_two_reviewers_give_agreement() {
    let scratch = dataset();
    Sheet::export(&scratch, "").fill("is expected", "verdict", "reject").import(&scratch, "first").exits(0);
    assert_eq!(summary(&scratch)["precision"], Value::Null);

    let sample = |reviewer: &str| {
        let sheet = Sheet::export(&scratch, &format!("--random --reviewer {reviewer}"));
        assert_eq!(sheet.column("id").len(), 5, "a claim that was decided in the other queue is still drawn");
        sheet.fill("", "verdict", "accept").fill("is expected", "verdict", "reject")
    };
    sample("first").import(&scratch, "first").exits(0);
    sample("second").fill("mint tea", "verdict", "reject").import(&scratch, "second").exits(0);
    let summary = summary(&scratch);
    assert_eq!((&summary["precision"]["value"], &summary["precision"]["of"]), (&json!(0.7), &json!(5)));
    assert_eq!((&summary["agreement"]["claims"], &summary["agreement"]["observed"]), (&json!(5), &json!(0.8)));
    assert_eq!(about(&scratch, "Morocco").unwrap()["review"]["state"], "disputed");
    assert_eq!(Sheet::export(&scratch, "--reviewer third").column("culture"), ["Morocco"]);
}

#[test]
fn a_sheet_as_spreadsheets_save_it_reads_the_same() {
    let scratch = dataset();
    let sheet = Sheet::export(&scratch, "--reviewer first").fill("", "verdict", " ACCEPT ");
    let utf16 = format!("\u{feff}{}", sheet.text(b'\t')).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let titled =
        format!("My review\r\n\r\n{}\r\n;;;\r\n", sheet.text(b';').replace("verdict", "Verdict").replace('\n', "\r\n"));
    let without_other_scripts = sheet.text(b',').replace(|c: char| !c.is_ascii(), "?");
    for (saved, added) in [(without_other_scripts.into_bytes(), 5), (utf16, 0), (titled.into_bytes(), 0)] {
        let report = scratch.write("saved.csv", saved).run("review import saved.csv --json").exits(0).json();
        assert_eq!(report, json!({"added": added, "known": 5 - added, "blank_rows": 0}));
    }
    assert!(scratch.claims().iter().all(|claim| claim["review"]["outdated"] == false));
}

#[test]
fn a_bad_row_names_its_line_and_nothing_is_added() {
    let scratch = dataset();
    let sheet = || Sheet::export(&scratch, "").fill("", "verdict", "accept");
    let line = sheet().column("culture").iter().position(|culture| *culture == "China").unwrap() + 2;
    for (column, value, cause) in [
        ("verdict", "maybe", "the verdict is \"maybe\""),
        ("verdict", "reword", "the wording is blank"),
        ("id", "1.23E+15", "the id is"),
        ("id", "0000000000000001", "the dataset has no claim"),
        ("assertion", "Elders give children 利是 at the new year.", "\"assertion\" is not the sentence"),
    ] {
        sheet()
            .fill("红包", column, value)
            .import(&scratch, "first")
            .exits(2)
            .warns(&format!("filled.csv:{line}: {cause}"));
    }
    scratch.write("filled.csv", sheet().text(b',')).run("review import filled.csv").exits(2).warns("--reviewer");
    assert_eq!(summary(&scratch)["verdicts"], 0);
}

#[test]
fn undo_takes_back_only_ones_own_verdict_and_removes_nothing_from_the_log() {
    let scratch = dataset();
    let dataset = Dataset::new(scratch.path("outputs/default"));
    let claim = about(&scratch, "China").unwrap()["id"].as_str().unwrap().parse().unwrap();
    let give = |reviewer, action| dataset.review(&[NewVerdict::new(claim, reviewer, action)]);
    give("first", Action::Accept).unwrap();
    give("first", Action::Flag).unwrap();
    assert_eq!(about(&scratch, "China"), None);
    assert_eq!(give("second", Action::Undo).unwrap_err().kind(), ErrorKind::Input);
    give("first", Action::Undo).unwrap();
    assert_eq!(about(&scratch, "China").unwrap()["review"]["state"], "accepted");
    give("first", Action::Undo).unwrap();
    assert_eq!(about(&scratch, "China").unwrap()["review"], Value::Null);
    assert_eq!(give("first", Action::Undo).unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(dataset.verdicts().unwrap().len(), 4);
}
