//! Rules on every topic that has changed, with the judge and the summariser that the settings name.

use std::cmp::Reverse;
use std::time::Duration;

use ndarray::s;

use super::claims_prompt::{ClaimsPrompt, MOST_STATEMENTS, findings, has_findings};
use super::local_models::LocalModels;
use super::ruling::{Group, Ruling};
use super::topic::{Meaning, Partition, Topic};
use super::ward::ward;
use super::{local_judge, model_judge, vector_judge};
use crate::control::{Control, Unit};
use crate::error::Result;
use crate::knowledge::Gazetteer;
use crate::llm::{Gate, Outcome};

/// Statements a core gets through in a second, to warn of a long job.
const READ_A_SECOND: f64 = 15.0;
const EMBEDDED_A_SECOND: f64 = 200.0;
const LONG_JOB: Duration = Duration::from_secs(90);

/// A way to partition statements with no chat model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum InProcess {
    Stance,
    Vectors,
    Ward,
}

pub struct Judges<'a, 'm> {
    pub gazetteer: &'a Gazetteer,
    pub models: &'a mut LocalModels<'m>,
    pub control: &'a Control,
}

impl Judges<'_, '_> {
    pub fn in_process(&mut self, judge: InProcess, topics: &[&Topic<'_>]) -> Result<Vec<Ruling>> {
        let total = topics.iter().map(|topic| topic.statements.len() as u64).sum();
        if total == 0 {
            return Ok(Vec::new());
        }
        if self.models.width() == 1 {
            self.warn_if_long(judge, total);
        }
        let task = self.control.begin("Judging statements", total, Unit::Items);
        let at_a_time = self.models.width() * if judge == InProcess::Stance { 96 } else { 2000 };
        let (mut rulings, mut rest) = (Vec::with_capacity(topics.len()), topics.iter());
        while rest.len() > 0 {
            self.control.check()?;
            let (mut batch, mut statements) = (Vec::new(), 0);
            while let Some(&topic) = (statements < at_a_time).then(|| rest.next()).flatten() {
                statements += topic.statements.len();
                batch.push(topic.clone());
            }
            let partitions = match judge {
                InProcess::Stance => local_judge::partition(&batch, self.gazetteer, self.models)?,
                InProcess::Vectors => vector_judge::partition(&batch, self.gazetteer, self.models)?,
                InProcess::Ward => self.ward(&batch)?,
            };
            rulings.extend(partitions.into_iter().map(Ruling::from));
            task.advance(statements as u64);
        }
        Ok(rulings)
    }

    fn ward(&mut self, topics: &[Topic<'_>]) -> Result<Vec<Partition>> {
        let texts: Vec<&str> =
            topics.iter().flat_map(|topic| topic.statements.iter().map(|statement| statement.text)).collect();
        let vectors = self.models.vectors(&texts)?;
        let mut end = 0;
        let partition = |topic: &Topic<'_>| {
            let start = end;
            end = start + topic.statements.len();
            Ok(Partition { groups: ward(vectors.slice(s![start..end, ..]), self.control)?, conflicts: Vec::new() })
        };
        topics.iter().map(partition).collect()
    }

    fn warn_if_long(&self, judge: InProcess, statements: u64) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
        let time = |rate: f64| Duration::from_secs_f64(statements as f64 / rate / cores);
        let minutes =
            |time: Duration| humantime::format_duration(Duration::from_secs(time.as_secs().div_ceil(60) * 60));
        let by_model = "a hosted model as judge (--model NAME) embeds almost nothing, and is the fastest";
        let (expected, faster) = match judge {
            InProcess::Stance => (
                time(READ_A_SECOND),
                format!("--judge none would take about {}; {by_model}", minutes(time(EMBEDDED_A_SECOND))),
            ),
            InProcess::Vectors | InProcess::Ward => (time(EMBEDDED_A_SECOND), by_model.to_owned()),
        };
        if expected > LONG_JOB {
            self.control.notice(format!(
                "judging {statements} statements should take about {}, less any work that is stored; Ctrl-C loses none. Faster: {faster}",
                minutes(expected)
            ));
        }
    }

    /// Where the model gives nothing usable, vectors rule for now.
    pub fn by_model(
        &mut self,
        topics: &[&Topic<'_>],
        earlier: Vec<Ruling>,
        prompt: &ClaimsPrompt,
        gate: &mut Gate<'_>,
    ) -> Result<Vec<Ruling>> {
        let rulings =
            model_judge::rule(topics.iter().copied().zip(earlier), prompt, self.gazetteer, gate, self.models)?;
        let unheard: Vec<_> =
            topics.iter().zip(&rulings).filter(|(_, ruling)| ruling.is_none()).map(|(&topic, _)| topic).collect();
        let mut cautious = self
            .in_process(InProcess::Vectors, &unheard)?
            .into_iter()
            .map(|ruling| Ruling { provisional: true, ..ruling });
        Ok(rulings.into_iter().filter_map(|ruling| ruling.or_else(|| cautious.next())).collect())
    }

    /// Has the model word each group of two or more statements.
    pub fn summarize(
        &self,
        topics: &[&Topic<'_>],
        rulings: &mut [Ruling],
        prompt: &ClaimsPrompt,
        gate: &mut Gate<'_>,
    ) -> Result<()> {
        let plural = |(at, ruling): (usize, &Ruling)| {
            Vec::from_iter(
                ruling
                    .groups
                    .iter()
                    .enumerate()
                    .filter(|(_, group)| group.statements.len() > 1)
                    .map(|(group, _)| (at, group)),
            )
        };
        let wanted: Vec<(usize, usize)> = rulings.iter().enumerate().flat_map(plural).collect();
        let requests = wanted
            .iter()
            .map(|&(at, group)| prompt.request(topics[at], &commonest(&rulings[at].groups[group], topics[at])));
        let outcomes = gate.ask_while_legible("Wording claims", requests, &has_findings)?;
        for (&(at, group), outcome) in wanted.iter().zip(outcomes) {
            match outcome {
                Some(Outcome::Answered { text, .. }) => {
                    // A reply that splits the group has no sentence for the whole of it.
                    if let [only] = &findings(&text, MOST_STATEMENTS)[..] {
                        rulings[at].groups[group].offer_summary(&only.assertion, topics[at], self.gazetteer);
                    }
                }
                Some(Outcome::Refused) => {}
                Some(Outcome::SetAside) | None => rulings[at].provisional = true,
            }
        }
        Ok(())
    }
}

/// As many of a group's statements as fit one prompt.
fn commonest(group: &Group, topic: &Topic<'_>) -> Vec<usize> {
    let mut listed = group.statements.clone();
    listed.sort_by_key(|&at| Reverse(topic.statements[at].freq));
    listed.truncate(MOST_STATEMENTS);
    listed.sort_unstable();
    listed
}
