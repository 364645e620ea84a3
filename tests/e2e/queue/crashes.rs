//! Workers, the coordinator and PostgreSQL ending in the middle of things.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::fleet::*;
use crate::support::crawling::*;
use crate::support::*;

/// It depends on the request alone, and mentions new concepts for a second round.
fn varied(call: &Call) -> Value {
    let mut hasher = DefaultHasher::new();
    call.body["messages"].to_string().hash(&mut hasher);
    let (name, draw) = (call.name(), hasher.finish() as usize);
    let (culture, drink) =
        (["Japan", "Peru", "Kenya"][draw % 3], ["tea", "coffee", "milk", "cider", "juice"][draw / 3 % 5]);
    assertions(&[
        [name, culture, &format!("Families share {name} at home.")],
        [drink, culture, &format!("Hosts offer {drink} with {name}.")],
    ])
}

fn sorted_rows(scratch: &Scratch, table: &str, fields: &[&str]) -> Vec<String> {
    // A reply's body has an id of its own.
    let cell = |row: &Value, field| match field {
        "body" => serde_json::from_str::<Value>(row[field].as_str().unwrap()).unwrap()["choices"].to_string(),
        _ => row.get(field).unwrap().to_string(),
    };
    let row = |row: &Value| Vec::from_iter(fields.iter().map(|&field| cell(row, field))).join(" ");
    sorted(Vec::from_iter(scratch.table(table).iter().map(row)).iter().map(String::as_str))
}

fn copy_dataset(scratch: &Scratch, to: &str) {
    scratch.copy(&scratch.path("outputs/default"), to);
}

#[test]
fn after_every_kind_of_crash_the_dataset_equals_that_of_one_undisturbed_machine() {
    const AT_ONCE: usize = 4;
    let job = format!("crawl --concepts concepts.txt --rounds 2 --samples 3 --model stand-in {PRICED}");
    let (alone, calm) = (Scratch::with_dishes(80), Service::new(|call| says(varied(call))));
    alone.run(&format!("{job} --base-url {}", calm.url)).exits(0);

    let (mut fleet, (service, release)) = (Fleet::with_dishes(80), held_back(varied));
    let worker = |fleet: &Fleet| fleet.worker(&service, &format!("--concurrency {AT_ONCE}"));
    let coordinator = |fleet: &Fleet| fleet.start(&format!("{job} {}", fleet.queue()));
    let answer_up_to = |level: usize| {
        release.send_replace(level);
        wait_until(|| service.calls().len() > level);
    };
    let mut workers = Vec::from_iter((0..3).map(|_| worker(&fleet)));
    let mut crawl = coordinator(&fleet);

    answer_up_to(20);
    wait_until(|| service.calls().len() == 20 + 3 * AT_ONCE);
    workers.remove(0).stop(libc::SIGKILL);
    workers.push(worker(&fleet));
    answer_up_to(40);
    crawl.stop(libc::SIGKILL);
    release.send_replace(60);
    crawl = coordinator(&fleet);
    crawl.says("collecting");
    answer_up_to(100);
    fleet.postgres.crash();
    release.send_replace(120);
    crawl.says("cannot reach the queue");
    fleet.postgres.restart(&[]);
    answer_up_to(150);
    // Now all three at once.
    workers.remove(0).stop(libc::SIGKILL);
    crawl.stop(libc::SIGKILL);
    fleet.postgres.restart(&[]);
    release.send_replace(usize::MAX);
    coordinator(&fleet).finish().exits(0);

    for (table, fields) in [
        ("raw", &["id", "concept", "culture", "assertion"][..]),
        ("replies", &["messages", "sampling", "sample", "body"]),
    ] {
        assert_eq!(sorted_rows(&fleet, table, fields), sorted_rows(&alone, table, fields));
    }
    for field in ["requests", "raw", "rejected", "failed_requests"] {
        assert_eq!(fleet.count(field), alone.count(field), "{field}");
    }
    let (again, unknown) = (service.calls().len() - calm.calls().len(), fleet.count("unknown_cost_attempts") as usize);
    assert!(
        again > 0 && again <= unknown && unknown <= 2 * AT_ONCE,
        "{again} bought again, {unknown} charged as unknown"
    );
    assert!(fleet.cost() >= service.calls().len() as f64 * REPLY_COST);
    assert_eq!(fleet.postgres.sql("SELECT count(*) FROM pgmq.meta"), "0");
}

