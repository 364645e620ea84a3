//! Workers whose service is broken, and requests that no worker can answer.

use super::fleet::*;
use crate::support::crawling::*;
use crate::support::*;

#[test]
fn workers_with_a_bad_key_no_credit_or_a_broken_server_give_their_requests_back() {
    let fleet = Fleet::with_dishes(30);
    let bad_key = Service::new(|_| error(401, "invalid_api_key", "Incorrect key"));
    let no_credit = Service::new(|_| error(429, "insufficient_quota", "No credit"));
    let crawl = fleet.start_crawl(PRICED);
    let [rejected, broke] = [&bad_key, &no_credit].map(|service| fleet.worker(service, ""));
    rejected.finish().exits(1).warns("--api-key-env");
    broke.finish().exits(3).warns("out of credit");
    crawl.says("has stopped (status 401").says("has stopped (status 429");

    // Bound and not listening, so that no other test is given the port.
    let held = tokio::net::TcpSocket::new_v4().unwrap();
    held.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed = held.local_addr().unwrap();
    let _absent = fleet.start(&format!("worker {} --model stand-in --base-url http://{closed}/v1", fleet.queue()));
    crawl.says("every worker for stand-in is failing").says("cannot connect");

    let (good, release) = held_back(stock);
    let _good = fleet.worker(&good, "--concurrency 1");
    wait_until(|| good.calls().len() == 1);
    // Long enough for the coordinator to have seen that there is a worker to turn to.
    crawl.says("a worker for stand-in is ready");
    let broken = [500, 400].map(|status| Service::new(move |_| error(status, "", "Broken")));
    let _broken = broken.each_ref().map(|service| fleet.worker(service, ""));
    wait_until(|| fleet.workers().iter().filter(|worker| worker["trouble"].is_string()).count() == 3);
    release.send_replace(usize::MAX);
    crawl.finish().exits(0);
    assert_eq!((good.calls().len(), fleet.count("raw"), fleet.count("failed_requests")), (30, 30, 0));
    assert_dollars(fleet.cost(), 30.0 * REPLY_COST);
}

#[test]
fn each_worker_adapts_to_its_own_service_and_a_request_that_always_fails_is_set_aside() {
    let fleet = Fleet::with_dishes(40);
    let reply = |call: &Call| match call.name() {
        "dish 3" => error(500, "", "Always fails"),
        "dish 4" => error(400, "content_filter", "Filtered"),
        _ => says(stock(call)),
    };
    let plain = Service::new(reply);
    let fussy = Service::new(move |call| match call.body.get("temperature") {
        Some(_) => error(400, "unsupported_value", "temperature is not supported"),
        None => reply(call),
    });
    let (fussy_worker, crawl) = (fleet.worker(&fussy, "--rpm 300"), fleet.start_crawl(""));
    fussy_worker.says("does not support temperature");
    let _plain_worker = fleet.worker(&plain, "");
    crawl.finish().exits(0);
    assert_eq!((fleet.count("raw"), fleet.count("failed_requests")), (38, 2));
    assert!(fleet.run("status").stdout.contains("dish 3: status 500: Always fails"));
    assert_eq!(plain.times_asked("dish 4") + fussy.times_asked("dish 4"), 1);
    assert_eq!(fussy.calls().iter().filter(|call| call.body.get("temperature").is_some()).count(), 2);
    assert!(!plain.calls().is_empty() && plain.calls().iter().all(|call| call.body.get("temperature").is_some()));
}

#[test]
fn a_request_that_kills_each_worker_is_set_aside() {
    let fleet = Fleet::with_dishes(4);
    let service = Service::with_routes(axum::Router::new(), |call| async move {
        if call.name() == "dish 2" {
            std::future::pending::<()>().await;
        }
        says(stock(&call))
    });
    let crawl = fleet.start_crawl(PRICED);
    for death in 1..=3 {
        let worker = fleet.worker(&service, "");
        wait_until(|| service.times_asked("dish 2") == death && fleet.count("requests") == 3);
        worker.stop(libc::SIGKILL);
    }
    crawl.finish().exits(0).warns("has died");
    assert_eq!((fleet.count("raw"), fleet.count("failed_requests"), fleet.count("unknown_cost_attempts")), (3, 1, 3));
    assert!(fleet.run("status").stdout.contains("dish 2: 3 workers ended while they had this request"));
}

#[test]
fn a_worker_whose_server_stays_down_leaves_as_if_idle() {
    let (fleet, down) = (Fleet::with_dishes(20), Service::new(|_| error(503, "", "loading")));
    let _crawl = fleet.start_crawl("");
    fleet.worker(&down, "--tasks chat --max-idle 20").finish().exits(0);
    assert!(!down.calls().is_empty());
}

#[test]
fn a_fleet_whose_every_request_is_futile_does_not_go_through_the_job() {
    let service = Service::new(|call| {
        let mut reply = completion("");
        out_of_room(call, &mut reply);
        says_exactly(reply)
    });
    let fleet = Fleet::with_dishes(1000);
    let _worker = fleet.worker(&service, "--concurrency 4");
    fleet.start_crawl("--max-output-tokens 32000").finish().exits(1).warns("gave no answer");
    assert!(service.calls().len() < 300, "{}", service.calls().len());
}

#[test]
fn long_replies_are_collected_a_few_at_a_time() {
    let (service, release) = held_back(|call| {
        let mut reply = stock(call);
        reply["reasoning"] = "long ".repeat(80_000).into();
        reply
    });
    let fleet = Fleet::with_dishes(20);
    let (_worker, killed) = (fleet.worker(&service, "--concurrency 8"), fleet.start_crawl(""));
    wait_until(|| service.calls().len() == 8);
    killed.stop(libc::SIGKILL);
    release.send_replace(usize::MAX);
    fleet.start_crawl("").finish().exits(0);
    assert_eq!((service.calls().len(), fleet.count("raw"), fleet.count("unknown_cost_attempts")), (20, 20, 0));
}
