//! The `--html` flag of the commands that have a report.

use std::path::PathBuf;

use folkways_core::{Error, Result};
use folkways_pipeline::dataset::{Dataset, write_file};

use super::terminal::complain;

#[derive(clap::Args)]
pub struct HtmlFlag {
    /// Also write a report with charts, as one file that needs no other
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl HtmlFlag {
    pub fn is_given(&self) -> bool {
        self.html.is_some()
    }

    /// Refuses a bad place for the report, before the work is done.
    pub fn check(&self, dataset: &Dataset, may_replace: bool) -> Result<()> {
        self.html.iter().try_for_each(|file| dataset.check_destination(file, may_replace))
    }

    pub fn write(&self, page: impl FnOnce() -> String) -> Result<()> {
        let Some(file) = &self.html else { return Ok(()) };
        write_file(file, |out| {
            out.write_all(page().as_bytes()).map_err(|error| Error::storage(&error).with_source(error))
        })?;
        complain("", format!("wrote {}", file.display()));
        Ok(())
    }
}
