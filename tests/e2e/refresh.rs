//! Asking an old dataset's questions of a new model.

use std::collections::BTreeMap;
use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::crawling::{PRICED, REPLY_COST, assert_dollars, bare_error, error, sorted, stock, wait_until};
use crate::support::*;

/// No chat model and no inference model.
pub const PLAIN: &str = "--judge none --summarizer medoid";

pub fn flags(service: &Service, model: &str) -> String {
    format!("--model {model} --base-url {}", service.url)
}

pub fn claims(scratch: &Scratch, dataset: &str) -> Vec<Value> {
    let mut claims = Vec::new();
    folkways::Dataset::new(scratch.path(dataset)).each_claim(|claim| claims.push(json!(claim))).unwrap();
    claims
}

#[track_caller]
pub fn saying(scratch: &Scratch, dataset: &str, words: &str) -> Value {
    let says = |member: &Value| member["assertion"].as_str().unwrap().contains(words);
    let found =
        claims(scratch, dataset).into_iter().find(|claim| claim["cluster"].as_array().unwrap().iter().any(says));
    found.unwrap_or_else(|| panic!("{dataset} does not say {words:?}"))
}

pub fn id(claim: &Value) -> &str {
    claim["id"].as_str().unwrap()
}

pub fn review(scratch: &Scratch, dataset: &str, words: &str, verdict: &str) {
    scratch.write("sheet.csv", format!("id,verdict\n{},{verdict}\n", id(&saying(scratch, dataset, words))));
    scratch.run(&format!("review import sheet.csv --reviewer first -d {dataset}")).exits(0);
}

pub fn bytes(scratch: &Scratch, dataset: &str) -> BTreeMap<String, Vec<u8>> {
    let files = fs::read_dir(scratch.path(dataset)).unwrap().map(Result::unwrap);
    let read = |file: fs::DirEntry| {
        let name = file.file_name().into_string().unwrap();
        match file.path().is_dir() {
            true => Vec::from_iter(bytes(scratch, &format!("{dataset}/{name}"))),
            false => vec![(name, fs::read(file.path()).unwrap())],
        }
    };
    files.flat_map(read).collect()
}

/// Answers a question on a concept with the sentences that are listed for it, all about Japan.
pub fn knowing(sentences: &'static [(&str, &str)]) -> Service {
    Service::new(|call| {
        if let Some(statement) = call.subject().strip_prefix("Statement: ") {
            let verdict = if statement.contains("Tipping") { "Does_not_hold." } else { "holds" };
            return says(json!({"reason": format!("On: {statement}"), "verdict": verdict}));
        }
        let known = sentences.iter().filter(|(concept, _)| *concept == call.name());
        says(assertions(&Vec::from_iter(known.map(|&(concept, text)| [concept, "Japan", text]))))
    })
}

fn old_run(scratch: &Scratch, service: &Service, more: &str) {
    scratch.run(&format!("run -d old --concepts concepts.txt {} {PLAIN} {more}", flags(service, "elder"))).exits(0);
}

fn refresh(scratch: &Scratch, service: &Service, more: &str) -> Ran {
    scratch.run(&format!("refresh --from old -d new {} {more}", flags(service, "younger")))
}

fn dishes(count: usize, more: &str) -> Scratch {
    let scratch = Scratch::with_dishes(count);
    old_run(&scratch, &Service::helpful(), &format!("--rounds 1 --strategy fixed {more}"));
    scratch
}

/// Each request without its model, sorted.
fn asked(service: &Service) -> Vec<String> {
    let bodies = service.calls().into_iter().map(|mut call| {
        call.body["model"] = Value::Null;
        call.body.to_string()
    });
    sorted(Vec::from_iter(bodies).iter().map(String::as_str))
}

const BEFORE: &[(&str, &str)] = &[
    ("shoes", "People take off their shoes before entering a home."),
    ("bowing", "People bow when they greet each other."),
    ("tipping", "Tipping is expected in restaurants."),
    ("noodles", "Noodles are slurped loudly."),
];
const AFTER: &[(&str, &str)] = &[
    ("shoes", "Shoes are removed before one enters a house."),
    ("bowing", "A bow is the usual way for people to greet one another."),
    ("tipping", "Tipping is not expected in restaurants."),
    ("noodles", "Buckwheat soba is eaten on the last night of the year."),
];

fn reviewed() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("concepts.txt", "shoes\nbowing\ntipping\nnoodles");
    old_run(&scratch, &knowing(BEFORE), "--rounds 1 --samples 2 --strategy fixed");
    for (words, verdict) in [("shoes", "accept"), ("bow", "reject"), ("Tipping", "reject"), ("slurped", "accept")] {
        review(&scratch, "old", words, verdict);
    }
    scratch
}

