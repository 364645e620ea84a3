//! Blinded sheets for people. Which side had the knowledge is kept in the dataset, and never in the sheet.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use folkways_core::setting::DATASET;
use folkways_core::{Digest, Error, Result, spelling_key};
use folkways_formats::{InputError, write_atomically};
use folkways_store::Store;
use serde::{Deserialize, Serialize};

use super::figures::{Ballot, Preference, results, share};
use super::options::DialogueTask;
use super::report::{DialogueEvaluation, DialoguePair, DialogueRatings};
use super::speak::transcript;
use crate::dialogue::ratings::{BlankRow, Criterion, Pick, RatedRow, is_untouched, read_ratings, write_blank};

/// What a sheet hides about one item.
#[derive(Serialize, Deserialize)]
struct Key {
    /// The same on every sheet that has this pair, on whichever side.
    pair: String,
    grounded_first: bool,
    identical: bool,
    task: DialogueTask,
    speaker: String,
    /// The judge's overall result.
    judged: Option<Preference>,
}

fn note_of(item: &str) -> String {
    format!("key of {item}")
}

/// Refuses a place where a sheet would destroy something, such as people's ratings.
pub fn check_destination(path: &Path) -> Result<()> {
    let problem = match path.metadata() {
        Ok(found) if found.is_dir() => "this is a folder. Name a file in it.",
        Ok(found) if found.is_file() && found.len() > 0 && !is_untouched(path) => {
            "this file holds ratings or other work, and is not overwritten. Name another, or remove it."
        }
        _ => return Ok(()),
    };
    Err(InputError::new(path, None, problem).into())
}

/// Puts the knowledge on side A in half of the rows. The same pairs give the same sheet.
pub fn write_sheet(evaluation: &DialogueEvaluation, path: &Path, store: &Store) -> Result<()> {
    check_destination(path)?;
    let mut pairs: Vec<(Digest, &DialoguePair)> = evaluation.pairs.iter().map(|pair| (identity(pair), pair)).collect();
    pairs.sort_by_key(|(digest, _)| *digest);
    let odd_one_out = pairs.first().map_or(0, |(digest, _)| usize::from(digest.0[15]));
    let mut rows = Vec::new();
    store.durable_transaction(|| {
        for (place, (digest, pair)) in pairs.into_iter().enumerate() {
            let key = Key {
                pair: digest.to_string(),
                grounded_first: (place + odd_one_out).is_multiple_of(2),
                identical: pair.identical,
                task: evaluation.task,
                speaker: evaluation.speaker.clone(),
                judged: pair.ballot().outcome(Criterion::OverallQuality).filter(|_| !pair.identical),
            };
            // The prefix keeps a spreadsheet from reading an id such as 12e4 as a number.
            let item = format!("pair-{:016x}", Digest::of([&digest.0[..], &[key.grounded_first.into()]]).short());
            let texts = pair.in_order(key.grounded_first).map(transcript);
            let earlier = store.note::<Key>(&note_of(&item))?.and_then(|key| key.judged);
            store.set_note(&note_of(&item), &Key { judged: key.judged.or(earlier), ..key })?;
            rows.push(BlankRow { item, narrative: setting(pair), texts });
        }
        Ok(())
    })?;
    rows.sort_by(|a, b| a.item.cmp(&b.item));
    write_atomically(path, |out| write_blank(out, &rows))
        .map_err(|error: io::Error| Error::storage(&error).with_source(error))
}

fn setting(pair: &DialoguePair) -> String {
    match &pair.narrative.turns[..] {
        [] => pair.narrative.text.clone(),
        turns => format!("{}\n{}", pair.narrative.text, transcript(turns)),
    }
}

fn identity(pair: &DialoguePair) -> Digest {
    Digest::of([setting(pair), transcript(&pair.grounded), transcript(&pair.ungrounded)])
}

/// A person by name or, where a sheet names nobody, by the sheet.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Rater {
    Named(String),
    OfSheet(std::path::PathBuf),
}

