//! Takes in what replies say, new or stored, and keeps the counts that steer the crawl.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::collections::hash_map::Entry as Slot;

use folkways_core::{Control, Digest, Error, ErrorKind, FastMap, Result};
use folkways_llm::{Outcome, Request, RequestSource};
use folkways_settings::Strategy;
use folkways_store::{Answer, FilterId, Mention, NameId, ReplyId, ReservedSpend, Store};

use super::coverage::{Coverage, Fingerprint, Yield};
use super::frontier::{Candidate, Frontier, Named, Side};
use super::gaps::Gap;
use super::history::History;
use super::junk::is_worth_asking;
use super::prompts::Translations;
use super::repeat::{Entry, PastPrompt};
use super::schedule::{Draw, Schedule};
use super::screen::Screen;
use super::subject::{Seeds, Subject};
use super::{Crawl, Reserve, Stage};

/// A model that answers this often with no usable JSON, and never with any, is not worth paying further.
const UNREADABLE_STREAK: u64 = 40;
/// The weight of a culture of which nothing is known, against 1 for one with the median coverage or more.
const THINNEST_WEIGHT: f64 = 1.5;
const REPLAYED_PER_BATCH: usize = 1024;

pub struct CrawlState<'a> {
    crawl: &'a Crawl,
    store: &'a Store,
    control: &'a Control,
    /// It only estimates, and cannot write to the store.
    is_dry: bool,
    history: History,
    concepts: Frontier<'a>,
    cultures: Frontier<'a>,
    coverage: Coverage,
    fingerprints: FastMap<NameId, Fingerprint>,
    consolidated_through: ReplyId,
    pub round: u32,
    pub subjects: Vec<Subject>,
    /// What an earlier crawl asked about `subjects`, if this stage repeats it.
    repeat_plan: &'a [Entry],
    /// The subjects of all such stages.
    repeated_subjects: HashSet<[Option<Named>; 2]>,
    pub translations: Translations<'a>,
    /// Counts of the replies that this run read.
    pub kept: u64,
    pub rejected: u64,
    pub wrong_attributes: u64,
    /// The user's seeds that the bound on subjects leaves out.
    pub seeds_left_out: Vec<String>,
    pub readable: u64,
    pub unreadable: u64,
    refused: u64,
}

impl<'a> CrawlState<'a> {
    /// With no `filters`, stored answers count however they were read.
    pub fn new(crawl: &'a Crawl, store: &'a Store, filters: Option<&[FilterId]>, control: &'a Control) -> Result<Self> {
        let mut history = History::load(store, filters)?;
        Ok(Self {
            concepts: Frontier::new(Side::Concept, store, &crawl.names, std::mem::take(&mut history.concepts))?,
            cultures: Frontier::new(Side::Culture, store, &crawl.names, std::mem::take(&mut history.cultures))?,
            crawl,
            store,
            control,
            is_dry: filters.is_none(),
            history,
            coverage: Coverage::default(),
            fingerprints: FastMap::default(),
            consolidated_through: store.claims().consolidated_through()?,
            round: 0,
            subjects: Vec::new(),
            repeat_plan: &[],
            repeated_subjects: HashSet::new(),
            translations: Translations::new(),
            kept: 0,
            rejected: 0,
            wrong_attributes: 0,
            seeds_left_out: Vec::new(),
            readable: 0,
            unreadable: 0,
            refused: 0,
        })
    }

    /// Chooses a stage's subjects.
    pub fn begin(&mut self, stage: Stage<'a>) -> Result<()> {
        (self.round, self.repeat_plan) = (stage.round(), &[]);
        self.subjects = match stage {
            Stage::Repeated { entries, .. } => {
                self.repeat_plan = entries;
                for Entry { subject, .. } in entries {
                    subject.concept().map(|name| self.concepts.take(name)).transpose()?;
                    subject.culture().map(|name| self.cultures.take(name)).transpose()?;
                    let named = self.named(subject);
                    self.repeated_subjects.insert(named);
                }
                entries.iter().map(|entry| entry.subject.clone()).collect()
            }
            Stage::Seeds => self.seeds()?,
            Stage::Following(_) => self.most_mentioned()?,
        };
        self.coverage.yields.extend(std::iter::repeat_n(Yield::default(), self.subjects.len()));
        Ok(())
    }

