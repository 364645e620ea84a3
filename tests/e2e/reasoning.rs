//! Models that reason: how little they are asked to, and the room that they get.

use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::support::crawling::*;
use crate::support::*;

/// Six assertions, of which as much is written as `thought` tokens of reasoning leave room for.
fn after_thinking(call: &Call, thought: u64) -> Response {
    let rows =
        ["Japan", "Peru", "Kenya", "Nepal", "Chile", "Ghana"].map(|it| [call.name(), it, "Guests share it at dusk."]);
    let (text, room) = (assertions(&rows).to_string(), call.max_tokens());
    let written = text.len().min(4 * room.saturating_sub(thought) as usize);
    let mut reply = completion(&text[..written]);
    reply["choices"][0]["finish_reason"] = if written < text.len() { "length" } else { "stop" }.into();
    let details = json!({"reasoning_tokens": thought.min(room)});
    let output = room.min(thought + written as u64 / 4);
    reply["usage"] = json!({"prompt_tokens": 100, "completion_tokens": output, "completion_tokens_details": details});
    reply.to_string().into_response()
}

/// It reasons unless it is asked not to, and refuses any effort but `levels`.
fn reasoner(levels: &'static [&str]) -> Service {
    Service::new(move |call| match call.body["reasoning_effort"].as_str() {
        Some(level) if !levels.contains(&level) => error(400, "", "'reasoning_effort' does not support this value"),
        Some("none") => after_thinking(call, 0),
        _ => after_thinking(call, 100),
    })
}

fn efforts(service: &Service) -> Vec<String> {
    service.calls().iter().map(|call| call.body["reasoning_effort"].as_str().unwrap_or("-").to_owned()).collect()
}

#[test]
fn the_least_effort_is_asked_for_unless_the_user_says_otherwise() {
    let sent = |levels, flags: &str| {
        let (scratch, service) = (Scratch::with_dishes(2), reasoner(levels));
        scratch.write("own.toml", "body = { reasoning = { max_tokens = 99 } }");
        scratch.run(&format!("crawl --concepts concepts.txt {ONCE} --base-url {} {flags}", service.url)).exits(0);
        efforts(&service)
    };
    assert_eq!(sent(&["none"], "--model gpt-6-luna"), ["none", "none"]);
    assert_eq!(sent(&["none"], "--model unheard-of"), ["-", "none"]);
    assert_eq!(sent(&["low"], "--model gpt-6-luna"), ["none", "minimal", "low", "low"]);
    assert_eq!(sent(&[], "--model gpt-oss-20b"), ["low", "-", "-"]);
    assert_eq!(sent(&["none", "high"], "--model gpt-6-luna --reasoning-effort high"), ["high", "high"]);
    assert_eq!(sent(&["none"], "--model gpt-6-luna --reasoning-effort minimal"), ["minimal", "none", "none"]);
    assert_eq!(sent(&["none"], "--model gpt-6-luna --config own.toml"), ["-", "-"]);
}

#[test]
fn a_refused_temperature_is_kept_if_turning_reasoning_off_allows_it() {
    let service = Service::new(|call| match call.body.get("reasoning_effort") {
        None => error(400, "", "'temperature' is not supported"),
        Some(_) => says(stock(call)),
    });
    Scratch::with_dishes(1).crawl_once(&service, "").exits(0);
    assert_eq!(service.calls()[1].body["temperature"], 1.0);
}

#[test]
fn a_reply_that_reasoning_cuts_short_is_asked_again_and_the_lesson_is_kept() {
    let (scratch, service) = (Scratch::with_dishes(4), Service::new(|call| after_thinking(call, 540)));
    let flags = format!("{PRICED} --assertions-per-request 6 --reasoning-effort low --concurrency 1");
    scratch.crawl_once(&service, &flags).exits(0);
    assert_eq!(["raw", "cut_replies", "reasoning_tokens"].map(|field| scratch.count(field)), [24, 1, 5 * 540]);
    assert!(scratch.run("status").stdout.contains("2,700 of them reasoning; 1 cut"));

    let estimate = scratch.crawl(&service, "--samples 2 --dry-run --json").exits(0).json();
    assert_eq!([&estimate["crawl"]["reasoning_tokens"], &estimate["crawl"]["cut_replies"]], [2700, 1]);
    scratch.crawl(&service, "--samples 2").exits(0);
    assert_eq!((service.calls().len(), scratch.count("raw")), (9, 48));
}

#[test]
fn under_a_hard_limit_a_cut_reply_is_kept_and_counted() {
    let (scratch, service) = (Scratch::with_dishes(2), Service::new(|call| after_thinking(call, 450)));
    scratch
        .crawl_once(&service, "--reasoning-effort low --max-output-tokens 500")
        .exits(0)
        .warns("cut 2 of the replies");
    assert_eq!((service.calls().len(), scratch.count("raw")), (2, 4));
}

#[test]
fn room_steps_back_from_the_context_and_stays_there() {
    let service = Service::new(|call| match call.max_tokens() {
        4097.. => error(400, "", "max_tokens cannot be greater than max_model_len=4096"),
        _ => after_thinking(call, 3000),
    });
    let scratch = Scratch::with_dishes(6);
    scratch.crawl_once(&service, "--reasoning-effort low").exits(0);
    let before = service.calls().len();
    scratch.crawl(&service, "--samples 2").exits(0);
    assert_eq!((service.calls().len() - before, scratch.count("raw")), (6, 72));
}

#[test]
fn a_billed_reply_with_no_answer_in_sight_is_not_bought_five_times() {
    let hide = |reply: &mut Value| reply["choices"][0]["message"] = json!({"content": null, "odd_field": "{}"});
    let under_a_format =
        edited(move |call, reply| call.body.get("response_format").into_iter().for_each(|_| hide(reply)));
    let scratch = Scratch::with_dishes(3);
    scratch.crawl_once(&under_a_format, "--concurrency 1").exits(0).warns("prompt alone");
    assert_eq!((under_a_format.calls().len(), scratch.count("raw")), (5, 3));

    let always = edited(move |_, reply| hide(reply));
    Scratch::with_dishes(1).crawl_once(&always, "").exits(1);
    assert_eq!(always.calls().len(), 3);
}
