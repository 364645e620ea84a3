//! Joining datasets.

use std::fs;

use serde_json::{Value, json};

use crate::refresh::{PLAIN, bytes, claims, flags, id, knowing, review, saying};
use crate::support::crawling::{ONCE, assert_dollars, bare_error, stock};
use crate::support::*;

const FIRST: &[(&str, &str)] = &[
    ("shoes", "People take off their shoes before entering a home."),
    ("shoes", "Two sentences. They are rejected."),
    ("tipping", "Tipping is expected in restaurants."),
];
const SECOND: &[(&str, &str)] = &[
    ("shoes", "People take off their shoes before entering a Home."),
    ("tipping", "Tipping is not expected in restaurants."),
];

/// Each reply costs $2, so that two runs together are past the default cap.
fn run(scratch: &Scratch, dataset: &str, service: &Service, model: &str) {
    let (model, priced) = (flags(service, model), "--price-in 20000 --price-out 0 --max-cost 1000");
    scratch.run(&format!("run -d {dataset} --concepts concepts.txt {ONCE} {PLAIN} {model} {priced}")).exits(0);
}

fn pair() -> Scratch {
    pair_with(SECOND)
}

/// Each topic has two statements, which only a judge can join.
fn reworded_pair() -> Scratch {
    const REWORDED: &[(&str, &str)] = &[("shoes", "People take off their shoes before entering the home."), SECOND[1]];
    pair_with(REWORDED)
}

fn pair_with(second: &'static [(&'static str, &'static str)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("concepts.txt", "shoes\ntipping");
    run(&scratch, "a", &knowing(FIRST), "first");
    run(&scratch, "b", &knowing(second), "second");
    scratch
}

fn merge(scratch: &Scratch, args: &str) -> Value {
    scratch.run(&format!("merge {args} {PLAIN} --json")).exits(0).json()
}

fn copy(scratch: &Scratch, from: &str, to: &str) {
    scratch.copy(&scratch.path(from), to);
}

fn totals(report: &Value) -> Value {
    json!(["raw", "rejected", "claims", "requests", "cost_usd"].map(|field| &report[field]))
}

#[test]
fn claims_show_their_models_and_keep_ids_and_verdicts() {
    let scratch = pair();
    review(&scratch, "b", "shoes", "accept");
    review(&scratch, "a", "Tipping", "reject");
    let before = [bytes(&scratch, "a"), bytes(&scratch, "b")];
    let report = merge(&scratch, "a b -d out");
    assert!([bytes(&scratch, "a"), bytes(&scratch, "b")] == before);
    assert_eq!(totals(&report), json!([4, 1, 3, 4, 8.0]));
    assert_eq!(report["support"][0], json!({"models": ["first", "second"], "claims": 1}));

    let check = || {
        let shoes = saying(&scratch, "out", "shoes");
        assert_eq!((id(&shoes), &shoes["freq"]), (id(&saying(&scratch, "a", "shoes")), &json!(2)));
        let shown = scratch.run(&format!("show {} -d out --json", id(&saying(&scratch, "b", "shoes")))).exits(0).json();
        assert_eq!((id(&shown), &shown["review"]["state"]), (id(&shoes), &json!("accepted")));
        let mut models =
            Vec::from_iter(shown["occurrences"].as_array().unwrap().iter().map(|raw| raw["source"]["model"].as_str()));
        models.sort();
        assert_eq!(models, [Some("first"), Some("second")]);
        assert_eq!(saying(&scratch, "out", "is expected")["review"]["state"], "rejected");
        let opposite = saying(&scratch, "out", "not expected");
        assert_eq!((id(&opposite), &opposite["review"]), (id(&saying(&scratch, "b", "Tipping")), &Value::Null));
    };
    check();
    scratch.run(&format!("consolidate -d out {PLAIN}")).exits(0);
    check();
    merge(&scratch, "b a -d out");
    check();
    merge(&scratch, "b a -d other");
    assert_eq!(id(&saying(&scratch, "other", "shoes")), id(&saying(&scratch, "b", "shoes")));
}

#[test]
fn a_reply_counts_once_however_it_arrives() {
    let scratch = pair();
    copy(&scratch, "a", "twin");
    let once = totals(&merge(&scratch, "a b -d out"));
    let written = scratch.read("out/assertions.jsonl");
    assert_eq!(totals(&merge(&scratch, "a twin b a -d out")), once);
    assert_eq!(scratch.read("out/assertions.jsonl"), written);
    assert_eq!(totals(&merge(&scratch, "twin out b -d chain")), once);
    assert_eq!(totals(&merge(&scratch, "out -d twin")), once);
}

