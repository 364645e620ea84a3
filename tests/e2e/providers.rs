//! Known services, what is learned of others, and `folkways doctor`.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use axum::response::IntoResponse;
use serde_json::json;

use crate::support::crawling::*;
use crate::support::*;

const KEYS: [(&str, &str); 3] =
    [("OPENAI_API_KEY", "key-for-openai"), ("DEEPSEEK_API_KEY", "key-for-deepseek"), ("GROQ_API_KEY", "key-for-groq")];

fn keys(service: &Service) -> Vec<String> {
    let key = |call: &Call| call.headers.get("authorization").map_or("", |key| key.to_str().unwrap()).to_owned();
    service.calls().iter().map(key).collect()
}

#[test]
fn a_provider_gets_its_own_key_and_parameters_and_is_remembered() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    scratch.run_with(&crawl_args(&service, &format!("{ONCE} {PRICED} --provider DeepSeek")), &KEYS).exits(0);
    scratch.run_with("crawl --samples 2", &KEYS).exits(0);
    assert_eq!(keys(&service), ["Bearer key-for-deepseek"; 2]);
    let body = &service.calls()[1].body;
    assert_eq!(
        (&body["thinking"]["type"], &body["response_format"]["type"]),
        (&json!("disabled"), &json!("json_object"))
    );
    let question = body["messages"][1]["content"].as_str().unwrap();
    assert!(question.ends_with(r#""assertion": "..."}, ...]}"#) && body.get("reasoning_effort").is_none());
}

#[test]
fn a_providers_key_does_not_follow_to_another_layers_service() {
    let (scratch, other) = (Scratch::with_dishes(1), Service::helpful());
    let crawl = |file: String, flags: String, code| {
        let args = format!("crawl --concepts concepts.txt {ONCE} {PRICED} --model m --config it.toml {flags}");
        scratch.write("it.toml", file).run_with(&args, &KEYS).exits(code)
    };
    crawl("provider = 'groq'".into(), format!("-d a --base-url {}", other.url), 0);
    crawl(format!("provider = 'groq'\n[roles.crawler]\nbase_url = '{}'", other.url), "-d b".into(), 0);
    crawl(format!("base_url = '{}'", other.url), "-d c --provider azure".into(), 2).warns("AZURE_OPENAI_ENDPOINT");
    assert_eq!(keys(&other), ["", ""]);
    let dry = "-d d --dry-run --provider groq --base-url https://api.deepseek.com";
    crawl(String::new(), dry.into(), 2).warns("is deepseek's");
    crawl(String::new(), "-d e --dry-run --provider gemini --batch".into(), 2).warns("Batch API");
}

#[test]
fn a_server_on_this_machine_needs_no_price() {
    let (scratch, service) = (Scratch::with_dishes(1), Service::helpful());
    scratch.run_with(&crawl_args(&service, &format!("{ONCE} --provider vllm")), &KEYS).exits(0);
    assert_eq!(service.calls()[0].body["chat_template_kwargs"]["enable_thinking"], false);
    assert_eq!(keys(&service), [""]);
}

#[test]
fn a_model_with_no_system_role_gets_it_before_the_question() {
    let service = Service::new(|call| match call.body["messages"][0]["role"].as_str() {
        Some("system") => error(400, "", "System role not supported"),
        _ => says(stock(call)),
    });
    let scratch = Scratch::with_dishes(3);
    scratch.crawl_once(&service, "").exits(0).warns("system message");
    let calls = service.calls();
    assert!(
        calls.len() == 4 && calls[3].question().starts_with(calls[0].body["messages"][0]["content"].as_str().unwrap())
    );
}

#[test]
fn a_router_that_does_not_say_which_parameter_loses_only_that_one() {
    let refusing = |field: &'static str| {
        Service::new(move |call| match call.body.get(field) {
            Some(_) => error(404, "", "No endpoints found that can handle the requested parameters."),
            None => says(stock(call)),
        })
    };
    for (refused, kept) in [("temperature", "response_format"), ("response_format", "temperature")] {
        let service = refusing(refused);
        Scratch::with_dishes(2).crawl_once(&service, "").exits(0);
        assert!(service.calls().last().unwrap().body.get(kept).is_some());
    }
    Scratch::with_dishes(2).crawl_once(&refusing("model"), "").exits(1).warns("No endpoints");
}