#[test]
fn only_a_claim_that_is_said_again_hands_on_its_id_and_verdicts() {
    let (scratch, service) = (reviewed(), knowing(AFTER));
    let before = bytes(&scratch, "old");
    let report = refresh(&scratch, &service, "--summarizer medoid --json").exits(0).json();
    assert_eq!(bytes(&scratch, "old"), before);
    assert_eq!(report["counts"], json!({"kept": 2, "added": 1, "dropped": 1, "contradicted": 1}));
    assert_eq!(report["inheritance"], json!({"ids": 2, "redirected": 0, "verdicts": 2}));

    let check = || {
        for (old, new, state) in [("shoes", "Shoes", "unreviewed"), ("bow", "bow", "rejected")] {
            let kept = saying(&scratch, "new", new);
            assert_eq!((id(&kept), &kept["review"]["state"]), (id(&saying(&scratch, "old", old)), &json!(state)));
            assert_eq!((&kept["review"]["outdated"], &kept["models"]), (&json!(true), &json!(["younger"])));
        }
        for (old, new) in [("Tipping", "Tipping"), ("slurped", "soba")] {
            assert_eq!(saying(&scratch, "new", new)["review"], Value::Null);
            scratch.run(&format!("show {} -d new", id(&saying(&scratch, "old", old)))).exits(2);
        }
        assert!(!scratch.read("new/assertions.jsonl").contains("bow"));
    };
    check();
    let written = scratch.read("new/assertions.jsonl");
    let again = refresh(&scratch, &service, "--summarizer medoid").exits(0).stdout;
    assert!(again.contains("Kept                2  50.0% of the 4 old claims:"), "{again}");
    assert_eq!((scratch.read("new/assertions.jsonl"), service.calls().len()), (written, 8));

    scratch.write("more.csv", "concept,culture,assertion\nshoes,Japan,Shoes are removed before one enters a House.");
    scratch.run("import more.csv -d new").exits(0);
    scratch.run(&format!("consolidate -d new {PLAIN}")).exits(0);
    check();
    assert_eq!(saying(&scratch, "new", "Shoes")["freq"], 3);
}

#[test]
fn rechecks_are_stored_once_and_add_to_no_freq() {
    let (scratch, service) = (reviewed(), knowing(AFTER));
    for _ in 0..2 {
        let report = refresh(&scratch, &service, "--summarizer medoid --recheck --json").exits(0).json();
        assert_eq!(report["details"]["rechecked"], json!({"holds": 1, "does_not_hold": 1, "unsure": 0}));
        assert_eq!((&report["raw"], &report["claims"], service.calls().len()), (&json!(8), &json!(4), 10));
    }
    let diff = scratch.run("diff old new --json --no-cache").exits(0).json();
    let reason = "On: Tipping is expected in restaurants.";
    assert_eq!(
        diff["changes"][0]["recheck"],
        json!({"verdict": "does_not_hold", "reason": reason, "model": "younger"})
    );
}

#[test]
fn rechecks_without_a_verdict_fail_and_keep_the_claims() {
    let scratch = reviewed();
    let service = Service::new(|call| match call.subject().starts_with("Statement") {
        true => says(json!({"reason": "", "verdict": "holds, does not hold or unsure"})),
        false => says(stock(call)),
    });
    refresh(&scratch, &service, &format!("{PLAIN} --recheck")).exits(1).warns("no recheck's reply holds a verdict");
    assert_eq!(json_lines(&scratch.read("new/assertions.jsonl")).len(), 4);
}

/// It names more and more for "dish 0", and always the same for the rest, so that an adaptive crawl is uneven.
fn uneven() -> Service {
    Service::new(|call| match (call.schema(), call.name()) {
        (Some("translation"), _) => says(json!({"translation": "Schreibe Aussagen."})),
        (_, "dish 0") => {
            says(assertions(&[[&*format!("feast {}", call.number % 3), "Germany", "Families share bread at home."]]))
        }
        _ => says(assertions(&[["feast 0", "Austria", "Families share cake at home."]])),
    })
}

