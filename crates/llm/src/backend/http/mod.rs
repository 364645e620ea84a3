//! The transport for OpenAI-compatible services: async-openai over an HTTP layer of our own.
//!
//! The crate's own layer retries past the limiter, has no timeout, and loses the status of an unusual error.

mod headers;

use std::sync::Arc;
use std::time::Duration;

use async_openai::Client;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use folkways_core::{Error, Result};
use folkways_inference::net;
use folkways_settings::ProviderRow;
use serde_json::value::RawValue;
use tokio::runtime::Runtime;
use tokio::time::{Instant, timeout_at};

use crate::backend::transport::{Attempt, ReplyHandle, Transport};
use crate::model::Model;
use crate::model::endpoint::Endpoint;
use crate::rate_limit::limiter::{Limits, RateLimit};
use crate::reply::fault::{Fault, FaultKind};

const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_FILE_BYTES: usize = 2 << 30;
const FILE_TIMEOUT: Duration = Duration::from_secs(3600);
/// A connection that breaks sooner, with no byte of a reply, was turned away and is not billed.
const TURNED_AWAY_WITHIN: Duration = Duration::from_millis(500);
/// A request that the service says is waiting may take this many timeouts, up to the longest that DeepSeek holds one.
const TIMEOUTS_WHILE_HELD: u32 = 10;
const LONGEST_HOLD: Duration = Duration::from_secs(11 * 60);

pub struct Service {
    pub client: Arc<Client<Endpoint>>,
    model: Arc<Model>,
    /// Always there until the drop.
    runtime: Option<Runtime>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", .0.message)]
struct Failed(Fault);

struct HttpLayer {
    http: reqwest::Client,
    endpoint: Endpoint,
    timeout: Duration,
    rate_limit: Arc<RateLimit>,
}

impl Service {
    /// Limits that replies announce are passed to `rate_limit`.
    pub fn start(model: &Model, endpoint: &Endpoint, rate_limit: Arc<RateLimit>) -> Result<Self> {
        let cannot_start = |error: &(dyn std::error::Error + 'static)| {
            Error::service(format!("cannot start the HTTP client: {}", net::root_cause(error)))
        };
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .map_err(|error| cannot_start(&error))?;
        // HTTP/2 would put every request on one connection, which servers limit to about a hundred at a time.
        // A redirect would carry extra headers, which may be keys, to a host that the user did not name.
        let builder = net::client_builder().http1_only().redirect(reqwest::redirect::Policy::none());
        let http = builder.build().map_err(|error| cannot_start(&error))?;
        let layer =
            Arc::new(HttpLayer { http: http.clone(), endpoint: endpoint.clone(), timeout: model.timeout, rate_limit });
        let client = Client::build(http, endpoint.clone()).with_http_service(tower::service_fn(
            move |factory: HttpRequestFactory| {
                let layer = layer.clone();
                async move {
                    let exchanged = layer.exchange(factory.build().await?).await;
                    exchanged.map_err(|fault| OpenAIError::Boxed(Box::new(Failed(fault))))
                }
            },
        ));
        Ok(Self { client: Arc::new(client), model: Arc::new(model.clone()), runtime: Some(runtime) })
    }

