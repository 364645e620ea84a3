//! Stores that have kept no recipe, as those of format 1.

use serde_json::json;

use super::{bodies, particular, varied};
use crate::stores::opened;
use crate::support::crawling::*;
use crate::support::*;

/// Leaves in the store what format 1 knew of a crawl with these flags.
fn forget_recipe(scratch: &Scratch, flags: &[&str]) {
    let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    store.execute("DELETE FROM notes WHERE name LIKE 'recipe of %'", []).unwrap();
    store
        .execute("INSERT OR REPLACE INTO notes VALUES ('flags of the last crawl', ?)", [json!(flags).to_string()])
        .unwrap();
}

#[test]
fn a_store_of_format_1_goes_on_with_no_flags() {
    let (scratch, service) = (opened(1), Service::obliging());
    // The fixture's open batch is at a service that is gone.
    assert_eq!(scratch.run_with("crawl --json --abandon-batches", &[]).exits(0).json()["crawl"]["reused"], 2);
    let recipe = scratch.read("outputs/default/recipe.toml");
    assert!(recipe.contains("model = \"stand-in\"") && recipe.contains("judge = \"model\""), "{recipe}");
    assert!(!scratch.path("outputs/default/recipe/prompts/judge.txt").exists());

    // Its price was for the service that is gone.
    let more = format!("crawl --samples 2 --abandon-batches --base-url {}", service.url);
    scratch.run_with(&more, &[]).exits(2).warns("--price-in");
    scratch.run_with(&format!("{more} {PRICED}"), &[]).exits(0);
    assert_eq!(service.subjects(), ["Concept: tea", "Concept: tipping"]);
}

#[test]
fn prompts_and_settings_are_worked_out_from_the_replies() {
    let ((scratch, flags), service) = (particular(), varied());
    let examples = String::from_iter((0..10).map(|at| format!("\ngame {at}\tPeru\tPlayers call \"go\" {at} times.")));
    scratch.write("in/prompts/examples.tsv", format!("concept\tculture\tassertion{examples}"));
    scratch.write("in/prompts/only-cultures.txt", "Only {cultures}, please.");
    scratch.run(&format!("run {flags} {}", service.flags())).exits(0);
    let asked = service.calls().len();
    for command in
        ["run".into(), format!("run --concepts in/concepts.txt --rounds 1 --strategy fixed {}", service.flags())]
    {
        forget_recipe(&scratch, &["model", "seeds"]);
        scratch.run_with(&command, &[]).exits(0);
        assert_eq!(service.calls().len(), asked, "{command}");
    }
    assert_eq!(scratch.read("outputs/default/recipe/prompts/concept.txt").trim(), super::PROMPT);
    assert!(scratch.read("outputs/default/recipe/aliases.csv").contains("chai"));
}

#[test]
fn so_are_those_of_a_cultures_own_language() {
    let service = Service::new(|call| match call.schema() {
        Some("translation") => says(json!({"translation": "Nenne Bräuche."})),
        _ => says(assertions(&[["bread", "Germany", "Supper is bread."]])),
    });
    let scratch = Scratch::new();
    scratch.write("cultures.txt", "Germany\nJapan").write("mine/own-language.txt", "Use {language} first.");
    scratch.write("mine/culture.txt", "Ours.\n---\nName {count} customs of theirs.\nCulture: {culture}");
    scratch.write("mine/translate.txt", "Translate.\n---\nText: {text}\nInto: {language}");
    scratch
        .run(&format!("crawl --cultures cultures.txt --own-language --prompts mine {ONCE} {}", service.flags()))
        .exits(0);
    scratch.run("crawl").exits(0);
    forget_recipe(&scratch, &["model", "seeds"]);
    scratch.run("crawl").exits(0);
    assert_eq!(service.calls().len(), 4);
}

#[test]
fn a_bound_is_worked_out_for_a_bare_command_and_not_for_the_one_that_began_the_crawl() {
    let (scratch, service) = (Scratch::new(), Service::helpful());
    let crawl = |flags: &str| scratch.run(&format!("crawl {ONCE} {} {flags}", service.flags()));
    crawl("--max-subjects 6").exits(0);
    forget_recipe(&scratch, &["model"]);
    scratch.run("crawl --max-requests 9").exits(0);
    forget_recipe(&scratch, &["model"]);
    crawl("--max-requests 9").exits(3);
    assert_eq!(bodies(&service, "assertions").len(), 9);
}

#[test]
fn a_price_of_0_from_format_1_stays_with_its_service() {
    let (scratch, free, paid) = (Scratch::with_dishes(1), Service::helpful(), Service::helpful());
    scratch.crawl_once(&free, "--price-in 0 --price-out 0").exits(0);
    let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    store.execute("UPDATE notes SET name = 'price of stand-in' WHERE name LIKE 'price of %'", []).unwrap();
    drop(store);
    let more =
        |service: &Service| scratch.run_with(&format!("crawl --samples 2 --max-cost 1 {}", service.flags()), &[]);
    more(&paid).exits(2).warns("--price-in");
    more(&free).exits(0);
    assert_eq!((free.calls().len(), paid.calls().len()), (2, 0));
}

#[test]
fn what_format_1_bought_with_no_price_is_counted_once_there_is_one() {
    let (scratch, service) = (opened(1), Service::obliging());
    let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    store.execute("UPDATE origins SET description = ?", [&service.url]).unwrap();
    let unpriced = "UPDATE replies SET cost = 0; UPDATE accounts SET spent = 0; DELETE FROM batch_items;
                    DELETE FROM batches; DELETE FROM notes WHERE name IN ('price of stand-in', 'max_cost')";
    store.execute_batch(unpriced).unwrap();
    drop(store);
    let (crawl, cost) = (format!("crawl {} {PRICED}", service.flags()), scratch.count("requests") as f64 * REPLY_COST);
    let estimate = scratch.run(&format!("{crawl} --dry-run --json")).exits(0).json();
    assert_dollars(estimate["spent_usd"].as_f64().unwrap(), cost);
    scratch.run(&format!("{crawl} --samples 2 --max-cost 0.05")).exits(3);
    assert_dollars(scratch.cost(), cost);
}

#[test]
fn a_dataset_of_the_former_embedded_model_keeps_it() {
    const FORMER: &str = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct";
    let scratch = opened(1);
    let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    for table in ["setups", "accounts"] {
        store.execute(&format!("UPDATE {table} SET model = ? WHERE model = 'stand-in'"), [FORMER]).unwrap();
    }
    drop(store);
    let cache = scratch.path("no-models");
    let offline = [("HF_HUB_OFFLINE", "1"), ("HF_HUB_CACHE", cache.to_str().unwrap())];
    for job in ["verify --checks confidence --yes", "crawl --samples 2 --abandon-batches --yes"] {
        scratch.run_with(job, &offline).exits(1).warns(&FORMER["local:".len()..]);
    }
}