#[test]
fn the_old_questions_are_asked_word_for_word_without_their_settings() {
    let (scratch, old, new) = (Scratch::with_dishes(3), uneven(), Service::helpful());
    scratch
        .write("only.txt", "Germany\nAustria")
        .write("prompts/concept.txt", "Own words.\n---\nName {count}.\nConcept: {concept}");
    scratch.write("more.toml", "assertions_per_request = 3");
    let settings = "--samples 3 --seed 7 --own-language --only-cultures only.txt --temperature 0.4 --config more.toml";
    old_run(&scratch, &old, &format!("{settings} --prompts prompts"));
    let crawled = Vec::from_iter(asked(&old).into_iter().filter(|body| !body.contains("Instruction:")));
    assert!(
        crawled.iter().any(|body| body.contains("Schreibe")) && crawled.iter().any(|body| body.contains("Name 3."))
    );

    let report = refresh(&scratch, &new, &format!("{PLAIN} --json")).exits(0).json();
    assert_eq!(asked(&new), crawled);
    assert_eq!(report["crawl"]["subjects"].as_array().unwrap().len(), 2);
    assert_eq!((&report["raw"], &report["rejected_by_reason"]), (&json!(0), &json!({"out_of_scope": crawled.len()})));

    // The old run's own flags ask for nothing more.
    refresh(&scratch, &new, &format!("{PLAIN} --concepts concepts.txt --rounds 2 {settings}")).exits(0);
    assert_eq!(new.calls().len(), crawled.len());
}

#[test]
fn flags_narrow_reword_and_explore() {
    let scratch = dishes(3, "--samples 2");
    scratch.write("more.txt", "Dish 1\ntea").write("barred.txt", "dish 2");
    let subjects = |more: &str| {
        let service = Service::helpful();
        let ran = refresh(&scratch, &service, &format!("{PLAIN} {more}")).exits(0);
        fs::remove_dir_all(scratch.path("new")).unwrap();
        (Vec::from_iter(service.subjects().iter().map(|subject| subject[9..].to_owned())).join(","), ran)
    };
    assert_eq!(subjects("--samples 1 --exclude barred.txt").0, "dish 0,dish 1");
    assert_eq!(subjects("--samples 3 --max-subjects 1").0.split(',').count(), 3);
    assert_eq!(subjects("--samples 1 --concepts more.txt --rounds 2").0, "dish 0,dish 1,dish 2,tea,Japan");
    subjects("--seed 9").1.warns("worded anew because of --seed");
}

#[test]
fn a_sample_projects_the_full_cost_and_is_not_bought_again() {
    let (scratch, service) = (dishes(40, "--samples 2"), Service::helpful());
    let run = |more: &str| refresh(&scratch, &service, &format!("{PLAIN} {PRICED} --json {more}")).exits(0).json();
    assert_eq!((&run("--dry-run")["requests"], &run("--dry-run --sample 5%")["requests"]), (&json!(80), &json!(4)));
    assert!(service.calls().is_empty() && !scratch.path("new").exists());

    let preview = run("--sample 5% --recheck");
    assert_eq!((service.calls().len(), &preview["counts"]["kept"]), (4, &json!(2)));
    assert_eq!(preview["details"]["dropped"]["never_asked"].as_u64().unwrap() + 2, 40);
    assert_dollars(preview["projected_cost_usd"].as_f64().unwrap(), 80.0 * REPLY_COST);
    run("--sample 0.05");
    run("--sample 0.1");
    assert_eq!(service.calls().len(), 8);
    assert_dollars(run("--dry-run")["cost_usd"].as_f64().unwrap(), 72.0 * REPLY_COST);

    let full = run("");
    assert_eq!((service.calls().len(), &full["inheritance"]["ids"]), (80, &json!(40)));
    assert_dollars(full["cost_usd"].as_f64().unwrap(), 80.0 * REPLY_COST);
}

#[test]
fn a_cap_leaves_enough_to_consolidate_and_the_refresh_resumes() {
    let scratch = dishes(30, "--samples 2");
    let service = Service::new(|call| match call.schema() {
        Some("claims") => {
            let mut by_dish = BTreeMap::<String, Vec<usize>>::new();
            for (statement, number) in call.statements().iter().zip(1..) {
                by_dish.entry(statement.matches(char::is_numeric).collect()).or_default().push(number);
            }
            says(json!({"claims": Vec::from_iter(by_dish.values().map(|members| json!({"members": members})))}))
        }
        _ => {
            let said =
                ["Families share # at home.", "At home, families share #."].map(|text| text.replace('#', call.name()));
            says(assertions(&said.each_ref().map(|text| [call.name(), "Japan", text])))
        }
    });
    let stopped = refresh(&scratch, &service, "--max-requests 40 --concurrency 1 --recheck --json").exits(3);
    let report = stopped.warns("no claim is rechecked").json();
    assert!(service.calls().len() <= 40 && report["consolidation"]["provisional"] == 0, "{report}");
    refresh(&scratch, &service, "--max-requests 200").exits(0);
    assert_eq!(service.calls().iter().filter(|call| call.schema() == Some("assertions")).count(), 60);
    let ids = |dataset| sorted(claims(&scratch, dataset).iter().map(id));
    assert_eq!(ids("new"), ids("old"));
}

