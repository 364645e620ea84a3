//! What a crawl asks, what it keeps, and where it goes next.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use axum::Router;
use serde_json::{Value, json};

use crate::support::crawling::*;
use crate::support::*;

const SENTENCE: &str = "Hosts offer it to every guest.";

/// Answers each named subject with these pairs of concept and culture, and any other with an empty list.
fn mentioning(world: &'static [(&str, &[[&str; 2]])]) -> Service {
    Service::new(|call| {
        let pairs = world.iter().filter(|entry| entry.0 == call.name()).flat_map(|entry| entry.1);
        says(assertions(&Vec::from_iter(pairs.map(|&[concept, culture]| [concept, culture, SENTENCE]))))
    })
}

fn with_concepts(concepts: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("concepts.txt", concepts);
    scratch
}

#[test]
fn each_round_asks_about_what_the_last_one_mentioned() {
    let service = mentioning(&[
        ("tea", &[["tea", "Japan"]]),
        ("Japan", &[["bowing", "Japan"]]),
        ("bowing", &[["bowing", "Peru"]]),
    ]);
    let scratch = with_concepts("tea");
    for rounds in 1..=3 {
        scratch.crawl(&service, &format!("--samples 1 --rounds {rounds}")).exits(0);
        let asked = Vec::from_iter(service.calls().iter().map(|call| call.subject().to_owned()));
        assert_eq!(asked, ["Concept: tea", "Culture: Japan", "Concept: bowing"][..rounds]);
    }
}

#[test]
fn an_alias_is_asked_once() {
    let service = mentioning(&[("tea", &[["Tea", "USA"], ["teas", "United States"], ["tea", "American culture"]])]);
    with_concepts("tea\nTea\n").crawl(&service, "--samples 1").exits(0);
    assert_eq!(service.subjects(), ["Concept: tea", "Culture: United States"]);
}

#[test]
fn fixed_asks_exactly_the_samples_and_a_rerun_sends_nothing() {
    let (scratch, service) = (Scratch::with_dishes(2), Service::helpful());
    for _ in 0..2 {
        scratch.crawl(&service, "--strategy fixed --samples 7").exits(0);
        assert_eq!(["dish 0", "dish 1", "Japan"].map(|name| service.times_asked(name)), [7; 3]);
        assert_eq!((service.calls().len(), scratch.count("raw")), (21, 21));
    }
}

#[test]
fn naming_one_seed_file_turns_the_other_list_off() {
    let (scratch, service) = (Scratch::new(), Service::helpful());
    scratch.write("cultures.txt", "Peru\n");
    scratch.run(&format!("crawl --cultures cultures.txt {ONCE} {}", service.flags())).exits(0);
    assert_eq!(service.subjects(), ["Culture: Peru"]);
}

#[test]
fn with_no_seed_file_both_default_lists_are_used() {
    let service = Service::helpful();
    Scratch::new().run(&format!("crawl --max-subjects 6 {ONCE} {}", service.flags())).exits(0);
    let concepts = service.subjects().iter().filter(|subject| subject.starts_with("Concept")).count();
    assert_eq!((concepts, service.calls().len()), (3, 6));
}

#[test]
fn max_subjects_takes_the_most_mentioned() {
    let service = mentioning(&[("tea", &[["tea", "Peru"], ["tea", "Kenya"], ["milk", "Kenya"], ["tea", "Oman"]])]);
    with_concepts("tea\nrice\n").crawl(&service, "--samples 1 --max-subjects 1").exits(0);
    assert_eq!(service.subjects(), ["Concept: tea", "Culture: Kenya"]);
}

#[test]
fn only_cultures_keeps_to_them_and_their_children() {
    let service = mentioning(&[("tea", &[["tea", "Bavaria"], ["tea", "Peru"]])]);
    let scratch = with_concepts("tea");
    scratch.write("only.txt", "Germany").crawl(&service, "--samples 1 --only-cultures only.txt").exits(0);
    assert_eq!(service.subjects(), ["Concept: tea", "Culture: Bavaria"]);
    assert!(service.calls()[0].question().contains("Germany"));
    assert_eq!(scratch.column("rejected", "reason"), ["out_of_scope"]);
}

