//! Evidence that arrives a second time: in a dataset's own export, or from a gateway's cache.

use axum::response::IntoResponse;

use super::*;
use crate::refresh::{PLAIN, flags, review, saying};
use crate::support::crawling::{ONCE, stock};
use crate::support::{Service, assertions, completion, says};

fn run(scratch: &Scratch, dataset: &str, service: &Service, more: &str) -> Value {
    let flags = format!("--concepts concepts.txt --rounds 1 --strategy fixed {PLAIN} {}", flags(service, "first"));
    scratch.run(&format!("run -d {dataset} {flags} {more} --json")).exits(0).json()
}

fn raw(scratch: &Scratch, dataset: &str) -> Value {
    scratch.run(&format!("status -d {dataset} --json")).json()["raw"].take()
}

#[test]
fn an_export_adds_nothing_to_its_dataset_however_it_comes_back() {
    let scratch = Scratch::with_dishes(3);
    run(&scratch, "a", &Service::helpful(), "--samples 2");
    for (file, table) in [("raw.csv", "raw"), ("raw.jsonl", "raw"), ("claims.jsonl", "claims")] {
        scratch.run(&format!("export -d a --table {table} -o {file}")).exits(0);
        assert_eq!(scratch.run(&format!("import {file} -d a --json")).exits(0).json()["added"], 0);
        scratch.run(&format!("import {file} -d of-{file}")).exits(0);
        for (sources, target) in [("a of-#", "one-#"), ("of-# a", "two-#"), ("two-# of-# a", "one-#"), ("of-#", "a")] {
            let [sources, target] = [sources, target].map(|name| name.replace('#', file));
            scratch.run(&format!("merge {sources} -d {target} {PLAIN}")).exits(0);
            assert_eq!(raw(&scratch, &target), 6, "{sources} into {target}");
        }
    }
}

#[test]
fn another_runs_export_adds_all_its_rows() {
    let scratch = Scratch::with_dishes(3);
    let other = Service::new(|call| match call.name() {
        "dish 0" => says(stock(call)),
        name => says(assertions(&[[name, "Peru", "It is eaten at noon."]])),
    });
    run(&scratch, "a", &Service::helpful(), "--samples 1");
    scratch.run(&format!("crawl -d b --concepts concepts.txt {ONCE} {}", other.flags())).exits(0);
    scratch.run("export -d b --table raw -o raw.csv").exits(0);
    scratch.run("import raw.csv -d a").exits(0);
    assert_eq!(raw(&scratch, "a"), 6);
}

#[test]
fn an_export_brings_back_no_verdict_that_was_undone() {
    let scratch = Scratch::with_dishes(1);
    run(&scratch, "a", &Service::helpful(), "--samples 1");
    review(&scratch, "a", "dish 0", "flag");
    scratch.run("export -d a --all -o all.jsonl").exits(0);
    review(&scratch, "a", "dish 0", "undo");
    scratch.run("import all.jsonl -d a").exits(0);
    let claim = saying(&scratch, "a", "dish 0");
    assert!(claim["flags"].is_null() && claim["review"].is_null(), "{claim}");
}

#[test]
fn a_completion_that_is_replayed_counts_once() {
    let named = |name: fn(&str) -> String| {
        Service::new(move |call| {
            with(completion(stock(call)), "id", name(call.name()).into()).to_string().into_response()
        })
    };
    let (scratch, gateway) = (Scratch::with_dishes(2), named(str::to_owned));
    let report = run(&scratch, "a", &gateway, "--samples 4");
    assert_eq!((&report["raw"], &report["rejected_by_reason"]), (&json!(2), &json!({"replayed": 6})));
    run(&scratch, "b", &gateway, "--samples 1 --seed 5");
    assert_eq!(scratch.run(&format!("merge a b -d both {PLAIN} --json")).exits(0).json()["raw"], 2);

    // An id that every completion has tells nothing.
    run(&scratch, "c", &named(|_| "same".into()), "--samples 4 --concurrency 1");
    assert_eq!(raw(&scratch, "c"), 8);
}
