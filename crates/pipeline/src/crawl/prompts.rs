//! Builds the crawl's requests. The same subject and sample number always give the same request.

use std::collections::HashMap;
use std::sync::Arc;

use folkways_core::{Assertion, Digest, Gazetteer, Result, one_line, to_json};
use folkways_formats::parse_assertions;
use folkways_inference::Shape;
use folkways_llm::{Model, PromptPrefix, Request, Template, fill, items};
use folkways_settings::{DefaultFile, PromptSource};
use folkways_store::Purpose;
use serde::{Deserialize, Serialize};

use super::filter::Rules;
use super::repeat::PastPrompt;
use super::subject::Subject;

const EXAMPLES_PER_PROMPT: usize = 5;
/// Few, so that a service can cache each prompt prefix. The embedded LLM must prefill each, so it gets only one.
const EXAMPLE_SETS: usize = 4;
/// The sample wants the best-known customs, not variety.
const SAMPLE_TEMPERATURE: f64 = 0.5;
const SCOPE_NAMES_PER_PROMPT: usize = 24;
/// Tokens for an assertion's JSON and names, and a generous estimate for each word of its sentence.
const TOKENS_AROUND_PER_SENTENCE: u32 = 35;
const TOKENS_PER_WORD: u32 = 2;
/// The schema's limit on a name. A name that is cut off at it should fail the filter.
const NAME_CHARS: usize = 80;
/// The schema's limit for each word. A sentence that is cut off at it should fail the filter as too long.
const CHARS_PER_WORD: usize = 9;

pub struct Wording<'a> {
    pub prompts: PromptSource<'a>,
    pub seed: u64,
    pub count: u32,
    pub max_words: usize,
    pub only_cultures: &'a [String],
    pub own_language: bool,
    pub is_regional_sample: bool,
}

/// One of the three prompts.
#[derive(Debug)]
struct Prompt {
    /// One prefix for each set of few-shot examples.
    prefixes: Vec<Arc<PromptPrefix>>,
    /// The lines before the subject's.
    instruction: String,
    subject: String,
}

#[derive(Debug)]
pub struct Prompts {
    concept: Prompt,
    culture: Prompt,
    pair: Prompt,
    /// The sentences of the examples that are shown.
    pub examples: Vec<String>,
    pub count: u32,
    only_cultures: (String, Vec<String>),
    own_language: Option<OwnLanguage>,
    max_words: usize,
    /// The schema forces the embedded LLM to stay on its subject.
    pins_subject: bool,
    shape: Arc<Shape>,
}

#[derive(Debug)]
struct OwnLanguage {
    addition: String,
    prefix: Arc<PromptPrefix>,
    question: String,
    gazetteer: Gazetteer,
}

/// Instructions in other languages, by the English instruction and the language.
pub type Translations<'a> = HashMap<(&'a str, &'a str), String>;

#[derive(Serialize)]
struct Example<'a> {
    assertions: &'a [Assertion],
}

