use std::collections::BTreeMap;

use super::*;
use crate::support::crawling::sorted;

fn texts(rows: &[Value]) -> Vec<String> {
    sorted(rows.iter().map(|row| row["norm"].as_str().unwrap()))
}

#[test]
fn norms_are_checked_grounded_and_joined_and_opposites_stay_apart() {
    let (scratch, service) = (visit(), Service::new(weighed));
    let found = lines(&scratch, &service, "discover visit.txt");
    let [opposite, gift] = [true, false].map(|is| found.iter().find(|it| (it["norm"] == NO_GIFT) == is).unwrap());
    assert_eq!(found.len(), 2);
    assert_eq!((&gift["conflicts"], &opposite["conflicts"]), (&json!([opposite["id"]]), &json!([gift["id"]])));
    assert_eq!(texts(gift["sources"].as_array().unwrap()), [PRESENT, GIFT]);
    assert_eq!((&gift["forms"], &gift["freq"]), (&json!(["plain", "framed"]), &json!(1)));
    assert_eq!((&gift["frame"]["judgement"], &gift["culture"]), (&json!("polite"), &Value::Null));
    assert_eq!((&gift["correctness"], &gift["basis"]), (&json!(0.9), &json!("token_probabilities")));
    let source = &opposite["sources"][0];
    let grounding = json!({
        "verdict": "broken", "speaker": "Kenji", "turn": 2, "line": 2, "explanation": "Kenji says so at Quince Lane.",
        "confidence": 0.75, "basis": "token_probabilities",
    });
    assert_eq!((&source["grounding"], &source["file"]), (&grounding, &json!("visit.txt")));
    assert_eq!(source["lines"][2], json!({"turn": 3, "line": 3, "speaker": "Zorana", "text": "Shoes stay on."}));
    assert_eq!(scratch.status()["raw"], 0, "a name gave a culture");

    let all = lines(&scratch, &service, "discover visit.txt --all");
    let statuses = Vec::from_iter(all.iter().map(|row| row["status"].as_str().unwrap()));
    assert_eq!(statuses, ["accepted", "accepted", "incorrect", "ungrounded", "private", "malformed"]);
}

#[test]
fn the_local_judge_keeps_opposites_apart_too() {
    let (scratch, service) = (visit(), Service::new(weighed));
    let found = lines(&scratch, &service, "discover visit.txt --judge local");
    assert_eq!((found.len(), worded(&found, NO_GIFT)["conflicts"].as_array().unwrap().len()), (2, 1));
    assert!(service.calls().iter().all(|call| call.schema() != Some("claims")));
}

#[test]
fn running_again_adds_nothing_and_thresholds_cost_nothing() {
    let (scratch, service) = (visit(), Service::new(weighed));
    let discover =
        |flags: &str| lines(&scratch, &service, &format!("discover visit.txt --culture Japan --judge none {flags}"));
    let (first, bought) = (discover(""), service.calls().len());
    assert_eq!((discover(""), scratch.count("raw")), (first.clone(), 1));
    assert_eq!(discover("--dry-run")[0]["requests"], 0);

    scratch.write("loose.toml", "[norms]\nmin-correctness = 0.5\nmin_grounding = 0.8");
    let other = texts(&discover("--config loose.toml"));
    assert!(other.contains(&DOUBTED.into()) && !other.contains(&NO_GIFT.into()), "{other:?}");
    assert_eq!((scratch.count("raw"), scratch.claims().len()), (0, 0));
    assert_eq!(texts(&discover("--config loose.toml --min-correctness 0.7 --min-grounding 0.6")), texts(&first));
    assert_eq!((service.calls().len(), scratch.count("raw")), (bought, 1));
}

#[test]
fn a_transcript_that_grows_or_is_cut_otherwise_counts_once() {
    let (scratch, service) = (visit(), Service::new(weighed));
    let raw = |flags: &str| {
        lines(&scratch, &service, &format!("discover visit.txt --culture Japan --forms cultural {flags}"));
        scratch.count("raw")
    };
    assert_eq!([raw(""), raw("--turns 2"), raw("visit.txt")], [1, 2, 1]);
    scratch.write("visit.txt", format!("{VISIT}Kenji: Really?"));
    assert_eq!(raw(""), 1);
}

#[test]
fn the_order_of_files_changes_nothing() {
    let service = Service::new(weighed);
    let [one, other] = ["visit.txt b.txt", "b.txt visit.txt"].map(|files| {
        let scratch = visit();
        lines(scratch.write("b.txt", "A: Come in.\nB: For you."), &service, &format!("discover {files}"))
    });
    assert_eq!((&one, &one[0]["freq"]), (&other, &json!(2)));
}