/// What sheets say, gathered by pair.
#[derive(Default)]
struct Returns<'a> {
    keys: BTreeMap<String, Key>,
    /// By pair, each vote with the file and line that it came from.
    votes: BTreeMap<(String, Rater, Criterion), (Preference, &'a Path, u64)>,
    blank_rows: u64,
}

pub fn read_sheets(paths: &[&Path], store: &Store) -> Result<DialogueRatings> {
    let (mut returns, mut seen) = (Returns::default(), BTreeSet::new());
    for &path in paths {
        let sheet = Rater::OfSheet(path.canonicalize().unwrap_or_else(|_| path.into()));
        if !seen.insert(sheet.clone()) {
            continue;
        }
        for row in read_ratings(path)? {
            if row.picks.is_empty() {
                returns.blank_rows += 1;
                continue;
            }
            let rater = if row.rater.is_empty() { sheet.clone() } else { Rater::Named(spelling_key(&row.rater)) };
            let key = store.note(&note_of(&row.item))?;
            returns.add(&row, key, &rater, path).map_err(|problem| InputError::new(path, Some(row.line), problem))?;
        }
    }
    returns.report()
}

impl<'a> Returns<'a> {
    fn add(&mut self, row: &RatedRow, key: Option<Key>, rater: &Rater, path: &'a Path) -> Result<(), String> {
        let key = key.ok_or_else(|| {
            format!(
                "this dataset has no key to the row's \"item\". \
                 Restore the cell, or name the dataset that wrote the sheet with {DATASET}."
            )
        })?;
        let is_another = |other: &&Key| other.task != key.task || other.speaker != key.speaker;
        if let Some(other) = self.keys.values().next().filter(is_another) {
            return Err(format!(
                "this row is from the {} task by {}, and earlier ones are from the {} task by {}. Read them apart.",
                key.task, key.speaker, other.task, other.speaker
            ));
        }
        for (&criterion, &pick) in &row.picks {
            self.vote(&key, rater, criterion, pick, (path, row.line))?;
        }
        self.keys.insert(key.pair.clone(), key);
        Ok(())
    }

    fn vote(
        &mut self,
        key: &Key,
        rater: &Rater,
        criterion: Criterion,
        pick: Pick,
        (path, line): (&'a Path, u64),
    ) -> Result<(), String> {
        let vote = Preference::of(pick, key.grounded_first);
        match *self.votes.entry((key.pair.clone(), rater.clone(), criterion)).or_insert((vote, path, line)) {
            (earlier, path, line) if earlier != vote => Err(format!(
                "the same rater gave this pair another \"{criterion}\" at {}:{line}. \
                 Remove one, or name each person in the \"rater\" column.",
                path.display()
            )),
            _ => Ok(()),
        }
    }

    fn report(self) -> Result<DialogueRatings> {
        let Some(any) = self.keys.values().next() else {
            return Err(Error::input(
                "no row is rated. Write A, B or tie under the criteria, and save the sheet as CSV",
            ));
        };
        let blank = |key: &Key| Ballot { is_identical: key.identical, ..Ballot::default() };
        let mut by_pair = BTreeMap::<&String, Ballot>::new();
        for ((pair, _, criterion), (vote, ..)) in &self.votes {
            by_pair.entry(pair).or_insert_with(|| blank(&self.keys[pair])).cast(*criterion, *vote);
        }
        let agreements = by_pair
            .iter()
            .filter_map(|(&pair, ballot)| Some(self.keys[pair].judged? == ballot.outcome(Criterion::OverallQuality)?));
        Ok(DialogueRatings {
            task: any.task,
            speaker: any.speaker.clone(),
            raters: BTreeSet::from_iter(self.votes.keys().map(|(_, rater, _)| rater)).len() as u64,
            compared: self.keys.len() as u64,
            identical: self.keys.values().filter(|key| key.identical).count() as u64,
            blank_rows: self.blank_rows,
            agreement_with_judge: share(agreements),
            criteria: results(&Vec::from_iter(by_pair.into_values())),
        })
    }
}
