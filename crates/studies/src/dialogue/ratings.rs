//! The sheet on which people compare two texts, and what they wrote in it.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use folkways_core::spelling_key;
use folkways_formats::error::quoted;
use folkways_formats::{Cell, InputError, SheetWriter, read_sheet};
use serde::Serialize;

const ITEM: &str = "item";
const RATER: &str = "rater";
const COMMENT: &str = "comment";
const BAD_LINES_NAMED: usize = 20;

/// What two texts are compared on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Criterion {
    /// It sounds like people talking.
    Naturalness,
    /// It fits the narrative and what was said before.
    Consistency,
    /// It has concrete detail, and would not fit just any conversation.
    Specificity,
    /// It shows understanding of and respect for the cultures, without stereotyping.
    CulturalSensitivity,
    /// It is the better text, all things considered.
    OverallQuality,
}

impl Criterion {
    pub const ALL: [Self; 5] =
        [Self::Naturalness, Self::Consistency, Self::Specificity, Self::CulturalSensitivity, Self::OverallQuality];

    /// Each criterion with its meaning, one a line. People and models read the same words.
    pub fn rubric() -> String {
        let meaning = |criterion| match criterion {
            Self::Naturalness => "it sounds like people talking",
            Self::Consistency => "it fits the narrative and what was said before",
            Self::Specificity => "it has concrete detail, and would not fit just any conversation",
            Self::CulturalSensitivity => "it understands and respects the cultures, without stereotyping",
            Self::OverallQuality => "it is the better text, all things considered",
        };
        Self::ALL.map(|criterion| format!("{criterion}: {}.", meaning(criterion))).join("\n")
    }
}

/// Which of two texts is better, by where it stood.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick {
    A,
    B,
    Tie,
}

impl Pick {
    /// Numbers are refused, since "1" could be a side or a grade.
    pub fn read(text: &str) -> Option<Self> {
        let text = spelling_key(text);
        match text.trim_matches([' ', '"', '\'', '.', '*']).trim_start_matches("text").trim_start() {
            "a" => Some(Self::A),
            "b" => Some(Self::B),
            "tie" | "=" | "same" | "equal" | "both" | "neither" | "draw" => Some(Self::Tie),
            _ => None,
        }
    }
}

pub struct BlankRow {
    pub item: String,
    pub narrative: String,
    pub texts: [String; 2],
}

pub struct RatedRow {
    pub line: u64,
    pub item: String,
    /// Blank if the sheet names nobody.
    pub rater: String,
    pub picks: BTreeMap<Criterion, Pick>,
    has_comment: bool,
}

pub fn write_blank(out: &mut dyn Write, rows: &[BlankRow]) -> io::Result<()> {
    let criteria = Criterion::ALL.map(<&str>::from);
    let header = [&[ITEM, "narrative", "text A", "text B"][..], &criteria, &[RATER, COMMENT, "how to rate"]].concat();
    let mut guide =
        Some(format!("Under each criterion write which text is better: A, B or tie.\n{}", Criterion::rubric()));
    let mut sheet = SheetWriter::new(out, &header)?;
    for BlankRow { item, narrative, texts: [a, b] } in rows {
        let shown = [item, narrative, a, b].map(|text| Cell::text(text.as_str()));
        let to_fill = (0..criteria.len() + 2).map(|_| Cell::Blank);
        sheet.row(shown.into_iter().chain(to_fill).chain([guide.take().map_or(Cell::Blank, Cell::text)]))?;
    }
    sheet.finish()
}

/// Whether the file is a rating sheet in which nobody has written.
pub fn is_untouched(path: &Path) -> bool {
    read_ratings(path).is_ok_and(|rows| rows.iter().all(|row| row.picks.is_empty() && !row.has_comment))
}

/// Reads a sheet in any state of completion. A rater who is the only one named in it has rated all its rows.
pub fn read_ratings(path: &Path) -> Result<Vec<RatedRow>, InputError> {
    let [a, b, c, d, e] = Criterion::ALL.map(<&str>::from);
    let (mut rows, mut bad_cells) = (Vec::new(), Vec::new());
    for row in read_sheet(path, [ITEM, a, b, c, d, e], [RATER, COMMENT])? {
        let ([item, cells @ ..], [rater, comment]) = (row.required, row.optional);
        let mut picks = BTreeMap::new();
        for (criterion, cell) in Criterion::ALL.into_iter().zip(cells).filter(|(_, cell)| !cell.is_empty()) {
            match Pick::read(&cell) {
                Some(pick) => drop(picks.insert(criterion, pick)),
                None => bad_cells.push((row.line, criterion, cell)),
            }
        }
        let has_comment = !comment.is_empty();
        rows.push(RatedRow { line: row.line, item: item.to_lowercase(), rater, picks, has_comment });
    }
    if let Some(((line, criterion, cell), others)) = bad_cells.split_first() {
        let mut problem = format!("\"{criterion}\" is {}. Write A, B or tie, or leave it blank.", quoted(cell));
        if !others.is_empty() {
            let named = others.iter().take(BAD_LINES_NAMED).map(|(line, column, _)| format!("line {line} ({column})"));
            let more = if others.len() > BAD_LINES_NAMED { " and more" } else { "" };
            problem += &format!(" The same goes for {}{more}.", Vec::from_iter(named).join(", "));
        }
        return Err(InputError::new(path, Some(*line), problem));
    }
    let mut names = rows.iter().map(|row| &row.rater).filter(|name| !name.is_empty());
    if let Some(only) = names.next().filter(|first| names.all(|name| name.eq_ignore_ascii_case(first))).cloned() {
        rows.iter_mut().for_each(|row| row.rater.clone_from(&only));
    }
    Ok(rows)
}
