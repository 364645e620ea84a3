//! What an export is asked for, and whether that makes sense.

use std::path::Path;

use clap::{Args, ValueEnum};
use folkways_core::{Error, Result};
use folkways_formats::export::turtle::check_base;
use folkways_settings::ClaimFilter;
use serde::Serialize;

/// A kind of row that can be exported.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Table {
    /// Claims with their members, as in assertions.jsonl
    #[default]
    Claims,
    /// Each kept occurrence, with its source
    Raw,
    /// What the filter turned away, with the reason
    Rejected,
    /// Each prompt and its reply, with its cost
    Replies,
    /// Norms that were found in conversations, with or without a culture
    Norms,
}

/// The form of an export.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum ExportFormat {
    /// One JSON object a line
    Jsonl,
    /// A table that is safe in a spreadsheet
    Csv,
    /// Typed columns and nested lists
    Parquet,
    /// RDF
    Turtle,
    /// A folder for the Hugging Face hub: Parquet, Croissant metadata and a data card
    Hub,
    /// Conversations to train on, as JSON Lines
    Chat,
    /// A multiple-choice benchmark, as JSON Lines; it runs the local models
    Mcq,
}

/// What to export, and how. The default is the claims of `assertions.jsonl`.
#[derive(Debug, Clone, Default, Args)]
#[non_exhaustive]
pub struct ExportOptions {
    /// The format [default: by the file's extension, else jsonl]
    #[arg(long)]
    pub format: Option<ExportFormat>,
    /// What to write as jsonl, csv or parquet
    #[arg(long, default_value = "claims")]
    pub table: Table,
    /// norms, replies: include lines of transcripts, speakers' names, and explanations that may quote them
    #[arg(long)]
    pub source_lines: bool,
    /// hub: the licence that you publish under, such as cc-by-4.0 [default: none is stated]
    #[arg(long, alias = "licence", value_name = "ID")]
    pub license: Option<String>,
    /// hub: the dataset's title [default: the folder's name]
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// turtle: what the IRIs of claims, concepts and cultures start with [default: urn:folkways:]
    #[arg(long, value_name = "IRI")]
    pub base_iri: Option<String>,
    /// chat, mcq: chooses wordings, questions and options [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// mcq: options in a question, from 2 to 8 [default: 4]
    #[arg(long, value_name = "N")]
    pub choices: Option<usize>,
    /// mcq: stop at this many questions [default: 1000]
    #[arg(long, value_name = "N")]
    pub count: Option<usize>,
    /// mcq: use only wrong options that one of the culture's own claims contradicts
    #[arg(long)]
    pub contradicted_only: bool,
    /// Keep to this culture and the groups within it; repeat it for several
    #[arg(long, value_name = "NAME", help_heading = "Filter")]
    pub culture: Vec<String>,
    /// Include flagged claims, those that reviewers rejected, and the rows of other tables that hold their sentences
    #[arg(long, conflicts_with_all = ["flagged", "review"], help_heading = "Filter")]
    pub all: bool,
    /// Conditions on the claims. Raw assertions go with their claim.
    #[command(flatten)]
    pub filter: ClaimFilter,
}

impl ExportOptions {
    /// The format for `output`, or for a stream, once every option is known to apply to it.
    pub fn check(&self, output: Option<&Path>) -> Result<ExportFormat> {
        use ExportFormat::{Chat, Csv, Hub, Jsonl, Mcq, Parquet, Turtle};
        let format = self.format.map_or_else(|| output.map_or(Ok(Jsonl), format_of), Ok)?;
        let particular: [(&str, bool, &[ExportFormat]); 8] = [
            ("--table", self.table != Table::Claims, &[Jsonl, Csv, Parquet]),
            ("--license", self.license.is_some(), &[Hub]),
            ("--title", self.title.is_some(), &[Hub]),
            ("--base-iri", self.base_iri.is_some(), &[Turtle]),
            ("--seed", self.seed.is_some(), &[Chat, Mcq]),
            ("--choices", self.choices.is_some(), &[Mcq]),
            ("--count", self.count.is_some(), &[Mcq]),
            ("--contradicted-only", self.contradicted_only, &[Mcq]),
        ];
        if let Some((flag, _, formats)) =
            particular.iter().find(|(_, given, formats)| *given && !formats.contains(&format))
        {
            let formats = Vec::from_iter(formats.iter().map(ToString::to_string)).join(", ");
            return Err(Error::input(format!(
                "{flag} is for {formats}, not for {format}. Leave it out, or change --format"
            )));
        }
        self.base_iri.as_deref().map_or(Ok(()), check_base)?;
        let is_filtered = self.filter != ClaimFilter::default();
        let problem = match self.table {
            _ if self.choices.is_some_and(|choices| !(2..=8).contains(&choices)) => "--choices must be from 2 to 8",
            _ if self.count == Some(0) => "--count must be at least 1",
            Table::Claims | Table::Raw | Table::Rejected if self.source_lines => {
                "--source-lines is for --table norms and --table replies. No other table holds any"
            }
            Table::Norms if is_filtered => "a norm may be in no claim, so only --culture and --all filter norms",
            Table::Rejected if is_filtered => {
                "rejected assertions are in no claim, so only --culture and --all filter them"
            }
            Table::Replies if is_filtered || !self.culture.is_empty() => {
                "a reply bears on many claims, so replies are exported whole, and only --all filters them"
            }
            _ => return Ok(format),
        };
        Err(Error::input(problem))
    }

    pub fn claim_filter(&self) -> ClaimFilter {
        let ClaimFilter { flagged, review, .. } =
            if self.all { ClaimFilter::everything() } else { self.filter.clone() };
        ClaimFilter { flagged, review, ..self.filter.clone() }
    }
}

fn format_of(output: &Path) -> Result<ExportFormat> {
    let extension = output.extension().map(|extension| extension.to_string_lossy().to_lowercase());
    match extension.as_deref() {
        _ if output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator) => {
            Err(Error::input(format!("{} is a folder. Name a file in it, or add --format hub", output.display())))
        }
        None | Some("jsonl" | "ndjson" | "json") => Ok(ExportFormat::Jsonl),
        Some("csv") => Ok(ExportFormat::Csv),
        Some("parquet" | "pq") => Ok(ExportFormat::Parquet),
        Some("ttl" | "turtle") => Ok(ExportFormat::Turtle),
        Some(other) => Err(Error::input(format!(
            "no format goes with .{other}. End the name with .jsonl, .csv, .parquet or .ttl, or give --format"
        ))),
    }
}