#[test]
fn a_culture_comes_from_what_is_stated_and_is_marked_wherever_it_goes() {
    let (scratch, service) = (visit(), Service::new(weighed));
    scratch.write("about.txt", "Zorana is Serbian. Kenji is her guest.");
    let ran = norms(&scratch, &service, "discover visit.txt --forms cultural --background about.txt --json").exits(0);
    assert_eq!(ran.warns("does not state a culture for Kenji").json()["culture"], "Serbia");
    let claim = scratch.claims().remove(0);
    assert_eq!((&claim["from_conversations"], &claim["models"]), (&json!(1), &json!(["stand-in"])));
    assert_eq!(scratch.table("raw")[0]["source"], json!({"kind": "conversation", "model": "stand-in"}));

    scratch.write("tea.csv", "concept,culture,assertion\ntea,Peru,Coca tea is served to guests.");
    scratch.run("import tea.csv -d tea").exits(0);
    scratch.run("consolidate --summarizer medoid --judge none -d tea").exits(0);
    scratch.run("export --format hub -o hub").exits(0);
    assert!(scratch.read("hub/README.md").contains("found in conversations support 1 claim"));
    assert!(!scratch.read("hub/README.md").contains("were imported"));
    for (command, mark) in [
        (format!("show {}", claim["id"].as_str().unwrap()), "a norm that stand-in found in a conversation"),
        ("search shoes".into(), "(×1, from conversation)"),
        ("diff tea outputs/default --judge none".into(), "(×1, from conversation)"),
        ("export --format turtle".into(), "fw:fromConversations 1"),
        ("export --format csv --table raw".into(), ",conversation,"),
    ] {
        let printed = scratch.run(&command).exits(0).stdout;
        assert!(printed.contains(mark), "{command}: {printed}");
    }
}

#[test]
fn norms_survive_a_crawl_and_a_merge_and_a_refresh_leaves_them() {
    let (scratch, service, crawler) = (visit(), Service::new(weighed), Service::helpful());
    let discover = "discover visit.txt --profile kenji=Japanese";
    lines(&scratch, &service, discover);
    scratch.run(&format!("refresh --from outputs/default -d new {}", crawler.flags())).exits(2).warns("only norms");
    scratch.write("concepts.txt", "tea").crawl_once(&crawler, "").exits(0);
    norms(&scratch, &service, discover).exits(0).warns("folkways consolidate");
    let local = "--summarizer medoid --judge none";
    scratch.run(&format!("consolidate {local} --yes")).exits(0);
    for _ in 0..2 {
        scratch.run(&format!("merge outputs/default -d both {local}")).exits(0);
        assert_eq!(json_lines(&scratch.read("both/assertions.jsonl")), scratch.claims());
        assert_eq!(json_lines(&scratch.run("export --table norms -d both").exits(0).stdout), scratch.table("norms"));
    }
    assert_eq!(scratch.claims().iter().filter(|claim| claim["from_conversations"] == 1).count(), 1);
    let refresh = format!("refresh --from outputs/default -d new {} {local} --json", crawler.flags());
    scratch.run(&refresh).exits(0).warns("sends no transcript");
    assert!(crawler.calls().iter().all(|call| !call.question().contains("Quince")));
    let diff = scratch.run("diff outputs/default new --judge none --json").exits(0).json();
    assert_eq!((&diff["counts"]["never_asked"], &diff["changes"]), (&json!(1), &json!([])));
}

#[test]
fn a_service_with_no_schemas_and_no_probabilities_gives_votes() {
    let asked = std::sync::Mutex::new(BTreeMap::<String, usize>::new());
    let service = Service::new(move |call| {
        let mut asked = asked.lock().unwrap();
        let times = asked.entry(call.question().into()).or_default();
        *times += 1;
        says(match (call.schema().unwrap(), *times) {
            ("norms", _) => "Sure! Here is one:\n1. In Japan, guests should bring a gift.",
            ("answer", 1) => "No, it is not.",
            ("answer", _) => "Yes. It is usual.",
            (_, 1 | 2) => "Irrelevant.",
            _ => "```json\n{\"Verdict\": \"Followed\", \"line\": \"[2]\", \"reason\": \"Plums.\"}\n```",
        })
    });
    let found = lines(&visit(), &service, "discover visit.txt --forms plain").remove(0);
    assert_eq!((&found["norm"], &found["culture"]), (&json!(GIFT), &Value::Null));
    assert_eq!(
        (&found["correctness"], &found["basis"], &found["grounding"]),
        (&json!(0.8), &json!("votes"), &json!(0.6))
    );
    assert_eq!(
        (&found["explanation"], &found["sources"][0]["grounding"]["speaker"]),
        (&json!("Yes. It is usual."), &json!("Kenji"))
    );
    assert_eq!(service.calls().len(), 1 + 2 * 5);
}