    fn named(&mut self, subject: &Subject) -> [Option<Named>; 2] {
        [
            subject.concept().map(|name| self.concepts.named(name)),
            subject.culture().map(|name| self.cultures.named(name)),
        ]
    }

    fn seeds(&mut self) -> Result<Vec<Subject>> {
        if let Some(gaps) = &self.crawl.gaps {
            let plan = gaps.plan(self.store, &self.crawl.names, self.control)?;
            let pair =
                |gap: &Gap| Ok(Subject::Pair(self.concepts.take(&gap.concept)?, self.cultures.take(&gap.culture)?));
            return plan.iter().map(pair).collect();
        }
        let (seeds, most) = (&self.crawl.seeds, self.crawl.most_subjects(self.round));
        let mut wanted = seeds.concepts.clone();
        if let Some(theme) = self
            .crawl
            .rules()
            .theme
            .as_deref()
            .filter(|_| self.crawl.screens && !self.crawl.names_seeds && !wanted.is_empty())
        {
            let names = Vec::from_iter(seeds.concepts.iter().map(|name| (name.as_str(), None)));
            let mut are_on_theme = self.screened(|screen| screen.are_on_theme(&names, theme, &[]))?.into_iter();
            wanted.retain(|_| are_on_theme.next() == Some(true));
        }
        // Seeds beyond the bound stay open, to be asked if a reply mentions them.
        let bound = if seeds.pairs() { usize::MAX } else { most };
        let concepts = wanted.len().min(bound.saturating_sub(seeds.cultures.len()).max(bound.div_ceil(2)));
        let cultures = seeds.cultures.len().min(bound - concepts);
        let take = |frontier: &mut Frontier<'_>, names: &[String]| {
            names.iter().map(|name| frontier.take(name)).collect::<Result<Vec<_>>>()
        };
        let concepts = take(&mut self.concepts, &wanted[..concepts])?;
        let cultures = take(&mut self.cultures, &seeds.cultures[..cultures])?;
        let mut subjects = Seeds::subjects(&concepts, &cultures, seeds.pairs(), most);
        if self.crawl.names_seeds {
            let asked =
                HashSet::<&str>::from_iter(subjects.iter().flat_map(|it| it.concept().into_iter().chain(it.culture())));
            let (taken, rest) = (
                concepts.iter().chain(&cultures),
                wanted[concepts.len()..].iter().chain(&seeds.cultures[cultures.len()..]),
            );
            self.seeds_left_out =
                taken.filter(|name| !asked.contains(&***name)).map(ToString::to_string).chain(rest.cloned()).collect();
        }
        if !self.repeated_subjects.is_empty() {
            subjects.retain(|subject| {
                let named = self.named(subject);
                !self.repeated_subjects.contains(&named)
            });
        }
        Ok(subjects)
    }

    fn most_mentioned(&mut self) -> Result<Vec<Subject>> {
        let most = self.crawl.most_subjects(self.round);
        let mut candidates = self.store.snapshot(|| self.concepts.candidates())?;
        candidates.extend(self.store.snapshot(|| self.cultures.candidates())?);
        let asks_all = self.crawl.strategy == Strategy::Fixed && self.crawl.prompts.has_long_form;
        candidates.retain(|candidate| asks_all || is_worth_asking(&candidate.name));
        // Ties fall by a hash, since the alphabet would favour the same few letters in every bounded round.
        candidates.sort_by_cached_key(|candidate| {
            (Reverse(candidate.mentions), Digest::of([&candidate.name]), candidate.side)
        });
        // What has answers is asked again for nothing, and belongs to the dataset whatever the screen makes of it now.
        let are_cached = candidates.iter().map(|it| self.is_cached(it)).collect::<Result<Vec<_>>>()?;
        if candidates.iter().zip(&are_cached).take(most).any(|(it, is_cached)| it.side == Side::Concept && !is_cached) {
            let concepts =
                Vec::from_iter(candidates.iter().filter(|it| it.side == Side::Concept).map(|it| it.name.as_str()));
            let (mut are_wanted, mut are_cached) = (self.screen(&concepts, most)?.into_iter(), are_cached.into_iter());
            candidates.retain(|it| {
                (it.side == Side::Culture || are_wanted.next() == Some(true)) | (are_cached.next() == Some(true))
            });
        }
        let subject = |candidate: &Candidate| match candidate.side {
            Side::Concept => self.concepts.take(&candidate.name).map(Subject::Concept),
            Side::Culture => self.cultures.take(&candidate.name).map(Subject::Culture),
        };
        candidates.iter().take(most).map(subject).collect()
    }

    /// Whether it is a concept whose first question, as this crawl words it, has an answer.
    fn is_cached(&self, candidate: &Candidate) -> Result<bool> {
        let Some(name) = candidate.asked_as.filter(|_| candidate.side == Side::Concept) else { return Ok(false) };
        Ok(self.history.answer(self.crawl.trial_request(&self.store.raw().name(name)?).key().short()).is_some())
    }

    /// Whether each of `concepts` is on the theme, and is one of the first `most` that are new.
    fn screen(&self, concepts: &[&str], most: usize) -> Result<Vec<bool>> {
        if !self.crawl.screens {
            return Ok(vec![self.crawl.prompts.has_long_form; concepts.len()]);
        }
        let (theme, mut are_wanted) = (self.crawl.rules().theme.as_deref(), vec![true; concepts.len()]);
        let sentences = self.store.raw().a_sentence_by_concept(self.round)?;
        let said = Vec::from_iter(concepts.iter().map(|&name| (name, sentences.get(name).map(String::as_str))));
        if let Some(theme) = theme {
            let seeds = if self.crawl.names_seeds { &self.crawl.seeds.concepts[..] } else { &[] };
            are_wanted = self.screened(|screen| screen.are_on_theme(&said, theme, seeds))?;
        }
        let on_theme = Vec::from_iter(said.iter().zip(&are_wanted).filter(|it| *it.1).map(|it| *it.0));
        match self.screened(|screen| screen.are_new(&on_theme, &self.concepts.asked, most)) {
            Ok(are_new) => are_wanted.iter_mut().filter(|it| **it).zip(are_new).for_each(|(it, is_new)| *it = is_new),
            // A crawl in a closed network needs no local model.
            Err(error) if error.kind() == ErrorKind::LocalModel => {
                self.control.notice(format!("a concept may be asked under two names, since {error}"));
            }
            Err(error) => return Err(error),
        }
        Ok(are_wanted)
    }

    fn screened<T>(&self, work: impl FnOnce(&mut Screen<'_>) -> Result<T>) -> Result<T> {
        let scratch = self.is_dry.then(Store::empty).transpose()?;
        work(&mut Screen::new(scratch.as_ref().unwrap_or(self.store), self.store, self.control))
    }

    /// The subjects whose questions are worded in this run.
    pub fn unworded(&self) -> impl Iterator<Item = &Subject> {
        self.subjects.iter().zip(0..).filter(|&(_, at)| self.repeated((at, 0)).is_none()).map(|(subject, _)| subject)
    }

    /// The sample number and the words of a draw that repeats an earlier crawl's question.
    fn repeated(&self, (subject, draw): Draw) -> Option<&'a (u32, PastPrompt)> {
        self.repeat_plan.get(subject as usize)?.questions.get(draw as usize)
    }

    /// The position of the filter that reads a draw's reply, and the language that its question asks for.
    fn terms(&self, draw: Draw) -> (usize, Option<&'a str>) {
        let (crawl, subject) = (self.crawl, &self.subjects[draw.0 as usize]);
        let Some((_, PastPrompt { filter, .. })) = self.repeated(draw) else {
            return (0, crawl.prompts.language(subject));
        };
        let culture = subject.culture().filter(|_| crawl.filters[*filter].rules.manner.own_language);
        let gazetteer = &crawl.names.gazetteer;
        (*filter, culture.and_then(|name| gazetteer.language(&gazetteer.resolve(name))))
    }

    /// The error of a run whose outcomes were all unreadable or refused.
    pub fn failure(&self) -> Option<Error> {
        let model = &self.crawl.model.name;
        match (self.readable, self.unreadable, self.refused) {
            (0, 1.., _) => Some(unreadable(model)),
            (0, 0, 1..) => Some(Error::service(format!(
                "{model} has refused every request. `folkways status` lists them; change the model or the prompt"
            ))),
            _ => None,
        }
    }

    fn first_subject(&self) -> usize {
        self.coverage.yields.len() - self.subjects.len()
    }

    fn yields(&self) -> &[Yield] {
        &self.coverage.yields[self.first_subject()..]
    }

    pub fn backlog(&self) -> u64 {
        self.coverage.backlog
    }

    /// Each subject's claim to more than its share of samples: more for a culture that is thinly covered.
    fn weights(&mut self) -> Vec<f64> {
        let covered = |subject: &Subject| match subject {
            Subject::Culture(name) => Some(self.coverage.of(self.cultures.named(name))),
            _ => None,
        };
        let covered: Vec<Option<usize>> = self.subjects.iter().map(covered).collect();
        let mut sorted: Vec<usize> = covered.iter().flatten().copied().collect();
        sorted.sort_unstable();
        let median = sorted.get(sorted.len() / 2).map_or(1, |&median| median.max(1)) as f64;
        let thinness = |covered: usize| (1.0 - covered as f64 / median).max(0.0);
        covered.into_iter().map(|covered| 1.0 + (THINNEST_WEIGHT - 1.0) * covered.map_or(0.0, thinness)).collect()
    }

    pub fn request(&self, draw: Draw) -> Request {
        let (prompts, subject) = (&self.crawl.prompts, &self.subjects[draw.0 as usize]);
        let Some((sample, words)) = self.repeated(draw) else {
            return prompts.request(subject, draw.1, self.crawl.rules(), &self.translations);
        };
        let (filter, language) = self.terms(draw);
        prompts.repeat(subject, words, *sample, &self.crawl.filters[filter].rules, language.is_some())
    }

    /// Draws the next wave and counts what earlier runs have answered. It gives the wave's size, and the other draws.
    pub fn next_wave(&mut self, schedule: &mut Schedule) -> Result<(usize, Vec<Draw>)> {
        let weights = self.weights();
        let draws = schedule.next_wave(self.yields(), |subject| weights[subject]);
        let history = std::mem::take(&mut self.history);
        let mut missing = Vec::new();
        // A step at a time for many draws, so that their waits for memory overlap.
        for part in draws.chunks(REPLAYED_PER_BATCH) {
            let keys = Vec::from_iter(part.iter().map(|&draw| self.request(draw).key().short()));
            let answers = Vec::from_iter(keys.into_iter().map(|key| history.answer(key)));
            for (&draw, answer) in part.iter().zip(answers) {
                match answer {
                    Some((reply, mentions)) => self.count(draw.0, reply, mentions)?,
                    None => missing.push(draw),
                }
            }
        }
        self.history = history.after_replaying(draws.len() - missing.len());
        Ok((draws.len(), missing))
    }

    fn fingerprint(&mut self, name: NameId) -> Result<Fingerprint> {
        Ok(match self.fingerprints.entry(name) {
            Slot::Occupied(known) => *known.get(),
            Slot::Vacant(none) => *none.insert(Fingerprint::of(&self.store.raw().name(name)?)),
        })
    }

    fn count(&mut self, subject: u32, reply: ReplyId, mentions: &[Mention]) -> Result<()> {
        let subject = self.first_subject() + subject as usize;
        self.coverage.yields[subject].replies += 1;
        // Datasets with the long prompts counted pairs of names, and would otherwise buy other samples now.
        let reads_sentences = self.crawl.strategy == Strategy::Adaptive && !self.crawl.prompts.has_long_form;
        let said = match reads_sentences {
            true => self.store.raw().sentences_of(reply)?,
            false => mentions.iter().map(|&mention| (mention, String::new())).collect(),
        };
        for (mention, sentence) in said {
            let (concept, culture) = (self.concepts.mention(mention.concept)?, self.cultures.mention(mention.culture)?);
            let mut fingerprint = Fingerprint::default();
            if reads_sentences {
                fingerprint = Fingerprint::of(&sentence)
                    .without(self.fingerprint(mention.concept)?)
                    .without(self.fingerprint(mention.culture)?);
            }
            self.coverage.add(subject, concept, culture, fingerprint, reply <= self.consolidated_through);
        }
        Ok(())
    }
}

