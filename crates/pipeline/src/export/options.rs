//! What an export is asked for, and whether that makes sense.

use std::path::Path;

use folkways_core::setting::{
    ALL, BASE_IRI, CHOICES, CONTRADICTED_ONLY, COUNT, CULTURE, FORMAT, LICENSE, SEED, SOURCE_LINES, Setting, TABLE,
    TITLE,
};
use folkways_core::{Error, Result};
use folkways_formats::export::turtle::check_base;
use folkways_settings::ClaimFilter;
use serde::Serialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

/// A kind of row that can be exported.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display, EnumMessage, IntoStaticStr, VariantArray)]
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
#[derive(Debug, Clone, Default)]
pub struct ExportOptions {
    /// The format. Default: by the file's extension, else jsonl.
    pub format: Option<ExportFormat>,
    /// What to write as jsonl, csv or parquet.
    pub table: Table,
    /// Include what is quoted from the user's files: sources' passages and, in norms and replies, lines of transcripts
    /// and speakers' names.
    pub source_lines: bool,
    /// For hub: the licence that you publish under, such as cc-by-4.0. Default: none is stated.
    pub license: Option<String>,
    /// For hub: the dataset's title. Default: the folder's name.
    pub title: Option<String>,
    /// For turtle: what the IRIs of claims, concepts and cultures start with. Default: urn:folkways:.
    pub base_iri: Option<String>,
    /// For chat and mcq: chooses wordings, questions and options. Default: 0.
    pub seed: Option<u64>,
    /// For mcq: options in a question, from 2 to 8. Default: 4.
    pub choices: Option<usize>,
    /// For mcq: stop at this many questions. Default: 1000.
    pub count: Option<usize>,
    /// For mcq: use only wrong options that one of the culture's own claims contradicts.
    pub contradicted_only: bool,
    /// Keep to these cultures and the groups within them.
    pub culture: Vec<String>,
    /// Include flagged claims, those that reviewers rejected, and the rows of other tables that hold their sentences.
    pub all: bool,
    /// Conditions on the claims. Raw assertions go with their claim.
    pub filter: ClaimFilter,
}

impl ExportOptions {
    /// The format for `output`, or for a stream, once every option is known to apply to it.
    pub fn check(&self, output: Option<&Path>) -> Result<ExportFormat> {
        use ExportFormat::{Chat, Csv, Hub, Jsonl, Mcq, Parquet, Turtle};
        let format = self.format.map_or_else(|| output.map_or(Ok(Jsonl), format_of), Ok)?;
        let particular: [(Setting, bool, &[ExportFormat]); 8] = [
            (TABLE, self.table != Table::Claims, &[Jsonl, Csv, Parquet]),
            (LICENSE, self.license.is_some(), &[Hub]),
            (TITLE, self.title.is_some(), &[Hub]),
            (BASE_IRI, self.base_iri.is_some(), &[Turtle]),
            (SEED, self.seed.is_some(), &[Chat, Mcq]),
            (CHOICES, self.choices.is_some(), &[Mcq]),
            (COUNT, self.count.is_some(), &[Mcq]),
            (CONTRADICTED_ONLY, self.contradicted_only, &[Mcq]),
        ];
        if let Some((setting, _, formats)) =
            particular.iter().find(|(_, given, formats)| *given && !formats.contains(&format))
        {
            let formats = Vec::from_iter(formats.iter().map(ToString::to_string)).join(", ");
            return Err(Error::input(format!(
                "{setting} is for {formats}, not for {format}. Leave it out, or change {FORMAT}"
            )));
        }
        self.base_iri.as_deref().map_or(Ok(()), check_base)?;
        let is_filtered = self.filter != ClaimFilter::default();
        let problem = match self.table {
            _ if self.choices.is_some_and(|choices| !(2..=8).contains(&choices)) => {
                format!("{CHOICES} must be from 2 to 8")
            }
            _ if self.count == Some(0) => format!("{COUNT} must be at least 1"),
            Table::Raw | Table::Rejected if self.source_lines => {
                format!("{SOURCE_LINES} is for claims, norms and replies. No other table quotes your files")
            }
            Table::Norms if is_filtered => {
                format!("a norm may be in no claim, so only {CULTURE} and {ALL} filter norms")
            }
            Table::Rejected if is_filtered => {
                format!("rejected assertions are in no claim, so only {CULTURE} and {ALL} filter them")
            }
            Table::Replies if is_filtered || !self.culture.is_empty() => {
                format!("a reply bears on many claims, so replies are exported whole, and only {ALL} filters them")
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
            Err(Error::input(format!("{} is a folder. Name a file in it, or add {FORMAT} hub", output.display())))
        }
        None | Some("jsonl" | "ndjson" | "json") => Ok(ExportFormat::Jsonl),
        Some("csv") => Ok(ExportFormat::Csv),
        Some("parquet" | "pq") => Ok(ExportFormat::Parquet),
        Some("ttl" | "turtle") => Ok(ExportFormat::Turtle),
        Some(other) => Err(Error::input(format!(
            "no format goes with .{other}. End the name with .jsonl, .csv, .parquet or .ttl, or give {FORMAT}"
        ))),
    }
}
