//! Claims that reviewers join or split.

use folkways::{Action, Dataset, Error, Id, NewVerdict};
use serde_json::{Value, json};

use crate::search::{claim, claim_id, import};
use crate::support::*;

const SHOES: &str = "Shoes come off at the door.";
const SHOES_AGAIN: &str = "Shoes usually come off at the door.";
const GENKAN: &str = "The genkan is where outdoor things stay.";
const TEA: &str = "Tea is served free.";
const AS_MADE: [&[&str]; 3] = [&[SHOES, SHOES_AGAIN], &[TEA], &[GENKAN]];
const BY_WORDS: &str = "consolidate --judge none --summarizer medoid";

fn dataset() -> Scratch {
    let scratch = Scratch::new();
    let rows = format!("shoes,Japan,{SHOES}\nshoes,Japan,{SHOES_AGAIN}\nentrance,Japan,{GENKAN}\ntea,Japan,{TEA}\n");
    scratch.write("raw.csv", format!("concept,culture,assertion\n{rows}")).run("import raw.csv").exits(0);
    scratch.run(BY_WORDS).exits(0);
    assert_eq!(groups(&scratch.claims()), AS_MADE);
    scratch
}

fn groups(claims: &[Value]) -> Vec<Vec<String>> {
    let texts = |claim: &Value| {
        let mut texts = crate::explorer::server::texts(&claim["cluster"], "assertion");
        texts.sort();
        texts
    };
    let mut groups = Vec::from_iter(claims.iter().map(texts));
    groups.sort();
    groups
}

fn give(scratch: &Scratch, claim: Id, action: Action, other: Option<Id>, member: Option<Id>) -> Result<(), Error> {
    let verdict = NewVerdict { other, member, ..NewVerdict::new(claim, "tester", action) };
    Dataset::new(scratch.path("outputs/default")).review(&[verdict]).map(drop)
}

fn member(concept: &str, text: &str) -> Option<Id> {
    Some(Id::of_wording(concept, "Japan", text))
}

#[test]
fn a_join_and_a_split_hold_at_once_and_through_every_judge_and_a_merge() {
    let scratch = dataset();
    let (shoes, genkan) = (claim_id(&scratch, "Shoes"), claim_id(&scratch, "The genkan"));
    give(&scratch, shoes, Action::Same, Some(genkan), None).unwrap();
    give(&scratch, shoes, Action::Detach, None, member("shoes", SHOES_AGAIN)).unwrap();
    let (expected, given): ([&[&str]; 3], _) = ([&[SHOES, GENKAN], &[SHOES_AGAIN], &[TEA]], scratch.claims());
    assert_eq!(groups(&given), expected);
    let joined = scratch.run(&format!("show {genkan} --json")).exits(0).json();
    assert_eq!([&joined["id"], &joined["freq"], &joined["assertion"]], [&json!(shoes), &json!(2), &json!(SHOES)]);

    let sentences = |claims: &[Value]| {
        std::collections::BTreeSet::from_iter(
            claims.iter().map(|claim| format!("{} {}", claim["id"], claim["assertion"])),
        )
    };
    for flags in [BY_WORDS, "consolidate --judge local --summarizer medoid", BY_WORDS] {
        scratch.run(flags).exits(0);
        assert_eq!(groups(&scratch.claims()), expected, "{flags}");
        assert_eq!(sentences(&scratch.claims()), sentences(&given), "{flags}");
    }
    scratch.write("more.csv", "concept,culture,assertion\ntea,Peru,Coca leaves are steeped.\n");
    scratch.run("import more.csv -d other").exits(0);
    scratch.run(&format!("{BY_WORDS} -d other")).exits(0);
    scratch.run("merge outputs/default other -d both --judge local --summarizer medoid").exits(0);
    assert_eq!(groups(&json_lines(&scratch.read("both/assertions.jsonl")))[1..], expected);

    scratch.run("consolidate --method mango").exits(0);
    let holds = |group: &[String], text: &str| group.iter().any(|it| it == text);
    let with_shoes = groups(&scratch.claims()).into_iter().find(|group| holds(group, SHOES)).unwrap();
    assert!(holds(&with_shoes, GENKAN) && !holds(&with_shoes, SHOES_AGAIN), "{with_shoes:?}");
}

#[test]
fn an_undo_brings_back_ids_sentences_and_conflicts() {
    let scratch = Scratch::new();
    let mut claims = [SHOES, "Shoes stay on indoors.", GENKAN].map(|text| claim("shoes", "Japan", text, 2));
    claims[2]["assertion"] = json!("A summary that no member has.");
    let ids = [Id(1), Id(2), Id(3)];
    for (place, conflicts) in [json!([]), json!([ids[2]]), json!([ids[1]])].into_iter().enumerate() {
        (claims[place]["id"], claims[place]["conflicts"]) = (json!(ids[place]), conflicts);
    }
    import(&scratch, &claims);
    let by_id =
        || std::collections::BTreeMap::from_iter(scratch.claims().into_iter().map(|it| (it["id"].to_string(), it)));
    let before = by_id();
    give(&scratch, ids[0], Action::Same, Some(ids[2]), None).unwrap();
    assert_eq!(Vec::from_iter(by_id().values().map(|it| it["conflicts"].clone())), [json!([ids[1]]), json!([ids[0]])]);
    give(&scratch, ids[0], Action::Undo, None, None).unwrap();
    assert_eq!(by_id(), before);
}

