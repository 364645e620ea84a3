//! A stand-in for an OpenAI-compatible service, whose replies a test scripts.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

/// One request as the service saw it.
#[derive(Clone)]
pub struct Call {
    /// How many came before it.
    pub number: usize,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Call {
    /// The last message, without the line that states the reply's form.
    pub fn question(&self) -> &str {
        let message = self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap();
        message.rsplit_once("\nReply with JSON only").unwrap().0
    }

    /// The question's last line, such as "Concept: tipping".
    pub fn subject(&self) -> &str {
        self.question().lines().last().unwrap()
    }

    pub fn schema(&self) -> Option<&str> {
        self.body["response_format"]["json_schema"]["name"].as_str()
    }

    /// The numbered lines of a judge's prompt.
    pub fn statements(&self) -> Vec<&str> {
        let numbered = self.question().lines().filter_map(|line| line.split_once(". "));
        numbered.filter(|(number, _)| number.parse::<u32>().is_ok()).map(|(_, text)| text).collect()
    }
}

pub struct Service {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    _runtime: Runtime,
}

impl Service {
    pub fn new(reply: impl Fn(&Call) -> Response + Send + Sync + 'static) -> Self {
        Self::with_routes(Router::new(), move |call| std::future::ready(reply(&call)))
    }

    /// `routes` are served beside the chat route, and `reply` may take its time.
    pub fn with_routes<F>(routes: Router, reply: impl Fn(Call) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let (calls, reply) = (Arc::new(Mutex::new(Vec::new())), Arc::new(reply));
        let log = calls.clone();
        let chat = move |headers: HeaderMap, body: String| {
            let mut log = log.lock().unwrap();
            let call = Call { number: log.len(), headers, body: serde_json::from_str(&body).unwrap() };
            log.push(call.clone());
            drop(log);
            reply(call)
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, routes.route("/v1/chat/completions", post(chat))).into_future());
        Self { url, calls, _runtime: runtime }
    }

    /// The flags that name this service, with a model of no known price.
    pub fn flags(&self) -> String {
        format!("--model stand-in --base-url {}", self.url)
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }
}

/// A completion of 100 input and 50 output tokens.
pub fn completion(content: impl ToString) -> Value {
    static COMPLETIONS: AtomicUsize = AtomicUsize::new(0);
    let id = format!("chatcmpl-{}", COMPLETIONS.fetch_add(1, Ordering::Relaxed));
    json!({
        "id": id, "object": "chat.completion", "created": 1, "model": "stand-in",
        "choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": content.to_string()}}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 50, "total_tokens": 150},
    })
}

pub fn says(content: impl ToString) -> Response {
    completion(content).to_string().into_response()
}

/// The content of a crawl reply, from rows of concept, culture and sentence.
pub fn assertions<S: AsRef<str>>(rows: &[[S; 3]]) -> Value {
    let row =
        |row: &[S; 3]| json!({"concept": row[0].as_ref(), "culture": row[1].as_ref(), "assertion": row[2].as_ref()});
    json!({"assertions": Vec::from_iter(rows.iter().map(row))})
}
