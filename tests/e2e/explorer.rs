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
fn every_route_answers_as_its_openapi_description_says() {
    let scratch = dataset();
    let server = Server::start(&scratch, "");
    server.wait_for_meaning();
    let checked = python::succeed(python::script("browser", "browser_openapi.py").arg(&server.link));
    assert_eq!(checked.trim(), "12 operations");
}
