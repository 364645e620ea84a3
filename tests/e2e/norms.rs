//! `folkways norms`, against a service that knows a few norms about visiting.

mod check;
mod discover;
mod privacy;

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::support::*;

const VISIT: &str = "Zorana: Welcome to 12 Quince Lane.\nKenji: I brought plums.\nZorana：Shoes stay on.\n";
const GIFT: &str = "Guests should bring a gift.";
const PRESENT: &str = "A guest ought to bring a present.";
const NO_GIFT: &str = "Guests should not bring a gift.";
const DOUBTED: &str = "Hosts should sing at the door.";
const UNRELATED: &str = "Drivers should stop at a red light.";
const SHOES: &str = "Guests take off their shoes at the door.";

fn visit() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("visit.txt", VISIT);
    scratch
}

/// What the stand-in makes of a question: its label, the label's rival and the label's probability.
fn belief(call: &Call) -> (&'static str, &'static str, f64) {
    let about = |norm: &str| call.question().contains(norm);
    match call.schema() {
        Some("answer") if about(DOUBTED) => ("yes", "no", 0.55),
        Some("answer") => ("yes", "no", 0.9),
        _ if about(UNRELATED) => ("irrelevant", "kept", 0.8),
        _ if about(NO_GIFT) || about(SHOES) => ("broken", "kept", 0.75),
        _ => ("kept", "irrelevant", 0.95),
    }
}

fn content(call: &Call, label: &str) -> Value {
    let norms = |norms: &[&str]| json!({"norms": Vec::from_iter(norms.iter().map(|it| json!({"norm": it, "concept": "visiting"})))});
    match call.schema().unwrap() {
        "norms" if call.question().contains("of the culture") => norms(&[SHOES]),
        "norms" if call.body.to_string().contains("judgement") => json!({"norms": [
            {"situation": "visiting", "behaviour": "bringing a present", "judgement": "polite", "norm": PRESENT, "concept": "gifts"},
        ]}),
        "norms" => norms(&[GIFT, NO_GIFT, DOUBTED, UNRELATED, "Kenji should wipe his feet.", "客人 应该 带礼物。"]),
        "profiles" => {
            json!({"profiles": [{"speaker": "Zorana", "culture": "Serbian"}, {"speaker": "Kenji", "culture": "Japanese"}]})
        }
        "answer" => json!({"answer": label, "explanation": "It is usual."}),
        "verdict" => json!({"verdict": label, "line": 2, "explanation": "Kenji says so at Quince Lane."}),
        "situation" => json!({"situation": "A guest brings a gift to a host's home."}),
        "relevance" => {
            json!({"relevance": 5, "well_formedness": "4", "correctness": 3, "insightfulness": 2, "relatableness": 1})
        }
        _ => ruling(&call.statements()),
    }
}

fn ruling(statements: &[&str]) -> Value {
    let among =
        |texts: &[&str]| Vec::from_iter((1..=statements.len()).filter(|at| texts.contains(&statements[at - 1])));
    json!({"claims": [
        {"members": among(&[GIFT, PRESENT]), "assertion": "", "opposes": among(&[NO_GIFT])},
        {"members": among(&[NO_GIFT]), "assertion": "", "opposes": []},
    ]})
}

/// Each label is split over two tokens, and its first is weighed against its rival's.
fn weighed(call: &Call) -> Response {
    let (label, rival, chance) = belief(call);
    let text = content(call, label).to_string();
    let mut body = completion(&text);
    if call.body["logprobs"] == true {
        let token = |token: &str, chance: f64| json!({"token": token, "logprob": chance.ln()});
        let start = text.find(&format!(":\"{label}\"")).unwrap() + 2;
        let mut first = token(&label[..2], chance);
        first["top_logprobs"] = json!([first, token(&rival[..2], 1.0 - chance)]);
        let tokens = [token(&text[..start], 1.0), first, token(&text[start + 2..], 1.0)];
        body["choices"][0]["logprobs"] = json!({"content": tokens});
    }
    body.to_string().into_response()
}

fn norms(scratch: &Scratch, service: &Service, args: &str) -> Ran {
    scratch.run(&format!("norms {args} {}", service.flags()))
}

fn lines(scratch: &Scratch, service: &Service, args: &str) -> Vec<Value> {
    json_lines(&norms(scratch, service, &format!("{args} --json")).exits(0).stdout)
}

#[track_caller]
fn worded<'a>(rows: &'a [Value], norm: &str) -> &'a Value {
    rows.iter().find(|row| row["norm"] == norm).unwrap_or_else(|| panic!("no {norm:?} in {rows:?}"))
}

#[test]
fn ratings_are_labelled_as_a_models_and_are_exported() {
    let (scratch, service) = (visit(), Service::new(weighed));
    norms(&scratch, &service, "rate").exits(2).warns("has no norms");
    lines(&scratch, &service, "discover visit.txt");
    assert_eq!(norms(&scratch, &service, "rate --dry-run --json").exits(0).json()["requests"], 2);
    assert_eq!(lines(&scratch, &service, "rate --sample 1").len(), 1);
    let table = norms(&scratch, &service, "rate").exits(0).warns("favours its own").warns("Bought 1 request,").stdout;
    assert!(table.starts_with("Ratings from 1 to 5 by the model stand-in. No person gave them."), "{table}");
    let expected = json!({
        "rated_by_model": "stand-in", "relevance": 5, "well_formedness": 4, "correctness": 3, "insightfulness": 2, "relatableness": 1,
    });
    assert_eq!(worded(&scratch.table("norms"), NO_GIFT)["ratings"], expected);
    let wild = Service::new(|call| says(content(call, "").to_string().replace('5', "9")));
    scratch.run(&format!("norms rate --model wild --base-url {}", wild.url)).exits(1).warns("not in the form");
}
