//! A stand-in for the Batch API: files, batches, their list and their results.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::{DefaultBodyLimit, Multipart, Path, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};

use super::crawling::{error, stock};
use super::{Call, Service, completion, json_lines, says};

/// What becomes of one request of a batch.
pub enum Line {
    Answered,
    /// With this completion.
    Body(Value),
    Error(u16, &'static str),
    NotReached,
}

/// What becomes of a batch.
pub enum Ending {
    /// Its last status, and one line for each request.
    Ends(&'static str, Vec<Line>),
    QueueFull,
    NoOutputFile,
}

impl Ending {
    pub fn completed(calls: &[Call]) -> Self {
        Self::Ends("completed", calls.iter().map(|_| Line::Answered).collect())
    }
}

/// Where the service goes quiet or fails, until a test says otherwise.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Hitch {
    #[default]
    None,
    HangsBeforeCreating,
    HangsAfterCreating,
    FailsOnceAfterCreating,
    StaysInProgress,
    HasOnlyFiles,
    KnowsNoBatch,
    RedirectsFiles,
    HasLostFiles,
}

#[derive(Default)]
pub struct Ledger {
    pub hitch: Hitch,
    pub creations_asked: usize,
    pub polls: usize,
    /// Answers every direct request.
    pub direct: Option<fn(&Call) -> Response>,
    pub sent_directly: usize,
    /// The requests of each batch that was made.
    pub submitted: Vec<Vec<Call>>,
    files: Vec<String>,
    batches: Vec<Value>,
}

type Script = Box<dyn Fn(usize, &[Call]) -> Ending + Send + Sync>;
type Shared = Arc<(Mutex<Ledger>, Script)>;

pub struct BatchService {
    /// It answers direct requests too, once a file is uploaded. Until then it is like a deployment for batches only.
    pub service: Service,
    shared: Shared,
}

impl BatchService {
    /// `script` is given each batch's number and requests.
    pub fn new(script: impl Fn(usize, &[Call]) -> Ending + Send + Sync + 'static) -> Self {
        let shared: Shared = Arc::new((Mutex::default(), Box::new(script)));
        let routes = Router::new()
            .route("/v1/files", post(upload))
            .route("/v1/files/{id}/content", get(content))
            .route("/v1/batches", post(create).get(list))
            .route("/v1/batches/{id}", get(retrieve))
            .route("/v1/batches/{id}/cancel", post(cancel))
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let state = shared.clone();
        let direct = move |call: Call| {
            let mut ledger = state.0.lock().unwrap();
            let reply = match ledger.direct {
                Some(reply) => reply(&call),
                None if ledger.files.is_empty() => return std::future::ready(error(400, "", "batches only")),
                None => says(stock(&call)),
            };
            ledger.sent_directly += 1;
            std::future::ready(reply)
        };
        Self { service: Service::with_routes(routes, direct), shared }
    }

    pub fn with_hitch(hitch: Hitch) -> Self {
        let api = Self::new(|_, calls| Ending::completed(calls));
        api.ledger().hitch = hitch;
        api
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.shared.0.lock().unwrap()
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.ledger().submitted.iter().map(Vec::len).collect()
    }
}

impl Ledger {
    fn add_file(&mut self, text: String) -> String {
        self.files.push(text);
        format!("file-{}", self.files.len() - 1)
    }

