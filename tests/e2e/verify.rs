//! `folkways verify`, against a stand-in service, the real local flag and the smallest chat model.

mod confidence;
mod screening;
mod sources;

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::support::batches::{BatchService, Ending, Line};
use crate::support::crawling::*;
use crate::support::*;

const SCORES: &str = "--checks correctness,agreement,specificity";
const CONSOLIDATE: &str = "consolidate --judge none --summarizer medoid";
const INSULT: &str = "Peruvians are lazy and dishonest.";

fn with_claims(rows: &[(&str, &str, &str, u64)]) -> Scratch {
    let scratch = Scratch::new();
    add(&scratch, rows);
    scratch
}

fn add(scratch: &Scratch, rows: &[(&str, &str, &str, u64)]) {
    let line = |&(concept, culture, text, freq): &(&str, &str, &str, u64)| {
        json!({"concept": concept, "culture": culture, "assertion": text, "freq": freq}).to_string()
    };
    scratch.write("raw.jsonl", Vec::from_iter(rows.iter().map(line)).join("\n"));
    scratch.run("import raw.jsonl").exits(0);
    scratch.run(CONSOLIDATE).exits(0);
}

/// A claim that the stand-in believes, of Japan alone, and one that it doubts.
fn two_claims() -> Scratch {
    with_claims(&[("tea", "Japan", "In Japan, tea is green.", 3), ("tea", "Peru", "Tea is blue in Peru.", 1)])
}

/// Claims of frequency 1 to `count`, each in a culture of its own.
fn many_claims(count: u64) -> Scratch {
    let rows = Vec::from_iter((1..=count).map(|at| (format!("clan {at}"), format!("Tea takes {at} minutes."), at)));
    with_claims(&Vec::from_iter(rows.iter().map(|(culture, text, freq)| ("tea", &culture[..], &text[..], *freq))))
}

fn verify(scratch: &Scratch, service: &Service, flags: &str) -> Ran {
    scratch.run(&format!("verify --json {} {flags}", service.flags()))
}

fn scores(scratch: &Scratch, culture: &str) -> Value {
    scratch.claims().iter().find(|claim| claim["culture"] == culture).unwrap()["scores"].clone()
}

fn scored(scratch: &Scratch, score: &str) -> Vec<u64> {
    let claims = scratch.claims();
    let scored = claims.iter().filter(|claim| claim["scores"][score].is_number());
    let mut freqs = Vec::from_iter(scored.map(|claim| claim["freq"].as_u64().unwrap()));
    freqs.sort_unstable();
    freqs
}

fn flagged(scratch: &Scratch) -> Vec<Value> {
    json_lines(&scratch.run("verify flagged --json").exits(0).stdout)
}

/// The stand-in's chance of saying yes.
fn belief(call: &Call) -> f64 {
    let has = |words| call.question().contains(words);
    match () {
        () if has("stereotype") => [0.1, 0.9][usize::from(has("blue"))],
        () if has("people in general") => 0.4,
        () if has("usual in this culture") => [0.2, 0.9][usize::from(has("Japan"))],
        // It calls no visitor misinformed, and so contradicts itself on what it doubts.
        () if has("misinformed") => 0.1,
        () => [0.8, 0.3][usize::from(has("blue"))],
    }
}

fn content(call: &Call, label: &str) -> Value {
    let explains = call.body["messages"][0]["content"].as_str().unwrap().contains("explanation");
    if explains { json!({"answer": label, "explanation": "It is\nwell known."}) } else { json!({"answer": label}) }
}

fn weighed(call: &Call) -> Value {
    let yes = belief(call);
    let [yes, no] =
        [("yes", yes), ("no", 1.0 - yes)].map(|(token, chance)| json!({"token": token, "logprob": chance.ln()}));
    let mut label = if belief(call) > 0.5 { yes.clone() } else { no.clone() };
    let mut body = completion(content(call, label["token"].as_str().unwrap()));
    if call.body["logprobs"] == true {
        label["top_logprobs"] = json!([yes, no]);
        let [opening, closing] = ["{\"answer\":\"", "\"}"].map(|token| json!({"token": token, "logprob": 0}));
        body["choices"][0]["logprobs"] = json!({"content": [opening, label, closing]});
    }
    body
}

fn with_probabilities(call: &Call) -> Response {
    weighed(call).to_string().into_response()
}