#[test]
fn what_is_excluded_is_neither_asked_nor_kept() {
    let service = mentioning(&[("tea", &[["tea", "Peruvians"], ["wine", "Japan"], ["tea", "Kenya"]])]);
    let scratch = with_concepts("tea\nwine\n");
    scratch.write("exclude.txt", "wine\nPeru\n").crawl(&service, "--samples 1 --exclude exclude.txt").exits(0);
    assert_eq!(service.subjects(), ["Concept: tea", "Culture: Kenya"]);
    assert_eq!(scratch.column("rejected", "reason"), ["excluded"; 2]);
}

#[test]
fn excluding_a_subject_later_drops_what_it_gave_until_it_is_let_in_again() {
    let (scratch, service) = (with_concepts("tea\nwine\n"), Service::helpful());
    scratch.write("exclude.txt", "wine").write("none.txt", "");
    let (all, tea) = (&["tea", "wine"][..], &["tea"][..]);
    for (flags, kept) in [("", all), ("--exclude exclude.txt", tea), ("", tea), ("--exclude none.txt", all)] {
        scratch.crawl_once(&service, flags).exits(0);
        assert_eq!(scratch.column("raw", "concept"), kept);
    }
    assert_eq!(service.calls().len(), 2);
}

#[test]
fn a_changed_filter_reads_stored_replies_again_and_buys_nothing() {
    let (scratch, service) = (Scratch::with_dishes(3), Service::helpful());
    scratch.write("mine/concept.txt", "No length is asked for.\n---\nConcept: {concept}");
    for (max_words, kept) in [(4, 0), (25, 3), (4, 0)] {
        scratch.write("settings.toml", format!("max_words = {max_words}"));
        scratch.crawl_once(&service, "--config settings.toml --prompts mine").exits(0);
        assert_eq!((scratch.count("raw"), scratch.count("rejected"), service.calls().len()), (kept, 3 - kept, 3));
    }
}

#[test]
fn pairs_asks_about_each_concept_in_each_culture() {
    let (scratch, service) = (with_concepts("tea\nrice\n"), Service::helpful());
    scratch.write("cultures.txt", "Peru\nOman\n").crawl_once(&service, "--cultures cultures.txt --pairs").exits(0);
    let calls = service.calls();
    assert_eq!(
        sorted(calls.iter().map(|call| call.question().split_once("Concept: ").unwrap().1)),
        ["rice\nCulture: Oman", "rice\nCulture: Peru", "tea\nCulture: Oman", "tea\nCulture: Peru"]
    );
}

#[test]
fn own_language_asks_in_it_and_keeps_the_original() {
    let service = Service::new(|call| match call.schema() {
        Some("translation") => says(json!({"translation": "Nenne Bräuche."})),
        _ => says(json!({"assertions": [
            {"concept": "bread", "culture": "Germany", "original": "Abends gibt es Brot.", "assertion": "Supper is bread."},
        ]})),
    });
    let scratch = Scratch::new();
    scratch.write("cultures.txt", "Germany");
    for _ in 0..2 {
        scratch.run(&format!("crawl --cultures cultures.txt --own-language {ONCE} {}", service.flags())).exits(0);
    }
    let (calls, raw) = (service.calls(), &scratch.table("raw")[0]);
    assert!(calls.len() == 2 && calls[1].question().starts_with("Nenne Bräuche."));
    assert_eq!(
        [&raw["assertion"], &raw["original"], &raw["language"]],
        ["Supper is bread.", "Abends gibt es Brot.", "German"]
    );
}

