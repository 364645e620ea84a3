//! The spreadsheet on which people review claims.

use std::path::Path;

use folkways_core::{Action, Digest, Id, spelling_key};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::error::quoted;
use super::values::check_unrounded;
use super::{InputError, read_sheet};

pub const HEADER: [&str; 13] = [
    "id",
    "culture",
    "concept",
    "assertion",
    "verdict",
    "wording",
    "note",
    "reviewer",
    "freq",
    "opposed by",
    "queue",
    "earlier verdicts",
    "sources",
];

/// A row in which something was filled in.
#[derive(Debug)]
pub struct ReviewRow {
    pub line: u64,
    pub claim: Id,
    /// Of the sentence that the row shows, unless it shows none that can be read.
    pub mark: Option<u16>,
    /// How many verdicts the dataset held then, which tells one sheet from a later one.
    pub edition: Option<u64>,
    pub assertion: String,
    pub action: Option<Action>,
    pub wording: String,
    pub note: String,
    pub reviewer: String,
    pub sampled: bool,
}

/// Tells one sentence from another, whatever a spreadsheet does to its punctuation and accents.
pub fn mark(sentence: &str) -> u16 {
    Digest::of([String::from_iter(sentence.nfkd().filter(|&c| c.is_alphanumeric() && !is_combining_mark(c)))]).short()
        as u16
}

/// The letter keeps a spreadsheet from taking the id for a number and rounding it.
pub fn id_cell(claim: Id, sentence: &str, edition: u64) -> String {
    format!("c{claim}-{:04x}-{edition}", mark(sentence))
}

fn parse_id(cell: &str) -> Option<(Id, Option<u16>, Option<u64>)> {
    match Vec::from_iter(cell.split('-'))[..] {
        [id] => Some((id.parse().ok()?, None, None)),
        [id, mark, edition] => {
            let id = id.strip_prefix(['c', 'C'])?.parse().ok()?;
            Some((id, Some(u16::from_str_radix(mark, 16).ok()?), Some(edition.parse().ok()?)))
        }
        _ => None,
    }
}

fn parse_action(verdict: &str, has_wording: bool) -> Result<Option<Action>, String> {
    let action = match spelling_key(verdict).trim_end_matches(['。', '!']) {
        "" => None,
        "accept" | "accepted" | "a" | "yes" | "y" | "ok" => Some(Action::Accept),
        "reject" | "rejected" | "r" | "no" | "n" => Some(Action::Reject),
        "reword" | "reworded" => Some(Action::Reword),
        "flag" | "flagged" | "f" | "stereotype" => Some(Action::Flag),
        "undo" => Some(Action::Undo),
        _ => {
            return Err(format!(
                "the verdict is {}. Write accept, reject, reword, flag or undo, or leave it blank.",
                quoted(verdict)
            ));
        }
    };
    match action {
        None | Some(Action::Accept) if has_wording => Ok(Some(Action::Reword)),
        Some(action @ (Action::Reject | Action::Flag | Action::Undo)) if has_wording => Err(format!(
            "the verdict is {action}, but there is a new wording. Change the verdict to reword, or move the text to \"note\"."
        )),
        action => Ok(action),
    }
}

/// The rows that hold a verdict or a note, and the number that hold neither.
pub fn read_review_sheet(path: &Path) -> Result<(Vec<ReviewRow>, usize), InputError> {
    let (mut rows, mut blank) = (Vec::new(), 0);
    for row in read_sheet(path, ["id", "verdict"], ["assertion", "wording", "note", "reviewer", "queue"])? {
        let fault = |problem: String| InputError::new(path, Some(row.line), problem);
        let ([id, verdict], [assertion, wording, note, reviewer, queue]) = (row.required, row.optional);
        let action = parse_action(&verdict, !wording.is_empty()).map_err(fault)?;
        let parsed = parse_id(&id);
        // Saving in a narrow encoding turns other scripts into question marks.
        let is_whole = !assertion.is_empty() && !assertion.contains(['?', '\u{fffd}']);
        let is_edited = parsed.and_then(|id| id.1).is_some_and(|written| is_whole && written != mark(&assertion));
        if is_edited && wording.is_empty() {
            return Err(fault("\"assertion\" is not the sentence that this id was written with. Put a new sentence in \"wording\"; if only some columns were sorted, start from a fresh sheet.".into()));
        }
        if action.is_none() && note.is_empty() {
            blank += 1;
            continue;
        }
        check_unrounded(&id).map_err(fault)?;
        let Some((claim, written, edition)) = parsed else {
            return Err(fault(format!(
                "the id is {}. Copy the claim's id from a sheet that `folkways review export` wrote.",
                quoted(&id)
            )));
        };
        let sampled = queue.eq_ignore_ascii_case("sample");
        rows.push(ReviewRow {
            line: row.line,
            claim,
            mark: written.or_else(|| is_whole.then(|| mark(&assertion))),
            edition,
            assertion,
            action,
            wording,
            note,
            reviewer,
            sampled,
        });
    }
    Ok((rows, blank))
}
