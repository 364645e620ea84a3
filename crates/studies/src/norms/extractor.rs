//! Asks an LLM for the norms in a chunk, and parses its reply.

use std::collections::HashSet;

use folkways_core::{Gazetteer, Result, one_line, spelling_key};
use folkways_inference::Shape;
use folkways_llm::{Model, Request, is_thinking, items, past_thinking};
use folkways_settings::{DefaultFile, Settings};
use folkways_store::norms::{Frame, NormForm};
use serde::Deserialize;

use super::chunk::Chunk;
use super::prompt::Prompt;

/// The schema's length limits, at which the embedded LLM is cut off.
pub const NORM_CHARS: usize = 240;
const PART_CHARS: usize = 80;
const CONCEPT_CHARS: usize = 40;
/// The concept of a norm that came with none.
pub const SOCIAL_NORMS: &str = "social norms";

pub struct Extractor {
    pub model: Model,
    pub count: usize,
    prompts: Vec<(NormForm, Prompt)>,
}

/// One request about a chunk.
pub struct Search<'a> {
    pub form: NormForm,
    pub culture: Option<String>,
    /// The chunk as the model sees it.
    pub shown: String,
    /// The prompt's prefix, whose examples are not findings.
    pub instructions: &'a str,
    pub request: Request,
}

/// A norm as a reply gives it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Proposal {
    pub norm: String,
    pub concept: String,
    pub frame: Option<Frame>,
}

#[derive(Default, Deserialize)]
struct Item {
    norm: Option<String>,
    assertion: Option<String>,
    concept: Option<String>,
    situation: Option<String>,
    #[serde(alias = "behavior")]
    behaviour: Option<String>,
    #[serde(alias = "judgment")]
    judgement: Option<String>,
}

impl Extractor {
    pub fn check(model: Model, forms: &[NormForm], count: usize, settings: &Settings) -> Result<Self> {
        let files = [
            (NormForm::Plain, DefaultFile::NORMS_PLAIN_PROMPT, &["conversation"][..]),
            (NormForm::Framed, DefaultFile::NORMS_FRAMED_PROMPT, &["conversation"]),
            (NormForm::Cultural, DefaultFile::NORMS_CULTURAL_PROMPT, &["conversation", "culture"]),
        ];
        let wanted = files.into_iter().filter(|file| forms.is_empty() || forms.contains(&file.0));
        let prompts = wanted.map(|(form, file, needed)| Ok((form, Prompt::load(file, needed, &model, settings)?)));
        Ok(Self { prompts: prompts.collect::<Result<_>>()?, model, count })
    }

    pub fn wants(&self, form: NormForm) -> bool {
        self.prompts.iter().any(|prompt| prompt.0 == form)
    }

    /// The forms that it asks for. The cultural form needs a stated culture.
    pub fn forms(&self, chunk: Chunk<'_>, gazetteer: &Gazetteer) -> Vec<NormForm> {
        let forms = self.prompts.iter().map(|prompt| prompt.0);
        forms.filter(|&form| form != NormForm::Cultural || !chunk.cultures(gazetteer).is_empty()).collect()
    }