#[test]
fn the_same_seed_gives_the_same_requests_and_another_gives_others() {
    let requests = |seed: u32| {
        let service = Service::helpful();
        with_concepts("tea").crawl(&service, &format!("--rounds 1 --strategy fixed --seed {seed}")).exits(0);
        HashSet::<String>::from_iter(service.calls().iter().map(|call| call.body.to_string()))
    };
    let first = requests(1);
    assert!(first == requests(1) && first.is_disjoint(&requests(2)));
}

#[test]
fn each_rejection_is_kept_with_its_reason_and_a_repeat_counts_once() {
    let service = Service::new(|call| {
        if call.name() == "dish 1" {
            return says("No idea.");
        }
        let example = call.body["messages"][0]["content"].as_str().unwrap().lines().last().unwrap();
        let echo = serde_json::from_str::<Value>(example.split_once(": ").unwrap().1).unwrap()["assertions"][0].clone();
        let mut reply = assertions(&[
            ["tea", "Japan", SENTENCE],
            ["Tea", "Japanese culture", SENTENCE],
            ["tea", "", SENTENCE],
            ["tea", "some countries", SENTENCE],
            ["N/A", "Japan", SENTENCE],
            ["tea", "Japan", "Guests bring flowers and"],
            ["tea", "Japan", &"very ".repeat(30)],
            ["tea", "Japan", "Guests bring tea. Hosts brew it."],
        ]);
        reply["assertions"].as_array_mut().unwrap().push(echo);
        says(reply)
    });
    let scratch = Scratch::with_dishes(2);
    scratch.crawl_once(&service, "").exits(0);
    assert_eq!(scratch.column("raw", "assertion"), [SENTENCE]);
    assert_eq!(
        scratch.column("rejected", "reason").join(" "),
        "bad_concept echo fragment malformed repeat several_sentences too_long unreadable vague_culture"
    );
}

#[test]
fn a_request_has_its_fixed_part_first_and_its_subject_last() {
    let service = Service::helpful();
    with_concepts("tea\nrice\n").crawl_once(&service, "--concurrency 1").exits(0);
    let calls = service.calls();
    assert_eq!(calls[0].body["messages"][0], calls[1].body["messages"][0]);
    assert_eq!((calls[0].subject(), calls[0].schema()), ("Concept: tea", Some("assertions")));
    insta::assert_snapshot!("request", serde_json::to_string_pretty(&calls[0].body).unwrap());
}

#[test]
fn results_do_not_depend_on_the_order_of_replies() {
    let crawled = |backwards: bool| {
        let service = Service::with_routes(Router::new(), move |call| async move {
            let delay = if backwards { 60 - call.number as u64 % 6 * 10 } else { 0 };
            tokio::time::sleep(Duration::from_millis(delay)).await;
            // The reply depends on the request alone, and subjects overlap under different spellings.
            let hash = call.body.to_string().bytes().fold(0, |hash, byte| (hash * 31 + usize::from(byte)) % 100_003);
            let cultures = ["Peru", "Peruvians", "Kenya", "USA", "United States", "beekeepers", "Beekeepers"];
            let row = |at: usize| [format!("dish {}", hash / at % 17), cultures[hash / at % 7].into(), SENTENCE.into()];
            says(assertions(&[row(1), row(5), row(11)]))
        });
        let scratch = Scratch::with_dishes(6);
        let concurrency = if backwards { 16 } else { 1 };
        scratch
            .crawl(&service, &format!("--samples 3 --rounds 3 --max-subjects 6 --concurrency {concurrency}"))
            .exits(0);
        let asked = service.subjects();
        scratch.crawl(&service, "--samples 3 --rounds 3 --max-subjects 6").exits(0);
        assert_eq!(service.subjects(), asked);
        (asked, scratch.column("raw", "id"))
    };
    assert_eq!(crawled(false), crawled(true));
}

