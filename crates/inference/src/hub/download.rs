//! Brings one file from the hub into the cache: resumed, retried and checked before it gets its name.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use folkways_core::{Cancelled, Control, Unit};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_RANGE, LOCATION, RANGE};
use reqwest::{Client, Method, Response, StatusCode, Url, redirect};
use secrecy::ExposeSecret;

use super::Hub;
use super::cache::{self, RepositoryCache};
use super::checksums::has_checksum;
use crate::{ModelError, net};

const MAX_ATTEMPTS: u32 = 5;
const MAX_REDIRECTS: usize = 8;
/// The hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

pub fn fetch(
    hub: &Hub,
    cache: &RepositoryCache,
    repository: &str,
    file: &str,
    control: &Control,
) -> Result<PathBuf, ModelError> {
    let failed = |cause| ModelError::Download { what: format!("{file} of {repository}"), cause };
    let endpoint = Url::parse(&format!("{}/", hub.endpoint.trim_end_matches('/')))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| failed("HF_ENDPOINT is not an http or https URL".to_owned()))?;
    let work = || {
        // Redirects are followed here, to read their headers and to decide who sees the token.
        let client = net::client_builder().redirect(redirect::Policy::none()).read_timeout(hub.stall_timeout).build();
        let client = client.map_err(|error| failed(net::root_cause(&error)))?;
        let download = Download { hub, cache, repository, file, control, endpoint, client };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| failed(error.to_string()))?;
        let outcome = runtime.block_on(async {
            tokio::select! {
                biased;
                () = control.cancelled() => Err(Cancelled.into()),
                outcome = download.run() => outcome,
            }
        });
        // A stuck name lookup must not hold up an interrupt.
        runtime.shutdown_background();
        outcome
    };
    // On its own thread this works whether or not the caller is inside a runtime.
    std::thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// What the hub says of a file before sending it.
struct Listing {
    commit: String,
    etag: String,
    size: u64,
    url: Url,
}

enum Fault {
    /// Another attempt may succeed.
    Transient(String),
    /// The hub has said how long to wait.
    RateLimited(Duration),
    Permanent(ModelError),
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        // A signed download URL is a credential.
        Self::Transient(net::root_cause(&error.without_url()))
    }
}

impl From<ModelError> for Fault {
    fn from(error: ModelError) -> Self {
        Self::Permanent(error)
    }
}

struct Download<'a> {
    hub: &'a Hub,
    cache: &'a RepositoryCache,
    repository: &'a str,
    file: &'a str,
    control: &'a Control,
    endpoint: Url,
    client: Client,
}

