//! Builds the crawl's requests. The same subject and sample number always give the same request.

use std::collections::HashMap;
use std::sync::Arc;

use folkways_core::{Assertion, Attribute, AttributeKind, Digest, Gazetteer, Result, one_line, to_json};
use folkways_formats::parse_assertions;
use folkways_inference::Shape;
use folkways_llm::{Model, PromptPrefix, Request, Template, fill, items};
use folkways_settings::{DefaultFile, PromptSource};
use folkways_store::Purpose;
use serde::{Deserialize, Serialize};

use super::filter::Rules;
use super::form::Form;
use super::repeat::PastPrompt;
use super::subject::Subject;

const EXAMPLES_PER_PROMPT: usize = 5;
/// Few, so that a service can cache each prompt prefix. The embedded LLM must prefill each, so it gets only one.
const EXAMPLE_SETS: usize = 4;
/// The sample wants the best-known customs, not variety.
const SAMPLE_TEMPERATURE: f64 = 0.5;
const SCOPE_NAMES_PER_PROMPT: usize = 24;
/// Asked about a concept alone, a model names the same few cultures. So each sample names some of these, drawn at random.
const REGIONS: [&str; 18] = [
    "West Africa",
    "East Africa",
    "Central Africa",
    "Southern Africa",
    "North Africa",
    "the Middle East",
    "Central Asia",
    "the Caucasus",
    "South Asia",
    "Southeast Asia",
    "East Asia",
    "the Pacific Islands",
    "Eastern Europe",
    "Northern Europe",
    "the Caribbean",
    "Central America",
    "South America",
    "Indigenous North America",
];
const REGIONS_PER_PROMPT: usize = 3;

pub struct Wording<'a> {
    pub prompts: PromptSource<'a>,
    pub seed: u64,
    pub count: u32,
    pub max_words: usize,
    pub only_cultures: &'a [String],
    pub own_language: bool,
    pub is_regional_sample: bool,
    pub theme: Option<&'a str>,
    pub attributes: &'a [Attribute],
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
    seed: u64,
    /// The lines on the theme and the attributes.
    additions: Vec<String>,
    /// Whether each of the three is of the short form.
    pub brief: [bool; 3],
    /// One has `{examples}`, as those of older datasets do. Such a crawl samples as it always did.
    pub has_long_form: bool,
    pins_subject: bool,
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

/// An example's reply.
#[derive(Serialize)]
struct Example<T> {
    assertions: Vec<T>,
}

/// An example's row, without what its question names.
#[derive(Serialize)]
struct Row<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    concept: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    culture: Option<&'a str>,
    assertion: &'a str,
}

/// For `{example}`: the reply to one question whose subject has these parts.
fn brief_example(rows: &[Assertion], parts: &[&str]) -> String {
    let [has_concept, has_culture] = ["concept", "culture"].map(|part| parts.contains(&part));
    let shown = rows.iter().take(if has_culture { 1 } else { 2 }).map(|row| Row {
        concept: (!has_concept).then_some(&row.concept),
        culture: (!has_culture).then_some(&row.culture),
        assertion: &row.text,
    });
    let assertions = shown.collect();
    let subject = [has_concept.then_some(&*rows[0].concept), has_culture.then_some(&*rows[0].culture)];
    format!(
        "Example for {}: {}",
        Vec::from_iter(subject.into_iter().flatten()).join(", "),
        to_json(&Example { assertions })
    )
}

