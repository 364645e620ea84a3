//! Review through a spreadsheet: claims go out, and verdicts come back.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;

use folkways_core::setting::REVIEWER;
use folkways_core::{
    Action, Claim, Digest, Error, ErrorKind, Id, Result, Shown, Verdict, active_verdicts, decisions, spelling_key,
};
use folkways_formats::review_sheet::{HEADER, ReviewRow, id_cell, mark, read_review_sheet};
use folkways_formats::{Cell, InputError, SheetWriter, write_workbook};
use folkways_store::Store;
use serde::Serialize;

use super::new_verdict::{Checked, reviewer_name};
use super::{NewVerdict, ReviewQueue};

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
    /// The lines whose decision does not count: its reviewer has decided otherwise, or it keeps another sentence.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lapsed_lines: Vec<u64>,
}

/// Claims that go out to be reviewed.
pub struct Sheet {
    queue: ReviewQueue,
    edition: u64,
    /// Each claim with the sentences that oppose it, and the decisions on its earlier sentences.
    rows: Vec<(Claim, Vec<String>, Vec<String>)>,
}

impl Sheet {
    pub fn of(claims: Vec<Claim>, queue: ReviewQueue, store: &Store) -> Result<Self> {
        let mut rows = Vec::new();
        for claim in claims {
            let opposed = claim.conflicts.iter().filter_map(|&other| store.claims().assessed_claim(other).transpose());
            let opposed = opposed.map(|other| Ok(queue.shows(other?.claim).assertion.text)).collect::<Result<_>>()?;
            let is_outdated = claim.review.as_ref().is_some_and(|review| review.outdated);
            let verdicts = if is_outdated { store.review().verdicts_on(claim.id)? } else { Vec::new() };
            let earlier =
                active_verdicts(&verdicts).filter(|it| it.action.keeps().is_some()).map(|it| match &it.text {
                    Some(text) if it.action == Action::Reword => format!("reword: {} → {text}", it.seen),
                    _ => format!("{}: {}", it.action, it.seen),
                });
            rows.push((claim, opposed, earlier.collect()));
        }
        Ok(Self { queue, edition: store.claims().revision()?.verdicts, rows })
    }

    /// Keeps what each row shows, so that its verdict finds that evidence after any regrouping.
    pub fn record(&self, store: &Store) -> Result<()> {
        store.transaction(|| {
            self.rows.iter().try_for_each(|(claim, ..)| {
                store
                    .review()
                    .add_sheet_row(row_name(claim.id, mark(&claim.assertion.text), self.edition), Shown::of(claim))
            })
        })
    }

    pub fn write(&self, out: impl Write, reviewer: &str, as_workbook: bool) -> io::Result<()> {
        let rows = self.rows.iter().map(|(claim, opposed, earlier)| {
            let about = &claim.assertion;
            // A sheet is passed around, so it holds no quotations.
            let sources = Vec::from_iter(claim.sources.iter().map(|it| format!("{}: {}", it.stance, it.document)));
            [
                Cell::text(id_cell(claim.id, &about.text, self.edition)),
                Cell::text(&about.culture),
                Cell::text(&about.concept),
                Cell::text(&about.text),
                Cell::Blank,
                Cell::Blank,
                Cell::Blank,
                Cell::text(reviewer),
                Cell::Number(claim.freq as f64),
                Cell::text(opposed.join(" | ")),
                Cell::text(self.queue.to_string()),
                Cell::text(earlier.join(" | ")),
                Cell::text(sources.join(" | ")),
            ]
        });
        if as_workbook {
            return write_workbook(out, &HEADER, rows);
        }
        let mut sheet = SheetWriter::new(out, &HEADER)?;
        { rows }.try_for_each(|row| sheet.row(row))?;
        sheet.finish()
    }
}

fn row_name(claim: Id, mark: u16, edition: u64) -> Id {
    Id(Digest::of([claim.0, mark.into(), edition].map(u64::to_le_bytes)).short())
}