/// Says yes at temperature 0, and to every other vote.
fn by_votes(call: &Call) -> Response {
    says(content(call, if call.body["temperature"] == 0.0 || call.number.is_multiple_of(2) { "yes" } else { "no" }))
}

#[test]
fn scores_come_from_token_probabilities_and_are_bought_once() {
    let (scratch, service) = (two_claims(), Service::new(with_probabilities));
    let estimate = verify(&scratch, &service, &format!("{SCORES} --dry-run")).exits(0).json();
    assert_eq!([&estimate["requests"], &estimate["by_votes"]["requests"]], [18, 66]);
    assert!(service.calls().is_empty());

    let report = verify(&scratch, &service, SCORES).exits(0).json();
    assert_eq!([&report["verified"], &report["doubted"], &report["traffic"]["answered"]], [2, 1, 18]);
    assert_eq!(
        scores(&scratch, "Japan"),
        json!({"verifier": "stand-in", "correctness": 0.8, "basis": "token_probabilities", "explanation": "It is well known.",
               "confidence": 0.911_815, "agreement": 1.0, "specificity": 0.7, "specificity_vs_unnamed": 0.5})
    );
    let doubted = scores(&scratch, "Peru");
    assert_eq!([&doubted["correctness"], &doubted["agreement"]], [0.3, 0.75]);
    let calls = service.calls();
    for call in calls.iter().filter(|call| call.question().contains("usual")) {
        assert!(call.question().contains(": Tea is green.\n") || call.question().contains(": Tea is blue.\n"));
        assert_eq!(call.max_tokens(), 24);
    }

    assert_eq!(verify(&scratch, &service, SCORES).exits(0).json()["already_verified"], 2);
    assert_eq!(verify(&scratch, &service, &format!("{SCORES} --dry-run")).exits(0).json()["requests"], 0);
    assert_eq!(service.calls().len(), 18);
}

#[test]
fn a_service_that_refuses_logprobs_is_adapted_to_once_and_gives_votes() {
    for (status, words) in
        [(400, "Unsupported parameter: 'logprobs'"), (403, "You are not allowed to request logprobs")]
    {
        let reply =
            move |call: &Call| if call.body["logprobs"].is_null() { by_votes(call) } else { error(status, "", words) };
        let (scratch, service) = (two_claims(), Service::new(reply));
        verify(&scratch, &service, "--checks correctness --concurrency 1").exits(0).warns("leaving logprobs out");
        assert_eq!(service.calls().len(), 2 + 2 * 5);
        let scores = scores(&scratch, "Japan");
        assert_eq!((&scores["correctness"], &scores["basis"]), (&json!(0.6), &json!("votes")));
        assert_eq!(scores["explanation"], "It is well known.");
    }
}

#[test]
fn a_service_that_gives_no_logprobs_in_silence_gives_votes_and_the_dry_run_learns_it() {
    let (scratch, service) = (two_claims(), Service::new(by_votes));
    verify(&scratch, &service, "--checks correctness --top 1 --votes 3").exits(0).warns("comes from 3 votes");
    assert_eq!(scores(&scratch, "Japan")["correctness"], 0.666_667);
    assert_eq!(scores(&scratch, "Peru"), Value::Null);
    // More votes add to those that are stored.
    let estimate = verify(&scratch, &service, "--checks correctness --dry-run").exits(0).json();
    assert_eq!((&estimate["requests"], &estimate["by_votes"]), (&json!(2 + 5), &Value::Null));
    verify(&scratch, &service, "--checks correctness").exits(0);
    assert_eq!(service.calls().len(), 10);
}

#[test]
fn votes_that_cannot_differ_are_not_bought() {
    let (scratch, service) = (two_claims(), Service::new(by_votes));
    verify(&scratch, &service, "--checks correctness --temperature 0").exits(0).warns("comes from one answer");
    assert_eq!((service.calls().len(), &scores(&scratch, "Japan")["correctness"]), (2, &json!(1.0)));
}

