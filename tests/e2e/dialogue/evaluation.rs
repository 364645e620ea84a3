//! `dialogue eval` with stand-in judges whose tastes are known.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{CLAIMS, CRITERIA, INFORMED, OFF_TOPIC, TIP, dataset, field, writer};
use crate::support::{Call, Ran, Scratch, Service, says};

/// A service that writes as `writer` does, and whose judge picks by the call and the criterion.
pub fn judged_by(pick: impl Fn(&Call, &str) -> &'static str + Send + Sync + 'static) -> Service {
    Service::new(
        move |call| if is_comparison(call) { verdict(|criterion| pick(call, criterion)) } else { writer(call) },
    )
}

fn verdict(pick: impl Fn(&str) -> &'static str) -> Response {
    says(json!({"comparison": Value::from_iter(CRITERIA.map(|criterion| (criterion, pick(criterion))))}))
}

fn is_comparison(call: &Call) -> bool {
    call.schema() == Some("comparison")
}

/// The side with the knowledge, and then the other.
pub fn sides(call: &Call) -> [&'static str; 2] {
    if call.question().split_once("Text B:").unwrap().0.contains(INFORMED) { ["A", "B"] } else { ["B", "A"] }
}

/// Narratives that all find knowledge, each at a table of its own.
pub fn tables(count: usize) -> String {
    (0..count).map(|table| format!("{TIP} They sit at table {table}.\nTom: How much should I tip?\n")).collect()
}

pub fn eval(scratch: &Scratch, service: &Service, flags: &str) -> Ran {
    scratch.run(&format!("dialogue eval {} {flags}", service.flags()))
}

/// Wins, ties and losses on each criterion.
pub fn counts(report: &Value) -> Vec<[u64; 3]> {
    let counts = |result: &Value| ["wins", "ties", "losses"].map(|count| result[count].as_u64().unwrap());
    report["criteria"].as_array().unwrap().iter().map(counts).collect()
}

#[test]
fn a_judge_that_always_prefers_the_first_position_shows_no_effect() {
    let (scratch, service) = (dataset(), judged_by(|_, _| "A"));
    scratch.write("tables.txt", tables(10));
    let report = eval(&scratch, &service, "--narratives tables.txt --json").exits(0).json();
    assert_eq!(counts(&report), [[0, 10, 0]; 5]);
    assert_eq!(
        (&report["criteria"][4]["disagreement"]["value"], &report["first_position"]),
        (&json!(1.0), &json!(1.0))
    );
    let ran = eval(&scratch, &service, "--narratives tables.txt").exits(0).warns("is both speaker and judge");
    assert!(ran.stdout.contains("no significant difference") && ran.stdout.contains("goes by position"));
}

#[test]
fn a_planted_preference_is_found_with_one_observation_a_pair() {
    let service = judged_by(|call, criterion| match criterion {
        "naturalness" => sides(call)[1],
        "consistency" => "tie",
        "specificity" if sides(call)[0] == "A" => "tie",
        _ if ["table 0.", "table 1."].iter().any(|table| call.question().contains(table)) => sides(call)[1],
        _ => sides(call)[0],
    });
    let scratch = dataset();
    let flags = "--narratives tables.txt --judge-model other --temperature 0.9";
    let ran = eval(scratch.write("tables.txt", tables(20)), &service, &format!("{flags} --json")).exits(0);
    let report = ran.json();
    assert_eq!(counts(&report), [[0, 0, 20], [0, 20, 0], [0, 20, 0], [18, 0, 2], [18, 0, 2]]);
    let (overall, number) = (&report["criteria"][4], |value: &Value| (value.as_f64().unwrap() * 1e4).round());
    let figures = [&overall["win"]["low"], &overall["win"]["high"], &overall["p_value"]].map(number);
    assert_eq!((figures, &overall["win"]["of"]), ([6990.0, 9721.0, 4.0], &json!(20)));
    assert_eq!((&report["rated_by"], &report["judge"]), (&json!("model"), &json!("other")));
    assert!(!ran.stderr.contains("both speaker and judge"));
    assert!(eval(&scratch, &service, flags).exits(0).stdout.contains("the texts with knowledge were preferred"));

    let (comparisons, writings): (Vec<Call>, Vec<Call>) = service.calls().into_iter().partition(is_comparison);
    assert_eq!((comparisons.len(), writings.len()), (40, 40));
    assert!(writings.iter().all(|call| call.body["temperature"] == 0.9 && call.body["model"] == "stand-in"));
    for call in comparisons {
        assert!(call.body["temperature"] == 0.0 && call.body["model"] == "other");
        assert!(!call.question().contains('[') && !call.question().contains("customary"), "{}", call.question());
    }
}

