//! A stand-in for an OpenAI-compatible service: one thread, on loopback, with its own limits and its own bill.
//!
//! Each second of its clock, counted from the first request, allows a sixtieth of each limit and carries nothing
//! over. A request that would pass either share gets a 429, and counts against that second all the same.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::sleep;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::routing::post;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;

use crate::Result;
use crate::wording::Assertion;

const BYTES_A_TOKEN: usize = 4;
const REFUSAL: &str = r#"{"error":{"message":"Rate limit reached","type":"requests","code":"rate_limit_exceeded"}}"#;

/// By the minute.
#[derive(Clone, Copy)]
pub struct Limits {
    pub requests: u64,
    pub tokens: u64,
}

#[derive(Clone, Default)]
pub struct Terms {
    pub limits: Option<Limits>,
    /// Whether replies carry `x-ratelimit-*` and `retry-after-ms`.
    pub announces: bool,
    /// Replies take a uniform time in this range. An empty one means at once.
    pub delay_ms: Range<u64>,
    /// How many replies it works on at once. Other requests wait their turn.
    pub slots: Option<usize>,
    /// Bills each reply's whole output allowance, which is the worst case for a cap.
    pub bills_allowance: bool,
}

/// What the stand-in's model is asked.
pub struct Question<'a> {
    /// How many requests were accepted before it.
    pub number: u64,
    pub body: &'a [u8],
    /// The prompt's last line, such as "Concept: tipping".
    pub subject: &'a str,
}

#[derive(Clone, Copy, Default)]
pub struct Load {
    pub requests: u64,
    pub tokens: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Second {
    pub offered: Load,
    pub accepted: Load,
}

/// A request is billed when it is accepted, whether or not anyone waits for its reply.
#[derive(Default)]
pub struct Ledger {
    pub first_request: Option<Instant>,
    pub first_body: Bytes,
    pub seconds: Vec<Second>,
    pub accepted: u64,
    pub refused: u64,
    pub billed_tokens: u64,
    pub most_in_flight: u64,
    in_flight: u64,
}

type Model = Box<dyn Fn(&Question<'_>) -> Vec<Assertion> + Send + Sync>;

struct Service {
    terms: Terms,
    model: Model,
    slots: Semaphore,
    ledger: Mutex<Ledger>,
}

pub struct StandIn {
    pub url: String,
    service: Arc<Service>,
    _runtime: Runtime,
}

impl StandIn {
    pub fn start(
        terms: Terms,
        model: impl Fn(&Question<'_>) -> Vec<Assertion> + Send + Sync + 'static,
    ) -> Result<Self> {
        let slots = Semaphore::new(terms.slots.unwrap_or(Semaphore::MAX_PERMITS));
        let service = Arc::new(Service { terms, model: Box::new(model), slots, ledger: Mutex::default() });
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(async {
            let socket = tokio::net::TcpSocket::new_v4()?;
            socket.bind(([127, 0, 0, 1], 0).into())?;
            socket.listen(4096)
        })?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let routes = Router::new().route("/v1/chat/completions", post(chat)).with_state(service.clone());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, service, _runtime: runtime })
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.service.ledger()
    }

    /// The requests accepted, once those that a dead client left in its sockets have been read.
    pub fn accepted_in_the_end(&self) -> u64 {
        loop {
            let before = self.ledger().accepted;
            sleep(Duration::from_millis(60));
            if self.ledger().accepted == before {
                return before;
            }
        }
    }
}

#[derive(Deserialize)]
struct Chat<'a> {
    #[serde(borrow)]
    messages: Vec<Message<'a>>,
    #[serde(alias = "max_completion_tokens")]
    max_tokens: u64,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Cow<'a, str>,
}

#[derive(Serialize)]
struct Content {
    assertions: Vec<Assertion>,
}

