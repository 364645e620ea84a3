//! The explorer, through its API and in a real browser.

mod access;
mod browsing;
mod reviewing;
pub mod server;

use serde_json::json;
use server::*;

use crate::support::*;

#[test]
fn a_browser_searches_compares_reviews_and_reloads() {
    let scratch = dataset();
    let (open, locked) = (Server::start(&scratch, ""), Server::start(&scratch, "--allow-host lab.example"));
    let row = json!({"concept": "kites", "culture": "Pakistan", "assertion": "Kites are flown in spring."});
    scratch.write("more.jsonl", row.to_string());
    open.wait_for_meaning();
    let mut browser = python::script("browser", "browser_tests.py");
    browser.current_dir(scratch.path("")).args([&open.link, &locked.link, env!("CARGO_BIN_EXE_folkways"), MARKUP]);
    python::succeed(&mut browser);
}

#[test]
fn a_reviewer_is_not_misled_in_a_browser() {
    let scratch = dataset();
    let member = |concept, text, freq| json!({"concept": concept, "culture": "Japan", "assertion": text, "freq": freq});
    let mut shoes = member("shoes", "Shoes come off at the door of a home.", 4);
    shoes["cluster"] = json!([
        member("shoes", "Shoes come off at the door of a home.", 3),
        member("hosting", "Hosts lend slippers to their guests.", 1)
    ]);
    (shoes["concepts"], shoes["category"]) = (json!(["shoes", "hosting"]), json!("Home life"));
    (shoes["attributes"], shoes["scores"]) =
        (json!({"strength": "taboo"}), json!({"verifier": "checker", "correctness": 0.9}));
    shoes["sources"] =
        json!([{"document": "notes.md", "passage": "Visitors leave their shoes.", "stance": "supports", "score": 0.9}]);
    let footwear = crate::search::claim("footwear", "Japan", "Nobody wears outdoor footwear inside a house.", 1);
    scratch.write("shoes.jsonl", format!("{shoes}\n{footwear}")).run("import shoes.jsonl").exits(0);
    let server = Server::start(&scratch, "");
    server.wait_for_meaning();
    python::succeed(python::script("browser", "browser_reviewer.py").arg(&server.link));
}

#[test]
fn every_route_answers_as_its_openapi_description_says() {
    let scratch = dataset();
    let server = Server::start(&scratch, "");
    server.wait_for_meaning();
    let checked = python::succeed(python::script("browser", "browser_openapi.py").arg(&server.link));
    assert_eq!(checked.trim(), "13 operations");
}
