//! What exports hold, what they leave out, and what they never touch.

mod benchmark;
mod tools;

use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, json_lines};

/// A claim whose one member is itself, under an id of our own form.
fn claim(id: u64, [concept, culture, text]: [&str; 3], freq: u64) -> Value {
    let mut claim = json!({"concept": concept, "culture": culture, "assertion": text, "freq": freq});
    claim["cluster"] = json!([claim]);
    with(claim, "id", hex(id))
}

fn hex(id: u64) -> Value {
    format!("a{id:015x}").into()
}

fn with(mut claim: Value, field: &str, value: Value) -> Value {
    claim[field] = value;
    claim
}

fn imported(claims: &[Value]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", String::from_iter(claims.iter().map(|claim| format!("{claim}\n"))));
    scratch.run("import in.jsonl").exits(0);
    scratch
}

/// Claim 1 is contradicted by a rare claim, a flagged one and a rejected one.
fn assessed() -> Scratch {
    let scores = json!({"verifier": "v", "correctness": 0.75, "basis": "votes", "explanation": "-Often, so.", "specificity": -0.5});
    let rude =
        with(claim(1, ["tipping", "Japan", "Tipping is rude."], 5), "conflicts", json!([hex(2), hex(3), hex(4)]));
    imported(&[
        with(with(rude, "scores", scores), "models", json!(["a", "b"])),
        claim(2, ["tipping", "Japan", "Tipping is expected."], 1),
        with(claim(3, ["tipping", "Japan", "They are all misers."], 2), "flags", json!(["stereotype"])),
        with(claim(4, ["tipping", "Japan", "Tips are compulsory."], 2), "review", json!({"state": "rejected"})),
        with(
            claim(5, ["tea", "Moroccans", "Rarely served cold"], 2),
            "review",
            json!({"state": "accepted", "replaced": "Cold."}),
        ),
        claim(6, ["bowing", "Tokyo", "Clerks bow."], 2),
    ])
}

fn exported(scratch: &Scratch, flags: &str) -> Vec<Value> {
    json_lines(&scratch.run(&format!("export {flags}")).exits(0).stdout)
}

#[test]
fn filters_apply_and_leave_no_dangling_conflict() {
    let scratch = assessed();
    let cases: [(&str, &[u64], &[u64]); _] = [
        ("", &[1, 2, 5, 6], &[2]),
        ("--all", &[1, 2, 3, 4, 5, 6], &[2, 3, 4]),
        ("--flagged include --culture Japanese", &[1, 2, 3, 6], &[2, 3]),
        ("--min-freq 2", &[1, 5, 6], &[]),
        ("--min-correctness 0.7 --supported-by b", &[1], &[]),
        ("--review accepted,rejected", &[4, 5], &[]),
    ];
    for (flags, ids, opposed) in cases {
        let (claims, hexes) = (exported(&scratch, flags), |ids: &[u64]| Value::from_iter(ids.iter().copied().map(hex)));
        assert_eq!(Value::from_iter(claims.iter().map(|claim| claim["id"].clone())), hexes(ids), "{flags}");
        assert_eq!(claims[0]["conflicts"], hexes(opposed), "{flags}");
        assert_eq!(exported(&scratch, &format!("--table raw {flags}")).len(), ids.len(), "{flags}");
    }
    assert_eq!(exported(&scratch, ""), scratch.claims());
    scratch.run("export").warns("1 flagged as stereotypes, 1 rejected by reviewers. `folkways export --all`");
    let report = scratch.run("export -o a.ttl --min-freq 2 --json").exits(0).json();
    let left_out = json!({"flagged": 1, "rejected": 1, "filtered": 1});
    assert_eq!(report, json!({"format": "turtle", "rows": 3, "left_out": left_out, "output": "a.ttl"}));
}

#[test]
fn bad_flags_are_named_and_write_nothing() {
    let scratch = assessed();
    for (flags, words) in [
        ("-o out/a.xlsx", "no format goes with .xlsx"),
        ("-o out/", "--format hub"),
        ("--format hub", "is a folder"),
        ("-o out/a.ttl --table raw", "--table is for jsonl, csv, parquet"),
        ("-o out/a.ttl --base-iri nowhere/", "--base-iri"),
        ("-o out/a.csv --license mit", "--license is for hub"),
        ("-o out/a.csv --min-correctness 7", "--min-correctness"),
        ("-o out/a.csv --supported-by c", "The models are: a, b"),
        ("-o out/a.csv --culture Japn", "nothing here is about"),
        ("-o out/a.csv --table replies --min-freq 2", "exported whole"),
        ("-o out/a.jsonl --format mcq --choices 1", "--choices"),
        ("-o out --format hub --license [mit]", "--license takes an id"),
        ("-o out --format hub --min-freq 99", "no claim is left"),
        ("-o outputs/default --format hub", "not for upload"),
        ("-o in.jsonl --format hub", "is a file"),
    ] {
        scratch.run(&format!("export {flags}")).exits(2).warns(words);
        assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 2, "{flags}");
    }
}