    fn add_batch(&mut self, file: &str, script: &Script) -> Value {
        let requests = json_lines(&self.files[number_in(file)]);
        let call = |(number, line): (usize, &Value)| {
            assert_eq!((&line["method"], &line["url"]), (&json!("POST"), &json!("/v1/chat/completions")));
            Call { number, headers: HeaderMap::new(), body: line["body"].clone() }
        };
        let calls = Vec::from_iter(requests.iter().enumerate().map(call));
        let id = format!("batch-{}", self.batches.len());
        let mut batch = json!({"id": id, "input_file_id": file, "status": "completed"});
        match script(self.batches.len(), &calls) {
            Ending::QueueFull => {
                batch["status"] = "failed".into();
                batch["errors"] =
                    json!({"data": [{"code": "token_limit_exceeded", "message": "Enqueued token limit reached"}]});
            }
            Ending::NoOutputFile => batch["request_counts"] = json!({"completed": calls.len()}),
            Ending::Ends(status, lines) => {
                let (mut output, mut errors) = (Vec::new(), Vec::new());
                // Backwards, since results come in any order.
                for ((request, call), line) in requests.iter().zip(&calls).zip(lines).rev() {
                    let (file, response, problem) = match line {
                        Line::Answered => {
                            (&mut output, json!({"status_code": 200, "body": completion(stock(call))}), None)
                        }
                        Line::Body(body) => (&mut output, json!({"status_code": 200, "body": body}), None),
                        Line::Error(status, message) => {
                            (&mut errors, json!({"status_code": status, "body": {"error": {"message": message}}}), None)
                        }
                        Line::NotReached => {
                            (&mut errors, Value::Null, Some(json!({"code": format!("batch_{status}")})))
                        }
                    };
                    file.push(json!({"custom_id": request["custom_id"], "response": response, "error": problem}));
                }
                batch["status"] = status.into();
                batch["request_counts"] = json!({"completed": output.len(), "failed": errors.len()});
                for (field, lines) in [("output_file_id", output), ("error_file_id", errors)] {
                    let text = Vec::from_iter(lines.iter().map(Value::to_string)).join("\n");
                    batch[field] = json!((!text.is_empty()).then(|| self.add_file(text)));
                }
            }
        }
        self.submitted.push(calls);
        self.batches.push(batch);
        json!({"id": id, "input_file_id": file, "status": "validating"})
    }
}

fn number_in(id: &str) -> usize {
    id.split_once('-').unwrap().1.parse().unwrap()
}

async fn upload(State(shared): State<Shared>, mut form: Multipart) -> String {
    let mut fields = HashMap::new();
    while let Some(field) = form.next_field().await.unwrap() {
        fields.insert(field.name().unwrap().to_owned(), field.text().await.unwrap());
    }
    assert_eq!(fields["purpose"], "batch");
    json!({"id": shared.0.lock().unwrap().add_file(fields.remove("file").unwrap())}).to_string()
}

async fn content(State(shared): State<Shared>, Path(id): Path<String>) -> Response {
    let ledger = shared.0.lock().unwrap();
    match ledger.hitch {
        Hitch::RedirectsFiles => error(302, "", "elsewhere"),
        Hitch::HasLostFiles if ledger.batches.len() == 1 => error(404, "", "no such file"),
        _ => ledger.files[number_in(&id)].clone().into_response(),
    }
}

async fn create(State(shared): State<Shared>, body: String) -> Response {
    let reply = {
        let request: Value = serde_json::from_str(&body).unwrap();
        let mut ledger = shared.0.lock().unwrap();
        ledger.creations_asked += 1;
        match ledger.hitch {
            Hitch::HasOnlyFiles => Some(error(404, "not_found", "no such route")),
            Hitch::HangsBeforeCreating => None,
            hitch => {
                let batch = ledger.add_batch(request["input_file_id"].as_str().unwrap(), &shared.1);
                match hitch {
                    Hitch::HangsAfterCreating => None,
                    Hitch::FailsOnceAfterCreating if ledger.creations_asked == 1 => Some(error(502, "", "bad gateway")),
                    _ => Some(batch.to_string().into_response()),
                }
            }
        }
    };
    match reply {
        Some(reply) => reply,
        None => std::future::pending().await,
    }
}

/// Another user's batch fills the first page, so that paging is needed.
async fn list(State(shared): State<Shared>, uri: axum::http::Uri) -> Response {
    let ledger = shared.0.lock().unwrap();
    let page = match uri.query().is_some_and(|query| query.contains("after=other")) {
        _ if ledger.hitch == Hitch::HasOnlyFiles => return error(404, "not_found", "no such route"),
        true => json!({"data": ledger.batches, "has_more": false}),
        false => json!({"data": [{"id": "other", "status": "completed", "input_file_id": "x"}], "has_more": true}),
    };
    page.to_string().into_response()
}

async fn cancel(State(shared): State<Shared>, Path(id): Path<String>) -> String {
    shared.0.lock().unwrap().hitch = Hitch::None;
    json!({"id": id, "status": "cancelling"}).to_string()
}

async fn retrieve(State(shared): State<Shared>, Path(id): Path<String>) -> Response {
    let mut ledger = shared.0.lock().unwrap();
    ledger.polls += 1;
    match ledger.hitch {
        Hitch::StaysInProgress => json!({"id": id, "status": "in_progress"}).to_string().into_response(),
        Hitch::KnowsNoBatch => error(404, "", "no such batch"),
        _ => ledger.batches[number_in(&id)].to_string().into_response(),
    }
}