#[test]
fn a_filter_that_names_its_category_is_a_refusal() {
    let service = edited(|call, reply| {
        if call.name() == "dish 0" {
            reply["choices"][0] = json!({"finish_reason": "content_filter: PROHIBITED_CONTENT"});
        }
    });
    Scratch::with_dishes(2).crawl_once(&service, "").exits(0).warns("refused 1");
    assert_eq!(service.calls().len(), 2);
}

#[test]
fn a_refusal_over_tokens_shows_that_the_prompt_counts_too() {
    // The prompt and the output token limit each fit in the limit, and together they do not.
    let headers = [("x-ratelimit-limit-tokens", "1200")];
    let service = Service::new(move |_| (headers, error(429, "", "Over the token rate limit")).into_response());
    Scratch::with_dishes(1).crawl_once(&service, "").exits(1).warns("more than the whole limit of 1200");
    let helpful = Service::helpful();
    Scratch::with_dishes(1).crawl_once(&helpful, "--tpm 1200").exits(0);
    Scratch::with_dishes(1).crawl_once(&helpful, "--tpm 1200 --provider azure").exits(1).warns("more than the whole");
}

/// Runs a crawl of one request, against a server that hands each connection to `serve` with a whole reply.
fn crawl_over_socket(flags: &str, serve: impl Fn(usize, TcpStream, &str) + Send + 'static) -> Scratch {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    thread::spawn(move || {
        let body = completion(assertions(&[["tea", "Japan", "Hosts pour tea for guests."]])).to_string();
        for (number, mut stream) in listener.incoming().flatten().enumerate() {
            let _ = stream.read(&mut [0; 1 << 16]);
            serve(number, stream, &body);
        }
    });
    let scratch = Scratch::with_dishes(1);
    scratch.run(&format!("crawl --concepts concepts.txt {ONCE} {PRICED} --model m --base-url {url} {flags}")).exits(0);
    scratch
}

#[test]
fn dropped_connections_cost_no_more_than_the_answer_did() {
    let scratch = crawl_over_socket("", |number, mut stream, body| {
        let sent = if number == 1 { &body[..9] } else { body };
        if number > 0 {
            let _ = write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{sent}", body.len());
        }
    });
    assert!(scratch.count("unknown_cost_attempts") > 0);
    assert_dollars(scratch.cost(), (1 + scratch.count("unknown_cost_attempts")) as f64 * REPLY_COST);
}

#[test]
fn a_request_that_the_service_holds_in_its_queue_outlasts_the_timeout() {
    let scratch = crawl_over_socket("--timeout 3", |_, mut stream, body| {
        let _ = write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", body.len() + 20);
        for _ in 0..20 {
            let _ = stream.write_all(b"\n");
            thread::sleep(Duration::from_millis(200));
        }
        let _ = stream.write_all(body.as_bytes());
    });
    assert_eq!(["raw", "retries"].map(|field| scratch.count(field)), [1, 0]);
}

#[test]
fn the_doctor_reports_what_works_and_writes_nothing() {
    let service = Service::new(|call| match call.body["response_format"]["type"].as_str() {
        Some("json_schema") => error(400, "", "json_schema is not supported"),
        _ if call.body["logprobs"] == true => says(r#"{"answer": "yes"}"#),
        _ => ([("x-ratelimit-limit-requests", "6000")], says(stock(call))).into_response(),
    });
    let (scratch, flags) = (Scratch::new(), format!("doctor {} {PRICED}", service.flags()));
    let found = scratch.run(&format!("{flags} --json")).exits(0).json();
    let fields = ["format", "follows_format", "token_probabilities", "rpm", "thousand_requests_usd"];
    assert_eq!(json!(fields.map(|field| &found[field])), json!(["json_mode", true, false, 6000, 2.0]));
    assert!(service.calls().len() == 4 && !scratch.path("outputs").exists());
    assert!(scratch.run(&flags).exits(0).stdout.contains("about $2.00 for 1,000 crawl requests"));
    assert!(scratch.run(&format!("doctor {}", service.flags())).exits(0).stdout.contains("not known"));

    let closed = Service::new(|_| error(401, "", "who are you"));
    scratch.run(&format!("doctor {} --provider groq", closed.flags())).exits(1).warns("GROQ_API_KEY is not set");
}
