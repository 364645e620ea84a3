//! Themes, attributes, categories, later rounds and previews.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::crawling::*;
use crate::support::*;

const LOCAL: &str = "--judge none --summarizer medoid";

fn run(scratch: &Scratch, service: &Service, flags: &str) -> Ran {
    scratch.run(&format!("run --json {} {LOCAL} {flags}", service.flags()))
}

fn subjects(service: &Service) -> Vec<String> {
    sorted(service.calls().iter().map(Call::subject))
}

#[test]
fn a_reply_need_not_repeat_its_subject_and_the_prompt_follows_the_settings() {
    let scratch = Scratch::with_dishes(1);
    let service =
        Service::new(|_| says(json!({"assertions": [{"culture": "Peru", "assertion": "It is eaten cold."}]})));
    scratch
        .crawl(&service, "--rounds 1 --samples 4 --strategy fixed --max-words 9 --assertions-per-request 7")
        .exits(0);
    assert_eq!(scratch.column("raw", "concept"), ["dish 0"; 4]);
    let calls = service.calls();
    let item = &calls[0].body["response_format"]["json_schema"]["schema"]["properties"]["assertions"]["items"];
    assert_eq!(item["required"], json!(["culture", "assertion"]));
    let fixed = calls[0].body["messages"][0]["content"].as_str().unwrap();
    assert!(
        fixed.contains("at most 9 words") && fixed.len() < 750 && calls[0].question().starts_with("Write 7 "),
        "{fixed}"
    );
    // Each sample names its own regions.
    assert_eq!(BTreeSet::from_iter(calls.iter().map(Call::question)).len(), 4);
}

