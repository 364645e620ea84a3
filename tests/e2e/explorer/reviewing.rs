//! Verdicts through the API.

use std::thread;

use serde_json::json;

use super::server::*;
use crate::support::crawling::wait_until;
use crate::support::*;

fn published(scratch: &Scratch) -> Vec<String> {
    texts(&scratch.claims().into(), "assertion")
}

#[test]
fn a_verdict_shapes_lists_at_once_and_the_claims_file_soon() {
    let scratch = dataset();
    let server = Server::start(&scratch, "");
    let id = server.id_of(TIPS);
    let verdict = |action: &str| json!({"claim": id, "reviewer": "A", "action": action});
    server.give(verdict("reject")).is(201);
    assert_eq!(server.found("conflicts=true"), [NO_TIPS]);
    assert_eq!(server.found("review=rejected"), [TIPS]);
    assert_eq!(server.json("/api/overview")["review"]["rejected"], 1);
    wait_until(|| !published(&scratch).contains(&TIPS.to_owned()));

    server.give(verdict("reword")).is(400).says("blank");
    server.give(verdict("approve")).is(400).says("expected one of");
    server.give(json!({"claim": id, "reviewer": " ", "action": "accept"})).is(400).says("name");
    server.give(verdict("undo")).is(201);
    let log = server.json("/api/verdicts")["verdicts"].take();
    assert_eq!(texts(&log["items"], "action"), ["undo", "reject"]);
    assert_eq!(log["items"][1]["stands"], false);
    server.interrupt().exits(0);
    assert!(published(&scratch).contains(&TIPS.to_owned()));
}

#[test]
fn the_sample_gives_precision_and_agreement_and_hides_others_verdicts() {
    let scratch = dataset();
    let server = Server::start(&scratch, "");
    for (reviewer, actions) in
        [("A", ["accept", "accept", "accept", "reject"]), ("B", ["accept", "accept", "reject", "reject"])]
    {
        for action in actions {
            let offered = server.json(&format!("/api/review?queue=sample&reviewer={reviewer}"));
            assert_eq!(offered["verdicts"], json!([]));
            let claim = &offered["waiting"]["items"][0]["id"];
            server.give(json!({"claim": claim, "reviewer": reviewer, "action": action, "queue": "sample"})).is(201);
        }
    }
    let review = server.json("/api/overview")["review"].take();
    assert_eq!([&review["precision"]["value"], &review["agreement"]["observed"]], [0.625, 0.75]);
    server.get("/").says("95% interval").says("from 4 sampled claims");
}

#[test]
fn no_verdict_is_lost_beside_a_crawl_or_to_a_kill() {
    let scratch = dataset();
    let server = Server::start(&scratch, "");
    let (id, service) = (server.id_of(TIPS), Service::helpful());
    scratch.write("concepts.txt", Vec::from_iter((0..300).map(|at| format!("dish {at}"))).join("\n"));
    let crawl = scratch.start_crawl_once(&service, "");
    wait_until(|| !service.calls().is_empty());
    thread::scope(|scope| {
        for reviewer in 0..10 {
            let verdict = json!({"claim": id, "reviewer": format!("r{reviewer}"), "action": "note", "text": "x"});
            let server = &server;
            scope.spawn(move || {
                (0..5).for_each(|_| drop((server.give(verdict.clone()).is(201), server.get("/").is(200))))
            });
        }
    });
    drop(server);
    crawl.finish().exits(0);

    let reader = Server::start(&scratch, "--read-only");
    reader.give(json!({"claim": id, "reviewer": "A", "action": "accept"})).is(403).says("read-only");
    assert!(!reader.get("/review").is(200).body.contains("method=\"post\""));
    assert_eq!(reader.json("/api/verdicts")["verdicts"]["total"], 50);
}

#[test]
fn verdicts_go_to_a_dataset_that_was_made_anew_under_the_server() {
    let scratch = Scratch::new();
    let make = |sentence: &str| {
        let member = json!({"concept": "tea", "culture": "Peru", "assertion": sentence, "freq": 1});
        let claim = json!({"concept": "tea", "culture": "Peru", "assertion": sentence, "cluster": [member]});
        scratch.write("claims.jsonl", claim.to_string()).run("import claims.jsonl").exits(0);
    };
    let accept = |server: &Server, sentence| {
        server.give(json!({"claim": server.id_of(sentence), "reviewer": "A", "action": "accept"})).is(201)
    };
    make("Old.");
    let server = Server::start(&scratch, "");
    server.wait_for_meaning();
    accept(&server, "Old.");
    std::fs::rename(scratch.path("outputs"), scratch.path("old")).unwrap();
    make("New.");
    wait_until(|| server.found("q=tea") == ["New."] && server.found("") == ["New."]);
    accept(&server, "New.");
    assert_eq!(texts(&server.json("/api/verdicts")["verdicts"]["items"], "seen"), ["New."]);
}

#[test]
fn a_verdict_from_before_a_kill_reaches_the_claims_file() {
    let scratch = dataset();
    let killed = Server::start(&scratch, "");
    killed.give(json!({"claim": killed.id_of(TIPS), "reviewer": "A", "action": "reject"})).is(201);
    drop(killed);
    let _server = Server::start(&scratch, "");
    wait_until(|| scratch.claims().iter().all(|claim| claim["assertion"] != TIPS));
}