#[test]
fn an_imported_dataset_is_asked_about_its_pairs() {
    let (scratch, service) = (Scratch::new(), Service::helpful());
    scratch.write(
        "raw.csv",
        "concept,culture,assertion\ntea,Japan,Tea is whisked.\nTea,Japanese,Tea is green.\nmate,Chile,Mate is shared.",
    );
    scratch.run("import raw.csv -d old").exits(0);
    refresh(&scratch, &service, &format!("{PLAIN} --samples 2"))
        .exits(0)
        .warns("2 concept-culture pairs")
        .warns("has no claims");
    assert_eq!(service.calls().len(), 4);
    assert!(service.calls().iter().any(|call| call.question().ends_with("Concept: mate\nCulture: Chile")));
}

#[test]
fn an_id_that_a_sample_handed_on_is_taken_back_from_the_opposite() {
    let scratch = reviewed();
    let once = knowing(&[("tipping", "Tipping is expected in restaurants.")]);
    refresh(&scratch, &once, &format!("{PLAIN} --samples 1")).exits(0);
    let old = saying(&scratch, "old", "Tipping");
    assert_eq!(id(&saying(&scratch, "new", "Tipping")), id(&old));

    // Ward's method joins opposites, and the commoner one then speaks for the claim.
    refresh(&scratch, &knowing(AFTER), "--method mango --summarizer medoid --samples 4").exits(0);
    let opposite = saying(&scratch, "new", "not expected");
    assert_eq!(opposite["assertion"], "Tipping is not expected in restaurants.");
    assert_ne!(id(&opposite), id(&old));
    // The rejection stays with the member that it was about, and does not pass to the opposite's.
    scratch.run(&format!("consolidate -d new {PLAIN}")).exits(0);
    let states = ["is expected", "not expected"].map(|words| saying(&scratch, "new", words)["review"]["state"].take());
    assert_eq!(states, ["rejected".into(), Value::Null]);
}

#[test]
fn a_killed_run_s_folder_is_read_whole_and_left_as_it_is() {
    let scratch = Scratch::with_dishes(6);
    let slow = Service::with_routes(axum::Router::new(), |call| async move {
        if call.number >= 3 {
            std::future::pending::<()>().await;
        }
        says(stock(&call))
    });
    let crawl = format!("crawl -d old --concepts concepts.txt --samples 1 --concurrency 1 {}", slow.flags());
    let mut child = scratch.command(&crawl).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| slow.calls().len() == 4 && scratch.run("status -d old --json").json()["raw"] == 3);
    child.kill().and_then(|()| child.wait()).unwrap();

    let (before, service) = (bytes(&scratch, "old"), Service::helpful());
    assert!(!before["store.sqlite-wal"].is_empty());
    refresh(&scratch, &service, PLAIN).exits(0);
    assert!(service.calls().len() == 3 && bytes(&scratch, "old") == before);
}

#[test]
fn what_cannot_be_a_refresh_is_refused_before_anything_is_written() {
    let (scratch, service) = (dishes(2, "--samples 1"), Service::helpful());
    let before = bytes(&scratch, "old");
    let refused = |args: &str, why| scratch.run(&format!("refresh {args} {}", service.flags())).exits(2).warns(why);
    refused("--from old -d ./new/../old/", "is the same as old");
    refused("--from old -d old/next", "is inside old");
    refused("--from nowhere -d new", "there is no dataset in nowhere");
    refused("--from old/assertions.jsonl -d new", "is a file");
    for share in ["5", "1", "0", "101%", "NaN", "few"] {
        refused(&format!("--from old -d new --sample {share}"), "such as 5% or 0.05");
    }
    refused("--from old -d new --exclude concepts.txt", "leave none");
    assert!(bytes(&scratch, "old") == before && !scratch.path("new").exists() && service.calls().is_empty());

    refresh(&scratch, &service, PLAIN).exits(0);
    refused("--from old -d new", "holds the answers of younger");
    scratch
        .run(&format!("crawl -d new --concepts concepts.txt --samples 1 --rounds 1 --yes {}", service.flags()))
        .exits(0);
    refresh(&scratch, &service, PLAIN).exits(2).warns("holds the answers of stand-in");
}

