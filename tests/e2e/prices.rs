//! Whose price applies, and what bounds a model that has none.

use axum::response::IntoResponse;

use crate::support::batches::{BatchService, Hitch};
use crate::support::crawling::*;
use crate::support::*;

/// What a stock reply costs at gpt-6-luna's built-in price.
const LISTED_COST: f64 = 0.000035;

fn luna(service: &Service, flags: &str) -> String {
    format!(
        "crawl --concepts concepts.txt --rounds 1 --strategy fixed --model gpt-6-luna --base-url {} {flags}",
        service.url
    )
}

#[test]
fn a_free_servers_price_does_not_follow_the_model_to_another_service() {
    let (scratch, free, paid) = (Scratch::with_dishes(1), Service::helpful(), Service::helpful());
    scratch.run(&luna(&free, "--samples 1 --price-in 0 --price-out 0")).exits(0);
    scratch.run(&luna(&paid, "--samples 100 --max-cost 0.001 --concurrency 1")).exits(3);
    assert!((1..29).contains(&paid.calls().len()));
    assert_dollars(scratch.cost(), paid.calls().len() as f64 * LISTED_COST);
    scratch.run(&luna(&free, "--samples 100")).exits(0);
    assert_dollars(scratch.cost(), paid.calls().len() as f64 * LISTED_COST);
}

#[test]
fn a_files_price_stays_with_the_files_service() {
    let (scratch, free, paid) = (Scratch::with_dishes(1), Service::helpful(), Service::helpful());
    let settings = format!("model = 'gpt-6-luna'\nbase_url = '{}'\nprice_in = 0\nprice_out = 0\n", free.url);
    scratch
        .write("free.toml", &settings)
        .write("role.toml", format!("{settings}[roles.crawler]\nbase_url = '{}'", paid.url));
    let ways = [
        (format!("-d a --config free.toml --base-url {}", paid.url), ""),
        ("-d b --config free.toml".into(), &*paid.url),
        ("-d c --config role.toml".into(), ""),
    ];
    for (flags, variable) in ways {
        let args = format!("crawl --concepts concepts.txt {ONCE} --json {flags}");
        let cost = scratch.run_with(&args, &[("OPENAI_BASE_URL", variable)]).exits(0).json()["cost_usd"].as_f64();
        assert_dollars(cost.unwrap(), LISTED_COST);
    }
}

#[test]
fn a_model_with_no_price_needs_a_limit_on_requests_which_is_then_remembered() {
    let (scratch, service) = (Scratch::with_dishes(20), Service::helpful());
    scratch.run_with(&crawl_args(&service, ONCE), &[]).exits(2).warns("--price-in").warns("--max-requests");
    scratch.run_with(&crawl_args(&service, "--dry-run"), &[]).exits(0);
    assert!(service.calls().is_empty() && !scratch.path("outputs").exists());
    scratch.crawl_once(&service, "--max-requests 7").exits(3).warns("--max-requests");
    scratch.run_with("crawl", &[]).exits(3);
    let other = Service::helpful();
    scratch.run_with(&format!("crawl --base-url {}", other.url), &[]).exits(2).warns("--price-in");
    scratch.run_with("crawl", &[]).exits(3);
    assert_eq!((service.calls().len(), other.calls().len()), (7, 0));
}

#[test]
fn replies_that_came_before_the_price_are_counted_once_it_is_known() {
    let (scratch, service) = (Scratch::with_dishes(20), Service::helpful());
    scratch.crawl_once(&service, "--max-requests 10").exits(3);
    let capped = format!("{PRICED} --max-cost 0.02");
    let estimate = scratch.crawl_once(&service, &format!("{capped} --dry-run --json")).exits(0).json();
    assert_dollars(estimate["spent_usd"].as_f64().unwrap(), 10.0 * REPLY_COST);
    for _ in 0..2 {
        scratch.crawl_once(&service, &capped).exits(3);
        assert_dollars(scratch.cost(), 10.0 * REPLY_COST);
    }
    assert!(
        service.calls().len() == 10 && scratch.table("replies").iter().all(|reply| reply["cost_usd"] == REPLY_COST)
    );
}

#[test]
fn a_batch_that_was_sent_with_no_price_is_charged_at_the_one_that_is_known_when_it_ends() {
    let (scratch, api) = (Scratch::with_dishes(4), BatchService::with_hitch(Hitch::StaysInProgress));
    let waiting = scratch.start_crawl_once(&api.service, "--batch");
    wait_until(|| api.ledger().polls > 0);
    waiting.signal(libc::SIGINT).exits(130);
    api.ledger().hitch = Hitch::None;
    scratch.run(&format!("crawl {PRICED}")).exits(0);
    assert_dollars(scratch.cost(), 4.0 * REPLY_COST / 2.0);
}

#[test]
fn a_dearer_tier_has_no_built_in_price() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    scratch.write("tier.toml", "body = { service_tier = 'priority' }");
    scratch.run_with(&luna(&service, "--config tier.toml"), &[]).exits(2).warns("--price-in");
    assert!(service.calls().is_empty());
}

#[test]
fn a_reported_cost_wins_and_the_cap_holds_whatever_the_price() {
    for (prices, cost) in [(PRICED, 0.0001), (PRICED, 0.02), ("--price-in 0 --price-out 0", 0.02)] {
        let (scratch, service) =
            (Scratch::with_dishes(60), edited(move |_, reply| reply["usage"]["cost"] = cost.into()));
        scratch.crawl_once(&service, &format!("{prices} --max-cost 1")).exits(if cost > 0.001 { 3 } else { 0 });
        assert_dollars(scratch.cost(), service.calls().len() as f64 * cost);
        assert!(scratch.cost() <= 1.0 && service.calls().len() > 20);
    }
}

#[test]
fn litellms_file_gives_the_price_at_the_provider() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    let entry = |price| serde_json::json!({"input_cost_per_token": price, "output_cost_per_token": 2.0 * price});
    let table = serde_json::json!({"stand-in": entry(1e-6), "groq/stand-in": entry(1e-5)});
    scratch.write("prices.json", format!("\u{feff}{table:#}").replace('\n', "\r\n"));
    scratch.crawl_once(&service, "--provider groq --prices prices.json").exits(0);
    assert_dollars(scratch.cost(), REPLY_COST);
}

#[test]
fn an_explicit_limit_on_output_tokens_is_never_raised() {
    let service = Service::new(|call| {
        let mut reply = completion("");
        out_of_room(call, &mut reply);
        reply.to_string().into_response()
    });
    Scratch::with_dishes(3).crawl_once(&service, "--max-output-tokens 200").exits(1).warns("raise --max-output-tokens");
    assert_eq!(Vec::from_iter(service.calls().iter().map(Call::max_tokens)), [200; 4]);
}
