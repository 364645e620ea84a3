//! Importing and consolidating, with the real embedder and NLI model, and a stand-in as the chat model.

use std::collections::{BTreeMap, BTreeSet};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

mod across_concepts;

use crate::support::{Call, Scratch, Service, says};

const HEADER: &str = "concept,culture,assertion,freq\n";
const ROWS: [&str; 9] = [
    "tipping,Japan,Tipping is not customary in restaurants.,3",
    "leaving a tip,Japanese culture,Diners do not tip in restaurants.,1",
    "Tipping,the Japanese,Tipping is customary in restaurants.,1",
    "tipping,Japan,The envelopes for money are folded from white paper.,1",
    "tipping,South Korea,Tipping is not customary in restaurants.,2",
    "tipping,North Korea,Tipping is not customary in restaurants.,1",
    "green tea,Netherlands,It is drunk in the afternoon.,1",
    "green tea,Dutch,it is drunk in the afternoon,1",
    "black tea,Netherlands,It is drunk in the afternoon.,1",
];

fn imported(rows: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    add(&scratch, "first.csv", rows);
    scratch
}

fn add(scratch: &Scratch, file: &str, rows: &[&str]) {
    scratch.write(file, format!("{HEADER}{}\n", rows.join("\n"))).run(&format!("import {file}")).exits(0);
}

fn consolidate(scratch: &Scratch, flags: &str) -> Value {
    scratch.run(&format!("consolidate --json {flags}")).exits(0).json()["consolidation"].take()
}

/// The claim of this culture that has a member with these words.
fn claim(scratch: &Scratch, culture: &str, words: &str) -> Value {
    let says_it = |member: &Value| member["assertion"].as_str().unwrap().contains(words);
    let found = |claim: &Value| claim["culture"] == culture && claim["cluster"].as_array().unwrap().iter().any(says_it);
    scratch.claims().into_iter().find(found).unwrap()
}

#[track_caller]
fn assert_nothing_lost(scratch: &Scratch, rows: usize) {
    let claims = scratch.claims();
    let members: Vec<&Value> = claims.iter().flat_map(|claim| claim["cluster"].as_array().unwrap()).collect();
    assert_eq!(
        (members.len(), BTreeSet::from_iter(members.iter().map(|member| member["id"].as_str())).len()),
        (rows, rows)
    );
    assert_eq!(scratch.status()["raw"], claims.iter().map(|claim| claim["freq"].as_u64().unwrap()).sum::<u64>());
}

/// A judge for whom statements agree when `key` gives the same for them.
fn by_key(call: &Call, key: impl Fn(&str) -> String) -> Response {
    let mut claims = BTreeMap::<String, Vec<usize>>::new();
    for (at, statement) in call.statements().into_iter().enumerate() {
        claims.entry(key(statement)).or_default().push(at + 1);
    }
    let claims = claims.into_values().map(|members| json!({"members": members, "assertion": "", "opposes": []}));
    says(json!({"claims": Vec::from_iter(claims)}))
}

#[test]
fn the_local_judge_joins_paraphrases_and_keeps_opposites_and_cultures_apart() {
    let scratch = imported(&ROWS);
    consolidate(&scratch, "--summarizer medoid");
    let (no, yes) = (claim(&scratch, "Japan", "do not tip"), claim(&scratch, "Japan", "is customary"));
    assert_eq!((&no["concept"], &no["freq"]), (&json!("tipping"), &json!(4)));
    assert_eq!(no["assertion"], "Tipping is not customary in restaurants.");
    assert_eq!((&no["conflicts"], &yes["conflicts"]), (&json!([yes["id"]]), &json!([no["id"]])));
    assert_eq!(claim(&scratch, "Japan", "envelope")["freq"], 1);
    assert_eq!(claim(&scratch, "South Korea", "Tipping")["freq"], 2);
    assert_eq!(claim(&scratch, "Netherlands", "it is drunk")["concept"], "green tea");
    assert_eq!(scratch.claims().len(), 7);
    assert_nothing_lost(&scratch, ROWS.len());

    let shown = scratch.run(&format!("show {}", no["id"].as_str().unwrap())).exits(0).stdout;
    for words in ["Japanese culture · leaving a tip", "imported from first.csv", yes["id"].as_str().unwrap()] {
        assert!(shown.contains(words), "{shown}");
    }
}