#[test]
fn a_second_run_of_one_model_counts_where_it_answered_otherwise() {
    let scratch = pair();
    const AGAIN: &[(&str, &str)] = &[FIRST[0], FIRST[1], SECOND[1]];
    run(&scratch, "again", &knowing(AGAIN), "first");
    for sources in ["a again -d out", "out a again -d chain"] {
        assert_eq!(merge(&scratch, sources)["raw"], 3);
    }
    assert_eq!(saying(&scratch, "chain", "shoes")["freq"], 1);

    // A refresh gives the new model as many samples as there were.
    let service = knowing(SECOND);
    scratch.run(&format!("refresh --from out -d new {PLAIN} {}", service.flags())).exits(0);
    assert_eq!((service.times_asked("shoes"), service.times_asked("tipping")), (1, 2));
}

#[test]
fn an_import_counts_once_even_if_its_file_has_grown() {
    let scratch = Scratch::new();
    let import = |dataset: &str, file: &str, rows: &[&str]| {
        let rows = String::from_iter(rows.iter().map(|text| format!("tea,Japan,{text},2\n")));
        scratch.write(file, format!("concept,culture,assertion,freq\n{rows}"));
        scratch.run(&format!("import {file} -d {dataset}")).exits(0);
    };
    let rows = ["Tea is whisked.", "Guests turn the bowl.", "Sweets come first."];
    import("short", "raw.csv", &rows[..2]);
    import("grown", "raw.csv", &rows[..2]);
    import("grown", "raw.csv", &rows);
    import("whole", "raw.csv", &rows);
    import("renamed", "copy.csv", &rows);
    import("other", "raw.csv", &[rows[0], "Kettles are iron."]);
    for (sources, raw) in [
        ("short whole grown", 6),
        ("whole short grown", 6),
        ("grown renamed whole", 6),
        ("whole other", 10),
        ("renamed grown", 6),
        ("other short whole", 10),
        ("short other whole grown", 10),
    ] {
        for _ in 0..2 {
            assert_eq!(merge(&scratch, &format!("{sources} -d out"))["raw"], raw, "{sources}");
        }
        fs::remove_dir_all(scratch.path("out")).unwrap();
    }
}

#[test]
fn carried_spend_is_reported_and_leaves_the_cap_free() {
    let (scratch, judge) = (reworded_pair(), Service::helpful());
    let args = format!("merge a b -d out {} --price-in 10 --price-out 20", judge.flags());
    assert_eq!(scratch.run(&format!("{args} --dry-run --json")).exits(0).json()["requests"], 1);
    assert!(judge.calls().is_empty() && !scratch.path("out").exists());
    scratch.run(&format!("{args} --max-cost 0")).exits(3);

    let said = scratch.run(&format!("{args} --max-cost 1")).exits(0).stdout;
    assert!(said.contains("$8.00 in the datasets that were merged, and here $0.0020 of a cap of $1.00"), "{said}");
    let status = scratch.run("status -d out --json").json();
    assert_dollars(status["cost_usd"].as_f64().unwrap(), 8.002);
    assert_eq!((&status["carried_cost_usd"], judge.calls().len()), (&json!(8.0), 1));
    let shown = scratch.run(&format!("show {} -d out --json", id(&saying(&scratch, "a", "shoes")))).exits(0).json();
    assert_eq!(shown["id"], id(&saying(&scratch, "out", "shoes")));
}

#[test]
fn attempts_of_unknown_cost_are_carried_once() {
    let scratch = pair();
    let flaky =
        Service::new(|call| if call.number == 0 { bare_error(200, "{\"choices\": [") } else { says(stock(call)) });
    run(&scratch, "c", &flaky, "third");
    let spent = scratch.run("status -d c --json").json();
    assert_eq!(spent["unknown_cost_attempts"], 1);
    for sources in ["c a -d out", "c -d out", "out c -d chain", "chain -d c"] {
        let report = merge(&scratch, sources);
        assert_eq!(report["unknown_cost_attempts"], 1, "{sources}");
        assert_dollars(report["cost_usd"].as_f64().unwrap(), spent["cost_usd"].as_f64().unwrap() + 4.0);
    }
}

#[test]
fn a_topic_that_gains_nothing_is_not_judged_again() {
    let (scratch, judge) = (reworded_pair(), Service::helpful());
    let first = scratch.run(&format!("merge a b -d out --json {}", judge.flags())).exits(0).json();
    let again = format!("merge out -d again --json {}", judge.flags());
    assert_eq!(scratch.run(&format!("{again} --dry-run")).exits(0).json()["requests"], 0);
    let second = scratch.run(&again).exits(0).json();
    assert_eq!([&first["consolidation"]["judged"], &second["consolidation"]["judged"]], [2, 0]);
    assert_eq!(claims(&scratch, "again"), claims(&scratch, "out"));
}

