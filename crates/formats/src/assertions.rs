//! Streams raw assertions and consolidated claims out of JSONL, a JSON array, CSV or TSV.

use std::borrow::Cow;
use std::path::Path;

use folkways_core::{Assertion, Attributes, Flag};
use serde::{Deserialize, Serialize};

use super::InputError;
use super::claim_record::{self, Fields, Published};
use super::json::{JsonRecords, Object, looks_like_json};
use super::sheet::unmarked;
use super::source::Source;
use super::table::{Row, Table};
use super::values::{MAX_NAME_CHARS, MAX_SENTENCE_CHARS, check_unrounded, frequency, required};

const REQUIRED: [&str; 3] = ["concept", "culture", "assertion"];

/// One raw assertion from a user's file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImportedRow {
    /// The wording as given, without outer spaces.
    pub assertion: Assertion,
    /// How often it was seen; at least 1.
    pub freq: u64,
}

/// One row or object of a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The line on which it starts.
    pub line: u64,
    /// The members of its cluster, or the record itself if it has none. Never empty.
    pub rows: Vec<ImportedRow>,
    pub id: Option<String>,
    pub flags: Vec<Flag>,
    /// They hold for each of its rows.
    pub attributes: Attributes,
    /// What else it says, if it has a `cluster`.
    pub published: Option<Published>,
}

/// Reads records one at a time, in flat memory. The iterator ends after its first error.
pub fn read_assertions(
    path: &Path,
) -> Result<impl Iterator<Item = Result<Record, InputError>> + Send + use<>, InputError> {
    Assertions::new(Source::open(path)?)
}

/// Reads raw assertions from text that is already in memory. `label` names it in errors.
pub fn parse_assertions(label: &Path, text: &str) -> Result<Vec<ImportedRow>, InputError> {
    let records: Vec<Record> =
        Assertions::new(Source::from_bytes(label, text.as_bytes()))?.collect::<Result<_, _>>()?;
    Ok(records.into_iter().flat_map(|record| record.rows).collect())
}

enum Records {
    Json(JsonRecords),
    Table(Table, Columns),
}

pub(super) struct Assertions {
    /// `None` once the file has ended or failed.
    records: Option<Records>,
    first: Option<Record>,
}

impl Assertions {
    pub fn new(mut source: Source) -> Result<Self, InputError> {
        let path = source.path().to_owned();
        let mut records = if looks_like_json(&mut source)? {
            Records::Json(JsonRecords::new(source))
        } else {
            let (table, _) = Table::with_columns(source, REQUIRED)?;
            let columns = Columns::of(&table)?;
            Records::Table(table, columns)
        };
        // Reading one record now refuses a wrong or empty file before the caller changes anything.
        let Some(first) = records.read()? else {
            let problem = "the file has no rows. Add some, each with a concept, a culture and an assertion.";
            return Err(InputError::new(&path, None, problem));
        };
        Ok(Self { records: Some(records), first: Some(first) })
    }
}

impl Iterator for Assertions {
    type Item = Result<Record, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.first.take().map(Ok).or_else(|| self.records.as_mut()?.read().transpose());
        if !matches!(next, Some(Ok(_))) {
            self.records = None;
        }
        next
    }
}

impl Records {
    fn read(&mut self) -> Result<Option<Record>, InputError> {
        match self {
            Self::Json(records) => records.next(|object, line| record(object, assertion_of(object)?, line)),
            Self::Table(table, columns) => {
                let Some(row) = table.next_row()? else { return Ok(None) };
                let cells = Cells { row: &row, columns };
                let read = checked(REQUIRED.map(|name| cells.get(name))).and_then(|own| record(&cells, own, row.line));
                read.map(Some).map_err(|problem| table.error(row.line, problem))
            }
        }
    }
}

fn record(fields: &impl Fields, own: Assertion, line: u64) -> Result<Record, String> {
    // A raw row's other fields may hold anything.
    let id = fields.text("id").ok().flatten().map(|id| id.trim().to_owned()).filter(|id| !id.is_empty());
    let freq = fields.text("freq")?.unwrap_or_default();
    let attributes = claim_record::attributes(fields);
    let Some(cluster) = fields.cluster()? else {
        let rows = vec![ImportedRow { assertion: own, freq: frequency(&freq)? }];
        return Ok(Record {
            line,
            rows,
            id,
            flags: claim_record::flags(fields).unwrap_or_default(),
            attributes,
            published: None,
        });
    };
    id.as_deref().map_or(Ok(()), check_unrounded)?;
    let member = |(member, number): (&Object, usize)| {
        member_of(member).map_err(|problem| format!("in member {number} of \"cluster\", {problem}"))
    };
    let members: Vec<Object> = serde_json::from_str(&cluster).map_err(|_| {
        "the \"cluster\" list must hold objects, in JSON. If it means something else, rename it.".to_owned()
    })?;
    let mut rows = members.iter().zip(1..).map(member).collect::<Result<Vec<_>, _>>()?;
    if members.is_empty() {
        rows.push(ImportedRow { assertion: own.clone(), freq: frequency(&freq)? });
    }
    let published = Some(Published::read(fields, own, members.is_empty())?);
    Ok(Record { line, rows, id, flags: claim_record::flags(fields)?, attributes, published })
}

