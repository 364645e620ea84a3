//! The whole job with no service: the smallest real chat model, the real embedder and the real NLI model.

use crate::support::*;

#[test]
fn the_smallest_chat_model_distils_a_dataset_and_a_rerun_asks_nothing() {
    let scratch = Scratch::new();
    scratch.write("concepts.txt", "breakfast\nweddings\n").write("cultures.txt", "Japan\nMexico\n");
    // A model this small only copies the short prompts' one example.
    let (fixed, _) = include_str!("../../config/prompts/sample.txt").split_once("---").unwrap();
    for (side, each) in [("Concept", "for a different culture"), ("Culture", "on a new concept")] {
        let name = side.to_lowercase();
        let question = format!("Write {{count}} assertions on this {name}, each {each}.\n{side}: {{{name}}}");
        scratch.write(&format!("prompts/{name}.txt"), format!("{fixed}---\n{question}"));
    }
    let run = "run --model local:HuggingFaceTB/SmolLM2-135M-Instruct --concepts concepts.txt --cultures cultures.txt \
               --prompts prompts --rounds 1 --samples 2 --strategy fixed --json";
    // Candle's threads spin while they wait, which is slow beside other tests.
    let run = |flags: &str| {
        let mut command = scratch.command(&format!("{run} {flags}"));
        Ran::from(command.env("CANDLE_NUM_THREADS", "1").output().unwrap()).exits(0).json()
    };
    let first = run("");
    assert_eq!(
        [&first["crawl"]["traffic"]["answered"], &first["crawl"]["unreadable"], &first["failed_requests"]],
        [8, 0, 0]
    );
    let claims = scratch.claims();
    assert!(claims.iter().any(|claim| claim["culture"] == "Japan" || claim["culture"] == "Mexico"), "{claims:?}");
    assert_eq!(first["raw"], claims.iter().map(|claim| claim["freq"].as_u64().unwrap()).sum::<u64>());

    assert_eq!(run("")["requests"], first["requests"]);
    assert_eq!(scratch.claims(), claims);

    // No claim is certain, so this holds them all back, in a merged dataset too.
    let strict = run("--min-confidence 1");
    assert_eq!((&strict["check"]["verified"], &strict["claims"]), (&first["claims"], &first["claims"]));
    assert_eq!((scratch.claims().len(), &strict["left_out"]["doubtful"]), (0, &claims.len().into()));
    scratch.run("merge outputs/default -d merged --judge none --summarizer medoid").exits(0);
    assert_eq!(scratch.read("merged/assertions.jsonl"), "");
    let all = json_lines(&scratch.run("export --all -d merged").exits(0).stdout);
    assert!(!all.is_empty() && all.iter().all(|claim| claim["flags"][0] == "doubtful"), "{all:?}");
    assert_eq!(run("--min-confidence 0")["requests"], strict["requests"]);
    assert_eq!(scratch.claims().len(), claims.len());
}

#[test]
fn a_run_with_a_service_refuses_a_threshold_that_it_would_not_apply() {
    let (scratch, service) = (Scratch::new(), Service::helpful());
    scratch.run(&format!("run --min-confidence 0.5 {}", service.flags())).exits(2).warns("--checks confidence");
    assert!(service.calls().is_empty());
}