impl Prompts {
    pub fn load(wording: &Wording<'_>, model: &Model, gazetteer: &Gazetteer) -> Result<Self> {
        let (path, text) = DefaultFile::EXAMPLES.read(wording.prompts)?;
        let rows: Vec<Assertion> = parse_assertions(&path, &text)?.into_iter().map(|row| row.assertion).collect();
        let mut pool = in_order_shown(&rows, wording.seed);
        pool.truncate(EXAMPLES_PER_PROMPT * if model.in_process() { 1 } else { EXAMPLE_SETS });
        let render = |set: &[&[Assertion]]| {
            Vec::from_iter(set.iter().map(|assertions| to_json(&Example { assertions }))).join("\n")
        };
        let sets: Vec<String> = pool.chunks_exact(EXAMPLES_PER_PROMPT.min(pool.len())).map(render).collect();

        let temperature =
            if wording.is_regional_sample { SAMPLE_TEMPERATURE } else { usual_temperature(model.in_process()) };
        let count = wording.count.to_string();
        let prompt = |file, needed: &[&str]| -> Result<Prompt> {
            let Template { fixed, question } =
                Template::load(file, wording.prompts, &["examples"], needed, &["count"])?;
            let question = fill(&question, &[("count", &count)]);
            let first_name = needed.iter().filter_map(|name| question.find(&format!("{{{name}}}"))).min().unwrap_or(0);
            let (instruction, subject) = question.split_at(question[..first_name].rfind('\n').map_or(0, |at| at + 1));
            let prefix = |set: &String| {
                PromptPrefix::new(model, Purpose::Crawl, fill(&fixed, &[("examples", set)]), temperature)
            };
            Ok(Prompt {
                prefixes: sets.iter().map(prefix).collect(),
                instruction: instruction.trim().into(),
                subject: subject.into(),
            })
        };
        let own_language = || -> Result<OwnLanguage> {
            let template =
                Template::load(DefaultFile::TRANSLATE_PROMPT, wording.prompts, &[], &["text", "language"], &[])?;
            Ok(OwnLanguage {
                addition: Template::addition(DefaultFile::OWN_LANGUAGE_PROMPT, wording.prompts, "language")?,
                prefix: PromptPrefix::new(model, Purpose::Translate, template.fixed, 0.0),
                question: template.question,
                gazetteer: gazetteer.clone(),
            })
        };
        let keep_to = Template::addition(DefaultFile::ONLY_CULTURES_PROMPT, wording.prompts, "cultures")?;
        let mut culture = prompt(DefaultFile::CULTURE_PROMPT, &["culture"])?;
        if wording.is_regional_sample {
            let instruction = Template::addition(DefaultFile::SAMPLE_PROMPT, wording.prompts, "count")?;
            culture.instruction = fill(&instruction, &[("count", &count)]);
        }
        Ok(Self {
            concept: prompt(DefaultFile::CONCEPT_PROMPT, &["concept"])?,
            culture,
            pair: prompt(DefaultFile::PAIR_PROMPT, &["concept", "culture"])?,
            examples: pool.iter().flat_map(|example| example.iter().map(|row| row.text.clone())).collect(),
            count: wording.count,
            only_cultures: (keep_to, wording.only_cultures.to_vec()),
            own_language: wording.own_language.then(own_language).transpose()?,
            max_words: wording.max_words,
            pins_subject: model.in_process(),
            shape: shape(None, false, wording.count, wording.max_words),
        })
    }

    fn prompt(&self, subject: &Subject) -> &Prompt {
        match subject {
            Subject::Concept(_) => &self.concept,
            Subject::Culture(_) => &self.culture,
            Subject::Pair(..) => &self.pair,
        }
    }

    /// The language to ask a subject in, where that is not English.
    pub fn language(&self, subject: &Subject) -> Option<&str> {
        let gazetteer = &self.own_language.as_ref()?.gazetteer;
        gazetteer.language(&gazetteer.resolve(subject.culture()?))
    }

    pub fn request(&self, subject: &Subject, sample: u32, translations: &Translations<'_>) -> Request {
        let prompt = self.prompt(subject);
        let language = self.language(subject);
        let translated = language.and_then(|language| translations.get(&(prompt.instruction.as_str(), language)));
        let own_language = self
            .own_language
            .as_ref()
            .zip(language)
            .map(|(own, language)| fill(&own.addition, &[("language", language)]));
        let names =
            [("concept", subject.concept().unwrap_or_default()), ("culture", subject.culture().unwrap_or_default())];
        let lines = [
            Some(translated.unwrap_or(&prompt.instruction).clone()),
            self.scope_line(subject, sample),
            own_language,
            Some(fill(&prompt.subject, &names)),
        ];
        let question = Vec::from_iter(lines.into_iter().flatten().filter(|line| !line.is_empty())).join("\n");

        let shape = match (self.pins_subject.then_some(subject), language.is_some()) {
            (None, false) => self.shape.clone(),
            (pinned, with_original) => shape(pinned, with_original, self.count, self.max_words),
        };
        let prefix = prompt.prefixes[sample as usize % prompt.prefixes.len()].clone();
        Request {
            prefix,
            question,
            sample,
            shape,
            max_tokens: max_tokens(language.is_some(), self.count, self.max_words),
        }
    }

