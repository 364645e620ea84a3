//! Caps on spend and requests, and the dry run.

use std::time::Duration;

use axum::Router;
use axum::response::IntoResponse;
use serde_json::json;

use crate::support::crawling::*;
use crate::support::*;

/// At [`PRICED`], what the service billed for its replies.
fn billed(service: &Service) -> f64 {
    service.calls().len() as f64 * REPLY_COST
}

fn cap_holds(concurrency: u32) {
    // Each reply uses its whole allowance, and takes long enough for many to be in flight.
    let service = Service::with_routes(Router::new(), move |call| async move {
        tokio::time::sleep(Duration::from_millis(concurrency.into())).await;
        let mut reply = completion(stock(&call));
        reply["usage"] = json!({"prompt_tokens": 100, "completion_tokens": call.max_tokens()});
        reply.to_string().into_response()
    });
    let scratch = Scratch::with_dishes(300);
    scratch
        .crawl_once(&service, &format!("{PRICED} --max-cost 3 --concurrency {concurrency}"))
        .exits(3)
        .warns("--max-cost");
    let billed: f64 = service.calls().iter().map(|call| (1000 + 20 * call.max_tokens()) as f64 / 1e6).sum();
    assert!((2.95..=3.0).contains(&billed), "{billed}");
    assert_dollars(scratch.cost(), billed);
}

#[test]
fn the_cap_holds_one_request_at_a_time() {
    cap_holds(1);
}

#[test]
fn the_cap_holds_with_200_in_flight() {
    cap_holds(200);
}

#[test]
fn the_cap_and_the_price_are_remembered_across_restarts_until_raised() {
    let (scratch, service) = (Scratch::with_dishes(60), Service::helpful());
    scratch.crawl_once(&service, &format!("{PRICED} --max-cost 0.1")).exits(3);
    for flags in ["", "--seed 1 --yes"] {
        scratch.crawl_once(&service, flags).exits(3);
    }
    assert!((0.05..=0.1).contains(&billed(&service)), "{}", billed(&service));
    assert_eq!(scratch.status()["max_cost_usd"], 0.1);
    scratch.crawl_once(&service, "--max-cost 1 --seed 0 --yes").exits(0);
    assert_eq!(service.calls().len(), 60);
}

#[test]
fn a_cap_below_one_request_sends_nothing() {
    let (scratch, service) = (Scratch::with_dishes(3), Service::helpful());
    scratch.crawl_once(&service, &format!("{PRICED} --max-cost 0.001")).exits(3);
    assert!(service.calls().is_empty());
}

#[test]
fn a_cap_in_money_is_refused_for_a_model_with_no_price() {
    let (scratch, service) = (Scratch::with_dishes(3), Service::helpful());
    scratch.crawl_once(&service, "--max-cost 1").exits(2).warns("--price-in");
    assert!(service.calls().is_empty() && !scratch.path("outputs").exists());
}

#[test]
fn a_priced_model_stops_at_five_dollars_by_default() {
    let (scratch, service) = (Scratch::with_dishes(200), Service::helpful());
    scratch.crawl_once(&service, "--price-in 250 --price-out 500").exits(3).warns("$5");
    assert!((4.0..=5.0).contains(&scratch.cost()), "{}", scratch.cost());
}

#[test]
fn prices_come_from_the_users_table() {
    let (scratch, service) = (Scratch::with_dishes(2), Service::helpful());
    scratch.write("prices.csv", "model,input,output,cached_input\nstand-in,10,20,\n");
    scratch.crawl_once(&service, "--prices prices.csv").exits(0);
    assert_dollars(scratch.cost(), 2.0 * REPLY_COST);
}

#[test]
fn an_attempt_of_unknown_cost_is_charged_at_its_reservation_and_a_plain_error_is_free() {
    let service = Service::new(|call| match call.number {
        0 => error(500, "", "oops"),
        1 => "".into_response(),
        _ => says(stock(call)),
    });
    let scratch = Scratch::with_dishes(1);
    scratch.crawl_once(&service, "--price-in 0 --price-out 20").exits(0);
    assert_eq!(scratch.count("unknown_cost_attempts"), 1);
    assert_dollars(scratch.cost(), (service.calls()[1].max_tokens() + 50) as f64 * 20.0 / 1e6);
}