#[test]
fn a_refresh_fails_if_no_request_succeeds() {
    let service = Service::new(|_| error(400, "content_filter", "The request was filtered."));
    refresh(&dishes(2, "--samples 1"), &service, PLAIN).exits(1);
}

#[test]
fn a_refresh_that_has_not_handed_its_verdicts_on_is_no_source() {
    let (scratch, service) = (reviewed(), knowing(AFTER));
    scratch.write("broken.toml", "embedder = \"./nowhere\"");
    refresh(&scratch, &service, &format!("{PLAIN} --config broken.toml")).exits(1);
    scratch.run(&format!("merge new -d out {PLAIN}")).exits(2).warns("a refresh into new was stopped");
    for command in ["export", "search shoes"] {
        scratch.run(&format!("{command} -d new")).exits(2).warns("a refresh into this dataset has not finished");
    }
    refresh(&scratch, &service, PLAIN).exits(0);
    scratch.run(&format!("merge new -d out {PLAIN}")).exits(0);
}

#[test]
fn a_refresh_that_ends_in_its_crawl_is_unfinished_once_it_has_an_answer() {
    for (answers, code) in [(0, 0), (1, 2)] {
        let scratch = reviewed();
        let service =
            Service::new(move |call| if call.number < answers { says(stock(call)) } else { bare_error(401, "") });
        refresh(&scratch, &service, &format!("{PLAIN} --concurrency 1")).exits(1);
        scratch.run(&format!("consolidate -d new {PLAIN}")).exits(code);
    }
}

#[test]
fn a_rerun_that_adds_nothing_leaves_a_refresh_finished_and_one_that_does_closes_open_searchers() {
    let scratch = reviewed();
    refresh(&scratch, &knowing(AFTER), PLAIN).exits(0);
    let searcher = folkways::Dataset::new(scratch.path("new")).searcher(&Default::default(), &Default::default());
    let search = move || searcher.as_ref().unwrap().search(&folkways::Query::new("shoes"));
    let more = format!("{PLAIN} --concurrency 1 --concepts more.txt");
    scratch.write("more.txt", "kites\nsoup");
    refresh(&scratch, &Service::new(|_| bare_error(401, "")), &more).exits(1);
    assert!(!search().unwrap().hits.is_empty());
    let once = Service::new(|call| if call.number == 0 { says(stock(call)) } else { bare_error(401, "") });
    refresh(&scratch, &once, &more).exits(1);
    assert!(search().unwrap_err().to_string().contains("has not finished"));
}

#[test]
fn a_sample_drops_no_claim_whose_question_it_left_out() {
    let (scratch, service) = (Scratch::with_dishes(9), Service::helpful());
    scratch.write("cultures.txt", "Japan");
    let seeds = "--concepts concepts.txt --cultures cultures.txt --rounds 1 --samples 1";
    scratch.run(&format!("run -d old {seeds} {PLAIN} {}", service.flags())).exits(0);
    for share in 1..10 {
        let preview = refresh(&scratch, &service, &format!("{PLAIN} --sample 0.{share} --json")).exits(0).json();
        assert_eq!(preview["details"]["dropped"]["asked_and_not_said"], 0, "{share}");
    }
}

#[test]
fn after_a_sample_diff_gives_the_refresh_s_shares_and_lists_no_unasked_claim() {
    let scratch = reviewed();
    let crawler = knowing(AFTER);
    let judge =
        Service::new(|call| says(json!({"claims": [{"members": Vec::from_iter(1..=call.statements().len())}]})));
    scratch.write("judge.toml", format!("[roles.judge]\nmodel = \"judge\"\nbase_url = \"{}\"\n", judge.url));
    let more = "--sample 50% --config judge.toml --judge model --summarizer medoid --price-in 0 --price-out 0";
    let refreshed = refresh(&scratch, &crawler, more).exits(0).stdout;
    let asked = judge.calls().len();
    let compared = scratch.run("diff old new").exits(0).stdout;
    let shares = |said: &str| {
        let labels = ["Kept ", "Contradicted ", "Dropped ", "Never asked ", "Added "];
        Vec::from_iter(said.lines().filter(|line| labels.iter().any(|it| line.starts_with(it))).map(String::from))
    };
    assert_eq!((shares(&compared), shares(&compared).len()), (shares(&refreshed), 5));
    let diff = scratch.run("diff old new --json").exits(0).json();
    assert_eq!((&diff["work"]["judge"], &diff["counts"]["never_asked"]), (&json!("model"), &json!(2)));
    assert!(diff["changes"].as_array().unwrap().iter().all(|change| change["asked"] != "never_asked"));
    assert!(asked > 0 && judge.calls().len() == asked);
}
