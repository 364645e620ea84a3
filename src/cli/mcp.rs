//! `folkways mcp`: serves search over the Model Context Protocol.

use folkways_core::Error;
use folkways_pipeline::dataset::{Dataset, Query};
use folkways_settings::Settings;

use super::flags::FilterFlags;
use super::terminal::complain;
use super::{Exit, Globals, progress};

const EXAMPLE: &str = r#"Example, in a client's configuration:
  {"mcpServers": {"folkways": {"command": "folkways", "args": ["mcp", "--dataset", "/path/to/dataset"]}}}

The filter applies to every search that the agent makes."#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Args {
    #[command(flatten)]
    filter: FilterFlags,
}

pub fn run(args: &Args, globals: &Globals, settings: Settings) -> Result<Exit, Error> {
    let dataset = Dataset::new(&globals.dataset);
    let mut trial = Query::new("any text");
    trial.filter = args.filter.options();
    dataset.check_query(&trial)?;

    let served = folkways_server::mcp::serve(dataset, settings, args.filter.options(), &progress::control());
    Ok(served.map_or_else(
        |error| {
            complain("error: ", format!("the MCP session failed: {error}. This command is for an MCP client to start"));
            Exit::Failed
        },
        |()| Exit::Done,
    ))
}
