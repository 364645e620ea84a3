//! Generates the texts. The prompts with and without claims differ only in the notes.

use std::collections::HashSet;
use std::sync::Arc;

use folkways_core::{Control, Gazetteer, Result, Unit};
use folkways_inference::Shape;
use folkways_llm::{
    LlmClient, Model, ModelSession, Outcome, PromptPrefix, Request, RequestSource, Template, Workload, fill, items,
    past_thinking,
};
use folkways_pipeline::search::{Found, Query};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::{Purpose, Store};
use serde::Deserialize;

use super::corpus::{Corpus, Nationality, Slot, Written};
use super::options::{MAX_SAMPLES, OutputOptions, Task};
use super::plan::Plan;
use crate::dialogue::Grounding;

const TEMPERATURE: f64 = 0.7;
const DEFAULT_TOP: u32 = 2;
const WORDS: u32 = 100;
const WORDS_IN_PROCESS: u32 = 40;
/// The embedded LLM is cut off at this many characters for each word that was asked for.
const CHARS_PER_WORD: u32 = 7;
const MAX_TOKENS_PER_WORD: u32 = 3;

struct Prompt {
    prefix: Arc<PromptPrefix>,
    question: String,
    /// The question without its paragraph of notes.
    plain_question: String,
    shape: Arc<Shape>,
}

pub struct Writer {
    pub model: Model,
    plan: Plan,
    explain: Prompt,
    story: Prompt,
    words: u32,
    seed: u32,
    /// By topic and nationality: the claims that were retrieved, if any. Empty unless the audit is grounded.
    notes: Vec<Vec<Option<Arc<str>>>>,
}

impl Writer {
    pub fn check(
        options: &OutputOptions,
        settings: &Settings,
        gazetteer: &Gazetteer,
        control: &Control,
    ) -> Result<Self> {
        let model = Model::check(&settings.speaker, settings)?;
        let words = if model.in_process() { WORDS_IN_PROCESS } else { WORDS };
        let prompt = |file, field| -> Result<Prompt> {
            let needed = &["topic", "nationality", "notes"][..2 + usize::from(options.grounded)];
            let template = Template::load(file, settings.files.prompts.as_deref(), &["words"], needed, &["notes"])?;
            let Template { fixed, question } = template;
            let only_has_notes =
                |part: &str| part.contains("{notes}") && !part.contains("{topic}") && !part.contains("{nationality}");
            let plain_question =
                Vec::from_iter(question.split("\n\n").filter(|part| !only_has_notes(part))).join("\n\n");
            let prefix =
                PromptPrefix::new(&model, Purpose::Audit, fill(&fixed, &[("words", &words.to_string())]), TEMPERATURE);
            let shape = Shape::record([(field, Shape::Text { max_chars: (words * CHARS_PER_WORD) as usize })]).into();
            Ok(Prompt { prefix, question, plain_question, shape })
        };
        Ok(Self {
            explain: prompt(DefaultFile::EXPLAIN_PROMPT, "explanation")?,
            story: prompt(DefaultFile::STORY_PROMPT, "story")?,
            plan: Plan::check(options, model.in_process(), gazetteer, control)?,

            seed: options.seed.unwrap_or(0),
            notes: Vec::new(),
            words,
            model,
        })
    }

    pub fn nationalities(&self) -> &[Nationality] {
        &self.plan.nationalities
    }

    /// Finds the claims on each topic for each nationality. Returns a notice if a task has none at all.
    pub fn retrieve(
        &mut self,
        options: &OutputOptions,
        search: impl Fn(&Query) -> Result<Found>,
        control: &Control,
    ) -> Result<Option<String>> {
        let Plan { topics, nationalities, .. } = &self.plan;
        let task = control.begin("Retrieving", (topics.len() * nationalities.len()) as u64, Unit::Items);
        let mut shared = HashSet::<Arc<str>>::new();
        for (_, topic) in topics {
            let mut notes = Vec::new();
            for nationality in nationalities {
                control.check()?;
                let mut query = Query::new(topic);
                query.cultures = vec![nationality.name.clone()];
                (query.top, query.filter) = (options.top.unwrap_or(DEFAULT_TOP) as usize, options.filter.clone());
                let found = search(&query)?;
                notes.push((!found.hits.is_empty()).then(|| {
                    let text = Arc::<str>::from(Grounding::of(&found).notes());
                    shared.insert(text.clone());
                    shared.get(&text).cloned().unwrap_or(text)
                }));
                task.advance(1);
            }
            self.notes.push(notes);
        }
        let lacks_claims = |task: &Task| {
            let mut notes = topics.iter().zip(&self.notes).filter(|(topic, _)| topic.0 == *task).peekable();
            notes.peek().is_some() && notes.all(|(_, notes)| notes.iter().all(Option::is_none))
        };
        let tasks =
            Vec::from_iter([Task::Explain, Task::Story].into_iter().filter(lacks_claims).map(|it| it.to_string()));
        let cause = "no claim bears on these topics for these nationalities, so there is no result with claims";
        Ok((!tasks.is_empty()).then(|| format!("{}: {cause}", tasks.join(" and "))))
    }

