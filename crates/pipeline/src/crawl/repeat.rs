//! An earlier crawl's questions, to be put to another model in the same words.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use folkways_core::setting::{
    ASSERTIONS_PER_REQUEST, ATTRIBUTE, EXCLUDE, MAX_WORDS, ONLY_CULTURES, OWN_LANGUAGE, PROMPTS, ROUNDS, SEED, Setting,
    THEME,
};
use folkways_core::{Digest, Error, NameResolver, Result};
use folkways_inference::Message;
use folkways_llm::PromptPrefix;
use folkways_settings::{DefaultFile, Settings, Strategy};
use folkways_store::{FilterId, Purpose, SetupId, Store};
use serde::Serialize;

use super::filter::{Filter, Rules};
use super::prompts::usual_temperature;
use super::subject::Subject;
use super::{Crawl, SAMPLES_NOTE, Stage};

/// How the earlier crawl was set up.
pub struct CrawlConfig {
    /// Those that most of its replies were read under.
    pub rules: Option<Rules>,
    pub samples: Option<u32>,
}

/// A question as it was put.
#[derive(Clone)]
pub struct PastPrompt {
    pub prefix: Arc<PromptPrefix>,
    pub question: String,
    /// The position of the filter that reads its reply.
    pub filter: usize,
}

/// One subject of one round.
pub struct Entry {
    pub subject: Subject,
    pub samples: u32,
    /// The number and the words of each sample. It is empty if they are to be worded anew.
    pub questions: Vec<(u32, PastPrompt)>,
}

#[derive(Default)]
pub struct RepeatPlan {
    /// Each in a seeded order, so that any first few subjects are a random sample.
    rounds: BTreeMap<u32, Vec<Entry>>,
    pub rounds_asked: u32,
    /// The share of each round to ask, if this is a preview.
    pub share: Option<f64>,
    /// The settings leave out some of the old subjects.
    is_narrowed: bool,
    imported_pairs: usize,
    reworded_by: Option<Setting>,
}

/// What a refresh asks because the old dataset did.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Questions {
    /// The subjects that are asked about.
    pub subjects: usize,
    /// Their requests.
    pub requests: u64,
    /// The subjects of a refresh that is no sample.
    pub all_subjects: usize,
    /// Their requests.
    pub all_requests: u64,
    /// Those of `all_subjects` that are concept-culture pairs from imported rows, which came with no question.
    pub imported_pairs: usize,
    /// The setting for whose sake the old questions are worded anew. Without one they are repeated word for word.
    pub reworded_by: Option<Setting>,
}

impl RepeatPlan {
    pub fn stages(&self) -> impl Iterator<Item = Stage<'_>> {
        self.rounds.iter().map(|(&round, entries)| Stage::Repeated { round, entries: self.portion(entries) })
    }

    fn portion<'a>(&self, entries: &'a [Entry]) -> &'a [Entry] {
        // The margin keeps 7% of 100 from being 8.
        let wanted = |share: f64| ((entries.len() as f64 * share - 1e-9).ceil() as usize).max(1);
        &entries[..self.share.map_or(usize::MAX, wanted).min(entries.len())]
    }
}