#[test]
fn vectors_alone_do_not_merge_across_a_negation_or_a_number() {
    let rows = [
        "Guests kiss twice on the cheek.",
        "Guests kiss three times on the cheek.",
        "Guests do not kiss twice on the cheek.",
    ];
    let rows = rows.map(|text| format!("greetings,France,{text},1"));
    let scratch = imported(&rows.each_ref().map(String::as_str));
    assert_eq!(consolidate(&scratch, "--judge none --summarizer medoid")["readings"], 0);
    assert_eq!(scratch.claims().len(), 3);
    consolidate(&scratch, "--method mango --summarizer medoid");
    assert_eq!(scratch.claims().len(), 1);
}

#[test]
fn the_same_rows_in_any_order_give_the_same_bytes() {
    let mut reversed = ROWS;
    reversed.reverse();
    let (forwards, backwards) = (imported(&ROWS), imported(&reversed[..4]));
    add(&backwards, "second.csv", &reversed[4..]);
    for flags in ["--judge local", "--method mango", "--judge none"] {
        let bytes = [&forwards, &backwards].map(|scratch| {
            consolidate(scratch, &format!("{flags} --summarizer medoid"));
            scratch.read("outputs/default/assertions.jsonl")
        });
        assert_eq!(bytes[0], bytes[1], "{flags}");
    }
}

#[test]
fn consolidating_again_does_only_the_new_work_and_keeps_ids() {
    let scratch = imported(&ROWS);
    consolidate(&scratch, "--summarizer medoid");
    let (bytes, before) = (scratch.read("outputs/default/assertions.jsonl"), scratch.claims());
    let again = consolidate(&scratch, "--summarizer medoid");
    assert_eq!([&again["judged"], &again["embedded"], &again["readings"]], [0, 0, 0]);
    assert_eq!(scratch.read("outputs/default/assertions.jsonl"), bytes);

    let grown = claim(&scratch, "South Korea", "Tipping");
    add(&scratch, "more.csv", &["tipping,South Koreans,Diners do not tip in restaurants.,5"]);
    assert_eq!(consolidate(&scratch, "--summarizer medoid")["judged"], 1);
    let after = claim(&scratch, "South Korea", "Diners");
    assert_eq!((&after["id"], &after["freq"]), (&grown["id"], &json!(7)));
    let ids = |claims: Vec<Value>| BTreeSet::from_iter(claims.iter().map(|claim| claim["id"].to_string()));
    assert_eq!(ids(scratch.claims()), ids(before));
}

#[test]
fn the_oldest_member_keeps_the_id_through_a_merge_and_a_split() {
    let scratch = imported(&["toasting,Hill Folk,Glasses are raised to the host.,1"]);
    let flags = "--judge none --summarizer medoid";
    consolidate(&scratch, flags);
    add(&scratch, "more.csv", &["toasting,Uplanders,Glasses are raised to the host.,9"]);
    consolidate(&scratch, flags);
    let (older, newer) = (claim(&scratch, "Hill Folk", "host"), claim(&scratch, "Uplanders", "host"));

    scratch.write("aliases.csv", "kind,name,rule,other\nculture,Hill Folk,same,Uplanders\n");
    consolidate(&scratch, &format!("{flags} --aliases aliases.csv"));
    assert_eq!(Vec::from_iter(scratch.claims().iter().map(|claim| &claim["id"])), [&older["id"]]);
    let show_newer = format!("show {} --json", newer["id"].as_str().unwrap());
    assert_eq!(scratch.run(&show_newer).exits(0).json()["id"], older["id"]);

    scratch.write("aliases.csv", "kind,name,rule,other\n");
    consolidate(&scratch, &format!("{flags} --aliases aliases.csv"));
    assert_eq!(scratch.claims(), [older, newer.clone()]);
    assert_eq!(scratch.run(&show_newer).exits(0).json()["id"], newer["id"]);
}

