//! The embedder and all that it has embedded: what is in memory, and keeping the file in step.

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use folkways_core::{Cancelled, Control, Result, Unit};
use indicatif::{HumanCount, HumanDuration};

use super::catalog::Snapshot;
use super::embeddings::{self, Embeddings, Passage};
use super::encoder::Encoder;
use super::index_file::IndexFile;
use super::locked;

/// So few texts take under a second, and are embedded while a query waits.
pub const FEW: usize = 100;
const LONG: Duration = Duration::from_secs(10);
const LOCK_POLL: Duration = Duration::from_millis(100);

pub struct Index {
    pub encoder: Encoder,
    embeddings: RwLock<Embeddings>,
    file: IndexFile,
    /// The size of the file when it was last known to be whole, with all its records in memory.
    known_size: Mutex<Option<usize>>,
    /// Records that are in memory only.
    unsaved: Mutex<Vec<u8>>,
    record_size: usize,
    control: Control,
    is_closing: AtomicBool,
}

impl Index {
    pub fn open(dataset: &Path, model: &str, control: &Control) -> Result<Self> {
        let encoder = Encoder::load(model, control)?;
        let mut embeddings = Embeddings::new(encoder.signature.len());
        let mut file = IndexFile::new(dataset, &encoder.name, &encoder.signature);
        if !file.is_writable() {
            embeddings.absorb(file.read().unwrap_or_default());
            file = file.in_cache();
        }
        let index = Self {
            record_size: embeddings::record_size(encoder.signature.len()),
            encoder,
            embeddings: RwLock::new(embeddings),
            file,
            known_size: Mutex::default(),
            unsaved: Mutex::default(),
            control: control.clone(),
            is_closing: AtomicBool::new(false),
        };
        index.read_file();
        Ok(index)
    }

    pub fn embeddings(&self) -> RwLockReadGuard<'_, Embeddings> {
        self.embeddings.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Those of `passages` that have no vector, each text once.
    pub fn missing<'a>(&self, passages: impl Iterator<Item = &'a Passage>) -> Vec<&'a Passage> {
        let (embeddings, mut seen) = (self.embeddings(), HashSet::new());
        passages.filter(|passage| embeddings.get(passage).is_none() && seen.insert(passage.key())).collect()
    }

    /// Embeds a few passages without waiting for whoever is writing the file.
    pub fn top_up(&self, passages: &[&Passage], snapshot: &Snapshot) -> Result<()> {
        if passages.is_empty() {
            return Ok(());
        }
        self.embed(passages, &Control::default())?;
        if let Ok(Some(_lock)) = self.file.try_lock() {
            self.warn_unless_saved(self.save(snapshot));
        }
        Ok(())
    }

    /// Embeds all that `snapshot` needs.
    pub fn complete(&self, snapshot: &Snapshot) -> Result<()> {
        if self.missing(snapshot.passages()).is_empty() {
            return Ok(());
        }
        let mut lock = self.wait_for_lock()?;
        self.read_file();
        let missing = self.missing(snapshot.passages());
        let task = self.control.begin("Indexing for search", missing.len() as u64, Unit::Items);
        // The first texts are short names, so the last give the truer estimate.
        for (done, part) in missing.rchunks(FEW).enumerate() {
            self.check()?;
            let started = Instant::now();
            self.embed(part, &self.control)?;
            if done == 0 {
                self.foretell(missing.len(), started.elapsed().mul_f64(length(&missing) / length(part)));
            }
            lock = lock.filter(|_| self.warn_unless_saved(self.save(snapshot)));
            task.advance(part.len() as u64);
        }
        Ok(())
    }

    /// Ends any [`complete`](Self::complete) soon.
    pub fn close(&self) {
        self.is_closing.store(true, Ordering::Relaxed);
    }

    fn check(&self) -> Result<(), Cancelled> {
        if self.is_closing.load(Ordering::Relaxed) { Err(Cancelled) } else { self.control.check() }
    }

    fn foretell(&self, texts: usize, whole: Duration) {
        if whole > LONG {
            self.control.notice(format!(
                "indexing {} texts for search takes about {}. It is done once, and resumes if it is stopped; \
                 `folkways search --no-wait` answers meanwhile",
                HumanCount(texts as u64),
                HumanDuration(whole)
            ));
        }
    }

    fn embed(&self, passages: &[&Passage], control: &Control) -> Result<()> {
        let embedded = self.encoder.embed(&Vec::from_iter(passages.iter().map(|passage| passage.text())), control)?;
        let rows = passages.iter().zip(embedded.rows());
        let records: Vec<u8> =
            rows.flat_map(|(passage, row)| embeddings::record(passage.key(), &row.to_vec())).collect();
        self.absorb(records.clone());
        locked(&self.unsaved).extend(records);
        Ok(())
    }

    fn absorb(&self, records: Vec<u8>) -> bool {
        self.embeddings.write().unwrap_or_else(PoisonError::into_inner).absorb(records)
    }

    /// `None` if the file cannot be written, so that the vectors last only as long as the process.
    fn wait_for_lock(&self) -> Result<Option<File>> {
        let mut polls = 0;
        loop {
            match self.file.try_lock() {
                Ok(None) => self.check()?,
                Ok(lock) => return Ok(lock),
                Err(error) => {
                    self.warn_unless_saved(Err(error));
                    return Ok(None);
                }
            }
            polls += 1;
            if polls == 10 {
                self.control.notice("waiting for another process that is indexing this dataset for search");
            }
            std::thread::sleep(LOCK_POLL);
        }
    }

    /// Takes in what other processes have written.
    fn read_file(&self) {
        let mut known_size = locked(&self.known_size);
        if known_size.is_none() || *known_size != self.file.size() {
            *known_size = self.file.read().and_then(|records| Some(records.len()).filter(|_| self.absorb(records)));
        }
    }

    /// Appends what is unsaved, or writes a new file if the old is unfit or mostly out of use. Needs the lock.
    fn save(&self, snapshot: &Snapshot) -> io::Result<()> {
        self.read_file();
        let unsaved = std::mem::take(&mut *locked(&self.unsaved));
        let mut known_size = locked(&self.known_size);
        let needed = snapshot.passage_count() * self.record_size;
        if known_size.take().is_some_and(|size| size <= 2 * needed) {
            self.file.append(&unsaved)?;
        } else {
            let (embeddings, mut seen) = (self.embeddings(), HashSet::new());
            let distinct = snapshot.passages().filter(|passage| seen.insert(passage.key()));
            self.file.replace(distinct.filter_map(|passage| embeddings.get(passage)))?;
        }
        *known_size = self.file.size();
        Ok(())
    }

    fn warn_unless_saved(&self, outcome: io::Result<()>) -> bool {
        if let Err(error) = &outcome {
            let path = self.file.path().display();
            self.control
                .notice(format!("the search index cannot be kept in {path} ({error}), so it will be built again"));
        }
        outcome.is_ok()
    }

    pub fn notice(&self, text: String) {
        self.control.notice(text);
    }
}

fn length(passages: &[&Passage]) -> f64 {
    passages.iter().map(|passage| passage.text().len() + 1).sum::<usize>() as f64
}
