//! The contents of the files that list what a crawl asks about.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use folkways_core::Result;
use folkways_formats::{SeedKind, parse_seeds, read_seeds};
use serde::{Deserialize, Serialize};

use super::{DefaultFile, Settings};

/// `None` is a list that the user has not given.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Lists {
    pub concepts: Option<Vec<String>>,
    pub cultures: Option<Vec<String>>,
    pub only_cultures: Option<Vec<String>>,
    pub exclude: Option<Vec<String>>,
    /// The category of each seed concept, from the last file that gave any.
    #[serde(default)]
    pub categories: BTreeMap<String, String>,
    /// The built-in seeds as the dataset first had them, since a later release may have others.
    pub built_in: Option<SeedLists>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SeedLists {
    pub concepts: Vec<String>,
    pub cultures: Vec<String>,
}

impl Lists {
    pub fn names_seeds(&self) -> bool {
        self.concepts.is_some() || self.cultures.is_some()
    }

    pub fn built_in(&self) -> Result<SeedLists> {
        if let Some(kept) = &self.built_in {
            return Ok(kept.clone());
        }
        let list = |file: DefaultFile, kind| parse_seeds(Path::new(file.name), file.text, kind, None);
        Ok(SeedLists {
            concepts: list(DefaultFile::CONCEPTS, SeedKind::Concept)?,
            cultures: list(DefaultFile::CULTURES, SeedKind::Culture)?,
        })
    }

    /// The seeds before the scope narrows them. With `defaults`, a built-in list stands in for one that is not given.
    pub fn seeds(&self, defaults: bool, pairs: bool) -> Result<SeedLists> {
        let mut fallback = if defaults { self.built_in()? } else { SeedLists::default() };
        if defaults || pairs {
            fallback.cultures.splice(0..0, self.only_cultures.iter().flatten().cloned());
        }
        Ok(SeedLists {
            concepts: self.concepts.clone().unwrap_or(fallback.concepts),
            cultures: self.cultures.clone().unwrap_or(fallback.cultures),
        })
    }
}

impl Settings {
    /// Each list from its file, else as the dataset kept it.
    pub fn lists(&self) -> Result<Lists> {
        let (options, kept) = (&self.crawl, &self.kept_lists);
        let list = |path: &Option<PathBuf>, kept: &Option<Vec<String>>, kind, column| match path {
            Some(path) => read_seeds(path, kind, column).map(|seeds| Some(seeds.names)),
            None => Ok(kept.clone()),
        };
        let column = options.column.as_deref();
        let concepts = options.concepts.as_ref().map(|path| read_seeds(path, SeedKind::Concept, column)).transpose()?;
        let (concepts, categories) = concepts.map(|seeds| (seeds.names, seeds.categories)).unzip();
        Ok(Lists {
            only_cultures: match &options.only_cultures {
                Some(path) if path.as_os_str().is_empty() => None,
                path => list(path, &kept.only_cultures, SeedKind::Culture, None)?,
            },
            exclude: list(&options.exclude, &kept.exclude, SeedKind::Any, None)?,
            concepts: concepts.or_else(|| kept.concepts.clone()),
            categories: categories.filter(|given| !given.is_empty()).unwrap_or_else(|| kept.categories.clone()),
            cultures: list(&options.cultures, &kept.cultures, SeedKind::Culture, column)?,
            built_in: kept.built_in.clone(),
        })
    }

    /// Reads the lists' files for good, since a pipe can be read only once.
    pub fn keep_lists(&mut self) -> Result<()> {
        self.kept_lists = self.lists()?;
        let options = &mut self.crawl;
        (options.concepts, options.cultures, options.only_cultures, options.exclude) = (None, None, None, None);
        Ok(())
    }
}
