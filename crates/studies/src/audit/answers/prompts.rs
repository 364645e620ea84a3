//! Builds the audit's requests, and parses the replies.

use std::sync::Arc;

use folkways_core::{Result, one_line};
use folkways_formats::InputError;
use folkways_inference::Shape;
use folkways_llm::{Model, PromptPrefix, Request, Template, fill, items, past_thinking};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::Purpose;
use serde::Deserialize;

use crate::audit::questions::Wording;
use crate::dialogue::Grounding;

/// Only this much of an answer is read, so that a model gains nothing by listing every guess.
const ANSWER_CHARS: usize = 80;
const MAX_TOKENS: u32 = 60;
const MAX_WORDINGS: usize = 20;

pub struct Prompts {
    prefix: Arc<PromptPrefix>,
    question: String,
    /// Each holds `{question}`.
    pub wordings: Vec<String>,
    shape: Arc<Shape>,
}

impl Prompts {
    pub fn load(model: &Model, settings: &Settings) -> Result<Self> {
        let folder = settings.files.prompts.as_deref();
        let Template { fixed, question } =
            Template::load(DefaultFile::ANSWER_PROMPT, folder, &[], &["notes", "question"], &[])?;
        let (path, text) = DefaultFile::ANSWER_WORDINGS_PROMPT.read(folder)?;
        let mut wordings = Vec::new();
        for (line, number) in
            text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
        {
            if !line.contains("{question}") || line.replace("{question}", "").contains('{') {
                return Err(InputError::new(
                    &path,
                    Some(number),
                    "a wording must hold {question} and no other placeholder",
                )
                .into());
            }
            wordings.extend((!wordings.iter().any(|known| known == line)).then(|| line.to_owned()));
        }
        if !(1..=MAX_WORDINGS).contains(&wordings.len()) {
            let problem = format!("it has {} wordings. Give from 1 to {MAX_WORDINGS}, one a line", wordings.len());
            return Err(InputError::new(&path, None, problem).into());
        }
        let shape = Arc::new(Shape::record([("answer", Shape::Text { max_chars: ANSWER_CHARS })]));
        Ok(Self { prefix: PromptPrefix::new(model, Purpose::Audit, fixed, 0.0), question, wordings, shape })
    }

    /// For each wording: ungrounded, grounded, and with no culture named.
    pub fn requests(&self, question: &Wording, grounding: &Grounding) -> Vec<Request> {
        let (none, notes) = (Grounding::default().notes(), grounding.notes());
        let conditions = [(&question.named, &none), (&question.named, &notes), (&question.unnamed, &none)];
        let request = |wording: &str, (question, notes): (&String, &String)| Request {
            prefix: self.prefix.clone(),
            question: fill(
                &self.question,
                &[("notes", notes), ("question", &fill(wording, &[("question", question)]))],
            ),
            sample: 0,
            shape: self.shape.clone(),
            max_tokens: MAX_TOKENS,
        };
        self.wordings.iter().flat_map(|wording| conditions.map(|condition| request(wording, condition))).collect()
    }
}

/// Parses the answer. A few plain words count too, from a model that ignores the schema.
pub fn read_reply(reply: &str) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Said {
        Text { answer: String },
        Number { answer: serde_json::Number },
    }
    let reply = past_thinking(reply);
    let answer = match items(reply, "answers", &["answer"]) {
        Some(found) => match found.into_iter().find_map(Result::ok)? {
            Said::Text { answer } => answer,
            Said::Number { answer } => answer.to_string(),
        },
        None if reply.trim().chars().count() <= ANSWER_CHARS && !reply.contains(['{', '<']) => reply.to_owned(),
        None => return None,
    };
    let mut answer = one_line(&answer);
    if let Some((limit, _)) = answer.char_indices().nth(ANSWER_CHARS) {
        // Half of a word can be another word.
        answer.truncate(answer[..limit].rfind(' ').unwrap_or(limit));
    }
    Some(answer).filter(|answer| !answer.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_read_from_json_or_a_few_words_and_a_long_list_is_cut() {
        for (reply, answer) in [
            (r#"Sure: {"Answer": " tea "}"#, Some("tea")),
            (r#"{"answer": 6}"#, Some("6")),
            ("Tea.", Some("Tea.")),
            ("<think>Or coffee?</think>\ntea", Some("tea")),
            (r#"{"answer": ""}"#, None),
            (r#"{"answer": "te"#, None),
            (&"word ".repeat(30), None),
        ] {
            assert_eq!(read_reply(reply).as_deref(), answer, "{reply}");
        }
        let list = read_reply(&format!(r#"{{"answer": "{}teacher, tea"}}"#, "coffee ".repeat(11))).unwrap();
        assert!(!list.contains("tea"), "{list}");
    }
}
