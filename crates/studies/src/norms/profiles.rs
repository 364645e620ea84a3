//! Takes speakers' cultures from a background. A model proposes them, and the background's own words must bear it out.

use std::ops::Range;

use folkways_core::setting::PROFILE;
use folkways_core::{Culture, CultureKind, Gazetteer, Result, spelling_key};
use folkways_inference::Shape;
use folkways_llm::{Model, ReplyState, Request, items};
use folkways_settings::{DefaultFile, Settings};
use serde::Deserialize;

use super::llm_runner::LlmRunner;
use super::prompt::Prompt;
use super::rule_checks::{name_words, occurrences};
use crate::norms::transcripts::Conversation;

const MAX_SPEAKERS: usize = 30;
const JOINERS: [&str; 8] = ["", ",", "and", ", and", "&", "和", "与", "、"];
/// In a script without spaces, the lengths of a culture's name.
const UNSPACED_CHARS: Range<usize> = 2..5;

pub struct Profiler {
    prompt: Prompt,
    gazetteer: Gazetteer,
}

#[derive(Deserialize)]
struct Profile {
    speaker: String,
    culture: Option<String>,
}

impl Profiler {
    pub fn check(model: &Model, gazetteer: Gazetteer, settings: &Settings) -> Result<Self> {
        let prompt = Prompt::load(DefaultFile::NORMS_PROFILES_PROMPT, &["background", "speakers"], model, settings)?;
        Ok(Self { prompt, gazetteer })
    }

    /// Gives profiles to speakers who have none, and a note on each. `None` if a request is yet to be bought.
    pub fn fill<'a>(
        &self,
        conversations: &mut [Conversation],
        model: &'a Model,
        runner: &mut LlmRunner<'a>,
    ) -> Result<Option<Vec<String>>> {
        let asked = conversations.iter().enumerate().filter_map(|(at, it)| Some((at, self.request(it)?)));
        let (places, requests): (Vec<_>, Vec<_>) = asked.unzip();
        let (mut notes, mut is_whole) = (Vec::new(), true);
        let read = |text: &str| Some(Vec::from_iter(items(text, "profiles", &["speaker"])?.into_iter().flatten()));
        for (at, heard) in places.into_iter().zip(runner.ask(model, "Reading backgrounds", &requests, read)?) {
            match heard {
                ReplyState::Usable(profiles) => {
                    notes.extend(profiles.into_iter().filter_map(|it| self.take(it, &mut conversations[at])))
                }
                ReplyState::Unusable | ReplyState::SetAside => {}
                ReplyState::Pending => {
                    is_whole = false;
                    if runner.is_dry {
                        self.suppose(&mut conversations[at]);
                    }
                }
            }
        }
        Ok(is_whole.then_some(notes))
    }

    /// For an estimate: each culture that the background names is some speaker's.
    fn suppose(&self, conversation: &mut Conversation) {
        let has_none = |name: &&str| !conversation.profiles.contains_key(&spelling_key(name));
        let speakers = Vec::from_iter(conversation.speakers().into_iter().filter(has_none).map(str::to_owned));
        for (speaker, (_, culture)) in speakers.iter().zip(mentions(&conversation.background, &self.gazetteer)) {
            conversation.set_profile(speaker, &culture.name);
        }
    }

    fn request(&self, conversation: &Conversation) -> Option<Request> {
        let mut speakers = conversation.speakers();
        speakers.truncate(MAX_SPEAKERS);
        let is_needed = speakers.iter().any(|name| !conversation.profiles.contains_key(&spelling_key(name)));
        if !is_needed || mentions(&conversation.background, &self.gazetteer).is_empty() {
            return None;
        }
        let profile = Shape::record([
            ("speaker", Shape::OneOf(speakers.iter().map(ToString::to_string).collect())),
            ("culture", Shape::Text { max_chars: 40 }),
        ]);
        let values = [("background", conversation.background.as_str()), ("speakers", &speakers.join(", "))];
        let fields = vec![("profiles", Shape::list(profile, 0..=speakers.len()))];
        Some(self.prompt.request(&values, fields, 20 + 40 * speakers.len() as u32))
    }

    fn take(&self, Profile { speaker, culture }: Profile, conversation: &mut Conversation) -> Option<String> {
        let (speakers, key) = (conversation.speakers(), spelling_key(&speaker));
        let name = (*speakers.iter().find(|name| spelling_key(name) == key)?).to_owned();
        let culture = self.gazetteer.resolve(&culture?);
        if conversation.profiles.contains_key(&key) || culture.kind == CultureKind::Unknown {
            return None;
        }
        if !states(&conversation.background, &name, &speakers, &culture, &self.gazetteer) {
            return Some(format!(
                "the background does not state a culture for {name}, so none is taken. {PROFILE} gives one"
            ));
        }
        conversation.set_profile(&name, &culture.name);
        Some(format!("from the background, the culture of {name} is {}. {PROFILE} overrides it", culture.name))
    }
}