impl Service {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("nothing panics under the lock")
    }

    /// Counts a request of `tokens`. It gives the request's number if it is accepted, and the reply's headers.
    fn admit(&self, tokens: u64, body: &Bytes) -> (Option<u64>, HeaderMap) {
        let mut ledger = self.ledger();
        if ledger.first_request.is_none() {
            ledger.first_body = body.clone();
        }
        let elapsed = ledger.first_request.get_or_insert_with(Instant::now).elapsed();
        ledger.seconds.resize(elapsed.as_secs() as usize + 1, Second::default());
        let second = &mut ledger.seconds[elapsed.as_secs() as usize];
        let with_this = |load: Load| Load { requests: load.requests + 1, tokens: load.tokens + tokens };
        let offered = with_this(second.offered);
        second.offered = offered;
        let fits = |limits: Limits| offered.requests * 60 <= limits.requests && offered.tokens * 60 <= limits.tokens;
        let is_accepted = self.terms.limits.is_none_or(fits);

        let mut headers = HeaderMap::new();
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        if let Some(limits) = self.terms.limits.filter(|_| self.terms.announces) {
            headers.insert("x-ratelimit-limit-requests", limits.requests.into());
            headers.insert("x-ratelimit-limit-tokens", limits.tokens.into());
            if !is_accepted {
                headers.insert("retry-after-ms", (1000 - elapsed.subsec_millis()).into());
            }
        }
        if !is_accepted {
            ledger.refused += 1;
            return (None, headers);
        }
        second.accepted = with_this(second.accepted);
        ledger.accepted += 1;
        (Some(ledger.accepted - 1), headers)
    }
}

/// Counts a request as in flight until its reply goes out or its connection breaks.
struct InFlight<'a>(&'a Service);

impl<'a> InFlight<'a> {
    fn bill(service: &'a Service, tokens: u64) -> Self {
        let mut ledger = service.ledger();
        ledger.billed_tokens += tokens;
        ledger.in_flight += 1;
        ledger.most_in_flight = ledger.most_in_flight.max(ledger.in_flight);
        Self(service)
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.ledger().in_flight -= 1;
    }
}

async fn chat(State(service): State<Arc<Service>>, body: Bytes) -> (StatusCode, HeaderMap, String) {
    let chat: Chat<'_> = match serde_json::from_slice(&body) {
        Ok(chat) => chat,
        Err(error) => return (StatusCode::BAD_REQUEST, HeaderMap::new(), error.to_string()),
    };
    let input = chat.messages.iter().map(|message| message.content.len()).sum::<usize>().div_ceil(BYTES_A_TOKEN) as u64;
    let (number, headers) = service.admit(input.max(chat.max_tokens), &body);
    let Some(number) = number else { return (StatusCode::TOO_MANY_REQUESTS, headers, REFUSAL.into()) };

    // The last line states the reply's form.
    let subject = chat.messages.last().and_then(|message| message.content.lines().nth_back(1)).unwrap_or_default();
    let assertions = (service.model)(&Question { number, body: &body, subject });
    let content = serde_json::to_string(&Content { assertions }).expect("it holds only text");
    let terms = &service.terms;
    let output = if terms.bills_allowance { chat.max_tokens } else { content.len().div_ceil(BYTES_A_TOKEN) as u64 };
    let _in_flight = InFlight::bill(&service, input + output);
    if !terms.delay_ms.is_empty() {
        let _slot = service.slots.acquire().await;
        let delay = Xoshiro256PlusPlus::seed_from_u64(number).gen_range(terms.delay_ms.clone());
        tokio::time::sleep(Duration::from_millis(delay)).await;
    }
    let (content, total) = (serde_json::to_string(&content).expect("it is text"), input + output);
    let reply = format!(
        r#"{{"id":"chatcmpl-{number:024}","object":"chat.completion","created":1,"model":"stand-in","choices":[{{"index":0,"finish_reason":"stop","message":{{"role":"assistant","content":{content}}}}}],"usage":{{"prompt_tokens":{input},"completion_tokens":{output},"total_tokens":{total}}}}}"#
    );
    (StatusCode::OK, headers, reply)
}
