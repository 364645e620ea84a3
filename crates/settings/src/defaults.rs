//! The seeds, prompts and tables that are compiled in, and writing them out for editing.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use folkways_core::{Error, Result};
use folkways_formats::{check_prompt_folder, read_text, write_atomically};

#[derive(Debug, Clone, Copy)]
pub struct DefaultFile {
    /// Where `init` writes it.
    pub name: &'static str,
    pub text: &'static str,
}

/// Prompts' texts, by the `name` of their [`DefaultFile`].
pub type KeptPrompts = BTreeMap<String, String>;

/// Where prompts are looked for before the built-in ones.
#[derive(Clone, Copy)]
pub struct PromptSource<'a> {
    pub folder: Option<&'a Path>,
    pub kept: Option<&'a KeptPrompts>,
}

impl<'a> From<Option<&'a Path>> for PromptSource<'a> {
    fn from(folder: Option<&'a Path>) -> Self {
        Self { folder, kept: None }
    }
}

macro_rules! default_files {
    ($($constant:ident = $folder:literal / $name:literal;)*) => {
        impl DefaultFile {
            $(pub const $constant: Self =
                Self { name: $name, text: include_str!(concat!("../../../", $folder, "/", $name)) };)*
            const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

default_files! {
    SETTINGS = "config" / "folkways.toml";
    CONCEPTS = "seeds" / "concepts.tsv";
    CULTURES = "seeds" / "cultures.txt";
    ALIASES = "config" / "aliases.csv";
    PRICES = "config" / "prices.csv";
    EXAMPLES = "config" / "prompts/examples.tsv";
    CONCEPT_PROMPT = "config" / "prompts/concept.txt";
    CULTURE_PROMPT = "config" / "prompts/culture.txt";
    SAMPLE_PROMPT = "config" / "prompts/sample.txt";
    PAIR_PROMPT = "config" / "prompts/pair.txt";
    ONLY_CULTURES_PROMPT = "config" / "prompts/only-cultures.txt";
    THEME_PROMPT = "config" / "prompts/theme.txt";
    ATTRIBUTES_PROMPT = "config" / "prompts/attributes.txt";
    OWN_LANGUAGE_PROMPT = "config" / "prompts/own-language.txt";
    TRANSLATE_PROMPT = "config" / "prompts/translate.txt";
    JUDGE_PROMPT = "config" / "prompts/judge.txt";
    SUMMARY_PROMPT = "config" / "prompts/summary.txt";
    RECHECK_PROMPT = "config" / "prompts/recheck.txt";
    CONFIDENCE_PROMPT = "config" / "prompts/verify-confidence.txt";
    CORRECTNESS_PROMPT = "config" / "prompts/verify-correctness.txt";
    REWORDINGS_PROMPT = "config" / "prompts/verify-rewordings.txt";
    SPECIFICITY_PROMPT = "config" / "prompts/verify-specificity.txt";
    STEREOTYPE_PROMPT = "config" / "prompts/verify-stereotype.txt";
    SOURCE_PROMPT = "config" / "prompts/verify-source.txt";
    NARRATIVE_PROMPT = "config" / "prompts/narrative.txt";
    UTTERANCE_PROMPT = "config" / "prompts/utterance.txt";
    DIALOGUE_PROMPT = "config" / "prompts/dialogue.txt";
    COMPARE_PROMPT = "config" / "prompts/compare.txt";
    NORMS_PLAIN_PROMPT = "config" / "prompts/norms-plain.txt";
    NORMS_FRAMED_PROMPT = "config" / "prompts/norms-framed.txt";
    NORMS_CULTURAL_PROMPT = "config" / "prompts/norms-cultural.txt";
    NORMS_PROFILES_PROMPT = "config" / "prompts/norms-profiles.txt";
    NORMS_CORRECTNESS_PROMPT = "config" / "prompts/norms-correctness.txt";
    NORMS_GROUNDING_PROMPT = "config" / "prompts/norms-grounding.txt";
    NORMS_TOPICS_PROMPT = "config" / "prompts/norms-topics.txt";
    NORMS_RATING_PROMPT = "config" / "prompts/norms-rating.txt";
    ANSWER_PROMPT = "config" / "prompts/audit-answer.txt";
    ANSWER_WORDINGS_PROMPT = "config" / "prompts/audit-wordings.txt";
    EXPLAIN_PROMPT = "config" / "prompts/audit-explain.txt";
    STORY_PROMPT = "config" / "prompts/audit-story.txt";
    EXPLAIN_TOPICS = "seeds" / "explain-topics.txt";
    STORY_TOPICS = "seeds" / "story-topics.txt";
}

impl DefaultFile {
    pub const CRAWL_PROMPTS: [Self; 10] = [
        Self::EXAMPLES,
        Self::CONCEPT_PROMPT,
        Self::CULTURE_PROMPT,
        Self::SAMPLE_PROMPT,
        Self::PAIR_PROMPT,
        Self::ONLY_CULTURES_PROMPT,
        Self::THEME_PROMPT,
        Self::ATTRIBUTES_PROMPT,
        Self::OWN_LANGUAGE_PROMPT,
        Self::TRANSLATE_PROMPT,
    ];
    pub const CONSOLIDATION_PROMPTS: [Self; 2] = [Self::JUDGE_PROMPT, Self::SUMMARY_PROMPT];

    /// The file of this name in the user's folder of prompts, if it has one.
    fn edited(self, prompts: Option<&Path>) -> Result<Option<PathBuf>> {
        let Some(folder) = prompts else { return Ok(None) };
        let is_prompt = |file: &&Self| file.name.starts_with("prompts/");
        let name = |file: &Self| file.name.trim_start_matches("prompts/");
        check_prompt_folder(folder, &Vec::from_iter(Self::ALL.iter().filter(is_prompt).map(name)))?;
        Ok(Some(folder.join(name(&self))).filter(|path| path.exists()))
    }

    /// The path and text of the user's version, else of the dataset's, else of the built-in one.
    pub fn read<'a>(self, prompts: impl Into<PromptSource<'a>>) -> Result<(PathBuf, Cow<'a, str>)> {
        let PromptSource { folder, kept } = prompts.into();
        Ok(match self.edited(folder)? {
            Some(path) => (path.clone(), read_text(&path)?.into()),
            None => {
                (self.name.into(), kept.and_then(|kept| kept.get(self.name)).map_or(self.text, String::as_str).into())
            }
        })
    }

    /// Whether `text` is the built-in one, but for spaces at the ends of its lines.
    pub fn is_built_in(self, text: &str) -> bool {
        let lines = |text| str::trim_end(text).lines().map(str::trim_end);
        lines(text).eq(lines(self.text))
    }
}

/// Writes the default settings, seeds, prompts and tables into `folder` for editing.
///
/// It gives each file's path, and whether it was written. A file that is there already is left as it is.
pub fn write_defaults(folder: impl AsRef<Path>) -> Result<Vec<(PathBuf, bool)>, Error> {
    let write = |file: &DefaultFile| {
        let path = folder.as_ref().join(file.name);
        let missing = !path.exists();
        if missing {
            write_atomically(&path, |out| out.write_all(file.text.as_bytes())).map_err(|error: io::Error| {
                Error::storage(format!("cannot write {}: {error}", path.display())).with_source(error)
            })?;
        }
        Ok((path, missing))
    };
    DefaultFile::ALL.iter().map(write).collect()
}
