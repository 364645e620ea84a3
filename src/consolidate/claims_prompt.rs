//! The prompt that lists statements, for judging or for summarising, and the checked reading of its reply.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::topic::Topic;
use crate::error::Result;
use crate::knowledge::one_line;
use crate::llm::{Form, Gate, Model, Outcome, Request, Template, Workload, estimate_tokens, fill, items};
use crate::models::Shape;
use crate::settings::DefaultFile;
use crate::store::Purpose;

pub const MOST_STATEMENTS: usize = 30;
/// A longer statement is shown cut short, which bounds a prompt whatever was imported.
const SHOWN_CHARS: usize = 500;
const SUMMARY_CHARS: usize = 240;
/// For forecasts: a statement as it is shown, and its share of the reply.
const INPUT_A_STATEMENT: u64 = 26;
const OUTPUT_A_STATEMENT: u64 = 30;

#[derive(Debug)]
pub struct ClaimsPrompt {
    pub form: Arc<Form>,
    pub question: String,
    purpose: Purpose,
    /// A service can answer otherwise when it is asked again. The embedded model would not.
    tries: u32,
}

/// One claim of a reply. Its numbers count from 0 and are within the prompt's list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub members: Vec<usize>,
    pub assertion: String,
    pub opposes: Vec<usize>,
}

#[derive(Deserialize)]
struct Item {
    members: Vec<Number>,
    assertion: Option<String>,
    opposes: Option<Vec<Number>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Number {
    Plain(f64),
    Quoted(String),
}

impl ClaimsPrompt {
    pub fn load(purpose: Purpose, folder: Option<&Path>, model: &Model) -> Result<Self> {
        let file = if purpose == Purpose::Judge { DefaultFile::JUDGE_PROMPT } else { DefaultFile::SUMMARY_PROMPT };
        let Template { fixed, question } = Template::load(file, folder, &[], &["statements"], &["concept", "culture"])?;
        Ok(Self {
            form: Form::new(model, purpose, fixed, 0.0),
            question,
            purpose,
            tries: if model.in_process() { 1 } else { 2 },
        })
    }

    /// What the model finds in each list of statements. There is nothing where it gave no usable reply.
    pub fn findings(
        &self,
        gate: &mut Gate<'_>,
        label: &str,
        lists: &[(&Topic<'_>, Vec<usize>)],
    ) -> Result<Vec<Vec<Finding>>> {
        let (mut found, mut due) = (vec![Vec::new(); lists.len()], Vec::from_iter(0..lists.len()));
        for sample in 0..self.tries {
            let requests = due.iter().map(|&at| Request { sample, ..self.request(lists[at].0, &lists[at].1) });
            let outcomes = gate.ask_while_legible(label, requests, &has_findings)?;
            for (at, outcome) in std::mem::take(&mut due).into_iter().zip(outcomes) {
                if let Some(Outcome::Answered { text, .. }) = outcome {
                    found[at] = findings(&text, lists[at].1.len());
                    due.extend(found[at].is_empty().then_some(at));
                }
            }
        }
        Ok(found)
    }

    /// `listed` are positions in the topic's statements.
    pub fn request(&self, topic: &Topic<'_>, listed: &[usize]) -> Request {
        let line = |(at, &statement): (usize, &usize)| {
            format!(
                "{}. {}",
                at + 1,
                String::from_iter(one_line(topic.statements[statement].text).chars().take(SHOWN_CHARS))
            )
        };
        let statements = Vec::from_iter(listed.iter().enumerate().map(line)).join("\n");
        let names = [
            ("concept", &*one_line(topic.concept)),
            ("culture", &one_line(topic.culture)),
            ("statements", &statements),
        ];
        let count = listed.len();
        let (claims, members, opposes, allowance) = match self.purpose {
            Purpose::Judge => (count, 1, count - 1, 60 + 30 * count + statements.len() / 3),
            _ => (1, count, 0, 140 + 4 * count),
        };
        let numbers = |length| Shape::list(Shape::Integer(1..=count as u32), length);
        let claim = Shape::Record(vec![
            ("members", numbers(members..=count)),
            ("assertion", Shape::Text { max_chars: SUMMARY_CHARS }),
            ("opposes", numbers(0..=opposes)),
        ]);
        Request {
            form: self.form.clone(),
            question: fill(&self.question, &names),
            sample: 0,
            shape: Arc::new(Shape::Record(vec![("claims", Shape::list(claim, 1..=claims))])),
            allowance: allowance as u32,
        }
    }

    /// What some topics should take. A large one is judged in parts, and then again.
    pub fn workload(&self, topics: u64, statements: u64) -> Workload {
        let requests = topics + statements / MOST_STATEMENTS as u64;
        let output = if self.purpose == Purpose::Judge { statements } else { requests };
        Workload {
            requests,
            input_tokens: requests * estimate_tokens(self.form.bytes() + self.question.len())
                + statements * INPUT_A_STATEMENT,
            output_tokens: output * OUTPUT_A_STATEMENT,
        }
    }
}

pub fn has_findings(reply: &str) -> bool {
    !findings(reply, MOST_STATEMENTS).is_empty()
}

/// The claims of a reply about `count` statements, without any number that the prompt did not list.
pub fn findings(reply: &str, count: usize) -> Vec<Finding> {
    let positions = |numbers: Vec<Number>| {
        let value = |number| match number {
            Number::Plain(number) => Some(number),
            Number::Quoted(text) => text.trim().parse().ok(),
        };
        let listed = numbers
            .into_iter()
            .filter_map(value)
            .filter(|number| number.fract() == 0.0 && (1.0..=count as f64).contains(number));
        let mut positions: Vec<usize> = listed.map(|number| number as usize - 1).collect();
        positions.sort_unstable();
        positions.dedup();
        positions
    };
    let finding = |item: Item| Finding {
        members: positions(item.members),
        assertion: item.assertion.unwrap_or_default(),
        opposes: positions(item.opposes.unwrap_or_default()),
    };
    let found = items::<Item>(reply, "claims", &["members"]).unwrap_or_default();
    found.into_iter().flatten().map(finding).filter(|finding| !finding.members.is_empty()).collect()
}
