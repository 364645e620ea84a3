//! A recipe as `recipe.toml` and the files that it names, from which the dataset can be made again.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::num::NonZeroU32;
use std::path::Path;
use std::{fs, io};

use folkways_core::{Control, Digest, Error, NameRule, Result, UserRule, public_model_name};
use folkways_formats::write_atomically;
use folkways_llm::{Model, is_local};
use folkways_settings::credentials::Body;
use folkways_settings::{DefaultFile, RECIPE_FILE, RECIPE_FOLDER, SeedLists};
use folkways_store::Store;
use folkways_store::details::Taxonomy;
use serde::Serialize;

use super::{ConsolidationPlan, CrawlPlan, CrawlRecipe, ModelRecipe, Recipe};

const HEADER: &str = "\
# How this dataset was made. To make it again: folkways run --config recipe.toml -d NEW_DIR
# A recipe names no service, key or price. Give yours with --base-url, --api-key-env, --price-in and --price-out.
";
/// Each file that was written into the dataset's folder, with a digest of every text that it has had.
const WRITTEN_NOTE: &str = "files of the recipe";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Owner,
    /// Paths to local models are cut short.
    Public,
}

#[derive(Default, Serialize)]
struct Document {
    model: Option<String>,
    /// Settings that name a file.
    #[serde(flatten)]
    paths: BTreeMap<&'static str, String>,
    #[serde(flatten)]
    crawl: Option<CrawlPlan>,
    #[serde(flatten)]
    consolidation: Option<ConsolidationPlan>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    roles: BTreeMap<&'static str, RoleTable>,
}

#[derive(Default, PartialEq, Serialize)]
struct RoleTable {
    model: Option<String>,
    temperature: Option<f64>,
    reasoning_effort: Option<String>,
    max_output_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Body::is_empty")]
    body: Body,
}

impl Recipe {
    /// Each file's text, by its path from the dataset's folder.
    pub fn files(&self, store: &Store, audience: Audience) -> Result<BTreeMap<String, String>> {
        let (mut document, mut files) = (Document::default(), BTreeMap::new());
        if self.is_empty() {
            return Ok(files);
        }
        let mut tables = Vec::from_iter((!self.aliases.is_empty()).then(|| ("aliases", aliases_table(&self.aliases))));
        if let Some(crawl) = &self.crawl {
            let (seeds, lists) = (seeds(crawl, store)?, &crawl.lists);
            let named = [
                ("concepts", "concept", &seeds.concepts[..]),
                ("cultures", "culture", &seeds.cultures[..]),
                ("only_cultures", "culture", lists.only_cultures.as_deref().unwrap_or_default()),
                ("exclude", "concept", lists.exclude.as_deref().unwrap_or_default()),
            ];
            let filled = named.into_iter().filter(|(.., names)| !names.is_empty());
            tables.extend(filled.map(|(setting, column, names)| {
                (setting, names_table(column, names, (setting == "concepts").then_some(&lists.categories)))
            }));
            document.crawl = Some(crawl.plan.clone());
        }
        for (setting, text) in tables {
            let path = format!("{RECIPE_FOLDER}/{setting}.csv");
            document.paths.insert(setting, path.clone());
            files.insert(path, text);
        }
        let of_crawl = self.crawl.iter().flat_map(|crawl| {
            DefaultFile::CRAWL_PROMPTS
                .map(|file| (file, crawl.prompts.get(file.name).map_or(file.text, String::as_str)))
        });
        let of_consolidation = self.consolidation.iter().flat_map(|kept| {
            DefaultFile::CONSOLIDATION_PROMPTS.map(|file| Some((file, kept.prompts.get(file.name)?.as_str())))
        });
        for (file, text) in of_crawl.chain(of_consolidation.flatten()) {
            document.paths.insert("prompts", format!("{RECIPE_FOLDER}/prompts"));
            files.insert(format!("{RECIPE_FOLDER}/{}", file.name), text.into());
        }

        let shown = |name: &str| if audience == Audience::Public { public_model_name(name) } else { name.into() };
        let named = |model: &ModelRecipe| (model.name != Model::default_name()).then(|| shown(&model.name));
        let crawler = self.crawl.as_ref().map(|crawl| &crawl.model);
        let judge = self.consolidation.as_ref().and_then(|kept| kept.model.as_ref());
        document.model = crawler.or(judge).and_then(named);
        for (role, model) in [("crawler", crawler), ("judge", judge)] {
            let Some(model) = model else { continue };
            let table = RoleTable {
                model: (named(model) != document.model).then(|| shown(&model.name)),
                temperature: model.temperature,
                reasoning_effort: model.reasoning_effort.clone(),
                max_output_tokens: model.max_output_tokens,
                body: model.portable_body(),
            };
            document.roles.extend((table != RoleTable::default()).then_some((role, table)));
        }
        document.consolidation = self
            .consolidation
            .as_ref()
            .map(|kept| ConsolidationPlan { embedder: kept.plan.embedder.as_deref().map(shown), ..kept.plan.clone() });
        let text = toml::to_string(&document)
            .map_err(|error| Error::storage(format!("cannot write the recipe: {error}")).with_source(error))?;
        files.insert(RECIPE_FILE.into(), format!("{HEADER}\n{text}"));
        Ok(files)
    }