    /// One for each form, and for the cultural form one for each culture that is stated.
    pub fn searches(&self, chunk: Chunk<'_>, gazetteer: &Gazetteer) -> Vec<Search<'_>> {
        let mut searches = Vec::new();
        for &(form, ref prompt) in &self.prompts {
            let (shown, cultures) = match form {
                NormForm::Cultural => {
                    (chunk.text_with_cultures(gazetteer), chunk.cultures(gazetteer).into_keys().map(Some).collect())
                }
                _ => (chunk.text(), vec![None]),
            };
            searches.extend(cultures.into_iter().map(|culture| {
                let request = self.request(form, prompt, &shown, culture.as_deref().unwrap_or_default());
                Search { form, culture, shown: shown.clone(), instructions: &prompt.template.fixed, request }
            }));
        }
        searches
    }

    fn request(&self, form: NormForm, prompt: &Prompt, shown: &str, culture: &str) -> Request {
        let frame: &[&str] = if form == NormForm::Framed { &["situation", "behaviour", "judgement"] } else { &[] };
        let fields =
            frame.iter().map(|&part| (part, PART_CHARS)).chain([("norm", NORM_CHARS), ("concept", CONCEPT_CHARS)]);
        let norm = Shape::record(fields.map(|(name, max_chars)| (name, Shape::Text { max_chars })));
        let values = [("conversation", shown), ("culture", culture), ("count", &self.count.to_string())];
        let max_tokens = 20 + self.count * (80 + 20 * frame.len());
        prompt.request(&values, vec![("norms", Shape::list(norm, 1..=self.count))], max_tokens as u32)
    }
}

/// The distinct norms of a reply: objects, a list of strings, or a list in prose. `None` if it is none of those.
pub fn proposals(text: &str) -> Option<Vec<Proposal>> {
    let sentence = |norm: String| Item { norm: Some(norm), ..Item::default() };
    let answer = Some(past_thinking(text)).filter(|answer| !is_thinking(answer))?;
    let objects = items::<Item>(answer, "norms", &["norm", "assertion", "behaviour", "behavior"]);
    let found: Vec<Item> = match objects {
        Some(objects) => {
            objects.into_iter().map(|item| item.unwrap_or_else(|source| sentence(source.into()))).collect()
        }
        None => strings(answer).or_else(|| bullets(answer))?.into_iter().map(sentence).collect(),
    };
    let mut seen = HashSet::new();
    Some(found.into_iter().map(Item::proposal).filter(|it| seen.insert(spelling_key(&it.norm))).collect())
}

fn strings(text: &str) -> Option<Vec<String>> {
    serde_json::from_str(text.get(text.find('[')?..=text.rfind(']')?)?).ok()
}

fn bullets(text: &str) -> Option<Vec<String>> {
    let item = |line: &str| {
        let (mark, rest) = line.trim().split_once(' ')?;
        let is_number = mark.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
        (is_number || ["-", "*", "•"].contains(&mark)).then(|| rest.replace("**", ""))
    };
    Some(Vec::from_iter(text.lines().filter_map(item))).filter(|items| !items.is_empty())
}

impl Item {
    fn proposal(self) -> Proposal {
        let filled = |text: Option<String>| text.map(|text| one_line(&text)).filter(|text| !text.is_empty());
        let frame = match [self.situation, self.behaviour, self.judgement].map(filled) {
            [Some(situation), Some(behaviour), Some(judgement)] => Some(Frame { situation, behaviour, judgement }),
            _ => None,
        };
        let spelled_out =
            frame.as_ref().map(|it| format!("When {}, {} is {}.", it.situation, it.behaviour, it.judgement));
        let concept = filled(self.concept).filter(|it| it.chars().count() <= CONCEPT_CHARS && is_in_latin(it));
        Proposal {
            norm: filled(self.norm).or(filled(self.assertion)).or(spelled_out).unwrap_or_default(),
            concept: concept.unwrap_or_else(|| SOCIAL_NORMS.into()),
            frame,
        }
    }
}

/// It may still quote a phrase in another script.
pub fn is_in_latin(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    letters().filter(char::is_ascii).count() * 4 > letters().count() * 3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn norms_are_read_in_whatever_form_they_come() {
        for reply in [
            r#"{"norms": [{"norm": "Greet the host."}, {"norm": "Bring a gift."}, {"norm": "greet the host"}]}"#,
            "```json\n{\"norms\": [\"Greet the host.\", \"Bring a gift.\"]}\n```",
            "<think>- Draft it.</think>Two norms:\n1. **Greet the host.**\n- Bring a gift.",
        ] {
            let norms = Vec::from_iter(proposals(reply).unwrap().into_iter().map(|it| it.norm));
            assert_eq!(norms, ["Greet the host.", "Bring a gift."], "{reply}");
        }
        assert_eq!((proposals(r#"{"norms": []}"#), proposals("I see none.")), (Some(vec![]), None));
    }

    #[test]
    fn a_frame_alone_is_spelled_out() {
        let reply = r#"[{"situation": "visiting", "behavior": "bringing a gift", "judgment": "polite"}]"#;
        assert_eq!(proposals(reply).unwrap()[0].norm, "When visiting, bringing a gift is polite.");
    }
}
