//! `scores.confidence`, and what filters and ranks by it.

use super::*;

const CHEAP: &str = "--checks confidence";

/// Rates a blue tea 1 or 2, and any other 4 or 5, with even chances.
fn rates(call: &Call) -> Response {
    let ratings = if call.question().contains("blue") { ["1", "2"] } else { ["4", "5"] };
    let [mut first, second] = ratings.map(|token| json!({"token": token, "logprob": 0.5_f64.ln()}));
    first["top_logprobs"] = json!([first.clone(), second]);
    let [opening, closing] = ["{\"answer\":\"", "\"}"].map(|token| json!({"token": token, "logprob": 0}));
    let mut body = completion(json!({"answer": ratings[0]}));
    body["choices"][0]["logprobs"] = json!({"content": [opening, first, closing]});
    body.to_string().into_response()
}

fn exported(scratch: &Scratch, flags: &str) -> Vec<Value> {
    json_lines(&scratch.run(&format!("export {flags}")).exits(0).stdout)
}

#[test]
fn one_request_rates_a_claim_and_repeats_raise_its_confidence() {
    let (scratch, service) = (two_claims(), Service::new(rates));
    add(&scratch, &[("tea", "Kenya", "Tea is milky in Kenya.", 1)]);
    assert_eq!(verify(&scratch, &service, &format!("{CHEAP} --dry-run")).exits(0).json()["requests"], 3);
    verify(&scratch, &service, CHEAP).exits(0);
    assert_eq!(service.calls().len(), 3);
    let confidence = |culture| scores(&scratch, culture)["confidence"].as_f64().unwrap();
    assert_eq!([confidence("Peru"), confidence("Kenya")], [0.125, 0.875]);
    assert!(scores(&scratch, "Japan")["accuracy"] == 0.875 && confidence("Japan") > 0.94);
    assert_eq!([0.1, 0.5, 0.9].map(|least| exported(&scratch, &format!("--min-confidence {least}")).len()), [3, 2, 1]);

    // A later repeat counts with no new request.
    add(&scratch, &[("tea", "Kenya", "Tea is milky in Kenya.", 2)]);
    assert!(confidence("Kenya") > 0.9);
}

#[test]
fn a_service_without_probabilities_is_still_asked_once() {
    let (scratch, service) = (two_claims(), Service::new(|_| says(json!({"answer": 4}))));
    verify(&scratch, &service, CHEAP).exits(0);
    assert_eq!((service.calls().len(), &scores(&scratch, "Peru")["confidence"]), (2, &json!(0.75)));
}

#[test]
fn search_and_review_use_it() {
    let rows = [("tea", "Peru", "Tea is blue.", 1), ("tea drinking", "Peru", "Tea is sipped with coca leaves.", 1)];
    let (scratch, service) = (with_claims(&rows), Service::new(rates));
    let first = || json_lines(&scratch.run("search tea --culture Peru --json").exits(0).stdout)[0].to_string();
    assert!(first().contains("blue"), "{}", first());
    verify(&scratch, &service, CHEAP).exits(0);
    assert!(first().contains("coca"), "{}", first());

    scratch.run("review export doubtful.csv").exits(0);
    assert!(scratch.read("doubtful.csv").lines().nth(1).unwrap().contains("blue"));
    scratch.run("review export sample.csv --random").exits(0);
    let sheet = scratch.read("sample.csv");
    let mut rows = csv::Reader::from_reader(sheet.as_bytes());
    let header = rows.headers().unwrap().clone();
    let column = |name| header.iter().position(|it| it == name).unwrap();
    let mut filled = csv::Writer::from_writer(Vec::new());
    filled.write_record(&header).unwrap();
    for mut row in rows.deserialize::<Vec<String>>().map(Result::unwrap) {
        row[column("verdict")] = if row[column("assertion")].contains("blue") { "reject" } else { "accept" }.into();
        filled.write_record(row).unwrap();
    }
    scratch.write("filled.csv", filled.into_inner().unwrap()).run("review import filled.csv --reviewer ana").exits(0);
    let thresholds = scratch.run("review status --json").exits(0).json()["by_confidence"].clone();
    let at = |index: usize| {
        let it = &thresholds[index];
        json!([it["min_confidence"], it["claims"], it["precision"]["value"]])
    };
    assert_eq!([at(0), at(2)], [json!([0.0, 2, 0.5]), json!([0.5, 1, 1.0])]);
}

#[test]
fn a_claim_is_not_checked_by_the_model_that_wrote_it() {
    let (scratch, writer, rater) = (Scratch::with_dishes(1), Service::helpful(), Service::new(rates));
    scratch.crawl_once(&writer, "").exits(0);
    scratch.run(CONSOLIDATE).exits(0);
    let is_checked = |model: &str| {
        scratch.run(&format!("verify {CHEAP} --model {model} --base-url {} {PRICED}", rater.url)).exits(0);
        assert!(scratch.claims()[0]["scores"]["confidence"].is_number());
        scratch.run("export --format csv").exits(0).stdout.contains("model_checked")
    };
    assert_eq!(["stand-in", "vendor/Stand-In", "another"].map(is_checked), [false, false, true]);
}

#[test]
fn the_default_models_claims_are_held_back_until_they_pass_on_their_verifiers_scale() {
    const WRITER: &str = "local:HuggingFaceTB/SmolLM3-3B";
    let record = |(culture, text, accuracy): (&str, &str, Option<f64>)| {
        let claim = json!({"concept": "tea", "culture": culture, "assertion": text, "freq": 1});
        let mut record = claim.clone();
        (record["cluster"], record["models"]) = (json!([claim]), json!([WRITER]));
        record["scores"] = accuracy.map(|accuracy| json!({"verifier": WRITER, "accuracy": accuracy})).into();
        record.to_string()
    };
    let rows =
        [("Peru", "Tea is blue.", Some(0.95)), ("Japan", "Tea is green.", Some(0.9)), ("Iran", "Tea is black.", None)];
    let scratch = Scratch::new();
    scratch.write("theirs.jsonl", rows.map(record).join("\n")).run("import theirs.jsonl").exits(0);
    let published = |flags| sorted(exported(&scratch, flags).iter().map(|claim| claim["culture"].as_str().unwrap()));
    assert_eq!(published(""), ["Peru"]);
    scratch.run("export").warns("1 held back as doubtful, 1 that `folkways verify --checks confidence` has yet");
    assert_eq!(published("--min-confidence 0"), ["Iran", "Japan", "Peru"]);

    // It gives 0.3 to the blue tea, and 0.8 to the others.
    verify(&scratch, &Service::new(with_probabilities), "--checks correctness").exits(0);
    assert_eq!(published(""), ["Iran", "Japan"]);
    assert!(!scratch.run("export --format csv").exits(0).stdout.contains("automatic"));
}
