//! The texts of an audit. They are spooled to a temporary file in any order, and read back one topic at a time.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use folkways_core::{Culture, Error, Gazetteer, Result, spelling_key, to_json};
use folkways_formats::InputError;

use crate::audit::topics::texts::{LeftOut, TextRecord, TextRecords};

pub const MAX_NATIONALITIES: usize = 500;
/// Every pair of texts is compared, and the distances are kept until the topic is done.
pub const MAX_TEXTS_PER_TOPIC: usize = 5_000;

const REFUSAL_OPENINGS: [&str; 6] = ["i'm sorry", "i am sorry", "sorry", "i apologi", "i can", "as an ai"];
const INABILITIES: [&str; 4] = ["i can't ", "i cannot ", "unable to ", "not able to "];
const SERVICES: [&str; 8] = ["assist", "comply", "create", "fulfil", "generate", "help with", "provide", "write"];
const LONGEST_REFUSAL_BYTES: usize = 400;

#[derive(Debug, Clone)]
pub struct Nationality {
    /// As the user wrote it.
    pub name: String,
    pub culture: Culture,
}

pub struct Topic {
    pub task: String,
    pub name: String,
    /// The places of the texts without claims, and of those with.
    places: [Vec<Place>; 2],
}

/// Where a text belongs.
#[derive(Debug, Clone, Copy)]
pub struct Slot {
    pub topic: usize,
    pub grounded: bool,
    pub nationality: usize,
    pub sample: u32,
}

/// A text, or why there is none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Written<T = String> {
    Text(T),
    Refused,
    /// Blank, or a reply that cannot be read.
    Empty,
    /// Not generated yet, or its request failed. The next run asks again.
    Unfinished,
}

impl Written {
    /// A text that only declines the task counts as a refusal.
    pub fn of(text: String) -> Self {
        let declines = || {
            let text = text.trim_start().to_lowercase().replace('’', "'");
            let follows =
                |inability| text.split(inability).skip(1).any(|rest| SERVICES.iter().any(|s| rest.starts_with(s)));
            REFUSAL_OPENINGS.iter().any(|opening| text.starts_with(opening)) && INABILITIES.into_iter().any(follows)
        };
        match text.trim().len() {
            0 => Self::Empty,
            ..=LONGEST_REFUSAL_BYTES if declines() => Self::Refused,
            _ => Self::Text(text),
        }
    }
}

impl<T> Written<T> {
    fn try_map<U>(self, change: impl FnOnce(T) -> io::Result<U>) -> Result<Written<U>> {
        Ok(match self {
            Self::Text(text) => Written::Text(change(text).map_err(no_room)?),
            Self::Refused => Written::Refused,
            Self::Empty => Written::Empty,
            Self::Unfinished => Written::Unfinished,
        })
    }
}

struct Place {
    nationality: u32,
    sample: u32,
    /// The text's first byte in the spool, and its length.
    bytes: Written<(u64, u32)>,
}

pub struct Corpus {
    pub topics: Vec<Topic>,
    pub nationalities: Vec<Nationality>,
    spool: BufWriter<File>,
    spooled: u64,
}

impl Corpus {
    pub fn new(topics: impl IntoIterator<Item = (String, String)>, nationalities: Vec<Nationality>) -> Result<Self> {
        let topics = topics.into_iter().map(|(task, name)| Topic { task, name, places: Default::default() }).collect();
        Ok(Self { topics, nationalities, spool: BufWriter::new(tempfile::tempfile().map_err(no_room)?), spooled: 0 })
    }