    /// Writes the files into the dataset's folder. One that the user has written or edited stays as it is.
    pub fn write(&self, store: &Store, folder: &Path, control: &Control) -> Result<()> {
        let files = self.files(store, Audience::Owner)?;
        let digest = |text: &[u8]| Digest::of([text]).short();
        let mut written: BTreeMap<String, BTreeSet<u64>> = store.note(WRITTEN_NOTE)?.unwrap_or_default();
        for (name, text) in &files {
            written.entry(name.clone()).or_default().insert(digest(text.as_bytes()));
        }
        store.set_note(WRITTEN_NOTE, &written)?;
        // The note is the dataset's, which may be a stranger's.
        let is_recipes =
            |name: &str| name == RECIPE_FILE || name.starts_with(&format!("{RECIPE_FOLDER}/")) && !name.contains("..");
        for (name, digests) in written.iter().filter(|(name, _)| is_recipes(name)) {
            let path = folder.join(name);
            let is_linked =
                Path::new(name).ancestors().any(|part| part != Path::new("") && folder.join(part).is_symlink());
            let found = if is_linked { Err(io::ErrorKind::Other.into()) } else { fs::read(&path) };
            let is_missing = found.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
            let is_ours = found.as_ref().is_ok_and(|found| digests.contains(&digest(found)));
            let done = match files.get(name) {
                Some(text) if found.is_ok_and(|found| found == text.as_bytes()) => Ok(()),
                Some(text) if is_missing || is_ours => write_atomically(&path, |out| out.write_all(text.as_bytes())),
                Some(_) => {
                    control.notice(format!(
                        "{} was not written by Folkways as it is, so it stays. Remove it to get the dataset's own",
                        path.display()
                    ));
                    Ok(())
                }
                None if is_ours => fs::remove_file(&path),
                None => Ok(()),
            };
            done.map_err(|error| Error::storage(&error).with_source(error))?;
        }
        Ok(())
    }
}

/// The crawl's seeds, and then those of the dataset's earlier crawls.
fn seeds(crawl: &CrawlRecipe, store: &Store) -> Result<SeedLists> {
    let (plan, lists) = (&crawl.plan, &crawl.lists);
    // Seed files would make more of the embedded model's sample, and would narrow the gaps.
    let is_sample = is_local(&crawl.model.name) && !lists.names_seeds() && plan.max_subjects.is_none();
    let is_plain = !is_sample && plan.fill_gaps.is_none();
    let mut seeds = lists.seeds(is_plain && !lists.names_seeds(), plan.pairs.is_some())?;
    if is_plain && plan.pairs.is_none() {
        let mut known = [&seeds.concepts, &seeds.cultures].map(|names| HashSet::<_>::from_iter(names.clone()));
        for asked in store.replies().seeds_asked()? {
            match asked {
                (Some(concept), None) if known[0].insert(concept.clone()) => seeds.concepts.push(concept),
                (None, Some(culture)) if known[1].insert(culture.clone()) => seeds.cultures.push(culture),
                _ => {}
            }
        }
    }
    Ok(seeds)
}

/// A table, since a plain list would take some names for comments or headings.
fn names_table(column: &str, names: &[String], categories: Option<&Taxonomy>) -> String {
    let categories = categories.filter(|categories| !categories.is_empty());
    let category =
        |name| categories.map_or(String::new(), |all| format!(",{}", quoted(all.get(name).map_or("", String::as_str))));
    let rows =
        names.iter().zip(1..).map(|(name, number): (_, u64)| format!("{number},{}{}\n", quoted(name), category(name)));
    // The reader takes a last row that is called "total" for a row of sums.
    let is_sum = names.last().is_some_and(|name| name.to_lowercase().contains("total"));
    let spare = is_sum.then(|| ",total\n".to_owned());
    std::iter::once(format!("number,{column}{}\n", categories.map_or("", |_| ",category")))
        .chain(rows)
        .chain(spare)
        .collect()
}

fn aliases_table(rules: &[UserRule]) -> String {
    let row = |rule: &UserRule| {
        let (kind, rule) = match rule {
            UserRule::Concept(rule) => ("concept", rule),
            UserRule::Culture(rule) => ("culture", rule),
        };
        let (name, relation, other) = match rule {
            NameRule::Alias { name, of } => (name, "same", of),
            NameRule::Apart { name, from } => (name, "apart", from),
        };
        format!("{kind},{},{relation},{}\n", quoted(name), quoted(other))
    };
    std::iter::once("kind,name,rule,other\n".to_owned()).chain(rules.iter().map(row)).collect()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use folkways_formats::{SeedKind, parse_seeds};

    use super::*;

    #[test]
    fn awkward_names_are_read_back_as_they_were() {
        let names =
            ["# tags", "Korea, South", "a \"good\" death", "dress code:", "- dashes", "culture", "subtotal", "total"];
        for count in 1..=names.len() {
            let names = Vec::from_iter(names[..count].iter().map(ToString::to_string));
            let read =
                parse_seeds(Path::new("concepts.csv"), &names_table("concept", &names, None), SeedKind::Concept, None);
            assert_eq!(read.unwrap(), names);
        }
    }
}
