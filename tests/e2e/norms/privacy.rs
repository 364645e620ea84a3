use super::*;
use crate::explorer::server::Server;
use crate::support::crawling::error;

/// The transcript's words, its speakers, its background and its file's name.
const SECRETS: [&str; 6] = ["Quince", "plums", "Zorana", "Kenji", "anniversary", "visit.txt"];

/// A dataset that has seen the transcript in every kind of request, one of which failed and was quoted back.
fn dataset() -> Scratch {
    let service = Service::new(|call| match call.question().contains("Norm: Fail.") {
        true => error(400, "content_filter", call.question()),
        false => weighed(call),
    });
    let scratch = visit();
    scratch.write("about.txt", "It is the anniversary of Zorana, who is Serbian.");
    lines(&scratch, &service, "discover visit.txt --background about.txt");
    lines(&scratch, &service, "check visit.txt --norm Bow. --norm Fail.");
    lines(&scratch, &service, "rate");
    assert_eq!(scratch.count("failed_requests"), 1);
    scratch
}

#[track_caller]
fn assert_private(place: &str, text: &str) {
    assert!(!text.is_empty(), "{place} is empty");
    assert_eq!(SECRETS.iter().find(|&secret| text.contains(secret)), None, "{place}: {text}");
}

#[test]
fn no_export_holds_a_transcript_unless_asked() {
    let scratch = dataset();
    let show = format!("show {} --json", scratch.claims()[0]["id"].as_str().unwrap());
    let tables = ["claims", "raw", "replies", "norms"]
        .map(|table| ["jsonl", "csv"].map(|it| format!("export --table {table} --format {it}")));
    let others = ["export --format turtle", "export --format chat", "status --json", "search shoes --json", &show];
    for command in tables.iter().flatten().map(String::as_str).chain(others) {
        assert_private(command, &scratch.run(command).exits(0).stdout);
    }
    scratch.run("export --format hub -o hub").exits(0);
    scratch.run("export --table norms -o norms.parquet").exits(0);
    for file in
        ["README.md", "prompts.jsonl", "croissant.json", "data/raw.parquet", "data/claims.parquet", "../norms.parquet"]
    {
        assert_private(file, &String::from_utf8_lossy(&std::fs::read(scratch.path("hub").join(file)).unwrap()));
    }
    assert_eq!(scratch.table("replies").len() as u64, scratch.count("requests"));
    for table in ["norms", "replies", "norms --format csv"] {
        assert!(
            scratch.run(&format!("export --source-lines --table {table}")).exits(0).stdout.contains("12 Quince Lane")
        );
    }
    scratch.run("export --source-lines --table raw").exits(2).warns("norms and replies");
}

#[test]
fn the_explorer_shows_the_origin_and_no_transcript() {
    let scratch = dataset();
    let (server, claim) =
        (Server::start(&scratch, ""), format!("/claim?id={}", scratch.claims()[0]["id"].as_str().unwrap()));
    let page = server.get(&claim).body;
    assert!(page.contains("from conversation") && page.contains("found in a conversation"), "{page}");
    let replies = (1..=scratch.count("requests")).map(|id| format!("/reply?id={id}"));
    for path in replies.chain([claim, "/overview".into()]) {
        assert_private(&path, &server.get(&format!("/api{path}")).is(200).body);
        assert_private(&path, &server.get(&path.replace("overview", "")).is(200).body);
    }
}

#[test]
fn an_agent_is_given_no_transcript() {
    let scratch = dataset();
    let calls = json!([["search", {"query": "shoes"}], ["evidence", {"id": scratch.claims()[0]["id"]}]]);
    let mut client = python::script("mcp", "mcp_client.py");
    client
        .arg(calls.to_string())
        .args([env!("CARGO_BIN_EXE_folkways"), "mcp", "-d"])
        .arg(scratch.path("outputs/default"));
    let answers = python::succeed(&mut client);
    assert!(answers.contains(SHOES) && answers.contains("from_conversations"), "{answers}");
    assert_private("mcp", &answers);
}

#[test]
fn a_check_leaves_its_cost_and_no_transcript_in_the_dataset_or_a_merge() {
    let service = Service::new(|call| match call.question().contains("Norm: Fail.") {
        true => error(400, "content_filter", call.question()),
        false => weighed(call),
    });
    let scratch = visit();
    let bytes = |dataset| {
        String::from_utf8_lossy(&Vec::from_iter(crate::refresh::bytes(&scratch, dataset).into_values()).concat())
            .into_owned()
    };
    // A reader keeps the log from being folded away, so all that was ever written to it stays in view.
    lines(&scratch, &service, "check visit.txt --norm Wave.");
    let reader = rusqlite::Connection::open(scratch.path("outputs/default/store.sqlite")).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM replies").unwrap();
    let found = lines(&scratch, &service, "check visit.txt --norm Bow. --norm Fail.");
    assert_eq!((&found[0]["confidence"], scratch.count("requests")), (&json!(0.95), 2));
    assert_private("the dataset", &bytes("outputs/default"));
    drop(reader);

    norms(&scratch, &service, "check visit.txt --norm Bow. --batch").exits(2).warns("--keep");
    norms(&scratch, &service, "check visit.txt --norm Bow. --keep").exits(0).warns("Bought 1 request");
    norms(&scratch, &service, "check visit.txt --norm Bow.").exits(0).warns("Bought 0 requests");
    scratch.write("other.txt", "A: Hello.\nB: Good day.");
    lines(&scratch, &service, "discover other.txt --culture Japan");
    for _ in 0..2 {
        let merged =
            scratch.run("merge outputs/default -d merged --judge none --summarizer medoid --json").exits(0).json();
        assert_eq!(merged["requests"], scratch.count("requests"));
    }
    assert!(!bytes("merged").contains("plums"));
}