#[test]
fn the_aliases_in_a_dataset_forbid_merges() {
    let scratch =
        imported(&[ROWS[0], ROWS[1], "tea,Iran,Tea is served black.,1", "tea,Persian,Tea is served black.,1"]);
    let rules = "kind,name,rule,other\nconcept,leaving a tip,apart,tipping\nculture,Persian,apart,Iran\n";
    scratch.write("outputs/default/aliases.csv", rules);
    consolidate(&scratch, "--judge none --summarizer medoid");
    assert_eq!(scratch.status()["cultures"], 3);
    assert_eq!(claim(&scratch, "Japan", "customary")["concepts"].as_array().unwrap().len(), 2);
}

#[test]
fn the_model_judges_and_words_the_claims_of_several_cultures_in_one_call() {
    let service = Service::new(|call| {
        let number = |words| call.statements().iter().position(|text| text.contains(words)).unwrap() + 1;
        let members = [number("is not customary"), number("do not tip")];
        let summary = "Diners do not tip in restaurants in Japan.";
        says(json!({"claims": [{"members": members, "assertion": summary, "opposes": [number("is customary")]}]}))
    });
    let scratch = imported(&ROWS);
    let report = consolidate(&scratch, &service.flags());
    assert_eq!([&report["summaries"], &report["summaries_replaced"], &report["readings"]], [1, 0, 1]);
    let no = claim(&scratch, "Japan", "do not tip");
    assert_eq!(no["assertion"], "Diners do not tip in restaurants in Japan.");
    assert_eq!(claim(&scratch, "Japan", "is customary")["conflicts"], json!([no["id"]]));
    assert_nothing_lost(&scratch, ROWS.len());

    consolidate(&scratch, &format!("{} --judge model --summarizer medoid", service.flags()));
    assert_eq!(claim(&scratch, "Japan", "do not tip")["assertion"], "Tipping is not customary in restaurants.");
    let calls = service.calls();
    assert_eq!((calls.len(), calls[0].schema()), (1, Some("claims")));
    let prompt = calls[0].body["messages"].to_string().replace("\\n", "\n");
    assert_eq!(prompt.lines().filter(|line| line.starts_with(|c: char| c.is_ascii_digit())).count(), 6);
    assert!(prompt.contains("Culture: Japan\nConcept: ") && prompt.contains("Culture: Netherlands"), "{prompt}");
}

#[test]
fn a_summary_is_used_only_if_it_says_what_its_members_say() {
    let medoid = "Tipping is not customary in restaurants.";
    for (summary, used) in [("Diners in Japan do not tip.", true), ("Tipping is illegal in restaurants.", false)] {
        let service =
            Service::new(move |_| says(json!({"claims": [{"members": [1, 2], "assertion": summary, "opposes": []}]})));
        let scratch = imported(&ROWS[..2]);
        let said = scratch.run(&format!("consolidate {} --judge local", service.flags())).exits(0).stdout;
        assert!(said.contains(&format!("1 checked; {} replaced", u8::from(!used))), "{said}");
        assert_eq!(scratch.claims()[0]["assertion"], if used { summary } else { medoid });
    }
}

#[test]
fn a_judge_that_talks_nonsense_loses_no_row() {
    for reply in [
        "I would rather not.",
        r#"{"claims": [{"members": [1, 1, 99], "assertion": 5}, {"members": [2, 1], "opposes": [-4, 2]}]}"#,
    ] {
        let service = Service::new(move |_| says(reply));
        let scratch = imported(&ROWS);
        consolidate(&scratch, &service.flags());
        assert_nothing_lost(&scratch, ROWS.len());
        assert_ne!(claim(&scratch, "Japan", "is customary")["id"], claim(&scratch, "Japan", "is not customary")["id"]);
    }
}