#[test]
fn adaptive_stops_on_dry_subjects_and_spends_the_savings_on_productive_ones() {
    let service = Service::new(|call| match call.name() {
        "dish 0" => says(assertions(&[[&format!("snack {}", call.number), "Peru", SENTENCE]])),
        _ => says(stock(call)),
    });
    Scratch::with_dishes(3).crawl(&service, "--rounds 1 --samples 5 --strategy adaptive").exits(0);
    assert_eq!(["dish 0", "dish 1", "dish 2"].map(|name| service.times_asked(name)), [11, 2, 2]);
}

#[test]
fn adaptive_keeps_junk_out_of_the_frontier() {
    let service = mentioning(&[("tea", &[["cultural norms", "Peru"], ["concept_1", "Peru"], ["mate", "Peru"]])]);
    with_concepts("tea").crawl(&service, "--samples 1").exits(0);
    assert_eq!(service.subjects(), ["Concept: mate", "Concept: tea", "Culture: Peru"]);
}

#[test]
fn each_role_has_its_own_url_key_headers_and_body() {
    let crawler =
        Service::new(|call| says(assertions(&[["tea", "Japan", &format!("Hosts pour {} cups.", call.number + 2)]])));
    let (scratch, judge) = (with_concepts("tea"), Service::helpful());
    let role = |role: &str, service: &Service| {
        format!(
            "[roles.{role}]\nmodel = '{role}'\nbase_url = '{}'\napi_key_env = 'KEY_OF_{role}'\n\
             headers = {{ x-role = '{role}' }}\nbody = {{ user = '{role}' }}\n",
            service.url
        )
    };
    scratch.write("roles.toml", role("crawler", &crawler) + &role("judge", &judge));
    let mut command = scratch.command("run --config roles.toml --concepts concepts.txt --rounds 1 --samples 2");
    command.envs([("KEY_OF_crawler", "sk-crawler"), ("KEY_OF_judge", "sk-judge"), ("OPENAI_API_KEY", "sk-unrelated")]);
    Ran::from(command.output().unwrap()).exits(0);
    for (role, service, schema) in [("crawler", crawler, "assertions"), ("judge", judge, "claims")] {
        assert!(!service.calls().is_empty(), "{role}");
        for call in service.calls() {
            assert_eq!(call.headers["authorization"], format!("Bearer sk-{role}"));
            assert_eq!(call.headers["x-role"], role);
            assert_eq!([&call.body["model"], &call.body["user"]], [role; 2]);
            assert_eq!(call.schema(), Some(schema));
        }
    }
}

#[test]
fn keys_reach_no_output_store_or_export() {
    const SECRET: &str = "hunter2hunter2";
    let service = Service::new(|call| {
        let echo = ["authorization", "api-key"].map(|name| call.headers[name].to_str().unwrap()).join(" and ");
        match call.name() {
            "dish 0" => error(400, "", &format!("bad request from {echo}")),
            _ => says(assertions(&[["tea", "Japan", &format!("Guests say {echo} aloud.")]])),
        }
    });
    let scratch = Scratch::with_dishes(2);
    scratch.write("settings.toml", "api_key_env = 'OPENAI_API_KEY'\nheaders = { api-key = '${SECOND_KEY}' }");
    let url = format!("{}?key=query-{SECRET}", service.url);
    let args = format!("crawl --config settings.toml --concepts concepts.txt {ONCE} --model stand-in --base-url {url}");
    let mut command = scratch.command(&args);
    command.env("OPENAI_API_KEY", format!("sk-{SECRET}")).env("SECOND_KEY", format!("second-{SECRET}"));
    let ran = Ran::from(command.output().unwrap()).exits(0).warns("[hidden]");
    assert_eq!(service.calls()[0].headers["authorization"], format!("Bearer sk-{SECRET}"));

    let mut texts = vec![ran.stdout, ran.stderr, scratch.status().to_string()];
    texts.extend(["raw", "rejected", "replies"].map(|table| json!(scratch.table(table)).to_string()));
    let mut open = vec![scratch.path("outputs/default")];
    while let Some(path) = open.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => open.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => texts.push(String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()),
        }
    }
    assert!(texts.iter().all(|text| !text.contains(SECRET)));
}
