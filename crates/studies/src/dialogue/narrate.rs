//! Writes intercultural narratives on a dataset's topics. The narrator is told names, and never a claim's sentence.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use folkways_core::english::{WordProfile, stem, tokens};
use folkways_core::{Assertion, Digest, Gazetteer, Result, one_line};
use folkways_inference::Shape;
use folkways_llm::{Model, PromptPrefix, Request, Template, fill, items};
use folkways_settings::{ClaimFilter, DefaultFile, Settings};
use folkways_store::{Purpose, Store};
use serde::Deserialize;

use super::options::DialogueTask;
use super::speak::NAME;
use crate::dialogue::narratives::{Narrative, Turn};

const TEMPERATURE: f64 = 0.7;
const MAX_TOKENS: u32 = 180;
/// The visitor's culture where the dataset has no second one.
const ELSEWHERE: &str = "another country";
/// A narrative leaks a claim if it has this share of its content words. A shorter claim than the minimum never counts.
const LEAKED_SHARE: f64 = 0.8;
const MIN_WORDS: usize = 3;

/// What one narrative is to be about.
pub struct Plan {
    concept: String,
    host: String,
    visitor: String,
    sample: u32,
}

/// The cultures that have a claim on each concept.
pub struct Topics(BTreeMap<String, BTreeSet<String>>);

impl Topics {
    pub fn of(store: &Store, filter: &ClaimFilter) -> Result<Self> {
        let mut topics = BTreeMap::<String, BTreeSet<String>>::new();
        store.claims().each_assessed_claim(|claim| {
            if filter.admits(&claim) {
                topics.entry(claim.assertion.concept).or_default().insert(claim.assertion.culture);
            }
            Ok(())
        })?;
        Ok(Self(topics))
    }

    pub fn count(&self) -> usize {
        self.0.values().map(BTreeSet::len).sum()
    }

    /// Draws each topic once before any twice. A longer draw begins with the shorter one, so its replies are cached.
    pub fn draw(&self, count: usize, seed: u32, gazetteer: &Gazetteer) -> Vec<Plan> {
        let hash = |concept: &str, host: &str, round: usize| {
            Digest::of([concept, host, &seed.to_string(), &round.to_string()]).short()
        };
        let mut topics: Vec<(&String, &String)> =
            self.0.iter().flat_map(|(concept, hosts)| hosts.iter().map(move |host| (concept, host))).collect();
        topics.sort_by_cached_key(|(concept, host)| hash(concept, host, 0));
        let everyone = Vec::from_iter(BTreeSet::from_iter(self.0.values().flatten()));
        let plan = |(number, &(concept, host)): (usize, &(&String, &String))| {
            let hash = hash(concept, host, number / topics.len() + 1);
            let with_own_custom = Vec::from_iter(&self.0[concept]);
            let visitor =
                [&with_own_custom, &everyone].into_iter().find_map(|of| unrelated_culture(host, of, hash, gazetteer));
            let visitor = visitor.unwrap_or(ELSEWHERE).to_owned();
            Plan { concept: concept.clone(), host: host.clone(), visitor, sample: (hash >> 32) as u32 }
        };
        topics.iter().cycle().take(count).enumerate().map(plan).collect()
    }
}

/// One of `cultures` that neither lies within the host's nor holds it.
fn unrelated_culture<'a>(host: &str, cultures: &[&'a String], hash: u64, gazetteer: &Gazetteer) -> Option<&'a str> {
    let host = gazetteer.resolve(host);
    let (before, after) = cultures.split_at((hash % cultures.len() as u64) as usize);
    after.iter().chain(before).map(|name| name.as_str()).find(|name| {
        let other = gazetteer.resolve(name);
        !gazetteer.is_within(&other, &host.key) && !gazetteer.is_within(&host, &other.key)
    })
}

pub struct Narrator {
    prefix: Arc<PromptPrefix>,
    question: String,
    shape: Arc<Shape>,
}

#[derive(Deserialize)]
struct Scene {
    #[serde(rename = "visitor_name")]
    visitor: String,
    #[serde(rename = "host_name")]
    host: String,
    situation: String,
    opening: String,
}

impl Narrator {
    pub fn check(model: &Model, settings: &Settings) -> Result<Self> {
        let (prompts, needed) = (settings.files.prompts.as_deref(), ["visitor", "host", "concept"]);
        let Template { fixed, question } = Template::load(DefaultFile::NARRATIVE_PROMPT, prompts, &[], &needed, &[])?;
        let (situation, opening) = (Shape::Text { max_chars: 320 }, Shape::Text { max_chars: 200 });
        let scene = vec![("visitor_name", NAME), ("host_name", NAME), ("situation", situation), ("opening", opening)];
        let shape = Shape::record([("narrative", Shape::record(scene))]).into();
        Ok(Self { prefix: PromptPrefix::new(model, Purpose::Narrate, fixed, TEMPERATURE), question, shape })
    }

    pub fn request(&self, plan: &Plan) -> Request {
        let [visitor, host, concept] = [&plan.visitor, &plan.host, &plan.concept].map(|name| one_line(name));
        let question = fill(&self.question, &[("visitor", &visitor), ("host", &host), ("concept", &concept)]);
        let (prefix, shape) = (self.prefix.clone(), self.shape.clone());
        Request { prefix, question, sample: plan.sample, shape, max_tokens: MAX_TOKENS }
    }
}

impl Plan {
    /// The narrative in a reply. Its first sentence is ours, so that it names both cultures whatever the model wrote.
    pub fn read(&self, reply: &str, task: DialogueTask) -> Option<Narrative> {
        let scene = items::<Scene>(reply, "narrative", &["situation"])?.into_iter().find_map(Result::ok)?;
        let Scene { visitor, host, situation, opening } = scene;
        if [&visitor, &host, &situation, &opening].iter().any(|part| part.trim().is_empty()) {
            return None;
        }
        let people = format!("{visitor} ({}) is with {host} ({}).", self.visitor, self.host);
        let mut narrative = Narrative::new(format!("{people} {situation}"));
        if task == DialogueTask::Utterance {
            (narrative.turns, narrative.speaker) = (vec![Turn::new(&visitor, &opening)], Some(host));
        }
        narrative.checked().ok()
    }
}

/// Whether the narrative states the claim, which would leak it to the ungrounded side of a pair.
pub fn gives_away(narrative: &Narrative, claim: &Assertion) -> bool {
    let told = narrative.turns.iter().fold(narrative.text.clone(), |told, turn| told + " " + &turn.text);
    let (words, sentence) = (tokens(&told), tokens(&claim.text));
    let named = [&claim.concept, &claim.culture].into_iter().flat_map(|name| tokens(name)).map(|word| stem(&word));
    let content = WordProfile::new(&claim.text, &named.collect()).stems;
    let stems: HashSet<String> = words.iter().map(|word| stem(word)).collect();
    let shared = content.iter().filter(|&stem| stems.contains(stem)).count();
    let is_quoted = sentence.len() >= MIN_WORDS && words.windows(sentence.len()).any(|run| run == sentence);
    is_quoted || (content.len() >= MIN_WORDS && shared as f64 >= LEAKED_SHARE * content.len() as f64)
}
