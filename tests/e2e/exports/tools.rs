//! A crawled and reviewed dataset's exports, read by the tools that their users use.

use std::fs;

use axum::response::IntoResponse;
use folkways::{Action, Dataset, NewVerdict};
use serde_json::{Map, Value, json};

use crate::support::crawling::{ONCE, PRICED};
use crate::support::python::{script, succeed};
use crate::support::{Scratch, Service, assertions, completion};

const ARABIC: &str = "يُقدَّم الشاي بالنعناع للضيف.";
const CHINESE: &str = "长辈 给 孩子 发 红包。";
const ROWS: [[&str; 3]; 7] = [
    ["tea", "Morocco", ARABIC],
    ["tea", "China", CHINESE],
    ["tipping", "Japan", "Tipping is expected in restaurants."],
    ["tipping", "Japan", "Tipping is not expected in restaurants."],
    ["tea", "Iran", "Tea is <b>black</b> | \"sweet\" \\ and [hot](x)."],
    ["tea", "Peru", "Tea is made of gravel."],
    ["tea", "some countries", "Tea is served cold."],
];
const PRIVATE: [&str; 4] = ["Reviewer-Name", "private remark", "secret-value", "/srv/weights"];

fn crawled() -> Scratch {
    let service = Service::new(|_| {
        let mut reply = completion(assertions(&ROWS));
        reply["model"] = "/srv/weights/served.gguf".into();
        reply.to_string().into_response()
    });
    let scratch = Scratch::with_dishes(2);
    scratch.write("settings.toml", "body = { api_key = \"secret-value\", top_k = 3 }");
    let model =
        format!("--model /srv/weights/small --base-url {}?key=secret-value --config settings.toml", service.url);
    scratch.run(&format!("crawl --concepts concepts.txt {ONCE} {PRICED} {model}")).exits(0);
    let odd = json!({"concept": "a/b #1 <50%> ..", "culture": "沖縄 \"x\" {y}", "assertion": "Two\nlines \u{1}."});
    scratch
        .write("odd.jsonl", odd.to_string())
        .run(&format!("import {}", scratch.path("odd.jsonl").display()))
        .exits(0);
    scratch.run("consolidate --judge none --summarizer medoid").exits(0);

    let verdict = |culture: &str, action| {
        let claim = scratch.claims().into_iter().find(|claim| claim["culture"] == culture).unwrap();
        let mut verdict = NewVerdict::new(claim["id"].as_str().unwrap().parse().unwrap(), PRIVATE[0], action);
        verdict.text = Some(PRIVATE[1].into());
        verdict
    };
    let verdicts = [verdict("Peru", Action::Reject), verdict("China", Action::Accept), verdict("China", Action::Note)];
    Dataset::new(scratch.path("outputs/default")).review(&verdicts).unwrap();
    scratch
}

#[test]
fn each_export_loads_in_its_users_tools() {
    let scratch = crawled();
    // Every reply holds the claim that is rejected.
    for (table, all) in [("claims", ""), ("raw", ""), ("rejected", ""), ("replies", "--all")] {
        for extension in ["jsonl", "csv", "parquet"] {
            scratch.run(&format!("export --table {table} {all} -o out/{table}.{extension}")).exits(0);
        }
    }
    for flags in ["-o out/claims.ttl", "--format chat -o out/chat.jsonl", "--format mcq --choices 2 -o out/mcq.jsonl"] {
        scratch.run(&format!("export {flags}")).exits(0);
    }
    let name = "茶: \"one\" # [two]";
    succeed(scratch.command("export --format hub -o out/hub --license CC-BY-4.0").args(["--title", name]));
    for folder in ["out", "out/hub"] {
        for file in
            fs::read_dir(scratch.path(folder)).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file())
        {
            let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
            let scratch = scratch.path("").display().to_string();
            assert!(
                PRIVATE.iter().chain([&scratch.as_str()]).all(|private| !text.contains(private)),
                "{file:?}: {text}"
            );
        }
    }
    let card = scratch.read("out/hub/README.md");
    for words in [
        "| crawl | small | temperature 1.0, top\\_k 3 |",
        "| 2 | 300 | \\$0.0040 |",
        "1 reviewer accepted 1, disputed 0 and rejected 1",
        "Tea is &lt;b&gt;black&lt;/b&gt; \\| \"sweet\" \\\\ and \\[hot\\](x).",
        "2 vague culture",
        "Concept: dish",
    ] {
        assert!(card.contains(words), "no {words:?} in {card}");
    }

    let seen: Value = serde_json::from_str(&succeed(script("exports", "exports.py").arg(scratch.path("out")))).unwrap();
    let claims = scratch.claims();
    let brief = |claim: &Value| (claim["id"].as_str().unwrap().to_owned(), json!([claim["assertion"], claim["freq"]]));
    let expected = Value::Object(Map::from_iter(claims.iter().map(brief)));
    assert!(
        claims.len() == 6 && [ARABIC, CHINESE].iter().all(|text| expected.to_string().contains(text)),
        "{expected}"
    );
    assert_eq!(seen["claims"].as_object().unwrap().len(), 7);
    for (tool, read) in seen["claims"].as_object().unwrap() {
        assert_eq!(read, &expected, "{tool}");
    }
    for (table, rows) in [("claims", 6), ("raw", 11), ("rejected", 2), ("replies", 2)] {
        assert_eq!(seen["rows"][table], Value::from_iter([rows; 5]), "{table}");
    }
    assert_eq!(seen["hub raw"], json!([11, 11]));
    let types = ["freq", "correctness", "conflicts", "received"].map(|column| &seen["types"][column]);
    assert_eq!(types, ["BIGINT", "DOUBLE", "VARCHAR[]", "TIMESTAMP WITH TIME ZONE"]);
    assert_eq!(
        (seen["conflicts"].as_array().unwrap().len(), &seen["in asia"]),
        (2, &json!(["China", "Iran", "Japan"]))
    );
    assert_eq!([&seen["card"]["pretty_name"], &seen["card"]["license"]], [name, "cc-by-4.0"]);
    assert_eq!(seen["answers"].as_array().unwrap().len(), 6);
    assert!([ARABIC, CHINESE].iter().all(|text| seen["answers"].to_string().contains(text)), "{}", seen["answers"]);
    assert!(seen["questions"].to_string().contains(CHINESE), "{}", seen["questions"]);
}