impl Download<'_> {
    async fn run(&self) -> Result<PathBuf, ModelError> {
        let listing = self.find().await?;
        let _lock = cache::lock(&self.cache.lock_file(&listing.etag), &self.what(), self.control)?;
        let path = self.cache.snapshot(&listing.commit, self.file);
        if !self.hub.is_intact(&path, self.control)? {
            let (blob, partial) = (self.cache.blob(&listing.etag), self.cache.partial_blob(&listing.etag));
            let has_size = blob.is_file() && length_of(&blob) == listing.size;
            if !has_size || !has_checksum(&blob, &listing.etag, self.control)? {
                self.retry(MAX_ATTEMPTS, Some(&partial), async || self.transfer(&listing, &partial).await).await?;
                fs::rename(&partial, &blob).map_err(ModelError::io(&blob))?;
            }
            self.cache.link(&path, self.file, &listing.etag)?;
            self.hub.checksums.issue(&path, &listing.etag);
        }
        if self.cache.pinned.is_some() && self.cache.commit().as_ref() != Some(&listing.commit) {
            let (model, commit) = (self.repository, &listing.commit);
            self.control.notice(format!("the hub lacks the tested revision of {model}, so {commit} is used"));
        }
        self.cache.set_commit(&listing.commit)?;
        Ok(path)
    }

    /// A model may do without a file that a mirror lacks, so once that is known, a lost network does not stop it.
    async fn find(&self) -> Result<Listing, ModelError> {
        let address = format!("{}{}/{}", self.endpoint, self.repository, self.file);
        let is_gap = self.cache.commit().is_some() && self.hub.checksums.has_gap(&address);
        match self.list_in_step(if is_gap { 1 } else { MAX_ATTEMPTS }).await {
            Err(ModelError::Download { .. }) if is_gap => Err(self.absent()),
            Err(absent @ ModelError::NotOnHub { .. }) => {
                self.hub.checksums.set_gap(&address, true);
                Err(absent)
            }
            listing => listing.inspect(|_| self.hub.checksums.set_gap(&address, false)),
        }
    }

    /// Staying at the cached commit keeps a model's files in step. Some mirrors know only `main`.
    async fn list_in_step(&self, attempts: u32) -> Result<Listing, ModelError> {
        if let Some(commit) = self.cache.commit() {
            match self.retry(attempts, None, async || self.list(&commit).await).await {
                Err(ModelError::NotOnHub { .. }) if !self.cache.is_known_absent(self.file) => {}
                listing => return listing,
            }
        }
        self.retry(attempts, None, async || self.list("main").await).await
    }

    /// Repeats `attempt`. One that takes `partial` further than any before it is not counted as a failure.
    async fn retry<T>(
        &self,
        most_failures: u32,
        partial: Option<&Path>,
        attempt: impl AsyncFn() -> Result<T, Fault>,
    ) -> Result<T, ModelError> {
        let length = || partial.map_or(0, length_of);
        let (mut failures, mut furthest) = (0, length());
        loop {
            let (cause, wait) = match attempt().await {
                Ok(value) => return Ok(value),
                Err(Fault::Permanent(error)) => return Err(error),
                Err(Fault::Transient(cause)) => (cause, None),
                Err(Fault::RateLimited(wait)) => ("the hub's rate limit is reached".into(), Some(wait)),
            };
            failures = if length() > furthest { 0 } else { failures + 1 };
            furthest = furthest.max(length());
            if failures == most_failures {
                return Err(self.failed(cause));
            }
            if let Some(wait) = wait {
                self.control.notice(format!("{cause}; waiting {} s, as it asks", wait.as_secs()));
            }
            tokio::time::sleep(wait.unwrap_or(self.hub.first_backoff * (1 << failures.saturating_sub(1)))).await;
        }
    }

    async fn list(&self, revision: &str) -> Result<Listing, Fault> {
        let path = format!("{}/resolve/{revision}/{}", self.repository, self.file);
        let url = self.endpoint.join(&path).map_err(|error| self.failed(error.to_string()))?;
        let (mut commit, mut etag, mut size) = (None, None, None);
        let mut next = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(Method::HEAD, &next, 0).await?;
            commit = commit.or_else(|| identifier(&response, "x-repo-commit"));
            etag = etag.or_else(|| identifier(&response, "x-linked-etag"));
            size = size.or_else(|| header(&response, "x-linked-size")?.parse().ok());
            match redirect_target(&response) {
                Some(target) if commit.is_none() || etag.is_none() || size.is_none() => {
                    next = target;
                    continue;
                }
                Some(_) => {}
                None => {
                    self.check_status(&response)?;
                    etag = etag.or_else(|| identifier(&response, "etag"));
                    size = size.or_else(|| header(&response, "content-length")?.parse().ok());
                }
            }
            let (Some(commit), Some(etag), Some(size)) = (commit, etag, size) else {
                return Err(self.failed("the answer lacks a hub's commit, etag or size".to_owned()).into());
            };
            return Ok(Listing { commit, etag, size, url });
        }
        Err(self.failed("too many redirects".to_owned()).into())
    }

    /// Completes `partial` and checks it. A file that fails the check is removed.
    async fn transfer(&self, listing: &Listing, partial: &Path) -> Result<(), Fault> {
        let mut have = length_of(partial);
        let mut out = cache::open_for_append(partial).map_err(ModelError::io(partial))?;
        if have < listing.size {
            let mut response = self.get(&listing.url, have).await?;
            let resumed = header(&response, CONTENT_RANGE.as_str())
                .is_some_and(|range| range.starts_with(&format!("bytes {have}-")));
            if !resumed {
                out = File::create(partial).map_err(ModelError::io(partial))?;
                have = 0;
            }
            let task = self.control.begin(&format!("Downloading {}", self.what()), listing.size - have, Unit::Bytes);
            while have <= listing.size
                && let Some(chunk) = response.chunk().await?
            {
                out.write_all(&chunk).map_err(ModelError::io(partial))?;
                have += chunk.len() as u64;
                task.advance(chunk.len() as u64);
                self.control.check().map_err(ModelError::from)?;
            }
        }
        if have < listing.size {
            return Err(Fault::Transient(format!("the server sent {have} of {} bytes", listing.size)));
        }
        out.sync_all().map_err(ModelError::io(partial))?;
        drop(out);
        if have > listing.size || !has_checksum(partial, &listing.etag, self.control)? {
            fs::remove_file(partial).map_err(ModelError::io(partial))?;
            return Err(Fault::Transient("what arrived does not match the hub's size and checksum".to_owned()));
        }
        Ok(())
    }

    async fn get(&self, url: &Url, offset: u64) -> Result<Response, Fault> {
        let mut next = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(Method::GET, &next, offset).await?;
            match redirect_target(&response) {
                Some(target) => next = target,
                None => return self.check_status(&response).map(|()| response),
            }
        }
        Err(self.failed("too many redirects".to_owned()).into())
    }

    async fn send(&self, method: Method, url: &Url, offset: u64) -> reqwest::Result<Response> {
        let mut request = self.client.request(method, url.clone()).header(ACCEPT_ENCODING, "identity");
        if let Some(token) = self.hub.token.as_ref().filter(|_| url.origin() == self.endpoint.origin()) {
            request = request.bearer_auth(token.expose_secret());
        }
        if offset > 0 {
            request = request.header(RANGE, format!("bytes={offset}-"));
        }
        request.send().await
    }

    fn check_status(&self, response: &Response) -> Result<(), Fault> {
        let status = response.status();
        let answered = format!("the server answered {status}");
        match status {
            StatusCode::OK | StatusCode::PARTIAL_CONTENT => Ok(()),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN | StatusCode::NOT_FOUND => {
                // Only the hub itself names the commit. A mirror's gap must not be remembered as the model's.
                if let Some(commit) = identifier(response, "x-repo-commit").filter(|_| status == StatusCode::NOT_FOUND)
                {
                    self.cache.record_absent(&commit, self.file);
                }
                Err(self.absent().into())
            }
            StatusCode::TOO_MANY_REQUESTS if let Some(wait) = stated_wait(response) => Err(Fault::RateLimited(wait)),
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => Err(Fault::Transient(answered)),
            _ if status.is_server_error() => Err(Fault::Transient(answered)),
            _ => Err(self.failed(answered).into()),
        }
    }

    fn what(&self) -> String {
        format!("{} of {}", self.file, self.repository)
    }

    fn absent(&self) -> ModelError {
        ModelError::NotOnHub { repository: self.repository.to_owned(), file: self.file.to_owned() }
    }

    fn failed(&self, cause: String) -> ModelError {
        ModelError::Download { what: self.what(), cause }
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// From `ratelimit: "resolvers";r=0;t=20`, else from `retry-after`.
fn stated_wait(response: &Response) -> Option<Duration> {
    let reset = || header(response, "ratelimit")?.split(';').find_map(|part| part.trim().strip_prefix("t="));
    let seconds = reset().or_else(|| header(response, "retry-after"))?.trim().parse().ok()?;
    Some(Duration::from_secs(seconds).min(LONGEST_WAIT))
}

fn identifier(response: &Response, name: &str) -> Option<String> {
    let value = header(response, name)?.trim_start_matches("W/").trim_matches('"');
    cache::is_identifier(value).then(|| value.to_owned())
}

fn redirect_target(response: &Response) -> Option<Url> {
    let location = header(response, LOCATION.as_str()).filter(|_| response.status().is_redirection())?;
    response.url().join(location).ok()
}

fn length_of(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}
