//! A dataset goes on as it was made.

mod confirming;
mod older;
mod sharing;

use std::fs;

use serde_json::Value;

use crate::support::crawling::*;
use crate::support::*;

const UNJUDGED: &str = "--judge none --summarizer medoid";
const PROMPT: &str = "Our own rules.\n{examples}\n---\nGive {count} customs instead.\nConcept: {concept}";

/// Every kind of file and setting that shapes a crawl, and the flags that name them.
fn particular() -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch
        .write("in/concepts.txt", "tea\nrice\nwine")
        .write("in/only.txt", "Japan\nPeru")
        .write("in/exclude.txt", "wine")
        .write("in/names.csv", "kind,name,rule,other\nconcept,chai,same,tea")
        .write("in/prompts/concept.txt", PROMPT)
        .write("in/prompts/judge.txt", "Our own judge.\n---\nConcept: {concept}\nCulture: {culture}\n{statements}")
        .write("in/settings.toml", "assertions_per_request = 3\nbody = { top_p = 0.5 }");
    let flags = "--concepts in/concepts.txt --only-cultures in/only.txt --exclude in/exclude.txt --aliases in/names.csv \
                 --prompts in/prompts --config in/settings.toml --seed 7 --temperature 0.6 --reasoning-effort low \
                 --rounds 1 --samples 2 --strategy fixed";
    (scratch, format!("{flags} {PRICED}"))
}

/// Answers differently each time, so that there is something to judge.
fn varied() -> Service {
    Service::new(|call| match call.schema() {
        Some("assertions") => {
            says(assertions(&[[call.name(), "Japan", &format!("Families share it at home on day {}.", call.number)]]))
        }
        _ => says(stock(call)),
    })
}

/// The bodies of the requests with this schema, in a fixed order.
fn bodies(service: &Service, schema: &str) -> Vec<String> {
    let calls = service.calls().into_iter().filter(|call| call.schema() == Some(schema));
    sorted(Vec::from_iter(calls.map(|call| call.body.to_string())).iter().map(String::as_str))
}

#[test]
fn commands_with_no_flags_go_on_although_the_files_are_gone() {
    let ((scratch, flags), service) = (particular(), varied());
    scratch.run(&format!("run {flags} {}", service.flags())).exits(0);
    let (asked, claims) = (service.calls().len(), scratch.claims());
    for folder in ["in", "outputs/default/recipe"] {
        fs::remove_dir_all(scratch.path(folder)).unwrap();
    }
    for command in ["consolidate", "crawl", "run"] {
        let ran = scratch.run_with(command, &[]).exits(0);
        assert_eq!((service.calls().len(), &scratch.claims(), &*ran.stderr), (asked, &claims, ""), "{command}");
        assert!(
            command == "consolidate" || ran.stdout.contains("0 new for $0.00, and 4 from the store"),
            "{}",
            ran.stdout
        );
    }
    assert!(scratch.read("outputs/default/recipe/aliases.csv").contains("chai"));

    scratch.write("more.txt", "chai\nwine\nsalt").run_with("run --concepts more.txt --samples 3", &[]).exits(0);
    let later = service.calls().split_off(asked);
    let (crawled, judged): (Vec<_>, Vec<_>) = later.iter().partition(|call| call.schema() == Some("assertions"));
    assert_eq!(sorted(crawled.iter().map(|call| call.name())), ["salt", "salt", "salt", "tea"]);
    for Call { body, .. } in crawled {
        let sampling = [&body["temperature"], &body["reasoning_effort"], &body["top_p"]].map(Value::to_string);
        assert_eq!(sampling, ["0.6", "\"low\"", "0.5"]);
        assert!(body["messages"][1]["content"].as_str().unwrap().starts_with("Give 3 customs instead.\nKeep to"));
    }
    assert!(!judged.is_empty() && judged.iter().all(|call| call.body["messages"][0]["content"] == "Our own judge."));
}

#[test]
fn the_crawls_model_consolidates_when_none_is_named() {
    let (scratch, service) = (Scratch::with_dishes(1), varied());
    scratch.crawl(&service, &format!("--rounds 1 --samples 2 --strategy fixed --temperature 1.5 {PRICED}")).exits(0);
    scratch.run_with("consolidate", &[]).exits(0);
    let last = service.calls().pop().unwrap();
    assert_eq!((last.schema(), last.body["temperature"].as_f64()), (Some("claims"), Some(0.0)));
}

