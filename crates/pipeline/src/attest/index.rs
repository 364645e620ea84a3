//! A collection's passages in a tantivy index, in the cache. Each commit records how far every file has been read.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{DirBuilder, File};
use std::path::PathBuf;

use folkways_core::{Control, Digest, Error, ErrorKind, Gazetteer, Id, Result, Task, english, number, to_json};
use folkways_formats::documents::{Document, MAX_DOCUMENT_BYTES};
use folkways_inference::cache_dir;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tantivy::collector::{Count, TopDocs};
use tantivy::directory::MmapDirectory;
use tantivy::query::{BooleanQuery, ConstScoreQuery, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::{Index, IndexWriter, ReloadPolicy, Searcher, TantivyDocument, Term};

use super::corpus::{Collection, CorpusFile};
use super::passage::{Passage, passages, terms};
use super::scope::Scope;

/// Raise it when passages, their cultures or their terms change.
const FORMAT: &str = "1";
const WRITER_BYTES: usize = 128 << 20;
/// Documents are analysed in parallel, this much text at a time.
const BATCH_BYTES: usize = 2 << 20;
/// A crash loses no more work than this.
const COMMIT_BYTES: usize = 32 << 20;
const NAMED_PER_FILE: usize = 5;

// In the order of `schema`.
const WORDS: Field = Field::from_field_id(0);
const TITLE: Field = Field::from_field_id(1);
const ABOUT: Field = Field::from_field_id(2);
const FILE: Field = Field::from_field_id(3);
const PASSAGE: Field = Field::from_field_id(4);
/// In `ABOUT`, for a page on no known culture.
const NO_PAGE: &str = "\0";

fn schema() -> Schema {
    let indexing =
        TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
    let (mut schema, words) = (Schema::builder(), TextOptions::default().set_indexing_options(indexing));
    schema.add_text_field("words", words.clone());
    schema.add_text_field("title", words);
    schema.add_text_field("about", STRING);
    schema.add_text_field("file", STRING);
    schema.add_text_field("passage", STORED);
    schema.build()
}

/// All that decides what an index holds, beside its files.
pub fn method() -> Digest {
    Digest::of([FORMAT, english::SOURCE, Gazetteer::SOURCE])
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct FileState {
    stamp: Option<Id>,
    /// Those that have been read, the skipped ones too.
    read: u64,
    is_done: bool,
    pub documents: u64,
    pub passages: u64,
    pub skipped: u64,
    /// The first few of those, each with its cause.
    pub named: Vec<String>,
}

type Manifest = BTreeMap<String, FileState>;

pub struct PassageIndex<'a> {
    pub collection: &'a Collection,
    pub manifest: Manifest,
    searcher: Searcher,
}

fn folder(collection: &Collection) -> PathBuf {
    cache_dir().join("documents").join(Digest::of([collection.id.0, method().0]).to_string())
}

fn failed(error: impl Display) -> Error {
    let folder = cache_dir().join("documents");
    Error::storage(format!(
        "the index of the documents failed: {error}. Free some space, or delete {}",
        folder.display()
    ))
}

fn manifest(index: &Index) -> Result<Manifest> {
    index
        .load_metas()
        .map_err(failed)?
        .payload
        .map_or(Ok(Manifest::new()), |json| serde_json::from_str(&json).map_err(failed))
}

fn is_indexed(manifest: &Manifest, name: &str, file: &CorpusFile) -> bool {
    manifest.get(name).is_some_and(|state| state.is_done && state.stamp == Some(file.stamp))
}

/// The size of the files that are not wholly indexed yet.
pub fn unindexed_bytes(collection: &Collection) -> u64 {
    let known = Index::open_in_dir(folder(collection)).ok().and_then(|index| manifest(&index).ok()).unwrap_or_default();
    collection.files.iter().filter(|(name, file)| !is_indexed(&known, name, file)).map(|(_, file)| file.bytes).sum()
}

impl<'a> PassageIndex<'a> {
    /// Brings the index up to date with the collection's files. `task` counts their bytes.
    pub fn open(collection: &'a Collection, task: Option<&Task>, control: &Control) -> Result<Self> {
        let (folder, mut builder) = (folder(collection), DirBuilder::new());
        // It holds the documents' text, which may be private.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).map_err(failed)?;
        let lock = File::create(folder.join("folkways.lock")).map_err(failed)?;
        if lock.try_lock().is_err() {
            control.notice("waiting for another command that is indexing these documents");
            while let Err(std::fs::TryLockError::WouldBlock) = lock.try_lock() {
                control.check()?;
                std::thread::sleep(std::time::Duration::from_millis(200));
            }
        }
        let index = Index::open_or_create(MmapDirectory::open(&folder).map_err(failed)?, schema()).map_err(failed)?;
        let mut manifest = manifest(&index)?;
        let is_current = |(name, file): (&String, _)| is_indexed(&manifest, name, file);
        if manifest.len() != collection.files.len() || !collection.files.iter().all(is_current) {
            let writer = index.writer_with_num_threads(1, WRITER_BYTES).map_err(failed)?;
            let mut update =
                Update { writer, manifest, batch: Vec::new(), batch_bytes: 0, uncommitted: 0, task, control };
            let updated = update.run(collection);
            // What was read before an interruption or a bad line is kept.
            update.commit()?;
            updated?;
            update.writer.wait_merging_threads().map_err(failed)?;
            manifest = update.manifest;
        }
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into().map_err(failed)?;
        Ok(Self { collection, manifest, searcher: reader.searcher() })
    }

    /// Whether any passage is about the culture itself, or about a part of it.
    pub fn covers(&self, scope: &Scope) -> Result<bool> {
        Ok(self.searcher.search(&about(scope, false), &Count).map_err(failed)? > 0)
    }

    /// The passages in scope that best match `words`, by BM25.
    pub fn search(&self, scope: &Scope, words: &[String], count: usize) -> Result<Vec<Passage>> {
        let words =
            BooleanQuery::new_multiterms_query(words.iter().map(|it| Term::from_field_text(WORDS, it)).collect());
        let query =
            BooleanQuery::intersection(vec![Box::new(words), Box::new(ConstScoreQuery::new(about(scope, true), 0.0))]);
        let best = self.searcher.search(&query, &TopDocs::with_limit(count).order_by_score()).map_err(failed)?;
        let passage = |(_, address)| {
            let stored: TantivyDocument = self.searcher.doc(address).map_err(failed)?;
            serde_json::from_str(stored.get_first(PASSAGE).and_then(|json| json.as_str()).unwrap_or_default())
                .map_err(failed)
        };
        best.into_iter().map(passage).collect()
    }
}

fn about(scope: &Scope, with_wider: bool) -> Box<dyn Query> {
    let has = |field, text: &str| -> Box<dyn Query> {
        Box::new(TermQuery::new(Term::from_field_text(field, text), IndexRecordOption::Basic))
    };
    let keys = scope.own.iter().chain(scope.wider.iter().filter(|_| with_wider));
    let mut ways = Vec::from_iter(keys.map(|key| has(ABOUT, key.as_str())));
    if !scope.name_terms.is_empty() {
        let anywhere = |word: &String| Box::new(BooleanQuery::union(vec![has(WORDS, word), has(TITLE, word)])) as _;
        ways.push(Box::new(BooleanQuery::intersection(
            scope.name_terms.iter().map(anywhere).chain([has(ABOUT, NO_PAGE)]).collect(),
        )));
    }
    Box::new(BooleanQuery::union(ways))
}

struct Update<'a> {
    writer: IndexWriter,
    manifest: Manifest,
    /// Documents that are read and not yet added, each with its file's name.
    batch: Vec<(&'a str, Document)>,
    batch_bytes: usize,
    uncommitted: usize,
    task: Option<&'a Task>,
    control: &'a Control,
}

impl<'a> Update<'a> {
    fn run(&mut self, collection: &'a Collection) -> Result<()> {
        self.manifest.retain(|name, state| {
            let holds = collection.files.get(name).is_some_and(|file| state.stamp == Some(file.stamp));
            if !holds {
                self.writer.delete_term(Term::from_field_text(FILE, name));
            }
            holds
        });
        for (name, file) in &collection.files {
            if !is_indexed(&self.manifest, name, file) {
                self.read(name, file)?;
            }
        }
        Ok(())
    }

    fn state(&mut self, name: &str) -> &mut FileState {
        self.manifest.entry(name.into()).or_default()
    }

    fn skip(&mut self, name: &str, cause: String) {
        let state = self.state(name);
        state.skipped += 1;
        state.named.extend((state.named.len() < NAMED_PER_FILE).then_some(cause));
    }

    fn read(&mut self, name: &'a str, file: &CorpusFile) -> Result<()> {
        self.state(name).stamp = Some(file.stamp);
        let (before, mut seen, mut left) = (self.state(name).read, 0, file.bytes);
        let result = file.each_document(|document| {
            self.control.check()?;
            // A packed file's text is longer than the file.
            let bytes = left.min(document.text.len() as u64);
            self.task.inspect(|task| task.advance(bytes));
            (seen, left) = (seen + 1, left - bytes);
            if seen <= before {
                return Ok(());
            }
            self.state(name).read = seen;
            let place =
                || format!("{}{}", file.path.display(), document.line.map(|it| format!(":{it}")).unwrap_or_default());
            if document.text.len() > MAX_DOCUMENT_BYTES {
                self.skip(name, format!("{}: the text is over {} MiB. Split it.", place(), MAX_DOCUMENT_BYTES >> 20));
            } else if !document.text.contains(char::is_alphanumeric) {
                self.skip(name, format!("{}: it has no text.", place()));
            } else if document.text.contains('\0') {
                self.skip(name, format!("{}: the text is binary.", place()));
            } else {
                self.batch_bytes += document.text.len() + size_of::<Document>();
                self.batch.push((name, document));
            }
            if self.batch_bytes >= BATCH_BYTES {
                self.add_batch()?;
            }
            if self.uncommitted >= COMMIT_BYTES { self.commit() } else { Ok(()) }
        });
        match result {
            // A file that is wrong from its start holds no documents. One that breaks later has some that would be lost.
            Err(error) if seen == 0 && error.kind() == ErrorKind::Input => self.skip(name, error.to_string()),
            Ok(()) if seen == 0 => self.skip(name, format!("{}: it has no text.", file.path.display())),
            other => other?,
        }
        self.task.inspect(|task| task.advance(left));
        self.state(name).is_done = true;
        Ok(())
    }

    fn add_batch(&mut self) -> Result<()> {
        let (batch, gazetteer) = (std::mem::take(&mut self.batch), Gazetteer::builtin());
        let entries = |(name, document): &(&str, Document)| {
            Vec::from_iter(passages(document, name, &gazetteer).iter().map(entry))
        };
        for ((name, _), entries) in batch.iter().zip(batch.par_iter().map(entries).collect::<Vec<_>>()) {
            let state = self.state(name);
            (state.documents, state.passages) = (state.documents + 1, state.passages + entries.len() as u64);
            entries.into_iter().try_for_each(|entry| self.writer.add_document(entry).map(drop)).map_err(failed)?;
        }
        self.uncommitted += std::mem::take(&mut self.batch_bytes);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.add_batch()?;
        self.uncommitted = 0;
        let mut commit = self.writer.prepare_commit().map_err(failed)?;
        commit.set_payload(&to_json(&self.manifest));
        commit.commit().map_err(failed)?;
        let passages = self.manifest.values().map(|state| state.passages).sum();
        self.task.inspect(|task| task.detail(&format!("{} passages", number(passages))));
        Ok(())
    }
}

fn entry(passage: &Passage) -> TantivyDocument {
    let mut entry = TantivyDocument::new();
    entry.add_text(WORDS, terms(&passage.text).join(" "));
    let of_sentences = passage.sentences.iter().flat_map(|sentence| sentence.about.iter().chain(&sentence.wholes));
    let keys = std::collections::BTreeSet::from_iter(of_sentences.chain(&passage.page));
    keys.into_iter().for_each(|key| entry.add_text(ABOUT, key.as_str()));
    if passage.page.is_empty() {
        entry.add_text(ABOUT, NO_PAGE);
        entry.add_text(TITLE, passage.title_terms().join(" "));
    }
    entry.add_text(FILE, &passage.file);
    entry.add_text(PASSAGE, to_json(passage));
    entry
}