#[test]
fn every_narrative_is_accounted_for() {
    let service = Service::new(|call| match call.schema().unwrap() {
        "comparison" if call.question().contains("table 0.") && sides(call)[0] == "B" => says("They are both nice."),
        "comparison" => verdict(|_| sides(call)[0]),
        _ if call.question().contains("table 1.") => says(json!({"utterance": {"speaker": "Aiko", "text": "Yes."}})),
        _ => writer(call),
    });
    let scratch = dataset();
    scratch.write("mixed.txt", format!("{}{}{OFF_TOPIC}\n", tables(4), tables(1)));
    let report = eval(&scratch, &service, "--narratives mixed.txt --json").exits(0).json();
    let expected = json!({
        "narratives": 6, "compared": 3, "unjudged": 0, "identical": 1, "without_knowledge": 1, "leaked": 0,
        "duplicates": 1, "failed": 1, "unfinished": 0,
    });
    assert_eq!((&report["sample"], counts(&report)), (&expected, vec![[2, 1, 0]; 5]));
    assert_eq!(report["criteria"][0]["disagreement"]["of"], 2);
    assert_eq!(report["unfit_narratives"][1]["narrative"], OFF_TOPIC);
    assert_eq!(service.calls().len(), 4 * 2 + 3 * 2);
}

#[test]
fn narratives_are_seeded_intercultural_and_never_shown_a_claim() {
    let questions = |flags: &str| {
        let service = judged_by(|_, _| "tie");
        let report = eval(&dataset(), &service, &format!("{flags} --json --concurrency 1")).exits(0).json();
        assert_eq!(report["sample"]["compared"], report["sample"]["narratives"], "{report}");
        let calls = service.calls().into_iter().filter(|call| call.schema() == Some("narrative"));
        let checked = calls.inspect(|call| {
            assert_ne!(field(call, "Visitor's culture: "), field(call, "Host's culture: "));
            let mut sentences = CLAIMS.lines().skip(1).map(|row| row.split(',').nth(2).unwrap());
            assert!(sentences.all(|sentence| !call.body.to_string().contains(sentence)));
        });
        Vec::from_iter(checked.map(|call| call.question().to_owned()))
    };
    let all = questions("");
    assert_eq!(all.len(), 5);
    assert_eq!(questions("--count 3 --task dialogue"), all[..3]);
    assert_ne!(questions("--seed 1"), all);
}

#[test]
fn a_narrative_in_which_the_narrator_states_the_claim_is_left_out() {
    let service = Service::new(|call| match call.schema().unwrap() {
        "narrative" if call.question().contains("wedding") => says(json!({"narrative": {
            "visitor_name": "Ana", "host_name": "Ben", "opening": "What shall I bring?",
            "situation": "At the wedding, Ana sees each guest giving a red envelope of money.",
        }})),
        _ => writer(call),
    });
    let report = eval(&dataset(), &service, "--no-judge --json").exits(0).json();
    assert_eq!((&report["sample"]["leaked"], &report["unfit_narratives"][0]["reason"]), (&json!(1), &json!("leaked")));
    assert_eq!((&report["judge"], &report["criteria"]), (&Value::Null, &json!([])));
}

