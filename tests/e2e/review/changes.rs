//! Verdicts when the sheet, the clock, the sentence, the grouping or the dataset changes under them.

use super::*;
use crate::refresh::{PLAIN, flags, id, knowing, review, saying};
use crate::support::crawling::ONCE;

const DATASET: &str = "outputs/default";

fn state(scratch: &Scratch, dataset: &str, words: &str) -> Value {
    saying(scratch, dataset, words)["review"]["state"].clone()
}

fn exported(scratch: &Scratch, flags: &str) -> Vec<String> {
    let claims = json_lines(&scratch.run(&format!("export {flags}")).exits(0).stdout);
    claims.iter().map(|claim| claim["assertion"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_row_that_is_changed_back_counts_again() {
    let scratch = dataset();
    let blank = Sheet::export(&scratch, "");
    for (verdict, expected) in [("reject", "rejected"), ("accept", "accepted")].repeat(2) {
        let report = Sheet(blank.0.clone()).fill("红包", "verdict", verdict).import(&scratch, "first").exits(0).json();
        assert_eq!((&report["added"], state(&scratch, DATASET, "红包")), (&json!(1), expected.into()));
        review(&scratch, DATASET, "mint tea", verdict);
        assert_eq!(state(&scratch, DATASET, "mint tea"), expected);
    }
}

#[test]
fn the_later_verdict_wins_whatever_the_clock_said() {
    let scratch = dataset();
    review(&scratch, DATASET, "红包", "accept");
    let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    store.execute_batch("DROP TRIGGER verdicts_are_not_changed; UPDATE verdicts SET given = given + 3600").unwrap();
    drop(store);
    review(&scratch, DATASET, "红包", "flag");
    scratch.run(&format!("merge {DATASET} -d merged {PLAIN}")).exits(0);
    assert_eq!([DATASET, "merged"].map(|dataset| state(&scratch, dataset, "红包")), ["rejected"; 2]);
}

#[test]
fn a_refreshed_claim_in_other_words_is_accepted_by_nobody() {
    let scratch = Scratch::new();
    scratch.write("concepts.txt", "shoes");
    let [old, new] = [
        knowing(&[("shoes", "Shoes are taken off indoors.")]),
        knowing(&[("shoes", "Shoes are taken off indoors in Japan.")]),
    ];
    scratch.run(&format!("run -d old --concepts concepts.txt {ONCE} {PLAIN} {}", flags(&old, "elder"))).exits(0);
    review(&scratch, "old", "Shoes", "accept");
    scratch.run(&format!("refresh --from old -d new {PLAIN} {}", flags(&new, "younger"))).exits(0);
    assert_eq!(id(&saying(&scratch, "new", "Shoes")), id(&saying(&scratch, "old", "Shoes")));
    assert_eq!(exported(&scratch, "-d new --review accepted"), [""; 0]);
    assert_eq!(exported(&scratch, "-d new --review unreviewed").len(), 1);
    assert_eq!(scratch.run("review status -d new --json").json()["accepted"], 0);
    let sheet = Sheet::export(&scratch, "-d new --reviewer first");
    assert_eq!(sheet.column("earlier verdicts"), ["accept: Shoes are taken off indoors."]);
}

#[test]
fn a_sheet_of_ones_own_vouches_only_for_the_sentence_in_it() {
    let scratch = dataset();
    let row = format!("{},accept,Lederhosen are worn daily.", id(&saying(&scratch, DATASET, "Lederhosen")));
    scratch.write("own.csv", format!("id,verdict,assertion\n{row}"));
    scratch.run("review import own.csv --reviewer first").exits(0).warns("no longer counts in 1 row, from line 2");
    assert_eq!(state(&scratch, DATASET, "Lederhosen"), "unreviewed");
}

#[test]
fn no_verdict_stays_on_a_culture_that_was_joined_with_its_own() {
    let regroup = |scratch: &Scratch, rule: &str| {
        scratch.write("outputs/default/aliases.csv", format!("kind,name,rule,other\nculture,Quuxland,{rule},Zorbia\n"));
        scratch.run(CONSOLIDATE).exits(0);
    };
    for (is_joined, verdict, expected) in
        [(false, "reject", "rejected"), (true, "reject", "rejected"), (true, "accept", "accepted")]
    {
        let scratch = Scratch::new();
        add(&scratch, "raw.jsonl", &["Quuxland", "Zorbia"].map(|culture| ["tea", culture, "Tea is blue."]), 1);
        if is_joined {
            regroup(&scratch, "same");
        }
        let judged = scratch.claims().remove(0);
        scratch.write("own.csv", format!("id,verdict\n{},{verdict}", id(&judged)));
        scratch.run("review import own.csv --reviewer first").exits(0);
        ["same", "apart"].into_iter().for_each(|rule| regroup(&scratch, rule));
        let claims = json_lines(&scratch.run("export --all").stdout);
        assert_eq!(claims.len(), 2);
        for claim in claims {
            let expected = if claim["culture"] == judged["culture"] { expected.into() } else { Value::Null };
            assert_eq!(claim["review"]["state"], expected, "{claim}");
            assert_eq!(scratch.run(&format!("show {} --json", id(&claim))).json()["review"]["state"], expected);
        }
    }
}

#[test]
fn a_correction_survives_export_import_consolidation_and_merge() {
    const BETTER: &str = "Some wear lederhosen at folk festivals.";
    let scratch = dataset();
    Sheet::export(&scratch, "").fill("Lederhosen", "wording", BETTER).import(&scratch, "first").exits(0);
    for format in ["jsonl", "csv"] {
        scratch.run(&format!("export -o claims.{format}")).exits(0);
        scratch.run(&format!("import claims.{format} -d {format}")).exits(0);
        scratch.run(&format!("merge {format} -d merged-{format} {PLAIN}")).exits(0);
        scratch.run(&format!("consolidate -d {format} {PLAIN}")).exits(0);
        for dataset in [format.to_owned(), format!("merged-{format}")] {
            assert_eq!(exported(&scratch, &format!("-d {dataset} --review accepted")), [BETTER]);
        }
    }
    review(&scratch, "csv", "Lederhosen", "accept");
    assert_eq!(exported(&scratch, "-d csv --review accepted"), [BETTER]);

    scratch.write(
        "more.csv",
        "concept,culture,assertion,freq\nlederhosen,Bavaria,\"In Bavaria, lederhosen are worn at folk festivals.\",9",
    );
    scratch.run("import more.csv -d jsonl").exits(0);
    scratch.run(&format!("consolidate -d jsonl {PLAIN}")).exits(0);
    assert_eq!(state(&scratch, "jsonl", "Lederhosen"), "unreviewed");
}

#[test]
fn the_sample_shows_the_models_sentence_and_counts_only_its_own_decisions() {
    let scratch = dataset();
    let elsewhere = Sheet::export(&scratch, "").fill("", "verdict", "accept").fill("Lederhosen", "wording", "Some do.");
    elsewhere.import(&scratch, "second").exits(0);
    let sample = Sheet::export(&scratch, "--random --reviewer first");
    assert!(sample.column("assertion").contains(&ROWS[3][2]));
    sample.fill("", "verdict", "accept").fill("Tipping", "verdict", "reject").import(&scratch, "first").exits(0);
    review(&scratch, DATASET, "is expected", "accept");
    assert_eq!(summary(&scratch)["precision"]["value"], 0.6);
}

#[test]
fn a_merge_takes_the_verdicts_of_an_older_format_and_leaves_its_folder_alone() {
    let scratch = Scratch::new();
    scratch.copy(&std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1"), "old");
    let before = crate::refresh::bytes(&scratch, "old");
    scratch.run(&format!("merge old -d new {PLAIN}")).exits(0);
    assert!(crate::refresh::bytes(&scratch, "old") == before);
    let [old, new] = ["old", "new"].map(|it| scratch.run(&format!("review status -d {it} --json")).exits(0).json());
    assert!(old["rejected"] == 1 && new["rejected"].as_u64() >= Some(1) && new["verdicts"] == old["verdicts"], "{new}");
    assert!(crate::refresh::bytes(&scratch, "old")["store.sqlite"] == before["store.sqlite"]);
}