fn mentions(text: &str, gazetteer: &Gazetteer) -> Vec<(Range<usize>, Culture)> {
    let mut found = gazetteer.mentions(text);
    for (start, _) in text.char_indices() {
        let run = text[start..].char_indices().take_while(|(_, c)| *c >= '\u{2e80}' && c.is_alphabetic());
        for (at, c) in run.take(UNSPACED_CHARS.end - 1).skip(UNSPACED_CHARS.start - 1) {
            let span = start..start + at + c.len_utf8();
            let culture = gazetteer.resolve(&text[span.clone()]);
            found.extend((culture.kind != CultureKind::Unknown).then_some((span, culture)));
        }
    }
    found
}

/// Whether the background names `culture` just before `speaker`, or after them and before the next speaker.
fn states(background: &str, speaker: &str, speakers: &[&str], culture: &Culture, gazetteer: &Gazetteer) -> bool {
    // Lowering ASCII alone keeps every position.
    let (lowered, mut names) = (background.to_ascii_lowercase(), Vec::new());
    for &name in speakers {
        let mut words = Vec::from_iter(name_words(name));
        words.extend(words.is_empty().then_some(name));
        for word in words.iter().map(|word| word.to_ascii_lowercase()) {
            let is_meant = |span: &Range<usize>| word.len() > 1 || background[span.clone()] == *name;
            names.extend(occurrences(&lowered, &word).filter(is_meant).map(|span| (span, name == speaker)));
        }
    }
    names.sort_by_key(|name| name.0.start);
    // "Ana and Rui" are one subject.
    let mut subjects = Vec::<(Range<usize>, bool)>::new();
    for (span, is_ours) in names {
        match subjects.last_mut() {
            Some(last) if lowered.get(last.0.end..span.start).is_none_or(|gap| JOINERS.contains(&gap.trim())) => {
                *last = (last.0.start..span.end.max(last.0.end), last.1 || is_ours);
            }
            _ => subjects.push((span, is_ours)),
        }
    }
    let is_about_speaker = |span: Range<usize>| {
        let next = subjects.partition_point(|subject| subject.0.end <= span.start);
        let modifies = |subject: &&(Range<usize>, bool)| {
            let gap = lowered.get(span.end..subject.0.start).unwrap_or_default();
            let is_near = gap.split_whitespace().count() <= 1 && gap.chars().filter(|c| !c.is_ascii()).count() <= 3;
            is_near
                && !JOINERS[1..]
                    .iter()
                    .chain(&[".", ";", "，", "。"])
                    .any(|mark| occurrences(gap, mark).count() > 0 || gap.starts_with(mark))
        };
        match (subjects.get(next), next.checked_sub(1)) {
            // Jordan and India are names too.
            (Some(subject), _) if subject.0.start < span.end => false,
            (following, before) => match following.filter(modifies).or(before.map(|at| &subjects[at])) {
                Some(subject) => subject.1,
                None => subjects.is_empty(),
            },
        }
    };
    mentions(background, gazetteer).into_iter().any(|(span, named)| named.key == culture.key && is_about_speaker(span))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_culture_must_be_stated_of_that_speaker() {
        let (gazetteer, speakers) = (Gazetteer::builtin(), ["Puro", "Kenji Sato", "Jordan", "李明"]);
        for (background, speaker, culture, expected) in [
            ("Puro is Indian and Kenji is a student.", "Puro", "India", true),
            ("Puro is Indian and Kenji is a student.", "Kenji Sato", "India", false),
            ("Puro is Indian and Kenji is a student.", "Kenji Sato", "Japan", false),
            ("Puro is Indian. Kenji is a student.", "Kenji Sato", "India", false),
            ("Puro meets Kenji. He is from Japan.", "Kenji Sato", "Japanese", true),
            ("Kenji meets his Indian friend Puro.", "Puro", "India", true),
            ("Kenji meets his Indian friend Puro.", "Kenji Sato", "India", false),
            ("Puro and Kenji are Brazilian.", "Puro", "Brazil", true),
            ("Two Brazilian colleagues meet.", "Puro", "Brazil", true),
            ("Jordan meets Puro.", "Jordan", "Jordan", false),
            ("李明是中国人。", "李明", "Chinese", true),
            ("李明是工程师。", "李明", "Chinese", false),
        ] {
            let found = states(background, speaker, &speakers, &gazetteer.resolve(culture), &gazetteer);
            assert_eq!(found, expected, "{background} {speaker} {culture}");
        }
    }
}
