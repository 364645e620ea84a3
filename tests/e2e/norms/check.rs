use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::*;

#[test]
fn given_norms_need_no_dataset() {
    let (scratch, service) = (visit(), Service::new(weighed));
    scratch.write("norms.csv", format!("Norm;Culture\n{GIFT};\n{SHOES};Japan\n{UNRELATED};"));
    let found = lines(&scratch, &service, "check visit.txt --norms norms.csv --keep");
    let broken = json!({
        "file": "visit.txt", "conversation": "1", "turns": [1, 3], "norm": SHOES, "culture": "Japan", "source": "given", "id": null,
        "verdict": "broken", "speaker": "Kenji", "turn": 2, "line": 2, "text": "I brought plums.",
        "explanation": "Kenji says so at Quince Lane.", "confidence": 0.75, "basis": "token_probabilities",
    });
    assert_eq!((&found[0]["verdict"], &found[1]), (&json!("kept"), &broken));
    assert_eq!((&found[2]["verdict"], &found[2]["speaker"]), (&json!("irrelevant"), &Value::Null));
    let printed = norms(&scratch, &service, "check visit.txt --norms norms.csv").exits(0).warns("Bought 0 requests");
    assert_eq!(
        printed.stdout.lines().nth(2),
        Some("    broken by Kenji in turn 2 on line 2 (0.75): Kenji says so at Quince Lane.")
    );

    // The line that the model cites is not hers.
    let hers = lines(&scratch, &service, "check visit.txt --norms norms.csv --speaker zorana").remove(0);
    assert_eq!((&hers["speaker"], &hers["line"]), (&json!("Zorana"), &Value::Null));
    assert!(service.calls().last().unwrap().subject().ends_with("in what zorana says and does?"));
}

#[test]
fn stored_norms_and_claims_are_retrieved_for_english_and_chinese() {
    let (scratch, service) = (visit(), Service::new(weighed));
    lines(&scratch, &service, "discover visit.txt --min-correctness 0");
    let wrapped = "A guest brings a wrapped gift to the host's home.";
    let rows = format!(
        "concept,culture,assertion\ngifts,China,{wrapped}\ntrains,China,Trains are booked early.\ngifts,Peru,Guests bring a gift of wine."
    );
    scratch.write("rows.csv", rows).run("import rows.csv").exits(0);
    scratch.run("consolidate --summarizer medoid --judge none").exits(0);
    scratch.write("en.txt", "A: Welcome to my home.\nB: As your guest, I brought you a gift.");
    scratch.write("zh.txt", "甲：欢迎来我家。\n乙：一点心意，请收下。");
    for (file, gists) in [("en.txt", 0), ("zh.txt", 1)] {
        let found = lines(&scratch, &service, &format!("check {file} --culture Chinese --top 2"));
        assert_eq!((found.len(), &found[0]["source"], &found[1]["source"]), (2, &json!("norm"), &json!("claim")));
        assert!(found[0]["norm"] != DOUBTED && found[1]["norm"] == wrapped, "{found:?}");
        assert_eq!(service.calls().iter().filter(|call| call.schema() == Some("situation")).count(), gists);
    }
}

#[test]
fn a_norm_that_reviewers_rejected_is_neither_used_nor_exported() {
    let (scratch, service) = (visit(), Service::new(weighed));
    lines(&scratch, &service, "discover visit.txt --culture Japan");
    scratch.write("door.txt", "A: Should a guest take off his shoes at the door?\nB: No, keep the shoes on.");
    let uses =
        || lines(&scratch, &service, "check door.txt --culture Japan").iter().filter(|it| it["norm"] == SHOES).count();
    assert_eq!((uses(), scratch.table("norms").len()), (1, 3));
    crate::search::judge(&scratch, "Guests take off", folkways::Action::Reject, None);
    assert_eq!((uses(), scratch.table("norms").len()), (0, 2));
}

#[test]
fn a_live_conversation_is_answered_before_its_next_turn() {
    let (scratch, service) = (visit(), Service::new(weighed));
    scratch.write("norms.txt", GIFT);
    let mut command =
        scratch.command(&format!("norms check --follow --norms norms.txt --turns 2 --json {}", service.flags()));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (sent, speaker, line) in [
        ("Zorana: Welcome.", "Zorana", 1),
        ("\n{broken\n{\"role\": \"user\", \"content\": \"Plums.\"}", "user", 4),
        ("小林：谢谢。", "小林", 5),
    ] {
        writeln!(input, "{sent}").unwrap();
        let answer: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        let finding = &answer["findings"][0];
        assert_eq!(
            (&answer["line"], &finding["line"], &finding["speaker"]),
            (&json!(line), &json!(line), &json!(speaker))
        );
    }
    drop(input);
    Ran::from(child.wait_with_output().unwrap()).exits(0).warns("standard input:3: invalid JSON");
    assert!(service.calls()[2].question().starts_with("[1] user: Plums.\n[2] 小林: 谢谢。\n"));

    let mut capped = scratch.command(&format!("norms check --follow --norm Bow. --max-requests 4 {}", service.flags()));
    let ran =
        Ran::from(capped.stdin(std::fs::File::open(scratch.path("visit.txt")).unwrap()).output().unwrap()).exits(3);
    assert!(ran.stdout.starts_with("1. Zorana") && !ran.stdout.contains("2. Kenji"), "{}", ran.stdout);
}

#[test]
fn a_live_turn_counts_what_it_could_not_check() {
    let (scratch, service) = (visit(), Service::new(weighed));
    let mute = Service::new(|call| if call.question().contains("plums") { says("Hm") } else { weighed(call) });
    let follow = |service: &Service, flags: &str| {
        let mut command = scratch.command(&format!("norms check --follow --norm Bow. {flags} {}", service.flags()));
        Ran::from(command.stdin(std::fs::File::open(scratch.path("visit.txt")).unwrap()).output().unwrap()).exits(0)
    };
    let turns = json_lines(&follow(&mute, "--turns 1 --json").stdout);
    assert_eq!(Vec::from_iter(turns.iter().map(|turn| &turn["unanswered"])), [0, 1, 0]);
    follow(&service, "--speaker Ken").warns("The speakers are: Zorana, Kenji");
}

#[test]
fn a_culture_that_is_only_mentioned_does_not_narrow_the_claims() {
    let (scratch, service) = (Scratch::new(), Service::new(weighed));
    let rows = "concept,culture,assertion\ngifts,Peru,Guests bring the host a gift of wine.\ntrains,France,Trains are booked early.";
    scratch.write("rows.csv", rows).run("import rows.csv").exits(0);
    scratch.run("consolidate --summarizer medoid --judge none").exits(0);
    scratch.write("en.txt", "A: Welcome to my home.\nB: As your guest, I brought you a gift of French wine.");
    assert_eq!(lines(&scratch, &service, "check en.txt --top 1")[0]["culture"], "Peru");
}