#[test]
fn replies_that_cannot_be_read_are_never_evidence() {
    let mute = Service::new(|call| if call.schema() == Some("norms") { weighed(call) } else { says("Hm") });
    let scratch = visit();
    assert_eq!(lines(&scratch, &mute, "discover visit.txt --culture Japan --forms cultural")[0]["status"], "unchecked");
    assert_eq!((scratch.count("raw"), scratch.table("norms").len()), (0, 0));
    norms(&visit(), &Service::new(|_| says("Hm")), "discover visit.txt").exits(1).warns("not in the form");
}

#[test]
fn a_second_model_checks_and_a_cap_resumes() {
    let (scratch, service) = (visit(), Service::new(weighed));
    let discover = "discover visit.txt --verifier second";
    assert!(lines(&scratch, &service, &format!("{discover} --dry-run"))[0]["requests"].as_u64().unwrap() >= 14);
    assert!(service.calls().is_empty() && !scratch.path("outputs").exists());
    norms(&scratch, &service, &format!("{discover} --max-requests 5")).exits(3).warns("--max-requests");
    assert_eq!(lines(&scratch, &service, &format!("{discover} --max-requests 99"))[0]["verifier"], "second");
    let is_check = |call: &Call| matches!(call.schema(), Some("answer" | "verdict"));
    assert!(service.calls().iter().all(|call| (call.body["model"] == "second") == is_check(call)));
    assert_eq!(service.calls().len(), 2 + 2 * 5 + 1);
}

#[test]
fn a_transcript_needs_no_speakers() {
    let (scratch, service) = (Scratch::new(), Service::new(weighed));
    scratch.write("bare.txt", "Come in.\nI brought plums.");
    let found = lines(&scratch, &service, "discover bare.txt --forms cultural --culture Japanese").remove(0);
    let grounding = &found["sources"][0]["grounding"];
    assert_eq!(
        (&found["culture"], &grounding["speaker"], &grounding["line"]),
        (&json!("Japan"), &Value::Null, &json!(2))
    );
}

#[test]
fn bad_input_is_refused_before_anything_is_made() {
    let (scratch, service) = (visit(), Service::new(weighed));
    scratch.write("empty.txt", "").write("odd.toml", "[norms]\nvote = 3");
    std::fs::File::create(scratch.path("huge.txt")).unwrap().set_len(100_000_000).unwrap();
    for (args, message) in [
        ("discover visit.txt empty.txt", "empty.txt: nothing is said in it"),
        ("discover huge.txt", "over the limit of 16 MiB"),
        ("discover visit.txt --profile Ken=Japan", "The speakers are: Zorana, Kenji"),
        ("discover visit.txt --profile Japan", "NAME=CULTURE"),
        ("discover visit.txt --background missing.txt", "no such file"),
        ("discover visit.txt --forms cultural", "never guessed"),
        ("discover visit.txt --min-grounding 60", "from 0 to 1"),
        ("discover visit.txt --config odd.toml", "odd.toml:2: unknown setting \"vote\" for norms"),
        ("check visit.txt", "no norms and no claims"),
        ("check visit.txt --norm x --speaker Ken", "who does not speak"),
        ("check visit.txt --norms empty.txt", "has no norms"),
        ("check visit.txt --follow", "reads standard input"),
    ] {
        norms(&scratch, &service, args).exits(2).warns(message);
    }
    assert!(service.calls().is_empty() && !scratch.path("outputs").exists());
}

#[test]
fn a_narrower_or_failing_run_takes_nothing_away() {
    let (scratch, service) = (visit(), Service::new(weighed));
    let first = texts(&lines(&scratch, &service, "discover visit.txt --culture Japan --judge none"));
    lines(&scratch, &service, "discover visit.txt --forms plain --judge none");
    let failing = Service::new(|call| match call.question().contains(SHOES) {
        true => (axum::http::StatusCode::BAD_REQUEST, "out of order").into_response(),
        false => weighed(call),
    });
    norms(&scratch, &failing, "discover visit.txt --culture Japan --judge none --verifier second").exits(0);
    assert_eq!((texts(&scratch.table("norms")), scratch.count("raw")), (first, 1));
}

#[test]
fn a_name_in_lower_case_and_the_other_speakers_culture_are_screened() {
    let service = Service::new(|call| match call.schema() {
        Some("norms") => says(json!({"norms": ["Zorana should greet her guests.", "In Brazil, guests arrive late."]})),
        _ => weighed(call),
    });
    let scratch = Scratch::new();
    scratch.write("chat.txt", "zorana: come in\nken: thanks");
    let discover = "discover chat.txt --profile zorana=Brazil --profile ken=Japan --forms cultural --judge none --all";
    let found = lines(&scratch, &service, discover);
    let outcomes =
        Vec::from_iter(found.iter().map(|it| format!("{} {}", it["culture"], it["status"]).replace('"', "")));
    assert_eq!(
        sorted(outcomes.iter().map(String::as_str)),
        ["Brazil accepted", "Brazil private", "Japan malformed", "Japan private"]
    );
}