/// Six assertions a reply, some of which share a topic with other replies, with usage that follows the text.
fn lifelike() -> Service {
    const CULTURES: [&str; 9] = ["Japan", "Peru", "Kenya", "Italy", "Nepal", "Chile", "Ghana", "Norway", "Oman"];
    Service::new(|call| {
        let content = if call.schema() == Some("claims") {
            stock(call)
        } else {
            let row = |at: usize| {
                let (name, turn) = (call.name(), call.number);
                let sentence =
                    format!("Families usually share {name} with their neighbours on day {turn} of the festival.");
                [name.to_owned(), CULTURES[(turn + at) % CULTURES.len()].to_owned(), sentence]
            };
            assertions(&Vec::from_iter((0..6).map(row)))
        };
        let (input, output) = (call.body["messages"].to_string().len() / 4, content.to_string().len() / 4);
        let mut reply = completion(content);
        reply["usage"] = json!({"prompt_tokens": input, "completion_tokens": output});
        reply.to_string().into_response()
    })
}

fn run_args(service: &Service, flags: &str) -> String {
    format!("run --concepts concepts.txt --rounds 1 --strategy fixed {PRICED} {} {flags}", service.flags())
}

#[test]
fn a_capped_run_still_writes_every_assertion_and_resumes_when_the_cap_is_raised() {
    let (scratch, service) = (Scratch::new(), lifelike());
    scratch.write("concepts.txt", "tea\nfunerals\n");
    let freq = || scratch.claims().iter().map(|claim| claim["freq"].as_u64().unwrap()).sum::<u64>();
    scratch.run(&run_args(&service, "--samples 30 --max-cost 0.5")).exits(3);
    assert!(scratch.cost() <= 0.5 && freq() > 0 && freq() == scratch.count("raw"));
    assert!(service.calls().iter().any(|call| call.schema() == Some("claims")), "nothing was held back");

    // The remembered cap binds another command too, however much it has to ask.
    scratch.run(&format!("consolidate {} --temperature 0.5 --yes", service.flags()));
    assert!(scratch.cost() <= 0.5);

    scratch.run(&run_args(&service, "--samples 30 --max-cost 9")).exits(0);
    assert_eq!(service.calls().iter().filter(|call| call.schema() == Some("assertions")).count(), 60);
    assert_eq!(freq(), 360);
}

#[test]
fn a_dry_run_sends_and_creates_nothing_and_is_near_what_the_run_costs() {
    let (scratch, service) = (Scratch::new(), lifelike());
    scratch.write("concepts.txt", "tea\nfunerals\nbicycles\n");
    let dry_run = || scratch.run(&run_args(&service, "--dry-run --json --assertions-per-request 6")).exits(0).json();
    let estimate = dry_run();
    assert!(service.calls().is_empty() && !scratch.path("outputs").exists());
    assert_eq!(estimate["crawl"]["requests"], 9);
    assert!(estimate["consolidation"]["cost_usd"].as_f64().unwrap() > 0.0);

    scratch.run(&run_args(&service, "--assertions-per-request 6")).exits(0);
    let ratio = estimate["cost_usd"].as_f64().unwrap() / scratch.cost();
    assert!((0.6..1.5).contains(&ratio), "{ratio}: {estimate}");
    assert_eq!(dry_run()["requests"], 0);
}

#[test]
fn a_dry_run_counts_only_what_is_left_and_guesses_at_later_rounds() {
    let (scratch, service) = (Scratch::with_dishes(10), Service::helpful());
    let left = |flags: &str| {
        let estimate = scratch.crawl(&service, &format!("--samples 1 --dry-run --json {flags}"));
        estimate.exits(0).json()["crawl"]["requests"].as_u64().unwrap()
    };
    assert_eq!((left("--rounds 1"), left("--rounds 2"), left("--rounds 2 --max-subjects 2")), (10, 22, 4));
    assert!(left("--rounds 4000000000") < 30);
    scratch.crawl_once(&service, "--max-requests 4").exits(3);
    assert_eq!(left("--rounds 1"), 6);
}