impl Crawl {
    /// A crawl that asks what `old` asked, and goes further only where the settings say so.
    pub fn repeating(old: &Store, share: Option<f64>, settings: &Settings, names: &NameResolver) -> Result<Self> {
        let options = &settings.crawl;
        let uses = old.lineage().filter_uses()?;
        let mut earlier = old.raw().filters::<Rules>()?;
        earlier.retain(|filter| uses.contains_key(&filter.0));
        earlier.sort_by_key(|filter| Reverse(uses[&filter.0]));
        let repeated =
            CrawlConfig { rules: earlier.first().map(|filter| filter.2.clone()), samples: old.note(SAMPLES_NOTE)? };
        let mut crawl = Self::check_with(settings, names, Some(&repeated))?;

        let reworded_by = repeated.rules.as_ref().and_then(|rules| crawl.rewords(rules, settings));
        let mut filters = HashMap::new();
        for (id, _, mut rules) in earlier {
            let own = &crawl.filters[0].rules;
            rules.exclude.extend(own.exclude.iter().cloned());
            rules.names.clone_from(&own.names);
            rules.max_words = options.max_words.map_or(rules.max_words, Into::into);
            filters.insert(id, if reworded_by.is_some() { 0 } else { crawl.filters.len() });
            crawl.filters.extend(reworded_by.is_none().then(|| Filter::new(rules)).transpose()?);
        }
        let mut asked = crawl.questions_of(old, &filters)?;
        let rounds_asked = asked.keys().map(|key| key.0).max().unwrap_or(1);
        if asked.is_empty() || options.pairs == Some(true) && !crawl.names_seeds {
            crawl.add_imported_pairs(old, &mut asked)?;
        }

        // The old run's own `samples` is no wish to even out what its adaptive schedule gave.
        let is_even = options.samples.is_some()
            && (repeated.samples != Some(crawl.samples) || options.strategy == Some(Strategy::Fixed));
        crawl.rounds = options.rounds.map_or(rounds_asked, Into::into);
        let mut repeat_plan = RepeatPlan { rounds_asked, share, reworded_by, ..RepeatPlan::default() };
        let seed = crawl.filters[0].rules.manner.seed.to_le_bytes();
        let subjects = asked.len();
        let mut asked = Vec::from_iter(asked.into_iter().filter(|((round, _), _)| *round <= crawl.rounds));
        asked.sort_by_cached_key(|((_, subject), _)| {
            let [concept, culture] = [subject.concept(), subject.culture()].map(Option::unwrap_or_default);
            Digest::of([&seed[..], concept.as_bytes(), culture.as_bytes()])
        });
        let mut keys = HashSet::new();
        for ((round, subject), questions) in asked {
            let entries = repeat_plan.rounds.entry(round).or_default();
            if entries.len() < crawl.most_subjects(round) {
                repeat_plan.imported_pairs += usize::from(questions.is_empty());
                let samples = if is_even || questions.is_empty() { crawl.samples } else { questions.len() as u32 };
                let questions =
                    if reworded_by.is_some() { Vec::new() } else { numbered(questions, samples, &mut keys) };
                entries.push(Entry { subject, samples, questions });
            }
        }
        let repeated = repeat_plan.rounds.values().map(Vec::len).sum::<usize>();
        repeat_plan.is_narrowed = repeated < subjects || crawl.has_scope;
        if repeat_plan.rounds.is_empty() {
            return Err(Error::input(format!(
                "{EXCLUDE}, {ONLY_CULTURES} and {ROUNDS} leave none of the old dataset's subjects. Widen them"
            )));
        }
        Ok(Self { repeat_plan, ..crawl })
    }

    pub fn questions(&self) -> Questions {
        let size =
            |(subjects, requests): (usize, u64), entry: &Entry| (subjects + 1, requests + u64::from(entry.samples));
        let RepeatPlan { rounds, imported_pairs, reworded_by, .. } = &self.repeat_plan;
        let (subjects, requests) =
            rounds.values().flat_map(|entries| self.repeat_plan.portion(entries)).fold((0, 0), size);
        let (all_subjects, all_requests) = rounds.values().flatten().fold((0, 0), size);
        let (imported_pairs, reworded_by) = (*imported_pairs, *reworded_by);
        Questions { subjects, requests, all_subjects, all_requests, imported_pairs, reworded_by }
    }

    pub fn is_narrowed(&self) -> bool {
        self.repeat_plan.is_narrowed
    }

    /// Makes a preview into the crawl that it stands for.
    pub fn widen(&mut self) {
        self.repeat_plan.share = None;
    }

