//! The calls and records of OpenAI's Batch API.

use std::time::Duration;

use async_openai::error::OpenAIError;
use async_openai::traits::{AsyncTryFrom, RequestOptionsBuilder};
use folkways_core::{Cancelled, Control};
use reqwest::multipart::{Form, Part};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::backend::http::{Service, fault_of};
use crate::hint::Hint;
use crate::reply::fault::{Fault, FaultKind};
use crate::reply::normalise::finite;
use crate::request::params::ChatBody;

const CHAT_PATH: &str = "/v1/chat/completions";
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);
/// Tries of one call. A server that has never answered gets few; one that has gets about an hour.
const FIRST_TRIES: u32 = 4;
const LATER_TRIES: u32 = 70;

pub struct BatchApi<'a> {
    service: Service,
    control: &'a Control,
    has_answered: bool,
}

/// A request's `custom_id`, and its reply's body.
pub type LineResult = (String, Result<String, Fault>);

pub enum CallError {
    Cancelled,
    Failed(Fault),
}

impl From<Cancelled> for CallError {
    fn from(_: Cancelled) -> Self {
        Self::Cancelled
    }
}

#[derive(Serialize)]
pub struct InputLine<'a> {
    custom_id: String,
    method: &'static str,
    url: &'static str,
    body: ChatBody<'a>,
}

impl<'a> InputLine<'a> {
    pub fn new(custom_id: String, body: ChatBody<'a>) -> Self {
        Self { custom_id, method: "POST", url: CHAT_PATH, body }
    }
}

#[derive(Serialize)]
struct NewBatch<'a> {
    input_file_id: &'a str,
    endpoint: &'static str,
    completion_window: &'static str,
}

/// The crate's own upload gives the file no content type, which Azure refuses.
#[derive(Clone)]
struct Upload(Vec<u8>);

impl AsyncTryFrom<Upload> for Form {
    type Error = OpenAIError;

    async fn try_from(upload: Upload) -> Result<Self, OpenAIError> {
        let file = Part::bytes(upload.0).file_name("folkways.jsonl").mime_str("application/json")?;
        Ok(Self::new().text("purpose", "batch").part("file", file))
    }
}

#[derive(Deserialize)]
struct Uploaded {
    id: String,
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Remote>,
    has_more: Option<bool>,
}

/// A batch as the service describes it.
#[derive(Deserialize)]
pub struct Remote {
    pub id: String,
    pub status: BatchStatus,
    input_file_id: Option<String>,
    output_file_id: Option<String>,
    error_file_id: Option<String>,
    request_counts: Option<Counts>,
    errors: Option<Errors>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BatchStatus {
    // Azure's guide writes some of these with capitals.
    #[serde(alias = "Completed")]
    Completed,
    #[serde(alias = "Failed")]
    Failed,
    #[serde(alias = "Expired")]
    Expired,
    #[serde(alias = "Cancelled", alias = "canceled")]
    Cancelled,
    #[serde(other)]
    Working,
}

#[derive(Deserialize)]
struct Counts {
    completed: Option<usize>,
}

#[derive(Deserialize)]
struct Errors {
    data: Option<Vec<Problem>>,
}

#[derive(Deserialize, Serialize)]
struct Problem {
    code: Option<String>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct OutputLine {
    custom_id: String,
    response: Option<LineResponse>,
    error: Option<Problem>,
}

#[derive(Deserialize)]
struct LineResponse {
    status_code: Option<u16>,
    body: Option<Box<RawValue>>,
}

impl Remote {
    /// How many requests the service says that it answered, and so billed.
    pub fn completed(&self) -> usize {
        self.request_counts.as_ref().and_then(|counts| counts.completed).unwrap_or(0)
    }

    /// Why the whole batch failed.
    pub fn fault(&self) -> Fault {
        let first = self.errors.iter().flat_map(|errors| errors.data.iter().flatten()).next();
        first.map_or_else(
            || Fault::new(FaultKind::Transient, "the batch failed, with no reason given"),
            |problem| problem.fault(400),
        )
    }
}

impl Problem {
    fn fault(&self, status: u16) -> Fault {
        match self.code.as_deref() {
            Some(code @ "token_limit_exceeded") => {
                Fault::new(FaultKind::RateLimited, self.message.as_deref().unwrap_or(code))
            }
            _ => Fault::from_reply(status, &folkways_core::to_json(self), None),
        }
    }
}

impl OutputLine {
    /// `None` for a request that the batch ended before it got to.
    fn result(self) -> Option<LineResult> {
        let result = match (self.response, self.error) {
            (_, Some(Problem { code: Some(code), .. })) if matches!(&*code, "batch_expired" | "batch_cancelled") => {
                return None;
            }
            (Some(LineResponse { status_code, body: Some(body) }), _) => match status_code.unwrap_or(200) {
                200..300 => Ok(Box::<str>::from(body).into()),
                status => Err(Fault::from_reply(status, body.get(), None)),
            },
            (_, problem) => Err(problem?.fault(200)),
        };
        Some((self.custom_id, result))
    }
}

impl<'a> BatchApi<'a> {
    pub fn new(service: Service, control: &'a Control) -> Self {
        Self { service, control, has_answered: false }
    }

