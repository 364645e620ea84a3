//! The whole job with no service: the smallest real chat model, the real embedder and the real NLI model.

use crate::support::Scratch;

#[test]
fn the_smallest_chat_model_distils_a_dataset_and_a_rerun_asks_nothing() {
    let scratch = Scratch::new();
    scratch.write("concepts.txt", "breakfast\nweddings\n").write("cultures.txt", "Japan\nMexico\n");
    let run = "run --model local:HuggingFaceTB/SmolLM2-135M-Instruct --concepts concepts.txt --cultures cultures.txt \
               --rounds 1 --samples 2 --strategy fixed --json";
    // Candle's threads spin while they wait, which is slow beside other tests.
    let run = || {
        crate::support::Ran::from(scratch.command(run).env("CANDLE_NUM_THREADS", "1").output().unwrap()).exits(0).json()
    };
    let first = run();
    assert_eq!(
        [&first["crawl"]["traffic"]["answered"], &first["crawl"]["unreadable"], &first["failed_requests"]],
        [8, 0, 0]
    );
    let claims = scratch.claims();
    assert!(claims.iter().any(|claim| claim["culture"] == "Japan" || claim["culture"] == "Mexico"), "{claims:?}");
    assert_eq!(first["raw"], claims.iter().map(|claim| claim["freq"].as_u64().unwrap()).sum::<u64>());

    assert_eq!(run()["requests"], first["requests"]);
    assert_eq!(scratch.claims(), claims);
}