#[test]
fn replies_that_outlive_their_coordinator_are_collected_by_it_and_by_a_copy_and_paid_once() {
    let (fleet, (service, release)) = (Fleet::with_dishes(6), held_back(stock));
    let _worker = fleet.worker(&service, "--concurrency 6");
    let crawl = fleet.start_crawl(PRICED);
    release.send_replace(1);
    wait_until(|| service.calls().len() == 6 && fleet.count("requests") == 1);
    crawl.stop(libc::SIGKILL);
    release.send_replace(usize::MAX);
    wait_until(|| fleet.overview()["in_flight"] == 0);
    copy_dataset(&fleet, "copy");
    copy_dataset(&fleet, "direct");
    fleet.postgres.sql("UPDATE folkways.runs SET seen = seen - interval '1 minute'");

    // A run on another database must not make the dataset forget this one.
    let elsewhere = crate::support::postgres::Postgres::start(&["fsync=off"]);
    let stray = format!("crawl --concepts concepts.txt --model stand-in {ONCE} {PRICED} --queue {}", elsewhere.url());
    fleet.run(&format!("{stray} --max-requests 1")).exits(3).warns("are not found here");

    for dataset in ["copy", "outputs/default"] {
        let status = fleet.start_crawl(&format!("{PRICED} --json -d {dataset}")).finish().exits(0).json();
        assert_eq!([&status["requests"], &status["raw"], &status["unknown_cost_attempts"]], [6, 6, 0]);
        assert_dollars(status["cost_usd"].as_f64().unwrap(), 6.0 * REPLY_COST);
    }
    assert_eq!((service.calls().len(), fleet.postgres.sql("SELECT count(*) FROM pgmq.meta")), (6, "0".into()));
    let direct = fleet
        .crawl_once(&service, &format!("{PRICED} --json -d direct"))
        .exits(0)
        .warns("left 5 requests on the queue");
    assert_eq!(direct.json()["unknown_cost_attempts"], 5);
}

#[test]
fn a_copy_of_a_running_dataset_leaves_the_originals_requests_alone() {
    let (fleet, service) = (Fleet::with_dishes(4), Service::helpful());
    let original = fleet.start_crawl("");
    wait_until(|| fleet.overview()["depth"] == 4);
    copy_dataset(&fleet, "copy");
    let copy = fleet.start_crawl("--json -d copy");
    copy.says("they are not there for this dataset");
    let _worker = fleet.worker(&service, "");
    original.finish().exits(0);
    assert_eq!(copy.finish().exits(0).json()["raw"], 4);
    assert_eq!((service.calls().len(), fleet.count("raw"), fleet.count("unknown_cost_attempts")), (8, 4, 0));
}

#[test]
fn a_frozen_workers_request_moves_a_slow_one_keeps_its_lease_and_a_late_reply_counts_once() {
    let fleet = Fleet::with_dishes(3);
    let [(slow, slow_release), (frozen, frozen_release), (second, second_release), (third, third_release)] =
        [(); 4].map(|()| held_back(stock));
    let crawl = fleet.start_crawl(PRICED);
    let [_slow_worker, early, late] = [&slow, &frozen, &second].map(|service| {
        let worker = fleet.worker(service, "--concurrency 1");
        wait_until(|| service.calls().len() == 1);
        worker
    });
    early.signal(libc::SIGSTOP);
    late.signal(libc::SIGSTOP);
    let _third = fleet.worker(&third, "--concurrency 3");
    wait_until(|| third.calls().len() == 2);
    assert_eq!(fleet.count("unknown_cost_attempts"), 2);

    // One late reply comes before the third's, and the other after.
    frozen_release.send_replace(usize::MAX);
    early.signal(libc::SIGCONT);
    wait_until(|| fleet.count("requests") == 1);
    third_release.send_replace(usize::MAX);
    wait_until(|| fleet.count("raw") == 2);
    second_release.send_replace(usize::MAX);
    late.signal(libc::SIGCONT);
    wait_until(|| total(&fleet.workers(), "answered") == 4.0);
    slow_release.send_replace(usize::MAX);
    crawl.finish().exits(0);
    assert_eq!(third.times_asked(slow.calls()[0].name()), 0);
    assert_eq!((fleet.count("requests"), fleet.count("raw"), fleet.count("unknown_cost_attempts")), (3, 3, 2));
    assert!(fleet.cost() >= 5.0 * REPLY_COST);
}

#[test]
fn a_worker_that_is_told_to_stop_keeps_its_paid_reply_until_postgres_is_back() {
    let (mut fleet, (service, release)) = (Fleet::with_dishes(3), held_back(stock));
    let (worker, crawl) = (fleet.worker(&service, "--concurrency 1"), fleet.start_crawl(PRICED));
    wait_until(|| service.calls().len() == 1);
    fleet.postgres.crash();
    worker.signal(libc::SIGTERM);
    worker.says("stopping").says("cannot reach the queue");
    release.send_replace(usize::MAX);
    fleet.postgres.restart(&[]);
    assert!(worker.finish().exits(0).stdout.contains("answered 1 request"));

    // Even a database that has lost everything only costs what was on it.
    wait_until(|| fleet.count("requests") == 1);
    fleet.postgres.sql("DROP SCHEMA folkways, pgmq CASCADE");
    let _worker = fleet.worker(&service, "");
    crawl.finish().exits(0);
    assert_eq!((service.calls().len(), fleet.count("raw"), fleet.count("unknown_cost_attempts")), (3, 3, 2));
}
