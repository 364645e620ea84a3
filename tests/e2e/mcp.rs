//! `folkways mcp`, with the official Python client and over bare pipes.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use folkways::Action;
use serde_json::{Value, json};

use crate::search::{claim_id, dataset, import, judge, many_claims};
use crate::support::*;

#[test]
fn the_official_client_lists_and_calls_the_tools() {
    let scratch = dataset();
    let calls = json!([
        ["search", {"query": "Emily wants to tip her waiter in Osaka", "top": 2}],
        ["search", {"query": "红包"}],
        ["search", {"query": "beer", "cultures": ["Bavaria"]}],
        ["search", {"query": "tea", "top": 0}],
        ["evidence", {"id": claim_id(&scratch, "Tips are refused")}],
        ["evidence", {"id": claim_id(&scratch, "Beer gardens")}],
    ]);
    judge(&scratch, "Beer gardens", Action::Flag, None);
    let mut client = python::script("mcp", "mcp_client.py");
    client
        .arg(calls.to_string())
        .args([env!("CARGO_BIN_EXE_folkways"), "mcp", "-d"])
        .arg(scratch.path("outputs/default"));
    let [hello, listed, tipping, chinese, flagged, refused, evidence, withheld]: [Value; 8] =
        serde_json::from_str(&python::succeed(&mut client)).unwrap();

    assert_eq!(hello["serverInfo"]["name"], "folkways");
    let search = listed["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "search").unwrap();
    assert_eq!(search["annotations"]["readOnlyHint"], true);
    assert_eq!(search["inputSchema"]["required"], json!(["query"]));
    assert_eq!(search["outputSchema"]["properties"]["hits"]["type"], "array");

    assert!(!listed.to_string().contains(r#""format":"#), "{listed}");

    let found = &tipping["structuredContent"];
    assert_eq!(found["hits"][0]["concept"], "tipping");
    assert_eq!(found["hits"][0]["conflicting"][0]["id"], found["hits"][1]["id"]);
    assert_eq!(found["fallbacks"], json!([{"from": "Osaka", "to": "Japan"}]));
    assert_eq!(chinese["structuredContent"]["hits"][0]["assertion"], "春节时长辈会给孩子发红包。");
    assert_eq!(flagged["structuredContent"]["hits"][0]["culture"], "Germany");
    assert_eq!(evidence["structuredContent"]["cluster"][0]["freq"], 5);
    assert_eq!([&refused["isError"], &withheld["isError"]], [true, true]);
}

#[test]
fn it_answers_while_another_process_holds_the_index_and_prints_only_the_protocol() {
    let scratch = Scratch::new();
    import(&scratch, &many_claims(300));
    let lock = File::create(scratch.path("outputs/default/search.lock")).unwrap();
    lock.lock().unwrap();
    let mut server = scratch.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let mut ask = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})).unwrap();
        let mut line = String::new();
        output.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    };

    let client = json!({"name": "test", "version": "1"});
    let hello = ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    assert_eq!(hello["protocolVersion"], "2025-06-18");
    let found = ask("tools/call", json!({"name": "search", "arguments": {"query": "lantern 217"}}));
    assert_eq!(found["structuredContent"]["hits"][0]["assertion"], "Lantern 217.");
    assert!(found["structuredContent"]["notes"][0].as_str().unwrap().contains("not complete"));

    drop(input);
    assert_eq!(output.read_to_string(&mut String::new()).unwrap(), 0);
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_missing_dataset_or_a_bad_filter_is_refused_before_the_handshake() {
    assert_eq!(Scratch::new().run("mcp").exits(2).warns("there is no dataset").stdout, "");
    dataset().run("mcp --min-correctness 7").exits(2).warns("from 0 to 1");
}