#[test]
fn attributes_are_checked_counted_filtered_and_typed_and_a_wrong_one_keeps_its_assertion() {
    let scratch = Scratch::with_dishes(1);
    let service = Service::new(|call| {
        let strength = ["Taboo", "custom", "taboo"][call.number % 3];
        says(json!({"assertions": [
            {"culture": "Peru", "assertion": "It is never eaten cold.", "strength": strength, "level": 3, "term": "n/a"},
            {"culture": "Chad", "assertion": "It is shared at noon.", "strength": "mild", "level": [1], "term": "boule"},
        ]}))
    });
    let asked = "--attribute strength=custom|taboo --attribute level=1|2|3 --attribute term=native";
    let flags = format!("--concepts concepts.txt --rounds 1 --samples 3 --strategy fixed {asked}");
    run(&scratch, &service, &flags).exits(0).warns("6 values did not fit");
    assert!(service.calls()[0].question().contains(r#""strength", one of "custom", "taboo""#));
    let [chad, peru] =
        ["Chad", "Peru"].map(|name| scratch.claims().into_iter().find(|it| it["culture"] == name).unwrap());
    assert_eq!(
        (&chad["attributes"], &chad["freq"], &chad["samples"]),
        (&json!({"term": "boule"}), &json!(3), &json!(3))
    );
    assert_eq!(peru["attributes"], json!({"strength": "taboo", "level": "3"}));
    assert_eq!(peru["attribute_counts"], json!({"strength": {"taboo": 2, "custom": 1}}));
    let exported = |flags: &str| json_lines(&scratch.run(&format!("export {flags}")).exits(0).stdout);
    assert_eq!(
        (exported("--attribute strength=TABOO"), exported("--attribute strength=custom")),
        (vec![peru.clone()], vec![])
    );

    scratch.run("export --output claims.parquet").exits(0);
    let file =
        parquet::file::reader::SerializedFileReader::new(std::fs::File::open(scratch.path("claims.parquet")).unwrap());
    let schema = parquet::file::reader::FileReader::metadata(&file.unwrap()).file_metadata().schema_descr_ptr();
    let kind = |name: &str| schema.columns().iter().find(|it| it.name() == name).unwrap().physical_type().to_string();
    assert_eq!([kind("level"), kind("strength")], ["INT64", "BYTE_ARRAY"]);

    // The recipe, a merge and an import all keep them.
    scratch.run("run").exits(0);
    assert_eq!(service.calls().len(), 3);
    scratch.run("run --attribute other=a|b").exits(2).warns("--attribute has changed");
    scratch.run("import outputs/default/assertions.jsonl -d imported").exits(0);
    assert_eq!(exported("-d imported --culture Peru")[0]["attribute_counts"], peru["attribute_counts"]);
    scratch.run(&format!("merge outputs/default imported -d merged {LOCAL}")).exits(0);
    assert_eq!(exported("-d merged --culture Peru")[0]["attributes"], peru["attributes"]);
    scratch.run("run --attribute culture=a|b").exits(2).warns("Choose another name");
}

/// About Morocco it names a synonym of a seed, a new concept on the theme, and one that is off it.
fn morocco(call: &Call) -> axum::response::Response {
    says(match call.subject() {
        "Culture: Morocco" => assertions(&[
            ["haggling", "Morocco", "Shoppers in the souk argue the price down before they buy."],
            ["lending money", "Morocco", "Relatives lend each other money without interest."],
            ["football", "Morocco", "Boys play football in the street after school."],
        ]),
        _ => json!({"assertions": []}),
    })
}

#[test]
fn later_rounds_leave_out_synonyms_and_what_is_off_the_theme() {
    let scratch = Scratch::new();
    scratch.write("concepts.txt", "bargaining\nweddings").write("cultures.txt", "Morocco");
    for (flags, followed) in
        [("-d plain", &["football", "lending money"][..]), ("-d themed --theme money", &["lending money"])]
    {
        let service = Service::new(morocco);
        scratch.crawl(&service, &format!("--cultures cultures.txt --samples 1 {flags}")).exits(0);
        let mut expected =
            Vec::from_iter(["bargaining", "weddings"].iter().chain(followed).map(|it| format!("Concept: {it}")));
        expected.push("Culture: Morocco".into());
        assert_eq!(subjects(&service), sorted(expected.iter().map(String::as_str)));
        assert!(service.calls().iter().all(|call| call.question().contains("about money") == flags.contains("theme ")));
    }
}

#[test]
fn a_theme_that_is_added_later_screens_what_was_asked_before_and_the_gaps() {
    let (scratch, service) = (Scratch::new(), Service::new(morocco));
    scratch.write("concepts.txt", "bargaining").write("cultures.txt", "Morocco");
    scratch.crawl(&service, "--cultures cultures.txt --samples 1").exits(0);
    scratch.crawl(&service, "--theme money --yes").exits(0);
    assert_eq!(["football", "lending money"].map(|name| service.times_asked(name)), [1, 2]);

    let gaps = |theme: &str| {
        let (scratch, service) = (Scratch::new(), Service::new(morocco));
        let flags = format!("--fill-gaps --cultures cultures.txt --samples 1 --max-subjects 1000 {theme}");
        scratch.write("cultures.txt", "Morocco").run(&format!("crawl {flags} {}", service.flags())).exits(0);
        service.calls().len()
    };
    let (all, on_theme) = (gaps(""), gaps("--theme money"));
    assert!(on_theme > 0 && on_theme * 4 < all, "{on_theme} of {all}");
}

#[test]
fn max_followed_spares_the_seeds_and_max_subjects_names_those_that_it_leaves_out() {
    let scratch = Scratch::new();
    scratch.write("concepts.txt", "bargaining\nweddings\nfunerals").write("cultures.txt", "Morocco");
    let crawl = |flags: &str| {
        scratch.crawl(&Service::new(morocco), &format!("--cultures cultures.txt --samples 1 --json {flags}"))
    };
    assert_eq!(crawl("-d a --max-followed 1").exits(0).json()["crawl"]["subjects"], json!([4, 1]));
    let ran = crawl("-d b --max-subjects 2").exits(0).warns("leaves out 2 seeds: weddings; funerals");
    assert_eq!(ran.json()["crawl"]["seeds_left_out"], json!(["weddings", "funerals"]));
}

#[test]
fn every_claim_is_in_one_of_the_users_categories_or_in_none() {
    let (scratch, service) = (Scratch::new(), Service::new(morocco));
    scratch.write("concepts.csv", "Concept;Category\nfootball;Sport\nloans;Money\nchess;sport\nfunerals;Death\n");
    scratch.write("cultures.txt", "Morocco");
    scratch.write("raw.csv", "concept,culture,assertion\nglaciers,Iceland,Ice caps are climbed with ropes.\n");
    scratch.run("import raw.csv").exits(0);
    run(&scratch, &service, &format!("--concepts concepts.csv --cultures cultures.txt {ONCE}")).exits(0);
    let category =
        |concept: &str| scratch.claims().into_iter().find(|it| it["concept"] == concept).unwrap()["category"].take();
    assert_eq!(["football", "lending money", "glaciers"].map(category), [json!("Sport"), json!("Money"), Value::Null]);
    assert_eq!(json_lines(&scratch.run("export --category sport").exits(0).stdout).len(), 1);
    let coverage = scratch.run("audit coverage --json").exits(0).json();
    assert!(coverage["categories"].as_array().unwrap().iter().any(|row| row["name"] == "Death" && row["claims"] == 0));
    assert!(scratch.read("outputs/default/recipe/concepts.csv").contains("\"chess\",\"Sport\""));
}

#[test]
fn a_preview_adds_no_assertion_and_the_run_does_not_buy_it_again() {
    let (scratch, service) = (Scratch::with_dishes(20), Service::helpful());
    let flags = format!("--concepts concepts.txt {ONCE} {PRICED}");
    // A theme that is tried and dropped leaves nothing behind, and needs no --yes.
    run(&scratch, &service, &format!("{flags} --preview --theme sport")).exits(0);
    let preview = run(&scratch, &service, &format!("{flags} --preview --theme food")).exits(0).json();
    assert_eq!(
        (service.calls().len(), scratch.count("raw"), preview["questions"].as_array().unwrap().len()),
        (12, 0, 6)
    );
    assert!(
        preview["questions"][0]["assertions"][0]["assertion"].is_string()
            && preview["projected"]["cost_usd"].as_f64() > Some(0.0)
    );
    scratch.run("run").exits(0);
    assert_eq!(service.calls().len(), 12 + 14);
    assert!(scratch.table("raw").iter().all(|row| row["source"]["question"].as_str().unwrap().contains("about food")));
}