    pub fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("the runtime is taken only on drop")
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // A lookup of a name cannot be cancelled, and must not hold up the exit.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Transport for Service {
    fn send(&self, attempt: Attempt, mut handle: ReplyHandle) {
        let (client, model) = (self.client.clone(), self.model.clone());
        handle.start(Fault::new(FaultKind::Lost, "abandoned in flight"));
        self.runtime().spawn(async move {
            let body = attempt.params.body(&model, &attempt.request, attempt.max_tokens);
            handle.finish(match client.chat().create_byot::<_, Box<RawValue>>(body).await {
                Ok(body) => Ok(Box::<str>::from(body).into()),
                Err(OpenAIError::JSONDeserialize(_, body)) => Ok(body),
                Err(error) => Err(fault_of(error)),
            });
        });
    }
}

pub fn fault_of(error: OpenAIError) -> Fault {
    match error {
        OpenAIError::Boxed(boxed) => match boxed.downcast::<Failed>() {
            Ok(failed) => failed.0,
            Err(other) => Fault::new(FaultKind::Invalid, other.to_string()),
        },
        OpenAIError::JSONDeserialize(_, body) => Fault::from_reply(200, &body, None),
        OpenAIError::Reqwest(error) => Fault::new(FaultKind::Invalid, net::root_cause(&error.without_url())),
        other => Fault::new(FaultKind::Invalid, other.to_string()),
    }
}

impl HttpLayer {
    /// Reads the whole body under the timeout, and takes the keys out of it.
    async fn exchange(&self, request: reqwest::Request) -> Result<reqwest::Response, Fault> {
        let is_file = request.url().path().rsplit('/').take(3).any(|segment| segment == "files");
        let (timeout, most) = if is_file { (FILE_TIMEOUT, MAX_FILE_BYTES) } else { (self.timeout, MAX_REPLY_BYTES) };
        let timed_out = || Fault::new(FaultKind::TimedOut, format!("timed out after {} s", timeout.as_secs_f64()));
        let broken = |error: reqwest::Error, kind| {
            let error = error.without_url();
            match error.is_connect() {
                true => Fault::new(FaultKind::Unreachable, format!("cannot connect: {}", net::root_cause(&error))),
                false => Fault::new(kind, format!("the connection broke: {}", net::root_cause(&error))),
            }
        };
        let started = Instant::now();
        let (mut deadline, held_until) = (started + timeout, started + LONGEST_HOLD.min(timeout * TIMEOUTS_WHILE_HELD));
        let mut response = match timeout_at(deadline, self.http.execute(request)).await.map_err(|_| timed_out())? {
            Ok(response) => response,
            Err(error) if started.elapsed() < TURNED_AWAY_WITHIN => return Err(broken(error, FaultKind::Transient)),
            Err(error) => return Err(broken(error, FaultKind::Dropped)),
        };
        let mut limits = headers::limits(response.headers());
        limits.requests.take_if(|_| ProviderRow::of(self.endpoint.provider).daily_requests);
        self.rate_limit.learn(limits);
        let status = response.status();
        tracing::debug!(status = status.as_u16(), service = self.endpoint.address(), "HTTP response");

        let (mut bytes, mut is_held) = (Vec::new(), false);
        loop {
            match timeout_at(deadline, response.chunk()).await {
                Ok(Ok(Some(chunk))) if bytes.len() + chunk.len() <= most => {
                    is_held = (bytes.is_empty() || is_held) && is_keep_alive(&chunk);
                    if is_held {
                        deadline = Instant::now().min(held_until) + timeout;
                    }
                    bytes.extend_from_slice(&chunk);
                }
                Ok(Ok(None)) => break,
                // An error's status says enough without the rest of its body.
                _ if !status.is_success() => break,
                Ok(Ok(Some(_))) => {
                    return Err(Fault::new(FaultKind::Lost, format!("the reply is over {} MiB", most >> 20)));
                }
                Ok(Err(error)) => return Err(broken(error, FaultKind::Dropped)),
                Err(_) => return Err(timed_out()),
            }
        }
        let body =
            String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        let body = self.endpoint.redact(body, status.is_success());
        if !status.is_success() {
            let fault = Fault::from_reply(status.as_u16(), &body, headers::wait(response.headers()));
            self.learn_from(&fault);
            return Err(fault);
        }
        if is_held && !is_file {
            return Err(Fault::new(FaultKind::Transient, "the service held the request, and never began on it"));
        }
        Ok(http::Response::new(body).into())
    }

    /// A refusal over tokens, while we keep to the known limit, shows that the service counts more than we do.
    fn learn_from(&self, fault: &Fault) {
        let is_over_tokens = fault.kind == FaultKind::RateLimited && fault.message.to_lowercase().contains("token");
        if is_over_tokens && self.rate_limit.limits().tokens.is_some() && self.endpoint.provider.is_none() {
            self.rate_limit.learn(Limits { counts_sum: true, ..Limits::default() });
        }
    }
}

/// Blank lines, or an event stream's comments.
fn is_keep_alive(chunk: &[u8]) -> bool {
    chunk.split(|&byte| byte == b'\n').all(|line| line.trim_ascii().is_empty() || line.starts_with(b": "))
}