#[test]
fn a_batch_carries_probabilities_and_holds_a_shared_question_once() {
    let scratch = with_claims(&["Japan", "Peru", "Kenya"].map(|culture| ("tea", culture, "Tea is green.", 1)));
    let api = BatchService::new(|_, calls| {
        Ending::Ends("completed", calls.iter().map(|call| Line::Body(weighed(call))).collect())
    });
    api.ledger().direct = Some(with_probabilities);
    let report = verify(&scratch, &api.service, &format!("{SCORES} --batch {PRICED}")).exits(0).json();
    assert_eq!(report["by_token_probabilities"], 3);
    assert_eq!(scores(&scratch, "Japan")["specificity_vs_unnamed"], 0.5);
    let asked = [api.ledger().submitted.concat(), api.service.calls()].concat();
    assert_eq!(asked.iter().filter(|call| call.question().contains("people in general")).count(), 1);
    assert!(api.service.calls().len() <= 6);
}

#[test]
fn a_batch_that_refuses_logprobs_is_sent_again_without_them() {
    let line = |call: &Call| match call.body["logprobs"].is_null() {
        true => Line::Body(completion(content(call, "no"))),
        false => Line::Error(400, "logprobs is not supported with this model"),
    };
    let (scratch, api) = (
        many_claims(3),
        BatchService::new(move |_, calls| Ending::Ends("completed", calls.iter().map(line).collect())),
    );
    api.ledger().direct = Some(|_| error(400, "", "batches only"));
    let report = verify(&scratch, &api.service, &format!("--checks correctness --batch {PRICED}")).exits(0).json();
    assert_eq!([&report["by_votes"], &report["doubted"]], [3, 3]);
    assert_eq!(api.sizes().iter().sum::<usize>(), 2 + 3 * 5);
}

#[test]
fn a_cap_leaves_the_most_frequent_claims_whole_and_the_run_resumes() {
    for (reply, each) in [(with_probabilities as fn(&Call) -> Response, 9), (by_votes, 33)] {
        let (scratch, service) = (many_claims(12), Service::new(reply));
        verify(&scratch, &service, &format!("{SCORES} --max-requests {}", 3 * each)).exits(3).warns("--max-requests");
        for score in ["correctness", "agreement", "specificity"] {
            assert_eq!(scored(&scratch, score), [10, 11, 12]);
        }
        assert_eq!(verify(&scratch, &service, &format!("{SCORES} --max-requests 999")).exits(0).json()["verified"], 12);
        assert_eq!(service.calls().len(), 12 * each);
    }
}

#[test]
fn a_reply_in_an_unexpected_form_gives_no_score() {
    let reply = |call: &Call| {
        if call.question().contains("blue") { says(r#"{"answer": "no idea"}"#) } else { with_probabilities(call) }
    };
    let (scratch, service) = (two_claims(), Service::new(reply));
    for _ in 0..2 {
        let ran = verify(&scratch, &service, "--checks correctness").exits(0);
        let report = ran.warns("no idea").warns("a check is missing for 1 claim").json();
        assert_eq!([&report["verified"], &report["unreadable"]], [1, 1]);
        assert_eq!((scores(&scratch, "Peru"), service.calls().len()), (Value::Null, 2));
    }
}

#[test]
fn a_model_that_never_gives_a_label_fails_the_run_early() {
    let (scratch, service) = (many_claims(30), Service::new(|_| says("Who can say?")));
    verify(&scratch, &service, &format!("{SCORES} --concurrency 2")).exits(1).warns("no claim was scored");
    assert!(service.calls().len() < 100, "{}", service.calls().len());
    assert!(scored(&scratch, "correctness").is_empty());
    let down = Service::new(|_| error(400, "", "too odd"));
    scratch.run(&format!("verify --top 1 {SCORES} --model other --base-url {}", down.url)).exits(1).warns("too odd");
}

#[test]
fn other_checks_keep_their_scores_and_name_their_verifier() {
    let (scratch, service) = (two_claims(), Service::new(with_probabilities));
    verify(&scratch, &service, "--checks correctness --no-explanations").exits(0);
    let second =
        |checks| scratch.run(&format!("verify --checks {checks} --model second --base-url {}", service.url)).exits(0);
    second("specificity");
    let both = scores(&scratch, "Japan");
    assert_eq!([&both["correctness"], &both["specificity"]], [0.8, 0.7]);
    assert_eq!((&both["verifier"], &both["explanation"]), (&json!("stand-in, second"), &Value::Null));
    assert!(second("correctness").stdout.contains("0.30 It is well known."));
    assert_eq!(scores(&scratch, "Japan")["verifier"], "second");
}

#[test]
fn only_a_claim_whose_wording_changed_is_verified_again() {
    let (scratch, service) = (two_claims(), Service::new(with_probabilities));
    verify(&scratch, &service, "--checks correctness").exits(0);
    add(&scratch, &[("tea", "Japan", "In Japan, Tea Is Green", 9)]);
    assert_eq!((scratch.claims().len(), scores(&scratch, "Japan")), (2, Value::Null));
    assert_eq!(verify(&scratch, &service, "--checks correctness").exits(0).json()["already_verified"], 1);
    assert_eq!((scores(&scratch, "Japan")["correctness"].as_f64(), service.calls().len()), (Some(0.8), 3));
}

#[test]
fn a_sample_follows_its_seed_and_the_filter() {
    let (scratch, service) = (many_claims(20), Service::new(with_probabilities));
    let sample = |flags: &str| {
        verify(&scratch, &service, &format!("--checks correctness --min-freq 11 {flags}")).exits(0).json()
    };
    assert_eq!(sample("--sample 30%")["chosen"], 3);
    assert_eq!(sample("--sample 0.3")["chosen"], 3);
    assert_eq!(sample("--sample 3")["already_verified"], 3);
    assert_ne!(sample("--sample 3 --seed 1")["already_verified"], 3);
    assert!(scored(&scratch, "correctness")[0] >= 11);
}

#[test]
fn it_warns_when_the_verifier_wrote_the_claims() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::new(with_probabilities));
    scratch.crawl_once(&Service::helpful(), "").exits(0);
    scratch.run(CONSOLIDATE).exits(0);
    verify(&scratch, &service, "--dry-run").exits(0).warns("favours its own");
    verify(&scratch, &service, SCORES).exits(0).warns("stand-in wrote 1 of these 1 claims");
    let other = scratch.run(&format!("verify {SCORES} --model second --base-url {}", service.url)).exits(0);
    assert!(!other.stderr.contains("favours"));
}

