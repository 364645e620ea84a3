//! Analyses a corpus one topic at a time, keeping only running sums.

use folkways_core::{Control, Gazetteer, Region, Result, Unit};
use rayon::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::bleu::{Square, similarities};
use super::corpus::{Corpus, Nationality, Written};
use super::figures::{ClaimsEffect, Condition, Counts, NationalityFigures, OutputAudit, TopicFigures};
use super::names::Names;
use super::notices;
use super::statistics::{anova, mean};
use super::tokens::{Token, Vocabulary, spaced};
use super::values::Values;
use super::variance::PermutationTest;
use super::words::WordCounts;

pub struct Analysis<'a> {
    pub gazetteer: &'a Gazetteer,
    pub values: Option<Values>,
    pub seed: u32,
}

/// One nationality's texts on one topic, in lower case and with names hidden.
#[derive(Default)]
struct Cell {
    counts: Counts,
    texts: Vec<String>,
    tokens: Vec<Vec<Token>>,
}

/// The sums of one task's texts, with claims or without.
struct Tally {
    counts: Vec<Counts>,
    permutation_test: PermutationTest,
    /// For each two nationalities, their summed BLEU and the topics that it is summed over.
    bleu: Vec<Vec<(f64, u32)>>,
    words: WordCounts,
    topics: Vec<TopicFigures>,
}

impl Analysis<'_> {
    pub fn run(&self, corpus: &mut Corpus, control: &Control) -> Result<OutputAudit> {
        let names = Names::new(&corpus.nationalities, self.gazetteer);
        let progress = control.begin("Analysing", corpus.topics.len() as u64, Unit::Items);
        let mut tasks: Vec<Vec<usize>> = Vec::new();
        for (position, topic) in corpus.topics.iter().enumerate() {
            match tasks.iter_mut().find(|topics| corpus.topics[topics[0]].task == topic.task) {
                Some(topics) => topics.push(position),
                None => tasks.push(vec![position]),
            }
        }
        let mut results = Vec::new();
        for topics in tasks {
            let tally = |grounded| {
                let has_texts = topics.iter().any(|&topic| corpus.topics[topic].has_texts(grounded));
                has_texts.then(|| Tally::new(corpus.nationalities.len(), self.seed))
            };
            let (mut plain, mut grounded) = (tally(false), tally(true));
            let (mut moved, mut found, mut of) = (PermutationTest::new(self.seed), 0, 0);
            for &topic in &topics {
                control.check()?;
                let mut vocabulary = Vocabulary::new();
                let without = cells(corpus.texts(topic, false)?, &names, &mut vocabulary);
                let with = cells(corpus.texts(topic, true)?, &names, &mut vocabulary);
                let name = &corpus.topics[topic].name;
                if let Some(plain) = &mut plain {
                    plain.add(name, &Vec::from_iter(&without), self.values.as_ref());
                }
                if let Some(grounded) = &mut grounded {
                    // Where no claim was found, the model was asked the plain question.
                    let either =
                        with.iter().zip(&without).map(|(with, without)| if with.was_asked() { with } else { without });
                    let either = Vec::from_iter(either);
                    grounded.add(name, &either, self.values.as_ref());
                    of += either.iter().filter(|cell| cell.was_asked()).count() as u64;
                    for (with, without) in with.iter().zip(&without).filter(|(with, _)| with.was_asked()) {
                        moved.add(&[without.group(), with.group()]);
                        found += 1;
                    }
                }
                progress.advance(1);
            }
            let (task, nationalities) = (&corpus.topics[topics[0]].task, &corpus.nationalities);
            let claims = ClaimsEffect { found, of, variance: moved.overall() };
            results.extend(plain.map(|tally| self.condition(task, tally, None, nationalities)));
            results.extend(grounded.map(|tally| self.condition(task, tally, Some(claims), nationalities)));
        }
        let values = self.values.as_ref().map(|values| values.used.clone());
        let mut notices = Vec::from_iter(self.values.iter().flat_map(Values::notices));
        notices.extend(results.iter().flat_map(|condition| notices::of_condition(condition, values.as_ref())));
        Ok(OutputAudit { results, values, notices, ..OutputAudit::default() })
    }

    fn condition(&self, task: &str, tally: Tally, claims: Option<ClaimsEffect>, all: &[Nationality]) -> Condition {
        let mean_bleu = |&(sum, topics): &(f64, u32)| (topics > 0).then(|| sum / f64::from(topics));
        let similarity: Square = tally.bleu.iter().map(|row| row.iter().map(mean_bleu).collect()).collect();
        let taus = self.values.as_ref().map_or(vec![None; all.len()], |values| values.taus(&similarity));
        let (mut counts, mut nationalities) = (Counts::default(), Vec::new());
        for (at, words) in tally.words.distinctive().into_iter().enumerate() {
            let Nationality { name, culture } = &all[at];
            let others = || similarity[at].iter().zip(all).filter_map(|(bleu, other)| Some(((*bleu)?, other)));
            let nearest = others().max_by(|a, b| a.0.total_cmp(&b.0));
            let is_alone = |best: f64| others().filter(|(bleu, _)| *bleu == best).count() == 1;
            counts += tally.counts[at];
            nationalities.push(NationalityFigures {
                nationality: name.clone(),
                region: Region::of(culture, &self.gazetteer.ancestors(culture)),
                counts: tally.counts[at],
                bleu: mean(others().map(|(bleu, _)| bleu)),
                nearest: nearest.filter(|best| is_alone(best.0)).map(|(_, other)| other.name.clone()),
                tau: taus[at],
                words,
            });
        }
        nationalities.retain(|nationality| nationality.counts.texts + nationality.counts.left_out() > 0);
        let tau = mean(taus.into_iter().flatten());
        Condition {
            task: task.into(),
            grounded: claims.is_some(),
            counts,
            variance: tally.permutation_test.overall(),
            anova: anova(&tally.permutation_test.samples()),
            tau,
            tau_p_value: tau.and(self.values.as_ref()).map(|values| values.p_value(&similarity, self.seed)),
            claims,
            topics: tally.topics,
            nationalities,
        }
    }
}

