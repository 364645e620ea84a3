//! What services really do, one test for each kind of fault.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use axum::Router;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::support::crawling::*;
use crate::support::*;

/// Fails once for each of the first `count` requests, and then works.
fn at_first(count: usize, fail: impl Fn(usize) -> Response + Send + Sync + 'static) -> Service {
    Service::new(move |call| if call.number < count { fail(call.number) } else { says(stock(call)) })
}

#[test]
fn unknown_and_missing_fields_are_read_and_missing_usage_is_estimated() {
    let service = Service::new(|call| {
        let choice = json!({"finish_reason": "eos", "message": {"content": stock(call).to_string()}});
        json!({"service_tier": "on_demand", "choices": [choice]}).to_string().into_response()
    });
    let scratch = Scratch::with_dishes(1);
    scratch.crawl_once(&service, PRICED).exits(0);
    assert_eq!((scratch.count("raw"), &scratch.table("replies")[0]["usage_estimated"]), (1, &json!(true)));
    assert!(scratch.cost() > 0.0);
}

#[test]
fn status_200_with_an_error_no_choices_or_a_blank_body_is_retried() {
    const BODIES: [&str; 3] = [r#"{"error": {"message": "upstream failed"}}"#, r#"{"choices": []}"#, " \n"];
    let (scratch, service) = (Scratch::with_dishes(3), at_first(3, |at| BODIES[at].into_response()));
    scratch.crawl_once(&service, "").exits(0);
    assert_eq!((service.calls().len(), scratch.count("raw")), (6, 3));
}

#[test]
fn status_200_with_an_error_that_cannot_pass_is_not_retried() {
    let service = Service::new(|_| r#"{"error": {"code": 401, "message": "no such key"}}"#.into_response());
    Scratch::with_dishes(1).crawl_once(&service, "").exits(1).warns("no such key");
    assert_eq!(service.calls().len(), 1);
}

#[test]
fn the_status_decides_when_an_error_is_an_array_text_or_a_page() {
    let page = format!("<html><body><h1>Out of order</h1>{}</body></html>", "<p>sorry</p>".repeat(999));
    for body in [r#"[{"error": {"message": "Out of order"}}]"#.to_owned(), "Out of order".to_owned(), page] {
        let service = at_first(2, move |at| bare_error([503, 400][at], &body));
        let ran = Scratch::with_dishes(1).crawl_once(&service, "").exits(1).warns("status 400: Out of order");
        assert!(service.calls().len() == 2 && ran.stderr.len() < 2000 && !ran.stderr.contains('<'), "{}", ran.stderr);
    }
}

#[test]
fn passing_statuses_are_retried() {
    for statuses in [[408, 409, 429], [500, 502, 529]] {
        let (scratch, service) = (Scratch::with_dishes(1), at_first(3, move |at| error(statuses[at], "", "not now")));
        scratch.crawl_once(&service, "").exits(0);
        assert_eq!((scratch.count("raw"), scratch.count("retries")), (1, 3));
    }
}

#[test]
fn an_outage_is_waited_out() {
    let service = Service::new(|call| match call.number {
        2..19 => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        _ => says(stock(call)),
    });
    let scratch = Scratch::with_dishes(40);
    scratch.crawl_once(&service, "--concurrency 1").exits(0);
    assert_eq!((service.calls().len(), scratch.count("raw")), (57, 40));
}

#[test]
fn a_service_that_fails_every_request_is_not_sent_them_all() {
    let service = Service::new(|_| error(500, "", "oops"));
    Scratch::with_dishes(1000).crawl_once(&service, "--concurrency 4").exits(1).warns("every request fails");
    assert!(service.calls().len() < 200, "{}", service.calls().len());
}

#[test]
fn unsupported_parameters_are_adapted_once_for_the_dataset() {
    let service = Service::new(|call| {
        match ["max_tokens", "temperature", "response_format"].into_iter().find(|&field| call.body.get(field).is_some())
        {
            Some(field) => error(400, "unsupported_parameter", &format!("'{field}' is not supported with this model")),
            None => says(stock(call)),
        }
    });
    let scratch = Scratch::with_dishes(10);
    let ran = scratch.crawl_once(&service, "--concurrency 1").exits(0);
    assert_eq!(ran.stderr.matches("does not support").count(), 4, "{}", ran.stderr);
    let calls = service.calls();
    let formats = Vec::from_iter(calls[3..6].iter().map(|call| call.body["response_format"]["type"].as_str()));
    assert_eq!(formats, [Some("json_schema"), Some("json_object"), None]);
    assert!(calls.len() == 15 && calls[14].body["max_completion_tokens"].is_u64());
    // A later command starts from what was learned.
    scratch.crawl(&service, "--samples 2").exits(0);
    assert_eq!(service.calls().len(), 25);
}

#[test]
fn reasoning_that_uses_the_allowance_is_billed_and_retried_with_more_room() {
    let service = edited(|call, reply| {
        if call.max_tokens() < 2000 {
            out_of_room(call, reply);
        }
    });
    let scratch = Scratch::with_dishes(5);
    scratch.crawl_once(&service, "--concurrency 1").exits(0).warns("--reasoning-effort");
    // The second try asks for no reasoning, and the third has more room.
    let usual = service.calls()[0].max_tokens();
    assert_eq!((service.calls().len(), scratch.count("output_tokens")), (7, 2 * usual + 5 * 50));
}

#[test]
fn reasoning_that_never_ends_is_explained() {
    Scratch::with_dishes(1).crawl_once(&edited(out_of_room), "").exits(1).warns("gave no answer");
}

#[test]
fn one_subject_that_always_runs_out_of_room_does_not_stop_or_slow_the_rest() {
    let service = edited(|call, reply| {
        if call.name() == "dish 15" {
            out_of_room(call, reply);
        }
    });
    let scratch = Scratch::with_dishes(30);
    scratch.crawl_once(&service, "--concurrency 1").exits(0).warns("set aside 1");
    let usual = service.calls()[0].max_tokens();
    assert!(service.calls().iter().all(|call| call.name() == "dish 15" || call.max_tokens() == usual));
    assert_eq!(scratch.count("raw"), 29);
}

#[test]
fn json_is_read_in_a_fence_after_prose_and_after_thinking() {
    let service = Service::new(|call| {
        let (answer, draft) = (stock(call), assertions(&[["draft", "Peru", "This is only a draft."]]));
        says(match call.name() {
            "dish 0" => format!("```json\n{answer}\n```"),
            "dish 1" => format!("Sure! Here is \"the list\":\n{answer}\nAnything else?"),
            "dish 2" => format!("<think>{draft}</think>{answer}"),
            _ => format!("Perhaps {draft}</think>\n{answer}"),
        })
    });
    let scratch = Scratch::with_dishes(4);
    scratch.crawl_once(&service, "").exits(0);
    assert_eq!(scratch.column("raw", "concept"), ["dish 0", "dish 1", "dish 2", "dish 3"]);
}

#[test]
fn the_complete_items_of_a_cut_off_reply_are_kept() {
    let service = edited(|call, reply| {
        let tail = if call.name() == "dish 0" { r#", {"concept": "te"#.to_owned() } else { " \n".repeat(9000) };
        let content = stock(call).to_string().replace("]}", &tail);
        reply["choices"][0] = json!({"finish_reason": "length", "message": {"content": content}});
    });
    let scratch = Scratch::with_dishes(2);
    scratch.crawl_once(&service, "").exits(0);
    assert_eq!((service.calls().len(), scratch.count("raw"), scratch.count("rejected")), (2, 2, 0));
}

#[test]
fn a_refusal_or_a_content_filter_is_recorded_and_retried_only_when_asked() {
    let service = Service::new(|call| match call.name() {
        "dish 0" => error(400, "content_filter", "The response was filtered"),
        "dish 1" => {
            json!({"choices": [{"message": {"content": null, "refusal": "I won't."}}]}).to_string().into_response()
        }
        _ => says(stock(call)),
    });
    let scratch = Scratch::with_dishes(3);
    scratch.crawl_once(&service, "").exits(0).warns("refused 2");
    scratch.crawl_once(&service, "").exits(0);
    assert_eq!((service.calls().len(), scratch.count("failed_requests")), (3, 2));
    assert!(scratch.run("status").stdout.contains("Concept: dish 1: refused: I won't."));
    scratch.crawl_once(&Service::helpful(), "--retry-refused").exits(0);
    assert_eq!((scratch.count("raw"), scratch.count("failed_requests")), (3, 0));
}

#[test]
fn limit_headers_of_zero_or_less_are_ignored() {
    let headers = [("x-ratelimit-limit-requests", "-1"), ("x-ratelimit-limit-tokens", "0")];
    let service = Service::new(move |call| (headers, says(stock(call))).into_response());
    let scratch = Scratch::with_dishes(20);
    scratch.crawl_once(&service, "").exits(0);
    assert_eq!(scratch.count("raw"), 20);
}

#[test]
fn a_request_larger_than_the_token_limit_is_an_error() {
    let helpful = Service::helpful();
    Scratch::with_dishes(1).crawl_once(&helpful, "--tpm 100").exits(1).warns("more than the whole limit");
    assert!(helpful.calls().is_empty());
    let announcing = Service::new(|call| ([("x-ratelimit-limit-tokens", "100")], says(stock(call))).into_response());
    Scratch::with_dishes(3).crawl_once(&announcing, "--concurrency 1").exits(1).warns("more than the whole limit");
    let refusing = Service::new(|_| error(429, "rate_limit_exceeded", "Request too large on tokens per min"));
    Scratch::with_dishes(1).crawl_once(&refusing, "").exits(1).warns("--max-output-tokens");
}

#[test]
fn a_server_that_never_answers_is_timed_out_and_retried() {
    let service = Service::with_routes(Router::new(), |call| async move {
        if call.number == 0 {
            std::future::pending::<()>().await;
        }
        says(stock(&call))
    });
    let scratch = Scratch::with_dishes(1);
    scratch.crawl_once(&service, "--timeout 1").exits(0).warns("timed out");
    assert!(scratch.count("raw") == 1 && scratch.count("unknown_cost_attempts") >= 1);
}

#[test]
fn a_body_that_stalls_or_breaks_off_is_retried() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    thread::spawn(move || {
        let body = completion(assertions(&[["tea", "Japan", "Hosts pour tea for guests."]])).to_string();
        let mut held = Vec::new();
        for (number, mut stream) in listener.incoming().flatten().enumerate() {
            let sent = if number < 2 { &body[..9] } else { &body };
            let _ = stream.read(&mut [0; 1 << 16]);
            let _ = write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{sent}", body.len());
            held.extend((number != 1).then_some(stream));
        }
    });
    let scratch = Scratch::with_dishes(1);
    let args = format!("crawl --concepts concepts.txt {ONCE} --model stand-in --base-url {url} --timeout 1");
    scratch.run(&args).exits(0).warns("timed out");
    assert!(scratch.count("raw") == 1 && scratch.count("unknown_cost_attempts") >= 2);
}

#[test]
fn a_bad_key_or_an_unknown_model_stops_at_once_and_says_how_to_fix_it() {
    for (status, hint) in [(401, "OPENAI_API_KEY"), (403, "OPENAI_API_KEY"), (404, "--model")] {
        let service = Service::new(move |_| error(status, "", "not for you"));
        Scratch::with_dishes(50).crawl_once(&service, "--concurrency 1").exits(1).warns("not for you").warns(hint);
        assert_eq!(service.calls().len(), 1);
    }
}

#[test]
fn nothing_listening_stops_and_says_how_to_fix_it_and_costs_nothing() {
    // Bound and not listening, so that no other test's service can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let (scratch, address) = (Scratch::with_dishes(50), socket.local_addr().unwrap());
    let args = format!("crawl --concepts concepts.txt --model stand-in --base-url http://{address}/v1 {PRICED}");
    scratch.run(&args).exits(1).warns("the server is running");
    assert_dollars(scratch.cost(), 0.0);
}

#[test]
fn spend_follows_the_larger_figure_and_later_reservations_cover_it() {
    let service = edited(|_, reply| {
        reply["usage"] = json!({"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 5100});
    });
    let scratch = Scratch::with_dishes(20);
    scratch.crawl_once(&service, "--price-in 0 --price-out 20 --max-cost 0.35 --concurrency 1").exits(3);
    assert_dollars(scratch.cost(), 0.3);
    scratch.crawl_once(&service, "--concurrency 1").exits(3);
    assert_dollars(scratch.cost(), 0.3);
}

#[test]
fn a_subject_that_keeps_failing_is_set_aside_reported_and_asked_next_time() {
    let broken = Service::new(|call| if call.name() == "dish 1" { error(500, "", "oops") } else { says(stock(call)) });
    let scratch = Scratch::with_dishes(3);
    scratch.crawl(&broken, "--samples 1").exits(0).warns("set aside 1").warns("oops");
    assert_eq!((broken.times_asked("dish 1"), broken.times_asked("Japan")), (5, 1));
    assert!(scratch.run("status").stdout.contains("Concept: dish 1: status 500: oops"));

    let mended = Service::helpful();
    scratch.crawl(&mended, "--samples 1").exits(0);
    assert_eq!((mended.subjects(), scratch.count("failed_requests")), (vec!["Concept: dish 1".to_owned()], 0));
}

#[test]
fn a_run_in_which_nothing_succeeds_exits_1_each_time() {
    let failing = Service::new(|_| error(500, "", "oops"));
    let refusing = Service::new(|_| error(400, "content_filter", "filtered"));
    let chatty = Service::new(|_| says("I would rather talk about the weather."));
    for service in [failing, refusing, chatty] {
        let scratch = Scratch::with_dishes(2);
        scratch.crawl_once(&service, "").exits(1);
        scratch.crawl_once(&service, "").exits(1);
    }
}

#[test]
fn a_model_that_never_gives_json_is_not_paid_for_long() {
    let service = Service::new(|_| says("I would rather talk about the weather."));
    Scratch::with_dishes(500).crawl_once(&service, "--concurrency 4").exits(1).warns("holds the JSON");
    assert!(service.calls().len() < 100, "{}", service.calls().len());
}

#[test]
fn an_empty_account_exits_3_and_resumes() {
    for code in ["insufficient_quota", "credit_balance_exhausted"] {
        let service =
            Service::new(move |call| if call.number == 2 { error(429, code, "pay up") } else { says(stock(call)) });
        let scratch = Scratch::with_dishes(5);
        scratch.crawl_once(&service, "--concurrency 1").exits(3).warns("pay up");
        assert_eq!((service.calls().len(), scratch.count("raw")), (3, 2));
        scratch.crawl_once(&service, "").exits(0);
        assert_eq!((service.calls().len(), scratch.count("raw")), (6, 5));
    }
}

#[test]
fn retry_after_is_honoured() {
    let arrivals = Arc::new(Mutex::new(Vec::new()));
    let log = arrivals.clone();
    let service = Service::new(move |call| {
        log.lock().unwrap().push(Instant::now());
        if call.number > 0 {
            return says(stock(call));
        }
        (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "1.2")]).into_response()
    });
    Scratch::with_dishes(1).crawl_once(&service, "").exits(0);
    let arrivals = arrivals.lock().unwrap();
    assert!(arrivals[1] - arrivals[0] >= Duration::from_millis(1200));
}

/// Load can only lengthen a run, so a least time is safe to assert.
#[test]
fn retries_pass_through_the_limiter() {
    let (scratch, service) = (Scratch::with_dishes(1), at_first(4, |_| error(500, "", "oops")));
    let started = Instant::now();
    scratch.crawl_once(&service, "--rpm 120").exits(0);
    assert!(service.calls().len() == 5 && started.elapsed() >= Duration::from_millis(1900));
}

#[test]
fn a_400_for_running_out_of_room_gets_more_room_and_keeps_the_field() {
    let words = r#"{"error": {"message": "Could not finish because max_tokens or model output limit was reached."}}"#;
    let service = at_first(1, move |_| bare_error(400, words));
    Scratch::with_dishes(1).crawl_once(&service, "").exits(0);
    let allowances = Vec::from_iter(service.calls().iter().map(|call| call.body["max_tokens"].as_u64().unwrap()));
    assert_eq!(allowances, [allowances[0], allowances[0] * 4]);
}

#[test]
fn a_fatal_status_does_not_throw_away_the_replies_in_flight() {
    let service = Service::with_routes(Router::new(), |call| async move {
        match call.number {
            1 => tokio::time::sleep(Duration::from_secs(7)).await,
            2 => return bare_error(403, "<html><p>Request blocked.</p></html>"),
            _ => {}
        }
        says(stock(&call))
    });
    let scratch = Scratch::with_dishes(3);
    scratch.crawl_once(&service, "--concurrency 2").exits(1).warns("Request blocked");
    assert_eq!(["raw", "unknown_cost_attempts", "failed_requests"].map(|field| scratch.count(field)), [2, 0, 0]);
}

#[test]
fn a_judge_that_never_gives_json_is_not_paid_for_long() {
    let (scratch, service) = (Scratch::new(), Service::new(|_| says("I would rather talk about the weather.")));
    let rows = (0..3000).map(|at| format!("tea,Zembla {at},Tea is hot.\ntea,Zembla {at},Tea is sweet.\n"));
    scratch.write("rows.csv", format!("concept,culture,assertion\n{}", String::from_iter(rows)));
    scratch.run("import rows.csv").exits(0);
    let ran = scratch.run(&format!("consolidate --concurrency 4 --json {}", service.flags())).exits(0);
    assert_eq!(ran.warns("asked no more").json()["consolidation"]["provisional"], 6000);
    assert!(service.calls().len() < 100, "{}", service.calls().len());
}