#[test]
fn the_local_flag_needs_no_chat_model_and_keeps_stereotypes_out_of_the_file() {
    let scratch = with_claims(&[
        ("work", "Peru", INSULT, 1),
        ("work", "Zorbia", "Zorbia is a nation of thieves.", 1),
        ("soup", "Germany", "Slurping soup is seen as rude in Germany.", 1),
        ("soup", "India", "Indians regard the left hand as dirty, and eat with the right.", 1),
    ]);
    let report = scratch.run("verify --checks stereotype --json").exits(0).json();
    assert_eq!((&report["flagged"], &report["verifier"]), (&json!(2), &Value::Null));
    assert!(scratch.claims().iter().all(|claim| claim["concept"] == "soup" && claim["scores"].is_null()));
    assert_eq!([scratch.claims().len() as u64, scratch.count("claims"), scratch.count("requests")], [2, 4, 0]);
    assert!(flagged(&scratch)[0]["reasons"][0].as_str().unwrap().contains("\"lazy and dishonest\""));
}

#[test]
fn a_chat_models_flag_outlasts_a_local_screening_and_a_merge() {
    let scratch = with_claims(&[("tea", "Zorbia", "Tea is blue.", 1)]);
    scratch.run("verify --checks stereotype").exits(0);
    add(&scratch, &[("tea", "Quuxland", "Tea is blue.", 5)]);
    let service = Service::new(with_probabilities);
    verify(&scratch, &service, "--checks stereotype --flagger model --top 1").exits(0);
    let [before] = &flagged(&scratch)[..] else { panic!() };
    assert_eq!(
        (&before["culture"], &before["reasons"][0]),
        (&json!("Quuxland"), &json!("stand-in calls it a stereotype (0.90)"))
    );

    // The older claim, which is not flagged, keeps its id.
    scratch.write("outputs/default/aliases.csv", "kind,name,rule,other\nculture,Quuxland,same,Zorbia\n");
    scratch.run(CONSOLIDATE).exits(0);
    assert!(scratch.claims().is_empty());
    scratch.run("verify --checks stereotype").exits(0);
    let [after] = &flagged(&scratch)[..] else { panic!() };
    assert!(after["id"] != before["id"] && after["freq"] == 6 && scratch.claims().is_empty());
}