/// Adds all of a sheet's verdicts or none. `reviewer` stands in where a row names nobody.
pub fn import_sheet(store: &Store, path: &Path, reviewer: Option<&str>) -> Result<SheetReport> {
    let (mut rows, blank_rows) = read_review_sheet(path)?;
    let fault = |line, problem: String| Error::from(InputError::new(path, Some(line), problem));
    let mut decided = HashMap::new();
    for row in &mut rows {
        if row.reviewer.is_empty() {
            let unnamed =
                || fault(row.line, format!("the row names no reviewer. Fill that in, or give {REVIEWER} NAME."));
            row.reviewer = reviewer.ok_or_else(unnamed)?.to_owned();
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
    // A sheet of the user's own has no edition, and is known by all its rows.
    let whole = rows.iter().map(|row| row_digest(row).short()).fold(0, u64::wrapping_add);
    store.durable_transaction(|| {
        last_word_to_the_most_severe(&mut rows, store)?;
        let mut report = SheetReport { added: 0, known: 0, blank_rows, lapsed_lines: Vec::new() };
        for row in &rows {
            import_row(row, row.edition.unwrap_or(whole), store, &mut report).map_err(|error| {
                if error.kind() == ErrorKind::Input { fault(row.line, format!("{error}.")) } else { error }
            })?;
        }
        report.lapsed_lines.sort_unstable();
        Ok(report)
    })
}

/// A decision is new if the row held another when it was last read. So an unchanged row cannot overrule a change of
/// mind that was made elsewhere, and a row that is changed back counts again.
fn import_row(row: &ReviewRow, sheet: u64, store: &Store, report: &mut SheetReport) -> Result<()> {
    for new in new_verdicts(row, store)? {
        let action = new.action.to_string();
        let mut id = Id(Digest::of([&row_digest(row).0[..], &sheet.to_le_bytes(), action.as_bytes()]).short());
        let mut is_new = store.review().verdict(id)?.is_none();
        if new.action != Action::Note {
            let place = format!("{} {:?} {:?} {}", row.claim, row.mark, row.edition, row.sampled);
            let place = Id(Digest::of([place, spelling_key(&row.reviewer)]).short());
            let decision = Id(Digest::of([&sheet.to_string(), &action, &row.wording]).short());
            is_new =
                store.review().replace_sheet_decision(place, decision)?.map_or(is_new, |before| before != decision);
        }
        while is_new && store.review().verdict(id)?.is_some() {
            id = Id::of_claim(id, 1);
        }
        let is_added = is_new && add_unless_standing(new.check(id, store)?, store)?;
        *if is_added { &mut report.added } else { &mut report.known } += 1;
        report.lapsed_lines.extend(has_lapsed(&new, store)?.then_some(row.line));
    }
    Ok(())
}

fn has_lapsed(new: &NewVerdict, store: &Store) -> Result<bool> {
    let Some(keeps) = new.action.keeps() else { return Ok(false) };
    let (given, reviewer) =
        (store.review().verdicts_on(new.find_claim(store)?.id)?, reviewer_name(&new.reviewer, store)?);
    // After a split, it can count for another part than the one with its id.
    for id in store
        .review()
        .claims_with_judgements(given.iter().filter(|it| it.reviewer == reviewer).map(|it| (it.id, it.claim)))?
    {
        let (Some(stored), verdicts) = (store.claims().assessed_claim(id)?, store.review().verdicts_on(id)?) else {
            continue;
        };
        let active_verdicts = decisions(&verdicts, stored.claim.model_sentence()).remove(reviewer.as_str());
        if active_verdicts.is_some_and(|active_verdicts| active_verdicts.action.keeps() == Some(keeps)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Rows about claims that have since been joined are no change of mind, so the most severe goes last and stands.
fn last_word_to_the_most_severe(rows: &mut [ReviewRow], store: &Store) -> Result<()> {
    let mut joined = HashSet::new();
    for row in rows.iter() {
        if let Some(current) = store.claims().current_id(row.claim)?.filter(|&current| current != row.claim) {
            joined.extend([row.claim, current]);
        }
    }
    rows.sort_by_key(|row| row.action.filter(|_| joined.contains(&row.claim)).map_or(0, Action::severity));
    Ok(())
}

fn row_digest(row: &ReviewRow) -> Digest {
    let action = row.action.map(|action| action.to_string()).unwrap_or_default();
    let (reviewer, form) =
        (spelling_key(&row.reviewer), format!("{} {:?} {}", row.claim, row.edition.and(row.mark), row.sampled));
    Digest::of([&form, &reviewer, &action, &row.wording, &row.note])
}

fn new_verdicts(row: &ReviewRow, store: &Store) -> Result<Vec<NewVerdict>> {
    let mut shared = NewVerdict::new(row.claim, &row.reviewer, Action::Note);
    shared.queue = row.sampled.then_some(ReviewQueue::Sample);
    if let Some(written) = row.mark {
        let recorded =
            row.edition.map(|edition| store.review().sheet_row(row_name(row.claim, written, edition))).transpose()?;
        let claim = shared.find_claim(store)?;
        // A spreadsheet may have damaged the cell, so the store's copy of the same sentence comes first.
        let members = claim.cluster.iter().map(|member| member.assertion.text.as_str());
        let mut stored = [claim.assertion.text.as_str(), claim.model_sentence()].into_iter().chain(members);
        shared.seen = Some(stored.find(|text| mark(text) == written).unwrap_or(&row.assertion).to_owned());
        shared.shown = recorded.flatten();
    }
    let verdict = |action, text: &String| NewVerdict { action, text: Some(text.clone()), ..shared.clone() };
    let decision = row.action.map(|action| verdict(action, &row.wording));
    Ok(decision.into_iter().chain((!row.note.is_empty()).then(|| verdict(Action::Note, &row.note))).collect())
}

fn add_unless_standing(checked: Checked, store: &Store) -> Result<bool> {
    let Checked { verdict, shown, earlier, .. } = &checked;
    let repeats =
        |old: &&Verdict| (&old.reviewer, old.action, &old.text) == (&verdict.reviewer, verdict.action, &verdict.text);
    let active_verdicts = match verdict.action {
        Action::Note => active_verdicts(earlier).find(repeats),
        _ => decisions(earlier, &verdict.original).into_values().find(|old| {
            repeats(old)
                && (&old.seen, &old.original) == (&verdict.seen, &verdict.original)
                && (old.sampled || !verdict.sampled)
        }),
    };
    match active_verdicts {
        // The claim may have gained members since they last said so.
        Some(old) => store.review().extend_judgement(old.id, &shown.culture, &shown.members).map(|()| false),
        None => checked.add(store).map(|_| true),
    }
}
