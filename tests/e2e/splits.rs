//! What becomes of ids, verdicts and paid rulings when claims are joined and parted again.

use std::collections::BTreeSet;

use rand::prelude::*;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::refresh::{PLAIN, claims, flags, id, review, saying};
use crate::support::*;

const JOINED: &str = "--method mango --summarizer medoid";
const TIPS: &str = "Tipping is expected.,1";
const NO_TIPS: &str = "Tipping is not expected.,5";

fn add(scratch: &Scratch, dataset: &str, rows: &str, method: &str) {
    let rows = String::from_iter(rows.lines().map(|row| format!("tipping,Japan,{row}\n")));
    let file = format!("{}.csv", rows.len());
    scratch.write(&file, format!("concept,culture,assertion,freq\n{rows}"));
    scratch.run(&format!("import {file} -d {dataset}")).exits(0);
    scratch.run(&format!("consolidate -d {dataset} {method}")).exits(0);
}

/// The older claim has the id when they are joined, and the commoner one gives the sentence.
fn opposites(method: &str) -> Scratch {
    let scratch = Scratch::new();
    add(&scratch, "a", TIPS, method);
    add(&scratch, "a", NO_TIPS, method);
    scratch
}

fn consolidate(scratch: &Scratch, method: &str) {
    scratch.run(&format!("consolidate -d a {method}")).exits(0);
}

fn states(scratch: &Scratch) -> [Value; 2] {
    ["is expected", "not expected"].map(|words| saying(scratch, "a", words)["review"]["state"].clone())
}

#[test]
fn joining_and_parting_leaves_each_verdict_where_it_was_given() {
    for (verdicts, expected) in
        [(["accept", "flag"], ["accepted", "rejected"]), (["reject", "accept"], ["rejected", "accepted"])]
    {
        let scratch = opposites(PLAIN);
        review(&scratch, "a", "not expected", verdicts[1]);
        review(&scratch, "a", "is expected", verdicts[0]);
        for _ in 0..2 {
            consolidate(&scratch, JOINED);
            assert_eq!(claims(&scratch, "a")[0]["review"]["state"], "rejected");
            consolidate(&scratch, PLAIN);
            assert_eq!(states(&scratch), expected);
        }
        assert_eq!(scratch.run("review log -d a --json").exits(0).stdout.lines().count(), 2);
    }
}

#[test]
fn a_sheet_from_before_a_split_judges_what_it_showed() {
    let scratch = opposites(JOINED);
    scratch.run("review export sheet.csv -d a --reviewer first").exits(0);
    consolidate(&scratch, PLAIN);
    for (verdict, expected) in [("accept", ["unreviewed", "accepted"]), ("flag", ["rejected"; 2])] {
        let filled = scratch.read("sheet.csv").replace("expected.,,", &format!("expected.,{verdict},"));
        let ran = scratch.write("filled.csv", filled).run("review import filled.csv -d a").exits(0);
        assert_eq!((states(&scratch), ran.stderr.as_str()), (expected.map(Value::from), ""));
    }
}

#[test]
fn a_sheet_from_before_a_join_lifts_no_flag() {
    let scratch = opposites(PLAIN);
    let [flagged, accepted] = ["not expected", "is expected"].map(|words| saying(&scratch, "a", words));
    consolidate(&scratch, JOINED);
    scratch.write("sheet.csv", format!("id,verdict\n{},flag\n{},accept", id(&flagged), id(&accepted)));
    scratch.run("review import sheet.csv -d a --reviewer first").exits(0);
    assert_eq!(claims(&scratch, "a")[0]["flags"], json!(["stereotype"]));
}

#[test]
fn a_merged_claims_id_stays_with_the_member_that_gave_it() {
    let scratch = Scratch::new();
    add(&scratch, "one", TIPS, PLAIN);
    add(&scratch, "two", NO_TIPS, PLAIN);
    for (sources, words) in [("one two", "is expected"), ("two one", "not expected")] {
        let out = sources.replace(' ', "-");
        scratch.run(&format!("merge {sources} -d {out} {JOINED}")).exits(0);
        scratch.run(&format!("consolidate -d {out} {PLAIN}")).exits(0);
        assert_eq!(id(&saying(&scratch, &out, words)), id(&saying(&scratch, &sources[..3], words)));
    }
}