#[test]
fn csv_is_safe_in_a_spreadsheet_and_imports_again_unchanged() {
    let scratch = assessed();
    let many = (0..900).map(|at| claim(0, ["x", "Peru", &format!("Sum {at}, =1+1, 𠮷 - @ \"so\" ")], 1));
    let odd = [
        claim(7, ["=1+1", "@Peru", "+SUM(A1), \"quoted\"\n# second line"], 1),
        claim(8, ["-san", "日本", "'-san' is an honorific; الشاي"], 1),
        with(claim(9, ["x", "Peru", "Many."], 1), "cluster", many.collect()),
    ];
    scratch.write("odd.json", json!(odd).to_string()).run("import odd.json").exits(0);
    for table in ["claims", "raw"] {
        scratch.run(&format!("export --all --table {table} -o {table}.CSV")).exits(0);
        let mut sheet = csv::Reader::from_path(scratch.path(&format!("{table}.CSV"))).unwrap();
        for cell in sheet.deserialize::<Vec<String>>().flat_map(Result::unwrap) {
            assert!(cell.encode_utf16().count() <= 32_767);
            assert!(cell == "-0.5" || !cell.trim_start().starts_with(['=', '+', '-', '@']), "{cell}");
        }
        scratch.run(&format!("import {table}.CSV -d {table}")).exits(0);
        let rows = |flags: &str| {
            let rows = exported(&scratch, &format!("--all --table {table} {flags}"));
            Vec::from_iter(rows.into_iter().map(|row| with(row, "source", Value::Null)))
        };
        assert_eq!(rows(&format!("-d {table}")), rows(""), "{table}");
    }
    assert!(scratch.read("claims.CSV").contains(",cluster,cluster_2,cluster_3"));
}

#[test]
fn the_hub_folder_replaces_only_its_own_unchanged_files() {
    let scratch = assessed();
    scratch.write("hub/README.md", "Mine.").run("export --format hub -o hub").exits(2).warns("not from an export");
    fs::rename(scratch.path("hub/README.md"), scratch.path("hub/NOTES.md")).unwrap();
    scratch.run("export --format hub -o hub").exits(0).warns("no licence");
    let card = scratch.read("hub/README.md");
    assert!(!card.contains("license") && !scratch.read("hub/croissant.json").contains("license"));
    for words in [
        "4 claims about 3 concepts in 3 cultures",
        "1 flagged as stereotypes, 1 rejected by reviewers",
        "| East Asia | 2 | 3 | 75.0% |",
        "| model\\_checked | another model has scored it, well or badly | 1 | 25.0% |",
        "| v | correctness | 1 | 0.75 |",
        "| in.jsonl | 6 |",
    ] {
        assert!(card.contains(words), "no {words:?} in {card}");
    }
    scratch.run("export --format hub -o hub --license Our-Terms").exits(0);
    assert!(scratch.read("hub/README.md").contains("license: other\nlicense_name: \"our-terms\""));

    let data = fs::read(scratch.path("hub/data/claims.parquet")).unwrap();
    scratch.write("hub/README.md", "Edited.").run("export --format hub -o hub --all").exits(2).warns("has changed");
    assert_eq!([scratch.read("hub/README.md"), scratch.read("hub/NOTES.md")], ["Edited.", "Mine."]);
    assert_eq!(fs::read(scratch.path("hub/data/claims.parquet")).unwrap(), data);
    assert_eq!(fs::read_dir(scratch.path("hub")).unwrap().count(), 6);
}

#[test]
fn a_conversation_never_gives_one_side_of_a_conflict_alone() {
    let scratch = assessed();
    let said = |flags: &str, turn: usize| {
        let rows = exported(&scratch, &format!("--format chat {flags}"));
        Vec::from_iter(rows.iter().map(|row| row["messages"][turn]["content"].as_str().unwrap().to_owned()))
    };
    let answers = said("", 1);
    assert!(answers[..2].iter().all(|answer| answer.contains("is rude.") && answer.contains("is expected.")));
    assert!(!answers.concat().contains("misers") && !answers.concat().contains("compulsory"));
    assert!(answers[2].starts_with("Tea is rarely served cold.") && said("", 0)[2].contains("tea in Morocco"));
    assert_eq!(said("--min-freq 2", 1)[0], "Tipping is rude. Not every account agrees on this.");
    assert_eq!(said("--seed 0", 0), said("", 0));
    assert_ne!(said("--seed 1", 0), said("", 0));
}

#[test]
fn parquet_has_bounded_row_groups() {
    use parquet::file::reader::{FileReader, SerializedFileReader};
    let scratch = Scratch::new();
    let rows = String::from_iter((0..10_001).map(|at| format!("a,b,{at}\n")));
    scratch.write("raw.csv", format!("concept,culture,assertion\n{rows}")).run("import raw.csv").exits(0);
    scratch.run("export --table raw -o raw.parquet").exits(0);
    let file = SerializedFileReader::new(fs::File::open(scratch.path("raw.parquet")).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(file.metadata().row_groups().iter().map(|group| group.num_rows())), [10_000, 1]);
    assert!(file.get_row_iter(None).unwrap().last().unwrap().unwrap().to_string().contains("assertion: \"10000\""));
}