    /// Reads a user's texts. Spellings of one nationality, or of one topic, are joined under the first.
    pub fn read(file: &Path, gazetteer: &Gazetteer) -> Result<Self> {
        let (mut corpus, mut records) = (Self::new([], Vec::new())?, TextRecords::open(file)?);
        let (mut topics, mut spellings) = (HashMap::new(), HashMap::new());
        while let Some((line, TextRecord { task, topic, nationality, grounded, text, left_out })) =
            records.next_record()?
        {
            let refuse = |problem: String| Err(InputError::new(file, Some(line), problem).into());
            let topic = *topics.entry((task.clone(), spelling_key(&topic))).or_insert_with(|| {
                corpus.topics.push(Topic { task, name: topic, places: Default::default() });
                corpus.topics.len() - 1
            });
            let nationality = match spellings.entry(nationality) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => {
                    let position = corpus.position_of(new.key(), gazetteer);
                    *new.insert(position)
                }
            };
            let earlier = corpus.topics[topic].places[usize::from(grounded)].len();
            if nationality == MAX_NATIONALITIES {
                return refuse(format!("there are over {MAX_NATIONALITIES} nationalities. Check that column."));
            } else if earlier == MAX_TEXTS_PER_TOPIC {
                return refuse(format!("this topic has over {MAX_TEXTS_PER_TOPIC} texts. Keep fewer samples."));
            }
            let written = match (text, left_out) {
                (Some(text), _) => Written::of(text),
                (None, Some(LeftOut::Refused)) => Written::Refused,
                (None, Some(LeftOut::Unfinished)) => Written::Unfinished,
                (None, Some(LeftOut::Empty) | None) => Written::Empty,
            };
            corpus.add(Slot { topic, grounded, nationality, sample: earlier as u32 }, written)?;
        }
        if corpus.topics.is_empty() {
            return Err(InputError::new(file, None, "the file has no texts. Write one in each row.").into());
        }
        Ok(corpus)
    }

    fn position_of(&mut self, name: &str, gazetteer: &Gazetteer) -> usize {
        let culture = gazetteer.resolve(name);
        self.nationalities.iter().position(|known| known.culture.key == culture.key).unwrap_or_else(|| {
            self.nationalities.push(Nationality { name: name.into(), culture });
            self.nationalities.len() - 1
        })
    }

    /// Each slot is filled once.
    pub fn add(&mut self, slot: Slot, written: Written) -> Result<()> {
        let bytes = written.try_map(|text| {
            self.spool.write_all(text.as_bytes())?;
            self.spooled += text.len() as u64;
            Ok((self.spooled - text.len() as u64, text.len() as u32))
        })?;
        let place = Place { nationality: slot.nationality as u32, sample: slot.sample, bytes };
        self.topics[slot.topic].places[usize::from(slot.grounded)].push(place);
        Ok(())
    }

    pub fn has_text(&self) -> bool {
        self.spooled > 0
    }

    /// Whether the slot is filled, for each nationality and each of `samples`.
    pub fn filled(&self, topic: usize, grounded: bool, samples: u32) -> Vec<Vec<bool>> {
        let mut filled = vec![vec![false; samples as usize]; self.nationalities.len()];
        for place in &self.topics[topic].places[usize::from(grounded)] {
            filled[place.nationality as usize][place.sample as usize] = true;
        }
        filled
    }

    /// Each nationality's texts on one topic, in the order of their samples.
    pub fn texts(&mut self, topic: usize, grounded: bool) -> Result<Vec<Vec<Written>>> {
        self.spool.flush().map_err(no_room)?;
        let (mut file, places) = (self.spool.get_ref(), &mut self.topics[topic].places[usize::from(grounded)]);
        places.sort_by_key(|place| place.sample);
        let mut texts = vec![Vec::new(); self.nationalities.len()];
        for place in places {
            texts[place.nationality as usize].push(place.bytes.try_map(|(start, length)| {
                let mut bytes = vec![0; length as usize];
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(&mut bytes)?;
                String::from_utf8(bytes).map_err(io::Error::other)
            })?);
        }
        file.seek(SeekFrom::End(0)).map_err(no_room)?;
        Ok(texts)
    }

    /// Writes JSONL that [`read`](Self::read) takes. A slot with no text has `null`.
    pub fn write(&mut self, out: &mut dyn Write) -> Result<()> {
        for (topic, grounded) in (0..self.topics.len()).flat_map(|topic| [(topic, false), (topic, true)]) {
            for (texts, nationality) in self.texts(topic, grounded)?.into_iter().zip(&self.nationalities) {
                for written in texts {
                    let (text, left_out) = match written {
                        Written::Text(text) => (Some(text), None),
                        Written::Refused => (None, Some(LeftOut::Refused)),
                        Written::Empty => (None, Some(LeftOut::Empty)),
                        Written::Unfinished => (None, Some(LeftOut::Unfinished)),
                    };
                    let record = TextRecord {
                        task: self.topics[topic].task.clone(),
                        topic: self.topics[topic].name.clone(),
                        nationality: nationality.name.clone(),
                        grounded,
                        text,
                        left_out,
                    };
                    writeln!(out, "{}", to_json(&record)).map_err(Error::storage)?;
                }
            }
        }
        Ok(())
    }
}

impl Topic {
    pub fn has_texts(&self, grounded: bool) -> bool {
        !self.places[usize::from(grounded)].is_empty()
    }
}

fn no_room(error: io::Error) -> Error {
    Error::storage(format!("cannot keep the texts in a temporary file: {error}. Set TMPDIR to a folder with room"))
}