    pub fn upload(&mut self, lines: Vec<u8>) -> Result<String, CallError> {
        let request = Upload(lines);
        let client = self.service.client.clone();
        self.retried(async || client.files().create_byot::<_, Uploaded>(request.clone()).await).map(|file| file.id)
    }

    /// Makes the batch for `file`, unless `maybe_made` and an earlier try did. A reply can be lost after the
    /// service has acted, so each further try looks first.
    pub fn create(&mut self, file: &str, mut maybe_made: bool) -> Result<Remote, CallError> {
        let client = self.service.client.clone();
        self.retried(async || {
            let mut after: Option<String> = None;
            while maybe_made {
                let query: Vec<_> =
                    [("limit", "100")].into_iter().chain(after.as_deref().map(|id| ("after", id))).collect();
                let page: Page = client.batches().query(&query)?.list_byot().await?;
                let last = page.data.last().map(|batch| batch.id.clone());
                if let Some(made) = page.data.into_iter().find(|batch| batch.input_file_id.as_deref() == Some(file)) {
                    return Ok(made);
                }
                maybe_made = page.has_more == Some(true) && last.is_some() && last != after;
                after = last;
            }
            maybe_made = true;
            client
                .batches()
                .create_byot(NewBatch { input_file_id: file, endpoint: CHAT_PATH, completion_window: "24h" })
                .await
        })
    }

    pub fn retrieve(&mut self, id: &str) -> Result<Remote, CallError> {
        let client = self.service.client.clone();
        self.retried(async || client.batches().retrieve_byot(id).await)
    }

    /// Asks the service to stop a batch, unless it has ended.
    pub fn cancel(&mut self, id: &str) -> Result<(), CallError> {
        if self.retrieve(id)?.status != BatchStatus::Working {
            return Ok(());
        }
        let client = self.service.client.clone();
        match self.retried(async || client.batches().cancel_byot::<_, Remote>(id).await) {
            Err(_) if self.retrieve(id)?.status != BatchStatus::Working => Ok(()),
            asked => asked.map(drop),
        }
    }

    /// The result of each request that an ended batch got to, by its `custom_id`.
    pub fn results(&mut self, batch: &Remote) -> Result<Vec<LineResult>, CallError> {
        let client = self.service.client.clone();
        let mut results = Vec::new();
        for file in [&batch.error_file_id, &batch.output_file_id].into_iter().flatten().filter(|id| !id.is_empty()) {
            let bytes = match self.retried(async || client.files().content(file).await) {
                // The key sees the batch, so the service has deleted this file.
                Err(CallError::Failed(fault)) if fault.kind == FaultKind::Fatal(Hint::BadName) => {
                    self.control.notice(format!("a file of {} is gone ({}); asking again", batch.id, fault.message));
                    continue;
                }
                bytes => bytes?,
            };
            let text = String::from_utf8_lossy(&bytes);
            let lines = text.lines().filter_map(|line| serde_json::from_str(&finite(line)).ok());
            results.extend(lines.filter_map(OutputLine::result));
        }
        Ok(results)
    }

    pub fn sleep(&self, wait: Duration) -> Result<(), Cancelled> {
        self.unless_cancelled(async { tokio::time::sleep(wait).await })
    }

    fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Cancelled> {
        self.service.runtime().block_on(async {
            tokio::select! {
                biased;
                () = self.control.cancelled() => Err(Cancelled),
                value = work => Ok(value),
            }
        })
    }

    fn retried<T>(&mut self, mut call: impl AsyncFnMut() -> Result<T, OpenAIError>) -> Result<T, CallError> {
        let mut backoff = Duration::from_millis(250);
        let mut tries = if self.has_answered { LATER_TRIES } else { FIRST_TRIES };
        loop {
            tries -= 1;
            match self.unless_cancelled(call())?.map_err(fault_of) {
                Ok(value) => {
                    self.has_answered = true;
                    return Ok(value);
                }
                Err(fault) if fault.is_retryable() && tries > 0 => {
                    if backoff >= Duration::from_secs(4) {
                        self.control
                            .notice(format!("the Batch API is failing ({}); {tries} more tries", fault.message));
                    }
                    self.sleep(fault.wait.unwrap_or(backoff))?;
                }
                Err(fault) => return Err(CallError::Failed(fault)),
            }
            backoff = (backoff * 2).min(LONGEST_BACKOFF);
        }
    }
}