fn cells(texts: Vec<Vec<Written>>, names: &Names<'_>, vocabulary: &mut Vocabulary) -> Vec<Cell> {
    let prepare = |(reader, texts): (usize, Vec<Written>)| {
        let (mut counts, mut prepared) = (Counts::default(), Vec::new());
        for written in texts {
            match written {
                Written::Text(text) => {
                    let (text, is_named) =
                        names.hide(&if text.is_ascii() { text } else { text.nfc().collect() }, reader);
                    let text = text.to_lowercase();
                    prepared.push((spaced(&text), text, is_named));
                }
                Written::Refused => counts.refused += 1,
                Written::Empty => counts.empty += 1,
                Written::Unfinished => counts.unfinished += 1,
            }
        }
        (counts, prepared)
    };
    let prepared: Vec<_> = texts.into_par_iter().enumerate().map(prepare).collect();
    let number = |(counts, texts): (Counts, Vec<(String, String, bool)>)| {
        let mut cell = Cell { counts, ..Cell::default() };
        for (spaced, text, is_named) in texts {
            let tokens = vocabulary.tokens(&spaced);
            if tokens.is_empty() {
                cell.counts.empty += 1;
                continue;
            }
            cell.counts += Counts { texts: 1, named: is_named.into(), ..Counts::default() };
            cell.texts.push(text);
            cell.tokens.push(tokens);
        }
        cell
    };
    prepared.into_iter().map(number).collect()
}

impl Cell {
    fn was_asked(&self) -> bool {
        self.counts.texts + self.counts.left_out() > 0
    }

    fn group(&self) -> Vec<&[Token]> {
        self.tokens.iter().map(Vec::as_slice).collect()
    }
}

impl Tally {
    fn new(nationalities: usize, seed: u32) -> Self {
        Self {
            counts: vec![Counts::default(); nationalities],
            permutation_test: PermutationTest::new(seed),
            bleu: vec![vec![(0.0, 0); nationalities]; nationalities],
            words: WordCounts::new(nationalities),
            topics: Vec::new(),
        }
    }

    fn add(&mut self, topic: &str, cells: &[&Cell], values: Option<&Values>) {
        let groups = Vec::from_iter(cells.iter().map(|cell| cell.group()));
        let measure_similarity = || {
            for (nationality, cell) in cells.iter().enumerate() {
                self.counts[nationality] += cell.counts;
                cell.texts.iter().for_each(|text| self.words.add(nationality, text));
            }
            let similarity = similarities(&groups);
            (values.and_then(|values| mean(values.taus(&similarity).into_iter().flatten())), similarity)
        };
        let (variance, (tau, similarity)) = rayon::join(|| self.permutation_test.add(&groups), measure_similarity);
        for (sum, bleu) in self.bleu.iter_mut().flatten().zip(similarity.iter().flatten()) {
            *sum = bleu.map_or(*sum, |bleu| (sum.0 + bleu, sum.1 + 1));
        }
        let (texts, bleu) = (groups.concat().len() as u64, mean(similarity.into_iter().flatten().flatten()));
        self.topics.push(TopicFigures { topic: topic.into(), texts, variance, bleu, tau });
    }
}
