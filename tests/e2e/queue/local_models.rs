//! The real embedder, NLI model and smallest chat model, on workers.

use super::fleet::*;
use crate::support::crawling::*;
use crate::support::*;

const STATEMENTS: &str = "concept,culture,assertion
tipping,Japan,Tipping is seen as rude.
tipping,Japan,Leaving a tip is considered rude.
tips,Japan,Tipping is expected.
tea,Kenya,Tea is served with milk.
tea,Kenya,People drink their tea with milk.
";

#[test]
fn workers_embed_and_judge_for_a_coordinator_that_has_no_models() {
    let fleet = Fleet::with_dishes(0);
    fleet.write("raw.csv", STATEMENTS).write("other.csv", STATEMENTS.replace("served", "taken"));
    let consolidate = "consolidate --summarizer medoid --json";
    for (dataset, file) in [("alone", "raw.csv"), ("shared", "raw.csv"), ("other", "other.csv")] {
        fleet.run(&format!("import {file} -d {dataset}")).exits(0);
    }
    fleet.run(&format!("{consolidate} -d alone")).exits(0);
    let without_models = |args: &str| {
        let mut command = fleet.command(&format!("{args} {}", fleet.queue()));
        let nowhere = fleet.path("nowhere");
        for variable in ["HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "FOLKWAYS_CACHE"] {
            command.env(variable, &nowhere);
        }
        fleet.spawn(command.env("HF_HUB_OFFLINE", "1"))
    };

    let shared = without_models(&format!("{consolidate} -d shared"));
    shared.says("there is no worker for");
    let able = fleet.start(&format!("worker --json {}", fleet.queue()));
    let report = shared.finish().exits(0).json()["consolidation"].take();
    assert!(report["embedded"].as_u64().unwrap() > 0 && report["readings"].as_u64().unwrap() > 0, "{report}");
    assert_eq!(fleet.read("shared/assertions.jsonl"), fleet.read("alone/assertions.jsonl"));
    fleet.write("notes/kenya.txt", "Milk is always added to the tea that people drink.");
    let sources = without_models("verify --against notes --json -d shared").finish().exits(0).json()["sources"].take();
    assert!(sources["supported"].as_u64() > Some(0) && sources["readings"].as_u64() > Some(0), "{sources}");
    able.stop(libc::SIGTERM).exits(0);

    // Where the workers cannot or will not do it, the coordinator does.
    let _chat_only = fleet.worker(&Service::helpful(), "--tasks chat");
    let unable = without_models("worker --tasks embed");
    wait_until(|| fleet.workers().len() == 2);
    let other = fleet.start(&format!("{consolidate} -d other {}", fleet.queue()));
    unable.finish().exits(1).warns("HF_HUB_OFFLINE");
    other.finish().exits(0).warns("so this machine does");

    let _able = fleet.start(&format!("worker --tasks embed,judge {}", fleet.queue()));
    wait_until(|| fleet.workers().len() == 2);
    assert_eq!(without_models("diff alone other --no-cache --json").finish().exits(0).json()["counts"]["dropped"], 0);
}

#[test]
fn the_embedded_model_says_on_a_worker_what_it_says_here() {
    const MODEL: &str = "--model local:HuggingFaceTB/SmolLM2-135M-Instruct";
    let fleet = Fleet::with_dishes(1);
    // Candle's threads spin while they wait, which is slow beside other tests.
    let start = |args: String| fleet.spawn(fleet.command(&args).env("CANDLE_NUM_THREADS", "1"));
    let crawl = format!("crawl --concepts concepts.txt {ONCE} {MODEL} --max-output-tokens 60");
    let _worker = start(format!("worker {MODEL} {}", fleet.queue()));
    start(format!("{crawl} {} -d shared", fleet.queue())).finish();
    start(format!("{crawl} -d alone")).finish();
    let [shared, alone] = ["shared", "alone"].map(|dataset| {
        let mut replies = json_lines(&fleet.run(&format!("export --table replies -d {dataset}")).exits(0).stdout);
        replies.iter_mut().for_each(|reply| drop(reply.as_object_mut().unwrap().remove("received")));
        replies
    });
    assert_eq!((shared.len(), &shared), (1, &alone));
}
