//! A multiple-choice benchmark. The right option is a culture's claim, and the wrong ones are other cultures'.

mod catalogue;
mod culture_overlap;
mod distractors;

use std::fmt;
use std::io::Write;

use catalogue::{Catalogue, Choice, Eligibility};
use distractors::Search;
use folkways_core::setting::{CHOICES, COUNT};
use folkways_core::{Digest, Id, Result, Unit, one_line};
use folkways_formats::export::write_line;
use indicatif::HumanCount;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde::Serialize;

use super::options::ExportOptions;
use super::phrasing::within;
use super::selection::{Omitted, Selection};
use crate::matching::LocalModels;

const DEFAULT_CHOICES: usize = 4;
const MAX_QUESTIONS: usize = 1000;
/// The local models read the options of this many topics for each question that is wanted, and always of `LEAST_READ`.
const READ_PER_QUESTION: u64 = 10;
const LEAST_READ: u64 = 50;

/// Why claims gave no question. It displays as a sentence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unasked {
    /// Another claim or a reviewer disputes it, so it is no safe answer.
    pub contested: u64,
    /// Its sentence still names a culture once its own is taken out.
    pub names_a_culture: u64,
    /// Too few usable claims on its concept are about unrelated cultures.
    pub too_few_others: u64,
    /// Too many of those may hold for its culture too.
    pub others_may_hold: u64,
    /// The limit on questions was reached first.
    pub over_limit: u64,
}

/// Why an option is taken for right or wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ground {
    Claimed,
    /// One of the culture's claims says the opposite.
    Contradicted,
    /// None of the culture's claims says it.
    Unattested,
}

#[derive(Serialize)]
struct Question<'a> {
    /// That of the right option's claim.
    id: Id,
    question: String,
    choices: Vec<&'a str>,
    answer: usize,
    answer_letter: char,
    concept: &'a str,
    culture: &'a str,
    choice_claims: Vec<Id>,
    choice_cultures: Vec<&'a str>,
    choice_grounds: Vec<Ground>,
}

/// Gives the number of questions, the claims that the filter left out, and the others that gave none.
pub fn write(
    selection: &Selection<'_>,
    options: &ExportOptions,
    models: &mut LocalModels<'_>,
    out: &mut dyn Write,
) -> Result<(u64, Omitted, Unasked)> {
    let (seed, choices) = (options.seed.unwrap_or(0), options.choices.unwrap_or(DEFAULT_CHOICES));
    let (catalogue, left_out) = Catalogue::load(selection)?;
    let count = |eligibility| catalogue.entries.iter().filter(|entry| entry.eligibility == eligibility).count() as u64;
    let mut unasked = Unasked { contested: count(Eligibility::Contested), ..Unasked::default() };
    let mut topics = catalogue.topics();
    let draw = |id: Id| Digest::of([seed, id.0].map(u64::to_le_bytes)).short();
    topics.sort_by_cached_key(|answers| draw(answers[0].id));

    let limit = options.count.unwrap_or(MAX_QUESTIONS) as u64;
    let task = selection.control.begin("Writing questions", count(Eligibility::Answer).min(limit), Unit::Items);
    let (mut asked, mut positions, mut places) = (0, Vec::new(), Random::seed_from_u64(seed));
    let mut unread = limit.saturating_mul(READ_PER_QUESTION).max(LEAST_READ);
    for entries in topics {
        selection.control.check()?;
        if asked == limit || unread == 0 {
            unasked.over_limit += entries.len() as u64;
            continue;
        }
        let answers =
            entries.iter().filter_map(|entry| catalogue.choice(entry).transpose()).collect::<Result<Vec<_>>>()?;
        unasked.names_a_culture += (entries.len() - answers.len()) as u64;
        let Some(first) = answers.first() else { continue };
        let mut random = Random::seed_from_u64(draw(first.entry.id));
        let search = Search::new(&catalogue, first, &mut random)?;
        if search.candidates() < choices - 1 {
            unasked.too_few_others += answers.len() as u64;
            continue;
        }
        unread -= 1;
        let mut pool = search.wrong_options(choices - 1, models)?;
        pool.retain(|(_, ground)| !options.contradicted_only || *ground == Ground::Contradicted);
        if pool.len() < choices - 1 {
            unasked.others_may_hold += answers.len() as u64;
            continue;
        }
        let taken = answers.len().min((limit - asked) as usize);
        unasked.over_limit += (answers.len() - taken) as u64;
        for answer in &answers[..taken] {
            // Each run of as many questions as there are options has the answer once in each place.
            if positions.is_empty() {
                positions.extend(0..choices);
                positions.shuffle(&mut places);
            }
            let position = positions.pop().unwrap_or(0);
            write_line(out, &question(answer, &pool, choices, position, &catalogue, &mut random))?;
            asked += 1;
            task.advance(1);
        }
    }
    Ok((asked, left_out, unasked))
}

fn question<'a>(
    answer: &'a Choice<'_>,
    pool: &'a [(Choice<'_>, Ground)],
    choices: usize,
    position: usize,
    catalogue: &'a Catalogue<'_>,
    random: &mut Random,
) -> Question<'a> {
    let mut options: Vec<(&Choice<'_>, Ground)> = pool.iter().map(|(choice, ground)| (choice, *ground)).collect();
    options.shuffle(random);
    // The surest first, and then those from afar, since neighbours share customs that nobody wrote down.
    options.sort_by_key(|(choice, ground)| {
        (*ground, catalogue.group(choice.entry).shared_regions(catalogue.group(answer.entry)))
    });
    options.truncate(choices - 1);
    options.shuffle(random);
    options.insert(position, (answer, Ground::Claimed));
    let (concept, culture) = (&answer.about.concept, &catalogue.group(answer.entry).culture);
    Question {
        id: answer.entry.id,
        question: format!("Which of these is true of {} {}?", one_line(concept), within(culture)),
        choices: options.iter().map(|option| option.0.text.as_str()).collect(),
        answer: position,
        answer_letter: char::from(b'A' + position as u8),
        concept,
        culture: &answer.about.culture,
        choice_claims: options.iter().map(|option| option.0.entry.id).collect(),
        choice_cultures: options.iter().map(|option| option.0.about.culture.as_str()).collect(),
        choice_grounds: options.iter().map(|option| option.1).collect(),
    }
}

impl Unasked {
    /// All of them.
    pub fn total(&self) -> u64 {
        self.reasons().iter().map(|reason| reason.0).sum()
    }

    fn reasons(&self) -> [(u64, String); 5] {
        [
            (self.contested, "contested".into()),
            (self.names_a_culture, "still naming a culture".into()),
            (self.too_few_others, format!("with too few claims of unrelated cultures on the concept (see {CHOICES})")),
            (self.others_may_hold, "whose wrong options may hold too".into()),
            (self.over_limit, format!("past {COUNT}, which bounds the search too")),
        ]
    }
}

impl fmt::Display for Unasked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Claims that gave no question: {}", HumanCount(self.total()))?;
        for (at, (count, why)) in self.reasons().into_iter().filter(|reason| reason.0 > 0).enumerate() {
            write!(f, "{}{} {why}", if at == 0 { ", of which " } else { "; " }, HumanCount(count))?;
        }
        f.write_str(".")
    }
}
