//! Serves search over the Model Context Protocol. Standard output carries the protocol and no more.

mod messages;
mod server;

use folkways_core::Control;
use folkways_pipeline::dataset::Dataset;
use folkways_settings::{ClaimFilter, Settings};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use server::Server;

/// Serves until the client closes our standard input. `filter` applies to every search.
pub fn serve(
    dataset: Dataset,
    settings: Settings,
    filter: ClaimFilter,
    control: &Control,
) -> Result<(), Box<dyn std::error::Error>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(session(Server::new(dataset, settings, filter, control.clone())));
    control.cancel();
    served
}

async fn session(server: Server) -> Result<(), Box<dyn std::error::Error>> {
    server.warm_up();
    match server.serve(rmcp::transport::stdio()).await {
        Ok(session) => _ = session.waiting().await?,
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
