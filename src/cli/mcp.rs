//! `folkways mcp`: serves search over the Model Context Protocol. Standard output carries the protocol and no more.

mod messages;
mod server;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use super::terminal::complain;
use super::{Cli, Exit, progress};
use crate::dataset::{Dataset, Query};
use crate::error::Error;
use crate::settings::{ClaimFilter, Settings};
use server::Server;

const EXAMPLE: &str = r#"Example, in a client's configuration:
  {"mcpServers": {"folkways": {"command": "folkways", "args": ["mcp", "--dataset", "/path/to/dataset"]}}}

The filter applies to every search that the agent makes."#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    filter: ClaimFilter,
}

pub fn run(args: &Args, cli: &Cli, settings: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&cli.dataset);
    let mut trial = Query::new("any text");
    trial.filter = args.filter.clone();
    dataset.check_query(&trial)?;

    let control = progress::control();
    let server = Server::new(dataset, settings, args.filter.clone(), control.clone());
    let served =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Box::from).and_then(|runtime| {
            let served = runtime.block_on(serve(server));
            control.cancel();
            served
        });
    Ok(served.map_or_else(
        |error| {
            complain("error: ", format!("the MCP session failed: {error}. This command is for an MCP client to start"));
            Exit::Failed
        },
        |()| Exit::Done,
    ))
}

/// Serves until the client closes our standard input.
async fn serve(server: Server) -> Result<(), Box<dyn std::error::Error>> {
    server.warm_up();
    match server.serve(rmcp::transport::stdio()).await {
        Ok(session) => _ = session.waiting().await?,
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(error.into()),
    }
    Ok(())
}
