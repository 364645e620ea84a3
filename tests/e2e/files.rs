//! Users' files and datasets: what goes in and out, and what is refused with nothing changed.

mod cultures;
mod overwrites;

use std::fs;

use serde_json::json;

use crate::support::{Scratch, Service, assertions, json_lines, says};

const RAW: &str = "concept,culture,assertion,freq\n茶,日本,お茶を飲む。,3\ntea,Iran,Tea is served black.,1\n";

#[test]
fn importing_again_adds_nothing_and_a_grown_file_adds_its_new_rows() {
    let scratch = Scratch::new();
    let import = |file: &str, text: &str| {
        scratch.write(file, text).run(&format!("import {file} --json")).exits(0).json()["added"].take()
    };
    assert_eq!(import("raw.csv", RAW), 2);
    assert_eq!(import("raw.csv", RAW), 0);
    assert_eq!(
        import(
            "copy.tsv",
            "\u{feff}Freq\tConcept\tCulture\tAssertion\r\n1\ttea\tIran\tTea is served black.\r\n3\t茶\t日本\tお茶を飲む。\r\n"
        ),
        0
    );
    assert_eq!(import("raw.csv", &format!("{RAW}tea,other cultures,Yes,1\n")), 1);
    assert_eq!([&scratch.status()["raw"], &scratch.status()["rejected"]], [5, 0]);
    assert_eq!(scratch.table("raw")[0]["source"], json!({"kind": "import", "file": "raw.csv"}));
}

#[test]
fn an_export_is_the_dataset_and_imports_with_its_members_intact() {
    let scratch = Scratch::new();
    scratch.write("raw.csv", RAW).run("import raw.csv").exits(0);
    scratch.run("consolidate --summarizer medoid").exits(0);
    scratch.run("export --format jsonl --output out/claims.jsonl").exits(0);
    assert_eq!(scratch.read("out/claims.jsonl"), scratch.read("outputs/default/assertions.jsonl"));
    scratch.run("import out/claims.jsonl -d copy").exits(0);
    assert_eq!(json_lines(&scratch.read("copy/assertions.jsonl")), scratch.claims());
    scratch.run("consolidate --summarizer medoid -d copy").exits(0);
    assert_eq!(json_lines(&scratch.read("copy/assertions.jsonl")), scratch.claims());
    scratch.run("export --output outputs/default/store.sqlite").exits(2).warns("own store");
}

#[test]
fn bad_input_is_named_and_changes_nothing() {
    let service = Service::new(|_| says(assertions::<&str>(&[])));
    let scratch = Scratch::new();
    scratch.write("empty.txt", "\n# nothing\n").write("bad.csv", format!("{RAW}tea,,Tea.,1\n"));
    scratch.write("typo.toml", "samples = 1\n\nrouns = 2\n").write("type.toml", "\nrounds = \"two\"\n");
    scratch
        .write("role.toml", "[roles.judge]\nmodel = \"m\"\nrounds = 1\n")
        .write("key.toml", "api_key = \"sk-secret\"\n");
    scratch
        .write("prompts/concept.txt", "Hello\n---\nConcept: {subject}\n")
        .write("aliases.csv", "kind,name,rule,other\nculture,A,alike,B\n");
    for (args, words) in [
        ("run --concepts empty.txt", "empty.txt"),
        ("crawl --cultures missing.txt", "missing.txt"),
        ("run --config typo.toml", "typo.toml:3: unknown setting \"rouns\". Did you mean \"rounds\"?"),
        ("run --config type.toml", "type.toml:2: \"rounds\""),
        ("run --config role.toml", "role.toml:3: unknown setting \"rounds\" for a role"),
        ("run --config key.toml", "api_key_env"),
        ("run --prompts prompts", "concept.txt:3: {subject}"),
        ("run --aliases aliases.csv", "aliases.csv:2"),
        ("run --temperature 7", "--temperature"),
        ("run --max-cost NaN", "--max-cost"),
        ("run --samples 0", "--samples"),
        ("run --method mango --judge local", "no judge"),
        ("consolidate", "no dataset"),
    ] {
        let ran = scratch.run(&format!("{args} {}", service.flags())).exits(2).warns(words);
        assert!(!ran.stderr.contains("sk-secret"));
    }
    scratch.run("import bad.csv").exits(2).warns("bad.csv:4");
    scratch.run("status").exits(2).warns("no dataset");
    scratch.run(&format!("run --base-url {}", service.url)).exits(2).warns("--model");
    assert!(!scratch.path("outputs").exists() && service.calls().is_empty());
}

