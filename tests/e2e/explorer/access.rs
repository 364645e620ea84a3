//! Who may ask, and how much.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use axum::response::IntoResponse;

use super::server::*;
use crate::support::crawling::ONCE;
use crate::support::*;

const FORM: &str = "Content-Type: application/x-www-form-urlencoded";

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let scratch = empty();
    let server = Server::start(&scratch, "");
    assert!(server.address.starts_with("127.0.0.1:"));
    for host in ["localhost:9", "LOCALHOST", "[::1]:80", "127.0.0.1"] {
        server.ask("GET /", &[&format!("Host: {host}")], "").is(200);
    }
    for host in ["other.example", "localhost.other.example", "other.example@localhost", "localhost/x", "192.0.2.1", ""]
    {
        server.ask("GET /api/overview", &[&format!("Host: {host}")], "").is(403).says("--allow-host");
    }
    for origin in ["http://other.example", "null", "http://127.0.0.1:1", "file://"] {
        for request in ["GET /api/overview", "POST /api/verdicts", "POST /reviewer"] {
            server.ask(request, &[&format!("Origin: {origin}")], "").is(403).says("other sites");
        }
    }
    let own = server.ask("GET /", &[&format!("Origin: http://{}", server.address)], "").is(200);
    assert!(own.header("content-security-policy").unwrap().starts_with("default-src 'none';"));
    server.ask("GET /", &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: no-cors"], "").is(403);
    server.ask("GET /", &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Mode: navigate"], "").is(200);
    for back in ["//other.example", "/%5Cother.example", "http://other.example", "/%09/other.example"] {
        let answer = server.ask("POST /reviewer", &[FORM], &format!("name=A&back={back}")).is(303);
        assert_eq!(answer.header("location"), Some("/"));
    }
}

#[test]
fn any_other_address_needs_the_token() {
    let scratch = empty();
    let server = Server::start(&scratch, "--host 0.0.0.0 --allow-host lab.example");
    let token = server.link.split_once("#token=").unwrap().1.to_owned();
    for request in ["GET /", "GET /api/search?q=tea", "GET /api/openapi.json", "POST /api/verdicts", "GET /nowhere"] {
        assert_eq!(server.ask(request, &[], "").is(401).header("www-authenticate"), Some("Bearer"));
        server.ask(request, &[&format!("Authorization: Bearer {}", &token[1..])], "").is(401);
    }
    let bearer = format!("Authorization: Bearer {token}");
    server.ask("GET /api/overview", &[&bearer, "Host: lab.example:8080"], "").is(200);
    server.ask("GET /api/overview", &[&bearer, "Origin: https://lab.example"], "").is(200);
    server.ask("GET /api/overview", &[&bearer, "Origin: https://lab.example:8888"], "").is(403);
    server.ask("GET /api/overview", &[&bearer, "Host: other.example"], "").is(403);

    assert_eq!(server.ask("POST /sign-in", &[FORM], "token=wrong").is(401).header("set-cookie"), None);
    let signed = server.ask("POST /sign-in", &[FORM], &format!("token={token}")).is(303);
    let (cookie, terms) = signed.header("set-cookie").unwrap().split_once(';').unwrap();
    assert!(terms.contains("HttpOnly") && !cookie.contains(&token));
    server.ask("GET /", &[&format!("Cookie: other=é; {cookie}")], "").is(200);
    let ran = server.interrupt().exits(0).warns("not encrypted");
    assert!(!ran.stderr.contains(&token) && ran.stdout.is_empty());
}

#[test]
fn a_token_from_the_environment_guards_loopback_and_is_never_printed() {
    let (scratch, token) = (empty(), "a-long-enough-secret");
    let server = Server::of(Server::command(&scratch, "").env("FOLKWAYS_TOKEN", token));
    assert!(!server.link.contains(token));
    server.get("/api/overview").is(401);
    server.ask("GET /api/overview", &[&format!("Authorization: bearer {token}")], "").is(200);
    Ran::from(Server::command(&scratch, "").env("FOLKWAYS_TOKEN", "short").output().unwrap())
        .exits(2)
        .warns("at least 16");
}

#[test]
fn requests_and_pages_are_bounded() {
    let scratch = empty();
    let server = Server::start(&scratch, "");
    server.get(&format!("/api/search?q={}", "%E8%8C%B6".repeat(1_000))).is(200);
    server.get(&format!("/api/search?q={}", "a".repeat(1_001))).is(400).says("1000 characters");
    server.get(&format!("/?{}", "a=b&".repeat(5_000))).is(414);
    server.ask("GET /", &[&format!("X-Long: {}", "a".repeat(200_000))], "").is(431);
    server.ask("POST /api/verdicts", &["Content-Type: application/json"], &" ".repeat(140_000)).is(413);
    server.ask("POST /api/verdicts", &["Content-Type: text/plain"], "{}").is(415);
    for query in [
        "limit=101",
        "top=0",
        "offset=-1",
        "offset=99999999999",
        "min_correctness=NaN",
        "field=x",
        "review=x",
        "cultur=x",
    ] {
        assert!(server.get(&format!("/api/search?{query}")).is(400).json()["error"].is_string());
    }
    server.get("/api/search?offset=4294967295&q=%FF%00").is(200);
    server.ask("DELETE /api/verdicts", &[], "").is(405).says("error");
    server.get("/assets/../store.sqlite").is(404);
}

#[test]
fn a_client_that_stalls_is_dropped_and_holds_up_nobody() {
    let scratch = empty();
    let server = Server::start(&scratch, "");
    let stall = |sent: &str| {
        let mut stream = TcpStream::connect(&server.address).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream
    };
    let body = "POST /api/verdicts HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{";
    let stalled = ["", "GET / HTTP/1.1\r\nHost: loc", body].map(stall);
    server.get("/").is(200);
    let answers = stalled.map(|mut stream| {
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer
    });
    assert!(answers[2].starts_with("HTTP/1.1 408"), "{answers:?}");
}

#[test]
fn a_missing_folder_a_taken_port_and_a_bad_name_are_bad_input() {
    let scratch = empty();
    scratch.run("serve --port 0 -d nowhere").exits(2).warns("there is no dataset in nowhere");
    scratch.run("serve --port 0 --allow-host lab.example:80").exits(2).warns("with no port");
    let server = Server::start(&scratch, "");
    scratch.run(&format!("serve --port {}", server.address.split_once(':').unwrap().1)).exits(2).warns("is in use");
}

#[test]
fn a_visitor_sees_a_models_name_and_not_its_folder() {
    const MODEL: &str = "/srv/secret/weights.gguf";
    let (scratch, reply) = (Scratch::new(), assertions(&[["tea", "Morocco", CRAWLED]]));
    let service = Service::new(move |_| {
        let mut completion = completion(&reply);
        completion["model"] = MODEL.into();
        completion.to_string().into_response()
    });
    let flags = format!("--concepts concepts.txt {ONCE} --model {MODEL} --base-url {}", service.url);
    scratch.write("concepts.txt", "tea").run(&format!("run {flags}")).exits(0);
    let server = Server::start(&scratch, "");
    server.wait_for_meaning();
    let claim = format!("claim?id={}", scratch.claims()[0]["id"].as_str().unwrap());
    for view in ["search", "search?q=tea", "culture?name=Morocco", "review", "reply?id=1", &claim, "overview"] {
        let body = server.get(&format!("/api/{view}")).is(200).says("weights.gguf").body;
        assert!(!body.contains("secret"), "{view}: {body}");
    }
    assert!(!server.get("/search").is(200).says("weights.gguf").body.contains("secret"));
}