impl Prompts {
    pub fn load(wording: &Wording<'_>, model: &Model, gazetteer: &Gazetteer) -> Result<Self> {
        let (path, text) = DefaultFile::EXAMPLES.read(wording.prompts)?;
        let rows: Vec<Assertion> = parse_assertions(&path, &text)?.into_iter().map(|row| row.assertion).collect();
        let mut pool = in_order_shown(&rows, wording.seed);
        pool.truncate(EXAMPLES_PER_PROMPT * if model.in_process() { 1 } else { EXAMPLE_SETS });
        let sets = Vec::from_iter(pool.chunks_exact(EXAMPLES_PER_PROMPT.min(pool.len())));

        // The sample's own prompt asks for dishes and dances, whatever the theme.
        let is_famous = wording.is_regional_sample && wording.theme.is_none();
        let culture_file = if is_famous { DefaultFile::SAMPLE_PROMPT } else { DefaultFile::CULTURE_PROMPT };
        let kinds: [(_, &[&str]); 3] = [
            (DefaultFile::CONCEPT_PROMPT, &["concept"]),
            (culture_file, &["culture"]),
            (DefaultFile::PAIR_PROMPT, &["concept", "culture"]),
        ];
        let [concept, culture, pair] = kinds.map(|(file, needed)| {
            let optional = ["count", "max_words", "topic", "regions"];
            Template::load(
                file,
                wording.prompts,
                &["examples", "example", "max_words"],
                needed,
                &optional[..if needed == ["concept"] { 4 } else { 3 }],
            )
        });
        let templates = [concept?, culture?, pair?];
        let brief = templates.each_ref().map(|it| it.fixed.contains("{example}") && !it.fixed.contains("{examples}"));
        let has_long_form = brief.contains(&false);

        let temperature =
            if wording.is_regional_sample { SAMPLE_TEMPERATURE } else { usual_temperature(model.in_process()) };
        let (count, max_words) = (wording.count.to_string(), wording.max_words.to_string());
        let topic = wording.theme.map_or("everyday customs", |theme| theme.trim_end_matches('.'));
        let prompt = |at: usize| {
            let (Template { fixed, question }, needed) = (&templates[at], kinds[at].1);
            let question = fill(question, &[("count", &count), ("max_words", &max_words), ("topic", topic)]);
            let first_name = needed.iter().filter_map(|name| question.find(&format!("{{{name}}}"))).min().unwrap_or(0);
            let (instruction, subject) = question.split_at(question[..first_name].rfind('\n').map_or(0, |at| at + 1));
            let prefix = |set: &&[&[Assertion]]| {
                let long =
                    Vec::from_iter(set.iter().map(|rows| to_json(&Example { assertions: rows.to_vec() }))).join("\n");
                let short = brief_example(set[0], needed);
                let fixed = fill(fixed, &[("examples", &long), ("example", &short), ("max_words", &max_words)]);
                PromptPrefix::new(model, Purpose::Crawl, fixed, temperature)
            };
            // A small model invents customs for the cultures that it is pushed to.
            let names_regions = wording.only_cultures.is_empty() && !model.in_process();
            let is_wanted = |line: &&str| names_regions || !line.contains("{regions}");
            let instruction = Vec::from_iter(instruction.trim().lines().filter(is_wanted)).join("\n");
            Prompt { prefixes: sets.iter().map(prefix).collect(), instruction, subject: subject.into() }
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
        let addition =
            |file, name, value: &str| Ok(fill(&Template::addition(file, wording.prompts, name)?, &[(name, value)]));
        let described = wording.attributes.iter().map(|Attribute { name, kind }| match kind {
            AttributeKind::OneOf(values) => {
                format!("\"{name}\", one of {}", Vec::from_iter(values.iter().map(to_json)).join(", "))
            }
            AttributeKind::Text(description) => format!("\"{name}\": {}", description.trim_end_matches('.')),
        });
        let described = described.reduce(|all, one| format!("{all}; {one}"));
        let additions = [
            described.map(|list| addition(DefaultFile::ATTRIBUTES_PROMPT, "attributes", &list)),
            wording.theme.map(|theme| addition(DefaultFile::THEME_PROMPT, "theme", theme.trim_end_matches('.'))),
        ];
        let shown = if has_long_form { pool.clone() } else { sets.iter().map(|set| set[0]).collect() };
        Ok(Self {
            concept: prompt(0),
            culture: prompt(1),
            pair: prompt(2),
            examples: shown.iter().flat_map(|example| example.iter().map(|row| row.text.clone())).collect(),
            count: wording.count,
            only_cultures: (keep_to, wording.only_cultures.to_vec()),
            own_language: wording.own_language.then(own_language).transpose()?,
            seed: wording.seed,
            additions: additions.into_iter().flatten().collect::<Result<_>>()?,
            brief,
            has_long_form,
            pins_subject: model.in_process(),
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

    pub fn request(&self, subject: &Subject, sample: u32, rules: &Rules, translations: &Translations<'_>) -> Request {
        let prompt = self.prompt(subject);
        let language = self.language(subject);
        let translated = language.and_then(|language| translations.get(&(prompt.instruction.as_str(), language)));
        let own_language = self
            .own_language
            .as_ref()
            .zip(language)
            .map(|(own, language)| fill(&own.addition, &[("language", language)]));
        let regions = self.regions(subject, sample);
        let names = [
            ("concept", subject.concept().unwrap_or_default()),
            ("culture", subject.culture().unwrap_or_default()),
            ("regions", &regions),
        ];
        let instruction = fill(translated.unwrap_or(&prompt.instruction), &names[2..]);
        let lines = [Some(instruction), self.scope_line(subject, sample), own_language].into_iter().flatten();
        let lines = lines.chain(self.additions.iter().cloned()).chain([fill(&prompt.subject, &names)]);
        let question = Vec::from_iter(lines.filter(|line| !line.is_empty())).join("\n");
        let prefix = prompt.prefixes[sample as usize % prompt.prefixes.len()].clone();
        Form { rules, pins_subject: self.pins_subject }.request(prefix, question, sample, subject, language.is_some())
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
        let form = Form { rules, pins_subject: self.pins_subject };
        form.request(words.prefix.clone(), words.question.clone(), sample, subject, with_original)
    }

    /// They depend on no reply, and each sample draws its own, so samples stay independent and alike.
    fn regions(&self, subject: &Subject, sample: u32) -> String {
        let Subject::Concept(concept) = subject else { return String::new() };
        let seed = Digest::of([&self.seed.to_le_bytes()[..], &sample.to_le_bytes(), concept.as_bytes()]).short();
        let mut regions = REGIONS;
        // A shuffle of our own, since another version of a library's would change every question.
        for (at, bits) in seed.to_le_bytes().as_chunks().0.iter().take(REGIONS_PER_PROMPT).enumerate() {
            regions.swap(at, at + usize::from(u16::from_le_bytes(*bits)) % (REGIONS.len() - at));
        }
        regions[..REGIONS_PER_PROMPT].join(", ")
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
            shape: Arc::new(Shape::record([("translation", Shape::Text { max_chars: text.len() * 3 })])),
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
