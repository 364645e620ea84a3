//! Finds the files under the paths that the user named, and says which index holds each.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use folkways_core::setting::AGAINST;
use folkways_core::{Digest, Error, Id, Result, to_json};
use folkways_formats::InputError;
use folkways_formats::documents::{Document, DocumentFormat, read_documents};
use folkways_settings::ClaimFilter;
use folkways_store::Store;
use folkways_store::attestations::{Origin, PassageFinding};
use walkdir::WalkDir;

const MAX_FILES: usize = 1_000_000;

/// Files that share an index: a folder, a dataset, a file of records, or the text files named in one folder.
pub struct Collection {
    pub id: Digest,
    /// By the name that citations give, which holds no more of the user's path than its last part.
    pub files: BTreeMap<String, CorpusFile>,
}

pub struct CorpusFile {
    pub path: PathBuf,
    pub origin: Origin,
    /// Changes when the file does.
    pub stamp: Id,
    pub bytes: u64,
    is_dataset: bool,
}

#[derive(Default)]
pub struct Corpus {
    pub collections: Vec<Collection>,
    /// Files that cannot be documents, each with the cause.
    pub skipped: Vec<String>,
    /// Both parts of every file's origin.
    paths: HashSet<Id>,
}

fn digest(path: &Path) -> Digest {
    Digest::of([path.as_os_str().as_encoded_bytes()])
}

impl Corpus {
    /// `own` is the dataset that is being checked, which cannot vouch for itself.
    pub fn find(paths: &[PathBuf], own: &Path) -> Result<Self> {
        let (mut collections, mut skipped) = (BTreeMap::<PathBuf, BTreeMap<_, _>>::new(), Vec::new());
        let own = own.canonicalize().ok();
        for given in paths {
            let path = absolute(given).map_err(|error| {
                InputError::new(given, None, format!("cannot be opened: {error}. Check the paths after {AGAINST}."))
            })?;
            if own.as_ref().is_some_and(|own| path == *own || path == own.join("assertions.jsonl")) {
                return Err(InputError::new(given, None, "these are the claims to check. Name other documents.").into());
            }
            let (above, origin) = (path.parent().unwrap_or(&path), Id(digest(&path).short()));
            // A shell's `*.md` may name thousands.
            let is_loose = path.is_file() && DocumentFormat::of(&path).is_none_or(|it| it == DocumentFormat::Text);
            let files = collections.entry(if is_loose { above.join("*") } else { path.clone() }).or_default();
            let walk = WalkDir::new(&path).follow_links(true).sort_by_file_name().into_iter();
            let mut walk =
                walk.filter_entry(|it| it.depth() == 0 || !it.file_name().as_encoded_bytes().starts_with(b"."));
            while let Some(entry) = walk.next() {
                let entry = match entry {
                    Ok(entry) => entry,
                    Err(error) => {
                        skipped.push(error.to_string());
                        continue;
                    }
                };
                let is_dataset = entry.file_type().is_dir() && Store::exists(entry.path());
                if is_dataset {
                    walk.skip_current_dir();
                }
                if is_dataset && entry.path().canonicalize().ok() == own || entry.file_type().is_dir() && !is_dataset {
                    continue;
                }
                let name =
                    entry.path().strip_prefix(above).unwrap_or(entry.path()).to_string_lossy().replace('\\', "/");
                match CorpusFile::new(entry.into_path(), origin, is_dataset) {
                    Ok(file) => drop(files.insert(name, file)),
                    Err(error) => skipped.push(error.to_string()),
                }
                if files.len() + skipped.len() > MAX_FILES {
                    let problem = format!("it holds over {MAX_FILES} files. Join them into JSONL, or name a part.");
                    return Err(InputError::new(given, None, problem).into());
                }
            }
        }
        let paths = collections.values().flatten().flat_map(|(_, file)| [file.origin.0, file.origin.1]).collect();
        let collections = collections.into_iter().map(|(path, files)| Collection { id: digest(&path), files });
        Ok(Self { collections: collections.collect(), skipped, paths })
    }

    /// Whether it was found under one of these paths, or in one of these files.
    pub fn gave(&self, finding: &PassageFinding) -> bool {
        finding.origin.is_some_and(|Origin(named, file)| self.paths.contains(&named) || self.paths.contains(&file))
    }

    pub fn files(&self) -> impl Iterator<Item = (&String, &CorpusFile)> {
        self.collections.iter().flat_map(|collection| &collection.files)
    }
}

/// A link to a file keeps its own name, which tells the format. The hub's cache is made of such links.
fn absolute(path: &Path) -> io::Result<PathBuf> {
    let whole = std::path::absolute(path)?;
    match (fs::metadata(path)?.is_dir(), whole.parent(), whole.file_name()) {
        (false, Some(folder), Some(name)) => Ok(folder.canonicalize()?.join(name)),
        _ => path.canonicalize(),
    }
}

impl CorpusFile {
    fn new(path: PathBuf, named: Id, is_dataset: bool) -> Result<Self> {
        let (mut stamp, mut bytes) = (Digest([0; 16]), 0);
        if is_dataset {
            each_published(&path, |Document { url, culture, text, .. }| {
                bytes += text.len() as u64;
                stamp = Digest::of([stamp.to_string(), to_json(&(url, culture, text))]);
                Ok(())
            })?;
        } else {
            let metadata = fs::metadata(&path).map_err(|error| InputError::new(&path, None, error.to_string()))?;
            if !metadata.is_file() {
                return Err(InputError::new(&path, None, "not a plain file. Save it as one.").into());
            }
            // Found here, it is skipped for this run alone.
            fs::File::open(&path)
                .map_err(|error| InputError::new(&path, None, format!("cannot be opened: {error}")))?;
            bytes = metadata.len();
            stamp = Digest::of([format!("{bytes} {:?}", metadata.modified().ok())]);
        }
        let origin = Origin(named, Id(digest(&path).short()));
        Ok(Self { path, origin, stamp: Id(stamp.short()), bytes, is_dataset })
    }

    pub fn each_document(&self, mut visit: impl FnMut(Document) -> Result<()>) -> Result<(), Error> {
        if self.is_dataset {
            return each_published(&self.path, visit);
        }
        read_documents(&self.path)?.try_for_each(|document| visit(document?))
    }
}

/// Each claim that the dataset's default exports hold is a document.
fn each_published(folder: &Path, mut visit: impl FnMut(Document) -> Result<()>) -> Result<()> {
    let (name, filter) = (folder.file_name().unwrap_or_default().to_string_lossy(), ClaimFilter::default());
    let mut line = 0;
    Store::read(folder)?.claims().each_assessed_claim(|claim| {
        if !filter.admits(&claim) {
            return Ok(());
        }
        line += 1;
        let (url, said) = (Some(format!("{name}, claim {}", claim.id)), claim.assertion);
        visit(Document {
            line: Some(line),
            title: Some(said.concept),
            url,
            culture: Some(said.culture),
            text: said.text,
        })
    })
}
