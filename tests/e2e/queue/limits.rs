//! The coordinator's cap and rate limit across workers, and how work is shared among them.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::fleet::*;
use crate::support::crawling::*;
use crate::support::*;

#[test]
fn the_cap_holds_across_workers_when_every_reply_costs_its_worst_case() {
    let fleet = Fleet::with_dishes(100);
    let service = Service::new(|call| {
        let mut reply = completion(stock(call));
        reply["usage"] = serde_json::json!({"prompt_tokens": 100, "completion_tokens": call.max_tokens()});
        says_exactly(reply)
    });
    let _workers = [(); 3].map(|()| fleet.worker(&service, ""));
    fleet.start_crawl(&format!("{PRICED} --max-cost 0.3")).finish().exits(3).warns("stopped at the cap");
    let billed: f64 = service.calls().iter().map(|call| (1000 + 20 * call.max_tokens()) as f64 / 1e6).sum();
    assert!(billed > 0.25 && billed <= 0.3, "{billed}");
    assert_dollars(fleet.cost(), billed);

    fleet.start_crawl(&format!("{PRICED} --max-cost 9 --max-requests 70")).finish().exits(3);
    assert_eq!(service.calls().len(), 70);
    fleet.start_crawl(PRICED).finish().exits(0);
    assert_eq!((service.calls().len(), fleet.count("raw")), (100, 100));
}

#[test]
fn the_rate_limit_holds_when_workers_come_late_to_a_full_queue() {
    let (fleet, times) = (Fleet::with_dishes(16), Arc::new(Mutex::new(Vec::new())));
    let log = times.clone();
    let service = Service::new(move |call| {
        log.lock().unwrap().push(Instant::now());
        says(stock(call))
    });
    let crawl = fleet.start_crawl("--rpm 300");
    crawl.says("there is no worker");
    assert_eq!(fleet.overview()["depth"], 16);
    let arrival = Instant::now();
    let _workers = [(); 4].map(|()| fleet.worker(&service, ""));
    crawl.finish().exits(0);
    // A busy machine can only make a request later, so this cannot fail by chance.
    for (earlier, time) in times.lock().unwrap().iter().enumerate() {
        assert!(*time - arrival >= Duration::from_millis(200) * earlier as u32, "request {earlier} came too soon");
    }
}

#[test]
fn a_worker_with_room_for_everything_leaves_the_others_their_share() {
    let fleet = Fleet::with_dishes(400);
    let services = [(); 2].map(|()| held_back(stock));
    let _workers = services.each_ref().map(|(service, _)| fleet.worker(service, "--concurrency 1000"));
    wait_until(|| fleet.workers().len() == 2);
    let crawl = fleet.start_crawl("");
    // With no reply yet, the window has grown only by what the workers took.
    let held = || services.each_ref().map(|(service, _)| service.calls().len());
    wait_until(|| held().iter().sum::<usize>() == 400);
    assert!(held().iter().all(|&held| held <= 250), "{:?}", held());
    for (_, release) in &services {
        release.send_replace(usize::MAX);
    }
    crawl.finish().exits(0);
}

#[test]
fn a_workers_own_limit_holds_back_only_that_worker() {
    let (fleet, limited, free) = (Fleet::with_dishes(30), Service::helpful(), slow(10));
    let (_limited, crawl) = (fleet.worker(&limited, "--rpm 1"), fleet.start_crawl(""));
    wait_until(|| limited.calls().len() == 1);
    let _free = fleet.worker(&free, "");
    crawl.finish().exits(0);
    assert_eq!((limited.calls().len(), free.calls().len()), (1, 29));
}
