//! The folders that a dataset is made from: keeping it out of them, and taking their aliases along.

use std::fs;
use std::path::{Path, PathBuf};

use folkways_core::setting::DATASET;
use folkways_core::{Control, Error, NameResolver, Result};
use folkways_formats::write_atomically;
use folkways_settings::{RECIPE_FOLDER, Settings};
use folkways_store::Store;
use folkways_store::lineage::SourceStore;

use crate::recipe::ALIASES_FILE;

/// Opens a dataset that must stay as it is while `target` is written.
pub fn open_source(folder: &Path, target: &Path) -> Result<SourceStore> {
    let source = SourceStore::open(folder)?;
    let (from, to) = (resolved(folder), resolved(target));
    let is_same = from == to || Store::owns(folder, &Store::file(target));
    if is_same || to.starts_with(from) {
        let relation = if is_same { "the same as" } else { "inside" };
        return Err(Error::input(format!(
            "the dataset to write, {}, is {relation} {}, which is only read. Name another folder with {DATASET}",
            target.display(),
            folder.display()
        )));
    }
    if let Some(command) = source.lineage().unfinished()? {
        let name = folder.display();
        return Err(Error::input(format!("a {command} into {name} was stopped. Run it again first")));
    }
    if !source.views().has_raw()? {
        let name = folder.display();
        return Err(Error::input(format!("{name} holds no assertions yet. Fill it with `folkways run -d {name}`")));
    }
    Ok(source)
}

/// The path without links or dots, though its end may not exist yet.
fn resolved(path: &Path) -> PathBuf {
    let mut found = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == std::path::Component::ParentDir {
            found.pop();
        } else {
            found.push(part);
            found = found.canonicalize().unwrap_or(found);
        }
    }
    found
}

/// The names of a dataset that is made from others: its own aliases, else those of the first source that has any.
pub struct Aliases {
    pub names: NameResolver,
    /// The file to copy into the dataset, so that its later consolidations group names in the same way.
    imported: Option<PathBuf>,
    /// Sources with rules that do not apply.
    overruled: Vec<PathBuf>,
}

impl Aliases {
    pub fn check(settings: &Settings, target: &Path, sources: &[&Path]) -> Result<Self> {
        let mut names = crate::recipe::name_resolver(settings, target)?;
        let mut has_own =
            settings.files.aliases.is_some() || target.join(ALIASES_FILE).exists() || !names.rules().is_empty();
        let (mut imported, mut overruled) = (None, Vec::new());
        for source in sources.iter().filter(|_| settings.files.aliases.is_none()) {
            let (theirs, file) = (crate::recipe::name_resolver(settings, source)?, source.join(ALIASES_FILE));
            if !has_own && (file.exists() || !theirs.rules().is_empty()) {
                (names, imported, has_own) = (theirs, file.exists().then_some(file), true);
            } else if theirs.rules().iter().any(|rule| !names.rules().contains(rule)) {
                overruled.push(if file.exists() { file } else { source.join(RECIPE_FOLDER).join(ALIASES_FILE) });
            }
        }
        Ok(Self { names, imported, overruled })
    }

    pub fn keep_in(&self, target: &Path, control: &Control) -> Result<()> {
        let own = target.join(ALIASES_FILE);
        if let Some(file) = &self.imported {
            write_atomically(&own, |out| out.write_all(&fs::read(file)?)).map_err(|error: std::io::Error| {
                Error::storage(format!("cannot copy {} to {}: {error}", file.display(), own.display()))
                    .with_source(error)
            })?;
        }
        for file in &self.overruled {
            control.notice(format!(
                "{} has rules that are not used. To use them, add them to {}",
                file.display(),
                own.display()
            ));
        }
        Ok(())
    }
}