#[test]
fn the_same_words_in_another_culture_are_not_dropped_in_silence() {
    let (scratch, service) = (Scratch::new(), Service::new(weighed));
    let records = ["Japan", "Peru"].map(|culture| json!({"dialogue": VISIT, "culture": culture}).to_string());
    scratch.write("both.jsonl", records.join("\n"));
    norms(&scratch, &service, "discover both.jsonl --forms cultural").exits(0).warns("left out 1 passage");
}

#[test]
fn the_dry_run_counts_the_cultures_that_a_background_states() {
    let (scratch, service) = (visit(), Service::new(weighed));
    scratch.write("about.txt", "Zorana is Serbian. Kenji is Japanese.");
    let [stated, given] = ["--background about.txt", "--profile Zorana=Serbia --profile Kenji=Japan"].map(|flags| {
        lines(&scratch, &service, &format!("discover visit.txt --dry-run {flags}"))[0]["requests"].as_u64()
    });
    assert_eq!(stated, given.map(|requests| requests + 1));
}

#[test]
fn another_cut_or_an_unreadable_reply_takes_no_other_form_away() {
    let (scratch, service) = (visit(), Service::new(weighed));
    let first = texts(&lines(&scratch, &service, "discover visit.txt --culture Japan --judge none"));
    let mute = Service::new(|call| match call.schema() {
        Some("norms") if !call.body.to_string().contains(" 7 ") => weighed(call),
        _ => says("Hm"),
    });
    for (service, flags) in [
        (&mute, "--culture Japan --verifier second"),
        (&mute, "--culture Japan --top 7"),
        (&mute, "--culture Japan --verifier second --turns 1"),
        (&service, "--forms plain --turns 2"),
    ] {
        norms(&scratch, service, &format!("discover visit.txt --judge none {flags}"));
        assert_eq!((texts(&scratch.table("norms")), scratch.count("raw")), (first.clone(), 1), "{flags}");
    }
}

#[test]
fn a_guessed_culture_and_a_speakers_handle_reach_no_norm() {
    let service = Service::new(|call| match call.schema() {
        Some("norms") => says(json!({"norms": [
            {"norm": "In Australia, guests bring a plate.", "concept": "Australian party etiquette"},
            {"norm": "Guests should thank jsmith42 for coming.", "concept": "thanks"},
            {"norm": "Guests should bring a cake.", "concept": "sydney's birthday"},
        ]})),
        _ => weighed(call),
    });
    let scratch = Scratch::new();
    scratch.write("chat.txt", "Sydney: Come in.\njsmith42: Thanks, Sydney.");
    let outcomes = |flags: &str| {
        let found = lines(&scratch, &service, &format!("discover chat.txt --judge none --all {flags}"));
        Vec::from_iter(found.iter().map(|it| ["status", "norm", "concept"].map(|field| it[field].clone())))
    };
    let plain = outcomes("--forms plain");
    assert_eq!(plain[0], ["accepted", "Guests bring a plate.", "party etiquette"]);
    assert_eq!([&plain[1][0], &plain[2][0]], ["private", "private"]);
    // It is no norm of Japan's, with its first words or without.
    assert!(outcomes("--forms cultural --culture Japan").iter().any(|it| it[0] == "malformed"));
    assert_eq!(scratch.count("raw"), 0);
}

#[test]
fn a_model_that_gives_no_norms_is_not_sent_every_passage() {
    let (scratch, service) = (Scratch::new(), Service::new(|_| says("Hm")));
    scratch.write("long.txt", String::from_iter((0..3000).map(|at| format!("Ana: Line {at}.\n"))));
    for command in ["discover long.txt", "check long.txt --norm Bow."] {
        norms(&scratch, &service, &format!("{command} --turns 1 --concurrency 4")).exits(1).warns("asked no more");
    }
    assert!(service.calls().len() < 200, "{}", service.calls().len());
}

#[test]
fn a_role_in_lower_case_is_no_name() {
    let said = ["A buyer should inspect the goods.", "One should respect the seller's price."];
    let service =
        Service::new(
            move |call| if call.schema() == Some("norms") { says(json!({"norms": said})) } else { weighed(call) },
        );
    let scratch = Scratch::new();
    scratch.write("chat.txt", "buyer: how much?\nSeller: Ten.");
    assert_eq!(texts(&lines(&scratch, &service, "discover chat.txt --forms plain --judge none")), said);
}
