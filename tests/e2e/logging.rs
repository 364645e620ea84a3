//! The log behind `-v` and `RUST_LOG`, and errors' causes.

use std::error::Error;
use std::io;

use crate::support::crawling::*;
use crate::support::*;

const SECRET: &str = "hunter2hunter2";

/// Standard error of a crawl with a key in each place that can hold one. The service echoes them when it fails.
fn log_of(flags: &str, rust_log: &str) -> String {
    let service = Service::new(|call| {
        let echo = ["authorization", "api-key"].map(|name| call.headers[name].to_str().unwrap()).join(" and ");
        match call.name() {
            "dish 0" => error(400, "", &format!("bad request from {echo}")),
            _ => says(stock(call)),
        }
    });
    let scratch = Scratch::with_dishes(2);
    let keys = format!("headers = {{ api-key = 'header-{SECRET}' }}\nbody = {{ api_key = 'body-{SECRET}' }}");
    scratch.write("settings.toml", format!("api_key_env = 'OPENAI_API_KEY'\n{keys}"));
    let model = format!("--model stand-in --base-url {}?key=query-{SECRET} {PRICED}", service.url);
    let args = format!("crawl --json --config settings.toml --concepts concepts.txt {ONCE} {model} {flags}");
    let ran = scratch.run_with(&args, &[("OPENAI_API_KEY", &format!("sk-{SECRET}")), ("RUST_LOG", rust_log)]).exits(0);
    assert_eq!(service.calls()[0].headers["authorization"], format!("Bearer sk-{SECRET}"));
    assert_eq!(ran.json()["requests"], 1);
    ran.stderr
}

#[test]
fn a_detailed_log_has_each_attempt_no_key_and_no_line_of_a_dependency() {
    for log in [log_of("-vv", ""), log_of("", "trace"), log_of("-vvv", "hyper_util=trace,reqwest=trace")] {
        assert!(log.matches(": sending ").count() >= 2 && log.contains("attempt failed"), "{log}");
        assert!(!log.contains(SECRET), "{log}");
        let is_ours = |line: &str| line.contains(" folkways_") || line.starts_with("warning: ");
        assert!(log.lines().all(is_ours), "{log}");
    }
}

#[test]
fn one_v_logs_stages_but_no_requests_and_none_logs_nothing() {
    let (stages, quiet) = (log_of("-v", ""), log_of("", ""));
    assert!(stages.contains("INFO crawl") && !stages.contains("DEBUG"), "{stages}");
    assert!(!quiet.contains("folkways_"), "{quiet}");
}

#[test]
fn an_error_keeps_its_typed_cause_which_v_prints() {
    let scratch = Scratch::new();
    scratch.write("raw.csv", "concept,culture,assertion\ntea,Japan,Tea is drunk.").write("file", "");
    let error = folkways::Dataset::new(scratch.path("file/data")).import(scratch.path("raw.csv")).unwrap_err();
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>()).unwrap();

    scratch.run("import raw.csv -d file/data -v").exits(1).warns(&format!("\ncaused by: {cause}"));
    assert!(!scratch.run("import raw.csv -d file/data").exits(1).stderr.contains("caused by"));
}
