//! Stopping a crawl, gently or not, and running two at once.

use std::time::Duration;

use axum::Router;
use tokio::sync::watch;

use crate::support::crawling::*;
use crate::support::*;

/// Answers `answered` requests, and holds the rest until `true` is sent.
fn stalling(answered: usize) -> (Service, watch::Sender<bool>) {
    let (release, released) = watch::channel(false);
    let service = Service::with_routes(Router::new(), move |call| {
        let mut released = released.clone();
        async move {
            if call.number >= answered {
                let _ = released.wait_for(|&released| released).await;
            }
            says(stock(&call))
        }
    });
    (service, release)
}

#[test]
fn an_interrupt_exits_130_and_the_same_command_resumes() {
    let service = Service::with_routes(Router::new(), |call| async move {
        tokio::time::sleep(Duration::from_millis(20)).await;
        says(stock(&call))
    });
    let scratch = Scratch::with_dishes(40);
    // The limit keeps the crawl from ending before the signal comes.
    let running = scratch.start_crawl_once(&service, "--rpm 2");
    wait_until(|| !service.calls().is_empty());
    running.signal(libc::SIGINT).exits(130).warns("the same command resumes");
    assert_eq!(scratch.count("requests"), service.calls().len() as u64);
    scratch.crawl_once(&service, "").exits(0);
    assert_eq!((service.calls().len(), scratch.count("raw"), scratch.count("unknown_cost_attempts")), (40, 40, 0));
}

#[test]
fn an_interrupt_does_not_wait_for_a_reply_that_never_comes() {
    let (scratch, (service, _release)) = (Scratch::with_dishes(3), stalling(1));
    let running = scratch.start_crawl_once(&service, "--concurrency 1 --timeout 9000");
    wait_until(|| service.calls().len() == 2);
    running.signal(libc::SIGINT).exits(130);
    assert_eq!((scratch.count("requests"), scratch.count("unknown_cost_attempts")), (1, 1));
}

#[test]
fn a_kill_loses_no_stored_reply_and_only_what_was_in_flight_is_bought_again() {
    let (scratch, (service, release)) = (Scratch::with_dishes(30), stalling(10));
    let flags = format!("--concurrency 4 {PRICED}");
    let running = scratch.start_crawl_once(&service, &flags);
    wait_until(|| service.calls().len() == 14);
    running.signal(libc::SIGKILL);
    assert_eq!(scratch.count("requests"), 10);

    release.send_replace(true);
    scratch.crawl_once(&service, &flags).exits(0);
    assert_eq!((service.calls().len(), scratch.count("raw"), scratch.count("unknown_cost_attempts")), (34, 30, 4));
    assert!(scratch.cost() > 34.0 * REPLY_COST, "the four lost attempts are charged at their worst case");
}

#[test]
fn a_second_crawl_fails_and_changes_nothing_while_status_works() {
    let (scratch, (service, release)) = (Scratch::with_dishes(5), stalling(2));
    let running = scratch.start_crawl_once(&service, &format!("--concurrency 1 {PRICED}"));
    wait_until(|| service.calls().len() == 3 && scratch.count("raw") == 2);
    let before = scratch.status();
    scratch.crawl_once(&service, "--max-cost 1 --seed 7 --yes").exits(1).warns("is in use");
    assert_eq!((scratch.status(), service.calls().len()), (before, 3));

    release.send_replace(true);
    running.finish().exits(0);
    assert_eq!((scratch.count("raw"), scratch.count("unknown_cost_attempts")), (5, 0));
}
