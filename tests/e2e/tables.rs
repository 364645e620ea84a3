//! Parquet, workbooks, archives, and columns with other names.

use std::io::{Cursor, Write};

use rust_xlsxwriter::Workbook;
use serde_json::json;
use zip::write::SimpleFileOptions;

use crate::support::crawling::*;
use crate::support::*;

const CSV: &str = "concept,culture,assertion,freq,votes\ntea,Peru,\"Tea is \"\"hot\"\", and sweet.\",2,7\n";
const HEADER: [&str; 3] = ["concept", "culture", "assertion"];

fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

/// The row of `CSV`, below a title, off the first column, and after an empty sheet.
fn workbook(sheets: &[&str]) -> Vec<u8> {
    let mut book = Workbook::new();
    book.add_worksheet();
    for name in sheets {
        let sheet = book.add_worksheet().set_name(*name).unwrap();
        sheet.write(0, 0, "Field notes; March").unwrap();
        sheet.write_row(2, 1, HEADER.into_iter().chain(["freq", "votes"])).unwrap();
        sheet.write_row(4, 1, ["tea", "Peru", "Tea is \"hot\", and sweet."]).unwrap().write_row(4, 4, [2, 7]).unwrap();
    }
    book.save_to_buffer().unwrap()
}

#[test]
fn every_container_gives_the_same_rows() {
    let scratch = Scratch::new();
    scratch.write("a.csv", CSV).run("import a.csv").exits(0);
    scratch.run("export --table raw -o a.parquet").exits(0);
    scratch.write("a.csv.gz", gzipped(CSV.as_bytes())).write("a.CSV.zst", zstd::encode_all(CSV.as_bytes(), 0).unwrap());
    scratch.write("a.zip", zipped(&[("README.md", b"x"), ("data/a.csv", CSV.as_bytes()), ("__MACOSX/._a.csv", b"\0")]));
    scratch.write("a.xlsx", workbook(&["Rows"])).write("two.xlsx", workbook(&["One", "Two"]));
    scratch.write("two.zip", zipped(&[("a.xlsx", &workbook(&["Rows"])), ("b.csv", b"x")]));
    for (at, file) in
        ["a.parquet", "a.csv.gz", "a.CSV.zst", "a.zip", "a.xlsx", "two.xlsx#Two", "two.zip#a.xlsx"].iter().enumerate()
    {
        scratch.run(&format!("import {file} -d d{at}")).exits(0);
        let rows = json_lines(&scratch.run(&format!("export --table raw -d d{at}")).exits(0).stdout);
        let read = Vec::from_iter(rows.iter().map(|row| json!([row["assertion"], row["freq"], row["attributes"]])));
        assert_eq!(read, [json!(["Tea is \"hot\", and sweet.", 2, {"votes": "7"}])], "{file}");
    }
    scratch.run("import two.xlsx").exits(2).warns("as in 'two.xlsx#One'");
    scratch.run("import two.zip#c.csv").exits(2).warns(r#"found "a.xlsx", "b.csv""#);
    for (name, cause) in
        [("b.parquet", "as Parquet"), ("b.xlsx", "as a workbook"), ("b.zip", "damaged"), ("b.xls", "Save it as .xlsx")]
    {
        scratch.write(name, CSV).run(&format!("import {name}")).exits(2).warns(cause);
    }
}

#[test]
fn an_archive_that_unpacks_past_the_limit_is_refused_and_adds_nothing() {
    let (scratch, spaces) = (Scratch::new(), vec![b' '; 48 << 20]);
    let rows = [br#"{"concept": "tea", "culture": "Peru", "assertion": "It is hot."}"#, &spaces[..]].concat();
    scratch.write("a.jsonl.gz", gzipped(&rows)).write("a.zip", zipped(&[("a.jsonl", &rows)]));
    scratch.write("a.xlsx", zipped(&[("xl/sharedStrings.xml", &spaces)]));
    for file in ["a.jsonl.gz", "a.zip", "a.xlsx"] {
        scratch.run(&format!("import {file}")).exits(2).warns("unpacks to over 200 times its size");
    }
    assert!(!scratch.path("outputs/default").exists());
}

#[test]
fn columns_are_mapped_and_the_others_survive_every_round_trip_as_attributes() {
    let scratch = Scratch::new();
    scratch.write(
        "a.csv",
        ",Topic,cultural group,text,concept,agreement,source\n0,tea,rural Peru,Tea is hot.,c7,0.9,a book\n",
    );
    let row = json!({"topic": "tea", "cultural group": "rural Peru", "text": "Tea is hot.", "concept": "c7", "agreement": 0.9, "source": "a book"});
    scratch.write("a.jsonl", row.to_string());
    let map = "--map concept=topic,culture=cultural_group,assertion=text";
    for file in ["a.csv", "a.jsonl"] {
        scratch.run(&format!("import {file}")).exits(2).warns("--map culture=NAME");
        scratch.run(&format!("import {file} {map},freq=count")).exits(2).warns(r#"--map names "count""#);
        scratch.run(&format!("import {file} {map}")).exits(0);
    }
    scratch.run("consolidate --judge none --summarizer medoid").exits(0);
    let claims = scratch.claims();
    assert_eq!(
        (claims.len(), &claims[0]["attributes"]),
        (1, &json!({"agreement": "0.9", "original_concept": "c7", "source": "a book"}))
    );
    let joined = ["kind", "region", "iso"].map(|field| claims[0][format!("culture_{field}")].clone());
    assert_eq!(
        (&joined[0], &joined[2], &claims[0]["culture_parents"][0]),
        (&json!("unknown"), &json!("PER"), &json!("Peru"))
    );
    assert!(joined[1].as_str().unwrap().contains("Latin America"));
    for file in ["b.csv", "b.parquet", "b.jsonl"] {
        scratch.run(&format!("export -o {file}")).exits(0);
        scratch.run(&format!("import {file} -d {file}.d")).exits(0);
        scratch.run(&format!("consolidate --judge none --summarizer medoid -d {file}.d")).exits(0);
        assert_eq!(json_lines(&scratch.run(&format!("export -d {file}.d")).stdout), claims, "{file}");
    }
    let count = |concept| json_lines(&scratch.run(&format!("export --concept {concept}")).exits(0).stdout).len();
    assert_eq!(["Teas", "coffee"].map(count), [1, 0]);
}

#[test]
fn a_review_workbook_keeps_its_text_and_is_read_back() {
    let scratch = Scratch::new();
    let row = json!({"concept": "=1+1", "culture": "Peru", "assertion": "Tea is hot.", "cluster": []});
    scratch.write("a.jsonl", row.to_string()).run("import a.jsonl").exits(0);
    scratch.run("review export sheet.xlsx").exits(0);
    assert_eq!(scratch.run("review import sheet.xlsx --json").exits(0).json()["blank_rows"], 1);
    scratch.run("import sheet.xlsx -d copy").exits(0);
    assert_eq!(json_lines(&scratch.run("export --table raw -d copy").stdout)[0]["concept"], "=1+1");

    let mut book = Workbook::new();
    let id = scratch.claims()[0]["id"].as_str().unwrap().to_owned();
    book.add_worksheet().write_row(0, 0, ["ID", "Verdict"]).unwrap().write_row(1, 0, [&*id, "accept"]).unwrap();
    scratch.write("filled.xlsx", book.save_to_buffer().unwrap()).run("review import filled.xlsx --reviewer A").exits(0);
    assert_eq!(scratch.claims()[0]["review"]["state"], "accepted");
}

#[test]
fn a_scope_takes_official_names_and_reports_unknown_ones_and_escapes_are_read() {
    let scratch = Scratch::with_dishes(1);
    let said = |culture| json!({"culture": culture, "assertion": "It is served at the caf\\u00e9."});
    let service =
        Service::new(move |_| says(json!({"assertions": (["Iran", "M\\u0101ori", "Chad", "Peru\\u12"].map(said))})));
    let mut book = Workbook::new();
    book.add_worksheet().write_column(0, 0, ["Country", "Iran, Islamic Rep.", "Maori", "Nigeriaa"]).unwrap();
    scratch.write("only.xlsx", book.save_to_buffer().unwrap());
    let crawled = scratch.crawl(&service, "--rounds 1 --samples 1 --only-cultures only.xlsx").exits(0);
    crawled.warns(r#"1 name of no known culture, which only that very name matches: "Nigeriaa" (is it Nigeria?)"#);
    assert_eq!(sorted(scratch.column("raw", "culture").iter().map(String::as_str)), ["Iran", "Māori"]);
    assert_eq!(scratch.column("raw", "assertion"), ["It is served at the café."; 2]);

    let seeds =
        |text: &str| scratch.write("s.csv", text).run(&format!("crawl --cultures s.csv {}", service.flags())).exits(2);
    seeds("Q17\nQ419\n1000003\n").warns("lists numbers or ids");
    seeds("place,note\nPeru,\"One\nTwo\nThree\"\nChad,\"One\nTwo\nThree\"\n").warns("Pick one with --column");
}