    /// The exact request that an earlier crawl sent under `rules`.
    pub fn repeat(
        &self,
        subject: &Subject,
        words: &PastPrompt,
        sample: u32,
        rules: &Rules,
        with_original: bool,
    ) -> Request {
        let (count, max_words) = (rules.manner.count, rules.max_words);
        Request {
            prefix: words.prefix.clone(),
            question: words.question.clone(),
            sample,
            shape: shape(self.pins_subject.then_some(subject), with_original, count, max_words),
            max_tokens: max_tokens(with_original, count, max_words),
        }
    }

    /// The line that tells the model which cultures are wanted. A long list is rotated through, a few for each sample.
    fn scope_line(&self, subject: &Subject, sample: u32) -> Option<String> {
        let (addition, cultures) = &self.only_cultures;
        let Subject::Concept(concept) = subject else { return None };
        let start = match cultures.len() {
            0 => return None,
            1..=SCOPE_NAMES_PER_PROMPT => 0,
            count => {
                (Digest::of([concept.as_bytes()]).short() % count as u64) as usize
                    + sample as usize * SCOPE_NAMES_PER_PROMPT
            }
        };
        let named = (start..start + cultures.len().min(SCOPE_NAMES_PER_PROMPT))
            .map(|at| cultures[at % cultures.len()].as_str());
        Some(fill(addition, &[("cultures", &Vec::from_iter(named).join("; "))]))
    }

    /// The instruction and language that `subject` needs a translation for.
    pub fn translation_needed(&self, subject: &Subject) -> Option<(&str, &str)> {
        Some((self.prompt(subject).instruction.as_str(), self.language(subject)?)).filter(|needed| !needed.0.is_empty())
    }

    pub fn translation_request(&self, (text, language): (&str, &str)) -> Option<Request> {
        let own = self.own_language.as_ref()?;
        Some(Request {
            prefix: own.prefix.clone(),
            question: fill(&own.question, &[("text", text), ("language", language)]),
            sample: 0,
            shape: Arc::new(Shape::Record(vec![("translation", Shape::Text { max_chars: text.len() * 3 })])),
            max_tokens: 50 + text.len() as u32 * 2,
        })
    }
}

/// Groups the rows into one example for each concept, shuffled by `seed`.
pub fn in_order_shown(rows: &[Assertion], seed: u64) -> Vec<&[Assertion]> {
    let mut pool: Vec<&[Assertion]> = rows.chunk_by(|a, b| a.concept == b.concept).collect();
    pool.sort_by_cached_key(|example| Digest::of([&seed.to_le_bytes(), example[0].concept.as_bytes()]));
    pool
}

pub fn read_translation(reply: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Translated {
        translation: String,
    }
    let translated: Translated = items(reply, "translations", &["translation"])?.into_iter().find_map(Result::ok)?;
    Some(one_line(&translated.translation)).filter(|text| !text.is_empty())
}

pub fn usual_temperature(in_process: bool) -> f64 {
    if in_process { 0.7 } else { 1.0 }
}

fn max_tokens(with_original: bool, count: u32, max_words: usize) -> u32 {
    // Other scripts take up to three times the tokens of English.
    let sentences = if with_original { 4 } else { 1 };
    (TOKENS_AROUND_PER_SENTENCE + sentences * TOKENS_PER_WORD * max_words.min(1000) as u32) * (count + 1)
}

fn shape(pinned: Option<&Subject>, with_original: bool, count: u32, max_words: usize) -> Arc<Shape> {
    let name = |given: Option<&str>| {
        given.map_or(Shape::Text { max_chars: NAME_CHARS }, |name| Shape::OneOf(vec![name.into()]))
    };
    let sentence = Shape::Text { max_chars: max_words.saturating_mul(CHARS_PER_WORD) };
    let mut fields = vec![
        ("concept", name(pinned.and_then(Subject::concept))),
        ("culture", name(pinned.and_then(Subject::culture))),
    ];
    fields.extend(with_original.then(|| ("original", sentence.clone())));
    fields.push(("assertion", sentence));
    Arc::new(Shape::Record(vec![("assertions", Shape::list(Shape::Record(fields), count as usize..=count as usize))]))
}