#[test]
fn a_cap_stops_it_and_it_resumes_buying_what_the_dry_run_said() {
    let (scratch, service) = (dataset(), judged_by(|call, _| sides(call)[0]));
    let to_buy = || eval(&scratch, &service, "--count 4 --dry-run --json").exits(0).json()["requests"].take();
    assert_eq!((to_buy(), service.calls().len()), (json!(20), 0));
    for cap in [2, 7, 15] {
        let report = eval(&scratch, &service, &format!("--count 4 --max-requests {cap} --json")).exits(3).json();
        let count = |name: &str| report["sample"][name].as_u64().unwrap();
        assert_eq!((count("compared") + count("unfinished"), service.calls().len()), (4, cap));
    }
    assert_eq!(to_buy(), 5);
    assert_eq!(counts(&eval(&scratch, &service, "--count 4 --json").exits(0).json()), [[4, 0, 0]; 5]);
    assert_eq!((to_buy(), service.calls().len()), (json!(0), 20));
}

#[test]
fn the_judge_is_never_counted_at_the_speakers_price() {
    let (scratch, service) = (dataset(), judged_by(|_, _| "tie"));
    let flags = "--count 1 --price-in 1 --price-out 1 --max-cost 1 --judge-model other --json";
    eval(&scratch, &service, flags).exits(2).warns("--judge-price-in");
    let report = eval(&scratch, &service, &format!("{flags} --judge-price-in 10 --judge-price-out 10")).exits(0).json();
    assert_eq!([&report["speaking"]["cost_usd"], &report["judging"]["cost_usd"]], [0.00045, 0.003]);
}

#[test]
fn it_fails_if_the_judge_answers_nothing() {
    let refusal = || (StatusCode::BAD_REQUEST, r#"{"error": {"message": "out of order"}}"#).into_response();
    let service = Service::new(move |call| if is_comparison(call) { refusal() } else { writer(call) });
    eval(&dataset(), &service, "--count 1").exits(1).warns("out of order");
}

#[test]
fn narratives_are_the_same_from_text_jsonl_and_csv_and_faults_are_named_by_line() {
    let (scratch, service) = (dataset(), Service::new(writer));
    let pairs = |file: &str, text: String| {
        let flags = format!("--narratives {file} --no-judge --json");
        eval(scratch.write(file, text), &service, &flags).exits(0).json()["pairs"].take()
    };
    let expected = pairs("a.txt", format!("{TIP}\nAiko: Done?\nTom: Yes: and the tip?\n\n{TIP} It is late.\n"));
    assert_eq!(expected[0]["turns"][1]["text"], "Yes: and the tip?");
    let records = [
        json!({"narrative": TIP, "turns": ["Aiko: Done?", "Tom: Yes: and the tip?"]}),
        json!({"narrative": format!("{TIP} It is late."), "turns": null}),
    ];
    let table = format!(
        "My stories\nid,Narrative,Turns\n1,\"{TIP}\",\"Aiko: Done?\nTom: Yes: and the tip?\"\n2,\"{TIP} It is late.\",\n"
    );
    assert_eq!(pairs("a.jsonl", format!("{}\n{}\n", records[0], records[1])), expected);
    assert_eq!(pairs("a.csv", table), expected);
    assert_eq!(pairs("again.json", expected.to_string()), expected);

    for (file, text, complaint) in [
        ("b.txt", "Tom is at dinner with\nhis host.\n", "b.txt:2: this line seems to go on"),
        ("c.txt", "Tom: Hello.\n", "c.txt:1: this reads as a turn"),
        ("d.txt", "\n", "d.txt: the file has no narratives"),
        ("b.csv", "story\nOne.\n", "b.csv:1: no \"narrative\" column"),
        ("c.csv", "narrative,turns\nOne.,\n,Tom: Hello.\n", "c.csv:3: the narrative is blank"),
        ("b.jsonl", "{\"narrative\": \"One.\"}\n{\"narrative\": \"Two.\", \"turns\": 3}\n", "b.jsonl:2: \"turns\""),
    ] {
        eval(scratch.write(file, text), &service, &format!("--narratives {file}")).exits(2).warns(complaint);
    }
}
