//! Reads the TOML settings file, a key at a time, since serde's `flatten` loses the spans of errors.

use std::collections::BTreeMap;
use std::path::Path;

use folkways_core::Result;
use folkways_formats::{InputError, read_text};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

use super::recipe_file::{self, is_recipe};
use super::{BudgetOptions, ConsolidateOptions, CrawlOptions, DefaultFile, FileOptions, ModelOptions, Settings};

const BACKSLASH: &str = "Put a path with backslashes in single quotes";

/// The keys that none of the options before it took.
type Unknown = BTreeMap<String, IgnoredAny>;

#[derive(Deserialize)]
struct TopLevel {
    #[serde(flatten)]
    model: ModelOptions,
    #[serde(flatten)]
    budget: BudgetOptions,
    #[serde(flatten)]
    crawl: CrawlOptions,
    #[serde(flatten)]
    consolidate: ConsolidateOptions,
    #[serde(flatten)]
    files: FileOptions,
    #[serde(flatten)]
    unknown: Unknown,
}

/// A table that holds one kind of options.
#[derive(Deserialize)]
struct Section<T> {
    #[serde(flatten)]
    options: T,
    #[serde(flatten)]
    unknown: Unknown,
}

struct Source<'a> {
    path: &'a Path,
    text: &'a str,
}

pub fn read(path: &Path) -> Result<Settings> {
    let text = read_text(path)?;
    let source = Source { path, text: &text };
    let mut table = DeTable::parse(&text)
        .map_err(|error| {
            let at = error.span().unwrap_or_default().start;
            source.error(at, format!("not TOML: {}{}", error.message(), syntax_fix(&text, at)))
        })?
        .into_inner();

    let mut settings = Settings::default();
    if let Some((key, roles)) = table.remove_entry("roles") {
        for (role, options) in source.table(&key, roles)? {
            let slot = match role.get_ref().as_ref() {
                "crawler" => &mut settings.crawler,
                "judge" => &mut settings.judge,
                "verifier" => &mut settings.verifier,
                "speaker" => &mut settings.speaker,
                other => {
                    let problem =
                        format!("unknown role \"{other}\". The roles are crawler, judge, verifier and speaker");
                    return Err(source.error(role.span().start, problem).into());
                }
            };
            *slot =
                source.options(source.table(&role, options)?, " for a role", |it: &Section<_>| &it.unknown)?.options;
        }
    }
    if let Some((key, norms)) = table.remove_entry("norms") {
        let norms = source.options(source.table(&key, norms)?, " for norms", |it: &Section<_>| &it.unknown)?;
        settings.norms = norms.options;
    }
    let TopLevel { model, mut budget, mut crawl, consolidate, mut files, .. } =
        source.options(table, "", |top: &TopLevel| &top.unknown)?;
    let paths = [&mut crawl.concepts, &mut crawl.cultures, &mut crawl.only_cultures, &mut crawl.exclude];
    for given in paths.into_iter().chain([&mut budget.prices, &mut files.aliases, &mut files.prompts]).flatten() {
        if given.to_string_lossy().contains(char::is_control) {
            return Err(InputError::new(path, None, format!("the path {given:?} is garbled. {BACKSLASH}")).into());
        }
        *given = match given.strip_prefix("~").ok().zip(dirs::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => path.parent().unwrap_or(Path::new("")).join(&given),
        };
    }
    let settings = Settings { model, budget, crawl, consolidate, files, ..settings };
    if is_recipe(path) {
        recipe_file::check(path, &settings)?;
    }
    Ok(settings)
}

impl<'a> Source<'a> {
    fn error(&self, offset: usize, problem: String) -> InputError {
        let line = self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64 + 1;
        InputError::new(self.path, Some(line), problem)
    }

    fn table(&self, key: &Spanned<DeString<'a>>, value: Spanned<DeValue<'a>>) -> Result<DeTable<'a>, InputError> {
        match value.into_inner() {
            DeValue::Table(table) => Ok(table),
            _ => {
                Err(self.error(key.span().start, format!("\"{}\" must be a table, like [roles.judge]", key.get_ref())))
            }
        }
    }

    fn options<T: DeserializeOwned>(
        &self,
        table: DeTable<'a>,
        place: &str,
        unknown: fn(&T) -> &Unknown,
    ) -> Result<T, InputError> {
        let parse = |table| T::deserialize(toml::de::Deserializer::from(Spanned::new(0..0, table)));
        let mut checked = DeTable::new();
        for (key, value) in table {
            let at = key.span().start;
            // People write keys with hyphens too, as on a command line.
            let name = key.get_ref().to_lowercase().replace('-', "_");
            let fix = match (name.as_str(), value.get_ref()) {
                ("judge", DeValue::Table(_)) => "A role's table is named [roles.judge]",
                _ => "`folkways init` writes a file with an example of each setting",
            };
            let entry = (Spanned::new(key.span(), name.clone().into()), value);
            let alone = parse(DeTable::from_iter([entry.clone()])).map_err(|error| {
                // The message quotes the value, which for these may be a key.
                let secret = matches!(name.as_str(), "headers" | "body");
                let problem = if secret { "expected a table" } else { error.message().trim_end() };
                self.error(at, format!("\"{name}\": {problem}. {fix}"))
            })?;
            if !unknown(&alone).is_empty() {
                return Err(
                    self.error(at, format!("unknown setting \"{}\"{place}. {}", key.get_ref(), suggestion(&name)))
                );
            }
            if is_recipe(self.path) && !recipe_file::admits(&name) {
                return Err(self.error(at, format!("a recipe cannot set \"{name}\". {}", recipe_file::FIX)));
            }
            if checked.insert(entry.0, entry.1).is_some() {
                return Err(self.error(at, format!("\"{name}\" is set twice. Remove one")));
            }
        }
        parse(checked).map_err(|error| self.error(0, error.message().to_owned()))
    }
}

/// For the errors that a word processor, a Windows path or YAML's syntax cause on the line at `offset`.
fn syntax_fix(text: &str, offset: usize) -> String {
    let start = text.get(..offset).and_then(|before| before.rfind('\n')).map_or(0, |at| at + 1);
    let line = text[start..].lines().next().unwrap_or_default();
    let fix = if line.contains(['“', '”', '„', '‘', '’']) {
        "Use straight quotes"
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{3000}']) {
        "The line holds a special space; type it again"
    } else if line.contains('\\') {
        BACKSLASH
    } else {
        "Write each setting like rounds = 2 or model = \"NAME\""
    };
    format!(". {fix}")
}

fn suggestion(unknown: &str) -> String {
    if unknown == "api_key" {
        return "Keys do not go in files: name the variable that holds it with api_key_env".into();
    }
    let documented =
        DefaultFile::SETTINGS.text.lines().filter_map(|line| Some(line.trim_start_matches("# ").split_once(" = ")?.0));
    let nearest = documented
        .map(|key| (strsim::jaro_winkler(key, unknown), key))
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .filter(|&(likeness, key)| likeness > 0.85 && key != unknown);
    match nearest {
        Some((_, key)) => format!("Did you mean \"{key}\"?"),
        None => "`folkways init` writes a settings file that lists them all, in their places".into(),
    }
}