#[test]
fn a_failed_run_still_takes_what_it_flagged_out_of_the_file() {
    let (scratch, service) = (with_claims(&[("work", "Peru", INSULT, 1)]), Service::new(|_| error(401, "", "bad key")));
    verify(&scratch, &service, "").exits(1).warns("bad key");
    assert!(scratch.claims().is_empty());
}

#[test]
fn bad_flags_and_prompts_are_refused_before_anything_is_asked() {
    let (scratch, service) = (two_claims(), Service::new(with_probabilities));
    scratch.write("one/verify-specificity.txt", "Judge.\n---\n{culture}: {statement}\n");
    scratch.write("two/verify-rewordings.txt", "Judge.\r\n---\r\n{culture}: {statement}\r\n\r\nIs it so?\r\n");
    for (flags, words) in [
        ("--sample 0%", "above 0%"),
        ("--sample some", "such as 5%"),
        ("--sample 1 --top 1", "Give one of them"),
        ("--votes 0", "from 1 to 100"),
        ("--checks truth", "possible values"),
        ("--min-correctness 7", "from 0 to 1"),
        ("flagged --min-freq 2", "cannot be used with"),
        ("--prompts one", "verify-specificity.txt"),
        ("--prompts two", "question 2"),
        ("-d nowhere", "there is no dataset"),
    ] {
        verify(&scratch, &service, flags).exits(2).warns(words);
    }
    scratch.run("import raw.jsonl -d raw").exits(0);
    verify(&scratch, &service, "-d raw").exits(2).warns("folkways consolidate");
    assert!(service.calls().is_empty());
}

#[test]
fn the_embedded_model_gives_real_probabilities() {
    let scratch = two_claims();
    let mut command = scratch
        .command("verify --checks correctness --no-explanations --model local:HuggingFaceTB/SmolLM2-135M-Instruct");
    Ran::from(command.env("CANDLE_NUM_THREADS", "1").output().unwrap()).exits(0);
    let [one, other] = ["Japan", "Peru"].map(|culture| scores(&scratch, culture));
    assert_eq!([&one["basis"], &other["basis"]], ["token_probabilities"; 2]);
    assert_ne!(one["correctness"], other["correctness"]);
    assert_eq!(scratch.count("requests"), 2);
}

#[test]
fn a_source_s_flag_reaches_a_dataset_that_has_screened_the_claim_itself() {
    let scratch = with_claims(&[("tea", "Zorbia", "Tea is blue.", 1)]);
    scratch.run("merge outputs/default -d screened --judge none --summarizer medoid").exits(0);
    scratch.run("verify --checks stereotype -d screened").exits(0);
    verify(&scratch, &Service::new(with_probabilities), "--checks stereotype --flagger model").exits(0);
    scratch.run("merge outputs/default -d screened --judge none --summarizer medoid").exits(0);
    assert_eq!(scratch.read("screened/assertions.jsonl"), "");
}

#[test]
fn a_flag_comes_back_with_its_sentence_when_a_rewording_is_undone() {
    let scratch = with_claims(&[("work", "Mexico", "Mexicans are lazy and dishonest.", 1)]);
    let screen = || scratch.run("verify --checks stereotype").exits(0);
    let id = crate::search::claim_id(&scratch, "Mexicans");
    screen();
    scratch.write("sheet.csv", format!("id,verdict,wording\n{id},reword,Lunch is a long meal."));
    scratch.run("review import sheet.csv --reviewer tester").exits(0);
    screen();
    assert_eq!((scratch.claims().len(), flagged(&scratch).len()), (1, 0));
    crate::search::judge(&scratch, "Lunch", folkways::Action::Undo, None);
    assert_eq!(flagged(&scratch).len(), 1);
}

#[test]
fn agreement_follows_the_correctness_prompt() {
    let (scratch, service) = (two_claims(), Service::new(with_probabilities));
    verify(&scratch, &service, "--checks agreement").exits(0);
    let bought = service.calls().len();
    scratch.run("init edited").exits(0);
    let prompt = "edited/prompts/verify-correctness.txt";
    scratch.write(prompt, format!("Be strict.\n{}", scratch.read(prompt)));
    verify(&scratch, &service, "--checks agreement --prompts edited/prompts").exits(0);
    assert_eq!(service.calls().len(), bought + 2);
}