#[test]
fn statements_that_the_judge_failed_on_stand_alone_and_are_asked_again() {
    let service = Service::new(|call| match call.number {
        0 => (StatusCode::BAD_REQUEST, "not today").into_response(),
        _ => by_key(call, |text| text.contains(" not ").to_string()),
    });
    let scratch = imported(&ROWS[..3]);
    scratch.run(&format!("consolidate {}", service.flags())).exits(1).warns("not today");
    assert_nothing_lost(&scratch, 3);
    assert_eq!(consolidate(&scratch, &service.flags())["provisional"], 0);
    assert_eq!(claim(&scratch, "Japan", "do not tip")["freq"], 4);
}

#[test]
fn a_large_culture_is_judged_in_bounded_prompts_and_grows_cheaply() {
    let dishes = ["soup", "bread", "fish", "rice", "cake", "cheese", "tea", "beans"];
    let rows: Vec<String> =
        (0..2000).map(|at| format!("meals,Peru,Household {at} loves {},1", dishes[at % dishes.len()])).collect();
    let service = Service::new(|call| by_key(call, |text| text.rsplit(' ').next().unwrap().to_owned()));
    let scratch = imported(&Vec::from_iter(rows.iter().map(String::as_str)));
    consolidate(&scratch, &service.flags());
    assert_eq!(Vec::from_iter(scratch.claims().iter().map(|claim| claim["freq"].as_u64().unwrap())), [250; 8]);
    let calls = service.calls();
    assert!(calls.len() < 130 && calls.iter().all(|call| call.statements().len() <= 30), "{} calls", calls.len());

    add(&scratch, "more.csv", &["meals,Peru,Everyone loves soup,1"]);
    consolidate(&scratch, &service.flags());
    assert_eq!((service.calls().len() - calls.len(), &claim(&scratch, "Peru", "Everyone")["freq"]), (1, &json!(251)));
}

#[test]
fn a_capped_consolidation_resumes_to_the_same_claims() {
    let rows: Vec<String> = (0..120).map(|at| format!("meals,clan {},Lunch is number {at}.,1", at / 20)).collect();
    let rows = Vec::from_iter(rows.iter().map(String::as_str));
    let (service, other) = [(); 2].map(|()| Service::new(|call| by_key(call, |_| String::new()))).into();
    let (capped, whole) = (imported(&rows), imported(&rows));
    capped.run(&format!("consolidate {} --max-requests 2", service.flags())).exits(3).warns("80 claims");
    assert_nothing_lost(&capped, 120);
    consolidate(&capped, &service.flags());
    consolidate(&whole, &other.flags());
    assert_eq!(service.calls().len(), 6);
    let clusters = |scratch: &Scratch| Vec::from_iter(scratch.claims().iter().map(|claim| claim["cluster"].clone()));
    assert_eq!(clusters(&capped), clusters(&whole));
}

#[test]
fn paid_judging_is_reworded_for_free_and_replaced_only_with_consent() {
    let summary = "Diners do not tip in restaurants in Japan.";
    let service = Service::new(move |_| says(json!({"claims": [{"members": [1, 2], "assertion": summary}]})));
    let scratch = imported(&ROWS[..2]);
    consolidate(&scratch, &service.flags());
    assert_eq!(scratch.claims()[0]["assertion"], summary);
    consolidate(&scratch, "--summarizer medoid");
    assert_eq!(scratch.claims()[0]["assertion"], "Tipping is not customary in restaurants.");

    for flags in ["--judge none".to_owned(), format!("--model other --base-url {}", service.url)] {
        scratch.run(&format!("consolidate {flags}")).exits(2).warns("replaces the judging of stand-in").warns("--yes");
    }
    scratch.run("merge outputs/default -d joined --judge none --summarizer medoid").exits(0);
    scratch
        .write("talk.txt", "Tom: Thank you.")
        .run("norms discover talk.txt")
        .exits(2)
        .warns("the embedded model joins");
    assert_eq!((service.calls().len(), scratch.claims().len()), (1, 1));
    let report = scratch.run("consolidate --judge none --yes --json").exits(0).json();
    assert!(report["consolidation"]["recipe"].as_str().unwrap().starts_with("judge none"));
}
