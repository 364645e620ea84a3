//! The form that a crawl's replies must have.

use std::sync::Arc;

use folkways_core::{Attribute, AttributeKind};
use folkways_inference::Shape;
use folkways_llm::{PromptPrefix, Request};

use super::filter::Rules;
use super::screen::parts_of;
use super::subject::Subject;

/// Tokens for an assertion's JSON and names, and a generous estimate for each word of its sentence.
const TOKENS_AROUND_PER_SENTENCE: u32 = 35;
const TOKENS_PER_WORD: u32 = 2;
const TOKENS_PER_ATTRIBUTE: u32 = 50;
/// The schema's limit on a name. A name that is cut off at it should fail the filter.
const NAME_CHARS: usize = 80;
/// The schema's limit for each word. A sentence that is cut off at it should fail the filter as too long.
const CHARS_PER_WORD: usize = 9;

pub struct Form<'a> {
    pub rules: &'a Rules,
    /// Where an item repeats the subject, the schema forces the embedded LLM to stay on it.
    pub pins_subject: bool,
}

impl Form<'_> {
    pub fn request(
        &self,
        prefix: Arc<PromptPrefix>,
        question: String,
        sample: u32,
        subject: &Subject,
        with_original: bool,
    ) -> Request {
        // Other scripts take up to three times the tokens of English.
        let sentences = if with_original { 4 } else { 1 };
        let item = TOKENS_AROUND_PER_SENTENCE
            + sentences * TOKENS_PER_WORD * self.rules.max_words.min(1000) as u32
            + TOKENS_PER_ATTRIBUTE * self.rules.attributes.len() as u32;
        Request {
            prefix,
            question,
            sample,
            shape: Arc::new(self.shape(subject, with_original)),
            max_tokens: item * (self.rules.manner.count + 1),
        }
    }

    fn shape(&self, subject: &Subject, with_original: bool) -> Shape {
        let name = |(field, given): (&'static str, Option<&str>)| match given {
            Some(_) if self.rules.is_brief([subject.concept(), subject.culture()]) => None,
            Some(name) if self.pins_subject => Some((field.into(), Shape::OneOf(vec![name.into()]))),
            _ => Some((field.into(), Shape::Text { max_chars: NAME_CHARS })),
        };
        let mut fields = Vec::from_iter(
            [("concept", subject.concept()), ("culture", subject.culture())].into_iter().filter_map(name),
        );
        // A small model drifts off a theme, unless each item starts by naming a part of it.
        let parts = Vec::from_iter(self.rules.theme.iter().flat_map(|theme| parts_of(theme)).map(String::from));
        if self.pins_subject && subject.concept().is_none() && !parts.is_empty() {
            fields.insert(0, ("on the topic".into(), Shape::OneOf(parts)));
        }
        let sentence = Shape::Text { max_chars: self.rules.max_words.saturating_mul(CHARS_PER_WORD) };
        fields.extend(with_original.then(|| ("original".into(), sentence.clone())));
        fields.push(("assertion".into(), sentence));
        fields.extend(self.rules.attributes.iter().map(|Attribute { name, kind }| match kind {
            AttributeKind::OneOf(values) => {
                (name.clone().into(), Shape::OneOf([&values[..], &[String::new()]].concat()))
            }
            AttributeKind::Text(_) => (name.clone().into(), Shape::Text { max_chars: Attribute::MAX_TEXT_CHARS + 1 }),
        }));
        Shape::record([(
            "assertions",
            Shape::list(Shape::Record(fields), self.rules.manner.count as usize..=self.rules.manner.count as usize),
        )])
    }
}
