//! A store of each format opens whole, and costs nothing to resume.
//!
//! `tests/fixtures/format-N` holds the store and what the release that wrote it showed of it. They are never edited.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::batches::{BatchService, Hitch};
use crate::support::crawling::{ONCE, PRICED, wait_until};
use crate::support::*;

const SEEDS: &str = "tipping\ntea";
const TALK: &str = "Tom: Thank you for dinner.\nAiko: Please come again.";
const VIEWS: [&str; 7] = [
    "status --json",
    "export --all",
    "export --all --table raw",
    "export --table rejected",
    "export --table replies",
    "export --table norms",
    "review log --json",
];

fn fixture(format: u32) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/format-{format}"))
}

/// SQLite keeps `user_version` at this place in the file.
fn current_format() -> u32 {
    let scratch = Scratch::new();
    scratch.write("raw.csv", "concept,culture,assertion\ntea,Peru,Tea is hot.").run("import raw.csv").exits(0);
    u32::from_be_bytes(fs::read(scratch.path("outputs/default/store.sqlite")).unwrap()[60..64].try_into().unwrap())
}

/// A folder whose default dataset is a copy of the fixture.
pub fn opened(format: u32) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("outputs/default/store.sqlite", fs::read(fixture(format).join("store.sqlite")).unwrap());
    scratch.write("concepts.txt", SEEDS).write("talk.txt", TALK);
    scratch
}

fn views(scratch: &Scratch) -> Value {
    let whole = |view: &str| if view.starts_with("export --table re") { format!("{view} --all") } else { view.into() };
    VIEWS.into_iter().map(|view| (view, json_lines(&scratch.run(&whole(view)).exits(0).stdout))).collect()
}

/// Whether `now` has all that `then` had. It may have gained fields.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

/// Some of everything that a store can hold.
fn write_fixture(format: u32) {
    let (scratch, service) = (Scratch::new(), Service::obliging());
    let paid = |command: &str| scratch.run(&format!("{command} {} {PRICED}", service.flags())).exits(0);
    scratch.write("concepts.txt", SEEDS).write("talk.txt", TALK).write("exclude.txt", "Kenya");
    paid(&format!("run --concepts concepts.txt --exclude exclude.txt {ONCE} --max-cost 9"));
    let member = json!({"concept": "红包", "culture": "China", "assertion": "春节时长辈给孩子发红包。", "freq": 3});
    let mut imported = member.clone();
    (imported["id"], imported["cluster"], imported["flags"]) = ("old-7".into(), json!([member]), json!(["stereotype"]));
    scratch.write("claims.jsonl", imported.to_string()).run("import claims.jsonl").exits(0);
    paid("norms discover talk.txt --profile Aiko=Japan");
    paid("norms rate");
    paid("consolidate");
    paid("verify --top 2 --checks correctness --votes 1");
    let claims = scratch.claims();
    let sheet = format!(
        "id,verdict,wording\n{},accept,\n{},reject,\n{},,A reviewer's own sentence stands here.",
        claims[0]["id"], claims[1]["id"], claims[2]["id"]
    );
    scratch.write("sheet.csv", sheet).run("review import sheet.csv --reviewer first").exits(0);
    let id = |claim: &Value| claim["id"].as_str().unwrap().parse().unwrap();
    let mut pairs = claims[3..].iter().flat_map(|a| claims[3..].iter().map(move |b| (a, b)));
    let (kept, other) = pairs.find(|(a, b)| a != b && a["culture"] == b["culture"]).unwrap();
    let same = folkways::NewVerdict {
        other: Some(id(other)),
        ..folkways::NewVerdict::new(id(kept), "first", folkways::Action::Same)
    };
    folkways::Dataset::new(scratch.path("outputs/default")).review(&[same]).unwrap();

    let api = BatchService::with_hitch(Hitch::StaysInProgress);
    let waiting = scratch.write("concepts.txt", "kites").start_crawl_once(&api.service, &format!("--batch {PRICED}"));
    wait_until(|| api.ledger().polls > 0);
    waiting.signal(libc::SIGINT).exits(130);

    fs::create_dir_all(fixture(format)).unwrap();
    fs::write(fixture(format).join("views.json"), format!("{:#}\n", views(&scratch))).unwrap();
    let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    store.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    fs::copy(scratch.path("outputs/default/store.sqlite"), fixture(format).join("store.sqlite")).unwrap();
}

#[test]
fn a_store_of_every_format_opens_whole() {
    let current = current_format();
    if !fixture(current).exists() {
        write_fixture(current);
        panic!("format {current} had no fixture, so one was written. Commit it with the migration");
    }
    for format in 1..=current {
        let then: Value = serde_json::from_slice(&fs::read(fixture(format).join("views.json")).unwrap()).unwrap();
        let now = views(&opened(format));
        for (view, then) in then.as_object().unwrap() {
            assert!(then != &json!([]) && keeps(&now[view], then), "format {format}, `{view}`: {:#}", now[view]);
        }
    }
}

#[test]
fn a_released_format_is_not_edited() {
    let schema = |scratch: &Scratch| -> Vec<Option<String>> {
        scratch.write("raw.csv", "concept,culture,assertion\ntea,Peru,Tea is hot.").run("import raw.csv").exits(0);
        scratch.run("consolidate --judge none --summarizer medoid --yes").exits(0);
        let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
        let mut query = store.prepare("SELECT sql FROM sqlite_schema ORDER BY name").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let new = schema(&Scratch::new());
    (1..=current_format()).for_each(|format| assert_eq!(schema(&opened(format)), new, "format {format}"));
}

#[test]
fn what_an_old_store_has_bought_is_not_bought_again_and_its_ids_hold() {
    for format in 1..=current_format() {
        let (scratch, service) = (opened(format), Service::obliging());
        // The open batch is at a service that is gone, and nothing is bought until it is collected.
        let store = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
        store.execute_batch("DELETE FROM batch_items; DELETE FROM batches").unwrap();
        drop(store);
        let claims = |scratch: &Scratch| {
            let fields = ["id", "assertion", "cluster", "flags", "review"];
            let mut claims = json_lines(&scratch.run("export --all").exits(0).stdout);
            claims.sort_by_key(|claim| claim["id"].to_string());
            Vec::from_iter(claims.iter().map(|claim| fields.map(|field| claim[field].clone())))
        };
        let before = claims(&scratch);
        scratch.write("exclude.txt", "Kenya");
        let command = format!("run --concepts concepts.txt --exclude exclude.txt {ONCE} {} {PRICED}", service.flags());
        let said = scratch.run(&command).exits(0).stderr;
        // Format 1's claims were compared only within a concept, so they meet the judge once more, at a stated cost.
        let calls = service.calls();
        assert!(calls.iter().all(|call| call.schema() == Some("claims")));
        assert_eq!([!calls.is_empty(), said.contains("at a cost of about $")], [format == 1; 2], "{said}");
        scratch.run(&command).exits(0);
        assert_eq!((service.calls().len(), claims(&scratch)), (calls.len(), before));
    }
}