fn member_of(object: &Object) -> Result<ImportedRow, String> {
    Ok(ImportedRow { assertion: assertion_of(object)?, freq: frequency(&object.text("freq")?.unwrap_or_default())? })
}

fn assertion_of(object: &Object) -> Result<Assertion, String> {
    let [concept, culture, text] = REQUIRED.map(|name| match object.text(name)? {
        None if !object.has(name) => Err(format!("no \"{name}\" field; found {}. Add or rename it.", object.names())),
        value => Ok(value.unwrap_or_default()),
    });
    checked([concept?, culture?, text?])
}

fn checked([concept, culture, text]: [Cow<'_, str>; 3]) -> Result<Assertion, String> {
    Ok(Assertion {
        concept: required("concept", &concept, MAX_NAME_CHARS)?.to_owned(),
        culture: required("culture", &culture, MAX_NAME_CHARS)?.to_owned(),
        text: required("assertion", &text, MAX_SENTENCE_CHARS)?.to_owned(),
    })
}

impl Fields for Object<'_> {
    fn text(&self, name: &str) -> Result<Option<Cow<'_, str>>, String> {
        Object::text(self, name)
    }

    fn json(&self, name: &str) -> Result<Option<Cow<'_, str>>, String> {
        Ok(self.raw(name)?.map(Cow::from))
    }

    fn cluster(&self) -> Result<Option<Cow<'_, str>>, String> {
        Ok(self.json("cluster")?.filter(|cluster| cluster.starts_with('[')))
    }
}

/// Where a table has each field.
struct Columns {
    positions: Vec<(&'static str, Vec<usize>)>,
    /// Folkways wrote it, so formulas are marked as text, and a long cell goes on in `NAME_2`, `NAME_3` and so on.
    is_export: bool,
}

impl Columns {
    fn of(table: &Table) -> Result<Self, InputError> {
        let has = |name| !matches!(table.column(&[name]), Ok(None));
        let is_export = has("id") && (has("cluster") && has("conflicts") || has("source_kind"));
        let mut positions = Vec::new();
        for name in REQUIRED.into_iter().chain(["freq"]).chain(claim_record::FIELDS) {
            let first = match table.column(&[name]) {
                Err(_) if claim_record::FIELDS.contains(&name) && !has("cluster") => None,
                found => found?,
            };
            let further = (2..).map_while(|part| table.column(&[&format!("{name}_{part}")]).ok().flatten());
            positions
                .extend(first.map(|first| (name, [first].into_iter().chain(further.filter(|_| is_export)).collect())));
        }
        Ok(Self { positions, is_export })
    }
}

struct Cells<'a> {
    row: &'a Row,
    columns: &'a Columns,
}

impl Cells<'_> {
    fn get(&self, name: &str) -> Cow<'_, str> {
        let cell = |&at: &usize| match self.row.get(at) {
            text if self.columns.is_export => Cow::Owned(unmarked(text)),
            text => text.into(),
        };
        match self.columns.positions.iter().find(|column| column.0 == name).map(|column| &column.1[..]) {
            None => "".into(),
            Some([only]) => cell(only),
            Some(parts) => String::from_iter(parts.iter().map(cell)).into(),
        }
    }
}

impl Fields for Cells<'_> {
    fn text(&self, name: &str) -> Result<Option<Cow<'_, str>>, String> {
        Ok(Some(self.get(name)).filter(|text| !text.is_empty()))
    }

    fn json(&self, name: &str) -> Result<Option<Cow<'_, str>>, String> {
        self.text(name)
    }

    /// A label such as "7" or "[food]" is some other kind of cluster.
    fn cluster(&self) -> Result<Option<Cow<'_, str>>, String> {
        let is_list = |cell: &str| cell.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
        Ok(self.text("cluster")?.filter(|cell| is_list(cell)))
    }
}