    /// The setting that asks for other words than the earlier crawl's, if one does.
    fn rewords(&self, earlier: &Rules, settings: &Settings) -> Option<Setting> {
        let own = &self.filters[0].rules;
        let is_edited =
            |file: &DefaultFile| file.read(settings.prompts()).is_ok_and(|(_, text)| !file.is_built_in(&text));
        let changes = [
            (SEED, own.manner.seed != earlier.manner.seed),
            (OWN_LANGUAGE, own.manner.own_language != earlier.manner.own_language),
            (ONLY_CULTURES, own.only_cultures != earlier.only_cultures),
            (ASSERTIONS_PER_REQUEST, own.manner.count != earlier.manner.count),
            (THEME, own.theme != earlier.theme),
            (ATTRIBUTE, own.attributes != earlier.attributes),
            (MAX_WORDS, earlier.prompts.is_some() && own.max_words != earlier.max_words),
            (PROMPTS, DefaultFile::CRAWL_PROMPTS.iter().any(is_edited)),
        ];
        changes.into_iter().find_map(|(setting, changed)| changed.then_some(setting))
    }

    /// The questions that `old` has answers to and that are within the scope.
    fn questions_of(&self, old: &Store, filters: &HashMap<FilterId, usize>) -> Result<Asked> {
        let (mut asked, mut prefixes) = (Asked::new(), HashMap::<SetupId, Arc<PromptPrefix>>::new());
        for past in old.lineage().past_questions()? {
            let filter = filters.get(&past.filter).copied().unwrap_or(0);
            let subject = Subject::new(past.concept, past.culture);
            let Some(subject) = subject.filter(|subject| self.filters[filter].scope.admits(subject, &self.names))
            else {
                continue;
            };
            let prefix = match prefixes.get(&past.setup) {
                Some(prefix) => prefix.clone(),
                None => prefixes.entry(past.setup).or_insert(self.form_of(old, past.setup)?).clone(),
            };
            let words = PastPrompt { prefix, question: past.question, filter };
            asked.entry((past.round, subject)).or_default().push((past.sample, words));
        }
        Ok(asked)
    }

    /// The same fixed part for this crawl's model. A temperature that was chosen is kept, and a default is not.
    fn form_of(&self, old: &Store, setup: SetupId) -> Result<Arc<PromptPrefix>> {
        let (model, messages, temperature): (_, Vec<Message>, _) = old.lineage().past_setup(setup)?;
        let was_chosen = temperature != usual_temperature(model.starts_with("local:"));
        let temperature = if was_chosen { temperature } else { usual_temperature(self.model.in_process()) };
        let fixed = messages.into_iter().map(|message| message.content).collect();
        Ok(PromptPrefix::new(&self.model, Purpose::Crawl, fixed, temperature))
    }

    fn add_imported_pairs(&self, old: &Store, asked: &mut Asked) -> Result<()> {
        let names = &self.names;
        let key = |concept: &str, culture: &str| (names.concept_key(concept), names.gazetteer.resolve(culture).key);
        let pairs = asked.keys().filter_map(|(_, subject)| Some(key(subject.concept()?, subject.culture()?)));
        let mut known: HashSet<_> = pairs.collect();
        for (concept, culture) in old.lineage().imported_pairs()? {
            let is_new = known.insert(key(&concept, &culture));
            let subject = Subject::Pair(concept.into(), culture.into());
            if is_new && self.filters[0].scope.admits(&subject, names) {
                asked.insert((1, subject), Vec::new());
            }
        }
        Ok(())
    }
}

/// By round and subject.
type Asked = BTreeMap<(u32, Subject), Vec<(u32, PastPrompt)>>;

/// `samples` requests out of `questions`, taken in turn. One that is among `keys` gets a sample number that is free,
/// since it would be answered from the store and so be no sample of its own.
fn numbered(mut questions: Vec<(u32, PastPrompt)>, samples: u32, keys: &mut HashSet<Digest>) -> Vec<(u32, PastPrompt)> {
    questions.sort_by(|(a, x), (b, y)| (a, x.prefix.digest, &x.question).cmp(&(b, y.prefix.digest, &y.question)));
    let take = |(at, (sample, words)): (usize, &(u32, PastPrompt))| {
        let mut sample = if at < questions.len() { *sample } else { at as u32 };
        while !keys.insert(words.prefix.key(&words.question, sample)) {
            sample += 1;
        }
        (sample, words.clone())
    };
    questions.iter().cycle().take(samples as usize).enumerate().map(take).collect()
}