#[test]
fn a_merge_cannot_finish_another_that_it_lacks_a_source_of() {
    let scratch = Scratch::new();
    add(&scratch, "one", TIPS, PLAIN);
    add(&scratch, "two", NO_TIPS, PLAIN);
    scratch.write("broken.toml", "embedder = \"./nowhere\"");
    scratch.run(&format!("merge one two -d out {PLAIN} --config broken.toml")).exits(1);
    scratch.run(&format!("merge two -d out {PLAIN}")).exits(2).warns("a merge of one into this dataset has not");
    scratch.run(&format!("merge two one -d out {PLAIN}")).exits(0);
    scratch.run(&format!("merge two -d out {PLAIN}")).exits(0);
}

#[test]
fn a_cap_keeps_the_rulings_that_are_paid_for() {
    let service = Service::new(|call| {
        says(
            json!({"claims": [{"members": Vec::from_iter(1..=call.statements().len()), "assertion": "", "opposes": []}]}),
        )
    });
    for count in [5, 100] {
        let (scratch, flags) = (Scratch::new(), service.flags());
        add(&scratch, "a", &String::from_iter((0..count).map(|at| format!("A tip of {at} yen is left.,1\n"))), &flags);
        add(&scratch, "a", TIPS, "--dry-run");
        let bought = service.calls().len();
        scratch.run(&format!("consolidate -d a {flags} --max-requests 1")).exits(3);
        assert_eq!(claims(&scratch, "a").len(), 2);
        consolidate(&scratch, &flags);
        assert_eq!((claims(&scratch, "a").len(), service.calls().len()), (1, bought + 1));
    }
}

#[test]
fn a_merge_that_parts_a_claim_leaves_a_verdict_with_its_sentence() {
    let scratch = Scratch::new();
    add(&scratch, "b", TIPS, JOINED);
    review(&scratch, "b", "is expected", "flag");
    add(&scratch, "b", NO_TIPS, JOINED);
    scratch.run(&format!("merge b -d a {JOINED}")).exits(0);
    consolidate(&scratch, PLAIN);
    for dataset in ["a", "fresh"] {
        scratch.run(&format!("merge b -d {dataset} {PLAIN}")).exits(0);
        let flagged = ["is expected", "not expected"].map(|words| saying(&scratch, dataset, words)["flags"].is_array());
        assert_eq!(flagged, [true, false], "{dataset}");
        assert_eq!(scratch.run(&format!("review log -d {dataset} --json")).stdout.lines().count(), 1);
    }
}

#[test]
fn a_verdict_does_not_stay_with_an_id_that_a_merge_gives_to_another_claim() {
    let scratch = Scratch::new();
    add(&scratch, "a", "Tipping is hardly ever expected.,1", JOINED);
    add(&scratch, "a", "Tipping is expected.,5", JOINED);
    review(&scratch, "a", "is expected", "flag");
    add(&scratch, "b", TIPS, JOINED);
    add(&scratch, "b", "Waiters wear aprons.,5", JOINED);
    scratch.run(&format!("merge b -d a {PLAIN}")).exits(0);
    for claim in claims(&scratch, "a") {
        let was_flagged =
            claim["cluster"].to_string().contains("is expected") || claim["cluster"].to_string().contains("hardly");
        assert_eq!(claim["flags"].is_array(), was_flagged, "{claim}");
    }
    // Nor does it come back as a second one.
    for merge in ["b a -d out", "out -d a"] {
        scratch.run(&format!("merge {merge} {PLAIN}")).exits(0);
    }
    assert_eq!(scratch.run("review log -d a --json").stdout.lines().count(), 1);
}

#[test]
fn a_rewording_stays_with_its_sentence_in_a_split() {
    let scratch = opposites(JOINED);
    let whole = claims(&scratch, "a").remove(0);
    scratch.write("own.csv", format!("id,verdict,wording\n{},,Nobody tips.", id(&whole)));
    scratch.run("review import own.csv -d a --reviewer first").exits(0);
    consolidate(&scratch, PLAIN);
    let sentences = ["is expected", "not expected"].map(|words| saying(&scratch, "a", words)["assertion"].take());
    assert_eq!(sentences, ["Tipping is expected.", "Nobody tips."]);
    assert_eq!(states(&scratch), ["unreviewed", "accepted"]);
}

