//! Seeds, stock replies and background runs for tests of the crawl and the client.

use std::process::{Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Call, Ran, Scratch, Service, assertions, completion, says};

/// One request for each seed.
pub const ONCE: &str = "--rounds 1 --samples 1 --strategy fixed";
/// A stock reply, of 100 input and 50 output tokens, costs [`REPLY_COST`].
pub const PRICED: &str = "--price-in 10 --price-out 20";
pub const REPLY_COST: f64 = 0.002;

impl Scratch {
    /// A folder whose `concepts.txt` holds "dish 0", "dish 1" and so on.
    pub fn with_dishes(count: usize) -> Self {
        let scratch = Self::new();
        scratch.write("concepts.txt", Vec::from_iter((0..count).map(|at| format!("dish {at}"))).join("\n"));
        scratch
    }

    pub fn crawl(&self, service: &Service, flags: &str) -> Ran {
        self.run(&crawl_args(service, flags))
    }

    pub fn crawl_once(&self, service: &Service, flags: &str) -> Ran {
        self.crawl(service, &format!("{ONCE} {flags}"))
    }

    pub fn start_crawl_once(&self, service: &Service, flags: &str) -> Running {
        let mut command = self.command(&crawl_args(service, &format!("{ONCE} {flags}")));
        Running(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    pub fn count(&self, field: &str) -> u64 {
        self.status()[field].as_u64().unwrap()
    }

    pub fn cost(&self) -> f64 {
        self.status()["cost_usd"].as_f64().unwrap()
    }

    /// One text field of each row of a table, sorted.
    pub fn column(&self, table: &str, field: &str) -> Vec<String> {
        sorted(self.table(table).iter().map(|row| row[field].as_str().unwrap()))
    }
}

pub fn crawl_args(service: &Service, flags: &str) -> String {
    format!("crawl --concepts concepts.txt {} {flags}", service.flags())
}

/// A command in the background. Dropping it kills it.
pub struct Running(Option<Child>);

impl Running {
    pub fn signal(mut self, signal: i32) -> Ran {
        let child = self.0.take().unwrap();
        // SAFETY: the id is that of our own child, which has not been waited for.
        assert_eq!(unsafe { libc::kill(child.id().cast_signed(), signal) }, 0);
        child.wait_with_output().unwrap().into()
    }

    pub fn finish(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

impl Call {
    /// The subject without its label.
    pub fn name(&self) -> &str {
        self.subject().split_once(": ").unwrap().1
    }

    /// The output allowance, under either of its names.
    pub fn max_tokens(&self) -> u64 {
        self.body["max_tokens"].as_u64().or(self.body["max_completion_tokens"].as_u64()).unwrap()
    }
}

impl Service {
    /// Answers every request with its [`stock`] reply.
    pub fn helpful() -> Self {
        Self::new(|call| says(stock(call)))
    }

    /// The last line of each question so far, sorted.
    pub fn subjects(&self) -> Vec<String> {
        sorted(self.calls().iter().map(Call::subject))
    }

    pub fn times_asked(&self, name: &str) -> usize {
        self.calls().iter().filter(|call| call.name() == name).count()
    }
}

/// To a crawl, one assertion on the subject in Japan. To a judge, that all statements agree.
pub fn stock(call: &Call) -> Value {
    if call.schema() == Some("claims") {
        let statements = call.statements();
        let members = Vec::from_iter(1..=statements.len());
        return json!({"claims": [{"members": members, "assertion": statements[0], "opposes": []}]});
    }
    assertions(&[[call.name(), "Japan", &format!("Families share {} at home.", call.name())]])
}

/// Answers with the stock reply, after `edit` has changed its body.
pub fn edited(edit: impl Fn(&Call, &mut Value) + Send + Sync + 'static) -> Service {
    Service::new(move |call| {
        let mut reply = completion(stock(call));
        edit(call, &mut reply);
        reply.to_string().into_response()
    })
}

pub fn out_of_room(call: &Call, reply: &mut Value) {
    reply["choices"][0] = json!({"finish_reason": "length", "message": {"content": ""}});
    reply["usage"] = json!({"prompt_tokens": 100, "completion_tokens": call.max_tokens()});
}

/// An error in OpenAI's form, which asks for almost no wait.
pub fn error(status: u16, code: &str, message: &str) -> Response {
    bare_error(status, json!({"error": {"message": message, "code": code}}))
}

pub fn bare_error(status: u16, body: impl ToString) -> Response {
    (StatusCode::from_u16(status).unwrap(), [("retry-after-ms", "1")], body.to_string()).into_response()
}

pub fn sorted<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut texts = Vec::from_iter(texts.into_iter().map(str::to_owned));
    texts.sort();
    texts
}

#[track_caller]
pub fn assert_dollars(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-7, "{found} is not {expected}");
}
