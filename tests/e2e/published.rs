//! Importing consolidated files: clusters stay as they are, and nothing is lost or counted twice.

mod returning;

use serde_json::{Value, json};

use crate::support::{Scratch, json_lines};

fn member(culture: &str, text: &str, freq: u64) -> Value {
    json!({"id": "chatcmpl-1_0_0_dist", "concept": "tip", "culture": culture, "assertion": text, "freq": freq})
}

fn record(id: &str, text: &str, cluster: &[Value]) -> Value {
    let freq: u64 = cluster.iter().map(|member| member["freq"].as_u64().unwrap()).sum();
    json!({"id": id, "concept": "tipping", "culture": "Japanese", "assertion": text, "freq": freq, "cluster": cluster})
}

fn with(mut record: Value, field: &str, value: Value) -> Value {
    record[field] = value;
    record
}

fn file(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn rude() -> Value {
    let members = [member("Japan", "Tipping is rude.", 3), member("日本", "Waiters wear aprons.", 1)];
    record("cluster_1_1__0", "Tipping is not customary.", &members)
}

fn usual() -> Value {
    record("cluster_1_1__1", "Tipping is expected.", &[member("Japanese culture", "Tips are expected.", 2)])
}

fn import(scratch: &Scratch, name: &str, records: &[Value]) -> Value {
    scratch.write(name, file(records)).run(&format!("import {name} --json")).exits(0).json()
}

fn kinds(report: &Value) -> Vec<(&str, u64)> {
    let warnings = report["warnings"].as_array().unwrap().iter();
    warnings.map(|warning| (warning["kind"].as_str().unwrap(), warning["lines"][0].as_u64().unwrap())).collect()
}

fn counts(scratch: &Scratch) -> [u64; 3] {
    let status = scratch.status();
    ["claims", "raw", "consolidated"].map(|name| status[name].as_u64().unwrap())
}

#[test]
fn mangos_clusters_become_claims_as_they_stand() {
    let scratch = Scratch::new();
    let records = [with(rude(), "conflicts", json!(["cluster_1_1__1"])), usual()];
    let report = import(&scratch, "mango.jsonl", &records);
    assert_eq!([&report["rows"], &report["added"], &report["claims"]], [3, 3, 2]);
    assert_eq!(kinds(&report), []);
    let claims = scratch.claims();
    for (claim, record) in claims.iter().zip(&records) {
        let worded = |of: &Value| ["concept", "culture", "assertion", "freq"].map(|field| of[field].clone());
        let members = |of: &Value| Vec::from_iter(of["cluster"].as_array().unwrap().iter().map(worded));
        assert_eq!(
            (worded(claim), members(claim), &claim["source_id"]),
            (worded(record), members(record), &record["id"])
        );
    }
    assert_eq!(
        [&claims[0]["conflicts"], &claims[1]["conflicts"]],
        [&json!([claims[1]["id"]]), &json!([claims[0]["id"]])]
    );
    assert_eq!(counts(&scratch), [2, 6, 6]);
    let shown = scratch.run(&format!("show {}", claims[0]["id"].as_str().unwrap())).exits(0).stdout;
    assert!(shown.contains("imported from mango.jsonl") && shown.contains("Tipping is expected."), "{shown}");

    let own = scratch.read("outputs/default/assertions.jsonl");
    for again in ["mango.jsonl", "outputs/default/assertions.jsonl"] {
        assert_eq!(scratch.run(&format!("import {again} --json")).exits(0).json()["added"], 0);
    }
    assert_eq!((counts(&scratch), scratch.claims()), ([2, 6, 6], claims));
    scratch.run("import outputs/default/assertions.jsonl -d copy").exits(0);
    assert_eq!(scratch.read("copy/assertions.jsonl"), own);
}

#[test]
fn odd_records_lose_nothing_and_are_reported() {
    let scratch = Scratch::new();
    let id = "00000000000000aa";
    let records = [
        with(rude(), "id", id.into()),
        record(id, "Tips offend.", &[member("Japan", "Tipping is rude.", 1), member("Japan", "Tipping is rude.", 1)]),
        with(record("c", "No members.", &[]), "freq", 5.into()),
        with(usual(), "freq", 9.into()),
        member("Iran", "A raw row.", 7),
        with(record("d", "Alone.", &[member("Peru", "Alone.", 1)]), "conflicts", json!(["gone", "c"])),
    ];
    let report = import(&scratch, "odd.jsonl", &records);
    let expected = [
        ("shared_member", 2),
        ("empty_cluster", 3),
        ("wrong_freq", 4),
        ("no_cluster", 5),
        ("taken_id", 2),
        ("unknown_conflict", 6),
    ];
    assert_eq!(kinds(&report), expected);
    let claims = scratch.claims();
    assert_eq!(Vec::from_iter(claims.iter().map(|claim| &claim["freq"])), [4, 2, 5, 2, 7, 1]);
    assert_eq!([&claims[0]["id"], &claims[1]["source_id"]], [id, id]);
    assert_eq!((&claims[3]["source_freq"], &claims[5]["conflicts"]), (&json!(9), &json!([claims[2]["id"]])));
    assert_eq!(counts(&scratch), [6, 21, 21]);
    scratch.run("import odd.jsonl").exits(0);
    assert_eq!(counts(&scratch), [6, 21, 21]);
    scratch.run("import odd.jsonl -d other").exits(0).warns("1 record with an empty cluster (line 3)");
}

#[test]
fn a_datasets_own_claims_stay_and_nothing_counts_twice() {
    let scratch = Scratch::new();
    scratch.write("raw.jsonl", file(&[member("Japan", "Tipping is rude.", 2)])).run("import raw.jsonl").exits(0);
    import(&scratch, "first.jsonl", &[rude()]);
    assert_eq!(counts(&scratch), [1, 4, 4]);
    let first = scratch.claims().remove(0);

    let grown = record("x", "Reworded.", &[member("Japan", "Tipping is rude.", 5), member("Japan", "New.", 1)]);
    let report = import(&scratch, "second.jsonl", &[with(usual(), "conflicts", json!([first["id"]])), grown]);
    assert_eq!(kinds(&report), [("overlap", 2)]);
    let claims = scratch.claims();
    assert_eq!(claims[0], with(first, "conflicts", json!([claims[1]["id"]])));
    assert_eq!(counts(&scratch), [2, 9, 6]);
}

#[test]
fn flags_scores_and_review_come_along_and_a_consolidation_keeps_flags_and_ids() {
    let scratch = Scratch::new();
    let scores = json!({"verifier": "v", "correctness": 0.25, "basis": "votes", "explanation": null, "agreement": 1.0,
        "specificity": -0.5, "specificity_vs_unnamed": null});
    let review = json!({"state": "rejected", "reviewers": 2, "outdated": false});
    let records = [
        with(rude(), "flags", json!(["stereotype"])),
        with(
            with(record("r", "Rejected.", &[member("Peru", "Rejected.", 1)]), "review", review.clone()),
            "scores",
            scores.clone(),
        ),
        record("00000000000000aa", "Kept.", &[member("Iran", "Tips are usual.", 1)]),
    ];
    assert_eq!(import(&scratch, "checked.jsonl", &records)["flagged"], 1);
    assert_eq!(scratch.claims().len(), 1);
    let all = json_lines(&scratch.run("export --all").exits(0).stdout);
    let scores = with(scores, "confidence", json!(0.25));
    assert_eq!([&all[0]["flags"], &all[1]["review"], &all[1]["scores"]], [&json!(["stereotype"]), &review, &scores]);

    scratch.run("consolidate --judge none --summarizer medoid").exits(0);
    assert_eq!(counts(&scratch), [4, 6, 6], "the flagged cluster splits in two");
    assert_eq!(Vec::from_iter(scratch.claims().iter().map(|claim| &claim["id"])), ["00000000000000aa"]);
}

#[test]
fn a_bad_record_is_named_and_changes_nothing() {
    let scratch = Scratch::new();
    for (field, value, words) in [
        ("flags", json!(["rude"]), "\"flags\" holds \"rude\""),
        ("conflicts", json!([{}]), "\"conflicts\" is"),
        ("freq", json!(-1), "\"freq\" is \"-1\""),
        ("assertion", json!(" "), "\"assertion\" is blank"),
        ("scores", json!({"verifier": "v", "correctness": 7}), "\"correctness\" is \"7\""),
        ("review", json!({"state": "fine"}), "\"state\" holds \"fine\""),
    ] {
        scratch.write("bad.jsonl", file(&[rude(), with(usual(), field, value)]));
        scratch.run("import bad.jsonl").exits(2).warns(&format!("bad.jsonl:2: {words}"));
    }
    assert!(!scratch.path("outputs").exists());
}

#[test]
fn a_rejection_outlives_a_merge_and_reaches_a_claim_that_is_here_already() {
    let scratch = Scratch::new();
    let rejected = |record| with(record, "review", json!({"state": "rejected"}));
    let twins = ["Tips are rare.", "Tips are rare"].map(|text| record(text, text, &[member("Japan", text, 1)]));
    import(&scratch, "first.jsonl", &[twins[0].clone(), usual()]);
    import(&scratch, "second.jsonl", &[rejected(twins[1].clone()), rejected(usual())]);
    assert_eq!(Vec::from_iter(scratch.claims().iter().map(|claim| &claim["assertion"])), ["Tips are rare."]);
    scratch.run("consolidate --judge none --summarizer medoid").exits(0);
    assert_eq!((counts(&scratch), scratch.claims().len()), ([2, 4, 4], 0));
}