#[test]
fn a_second_import_of_an_old_sheet_lifts_no_flag() {
    let scratch = opposites(PLAIN);
    scratch.run("review export sheet.csv -d a --reviewer first").exits(0);
    consolidate(&scratch, JOINED);
    for (sentence, verdict) in [("not expected.", "flag"), ("is expected.", "accept")] {
        let filled = scratch.read("sheet.csv").replace(&format!("{sentence},,,,"), &format!("{sentence},{verdict},,,"));
        assert_eq!(scratch.write("filled.csv", filled).run("review import filled.csv -d a --json").json()["added"], 1);
    }
    assert_eq!(claims(&scratch, "a")[0]["flags"], json!(["stereotype"]));
}

/// Two datasets grow, are judged in random ways and are merged into each other, and people flag claims meanwhile.
#[test]
fn a_flag_stays_with_its_evidence_through_any_joins_splits_and_merges() {
    const COINS: [&str; 5] = ["pennies", "dimes", "shillings", "ducats", "florins"];
    // The model's name spells the group of each coin.
    let service = Service::new(|call| {
        let (groups, statements) = (call.body["model"].as_str().unwrap().as_bytes(), call.statements());
        let group = |at: &usize| groups[COINS.iter().position(|coin| statements[at - 1].contains(coin)).unwrap()];
        let members = |wanted| Vec::from_iter((1..=statements.len()).filter(|at| group(at) == wanted));
        says(json!({"claims": b"abc".map(|it| json!({"members": members(it), "assertion": "", "opposes": []}))}))
    });
    for seed in 0..3 {
        let (scratch, mut random) = (Scratch::new(), Xoshiro256PlusPlus::seed_from_u64(seed));
        let mut flagged = [BTreeSet::new(), BTreeSet::new()];
        for step in 0..14 {
            let (own, other) = if step == 0 || step > 1 && random.gen_bool(0.5) { (0, 1) } else { (1, 0) };
            let groups = String::from_iter(COINS.map(|_| random.gen_range('a'..='c')));
            let (dataset, judge) = (own.to_string(), format!("{} --yes", flags(&service, &groups)));
            if step < 2 || random.gen_bool(0.5) {
                let rows =
                    COINS.choose_multiple(&mut random, 2).map(|coin| format!("Guests tip in {coin}.,{}\n", step + 1));
                add(&scratch, &dataset, &String::from_iter(rows), &judge);
            } else {
                scratch.run(&format!("merge {other} -d {own} {judge}")).exits(0);
                flagged[own] = &flagged[0] | &flagged[1];
            }
            if random.gen_ratio(1, 4) {
                let claim = claims(&scratch, &dataset).choose(&mut random).unwrap().clone();
                // The same sheet again adds nothing, so each has a note of its own.
                scratch.write("sheet.csv", format!("id,verdict,note\n{},flag,Step {step}", id(&claim)));
                scratch.run(&format!("review import sheet.csv --reviewer first -d {own}")).exits(0);
                let members = claim["cluster"].as_array().unwrap().iter();
                flagged[own].extend(members.map(|member| member["assertion"].as_str().unwrap().to_owned()));
            }
            for claim in claims(&scratch, &dataset) {
                let mut members = claim["cluster"].as_array().unwrap().iter();
                let holds_one = members.any(|member| flagged[own].contains(member["assertion"].as_str().unwrap()));
                assert_eq!(claim["flags"].is_array(), holds_one, "seed {seed}, step {step}: {claim}");
            }
        }
    }
}

#[test]
fn a_sheet_is_known_after_its_verdict_has_moved() {
    let scratch = opposites(JOINED);
    review(&scratch, "a", "not expected", "flag");
    consolidate(&scratch, PLAIN);
    let again = scratch.run("review import sheet.csv --reviewer first -d a --json").exits(0).json();
    assert_eq!((&again["added"], &again["known"]), (&json!(0), &json!(1)));
}

#[test]
fn one_sheet_in_two_datasets_keeps_both_sentences_flagged() {
    let scratch = opposites(JOINED);
    add(&scratch, "b", TIPS, JOINED);
    ["a", "b"].into_iter().for_each(|dataset| review(&scratch, dataset, "is expected", "flag"));
    for _ in 0..2 {
        scratch.run(&format!("merge b -d a {JOINED}")).exits(0);
    }
    consolidate(&scratch, PLAIN);
    assert_eq!(states(&scratch), ["rejected"; 2]);
    assert_eq!(scratch.run("review log -d a --json").stdout.lines().count(), 2);
}
