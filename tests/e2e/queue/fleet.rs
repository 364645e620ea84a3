//! A scratch folder with a database of its own, and the processes that use it.

use std::fs;
use std::ops::Deref;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use axum::Router;
use axum::response::{IntoResponse, Response};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::sync::watch;

use crate::support::crawling::*;
use crate::support::postgres::Postgres;
use crate::support::*;

pub struct Fleet {
    scratch: Scratch,
    pub postgres: Postgres,
}

impl Deref for Fleet {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Fleet {
    pub fn with_dishes(count: usize) -> Self {
        // The server is crashed, and never the machine, so its disk need not be synced.
        Self { scratch: Scratch::with_dishes(count), postgres: Postgres::start(&["fsync=off"]) }
    }

    pub fn queue(&self) -> String {
        format!("--queue {}", self.postgres.url())
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Process { child, stdout, stderr }
    }

    pub fn start(&self, args: &str) -> Process {
        self.spawn(&mut self.command(args))
    }

    pub fn worker(&self, service: &Service, flags: &str) -> Process {
        self.start(&format!("worker {} {} {flags}", self.queue(), service.flags()))
    }

    /// One request for each dish, with no word of where the model is.
    pub fn start_crawl(&self, flags: &str) -> Process {
        self.start(&format!("crawl --concepts concepts.txt --model stand-in {ONCE} {} {flags}", self.queue()))
    }

    pub fn overview(&self) -> Value {
        self.run(&format!("status --json {}", self.queue())).exits(0).json()["queue"].take()
    }

    pub fn workers(&self) -> Vec<Value> {
        self.overview()["workers"].as_array().unwrap().clone()
    }
}

/// A command in the background, whose words can be read meanwhile. Dropping it kills it.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    fn stderr(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }

    /// Waits until it has said this.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        wait_until(|| self.stderr().contains(words));
        self
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the id is that of our own child, which has not been waited for.
        assert_eq!(unsafe { libc::kill(self.child.id().cast_signed(), signal) }, 0);
    }

    #[track_caller]
    pub fn stop(self, signal: i32) -> Ran {
        self.signal(signal);
        self.finish()
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        let deadline = Instant::now() + Duration::from_secs(240);
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return Ran {
                    code: status.code(),
                    stdout: fs::read_to_string(&self.stdout).unwrap(),
                    stderr: self.stderr(),
                };
            }
            assert!(Instant::now() < deadline, "it never ended");
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("process {} said:\n{}", self.child.id(), self.stderr());
        }
    }
}

/// A service that holds each call until its number is below the one that is sent, which is 0 at first.
pub fn held_back(reply: fn(&Call) -> Value) -> (Service, watch::Sender<usize>) {
    let (release, level) = watch::channel(0);
    let service = Service::with_routes(Router::new(), move |call| {
        let mut level = level.clone();
        async move {
            let _ = level.wait_for(|&level| call.number < level).await;
            says(reply(&call))
        }
    });
    (service, release)
}

pub fn slow(milliseconds: u64) -> Service {
    Service::with_routes(Router::new(), move |call| async move {
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        says(stock(&call))
    })
}

pub fn says_exactly(body: Value) -> Response {
    body.to_string().into_response()
}

pub fn total(rows: &[Value], field: &str) -> f64 {
    rows.iter().map(|row| row[field].as_f64().unwrap()).sum()
}
