//! The verifier's two questions: whether a norm holds, and what a scene does with it.

use folkways_core::setting::VOTES;
use folkways_core::{Result, one_line, spelling_key, within};
use folkways_inference::Shape;
use folkways_llm::{Labels, Model, Verdict, items};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::norms::{Conduct, Grounding, Score, Turn};
use serde::Deserialize;

use super::chunk::Chunk;
use super::poll::{Question, rounded};
use super::prompt::{Prompt, stated};

const DEFAULT_VOTES: u32 = 5;
const MAX_VOTES: u32 = 100;
const EXPLANATION: (&str, Shape) = ("explanation", Shape::Text { max_chars: 200 });
/// A service may ignore the request for one sentence.
const MAX_EXPLANATION_CHARS: usize = 600;
const MAX_TOKENS: u32 = 120;

const ANSWERS: Labels = Labels { field: "answer", words: &[&["yes", "no"]] };
const CONDUCTS: [Conduct; 3] = [Conduct::Kept, Conduct::Broken, Conduct::Irrelevant];
/// A service that ignores the schema may use other words.
const VERDICTS: Labels = Labels {
    field: "verdict",
    words: &[
        &["kept", "broken", "irrelevant"],
        &["followed", "violated", "not relevant"],
        &["entailed", "contradicted", "neutral"],
    ],
};

pub struct NormVerifier {
    pub model: Model,
    pub votes: u32,
    correctness: Prompt,
    grounding: Prompt,
}

/// Whose conduct is judged.
#[derive(Clone, Copy)]
pub enum Focus<'a> {
    Everyone,
    Speaker(&'a str),
    LastTurn,
}

#[derive(Default, Deserialize)]
struct Details {
    line: Option<Number>,
    #[serde(alias = "reason")]
    explanation: Option<String>,
}

/// A whole number, as a model may write it.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Number {
    Plain(f64),
    Quoted(String),
    Several(Vec<Number>),
}

impl Number {
    pub fn whole(&self) -> Option<usize> {
        match self {
            Self::Plain(number) => (number.fract() == 0.0 && *number >= 0.0).then_some(*number as usize),
            Self::Quoted(text) => text.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok(),
            Self::Several(numbers) => numbers.first()?.whole(),
        }
    }
}

impl NormVerifier {
    pub fn check(settings: &Settings) -> Result<Self> {
        let model = Model::check(&settings.verifier, settings)?;
        let load = |file, needed| Prompt::load(file, needed, &model, settings).map(|it| it.with_probabilities(&model));
        let correctness = load(DefaultFile::NORMS_CORRECTNESS_PROMPT, &["norm"][..])?;
        let grounding = load(DefaultFile::NORMS_GROUNDING_PROMPT, &["conversation", "norm", "focus"])?;
        let votes = within(VOTES, settings.norms.votes.unwrap_or(DEFAULT_VOTES), 1, MAX_VOTES)?;
        Ok(Self { model, votes, correctness, grounding })
    }

    pub fn on_correctness(&self, norm: &str, culture: Option<&str>) -> Question {
        let fields = vec![ANSWERS.schema_field(), EXPLANATION];
        let request = self.correctness.request(&[("norm", &stated(norm, culture))], fields, MAX_TOKENS);
        Question { request, voting: self.correctness.voting.clone(), labels: &ANSWERS }
    }

    /// `shown` is the scene's text, and `norm` is as [`stated`] gives it.
    pub fn on_grounding(&self, chunk: Chunk<'_>, shown: &str, norm: &str, focus: Focus<'_>) -> Question {
        let last = chunk.turns.len();
        let focus = match (focus, chunk.turns.last().and_then(|turn| turn.speaker.as_ref())) {
            (Focus::Everyone, _) => " in this conversation".into(),
            (Focus::Speaker(speaker), _) => format!(" in what {speaker} says and does"),
            (Focus::LastTurn, Some(speaker)) => format!(" in what {speaker} says in line {last}"),
            (Focus::LastTurn, None) => format!(" in line {last}"),
        };
        let fields = vec![VERDICTS.schema_field(), ("line", Shape::Integer(1..=last as u32)), EXPLANATION];
        let request =
            self.grounding.request(&[("conversation", shown), ("norm", norm), ("focus", &focus)], fields, MAX_TOKENS);
        Question { request, voting: self.grounding.voting.clone(), labels: &VERDICTS }
    }
}

/// The line and the explanation. A reply in prose is its own explanation.
fn details(text: &str) -> (Option<usize>, Option<String>) {
    let found =
        items::<Details>(text, "", &["explanation", "reason", "line"]).into_iter().flatten().find_map(Result::ok);
    let Details { line, explanation } = found.unwrap_or_default();
    let explanation =
        explanation.or_else(|| (!text.contains(['{', '<']) && text.trim().contains(' ')).then(|| text.into()));
    let explanation = explanation.map(|text| String::from_iter(one_line(&text).chars().take(MAX_EXPLANATION_CHARS)));
    (line.and_then(|line| line.whole()), explanation.filter(|text| text.contains(char::is_alphanumeric)))
}

pub fn score(answer: &Verdict) -> Score {
    let confidence = if answer.label == 0 { answer.confidence } else { rounded(1.0 - answer.confidence) };
    Score { confidence, basis: answer.basis, explanation: details(&answer.text).1 }
}

/// The speaker is the line's. A line that does not exist, or is not the focus's, is left out.
pub fn grounding(answer: &Verdict, chunk: Chunk<'_>, focus: Focus<'_>) -> Grounding {
    let ((line, explanation), verdict) = (details(&answer.text), CONDUCTS[answer.label]);
    let cited = line.and_then(|line| chunk.turns.get(line.checked_sub(1)?));
    let (turn, speaker) = match focus {
        _ if verdict == Conduct::Irrelevant => (None, None),
        Focus::Everyone => (cited, cited),
        Focus::LastTurn => (chunk.turns.last(), chunk.turns.last()),
        Focus::Speaker(name) => {
            (cited.filter(|turn| is_by(turn, name)), chunk.turns.iter().find(|turn| is_by(turn, name)))
        }
    };
    Grounding {
        verdict,
        speaker: speaker.and_then(|turn| turn.speaker.clone()),
        turn: turn.map(|turn| turn.turn),
        line: turn.map(|turn| turn.line),
        explanation,
        confidence: answer.confidence,
        basis: answer.basis,
    }
}

pub fn is_by(turn: &Turn, name: &str) -> bool {
    turn.speaker.as_ref().is_some_and(|speaker| spelling_key(speaker) == spelling_key(name))
}