#[test]
fn a_store_that_is_newer_foreign_or_damaged_is_refused_and_left_alone() {
    let scratch = Scratch::new();
    scratch.write("raw.csv", RAW).run("import raw.csv").exits(0);
    let store = scratch.path("outputs/default/store.sqlite");
    let refused = |words: &str| {
        let before = fs::read(&store).unwrap();
        for args in ["status", "import raw.csv", "consolidate", "export", "run", "crawl --dry-run"] {
            scratch.run(args).exits(1).warns(words);
        }
        assert_eq!(fs::read(&store).unwrap(), before);
    };
    let alter = |sql| rusqlite::Connection::open(&store).unwrap().execute_batch(sql).unwrap();
    alter("PRAGMA user_version = 999");
    refused("newer version of Folkways");
    alter("PRAGMA user_version = 1; PRAGMA application_id = 7");
    refused("another program's database");
    fs::write(&store, "not a database, but long enough to be taken for the start of one".repeat(9)).unwrap();
    refused("Restore it");
}

#[test]
fn init_writes_the_defaults_and_keeps_edits() {
    let service = Service::new(|_| says(assertions(&[["tea", "Iran", "Tea is served black."]])));
    let scratch = Scratch::new();
    scratch.run("init mine").exits(0);
    let crawl = format!("crawl --rounds 1 --samples 1 --max-subjects 2 {}", service.flags());
    scratch.run(&crawl).exits(0);
    scratch.run(&format!("{crawl} --config mine/folkways.toml")).exits(0);
    assert_eq!(service.calls().len(), 2, "the written files ask the same as the built-in ones");

    scratch
        .write("mine/prompts/culture.txt", "Reply in JSON.\r\n---\r\nTell me about {culture}\r\n")
        .run("init mine")
        .exits(0);
    scratch.run(&format!("{crawl} --config mine/folkways.toml --yes")).exits(0);
    assert!(service.calls()[2].question().starts_with("Tell me about "));
}

#[test]
fn every_example_in_the_settings_file_is_a_setting() {
    let scratch = Scratch::new();
    scratch.run("init").exits(0);
    let settings = scratch.read("folkways.toml");
    let examples = settings
        .lines()
        .filter_map(|line| line.strip_prefix("# "))
        .filter(|line| line.contains(" = ") || line.starts_with('['));
    scratch.write("all.toml", Vec::from_iter(examples).join("\n"));
    let read = folkways::Settings::from_file(scratch.path("all.toml")).unwrap();
    assert_eq!((read.budget.max_cost, read.judge.provider), (Some(5.0), Some(folkways::Provider::OpenRouter)));
}

#[test]
fn text_from_a_file_cannot_drive_the_terminal() {
    let scratch = Scratch::new();
    let row =
        json!({"concept": "tea\u{1b}[2J", "culture": "Iran", "assertion": "Tea\u{9b}31m is\u{202e} served\nblack."});
    scratch.write("raw.jsonl", row.to_string()).run("import raw.jsonl").exits(0);
    let closing = scratch.run("consolidate --summarizer medoid").exits(0).stdout;
    let show = format!("show {}", scratch.claims()[0]["id"].as_str().unwrap());
    let as_json = scratch.run(&format!("{show} --json")).exits(0);
    assert_eq!(as_json.json()["assertion"], row["assertion"]);
    for printed in [closing, scratch.run(&show).exits(0).stdout, as_json.stdout] {
        assert!(printed.contains("served") && !printed.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{printed:?}");
    }
}
