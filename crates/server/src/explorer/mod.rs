//! The explorer: pages and a JSON API over one dataset.
//!
//! Each of `views` loads one value, which is sent as JSON or rendered as a page. `background` does the slow work on
//! other threads.

mod access;
mod actions;
mod background;
mod catalogue;
mod connections;
mod guard;
mod layout;
mod listener;
mod openapi;
mod problem;
mod request_context;
mod routes;
mod state;
mod views;

use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use access::Access;
use folkways_core::{Control, Error, Result};
pub use listener::{Explorer, ServeOptions};
use state::AppState;

/// Requests that may read the store at once. Others wait their turn.
const WORKERS: usize = 16;

/// Answers until `control` is cancelled.
fn serve(listener: TcpListener, app: AppState, control: &Control) -> Result<()> {
    let failed = |error| Error::storage(format!("the server cannot start: {error}"));
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(2).max_blocking_threads(WORKERS).enable_all().build().map_err(failed)?;
    listener.set_nonblocking(true).map_err(failed)?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) }).map_err(failed)?;
    let app = Arc::new(app);
    thread::scope(|scope| {
        background::start(scope, &app, control);
        runtime.block_on(connections::accept(listener, routes::all(&app), control));
        // It waits for verdicts that are being written, so that the claims' file has them all.
        drop(runtime);
    });
    app.publish()
}