#[test]
fn a_verdict_holds_for_both_wordings_where_a_merge_parts_what_a_refresh_matched() {
    let scratch = pair();
    review(&scratch, "a", "shoes", "reject");
    let service = knowing(&[("shoes", "Shoes are removed before one enters a house.")]);
    scratch.run(&format!("refresh --from a -d new --summarizer medoid {}", service.flags())).exits(0);
    let alone = |at: u32| json!({"members": [at], "assertion": "", "opposes": []});
    let apart = Service::new(move |_| says(json!({"claims": [alone(1), alone(2)]})));
    for _ in 0..2 {
        scratch.run(&format!("merge a new -d out {}", apart.flags())).exits(0);
        let [old, new] = ["their shoes", "are removed"].map(|words| saying(&scratch, "out", words));
        assert!(id(&old) == id(&saying(&scratch, "a", "shoes")) && id(&new) != id(&old));
        assert_eq!([&old["review"]["state"], &new["review"]["state"]], ["rejected"; 2]);
        assert_eq!(scratch.run("review log -d out").exits(0).stdout.matches("reject").count(), 1);
    }
}

#[test]
fn what_a_published_file_said_of_its_claims_survives_a_merge_and_a_refresh() {
    let scratch = pair();
    let (concept, culture, assertion) = ("shoes", "Japan", "People take off their shoes before entering a home.");
    let claim = json!({
        "id": "00000000000000aa", "concept": concept, "culture": culture, "assertion": assertion, "freq": 1,
        "cluster": [{"concept": concept, "culture": culture, "assertion": assertion, "freq": 1}],
        "models": ["published"], "flags": ["stereotype"],
        "scores": {"verifier": "checker", "correctness": 0.5},
        "review": {"state": "disputed", "reviewers": 2, "outdated": false},
    });
    scratch.write("published.jsonl", claim.to_string()).run("import published.jsonl -d c").exits(0);
    merge(&scratch, "c b -d out");
    let service = Service::new(move |_| says(assertions(&[[concept, culture, SECOND[0].1]])));
    scratch.run(&format!("refresh --from c -d new {PLAIN} {}", service.flags())).exits(0);
    for (dataset, models) in [("out", json!(["published", "second"])), ("new", json!(["stand-in"]))] {
        let shoes = saying(&scratch, dataset, "shoes");
        assert_eq!((id(&shoes), &shoes["models"]), ("00000000000000aa", &models));
        assert_eq!((&shoes["flags"], &shoes["review"]["state"]), (&json!(["stereotype"]), &json!("disputed")));
    }
    assert_eq!(saying(&scratch, "new", "shoes")["scores"], Value::Null);
    merge(&scratch, "c -d alone");
    assert_eq!(saying(&scratch, "alone", "shoes")["scores"]["correctness"], 0.5);
}

#[test]
fn a_source_s_aliases_come_along() {
    let scratch = pair();
    scratch.write("b/aliases.csv", "kind,name,rule,other\nconcept,shoes,same,footwear\n");
    merge(&scratch, "a b -d out");
    scratch.run(&format!("consolidate -d out {PLAIN}")).exits(0);
    assert_eq!(saying(&scratch, "out", "shoes")["concept"], "footwear");
}

#[test]
fn a_bad_source_is_refused_before_anything_is_written() {
    let scratch = pair();
    scratch.run("merge a b -d a").exits(2).warns("is the same as a");
    scratch.run("merge a nowhere -d out").exits(2).warns("there is no dataset in nowhere");
    scratch.write("broken/store.sqlite", "not a database, though it is long enough to be taken for one");
    scratch.run("merge a broken -d out").exits(1).warns("broken/store.sqlite");
    assert!(!scratch.path("out").exists());
}

#[test]
fn two_spellings_of_a_reviewer_s_name_are_one_reviewer() {
    let scratch = pair();
    review(&scratch, "a", "shoes", "accept");
    scratch.write("sheet.csv", format!("id,verdict\n{},accept\n", id(&saying(&scratch, "b", "shoes"))));
    scratch.run("review import sheet.csv --reviewer FIRST -d b").exits(0);
    merge(&scratch, "a b -d out");
    assert_eq!(saying(&scratch, "out", "shoes")["review"]["reviewers"], 1);
}

#[test]
fn a_rejection_follows_every_part_when_a_claim_is_split() {
    let scratch = Scratch::new();
    for (file, row) in [("one.csv", "Tipping is expected.,1"), ("two.csv", "Tipping is not expected.,5")] {
        scratch.write(file, format!("concept,culture,assertion,freq\ntipping,Japan,{row}"));
        scratch.run(&format!("import {file} -d a")).exits(0);
        scratch.run("consolidate -d a --method mango --summarizer medoid").exits(0);
    }
    let whole = saying(&scratch, "a", "not expected");
    assert_eq!((&whole["assertion"], &whole["freq"]), (&json!("Tipping is not expected."), &json!(6)));
    review(&scratch, "a", "not expected", "reject");
    scratch.run(&format!("consolidate -d a {PLAIN}")).exits(0);
    let part = saying(&scratch, "a", "not expected");
    assert!(id(&part) != id(&whole) && part["review"]["state"] == "rejected", "{part}");
    let other = saying(&scratch, "a", "is expected")["review"].take();
    assert_eq!(other, json!({"state": "rejected", "reviewers": 1, "outdated": true}));
}
