//! Work spread over real worker processes, through a real PostgreSQL.

mod access;
mod crashes;
mod faults;
mod fleet;
mod limits;
mod local_models;

use serde_json::json;

use self::fleet::*;
use crate::support::crawling::*;
use crate::support::postgres::PASSWORD;
use crate::support::*;

#[test]
fn eight_workers_and_two_coordinators_share_an_empty_database_and_leave_nothing_behind() {
    const KEY: &str = "sk-only-on-the-workers";
    let fleet = Fleet::with_dishes(60);
    // A NUL is more than jsonb can hold, in the prompt and in the reply.
    fleet.write("settings.toml", "body = { stop = \"\\u0000\" }");
    let service = Service::new(|call| {
        let mut reply = completion(stock(call));
        reply["id"] = "a\0b".into();
        says_exactly(reply)
    });
    let elsewhere = Service::helpful();
    let start = |service: &Service, model: &str| {
        let mut worker = fleet
            .command(&format!("worker --json --api-key-env OPENAI_API_KEY --model {model} --base-url {}", service.url));
        fleet.spawn(worker.env("OPENAI_API_KEY", KEY).env("FOLKWAYS_QUEUE", fleet.postgres.url()))
    };
    let workers = Vec::from_iter((0..8).map(|_| start(&service, "stand-in")));
    let stranger = start(&elsewhere, "another");
    let crawls = [fleet.start_crawl("--config settings.toml"), fleet.start_crawl("--config settings.toml -d second")];
    let mut said = Vec::from_iter(crawls.map(|crawl| crawl.finish().exits(0)));

    assert_eq!((service.calls().len(), elsewhere.calls().len()), (120, 0));
    let is_whole = |call: &Call| call.headers["authorization"] == format!("Bearer {KEY}") && call.body["stop"] == "\0";
    assert!(service.calls().iter().all(is_whole));
    assert_eq!(
        fleet.postgres.sql("SELECT (SELECT count(*) FROM pgmq.meta) + (SELECT count(*) FROM folkways.runs)"),
        "0"
    );
    // The keys are those of one machine, so there nothing is left to buy.
    fleet.crawl_once(&elsewhere, "--config settings.toml").exits(0);
    assert_eq!((elsewhere.calls().len(), fleet.count("raw"), fleet.count("unknown_cost_attempts")), (0, 60, 0));

    wait_until(|| fleet.workers().len() == 9 && total(&fleet.workers(), "answered") == 120.0);
    assert!(total(&fleet.workers(), "requests_per_minute") > 0.0);
    let shown = fleet.run(&format!("status {}", fleet.queue())).exits(0);
    assert!(
        shown.stdout.contains("0 waiting, 0 in flight") && shown.stdout.contains("another, embed, judge"),
        "{}",
        shown.stdout
    );
    said.extend([shown, fleet.run("status").exits(0).warns("has used the queue at 127.0.0.1:")]);

    let shifts =
        Vec::from_iter(workers.into_iter().chain([stranger]).map(|worker| worker.stop(libc::SIGTERM).exits(0)));
    assert_eq!(total(&Vec::from_iter(shifts.iter().map(Ran::json)), "answered"), 120.0);
    assert_eq!(fleet.overview()["workers"], json!([]));

    let files = crate::refresh::bytes(&fleet, "outputs/default").into_values();
    let texts = said.iter().chain(&shifts).map(|ran| format!("{}{}", ran.stdout, ran.stderr));
    for text in texts.chain(files.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())) {
        assert!(!text.contains(PASSWORD) && !text.contains(KEY));
    }
}

#[test]
fn a_coordinator_waits_for_a_worker_of_its_model_at_no_cost() {
    let (fleet, service) = (Fleet::with_dishes(5), Service::helpful());
    let idler = fleet.start(&format!("worker --model another --base-url {} {}", service.url, fleet.queue()));
    idler.says("is ready");
    let waiting = fleet.start_crawl(PRICED);
    waiting.says("there is no worker for stand-in").says("There are workers for another");
    assert_eq!(fleet.overview()["depth"], 5);
    waiting.stop(libc::SIGINT).exits(130);
    assert_eq!((fleet.cost(), fleet.count("unknown_cost_attempts"), &fleet.overview()["runs"]), (0.0, 0, &json!([])));

    let killed = fleet.start_crawl(PRICED);
    wait_until(|| fleet.overview()["depth"] == 5);
    killed.stop(libc::SIGKILL);
    let crawl = fleet.start_crawl(&format!("{PRICED} --timeout 0.5"));
    crawl.says("there is no worker for stand-in");
    let worker = fleet.worker(&service, "--max-idle 3");
    crawl.finish().exits(0);
    assert_eq!((service.calls().len(), fleet.count("retries"), fleet.count("unknown_cost_attempts")), (5, 0, 0));
    assert_dollars(fleet.cost(), 5.0 * REPLY_COST);
    worker.finish().exits(0);
}
