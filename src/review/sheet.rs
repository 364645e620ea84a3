//! Review through a spreadsheet: claims go out, and verdicts come back.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;

use super::{NewVerdict, ReviewQueue};
use crate::error::{Error, ErrorKind, Result};
use crate::formats::review_sheet::{HEADER, ReviewRow, id_cell, mark, read_review_sheet};
use crate::formats::{Cell, InputError, SheetWriter};
use crate::knowledge::{Action, Claim, Digest, Id, Verdict, decisions, spelling_key, standing};
use crate::store::Store;

/// What reading one sheet did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SheetReport {
    /// Verdicts and notes that were added.
    pub added: usize,
    /// Those that the dataset had already.
    pub known: usize,
    /// Rows with no verdict and no note.
    pub blank_rows: usize,
}

/// Each claim comes with the sentences that oppose it.
pub fn write_sheet(
    out: impl Write,
    claims: &[(Claim, Vec<String>)],
    queue: ReviewQueue,
    reviewer: &str,
    edition: u64,
) -> io::Result<()> {
    let mut sheet = SheetWriter::new(out, &HEADER)?;
    for (claim, opposed) in claims {
        let about = &claim.assertion;
        sheet.row([
            Cell::text(id_cell(claim.id, &about.text, edition)),
            Cell::text(&about.culture),
            Cell::text(&about.concept),
            Cell::text(&about.text),
            Cell::Blank,
            Cell::Blank,
            Cell::Blank,
            Cell::text(reviewer),
            Cell::Number(claim.freq as f64),
            Cell::text(opposed.join(" | ")),
            Cell::text(queue.to_string()),
        ])?;
    }
    sheet.finish()
}

/// Adds all of a sheet's verdicts or none. `reviewer` stands in where a row names nobody.
pub fn import_sheet(store: &Store, path: &Path, reviewer: Option<&str>) -> Result<SheetReport> {
    let (mut rows, blank_rows) = read_review_sheet(path)?;
    let fault = |line, problem: String| Error::from(InputError::new(path, Some(line), problem));
    let mut decided = HashMap::new();
    for row in &mut rows {
        if row.reviewer.is_empty() {
            let cure = || fault(row.line, "the row names no reviewer. Fill that in, or give --reviewer NAME.".into());
            row.reviewer = reviewer.ok_or_else(cure)?.to_owned();
        }
        let decision = row.action.map(|action| (action, row.wording.clone()));
        if let Some(decision) = decision {
            let (line, first) =
                decided.entry((row.claim, spelling_key(&row.reviewer))).or_insert((row.line, decision.clone()));
            if *first != decision {
                return Err(fault(
                    row.line,
                    format!("line {line} has another verdict by this reviewer on this claim. Keep one."),
                ));
            }
        }
    }
    // Ids come from the row and its sheet, so a row that is read again cannot overrule a later change of mind.
    let whole = rows.iter().map(|row| row_digest(row).short()).fold(0, u64::wrapping_add);
    store.durably(|| {
        last_word_to_the_most_severe(&mut rows, store)?;
        let mut report = SheetReport { added: 0, known: 0, blank_rows };
        for row in &rows {
            let on_line = |error: Error| {
                if error.kind() == ErrorKind::Input { fault(row.line, format!("{error}.")) } else { error }
            };
            for new in new_verdicts(row, store).map_err(on_line)? {
                let id = Id(Digest::of([
                    &row_digest(row).0[..],
                    &row.edition.unwrap_or(whole).to_le_bytes(),
                    new.action.to_string().as_bytes(),
                ])
                .short());
                let is_added = add_unless_known(&new, id, store).map_err(on_line)?;
                *if is_added { &mut report.added } else { &mut report.known } += 1;
            }
        }
        Ok(report)
    })
}

/// Rows about claims that have since been joined are no change of mind, so the most severe goes last and stands.
fn last_word_to_the_most_severe(rows: &mut [ReviewRow], store: &Store) -> Result<()> {
    let mut joined = HashSet::new();
    for row in rows.iter() {
        if let Some(current) = store.current_id(row.claim)?.filter(|&current| current != row.claim) {
            joined.extend([row.claim, current]);
        }
    }
    rows.sort_by_key(|row| row.action.filter(|_| joined.contains(&row.claim)).map_or(0, Action::severity));
    Ok(())
}

fn row_digest(row: &ReviewRow) -> Digest {
    let action = row.action.map(|action| action.to_string()).unwrap_or_default();
    let (reviewer, form) = (spelling_key(&row.reviewer), format!("{} {:?} {}", row.claim, row.mark, row.sampled));
    Digest::of([&form, &reviewer, &action, &row.wording, &row.note])
}

fn new_verdicts(row: &ReviewRow, store: &Store) -> Result<Vec<NewVerdict>> {
    let mut shared = NewVerdict::new(row.claim, &row.reviewer, Action::Note);
    shared.queue = row.sampled.then_some(ReviewQueue::Sample);
    let claim = shared.find_claim(store)?;
    let replaced = claim.review.and_then(|review| review.replaced);
    // A spreadsheet may have damaged the cell, so the store's copy of the same sentence comes first.
    let was_shown = |text: &String| row.mark.is_none_or(|written| written == mark(text));
    shared.is_from_before = claim.id != row.claim || !was_shown(&claim.assertion.text);
    let members = claim.cluster.into_iter().map(|member| member.assertion.text);
    let mut stored = [claim.assertion.text].into_iter().chain(replaced).chain(members).find(was_shown);
    if stored.is_none()
        && let Some((part, text)) = store.sentences_beside(claim.id)?.into_iter().find(|(_, text)| was_shown(text))
    {
        // The claim has been split since the sheet was written, and its sentence is in another part.
        (shared.claim, stored) = (part, Some(text));
    }
    shared.seen = Some(stored.unwrap_or_else(|| row.assertion.clone()));
    let verdict = |action, text: &String| NewVerdict { action, text: Some(text.clone()), ..shared.clone() };
    let decision = row.action.map(|action| verdict(action, &row.wording));
    Ok(decision.into_iter().chain((!row.note.is_empty()).then(|| verdict(Action::Note, &row.note))).collect())
}

fn add_unless_known(new: &NewVerdict, id: Id, store: &Store) -> Result<bool> {
    if store.verdict(id)?.is_some() {
        return Ok(false);
    }
    let (verdict, earlier) = new.check(id, store)?;
    let repeats =
        |old: &Verdict| (&old.reviewer, old.action, &old.text) == (&verdict.reviewer, verdict.action, &verdict.text);
    let is_known = match verdict.action {
        Action::Note => standing(&earlier).any(repeats),
        _ => decisions(&earlier)
            .values()
            .any(|old| repeats(old) && old.original == verdict.original && (old.sampled || !verdict.sampled)),
    };
    if !is_known {
        store.add_verdict(&verdict)?;
    }
    Ok(!is_known)
}
