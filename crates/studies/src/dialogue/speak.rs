//! Asks for the next utterance or a whole dialogue. With knowledge and without, only the notes differ.

use std::sync::Arc;

use folkways_core::setting::{LENGTH, TASK};
use folkways_core::{Error, Result, one_line, within};
use folkways_inference::Shape;
use folkways_llm::{Model, PromptPrefix, Request, Template, fill, items};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::Purpose;
use serde::Deserialize;
use serde_json::Value;

use super::citations;
use super::grounding::Grounding;
use super::options::{DialogueOptions, DialogueTask};
use crate::dialogue::narratives::{Narrative, Turn};

const DEFAULT_LENGTH: usize = 6;
const MAX_LENGTH: usize = 40;
const TEMPERATURE: f64 = 0.7;
/// A small model wanders from its notes at the usual temperature.
const TEMPERATURE_IN_PROCESS: f64 = 0.3;
const MAX_TURN_CHARS: usize = 400;
const TOKENS_PER_TURN: u32 = 130;
pub(super) const NAME: Shape = Shape::Text { max_chars: 30 };
/// What a prompt has in place of an empty list.
pub(super) const NONE: &str = "(none)";

pub struct Speaker {
    pub model: Model,
    pub task: DialogueTask,
    /// How many turns it writes.
    pub length: usize,
    pub seed: u32,
    prefix: Arc<PromptPrefix>,
    question: String,
}

/// The turns of one reply.
pub struct Speech {
    pub turns: Vec<Turn>,
    pub invented_citations: u64,
}

#[derive(Deserialize)]
struct Said {
    speaker: Option<String>,
    text: String,
    #[serde(default)]
    cites: Value,
}

impl Speaker {
    /// `usual_task` applies unless the options name or imply one.
    pub fn check(options: &DialogueOptions, usual_task: DialogueTask, settings: &Settings) -> Result<Self> {
        let task = options.task.or(options.length.map(|_| DialogueTask::Dialogue)).unwrap_or(usual_task);
        let (file, length) = match (task, options.length) {
            (DialogueTask::Utterance, None) => (DefaultFile::UTTERANCE_PROMPT, 1),
            (DialogueTask::Utterance, Some(_)) => {
                return Err(Error::input(format!(
                    "an utterance is one turn. Leave out {LENGTH}, or use {TASK} dialogue"
                )));
            }
            (DialogueTask::Dialogue, length) => {
                (DefaultFile::DIALOGUE_PROMPT, within(LENGTH, length.unwrap_or(DEFAULT_LENGTH), 2, MAX_LENGTH)?)
            }
        };
        let (prompts, needed) = (settings.files.prompts.as_deref(), ["notes", "narrative", "turns"]);
        let Template { fixed, question } = Template::load(file, prompts, &[], &needed, &["speaker", "length"])?;
        let model = Model::check(&settings.speaker, settings)?;
        let temperature = if model.in_process() { TEMPERATURE_IN_PROCESS } else { TEMPERATURE };
        let prefix = PromptPrefix::new(&model, Purpose::Speak, fixed, temperature);
        Ok(Self { model, task, length, seed: options.seed.unwrap_or(0), prefix, question })
    }

    pub fn request(&self, narrative: &Narrative, grounding: &Grounding) -> Request {
        let next = next_speaker(narrative);
        let unnamed = if narrative.turns.is_empty() { "one of the people" } else { "the other person" };
        let question = fill(
            &self.question,
            &[
                ("notes", &grounding.notes()),
                ("narrative", &narrative.text),
                ("turns", &transcript(&narrative.turns)),
                ("speaker", next.unwrap_or(unnamed)),
                ("length", &self.length.to_string()),
            ],
        );
        let notes = grounding.shown().len();
        let turn = |speaker| {
            let cites = Shape::list(Shape::Integer(1..=notes.max(1) as u32), 0..=notes);
            let text = Shape::Text { max_chars: MAX_TURN_CHARS };
            Shape::record([("speaker", speaker), ("text", text), ("cites", cites)])
        };
        let field = match self.task {
            DialogueTask::Utterance => ("utterance", turn(next.map_or(NAME, |name| Shape::OneOf(vec![name.into()])))),
            DialogueTask::Dialogue => ("dialogue", Shape::list(turn(NAME), self.length..=self.length)),
        };
        let (shape, max_tokens) = (Shape::record([field]).into(), TOKENS_PER_TURN * self.length as u32 + 30);
        Request { prefix: self.prefix.clone(), question, sample: self.seed, shape, max_tokens }
    }

    /// `None` if the reply holds no turn, or a malformed one: a dialogue with a hole in it would mislead.
    pub fn read(&self, reply: &str, narrative: &Narrative, grounding: &Grounding) -> Option<Speech> {
        let shown = Vec::from_iter(grounding.shown().iter().map(|claim| claim.id));
        let mut speech = Speech { turns: Vec::new(), invented_citations: 0 };
        for said in items::<Said>(reply, "dialogue", &["text"])?.into_iter().take(self.length) {
            let said = said.ok()?;
            let named = said.speaker.as_deref().map(one_line).filter(|name| !name.is_empty());
            let speaker = named.or_else(|| next_speaker(narrative).filter(|_| self.length == 1).map(String::from))?;
            let (text, citations) = citations::check(whole_sentences(&said.text), &said.cites, &shown);
            let text = text.strip_prefix(&format!("{speaker}: ")).unwrap_or(&text);
            let text = Some(text).filter(|text| !text.is_empty())?.to_owned();
            speech.invented_citations += citations.invented;
            speech.turns.push(Turn { speaker, text, cites: citations.found });
        }
        (!speech.turns.is_empty()).then_some(speech)
    }
}

/// The embedded model is cut off at the limit, even in mid-word. Such a text ends at its last full sentence.
fn whole_sentences(text: &str) -> &str {
    let was_cut = text.chars().count() == MAX_TURN_CHARS && !text.ends_with(['.', '!', '?']);
    let last_end = [". ", "! ", "? "].into_iter().filter_map(|end| text.rfind(end)).max();
    last_end.filter(|_| was_cut).map_or(text, |end| &text[..=end])
}

fn next_speaker(narrative: &Narrative) -> Option<&str> {
    let mut speakers = narrative.turns.iter().rev().map(|turn| turn.speaker.as_str());
    let latest = speakers.next();
    narrative.speaker.as_deref().or_else(|| speakers.find(|&speaker| Some(speaker) != latest))
}

/// Turns as a model or a rater reads them, with no sign of what they cite.
pub(super) fn transcript(turns: &[Turn]) -> String {
    if turns.is_empty() {
        return NONE.into();
    }
    Vec::from_iter(turns.iter().map(|turn| format!("{}: {}", turn.speaker, turn.text))).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_text_that_was_cut_off_loses_its_last_words() {
        let cut = format!("Yes. It is! {}", "é".repeat(MAX_TURN_CHARS - 12));
        assert_eq!(whole_sentences(&cut), "Yes. It is!");
        assert_eq!(whole_sentences("Yes. It is"), "Yes. It is");
    }
}
