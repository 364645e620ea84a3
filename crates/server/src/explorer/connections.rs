//! Accepts connections, and bounds how many there are and how long a slow client may keep one.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use folkways_core::Control;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};

const MAX_CONNECTIONS: u32 = 512;
/// The request line and the headers together.
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// How long a client has to send a request's head, and then its body.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a request may take to be answered and read.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
/// How long responses in progress may take once the server stops.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

pub async fn accept(listener: TcpListener, routes: Router, control: &Control) {
    // Where the limit cannot be raised, further clients wait in the listener's queue.
    let _ = rlimit::increase_nofile_limit(u64::from(MAX_CONNECTIONS) * 2);
    let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    let accepting = async {
        while let Ok(permit) = Arc::clone(&permits).acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let (routes, control) = (routes.clone(), control.clone());
            tokio::spawn(async move {
                serve_connection(stream, routes, &control).await;
                drop(permit);
            });
        }
    };
    tokio::select! {
        () = accepting => {}
        () = control.cancelled() => {}
    }
    drop(listener);
    let _ = timeout(SHUTDOWN_GRACE, permits.acquire_many(MAX_CONNECTIONS)).await;
}

async fn serve_connection(stream: TcpStream, routes: Router, control: &Control) {
    let _ = stream.set_nodelay(true);
    let (routes, asked) = (TowerToHyperService::new(routes), Notify::new());
    let service = service_fn(|request| {
        asked.notify_one();
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    loop {
        tokio::select! {
            _ = &mut connection => return,
            () = sleep(REQUEST_TIMEOUT) => return,
            () = asked.notified() => {}
            () = control.cancelled() => break,
        }
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}