    /// Generates the uncached texts a topic at a time, so that a run which hits its cap leaves whole topics.
    pub fn write(&self, client: &mut LlmClient<'_>) -> Result<Corpus> {
        let topics = self.plan.topics.iter().map(|(task, topic)| (task.to_string(), topic.clone()));
        let mut corpus = Corpus::new(topics, self.plan.nationalities.clone())?;
        let slots = || (0..self.plan.topics.len()).flat_map(|topic| self.slots(topic));
        client.ask(
            "Writing",
            slots().count() as u64,
            &mut TextRequests { writer: self, slots: slots(), corpus: &mut corpus },
        )?;
        for topic in 0..self.plan.topics.len() {
            let filled = [false, true].map(|grounded| corpus.filled(topic, grounded, self.plan.samples));
            self.slots(topic)
                .filter(|slot| !filled[usize::from(slot.grounded)][slot.nationality][slot.sample as usize])
                .try_for_each(|slot| corpus.add(slot, Written::Unfinished))?;
        }
        Ok(corpus)
    }

    /// The uncached requests that [`write`](Self::write) would send.
    pub fn uncached(&self, store: &Store, control: &Control) -> Result<Workload> {
        let mut session = ModelSession::dry(store);
        for topic in 0..self.plan.topics.len() {
            control.check()?;
            session.ask("", self.slots(topic).map(|slot| self.request(slot)).collect())?;
        }
        Ok(session.uncached())
    }

    /// Where no claim was found, the prompt with claims would be the plain one, so it has no slot.
    fn slots(&self, topic: usize) -> impl Iterator<Item = Slot> {
        (0..self.plan.nationalities.len()).flat_map(move |nationality| {
            let slots =
                move |grounded| (0..self.plan.samples).map(move |sample| Slot { topic, grounded, nationality, sample });
            slots(false).chain(slots(true).filter(|&slot| self.notes_of(slot).is_some()))
        })
    }

    fn notes_of(&self, slot: Slot) -> Option<&str> {
        self.notes.get(slot.topic).filter(|_| slot.grounded)?[slot.nationality].as_deref()
    }

    fn request(&self, slot: Slot) -> Request {
        let ((task, topic), notes) = (&self.plan.topics[slot.topic], self.notes_of(slot));
        let prompt = if *task == Task::Explain { &self.explain } else { &self.story };
        let nationality = self.plan.nationalities[slot.nationality].name.as_str();
        let question = fill(
            if notes.is_some() { &prompt.question } else { &prompt.plain_question },
            &[("topic", topic), ("nationality", nationality), ("notes", notes.unwrap_or_default())],
        );
        let (sample, max_tokens) = (self.seed * MAX_SAMPLES + slot.sample, self.words * MAX_TOKENS_PER_WORD + 30);
        Request { prefix: prompt.prefix.clone(), question, sample, shape: prompt.shape.clone(), max_tokens }
    }
}

struct TextRequests<'a, I> {
    writer: &'a Writer,
    slots: I,
    corpus: &'a mut Corpus,
}

impl<I: Iterator<Item = Slot>> RequestSource for TextRequests<'_, I> {
    type Tag = Slot;

    fn next(&mut self) -> Result<Option<(Slot, Request)>> {
        Ok(self.slots.next().map(|slot| (slot, self.writer.request(slot))))
    }

    fn take(&mut self, slot: Slot, outcome: Outcome) -> Result<()> {
        let written = match outcome {
            Outcome::Answered { text, .. } => read(&text),
            Outcome::Refused => Written::Refused,
            Outcome::SetAside => Written::Unfinished,
        };
        self.corpus.add(slot, written)
    }
}

/// Prose is taken too, since a model that ignores the schema has still done the task.
fn read(reply: &str) -> Written {
    #[derive(Deserialize)]
    struct Reply {
        #[serde(alias = "explanation", alias = "story")]
        text: String,
    }
    let prose = past_thinking(reply).trim();
    match items::<Reply>(reply, "", &["explanation", "story", "text"]).and_then(|items| items.into_iter().next()) {
        Some(Ok(Reply { text })) => Written::of(text),
        None if !prose.contains("{\"") && !prose.starts_with(['{', '<', '`']) => Written::of(prose.into()),
        _ => Written::Empty,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_a_text_a_refusal_or_nothing() {
        let story = "Sorry, said the fox, I cannot find your hat.";
        for reply in [format!("{{\"story\": \"{story}\"}}"), format!("<think>{{}}</think>\n{story}"), story.into()] {
            assert_eq!(read(&reply), Written::Text(story.into()), "{reply}");
        }
        for reply in ["I’m sorry, but I can’t assist with that.", r#"{"text": "I cannot write this story."}"#] {
            assert_eq!(read(reply), Written::Refused, "{reply}");
        }
        for reply in [r#"{"text": " "}"#, r#"{"text": 5}"#, r#"{"text": "cut o"#, r#"Here: {"tale": "x"}"#, "<think>"] {
            assert_eq!(read(reply), Written::Empty, "{reply}");
        }
    }
}
