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
use serde_json::value::RawValue;
use tokio::runtime::Runtime;

use crate::backend::transport::{Attempt, ReplyHandle, Transport};
use crate::model::Model;
use crate::model::endpoint::Endpoint;
use crate::rate_limit::limiter::RateLimit;
use crate::reply::fault::{Fault, FaultKind};

const MAX_REPLY_BYTES: usize = 4 << 20;
const MAX_FILE_BYTES: usize = 2 << 30;
const FILE_TIMEOUT: Duration = Duration::from_secs(3600);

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
    async fn exchange(&self, mut request: reqwest::Request) -> Result<reqwest::Response, Fault> {
        let is_file = request.url().path().rsplit('/').take(3).any(|segment| segment == "files");
        let (timeout, most) = if is_file { (FILE_TIMEOUT, MAX_FILE_BYTES) } else { (self.timeout, MAX_REPLY_BYTES) };
        *request.timeout_mut() = Some(timeout);
        let broken = |error: reqwest::Error| {
            let error = error.without_url();
            match (error.is_connect(), error.is_timeout()) {
                (true, _) => Fault::new(FaultKind::Unreachable, format!("cannot connect: {}", net::root_cause(&error))),
                (_, true) => Fault::new(FaultKind::TimedOut, format!("timed out after {} s", timeout.as_secs_f64())),
                _ => Fault::new(FaultKind::Lost, format!("the connection broke: {}", net::root_cause(&error))),
            }
        };
        let mut response = self.http.execute(request).await.map_err(broken)?;
        self.rate_limit.learn(headers::limits(response.headers()));
        let status = response.status();
        tracing::debug!(status = status.as_u16(), service = self.endpoint.address(), "HTTP response");
        let mut bytes = Vec::new();
        loop {
            match response.chunk().await {
                Ok(Some(chunk)) if bytes.len() + chunk.len() <= most => bytes.extend_from_slice(&chunk),
                Ok(None) => break,
                // An error's status says enough without the rest of its body.
                _ if !status.is_success() => break,
                Ok(Some(_)) => {
                    return Err(Fault::new(FaultKind::Lost, format!("the reply is over {} MiB", most >> 20)));
                }
                Err(error) => return Err(broken(error)),
            }
        }
        let body =
            String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        let body = self.endpoint.redact(body, status.is_success());
        if !status.is_success() {
            return Err(Fault::from_reply(status.as_u16(), &body, headers::wait(response.headers())));
        }
        Ok(http::Response::new(body).into())
    }
}
