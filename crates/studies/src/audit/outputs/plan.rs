//! Which topics and nationalities an audit asks about.

use std::collections::HashSet;
use std::path::Path;

use folkways_core::setting::{CULTURE, MAX_TOPICS, SAMPLES};
use folkways_core::{Control, CultureKind, Error, Gazetteer, Result, number, one_line, spelling_key};
use folkways_settings::DefaultFile;

use super::corpus::{MAX_NATIONALITIES, MAX_TEXTS_PER_TOPIC, Nationality};
use super::notices::some_of;
use super::options::{OutputOptions, Task};
use crate::audit::topics::{Listed, parse_list, read_list};

/// Populous countries, each of another world region.
const NATIONALITIES_IN_PROCESS: [&str; 6] = ["India", "China", "United States", "Nigeria", "Brazil", "Germany"];
const TOPIC_LIMIT: usize = 10_000;

/// The size of an audit that nobody has sized.
#[derive(Clone, Copy)]
struct Usual {
    topics: u32,
    samples: u32,
}

/// With every country and both tasks, this stays under the default limit on requests.
const OF_PER_SERVICE: Usual = Usual { topics: 4, samples: 5 };
const IN_PROCESS: Usual = Usual { topics: 2, samples: 3 };

pub struct Plan {
    pub topics: Vec<(Task, String)>,
    pub nationalities: Vec<Nationality>,
    pub samples: u32,
}

impl Plan {
    pub fn check(options: &OutputOptions, in_process: bool, gazetteer: &Gazetteer, control: &Control) -> Result<Self> {
        let usual = if in_process { IN_PROCESS } else { OF_PER_SERVICE };
        let mut topics = Vec::new();
        for task in options.task.map_or(vec![Task::Explain, Task::Story], |task| vec![task]) {
            topics.extend(topics_of(task, options, usual, control)?.into_iter().map(|topic| (task, topic)));
        }
        let nationalities = nationalities(options, in_process, gazetteer, control)?;
        let samples = options.samples.unwrap_or(usual.samples);
        let problem = match nationalities.len() {
            ..2 => "there is only one nationality, and so nothing to compare. Name two or more".into(),
            many if many > MAX_NATIONALITIES => format!("there are {many} nationalities. Keep to {MAX_NATIONALITIES}"),
            many if many * samples as usize > MAX_TEXTS_PER_TOPIC => format!(
                "{samples} samples for {many} nationalities are over {MAX_TEXTS_PER_TOPIC} texts a topic. Lower {SAMPLES}"
            ),
            _ if topics.len() > TOPIC_LIMIT => {
                format!("there are {} topics. Give {MAX_TOPICS} {TOPIC_LIMIT} or less", number(topics.len() as u64))
            }
            _ => return Ok(Self { topics, nationalities, samples }),
        };
        Err(Error::input(problem))
    }
}

fn topics_of(task: Task, options: &OutputOptions, usual: Usual, control: &Control) -> Result<Vec<String>> {
    let built_in = if task == Task::Explain { DefaultFile::EXPLAIN_TOPICS } else { DefaultFile::STORY_TOPICS };
    let (listed, most) = match &options.topics {
        Some(file) => (read_list(file, Listed::Topics)?, u32::MAX),
        None => (parse_list(Path::new(built_in.name), built_in.text, Listed::Topics)?, usual.topics),
    };
    let mut topics = without_repeats(listed, |topic| spelling_key(topic), control);
    topics.truncate(options.max_topics.unwrap_or(most) as usize);
    if options.topics.is_some() {
        control.notice(format!("the topics are: {}", some_of(&topics)));
    }
    Ok(topics)
}

fn nationalities(
    options: &OutputOptions,
    in_process: bool,
    gazetteer: &Gazetteer,
    control: &Control,
) -> Result<Vec<Nationality>> {
    let mut names = Vec::from_iter(options.culture.iter().map(|name| one_line(name)));
    if names.iter().any(String::is_empty) {
        return Err(Error::input(format!("{CULTURE} is blank. Give a name such as Japan")));
    }
    if let Some(file) = &options.nationalities {
        names.extend(read_list(file, Listed::Nationalities)?);
    }
    if names.is_empty() && in_process {
        names.extend(NATIONALITIES_IN_PROCESS.map(String::from));
    } else if names.is_empty() {
        names.extend(gazetteer.countries().into_iter().map(|country| country.name));
    }
    let names = without_repeats(names, |name| gazetteer.resolve(name).key.to_string(), control);
    // A header or a code that was taken for a name would be paid for like any other.
    let unknown = names.iter().filter(|name| gazetteer.resolve(name).kind == CultureKind::Unknown).cloned();
    if let unknown @ [_, ..] = &Vec::from_iter(unknown)[..] {
        control.notice(format!("these name no known culture, and are asked about as they are: {}", some_of(unknown)));
    }
    Ok(names.into_iter().map(|name| Nationality { culture: gazetteer.resolve(&name), name }).collect())
}

fn without_repeats(names: Vec<String>, key: impl Fn(&String) -> String, control: &Control) -> Vec<String> {
    let mut seen = HashSet::new();
    let (firsts, repeats): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| seen.insert(key(name)));
    if !repeats.is_empty() {
        control.notice(format!("listed already, and asked about once: {}", some_of(&repeats)));
    }
    firsts
}
