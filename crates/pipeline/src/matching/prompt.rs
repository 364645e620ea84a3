//! The prompt that lists statements for judging or summarising, and the parser of its reply.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use folkways_core::{Result, one_line};
use folkways_inference::Shape;
use folkways_llm::{Model, PromptPrefix, Request, Template, Workload, estimate_tokens, fill, items};
use folkways_settings::DefaultFile;
use folkways_store::Purpose;
use serde::Deserialize;

use super::Pool;

pub const MAX_STATEMENTS: usize = 30;
/// A longer statement is shown cut short, which bounds a prompt whatever was imported.
const SHOWN_CHARS: usize = 500;
const SUMMARY_CHARS: usize = 240;
/// For cost estimates: the input and the output tokens for each statement.
const INPUT_PER_STATEMENT: u64 = 30;
const OUTPUT_PER_STATEMENT: u64 = 24;
/// For cost estimates: how many crawled statements lead to one request.
const STATEMENTS_PER_REQUEST: u64 = 24;
const STATEMENTS_PER_SUMMARY: u64 = 6;

#[derive(Debug)]
pub struct ClaimsPrompt {
    pub prefix: Arc<PromptPrefix>,
    pub question: String,
    purpose: Purpose,
    /// A service may answer differently on a retry. The embedded LLM is deterministic.
    pub may_vary: bool,
}

/// Statements of one pool that a prompt lists together.
pub type Section<'a> = (&'a Pool<'a>, Vec<usize>);

/// One claim of a reply. Its numbers count from 0 and are within the prompt's list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ReplyClaim {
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
            prefix: PromptPrefix::new(model, purpose, fixed, 0.0),
            question,
            purpose,
            may_vary: !model.in_process(),
        })
    }

    /// The sections are numbered straight through, under lines that name their culture and concept.
    pub fn request(&self, sections: &[Section<'_>]) -> Request {
        let (mut lines, mut count) = (Vec::new(), 0);
        let (mut cultures, mut concepts) = (Vec::new(), Vec::new());
        let shown = |text: &str| String::from_iter(one_line(text).chars().take(SHOWN_CHARS));
        for (pool, listed) in sections {
            let culture = shown(pool.culture);
            if cultures.last() != Some(&culture) {
                lines.push(format!("Culture: {culture}"));
                cultures.push(culture);
                concepts.push(String::new());
            }
            for statement in listed.iter().map(|&at| pool.statements[at]) {
                let concept = shown(statement.concept);
                if concepts.last() != Some(&concept) {
                    lines.push(format!("Concept: {concept}"));
                    concepts.push(concept);
                }
                count += 1;
                lines.push(format!("{count}. {}", shown(statement.text)));
            }
        }
        let distinct = |names: Vec<String>| {
            Vec::from_iter(BTreeSet::from_iter(names).into_iter().filter(|name| !name.is_empty())).join("; ")
        };
        let (statements, concepts, cultures) = (lines.join("\n"), distinct(concepts), distinct(cultures));
        let names = [("concept", &*concepts), ("culture", &cultures), ("statements", &statements)];
        let (claims, members, opposes, max_tokens) = match self.purpose {
            Purpose::Judge => (count, 1, count - 1, 60 + 30 * count + statements.len() / 3),
            _ => (1, count, 0, 140 + 4 * count),
        };
        let numbers = |length| Shape::list(Shape::Integer(1..=count as u32), length);
        let claim = Shape::record([
            ("members", numbers(members..=count)),
            ("assertion", Shape::Text { max_chars: SUMMARY_CHARS }),
            ("opposes", numbers(0..=opposes)),
        ]);
        Request {
            prefix: self.prefix.clone(),
            question: fill(&self.question, &names),
            sample: 0,
            shape: Arc::new(Shape::record([("claims", Shape::list(claim, 1..=claims))])),
            max_tokens: max_tokens as u32,
        }
    }

    /// The estimated workload for statements that do not exist yet.
    pub fn workload(&self, statements: u64) -> Workload {
        match self.purpose {
            Purpose::Judge => self.workload_in(statements.div_ceil(STATEMENTS_PER_REQUEST), statements, statements),
            _ => self.workload_of_summaries(statements.div_ceil(STATEMENTS_PER_SUMMARY)),
        }
    }

    pub fn workload_of_summaries(&self, claims: u64) -> Workload {
        self.workload_in(claims, 3 * claims, 2 * claims)
    }

    fn workload_in(&self, requests: u64, listed: u64, answered: u64) -> Workload {
        Workload {
            requests,
            input_tokens: requests * estimate_tokens(self.prefix.bytes() + self.question.len())
                + listed * INPUT_PER_STATEMENT,
            output_tokens: answered * OUTPUT_PER_STATEMENT,
        }
    }

    /// The estimated workload of one judging request.
    pub fn workload_of(&self, sections: &[Section<'_>]) -> Workload {
        let listed: usize = sections.iter().map(|section| section.1.len()).sum();
        let input_tokens = estimate_tokens(self.request(sections).bytes());
        Workload { requests: 1, input_tokens, output_tokens: listed as u64 * OUTPUT_PER_STATEMENT }
    }
}

pub fn has_claims(reply: &str) -> bool {
    !claims(reply, MAX_STATEMENTS).is_empty()
}

/// The claims of a reply about `count` statements, without any number that the prompt did not list.
pub fn claims(reply: &str, count: usize) -> Vec<ReplyClaim> {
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
    let claim = |item: Item| ReplyClaim {
        members: positions(item.members),
        assertion: item.assertion.unwrap_or_default(),
        opposes: positions(item.opposes.unwrap_or_default()),
    };
    let found = items::<Item>(reply, "claims", &["members"]).unwrap_or_default();
    found.into_iter().flatten().map(claim).filter(|claim| !claim.members.is_empty()).collect()
}