#[test]
fn medoids_keep_the_paid_judge() {
    let (scratch, service) = (Scratch::with_dishes(1), varied());
    scratch.run(&format!("run --concepts concepts.txt --rounds 1 --samples 2 {PRICED} {}", service.flags())).exits(0);
    let asked = service.calls().len();
    let report = scratch.run_with("consolidate --summarizer medoid --json", &[]).exits(0).json();
    let recipe = report["consolidation"]["recipe"].as_str().unwrap();
    assert!(recipe.starts_with("judge model, summarizer medoid, model stand-in"), "{recipe}");
    assert_eq!((service.calls().len(), scratch.claims().len()), (asked, 1));
}

#[test]
fn naming_a_model_puts_it_to_use_where_none_was() {
    let (scratch, service) = (Scratch::with_dishes(1), varied());
    scratch.run(&format!("run --concepts concepts.txt --rounds 1 --samples 2 {UNJUDGED} {}", service.flags())).exits(0);
    scratch.run("run --model stand-in").exits(0);
    assert!(bodies(&service, "claims").is_empty());
    scratch.run("consolidate --model stand-in").exits(0);
    assert!(!bodies(&service, "claims").is_empty());
}

#[test]
fn a_judge_at_its_own_service_keeps_its_model_and_price() {
    let (scratch, crawler, judge) = (Scratch::with_dishes(1), varied(), varied());
    scratch.crawl(&crawler, "--rounds 1 --samples 2 --strategy fixed --price-in 0 --price-out 0").exits(0);
    scratch.run(&format!("consolidate --model judge --base-url {} {PRICED}", judge.url)).exits(0);
    scratch.run_with("run --samples 3 --price-in 0 --price-out 0", &[]).exits(0);
    assert!(crawler.calls().len() == 3 && judge.calls().len() > 1 && bodies(&judge, "assertions").is_empty());
    assert_dollars(scratch.cost(), judge.calls().len() as f64 * REPLY_COST);
}

#[test]
fn filling_gaps_leaves_the_recipe_as_it_is() {
    let (scratch, service) = (Scratch::with_dishes(2), Service::helpful());
    scratch.crawl_once(&service, PRICED).exits(0);
    scratch.run("crawl --fill-gaps --max-subjects 3").exits(0);
    let ran = scratch.run("crawl --json").exits(0).json();
    assert_eq!((service.calls().len(), &ran["crawl"]["reused"]), (5, &2.into()));
}

#[test]
fn a_refresh_and_a_merge_have_recipes() {
    let (scratch, old, new) = (Scratch::with_dishes(2), varied(), varied());
    scratch.run(&format!("run -d a --concepts concepts.txt {ONCE} {UNJUDGED} {PRICED} {}", old.flags())).exits(0);
    let refresh = "refresh --from a -d b";
    scratch.run(&format!("{refresh} --model newer --base-url {} --reasoning-effort low {UNJUDGED}", new.url)).exits(0);
    scratch.run(&format!("{refresh} --temperature 0.2")).exits(2).warns("--temperature is 0.2");
    for command in [refresh, "run -d b", "merge a b -d c", "consolidate -d c"] {
        scratch.run(command).exits(0);
    }
    assert_eq!((old.calls().len(), new.calls().len()), (2, 2));
    assert!(scratch.read("b/recipe.toml").contains("model = \"newer\""));
}

#[test]
fn a_read_only_store_whose_log_cannot_be_read_is_an_error() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    let scratch = Scratch::new();
    scratch.write("raw.csv", "concept,culture,assertion\ntea,Peru,Tea is hot.").run("import raw.csv -d live").exits(0);
    scratch.copy(&scratch.path("live"), "whole");
    let writer = rusqlite::Connection::open(scratch.path("live/store.sqlite")).unwrap();
    writer.execute_batch("UPDATE raw SET freq = 5").unwrap();
    scratch.copy(&scratch.path("live"), "cut");
    fs::remove_file(scratch.path("cut/store.sqlite-shm")).unwrap();
    // Permissions do not bind root, and another user may not reach the binary where it was built.
    fs::copy(env!("CARGO_BIN_EXE_folkways"), scratch.path("folkways")).unwrap();
    let allow =
        |folder: &str, mode| fs::set_permissions(scratch.path(folder), fs::Permissions::from_mode(mode)).unwrap();
    allow("", 0o755);
    let status = |folder: &str| {
        let mut command = std::process::Command::new(scratch.path("folkways"));
        command.args(["status", "--json", "-d", folder]).current_dir(scratch.path("")).env_remove("FOLKWAYS_QUEUE");
        // SAFETY: the call has no arguments and cannot fail.
        if unsafe { libc::geteuid() } == 0 {
            command.uid(65534);
        }
        allow(folder, 0o555);
        let ran = Ran::from(command.output().unwrap());
        allow(folder, 0o755);
        ran
    };
    assert_eq!(status("whole").exits(0).json()["raw"], 1);
    status("cut").exits(1).warns("store.sqlite-wal");
}