/// Puts one wave's requests to the client.
pub struct Wave<'h, 'a> {
    pub state: &'h mut CrawlState<'a>,
    pub draws: std::vec::IntoIter<Draw>,
    pub filters: &'h [FilterId],
    pub reserve: Reserve<'h>,
}

impl RequestSource for Wave<'_, '_> {
    /// The draw, and its request's key.
    type Tag = (Draw, u64);

    const WANTS_ALL_STORED: bool = false;

    fn next(&mut self) -> Result<Option<(Self::Tag, Request)>> {
        Ok(self.draws.next().map(|draw| {
            let request = self.state.request(draw);
            ((draw, request.key().short()), request)
        }))
    }

    fn take(&mut self, (draw, key): Self::Tag, outcome: Outcome) -> Result<()> {
        let state = &mut *self.state;
        state.refused += u64::from(matches!(outcome, Outcome::Refused));
        let Outcome::Answered { reply, text } = outcome else { return Ok(()) };
        let (store, crawl, subject) = (state.store, state.crawl, &state.subjects[draw.0 as usize]);
        let (filter, language) = state.terms(draw);
        let id = |name: Option<&str>| name.map(|name| store.raw().name_id(name)).transpose();
        let (concept, culture) = (id(subject.concept())?, id(subject.culture())?);
        let answer = Answer { reply, key, round: state.round, concept, culture, filter: self.filters[filter] };
        let (reading, mentions) = crawl.filters[filter].read(store, &answer, &text, language)?;
        state.kept += mentions.len() as u64;
        state.rejected += reading.rejected.len() as u64;
        state.wrong_attributes += reading.wrong_attributes;
        *if reading.readable { &mut state.readable } else { &mut state.unreadable } += 1;
        if state.unreadable >= UNREADABLE_STREAK && state.readable == 0 && state.coverage.pairs == 0 {
            return Err(unreadable(&crawl.model.name));
        }
        state.count(draw.0, reply, &mentions)
    }

    fn held_back(&self) -> ReservedSpend {
        (self.reserve)(self.state.backlog())
    }

    fn gain(&self) -> String {
        let CrawlState { kept, readable, unreadable, coverage, .. } = &*self.state;
        format!("{:.1} kept a reply · {} pairs", *kept as f64 / (readable + unreadable).max(1) as f64, coverage.pairs)
    }
}

fn unreadable(model: &str) -> Error {
    Error::service(format!(
        "no reply from {model} holds the JSON that was asked for. \
         Read them with `folkways export --table replies`, then change the model or the prompt"
    ))
}
