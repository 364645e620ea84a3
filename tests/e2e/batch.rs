//! `--batch`, against a stand-in Batch API.

use crate::support::batches::{BatchService, Ending, Hitch, Line};
use crate::support::crawling::*;
use crate::support::*;

fn batched() -> String {
    format!("--batch {PRICED}")
}

/// The first batch ends as `first` says, and later ones are completed.
fn first_batch(first: impl Fn(&[Call]) -> Ending + Send + Sync + 'static) -> BatchService {
    BatchService::new(move |number, calls| if number == 0 { first(calls) } else { Ending::completed(calls) })
}

#[test]
fn results_in_any_order_reach_their_requests_at_half_price() {
    let (scratch, api) = (Scratch::with_dishes(6), BatchService::with_hitch(Hitch::None));
    scratch.crawl_once(&api.service, &batched()).exits(0);
    let raw = scratch.table("raw");
    assert_eq!(raw.len(), 6);
    for row in raw {
        assert!(row["source"]["question"].as_str().unwrap().ends_with(row["concept"].as_str().unwrap()), "{row}");
    }
    assert_dollars(scratch.cost(), 6.0 * REPLY_COST / 2.0);
    scratch.crawl_once(&api.service, PRICED).exits(0);
    let sent_directly = api.ledger().sent_directly;
    assert_eq!((api.sizes(), sent_directly), (vec![6], 0));
}

#[test]
fn each_line_of_the_error_file_is_treated_as_its_status_says() {
    let api = first_batch(|_| {
        let lines = [Line::Error(500, "oops"), Line::Error(400, "content filter"), Line::Error(400, "too odd")];
        Ending::Ends("completed", lines.into_iter().chain([Line::Answered]).collect())
    });
    let scratch = Scratch::with_dishes(4);
    scratch.crawl_once(&api.service, &batched()).exits(0).warns("set aside 1").warns("refused 1");
    assert_eq!(api.sizes(), [4, 1]);
    assert_eq!(scratch.column("raw", "concept"), ["dish 0", "dish 3"]);
}

fn keeps_what_finished(status: &'static str) {
    let line = |call: &Call| if call.number < 2 { Line::Answered } else { Line::NotReached };
    let api = first_batch(move |calls| Ending::Ends(status, calls.iter().map(line).collect()));
    let scratch = Scratch::with_dishes(5);
    scratch.crawl_once(&api.service, &batched()).exits(0);
    assert_eq!((api.sizes(), scratch.count("raw")), (vec![5, 3], 5));
    assert_dollars(scratch.cost(), 5.0 * REPLY_COST / 2.0);
}

#[test]
fn an_expired_batch_keeps_what_finished_and_resubmits_the_rest() {
    keeps_what_finished("expired");
}

#[test]
fn a_cancelled_batch_keeps_what_finished_and_resubmits_the_rest() {
    keeps_what_finished("cancelled");
}

#[test]
fn batches_shrink_to_the_limit_on_queued_tokens() {
    let api = BatchService::new(|_, calls| if calls.len() > 3 { Ending::QueueFull } else { Ending::completed(calls) });
    let scratch = Scratch::with_dishes(8);
    scratch.crawl_once(&api.service, &batched()).exits(0).warns("queue is full");
    assert_eq!(api.sizes().into_iter().filter(|&size| size <= 3).sum::<usize>(), 8);
    assert_eq!(scratch.count("raw"), 8);
    assert_dollars(scratch.cost(), 8.0 * REPLY_COST / 2.0);
}

#[test]
fn a_queue_that_takes_nothing_ends_the_run() {
    let api = BatchService::new(|_, _| Ending::QueueFull);
    Scratch::with_dishes(1).crawl_once(&api.service, &batched()).exits(1).warns("Enqueued token limit");
}

#[test]
fn a_batch_with_no_output_file_is_charged_and_asked_again() {
    let (scratch, api) = (Scratch::with_dishes(3), first_batch(|_| Ending::NoOutputFile));
    scratch.crawl_once(&api.service, &batched()).exits(0);
    assert_eq!((api.sizes(), scratch.count("raw"), scratch.count("unknown_cost_attempts")), (vec![3, 3], 3, 3));
}

/// Its batches fail each request that has `parameter`.
fn refusing(parameter: &'static str, message: &'static str) -> BatchService {
    let line = move |call: &Call| call.body.get(parameter).map_or(Line::Answered, |_| Line::Error(400, message));
    BatchService::new(move |_, calls| Ending::Ends("completed", calls.iter().map(line).collect()))
}

#[test]
fn a_batch_adapts_to_what_the_model_does_not_support() {
    let api = refusing("temperature", "Unsupported value: 'temperature'");
    let scratch = Scratch::with_dishes(3);
    scratch.crawl_once(&api.service, &batched()).exits(0).warns("does not support temperature");
    assert_eq!((api.sizes(), scratch.count("raw")), (vec![3, 3, 3], 3));
}

