//! Streams raw assertions and consolidated claims out of JSONL, a JSON array or a table.

use std::borrow::Cow;
use std::path::Path;

use folkways_core::{Assertion, Attributes, Flag, one_line};
use serde::{Deserialize, Serialize};

use super::claim_record::{self, Fields, Published};
use super::json::{JsonRecords, Object, looks_like_json};
use super::mapping::how_to_map;
use super::sheet::unmarked;
use super::source::Source;
use super::table::{Row, Table, is_named};
use super::values::{MAX_NAME_CHARS, MAX_SENTENCE_CHARS, check_unrounded, frequency, required};
use super::{InputError, Mapping};

const REQUIRED: [&str; 3] = ["concept", "culture", "assertion"];
const MAX_ATTRIBUTES: usize = 1000;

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
    map: &[Mapping],
) -> Result<impl Iterator<Item = Result<Record, InputError>> + Send + use<>, InputError> {
    Assertions::new(Source::open(path)?.mapped(map))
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
    let cluster = fields.cluster()?;
    let attributes = attributes(fields, cluster.is_some())?;
    let Some(cluster) = cluster else {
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
    let published = Some(Published::read(fields, own, members.is_empty(), attributes.clone())?);
    Ok(Record { line, rows, id, flags: claim_record::flags(fields)?, attributes, published })
}

/// Those that it lists, and its other fields.
fn attributes(fields: &impl Fields, is_claim: bool) -> Result<Attributes, String> {
    let is_export = fields.is_export();
    let mut attributes = claim_record::attributes(fields);
    for (name, value) in fields.all().filter(|(_, value)| !value.trim().is_empty()) {
        let is_among = |names: &[&str], name: &str| names.iter().any(|known| is_named(name, known));
        // A long cell goes on in `NAME_2`.
        let whole = name.rsplit_once('_').filter(|it| it.1.parse::<u32>().is_ok()).map_or(name, |it| it.0);
        let is_read = is_among(&REQUIRED, name)
            || is_among(&["id", "freq", "attributes", "ignore"], name)
            || is_claim && (is_among(&claim_record::FIELDS, whole) || is_among(&claim_record::OF_CLAIMS, whole))
            || is_export && !is_claim && is_among(&claim_record::OF_RAW, whole);
        // pandas writes its row numbers under these.
        let is_index = name.is_empty() || name.starts_with("__index_level_") || name.starts_with("Unnamed: ");
        if !is_read && !is_index {
            let own = name.strip_prefix("attribute_").filter(|_| is_export || is_claim).unwrap_or(name);
            attributes.entry(one_line(own)).or_insert_with(|| value.trim().into());
        }
    }
    if attributes.len() > MAX_ATTRIBUTES {
        return Err(format!(
            "the row has over {MAX_ATTRIBUTES} other fields, which become attributes. Leave some out."
        ));
    }
    Ok(attributes)
}

fn member_of(object: &Object) -> Result<ImportedRow, String> {
    Ok(ImportedRow { assertion: assertion_of(object)?, freq: frequency(&object.text("freq")?.unwrap_or_default())? })
}

fn assertion_of(object: &Object) -> Result<Assertion, String> {
    let [concept, culture, text] = REQUIRED.map(|name| match object.text(name)? {
        None if !object.has(name) => {
            Err(format!("no \"{name}\" field; found {}. {}", object.names(), how_to_map(name)))
        }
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
    fn all(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.fields()
    }

    fn is_export(&self) -> bool {
        self.has("id") && self.raw("source").is_ok_and(|it| it.is_some_and(|source| source.contains("\"kind\"")))
    }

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
    names: Vec<String>,
    /// Folkways wrote it, so a long cell goes on in `NAME_2`, `NAME_3` and so on.
    is_export: bool,
    /// Formulas are marked as text.
    is_marked: bool,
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
        Ok(Self { positions, names: table.names.clone(), is_export, is_marked: is_export && !table.is_exact() })
    }
}

struct Cells<'a> {
    row: &'a Row,
    columns: &'a Columns,
}

impl Cells<'_> {
    fn cell(&self, at: usize) -> Cow<'_, str> {
        if self.columns.is_marked { unmarked(self.row.get(at)).into() } else { self.row.get(at).into() }
    }

    fn get(&self, name: &str) -> Cow<'_, str> {
        let cell = |&at: &usize| self.cell(at);
        match self.columns.positions.iter().find(|column| column.0 == name).map(|column| &column.1[..]) {
            None => "".into(),
            Some([only]) => cell(only),
            Some(parts) => String::from_iter(parts.iter().map(cell)).into(),
        }
    }
}

impl Fields for Cells<'_> {
    fn all(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        self.columns.names.iter().enumerate().map(|(at, name)| (name.as_str(), self.cell(at)))
    }

    fn is_export(&self) -> bool {
        self.columns.is_export
    }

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
