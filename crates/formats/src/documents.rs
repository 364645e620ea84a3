//! Reads the documents that claims are checked against: text and Markdown files, and records of JSONL or Parquet.

mod parquet;
pub mod sentences;

use std::path::Path;

use super::json::{JsonRecords, Object};
use super::source::Source;
use super::{InputError, unpack};

/// A longer document is skipped. The longest Wikipedia articles are under 1 MiB.
pub const MAX_DOCUMENT_BYTES: usize = 8 << 20;
/// What a record calls its text. `assertion` lets a file of claims serve.
const TEXT_FIELDS: [&str; 2] = ["text", "assertion"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Document {
    /// The line or row of a record, from 1. `None` for a whole file.
    pub line: Option<u64>,
    pub title: Option<String>,
    pub url: Option<String>,
    pub culture: Option<String>,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DocumentFormat {
    Text,
    Json,
    Parquet,
}

impl DocumentFormat {
    /// By the file's name.
    pub fn of(path: &Path) -> Option<Self> {
        match unpack::extension(path).as_str() {
            "txt" | "text" | "md" | "markdown" | "" => Some(Self::Text),
            "jsonl" | "ndjson" | "json" => Some(Self::Json),
            "parquet" | "pq" => Some(Self::Parquet),
            _ => None,
        }
    }
}

type Documents = Box<dyn Iterator<Item = Result<Document, InputError>>>;

/// Streams a file's documents. Nothing after an error can be trusted.
pub fn read_documents(path: &Path) -> Result<Documents, InputError> {
    match DocumentFormat::of(path) {
        Some(DocumentFormat::Text) => {
            let text = Source::open(path)?.at_most(MAX_DOCUMENT_BYTES).into_text()?;
            Ok(Box::new([Ok(with_front_matter(text))].into_iter()))
        }
        Some(DocumentFormat::Json) => {
            let mut records = JsonRecords::new(Source::open(path)?);
            Ok(Box::new(std::iter::from_fn(move || records.next(record).transpose())))
        }
        Some(DocumentFormat::Parquet) => Ok(Box::new(parquet::read(path)?)),
        None => {
            Err(InputError::new(path, None, "not text, Markdown, JSONL or Parquet by its name. Convert or rename it."))
        }
    }
}

fn no_text(found: &str) -> String {
    format!("no \"text\" field; found {found}. Add or rename it.")
}

fn filled(value: &str) -> Option<String> {
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn record(object: &Object, line: u64) -> Result<Document, String> {
    let name = TEXT_FIELDS.into_iter().find(|name| object.has(name)).ok_or_else(|| no_text(&object.names()))?;
    let field = |name| Ok::<_, String>(object.text(name)?.as_deref().and_then(filled));
    let text = object.text(name)?.unwrap_or_default().into_owned();
    Ok(Document { line: Some(line), title: field("title")?, url: field("url")?, culture: field("culture")?, text })
}

/// Takes `title`, `url` and `culture` from a block between two lines of hyphens, as Markdown notes have.
fn with_front_matter(text: String) -> Document {
    let block = text.trim_start().strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    let Some((head, body)) = block.filter(|(head, _)| !head.contains("\n\n") && head.contains(':')) else {
        return Document { text, ..Document::default() };
    };
    let field = |name: &str| {
        let (_, value) =
            head.lines().filter_map(|line| line.split_once(':')).find(|it| it.0.eq_ignore_ascii_case(name))?;
        filled(value.trim().trim_matches(['"', '\'']))
    };
    Document { line: None, title: field("title"), url: field("url"), culture: field("culture"), text: body.into() }
}