#[test]
fn direct_requests_go_first_so_that_no_batch_fails_for_a_parameter() {
    let (scratch, api) = (Scratch::with_dishes(10), BatchService::with_hitch(Hitch::None));
    api.ledger().direct = Some(|call| match call.body.get("temperature") {
        Some(_) => error(400, "", "Unsupported value: 'temperature'"),
        None => says(stock(call)),
    });
    scratch.crawl_once(&api.service, &batched()).exits(0).warns("sending 3 requests directly");
    scratch.crawl(&api.service, "--batch --samples 2").exits(0);
    assert_eq!((api.sizes(), scratch.count("raw")), (vec![7, 10], 20));
    assert!(api.ledger().submitted.iter().flatten().all(|call| call.body.get("temperature").is_none()));
    assert_dollars(scratch.cost(), (3.0 + 17.0 / 2.0) * REPLY_COST);
}

#[test]
fn a_batch_that_failed_while_nobody_waited_is_not_submitted_again_as_it_was() {
    let api = refusing("max_tokens", "Unsupported parameter: 'max_tokens'");
    let scratch = Scratch::with_dishes(4);
    api.ledger().hitch = Hitch::KnowsNoBatch;
    scratch.crawl_once(&api.service, &batched()).exits(1);
    api.ledger().hitch = Hitch::None;
    scratch.crawl_once(&api.service, &batched()).exits(0);
    assert_eq!((api.sizes(), scratch.count("raw")), (vec![4, 4], 4));
}

#[test]
fn cancelling_keeps_what_was_finished_and_submits_nothing() {
    let line = |call: &Call| if call.number < 2 { Line::Answered } else { Line::NotReached };
    let api = first_batch(move |calls| Ending::Ends("cancelled", calls.iter().map(line).collect()));
    let scratch = Scratch::with_dishes(5);
    api.ledger().hitch = Hitch::StaysInProgress;
    let waiting = scratch.start_crawl_once(&api.service, &batched());
    wait_until(|| api.ledger().polls > 0);
    waiting.signal(libc::SIGINT).exits(130);
    let report = scratch.run("cancel --json").exits(0).json();
    assert_eq!([&report["requests"], &report["answered"]], [5, 2]);
    assert_eq!((api.sizes(), scratch.count("batched_requests")), (vec![5], 0));
    assert_dollars(scratch.cost(), REPLY_COST);
    assert_eq!(scratch.run("cancel").exits(0).stdout, "No batch is open.\n");
}

#[test]
fn the_cap_holds_and_a_higher_one_resumes() {
    let (scratch, api) = (Scratch::with_dishes(60), BatchService::with_hitch(Hitch::None));
    scratch.crawl_once(&api.service, &format!("{} --max-cost 0.04", batched())).exits(3);
    assert!((0.02..=0.04).contains(&scratch.cost()), "{}", scratch.cost());
    scratch.crawl_once(&api.service, &format!("{} --max-cost 9", batched())).exits(0);
    assert_eq!((api.sizes().iter().sum::<usize>(), scratch.count("raw")), (60, 60));
}

fn survives_a_kill(hitch: Hitch, rerun_flags: &str) {
    let (scratch, api) = (Scratch::with_dishes(4), BatchService::with_hitch(hitch));
    let running = scratch.start_crawl_once(&api.service, &batched());
    wait_until(|| {
        let ledger = api.ledger();
        if hitch == Hitch::StaysInProgress { ledger.polls > 0 } else { ledger.creations_asked > 0 }
    });
    running.signal(libc::SIGKILL);
    assert_eq!(scratch.count("batched_requests"), 4);

    api.ledger().hitch = Hitch::None;
    scratch.crawl_once(&api.service, rerun_flags).exits(0);
    let sent_directly = api.ledger().sent_directly;
    assert_eq!((api.sizes(), sent_directly), (vec![4], 0));
    assert_eq!((scratch.count("raw"), scratch.count("batched_requests")), (4, 0));
    assert_dollars(scratch.cost(), 4.0 * REPLY_COST / 2.0);
}

#[test]
fn a_kill_before_the_batch_is_made_submits_nothing_twice() {
    survives_a_kill(Hitch::HangsBeforeCreating, "--batch");
}

#[test]
fn a_kill_before_the_batch_is_acknowledged_submits_nothing_twice() {
    survives_a_kill(Hitch::HangsAfterCreating, "--batch");
}

#[test]
fn a_rerun_without_the_flag_collects_the_open_batch() {
    survives_a_kill(Hitch::StaysInProgress, "");
}

#[test]
fn a_creation_whose_reply_is_an_error_is_looked_up_before_it_is_repeated() {
    let (scratch, api) = (Scratch::with_dishes(2), BatchService::with_hitch(Hitch::FailsOnceAfterCreating));
    scratch.crawl_once(&api.service, &batched()).exits(0);
    assert_eq!(api.sizes(), [2]);
}