#[test]
fn a_later_verdict_overrules_an_earlier_one_and_an_undone_one_binds_no_judge() {
    let scratch = dataset();
    let shoes = claim_id(&scratch, "Shoes");
    give(&scratch, shoes, Action::Detach, None, member("shoes", SHOES_AGAIN)).unwrap();
    give(&scratch, shoes, Action::Same, Some(claim_id(&scratch, SHOES_AGAIN)), None).unwrap();
    give(&scratch, shoes, Action::Same, Some(claim_id(&scratch, TEA)), None).unwrap();
    give(&scratch, shoes, Action::Undo, None, None).unwrap();
    assert_eq!(groups(&scratch.claims()), AS_MADE);
    scratch.run("consolidate --judge local --summarizer medoid").exits(0);
    assert_eq!(groups(&scratch.claims()), AS_MADE);
}

#[test]
fn beside_a_job_that_is_writing_it_waits_for_the_next_consolidation() {
    let scratch = dataset();
    let job = std::fs::File::create(scratch.path("outputs/default/store.lock")).unwrap();
    job.lock().unwrap();
    give(&scratch, claim_id(&scratch, "Shoes"), Action::Same, Some(claim_id(&scratch, GENKAN)), None).unwrap();
    assert_eq!(groups(&scratch.claims()), AS_MADE);
    job.unlock().unwrap();
    scratch.run(BY_WORDS).exits(0);
    assert_eq!(groups(&scratch.claims())[0], [SHOES, SHOES_AGAIN, GENKAN]);
}

#[test]
fn what_cannot_be_joined_or_split_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    import(&scratch, &[claim("tea", "Japan", TEA, 1), claim("tea", "Peru", "Coca leaves are steeped.", 1)]);
    let (tea, coca) = (claim_id(&scratch, TEA), claim_id(&scratch, "Coca"));
    for (action, other, member, cause) in [
        (Action::Same, Some(coca), None, "add an alias"),
        (Action::Same, Some(tea), None, "one claim already"),
        (Action::Same, None, None, "give `other`"),
        (Action::Accept, Some(coca), None, "give `other`"),
        (Action::Detach, None, member("tea", TEA), "only wording"),
        (Action::Detach, None, Some(Id(7)), "has no member"),
    ] {
        let refusal = give(&scratch, tea, action, other, member).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn verdicts_that_overlap_leave_each_other_standing() {
    let scratch = Scratch::new();
    let mut three = claim("shoes", "Japan", SHOES, 3);
    three["cluster"] = [SHOES, SHOES_AGAIN, "Shoes always come off at the door."]
        .map(|text| claim("shoes", "Japan", text, 1)["cluster"][0].clone())
        .into();
    import(&scratch, &[three, claim("tea", "Japan", TEA, 1), claim("entrance", "Japan", GENKAN, 1)]);
    let (shoes, tea) = (claim_id(&scratch, SHOES), claim_id(&scratch, TEA));
    give(&scratch, shoes, Action::Detach, None, member("shoes", SHOES_AGAIN)).unwrap();
    give(&scratch, shoes, Action::Detach, None, member("shoes", "Shoes always come off at the door.")).unwrap();
    give(&scratch, claim_id(&scratch, SHOES_AGAIN), Action::Same, Some(claim_id(&scratch, "Shoes always")), None)
        .unwrap();

    let dataset = Dataset::new(scratch.path("outputs/default"));
    give(&scratch, shoes, Action::Same, Some(tea), None).unwrap();
    let second =
        NewVerdict { other: Some(claim_id(&scratch, GENKAN)), ..NewVerdict::new(shoes, "second", Action::Same) };
    dataset.review(&[second]).unwrap();
    give(&scratch, shoes, Action::Undo, None, None).unwrap();
    let expected: [&[&str]; 3] = [&["Shoes always come off at the door.", SHOES_AGAIN], &[SHOES, GENKAN], &[TEA]];
    assert_eq!(groups(&scratch.claims()), expected);
    scratch.run(BY_WORDS).exits(0);
    assert_eq!(groups(&scratch.claims()), expected);
}

#[test]
fn a_crawled_sentence_that_is_taken_out_is_screened_before_it_is_published() {
    const STEREOTYPE: &str = "Peruvians are lazy and dishonest people.";
    let (scratch, benign) = (Scratch::new(), "Coca leaves are steeped for tea.");
    let service = Service::new(move |_| says(assertions(&[["tea", "Peru", benign], ["tea", "Peru", STEREOTYPE]])));
    scratch.write("concepts.txt", "tea").crawl_once(&service, crawling::PRICED).exits(0);
    scratch.run("consolidate --method mango --summarizer medoid").exits(0);
    assert_eq!(groups(&scratch.claims()), [[benign, STEREOTYPE]]);
    let leaving = Some(Id::of_wording("tea", "Peru", STEREOTYPE));
    give(&scratch, claim_id(&scratch, benign), Action::Detach, None, leaving).unwrap();
    assert_eq!(groups(&scratch.claims()), [[benign]]);
}