#[test]
fn a_service_with_no_batch_api_can_be_used_without_the_flag() {
    let (scratch, api) = (Scratch::with_dishes(2), BatchService::with_hitch(Hitch::HasOnlyFiles));
    Scratch::with_dishes(5).crawl_once(&Service::helpful(), &batched()).exits(1).warns("without --batch");
    scratch.crawl_once(&api.service, &batched()).exits(1).warns("without --batch");
    scratch.crawl_once(&api.service, PRICED).exits(0);
    assert_dollars(scratch.cost(), 2.0 * REPLY_COST);
}

#[test]
fn a_large_job_waits_for_a_small_batch_first() {
    let (scratch, api) = (Scratch::with_dishes(2100), BatchService::with_hitch(Hitch::None));
    scratch.crawl_once(&api.service, &format!("{} --max-cost 100", batched())).exits(0);
    assert_eq!(api.sizes(), [100, 2000]);
}

#[test]
fn a_batch_that_cannot_be_collected_stays_open() {
    for (hitch, hint) in [(Hitch::KnowsNoBatch, "the key that submitted it"), (Hitch::RedirectsFiles, "no redirect")] {
        let (scratch, api) = (Scratch::with_dishes(2), BatchService::with_hitch(hitch));
        scratch.crawl_once(&api.service, &batched()).exits(1).warns(hint).warns("--abandon-batches");
        api.ledger().hitch = Hitch::None;
        scratch.crawl_once(&api.service, &batched()).exits(0);
        assert_eq!((api.sizes(), scratch.count("raw")), (vec![2], 2));
        assert_dollars(scratch.cost(), 2.0 * REPLY_COST / 2.0);
    }
}

#[test]
fn an_abandoned_batch_is_charged_and_asked_again() {
    let (scratch, api) = (Scratch::with_dishes(2), BatchService::with_hitch(Hitch::KnowsNoBatch));
    scratch.crawl_once(&api.service, &batched()).exits(1);
    let (reserved, elsewhere) = (scratch.cost(), Service::helpful());
    scratch.crawl_once(&elsewhere, PRICED).exits(2).warns("--abandon-batches");
    scratch.crawl_once(&elsewhere, &format!("{PRICED} --abandon-batches")).exits(0);
    assert_eq!(["raw", "unknown_cost_attempts", "batched_requests"].map(|field| scratch.count(field)), [2, 2, 0]);
    assert_dollars(scratch.cost(), reserved + 2.0 * REPLY_COST);
}

#[test]
fn a_deleted_output_file_is_charged_and_asked_again() {
    let (scratch, api) = (Scratch::with_dishes(2), BatchService::with_hitch(Hitch::HasLostFiles));
    scratch.crawl_once(&api.service, &batched()).exits(0).warns("is gone");
    assert_eq!((api.sizes(), scratch.count("unknown_cost_attempts")), (vec![2, 2], 2));
}

/// A model that reasons for this many tokens before it answers.
fn reasoning_for(tokens: u64) -> BatchService {
    let line = move |call: &Call| {
        let mut reply = completion(stock(call));
        if call.max_tokens() < tokens {
            out_of_room(call, &mut reply);
        }
        Line::Body(reply)
    };
    BatchService::new(move |_, calls| Ending::Ends("completed", calls.iter().map(line).collect()))
}

#[test]
fn what_the_small_batch_shows_outlasts_a_restart() {
    let (scratch, api) = (Scratch::with_dishes(2200), reasoning_for(2000));
    let flags = format!("{} --max-cost 1000", batched());
    api.ledger().hitch = Hitch::KnowsNoBatch;
    scratch.crawl_once(&api.service, &flags).exits(1);
    api.ledger().hitch = Hitch::None;
    // It collects the first batch, and has no requests left for another.
    scratch.crawl_once(&api.service, &format!("{flags} --max-requests 100")).exits(3);
    scratch.crawl_once(&api.service, &flags).exits(0);
    assert_eq!((api.sizes(), scratch.count("raw")), (vec![100, 100, 2100], 2200));
}

#[test]
fn reasoning_that_never_ends_is_paid_for_in_the_small_batch_only() {
    let (scratch, api) = (Scratch::with_dishes(2200), reasoning_for(u64::MAX));
    let flags = format!("{} --max-cost 1000", batched());
    scratch.crawl_once(&api.service, &flags).exits(1).warns("gave no answer");
    assert_eq!(api.sizes(), [100; 4]);
}

#[test]
fn a_summarizer_that_gives_no_json_is_paid_for_in_the_small_batch_only() {
    let api = BatchService::new(|_, calls| {
        Ending::Ends("completed", calls.iter().map(|_| Line::Body(completion("Hm"))).collect())
    });
    let (scratch, rows) = (
        Scratch::new(),
        (0..2100).map(|at| format!("tea,Zembla {at},Tea is very hot.\ntea,Zembla {at},Tea is hot.\n")),
    );
    scratch
        .write("rows.csv", format!("concept,culture,assertion\n{}", String::from_iter(rows)))
        .run("import rows.csv")
        .exits(0);
    scratch.run(&format!("consolidate --judge none --batch {}", api.service.flags())).exits(0).warns("asked no more");
    assert_eq!(api.sizes(), [100]);
}
